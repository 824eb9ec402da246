//! What to ask a cluster next about one subject, given what is known so far.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Autoscaler, Complaint, Consumer, Discovery, Gap, GroupKind, Link, Listing, Load, Meta, Metric,
    Object, ObjectKey, Reference, Resource,
};
use crate::analysis::pdb::PdbPods;
use crate::analysis::workload::Replicas;
use crate::analysis::{consumers, pdb};

/// Above this many objects of a kind in a namespace, one list is cheaper than a request for each.
const MOST_BY_NAME: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ask {
    Crd(String),
    List(Listing, Option<Filter>),
    Scale(Resource, ObjectKey),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Filter {
    Labels(String),
    Fields(String),
}

/// Each request that was made, with why it gave nothing if it failed.
pub(super) type Asked = BTreeMap<Ask, Option<Gap>>;

struct Plan<'a> {
    cx: &'a Context<'a>,
    discovery: &'a Discovery,
    asked: &'a Asked,
    next: BTreeSet<Ask>,
}

pub(super) fn next<'a>(
    cx: &'a Context<'a>,
    discovery: &'a Discovery,
    subject: &ObjectKey,
    asked: &'a Asked,
) -> BTreeSet<Ask> {
    let mut plan = Plan {
        cx,
        discovery,
        asked,
        next: BTreeSet::new(),
    };
    if subject.kind.is_node() {
        plan.node(subject);
    } else {
        plan.subject(subject);
    }
    plan.workloads_above_pods();
    plan.next
}

/// Whether the subject is this autoscaler, its HPA or its target.
pub(super) fn concerns(target: &ScaleTarget<'_>, subject: &ObjectKey) -> bool {
    let hpa = target.hpa.map(|hpa| hpa.meta.key());
    target.autoscaler.meta.key() == *subject
        || hpa.as_ref() == Some(subject)
        || target.autoscaler.target_key() == *subject
}

impl<'a> Plan<'a> {
    /// Whether it has been answered already.
    fn ask(&mut self, ask: Ask) -> bool {
        let is_answered = self.asked.contains_key(&ask);
        self.next.extend((!is_answered).then_some(ask));
        is_answered
    }

    fn listing(
        &self,
        kind: &GroupKind,
        namespace: Option<&str>,
        name: Option<&str>,
    ) -> Option<Listing> {
        let resource = self.discovery.preferred(kind)?.clone();
        Some(Listing {
            namespace: namespace.filter(|_| resource.namespaced).map(str::to_owned),
            name: name.map(str::to_owned),
            resource,
        })
    }

    fn list(&mut self, kind: &GroupKind, namespace: Option<&str>, filter: Option<Filter>) -> bool {
        self.listing(kind, namespace, None)
            .is_none_or(|listing| self.ask(Ask::List(listing, filter)))
    }

    fn load(&mut self, load: Load, namespace: Option<&str>, filter: Option<&Filter>) -> bool {
        let lists = load
            .kinds()
            .iter()
            .map(|kind| self.list(&kind.group_kind(), namespace, filter.cloned()));
        lists.fold(true, |all, is_answered| all & is_answered)
    }

    fn covers(&self, key: &ObjectKey) -> bool {
        self.cx.cluster().is_some_and(|it| {
            it.covers(&key.kind, key.namespace.as_deref(), Some(&key.name))
                .is_ok()
        })
    }

    /// An account may be allowed only to get an object, or only to list it.
    fn object(&mut self, key: &ObjectKey) {
        let Some(listing) = self.listing(&key.kind, key.namespace.as_deref(), Some(&key.name))
        else {
            return;
        };
        // The CRD decides which of its fields are kept.
        let is_defined = key.kind.is_built_in()
            || consumers::has_kind(&key.kind)
            || self.ask(Ask::Crd(listing.resource.name()));
        if is_defined && !self.covers(key) && self.ask(Ask::List(listing, None)) {
            self.list(&key.kind, key.namespace.as_deref(), None);
        }
    }

    fn scale(&mut self, key: &ObjectKey) {
        if let Some(resource) = self
            .discovery
            .preferred(&key.kind)
            .filter(|it| it.has_scale)
        {
            let namespace = key.namespace.clone().filter(|_| resource.namespaced);
            self.ask(Ask::Scale(
                resource.clone(),
                ObjectKey {
                    namespace,
                    ..key.clone()
                },
            ));
        }
    }

