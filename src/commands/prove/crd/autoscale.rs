//! Attaches a real HPA to a test object, and raises the load.
//!
//! An HPA moves a count into its own range before it looks at any selector or metric. So the
//! count starts inside the range, must stay put under a light load, and must rise under a heavy
//! one: nothing but the metric has changed.

use serde_json::{Value, json};

use super::round_trip::LABEL;
use super::test_object::TestObject;
use crate::analysis::model::{HpaOutcome, Step, StepOutcome};
use crate::commands::prove::hpa::{self, Range};
use crate::commands::prove::runner::{Runner, StepResult};
use crate::sandbox::{Error, Metrics, Millicores, Needed, pods, wait_for};

const TARGET_PERCENT: u32 = 80;

/// The HPA's arithmetic needs no more pods than this, whatever the count.
const MOST_PODS: i64 = 5;

pub(super) struct HpaTrial<'a> {
    pub(super) metrics: &'a Metrics,
    pub(super) object: &'a TestObject<'a>,
    pub(super) range: Range,
    /// Whether the round trip has shown why an HPA would fail. If not, a failing HPA is given
    /// time: it may not have found the type or the metrics yet.
    pub(super) is_failure_explained: bool,
}

impl HpaTrial<'_> {
    pub(super) async fn run(&self, runner: &mut Runner) -> Result<HpaOutcome, Error> {
        let (target, pods) = (&self.object.target, self.range.low.min(MOST_PODS));
        self.set_load(pods, TARGET_PERCENT / 2);
        self.create_pods(pods).await?;
        let cpu = json!({"type": "Utilization", "averageUtilization": TARGET_PERCENT});
        let address = hpa::attach(target, self.range, cpu).await?;
        let steps = async {
            let at_rest = runner.take(Step::AttachHpa, self.stay(&address)).await?;
            let under_load = runner.take(Step::RaiseLoad, self.rise(&address)).await?;
            Ok(match [at_rest, under_load].contains(&StepOutcome::Failed) {
                true => HpaOutcome::Stuck,
                false => HpaOutcome::Works,
            })
        };
        let outcome = steps.await;
        // Each HPA left behind would be synced every second, ahead of those still waited for.
        (target.connection.delete(&address).await).needed_to("delete an HPA")?;
        outcome
    }

    async fn stay(&self, address: &str) -> Result<StepResult, Error> {
        let has_synced =
            |hpa: &Value| hpa::is_active(hpa) || self.is_failure_explained && fails_for_good(hpa);
        let hpa = (self.wait("the HPA's first sync", address, has_synced)).await?;
        let conditions = self.object.in_own_terms(&hpa::describe(&hpa));
        if !hpa::is_active(&hpa) {
            return Ok(StepResult::failed(conditions).stopping("the HPA reads no metric"));
        }
        let (low, count) = (self.range.low, self.count().await?);
        let seen = format!("{conditions}; {}, and the count", utilization(&hpa));
        Ok(match count == low {
            true => StepResult::passed(format!("{seen} stays {low}")),
            false => StepResult::failed(format!("{seen} went from {low} to {count}"))
                .stopping("a rise would prove nothing"),
        })
    }

    async fn rise(&self, address: &str) -> Result<StepResult, Error> {
        let Range { low, high } = self.range;
        if low == high {
            let reason = format!("the schema allows no count above {low}");
            return Ok(StepResult::not_run(reason));
        }
        self.set_load(high, TARGET_PERCENT * 2);
        let has_scaled = |hpa: &Value| hpa["status"]["lastScaleTime"].is_string();
        let hpa = self.wait("the HPA to scale", address, has_scaled).await?;
        let (load, count) = (utilization(&hpa), self.count().await?);
        Ok(if has_scaled(&hpa) && count == high {
            StepResult::passed(format!(
                "{load}: the HPA raised the count from {low} to {high}"
            ))
        } else {
            let conditions = self.object.in_own_terms(&hpa::describe(&hpa));
            StepResult::failed(format!("{load}, and the count is {count}: {conditions}"))
        })
    }

    /// The HPA once it passes `test`, or once time is up and it says what stops it.
    async fn wait(
        &self,
        what: &str,
        address: &str,
        test: impl Fn(&Value) -> bool,
    ) -> Result<Value, Error> {
        let connection = self.object.target.connection;
        match wait_for(connection, what, address, test).await {
            Ok(hpa) => Ok(hpa),
            Err(error) => {
                let last = connection.get(address).await.needed_to("return an HPA")?;
                fails_for_good(&last).then_some(last).ok_or(error)
            }
        }
    }

    async fn count(&self) -> Result<Value, Error> {
        let scale = self.object.read_scale().await?;
        Ok(scale.map_or(Value::Null, |scale| scale.desired.into()))
    }

    /// Sets the load under which `pods` pods each use `percent` of their request.
    fn set_load(&self, pods: i64, percent: u32) {
        let pods = u32::try_from(pods).unwrap_or(u32::MAX);
        let load = Millicores(pods.saturating_mul(pods::CPU_REQUEST.0 * percent / 100));
        (self.metrics).set_load_in(self.object.target.namespace(), load);
    }

    async fn create_pods(&self, count: i64) -> Result<(), Error> {
        let (target, connection) = (&self.object.target, self.object.target.connection);
        let collection = format!("/api/v1/namespaces/{}/pods", target.namespace());
        // Pods share a load only if they share an owner.
        let mut owner = target.reference();
        owner["uid"] = self.object.read().await?["metadata"]["uid"].clone();
        for name in (0..count).map(|index| format!("proof-{index}")) {
            let pod = pods::record(
                json!({"name": name, "labels": {LABEL.0: LABEL.1}, "ownerReferences": [owner]}),
            );
            let pod = (connection.create(&collection, &pod).await).needed_to("create a pod")?;
            let address = format!("{collection}/{name}/status");
            let ready = pods::status(&pod, pods::Stage::Ready);
            (connection.patch(&address, &ready).await).needed_to("mark a pod as running")?;
        }
        Ok(())
    }
}

/// Whether an HPA fails because of the type, and not because the sandbox is still settling.
fn fails_for_good(hpa: &Value) -> bool {
    let failed = hpa::conditions(hpa).find(|condition| condition["status"] == "False");
    failed.is_some_and(|condition| {
        let message = condition["message"].as_str().unwrap_or_default();
        condition["reason"] != "FailedGetResourceMetric" && !message.contains("no matches for kind")
    })
}

fn utilization(hpa: &Value) -> String {
    let percent = &hpa["status"]["currentMetrics"][0]["resource"]["current"]["averageUtilization"];
    format!("CPU is at {percent}% against a target of {TARGET_PERCENT}%")
}
