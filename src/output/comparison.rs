//! Before beside after, as text and as Markdown.

use super::{Style, layout, markdown, subject_of, table, text};
use crate::analysis::model::{ReportedFinding, Verdict, counted};
use crate::analysis::report::{Comparison, Side};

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

pub(crate) fn as_text(comparison: &Comparison<'_>, style: Style) -> String {
    let listed = |label: &str, findings: &[&ReportedFinding]| -> String {
        let lines = findings.iter().filter(|finding| style.shows(finding));
        lines
            .map(|found| {
                layout::paragraph(
                    &format!(
                        "{label}: {}[{}] {}: {}",
                        found.severity,
                        found.rule,
                        subject_of(found),
                        found.message
                    ),
                    style,
                )
            })
            .collect()
    };
    let table = if comparison.types.is_empty() {
        String::new()
    } else {
        layout::columns(&cells(comparison), style)
    };
    let mut blocks = vec![
        table,
        listed("fixed", &comparison.fixed),
        listed("no longer checked", &comparison.not_checked),
    ];
    let new = text::findings(
        comparison
            .new
            .iter()
            .copied()
            .filter(|finding| style.shows(finding)),
        Style {
            width: style.width.map(|width| width - "new ".len()),
            ..style
        },
    );
    blocks.extend(new.map(|block| format!("new {block}")));
    blocks.push(
        hazard_lines(comparison)
            .map(|line| layout::paragraph(&format!("upgrade hazard: {line}"), style))
            .collect(),
    );
    blocks.push(
        left_out_lines(comparison, style)
            .map(|line| layout::paragraph(&format!("left out: {line}"), style))
            .collect(),
    );
    blocks.push(summary(comparison) + "\n");
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

pub(crate) fn as_markdown(comparison: &Comparison<'_>, style: Style) -> String {
    let listed = |title, findings: &[&ReportedFinding]| {
        String::from_iter(markdown::section(
            title,
            findings
                .iter()
                .copied()
                .filter(|finding| style.shows(finding))
                .map(markdown::item),
        ))
    };
    let hazards =
        hazard_lines(comparison).map(|line| format!("- **hazard** {}\n", markdown::escaped(&line)));
    let left_out =
        left_out_lines(comparison, style).map(|line| format!("- {}\n", markdown::escaped(&line)));
    format!(
        "## scalecheck diff\n\n{}\n\n{}",
        summary(comparison),
        markdown::grid(&cells(comparison))
    ) + &listed("Fixed", &comparison.fixed)
        + &listed("New", &comparison.new)
        + &listed("No longer checked", &comparison.not_checked)
        + &String::from_iter(markdown::section("Upgrade hazards", hazards))
        + &String::from_iter(markdown::section("Left out", left_out))
}
