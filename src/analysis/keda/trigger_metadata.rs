//! The `metadata` of a trigger, which no schema describes. KEDA passes over a key that it does not
//! know, and a release or a fork may know more, so only what is nearly right is a defect.

use super::cron;
use super::validation::{TRIGGER, is_on_a_resource};
use crate::analysis::decode::Node;
use crate::analysis::model::{Defect, DefectKind, Edit, Quantity, misspells};
use crate::analysis::validation::{Entry, Type};

/// A line for each type of trigger: its name, and then the keys that KEDA 2.20 reads for it.
const KEYS: &str = include_str!("trigger_keys.txt");

/// By type, the keys that only `metadata` can give, and without which there is no trigger.
const REQUIRED: [(&str, &[&str]); 4] = [
    ("cpu", &["value"]),
    ("cron", &["timezone", "start", "end", "desiredReplicas"]),
    ("memory", &["value"]),
    ("prometheus", &["serverAddress", "query", "threshold"]),
];

/// The type, a key that it no longer takes, the release in which that went, and what takes its place.
#[rustfmt::skip]
const REMOVED: [(&str, &str, &str, &str); 5] = [
    ("cpu", "type", "2.18", "metricType, beside the type of the trigger"),
    ("memory", "type", "2.18", "metricType, beside the type of the trigger"),
    ("gcp-pubsub", "subscriptionSize", "2.20", "mode and value"),
    ("huawei-cloudeye", "minMetricValue", "2.20", "activationTargetMetricValue"),
    ("influxdb", "authToken", "2.20", "authTokenFromEnv, or a TriggerAuthentication"),
];

fn types() -> impl Iterator<Item = (&'static str, &'static str)> + Clone {
    KEYS.lines().filter_map(|line| line.split_once(' '))
}

pub(super) fn broken<'a, N: Node<'a>>(at: &Entry<'a, N>, message: String) -> Defect {
    let effect = "KEDA accepts the object and cannot build the trigger, so it never becomes Ready";
    at.defect(DefectKind::BrokenTrigger, message, effect)
}

/// `table` has the fields of `spec`.
pub(super) fn check<'a, N: Node<'a>>(
    spec: &Entry<'a, N>,
    table: Type,
    trigger: &Entry<'a, N>,
    found: &mut Vec<Defect>,
) {
    let Some((written, kind)) = trigger
        .field("type")
        .and_then(|it| Some((it.clone(), it.text()?)))
    else {
        return;
    };
    let Some((_, keys)) = types().find(|(name, _)| *name == kind) else {
        let meant = types().find(|(name, _)| misspells(kind, name));
        return found.extend(meant.map(|(meant, _)| {
            broken(&written, format!("KEDA has no trigger of the type {kind}"))
                .help(format!("write {meant}"))
                .fixed_by([written.becoming(meant)])
        }));
    };
    let Some(metadata) = trigger.field("metadata").filter(|it| !it.is_unfilled()) else {
        return;
    };
    let before = found.len();
    let required = REQUIRED
        .iter()
        .filter(|(of, _)| *of == kind)
        .flat_map(|(_, keys)| *keys);
    for (key, value) in metadata.fields() {
        let removed = REMOVED.iter().find(|it| (it.0, it.1) == (kind, key));
        let is_known = keys
            .split(' ')
            .any(|it| it == key.trim_end_matches("FromEnv") || it == key);
        let mut vacant = keys.split(' ').filter(|it| metadata.get(it).is_none());
        found.extend(match removed {
            Some(&(_, _, release, instead)) => Some(gone(trigger, &value, release, instead)),
            None if is_known || kind.starts_with("external") && !is_a_range_key(key) => None,
            None => match vacant.find(|it| misspells(key, it)) {
                Some(meant) => Some(misspelt(
                    &value,
                    kind,
                    meant,
                    required.clone().any(|it| *it == meant),
                )),
                None => misplaced(spec, table, trigger, key, &value),
            },
        });
    }
    if found
        .iter()
        .skip(before)
        .any(|it| it.kind == DefectKind::BrokenTrigger)
    {
        return;
    }
    let is_unset = |key: &&&str| metadata.text_at(&[key]).is_none_or(str::is_empty);
    if let Some(key) = required.clone().find(is_unset) {
        let defect = broken(&metadata, format!("its {kind} trigger has no {key}"));
        return found.push(Defect {
            field: metadata.path().key(key),
            is_a_lack: true,
            ..defect.help(format!("set {key} in the trigger's metadata"))
        });
    }
    if kind == "cron" {
        cron::check(&metadata, found);
    }
    found.extend(metric_type(trigger, &metadata, kind));
}

fn is_a_range_key(key: &str) -> bool {
    matches!(key, "minReplicaCount" | "maxReplicaCount")
}

fn gone<'a, N: Node<'a>>(
    trigger: &Entry<'a, N>,
    value: &Entry<'a, N>,
    release: &str,
    instead: &str,
) -> Defect {
    let (_, key) = value.path().split_last();
    let message = format!("{key} in the metadata of a trigger is gone since KEDA {release}");
    let defect = broken(value, message)
        .at_key(value)
        .help(format!("use {instead}"));
    let moved = Edit::within(trigger.path(), "metricType", value.to_json());
    let edits = match trigger.get("metricType") {
        _ if !is_on_a_resource(trigger) => vec![],
        Some(_) => vec![value.removed()],
        None => vec![moved, value.removed()],
    };
    Defect {
        effect: format!("from that release on, {}", defect.effect),
        ..defect.fixed_by(edits).likely()
    }
}

