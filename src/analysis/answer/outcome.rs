//! What is seen from the metrics on: the count that they call for, and what comes of it.

use serde::Serialize;

use super::LinkState;
use super::facts::{Observed, ok};
use super::walk::Walk;
use crate::analysis::context::Context;
use crate::analysis::hpa::{Decision, Hold};
use crate::analysis::model::{Consumer, Direction, Link, ScalePath, count_or_unset, counted};
use crate::analysis::pdb::PdbPods;
use crate::analysis::workload::Replicas;

/// An HPA's arithmetic, for scripts.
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

fn not_needed(reason: &str) -> Observed {
    Some((LinkState::NotNeeded, reason.to_owned()))
}

impl<'a> Walk<'a> {
    pub(super) fn metrics(&self, cx: &Context<'a>) -> Observed {
        let Some(target) = self.driver().or(self.autoscalers.first().copied()) else {
            return not_needed("no autoscaler is involved");
        };
        let is_idle = target
            .scaled(cx)
            .is_some_and(|it| it.count(ScalePath::Spec) == Some(0))
            && target.autoscaler.is_horizontal();
        if !target.autoscaler.uses_metrics() || is_idle {
            return not_needed("no HPA reads them just now");
        }
        let mut conditions = target
            .conditions()
            .filter(|(holder, it)| !cx.is_stale(target, holder, it));
        Some(
            match conditions.find(|(_, it)| it.meaning.vouches_for == Some(Link::Metrics)) {
                Some((holder, condition)) => {
                    let state = if condition.is_true() {
                        LinkState::Ok
                    } else {
                        LinkState::NotChecked
                    };
                    let word = if condition.reason.is_empty() {
                        &condition.kind
                    } else {
                        &condition.reason
                    };
                    let has_no_pod = !condition.is_true()
                        && self.replicas(cx).and_then(|it| it.ready()) == Some(0);
                    let since = if has_no_pod {
                        "; with no ready pod, that says nothing of the metrics API"
                    } else {
                        ""
                    };
                    (state, format!("{} reports {word}{since}", holder.meta))
                }
                None => (
                    LinkState::NotChecked,
                    "no controller has got as far as asking for one".to_owned(),
                ),
            },
        )
    }

    /// The arithmetic behind a link: a line for each metric that has a value, or that of the PDB.
    pub(super) fn workings(&self, cx: &Context<'a>, link: Link) -> Vec<String> {
        match (link, self.guard) {
            (Link::Metrics, _) => {
                let decision = self.driver().and_then(|target| cx.decision(target));
                let proposals = decision
                    .iter()
                    .flat_map(|it| std::iter::once(&it.winner).chain(&it.others));
                proposals.map(|proposal| proposal.working()).collect()
            }
            (Link::Budget, Some(guard)) => Vec::from_iter(guard.budget().map(|it| guard.words(it))),
            _ => Vec::new(),
        }
    }

    pub(super) fn controller(&self) -> Observed {
        let mut conditions = self.driver()?.conditions();
        let (holder, _) = conditions
            .find(|(_, it)| it.is_true() && it.meaning.vouches_for == Some(Link::Controller))?;
        ok(format!("{} reports that it is ready", holder.consumer))
    }

    pub(super) fn count(&self, cx: &Context<'a>) -> Observed {
        let Some(target) = self.driver().filter(|it| it.autoscaler.uses_metrics()) else {
            return not_needed("no HPA asks for one");
        };
        let Some(decision) = cx.decision(target) else {
            let is_idle = target.scaled(cx)?.count(ScalePath::Spec) == Some(0);
            return not_needed("the HPA rests while the count is 0").filter(|_| is_idle);
        };
        let (low, high) = (
            decision.hpa.minimum.as_ref()?.value,
            decision.hpa.maximum.as_ref()?.value,
        );
        let Decision {
            count,
            next,
            winner,
            ..
        } = decision;
        let detail = format!(
            "{next}, from {count}; the metrics call for {}, and the range is {low} to {high}",
            winner.count
        );
        Some(match decision.is_confirmed() {
            true => (LinkState::Ok, detail),
            false => (
                LinkState::NotChecked,
                format!(
                    "{detail}; the HPA asks for {}",
                    count_or_unset(decision.hpa.status().desired_replicas)
                ),
            ),
        })
    }

    fn replicas(&self, cx: &Context<'a>) -> Option<Replicas<'a>> {
        let moves_count = self.consumer.is_none_or(Consumer::is_horizontal);
        cx.replicas(self.scaled.filter(|_| moves_count)?.object)
    }

    pub(super) fn operator(&self, cx: &Context<'a>) -> Observed {
        let replicas = self
            .replicas(cx)
            .filter(|it| it.scaled.object.workload.is_none())?;
        let state = if replicas.current == Some(replicas.desired) {
            LinkState::Ok
        } else {
            LinkState::Note
        };
        Some((
            state,
            format!(
                "the desired count is {}; {}",
                replicas.desired,
                replicas.outcome()
            ),
        ))
    }

    pub(super) fn arrival(&self, cx: &Context<'a>) -> Observed {
        if self.consumer.is_some_and(|it| !it.is_horizontal()) {
            return not_needed("it asks for no pods");
        }
        let replicas = self.replicas(cx)?;
        let Some(ready) = replicas.ready() else {
            return match cx.knows_pods(replicas.meta()) {
                Ok(()) => not_needed("no pod is known to be its own"),
                Err(reason) => Some((LinkState::NotChecked, reason)),
            };
        };
        let state = if ready >= replicas.desired {
            LinkState::Ok
        } else {
            LinkState::Note
        };
        Some((
            state,
            format!(
                "{} for {}",
                counted(ready, "ready pod"),
                counted(replicas.desired, "replica")
            ),
        ))
    }
}

pub(super) fn budget(guard: PdbPods<'_>) -> Observed {
    let budget = guard.budget()?;
    let state = if budget.allowed > 0 {
        LinkState::Ok
    } else {
        LinkState::Note
    };
    Some((state, budget.to_string()))
}
