//! The report for a person at a terminal.

use std::collections::HashMap;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anstyle::AnsiColor;

use super::{Style, details, subject_of, table};
use crate::analysis::model::{CRD_KIND, Evidence, Finding, Report, Severity, StepOutcome, TypeRow};
use crate::output::terminal::plain;

/// From this many alike findings on, one stands for all.
const GROUP_SIZE: usize = 4;

pub(super) fn render(report: &Report, style: Style) -> String {
    let judged = !report.types.is_empty() || !report.findings.is_empty();
    if !judged
        && !report.problems.is_empty()
        && report.summary.files.is_none_or(|files| files.checked == 0)
    {
        return String::new();
    }
    let mut blocks: Vec<String> = report
        .types
        .iter()
        .filter(|row| !row.steps.is_empty())
        .map(|row| steps(row, style))
        .collect();
    if !report.types.is_empty() {
        blocks.push(columns(&table::verdicts(&report.types), style));
    }
    blocks.extend(findings(
        report
            .findings
            .iter()
            .filter(|finding| style.shows(finding)),
        style,
    ));
    let gaps = table::gaps(report).map(|(what, reason)| format!("not checked: {what}: {reason}"));
    let ignored = report
        .ignored
        .iter()
        .filter(|_| style.verbose)
        .map(|finding| {
            format!(
                "ignored: {} on {}: {}",
                finding.rule,
                subject_of(finding),
                finding.ignored_because.as_deref().unwrap_or_default()
            )
        });
    blocks.push(
        gaps.chain(ignored)
            .map(|line| format!("{}\n", plain(&line)))
            .collect(),
    );
    let hidden = report.findings.iter().any(|finding| !style.shows(finding));
    blocks.push(format!(
        "{}{}\n",
        table::summary(report),
        if hidden { " (-v shows all)" } else { "" }
    ));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

/// Colours the words that carry a verdict.
pub(crate) fn painted(word: &str, style: Style) -> String {
    let colour = match word.trim_end() {
        _ if !style.colour => return word.to_owned(),
        "ok" | "passed" => AnsiColor::Green,
        "nosel" | "degraded" | "warning" => AnsiColor::Yellow,
        "broken" | "no" | "failed" | "BROKEN" => AnsiColor::Red,
        _ => return word.to_owned(),
    };
    let colour = colour.on_default();
    format!("{colour}{word}{colour:#}")
}

/// Lines of cells, set in columns.
pub(crate) fn columns(lines: &[Vec<String>], style: Style) -> String {
    let width = |column: usize| {
        lines
            .iter()
            .filter_map(|line| line.get(column))
            .map(|cell| plain(cell).chars().count())
            .max()
    };
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let set = |line: &Vec<String>| {
        let cells = line.iter().zip(&widths).map(|(cell, width)| {
            let cell = plain(cell);
            painted(&cell, style) + &" ".repeat(width + 2 - cell.chars().count())
        });
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    lines.iter().map(set).collect()
}

fn steps(row: &TypeRow, style: Style) -> String {
    let lines = row.steps.iter().map(|step| {
        let outcome = match step.outcome {
            StepOutcome::Passed => "passed",
            StepOutcome::Failed => "failed",
            StepOutcome::NotRun => "not run",
        };
        vec![
            String::new(),
            outcome.to_owned(),
            step.step.clone(),
            step.detail.clone(),
        ]
    });
    let place = row
        .location
        .as_ref()
        .map(|at| format!(" ({}:{})", at.file, at.line))
        .unwrap_or_default();
    format!(
        "{}\n{}",
        plain(&format!("{} {}{place}", row.crd, row.version)),
        columns(&lines.collect::<Vec<_>>(), style)
    )
}

/// One block for each finding, or for each group of alike findings on many objects.
pub(crate) fn findings<'f>(shown: impl Iterator<Item = &'f Finding>, style: Style) -> Vec<String> {
    let likeness = |finding: &'f Finding| {
        (
            &finding.rule,
            finding.severity,
            &finding.crd,
            &finding.subject.kind,
            &finding.context,
        )
    };
    let shown: Vec<&Finding> = shown.collect();
    let mut groups: HashMap<_, Vec<&Finding>> = HashMap::new();
    for finding in shown
        .iter()
        .filter(|finding| !style.verbose && finding.subject.kind != CRD_KIND)
    {
        groups.entry(likeness(finding)).or_default().push(finding);
    }
    let blocks = shown.iter().filter_map(|&finding| {
        match groups
            .get(&likeness(finding))
            .filter(|group| group.len() >= GROUP_SIZE)
        {
            None => Some(block(finding, &[], style)),
            Some(group) => group
                .split_first()
                .filter(|(first, _)| std::ptr::eq(**first, finding))
                .map(|(_, rest)| block(finding, rest, style)),
        }
    });
    blocks.collect()
}

fn block(finding: &Finding, alike: &[&Finding], style: Style) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let mut group = Group::with_title(
        level
            .primary_title(plain(&finding.message))
            .id(finding.rule.as_str()),
    );
    let note = |label: &'static str, text: &str| {
        Level::NOTE
            .with_name(label)
            .message(plain(text).into_owned())
    };
    if let Some(at) = &finding.location {
        let whole_line = at.excerpt.as_ref().and_then(|excerpt| {
            let before = excerpt
                .text
                .get(..excerpt.marked.start)
                .filter(|before| before.chars().count() + 1 == at.column)?;
            Some([
                before,
                excerpt.text.get(excerpt.marked.clone())?,
                excerpt.text.get(excerpt.marked.end..)?,
            ])
        });
        // One character for one, so that the column stays true.
        let safe = |part: &str| {
            part.replace(
                |c: char| c != '\t' && crate::output::terminal::is_active(c),
                "\u{fffd}",
            )
        };
        group = match whole_line.map(|parts| parts.map(safe)) {
            Some([before, marked, after]) => {
                let mark = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
                let mark =
                    mark.label(Some(plain(&finding.label)).filter(|label| !label.is_empty()));
                group.element(
                    Snippet::source(before + &marked + &after)
                        .line_start(at.line)
                        .path(plain(&at.file))
                        .annotation(mark),
                )
            }
            None => group.element(
                Origin::path(plain(&at.file))
                    .line(at.line)
                    .char_column(at.column),
            ),
        };
    }
    let how = match finding.evidence {
        Evidence::Schema | Evidence::Read => "",
        Evidence::DryRun => ", seen in a dry run",
        Evidence::Write => ", seen in a real write",
    };
    group = group.element(note("in", &(subject_of(finding) + how)));
    if !alike.is_empty() {
        let names: Vec<String> = alike
            .iter()
            .take(5)
            .map(|other| other.subject.to_string())
            .collect();
        group = group.element(note(
            "also",
            &format!(
                "{} more, such as {} (-v shows each)",
                alike.len(),
                names.join(", ")
            ),
        ));
    }
    let group = group.elements(details(finding).map(|(label, text)| note(label, text)));
    let renderer = if style.colour {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    renderer.render(&[group]) + "\n"
}
