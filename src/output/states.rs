//! One row for each autoscaler and PDB.

use super::markdown::{escaped, grid, section};
use super::{Style, layout};
use crate::analysis::model::{ConsumerRow, Problem, Report, RuleId, State, Subject};

/// A heading, then one line of cells for each row.
pub(super) fn cells(rows: &[ConsumerRow]) -> Vec<Vec<String>> {
    let has_context = rows.iter().any(|row| row.context.is_some());
    let heading = ["CONTEXT", "NAMESPACE", "NAME", "TARGET", "STATE", "CAUSE"].map(str::to_owned);
    let lines = rows.iter().map(|row| {
        let or_none = |cell: Option<String>| cell.unwrap_or("-".to_owned());
        [
            or_none(row.context.as_deref().map(str::to_owned)),
            or_none(row.subject.namespace.clone()),
            row.subject.short(),
            or_none(row.target.as_ref().map(Subject::short)),
            row.answer.state.to_string(),
            or_none(row.answer.cause.as_ref().map(RuleId::to_string)),
        ]
    });
    std::iter::once(heading)
        .chain(lines)
        .map(|line| line.into_iter().skip(usize::from(!has_context)).collect())
        .collect()
}

/// "3 autoscalers and PDBs (1 failing, 2 ok)".
pub(super) fn tally(rows: &[ConsumerRow]) -> String {
    let counts = State::WORST_FIRST.map(|state| {
        (
            rows.iter().filter(|row| row.answer.state == state).count(),
            state,
        )
    });
    let counts = Vec::from_iter(
        counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, state)| format!("{count} {state}")),
    );
    match rows.len() {
        0 => "no autoscaler or PDB was found".to_owned(),
        all => format!("{} ({})", how_many(all), counts.join(", ")),
    }
}

pub(crate) fn how_many(consumers: usize) -> String {
    match consumers {
        1 => "1 autoscaler or PDB".to_owned(),
        _ => format!("{consumers} autoscalers and PDBs"),
    }
}

/// The answer of each row that is not `ok`.
fn answers(report: &Report) -> impl Iterator<Item = String> {
    let rows = report
        .consumers
        .iter()
        .filter(|row| row.answer.state != State::Ok);
    rows.map(|row| match &row.subject.namespace {
        Some(namespace) => format!("In {namespace}, {}", row.answer.headline(&row.subject)),
        None => row.answer.headline(&row.subject),
    })
}

fn gaps(report: &Report) -> impl Iterator<Item = String> {
    report
        .not_checked
        .iter()
        .map(|gap| format!("{}: {}", gap.what, gap.reason))
}

pub(crate) fn text(report: &Report, style: Style) -> String {
    let rows = &report.consumers;
    let paragraphs = |lines: &mut dyn Iterator<Item = String>| {
        String::from_iter(lines.map(|line| layout::paragraph(&line, style)))
    };
    let table = if rows.is_empty() {
        String::new()
    } else {
        layout::columns(&cells(rows), style)
    };
    let summary = Some(tally(rows)).filter(|_| !rows.is_empty() || report.problems.is_empty());
    let blocks = [
        table,
        paragraphs(&mut answers(report)),
        paragraphs(&mut gaps(report).map(|gap| format!("not checked: {gap}"))),
        paragraphs(&mut summary.into_iter()),
    ];
    Vec::from_iter(blocks.into_iter().filter(|block| !block.is_empty())).join("\n")
}

pub(crate) fn markdown(report: &Report) -> String {
    let item = |line: String| format!("- {}\n", escaped(&line));
    let table =
        (!report.consumers.is_empty()).then(|| format!("\n{}", grid(&cells(&report.consumers))));
    std::iter::once(format!("## scalecheck\n\n{}\n", tally(&report.consumers)))
        .chain(table)
        .chain(section("Answers", answers(report).map(item)))
        .chain(section("Not checked", gaps(report).map(item)))
        .chain(section(
            "Problems",
            report.problems.iter().map(Problem::to_string).map(item),
        ))
        .collect()
}