fn misspelt<'a, N: Node<'a>>(
    value: &Entry<'a, N>,
    kind: &str,
    meant: &'static str,
    is_required: bool,
) -> Defect {
    let (_, key) = value.path().split_last();
    let message = format!("a {kind} trigger has no key {key}");
    let defect = match is_required {
        true => broken(value, message),
        false => {
            let effect = format!("KEDA passes over it, and takes {meant} as not set");
            value.defect(DefectKind::Unread, message, &effect)
        }
    };
    defect
        .at_key(value)
        .help(format!("write {meant}"))
        .fixed_by([value.renamed(meant)])
}

/// A key of `spec`, or of the trigger itself.
fn misplaced<'a, N: Node<'a>>(
    spec: &Entry<'a, N>,
    table: Type,
    trigger: &Entry<'a, N>,
    key: &'a str,
    value: &Entry<'a, N>,
) -> Option<Defect> {
    let is_of_trigger = TRIGGER.names().any(|it| it == key) && !matches!(key, "name" | "type");
    let (home, words) = match table.names().any(|it| it == key) {
        true => (spec, "spec"),
        false if is_of_trigger => (trigger, "the trigger, beside its type"),
        false => return None,
    };
    let real = home.field(key);
    if real
        .as_ref()
        .is_some_and(|it| it.spelling() == value.text())
    {
        return None;
    }
    let effect = match (&real, key) {
        (Some(real), _) => format!(
            "KEDA passes over it, and goes by the {} in {words}",
            real.shown()
        ),
        (None, "maxReplicaCount") => "KEDA passes over it, so the maximum is 100".to_owned(),
        (None, "minReplicaCount") => "KEDA passes over it, so the minimum is 0".to_owned(),
        (None, _) => "KEDA passes over it, and uses the default".to_owned(),
    };
    let message = format!("{key} stands in the metadata of a trigger, where nothing reads it");
    let typed = value
        .text()
        .map(|it| serde_json::from_str(it).unwrap_or(it.into()));
    let moved = typed
        .filter(|_| real.is_none())
        .map(|it: serde_json::Value| [Edit::within(home.path(), key, it), value.removed()]);
    Some(
        value
            .defect(DefectKind::Unread, message, &effect)
            .at_key(value)
            .help(format!("move it to {words}"))
            .fixed_by(moved.into_iter().flatten())
            .at_a_cost("after which it takes effect"),
    )
}

fn metric_type<'a, N: Node<'a>>(
    trigger: &Entry<'a, N>,
    metadata: &Entry<'a, N>,
    kind: &str,
) -> Option<Defect> {
    const TYPES: [&str; 3] = ["AverageValue", "Value", "Utilization"];
    let written = trigger
        .field("metricType")
        .filter(|it| it.text() != Some(""));
    let (is_unset, is_of_pods) = (written.is_none(), is_on_a_resource(trigger));
    let value = metadata.field("value").filter(|it| it.literal().is_some());
    let (written, of) = match written.and_then(|it| Some((it.clone(), it.literal()?))) {
        Some(written) => written,
        None if is_of_pods && is_unset => {
            let defect = broken(trigger, format!("its {kind} trigger has no metricType"));
            return Some(Defect {
                field: trigger.path().key("metricType"),
                is_a_lack: true,
                ..defect.help("set metricType to Utilization or AverageValue")
            });
        }
        None => return None,
    };
    let unfit = |help| {
        broken(
            &written,
            format!("a {kind} trigger cannot have the metricType {of}"),
        )
        .help(help)
    };
    let unreadable = |value: &Entry<'a, N>, help| {
        broken(
            value,
            format!(
                "its {kind} trigger has the value {} for {of}",
                value.shown()
            ),
        )
        .help(help)
    };
    match (is_of_pods, of, value) {
        _ if !TYPES.contains(&of) => {
            let meant = TYPES.into_iter().find(|it| misspells(of, it));
            Some(
                unfit("write AverageValue, Value or Utilization")
                    .fixed_by(meant.map(|it| written.becoming(it))),
            )
        }
        (false, "Utilization", _) => Some(unfit("write AverageValue or Value")),
        (true, "Value", _) => Some(unfit("write Utilization or AverageValue")),
        (true, "Utilization", Some(value)) if value.text()?.parse::<i32>().is_err() => {
            let percent = value
                .text()?
                .strip_suffix('%')
                .filter(|it| it.parse::<u16>().is_ok());
            let defect = unreadable(
                &value,
                "write a whole number of percent, with no sign or unit",
            );
            Some(defect.fixed_by(percent.map(|it| value.becoming(it))))
        }
        (true, "AverageValue", Some(value)) if Quantity::parse(value.text()?).is_none() => {
            Some(unreadable(&value, "write a quantity, such as 500m or 1Gi"))
        }
        _ => None,
    }
}
