//! Attaches a real HPA to a test object, and raises the load.
//!
//! An HPA moves a count into its own range before it looks at any selector or metric. So the
//! count starts inside the range, must stay put under a light load, and must rise under a heavy
//! one: nothing but the metric has changed.

use serde_json::{Value, json};

use super::round_trip::{LABEL, Range};
use super::test_object::TestObject;
use crate::analysis::decode::Node;
use crate::analysis::model::{HpaOutcome, Step, Steps};
use crate::cluster::Connection;
use crate::sandbox::{Error, Metrics, Millicores, Needed, pods, wait_for};

const TARGET_PERCENT: u32 = 80;

/// The HPA's sum needs no more pods than this, whatever the count.
const MOST_PODS: u32 = 5;

pub(super) struct Attempt<'a> {
    pub(super) connection: &'a Connection,
    pub(super) metrics: &'a Metrics,
    pub(super) test_object: &'a TestObject,
    pub(super) range: Range,
    /// Whether the round trip has shown why an HPA would fail. If not, a failing HPA is given
    /// time: it may not have found the type or the metrics yet.
    pub(super) failure_is_explained: bool,
}

impl Attempt<'_> {
    pub(super) async fn run(&self, steps: &mut Steps) -> Result<HpaOutcome, Error> {
        let namespace = &self.test_object.namespace;
        let pods = narrow(self.range.low).min(MOST_PODS);
        self.set_load(pods, 2);
        self.create_pods(pods).await?;
        let hpas = format!("/apis/autoscaling/v2/namespaces/{namespace}/horizontalpodautoscalers");
        (self.connection.create(&hpas, &self.hpa()).await).needed_to("create an HPA")?;
        let hpa = format!("{hpas}/proof");
        let outcome = self.observe(&hpa, steps).await;
        // Each HPA left behind would be synced every second, ahead of those still waited for.
        self.connection
            .delete(&hpa)
            .await
            .needed_to("delete an HPA")?;
        outcome
    }

    async fn observe(&self, hpa: &str, steps: &mut Steps) -> Result<HpaOutcome, Error> {
        let Range { low, high } = self.range;
        let has_spoken = |hpa: &Value| {
            is_active(hpa) || self.failure_is_explained && failure(hpa).is_some_and(is_lasting)
        };
        let state = self.wait("the HPA's first sync", hpa, has_spoken).await?;
        let conditions = self.test_object.in_own_terms(&conditions(&state));
        if !is_active(&state) {
            steps.failed(Step::AttachHpa, &conditions);
            steps.not_run(Step::RaiseLoad, "the HPA reads no metric");
            return Ok(HpaOutcome::Stuck);
        }
        let at_rest = format!("{conditions}; {}, and the count", utilization(&state));
        let count = self.count().await?;
        if count != low {
            let moved = format!("{at_rest} went from {low} to {count}");
            steps.failed(Step::AttachHpa, moved);
            steps.not_run(Step::RaiseLoad, "a rise would prove nothing");
            return Ok(HpaOutcome::Stuck);
        }
        steps.passed(Step::AttachHpa, format!("{at_rest} stays {low}"));

        if low == high {
            steps.not_run(
                Step::RaiseLoad,
                format!("the schema allows no count above {low}"),
            );
            return Ok(HpaOutcome::Works);
        }
        self.set_load(narrow(high).saturating_mul(2), 1);
        let has_scaled = |hpa: &Value| hpa["status"]["lastScaleTime"].is_string();
        let state = self.wait("the HPA to scale", hpa, has_scaled).await?;
        let count = self.count().await?;
        if has_scaled(&state) && count == high {
            let detail = format!(
                "{}: the HPA raised the count from {low} to {high}",
                utilization(&state)
            );
            steps.passed(Step::RaiseLoad, detail);
            return Ok(HpaOutcome::Works);
        }
        let conditions = self.test_object.in_own_terms(&self::conditions(&state));
        let stuck = format!(
            "{}, and the count is {count}: {conditions}",
            utilization(&state)
        );
        steps.failed(Step::RaiseLoad, stuck);
        Ok(HpaOutcome::Stuck)
    }

    /// The HPA once it passes `test`, or once time is up and it says what stops it.
    async fn wait(
        &self,
        what: &str,
        hpa: &str,
        test: impl Fn(&Value) -> bool,
    ) -> Result<Value, Error> {
        match wait_for(self.connection, what, hpa, test).await {
            Ok(hpa) => Ok(hpa),
            Err(error) => {
                let last = self.connection.get(hpa).await.needed_to("return an HPA")?;
                if failure(&last).is_some_and(is_lasting) {
                    Ok(last)
                } else {
                    Err(error)
                }
            }
        }
    }

    async fn count(&self) -> Result<Value, Error> {
        let scale = self.test_object.read_scale().await?;
        Ok(scale.map_or(Value::Null, |scale| scale.desired.into()))
    }

    /// Sets the load that `pods` pods would bear at the target, divided by `divisor`.
    fn set_load(&self, pods: u32, divisor: u32) {
        let at_target = pods.saturating_mul(pods::CPU_REQUEST.0 * TARGET_PERCENT / 100);
        (self.metrics).set_load_in(&self.test_object.namespace, Millicores(at_target / divisor));
    }

    async fn create_pods(&self, count: u32) -> Result<(), Error> {
        let collection = format!("/api/v1/namespaces/{}/pods", self.test_object.namespace);
        // Pods share a load only if they share an owner.
        let mut owner = self.test_object.reference();
        owner["uid"] = self.test_object.read().await?["metadata"]["uid"].clone();
        for index in 0..count {
            let name = format!("proof-{index}");
            let metadata =
                json!({"name": name, "labels": {LABEL.0: LABEL.1}, "ownerReferences": [owner]});
            let pod = (self
                .connection
                .create(&collection, &pods::record(metadata))
                .await)
                .needed_to("create a pod")?;
            let status = format!("{collection}/{name}/status");
            (self
                .connection
                .patch(&status, &pods::status(&pod, pods::Stage::Ready))
                .await)
                .needed_to("mark a pod as running")?;
        }
        Ok(())
    }

    fn hpa(&self) -> Value {
        let Range { low, high } = self.range;
        json!({
            "metadata": {"name": "proof"},
            "spec": {
                "scaleTargetRef": self.test_object.reference(),
                "minReplicas": low,
                "maxReplicas": high,
                "metrics": [{"type": "Resource", "resource": {
                    "name": "cpu",
                    "target": {"type": "Utilization", "averageUtilization": TARGET_PERCENT},
                }}],
                // In one step: the schema may refuse the counts in between.
                "behavior": {"scaleUp": {"policies": [{"type": "Pods", "value": high, "periodSeconds": 1}]}},
            },
        })
    }
}

