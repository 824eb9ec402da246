//! One row for each autoscaler and PDB.

use std::collections::BTreeMap;

use super::document::{Block, Document, Form, Lead, Summary};
use crate::analysis::model::{
    ConsumerRow, Headroom, Problem, Report, RuleId, State, Subject, span,
};

/// A heading, then one line of cells for each row. A column that no row has is left out.
pub(super) fn cells(rows: &[ConsumerRow]) -> Vec<Vec<String>> {
    type Cell = fn(&ConsumerRow) -> Option<String>;
    let columns: [(&str, bool, Cell); 10] = [
        ("CONTEXT", false, |row| {
            row.context.as_deref().map(str::to_owned)
        }),
        ("NAMESPACE", true, |row| row.subject.namespace.clone()),
        ("NAME", true, |row| Some(row.subject.short())),
        ("TARGET", true, |row| {
            row.target.as_ref().map(Subject::short)
        }),
        ("STATE", true, |row| Some(row.answer.state.to_string())),
        ("CAUSE", true, |row| {
            row.answer.cause.as_ref().map(RuleId::to_string)
        }),
        ("HEADROOM", false, |row| {
            // Room is no news of one that cannot use it.
            let is_news =
                |it: &&Headroom| row.answer.state != State::Failing || it.most < it.maximum;
            Some(row.headroom.as_deref().filter(is_news)?.to_string())
        }),
        ("NEEDS", false, |row| {
            let load = row.load.as_ref()?;
            Some(format!(
                "{}{}",
                load.needs,
                if load.at_least { " or more" } else { "" }
            ))
        }),
        ("REACHES", false, |row| {
            Some(row.load.as_ref()?.reaches.to_string())
        }),
        ("TAKES", false, |row| match row.load.as_ref()?.seconds {
            Some(0) => None,
            seconds => Some(seconds.map_or("over a day".to_owned(), span)),
        }),
    ];
    let is_shown = |(_, is_always, cell): &(_, bool, Cell)| {
        *is_always || rows.iter().any(|it| cell(it).is_some())
    };
    let columns = Vec::from_iter(columns.into_iter().filter(is_shown));
    let heading = columns.iter().map(|(title, ..)| (*title).to_owned());
    let lines = rows.iter().map(|row| {
        let cells = columns.iter().map(|(.., cell)| cell(row));
        cells.map(|it| it.unwrap_or("-".to_owned())).collect()
    });
    std::iter::once(heading.collect()).chain(lines).collect()
}

/// Where autoscalers that each have room cannot all grow at once.
pub(super) fn together(report: &Report) -> Block<'static> {
    let lines = report.together.iter().map(|it| match &it.context {
        Some(context) => format!("In the context {context}, {}.", it.message),
        None => format!("{}.", it.message),
    });
    Block::list("Together", Form::Bare, lines)
}

/// Why headrooms are ranges, and what the forecasts assume, each said once.
fn caveats(rows: &[ConsumerRow]) -> Vec<String> {
    const MOST: usize = 5;
    let mut doubts: BTreeMap<&str, Vec<&ConsumerRow>> = BTreeMap::new();
    for row in rows.iter().filter(|it| it.answer.state != State::Failing) {
        let first = row.headroom.iter().filter_map(|it| it.doubts.first());
        first.for_each(|doubt| doubts.entry(doubt).or_default().push(row));
    }
    let mut doubts = Vec::from_iter(doubts);
    doubts.sort_by_key(|(_, rows)| std::cmp::Reverse(rows.len()));
    let lines = doubts.iter().take(MOST).map(|(doubt, rows)| {
        let whose = match rows.as_slice() {
            [only] => only.subject.to_string(),
            _ => format!("{} of them", rows.len()),
        };
        format!("For {whose} the headroom is a range: {doubt}.")
    });
    let rest = doubts
        .iter()
        .skip(MOST)
        .map(|(_, rows)| rows.len())
        .sum::<usize>();
    let rest = (rest > 0)
        .then(|| format!("For {rest} more it is a range too; ask about one to learn why."));
    let fullest = rows
        .iter()
        .filter_map(|it| it.load.as_ref())
        .max_by_key(|it| it.assumes.len());
    let assumed = fullest.map(|it| {
        format!(
            "For {} the load, this assumes that {}.",
            it.factor,
            it.assumes.join("; that ")
        )
    });
    lines.chain(rest).chain(assumed).collect()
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
            together(report),
            Block::list("Caveats", Form::Bare, caveats(rows)),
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