    /// A workload or a scalable object that is not the subject's own target.
    fn owner(&mut self, owner: &Reference, of: &Meta) {
        if owner.kind.is_workload()
            || self
                .discovery
                .preferred(&owner.kind)
                .is_some_and(|it| it.has_scale)
        {
            self.object(&owner.seen_from(of));
        }
    }

    fn subject(&mut self, subject: &ObjectKey) {
        let (cx, namespace) = (self.cx, subject.namespace.as_deref());
        let is_consumer = consumers::has_kind(&subject.kind);
        let is_pdb = pdb::CONSUMER.kind.is_some_and(|it| it.is(&subject.kind));
        let is_needed = |it: &&Consumer| {
            namespace.is_some()
                && (it.is_horizontal() || !is_consumer || it.is_autoscaler() != is_pdb)
        };
        let mut is_listed = true;
        for kind in consumers::all()
            .filter(is_needed)
            .filter_map(|consumer| consumer.kind)
        {
            is_listed &= self.list(&kind.group_kind(), namespace, None);
        }
        let is_subject = |meta: &Meta| meta.key() == *subject;
        if !is_consumer {
            self.object(subject);
            self.scale(subject);
            if let Some(object) = cx.asked_object() {
                self.scalable(object);
            }
            if !subject.kind.is_built_in() {
                self.load(Load::Admission, None, None);
            }
        } else if is_listed {
            self.object(subject);
        }

        for target in cx.targets.iter().filter(|it| concerns(it, subject)) {
            self.autoscaler(target);
        }
        if let Some(pdb_pods) = cx.pdbs().find(|it| is_subject(&it.pdb.meta)) {
            self.pdb(pdb_pods);
        }
    }

    fn autoscaler(&mut self, target: &ScaleTarget<'a>) {
        let (cx, autoscaler, key) = (self.cx, target.autoscaler, target.autoscaler.target_key());
        let namespace = key.namespace.as_deref();
        self.object(&key);
        self.scale(&key);
        match target.object {
            Some(object) => self.scalable(object),
            // Its neighbours show the name that was meant.
            None if self.covers(&key) => drop(self.list(&key.kind, namespace, None)),
            None => {}
        }
        let has_scaled = target
            .hpa
            .filter(|hpa| hpa.status().last_scale_time.is_some());
        for holder in has_scaled
            .into_iter()
            .chain(autoscaler.consumer.delegate.and(Some(autoscaler)))
        {
            let about = format!(
                "involvedObject.kind={},involvedObject.name={}",
                holder.meta.kind.kind, holder.meta.name
            );
            self.load(Load::Events, namespace, Some(&Filter::Fields(about)));
        }
        let is_measured = |hpa: &&Autoscaler| {
            hpa.status().vouches_for(Link::Metrics) && hpa.metrics.iter().any(Metric::is_resource)
        };
        if let Some(selector) = target.hpa.filter(is_measured).and(target.selector(cx)) {
            self.load(
                Load::Usage,
                namespace,
                Some(&Filter::Labels(selector.to_string())),
            );
        }
        if cx.complaint(target, Complaint::PodsShared).is_some() {
            let kinds = BTreeSet::from_iter(cx.targets.iter().map(|it| &it.autoscaler.target.kind));
            for resource in kinds
                .into_iter()
                .filter_map(|kind| self.discovery.preferred(kind))
            {
                if resource.kind.is_built_in() || self.ask(Ask::Crd(resource.name())) {
                    self.list(&resource.kind, namespace, None);
                }
            }
        }
    }

