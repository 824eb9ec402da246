//! The steps that an HPA takes under a steady load, sync by sync. Numbers go in and come out.

use std::ops::RangeInclusive;

use super::decision::rate_limit;
use super::proposal::Proposal;
use crate::analysis::model::{Behavior, Direction, Metric, Quantity, SelectPolicy};

/// The controller manager's defaults, in seconds: between two syncs, and the window on the way down.
pub(super) const SYNC: i64 = 15;
pub(crate) const DOWNSCALE_WINDOW: i64 = 300;
const LONGEST: i64 = 24 * 3600;

/// A steady load, as one metric sees it.
#[derive(Clone)]
pub(super) struct Pressure<'a> {
    pub(super) metric: &'a Metric,
    /// As a multiple of what one replica should bear.
    pub(super) load: f64,
    pub(super) parts: Vec<Part<'a>>,
}

/// What one container adds to a metric, or all of them together.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub(super) container: Option<&'a str>,
    /// Of the load.
    pub(super) share: f64,
    /// The most that its limit lets it add, in thousandths.
    pub(super) cap: f64,
}

impl Part<'_> {
    pub(super) const WHOLE: Self = Self {
        container: None,
        share: 1.0,
        cap: f64::INFINITY,
    };
}

impl<'a> Pressure<'a> {
    /// The value with no limit, once `count` replicas share the load. In thousandths.
    fn value(&self, count: i64) -> Option<f64> {
        Some(self.load * self.metric.target?.0 as f64 / count.max(1) as f64)
    }

    /// The count that it calls for, once `count` replicas share it.
    pub(super) fn calls_for(&self, count: i64, behavior: Option<&Behavior>) -> Option<i64> {
        let (step, whole) = (self.metric.step(), self.value(count)?);
        let value: f64 = self
            .parts
            .iter()
            .map(|it| it.cap.min(whole * it.share))
            .sum();
        // The nudge undoes what floating point has taken from a whole number.
        let steps = (value / step as f64 * (1.0 + 1e-12)) as i64;
        Proposal::count_for(
            self.metric,
            Quantity(steps.saturating_mul(step)),
            count,
            behavior,
        )
    }

    /// A container that needs more than its limit, with `count` replicas.
    pub(super) fn saturated(&self, count: i64) -> Option<&'a str> {
        let whole = self.value(count)?;
        self.parts
            .iter()
            .find(|it| whole * it.share > it.cap)?
            .container
    }
}

/// Where it comes to rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Rest {
    pub(super) count: i64,
    /// From just after the sync before the load. `None` if it is still on its way after a day.
    pub(super) seconds: Option<i64>,
}

/// It starts from an HPA that has long been content with `count`.
pub(super) fn rest(
    pressures: &[Pressure<'_>],
    mut count: i64,
    range: RangeInclusive<i64>,
    behavior: Option<&Behavior>,
) -> Rest {
    // At each sync so far: what the metrics called for, and the count that it left.
    let (mut past, mut last_step) = (vec![(count, count)], 0);
    let within = |count: i64| count.min(*range.end()).max(*range.start());
    for now in (SYNC..=LONGEST).step_by(SYNC as usize) {
        let each = pressures
            .iter()
            .filter_map(|it| it.calls_for(count, behavior));
        let wanted = each.max().unwrap_or(count);
        // A sync takes a moment, so one of exactly so many seconds ago is outside.
        let syncs_within = |seconds: i64| usize::try_from((seconds - 1) / SYNC).unwrap_or(0);
        let recent = |seconds| {
            past.iter()
                .rev()
                .take(syncs_within(seconds))
                .map(|(it, _)| *it)
        };
        let highest = |seconds| recent(seconds).fold(wanted, i64::max);
        let stable = within(match behavior {
            None => highest(DOWNSCALE_WINDOW),
            Some(Behavior { up, down }) => count
                .max(recent(up.window.unwrap_or(0)).fold(wanted, i64::min))
                .min(highest(down.window.unwrap_or(DOWNSCALE_WINDOW))),
        });
        let is_disabled =
            |way| behavior.is_some_and(|it| it.going(way).select == SelectPolicy::Disabled);
        let way = |to| Direction::between(count, to).filter(|&way| !is_disabled(way));
        if way(within(wanted)).or(way(stable)).is_none() {
            return Rest {
                count,
                seconds: Some(last_step),
            };
        }
        if let Some(way) = way(stable) {
            let before = |seconds| {
                let then = past
                    .iter()
                    .rev()
                    .nth(syncs_within(seconds))
                    .or(past.first());
                then.map_or(count, |(_, count)| *count)
            };
            let limit = rate_limit(behavior, way, count, before).map_or(stable, |(it, _)| it);
            let next = std::cmp::min_by_key(stable, limit, |it| it.abs_diff(count));
            if next != count {
                (count, last_step) = (next, now);
            }
        }
        past.push((wanted, count));
    }
    Rest {
        count,
        seconds: None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::analysis::model::{Goal, MetricSource};

    /// From 2 replicas with a target of 80%.
    fn run(load: f64, cap: Option<i64>, behavior: Value) -> (i64, i64) {
        let metric = Metric {
            source: MetricSource::Resource { container: None },
            name: "cpu".to_owned(),
            goal: Goal::Utilization,
            target: Quantity::whole(80),
        };
        let pressure = Pressure {
            metric: &metric,
            load,
            parts: vec![Part {
                cap: cap.map_or(f64::INFINITY, |it| it as f64 * 1000.0),
                ..Part::WHOLE
            }],
        };
        let behavior = behavior
            .is_object()
            .then(|| super::super::behavior(&behavior));
        let end = rest(&[pressure], 2, 1..=60, behavior.as_ref());
        (end.count, end.seconds.unwrap())
    }

    #[test]
    fn with_no_behavior_it_doubles_at_each_sync_and_remembers_what_it_called_for() {
        assert_eq!(run(34.0, None, Value::Null), (34, 75));
        assert_eq!(run(2.1, None, Value::Null), (2, 0));
        assert_eq!(run(1.0, None, Value::Null), (1, 300));
    }

    #[test]
    fn with_a_behavior_it_stops_once_it_is_within_the_tolerance() {
        assert_eq!(run(26.0, None, json!({})), (24, 45));
    }

    #[test]
    fn a_policy_a_window_and_a_limit_each_slow_it() {
        let policies = json!([{"type": "Pods", "value": 1, "periodSeconds": 60}]);
        assert_eq!(
            run(6.0, None, json!({"scaleUp": {"policies": policies}})),
            (6, 195)
        );
        let window = json!({"scaleUp": {"stabilizationWindowSeconds": 120}});
        assert_eq!(run(6.0, None, window), (6, 120));
        assert_eq!(run(6.0, Some(100), Value::Null), (6, 60));
        assert_eq!(
            run(6.0, None, json!({"scaleUp": {"selectPolicy": "Disabled"}})),
            (2, 0)
        );
    }
}
