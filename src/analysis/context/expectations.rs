//! What the user expects of the types.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::model::Consumer;

#[derive(Clone, Debug, Default)]
pub(crate) struct Expectations {
    /// The consumers that every type must serve; with none, rules keep their own levels.
    pub(crate) consumers: Vec<&'static Consumer>,
    /// The same for single CRDs, in place of `consumers`.
    pub(crate) consumers_by_crd: BTreeMap<String, Vec<&'static Consumer>>,
    pub(crate) require_objects: bool,
    /// The CRDs that get their rows even if they do not scale.
    pub(crate) shown: BTreeSet<String>,
}

impl Expectations {
    pub(crate) fn consumers_of(&self, crd: Option<&str>) -> &[&'static Consumer] {
        crd.and_then(|crd| self.consumers_by_crd.get(crd))
            .unwrap_or(&self.consumers)
    }

    /// The CRDs that must be read even if they do not scale and nothing refers to them.
    pub(crate) fn named_crds(&self) -> Vec<String> {
        self.consumers_by_crd
            .keys()
            .chain(&self.shown)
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
