//! A report to its output, one file a format; and two reports side by side.

pub(crate) mod compare;
mod github;
mod hazards;
mod junit;
pub(crate) mod markdown;
pub(crate) mod openmetrics;
mod sarif;
pub(crate) mod table;
pub(crate) mod terminal;
pub(crate) mod text;

use serde::Serialize;

use crate::analysis::model::{Finding, Report, Threshold};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    Junit,
    /// Annotations for GitHub Actions
    Github,
    Markdown,
}

/// How a report is shown, in the formats that have the choice.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Style {
    pub(crate) colour: bool,
    /// Show notes, and every finding of a group.
    pub(crate) verbose: bool,
    pub(crate) threshold: Threshold,
}

impl Style {
    /// Notes are only counted, unless they are asked for or fail the run.
    fn shows(&self, finding: &Finding) -> bool {
        self.verbose
            || self.threshold.is_reached_by(finding)
            || finding.severity > crate::analysis::model::Severity::Note && !finding.in_baseline
    }
}

pub(crate) fn render(report: &Report, format: Format, style: Style) -> String {
    match format {
        Format::Text => text::render(report, style),
        Format::Json => json(report),
        Format::Sarif => json(&sarif::log(report)),
        Format::Junit => junit::render(report, style),
        Format::Github => github::render(report, style),
        Format::Markdown => markdown::render(report, style),
    }
}

pub(crate) fn json(value: &impl Serialize) -> String {
    // Only maps with keys that are not strings fail to serialise, and reports have none.
    serde_json::to_string_pretty(value).unwrap_or_default() + "\n"
}

/// "shards.example.com v1" or "Shard/a in web", with the context in a fleet.
pub(crate) fn subject_of(finding: &Finding) -> String {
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

/// The labelled parts of a finding that follow its message.
fn details(finding: &Finding) -> impl Iterator<Item = (&'static str, &str)> {
    let parts = [
        ("effect", finding.effect.as_str()),
        ("help", &finding.help),
        ("fix", finding.command.as_deref().unwrap_or_default()),
    ];
    parts.into_iter().filter(|(_, text)| !text.is_empty())
}

/// A whole finding as lines of plain text, for formats that have one field for it.
fn paragraph(finding: &Finding) -> String {
    let first = format!("{}: {}", subject_of(finding), finding.message);
    let lines = std::iter::once(first)
        .chain(details(finding).map(|(label, text)| format!("{label}: {text}")));
    lines
        .map(|line| crate::output::terminal::plain(&line).into_owned())
        .collect::<Vec<_>>()
        .join("\n")
}
