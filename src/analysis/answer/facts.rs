//! What is seen at each link up to the count's other writers, whether or not a rule objects to it.

use super::LinkState;
use super::outcome::budget;
use super::walk::Walk;
use crate::analysis::autoscaler::TargetType;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Capability, GroupKind, Link, ScalePath, ScaleRead, Workloads, counted,
};
use crate::analysis::pdb::PdbPods;
use crate::analysis::workload::{Scaled, SelectorState, by_owner};

pub(super) type Observed = Option<(LinkState, String)>;

pub(super) fn ok(detail: String) -> Observed {
    Some((LinkState::Ok, detail))
}

impl<'a> Walk<'a> {
    /// `None` when there is nothing to look at.
    pub(super) fn observe(&self, cx: &Context<'a>, link: Link) -> Observed {
        match (link, self.guard) {
            (Link::Pods, Some(guard)) => pdb_pods(cx, guard),
            (Link::Scale, Some(PdbPods { pdb, .. })) if self.target.is_none() => {
                match (pdb.needs_scale(), cx.knows_pods(&pdb.meta)) {
                    (None, _) => Some((
                        LinkState::NotNeeded,
                        "an integer minAvailable needs no /scale".to_owned(),
                    )),
                    (Some(_), Ok(())) => Some((
                        LinkState::NotNeeded,
                        "it selects no pod that has an owner to ask".to_owned(),
                    )),
                    (Some(_), Err(_)) => None,
                }
            }
            (Link::Selector, Some(_)) => Some((
                LinkState::NotNeeded,
                "a PDB needs none, as long as what is there parses".to_owned(),
            )),
            (Link::Selector | Link::Pods, None)
                if self.consumer.is_some()
                    && !self
                        .autoscalers
                        .iter()
                        .any(|it| it.autoscaler.needs(Capability::Selector)) =>
            {
                Some((LinkState::NotNeeded, "it does not look at pods".to_owned()))
            }
            (Link::Target, _) => self.target(cx),
            (Link::Version, _) => self.version(),
            (Link::Scale, _) => self.scale(),
            (Link::CurrentCount, _) => self.current_count(),
            (Link::Selector, _) => self.selector(),
            (Link::Pods, _) => self.pods(cx),
            (Link::Writes, _) => self.writes(),
            (Link::OtherWriters, _) => self.other_writers(cx),
            (Link::Metrics, _) => self.metrics(cx),
            (Link::Controller, _) => self.controller(),
            (Link::Count, _) => self.count(cx),
            (Link::Operator, _) => self.operator(cx),
            (Link::Arrival, _) => self.arrival(cx),
            (Link::Budget, guard) => budget(guard?),
            (Link::Applied, _) => None,
        }
    }

    fn target(&self, cx: &Context<'a>) -> Observed {
        let target = self.target.as_ref()?;
        if let Some(scaled) = self.scaled {
            return ok(format!(
                "{} ({})",
                scaled.object.meta.subject(),
                self.resource?.name()
            ));
        }
        let unchecked = match self.autoscalers.first().map(|found| &found.type_info) {
            Some(TargetType::Missing) => None,
            _ if cx.cluster().is_none() => Some(format!("the dump has no {}", target.subject())),
            Some(TargetType::Unchecked(reason)) => Some(reason.clone()),
            _ => self.resource.and_then(|_| {
                cx.cluster()?
                    .covers(
                        &target.kind,
                        target.namespace.as_deref(),
                        Some(&target.name),
                    )
                    .err()
            }),
        };
        Some(match unchecked {
            Some(reason) => (LinkState::NotChecked, reason),
            None => (
                LinkState::Broken,
                format!("{} was not found", target.subject()),
            ),
        })
    }

    fn version(&self) -> Observed {
        let used = &self.resource?.version;
        ok(match self.named.filter(|named| named != used) {
            Some(named) => {
                format!(
                    "{used}; it names {named}, and scale clients always use the served version of \
                     highest priority"
                )
            }
            None => used.clone(),
        })
    }

    fn scale(&self) -> Observed {
        let resource = self.resource?;
        if let Some(consumer) = self.consumer
            && consumer.workloads == Workloads::ByKindAlone
            && resource.kind.is_workload()
        {
            return Some((
                LinkState::NotNeeded,
                format!("{consumer} knows the built-in workloads without it"),
            ));
        }
        if !resource.has_scale {
            let detail = format!(
                "{} has no scale subresource in {}; Kubernetes calls that \"not found\", as if \
                 the object were missing",
                resource.name(),
                resource.version
            );
            return Some((LinkState::Broken, detail));
        }
        let scaled = self.scaled?;
        let Some(read) = scaled.read else {
            return ok(format!(
                "desired count {}{}",
                scaled.count(ScalePath::Spec)?,
                self.through(ScalePath::Spec)
            ));
        };
        Some(match read {
            ScaleRead::Answered(_)
                if self.subresource.is_none() && !resource.kind.is_built_in() =>
            {
                (
                    LinkState::NotChecked,
                    "it answers, but its CRD could not be read, so a misspelt path cannot be \
                     ruled out"
                        .to_owned(),
                )
            }
            ScaleRead::Answered(scale) => (
                LinkState::Ok,
                format!(
                    "desired count {}{}",
                    scale.desired,
                    self.through(ScalePath::Spec)
                ),
            ),
            ScaleRead::Failed(answer) => (
                LinkState::Broken,
                format!(
                    "the server answers {answer:?}; {}",
                    self.cause_of_missing_count()
                ),
            ),
            ScaleRead::NotChecked(gap) => (LinkState::NotChecked, gap.reason.clone()),
        })
    }

