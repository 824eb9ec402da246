//! Whether an object has followed its count, judged by its pods as well as by its status.

mod sight;
#[cfg(test)]
mod tests;

use std::mem::{Discriminant, discriminant};
use std::time::Duration;

use crate::analysis::model::{Failure, Selector, counted, size};
use sight::Among;

pub(crate) use sight::{Owner, SeenPod, Sight};

/// How pods show the count.
#[derive(Clone, Copy, Debug)]
struct Measure {
    among: Among,
    /// Whether there is one a replica. Otherwise only the way in which they move is known: there
    /// may be several a replica, and others that belong to none.
    is_exact: bool,
}

/// Knows an object as it last was at rest, and says what is amiss on its way to another count.
#[derive(Clone, Debug, Default)]
pub(crate) struct Judge {
    /// `None` until the object has come to rest once.
    rest: Option<Sight>,
    /// `None` where it has no pods.
    measure: Option<Measure>,
    reported: Vec<Discriminant<Failure>>,
}

impl Measure {
    fn of(sight: &Sight) -> Option<Self> {
        let among = [Among::Selected, Among::Owned]
            .into_iter()
            .find(|&among| sight.count(among) > 0)?;
        Some(Self {
            among,
            is_exact: sight.desired == Some(sight.count(among)),
        })
    }
}

impl Judge {
    /// Takes `sight` for the state from which the next change starts.
    pub(crate) fn rests_at(&mut self, sight: &Sight) {
        if self.starts_from_nothing() || sight.desired > Some(0) && self.measure.is_some() {
            self.measure = Measure::of(sight).filter(|_| sight.desired > Some(0));
        }
        self.rest = Some(sight.clone());
    }

    /// From now on only the current count is judged.
    pub(crate) fn disregard_pods(&mut self) {
        self.measure = None;
    }

    pub(crate) fn has_pods(&self) -> bool {
        self.measure.is_some()
    }

    /// Whether the last rest had fewer pods than replicas.
    pub(crate) fn has_too_few_pods(&self) -> bool {
        let both = self.measure.zip(self.rest.as_ref());
        both.is_some_and(|(measure, rest)| Some(rest.count(measure.among)) < rest.desired)
    }

    /// It is not raised again, and so not waited for again.
    pub(crate) fn has_reported(&mut self, failure: &Failure) {
        if !failure.is_of_following() {
            self.reported.push(discriminant(failure));
        }
    }

    fn was_reported(&self, failure: &Failure) -> bool {
        self.reported.contains(&discriminant(failure))
    }

    fn starts_from_nothing(&self) -> bool {
        self.measure.is_none()
            && self
                .rest
                .as_ref()
                .is_none_or(|rest| rest.desired == Some(0))
    }

    fn measure(&self, sight: &Sight) -> Option<Measure> {
        if self.starts_from_nothing() {
            return Measure::of(sight);
        }
        // A selector that is lost on the way says nothing of the pods.
        self.measure.map(|measure| match measure.among {
            Among::Selected if sight.count(Among::Selected) == 0 && sight.desired > Some(0) => {
                Measure {
                    among: Among::Owned,
                    is_exact: false,
                }
            }
            _ => measure,
        })
    }

    /// All that keeps `sight` from showing a sound object of `count` replicas.
    pub(crate) fn lapses(&self, count: i64, sight: &Sight) -> Vec<Failure> {
        if sight.desired != Some(count) {
            return vec![Failure::Reverted {
                wrote: count,
                found: sight.desired,
                writers: sight.writers.clone(),
            }];
        }
        let is_behind = self.are_pods_behind(count, sight);
        let of_count = self.count_lapse(count, sight, is_behind);
        let of_selector = selector_lapse(count, sight).or_else(|| {
            let pods = sight.count(Among::Selected);
            let is_said = is_behind || pods < count && of_count.is_some();
            (count > 0 && pods > 0 && pods != count && !is_said).then(|| {
                Failure::SelectsWrongNumber {
                    selector: sight.selector.clone().unwrap_or_default(),
                    pods,
                    desired: count,
                }
            })
        });
        let all = of_count.into_iter().chain(of_selector);
        Vec::from_iter(all.filter(|failure| !self.was_reported(failure)))
    }

    fn are_pods_behind(&self, count: i64, sight: &Sight) -> bool {
        let (Some(measure), Some(rest)) = (self.measure(sight), &self.rest) else {
            return false;
        };
        let (pods, before) = (sight.count(measure.among), rest.count(measure.among));
        match (Some(count).cmp(&rest.desired), measure.is_exact) {
            (std::cmp::Ordering::Greater, true) => pods < count,
            (std::cmp::Ordering::Greater, false) => pods <= before,
            (std::cmp::Ordering::Less, true) => pods > count,
            (std::cmp::Ordering::Less, false) => pods >= before,
            (std::cmp::Ordering::Equal, true) => pods != count,
            (std::cmp::Ordering::Equal, false) => false,
        }
    }

