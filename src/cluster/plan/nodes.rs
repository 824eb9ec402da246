//! What has to be read to place a pod, to drain a node, and to hear a node autoscaler.

use std::collections::BTreeSet;

use super::Need;
use super::requests::{MOST_REQUESTS, Requests};
use crate::analysis::consumers;
use crate::analysis::model::{
    ApiKind, CLUSTER_AUTOSCALER_STATUS, Filter, GroupKind, Load, Meta, NodeSet, ObjectKey, Pod,
    Scheduling, Topic, Unread,
};
use crate::analysis::placement::Fleet;

/// Where the events of what has no namespace are kept.
const CLUSTER_EVENTS: Option<&str> = Some("default");

impl<'a> Requests<'a> {
    pub(super) fn scaler_status(&mut self) {
        let (namespace, name) = CLUSTER_AUTOSCALER_STATUS;
        let filter = Filter::Name(name.to_owned());
        self.load(Load::NodeAutoscaler, Some(namespace), Some(filter));
    }

    fn serves_pools(&self) -> bool {
        self.cx
            .preferred(&ApiKind::NODE_POOL.group_kind())
            .is_some()
    }

    /// With `about`, only those of the objects of that name.
    pub(super) fn events_on(&mut self, topic: Topic, namespace: Option<&str>, about: Option<&str>) {
        let filter = Filter::Events(topic, about.map(str::to_owned));
        self.load(Load::Events(topic), namespace, Some(filter));
    }

    /// What shows whether a node can be added.
    fn node_autoscalers(&mut self) {
        self.scaler_status();
        if self.serves_pools() {
            self.load(Load::NodePools, None, None);
            self.events_on(Topic::Warnings, CLUSTER_EVENTS, None);
        }
    }

    pub(super) fn node_pool(&mut self) {
        self.load(Load::Nodes, None, None);
        self.node_autoscalers();
        self.events_on(Topic::Karpenter, CLUSTER_EVENTS, None);
    }

    pub(super) fn volume(&mut self, name: &str) {
        let key = ObjectKey {
            kind: ApiKind::VOLUME.group_kind(),
            namespace: None,
            name: name.to_owned(),
        };
        self.object(&key, Need::Extra);
    }

    /// What decides where these pods could go.
    fn surroundings(&mut self, pods: &[&'a Pod]) {
        let cx = self.cx;
        let Some(fleet) = pods.first().and_then(|it| cx.fleet(&it.meta).ok()) else {
            return;
        };
        self.load(Load::Pods, None, None);
        let mounting = pods.iter().filter(|it| !it.spec.claims.is_empty());
        self.in_namespaces_of(
            mounting.clone().map(|it| &it.meta),
            &ApiKind::CLAIM.group_kind(),
        );
        for pod in mounting {
            let claims = pod
                .spec
                .claims
                .iter()
                .filter_map(|it| cx.claim(&pod.meta, it));
            for name in claims.filter_map(|(_, it)| it.volume.as_deref()) {
                self.volume(name);
            }
        }
        self.namespaces_for(fleet, pods.iter().map(|it| &it.spec.scheduling));
    }

    /// Their labels, if an affinity of these pods or of those on the nodes selects by them.
    pub(super) fn namespaces_for<'w>(
        &mut self,
        fleet: &Fleet<'w>,
        wishes: impl Iterator<Item = &'w Scheduling>,
    ) {
        let terms = wishes.flat_map(|it| it.affinity.iter().chain(&it.anti_affinity));
        if terms
            .chain(fleet.terms_across_namespaces())
            .any(|it| it.selects_by_namespace_labels())
        {
            self.load(Load::Namespaces, None, None);
        }
    }

    fn in_namespaces_of(&mut self, objects: impl Iterator<Item = &'a Meta>, kind: &GroupKind) {
        let namespaces = BTreeSet::from_iter(objects.map(|it| it.namespace.as_deref()));
        // Whoever may list the pods of a node is likely to have rights in every namespace.
        let may_widen = self.cx.inventory.asked_nodes.is_some()
            && !matches!(self.facts.covers(kind, None, None), Err(Unread::Failed(_)));
        match may_widen && namespaces.len() > MOST_REQUESTS {
            true => self.list(kind, None, Need::Extra),
            false => namespaces
                .into_iter()
                .for_each(|it| self.list(kind, it, Need::Extra)),
        }
    }

