//! KEDA's ScaledObject. KEDA moves the count between 0 and 1, and an HPA of its own does the rest.

use super::hpa;
use crate::analysis::decode::{self, Node, TargetDefaults};
use crate::analysis::model::{
    Account, ApiKind, Bound, Capability, Consumer, ConsumerId, Item, Link, Meaning, Meta, Metric,
    VersionUsed, Workloads,
};

pub(crate) static CONSUMER: Consumer = Consumer {
    id: ConsumerId::new("keda"),
    name: "KEDA",
    // It would repeat the HPA's.
    column: None,
    kind: Some(ApiKind::new("keda.sh", "ScaledObject", "scaledobjects")),
    needs: &[
        Capability::Read,
        Capability::Write,
        Capability::CurrentCount,
        Capability::Selector,
        Capability::Namespace,
        Capability::Zero,
    ],
    version: VersionUsed::PreferredIfNamedIsServed,
    workloads: Workloads::Directly,
    account: Some(Account::AddOn("keda-operator")),
    delegate: Some(&hpa::CONSUMER),
    below_top_owner: None,
    stops,
    meaning,
};

fn stops(link: Link) -> &'static str {
    match link {
        Link::Selector => {
            "KEDA moves the count between 0 and 1, and its HPA gets InvalidSelector and never goes higher"
        }
        _ => "KEDA cannot use the target, and the ScaledObject is not Ready",
    }
}

/// It passes on the reasons of its HPA.
fn meaning(_kind: &str, reason: &str) -> Meaning {
    Meaning {
        complaint: hpa::complaint(reason),
        ..Meaning::default()
    }
}

pub(super) fn decode<'a>(node: impl Node<'a>, meta: Meta, _version: &str) -> Option<Item> {
    let defaults = TargetDefaults {
        api_version: "apps/v1",
        kind: "Deployment",
    };
    let mut found = decode::autoscaler(node, meta, &CONSUMER, "scaleTargetRef", defaults)?;
    let triggers = node.items_at(&["spec", "triggers"]);
    found.metrics = triggers.into_iter().map(trigger).collect();
    found.maximum = decode::bound(node, "maxReplicaCount", Some(100));
    // CPU and memory cannot wake a workload, so with nothing else KEDA never goes to zero.
    let wakes = found
        .metrics
        .iter()
        .any(|metric| !matches!(metric, Metric::Resource { .. }));
    let minimum = decode::bound(node, "idleReplicaCount", None)
        .or_else(|| decode::bound(node, "minReplicaCount", Some(0)));
    found.minimum = minimum.map(|low| Bound {
        value: low.value.max(i64::from(!wakes)),
        ..low
    });
    found.delegate = own_hpa(node, &found.meta);
    Some(Item::Autoscaler(found.into()))
}

/// An HPA that happens to have the configured name is KEDA's only if KEDA is told to take it
/// over, or says that it has.
fn own_hpa<'a>(node: impl Node<'a>, meta: &Meta) -> Option<String> {
    let told = node.text_at(&[
        "metadata",
        "annotations",
        "scaledobject.keda.sh/transfer-hpa-ownership",
    ]);
    let configured = node.text_at(&["spec", "advanced", "horizontalPodAutoscalerConfig", "name"]);
    match (node.text_at(&["status", "hpaName"]), configured) {
        (Some(name), _) => Some(name.to_owned()),
        (None, Some(name)) => (told == Some("true")).then(|| name.to_owned()),
        (None, None) => Some(format!("keda-hpa-{}", meta.name)),
    }
}

fn trigger<'a>(node: impl Node<'a>) -> Metric {
    let target = node.text_at(&["metricType"]);
    match node.text_at(&["type"]) {
        Some(name @ ("cpu" | "memory")) => Metric::Resource {
            name: name.to_owned(),
            container: node
                .text_at(&["metadata", "containerName"])
                .map(str::to_owned),
            utilization: target.or(node.text_at(&["metadata", "type"])) == Some("Utilization"),
        },
        _ => Metric::External {
            average: target != Some("Value"),
        },
    }
}
