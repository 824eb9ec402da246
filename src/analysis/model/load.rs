//! What a rule can ask to have read, beside CRDs, their objects, and consumers with their targets.

use super::{ApiKind, GroupKind, KARPENTER, KINDS, Topic};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Load {
    Pods,
    /// DaemonSets, Deployments and StatefulSets, also those that nothing names.
    Workloads,
    Events(Topic),
    /// What the metrics API has on each pod.
    Usage,
    /// The APIServices, which lead to what serves a metric.
    MetricsServers,
    ScaledJobs,
    LimitRanges,
    Quotas,
    /// PersistentVolumeClaims.
    Claims,
    /// PersistentVolumes.
    Volumes,
    Nodes,
    Namespaces,
    /// The ConfigMap in which the cluster autoscaler keeps its status, and no other.
    NodeAutoscaler,
    /// Karpenter's NodePools and NodeClaims.
    NodePools,
    Roles,
    /// Admission webhooks and policies.
    Admission,
    /// Mutating admission policies.
    Mutation,
    /// What Argo CD and Flux are told to sync.
    Applications,
    /// What KEDA's triggers log in with.
    Authentications,
}

impl Load {
    pub(crate) const ALL: [Self; 25] = [
        Self::Pods,
        Self::Workloads,
        Self::Events(Topic::Warnings),
        Self::Events(Topic::Rescales),
        Self::Events(Topic::Waking),
        Self::Events(Topic::Idling),
        Self::Events(Topic::Evictions),
        Self::Events(Topic::ClusterAutoscaler),
        Self::Events(Topic::Karpenter),
        Self::Usage,
        Self::MetricsServers,
        Self::ScaledJobs,
        Self::LimitRanges,
        Self::Quotas,
        Self::Claims,
        Self::Volumes,
        Self::Nodes,
        Self::Namespaces,
        Self::NodeAutoscaler,
        Self::NodePools,
        Self::Roles,
        Self::Admission,
        Self::Mutation,
        Self::Applications,
        Self::Authentications,
    ];

    pub(crate) fn of(kind: &GroupKind) -> Option<Self> {
        KINDS.iter().chain(KARPENTER).find(|it| it.is(kind))?.load
    }

    pub(crate) fn kinds(self) -> impl Iterator<Item = &'static ApiKind> {
        let is_alike =
            move |load: Self| std::mem::discriminant(&load) == std::mem::discriminant(&self);
        KINDS
            .iter()
            .chain(KARPENTER)
            .filter(move |kind| kind.load.is_some_and(is_alike))
    }

    /// Whether its objects speak of whole types. Otherwise they matter only near a consumer.
    pub(crate) fn is_about_types(self) -> bool {
        matches!(self, Self::Roles | Self::Admission | Self::Mutation)
    }

    /// Whether every autoscaler of a workload and every PDB gets its state without its objects.
    pub(crate) fn is_optional(self) -> bool {
        self.is_about_room() || matches!(self, Self::MetricsServers | Self::ScaledJobs)
    }

    /// Whether its objects say how much room there is.
    pub(crate) fn is_about_room(self) -> bool {
        self.is_about_placement() || matches!(self, Self::LimitRanges | Self::Quotas | Self::Claims)
    }

    /// Whether its objects matter only beside nodes, which no manifest has.
    pub(crate) fn is_about_placement(self) -> bool {
        matches!(
            self,
            Self::Volumes | Self::Nodes | Self::Namespaces | Self::NodeAutoscaler | Self::NodePools
        )
    }

    /// In a cluster, the objects themselves show what a sync did, and whether a trigger works.
    pub(crate) fn is_read_from_clusters(self) -> bool {
        !matches!(self, Self::Applications | Self::Authentications)
    }

    /// The metrics API can only be listed.
    pub(crate) fn can_be_watched(self) -> bool {
        self != Self::Usage
    }
}
