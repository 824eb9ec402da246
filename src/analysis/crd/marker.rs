//! A source marker beside the CRD that was generated from it.

use super::ScaleSubresource;
use crate::analysis::model::{GoReach, Marker, ScalePath, misspells};

impl Marker {
    /// Whether the CRD was corrected without it: wherever they differ, the CRD has a path that
    /// works, and it has none or one that leads nowhere.
    pub(crate) fn trails(&self, crd: &ScaleSubresource<'_>) -> bool {
        let is_right_or_mended =
            |scale_path| match (self.path(scale_path), crd.working_path(scale_path)) {
                (own, _) if own.map(|it| &it.path) == crd.path(scale_path) => true,
                (_, None) => false,
                (None, Some(_)) => true,
                (Some(own), Some(right)) => match self.reach(&own.path) {
                    // The field may be newer than the CRD.
                    GoReach::Field(_) => false,
                    GoReach::Missing { segment, .. }
                        if segment + 1 == own.path.segments().len() =>
                    {
                        true
                    }
                    _ => misspells(own.path.as_str(), right.as_str()),
                },
            };
        self.paths.is_some()
            && self.difference(crd.version).is_some()
            && ScalePath::ALL.into_iter().all(is_right_or_mended)
    }
}
