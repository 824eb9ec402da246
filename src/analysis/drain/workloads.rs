//! The workload that each pod is a replica of.

use std::rc::Rc;

use hashbrown::HashMap;

use crate::analysis::context::Context;
use crate::analysis::model::{Object, Pod, Reference, Subject};

/// The namespace, the kind and the name of a pod's owner.
type Owner<'a> = (Option<&'a str>, &'a str, &'a str);

pub(super) struct Workloads<'a> {
    cx: &'a Context<'a>,
    of_owner: HashMap<Owner<'a>, (Rc<Subject>, Option<&'a Object>)>,
    /// How many ready pods each has.
    ready: HashMap<Rc<Subject>, usize>,
}

/// A ReplicaSet is one revision of its owner. If it was not read, its name still has that owner's.
fn above<'a>(pod: &'a Pod, owner: &'a Reference, object: Option<&'a Object>) -> (&'a str, &'a str) {
    let named = |it: &'a Reference| (&*it.kind.kind, &*it.name);
    let by_hash = |(label, kind): (&str, &'static str)| {
        let name = owner.name.strip_suffix(pod.labels.get(label)?.as_str())?;
        Some((kind, name.strip_suffix('-')?))
    };
    let hashes = [
        ("pod-template-hash", "Deployment"),
        ("rollouts-pod-template-hash", "Rollout"),
    ];
    let found = match object {
        _ if !owner.kind.is("apps", "ReplicaSet") => None,
        Some(revision) => revision.meta.owner.as_deref().map(named),
        None => hashes.into_iter().find_map(by_hash),
    };
    found.unwrap_or(named(owner))
}

impl<'a> Workloads<'a> {
    pub(super) fn new(cx: &'a Context<'a>) -> Self {
        let mut all = Self {
            cx,
            of_owner: HashMap::new(),
            ready: HashMap::new(),
        };
        for pod in cx
            .inventory
            .pods
            .iter()
            .filter(|it| it.is_active() && it.is_ready())
        {
            let workload = all.of(pod);
            *all.ready.entry(workload).or_default() += 1;
        }
        all
    }

    /// With the object of its owner, if that was read. A pod with no owner is its own workload.
    pub(super) fn with_owner(&mut self, pod: &'a Pod) -> (Rc<Subject>, Option<&'a Object>) {
        let Some(owner) = pod.meta.owner.as_deref() else {
            return (pod.meta.subject().into(), None);
        };
        let key = (
            pod.meta.namespace.as_deref(),
            &*owner.kind.kind,
            &*owner.name,
        );
        let look_up = || {
            let object = self.cx.resolve(owner, &pod.meta);
            let (kind, name) = above(pod, owner, object);
            let subject = Subject {
                kind: kind.to_owned(),
                name: name.to_owned(),
                namespace: pod.meta.namespace.clone(),
            };
            (subject.into(), object)
        };
        self.of_owner.entry(key).or_insert_with(look_up).clone()
    }

    pub(super) fn of(&mut self, pod: &'a Pod) -> Rc<Subject> {
        self.with_owner(pod).0
    }

    pub(super) fn ready(&self, workload: &Subject) -> usize {
        self.ready.get(workload).copied().unwrap_or(0)
    }
}

impl<'a> Context<'a> {
    /// Whether the built-in workload that a pod names as its owner is known not to exist.
    pub(super) fn is_orphan(&self, pod: &'a Pod) -> bool {
        let owner = pod.meta.owner.as_deref().filter(|it| it.kind.is_workload());
        owner.zip(self.cluster()).is_some_and(|(owner, cluster)| {
            self.resolve(owner, &pod.meta).is_none()
                && cluster.covers_object(&owner.seen_from(&pod.meta)).is_ok()
        })
    }
}
