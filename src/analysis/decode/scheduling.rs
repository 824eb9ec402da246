//! What a pod's spec demands of its node and of its neighbours.

use super::{Node, meta};
use crate::analysis::model::{
    HostPort, Labels, NodeChoice, NodeTerm, PodTerm, Requirement, Scheduling, Selector, Spread,
    TaintEffect, Test, Toleration,
};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// `running` are the containers that last as long as the pod, and `labels` are the pod's.
pub(super) fn scheduling<'a, N: Node<'a>>(spec: N, running: &[N], labels: &Labels) -> Scheduling {
    let terms = |side| {
        let written = spec.items_at(&["affinity", side, REQUIRED]).into_iter();
        written.map(|term| pod_term(term, labels)).collect()
    };
    let spread = spec.items_at(&["topologySpreadConstraints"]).into_iter();
    let spread = spread.filter(|it| it.text_at(&["whenUnsatisfiable"]) != Some("ScheduleAnyway"));
    let ports = running.iter().flat_map(|it| it.items_at(&["ports"]));
    let tolerations = spec.items_at(&["tolerations"]).into_iter();
    Scheduling {
        nodes: NodeChoice {
            selector: meta::equal_to(meta::labels(spec, &["nodeSelector"])),
            terms: (spec.at(&["affinity", "nodeAffinity", REQUIRED])).map(node_terms),
            tolerations: tolerations.map(toleration).collect(),
        },
        affinity: terms("podAffinity"),
        anti_affinity: terms("podAntiAffinity"),
        spread: spread.map(|it| self::spread(it, labels)).collect(),
        host_ports: ports
            .filter_map(|port| host_port(port, spec.is_true("hostNetwork")))
            .collect(),
        scheduler: given(spec, "schedulerName").filter(|name| name != "default-scheduler"),
        priority: spec.get("priority").and_then(Node::integer),
        priority_class: given(spec, "priorityClassName"),
        never_preempts: spec.text_at(&["preemptionPolicy"]) == Some("Never"),
        has_runtime_class: spec.get("runtimeClassName").is_some(),
        has_resource_claims: !spec.items_at(&["resourceClaims"]).is_empty(),
        has_gates: !spec.items_at(&["schedulingGates"]).is_empty(),
        has_deadline: spec.get("activeDeadlineSeconds").is_some(),
        looks_across_namespaces: ["podAffinity", "podAntiAffinity"]
            .into_iter()
            .any(|side| spec.at(&["affinity", side]).is_some_and(names_namespaces)),
    }
}

pub(super) fn given<'a>(node: impl Node<'a>, key: &str) -> Option<String> {
    let text = node.text_at(&[key]).filter(|text| !text.is_empty());
    text.map(str::to_owned)
}

/// Those of a `NodeSelector`. A term that the scheduler cannot parse takes no node.
pub(super) fn node_terms<'a, N: Node<'a>>(selector: N) -> Vec<NodeTerm> {
    let term = |term: N| {
        let all = |key| term.items_at(&[key]).into_iter().map(meta::requirement);
        Some(NodeTerm {
            labels: Selector(all("matchExpressions").collect::<Option<_>>()?),
            fields: Selector(all("matchFields").collect::<Option<_>>()?),
        })
    };
    let terms = selector.items_at(&["nodeSelectorTerms"]).into_iter();
    terms.filter_map(term).collect()
}

pub(super) fn effect<'a>(holder: impl Node<'a>) -> Option<TaintEffect> {
    Some(match holder.text_at(&["effect"])? {
        "NoSchedule" => TaintEffect::NoSchedule,
        "NoExecute" => TaintEffect::NoExecute,
        "PreferNoSchedule" => TaintEffect::PreferNoSchedule,
        _ => return None,
    })
}

fn toleration<'a>(node: impl Node<'a>) -> Toleration {
    let takes_any_value = node.text_at(&["operator"]) == Some("Exists");
    Toleration {
        key: given(node, "key"),
        value: (!takes_any_value).then(|| node.string_at(&["value"])),
        effect: effect(node),
    }
}

/// With what its `matchLabelKeys` and `mismatchLabelKeys` make of the pod's own labels.
fn label_selector<'a>(holder: impl Node<'a>, labels: &Labels) -> Option<Selector> {
    let mut selector = meta::selector(holder.get("labelSelector")?)?;
    let tests: [(_, fn(_) -> _); 2] = [
        ("matchLabelKeys", Test::In),
        ("mismatchLabelKeys", Test::NotIn),
    ];
    for (field, test) in tests {
        for key in holder.strings_at(&[field]) {
            let test = labels.get(&key).map(|value| test(vec![value.clone()]));
            let requirement = test.map(|test| Requirement { key, test });
            // The API server may have merged it in already.
            let new = requirement.filter(|it| !selector.0.contains(it));
            selector.0.extend(new);
        }
    }
    Some(selector)
}

fn pod_term<'a>(node: impl Node<'a>, labels: &Labels) -> PodTerm {
    PodTerm {
        selector: label_selector(node, labels),
        namespaces: node.strings_at(&["namespaces"]),
        namespace_selector: node.get("namespaceSelector").and_then(meta::selector),
        topology_key: node.string_at(&["topologyKey"]),
    }
}

fn names_namespaces<'a>(affinity: impl Node<'a>) -> bool {
    let preferred = affinity.items_at(&[PREFERRED]).into_iter();
    let preferred = preferred.filter_map(|it| it.get("podAffinityTerm"));
    preferred.chain(affinity.items_at(&[REQUIRED])).any(|term| {
        term.get("namespaceSelector").is_some() || !term.items_at(&["namespaces"]).is_empty()
    })
}

fn spread<'a>(node: impl Node<'a>, labels: &Labels) -> Spread {
    Spread {
        selector: label_selector(node, labels),
        topology_key: node.string_at(&["topologyKey"]),
        max_skew: node.count_at(&["maxSkew"]).unwrap_or(1).max(1),
        min_domains: node.count_at(&["minDomains"]).unwrap_or(1),
        honours_affinity: node.text_at(&["nodeAffinityPolicy"]) != Some("Ignore"),
        honours_taints: node.text_at(&["nodeTaintsPolicy"]) == Some("Honor"),
    }
}

/// On the host's network, each port of a container is one of the host.
fn host_port<'a>(port: impl Node<'a>, has_host_network: bool) -> Option<HostPort> {
    let own = port.count_at(&["hostPort"]).filter(|&number| number > 0);
    Some(HostPort {
        port: own.or(port
            .count_at(&["containerPort"])
            .filter(|_| has_host_network))?,
        protocol: given(port, "protocol").unwrap_or("TCP".to_owned()),
        address: given(port, "hostIP").filter(|address| address != "0.0.0.0"),
    })
}
