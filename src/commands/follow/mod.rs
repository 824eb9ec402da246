//! Watches a real object follow its count, for `prove --operator` and `prove --object`.

mod pods;
mod target;

use std::time::{Duration, Instant};

use crate::analysis::model::{Discovery, Failure, Resource};
use crate::analysis::workload::following::{Judge, Sight, final_after};
use crate::cluster::{ApiError, Changes};
use pods::Pods;

pub(crate) use target::{Target, Written};

/// For how long the current count may leave out pods that exist.
const TIME_TO_COUNT: Duration = Duration::from_secs(10);
/// A count that rises this soon after its pods became ready has waited for them.
const PROMPT: Duration = Duration::from_secs(3);
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// When to look again.
pub(crate) enum Pace {
    /// After each change to the object or to a pod beside it.
    Watch,
    /// After a pause. On a real cluster, watches take more rights and may never fall silent.
    Poll,
}

pub(crate) struct Follower<'a> {
    pub(crate) target: Target<'a>,
    pub(crate) judge: Judge,
    /// `None` where they may not be listed.
    pods: Option<Pods<'a>>,
    changes: Option<Changes>,
    last_unready: Option<Instant>,
}

/// How a wait ended.
pub(crate) struct Waited {
    pub(crate) sight: Sight,
    /// When that was first seen.
    since: Instant,
    /// False if time ran out.
    pub(crate) is_met: bool,
}

/// What came of a change of the count.
pub(crate) struct Followed {
    pub(crate) sight: Sight,
    pub(crate) lapses: Vec<Failure>,
    /// What was seen while new pods were not ready, where the current count included them.
    pub(crate) while_unready: Option<Sight>,
}

impl<'a> Follower<'a> {
    pub(crate) fn new(target: Target<'a>, discovery: &'a Discovery, pace: Pace) -> Self {
        let watched = [target.resource.clone(), Resource::pods()].map(|it| target.beside(it));
        Self {
            changes: matches!(pace, Pace::Watch).then(|| Changes::of(target.connection, watched)),
            target,
            judge: Judge::default(),
            pods: Some(Pods::new(discovery)),
            last_unready: None,
        }
    }

    pub(crate) fn do_without_pods(&mut self) {
        self.pods = None;
    }

    pub(crate) async fn look(&mut self) -> Result<Sight, ApiError> {
        let mut sight = self.target.sight(&self.target.read().await?);
        if let Some(pods) = &mut self.pods {
            sight.pods = pods
                .of(&self.target, sight.selector.as_deref().unwrap_or_default())
                .await?;
        }
        if !sight.are_all_ready() {
            self.last_unready = Some(Instant::now());
        }
        Ok(sight)
    }

    /// Looks until a sight has lasted as long as `enough` asks of it, or `patience` has run out.
    pub(crate) async fn until(
        &mut self,
        patience: Duration,
        enough: impl Fn(&Judge, &Sight) -> Option<Duration>,
    ) -> Result<Waited, ApiError> {
        let started = Instant::now();
        let (mut last, mut since) = (None, started);
        loop {
            let asked = Instant::now();
            let sight = self.look().await?;
            if last.as_ref() != Some(&sight) {
                since = Instant::now();
            }
            let missing =
                enough(&self.judge, &sight).map(|needed| needed.saturating_sub(since.elapsed()));
            let (is_met, left) = (
                missing == Some(Duration::ZERO),
                patience.saturating_sub(started.elapsed()),
            );
            if is_met || left.is_zero() {
                return Ok(Waited {
                    sight,
                    since,
                    is_met,
                });
            }
            last = Some(sight);
            let longest = missing.unwrap_or(left).min(left);
            match &self.changes {
                Some(changes) => changes.next(longest.min(LONGEST_PAUSE)).await,
                // A long list of pods is not asked for again at once.
                None => {
                    tokio::time::sleep((asked.elapsed() * 4).max(SHORTEST_PAUSE).min(longest)).await
                }
            }
        }
    }

    /// Waits for the object to come to rest at `count`, and to stay so for `hold`.
    pub(crate) async fn follow(
        &mut self,
        count: i64,
        patience: Duration,
        hold: Duration,
    ) -> Result<Followed, ApiError> {
        let enough = |judge: &Judge, sight: &Sight| {
            let lapses = judge.lapses(count, sight);
            final_after(&lapses).map(|time| {
                if lapses.is_empty() {
                    time.max(hold)
                } else {
                    time
                }
            })
        };
        let Waited { sight, .. } = self.until(patience.saturating_add(hold), enough).await?;
        Ok(Followed {
            lapses: self.judge.lapses(count, &sight),
            sight,
            while_unready: None,
        })
    }

    /// The same on the way up, where it also sees whether pods count before they are ready.
    /// `once_seen` is called when they have been seen, or will not be.
    pub(crate) async fn follow_up(
        &mut self,
        count: i64,
        patience: Duration,
        once_seen: impl Future<Output = ()>,
    ) -> Result<Followed, ApiError> {
        let started = Instant::now();
        let rising = self.until(patience, |judge, sight| {
            let is_rising = judge.risen_to(count, sight).is_some();
            match judge.leaves_out_unready(count, sight) {
                _ if sight.desired != Some(count) || !judge.has_pods() => Some(Duration::ZERO),
                None if is_rising || sight.current == Some(count) && !sight.are_all_ready() => {
                    final_after(&[])
                }
                _ if !sight.are_all_ready() => Some(TIME_TO_COUNT.min(patience / 2)),
                _ => final_after(&judge.lapses(count, sight)),
            }
        });
        let rising = rising.await;
        once_seen.await;
        let rising = rising?;
        // Time spent on pods that were kept from getting ready is not the operator's.
        let left = if rising.sight.are_all_ready() {
            patience.saturating_sub(started.elapsed())
        } else {
            patience
        };
        let Waited { sight, since, .. } = self
            .until(left, |judge, sight| {
                final_after(&judge.lapses(count, sight))
            })
            .await?;

        let mut lapses = self.judge.lapses(count, &sight);
        let left_out = self.judge.leaves_out_unready(count, &rising.sight);
        let is_counted = left_out.is_none()
            && !rising.sight.are_all_ready()
            && self.judge.risen_to(count, &rising.sight).is_some();
        // Otherwise the status may only be slow.
        let has_waited = sight.current == Some(count)
            && sight.are_all_ready()
            && self
                .last_unready
                .is_some_and(|last| since.saturating_duration_since(last) < PROMPT);
        lapses.extend(left_out.filter(|_| has_waited));
        Ok(Followed {
            sight,
            lapses,
            while_unready: is_counted.then_some(rising.sight),
        })
    }

    /// Watches for `time` that nothing changes the desired count.
    pub(crate) async fn hold(
        &mut self,
        count: i64,
        time: Duration,
    ) -> Result<Option<Failure>, ApiError> {
        let changed = self.until(time, |_, sight| {
            (sight.desired != Some(count)).then_some(Duration::ZERO)
        });
        let Waited { sight, is_met, .. } = changed.await?;
        Ok(self.judge.lapses(count, &sight).pop().filter(|_| is_met))
    }
}

/// The record of a step that failed.
pub(crate) fn in_words(lapses: &[Failure]) -> String {
    Vec::from_iter(lapses.iter().map(Failure::to_string)).join("; ")
}
