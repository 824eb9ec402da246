//! The rules. One file a rule, and one line below.

mod bearings;
mod example;
mod findings;
mod rule;
mod shared;

pub(crate) use bearings::{Bearings, Borne, is_about_the_selector};
pub(crate) use findings::Findings;
pub(crate) use rule::{Rule, Trait};
pub(crate) use scale_removed::{Present, losses};

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::analysis::context::Context;
use crate::analysis::model::{Load, RuleId, closest};

macro_rules! register {
    ($($section:ident $title:literal: [$($rule:ident,)*])*) => {
        $($(mod $rule;)*)*
        $(pub(crate) const $section: &[Rule] = &[$($rule::RULE,)*];)*

        /// The rules under their headings in the manual.
        pub(crate) const SECTIONS: &[(&str, &[Rule])] = &[$(($title, $section),)*];
    };
}

register! {
    DEFINITIONS "Definitions": [
        path_invalid,
        path_not_dotted,
        path_pruned,
        path_pruned_in_storage,
        path_wrong_type,
        path_near_miss,
        path_undeclared,
        scale_key_unknown,
        selector_path_missing,
        status_subresource_missing,
        replicas_optional,
        versions_disagree,
        crd_refused,
marker_mismatch,
scale_removed,
        objects_missing,
    ]
    OBJECTS "Objects": [
        replicas_unset,
        scale_unreadable,
        status_unwritten,
        selector_empty,
        selector_invalid,
        selector_matches_nothing,
        selector_count_mismatch,
        selector_shared,
        status_count_wrong,
        zero_dropped,
        pods_not_arriving,
        write_dropped,
        write_refused,
    ]
    CONSUMERS "Consumers": [
        target_missing,
        target_unchecked,
        target_not_scalable,
        target_needs_selector,
        target_cluster_scoped,
        target_is_owned,
        target_at_zero,
        autoscalers_overlap,
        bounds_conflict,
        range_invalid,
        replicas_contested,
        keda_reads_other_field,
        rbac_scale_missing,
        admission_bypassed,
        metrics_unavailable,
        autoscaler_paused,
        held_at_limit,
        held_by_behavior,
        vpa_fights_hpa,
        vpa_never_applies,
        autoscaler_not_ready,
    ]
    PDBS "PodDisruptionBudgets": [
        pdb_owner_not_scalable,
        pdb_blocks_eviction,
        pdb_overlap,
        pdb_selects_nothing,
        pdb_counts_differ,
    ]
    PROOFS "Proofs": [
        prove_disagrees,
        operator_not_following,
    ]
}

pub(crate) fn all() -> impl Iterator<Item = &'static Rule> + Clone {
    SECTIONS.iter().flat_map(|(_, rules)| *rules)
}

/// What these rules find, at their own levels.
pub(crate) fn run<'r>(rules: impl Iterator<Item = &'r Rule>, cx: &Context<'_>) -> Findings {
    let mut rules = Vec::from_iter(rules);
    rules.sort_by_key(|rule| rule.traits.contains(&Trait::LastResort));
    let mut findings = Findings::default();
    for rule in rules {
        (rule.check)(cx, &mut findings);
    }
    findings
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
