//! What the user expects of the types.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::ScaleSubresource;
use crate::analysis::model::{
    Capability, Consumer, KubeVersion, LoadFactor, Report, Service, TypeRow, Verdict,
};
use crate::analysis::{hpa, kubectl};

#[derive(Clone, Debug, Default)]
pub(crate) struct Expectations {
    /// The consumers that every type must serve; with none, rules keep their own levels.
    pub(crate) consumers: Vec<&'static Consumer>,
    /// The same for single CRDs, in place of `consumers`.
    pub(crate) consumers_by_crd: BTreeMap<String, Vec<&'static Consumer>>,
    pub(crate) require_objects: bool,
    /// The CRDs that get their rows even if they do not scale.
    pub(crate) shown: BTreeSet<String>,
    /// By CRD, the versions that scaled in the baseline.
    pub(crate) earlier: BTreeMap<String, Vec<Earlier>>,
    /// The load that autoscalers must take, where `why --load` names one.
    pub(crate) load: Option<LoadFactor>,
    /// The release that manifests are for. With none, every supported one.
    pub(crate) kube_version: Option<KubeVersion>,
    /// Whether the edits of manifests are wanted. They take as much memory as the rest of a finding.
    pub(crate) edits_manifests: bool,
}

/// A version as one copy of its CRD had it.
#[derive(Clone, Debug)]
pub(crate) struct Earlier {
    pub(crate) version: String,
    /// Empty for a cluster.
    pub(crate) file: Arc<str>,
    pub(crate) context: Option<String>,
    pub(crate) has_selector: bool,
}

/// Why a version has no use for what its status could tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unneeded {
    /// Its schema allows only this count, so it scales only for PDBs.
    OnlyCount(i64),
    /// None of the consumers that it must serve needs it.
    ByConsumers,
}

impl Expectations {
    /// The consumers alone, for judging a CRD apart from its input.
    pub(crate) fn of_consumers(&self) -> Self {
        Self {
            consumers: self.consumers.clone(),
            consumers_by_crd: self.consumers_by_crd.clone(),
            ..Self::default()
        }
    }

    pub(crate) fn needs_no_selector(&self, of: &ScaleSubresource<'_>) -> Option<Unneeded> {
        self.unneeded(of, |consumer| consumer.needs(Capability::Selector))
    }

    /// The same for the status subresource.
    pub(crate) fn needs_no_status(&self, of: &ScaleSubresource<'_>) -> Option<Unneeded> {
        self.unneeded(of, Consumer::reads_status)
    }

    fn unneeded(
        &self,
        of: &ScaleSubresource<'_>,
        needs_it: fn(&Consumer) -> bool,
    ) -> Option<Unneeded> {
        let served = self.consumers_of(Some(&of.crd.meta.name));
        let is_unused = !served.is_empty() && !served.iter().copied().any(needs_it);
        of.only_count()
            .map(Unneeded::OnlyCount)
            .or(is_unused.then_some(Unneeded::ByConsumers))
    }

    /// Expects what scaled in a report to go on doing so.
    pub(crate) fn hold_to(&mut self, baseline: &Report) {
        let scaled = |row: &&TypeRow| {
            row.verdict.declares_scale() && row.consumers.of(&kubectl::CONSUMER) != Service::No
        };
        for row in baseline.judged_rows().filter(scaled) {
            self.earlier
                .entry(row.crd.clone())
                .or_default()
                .push(Earlier {
                    version: row.version.clone(),
                    file: row
                        .location
                        .as_ref()
                        .map(|at| at.file.clone())
                        .unwrap_or_default(),
                    context: row.context.clone(),
                    has_selector: row.verdict == Verdict::Ok
                        && row.consumers.of(&hpa::CONSUMER) != Service::No,
                });
        }
    }

    /// The same, for one cluster of a fleet.
    pub(crate) fn in_context(&self, context: Option<&str>) -> Self {
        let mut own = self.clone();
        for versions in own.earlier.values_mut() {
            versions.retain(|it| it.context.is_none() || it.context.as_deref() == context);
        }
        own
    }

    pub(crate) fn consumers_of(&self, crd: Option<&str>) -> &[&'static Consumer] {
        crd.and_then(|crd| self.consumers_by_crd.get(crd))
            .unwrap_or(&self.consumers)
    }

    /// The CRDs that must be read even if they do not scale and nothing refers to them.
    pub(crate) fn named_crds(&self) -> Vec<String> {
        self.consumers_by_crd
            .keys()
            .chain(&self.shown)
            .chain(self.earlier.keys())
            .cloned()
            .collect()
    }

    /// Whether the configuration names this CRD as one that must scale.
    pub(crate) fn is_named(&self, crd: &str) -> bool {
        self.consumers_by_crd
            .get(crd)
            .is_some_and(|consumers| !consumers.is_empty())
    }
}
