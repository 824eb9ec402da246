//! The steps that take an object from one count to another by hand.

use std::time::Duration;

use super::test_object::TestObject;
use super::{Error, obstacle};
use crate::analysis::model::{Failure, StepOutcome, WriteOutcome};
use crate::analysis::workload::following::{Observation, final_after};
use crate::commands::prove::hpa::Range;
use crate::commands::prove::runner::StepResult;

/// For an operator to give a count to an object that has none.
const TIME_TO_DEFAULT: Duration = Duration::from_secs(3);
/// For the first pod, once the status says that all is there.
const TIME_FOR_A_POD: Duration = Duration::from_secs(10);

pub(super) const ONE_COUNT: &str = "it takes no second count above zero";
const NO_COUNT: &str = "it takes no count above zero";
const EARLIER_NOT_SHOWN: &str = "an earlier step could not be shown";

/// The first refusal of a count, if the schema left any to try.
type Refused = Option<Failure>;

impl TestObject<'_> {
    pub(super) async fn settle(&mut self) -> Result<StepResult, Error> {
        let (mut now, mut unset) = (self.first_rest().await?, None);
        if now.desired.is_none() {
            unset = self.subject.paths.spec.clone().map(Failure::CountUnset);
        }
        if now.desired <= Some(0) {
            if let Err(refused) = self
                .write_one_of(self.subject.bounds.neighbours_of(0))
                .await?
            {
                let result = StepResult::failed(NO_COUNT).stopping(NO_COUNT);
                return Ok(result.unless(unset.into_iter().chain(refused)));
            }
            now = self.first_rest().await?;
        }
        let count = now.desired.filter(|&count| count > 0).unwrap_or(self.count);
        (self.count, self.range) = (count, Range::only(count));

        let failures = self.follower.check.failures(count, &now);
        let mut result = if now.pods.is_empty() && failures.iter().any(Failure::may_be_slowness) {
            self.without_pods_or_count().await?
        } else {
            if now.desired.is_some() {
                self.follower.target.scale_client().read().await?;
            }
            let result = self.follower.conclude(&now, failures);
            self.qualify(&format!("/scale reads {count}"), result)
                .await?
        };
        self.follower.check.disregard_too_few_pods();
        self.settled = now;
        if result.outcome == StepOutcome::NotShown {
            result.failures.extend(unset);
            return Ok(result);
        }
        Ok(result.unless(unset))
    }

    /// At whatever count it has: nobody has scaled it yet, so the operator may still set one.
    async fn first_rest(&mut self) -> Result<Observation, Error> {
        let timeout = self.follower.timeout;
        let waited = self.follower.until(timeout, |check, now| {
            let Some(count) = now.desired else {
                return Some(TIME_TO_DEFAULT);
            };
            match check.failures(count, now).as_slice() {
                [] if count > 0 && now.pods.is_empty() => Some(TIME_FOR_A_POD.min(timeout / 2)),
                failures => final_after(failures),
            }
        });
        Ok(waited.await?.last)
    }

    /// With no pod and no count, nothing tells a fault from a sandbox that lacks something.
    async fn without_pods_or_count(&self) -> Result<StepResult, Error> {
        let (seconds, count) = (self.follower.timeout.as_secs(), self.count);
        let object = self.follower.target.read().await?;
        let has_status = (object["status"].as_object()).is_some_and(|status| !status.is_empty());
        let seen = format!("it has no pod after {seconds} s, and its current count is not {count}");
        let reason = match obstacle::find(self).await? {
            Some(obstacle) => format!("{seen}. {obstacle}"),
            None if has_status => format!(
                "{seen}; its replicas may not be pods, or the input may lack something that it refers to"
            ),
            None => return Err(Error::Idle(seconds)),
        };
        Ok(StepResult::not_shown(reason).stopping(EARLIER_NOT_SHOWN))
    }

    /// Chooses a second count, and says whether the object starts at its highest.
    pub(super) async fn choose_range(&mut self) -> bool {
        let count = self.count;
        if let Ok(high) = self.first_accepted(self.near(|it| it > count)).await {
            self.range.high = high;
        } else if let Ok(low) = self.first_accepted(self.near(|it| it < count)).await {
            self.range.low = low;
        }
        self.range.low < count
    }

    /// Two away comes first: that keeps an odd count odd, and shows an operator that adds one pod
    /// and no more.
    fn near(&self, is_wanted: impl Fn(i64) -> bool) -> Vec<i64> {
        let two_away = [2, -2].map(|by| self.count.saturating_add(by)).into_iter();
        let all = two_away.chain(self.subject.bounds.neighbours_of(self.count));
        Vec::from_iter(all.filter(|&count| count > 0 && is_wanted(count)))
    }

    /// New pods are held unready until `release` has been awaited.
    pub(super) async fn up(
        &mut self,
        release: impl Future<Output = ()>,
    ) -> Result<StepResult, Error> {
        let counts = match self.range.high > self.count {
            true => vec![self.range.high],
            false => self.near(|count| count > self.count),
        };
        let asked = match self.write_one_of(counts).await? {
            Ok(asked) => asked,
            Err(refused) => return Ok(self.stay(refused)),
        };
        let (mut result, while_unready) = self.follower.follow_up(self.count, release).await?;
        if let (StepOutcome::Passed, Some(current)) = (result.outcome, while_unready) {
            result.detail += &format!("; it was {current} while new pods were held unready");
        }
        self.qualify(&asked, result).await
    }

    /// The operator has just been restarted.
    pub(super) async fn outlast_restart(&mut self) -> Result<StepResult, Error> {
        let asked = format!("killed and started again at {}", self.count);
        self.follow(&asked, self.scene.waits.hold).await
    }

    pub(super) async fn down(&mut self) -> Result<StepResult, Error> {
        if self.range.low == self.count {
            return Ok(self.stay(None));
        }
        // A rule may allow only one step at a time.
        let result = self.go_to([self.range.low, self.count - 1]).await;
        self.range.low = self.count;
        result
    }

    pub(super) async fn idle(&mut self) -> Result<StepResult, Error> {
        let result = match self.write_one_of([0]).await? {
            Ok(asked) => self.follow(&asked, self.scene.waits.hold).await?,
            Err(Some(refusal)) => StepResult::not_run(refusal.to_string()),
            Err(None) => StepResult::not_run("the schema does not allow 0"),
        };
        self.rests_at_zero = self.count == 0 && result.outcome != StepOutcome::Failed;
        Ok(result)
    }

    pub(super) async fn wake(&mut self) -> Result<StepResult, Error> {
        match self.rests_at_zero {
            true => self.go_to([self.range.low, 1]).await,
            false => Ok(StepResult::not_run("it did not rest at zero")),
        }
    }

    async fn go_to(&mut self, counts: [i64; 2]) -> Result<StepResult, Error> {
        match self.write_one_of(counts).await? {
            Ok(asked) => self.follow(&asked, Duration::ZERO).await,
            Err(refused) => Ok(self.stay(refused)),
        }
    }

    /// For a step that finds no other count to go to.
    fn stay(&mut self, refused: Refused) -> StepResult {
        self.range = Range::only(self.count);
        StepResult::not_run(ONE_COUNT).unless(refused)
    }

    /// The first of `counts` that the schema allows and the server takes in a dry run.
    async fn first_accepted(&self, counts: impl IntoIterator<Item = i64>) -> Result<i64, Refused> {
        let (from, bounds, mut refused) = (self.count, &self.subject.bounds, None);
        for to in counts.into_iter().filter(|&count| bounds.allows(count)) {
            let WriteOutcome::Refused(reason) = self.follower.target.scale_client().probe(to).await
            else {
                return Ok(to);
            };
            refused.get_or_insert(Failure::Refused { from, to, reason });
        }
        Err(refused)
    }

    /// Writes the first count that is accepted, and says what was asked.
    async fn write_one_of(
        &mut self,
        counts: impl IntoIterator<Item = i64>,
    ) -> Result<Result<String, Refused>, Error> {
        let accepted = self.first_accepted(counts).await;
        let from = self.count;
        if let Ok(to) = accepted {
            self.follower.target.scale_client().write(to).await?;
            self.count = to;
        }
        Ok(accepted.map(|to| format!("from {from} to {to}")))
    }

    /// Waits for the object to follow what was `asked`, and to stay so for `hold`.
    pub(super) async fn follow(
        &mut self,
        asked: &str,
        hold: Duration,
    ) -> Result<StepResult, Error> {
        let result = self.follower.follow(self.count, hold).await?;
        self.qualify(asked, result).await
    }

    /// A pass needs pods to show it, and a failure must not be the sandbox's doing.
    async fn qualify(&self, asked: &str, result: StepResult) -> Result<StepResult, Error> {
        // An operator that writes the count has got far enough to write the selector too.
        let is_a_stall = |it: &&Failure| it.may_be_slowness() && !it.voids_the_selector();
        if let Some(stall) = result.failures.iter().find(is_a_stall)
            && let Some(obstacle) = obstacle::find(self).await?
        {
            let reason = format!("{stall}. {obstacle}");
            return Ok(StepResult::not_shown(reason).stopping(EARLIER_NOT_SHOWN));
        }
        Ok(match (result.outcome, self.follower.check.has_pods()) {
            (StepOutcome::Failed, _) => result,
            (_, true) => StepResult::passed(format!("{asked}: {}", result.detail)),
            (_, false) => StepResult::not_shown(format!(
                "{asked}: the current count says so, and no pods confirm it; its replicas may not be pods"
            )),
        })
    }
}
