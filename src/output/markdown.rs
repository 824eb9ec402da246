//! The report as GitHub-flavoured Markdown, for a job summary or a comment.

use super::{Style, details, subject_of, table};
use crate::analysis::model::{Report, ReportedFinding, TypeRow};
use crate::output::terminal::plain;

/// Makes text inert: no markup, HTML, link, table cell, mention or emoji comes of it.
pub(crate) fn escaped(text: &str) -> String {
    let text = plain(text);
    let mut inert = String::with_capacity(text.len());
    for character in text.chars() {
        let starts_a_link = character == '/' && inert.ends_with(':')
            || character == '.'
                && inert
                    .as_bytes()
                    .last_chunk::<3>()
                    .is_some_and(|end| end.eq_ignore_ascii_case(b"www"));
        match character {
            // Mentions are found after escapes are read, so only a break in the word stops one.
            '@' => inert.push_str("@&#8203;"),
            _ if starts_a_link || "\\`*_[]<>|~&#!$".contains(character) => {
                inert.extend(['\\', character])
            }
            _ => inert.push(character),
        }
    }
    inert
}

/// The first line of cells is the heading.
pub(crate) fn grid(lines: &[Vec<String>]) -> String {
    let line = |cells: &Vec<String>| {
        format!(
            "| {} |\n",
            cells
                .iter()
                .map(|cell| escaped(cell))
                .collect::<Vec<_>>()
                .join(" | ")
        )
    };
    let Some((heading, rows)) = lines.split_first() else {
        return String::new();
    };
    format!(
        "{}{}|\n{}",
        line(heading),
        "|---".repeat(heading.len()),
        rows.iter().map(line).collect::<String>()
    )
}

pub(crate) fn item(finding: &ReportedFinding) -> String {
    let place = finding
        .shown_at()
        .as_ref()
        .map(|at| format!(" ({}:{})", at.file, at.line))
        .unwrap_or_default();
    let what = escaped(&format!(
        "{}{place}: {}",
        subject_of(finding),
        finding.message
    ));
    let details: String = details(finding)
        .map(|(label, text)| format!("  - {label}: {}\n", escaped(&text)))
        .collect();
    // A saved report can name any rule.
    let rule = plain(finding.rule.as_str()).replace('`', "'");
    format!("- **{}** `{rule}` {what}\n{details}", finding.severity)
}

/// A heading and its list, or nothing when the list is empty.
pub(crate) fn section(
    title: &str,
    items: impl Iterator<Item = String>,
) -> impl Iterator<Item = String> {
    let mut items = items.peekable();
    let heading = items.peek().map(|_| format!("\n### {title}\n\n"));
    heading.into_iter().chain(items)
}

/// What `prove` did with one version.
fn steps(row: &TypeRow) -> String {
    let heading = ["Step", "Outcome", "Seen"].map(str::to_owned).into();
    let lines = row.steps.iter().map(|step| {
        vec![
            step.step.clone(),
            table::outcome(step.outcome).to_owned(),
            step.detail.clone(),
        ]
    });
    let title = escaped(&format!("{} {}", row.crd, row.version));
    format!(
        "\n### {title}\n\n{}",
        grid(&Vec::from_iter(std::iter::once(heading).chain(lines)))
    )
}

pub(super) fn render(report: &Report, style: Style) -> impl Iterator<Item = String> {
    let opening = format!("## scalecheck\n\n{}\n", table::summary(report));
    let verdicts = table::verdicts(report).map(|rows| format!("\n{}", grid(&rows)));
    let findings = report
        .findings
        .iter()
        .filter(move |finding| style.shows(finding))
        .map(item);
    let gaps = table::folded_gaps(report, style)
        .into_iter()
        .map(|(what, reason)| {
            format!(
                "- **not checked** {}\n",
                escaped(&format!("{what}: {reason}"))
            )
        });
    let problems = report
        .problems
        .iter()
        .map(|problem| format!("- **problem** {}\n", escaped(&problem.to_string())));
    std::iter::once(opening)
        .chain(verdicts)
        .chain(table::consumers(report).map(|rows| format!("\n{}", grid(&rows))))
        .chain(section("Findings", findings))
        .chain(section("Not checked", gaps))
        .chain(section("Problems", problems))
        .chain(
            report
                .types
                .iter()
                .filter(|row| !row.steps.is_empty())
                .map(steps),
        )
}
