//! Before beside after.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::baseline::also_in;
use super::hazards::{Hazard, Versions, hazards};
use crate::analysis::model::{Finding, Report, SCHEMA_VERSION, TypeRow, Verdict, version_priority};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Comparison<'r> {
    schema_version: u64,
    pub(crate) types: Vec<Change<'r>>,
    #[serde(rename = "mended")]
    pub(crate) fixed: Vec<&'r Finding>,
    pub(crate) new: Vec<&'r Finding>,
    /// Findings that are gone only because their type could not be judged afterwards.
    pub(crate) not_checked: Vec<&'r Finding>,
    pub(crate) hazards: Vec<Hazard<'r>>,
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

fn by_crd(report: &Report) -> BTreeMap<(Option<&str>, &str), Versions<'_>> {
    let mut crds: BTreeMap<_, Versions<'_>> = BTreeMap::new();
    let weight = |row: &TypeRow| (row.verdict.declares_scale(), row.verdict);
    for row in &report.types {
        let kept = crds
            .entry((row.context.as_deref(), row.crd.as_str()))
            .or_default()
            .entry(&row.version)
            .or_insert(row);
        if weight(row) > weight(kept) {
            *kept = row;
        }
    }
    crds
}

impl<'r> Comparison<'r> {
    pub(crate) fn new(before: &'r Report, after: &'r Report) -> Self {
        let (old, new, none) = (by_crd(before), by_crd(after), Versions::new());
        let (mut types, mut found) = (Vec::new(), Vec::new());
        for key @ &(context, crd) in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let (old, new) = (old.get(key).unwrap_or(&none), new.get(key).unwrap_or(&none));
            let mut versions: Vec<&str> = old.keys().chain(new.keys()).copied().collect();
            versions.sort_by_key(|version| version_priority(version));
            versions.dedup();
            let verdict = |rows: &Versions<'_>, version| rows.get(version).map(|row| row.verdict);
            types.extend(versions.into_iter().map(|version| Change {
                crd,
                version,
                context,
                before: verdict(old, version),
                after: verdict(new, version),
            }));
            found.extend(hazards(before, old, new));
        }
        let arrived = after
            .findings
            .iter()
            .zip(also_in(&after.findings, &before.findings));
        let remaining: BTreeSet<_> = after
            .findings
            .iter()
            .chain(&after.ignored)
            .map(Finding::identity)
            .collect();
        let is_unjudged = |finding: &&Finding| {
            let rows = finding
                .crd
                .as_deref()
                .and_then(|crd| new.get(&(finding.context.as_deref(), crd)));
            rows.map_or(!after.problems.is_empty(), |rows| {
                rows.values().all(|row| row.verdict == Verdict::Unknown)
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
        Self {
            schema_version: SCHEMA_VERSION,
            types,
            fixed,
            new,
            not_checked,
            hazards: found,
        }
    }
}
