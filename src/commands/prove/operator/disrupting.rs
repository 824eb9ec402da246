//! The steps that an upgrade and a drain bring: the operator is down for a while, and pods go.

use std::time::Duration;

use serde_json::json;

use super::Error;
use super::scaling::ONE_COUNT;
use super::test_object::TestObject;
use crate::analysis::model::{Failure, Resource, StepOutcome, listed, one_line};
use crate::analysis::workload::following::{Observation, ObservedPod, PodSet, final_after};
use crate::cluster::wait::{self, Look};
use crate::cluster::{self, ApiError};
use crate::commands::prove::runner::StepResult;

impl TestObject<'_> {
    /// The operator has just been restarted.
    pub(super) async fn outlast_restart(&mut self) -> Result<StepResult, Error> {
        let asked = format!("killed and started again at {}", self.count);
        self.follow(&asked, self.scene.waits.hold).await
    }

    pub(super) async fn write_while_down(&mut self) {
        let higher = Some(self.range.high).filter(|&high| high > self.count);
        self.written = Some(self.write_one_of(higher).await);
    }

    /// The operator has been started again after that write.
    pub(super) async fn catch_up(&mut self) -> Result<StepResult, Error> {
        let not_taken = |refusal: &dyn std::fmt::Display| {
            StepResult::not_run(format!(
                "no count can be written while the operator is down: {refusal}"
            ))
        };
        Ok(match self.written.take() {
            Some(Ok(Ok(asked))) => {
                let asked = format!("{asked} while the operator was down");
                self.follow(&asked, Duration::ZERO).await?
            }
            // Its own webhook is down too. An HPA tries again, so no count is lost.
            Some(Ok(Err(Some(refusal)))) => not_taken(&refusal),
            Some(Err(Error::Api(refusal @ ApiError::Status { .. }))) => not_taken(&refusal),
            Some(Err(error)) => return Err(error),
            Some(Ok(Err(None))) | None => StepResult::not_run(ONE_COUNT),
        })
    }

    /// Evicts a pod that stands for a replica, and then one that the selector leaves out.
    pub(super) async fn evict(&mut self) -> Result<StepResult, Error> {
        if let Some(kind) = &self.settled.member_kind {
            return Ok(StepResult::not_run(format!(
                "its replicas are no pods, but each a {kind}"
            )));
        }
        let set = self.follower.check.set().unwrap_or(PodSet::Owned);
        let others = (set == PodSet::Selected).then_some(PodSet::Unselected);
        let (mut gone, mut refusal) = (Vec::new(), None);
        for set in std::iter::once(set).chain(others) {
            let before = self.follower.look().await?;
            let Some(pod) = before.pods_in(set).last() else {
                continue;
            };
            refusal = refusal.or(self.remove(pod).await?);
            let result = self
                .await_replacement(&pod.name, set, before.count(set))
                .await?;
            if result.outcome != StepOutcome::Passed {
                return self.qualify("", result.unless(refusal)).await;
            }
            gone.push(pod.name.clone());
        }
        let replaced = match gone.as_slice() {
            [] => return Ok(StepResult::not_shown("it has no pod to evict")),
            [only] => format!("the pod {only} was evicted, and another took its place"),
            both => format!(
                "the pods {} were evicted, and others took their place",
                listed(both)
            ),
        };
        Ok(StepResult::passed(replaced).unless(refusal))
    }

    /// As a drain does. A pod that the operator protects for all that time is deleted, as the loss
    /// of its node would, and the refusal is given.
    async fn remove(&self, pod: &ObservedPod) -> Result<Option<Failure>, Error> {
        let connection = self.follower.target.connection;
        let address = cluster::path(&Resource::pods(), Some(&pod.namespace), Some(&pod.name));
        let eviction =
            json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}});
        let attempt = async || match connection
            .create(&format!("{address}/eviction"), &eviction)
            .await
        {
            Err(error) if error.is_not_found() => Ok(Look::Met(())),
            Err(refusal @ ApiError::Status { .. }) => Ok(Look::NotYet(refusal)),
            answer => answer.map(|_| Look::Met(())),
        };
        let Look::NotYet(refusal) = wait::until(self.follower.timeout, attempt).await? else {
            return Ok(None);
        };
        connection.delete(&address).await?;
        Ok(Some(Failure::EvictionRefused {
            pod: pod.name.clone(),
            reason: one_line(&refusal.to_string()),
        }))
    }

    async fn await_replacement(
        &mut self,
        pod: &str,
        set: PodSet,
        before: i64,
    ) -> Result<StepResult, Error> {
        let count = self.count;
        // A rollout may have had a pod too many just then.
        let before = match set == PodSet::Unselected
            || self.settled.desired != Some(self.settled.count(set))
        {
            true => before,
            false => count,
        };
        let is_short = |now: &Observation| now.desired == Some(count) && now.count(set) < before;
        let waited = self
            .follower
            .until(self.follower.timeout, |check, now| match is_short(now) {
                true => None,
                false => final_after(&check.failures(count, now)),
            });
        let now = waited.await?.last;
        let failures = match is_short(&now) {
            true => vec![Failure::NotReplaced {
                pod: pod.to_owned(),
                pods: now.count(set),
                before,
                current: now.current.unwrap_or(0),
            }],
            false => self.follower.check.failures(count, &now),
        };
        Ok(self.follower.conclude(&now, failures))
    }
}
