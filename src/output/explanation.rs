//! The answer of `why` for a terminal: the state, the fixes, then the evidence.

use super::terminal::plain;
use super::{Style, layout};
use crate::analysis::answer::{Eviction, EvictionOutcome, LinkState, Step};
use crate::analysis::report::Explanation;

pub(crate) fn render(explanation: &Explanation, style: Style) -> String {
    if !explanation.is_found {
        return String::new();
    }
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
    let saving = explanation
        .save_with
        .iter()
        .map(|command| format!("  {}\n", plain(command)));
    let mut blocks = vec![
        lines([explanation.conclusion.clone()], style),
        under("Fixes, in order:", fixes),
        layout::columns(&checklist(explanation, style), style),
        layout::columns(&evictions(explanation, style), style),
        quoted_conditions(explanation, style),
        lines(
            explanation
                .not_checked
                .iter()
                .map(|gap| format!("not checked: {}: {}", gap.what, gap.reason)),
            style,
        ),
        under(
            "To save all that it needs, run this where the cluster can be reached:",
            saving,
        ),
    ];
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

/// A heading and its lines, or nothing.
fn under(heading: &str, lines: impl Iterator<Item = String>) -> String {
    match String::from_iter(lines) {
        lines if lines.is_empty() => lines,
        lines => format!("{heading}\n{lines}"),
    }
}

/// The steps that say something. A PDB's owners get theirs only where they are at fault.
pub(super) fn shown_steps(explanation: &Explanation, style: Style) -> Vec<&Step> {
    let mut shown: Vec<&Step> = Vec::new();
    for step in explanation
        .chain
        .iter()
        .filter(|step| style.verbose || !step.is_routine)
    {
        if !shown
            .iter()
            .any(|it| (it.link, &it.detail, &it.faults) == (step.link, &step.detail, &step.faults))
        {
            shown.push(step);
        }
    }
    shown
}

pub(super) fn state_of(step: &Step) -> &'static str {
    match step.state {
        LinkState::Ok => "ok",
        LinkState::Note => "note",
        LinkState::Warning => "warning",
        LinkState::Broken => "BROKEN",
        LinkState::NotChecked => "not checked",
        LinkState::NotReached => "not reached",
        LinkState::NotNeeded => "not needed",
    }
}

pub(super) fn said_of(step: &Step) -> impl Iterator<Item = &String> {
    std::iter::once(&step.detail)
        .filter(|detail| !detail.is_empty())
        .chain(&step.more)
        .chain(&step.faults)
}

fn checklist(explanation: &Explanation, style: Style) -> Vec<Vec<String>> {
    let steps = shown_steps(explanation, style);
    let first_broken = steps
        .iter()
        .position(|step| step.state == LinkState::Broken);
    let mut rows = Vec::new();
    for (index, step) in steps.into_iter().enumerate() {
        let mut said = said_of(step).cloned();
        let pointer = if first_broken == Some(index) {
            "->"
        } else {
            ""
        };
        rows.push(vec![
            pointer.to_owned(),
            state_of(step).to_owned(),
            step.link.title().to_owned(),
            said.next().unwrap_or_default(),
        ]);
        rows.extend(said.map(|more| vec![String::new(), String::new(), String::new(), more]));
    }
    rows
}

/// The pods of a node that hold its drain up, under a heading.
pub(super) fn evictions(explanation: &Explanation, style: Style) -> Vec<Vec<String>> {
    let shown = explanation
        .evictions
        .iter()
        .filter(|it| style.verbose || it.outcome > EvictionOutcome::Allowed);
    // Pods that are held alike share a row, unless -v asks for each.
    let mut groups: Vec<(&Eviction, usize)> = Vec::new();
    for it in shown {
        match groups.last_mut() {
            Some((first, more)) if !style.verbose && it.is_held_like(first) => *more += 1,
            _ => groups.push((it, 0)),
        }
    }
    let mut rows = groups
        .into_iter()
        .map(|(it, more)| {
            let outcome = match it.outcome {
                EvictionOutcome::Stays => "stays",
                EvictionOutcome::Allowed => "allowed",
                EvictionOutcome::Waits => "waits",
                EvictionOutcome::NeedsFlag => "needs a flag",
                EvictionOutcome::Unknown => "unknown",
                EvictionOutcome::Refused => "refused",
            };
            vec![
                it.pod.namespace.clone().unwrap_or_default(),
                match more {
                    0 => it.pod.name.clone(),
                    _ => format!("{} and {more} more", it.pod.name),
                },
                outcome.to_owned(),
                it.reason.clone(),
            ]
        })
        .peekable();
    let heading = rows.peek().map(|_| {
        ["NAMESPACE", "POD", "EVICTION", "WHY"]
            .map(str::to_owned)
            .into()
    });
    heading.into_iter().chain(rows).collect()
}

pub(super) const STALE: &str = "it is left from an earlier sync, and no longer holds";

fn quoted_conditions(explanation: &Explanation, style: Style) -> String {
    let by_holder = explanation
        .conditions
        .chunk_by(|a, b| a.of == b.of)
        .flat_map(|quotes| {
            let heading = quotes
                .first()
                .map(|quote| format!("{}/{} says:", quote.of.kind, quote.of.name));
            heading.into_iter().chain(quotes.iter().flat_map(|quote| {
                let answers = quote.answers.filter(|_| style.verbose);
                let remarks = [
                    ("answers", answers),
                    ("means", quote.meaning),
                    ("stale", quote.stale.then_some(STALE)),
                ];
                let remarks = remarks
                    .into_iter()
                    .filter_map(|(label, remark)| Some(format!("    {label}: {}", remark?)));
                std::iter::once(format!("  {}", quote.condition.quoted())).chain(remarks)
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
