//! The steps that take an object from one count to another by hand.

use std::time::{Duration, Instant};

use super::Error;
use super::trial::{Outcome, Trial};
use crate::analysis::model::{Failure, Step, StepOutcome};
use crate::analysis::workload::following::{Judge, Sight, final_after};
use crate::commands::follow::Followed;

/// For an operator to give a count to an object that has none.
const TIME_TO_DEFAULT: Duration = Duration::from_secs(3);
/// For the first pod, once the status says that all is there.
const TIME_FOR_A_POD: Duration = Duration::from_secs(10);

pub(super) const ONE_COUNT: &str = "it takes no second count above zero";

impl Trial<'_> {
    pub(super) async fn settle(&mut self) -> Result<Outcome, Error> {
        let mut unset = None;
        let mut sight = self.first_rest().await?;
        if sight.desired <= Some(0) {
            unset = self
                .subject
                .paths
                .spec
                .clone()
                .filter(|_| sight.desired.is_none())
                .map(Failure::CountUnset);
            match self
                .first_accepted(self.subject.bounds.neighbours_of(0))
                .await
            {
                Ok(count) => self.write(count).await?,
                Err(refusal) => {
                    self.stopped = Some("it takes no count above zero");
                    return Ok(Outcome::Failed(Vec::from_iter(
                        unset.into_iter().chain(refusal),
                    )));
                }
            };
            sight = self.first_rest().await?;
        }
        let count = sight
            .desired
            .filter(|&count| count > 0)
            .unwrap_or(self.count);
        (self.count, self.low, self.high, self.first) = (count, count, count, sight.clone());
        let lapses = self.follower.judge.lapses(count, &sight);

        let outcome = if sight.pods.is_empty() && lapses.iter().any(Failure::is_an_absence) {
            self.without_a_trace().await?
        } else {
            if sight.desired.is_some() {
                self.follower.target.scale_client().read().await?;
            }
            let followed = Followed {
                sight,
                lapses,
                while_unready: None,
            };
            self.conclude(&format!("/scale reads {count}"), followed)
                .await?
        };
        if self.follower.judge.has_too_few_pods() {
            self.follower.judge.disregard_pods();
        }
        Ok(match (unset, outcome) {
            (None, outcome) => outcome,
            (Some(unset), Outcome::Failed(lapses)) => {
                Outcome::Failed([vec![unset], lapses].concat())
            }
            (Some(unset), Outcome::Passed(_)) => Outcome::Failed(vec![unset]),
            (Some(unset), outcome) => {
                self.test.failures.push((Step::Settle, unset));
                outcome
            }
        })
    }

    /// At whatever count it has: nobody has scaled it yet, so the operator may still set one.
    async fn first_rest(&mut self) -> Result<Sight, Error> {
        let timeout = self.scene.options.timeout;
        let enough = |judge: &Judge, sight: &Sight| match sight
            .desired
            .map(|count| (count, judge.lapses(count, sight)))
        {
            None => Some(TIME_TO_DEFAULT),
            Some((1.., lapses)) if lapses.is_empty() && sight.pods.is_empty() => {
                Some(TIME_FOR_A_POD.min(timeout / 2))
            }
            Some((_, lapses)) => final_after(&lapses),
        };
        Ok(self.follower.until(timeout, enough).await?.sight)
    }

    /// With no pod and no count, nothing tells a fault from a sandbox that lacks something.
    async fn without_a_trace(&mut self) -> Result<Outcome, Error> {
        self.stopped = Some("an earlier step could not be shown");
        let seconds = self.scene.options.timeout.as_secs();
        let has_status = self.follower.target.read().await?["status"]
            .as_object()
            .is_some_and(|it| !it.is_empty());
        let seen = format!(
            "it has no pod after {seconds} s, and its current count is not {}",
            self.count
        );
        Ok(Outcome::NotShown(match self.obstacle().await? {
            Some(words) => format!(
                "{seen}. The operator may wait for something that does not run in a sandbox: {words}"
            ),
            None if has_status => format!(
                "{seen}; its replicas may not be pods, or the input may lack something that it refers to"
            ),
            None => return Err(Error::Idle(seconds)),
        }))
    }

    /// Chooses the higher count. An object that starts at its highest is scaled down first.
    pub(super) async fn make_room(&mut self) {
        let count = self.count;
        if self.stopped.is_some() {
            return;
        }
        if let Ok(high) = self.first_accepted(self.near(|it| it > count)).await {
            self.high = high;
        } else if let Ok(low) = self.first_accepted(self.near(|it| it < count)).await {
            self.low = low;
            self.take(Step::ScaleDown, Instant::now(), Self::down).await;
        }
    }

    /// Two away comes first: that keeps an odd count odd, and shows an operator that adds one pod
    /// and no more.
    fn near(&self, is_wanted: impl Fn(i64) -> bool) -> Vec<i64> {
        let near = [2, -2].map(|by| self.count.saturating_add(by));
        let all = near
            .into_iter()
            .chain(self.subject.bounds.neighbours_of(self.count));
        Vec::from_iter(all.filter(|&count| count > 0 && is_wanted(count)))
    }

    /// New pods are held unready until `release` has been awaited.
    pub(super) async fn up(&mut self, release: impl Future<Output = ()>) -> Result<Outcome, Error> {
        let count = self.count;
        let counts = if self.high > count {
            vec![self.high]
        } else {
            self.near(|it| it > count)
        };
        let asked = match self.first_accepted(counts).await {
            Ok(high) => self.write(high).await?,
            Err(refusal) => return Ok(self.stays(refusal)),
        };
        let followed = self
            .follower
            .follow_up(self.count, self.scene.options.timeout, release)
            .await?;
        let held = followed
            .while_unready
            .as_ref()
            .and_then(|sight| sight.current);
        Ok(match (self.conclude(&asked, followed).await?, held) {
            (Outcome::Passed(seen), Some(held)) => Outcome::Passed(format!(
                "{seen}; it was {held} while new pods were held unready"
            )),
            (outcome, _) => outcome,
        })
    }

    /// The operator has just been restarted.
    pub(super) async fn outlast_restart(&mut self) -> Result<Outcome, Error> {
        let (count, followed) = (self.count, self.follow(true).await?);
        self.conclude(&format!("killed and started again at {count}"), followed)
            .await
    }

    pub(super) async fn down(&mut self) -> Result<Outcome, Error> {
        if self.low == self.count {
            return Ok(self.stays(None));
        }
        // A rule may allow only one step at a time.
        let asked = match self.first_accepted([self.low, self.count - 1]).await {
            Ok(low) => self.write(low).await?,
            Err(refusal) => return Ok(self.stays(refusal)),
        };
        self.low = self.count;
        let followed = self.follow(false).await?;
        self.conclude(&asked, followed).await
    }

    fn stays(&mut self, refusal: Option<Failure>) -> Outcome {
        (self.low, self.high) = (self.count, self.count);
        refusal.map_or(Outcome::NotRun(ONE_COUNT.to_owned()), |refusal| {
            Outcome::Failed(vec![refusal])
        })
    }

    pub(super) async fn idle(&mut self) -> Result<Outcome, Error> {
        let asked = match self.first_accepted([0]).await {
            Ok(zero) => self.write(zero).await?,
            Err(Some(refusal)) => return Ok(Outcome::NotRun(refusal.to_string())),
            Err(None) => return Ok(Outcome::NotRun("the schema does not allow 0".to_owned())),
        };
        let followed = self.follow(true).await?;
        self.conclude(&asked, followed).await
    }

    pub(super) async fn wake(&mut self) -> Result<Outcome, Error> {
        if self.count != 0
            || self.test.steps.outcome_of(Step::ScaleToZero) == Some(StepOutcome::Failed)
        {
            return Ok(Outcome::NotRun("it did not rest at zero".to_owned()));
        }
        let asked = match self.first_accepted([self.low, 1]).await {
            Ok(count) => self.write(count).await?,
            Err(refusal) => return Ok(self.stays(refusal)),
        };
        let followed = self.follow(false).await?;
        self.conclude(&asked, followed).await
    }
}
