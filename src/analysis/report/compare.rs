//! Before beside after.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::baseline::also_in;

use super::hazards::{DeadPaths, Hazard, Versions, dead_paths, hazards};
use super::retuning::{Retuning, retunings};
use crate::analysis::model::{
    Report, ReportedFinding, SCHEMA_VERSION, TypeRow, Verdict, paired, version_priority,
};
use crate::analysis::rules;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Comparison<'r> {
    schema_version: u64,
    pub(crate) types: Vec<Change<'r>>,
    pub(crate) consumers: Vec<Retuning<'r>>,
    #[serde(rename = "mended")]
    pub(crate) fixed: Vec<&'r ReportedFinding>,
    pub(crate) new: Vec<&'r ReportedFinding>,
    /// Findings that are gone only because their type could not be judged afterwards.
    pub(crate) not_checked: Vec<&'r ReportedFinding>,
    pub(crate) hazards: Vec<Hazard<'r>>,
    /// What was not judged on a side, and so not compared.
    pub(crate) left_out: Vec<LeftOut<'r>>,
    #[serde(skip)]
    pub(crate) sides: [(Side, &'r Report); 2],
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Side {
    Before,
    After,
}

#[derive(Debug, Serialize)]
pub(crate) struct LeftOut<'r> {
    side: Side,
    what: String,
    reason: &'r str,
}

/// One version on both sides. A side is `None` when it has no row for the version.
#[derive(Debug, Serialize)]
pub(crate) struct Change<'r> {
    pub(crate) crd: &'r str,
    pub(crate) version: &'r str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) context: Option<&'r str>,
    pub(crate) before: Option<Verdict>,
    pub(crate) after: Option<Verdict>,
}

/// The rows of one CRD, in the order of their files.
type Rows<'r> = Vec<&'r TypeRow>;

fn by_crd(report: &Report) -> BTreeMap<(Option<&str>, &str), Rows<'_>> {
    let mut crds: BTreeMap<_, Rows<'_>> = BTreeMap::new();
    for row in report.judged_rows() {
        crds.entry((row.context.as_deref(), row.crd.as_str()))
            .or_default()
            .push(row);
    }
    crds
}

fn versions<'r>(rows: &[&'r TypeRow]) -> Versions<'r> {
    let weight = |row: &TypeRow| (row.verdict.declares_scale(), row.verdict);
    let mut versions = Versions::new();
    for &row in rows {
        let kept = versions.entry(&row.version).or_insert(row);
        if weight(row) > weight(kept) {
            *kept = row;
        }
    }
    versions
}

fn copies<'r>(rows: &[&'r TypeRow]) -> (Vec<&'r str>, Vec<Versions<'r>>) {
    let file = |row: &'r TypeRow| row.location.as_ref().map_or("", |at| &*at.file);
    let copies = rows.chunk_by(|a, b| file(a) == file(b));
    copies
        .filter_map(|rows| Some((file(rows.first()?), versions(rows))))
        .unzip()
}

/// The hazards of single copies, which the others would hide. A saved report has no row for a copy
/// without scale, so there one that is gone may have lost it.
fn hazards_of_copies<'r>(
    dead: &DeadPaths<'_>,
    old: &Rows<'r>,
    new: &Rows<'r>,
    is_saved: bool,
) -> Vec<Hazard<'r>> {
    let ((old_files, old), (new_files, new)) = (copies(old), copies(new));
    let partners: HashMap<usize, usize> = paired(&old_files, &new_files).into_iter().collect();
    let none = Versions::new();
    let of_copy = |(index, (file, before)): (usize, (&'r str, &Versions<'r>))| {
        let (file, after) = match partners.get(&index) {
            Some(&partner) => (*new_files.get(partner)?, new.get(partner)?),
            None => is_saved.then_some((file, &none))?,
        };
        Some(
            hazards(dead, before, after)
                .into_iter()
                .map(move |hazard| hazard.in_file(file)),
        )
    };
    old_files
        .iter()
        .copied()
        .zip(&old)
        .enumerate()
        .filter_map(of_copy)
        .flatten()
        .collect()
}

