//! The HorizontalPodAutoscaler, in every version of its API.

use serde_json::Value;

use crate::analysis::decode::{self, Node, TargetDefaults};
use crate::analysis::model::{
    Account, ApiKind, Capability, Complaint, Consumer, ConsumerId, Item, Link, Meaning, Meta,
    Metric, VersionUsed, Workloads,
};

pub(crate) static CONSUMER: Consumer = Consumer {
    id: ConsumerId::new("hpa"),
    name: "the HPA",
    column: Some("HPA"),
    kind: Some(ApiKind::new(
        "autoscaling",
        "HorizontalPodAutoscaler",
        "horizontalpodautoscalers",
    )),
    needs: &[
        Capability::Read,
        Capability::Write,
        Capability::CurrentCount,
        Capability::Selector,
        Capability::Namespace,
    ],
    version: VersionUsed::Preferred,
    workloads: Workloads::ThroughScale,
    account: Some(Account::Controller("horizontal-pod-autoscaler")),
    delegate: None,
    below_top_owner: None,
    stops,
    meaning,
};

fn stops(link: Link) -> &'static str {
    match link {
        Link::Selector => {
            "the HPA is listed as usual, gets InvalidSelector and never scales on a metric"
        }
        Link::Writes => {
            "the HPA is listed as usual, gets FailedUpdateScale and never scales on a metric"
        }
        _ => "the HPA is listed as usual, gets FailedGetScale and never scales on a metric",
    }
}

fn meaning(kind: &str, reason: &str) -> Meaning {
    let (question, vouches_for) = match kind {
        "AbleToScale" => (
            "can it read and write /scale? It says nothing of the selector or the metrics",
            Some(Link::Scale),
        ),
        "ScalingActive" => (
            "can it work out a count from its metrics? That takes a selector first",
            Some(Link::Metrics),
        ),
        "ScalingLimited" => ("does its minimum or maximum hold it back?", None),
        _ => return Meaning::default(),
    };
    Meaning {
        question: Some(question),
        vouches_for,
        complaint: complaint(reason),
    }
}

pub(super) fn complaint(reason: &str) -> Option<Complaint> {
    Some(match reason {
        "FailedGetScale" => Complaint::CannotRead,
        "FailedUpdateScale" => Complaint::CannotWrite,
        "InvalidSelector" => Complaint::NoSelector,
        "AmbiguousSelector" => Complaint::PodsShared,
        "ScalingDisabled" => Complaint::AtZero,
        _ if reason.starts_with("FailedGet") && reason.ends_with("Metric") => Complaint::NoMetric,
        _ => return None,
    })
}

pub(super) fn decode<'a>(node: impl Node<'a>, meta: Meta, _version: &str) -> Option<Item> {
    let mut hpa = decode::autoscaler(
        node,
        meta,
        &CONSUMER,
        "scaleTargetRef",
        TargetDefaults::default(),
    )?;
    hpa.minimum = decode::bound(node, "minReplicas", Some(1));
    hpa.maximum = decode::bound(node, "maxReplicas", None);
    hpa.metrics = metrics(node, node.get("spec")?);
    let in_annotation = decode::conditions(annotated(node, "conditions").items(), &CONSUMER);
    hpa.status.conditions.extend(in_annotation);
    Some(Item::Autoscaler(hpa.into()))
}

/// autoscaling/v1 carries what it has no fields for as JSON in annotations.
fn annotated<'a>(node: impl Node<'a>, name: &str) -> Value {
    let text = node.text_at(&[
        "metadata",
        "annotations",
        &format!("autoscaling.alpha.kubernetes.io/{name}"),
    ]);
    text.and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default()
}

fn metrics<'a, N: Node<'a>>(node: N, spec: N) -> Vec<Metric> {
    let mut metrics: Vec<Metric> = spec
        .items_at(&["metrics"])
        .into_iter()
        .filter_map(metric)
        .collect();
    metrics.extend(
        annotated(node, "metrics")
            .items()
            .into_iter()
            .filter_map(metric),
    );
    if metrics.is_empty() || spec.get("targetCPUUtilizationPercentage").is_some() {
        metrics.push(Metric::Resource {
            name: "cpu".to_owned(),
            container: None,
            utilization: true,
        });
    }
    metrics.shrink_to_fit();
    metrics
}

/// Reads both the `target` block of v2 and v2beta2, and the flat fields of v2beta1.
fn metric<'a, N: Node<'a>>(node: N) -> Option<Metric> {
    let has = |source: N, key, old_keys: &[&str]| {
        source.at(&["target", key]).is_some()
            || old_keys.iter().any(|key| source.get(key).is_some())
    };
    let average = |key| {
        Some(has(
            node.get(key)?,
            "averageValue",
            &["averageValue", "targetAverageValue"],
        ))
    };
    let resource = |key| {
        let source = node.get(key)?;
        Some(Metric::Resource {
            name: source.string_at(&["name"]),
            container: source.text_at(&["container"]).map(str::to_owned),
            utilization: has(source, "averageUtilization", &["targetAverageUtilization"]),
        })
    };
    match node.text_at(&["type"])? {
        "Resource" => resource("resource"),
        "ContainerResource" => resource("containerResource"),
        "Pods" => Some(Metric::Pods),
        "Object" => Some(Metric::Object {
            average: average("object")?,
        }),
        "External" => Some(Metric::External {
            average: average("external")?,
        }),
        _ => None,
    }
}
