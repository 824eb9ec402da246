//! Pods, cut down to what the rules read.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Container, Labels, Meta, PodSpec, total};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pod {
    pub(crate) meta: Meta,
    /// In a dump, the pods of a namespace that have the same labels share them.
    pub(crate) labels: Arc<Labels>,
    /// In a dump, pods that have the same share it.
    pub(crate) spec: Arc<PodSpec>,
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
