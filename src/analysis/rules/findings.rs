//! What the rules have found so far.

use crate::analysis::crd::Expectations;
use crate::analysis::model::{Finding, Remedy};

#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) all: Vec<Finding>,
    /// Whether there were more than the limit.
    pub(crate) is_cut_short: bool,
    edits_manifests: bool,
}

impl Findings {
    /// Some rules speak of pairs, so a small input can call for more findings than memory holds.
    pub(crate) const LIMIT: usize = 200_000;

    pub(super) fn new(expected: &Expectations) -> Self {
        Self {
            edits_manifests: expected.edits_manifests,
            ..Self::default()
        }
    }

    pub(super) fn push(&mut self, finding: Finding) {
        self.extend([finding]);
    }

    /// Past the limit it takes no more from `found`, so the work of finding them is saved too.
    pub(super) fn extend(&mut self, found: impl IntoIterator<Item = Finding>) {
        let edits_manifests = self.edits_manifests;
        let mut found = found.into_iter().map(|mut finding| {
            finding.help.remedy.take_if(|it| {
                !edits_manifests && matches!(&**it, Remedy::Fix(fix) if fix.manifest.is_some())
            });
            finding
        });
        self.all
            .extend(found.by_ref().take(Self::LIMIT - self.all.len()));
        self.is_cut_short |= self.all.len() == Self::LIMIT && found.next().is_some();
    }
}
