//! Workflow commands, which GitHub Actions shows as annotations.

use super::{Style, paragraph, table};
use crate::analysis::model::{Place, Report, Severity};
use crate::output::terminal::plain;

fn data(text: &str) -> String {
    text.replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(&plain(text)).replace(':', "%3A").replace(',', "%2C")
}

fn command(severity: Severity, title: &str, place: &Place, message: &str) -> String {
    let level = if severity == Severity::Note {
        "notice"
    } else {
        severity.as_str()
    };
    let place = place.as_ref().map(|at| {
        format!(
            "file={},line={},col={},",
            property(&at.file),
            at.line,
            at.column
        )
    });
    format!(
        "::{level} {}title={}::{}\n",
        place.unwrap_or_default(),
        property(title),
        data(message)
    )
}

pub(super) fn render(report: &Report, style: Style) -> impl Iterator<Item = String> {
    let findings = report
        .findings
        .iter()
        .filter(move |finding| style.shows(finding));
    let findings = findings.map(|finding| {
        command(
            finding.annotation_level(),
            finding.rule.as_str(),
            finding.shown_at(),
            &paragraph(finding),
        )
    });
    let problems = report.problems.iter().map(|problem| {
        command(
            Severity::Error,
            "scalecheck",
            &problem.location,
            &plain(&problem.message),
        )
    });
    let gaps = table::folded_gaps(report, style)
        .into_iter()
        .map(|(what, reason)| {
            command(
                Severity::Note,
                "not checked",
                &None,
                &plain(&format!("{what}: {reason}")),
            )
        });
    findings
        .chain(problems)
        .chain(gaps)
        .chain([table::summary(report) + "\n"])
}
