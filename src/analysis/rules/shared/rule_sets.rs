//! For rules on roles and admission.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use crate::analysis::context::Context;
use crate::analysis::model::{Crd, Purpose, ResourceRule, RuleSet};

/// Each role or guard that names a scalable type and leaves its `/scale` out, with the first rule
/// that names it. `everything` is the wildcard that takes in subresources: `*` in a role, `*/*` in
/// admission.
pub(crate) fn missed_scale<'a>(
    cx: &Context<'a>,
    sets: &'a [Arc<RuleSet>],
    everything: &'static str,
) -> impl Iterator<Item = (&'a RuleSet, &'a ResourceRule, &'a Crd)> {
    let mut by_plural: HashMap<&str, BTreeMap<&str, &Crd>> = HashMap::new();
    for crd in cx.definitions.iter().map(|definition| definition.crd) {
        let is_in_use = !matches!(
            crd.meta.origin.purpose(),
            Purpose::TestData | Purpose::WellKnown
        );
        if is_in_use && crd.served().any(|version| version.scale.is_some()) {
            by_plural
                .entry(&crd.plural)
                .or_default()
                .insert(&crd.kind.group, crd);
        }
    }
    sets.iter().flat_map(move |set| {
        // By group and plural, either of which may be `*`.
        let mut covered = HashSet::new();
        let mut named = Vec::new();
        for rule in &set.rules {
            let groups: HashSet<&str> = rule.groups.iter().map(String::as_str).collect();
            let crds_of = |plural: &str| -> Vec<&Crd> {
                let Some(crds) = by_plural.get(plural) else {
                    return Vec::new();
                };
                if groups.contains("*") || crds.len() < groups.len() {
                    let is_meant =
                        |crd: &&Crd| groups.contains("*") || groups.contains(&*crd.kind.group);
                    crds.values().copied().filter(is_meant).collect()
                } else {
                    rule.groups
                        .iter()
                        .filter_map(|group| crds.get(&**group).copied())
                        .collect()
                }
            };
            for resource in &rule.resources {
                match scale_covered_by(resource, everything) {
                    Some(plural) if plural == "*" || groups.contains("*") => {
                        covered.extend(groups.iter().map(|&group| (group, plural)))
                    }
                    Some(plural) => covered.extend(
                        crds_of(plural)
                            .into_iter()
                            .map(|crd| (&*crd.kind.group, plural)),
                    ),
                    None => {
                        named.extend(crds_of(resource).into_iter().map(|crd| (&**set, rule, crd)))
                    }
                }
            }
        }
        named.retain(|(_, _, crd)| {
            let (group, plural) = (&*crd.kind.group, &*crd.plural);
            let is_open = [("*", "*"), ("*", plural), (group, "*")]
                .iter()
                .all(|key| !covered.contains(key));
            is_open && covered.insert((group, plural))
        });
        named
    })
}

/// The plural, or `*`, whose `/scale` an entry of `resources` takes in.
fn scale_covered_by<'r>(resource: &'r str, everything: &str) -> Option<&'r str> {
    match resource.split_once('/') {
        _ if resource == everything => Some("*"),
        Some((plural, "scale")) => Some(plural),
        Some((plural, "*")) if everything == "*/*" => Some(plural),
        _ => None,
    }
}
