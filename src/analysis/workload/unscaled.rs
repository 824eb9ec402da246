//! Tells the objects that are not meant to scale from those that should, and cannot.

use crate::analysis::autoscaler::TargetType;
use crate::analysis::context::Context;
use crate::analysis::model::{Object, ScalePath, WellKnown};

/// Why an object has no count to set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unscaled {
    /// Its type has no `/scale`, and nothing calls for one.
    NoCount,
    /// It leaves its count out, so that its controller goes by demand.
    ByDemand,
}

impl<'a> Context<'a> {
    /// `None` for one that scales, or that something would have scale.
    pub(crate) fn unscaled(&self, object: &'a Object) -> Option<Unscaled> {
        let meta = &object.meta;
        let count = object.field(&ScalePath::Spec.usual_path());
        let has_count = count.is_some_and(|it| it.value().is_some());
        if has_count || self.autoscalers_of(meta).next().is_some() {
            return None;
        }
        if WellKnown::may_go_by_demand(&meta.kind) {
            return Some(Unscaled::ByDemand);
        }
        let has_no_scale = match TargetType::of(self, &meta.kind, meta) {
            TargetType::Custom(copies) => copies.iter().all(|it| !it.crd.means_to_scale()),
            TargetType::Other { scales } => !scales,
            TargetType::Missing | TargetType::Unchecked(_) => false,
        };
        // Whoever asks about an operator's object that runs pods wants more or fewer of them.
        let runs_pods =
            || self.children(meta).next().is_some() || !self.pods.owned_by(meta).is_empty();
        (has_no_scale && (meta.kind.is_built_in() || !runs_pods())).then_some(Unscaled::NoCount)
    }
}
