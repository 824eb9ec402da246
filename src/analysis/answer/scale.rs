//! The links from the target to its pods: what `/scale` gives of one object.

use super::evidence::Observation;
use super::route::Route;
use crate::analysis::autoscaler::TargetType;
use crate::analysis::context::Context;
use crate::analysis::crd::PathState;
use crate::analysis::model::{Impact, Pod, ScalePath, ScaleRead, Unread, Workloads};
use crate::analysis::workload::{Scaled, SelectorState, by_owner};

const NO_PODS_NEEDED: &str = "it does not look at pods";

/// A link with nothing to look at. An earlier one says why.
fn unseen(what: &str) -> Observation {
    Observation::unchecked("").pending(format!("Nothing shows the {what} of its target."))
}

impl<'a> Route<'a> {
    pub(super) fn target(&self, cx: &Context<'a>) -> Observation {
        let Some(target) = &self.target else {
            return unseen("name");
        };
        if let Some((scaled, served)) = self.scaled.zip(self.served.as_ref()) {
            return Observation::works(format!(
                "{} ({})",
                scaled.object.meta.subject(),
                served.name
            ));
        }
        let unread = match (
            self.autoscalers.first().map(|it| &it.type_info),
            cx.cluster(),
        ) {
            (Some(TargetType::Missing), _) => None,
            (_, None) => Some(Unread::not_in_dump(target.subject())),
            (_, Some(cluster)) if self.served.is_some() => cluster.covers_object(target).err(),
            (_, Some(cluster)) => cluster.discovery.gap(&target.kind).map(Unread::Failed),
        };
        match unread {
            Some(unread) => Observation::unchecked(unread.to_string()).lacking(
                unread,
                Impact::Fails,
                self.nothing_shown(),
            ),
            None => Observation::broken(format!("{} was not found", target.subject())),
        }
    }

    fn nothing_shown(&self) -> String {
        let name = self
            .target
            .as_ref()
            .map(|it| format!("{}/{}", it.kind.kind, it.name))
            .unwrap_or_default();
        match self.consumer {
            None => "Its count was not read, as that takes its CRD or its /scale.".to_owned(),
            Some(_) if self.moves_count() => {
                format!("The count of {name} was not read, so nothing shows what came of it.")
            }
            Some(_) => format!("{name} was not read, so nothing shows whether its pods get that."),
        }
    }

    pub(super) fn version(&self) -> Observation {
        let Some(used) = self.served.as_ref().map(|served| &served.version) else {
            return unseen("version");
        };
        match self.named.filter(|named| named != used) {
            Some(named) => Observation::works(format!(
                "{used}; it names {named}, and scale clients always use the served version of highest priority"
            )),
            None => Observation::works(used).routine_if(true),
        }
    }

    pub(super) fn scale(&self) -> Observation {
        let (Some(served), Some(target)) = (&self.served, &self.target) else {
            return unseen("count");
        };
        if let Some(consumer) = self.consumer
            && consumer.workloads == Workloads::ByKindAlone
            && target.kind.is_workload()
        {
            return Observation::not_needed(format!(
                "{consumer} knows the built-in workloads without it"
            ));
        }
        if !served.has_scale {
            return Observation::broken(format!(
                "{} has no scale subresource in {}; Kubernetes calls that \"not found\", as if the object were missing",
                served.name, served.version
            ));
        }
        let Some(scaled) = self.scaled else {
            return unseen("count");
        };
        let is_undefined = self.subresource.is_none() && !target.kind.is_built_in();
        match (scaled.read, scaled.count(ScalePath::Spec)) {
            (Some(ScaleRead::Answered(_)), _) if is_undefined => Observation::unchecked(
                "it answers, but its CRD could not be read, so a misspelt path cannot be ruled out",
            ),
            (Some(ScaleRead::Failed(answer)), _) => Observation::broken(format!(
                "the server answers {answer:?}; {}",
                self.cause_of_missing_count()
            )),
            // An autoscaler reads it with its own rights, and its conditions say how that went.
            (Some(ScaleRead::NotChecked(gap)), Some(_)) if self.principal().is_some() => {
                Observation::unchecked(&gap.reason)
            }
            (Some(ScaleRead::NotChecked(gap)), _) => {
                let words = format!(
                    "The /scale of {} could not be read: {}.",
                    scaled.object.meta, gap.reason
                );
                Observation::unchecked(&gap.reason).lacking(
                    Unread::Failed(gap.clone()),
                    Impact::Fails,
                    words,
                )
            }
            (_, Some(count)) => Observation::works(format!(
                "desired count {count}{}",
                self.through(ScalePath::Spec)
            )),
            (_, None) if is_undefined => {
                let unread = Unread::not_in_dump(format_args!("CRD for {}", target.kind));
                Observation::unchecked("").lacking(unread, Impact::Fails, self.nothing_shown())
            }
            (_, None) => Observation::unchecked("").pending(self.nothing_shown()),
        }
    }

