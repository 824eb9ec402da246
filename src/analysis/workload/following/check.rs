//! Checks an object over time, as it goes from one count to the next.

use std::cmp::Ordering;
use std::mem::discriminant;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::observation::{Observation, Owner, PodSet};
use super::unselected::Unselected;
use super::{Counts, Following};
use crate::analysis::model::{Failure, Selector, counted, size};

/// Which pods show the count.
#[derive(Clone, Copy, Debug)]
struct Measure {
    set: PodSet,
    /// Whether there is one pod a replica. Otherwise it is only known that each has at least one: a
    /// replica may have several, and some may belong to none.
    is_exact: bool,
}

impl Measure {
    fn of(now: &Observation) -> Option<Self> {
        let sets = [PodSet::Selected, PodSet::Owned];
        let present = || sets.into_iter().filter(|&set| now.count(set) > 0);
        let has_enough = |&set: &PodSet| Some(now.count(set)) >= now.desired;
        let set = present().find(has_enough).or(present().next())?;
        let is_exact = now.desired == Some(now.count(set));
        Some(Self { set, is_exact })
    }
}

/// Remembers an object as it last was at rest, and says what is wrong on its way to another count.
#[derive(Clone, Debug, Default)]
pub(crate) struct FollowCheck {
    /// `None` until the object has come to rest once.
    rest: Option<Observation>,
    /// `None` where it has no pods.
    measure: Option<Measure>,
    unselected: Unselected,
    /// A failure of one of these kinds is not raised again, and so is not waited for again.
    pub(crate) reported: Vec<Failure>,
}

impl FollowCheck {
    /// Ends a change. If the object has followed, the next change starts from `now`.
    pub(crate) fn conclude(&mut self, now: &Observation, failures: &[Failure]) {
        let lasting = failures.iter().filter(|failure| !failure.is_of_following());
        self.reported.extend(lasting.cloned());
        if failures.iter().any(Failure::is_of_following) {
            return;
        }
        if now.desired > Some(0) && (self.has_pods() || self.starts_from_nothing()) {
            self.measure = Measure::of(now);
        }
        let (count, others) = (now.desired.unwrap_or(0), now.count(PodSet::Unselected));
        self.unselected.rest(count, others);
        self.rest = Some(now.clone());
    }

    /// For each observation on the way.
    pub(crate) fn notice(&mut self, now: &Observation) {
        self.unselected.notice(now.count(PodSet::Unselected));
    }

    /// The pods that stand for its replicas, if any do.
    pub(crate) fn set(&self) -> Option<PodSet> {
        self.measure.map(|measure| measure.set)
    }

    pub(crate) fn has_pods(&self) -> bool {
        self.measure.is_some()
    }

    fn was_reported(&self, failure: &Failure) -> bool {
        let mut kinds = self.reported.iter().map(discriminant);
        kinds.any(|kind| kind == discriminant(failure))
    }

    fn starts_from_nothing(&self) -> bool {
        let was_at_zero = |rest: &Observation| rest.desired == Some(0);
        self.measure.is_none() && self.rest.as_ref().is_none_or(was_at_zero)
    }

    fn measure(&self, now: &Observation) -> Option<Measure> {
        if self.starts_from_nothing() {
            return Measure::of(now);
        }
        let mut measure = self.measure?;
        // The selector may be lost on the way, while the pods are still there.
        if measure.set == PodSet::Selected && now.count(measure.set) == 0 && now.desired > Some(0) {
            (measure.set, measure.is_exact) = (PodSet::Owned, false);
        }
        Some(measure)
    }

    /// How many pods show that the object has gone from its last rest to `count`.
    fn expected_pods(&self, count: i64, measure: Option<Measure>) -> RangeInclusive<i64> {
        let (Some(measure), Some(rest)) = (measure, &self.rest) else {
            return 0..=i64::MAX;
        };
        let before = rest.count(measure.set);
        let change = count.saturating_sub(rest.desired.unwrap_or(count));
        match (change.cmp(&0), measure.is_exact) {
            (Ordering::Greater, true) => count..=i64::MAX,
            (Ordering::Less | Ordering::Equal, true) => count..=count,
            (Ordering::Greater, false) => before.saturating_add(change)..=i64::MAX,
            (Ordering::Less, false) => count..=(before + change).max(count),
            (Ordering::Equal, false) => count.min(before)..=i64::MAX,
        }
    }

    /// All that keeps `now` from showing a sound object of `desired` replicas.
    pub(crate) fn failures(&self, desired: i64, now: &Observation) -> Vec<Failure> {
        if now.desired != Some(desired) {
            return vec![Failure::Reverted {
                wrote: desired,
                found: now.desired,
                writers: now.writers.clone(),
            }];
        }
        let measure = self.measure(now);
        let counts = Counts {
            desired,
            current: now.current,
            pods: measure.map_or(0, |measure| now.count(measure.set)),
            owned_pods: now.count(PodSet::Owned),
            expected_pods: self.expected_pods(desired, measure),
        };
        let are_selected = measure.is_some_and(|measure| measure.set == PodSet::Selected);
        let of_count = self.count_failure(now, &counts, are_selected);
        let of_count = of_count.or_else(|| self.leftovers(desired, now, are_selected));
        // While pods are coming or going, their number says nothing about the selector.
        let pods = now.count(PodSet::Selected);
        let are_changing =
            !counts.expected_pods.contains(&counts.pods) || pods < desired && of_count.is_some();
        let is_wrong_number = desired > 0 && pods > 0 && pods != desired && !are_changing;
        let wrong_number = is_wrong_number.then(|| Failure::SelectsWrongNumber {
            selector: now.selector.clone().unwrap_or_default(),
            pods,
            desired,
        });
        let of_selector = selector_failure(desired, now).or(wrong_number);
        let all = of_count.into_iter().chain(of_selector);
        Vec::from_iter(all.filter(|failure| !self.was_reported(failure)))
    }

