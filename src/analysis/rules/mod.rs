//! The rules. Each has a file, and a place in one of the sections below.

mod causes;
mod example;
mod findings;
mod rule;
mod shared;

mod admission_bypassed;
mod authentication_missing;
mod autoscaler_not_ready;
mod autoscaler_paused;
mod autoscalers_overlap;
mod bounds_conflict;
mod container_saturated;
mod count_flaps;
mod crd_refused;
mod deletion_overdue;
mod drain_causes_outage;
mod eviction_refused;
mod held_at_limit;
mod held_by_behavior;
mod hot_pod;
mod keda_reads_other_field;
mod limit_range_violated;
mod manifest_refused;
mod marker_mismatch;
mod metric_reads_zero;
mod metrics_unavailable;
mod name_repeated;
mod never_idles;
mod no_room_on_nodes;
mod node_not_ready;
mod node_not_removed;
mod node_pool_blocked;
mod objects_missing;
mod operator_forbidden;
mod operator_not_following;
mod path_invalid;
mod path_near_miss;
mod path_not_dotted;
mod path_pruned;
mod path_pruned_in_storage;
mod path_undeclared;
mod path_wrong_type;
mod pdb_blocks_eviction;
mod pdb_counts_differ;
mod pdb_overlap;
mod pdb_owner_not_scalable;
mod pdb_selects_nothing;
mod pod_not_replaced;
mod pods_not_arriving;
mod pods_not_leaving;
mod prove_disagrees;
mod quota_too_small;
mod range_fixed;
mod range_invalid;
mod rbac_scale_missing;
mod replicas_contested;
mod replicas_optional;
mod replicas_unset;
mod scale_key_unknown;
mod scale_removed;
mod scale_replaces_pods;
mod scale_unreadable;
mod selector_count_mismatch;
mod selector_empty;
mod selector_invalid;
mod selector_matches_nothing;
mod selector_path_missing;
mod selector_shared;
mod setting_ignored;
mod status_count_wrong;
mod status_subresource_missing;
mod status_unwritten;
mod target_at_zero;
mod target_cluster_scoped;
mod target_is_owned;
mod target_missing;
mod target_needs_selector;
mod target_not_scalable;
mod target_unchecked;
mod threshold_in_wrong_unit;
mod threshold_out_of_reach;
mod trigger_invalid;
mod versions_disagree;
mod volume_not_shared;
mod vpa_fights_hpa;
mod vpa_never_applies;
mod write_dropped;
mod write_refused;
mod zero_dropped;

pub(crate) use causes::{Cause, Causes, is_about_the_selector};
pub(crate) use findings::Findings;
pub(crate) use node_not_removed::kept;
pub(crate) use node_pool_blocked::blocked;
pub(crate) use pods_not_arriving::of_pod;
pub(crate) use rule::{Rule, Trait};
pub(crate) use scale_removed::{Present, losses};

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::analysis::context::Context;
use crate::analysis::drain::Drain;
use crate::analysis::model::{Finding, Load, RuleId, closest};

pub(crate) const DEFINITIONS: &[Rule] = &[
    path_invalid::RULE,
    path_not_dotted::RULE,
    path_pruned::RULE,
    path_pruned_in_storage::RULE,
    path_wrong_type::RULE,
    path_near_miss::RULE,
    path_undeclared::RULE,
    scale_key_unknown::RULE,
    selector_path_missing::RULE,
    status_subresource_missing::RULE,
    replicas_optional::RULE,
    versions_disagree::RULE,
    crd_refused::RULE,
    marker_mismatch::RULE,
    scale_removed::RULE,
    objects_missing::RULE,
];

const OBJECTS: &[Rule] = &[
    replicas_unset::RULE,
    scale_unreadable::RULE,
    status_unwritten::RULE,
    selector_empty::RULE,
    selector_invalid::RULE,
    selector_matches_nothing::RULE,
    selector_count_mismatch::RULE,
    selector_shared::RULE,
    status_count_wrong::RULE,
    zero_dropped::RULE,
    pods_not_arriving::RULE,
    pods_not_leaving::RULE,
    write_dropped::RULE,
    write_refused::RULE,
];

const CONSUMERS: &[Rule] = &[
    target_missing::RULE,
    target_unchecked::RULE,
    target_not_scalable::RULE,
    target_needs_selector::RULE,
    target_cluster_scoped::RULE,
    target_is_owned::RULE,
    target_at_zero::RULE,
    autoscalers_overlap::RULE,
    bounds_conflict::RULE,
    range_invalid::RULE,
    range_fixed::RULE,
    replicas_contested::RULE,
    keda_reads_other_field::RULE,
    rbac_scale_missing::RULE,
    admission_bypassed::RULE,
    metrics_unavailable::RULE,
    metric_reads_zero::RULE,
    autoscaler_paused::RULE,
    never_idles::RULE,
    count_flaps::RULE,
    vpa_fights_hpa::RULE,
    vpa_never_applies::RULE,
    autoscaler_not_ready::RULE,
];

