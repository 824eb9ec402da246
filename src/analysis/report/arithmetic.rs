//! An HPA's arithmetic, for scripts.

use serde::Serialize;

use crate::analysis::hpa::{Decision, Hold};
use crate::analysis::model::Direction;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Arithmetic {
    /// The count that the HPA found at its last sync.
    current: i64,
    /// The one that wins comes first.
    metrics: Vec<MetricLine>,
    calls_for: i64,
    /// Whether the pods are throttled, so that the load may call for more.
    at_least: bool,
    held_by: Option<&'static str>,
    /// The count that comes of it all.
    desired: i64,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct MetricLine {
    name: String,
    value: f64,
    target: f64,
    calls_for: i64,
    /// At the desired count, the highest value that calls for no more, and the highest that calls for fewer.
    grows_above: Option<f64>,
    shrinks_at: Option<f64>,
}

impl Arithmetic {
    pub(super) fn of(decision: &Decision<'_>) -> Self {
        let metrics = decision
            .proposals()
            .map(|it| (it, decision.thresholds_of(it.metric)));
        Self {
            current: decision.count,
            metrics: metrics
                .map(|(it, thresholds)| MetricLine {
                    name: it.metric.name.clone(),
                    value: it.value.as_f64(),
                    target: it.target.as_f64(),
                    calls_for: it.count,
                    grows_above: thresholds.map(|it| it.grows_above.as_f64()),
                    shrinks_at: thresholds.and_then(|it| Some(it.shrinks_at?.as_f64())),
                })
                .collect(),
            calls_for: decision.winner.count,
            at_least: decision.winner.is_floor,
            held_by: decision.hold.map(|hold| match hold {
                Hold::Range(Direction::Up) => "maximum",
                Hold::Range(Direction::Down) => "minimum",
                Hold::Window(_) => "window",
                Hold::Rate(..) => "rate",
                Hold::Disabled(_) => "disabled",
            }),
            desired: decision.next,
        }
    }
}
