//! The answer of `why` as GitHub-flavoured Markdown, to paste into a ticket.

use super::Style;
use super::explanation::{STALE, evictions, said_of, shown_steps, state_of};
use super::markdown::{escaped, grid, section};
use super::terminal::plain;
use crate::analysis::report::Explanation;

/// The fence is longer than any run of backticks in the command.
fn code(command: &str, indent: &str) -> String {
    let fence = "`".repeat(command.matches('`').count() + 3);
    format!(
        "{indent}{fence}sh\n{indent}{}\n{indent}{fence}\n",
        plain(command)
    )
}

pub(crate) fn render(explanation: &Explanation, style: Style) -> String {
    let (answer, item) = (&explanation.answer, |line: String| {
        format!("- {}\n", escaped(&line))
    });
    let cause = answer
        .cause
        .as_ref()
        .map(|rule| format!("\nCause: `{rule}`\n"))
        .unwrap_or_default();
    let opening = format!(
        "## {}: {}\n\n{}\n{cause}",
        escaped(&explanation.subject.to_string()),
        answer.state,
        escaped(&answer.text)
    );
    let fixes = explanation.fixes.iter().map(|fix| {
        let command = fix
            .command
            .as_deref()
            .map(|command| code(command, "   "))
            .unwrap_or_default();
        format!("1. For {}: {}\n{command}", fix.fix_by, escaped(&fix.help))
    });
    let steps = shown_steps(explanation, style).into_iter().map(|step| {
        let said = Vec::from_iter(said_of(step).map(String::as_str)).join("; ");
        vec![
            step.link.title().to_owned(),
            state_of(step).to_owned(),
            said,
        ]
    });
    let steps = Vec::from_iter(
        std::iter::once(["Link", "State", "Seen"].map(str::to_owned).into()).chain(steps),
    );
    let table = |lines: &[Vec<String>]| (lines.len() > 1).then(|| grid(lines)).into_iter();
    let conditions = explanation.conditions.iter().map(|quote| {
        let remark = quote
            .stale
            .then_some(STALE)
            .or(quote.meaning)
            .map(|it| format!(" ({it})"));
        item(format!(
            "{}: {}{}",
            quote.of.short(),
            quote.condition.quoted(),
            remark.unwrap_or_default()
        ))
    });
    let gaps = explanation
        .not_checked
        .iter()
        .map(|gap| item(format!("{}: {}", gap.what, gap.reason)));
    std::iter::once(opening)
        .chain(section("Fixes, in order", fixes))
        .chain(section("Chain", table(&steps)))
        .chain(section("Pods", table(&evictions(explanation, style))))
        .chain(section("Conditions", conditions))
        .chain(section("Not checked", gaps))
        .chain(section(
            "To save that",
            explanation
                .save_with
                .iter()
                .map(|command| code(command, "")),
        ))
        .chain(section(
            "Problems",
            explanation
                .problems
                .iter()
                .map(|problem| item(problem.to_string())),
        ))
        .collect()
}
