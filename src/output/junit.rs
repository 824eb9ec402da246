//! JUnit XML: a test case for each version, and for each finding on something else.

use quick_xml::escape::escape;

use super::{Style, paragraph, subject_of};
use crate::analysis::model::{CRD_KIND, Finding, Place, Report, TypeRow};
use crate::output::terminal::plain;

enum Outcome {
    Passed,
    Failure { kind: String, message: String },
    Error(String),
    Skipped(String),
}

struct Case<'r> {
    class: &'r str,
    name: String,
    place: &'r Place,
    outcome: Outcome,
    /// Already free of control characters, apart from its line breaks.
    text: String,
}

fn xml(text: &str) -> String {
    escape(plain(text)).into_owned()
}

fn is_about(finding: &Finding, row: &TypeRow) -> bool {
    let file = |place: &Place| place.as_ref().map(|at| at.file.clone());
    finding.subject.kind == CRD_KIND
        && finding.subject.name == row.crd
        && finding.version.as_ref() == Some(&row.version)
        && (&finding.context, file(&finding.location)) == (&row.context, file(&row.location))
}

fn cases(report: &Report, style: Style) -> Vec<Case<'_>> {
    let failure = |finding: &Finding| {
        style
            .threshold
            .is_reached_by(finding)
            .then(|| Outcome::Failure {
                kind: finding.rule.to_string(),
                message: finding.message.clone(),
            })
    };
    let described = |finding: &Finding| {
        format!(
            "{}[{}]: {}",
            finding.severity,
            finding.rule,
            paragraph(finding)
        )
    };
    let mut others: Vec<&Finding> = report.findings.iter().collect();
    let mut cases = Vec::new();
    for row in &report.types {
        let own: Vec<&Finding> = others
            .extract_if(.., |finding| is_about(finding, row))
            .collect();
        let otherwise = || row.reason.clone().map_or(Outcome::Passed, Outcome::Skipped);
        let context = row
            .context
            .as_ref()
            .map(|context| format!(" (context {context})"))
            .unwrap_or_default();
        let text = std::iter::once(format!("verdict: {}", row.verdict))
            .chain(own.iter().map(|finding| described(finding)));
        cases.push(Case {
            class: &row.crd,
            name: format!("{} {}{context}", row.crd, row.version),
            place: &row.location,
            outcome: own
                .iter()
                .find_map(|finding| failure(finding))
                .unwrap_or_else(otherwise),
            text: text.collect::<Vec<_>>().join("\n"),
        });
    }
    cases.extend(
        others
            .into_iter()
            .filter(|finding| style.shows(finding))
            .map(|finding| Case {
                class: finding.rule.as_str(),
                name: subject_of(finding),
                place: &finding.location,
                outcome: failure(finding).unwrap_or(Outcome::Passed),
                text: described(finding),
            }),
    );
    let other = |name, place, outcome| Case {
        class: "scalecheck",
        name,
        place,
        outcome,
        text: String::new(),
    };
    cases.extend(report.not_checked.iter().map(|gap| {
        other(
            gap.what.clone(),
            &None,
            Outcome::Skipped(gap.reason.clone()),
        )
    }));
    cases.extend(report.problems.iter().map(|problem| {
        other(
            problem.to_string(),
            &problem.location,
            Outcome::Error(problem.message.clone()),
        )
    }));
    cases
}

pub(super) fn render(report: &Report, style: Style) -> String {
    let cases = cases(report, style);
    let count =
        |test: fn(&Outcome) -> bool| cases.iter().filter(|case| test(&case.outcome)).count();
    let totals = format!(
        r#"name="scalecheck" tests="{}" failures="{}" errors="{}""#,
        cases.len(),
        count(|outcome| matches!(outcome, Outcome::Failure { .. })),
        count(|outcome| matches!(outcome, Outcome::Error(_))),
    );
    let skipped = count(|outcome| matches!(outcome, Outcome::Skipped(_)));
    let mut page = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>\n  <testsuite {totals} skipped=\"{skipped}\">\n"
    );
    for case in &cases {
        let place = case
            .place
            .as_ref()
            .map(|at| format!(r#" file="{}" line="{}""#, xml(&at.file), at.line))
            .unwrap_or_default();
        let text = escape(&case.text);
        let body = match &case.outcome {
            Outcome::Passed => format!("<system-out>{text}</system-out>"),
            Outcome::Failure { kind, message } => format!(
                r#"<failure type="{}" message="{}">{text}</failure>"#,
                xml(kind),
                xml(message)
            ),
            Outcome::Error(message) => format!(r#"<error message="{}"/>"#, xml(message)),
            Outcome::Skipped(reason) => format!(r#"<skipped message="{}"/>"#, xml(reason)),
        };
        page += &format!(
            "    <testcase classname=\"{}\" name=\"{}\"{place}>\n      {body}\n    </testcase>\n",
            xml(case.class),
            xml(&case.name)
        );
    }
    page + "  </testsuite>\n</testsuites>\n"
}
