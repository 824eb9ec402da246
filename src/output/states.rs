//! One row for each autoscaler and PDB.

use super::document::{Block, Document, Form, Lead, Summary};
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

pub(crate) fn document(report: &Report) -> Document<'_> {
    let rows = &report.consumers;
    let has_news = !rows.is_empty() || report.problems.is_empty();
    Document {
        title: "scalecheck".to_owned(),
        lead: vec![Lead::Words(tally(rows))],
        blocks: vec![
            Block::table(Some(cells(rows))),
            Block::list("Answers", Form::Bare, answers(report)),
            Block::not_checked(report.not_checked.iter().map(|it| (&it.what, &it.reason))),
        ],
        summary: if has_news {
            Summary::Last(tally(rows))
        } else {
            Summary::None
        },
        problems: report.problems.iter().map(Problem::to_string).collect(),
    }
}
