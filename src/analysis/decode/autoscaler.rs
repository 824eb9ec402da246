//! HPAs of every version, KEDA ScaledObjects, VPAs and PDBs.

use serde_json::Value;

use super::{Node, meta};
use crate::analysis::model::{
    Autoscaler, AutoscalerStatus, Bound, Condition, Consumer, Meta, Metric, Pdb,
};

/// `None` when it names no target, as a patch need not.
pub(super) fn autoscaler<'a, N: Node<'a>>(
    node: N,
    meta: Meta,
    consumer: Consumer,
) -> Option<Autoscaler> {
    let spec = node.get("spec")?;
    let target_node = spec.get(if consumer == Consumer::Vpa {
        "targetRef"
    } else {
        "scaleTargetRef"
    })?;
    let target = match consumer {
        Consumer::Keda => meta::reference(target_node, "apps/v1", "Deployment"),
        _ => meta::reference(target_node, "", ""),
    };
    if target.name.is_empty() || target.kind.kind.is_empty() {
        return None;
    }
    let count = |key, default: Option<i64>| match spec.get(key) {
        Some(value) => Some(Bound {
            value: value.integer()?,
            is_default: false,
            at: value.place(),
        }),
        None => Some(Bound {
            value: default?,
            is_default: true,
            at: None,
        }),
    };
    let mut found = Autoscaler {
        consumer,
        target,
        target_at: target_node.key_place(),
        minimum: None,
        maximum: None,
        metrics: Vec::new(),
        own_hpa: None,
        status: status(node),
        meta,
    };
    match consumer {
        Consumer::Hpa => {
            (found.minimum, found.maximum) =
                (count("minReplicas", Some(1)), count("maxReplicas", None));
            found.metrics = hpa_metrics(node, spec);
        }
        Consumer::Keda => {
            found.metrics = spec
                .items_at(&["triggers"])
                .into_iter()
                .map(trigger)
                .collect();
            found.maximum = count("maxReplicaCount", Some(100));
            // CPU and memory cannot wake a workload, so with nothing else KEDA never goes to zero.
            let wakes = found
                .metrics
                .iter()
                .any(|metric| !matches!(metric, Metric::Resource { .. }));
            let minimum =
                count("idleReplicaCount", None).or_else(|| count("minReplicaCount", Some(0)));
            found.minimum = minimum.map(|low| Bound {
                value: low.value.max(i64::from(!wakes)),
                ..low
            });
            found.own_hpa = own_hpa(node, &found.meta);
        }
        _ => {}
    }
    Some(found)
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

fn hpa_metrics<'a, N: Node<'a>>(node: N, spec: N) -> Vec<Metric> {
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

fn condition<'a>(node: impl Node<'a>) -> Condition {
    Condition {
        kind: node.string_at(&["type"]),
        status: node.string_at(&["status"]),
        reason: node.string_at(&["reason"]),
        message: node.string_at(&["message"]),
    }
}

fn conditions<'a>(node: impl Node<'a>) -> Vec<Condition> {
    let mut found: Vec<_> = node
        .items_at(&["status", "conditions"])
        .into_iter()
        .map(condition)
        .collect();
    found.extend(
        annotated(node, "conditions")
            .items()
            .into_iter()
            .map(condition),
    );
    found
}

fn status<'a>(node: impl Node<'a>) -> AutoscalerStatus {
    AutoscalerStatus {
        conditions: conditions(node),
        last_scale_time: node
            .text_at(&["status", "lastScaleTime"])
            .and_then(|time| time.parse().ok()),
        current_replicas: node
            .at(&["status", "currentReplicas"])
            .and_then(Node::integer),
    }
}

pub(super) fn pdb<'a>(node: impl Node<'a>, meta: Meta, version: &str) -> Pdb {
    let most = node
        .at(&["spec", "maxUnavailable"])
        .map(|value| value.located("maxUnavailable"));
    let least = node
        .at(&["spec", "minAvailable"])
        .filter(|value| value.text().is_some_and(|text| text.ends_with('%')));
    let selector = node.at(&["spec", "selector"]).and_then(meta::selector);
    Pdb {
        meta,
        // The empty selector came to mean "every pod" with policy/v1.
        selector: selector.filter(|selector| version != "v1beta1" || !selector.is_empty()),
        needs_scale: most.or(least.map(|value| value.located("a percentage in minAvailable"))),
        conditions: conditions(node),
    }
}
