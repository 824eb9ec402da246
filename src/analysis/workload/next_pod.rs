//! The pod that one more replica would bring.

use std::borrow::Cow;

use super::{Replicas, count_of};
use crate::analysis::context::Context;
use crate::analysis::model::{Amount, Labels, Meta, Object, Phase, Pod, PodSpec, size};
use crate::analysis::placement::{Refusal, admitted};

pub(crate) struct NextPod<'a> {
    /// The newest of its pods, which has all that admission adds; or else the holder of the template.
    pub(crate) model: &'a Meta,
    pub(crate) labels: &'a Labels,
    /// With the defaults of the LimitRanges.
    pub(crate) spec: Cow<'a, PodSpec>,
    /// The name of a LimitRange that refuses it, and what that objects to.
    pub(crate) refusal: Option<(String, String)>,
    /// The object with the template that it is made from, if there is one.
    pub(crate) workload: Option<&'a Object>,
    /// The active pods that it would join.
    pub(crate) siblings: Vec<&'a Pod>,
    /// How many of those exist, also where they were not read, and how many have a node.
    pub(crate) created: i64,
    pub(crate) placed: i64,
}

pub(crate) enum NoNextPod {
    /// No pod runs, and no template is in sight.
    Unseen,
    /// The pods of a custom resource differ, and only its operator knows which comes next.
    Unlike,
    /// Two LimitRanges give this resource different defaults.
    TwoDefaults(String),
}

impl<'a> Context<'a> {
    /// The object, or the manifest from which it takes its pod template.
    pub(crate) fn with_the_pods(&self, object: &'a Object) -> Option<&'a Object> {
        let workload = object.takes_over.as_deref();
        match workload.filter(|_| !object.meta.origin.is_stored()) {
            Some(workload) => self.resolve(workload, &object.meta),
            None => Some(object),
        }
    }

    pub(crate) fn next_pod(&self, object: &'a Object) -> Result<NextPod<'a>, NoNextPod> {
        let replicas = self.replicas(object);
        let only_child = replicas
            .as_ref()
            .and_then(|it| match it.children.as_slice() {
                [only] if count_of(only) == Some(it.desired) => Some(*only),
                _ => None,
            });
        let own = self.with_the_pods(object).filter(|it| it.pods().is_some());
        let workload = own.or(only_child);
        let template = workload.and_then(|it| Some((&it.meta, it.pods()?)));
        let template = template.filter(|(_, it)| !it.spec.containers.is_empty());
        let siblings = replicas.as_ref().map_or(Vec::new(), |it| it.pods.clone());
        let newest = siblings
            .iter()
            .max_by_key(|pod| (pod.created, &pod.meta.name));
        let (model, labels, mut spec) = match (newest, template) {
            (Some(pod), _) if own.is_none() && !siblings.iter().all(|it| is_like(it, pod)) => {
                return Err(NoNextPod::Unlike);
            }
            (Some(pod), _) => (&pod.meta, &*pod.labels, Cow::Borrowed(&*pod.spec)),
            (None, Some((meta, it))) => (meta, &it.labels, Cow::Borrowed(&it.spec)),
            (None, None) => return Err(NoNextPod::Unseen),
        };
        let ranges = self.limit_ranges(&workload.unwrap_or(object).meta);
        let mut refusal = None;
        if !ranges.is_empty() {
            let mut written = PodSpec::clone(&spec);
            let mut autoscalers = self.autoscalers_of(&object.meta);
            let is_resized = autoscalers.any(|it| !it.autoscaler.is_horizontal());
            // The pod may have its amounts from a LimitRange that has changed since.
            if let Some((_, template)) = template.filter(|_| newest.is_some() && !is_resized) {
                let defaults = ranges.iter().flat_map(|(_, it)| it.default_requests.iter());
                for (resource, _) in defaults {
                    forget_defaults(&mut written, &template.spec, resource);
                }
            }
            match admitted(&written, &ranges) {
                Ok(filled) => spec = Cow::Owned(filled),
                Err(Refusal::Violates(range, objection)) => refusal = Some((range, objection)),
                Err(Refusal::TwoDefaults(resource)) => {
                    return Err(NoNextPod::TwoDefaults(resource));
                }
            }
        }
        let (created, placed) = replicas
            .as_ref()
            .map_or((0, 0), Replicas::created_and_placed);
        Ok(NextPod {
            model,
            labels,
            spec,
            refusal,
            workload,
            siblings,
            created,
            placed,
        })
    }
}

impl Replicas<'_> {
    /// How many pods it has, and how many of those are known to have found a node.
    pub(crate) fn created_and_placed(&self) -> (i64, i64) {
        let is_placed = |pod: &&&Pod| pod.node.is_some() || pod.phase == Phase::Running;
        match self.pods.as_slice() {
            [] => (self.current.unwrap_or(0), self.ready().unwrap_or(0)),
            pods => (
                size(pods.len()),
                size(pods.iter().filter(is_placed).count()),
            ),
        }
    }
}

fn is_like(one: &Pod, other: &Pod) -> bool {
    let (one, other) = (&one.spec, &other.spec);
    let (own, its) = (one.all_containers(), other.all_containers());
    own.map(|it| &it.amounts).eq(its.map(|it| &it.amounts))
        && one.scheduling.nodes == other.scheduling.nodes
}

/// Takes out of a pod's containers what their template does not set of a resource.
fn forget_defaults(pod: &mut PodSpec, template: &PodSpec, resource: &str) {
    for container in pod.all_containers_mut() {
        let Some(written) = template
            .all_containers()
            .find(|it| it.name == container.name)
        else {
            continue;
        };
        let sides = [
            (&written.amounts, &mut container.amounts),
            (&written.limits, &mut container.limits),
        ];
        for (written, amounts) in sides {
            if written.of(resource) == Amount::Unset {
                amounts.set(resource, Amount::Unset);
            }
        }
    }
}
