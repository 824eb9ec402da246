//! Pods, and what the metrics API has on a pod.

use jiff::SignedDuration;

use super::pod_spec::{amounts, pod_spec};
use super::{Node, meta};
use crate::analysis::model::{
    Amounts, Container, Meta, Obstacle, Phase, Pod, Usage, count_or_unset, one_line,
};

/// The reasons for which a sound container waits.
const STARTING: [&str; 3] = ["", "ContainerCreating", "PodInitializing"];

pub(super) fn pod<'a, N: Node<'a>>(node: N, meta: Meta) -> Pod {
    let ready = node.condition("Ready");
    let mut volumes = node.items_at(&["spec", "volumes"]).into_iter();
    let labels = meta::labels(node, &["metadata", "labels"]);
    let spec = node.get("spec").map(|spec| pod_spec(spec, &labels));
    Pod {
        meta,
        labels: labels.into(),
        spec: spec.unwrap_or_default().into(),
        node: node.text_at(&["spec", "nodeName"]).map(Box::from),
        has_empty_dir: volumes.any(|volume| volume.entry("emptyDir").is_some()),
        is_mirror: node
            .at(&["metadata", "annotations", "kubernetes.io/config.mirror"])
            .is_some(),
        is_seen_by_vpa: ["vpaObservedContainers", "vpaUpdates"]
            .iter()
            .any(|key| node.at(&["metadata", "annotations", key]).is_some()),
        due_to_go: node.time_at(&["metadata", "deletionTimestamp"]),
        phase: match node.text_at(&["status", "phase"]) {
            Some("Running" | "Unknown") => Phase::Running,
            Some("Succeeded") => Phase::Succeeded,
            Some("Failed") => Phase::Failed,
            _ => Phase::Pending,
        },
        readiness: ready.map(|ready| ready.text_at(&["status"]) == Some("True")),
        readiness_since: ready.and_then(|ready| ready.time_at(&["lastTransitionTime"])),
        created: node.time_at(&["metadata", "creationTimestamp"]),
        started: node.time_at(&["status", "startTime"]),
        obstacle: unschedulable(node)
            .or_else(|| stuck_container(node))
            .map(Box::new),
    }
}

fn unschedulable<'a>(pod: impl Node<'a>) -> Option<Obstacle> {
    let refusal = pod
        .condition("PodScheduled")
        .filter(|it| it.text_at(&["status"]) == Some("False"))?;
    let message = match refusal.message() {
        none if none.is_empty() => refusal.string_at(&["reason"]),
        message => message,
    };
    // What follows says only that no other pod could make way.
    let message = message.split(" preemption: ").next().unwrap_or_default();
    Some(Obstacle::Unschedulable {
        message: one_line(message),
        since: refusal.time_at(&["lastTransitionTime"]),
    })
}

fn stuck_container<'a, N: Node<'a>>(pod: N) -> Option<Obstacle> {
    let lists = ["initContainerStatuses", "containerStatuses"].into_iter();
    lists
        .flat_map(|list| pod.items_at(&["status", list]))
        .find_map(|status| {
            let last_end = status.at(&["lastState", "terminated"]).map(|end| {
                let code = end.get("exitCode").and_then(Node::integer);
                format!(
                    "it last ended with {}, exit code {}",
                    end.text_at(&["reason"]).unwrap_or("no reason"),
                    count_or_unset(code)
                )
            });
            // Between two back-offs a crashing container runs, or has just ended.
            let keeps_restarting = status.count_at(&["restartCount"]) >= Some(3)
                && !status.is_true("ready")
                && status
                    .at(&["state", "terminated", "exitCode"])
                    .and_then(Node::integer)
                    != Some(0);
            let reason = status
                .text_at(&["state", "waiting", "reason"])
                .filter(|reason| !STARTING.contains(reason));
            let reason = reason.or(keeps_restarting.then_some("a loop of restarts"))?;
            Some(Obstacle::Container {
                name: status.string_at(&["name"]),
                reason: reason.to_owned(),
                detail: last_end.unwrap_or_else(|| {
                    let waiting = status.at(&["state", "waiting"]);
                    one_line(&waiting.map(Node::message).unwrap_or_default())
                }),
            })
        })
}

pub(super) fn usage<'a, N: Node<'a>>(node: N, meta: Meta) -> Usage {
    let container = |container: N| Container {
        name: container.string_at(&["name"]),
        amounts: amounts(&[container.get("usage")]),
        limits: Amounts::default(),
    };
    let window = node
        .text_at(&["window"])
        .and_then(|it| it.parse::<SignedDuration>().ok());
    Usage {
        meta,
        containers: node
            .items_at(&["containers"])
            .into_iter()
            .map(container)
            .collect(),
        since: node
            .time_at(&["timestamp"])
            .zip(window)
            .and_then(|(end, window)| end.checked_sub(window).ok()),
    }
}