/// Whether a report has read all that the other has, so that what it lacks is not there.
fn is_whole(report: &Report, other: &Report) -> bool {
    let unjudged = |it: &Report| {
        let unrendered = it
            .summary
            .files
            .map(|files| files.unrendered)
            .unwrap_or_default();
        let gaps = it.not_checked.iter().filter(|gap| !gap.is_optional).count();
        (gaps, unrendered.autoscalers + unrendered.pdbs)
    };
    let (own, its) = (unjudged(report), unjudged(other));
    // A report of the first releases has no rows.
    let has_rows = report.summary.consumers == 0 || !report.consumers.is_empty();
    report.problems.is_empty() && has_rows && own.0 <= its.0 && own.1 <= its.1
}

impl<'r> Comparison<'r> {
    /// `is_saved` is whether `after` is a saved report.
    pub(crate) fn new(before: &'r Report, after: &'r Report, is_saved: bool) -> Self {
        let dead = dead_paths(before);
        let (old, new, none) = (by_crd(before), by_crd(after), Rows::new());
        let (mut types, mut found) = (Vec::new(), Vec::new());
        for key @ &(context, crd) in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let (old_rows, new_rows) =
                (old.get(key).unwrap_or(&none), new.get(key).unwrap_or(&none));
            let (old, new) = (&versions(old_rows), &versions(new_rows));
            let mut own = hazards(&dead, old, new);
            let mut hidden = hazards_of_copies(&dead, old_rows, new_rows, is_saved);
            hidden.retain(|hazard| !own.iter().any(|other| other.is_like(hazard)));
            let lost: BTreeSet<&str> = hidden
                .iter()
                .filter(|hazard| hazard.removes_scale())
                .map(|hazard| hazard.version)
                .collect();
            own.extend(hidden);
            let mut versions: Vec<&str> = old.keys().chain(new.keys()).copied().collect();
            versions.sort_by_key(|version| version_priority(version));
            versions.dedup();
            let verdict = |rows: &Versions<'_>, version| rows.get(version).map(|row| row.verdict);
            types.extend(versions.into_iter().map(|version| Change {
                crd,
                version,
                context,
                before: verdict(old, version),
                after:
                    verdict(new, version).max(lost.contains(version).then_some(Verdict::Noscale)),
            }));
            found.extend(own);
        }
        let arrived = after
            .findings
            .iter()
            .zip(also_in(&after.findings, &before.findings));
        let remaining: BTreeSet<_> = after
            .findings
            .iter()
            .chain(&after.ignored)
            .map(ReportedFinding::identity)
            .collect();
        let has_more_gaps = after.gaps().count() > before.gaps().count();
        let subjects = after.consumers.iter().map(|it| &it.subject);
        let judged = BTreeSet::from_iter(subjects);
        let is_unjudged = |finding: &&ReportedFinding| {
            if !is_saved && rules::position(&finding.rule).is_none() {
                return true;
            }
            let rows = finding
                .crd
                .as_deref()
                .and_then(|crd| new.get(&(finding.context.as_deref(), crd)));
            let may_be_hidden = has_more_gaps && !judged.contains(&finding.subject);
            rows.map_or(!after.problems.is_empty() || may_be_hidden, |rows| {
                rows.iter().all(|row| row.verdict == Verdict::Unknown)
            })
        };
        let (not_checked, fixed) = before
            .findings
            .iter()
            .filter(|finding| !remaining.contains(&finding.identity()))
            .partition(is_unjudged);
        let new = arrived
            .filter(|(_, known)| !known)
            .map(|(finding, _)| finding)
            .collect();
        let sides = [(Side::Before, before), (Side::After, after)];
        let left_out = sides.iter().flat_map(|&(side, report)| {
            report
                .gaps()
                .map(move |(what, reason)| LeftOut { side, what, reason })
        });
        Self {
            schema_version: SCHEMA_VERSION,
            left_out: left_out.collect(),
            sides,
            types,
            consumers: retunings(
                before,
                after,
                [is_whole(before, after), is_whole(after, before)],
            ),
            fixed,
            new,
            not_checked,
            hazards: found,
        }
    }
}
