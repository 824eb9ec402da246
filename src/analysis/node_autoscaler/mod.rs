//! The cluster autoscaler and Karpenter: why no node comes, and why one does not go.

mod adding;
mod groups;
mod pools;
mod removing;

use std::collections::BTreeSet;

use crate::analysis::context::Context;
use crate::analysis::lookup::Lookup;
use crate::analysis::model::{
    ApiKind, CLUSTER_AUTOSCALER_STATUS, Capacity, Event, Meta, NODE_POOL_LABEL, NodeAutoscaler,
    NodeClaim, NodePool, OddStatus, Progress, ScalerStatus,
};

pub(crate) use adding::{Outlook, Supply};
pub(crate) use pools::{Pool, PoolFault};
pub(crate) use removing::{Keep, Removal};

/// What shows that a node autoscaler runs, and how it fares.
#[derive(Default)]
pub(crate) struct NodeScaling<'a> {
    pub(crate) running: BTreeSet<NodeAutoscaler>,
    status: Option<&'a Result<ScalerStatus, OddStatus>>,
    pools: Vec<(&'a Meta, &'a NodePool)>,
    claims: Vec<(&'a Meta, &'a NodeClaim)>,
    /// Those of them whose node is not there yet.
    unfinished: Vec<(&'a Meta, &'a NodeClaim)>,
    /// Karpenter's warnings about NodeClaims, which outlive those.
    launch_failures: Vec<&'a Event>,
}

impl<'a> NodeScaling<'a> {
    pub(crate) fn new(lookup: &Lookup<'a>) -> Self {
        let (mut all, inventory) = (Self::default(), lookup.inventory);
        let group = ApiKind::NODE_POOL.group;
        let mut has_karpenter = lookup
            .cluster()
            .is_some_and(|it| it.discovery.groups.contains(group));
        let mut has_taints = false;
        for object in &inventory.objects {
            let meta = &object.meta;
            has_karpenter |= meta.kind.group == group;
            match object.capacity.as_deref() {
                Some(Capacity::Node(info)) => {
                    has_karpenter |= info.labels.contains_key(NODE_POOL_LABEL);
                    has_taints |= info
                        .taints
                        .iter()
                        .any(|it| it.key.ends_with("ClusterAutoscaler"));
                }
                Some(Capacity::ScalerStatus(status))
                    if meta.namespace.as_deref() == Some(CLUSTER_AUTOSCALER_STATUS.0) =>
                {
                    all.status = Some(status);
                }
                Some(Capacity::NodePool(pool)) => all.pools.push((meta, pool)),
                Some(Capacity::NodeClaim(claim)) => all.claims.push((meta, claim)),
                _ => {}
            }
        }
        // An object may have been read in several versions.
        all.pools.sort_by_key(|(meta, _)| &meta.name);
        all.pools.dedup_by_key(|(meta, _)| &meta.name);
        let claims = all.claims.iter().copied();
        all.unfinished = claims
            .filter(|(meta, it)| it.progress != Progress::Initialized && !meta.deleting)
            .collect();
        let events = inventory.events.iter().map(|it| &**it);
        all.running
            .extend(events.clone().filter_map(|it| it.author));
        all.running
            .extend(has_karpenter.then_some(NodeAutoscaler::Karpenter));
        let has_other = has_taints || all.status.is_some();
        all.running
            .extend(has_other.then_some(NodeAutoscaler::ClusterAutoscaler));
        let failures = events.filter(|it| it.is_warning && it.is_about_a_node_claim());
        all.launch_failures.extend(failures.filter(|it| {
            ["InsufficientCapacityError", "NodeClassNotReady"].contains(&it.reason.as_str())
        }));
        all.launch_failures
            .sort_by_key(|it| std::cmp::Reverse(it.last));
        all
    }
}

impl<'a> Context<'a> {
    /// What a node autoscaler has said of an object and may still mean, the latest first.
    fn said_by(&self, author: NodeAutoscaler, of: &'a Meta) -> impl Iterator<Item = &'a Event> {
        let events = self.events(of).iter().copied();
        events.filter(move |it| it.author == Some(author) && self.is_recent(it))
    }
}
