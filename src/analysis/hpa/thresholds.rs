//! The values of a metric at which the count moves. They are searched for with the controller's own
//! sum, so they have its rounding.

use super::decision::Decision;
use super::proposal::Proposal;
use crate::analysis::model::{Behavior, Goal, Metric, Quantity};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Thresholds<'a> {
    pub(crate) metric: &'a Metric,
    /// The highest value that calls for no more.
    pub(crate) grows_above: Quantity,
    /// The highest that calls for fewer.
    pub(crate) shrinks_at: Option<Quantity>,
}

/// The highest number up to `end` for which something holds that holds for all below it too.
fn highest(end: i64, holds: impl Fn(i64) -> bool) -> Option<i64> {
    let (mut low, mut high) = (holds(0).then_some(0)?, end);
    while low < high {
        let middle = high - (high - low) / 2;
        (low, high) = if holds(middle) {
            (middle, high)
        } else {
            (low, middle - 1)
        };
    }
    Some(low)
}

impl<'a> Thresholds<'a> {
    /// For `count` pods that are all ready. `None` if the metric has no target.
    pub(crate) fn new(metric: &'a Metric, count: i64, behavior: Option<&Behavior>) -> Option<Self> {
        let (target, step, count) = (metric.target?.0, metric.step(), count.max(1));
        let calls_for =
            |steps| Proposal::count_for(metric, Quantity(steps * step), count, behavior);
        let tolerance = behavior
            .and_then(|it| it.up.tolerance)
            .map_or(0, |it| it.0 / 1000);
        let end = target.saturating_mul(tolerance.saturating_add(2)) / step;
        let value = |steps| Quantity(steps * step);
        Some(Self {
            metric,
            grows_above: value(highest(end, |it| {
                calls_for(it).is_some_and(|it| it <= count)
            })?),
            shrinks_at: highest(end, |it| calls_for(it).is_some_and(|it| it < count)).map(value),
        })
    }

    fn growing(&self) -> String {
        format!("above {}", self.metric.level(self.grows_above))
    }

    /// "at 40% or less", or "below 27" in place of "at 26.999 or less".
    fn shrinking(&self) -> Option<String> {
        let at = self.shrinks_at?;
        let next = Quantity(at.0.saturating_add(1));
        Some(match self.metric.is_resource() || next.0 % 10 != 0 {
            true => format!("at {} or less", self.metric.level(at)),
            false => format!("below {}", self.metric.level(next)),
        })
    }
}

impl<'a> Decision<'a> {
    /// At the count that the HPA asks for.
    pub(crate) fn thresholds_of(&self, metric: &'a Metric) -> Option<Thresholds<'a>> {
        Thresholds::new(metric, self.next, self.hpa.options().behavior.as_ref())
    }

    /// "it grows above 88%, and shrinks at 40% or less".
    pub(crate) fn what_moves_it(&self) -> Option<String> {
        let all = Vec::from_iter(
            self.proposals()
                .filter_map(|it| self.thresholds_of(it.metric)),
        );
        let named = |of: &Thresholds<'_>, words: String| match all.len() {
            1 => words,
            _ => format!("with {} {words}", of.metric.title()),
        };
        let growing = Vec::from_iter(all.iter().map(|it| named(it, it.growing()))).join(" or ");
        let shrinking = all.iter().map(|it| Some(named(it, it.shrinking()?)));
        let shrinking = shrinking.collect::<Option<Vec<_>>>();
        let can_grow = self.next < self.hpa.maximum.as_ref()?.value;
        let can_shrink = self.next > self.hpa.minimum.as_ref()?.value;
        Some(match (can_grow, shrinking.filter(|_| can_shrink)) {
            _ if all.is_empty() => return None,
            (true, Some(it)) => format!("it grows {growing}, and shrinks {}", it.join(" and ")),
            (false, Some(it)) => format!("it is at its maximum, and shrinks {}", it.join(" and ")),
            (true, None) if can_shrink => format!("it grows {growing}"),
            (true, None) => format!(
                "it rests at its minimum of {}, and grows {growing}",
                self.next
            ),
            (false, None) => format!("its range holds it at {}", self.next),
        })
    }

    /// What to change, where the count stays although the winning metric is off its target.
    pub(crate) fn why_it_stays(&self) -> Option<&'static str> {
        let winner = Some(&self.winner)
            .filter(|it| it.count == self.count && !it.is_floor && it.assumed.is_none())?;
        let can_grow = self.count < self.hpa.maximum.as_ref()?.value;
        let can_shrink = self.count > self.hpa.minimum.as_ref()?.value;
        let is_rounded_up = can_shrink && winner.value < winner.target && !winner.is_tolerated();
        match (&*winner.metric.name, winner.metric.goal) {
            _ if can_grow && winner.value > winner.target && winner.is_tolerated() => {
                Some("to act sooner, lower the target or set behavior.scaleUp.tolerance")
            }
            ("memory", Goal::Utilization) if is_rounded_up => Some(
                "the count is rounded up, and idle pods keep their memory: to shrink sooner, scale on CPU, or raise the target or the request",
            ),
            _ if is_rounded_up => {
                Some("the count is rounded up; a higher target lets it shrink sooner")
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::model::MetricSource;

    fn thresholds(goal: Goal, target: i64, count: i64) -> (String, Option<String>) {
        let metric = Metric {
            source: match goal {
                Goal::Utilization => MetricSource::Resource { container: None },
                _ => MetricSource::External,
            },
            name: "cpu".to_owned(),
            goal,
            target: Quantity::whole(target),
        };
        let found = Thresholds::new(&metric, count, None).unwrap();
        (found.growing(), found.shrinking())
    }

    #[test]
    fn few_pods_shrink_by_the_rounding_and_many_by_the_tolerance() {
        for (goal, target, count, grows, shrinks) in [
            (Goal::Utilization, 60, 3, "above 66%", "at 40% or less"),
            (Goal::Utilization, 80, 20, "above 88%", "at 71% or less"),
            (Goal::Utilization, 95, 2, "above 104%", "at 47% or less"),
            (
                Goal::AverageValue,
                30,
                2,
                "above 33 a replica",
                "at 15 a replica or less",
            ),
            (
                Goal::AverageValue,
                41,
                3,
                "above 45.1 a replica",
                "at 27.333 a replica or less",
            ),
            (Goal::Value, 30, 20, "above 33", "below 27"),
        ] {
            let expected = (grows.to_owned(), Some(shrinks.to_owned()));
            assert_eq!(thresholds(goal, target, count), expected);
        }
    }
}
