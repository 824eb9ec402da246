//! What an HPA would make of a multiple of its present load.

use super::limits::Strain;
use super::timeline::{Part, Pressure, Rest, SYNC, rest};
use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::model::{Forecast, Goal, LimitKind, counted, span};

/// A climb that takes this many seconds is slow, if the defaults would take half the time or less.
const SLOW: i64 = 120;

pub(crate) struct Outlook {
    pub(crate) forecast: Forecast,
    /// The count that it starts from.
    from: i64,
    /// What stops it short of its need.
    pub(crate) stopped_by: Option<LimitKind>,
    /// The seconds that it would take with no `behavior`, if its own makes it slow.
    pub(crate) by_default: Option<i64>,
    /// A container that is at its limit in the end, while the HPA is content, and the resource.
    pub(crate) saturated: Option<(String, String)>,
    /// Whether it is sure of the room for that.
    has_room: bool,
}

impl<'a> Context<'a> {
    /// `None` without `--load`, and for an HPA that has no values or no replica.
    pub(crate) fn outlook(&self, target: &ScaleTarget<'a>) -> Option<Outlook> {
        let factor = self.expected.load?;
        let decision = self.decision(target).filter(|it| it.count > 0)?;
        let (hpa, from) = (decision.hpa, decision.count);
        let behavior = hpa.options().behavior.as_ref();
        let pod = target.object().and_then(|it| self.next_pod(it).ok());
        let strains = self.strains(target);
        let pressures = Vec::from_iter(decision.proposals().map(|it| {
            let strain = strains
                .iter()
                .find(|of| std::ptr::eq(of.thresholds.metric, it.metric));
            let cap = pod.as_ref().and_then(|pod| it.metric.cap(&pod.spec));
            let cap = cap.map_or(f64::INFINITY, |cap| cap.0 as f64);
            Pressure {
                metric: it.metric,
                load: factor.of(it.load),
                parts: strain
                    .and_then(parts)
                    .unwrap_or(vec![Part { cap, ..Part::WHOLE }]),
            }
        }));
        let uncapped = pressures.iter().map(|it| Pressure {
            parts: vec![Part::WHOLE],
            ..*it
        });
        let needs = uncapped
            .filter_map(|it| it.calls_for(from, behavior))
            .max()?;

        let (minimum, maximum) = (hpa.minimum.as_ref()?.value, hpa.maximum.as_ref()?);
        let reach = self.reach(target);
        let most = reach.and_then(|it| it.most).unwrap_or(maximum.value);
        let run = |behavior| rest(&pressures, from, minimum.min(most)..=most, behavior);
        let Rest { count, seconds } = run(behavior);
        let limit = match reach.and_then(|it| it.limit()) {
            Some(limit) => limit.kind.map(|kind| (kind, limit.words.clone())),
            None => Some((LimitKind::Maximum, format!("{} is {most}", maximum.key))),
        };
        let (stopped_by, ceiling) = limit.filter(|_| count == most && needs > most).unzip();
        let by_default = run(None).seconds.filter(|&quicker| {
            count > from && seconds.is_none_or(|own| own >= SLOW.max(2 * quicker))
        });

        let saturated = pressures
            .iter()
            .filter(|_| stopped_by.is_none() && seconds.is_some());
        let mut saturated = saturated
            .filter_map(|it| Some((it.saturated(count)?.to_owned(), it.metric.name.clone())));

        let has_memory = decision.proposals().any(|it| it.metric.name == "memory");
        let assumes = [
            Some("each metric follows the load, and the replicas share it evenly".to_owned()),
            has_memory.then(|| "memory does so too, which it often does not".to_owned()),
            Some(format!(
                "the load comes at once, the HPA syncs every {SYNC} s, and a new pod works at once"
            )),
        ];
        Some(Outlook {
            forecast: Forecast {
                factor,
                needs,
                at_least: decision.proposals().any(|it| it.is_floor),
                reaches: count,
                seconds,
                ceiling,
                assumes: assumes.into_iter().flatten().collect(),
            },
            from,
            stopped_by,
            by_default,
            saturated: saturated.next(),
            has_room: count <= from || reach.is_some_and(|it| it.least >= count),
        })
    }
}

/// Each container's part in a metric, by the samples.
fn parts<'a>(strain: &Strain<'a>) -> Option<Vec<Part<'a>>> {
    let (metric, containers) = (strain.thresholds.metric, strain.pods.first()?);
    let used = |only: Option<&str>| {
        let all = strain.pods.iter().flatten();
        all.filter(|it| only.is_none_or(|name| name == it.container))
            .map(|it| it.used as f64)
            .sum::<f64>()
    };
    let whole = Some(used(None)).filter(|&it| it > 0.0)?;
    let scale = match metric.goal {
        Goal::Utilization => {
            100_000.0
                / containers
                    .first()?
                    .pod
                    .spec
                    .request(&metric.name, metric.container())? as f64
        }
        _ => 1.0,
    };
    let each = containers.iter().map(|it| Part {
        container: Some(it.container),
        share: used(Some(it.container)) / whole,
        cap: it.limit.map_or(f64::INFINITY, |limit| limit as f64 * scale),
    });
    Some(each.collect())
}

impl Outlook {
    /// "at 3x the load it needs 6 replicas, and gets there in about 30 s". It leaves the ceiling out.
    pub(crate) fn words(&self) -> String {
        let Forecast {
            factor,
            needs,
            reaches,
            ..
        } = self.forecast;
        let at_least = if self.forecast.at_least {
            "at least "
        } else {
            ""
        };
        let time = match self.forecast.seconds {
            Some(seconds) => format!("about {}", span(seconds)),
            None => "more than a day".to_owned(),
        };
        let outcome = match self.stopped_by {
            _ if reaches == self.from => format!("stays at {reaches}"),
            Some(_) => format!("stops at {reaches} after {time}"),
            None if reaches == needs || self.forecast.seconds.is_none() => {
                format!("gets there in {time}")
            }
            None if reaches < needs && self.saturated.is_none() => {
                format!("settles at {reaches}, within its tolerance, in {time}")
            }
            None => format!("settles at {reaches} in {time}"),
        };
        let needs = counted(needs, "replica");
        let proviso = if self.has_room {
            ""
        } else {
            " if nothing else stops it"
        };
        format!("at {factor} the load it needs {at_least}{needs}, and {outcome}{proviso}")
    }
}
