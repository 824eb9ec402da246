//! The values that turn a chart's autoscalers and PDBs on. Charts ship with them off.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::chart::Template;
use crate::analysis::model::Unrendered;

/// Each is turned on in a rendering of its own: few charts mean an HPA, KEDA and a VPA to act at once.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Feature {
    Hpa,
    Keda,
    Vpa,
    Pdb,
    Crds,
}

impl Feature {
    fn called(key: &str) -> Option<Self> {
        let key = key.to_lowercase().replace(['-', '_'], "");
        let has = |words: &[&str]| words.iter().any(|word| key.contains(word));
        Some(match &*key {
            _ if has(&["keda", "scaledobject"]) => Self::Keda,
            _ if has(&["verticalpod", "verticalauto"]) || key.starts_with("vpa") => Self::Vpa,
            _ if has(&["disruptionbudget"]) || key.starts_with("pdb") => Self::Pdb,
            _ if has(&["horizontalpod"]) || key.ends_with("hpa") => Self::Hpa,
            "autoscaling" | "autoscale" | "autoscaler" => Self::Hpa,
            "crd" | "crds" | "installcrds" => Self::Crds,
            _ => return None,
        })
    }
}

pub(super) fn is_of_a_pdb(key: &str) -> bool {
    Feature::called(key) == Some(Feature::Pdb)
}

/// What a key, or the name of a template, stands for.
pub(super) fn named_by(name: &str) -> Unrendered {
    let last = name.rsplit(['-', '_', '.']).next().unwrap_or(name);
    let feature = Feature::called(name).or(Feature::called(last));
    Unrendered {
        autoscalers: usize::from(matches!(
            feature,
            Some(Feature::Hpa | Feature::Keda | Feature::Vpa)
        )),
        pdbs: usize::from(feature == Some(Feature::Pdb)),
        ..Unrendered::default()
    }
}

/// The autoscalers and PDBs that values set up, and do not turn off.
pub(crate) fn turned_on(values: &Value) -> Unrendered {
    let mut counts = Unrendered::default();
    let is_off = |it: &Value| VERBS.iter().any(|verb| it[verb] == false);
    for (key, value) in values
        .as_object()
        .into_iter()
        .flatten()
        .filter(|_| !is_off(values))
    {
        let own = Feature::called(key.trim_end_matches("Enabled"))
            .map(|_| named_by(key.trim_end_matches("Enabled")));
        let is_set_up = value.as_object().is_some_and(|it| {
            let is_a_setting = |key: &String| {
                VERBS.contains(&&**key)
                    || ["min", "max", "trigger", "target", "update"]
                        .iter()
                        .any(|it| key.starts_with(it))
            };
            it.keys().any(is_a_setting)
        });
        counts += match own.filter(|_| *value == true || is_set_up && !is_off(value)) {
            Some(own) => own,
            None => turned_on(value),
        };
    }
    counts
}

/// What a single replica is raised to. Two would be too few for a PDB that keeps a majority.
pub(super) const REPLICAS: u8 = 3;
const VERBS: [&str; 4] = ["enabled", "enable", "create", "install"];
/// No chart nests its switches more deeply.
const DEEPEST: usize = 6;

/// What stands under some keys of the values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flag {
    Bool(bool),
    /// A PDB that is off until it is given something to allow.
    EmptyPdb,
    /// Charts make no PDB for a single replica, and none would be meant for one.
    OneReplica,
}

pub(super) type Flags = BTreeMap<Vec<String>, Flag>;

pub(super) fn add_flags(values: &Value, keys: &[String], flags: &mut Flags) {
    for (key, value) in values.as_object().into_iter().flatten() {
        // Any other key would need escapes for --set.
        let is_plain = key
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let keys = [keys, std::slice::from_ref(key)].concat();
        let flag = match value {
            _ if !is_plain || keys.len() > DEEPEST => continue,
            Value::Bool(is_on) => Flag::Bool(*is_on),
            _ if value.as_object().is_some_and(|it| it.is_empty())
                && Feature::called(key) == Some(Feature::Pdb) =>
            {
                Flag::EmptyPdb
            }
            _ if *value == 1 && ["replicas", "replicaCount", "minReplicas"].contains(&&**key) => {
                Flag::OneReplica
            }
            _ => {
                add_flags(value, &keys, flags);
                continue;
            }
        };
        flags.entry(keys).or_insert(flag);
    }
}

/// Adds the switches that templates ask for and the values leave out.
pub(super) fn add_unset(templates: &[Template], flags: &mut Flags) {
    static ASKED: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?-u)\.Values\.([\w.]+\.enabled)\b").ok());
    let own = templates
        .iter()
        .filter(|it| it.path.iter().filter(|step| *step == "templates").count() == 1);
    for found in ASKED
        .iter()
        .flat_map(|asked| own.clone().flat_map(|it| asked.captures_iter(&it.text)))
    {
        let keys = Vec::from_iter(found[1].split('.').map(str::to_owned));
        if feature(&keys).is_some() && !flags.keys().any(|known| known.ends_with(&keys)) {
            flags.insert(keys, Flag::Bool(false));
        }
    }
}