fn narrow(count: i64) -> u32 {
    u32::try_from(count).unwrap_or(u32::MAX)
}

fn all_conditions(hpa: &Value) -> impl Iterator<Item = &Value> {
    let all = hpa["status"]["conditions"].as_array().into_iter().flatten();
    all.filter(|condition| condition["type"] != "ScalingLimited")
}

fn is_active(hpa: &Value) -> bool {
    all_conditions(hpa).any(|condition| condition["reason"] == "ValidMetricFound")
}

fn failure(hpa: &Value) -> Option<&Value> {
    all_conditions(hpa).find(|condition| condition["status"] == "False")
}

/// Whether a failure is the type's, and not that of a sandbox which is still settling.
fn is_lasting(condition: &Value) -> bool {
    let message = condition["message"].as_str().unwrap_or_default();
    condition["reason"] != "FailedGetResourceMetric" && !message.contains("no matches for kind")
}

pub(super) fn conditions(hpa: &Value) -> String {
    let describe = |condition: &Value| {
        let text = |key: &str| condition[key].as_str().unwrap_or_default();
        match (text("type"), text("status")) {
            // Its reason depends on which sync was seen, and a report must not.
            ("AbleToScale", "True") if is_active(hpa) => "AbleToScale=True".to_owned(),
            (kind, "False") => format!("{kind}=False {} ({})", text("reason"), condition.message()),
            (kind, status) => format!("{kind}={status} {}", text("reason")),
        }
    };
    all_conditions(hpa)
        .map(describe)
        .collect::<Vec<_>>()
        .join(", ")
}

fn utilization(hpa: &Value) -> String {
    let current = &hpa["status"]["currentMetrics"][0]["resource"]["current"];
    format!(
        "CPU is at {}% against a target of {TARGET_PERCENT}%",
        current["averageUtilization"]
    )
}
