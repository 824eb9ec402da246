//! Nodes, quotas, LimitRanges, claims and volumes.

use super::pod_spec::amounts;
use super::scheduling::{effect, given, node_terms};
use super::{Node, meta, node_autoscaler};
use crate::analysis::model::{
    ApiKind, CLUSTER_AUTOSCALER_STATUS, Capacity, Claim, ClaimSize, DELAY_DELETION, DO_NOT_DISRUPT,
    LimitRangeItem, Load, Meta, NodeInfo, NodeTerm, Quota, QuotaLimit, QuotaScope, Requirement,
    SCALE_DOWN_DISABLED, Selector, Sharing, Taint, Test, Unready, Volume,
};

/// The sources of a volume that is mounted without being attached to its node.
pub(crate) const UNATTACHED_SOURCES: [&str; 3] = ["hostPath", "local", "nfs"];

/// The labels that tie a volume to a zone or a region: each old name, with the new one.
const TOPOLOGY_LABELS: [(&str, &str); 2] = [
    (
        "failure-domain.beta.kubernetes.io/zone",
        "topology.kubernetes.io/zone",
    ),
    (
        "failure-domain.beta.kubernetes.io/region",
        "topology.kubernetes.io/region",
    ),
];

pub(super) fn capacity<'a>(node: impl Node<'a>, meta: &Meta) -> Option<Capacity> {
    Some(match Load::of(&meta.kind)? {
        Load::Nodes => Capacity::Node(node_info(node)),
        Load::Namespaces => {
            let mut labels = meta::labels(node, &["metadata", "labels"]);
            labels.insert("kubernetes.io/metadata.name".to_owned(), meta.name.clone());
            Capacity::Namespace(labels)
        }
        Load::Quotas => Capacity::Quota(quota(node, meta.origin.is_stored())),
        Load::LimitRanges => {
            let items = node.items_at(&["spec", "limits"]).into_iter();
            Capacity::LimitRange(items.filter_map(limit_range_item).collect())
        }
        Load::Claims => Capacity::Claim(claim(node)),
        Load::Volumes => Capacity::Volume(volume(node)),
        Load::NodePools if ApiKind::NODE_POOL.is(&meta.kind) => {
            Capacity::NodePool(node_autoscaler::pool(node).into())
        }
        Load::NodePools => Capacity::NodeClaim(node_autoscaler::claim(node)),
        Load::NodeAutoscaler if meta.name == CLUSTER_AUTOSCALER_STATUS.1 => {
            Capacity::ScalerStatus(node_autoscaler::status(node))
        }
        _ => return None,
    })
}

/// Those of the spec of a node, or of a template for one.
pub(super) fn taints<'a, N: Node<'a>>(spec: N) -> Vec<Taint> {
    let taint = |taint: N| {
        Some(Taint {
            key: taint.string_at(&["key"]),
            value: taint.string_at(&["value"]),
            effect: effect(taint)?,
        })
    };
    let all = spec.items_at(&["taints"]).into_iter();
    all.filter_map(taint).collect()
}

fn node_info<'a, N: Node<'a>>(node: N) -> NodeInfo {
    let unready = node.condition("Ready").and_then(|it| {
        let status = it.text_at(&["status"]).filter(|it| *it != "True")?;
        Some(Unready {
            is_silent: status == "Unknown",
            quoted: node_autoscaler::quoted(it),
            since: it.time_at(&["lastTransitionTime"]),
        })
    });
    let is_pin = |(key, value): &(&str, N)| {
        key.starts_with(DELAY_DELETION)
            || [DO_NOT_DISRUPT, SCALE_DOWN_DISABLED].contains(key) && value.text() == Some("true")
    };
    let pins = node.entries_at(&["metadata", "annotations"]).into_iter();
    let [allocatable, whole] = ["allocatable", "capacity"].map(|key| node.at(&["status", key]));
    NodeInfo {
        labels: meta::labels(node, &["metadata", "labels"]),
        taints: node.get("spec").map(taints).unwrap_or_default(),
        deleted: node
            .time_at(&["metadata", "deletionTimestamp"])
            .map(|time| (time, node.strings_at(&["metadata", "finalizers"]))),
        unready: unready.map(Box::new),
        has_kubelet: node
            .text_at(&["status", "nodeInfo", "kubeletVersion"])
            .is_some_and(|it| !it.is_empty()),
        pins: pins.filter(is_pin).map(|(key, _)| key.to_owned()).collect(),
        is_cordoned: node
            .get("spec")
            .is_some_and(|it| it.is_true("unschedulable")),
        allocatable: amounts(&[allocatable.or(whole)]),
    }
}

