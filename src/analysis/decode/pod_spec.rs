//! The spec of a pod or of a pod template.

use super::{Node, capacity, scheduling};
use crate::analysis::model::{Amount, Amounts, Container, Init, Labels, PodSpec};

/// For each resource, the amount in the first of `lists` that has one.
pub(super) fn amounts<'a, N: Node<'a>>(lists: &[Option<N>]) -> Amounts {
    let mut amounts = Amounts::default();
    for list in lists.iter().flatten().rev() {
        if list.placeholder().is_some() {
            (amounts.cpu, amounts.memory) = (Amount::Unknown, Amount::Unknown);
        }
        for (resource, _) in list.entries() {
            if let Some(written) = list.get(resource) {
                let amount = written.quantity().map_or(Amount::Unknown, Amount::Of);
                amounts.set(resource, amount);
            }
        }
    }
    amounts
}

/// The requests and the limits. A limit gives the request its default.
fn resources<'a>(holder: impl Node<'a>) -> (Amounts, Amounts) {
    let unrendered = holder
        .get("resources")
        .filter(|it| it.placeholder().is_some());
    let [requests, limits] = ["requests", "limits"].map(|key| holder.at(&["resources", key]));
    (
        amounts(&[requests, limits, unrendered]),
        amounts(&[limits, unrendered]),
    )
}

fn container<'a>(node: impl Node<'a>) -> Container {
    let (amounts, limits) = resources(node);
    Container {
        name: node.string_at(&["name"]),
        amounts,
        limits,
    }
}

/// `labels` are those of the pod.
pub(super) fn pod_spec<'a, N: Node<'a>>(spec: N, labels: &Labels) -> PodSpec {
    let (mut running, mut inits) = (spec.items_at(&["containers"]), Vec::new());
    let first_sidecar = running.len();
    for init in spec.items_at(&["initContainers"]) {
        match init.text_at(&["restartPolicy"]) {
            Some("Always") => running.push(init),
            _ => inits.push(Init {
                container: container(init),
                beside: first_sidecar..running.len(),
            }),
        }
    }
    let ((requests, limits), volumes) = (resources(spec), spec.items_at(&["volumes"]));
    let claims = volumes
        .iter()
        .filter_map(|it| it.text_at(&["persistentVolumeClaim", "claimName"]));
    let ephemeral = volumes
        .iter()
        .filter_map(|it| it.at(&["ephemeral", "volumeClaimTemplate"]));
    PodSpec {
        containers: running.iter().copied().map(container).collect(),
        sidecars: running.len() - first_sidecar,
        inits,
        requests,
        limits,
        overhead: amounts(&[spec.get("overhead")]),
        scheduling: scheduling::scheduling(spec, &running, labels),
        claims: claims.map(str::to_owned).collect(),
        ephemeral_claims: ephemeral.map(capacity::claim_size).collect(),
    }
}