const MANIFESTS: &[Rule] = &[
    manifest_refused::RULE,
    name_repeated::RULE,
    trigger_invalid::RULE,
    setting_ignored::RULE,
    authentication_missing::RULE,
];

const HEADROOM: &[Rule] = &[
    threshold_in_wrong_unit::RULE,
    threshold_out_of_reach::RULE,
    container_saturated::RULE,
    hot_pod::RULE,
    quota_too_small::RULE,
    limit_range_violated::RULE,
    volume_not_shared::RULE,
    no_room_on_nodes::RULE,
    held_at_limit::RULE,
    held_by_behavior::RULE,
];

const PDBS: &[Rule] = &[
    pdb_owner_not_scalable::RULE,
    pdb_blocks_eviction::RULE,
    pdb_overlap::RULE,
    pdb_selects_nothing::RULE,
    pdb_counts_differ::RULE,
];

/// Only `why` raises them, on the nodes and the pools that it is asked about.
const NODES: &[Rule] = &[
    node_not_ready::RULE,
    deletion_overdue::RULE,
    eviction_refused::RULE,
    pod_not_replaced::RULE,
    drain_causes_outage::RULE,
    node_not_removed::RULE,
    node_pool_blocked::RULE,
];

const PROOFS: &[Rule] = &[
    prove_disagrees::RULE,
    operator_not_following::RULE,
    operator_forbidden::RULE,
    scale_replaces_pods::RULE,
];

/// The rules under their headings in the manual.
pub(crate) const SECTIONS: &[(&str, &[Rule])] = &[
    ("Definitions", DEFINITIONS),
    ("Objects", OBJECTS),
    ("Consumers", CONSUMERS),
    ("Manifests", MANIFESTS),
    ("Headroom", HEADROOM),
    ("PodDisruptionBudgets", PDBS),
    ("Nodes", NODES),
    ("Proofs", PROOFS),
];

pub(crate) fn all() -> impl Iterator<Item = &'static Rule> + Clone {
    SECTIONS.iter().flat_map(|(_, rules)| *rules)
}

/// What these rules find, at their own levels.
pub(crate) fn run<'r>(rules: impl Iterator<Item = &'r Rule>, cx: &Context<'_>) -> Findings {
    let mut rules = Vec::from_iter(rules);
    rules.sort_by_key(|rule| rule.traits.contains(&Trait::LastResort));
    let mut findings = Findings::new(cx.expected);
    for rule in rules {
        (rule.check)(cx, &mut findings);
    }
    findings
}

/// What stops one drain, and what that costs.
pub(crate) fn of_drain(drain: &Drain<'_>) -> Vec<Finding> {
    let of_node = Vec::from_iter(node_not_ready::of(drain));
    let rules = [
        deletion_overdue::of,
        eviction_refused::of,
        pod_not_replaced::of,
        drain_causes_outage::of,
    ];
    of_node
        .into_iter()
        .chain(rules.into_iter().flat_map(|it| it(drain)))
        .collect()
}

/// What any rule needs loaded.
pub(crate) fn loads() -> impl Iterator<Item = Load> {
    Load::ALL
        .into_iter()
        .filter(|load| all().any(|rule| rule.loads.contains(load)))
}

/// Where a rule stands in the manual.
pub(crate) fn position(id: &RuleId) -> Option<usize> {
    static POSITIONS: LazyLock<HashMap<&str, usize>> =
        LazyLock::new(|| all().map(|rule| rule.id).zip(0..).collect());
    POSITIONS.get(id.as_str()).copied()
}

pub(crate) fn has_trait(id: &RuleId, wanted: Trait) -> bool {
    all().any(|rule| rule.id == id.as_str() && rule.traits.contains(&wanted))
}

pub(crate) fn find(id: &str) -> Result<&'static Rule, UnknownRule> {
    all().find(|rule| rule.id == id).ok_or_else(|| UnknownRule {
        written: id.to_owned(),
    })
}

#[derive(Debug, thiserror::Error)]
#[error("there is no rule {written:?}; {}", hint(written))]
pub(crate) struct UnknownRule {
    written: String,
}

fn hint(written: &str) -> String {
    match closest(written, all().map(|rule| rule.id)) {
        Some(rule) => format!("did you mean {rule}?"),
        None => "`scalecheck rules` lists them".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_rules_share_an_id() {
        let ids: std::collections::BTreeSet<_> = all().map(|rule| rule.id).collect();
        assert_eq!(ids.len(), all().count());
    }

    #[test]
    fn every_change_of_an_example_finds_its_place() {
        for Rule { id, example, .. } in all() {
            let stock = example.documents.concat();
            assert!(
                example.setup.iter().all(|(old, _)| stock.contains(old)),
                "{id}"
            );
            assert_ne!(example.fixed(), example.faulty(), "{id}");
        }
    }
}
