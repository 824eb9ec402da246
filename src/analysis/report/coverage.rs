//! How many of the autoscalers and PDBs in the input were judged, and why the others were not.

use std::collections::{BTreeMap, HashSet};

use crate::analysis::autoscaler::TargetType;
use crate::analysis::context::Context;
use crate::analysis::model::{Finding, Meta, NotChecked, Severity, reading_order};

/// No more of one file or chart than this are listed by name.
const MOST_NAMED: usize = 200;

#[derive(Default)]
pub(super) struct Coverage {
    pub(super) judged: usize,
    pub(super) unjudged: usize,
    pub(super) gaps: Vec<NotChecked>,
    /// How many there are, by file or chart and by reason.
    counts: BTreeMap<(String, String), usize>,
}

/// The best comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Extent<'a> {
    /// It cannot be read, for lack of what a patch or a chart's user may give.
    Unfinished,
    NoTarget,
    NoPods,
    /// With the reason, if no finding gives it.
    UnknownType(Option<&'a str>),
    Judged,
}

impl Coverage {
    pub(super) fn new(cx: &Context<'_>, findings: &[Finding]) -> Self {
        let faulty = findings.iter().filter(|it| it.severity() > Severity::Note);
        let faulty = faulty.filter_map(|it| {
            Some((
                &*it.span.file.as_ref()?.name,
                &*it.subject.kind,
                &*it.subject.name,
            ))
        });
        let faulty = HashSet::<_>::from_iter(faulty);
        let is_settled = |meta: &Meta| {
            let file = meta.origin.file_name().unwrap_or_default();
            meta.origin.is_stored() || faulty.contains(&(file, &meta.kind.kind, &meta.name))
        };
        let autoscalers = cx.targets.iter().map(|it| {
            let meta = &it.autoscaler.meta;
            let extent = match (&it.type_info, it.object()) {
                (TargetType::Unchecked(_), _) => Extent::UnknownType(it.variable()),
                (TargetType::Other { .. } | TargetType::Missing, None) if !is_settled(meta) => {
                    Extent::NoTarget
                }
                _ => Extent::Judged,
            };
            (meta, extent)
        });
        let pdbs = cx
            .selections
            .iter()
            .flat_map(|it| it.pdbs.iter().map(move |pdb| (&pdb.meta, it)));
        let pdbs = pdbs.map(
            |(meta, it)| match it.pods.is_empty() && it.workloads.is_empty() {
                true if !is_settled(meta) => (meta, Extent::NoPods),
                _ => (meta, Extent::Judged),
            },
        );
        let jobs = cx.inventory.scaled_jobs.iter().map(|it| &it.meta);
        let jobs = jobs
            .filter(|it| !it.origin.is_stored())
            .map(|it| (it, Extent::Judged));
        let decoded = autoscalers.chain(pdbs).chain(jobs);

        // One that is too faulty to be read any further has been judged too.
        let defective = &cx.inventory.defective;
        let places = decoded
            .clone()
            .take_while(|_| !defective.is_empty())
            .map(|(it, _)| reading_order(&it.at));
        let places = HashSet::<_>::from_iter(places);
        let unread = defective
            .iter()
            .map(|it| &it.meta)
            .filter(|it| !places.contains(&reading_order(&it.at)));
        let all = decoded.chain(unread.map(|it| match is_settled(it) {
            true => (it, Extent::Judged),
            false => (it, Extent::Unfinished),
        }));

        let (mut coverage, mut of_charts) = (Self::default(), BTreeMap::new());
        for (meta, extent) in all.filter(|(it, _)| it.origin.purpose().has_own_consumers()) {
            // Each set of values makes the same object once more.
            match cx.rendering_of(meta).filter(|it| it.is_of_a_chart) {
                Some(map) => {
                    let best = of_charts
                        .entry((&map.folder, &meta.kind, &meta.name))
                        .or_insert((meta, extent));
                    best.1 = extent.max(best.1);
                }
                None => coverage.add(cx, meta, extent),
            }
        }
        of_charts
            .into_values()
            .for_each(|(meta, extent)| coverage.add(cx, meta, extent));
        let large = coverage
            .counts
            .iter()
            .filter(|(_, count)| **count > MOST_NAMED);
        coverage.gaps.extend(large.map(|((place, reason), count)| {
            NotChecked::new(
                format!("each of {} more in {place}", count - MOST_NAMED),
                reason,
            )
        }));
        coverage
    }

    fn add(&mut self, cx: &Context<'_>, meta: &Meta, extent: Extent<'_>) {
        let file = meta.origin.file_name().unwrap_or_default();
        let reason = match extent {
            Extent::Judged => return self.judged += 1,
            Extent::UnknownType(reason) => {
                self.unjudged += 1;
                let gap =
                    reason.map(|it| NotChecked::new(format!("the target of {meta} in {file}"), it));
                return self.gaps.extend(gap);
            }
            Extent::Unfinished => "it lacks a field that a patch or further values must give",
            Extent::NoTarget => "its target is not in the input",
            Extent::NoPods => "no workload beside it has the labels that it selects",
        };
        let hint = match cx.builds_of(meta).is_empty()
            || cx.inventory.files.is_some_and(|it| it.unrendered.was_tried)
        {
            true => "",
            false => "; --render may show it",
        };
        self.unjudged += 1;
        let place = cx.rendering_of(meta).map_or(file, |it| &it.folder);
        let reason = format!("{reason}{hint}");
        let count = self
            .counts
            .entry((place.to_owned(), reason.clone()))
            .or_default();
        *count += 1;
        if *count <= MOST_NAMED {
            self.gaps
                .push(NotChecked::new(format!("{meta} in {place}"), reason));
        }
    }
}
