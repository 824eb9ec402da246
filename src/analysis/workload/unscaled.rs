//! Tells the objects that are not meant to scale from those that should, and cannot.

use crate::analysis::autoscaler::TargetType;
use crate::analysis::context::Context;
use crate::analysis::model::{Object, ScalePath};

impl<'a> Context<'a> {
    /// Whether its type has no `/scale`, and nothing calls for one.
    pub(crate) fn has_no_count(&self, object: &'a Object) -> bool {
        let meta = &object.meta;
        let count = object.field(&ScalePath::Spec.usual_path());
        let has_count = count.is_some_and(|it| it.value().is_some());
        if has_count || self.autoscalers_of(meta).next().is_some() {
            return false;
        }
        let has_no_scale = match TargetType::of(self, &meta.kind, meta) {
            TargetType::Custom(copies) => copies.iter().all(|it| !it.crd.means_to_scale()),
            TargetType::Other { scales } => !scales,
            TargetType::Missing | TargetType::Unchecked(_) => false,
        };
        // Whoever asks about an operator's object that runs pods wants more or fewer of them.
        let runs_pods =
            || self.children(meta).next().is_some() || !self.pods.owned_by(meta).is_empty();
        has_no_scale && (meta.kind.is_built_in() || !runs_pods())
    }
}
