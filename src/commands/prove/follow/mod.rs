//! Watches a real object follow its count, for `prove --operator` and `prove --object`.

mod pods;
mod resets;

use std::time::{Duration, Instant};

use super::runner::StepResult;
use super::target::Target;
use crate::analysis::model::{Discovery, Failure, GroupKind, Resource};
use crate::analysis::workload::following::{FollowCheck, Observation, final_after};
use crate::cluster::{ApiError, Changes};
use pods::Pods;
pub(super) use resets::Resets;

/// On a real cluster: for how long the current count may leave out pods that exist. In a sandbox:
/// for how long pods are held that make up no whole replica, and may be in the way of the rest.
const TIME_TO_COUNT: Duration = Duration::from_secs(10);
/// A count that rises this soon after its pods became ready has waited for them.
const PROMPT: Duration = Duration::from_secs(3);
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub(super) struct Follower<'a> {
    pub(super) target: Target<'a>,
    pub(super) check: FollowCheck,
    /// How long the operator may take to follow each change.
    pub(super) timeout: Duration,
    /// `None` where they may not be listed.
    pods: Option<Pods<'a>>,
    /// `None` where it polls.
    changes: Option<Changes>,
    last_unready: Option<Instant>,
}

/// Whether new pods get ready by themselves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Readiness {
    Natural,
    /// Not before they are released.
    Held,
}

/// How a wait ended.
pub(super) struct Waited {
    pub(super) last: Observation,
    /// When that was first seen.
    since: Instant,
    /// False if time ran out.
    pub(super) is_met: bool,
}

impl<'a> Follower<'a> {
    /// It polls. On a real cluster, watches take more rights and may never fall silent.
    pub(super) fn new(target: Target<'a>, discovery: &'a Discovery, timeout: Duration) -> Self {
        Self {
            target,
            check: FollowCheck::default(),
            timeout,
            pods: Some(Pods::new(discovery)),
            changes: None,
            last_unready: None,
        }
    }

    /// Makes it look again after each change to the object or to a pod beside it. It still asks
    /// the server: a watch that lags would be taken for an operator that does.
    pub(super) fn watching(mut self) -> Self {
        let target = &self.target;
        let watched = [target.resource.clone(), Resource::pods()].map(|it| target.beside(it));
        self.changes = Some(Changes::of(target.connection, watched));
        self
    }

    pub(super) fn do_without_pods(&mut self) {
        self.pods = None;
    }

    /// From now on, the objects of this type that it owns stand for its replicas.
    pub(super) fn count_in_place_of_pods(&mut self, resource: Option<Resource>) {
        if let Some(pods) = &mut self.pods {
            pods.in_their_place = resource;
        }
    }

    /// From now on, the pods of this object count as its own: it only passes its count on to that.
    pub(super) fn count_pods_of(&mut self, owner: Option<(GroupKind, String)>) {
        if let Some(pods) = &mut self.pods {
            pods.on_behalf_of = owner;
        }
    }

    pub(super) async fn look(&mut self) -> Result<Observation, ApiError> {
        let mut now = self.target.observe(&self.target.read().await?);
        if let Some(pods) = &mut self.pods {
            if let Some(resource) = &pods.in_their_place {
                (now.selector, now.member_kind) = (None, Some(resource.kind.kind.clone()));
            }
            now.are_its_owners = pods.on_behalf_of.is_some();
            now.pods = pods.of(&self.target, now.usable_selector()).await?;
        }
        self.check.notice(&now);
        if !now.are_all_ready() {
            self.last_unready = Some(Instant::now());
        }
        Ok(now)
    }

    /// Looks until nothing has changed for as long as `enough` asks, or `patience` has run out.
    /// `enough` gives `None` for a state that is not the one waited for.
    pub(super) async fn until(
        &mut self,
        patience: Duration,
        enough: impl Fn(&FollowCheck, &Observation) -> Option<Duration>,
    ) -> Result<Waited, ApiError> {
        let started = Instant::now();
        let (mut previous, mut since) = (None, started);
        loop {
            let asked = Instant::now();
            let last = self.look().await?;
            if previous.as_ref() != Some(&last) {
                since = Instant::now();
            }
            let missing = enough(&self.check, &last).map(|it| it.saturating_sub(since.elapsed()));
            let is_met = missing == Some(Duration::ZERO);
            let left = patience.saturating_sub(started.elapsed());
            if is_met || left.is_zero() {
                return Ok(Waited {
                    last,
                    since,
                    is_met,
                });
            }
            previous = Some(last);
            let longest = missing.unwrap_or(left).min(left);
            // A long list of pods is not asked for again at once.
            let pause = (asked.elapsed() * 4).max(SHORTEST_PAUSE);
            match &self.changes {
                Some(changes) => changes.next(longest.min(LONGEST_PAUSE)).await,
                None => tokio::time::sleep(longest.min(pause)).await,
            }
        }
    }

