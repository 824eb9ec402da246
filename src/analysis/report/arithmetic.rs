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
}

impl Arithmetic {
    pub(super) fn of(decision: &Decision<'_>) -> Self {
        let metrics = std::iter::once(&decision.winner).chain(&decision.others);
        Self {
            current: decision.count,
            metrics: metrics
                .map(|it| MetricLine {
                    name: it.metric.name.clone(),
                    value: it.value.as_f64(),
                    target: it.target.as_f64(),
                    calls_for: it.count,
                })
                .collect(),
            calls_for: decision.winner.count,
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
