//! Pods and pod templates.

use super::{Node, meta};
use crate::analysis::model::{Container, Meta, Phase, Pod};

pub(super) fn pod<'a, N: Node<'a>>(node: N, meta: Meta) -> Pod {
    let is_ready = |condition: N| {
        condition.text_at(&["type"]) == Some("Ready")
            && condition.text_at(&["status"]) == Some("True")
    };
    Pod {
        meta,
        labels: meta::labels(node, &["metadata", "labels"]),
        phase: match node.text_at(&["status", "phase"]) {
            Some("Running") => Phase::Running,
            Some("Succeeded" | "Failed") => Phase::Ended,
            _ => Phase::Pending,
        },
        ready: node
            .items_at(&["status", "conditions"])
            .into_iter()
            .any(is_ready),
        containers: node.get("spec").map(containers).unwrap_or_default(),
    }
}

/// The containers whose requests the HPA adds up: the ordinary ones and the sidecars.
pub(super) fn containers<'a, N: Node<'a>>(spec: N) -> Vec<Container> {
    let requested = |holder: N, key| {
        holder
            .entries_at(&["resources", key])
            .into_iter()
            .map(|(resource, _)| resource.to_owned())
    };
    let sidecars = spec.items_at(&["initContainers"]).into_iter();
    let sidecars =
        sidecars.filter(|container| container.text_at(&["restartPolicy"]) == Some("Always"));
    let containers = spec
        .items_at(&["containers"])
        .into_iter()
        .chain(sidecars)
        .map(|container| Container {
            name: container.string_at(&["name"]),
            requests: requested(container, "requests")
                .chain(requested(container, "limits"))
                .chain(requested(spec, "requests"))
                .collect(),
        });
    containers.collect()
}