    /// Ends a change at `now`. The result passes with what was seen, unless there are failures.
    pub(super) fn conclude(&mut self, now: &Observation, failures: Vec<Failure>) -> StepResult {
        self.check.conclude(now, &failures);
        StepResult::passed(self.check.describe(now)).unless(failures)
    }

    /// Waits for the object to come to rest at `count`, and to stay so for `hold`.
    pub(super) async fn follow(
        &mut self,
        count: i64,
        hold: Duration,
    ) -> Result<StepResult, ApiError> {
        let waited = self.until(self.timeout.saturating_add(hold), |check, now| match check
            .failures(count, now)
            .as_slice()
        {
            [] => final_after(&[]).max(Some(hold)),
            failures => final_after(failures),
        });
        let now = waited.await?.last;
        Ok(self.conclude(&now, self.check.failures(count, &now)))
    }

    /// The same on the way up, where it also sees whether pods count before they are ready. If they
    /// do, it gives the current count that included them. `release` is awaited once unready pods
    /// have been seen, or will not be.
    pub(super) async fn follow_up(
        &mut self,
        count: i64,
        readiness: Readiness,
        release: impl Future<Output = ()>,
    ) -> Result<(StepResult, Option<i64>), ApiError> {
        let (started, timeout) = (Instant::now(), self.timeout);
        let has_shown_itself = |check: &FollowCheck, now: &Observation| {
            let (is_rising, is_unready) =
                (check.risen_to(count, now).is_some(), !now.are_all_ready());
            match check.leaves_out_unready(count, now) {
                _ if now.desired != Some(count) || !check.has_pods() => Some(Duration::ZERO),
                None if is_rising || now.current == Some(count) && is_unready => final_after(&[]),
                // Only the status or the timeout ends this: a count of ready pods may lag too.
                Some(_) if readiness == Readiness::Held => None,
                _ if is_unready => Some(TIME_TO_COUNT.min(timeout / 2)),
                _ => final_after(&check.failures(count, now)),
            }
        };
        let rising = match self.until(timeout, has_shown_itself).await {
            // The pods may have come late, and the status gets as much time as they had.
            Ok(Waited {
                last,
                since,
                is_met: false,
            }) if readiness == Readiness::Held
                && self.check.leaves_out_unready(count, &last).is_some() =>
            {
                self.until(timeout.saturating_sub(since.elapsed()), has_shown_itself)
                    .await
            }
            rising => rising,
        };
        release.await;
        let rising = rising?.last;
        let left_out = self.check.leaves_out_unready(count, &rising);
        let is_rising = self.check.risen_to(count, &rising).is_some();
        let was_counted = is_rising && left_out.is_none() && !rising.are_all_ready();

        // Time spent on pods that were kept from getting ready is not the operator's.
        let left = match rising.are_all_ready() {
            true => timeout.saturating_sub(started.elapsed()),
            false => timeout,
        };
        let waited = self.until(left, |check, now| final_after(&check.failures(count, now)));
        let Waited { last, since, .. } = waited.await?;
        // Unless it had all its time, a count that rises long after its pods are ready may be slow.
        let was_prompt = |unready| since.saturating_duration_since(unready) < PROMPT;
        let mut failures = self.check.failures(count, &last);
        if last.current == Some(count)
            && last.are_all_ready()
            && (readiness == Readiness::Held || self.last_unready.is_some_and(was_prompt))
        {
            failures.extend(left_out);
        }
        let while_unready = if was_counted { rising.current } else { None };
        Ok((self.conclude(&last, failures), while_unready))
    }

    /// Watches for `time` that nothing changes the desired count.
    pub(super) async fn hold(
        &mut self,
        count: i64,
        time: Duration,
    ) -> Result<StepResult, ApiError> {
        let changed = self.until(time, |_, now| {
            (now.desired != Some(count)).then_some(Duration::ZERO)
        });
        let Waited { last, is_met, .. } = changed.await?;
        let reverted = is_met.then(|| self.check.failures(count, &last));
        let stayed = format!("the count stayed {count} for {} s more", time.as_secs_f64());
        Ok(StepResult::passed(stayed).unless(reverted.unwrap_or_default()))
    }
}
