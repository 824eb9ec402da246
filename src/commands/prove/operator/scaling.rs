//! The steps that take an object from one count to another by hand.

use std::collections::HashSet;
use std::time::Duration;

use super::session::SHORTEST_LIFE;
use super::test_object::TestObject;
use super::{Error, Unshown};
use crate::analysis::model::{Failure, Step, StepOutcome, WriteOutcome};
use crate::analysis::workload::following::Observation;
use crate::commands::prove::follow::Readiness;
use crate::commands::prove::hpa::Range;
use crate::commands::prove::runner::StepResult;

pub(super) const ONE_COUNT: &str = "it takes no second count above zero";

/// The first refusal of a count, if the schema left any to try.
type Refused = Option<Failure>;
/// What was asked, in words.
pub(super) type Written = Result<String, Refused>;

impl TestObject<'_> {
    /// Chooses two counts, and says whether the object starts at its highest.
    ///
    /// Where there is room, both differ from the one that it was created with, so that a reset to
    /// that shows at any time. Steps of two keep an odd count odd, and show an operator that moves
    /// by one pod and no more.
    pub(super) async fn choose_range(&mut self) -> bool {
        let count = self.count;
        if let Ok(high) = self.first_accepted(self.near(|it| it > count)).await {
            let between = [high - 2, high - 1].into_iter().filter(|&it| it > count);
            let low = self.first_accepted(between).await.unwrap_or(count);
            self.range = Range { low, high };
        } else if let Ok(low) = self.first_accepted(self.near(|it| it < count)).await {
            self.range.low = low;
        }
        self.range.low < count
    }

    fn near(&self, is_wanted: impl Fn(i64) -> bool) -> Vec<i64> {
        let even_steps = [4, 2, -2]
            .map(|by| self.count.saturating_add(by))
            .into_iter();
        let all = even_steps.chain(self.subject.bounds.neighbours_of(self.count));
        Vec::from_iter(all.filter(|&count| count > 0 && is_wanted(count)))
    }

    /// New pods are held unready until `release` has been awaited.
    pub(super) async fn up(
        &mut self,
        release: impl Future<Output = ()>,
    ) -> Result<StepResult, Error> {
        let counts = match self.range.high > self.count {
            true => vec![self.range.high],
            false => self
                .near(|count| count > self.count)
                .into_iter()
                .rev()
                .collect(),
        };
        let before = self.follower.look().await?;
        let asked = match self.write_one_of(counts).await? {
            Ok(asked) => asked,
            Err(refused) => return Ok(self.stay(refused)),
        };
        let followed = self
            .follower
            .follow_up(self.count, Readiness::Held, release);
        let (result, while_unready) = followed.await?;
        let held = while_unready.map(|it| format!("it was {it} while new pods were held unready"));
        let result = self.qualify(&asked, result.noting(held)).await?;
        // A single child may hold all the replicas, for a controller that does not run here.
        if let (Some(kind), Some(1), StepOutcome::Failed) =
            (&before.member_kind, before.desired, result.outcome)
        {
            return Err(Error::Unshown(Unshown::TooFewPods {
                desired: self.count,
                current: self.follower.look().await?.current.unwrap_or(0),
                pods: format!("no pod, and no {kind} for each replica"),
                seconds: self.follower.timeout.as_secs(),
            }));
        }
        self.unless_replaced(&before, result).await
    }

    pub(super) async fn down(&mut self) -> Result<StepResult, Error> {
        if self.range.low == self.count {
            return Ok(self.stay(None));
        }
        let before = self.follower.look().await?;
        // A rule may allow only one step at a time.
        let result = self.go_to([self.range.low, self.count - 1]).await?;
        self.range.low = self.count;
        self.unless_replaced(&before, result).await
    }

    /// Fails a step after which none is left of the pods that it had `before`.
    async fn unless_replaced(
        &mut self,
        before: &Observation,
        result: StepResult,
    ) -> Result<StepResult, Error> {
        let (check, to) = (&self.follower.check, self.count);
        let is_known = (check.reported.iter()).any(|it| matches!(it, Failure::ReplacesPods { .. }));
        let has_followed = !result.failures.iter().any(Failure::is_of_following);
        let (Some(set), Some(from), true) =
            (check.set(), before.desired, has_followed && !is_known)
        else {
            return Ok(result);
        };
        let old = HashSet::<&str>::from_iter(before.pods_in(set).map(|pod| pod.uid.as_str()));
        let left = |now: &Observation| {
            now.pods
                .iter()
                .filter(|pod| old.contains(&*pod.uid))
                .count()
        };
        // On the way up no old pod has to go, so one that has may be the first of a rollout.
        let waited = self.follower.until(self.follower.timeout, |_, now| {
            (to <= from || left(now) == 0 || left(now) == old.len()).then_some(Duration::ZERO)
        });
        if old.is_empty() || before.member_kind.is_some() || left(&waited.await?.last) > 0 {
            return Ok(result);
        }
        let replaced = Failure::ReplacesPods { from, to };
        self.follower.check.reported.push(replaced.clone());
        Ok(result.unless([replaced]))
    }

    pub(super) async fn idle(&mut self) -> Result<StepResult, Error> {
        let result = self.go_to_zero().await?;
        // A zero that stays the second time was not the cause: a timer fired just then.
        if result.failures.iter().any(Failure::is_a_reset)
            && !self
                .go_to_zero()
                .await?
                .failures
                .iter()
                .any(Failure::is_a_reset)
        {
            return Ok(result.caused_by(Step::Hold));
        }
        self.rests_at_zero =
            self.count == 0 && !result.failures.iter().any(Failure::is_of_following);
        Ok(result)
    }

    async fn go_to_zero(&mut self) -> Result<StepResult, Error> {
        Ok(match self.write_one_of([0]).await? {
            Ok(asked) => self.follow(&asked, self.scene.waits.hold).await?,
            Err(Some(refusal)) => StepResult::not_run(refusal.to_string()),
            Err(None) => StepResult::not_run("the schema does not allow 0"),
        })
    }

    pub(super) async fn wake(&mut self) -> Result<StepResult, Error> {
        if !self.rests_at_zero {
            return Ok(StepResult::not_run("it did not rest at zero"));
        }
        let result = self.go_to([self.range.low, 1]).await?;
        // A reset hurts at any count.
        Ok(match result.failures.iter().any(Failure::is_a_reset) {
            true => result.caused_by(Step::Hold),
            false => result,
        })
    }

    /// Watches the count for the `time` that is left of the operator's shortest life.
    pub(super) async fn hold(&mut self, time: Duration) -> Result<StepResult, Error> {
        if self.scene.waits.hold.is_zero() {
            return Ok(StepResult::not_run("--hold is 0"));
        }
        if self.follower.look().await?.desired != Some(self.count) && self.count == 0 {
            return Ok(StepResult::not_run("the count has been put back already"));
        }
        let (failures, life) = (
            self.follower.hold(self.count, time).await?.failures,
            SHORTEST_LIFE.as_secs(),
        );
        let passed =
            format!("nothing else wrote the count, and the operator has run for at least {life} s");
        Ok(StepResult::passed(passed).unless(failures))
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
    pub(super) async fn write_one_of(
        &mut self,
        counts: impl IntoIterator<Item = i64>,
    ) -> Result<Written, Error> {
        let accepted = self.first_accepted(counts).await;
        let from = self.count;
        if let Ok(to) = accepted {
            self.expect(to);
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

    /// A failure must not be the sandbox's doing.
    pub(super) async fn qualify(
        &self,
        asked: &str,
        mut result: StepResult,
    ) -> Result<StepResult, Error> {
        // An operator that writes the count has got far enough to write the selector too.
        let is_a_stall = |it: &&Failure| it.may_be_slowness() && !it.voids_the_selector();
        if let Some(stall) = result.failures.iter().find(is_a_stall)
            && let Some(evidence) = self.obstacle().await?
        {
            let stall = stall.to_string();
            return Err(Unshown::Obstacle { stall, evidence }.into());
        }
        if result.outcome == StepOutcome::Passed {
            result.detail = format!("{asked}: {}", result.detail);
        }
        Ok(result)
    }
}