    /// What "the spec replicas field does not exist" means here.
    pub(super) fn cause_of_missing_count(&self) -> &'static str {
        match self.subresource.map(|subresource| &subresource.paths.spec) {
            Some(PathState::Sound) => {
                "\"Internal error\" is no fault of the server: this object leaves its count unset"
            }
            Some(PathState::Undeclared) | None => {
                "\"Internal error\" means that the object has nothing at specReplicasPath: its \
                 count is unset, or the path is wrong"
            }
            Some(_) => {
                "\"Internal error\" is no fault of the server: specReplicasPath does not reach the count"
            }
        }
    }

    fn through(&self, scale_path: ScalePath) -> String {
        let path = self
            .subresource
            .and_then(|subresource| subresource.path(scale_path));
        path.map(|path| format!(", from {path}"))
            .unwrap_or_default()
    }

    /// The object, if its type has `/scale` or needs none.
    pub(super) fn scalable(&self) -> Option<Scaled<'a>> {
        self.scaled
            .filter(|scaled| !self.lacks_subresource() || scaled.object.workload.is_some())
    }

    pub(super) fn current_count(&self) -> Observation {
        let Some(scaled) = self.scalable() else {
            return unseen("current count");
        };
        let (name, desired) = (&scaled.object.meta, scaled.count(ScalePath::Spec));
        let seen = match scaled.count(ScalePath::Status) {
            _ if self.lacks_subresource() => Observation::not_needed("this workload has no count"),
            _ if scaled.lacks(ScalePath::Status) && desired != Some(0) => {
                let desired = desired
                    .map(|count| format!("desired {count} and "))
                    .unwrap_or_default();
                Observation::note(format!("{desired}current 0, which is how an unwritten status reads")).pending(format!(
                    "The current count of {name} reads 0 only because no controller has written the \
                     status. See that its operator runs."
                ))
            }
            Some(current) => {
                Observation::works(format!("{current}{}", self.through(ScalePath::Status)))
            }
            None => Observation::unchecked("").pending(format!(
                "{name} has no status, so nothing shows that its controller has seen it."
            )),
        };
        if self.moves_count() {
            seen
        } else {
            seen.optional()
        }
    }

    pub(super) fn selector(&self) -> Observation {
        if self.consumer.is_some() && !self.needs_selector() {
            return Observation::not_needed(NO_PODS_NEEDED);
        }
        let Some(scaled) = self.scalable() else {
            return unseen("selector");
        };
        let through = self.through(ScalePath::Selector);
        let seen = match scaled.selector() {
            SelectorState::Valid(selector) => Observation::works(format!("{selector}{through}")),
            SelectorState::Invalid(text, _) => {
                return Observation::broken(format!("{text:?}{through}"));
            }
            SelectorState::Unknown if scaled.object.workload.is_some() => {
                Observation::not_needed("this workload has none of its own")
            }
            SelectorState::Unknown
                if self.subresource.is_none_or(|it| it.paths.selector.works()) =>
            {
                unseen("selector")
            }
            SelectorState::Unknown | SelectorState::Empty => {
                Observation::note("none; kubectl scale works without one, and no autoscaler does")
            }
        };
        if self.needs_selector() {
            seen
        } else {
            seen.optional()
        }
    }

    pub(super) fn pods(&self, cx: &Context<'a>) -> Observation {
        if self.consumer.is_some() && !self.needs_selector() {
            return Observation::not_needed(NO_PODS_NEEDED);
        }
        let Some(scaled) = self.scalable() else {
            return unseen("pods");
        };
        let (meta, selector) = (&scaled.object.meta, scaled.selector().usable());
        if meta.namespace.is_none() && meta.origin.is_stored() && scaled.object.workload.is_none() {
            return Observation::not_needed("the object is in no namespace");
        }
        if let Err(unread) = cx.knows_pods(meta, selector.as_ref()) {
            let seen = Observation::unchecked(unread.to_string());
            let is_measured = self.driver().is_some_and(|it| it.autoscaler.reads_pods())
                && scaled.count(ScalePath::Spec) != Some(0);
            let words = format!(
                "The pods of {meta} were not read, so nothing shows that those which are measured are its own."
            );
            return if is_measured {
                seen.lacking(unread, Impact::Limits, words)
            } else {
                seen
            };
        }
        let mut pods: Vec<&Pod> = match &selector {
            Some(selector) => cx.pods.selected(meta, selector),
            None => cx.pods.owned_by(meta).to_vec(),
        };
        pods.retain(|pod| pod.is_active());
        let count = |scale_path| {
            scaled
                .count(scale_path)
                .map_or("none".to_owned(), |count| count.to_string())
        };
        let owners = if pods.is_empty() {
            String::new()
        } else {
            format!(" ({})", by_owner(&pods))
        };
        let detail = format!(
            "desired {}, reported {}, {} {}, ready {}{owners}",
            count(ScalePath::Spec),
            count(ScalePath::Status),
            if selector.is_some() {
                "matched"
            } else {
                "owned"
            },
            pods.len(),
            pods.iter().filter(|pod| pod.is_ready()).count()
        );
        if selector.is_some() {
            Observation::works(detail)
        } else {
            Observation::note(detail)
        }
    }
}