    fn scalable(&mut self, object: &'a Object) {
        let (cx, meta) = (self.cx, &object.meta);
        let Some(namespace) = meta.namespace.as_deref().map(Some) else {
            return;
        };
        for owner in cx.owners(meta).into_iter().take(2) {
            self.owner(owner, meta);
        }
        let selector = cx.scaled(object).selector().usable();
        let filter = selector.as_ref().map(|it| Filter::Labels(it.to_string()));
        let has_pods = filter.is_none() || self.load(Load::Pods, namespace, filter.as_ref());
        if object.workload.is_none() {
            self.load(Load::Workloads, namespace, None);
            // Where the selector finds none, the pods that it owns show what it should be.
            if has_pods && selector.is_none_or(|it| cx.pods.selected(meta, &it).is_empty()) {
                self.load(Load::Pods, namespace, None);
            }
        }
        let is_short = |it: Replicas<'_>| {
            it.current != Some(it.desired)
                || it
                    .ready()
                    .is_some_and(|ready| ready < it.desired.max(it.matched()))
        };
        if has_pods && cx.replicas(object).is_some_and(is_short) {
            self.load(
                Load::Events,
                namespace,
                Some(&Filter::Fields("type=Warning".to_owned())),
            );
        }
    }

    fn pdb(&mut self, pdb_pods: PdbPods<'a>) {
        let (cx, meta) = (self.cx, &pdb_pods.pdb.meta);
        let namespace = meta.namespace.as_deref();
        let filter = pdb_pods
            .pdb
            .selector
            .as_ref()
            .map(|it| Filter::Labels(it.to_string()));
        if self.load(Load::Pods, namespace, filter.as_ref()) && pdb_pods.selection.pods.is_empty() {
            self.load(Load::Pods, namespace, None);
            self.load(Load::Workloads, namespace, None);
            if let Some(owner) = &meta.owner {
                self.owner(owner, meta);
            }
        }
        for pod in &pdb_pods.selection.pods {
            for owner in cx
                .owners(&pod.meta)
                .into_iter()
                .filter(|owner| !owner.kind.is_built_in())
            {
                self.owner(owner, meta);
            }
        }
        for owner in pdb_pods
            .pdb
            .owners_among(&cx.inventory.pods)
            .filter(|it| !it.kind.is_built_in())
        {
            self.scale(&owner);
            if let Some(resource) = self.discovery.preferred(&owner.kind) {
                self.ask(Ask::Crd(resource.name()));
            }
        }
    }

    fn node(&mut self, node: &ObjectKey) {
        let cx = self.cx;
        if let Some(listing) = self.listing(&node.kind, None, Some(&node.name)) {
            self.ask(Ask::List(listing, None));
        }
        self.load(
            Load::Pods,
            None,
            Some(&Filter::Fields(format!("spec.nodeName={}", node.name))),
        );
        let pods = Vec::from_iter(
            cx.inventory
                .pods
                .iter()
                .filter(|pod| pod.node.as_deref() == Some(&node.name)),
        );
        for namespace in BTreeSet::from_iter(pods.iter().map(|pod| pod.meta.namespace.as_deref())) {
            for kind in pdb::CONSUMER.kind.iter() {
                self.list(&kind.group_kind(), namespace, None);
            }
        }
        for pdb_pods in cx
            .pdbs()
            .filter(|pdb_pods| pods.iter().any(|pod| pdb_pods.pdb.selects(pod)))
        {
            self.pdb(pdb_pods);
            if pdb_pods.pdb.reported.is_some_and(|it| it.allowed == 0) {
                for kind in consumers::horizontal_kinds() {
                    self.list(&kind, pdb_pods.pdb.meta.namespace.as_deref(), None);
                }
            }
        }
    }

    /// The way from each pod up to its Deployment and the like. On a node, only the pods of a
    /// PDB matter, and theirs are the namespaces whose pods are known.
    fn workloads_above_pods(&mut self) {
        let cx = self.cx;
        let mut wanted: BTreeMap<_, BTreeSet<ObjectKey>> = BTreeMap::new();
        for pod in cx
            .inventory
            .pods
            .iter()
            .filter(|pod| cx.knows_pods(&pod.meta).is_ok())
        {
            for owner in cx
                .owners(&pod.meta)
                .into_iter()
                .filter(|owner| owner.kind.is_workload())
            {
                wanted
                    .entry((&owner.kind, pod.meta.namespace.as_deref()))
                    .or_default()
                    .insert(owner.seen_from(&pod.meta));
            }
        }
        for ((kind, namespace), keys) in wanted {
            if keys.len() > MOST_BY_NAME {
                self.list(kind, namespace, None);
            } else {
                keys.iter().for_each(|key| self.object(key));
            }
        }
    }
}
