//! A real HPA on the object under proof.

use serde_json::{Value, json};

use super::target::Target;
use crate::analysis::decode::Node;
use crate::sandbox::{Error, Needed};

/// The counts between which an object is scaled. They are equal where it takes only one above zero.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Range {
    pub(super) low: i64,
    pub(super) high: i64,
}

impl Range {
    pub(super) fn only(count: i64) -> Self {
        let (low, high) = (count, count);
        Self { low, high }
    }
}

/// Creates an HPA whose target for CPU is `cpu`, and gives its address.
pub(super) async fn attach(target: &Target<'_>, range: Range, cpu: Value) -> Result<String, Error> {
    // The schema may refuse the counts in between, so it moves in one step.
    let policy = json!({"type": "Pods", "value": range.high, "periodSeconds": 1});
    let at_once = json!({"stabilizationWindowSeconds": 0, "policies": [policy]});
    let name = target.resource.name();
    let hpa = json!({"metadata": {"name": name}, "spec": {
        "scaleTargetRef": target.reference(),
        "minReplicas": range.low,
        "maxReplicas": range.high,
        "metrics": [{"type": "Resource", "resource": {"name": "cpu", "target": cpu}}],
        "behavior": {"scaleUp": at_once, "scaleDown": at_once},
    }});
    let namespace = target.namespace();
    let hpas = format!("/apis/autoscaling/v2/namespaces/{namespace}/horizontalpodautoscalers");
    (target.connection.create(&hpas, &hpa).await).needed_to("create an HPA")?;
    Ok(format!("{hpas}/{name}"))
}

/// The conditions that say whether it works.
pub(super) fn conditions(hpa: &Value) -> impl Iterator<Item = &Value> {
    let all = hpa.items_at(&["status", "conditions"]).into_iter();
    all.filter(|condition| condition["type"] != "ScalingLimited")
}

pub(super) fn is_active(hpa: &Value) -> bool {
    conditions(hpa).any(|condition| condition["reason"] == "ValidMetricFound")
}

/// Its conditions, for a step's record.
pub(super) fn describe(hpa: &Value) -> String {
    let described = conditions(hpa).map(|condition| {
        let text = |key: &str| condition[key].as_str().unwrap_or_default();
        match (text("type"), text("status")) {
            // Its reason depends on which sync was seen, and a report must not.
            ("AbleToScale", "True") if is_active(hpa) => "AbleToScale=True".to_owned(),
            (kind, "False") => format!("{kind}=False {} ({})", text("reason"), condition.message()),
            (kind, status) => format!("{kind}={status} {}", text("reason")),
        }
    });
    Vec::from_iter(described).join(", ")
}
