//! The steps that rest on the selector: a real HPA, and a second object.

use std::time::Duration;

use serde_json::json;

use super::Error;
use super::creation::Source;
use super::scaling::ONE_COUNT;
use super::test_object::TestObject;
use crate::analysis::model::{Failure, Refusal, Selector, StepOutcome};
use crate::analysis::workload::following::{Observation, PodSet, final_after};
use crate::commands::prove::follow::Follower;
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
            _ if seen.member_kind.is_some() => StepResult::not_run("its replicas are no pods"),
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
            _ if !self.subject.is_preferred => {
                return Ok(StepResult::not_run(
                    "an HPA uses a version that has no /scale",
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
        // The load stays as it is. A sync that outlives the HPA would follow another load, and
        // write over the count of the next step.
        (target.connection.delete(&address).await).needed_to("delete an HPA")?;
        let lacks_a_request = now.pods_in(PodSet::Selected).any(|pod| !pod.requests_cpu);
        Ok(result?.noting(lacks_a_request.then(|| {
            "its pods have a container with no CPU request, so an HPA with a utilization target cannot scale it".to_owned()
        })))
    }

    async fn vary_the_load(
        &mut self,
        address: &str,
        set_load: impl Fn(Millicores),
    ) -> Result<StepResult, Error> {
        let (Range { low, high }, waits) = (self.range, self.scene.waits);
        let heavy = u32::try_from(high).map_or(u32::MAX, |it| it.saturating_mul(2 * TARGET.0));
        let (up, down) = ((Millicores(heavy), low, high), (IDLE, high, low));
        let (moves, done) = match self.count == high {
            true => (
                [down, up],
                format!("from {high} to {low} when idle, and back under load"),
            ),
            false => (
                [up, down],
                format!("from {low} to {high} under load, and back when idle"),
            ),
        };
        for ((load, from, to), hold) in moves.into_iter().zip([waits.hold, Duration::ZERO]) {
            self.expect(to);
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
            "a real HPA took it {done}; the pods followed"
        )))
    }

    /// The twin shows whether the selector is the object's own. Where a replica is not just one pod,
    /// it also shows how many pods the present count calls for.
    pub(super) async fn twin(&mut self) -> Result<StepResult, Error> {
        let (now, first) = (self.follower.look().await?, &self.settled);
        let is_at_rest =
            self.count > 0 && self.follower.check.failures(self.count, &now).is_empty();
        let is_compared = is_at_rest
            && first.member_kind.is_none()
            && !first.are_its_owners
            && first.desired != Some(self.count)
            && first.desired != Some(first.count(PodSet::Owned));
        let selector = match self.selector(first) {
            Err(result) if !is_compared => return Ok(result),
            selector => selector.ok(),
        };
        if let Source::Parent(_) = self.source {
            return Ok(StepResult::not_run(
                "the operator makes such objects itself",
            ));
        }
        // A twin might stand for the same workload, and fight over it.
        if !first.owns_pods() {
            return Ok(StepResult::not_shown(
                "its pods do not name it as their owner, so a twin's could not be told from them",
            ));
        }
        let created = self.create_twin(selector.as_ref(), is_compared.then_some(self.count));
        let mut twin = match created.await? {
            Ok(twin) => twin,
            Err(Refusal(reason)) => {
                return Ok(StepResult::not_shown(format!(
                    "there can be no second object: {reason}"
                )));
            }
        };
        let of_twin = self.at_rest(&mut twin).await?;
        let other = format!("{}/{}", twin.target.key.kind.kind, twin.target.key.name);
        if !of_twin.owns_pods() {
            return Ok(StepResult::not_shown(format!("{other} got no pods")));
        }
        let (mut seen, mut failures) = (Vec::new(), Vec::new());
        if let Some(selector) = selector {
            // A label of the pod template may have changed since it settled.
            let now = self.follower.look().await?;
            let selector = self.selector(&now).unwrap_or(selector);
            let (pods, selector) = (of_twin.own_matched_by(&selector), selector.to_string());
            seen.push(format!("the selector matches no pod of {other}"));
            let other = other.clone();
            failures.extend((pods > 0).then_some(Failure::SelectsOthers {
                selector,
                pods,
                other,
            }));
        }
        if is_compared && of_twin.desired == Some(self.count) {
            seen.push(format!(
                "it has no fewer pods than a twin that was created with {}",
                self.count
            ));
            failures.extend(self.fewer_pods_than(&mut twin).await?);
        }
        Ok(StepResult::passed(seen.join("; ")).unless(failures))
    }

    async fn at_rest(&self, twin: &mut Follower<'_>) -> Result<Observation, Error> {
        if twin.look().await?.desired <= Some(0) {
            twin.target.scale_client().write(self.range.low).await?;
        }
        let has_pods = |_: &_, now: &Observation| match now.owns_pods() {
            true if now.current == now.desired => final_after(&[]),
            true => Some(TIME_FOR_MORE_PODS),
            false => None,
        };
        Ok(twin.until(twin.timeout, has_pods).await?.last)
    }

    async fn fewer_pods_than(&mut self, twin: &mut Follower<'_>) -> Result<Option<Failure>, Error> {
        let at_first = twin.look().await?.count(PodSet::Owned);
        let waited = self.follower.until(self.follower.timeout, |_, now| {
            (now.count(PodSet::Owned) >= at_first).then_some(Duration::ZERO)
        });
        let pods = waited.await?.last.count(PodSet::Owned);
        // A new object may have had a pod that only sets it up.
        let of_twin = at_first.min(twin.look().await?.count(PodSet::Owned));
        let count = self.count;
        Ok((pods < of_twin).then_some(Failure::FewerThanTwin {
            count,
            pods,
            of_twin,
        }))
    }
}