    /// For pods of one namespace that the scheduler has not placed.
    pub(super) fn unplaced(&mut self, pods: &[&'a Pod]) {
        self.nodes_on_their_way(pods);
        if !pods.is_empty() {
            self.load(Load::Nodes, None, None);
            self.surroundings(pods);
        }
    }

    /// Only what the node autoscalers do for such pods.
    pub(super) fn nodes_on_their_way(&mut self, pods: &[&'a Pod]) {
        let Some(first) = pods.first() else {
            return;
        };
        let namespace = first.meta.namespace.as_deref();
        let about = (pods.len() == 1).then_some(&*first.meta.name);
        self.node_autoscalers();
        self.events_on(Topic::ClusterAutoscaler, namespace, about);
        if self.serves_pools() {
            self.events_on(Topic::Karpenter, namespace, about);
            self.events_on(Topic::Warnings, namespace, about);
        }
    }

    /// Gives the pods that the drains evict, as far as they are known.
    pub(super) fn drains(&mut self, asked: &NodeSet) -> Vec<&'a Pod> {
        let (cx, nodes) = (self.cx, ApiKind::NODE.group_kind());
        let pods = cx.pods_to_drain();
        match asked.names.as_slice() {
            names @ [_, ..] if names.len() <= MOST_REQUESTS => {
                for name in names {
                    self.load(Load::Pods, None, Some(Filter::Node(name.clone())));
                    // Its pods show that a node exists.
                    let has_pods = pods.iter().any(|it| it.node.as_deref() == Some(name));
                    let key = ObjectKey {
                        kind: nodes.clone(),
                        namespace: None,
                        name: name.clone(),
                    };
                    self.object(
                        &key,
                        if has_pods {
                            Need::Extra
                        } else {
                            Need::Essential
                        },
                    );
                }
            }
            _ => {
                self.list(&nodes, None, Need::Essential);
                self.list(&ApiKind::POD.group_kind(), None, Need::Essential);
            }
        }
        self.load(Load::Nodes, None, None);
        self.node_autoscalers();
        self.load(Load::Admission, None, None);
        if let [only] = asked.names.as_slice() {
            for &adder in &cx.node_scaling.running {
                self.events_on(adder.topic(), CLUSTER_EVENTS, Some(only));
                self.events_on(Topic::Warnings, CLUSTER_EVENTS, Some(only));
            }
        }
        let going = Vec::from_iter(pods.into_iter().filter(|it| !it.outlasts_a_drain()));
        let metas = || going.iter().map(|it| &it.meta);
        for kind in [ApiKind::PDB, ApiKind::QUOTA, ApiKind::LIMIT_RANGE] {
            self.in_namespaces_of(metas(), &kind.group_kind());
        }
        self.owners_of(&going);
        self.surroundings(&going);
        for hook in cx.eviction_hooks().filter(|_| !going.is_empty()) {
            self.load(Load::Namespaces, None, None);
            self.load(Load::Pods, None, None);
            hook.own
                .service
                .iter()
                .for_each(|it| self.object(it, Need::Extra));
        }
        let spent = cx
            .inventory
            .pdbs
            .iter()
            .filter(|it| it.reported.is_some_and(|it| it.allowed == 0));
        for kind in consumers::horizontal_kinds() {
            self.in_namespaces_of(spent.clone().map(|it| &it.meta), &kind);
        }
        going
    }

    /// They show whether a pod is replaced, and by what.
    fn owners_of(&mut self, pods: &[&'a Pod]) {
        let owners = pods.iter().flat_map(|pod| {
            let workloads = self.cx.owners(&pod.meta).into_iter().take(2);
            workloads
                .filter(|it| it.kind.is_workload())
                .map(|it| it.seen_from(&pod.meta))
        });
        let owners = Vec::from_iter(BTreeSet::from_iter(owners));
        for alike in owners.chunk_by(|a, b| a.kind == b.kind) {
            match alike {
                [first, ..] if alike.len() > MOST_REQUESTS * MOST_REQUESTS => {
                    self.list(&first.kind, None, Need::Extra)
                }
                _ => alike.iter().for_each(|it| self.object(it, Need::Extra)),
            }
        }
    }
}
