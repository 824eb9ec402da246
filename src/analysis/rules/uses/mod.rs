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

use super::{Context, Rule};
use crate::analysis::context::ScaleTarget;
use crate::analysis::model::{Crd, ResourceRule, RuleSet, ScaleSubresource, Severity};
use crate::analysis::rules::{Finding, RuleId};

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

/// Names the version that is used, and says so if the autoscaler names another.
fn version_used(target: &ScaleTarget<'_>, subresource: &ScaleSubresource<'_>) -> String {
    let (reference, used) = (&target.autoscaler.target, &subresource.version.name);
    if reference.version == *used {
        format!("{} {used}", reference.kind)
    } else {
        format!(
            "{} {used}, which is used in place of {},",
            reference.kind, reference.version
        )
    }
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

impl<'a> ScaleTarget<'a> {
    /// A finding on the autoscaler, at its target, that stops it.
    pub(super) fn finding(&self, rule: RuleId, severity: Severity, message: String) -> Finding {
        let finding = Finding::new(rule, severity, &self.autoscaler.meta, message)
            .at(&self.autoscaler.target_at);
        let crd = self
            .type_info
            .copies()
            .first()
            .map(|copy| copy.crd.meta.name.clone());
        Finding { crd, ..finding }.breaks([self.autoscaler.consumer])
    }

    /// The finding, if the version in use gives it in every copy of the target's CRD.
    pub(super) fn check(
        &self,
        mut check: impl FnMut(&'a ScaleSubresource<'a>) -> Option<Finding>,
    ) -> Option<Finding> {
        super::for_all(self.type_info.copies(), |copy| {
            let subresource = copy.preferred()?;
            Some(check(subresource)?.of_version(&subresource.version.name))
        })
    }
}
