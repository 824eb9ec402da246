//! Before beside after.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::hazards::{Hazard, hazards};
use super::{Style, markdown, subject_of, text};
use crate::analysis::model::{Finding, Report, SCHEMA_VERSION, TypeRow, Verdict, version_priority};
use crate::analysis::rules::counted;
use crate::output::terminal::plain;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Comparison<'r> {
    schema_version: u64,
    types: Vec<Change<'r>>,
    #[serde(rename = "mended")]
    fixed: Vec<&'r Finding>,
    pub(crate) new: Vec<&'r Finding>,
    /// Findings that are gone only because their type could not be judged afterwards.
    not_checked: Vec<&'r Finding>,
    hazards: Vec<Hazard<'r>>,
}

/// One version on both sides. A side is `None` when it has no row for the version.
#[derive(Debug, Serialize)]
struct Change<'r> {
    crd: &'r str,
    version: &'r str,
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<&'r str>,
    before: Option<Verdict>,
    after: Option<Verdict>,
}

/// For each of `findings`, whether `others` has it too, at least as severe. Twins count singly.
pub(crate) fn also_in(findings: &[Finding], others: &[Finding]) -> Vec<bool> {
    let mut unclaimed: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for other in others {
        unclaimed
            .entry(other.identity())
            .or_default()
            .push(other.severity);
    }
    let claim = |finding| {
        let finding: &Finding = finding;
        let severities = unclaimed.get_mut(&finding.identity())?;
        let (index, _) = severities
            .iter()
            .enumerate()
            .filter(|(_, severity)| **severity >= finding.severity)
            .min_by_key(|(_, severity)| **severity)?;
        Some(severities.swap_remove(index))
    };
    findings
        .iter()
        .map(claim)
        .map(|claimed| claimed.is_some())
        .collect()
}

/// The rows of one CRD by version. Of several copies of a version, the worst that declares scale
/// counts.
pub(super) type Versions<'r> = BTreeMap<&'r str, &'r TypeRow>;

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

    /// A heading, then one line of cells for each version.
    pub(crate) fn cells(&self) -> Vec<Vec<String>> {
        let in_fleet = self.types.iter().any(|change| change.context.is_some());
        let line = |cells: [&str; 5]| {
            cells
                .into_iter()
                .skip(usize::from(!in_fleet))
                .map(str::to_owned)
                .collect()
        };
        let side = |verdict: Option<Verdict>| verdict.map_or("-", Verdict::as_str);
        let rows = self.types.iter().map(|change| {
            line([
                change.context.unwrap_or_default(),
                change.crd,
                change.version,
                side(change.before),
                side(change.after),
            ])
        });
        std::iter::once(line(["CONTEXT", "CRD", "VERSION", "BEFORE", "AFTER"]))
            .chain(rows)
            .collect()
    }

    fn summary(&self) -> String {
        format!(
            "{} fixed, {} new, {}",
            counted(self.fixed.len(), "finding"),
            self.new.len(),
            counted(self.hazards.len(), "upgrade hazard")
        )
    }

    fn hazard_lines(&self) -> impl Iterator<Item = String> {
        self.hazards
            .iter()
            .map(|hazard| format!("{} {}: {}", hazard.crd, hazard.version, hazard.message))
    }

    pub(crate) fn text(&self, style: Style) -> String {
        let listed = |label: &str, findings: &[&Finding]| -> String {
            let lines = findings.iter().filter(|finding| style.shows(finding));
            lines
                .map(|found| {
                    format!(
                        "{label}: {}[{}] {}\n",
                        found.severity,
                        found.rule,
                        plain(&format!("{}: {}", subject_of(found), found.message))
                    )
                })
                .collect()
        };
        let table = if self.types.is_empty() {
            String::new()
        } else {
            text::columns(&self.cells(), style)
        };
        let mut blocks = vec![
            table,
            listed("fixed", &self.fixed),
            listed("no longer checked", &self.not_checked),
        ];
        let new = text::findings(
            self.new
                .iter()
                .copied()
                .filter(|finding| style.shows(finding)),
            style,
        );
        blocks.extend(new.into_iter().map(|block| format!("new {block}")));
        blocks.push(
            self.hazard_lines()
                .map(|line| format!("upgrade hazard: {}\n", plain(&line)))
                .collect(),
        );
        blocks.push(self.summary() + "\n");
        blocks.retain(|block| !block.is_empty());
        blocks.join("\n")
    }

    pub(crate) fn markdown(&self, style: Style) -> String {
        let listed = |title, findings: &[&Finding]| {
            markdown::section(
                title,
                findings
                    .iter()
                    .copied()
                    .filter(|finding| style.shows(finding))
                    .map(markdown::item),
            )
        };
        let hazards = self
            .hazard_lines()
            .map(|line| format!("- **hazard** {}\n", markdown::escaped(&line)));
        format!(
            "## scalecheck diff\n\n{}\n\n{}",
            self.summary(),
            markdown::grid(&self.cells())
        ) + &listed("Fixed", &self.fixed)
            + &listed("New", &self.new)
            + &listed("No longer checked", &self.not_checked)
            + &markdown::section("Upgrade hazards", hazards)
    }
}
