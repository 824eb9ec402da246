//! Rules on what uses `/scale`: autoscalers, PDBs, roles and admission.

mod admission_bypassed;
mod autoscalers_overlap;
mod bounds_conflict;
mod keda_reads_other_field;
mod metrics_unavailable;
mod pdb_owner_not_scalable;
mod rbac_scale_missing;
mod replicas_contested;
mod target_at_zero;
mod target_cluster_scoped;
mod target_is_owned;
mod target_missing;
mod target_needs_selector;
mod target_not_scalable;
mod target_unchecked;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::link::built_in_group;
use super::{Context, Link, Rule};
use crate::analysis::model::{Consumer, Crd, GroupKind, ResourceRule, RuleSet, ScaleSubresource};

pub(super) const RULES: &[Rule] = &[
    target_missing::RULE,
    target_unchecked::RULE,
    target_not_scalable::RULE,
    target_needs_selector::RULE,
    target_cluster_scoped::RULE,
    target_is_owned::RULE,
    target_at_zero::RULE,
    autoscalers_overlap::RULE,
    bounds_conflict::RULE,
    replicas_contested::RULE,
    keda_reads_other_field::RULE,
    pdb_owner_not_scalable::RULE,
    rbac_scale_missing::RULE,
    admission_bypassed::RULE,
    metrics_unavailable::RULE,
];

/// How the autoscaler shows that it is stuck. `reason` is that of an HPA's condition.
fn stops(link: &Link<'_>, reason: &str) -> String {
    match link.autoscaler.consumer {
        Consumer::Vpa => "the VPA finds no pods, and recommends nothing".to_owned(),
        Consumer::Keda if reason == "InvalidSelector" => {
            "KEDA moves the count between 0 and 1, and its HPA gets InvalidSelector and never goes higher".to_owned()
        }
        Consumer::Keda => "KEDA cannot use the target, and the ScaledObject is not Ready".to_owned(),
        _ => format!("the HPA is listed as usual, gets {reason} and never scales on a metric"),
    }
}

/// Names the version that is used, and says so if the autoscaler names another.
fn version_used(link: &Link<'_>, subresource: &ScaleSubresource<'_>) -> String {
    let (target, used) = (&link.autoscaler.target, &subresource.version.name);
    if target.version == *used {
        format!("{} {used}", target.kind)
    } else {
        format!(
            "{} {used}, which is used in place of {},",
            target.kind, target.version
        )
    }
}

/// A VPA knows the built-in workloads by their kind alone, and needs no `/scale` of them.
fn vpa_knows(link: &Link<'_>) -> bool {
    let kind = &link.autoscaler.target.kind;
    link.autoscaler.consumer == Consumer::Vpa
        && kind.is_built_in()
        && built_in_group(&kind.kind)
            .is_some_and(|group| GroupKind::new(group, &kind.kind).is_workload())
}

/// Each role or guard that names a scalable type and leaves its `/scale` out.
fn missed_scale<'a>(
    cx: &Context<'a>,
    sets: &'a [Arc<RuleSet>],
    everything: &'static str,
) -> impl Iterator<Item = (&'a RuleSet, &'a ResourceRule, &'a Crd)> {
    let crds = cx.definitions.iter().map(|definition| definition.crd);
    let scalable = crds.filter(|crd| crd.served().any(|version| version.scale.is_some()));
    let by_name: BTreeMap<&str, &Crd> = scalable.map(|crd| (crd.meta.name.as_str(), crd)).collect();
    by_name.into_values().flat_map(move |crd| {
        sets.iter().filter_map(move |set| {
            Some((
                &**set,
                set.misses_scale(&crd.kind.group, &crd.plural, everything)?,
                crd,
            ))
        })
    })
}
