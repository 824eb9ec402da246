//! Before beside after, as a document.

use super::document::{Block, Detail, Document, Form, Lead, Summary};
use super::{Style, table};
use crate::analysis::model::{ReportedFinding, Verdict, counted};
use crate::analysis::report::{Aspect, Comparison, Retuning, Side};

/// A heading, then one line of cells for each version.
fn cells(comparison: &Comparison<'_>) -> Vec<Vec<String>> {
    let in_fleet = comparison
        .types
        .iter()
        .any(|change| change.context.is_some());
    let line = |cells: [&str; 5]| {
        cells
            .into_iter()
            .skip(usize::from(!in_fleet))
            .map(str::to_owned)
            .collect()
    };
    let side = |verdict: Option<Verdict>| verdict.map_or("-", Verdict::as_str);
    let rows = comparison.types.iter().map(|change| {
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

/// A heading, then one line of cells for each thing that differs for an autoscaler or a PDB.
fn retunings(comparison: &Comparison<'_>) -> Vec<Vec<String>> {
    let line = |it: &Retuning<'_>| {
        let places = [it.subject.namespace.as_deref(), it.file, it.context];
        let places = Vec::from_iter(places.into_iter().flatten()).join(", ");
        let name = match places.as_str() {
            "" => it.subject.short(),
            _ => format!("{} ({places})", it.subject.short()),
        };
        let what = it.metric.as_deref().unwrap_or(match it.aspect {
            Aspect::Added => "added",
            Aspect::Removed => "removed",
            Aspect::Replaced => "replaces",
            Aspect::Target => "target",
            Aspect::Range => "range",
            Aspect::Threshold => "threshold",
            Aspect::ScaleUp => "scale-up",
            Aspect::ScaleDown => "scale-down",
            Aspect::Headroom => "headroom",
            Aspect::Evictions => "evictions",
        });
        let [before, after] =
            [&it.before, &it.after].map(|it| it.clone().unwrap_or("-".to_owned()));
        vec![name, what.to_owned(), before, after]
    };
    let heading = ["NAME", "CHANGE", "BEFORE", "AFTER"]
        .map(str::to_owned)
        .into();
    std::iter::once(heading)
        .chain(comparison.consumers.iter().map(line))
        .collect()
}

fn summary(comparison: &Comparison<'_>) -> String {
    let shown = |all: &[&ReportedFinding]| all.iter().filter(|it| it.copy_of.is_none()).count();
    let changes = match comparison
        .sides
        .iter()
        .any(|(_, it)| it.has_judged_anything() || !it.findings.is_empty())
    {
        true => format!(
            "{} fixed, {} new, {}",
            counted(shown(&comparison.fixed), "finding"),
            shown(&comparison.new),
            counted(comparison.hazards.len(), "upgrade hazard")
        ),
        false => "nothing was compared".to_owned(),
    };
    let changes = match comparison.consumers.len() {
        0 => changes,
        count => format!(
            "{changes}, {} to autoscalers and PDBs",
            counted(count, "change")
        ),
    };
    match comparison.left_out.len() {
        0 => changes,
        count => format!("{changes}; {count} left out"),
    }
}

fn left_out_lines(comparison: &Comparison<'_>, style: Style) -> impl Iterator<Item = String> {
    comparison.sides.iter().flat_map(move |(side, report)| {
        let side = match side {
            Side::Before => "before",
            Side::After => "after",
        };
        let gaps = table::folded_gaps(report, style).into_iter();
        gaps.map(move |(what, reason)| format!("{what} ({side}): {reason}"))
    })
}

fn hazard_lines(comparison: &Comparison<'_>) -> impl Iterator<Item = String> {
    comparison.hazards.iter().map(|hazard| {
        let copy = hazard
            .file
            .map(|file| format!(" in {file}"))
            .unwrap_or_default();
        format!(
            "{} {}{copy}: {}",
            hazard.crd, hazard.version, hazard.message
        )
    })
}

pub(crate) fn document<'r>(comparison: &Comparison<'r>, style: Style) -> Document<'r> {
    let findings = |title, detail, all: &[&'r ReportedFinding]| Block::Findings {
        title,
        detail,
        findings: all
            .iter()
            .copied()
            .filter(|finding| style.shows(finding))
            .collect(),
    };
    Document {
        title: "scalecheck diff".to_owned(),
        lead: vec![Lead::Words(summary(comparison))],
        blocks: vec![
            Block::table(Some(cells(comparison))),
            Block::Table {
                title: Some("Autoscalers and PDBs"),
                lines: retunings(comparison),
            },
            findings("Fixed", Detail::Line("fixed"), &comparison.fixed),
            findings(
                "No longer checked",
                Detail::Line("no longer checked"),
                &comparison.not_checked,
            ),
            findings("New", Detail::Whole(Some("new")), &comparison.new),
            Block::list(
                "Upgrade hazards",
                Form::Labelled("upgrade hazard"),
                hazard_lines(comparison),
            ),
            Block::list(
                "Left out",
                Form::Labelled("left out"),
                left_out_lines(comparison, style),
            ),
        ],
        summary: Summary::Last(summary(comparison)),
        problems: Vec::new(),
    }
}
