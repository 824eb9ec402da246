//! Pods and pod templates, cut down to what the rules read.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Labels, Meta, Quantity};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pod {
    pub(crate) meta: Meta,
    /// In a dump, the pods of a namespace that have the same labels share them.
    pub(crate) labels: Arc<Labels>,
    pub(crate) spec: PodSpec,
    pub(crate) node: Option<Box<str>>,
    pub(crate) has_empty_dir: bool,
    /// Whether it stands for a static pod of its node.
    pub(crate) is_mirror: bool,
    /// Whether the VPA's admission controller has seen it.
    pub(crate) is_seen_by_vpa: bool,
    pub(crate) phase: Phase,
    /// Its `Ready` condition, and when that last changed.
    pub(crate) readiness: Option<bool>,
    pub(crate) readiness_since: Option<Timestamp>,
    pub(crate) created: Option<Timestamp>,
    pub(crate) started: Option<Timestamp>,
    /// When the grace period of its deletion ends.
    pub(crate) due_to_go: Option<Timestamp>,
    pub(crate) obstacle: Option<Box<Obstacle>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Pending,
    Running,
    Succeeded,
    Failed,
}

/// What a pod's status says keeps it from running.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Obstacle {
    Unschedulable {
        message: String,
        since: Option<Timestamp>,
    },
    /// A container waits for a reason that time alone does not fix.
    Container {
        name: String,
        reason: String,
        detail: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct PodSpec {
    /// Those whose requests the HPA adds up: the ordinary ones and the sidecars.
    pub(crate) containers: Vec<Container>,
    /// Those of the pod as a whole.
    pub(crate) requests: Amounts,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Container {
    pub(crate) name: String,
    pub(crate) amounts: Amounts,
}

/// What is requested or used of the two resources that the metrics API serves.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Amounts {
    pub(crate) cpu: Amount,
    pub(crate) memory: Amount,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Amount {
    #[default]
    Unset,
    Of(Quantity),
    /// A placeholder, or something else that is no quantity.
    Unknown,
}

impl Amounts {
    pub(crate) fn of(self, resource: &str) -> Amount {
        match resource {
            "cpu" => self.cpu,
            "memory" => self.memory,
            _ => Amount::Unknown,
        }
    }
}

/// The sum over one container or all, in thousandths. `None` unless each has an amount.
fn total(containers: &[Container], resource: &str, only: Option<&str>) -> Option<i128> {
    let meant = containers
        .iter()
        .filter(|it| only.is_none_or(|name| name == it.name));
    let amounts = meant.map(|it| match it.amounts.of(resource) {
        Amount::Of(Quantity(amount)) => Some(i128::from(amount)),
        _ => None,
    });
    amounts.reduce(|sum, amount| Some(sum? + amount?))?
}

impl PodSpec {
    /// What utilization is a share of, in thousandths.
    pub(crate) fn request(&self, resource: &str, container: Option<&str>) -> Option<i128> {
        match (self.requests.of(resource), container) {
            (Amount::Of(Quantity(amount)), None) => Some(amount.into()),
            _ => total(&self.containers, resource, container),
        }
    }

    /// A container whose request is needed for that, and is not there.
    pub(crate) fn without_request(&self, resource: &str, only: Option<&str>) -> Option<&Container> {
        let is_needed = |it: &Container| {
            only.map_or(self.requests.of(resource) == Amount::Unset, |name| {
                name == it.name
            })
        };
        self.containers
            .iter()
            .find(|it| is_needed(it) && it.amounts.of(resource) == Amount::Unset)
    }
}

impl Pod {
    pub(crate) fn is_ready(&self) -> bool {
        self.readiness == Some(true)
    }

    /// Whether a controller would count it as a replica.
    pub(crate) fn is_active(&self) -> bool {
        matches!(self.phase, Phase::Pending | Phase::Running) && !self.meta.deleting
    }

    /// The revision of its owner's template that it was made from.
    pub(crate) fn revision(&self) -> Option<&str> {
        let is_revision =
            |key: &str| key.ends_with("template-hash") || key.ends_with("revision-hash");
        self.labels
            .iter()
            .find(|(key, _)| is_revision(key))
            .map(|(_, value)| value.as_str())
    }

    /// What is wrong with one that is not ready, to follow its name.
    pub(crate) fn reason(&self) -> String {
        match self.obstacle.as_deref() {
            Some(Obstacle::Unschedulable { message, .. }) => {
                format!("cannot be scheduled: {message}")
            }
            Some(Obstacle::Container {
                name,
                reason,
                detail,
            }) if detail.is_empty() => format!("has the container {name} in {reason}"),
            Some(Obstacle::Container {
                name,
                reason,
                detail,
            }) => format!("has the container {name} in {reason}: {detail}"),
            None if self.meta.deleting => "is being deleted".to_owned(),
            None if self.phase == Phase::Pending => "is still Pending".to_owned(),
            None if self.phase == Phase::Running => "runs and is not ready".to_owned(),
            None => "has ended".to_owned(),
        }
    }
}

/// What the metrics API has on one pod.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Usage {
    pub(crate) meta: Meta,
    pub(crate) containers: Vec<Container>,
    /// When the window of the sample began.
    pub(crate) since: Option<Timestamp>,
}

impl Usage {
    /// In thousandths.
    pub(crate) fn of(&self, resource: &str, container: Option<&str>) -> Option<i128> {
        total(&self.containers, resource, container)
    }
}