    /// For an object whose current count and measured pods have followed.
    fn leftovers(&self, desired: i64, now: &Observation, are_selected: bool) -> Option<Failure> {
        let others = now.count(PodSet::Unselected);
        if are_selected && !self.unselected.have_followed(desired, others) {
            return Some(Failure::OthersBehind {
                wrote: desired,
                pods: others,
            });
        }
        // A single one is a coordinator, which may be what wakes it.
        let pods = now.count(PodSet::Owned);
        (desired == 0
            && pods > 1
            && now.member_kind.is_none()
            && !now.are_its_owners
            && self.rest.is_some())
        .then_some(Failure::PodsLeftAtZero { pods })
    }

    fn count_failure(
        &self,
        now: &Observation,
        counts: &Counts,
        are_selected: bool,
    ) -> Option<Failure> {
        let members = now.members(counts.pods);
        let (desired, current) = (counts.desired, counts.current.unwrap_or(0));
        let counts_pods = Failure::CountsPods { current, desired };
        Some(match counts.following() {
            Following::Done => return None,
            Following::OnlyInStatus => Failure::PodsBehind {
                wrote: desired,
                members,
                are_selected,
            },
            // After a change, a slow scale-down looks the same as a count of pods.
            Following::CountsPods if self.rest.is_none() || self.was_reported(&counts_pods) => {
                counts_pods
            }
            Following::CountUnwritten => Failure::CountUnwritten { members },
            _ if self.rest.is_none() => Failure::NeverSettles {
                desired,
                current,
                members,
            },
            _ if counts.current.is_none() && counts.pods > 0 => Failure::MembersBehind {
                wrote: desired,
                members,
            },
            _ => Failure::CountBehind {
                wrote: desired,
                current,
            },
        })
    }

    /// How many replicas the pods amount to, if that is more than at the last rest.
    pub(crate) fn risen_to(&self, count: i64, now: &Observation) -> Option<i64> {
        let (set, rest) = (self.measure?.set, self.rest.as_ref()?);
        let from = rest.desired?;
        let replicas = (now.count(set).saturating_mul(from)).checked_div(rest.count(set))?;
        (replicas > from).then_some(replicas.min(count))
    }

    /// The failure that `now` shows, if the count rises only once its pods are ready.
    pub(crate) fn leaves_out_unready(&self, count: i64, now: &Observation) -> Option<Failure> {
        let (set, current) = (self.measure?.set, now.current?);
        let is_left_out = current < self.risen_to(count, now)? && !now.are_all_ready();
        is_left_out.then(|| Failure::CountsReady {
            current,
            pods: now.count(set),
            ready: size(now.pods_in(set).filter(|pod| pod.is_ready).count()),
        })
    }

    /// What was seen, for a step's record.
    pub(crate) fn describe(&self, now: &Observation) -> String {
        let current = match now.current {
            None if now.desired > Some(0) => "there is no current count".to_owned(),
            current => format!("the current count is {}", current.unwrap_or(0)),
        };
        let Some(Measure { set, .. }) = self.measure(now) else {
            return format!("{current}; pods were not checked");
        };
        let pods = now.members(now.count(set));
        match (set, now.count(PodSet::Unselected)) {
            (PodSet::Selected, 0) => format!("{current}, and the selector matches {pods}"),
            (PodSet::Selected, others) => {
                let others = counted(others, "other pod");
                format!("{current}, the selector matches {pods}, and it has {others}")
            }
            _ if now.are_its_owners => format!("{current}, and its owner has {pods}"),
            _ => format!("{current}, and it has {pods}"),
        }
    }
}

fn selector_failure(desired: i64, now: &Observation) -> Option<Failure> {
    // At zero no consumer looks for pods.
    if desired <= 0 {
        return None;
    }
    let (selector, own) = (now.selector.clone()?, now.pods_in(PodSet::Owned).next());
    if selector.is_empty() {
        let pods = now.count(PodSet::Owned);
        return (pods > 0).then_some(Failure::SelectorEmpty { pods });
    }
    if let Err(error) = Selector::parse_for_scale(&selector) {
        return Some(Failure::SelectorInvalid { selector, error });
    }
    let mut siblings = now.pods.iter().filter_map(|pod| match &pod.owner {
        Owner::Sibling(sibling) => Some(sibling.clone()),
        _ => None,
    });
    if let Some(other) = siblings.next() {
        return Some(Failure::SelectsOthers {
            selector,
            pods: 1 + size(siblings.filter(|sibling| *sibling == other).count()),
            other,
        });
    }
    let own = own?;
    (now.count(PodSet::Selected) == 0).then(|| Failure::SelectsNothing {
        selector,
        pod: own.name.clone(),
        labels: own.labels.clone(),
    })
}

/// For how long nothing may change before these failures are taken as final. `None` where time may
/// mend them, so that the operator gets all of its own.
pub(crate) fn final_after(failures: &[Failure]) -> Option<Duration> {
    let seconds = failures.iter().map(|failure| match failure {
        Failure::Reverted { .. } => Some(0),
        // What it wrote is wrong, and an HPA would have read it.
        Failure::SelectorInvalid { .. } | Failure::SelectsOthers { .. } => Some(2),
        _ => None,
    });
    let longest = seconds.collect::<Option<Vec<u64>>>()?.into_iter().max();
    // An operator works in several writes, and the first may happen to look right.
    Some(longest.map_or(Duration::from_millis(500), Duration::from_secs))
}