    fn count_lapse(&self, count: i64, sight: &Sight, is_behind: bool) -> Option<Failure> {
        let measure = self.measure(sight);
        let pods = measure.map_or(0, |measure| sight.count(measure.among));
        // Controllers commonly leave a zero out.
        let current = sight.current.unwrap_or(0);
        let is_of_pods = current > count
            && [Among::Selected, Among::Owned]
                .into_iter()
                .any(|it| sight.count(it) == current);
        let counts_pods = Failure::CountsPods {
            current,
            desired: count,
        };
        if current == count {
            let are_selected = measure.is_some_and(|it| it.among == Among::Selected);
            is_behind.then_some(Failure::PodsBehind {
                wrote: count,
                pods,
                are_selected,
            })
        } else if is_of_pods
            && !is_behind
            && (self.rest.is_none() || self.was_reported(&counts_pods))
        {
            Some(counts_pods)
        } else if sight.current.is_none() && pods > 0 && !is_behind {
            Some(Failure::CountUnwritten { pods })
        } else if self.rest.is_none() {
            Some(Failure::NeverSettles {
                desired: count,
                current,
                pods,
            })
        } else {
            Some(Failure::CountBehind {
                wrote: count,
                current,
            })
        }
    }

    /// How many replicas the pods of `sight` amount to, if that is more than at the last rest.
    pub(crate) fn risen_to(&self, count: i64, sight: &Sight) -> Option<i64> {
        let (among, rest) = (self.measure?.among, self.rest.as_ref()?);
        let from = rest.desired?;
        let replicas = sight
            .count(among)
            .saturating_mul(from)
            .checked_div(rest.count(among))?;
        (replicas > from).then_some(replicas.min(count))
    }

    /// The failure that `sight` shows, if the count rises only once its pods are ready.
    pub(crate) fn leaves_out_unready(&self, count: i64, sight: &Sight) -> Option<Failure> {
        let among = self.measure?.among;
        let current = sight.current?;
        (current < self.risen_to(count, sight)? && !sight.are_all_ready()).then(|| {
            Failure::CountsReady {
                current,
                pods: sight.count(among),
                ready: size(sight.among(among).filter(|pod| pod.is_ready).count()),
            }
        })
    }

    /// What was seen, for a step's record.
    pub(crate) fn describe(&self, sight: &Sight) -> String {
        let current = format!("the current count is {}", sight.current.unwrap_or(0));
        match self
            .measure(sight)
            .map(|it| (it.among, counted(sight.count(it.among), "pod")))
        {
            Some((Among::Selected, pods)) => format!("{current}, and the selector matches {pods}"),
            Some((Among::Owned, pods)) => format!("{current}, and it has {pods}"),
            None => format!("{current}; pods were not checked"),
        }
    }
}

fn selector_lapse(count: i64, sight: &Sight) -> Option<Failure> {
    // At zero no consumer looks for pods.
    let selector = sight.selector.clone().filter(|_| count > 0)?;
    let own = sight.among(Among::Owned).next();
    if selector.is_empty() {
        return own.map(|_| Failure::SelectorEmpty {
            pods: sight.count(Among::Owned),
        });
    }
    if let Err(error) = Selector::parse_for_scale(&selector) {
        return Some(Failure::SelectorInvalid {
            text: selector,
            error,
        });
    }
    let mut others = sight.pods.iter().filter_map(|pod| match &pod.owner {
        Owner::Sibling(other) => Some(other),
        _ => None,
    });
    if let Some(other) = others.next() {
        let pods = 1 + size(others.filter(|it| *it == other).count());
        return Some(Failure::SelectsOthers {
            selector,
            pods,
            other: other.clone(),
        });
    }
    own.filter(|_| sight.count(Among::Selected) == 0)
        .map(|pod| Failure::SelectsNothing {
            selector,
            pod: pod.name.clone(),
            labels: pod.labels.clone(),
        })
}

/// For how long nothing may change before these lapses are taken as final. `None` where the
/// operator may only be slow, and so gets all its time.
pub(crate) fn final_after(lapses: &[Failure]) -> Option<Duration> {
    let seconds = lapses.iter().map(|failure| match failure {
        _ if failure.is_an_absence() => None,
        Failure::Reverted { .. } => Some(0),
        Failure::SelectorInvalid { .. } | Failure::SelectsOthers { .. } => Some(2),
        _ => Some(5),
    });
    let longest = seconds.collect::<Option<Vec<u64>>>()?.into_iter().max();
    // An operator works in several writes, and the first may happen to look right.
    Some(longest.map_or(Duration::from_millis(500), Duration::from_secs))
}
