//! The parts of a finding that several formats print alike.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::terminal::plain;
use crate::analysis::model::{ReportedFinding, listed};

/// "shards.example.com v1" or "Shard/a in web", with the context in a fleet.
pub(super) fn subject_of(finding: &ReportedFinding) -> String {
    let subject = match (
        &finding.version,
        finding.crd.as_ref() == Some(&finding.subject.name),
    ) {
        (Some(version), true) => format!("{} {version}", finding.subject.name),
        _ => finding.subject.to_string(),
    };
    match &finding.context {
        Some(context) => format!("{subject} (context {context})"),
        None => subject,
    }
}

/// The label of the part that is a command.
pub(super) const COMMAND: &str = "fix";

/// The labelled parts of a finding that follow its message.
pub(super) fn details(
    finding: &ReportedFinding,
) -> impl Iterator<Item = (&'static str, Cow<'_, str>)> {
    let made = finding.source.as_ref().and(finding.location.as_ref());
    let copies = match &*finding.copies {
        [] => String::new(),
        files => format!(
            "{} more, in {}",
            files.len(),
            listed(BTreeSet::from_iter(files))
        ),
    };
    let value = finding.value.as_ref().map(ToString::to_string);
    let guessed = match finding.guessed {
        true => "; this is a guess at what is deployed, and fails no run",
        false => "",
    };
    let parts: [(_, Cow<'_, str>); 7] = [
        ("value", value.unwrap_or_default().into()),
        (
            "seen at",
            made.map(|at| format!("{}:{}{guessed}", at.file, at.line))
                .unwrap_or_default()
                .into(),
        ),
        ("copies", copies.into()),
        ("effect", finding.effect.as_str().into()),
        ("help", finding.help.as_str().into()),
        (
            COMMAND,
            finding.command.as_deref().unwrap_or_default().into(),
        ),
        (
            "note",
            finding.undone_by.as_deref().unwrap_or_default().into(),
        ),
    ];
    parts.into_iter().filter(|(_, text)| !text.is_empty())
}

/// A whole finding as lines of plain text, for formats that have one field for it.
pub(super) fn paragraph(finding: &ReportedFinding) -> String {
    let first = format!("{}: {}", subject_of(finding), finding.message);
    let lines = std::iter::once(first)
        .chain(details(finding).map(|(label, text)| format!("{label}: {text}")));
    lines
        .map(|line| plain(&line).into_owned())
        .collect::<Vec<_>>()
        .join("\n")
}
