//! A finding for a terminal, with the source line that it points at.

use std::collections::HashMap;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::finding::COMMAND;
use super::terminal::{is_active, plain};
use super::{Style, details, layout, subject_of};
use crate::analysis::model::{CRD_KIND, Evidence, ReportedFinding, Severity, masked_in_place};

/// From this many alike findings on, one stands for all. A rule that knows them to be alike needs one less.
const GROUP_SIZE: usize = 4;

/// No more of a group's places than this are named.
const PLACES: usize = 8;

/// One block for each finding, or for each group of findings with one cause on many objects.
pub(super) fn findings<'f>(
    shown: Vec<&'f ReportedFinding>,
    style: Style,
) -> impl Iterator<Item = String> {
    let likeness = |finding: &'f ReportedFinding| {
        (
            &finding.rule,
            finding.severity,
            &finding.crd,
            &finding.subject.kind,
            &finding.context,
            finding.guessed,
            finding
                .pattern
                .as_deref()
                .ok_or((&finding.message, &finding.help)),
        )
    };
    let mut groups: HashMap<_, Vec<&ReportedFinding>> = HashMap::new();
    for finding in shown
        .iter()
        .filter(|finding| !style.verbose && finding.subject.kind != CRD_KIND)
    {
        groups.entry(likeness(finding)).or_default().push(finding);
    }
    shown.into_iter().filter_map(move |finding| {
        match groups
            .get(&likeness(finding))
            .filter(|group| group.len() + usize::from(finding.pattern.is_some()) >= GROUP_SIZE)
        {
            None => Some(block(finding, &[], style)),
            Some(group) => group
                .split_first()
                .filter(|(first, _)| std::ptr::eq(**first, finding))
                .map(|(_, rest)| block(finding, rest, style)),
        }
    })
}

fn block(finding: &ReportedFinding, alike: &[&ReportedFinding], style: Style) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let rule = plain(finding.rule.as_str());
    let title = layout::lines(
        &finding.message,
        format!("{}[{rule}]: ", finding.severity).len(),
        style,
    )
    .join("\n");
    let mut group = Group::with_title(level.primary_title(title).id(rule));
    let gutter = finding
        .shown_at()
        .as_ref()
        .map_or(0, |at| at.line.to_string().len());
    let note = |label: &'static str, text: &str| {
        // A command stays on one line, to be pasted.
        let style = Style {
            width: style.width.filter(|_| label != COMMAND),
            ..style
        };
        let indent = gutter.max(1) + format!(" = {label}: ").len();
        Level::NOTE
            .with_name(label)
            .message(layout::lines(text, indent, style).join("\n"))
    };
    // A label that does not fit beside its mark goes below.
    let mut here = None;
    if let Some(at) = finding.shown_at() {
        let whole_line = at.excerpt.as_ref().and_then(|excerpt| {
            let before = excerpt.text.get(..excerpt.marked.start)?;
            if before.chars().count() + 1 != at.column {
                return None;
            }
            let line = masked_in_place(&excerpt.text);
            let Range { start, end } = excerpt.marked;
            Some([line.get(..start)?, line.get(start..end)?, line.get(end..)?].map(str::to_owned))
        });
        // One character for one, so that the column stays true.
        let safe = |part: String| part.replace(|c: char| c != '\t' && is_active(c), "\u{fffd}");
        group = match whole_line.map(|parts| parts.map(safe)) {
            Some([before, marked, after]) => {
                let mark = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
                let label = Some(plain(&finding.label)).filter(|label| !label.is_empty());
                let end =
                    gutter + " | ".len() + before.len() + marked.len() + 1 + finding.label.len();
                let fits = style.width.is_none_or(|width| end <= width);
                here = label.clone().filter(|_| !fits);
                let mark = mark.label(label.filter(|_| fits));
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
    group = group.elements(here.map(|label| note("here", &label)));
    group = group.element(note("in", &(subject_of(finding) + how)));
    if !alike.is_empty() {
        let names: Vec<String> = alike
            .iter()
            .take(if finding.location.is_some() {
                PLACES
            } else {
                5
            })
            .map(|other| match other.shown_at() {
                Some(at) => format!("{}:{}", at.file, at.line),
                None => other.subject.to_string(),
            })
            .collect();
        group = group.element(note(
            "also",
            &format!(
                "{} more, {} {} (-v shows each)",
                alike.len(),
                if names.len() < alike.len() || finding.location.is_none() {
                    "such as"
                } else {
                    "at"
                },
                names.join(", ")
            ),
        ));
    }
    let group = group.elements(details(finding).map(|(label, text)| note(label, &text)));
    let renderer = if style.colour {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    style
        .width
        .map_or(renderer.clone(), |width| renderer.term_width(width))
        .render(&[group])
        + "\n"
}