fn feature(keys: &[String]) -> Option<Feature> {
    match keys {
        [.., name, verb] if VERBS.contains(&&**verb) => Feature::called(name),
        [.., name] => Feature::called(name.trim_end_matches("Enabled")),
        [] => None,
    }
}

/// Whether `outer` is the `enabled` of a part that holds `inner`.
fn encloses(outer: &[String], inner: &[String]) -> bool {
    outer.split_last().is_some_and(|(verb, part)| {
        verb == "enabled"
            && !part.is_empty()
            && inner.starts_with(part)
            && inner.len() > outer.len()
    })
}

/// `KEY=VALUE` settings, with the parts of the chart that they lie in, and for a PDB more replicas.
pub(super) fn completed(mut set: Vec<String>, flags: &Flags, is_for_a_pdb: bool) -> Vec<String> {
    let key_of = |pair: &String| {
        Vec::from_iter(
            pair.split('=')
                .take(1)
                .flat_map(|it| it.split('.'))
                .map(str::to_owned),
        )
    };
    let given = Vec::from_iter(set.iter().map(key_of));
    for (keys, flag) in flags.iter().filter(|(keys, _)| !given.contains(keys)) {
        set.extend(match flag {
            Flag::Bool(false) if given.iter().any(|it| encloses(keys, it)) => {
                Some(format!("{}=true", keys.join(".")))
            }
            Flag::OneReplica if is_for_a_pdb => Some(format!("{}={REPLICAS}", keys.join("."))),
            _ => None,
        });
    }
    set
}

/// For each feature that is off somewhere, the `KEY=VALUE` lists to try until one renders: first
/// with the optional parts of the chart that it lies in, which may need more values, then without.
pub(super) fn settings(flags: &Flags) -> Vec<Vec<Vec<String>>> {
    let mut by_feature: BTreeMap<_, Vec<&[String]>> = BTreeMap::new();
    for keys in flags.keys() {
        if let Some(feature) = feature(keys) {
            by_feature.entry(feature).or_default().push(keys);
        }
    }
    let attempts = |(wanted, switches): (Feature, Vec<&[String]>)| {
        let setting = |with_parts: bool| {
            let changes = flags.iter().filter_map(|(keys, &flag)| {
                let is_on = match flag {
                    Flag::Bool(is_on) => is_on,
                    _ if wanted != Feature::Pdb => return None,
                    Flag::EmptyPdb => return Some(format!("{}.maxUnavailable=1", keys.join("."))),
                    Flag::OneReplica => return Some(format!("{}={REPLICAS}", keys.join("."))),
                };
                let is_around = switches.iter().any(|inner| encloses(keys, inner));
                let should_be_on = match feature(keys) {
                    Some(own) if own == wanted => true,
                    Some(_) if is_around => true,
                    Some(Feature::Hpa) if wanted == Feature::Keda => false,
                    Some(Feature::Keda) if wanted == Feature::Hpa => false,
                    _ => is_on || is_around && with_parts,
                };
                (should_be_on != is_on).then(|| format!("{}={should_be_on}", keys.join(".")))
            });
            Vec::from_iter(changes)
        };
        let mut attempts = vec![setting(true), setting(false)];
        attempts.dedup();
        attempts.retain(|it| {
            it.iter()
                .any(|pair| pair.ends_with("=true") || pair.ends_with(".maxUnavailable=1"))
        });
        attempts
    };
    by_feature
        .into_iter()
        .map(attempts)
        .filter(|it| !it.is_empty())
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn of(values: Value) -> Vec<Vec<Vec<String>>> {
        let mut flags = Flags::new();
        add_flags(&values, &[], &mut flags);
        settings(&flags)
    }

    #[test]
    fn keda_takes_the_place_of_an_hpa_that_is_on() {
        let values = json!({"hpa": {"enabled": true}, "keda": {"enabled": false}});
        assert_eq!(of(values), [[["hpa.enabled=false", "keda.enabled=true"]]]);
    }

    #[test]
    fn a_pdb_gets_something_to_allow_and_more_replicas() {
        let values = json!({"podDisruptionBudget": {}, "replicaCount": 1});
        assert_eq!(
            of(values),
            [[["podDisruptionBudget.maxUnavailable=1", "replicaCount=3"]]]
        );
    }

    #[test]
    fn a_switch_within_a_part_that_is_off_is_tried_with_that_part_first() {
        let values =
            json!({"worker": {"enabled": false, "pdb": {"create": false}}, "debug": false});
        let expected = [
            vec!["worker.enabled=true", "worker.pdb.create=true"],
            vec!["worker.pdb.create=true"],
        ];
        assert_eq!(of(values), [expected]);
    }
}