    fn through(&self, scale_path: ScalePath) -> String {
        self.subresource
            .and_then(|subresource| subresource.path(scale_path))
            .map(|path| format!(", from {path}"))
            .unwrap_or_default()
    }

    /// The object, if its type has `/scale` or needs none.
    fn scalable(&self) -> Option<Scaled<'a>> {
        self.scaled
            .filter(|scaled| !self.lacks_subresource() || scaled.object.workload.is_some())
    }

    fn current_count(&self) -> Observed {
        let scaled = self.scalable()?;
        if self.lacks_subresource() {
            return Some((
                LinkState::NotNeeded,
                "this workload has no count".to_owned(),
            ));
        }
        if scaled.lacks(ScalePath::Status) && scaled.count(ScalePath::Spec) != Some(0) {
            let desired = scaled
                .count(ScalePath::Spec)
                .map(|count| format!("desired {count} and "))
                .unwrap_or_default();
            return ok(format!(
                "{desired}current 0, which is how an unwritten status reads"
            ));
        }
        ok(format!(
            "{}{}",
            scaled.count(ScalePath::Status)?,
            self.through(ScalePath::Status)
        ))
    }

    fn selector(&self) -> Observed {
        let scaled = self.scalable()?;
        match scaled.selector() {
            SelectorState::Valid(selector) => {
                ok(format!("{selector}{}", self.through(ScalePath::Selector)))
            }
            SelectorState::Unknown if scaled.object.workload.is_some() => Some((
                LinkState::NotNeeded,
                "this workload has none of its own".to_owned(),
            )),
            SelectorState::Unknown
                if self
                    .subresource
                    .is_none_or(|subresource| subresource.paths.selector.works()) =>
            {
                None
            }
            SelectorState::Unknown | SelectorState::Empty => Some((
                LinkState::Note,
                "none; kubectl scale works without one, and no autoscaler does".to_owned(),
            )),
            SelectorState::Invalid(text, _) => Some((
                LinkState::Broken,
                format!("{text:?}{}", self.through(ScalePath::Selector)),
            )),
        }
    }

    fn pods(&self, cx: &Context<'a>) -> Observed {
        let scaled = self.scalable()?;
        let meta = &scaled.object.meta;
        if meta.namespace.is_none() {
            return Some((
                LinkState::NotNeeded,
                "the object is in no namespace".to_owned(),
            ));
        }
        if let Err(reason) = cx.knows_pods(meta) {
            return Some((LinkState::NotChecked, reason));
        }
        let selector = scaled.selector().usable();
        let mut pods = selector.as_ref().map_or_else(
            || cx.pods.owned_by(meta).to_vec(),
            |selector| cx.pods.selected(meta, selector),
        );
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
        let (how, state) = if selector.is_some() {
            ("matched", LinkState::Ok)
        } else {
            ("owned", LinkState::Note)
        };
        let ready = pods.iter().filter(|pod| pod.is_ready()).count();
        Some((
            state,
            format!(
                "desired {}, reported {}, {how} {}, ready {ready}{owners}",
                count(ScalePath::Spec),
                count(ScalePath::Status),
                pods.len()
            ),
        ))
    }

    fn writes(&self) -> Observed {
        let probe = self.scaled?.probe?;
        let counts: Vec<String> = probe
            .attempts()
            .map(|attempt| attempt.count.to_string())
            .collect();
        match probe.not_checked() {
            Some(reason) => Some((LinkState::NotChecked, reason.to_owned())),
            None => ok(format!("dry runs to {}", counts.join(", "))),
        }
    }

    fn other_writers(&self, cx: &Context<'a>) -> Observed {
        let scaled = self.scalable()?;
        let meta = &scaled.object.meta;
        let gap = |kind: GroupKind| {
            let cluster = cx.cluster()?;
            let unread = || {
                cluster.discovery.preferred(&kind).and(
                    cluster
                        .covers(&kind, Some(meta.namespace.as_deref()?), None)
                        .err(),
                )
            };
            cluster
                .discovery
                .gap(&kind)
                .map(|gap| gap.reason)
                .or_else(unread)
        };
        if let Some(reason) = consumers::horizontal_kinds().find_map(gap) {
            return Some((LinkState::NotChecked, reason));
        }
        let autoscalers = cx
            .autoscalers_of(meta)
            .filter(|found| found.autoscaler.is_horizontal())
            .map(|found| found.autoscaler.meta.to_string());
        let autoscalers =
            Some(autoscalers.collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty());
        let managers: Vec<&str> = scaled
            .field(ScalePath::Spec)
            .into_iter()
            .flat_map(|field| &field.writers)
            .map(|writer| writer.manager.as_str())
            .collect();
        let managers = if managers.is_empty() {
            String::new()
        } else {
            format!("; the count was last written by {}", managers.join(", "))
        };
        ok(format!(
            "autoscaled by {}{managers}",
            autoscalers.as_deref().unwrap_or("nothing")
        ))
    }
}

fn pdb_pods<'a>(cx: &Context<'a>, guard: PdbPods<'a>) -> Observed {
    let (pdb, pods) = (guard.pdb, &guard.selection.pods);
    if let Err(reason) = cx.knows_pods(&pdb.meta) {
        return Some((LinkState::NotChecked, reason));
    }

    if pods.is_empty() {
        return Some((LinkState::Note, "it selects no pod".to_owned()));
    }
    let ready = pods.iter().filter(|pod| pod.is_ready()).count();
    ok(format!(
        "it selects {}, {ready} ready ({})",
        counted(pods.len(), "pod"),
        by_owner(pods)
    ))
}
