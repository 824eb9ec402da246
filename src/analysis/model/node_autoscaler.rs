//! What the cluster autoscaler and Karpenter leave in the API.

use jiff::Timestamp;
use serde::Serialize;

use super::{Amounts, Labels, Share, Taint, Topic};

/// The namespace and the name of the ConfigMap that a running cluster autoscaler keeps.
pub(crate) const CLUSTER_AUTOSCALER_STATUS: (&str, &str) =
    ("kube-system", "cluster-autoscaler-status");
/// The label by which a node or a NodeClaim names its NodePool.
pub(crate) const NODE_POOL_LABEL: &str = "karpenter.sh/nodepool";
pub(crate) const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
pub(crate) const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
pub(crate) const SAFE_VOLUMES: &str =
    "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";
pub(crate) const SCALE_UP_DELAY: &str = "cluster-autoscaler.kubernetes.io/pod-scale-up-delay";
pub(crate) const SCALE_DOWN_DISABLED: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
/// How the keys of the annotations begin that hold up a node's deletion.
pub(crate) const DELAY_DELETION: &str = "delay-deletion.cluster-autoscaler.kubernetes.io/";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum NodeAutoscaler {
    Karpenter,
    ClusterAutoscaler,
}

impl NodeAutoscaler {
    pub(crate) const ALL: [Self; 2] = [Self::Karpenter, Self::ClusterAutoscaler];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::ClusterAutoscaler => "the cluster autoscaler",
            Self::Karpenter => "Karpenter",
        }
    }

    pub(crate) fn topic(self) -> Topic {
        match self {
            Self::ClusterAutoscaler => Topic::ClusterAutoscaler,
            Self::Karpenter => Topic::Karpenter,
        }
    }

    /// As the source of its events.
    pub(crate) fn component(self) -> &'static str {
        match self {
            Self::ClusterAutoscaler => "cluster-autoscaler",
            Self::Karpenter => "karpenter",
        }
    }
}

/// What an event of a node autoscaler says of a pod that has no node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ScaleUp {
    /// With the node groups that grow for it, or the NodeClaim that it is meant for.
    Started(Vec<String>),
    Refused(NoScaleUp),
}

/// Of several reasons the first counts, as it may hide the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NoScaleUp {
    /// A node group is at its maximum, or a NodePool at its limit.
    Limit,
    /// The cluster as a whole is at a limit.
    ClusterLimit,
    Backoff,
    NoGroups,
    /// No new node would take the pod.
    Unfit,
}

/// A NodePool of Karpenter.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NodePool {
    /// Whether it has a count, and so does not follow the pods.
    pub(crate) is_static: bool,
    pub(crate) limits: Amounts,
    /// What its nodes come to, with their number. `None` until Karpenter has counted.
    pub(crate) used: Option<Amounts>,
    /// Those that it gives each node.
    pub(crate) labels: Labels,
    pub(crate) taints: Vec<Taint>,
    /// `None` while it has no such condition.
    pub(crate) is_ready: Option<bool>,
    /// The condition that says why it is not ready, or why its nodes do not join.
    pub(crate) fault: Option<String>,
    pub(crate) consolidation: Consolidation,
    /// Empty for the default of 10%.
    pub(crate) budgets: Vec<NodeBudget>,
    /// Its `terminationGracePeriod`.
    pub(crate) drain_limit: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Consolidation {
    Never,
    WhenEmpty,
    WhenUnderused,
}

/// How many nodes of a pool may be disrupted at once.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NodeBudget {
    pub(crate) nodes: Share,
    /// Empty for every reason.
    pub(crate) reasons: Vec<String>,
    /// With none, it always holds.
    pub(crate) schedule: Option<Schedule>,
}

/// When a budget holds, as it is written.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Schedule {
    /// A cron expression, in UTC.
    pub(crate) start: String,
    pub(crate) duration: String,
}

impl Default for NodeBudget {
    fn default() -> Self {
        Self {
            nodes: Share::Percent(10),
            reasons: Vec::new(),
            schedule: None,
        }
    }
}

/// A node that Karpenter has asked for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NodeClaim {
    pub(crate) pool: Option<String>,
    pub(crate) node: Option<String>,
    pub(crate) progress: Progress,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Progress {
    /// Its launch has failed, as this condition says.
    Failed(String),
    /// With the step that it has yet to pass, as a condition, if it has one.
    Starting(Option<String>),
    Initialized,
}

/// The status ConfigMap of the cluster autoscaler.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ScalerStatus {
    pub(crate) updated: Option<Timestamp>,
    pub(crate) is_initializing: bool,
    /// So many nodes are not ready that it does nothing.
    pub(crate) is_unhealthy: bool,
    pub(crate) is_scaling_up: bool,
    pub(crate) groups: Vec<NodeGroup>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum OddStatus {
    #[error("it has no data.status")]
    Empty,
    #[error("its data.status is not the YAML that the cluster autoscaler writes since 1.30")]
    OtherForm,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NodeGroup {
    pub(crate) name: String,
    pub(crate) size: Option<GroupSize>,
    pub(crate) activity: Activity,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct GroupSize {
    pub(crate) least: i64,
    pub(crate) target: i64,
    pub(crate) most: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Activity {
    Idle,
    Growing,
    /// With the cloud's error.
    Backoff(String),
    Unhealthy,
}

impl NodeGroup {
    pub(crate) fn is_full(&self) -> bool {
        self.size.is_some_and(|it| it.target >= it.most)
    }
}
