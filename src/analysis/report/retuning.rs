//! What a change does to each autoscaler and PDB: its range, thresholds, pace and evictions.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::analysis::model::{
    ConsumerRow, Evictions, MetricTuning, MetricUnit, Pace, Quantity, RatePolicy, Report, Subject,
    Tuning, counted, paired, resource_title, span,
};

/// One thing that differs for one consumer. A side is `None` where it does not have that.
#[derive(Debug, Serialize)]
pub(crate) struct Retuning<'r> {
    pub(crate) subject: &'r Subject,
    /// Where several files have a consumer of this name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) file: Option<&'r str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) context: Option<&'r str>,
    pub(crate) aspect: Aspect,
    /// The name of the metric, for a threshold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) metric: Option<String>,
    pub(crate) before: Option<String>,
    pub(crate) after: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Aspect {
    Added,
    Removed,
    /// Another autoscaler of the same target has taken its place.
    Replaced,
    Target,
    Range,
    Threshold,
    ScaleUp,
    ScaleDown,
    Headroom,
    Evictions,
}

/// Each aspect of a row in words. A threshold has the title of its metric too.
type Aspects = BTreeMap<(Aspect, Option<String>), String>;

fn by_subject(report: &Report) -> BTreeMap<(Option<&str>, &Subject), Vec<&ConsumerRow>> {
    let mut rows: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for row in &report.consumers {
        rows.entry((row.context.as_deref(), &row.subject))
            .or_default()
            .push(row);
    }
    rows
}

/// `is_whole` is whether a consumer that a side lacks is surely not there.
pub(super) fn retunings<'r>(
    before: &'r Report,
    after: &'r Report,
    is_whole: [bool; 2],
) -> Vec<Retuning<'r>> {
    let (old, new, none) = (by_subject(before), by_subject(after), Vec::new());
    let (mut pairs, mut gone, mut come) = (Vec::new(), Vec::new(), Vec::new());
    let mut has_namesakes = BTreeSet::new();
    for key in BTreeSet::from_iter(old.keys().chain(new.keys())) {
        let [old, new] = [&old, &new].map(|side| side.get(key).unwrap_or(&none));
        let [old_files, new_files] = [old, new].map(|rows| {
            Vec::from_iter(rows.iter().map(|it| it.file.as_deref().unwrap_or_default()))
        });
        let partners = BTreeMap::from_iter(paired(&old_files, &new_files));
        let taken = BTreeSet::from_iter(partners.values().copied());
        for (index, &row) in old.iter().enumerate() {
            match partners.get(&index).and_then(|it| new.get(*it)) {
                Some(&partner) => pairs.push((row, partner)),
                None => gone.push(row),
            }
        }
        let unpaired = new
            .iter()
            .enumerate()
            .filter(|(index, _)| !taken.contains(index));
        come.extend(unpaired.map(|(_, row)| *row));
        has_namesakes.extend((old.len().max(new.len()) > 1).then_some(key.1));
    }
    let change = |row: &'r ConsumerRow, aspect, before, after| Retuning {
        subject: &row.subject,
        file: row
            .file
            .as_deref()
            .filter(|_| has_namesakes.contains(&row.subject)),
        context: row.context.as_deref(),
        aspect,
        metric: None,
        before,
        after,
    };

    let mut changes = Vec::new();
    let job = |row: &'r ConsumerRow| {
        (
            &row.context,
            &row.target,
            row.tuning.as_ref().map(|it| it.maximum.is_some()),
        )
    };
    let mut successors = BTreeMap::<_, Vec<_>>::new();
    come.into_iter()
        .for_each(|row| successors.entry(job(row)).or_default().push(row));
    for row in gone {
        let like = successors
            .get_mut(&job(row))
            .filter(|_| row.target.is_some());
        let other = like.and_then(|rows| {
            let index = rows.iter().position(|it| it.subject != row.subject)?;
            Some(rows.remove(index))
        });
        if let Some(other) = other {
            let [old, new] = [row, other].map(|it| Some(it.subject.short()));
            changes.push(change(other, Aspect::Replaced, old, new));
            pairs.push((row, other));
        } else if is_whole[1] {
            changes.push(change(row, Aspect::Removed, Some(summary(row)), None));
        }
    }
    let added = successors.into_values().flatten().filter(|_| is_whole[0]);
    changes.extend(added.map(|row| change(row, Aspect::Added, None, Some(summary(row)))));
    for (old, new) in pairs {
        let has_room = old.headroom.is_some() && new.headroom.is_some();
        let Some((mut before, mut after)) = aspects(old, has_room).zip(aspects(new, has_room))
        else {
            continue;
        };
        for key in BTreeSet::from_iter(before.keys().chain(after.keys()).cloned()) {
            let (before, after, (aspect, metric)) = (before.remove(&key), after.remove(&key), key);
            if before != after {
                changes.push(Retuning {
                    metric,
                    ..change(new, aspect, before, after)
                });
            }
        }
    }
    changes.sort_by_key(|it| {
        (
            it.context,
            &it.subject.namespace,
            it.subject,
            it.file,
            it.aspect,
        )
    });
    changes
}

