//! The parts of a finding that several formats print alike.

use super::Report;
use super::terminal::plain;
use crate::analysis::model::{Finding, Location};

/// "shards.example.com v1" or "Shard/a in web", with the context in a fleet.
pub(super) fn subject_of(finding: &Finding) -> String {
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
pub(super) fn details(finding: &Finding) -> impl Iterator<Item = (&'static str, &str)> {
    let parts = [
        ("effect", finding.effect.as_str()),
        ("help", &finding.help),
        (COMMAND, finding.command.as_deref().unwrap_or_default()),
    ];
    parts.into_iter().filter(|(_, text)| !text.is_empty())
}

/// A whole finding as lines of plain text, for formats that have one field for it.
pub(super) fn paragraph(finding: &Finding) -> String {
    let first = format!("{}: {}", subject_of(finding), finding.message);
    let lines = std::iter::once(first)
        .chain(details(finding).map(|(label, text)| format!("{label}: {text}")));
    lines
        .map(|line| plain(&line).into_owned())
        .collect::<Vec<_>>()
        .join("\n")
}

/// A place that tools can open, and words for where it really is. A line of a rendering is in no
/// file, so the start of the file behind it stands in.
pub(super) fn on_disk(report: &Report, at: &Location) -> (Location, String) {
    match report.file_behind(at) {
        None => (at.clone(), String::new()),
        Some(file) => (
            Location {
                file: file.clone(),
                line: 1,
                column: 1,
                excerpt: None,
            },
            format!("\nat: {}", plain(&at.to_string())),
        ),
    }
}
