//! What keeps a workload's extra pods running.

use std::collections::BTreeMap;

use super::{GRACE, Replicas, revisions};
use crate::analysis::context::Context;
use crate::analysis::model::{Ordinals, Pod};

pub(crate) enum Keeper<'a> {
    /// A StatefulSet makes the pods that it lacks before it removes any. This is the first.
    Missing(String),
    /// Under `OrderedReady` it removes none while a pod that stays is not ready.
    Unready(&'a Pod),
    /// Under `OrderedReady` it removes one at a time, and this one is past its grace period.
    Terminating(&'a Pod),
    /// The pods of several revisions run side by side.
    Revisions(BTreeMap<&'a str, Vec<&'a Pod>>),
    Unknown,
}

/// The number at the end of a pod's name.
fn ordinal(pod: &Pod, set: &str) -> Option<i64> {
    pod.meta
        .name
        .strip_prefix(set)?
        .strip_prefix('-')?
        .parse()
        .ok()
}

impl<'a> Replicas<'a> {
    fn ordinals(&self) -> Option<Ordinals> {
        self.scaled.object.workload.as_ref()?.ordinals
    }

    /// The pods that a StatefulSet has to remove, whatever their number is.
    pub(crate) fn condemned(&self) -> Vec<&'a Pod> {
        let Some(Ordinals { start, .. }) = self.ordinals() else {
            return Vec::new();
        };
        let is_outside = |number| !(start..start + self.desired).contains(&number);
        let pods = self.pods.iter().copied();
        let mut pods = Vec::from_iter(
            pods.filter(|pod| ordinal(pod, &self.meta().name).is_some_and(is_outside)),
        );
        pods.sort_by_key(|pod| (pod.meta.name.len(), &pod.meta.name));
        pods
    }

    /// Whether it, or a workload of its own, lacks pods or has some that should go.
    pub(crate) fn is_off_its_count(&self, cx: &Context<'a>) -> bool {
        let is_off = |it: &Self| {
            it.current != Some(it.desired)
                || it
                    .ready()
                    .is_some_and(|ready| ready < it.desired.max(it.matched()))
                || !it.condemned().is_empty()
        };
        let mut children = self.children.iter().filter_map(|child| cx.replicas(child));
        is_off(self) || children.any(|child| is_off(&child))
    }

    /// `None` unless it has pods that its count does not call for.
    pub(crate) fn keeper(&self, cx: &Context<'a>) -> Option<Keeper<'a>> {
        if let Some(ordinals) = self.ordinals().filter(|_| !self.condemned().is_empty()) {
            return Some(self.of_stateful_set(cx, ordinals));
        }
        (self.matched() > self.desired)
            .then(|| revisions(cx, &self.pods).map_or(Keeper::Unknown, Keeper::Revisions))
    }

    fn of_stateful_set(
        &self,
        cx: &Context<'a>,
        Ordinals { start, in_order }: Ordinals,
    ) -> Keeper<'a> {
        let (meta, kept) = (self.meta(), start..start + self.desired);
        let all = self.pods.iter().chain(cx.pods.owned_by(meta)).copied();
        let numbered = all.filter_map(|pod| Some((ordinal(pod, &meta.name)?, pod)));
        let numbered = BTreeMap::from_iter(numbered);
        let missing = kept.clone().find(|number| !numbered.contains_key(number));
        let mut staying = numbered
            .range(start..missing.unwrap_or(kept.end))
            .map(|(_, pod)| *pod);
        let is_overdue =
            |pod: &&'a Pod| pod.meta.deleting && cx.seconds_since(pod.due_to_go) >= Some(GRACE);
        let overdue = numbered.values().copied().find(is_overdue);
        match (staying.find(|pod| !pod.is_ready()), missing, overdue) {
            (Some(pod), ..) if in_order => Keeper::Unready(pod),
            (_, Some(number), _) => Keeper::Missing(format!("{}-{number}", meta.name)),
            (.., Some(pod)) if in_order => Keeper::Terminating(pod),
            _ => Keeper::Unknown,
        }
    }
}