fn summary(row: &ConsumerRow) -> String {
    let tuning = row.tuning.as_deref();
    let own = tuning.and_then(|it| range(it).or(it.evictions.as_ref().map(evictions)));
    match (&row.target, own) {
        (Some(target), Some(own)) => format!("{}: {own}", target.short()),
        (target, own) => own
            .or(target.as_ref().map(Subject::short))
            .unwrap_or_default(),
    }
}

/// `None` for a row of a report that does not say how it is set.
fn aspects(row: &ConsumerRow, with_headroom: bool) -> Option<Aspects> {
    let tuning = row.tuning.as_deref()?;
    let headroom = row.headroom.as_ref().filter(|_| with_headroom);
    let single = [
        (Aspect::Target, row.target.as_ref().map(Subject::short)),
        (Aspect::Range, range(tuning)),
        (
            Aspect::ScaleUp,
            tuning
                .scale_up
                .as_ref()
                .map(|it| pace(it, "doubles at each sync")),
        ),
        (
            Aspect::ScaleDown,
            tuning.scale_down.as_ref().map(|it| pace(it, "at once")),
        ),
        (
            Aspect::Headroom,
            headroom.and_then(|it| Some(counted(it.most?, "replica"))),
        ),
        (Aspect::Evictions, tuning.evictions.as_ref().map(evictions)),
    ];
    let single = single
        .into_iter()
        .filter_map(|(aspect, words)| Some(((aspect, None), words?)));
    let mut all = Aspects::from_iter(single);
    for metric in &tuning.metrics {
        let (name, words) = (resource_title(&metric.name), thresholds(metric));
        let title = metric
            .container
            .as_ref()
            .map_or(name.to_owned(), |it| format!("{name} of {it}"));
        let known = all.entry((Aspect::Threshold, Some(title)));
        known
            .and_modify(|it| *it += &format!("; {words}"))
            .or_insert(words);
    }
    Some(all)
}

fn range(tuning: &Tuning) -> Option<String> {
    Some(format!(
        "{} to {} replicas",
        tuning.minimum?, tuning.maximum?
    ))
}

fn thresholds(metric: &MetricTuning) -> String {
    let level = |milli: i64| match metric.unit {
        MetricUnit::Percent => {
            let share = metric.request_milli.map(|request| {
                let amount =
                    Quantity::saturating(i128::from(request) * i128::from(milli) / 100_000);
                format!(" ({} a pod)", amount.of(&metric.name))
            });
            format!("{}%{}", Quantity(milli), share.unwrap_or_default())
        }
        MetricUnit::Resource => Quantity(milli).of(&metric.name) + " a pod",
        MetricUnit::PerReplica => format!("{} a replica", Quantity(milli)),
        MetricUnit::Total => Quantity(milli).to_string(),
    };
    match (metric.grows_above_milli, metric.shrinks_below_milli) {
        (Some(up), Some(down)) => {
            format!("grows above {}, shrinks below {}", level(up), level(down))
        }
        (Some(up), None) => format!("grows above {}", level(up)),
        (None, _) => "its target is not known".to_owned(),
    }
}

/// `plain` is how it moves with no policy.
fn pace(pace: &Pace, plain: &str) -> String {
    let steps = pace.policies.iter().map(|it| {
        let policy = RatePolicy {
            is_percent: it.percent,
            value: it.value,
            period: it.period_seconds,
        };
        policy.words()
    });
    let steps = match Vec::from_iter(steps).as_slice() {
        _ if pace.disabled => return "disabled".to_owned(),
        [] => plain.to_owned(),
        all if pace.takes_least => format!("the least of {}", all.join(" and ")),
        all => all.join(" or "),
    };
    match pace.window_seconds {
        0 => steps,
        seconds => format!("{steps}, after {}", span(seconds)),
    }
}

fn evictions(evictions: &Evictions) -> String {
    let setting = match (&evictions.min_available, &evictions.max_unavailable) {
        (Some(least), _) => format!("minAvailable {least}"),
        (_, Some(most)) => format!("maxUnavailable {most}"),
        _ => "no limit is known".to_owned(),
    };
    match evictions.allowed.zip(evictions.pods) {
        Some((allowed, pods)) => {
            format!("{allowed} of {} at once ({setting})", counted(pods, "pod"))
        }
        None => setting,
    }
}
