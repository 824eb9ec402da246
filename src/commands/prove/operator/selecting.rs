//! The steps that rest on the selector: a real HPA, and a second object.

use std::time::Duration;

use serde_json::json;

use super::Error;
use super::scaling::ONE_COUNT;
use super::test_object::TestObject;
use crate::analysis::model::{Failure, Refusal, Selector, StepOutcome};
use crate::analysis::workload::following::{Observation, final_after};
use crate::commands::prove::hpa::{self, Range};
use crate::commands::prove::runner::StepResult;
use crate::sandbox::{Millicores, Needed};

/// An amount, and not a share: an operator's pods need not request any CPU.
const TARGET: Millicores = Millicores(100);
const IDLE: Millicores = Millicores(1);
/// For a twin that has pods, and whose current count does not say so.
const TIME_FOR_MORE_PODS: Duration = Duration::from_secs(3);

impl TestObject<'_> {
    /// The error is the result of a step that needs one.
    fn selector(&self, seen: &Observation) -> Result<Selector, StepResult> {
        let (target, check) = (&self.follower.target, &self.follower.check);
        Err(match (&target.paths.selector, seen.usable_selector()) {
            _ if check.reported.iter().any(Failure::voids_the_selector) => {
                StepResult::not_run("the selector finds no pods")
            }
            (None, _) => StepResult::not_run("/scale has no selector"),
            (Some(path), None) if !target.has_selector_in_status() => {
                StepResult::not_shown(format!("the object does not set {path}"))
            }
            (_, Some(selector)) if check.has_pods() => return Ok(selector),
            _ => StepResult::not_shown("no pods stand for its replicas"),
        })
    }

    pub(super) async fn autoscale(&mut self) -> Result<StepResult, Error> {
        let (now, target) = (self.follower.look().await?, self.follower.target.clone());
        let selector = match self.selector(&now) {
            _ if target.key.namespace.is_none() => {
                return Ok(StepResult::not_run(
                    "no HPA can reach a cluster-scoped object",
                ));
            }
            Err(result) => return Ok(result),
            _ if self.range.low == self.range.high => return Ok(StepResult::not_run(ONE_COUNT)),
            Ok(selector) => selector,
        };
        let cpu = json!({"type": "AverageValue", "averageValue": TARGET.to_string()});
        let (address, metrics) = (
            hpa::attach(&target, self.range, cpu).await?,
            self.scene.metrics,
        );
        let set_load = |cpu| metrics.set_use_of_each(target.namespace(), &selector, cpu);
        let result = self.vary_the_load(&address, set_load).await;
        set_load(IDLE);
        (target.connection.delete(&address).await).needed_to("delete an HPA")?;
        result
    }

    async fn vary_the_load(
        &mut self,
        address: &str,
        set_load: impl Fn(Millicores),
    ) -> Result<StepResult, Error> {
        let (Range { low, high }, waits) = (self.range, self.scene.waits);
        let heavy = u32::try_from(high).map_or(u32::MAX, |it| it.saturating_mul(2 * TARGET.0));
        let up = (Millicores(heavy), low, high, waits.hold);
        for (load, from, to, hold) in [up, (IDLE, high, low, Duration::ZERO)] {
            set_load(load);
            let has_moved =
                |_: &_, now: &Observation| (now.desired == Some(to)).then_some(Duration::ZERO);
            if !self.follower.until(waits.timeout, has_moved).await?.is_met {
                let conditions =
                    hpa::describe(&self.follower.target.connection.get(address).await?);
                let stuck = Failure::HpaStuck {
                    from,
                    to,
                    conditions,
                };
                return Ok(StepResult::from(stuck).stopping("the HPA did not finish"));
            }
            self.count = to;
            let result = self.follow("", hold).await?;
            if result.outcome != StepOutcome::Passed {
                return Ok(result);
            }
        }
        Ok(StepResult::passed(format!(
            "a real HPA took it from {low} to {high} under load, and back to {low}; the pods followed"
        )))
    }

    pub(super) async fn twin(&mut self) -> Result<StepResult, Error> {
        let selector = match self.selector(&self.settled) {
            Ok(selector) => selector,
            Err(result) => return Ok(result),
        };
        // A twin might stand for the same workload, and fight over it.
        if !self.settled.owns_pods() {
            return Ok(StepResult::not_shown(
                "its pods do not name it as their owner, so a twin's could not be told from them",
            ));
        }
        let mut twin = match self.create_twin(&selector).await? {
            Ok(twin) => twin,
            Err(Refusal(reason)) => {
                let reason = format!("the API server refuses a second object: {reason}");
                return Ok(StepResult::not_shown(reason));
            }
        };
        if twin.look().await?.desired <= Some(0) {
            twin.target.scale_client().write(self.range.low).await?;
        }
        let has_pods = |_: &_, now: &Observation| match now.owns_pods() {
            true if now.current == now.desired => final_after(&[]),
            true => Some(TIME_FOR_MORE_PODS),
            false => None,
        };
        let of_twin = twin.until(twin.timeout, has_pods).await?.last;
        let other = format!("{}/{}", twin.target.key.kind.kind, twin.target.key.name);
        if !of_twin.owns_pods() {
            return Ok(StepResult::not_shown(format!("{other} got no pods")));
        }
        // A label of the pod template may have changed since it settled.
        let now = self.follower.look().await?;
        let selector = self.selector(&now).unwrap_or(selector);
        let (pods, selector) = (of_twin.own_matched_by(&selector), selector.to_string());
        let result = StepResult::passed(format!("the selector matches no pod of {other}"));
        Ok(result.unless((pods > 0).then_some(Failure::SelectsOthers {
            selector,
            pods,
            other,
        })))
    }
}
