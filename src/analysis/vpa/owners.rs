//! The VPA's climb through owners, by which it ties targets and pods together.

use crate::analysis::autoscaler::TargetType;
use crate::analysis::crd::{Definition, ScaleSubresource};
use crate::analysis::lookup::Lookup;
use crate::analysis::model::{Meta, Reference};

/// Where a climb ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Climb<'a> {
    /// The topmost owner that is built in or scales.
    pub(crate) top: Option<&'a Reference>,
    /// The custom resource above that, which it cannot use.
    pub(crate) stopped_by: Option<&'a Reference>,
}

impl<'a> Lookup<'a> {
    /// It stops at the first custom resource, since a `Scale` names no owners, and does not see
    /// one that is cluster-scoped. `None` where the input does not show the way.
    pub(crate) fn climb(&self, from: &'a Meta) -> Option<Climb<'a>> {
        let mut top: Option<&Reference> = None;
        for owner in self.owners(from) {
            if owner.kind.is_workload() {
                top = Some(owner);
                continue;
            }
            let is_usable = |copy: &&Definition<'_>| {
                copy.crd.namespaced && copy.preferred().is_some_and(ScaleSubresource::scales)
            };
            let scales = match TargetType::of(self, &owner.kind, from) {
                TargetType::Custom(copies) => copies.iter().all(is_usable),
                TargetType::Other { scales } => {
                    scales && self.preferred(&owner.kind).is_some_and(|it| it.namespaced)
                }
                TargetType::Missing => false,
                TargetType::Unchecked(_) => return None,
            };
            return Some(if scales {
                Climb {
                    top: Some(owner),
                    stopped_by: None,
                }
            } else {
                Climb {
                    top,
                    stopped_by: Some(owner),
                }
            });
        }
        top.is_none_or(|top| self.resolve(top, from).is_some())
            .then_some(Climb {
                top,
                stopped_by: None,
            })
    }
}