fn quota<'a, N: Node<'a>>(node: N, is_stored: bool) -> Quota {
    let limit = |(key, hard): (&str, N)| {
        let used = node.at(&["status", "used", key]).filter(|_| is_stored);
        Some(QuotaLimit {
            key: key.to_owned(),
            hard: hard.quantity()?,
            used: used.and_then(Node::quantity),
        })
    };
    let named = node.items_at(&["spec", "scopes"]).into_iter();
    let named = named.map(|name| scope(name.text(), Some(Test::Exists)));
    let selected = node.items_at(&["spec", "scopeSelector", "matchExpressions"]);
    let selected = selected.into_iter().map(|expression| {
        let test = meta::requirement(expression).map(|it| it.test);
        scope(expression.text_at(&["scopeName"]), test)
    });
    let limits = node.entries_at(&["spec", "hard"]).into_iter();
    Quota {
        limits: limits.filter_map(limit).collect(),
        scopes: named.chain(selected).collect(),
    }
}

fn scope(name: Option<&str>, test: Option<Test>) -> QuotaScope {
    match (name, test) {
        (Some("Terminating"), _) => QuotaScope::Terminating(true),
        (Some("NotTerminating"), _) => QuotaScope::Terminating(false),
        (Some("BestEffort"), _) => QuotaScope::BestEffort(true),
        (Some("NotBestEffort"), _) => QuotaScope::BestEffort(false),
        (Some("CrossNamespacePodAffinity"), _) => QuotaScope::CrossNamespaceAffinity,
        (Some(QuotaScope::CLASS), Some(test)) => {
            let key = QuotaScope::CLASS.to_owned();
            QuotaScope::PriorityClass(Selector(vec![Requirement { key, test }]))
        }
        _ => QuotaScope::Other,
    }
}

/// With the defaults that the API server gives it.
fn limit_range_item<'a>(item: impl Node<'a>) -> Option<LimitRangeItem> {
    let is_for_pods = match item.text_at(&["type"])? {
        "Pod" => true,
        "Container" => false,
        _ => return None,
    };
    let [min, max, limits, requests] =
        ["min", "max", "default", "defaultRequest"].map(|key| item.get(key));
    let defaults = |lists: &[_]| amounts(if is_for_pods { &[] } else { lists });
    Some(LimitRangeItem {
        is_for_pods,
        min: amounts(&[min]),
        max: amounts(&[max]),
        default_limits: defaults(&[limits, max]),
        default_requests: defaults(&[requests, limits, max, min]),
        max_ratio: amounts(&[item.get("maxLimitRequestRatio")]),
    })
}

/// Of a claim, or of a template for one.
pub(super) fn claim_size<'a>(claim: impl Node<'a>) -> ClaimSize {
    let storage = claim.at(&["spec", "resources", "requests", "storage"]);
    ClaimSize {
        class: claim
            .get("spec")
            .and_then(|it| given(it, "storageClassName")),
        storage: storage.and_then(Node::quantity),
    }
}

fn claim<'a>(node: impl Node<'a>) -> Claim {
    let modes = node.strings_at(&["spec", "accessModes"]);
    // A volume may allow more than its claim has asked for.
    let granted = node.strings_at(&["status", "accessModes"]);
    let mut all = modes.iter().chain(&granted);
    Claim {
        sharing: match modes.first().map(String::as_str) {
            Some("ReadWriteOncePod") => Sharing::OnePod,
            Some(_) if all.all(|mode| mode == "ReadWriteOnce") => Sharing::OneNode,
            _ => Sharing::Many,
        },
        size: claim_size(node),
        volume: node.get("spec").and_then(|it| given(it, "volumeName")),
    }
}

fn volume<'a>(node: impl Node<'a>) -> Volume {
    let term = |requirements| NodeTerm {
        labels: Selector(requirements),
        ..NodeTerm::default()
    };
    let requirement = |key: &str, test| Requirement {
        key: key.to_owned(),
        test,
    };
    let all_keys = || {
        TOPOLOGY_LABELS
            .into_iter()
            .flat_map(|(old, new)| [old, new])
    };
    // A node with none of these labels is taken to be in every zone.
    let unlabelled = || {
        term(
            all_keys()
                .map(|key| requirement(key, Test::Absent))
                .collect(),
        )
    };
    let pairs = TOPOLOGY_LABELS
        .into_iter()
        .flat_map(|(old, new)| [(old, new), (new, new)]);
    let by_label = pairs.filter_map(|(key, newer)| {
        let zones = node.text_at(&["metadata", "labels", key])?.split("__");
        let test = Test::In(zones.map(str::to_owned).collect());
        let [own, newer] = [key, newer].map(|key| term(vec![requirement(key, test.clone())]));
        Some(vec![own, newer, unlabelled()])
    });
    let affinity = node.at(&["spec", "nodeAffinity", "required"]);
    let mut sources = UNATTACHED_SOURCES.into_iter();
    Volume {
        nodes: affinity
            .map(node_terms)
            .into_iter()
            .chain(by_label)
            .collect(),
        is_attached: sources.all(|source| node.at(&["spec", source]).is_none()),
    }
}
