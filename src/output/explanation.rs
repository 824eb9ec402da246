//! The chain as a checklist.

use super::terminal::plain;
use super::{Style, layout};
use crate::analysis::diagnose::{Explanation, State};

pub(crate) fn render(explanation: &Explanation, style: Style) -> String {
    if explanation.chain.is_empty() {
        return String::new();
    }
    let mut blocks = vec![
        lines([explanation.subject.to_string()], style),
        checklist(explanation, style),
        quoted_conditions(explanation, style),
    ];
    blocks.push(lines(
        explanation
            .not_checked
            .iter()
            .map(|gap| format!("not checked: {}: {}", gap.what, gap.reason)),
        style,
    ));
    blocks.push(lines([explanation.conclusion.clone()], style));
    let fixes = explanation.fixes.iter().zip(1..).flat_map(|(fix, number)| {
        let command = fix
            .command
            .iter()
            .map(|command| format!("     {}\n", plain(command)));
        std::iter::once(layout::paragraph(
            &format!("  {number}. For {}: {}", fix.fix_by, fix.help),
            style,
        ))
        .chain(command)
    });
    blocks.push(String::from_iter(
        (!explanation.fixes.is_empty())
            .then(|| "Fixes, in order:\n".to_owned())
            .into_iter()
            .chain(fixes),
    ));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

fn checklist(explanation: &Explanation, style: Style) -> String {
    let first_broken = explanation
        .chain
        .iter()
        .position(|step| step.state == State::Broken);
    let mut rows = Vec::new();
    for (index, step) in explanation.chain.iter().enumerate() {
        let state = match step.state {
            State::Ok => "ok",
            State::Note => "note",
            State::Warning => "warning",
            State::Broken => "BROKEN",
            State::NotChecked => "not checked",
            State::NotReached => "not reached",
            State::NotNeeded => "not needed",
        };
        let mut said = std::iter::once(&step.detail)
            .filter(|detail| !detail.is_empty())
            .chain(&step.faults)
            .cloned();
        let pointer = if first_broken == Some(index) {
            "->"
        } else {
            ""
        };
        rows.push(vec![
            pointer.to_owned(),
            state.to_owned(),
            step.link.title().to_owned(),
            said.next().unwrap_or_default(),
        ]);
        rows.extend(said.map(|more| vec![String::new(), String::new(), String::new(), more]));
    }
    layout::columns(&rows, style)
}

fn quoted_conditions(explanation: &Explanation, style: Style) -> String {
    let by_holder = explanation
        .conditions
        .chunk_by(|a, b| a.of == b.of)
        .flat_map(|quotes| {
            let heading = quotes
                .first()
                .map(|quote| format!("{}/{} says:", quote.of.kind, quote.of.name));
            heading.into_iter().chain(quotes.iter().flat_map(|quote| {
                let condition = &quote.condition;
                let stale = quote.stale.then_some(
                    "it is left from an earlier sync; the present state does not bear it out",
                );
                let remarks = [
                    ("answers", quote.answers),
                    ("means", quote.meaning),
                    ("stale", stale),
                ];
                let remarks = remarks
                    .into_iter()
                    .filter_map(|(label, remark)| Some(format!("    {label}: {}", remark?)));
                std::iter::once(format!(
                    "  {}={} {}: {}",
                    condition.kind, condition.status, condition.reason, condition.message
                ))
                .chain(remarks)
            }))
        });
    lines(by_holder, style)
}

fn lines(lines: impl IntoIterator<Item = String>, style: Style) -> String {
    lines
        .into_iter()
        .map(|line| layout::paragraph(&line, style))
        .collect()
}
