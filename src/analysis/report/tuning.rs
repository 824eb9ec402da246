//! How each autoscaler and PDB is set, for a later `diff`.

use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::hpa::{DOWNSCALE_WINDOW, Thresholds};
use crate::analysis::model::{
    Allowance, Direction, Evictions, Goal, Metric, MetricTuning, MetricUnit, Pace, PaceStep,
    Quantity, SelectPolicy, Tuning,
};
use crate::analysis::pdb::PdbPods;

/// With so many pods, rounding no longer decides where the count shrinks.
const MANY: i64 = 1_000_000;

pub(super) fn of_autoscaler<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>) -> Option<Tuning> {
    let (autoscaler, hpa) = (target.autoscaler, target.measurer());
    let (maximum, behavior) = (
        autoscaler.maximum.as_ref()?,
        hpa.options().behavior.as_ref(),
    );
    let has_share = hpa.metrics.iter().any(|it| it.goal == Goal::Utilization);
    let pod = target
        .object()
        .filter(|_| has_share)
        .and_then(|it| cx.next_pod(it).ok());
    let metric = |metric: &Metric| {
        let thresholds = Thresholds::new(metric, MANY, behavior);
        let request = pod.as_ref().filter(|_| metric.goal == Goal::Utilization);
        let request = request.and_then(|it| it.spec.request(&metric.name, metric.container()));
        MetricTuning {
            name: metric.name.clone(),
            container: metric.container().map(str::to_owned),
            unit: match metric.goal {
                Goal::Utilization => MetricUnit::Percent,
                Goal::AverageValue if metric.is_resource() => MetricUnit::Resource,
                Goal::AverageValue => MetricUnit::PerReplica,
                Goal::Value => MetricUnit::Total,
            },
            grows_above_milli: thresholds.map(|it| it.grows_above.0),
            shrinks_below_milli: thresholds
                .and_then(|it| it.shrinks_at?.0.checked_add(metric.step())),
            request_milli: request.map(|it| Quantity::saturating(it).0),
        }
    };
    let pace = |way| {
        let rules = behavior.map(|it| it.going(way));
        let steps = rules.iter().flat_map(|it| &it.policies).map(|it| PaceStep {
            percent: it.is_percent,
            value: it.value,
            period_seconds: it.period,
        });
        let mut policies = Vec::from_iter(steps);
        policies.sort();
        // To go all the way down at once is what it does with no policy.
        policies.retain(|it| {
            way == Direction::Up
                || !it.percent
                || it.value < 100
                || rules.is_some_and(|it| it.policies.len() > 1)
        });
        let (select, default) = (
            rules.map(|it| it.select),
            DOWNSCALE_WINDOW * i64::from(way == Direction::Down),
        );
        Pace {
            disabled: select == Some(SelectPolicy::Disabled) || autoscaler.is_paused_going(way),
            window_seconds: rules.and_then(|it| it.window).unwrap_or(default),
            takes_least: select == Some(SelectPolicy::Min) && policies.len() > 1,
            policies,
        }
    };
    Some(Tuning {
        minimum: autoscaler.lowest().map(|it| it.value),
        maximum: Some(maximum.value),
        metrics: hpa.metrics.iter().map(metric).collect(),
        scale_up: Some(pace(Direction::Up)),
        scale_down: Some(pace(Direction::Down)),
        evictions: None,
    })
}

/// `pods` are the fewest that its workloads run.
pub(super) fn of_pdb(PdbPods { pdb, .. }: PdbPods<'_>, pods: Option<i64>) -> Tuning {
    let (min_available, max_unavailable) = match pdb.allowance.as_ref().map(|it| it.value) {
        Some(Allowance::MinAvailable(share)) => (share.written(), None),
        Some(Allowance::MaxUnavailable(share)) => (None, share.written()),
        None => (None, None),
    };
    Tuning {
        evictions: Some(Evictions {
            min_available,
            max_unavailable,
            pods,
            allowed: pods.and_then(|pods| Some(pdb.budget(pods, pods)?.allowed)),
        }),
        ..Tuning::default()
    }
}
