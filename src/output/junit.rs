//! JUnit XML: a test case for each version, and for each finding on something else.

use std::collections::HashMap;
use std::hash::Hash;

use quick_xml::escape::escape;

use super::{Style, paragraph, subject_of};
use crate::analysis::model::{CRD_KIND, Place, Report, ReportedFinding, Verdict};
use crate::output::terminal::plain;

enum CaseResult {
    Passed,
    Failure { kind: String, message: String },
    Error(String),
    Skipped(String),
}

struct Case<'r> {
    class: &'r str,
    name: String,
    place: &'r Place,
    outcome: CaseResult,
    verdict: Option<Verdict>,
    findings: Vec<&'r ReportedFinding>,
}

fn xml(text: &str) -> String {
    escape(plain(text)).into_owned()
}

/// What ties a finding on a CRD to its row.
fn row_key<'r>(
    context: &'r Option<String>,
    place: &'r Place,
    crd: &'r str,
    version: &'r str,
) -> impl Eq + Hash + 'r {
    (context, place.as_ref().map(|at| &at.file), crd, version)
}

fn cases(report: &Report, style: Style) -> Vec<Case<'_>> {
    let failure = |finding: &ReportedFinding| {
        style
            .threshold
            .is_reached_by(finding)
            .then(|| CaseResult::Failure {
                kind: finding.rule.to_string(),
                message: finding.message.clone(),
            })
    };

    let rows = report
        .judged_rows()
        .map(|row| row_key(&row.context, &row.location, &row.crd, &row.version));
    let mut of_rows: HashMap<_, Vec<&ReportedFinding>> =
        rows.map(|key| (key, Vec::new())).collect();
    let mut others = Vec::new();
    for finding in &report.findings {
        let version = finding
            .version
            .as_ref()
            .filter(|_| finding.subject.kind == CRD_KIND);
        let key = version.map(|version| {
            row_key(
                &finding.context,
                &finding.location,
                &finding.subject.name,
                version,
            )
        });
        key.and_then(|key| of_rows.get_mut(&key))
            .unwrap_or(&mut others)
            .push(finding);
    }
    let mut cases = Vec::new();
    for row in report.judged_rows() {
        let own = of_rows
            .remove(&row_key(
                &row.context,
                &row.location,
                &row.crd,
                &row.version,
            ))
            .unwrap_or_default();
        let otherwise = || {
            row.reason
                .clone()
                .map_or(CaseResult::Passed, CaseResult::Skipped)
        };
        let context = row
            .context
            .as_ref()
            .map(|context| format!(" (context {context})"))
            .unwrap_or_default();

        cases.push(Case {
            class: &row.crd,
            name: format!("{} {}{context}", row.crd, row.version),
            place: own
                .first()
                .filter(|it| it.source.is_some())
                .map_or(&row.location, |it| it.shown_at()),
            outcome: own
                .iter()
                .find_map(|finding| failure(finding))
                .unwrap_or_else(otherwise),
            verdict: Some(row.verdict),
            findings: own,
        });
    }
    cases.extend(
        others
            .into_iter()
            .filter(|finding| style.shows(finding))
            .map(|finding| Case {
                class: finding.rule.as_str(),
                name: subject_of(finding),
                place: finding.shown_at(),
                outcome: failure(finding).unwrap_or(CaseResult::Passed),
                verdict: None,
                findings: vec![finding],
            }),
    );
    let other = |name, place, outcome| Case {
        class: "scalecheck",
        name,
        place,
        outcome,
        verdict: None,
        findings: Vec::new(),
    };
    cases.extend(report.not_checked.iter().map(|gap| {
        other(
            gap.what.clone(),
            &None,
            CaseResult::Skipped(gap.reason.clone()),
        )
    }));
    cases.extend(report.problems.iter().map(|problem| {
        other(
            problem.to_string(),
            &problem.location,
            CaseResult::Error(problem.message.clone()),
        )
    }));
    cases
}

pub(super) fn render(report: &Report, style: Style) -> impl Iterator<Item = String> {
    let cases = cases(report, style);
    let count =
        |test: fn(&CaseResult) -> bool| cases.iter().filter(|case| test(&case.outcome)).count();
    let totals = format!(
        r#"name="scalecheck" tests="{}" failures="{}" errors="{}""#,
        cases.len(),
        count(|outcome| matches!(outcome, CaseResult::Failure { .. })),
        count(|outcome| matches!(outcome, CaseResult::Error(_))),
    );
    let skipped = count(|outcome| matches!(outcome, CaseResult::Skipped(_)));
    let opening = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>\n  <testsuite {totals} skipped=\"{skipped}\">\n"
    );
    let cases = cases.into_iter().map(|case| {
        let place = case
            .place
            .as_ref()
            .map(|at| format!(r#" file="{}" line="{}""#, xml(&at.file), at.line))
            .unwrap_or_default();
        let described =
            |it: &&ReportedFinding| format!("{}[{}]: {}", it.severity, it.rule, paragraph(it));
        let lines = case
            .verdict
            .map(|verdict| format!("verdict: {verdict}"))
            .into_iter()
            .chain(case.findings.iter().map(described));
        let text = escape(Vec::from_iter(lines).join("\n"));
        let body = match &case.outcome {
            CaseResult::Passed => format!("<system-out>{text}</system-out>"),
            CaseResult::Failure { kind, message } => format!(
                r#"<failure type="{}" message="{}">{text}</failure>"#,
                xml(kind),
                xml(message)
            ),
            CaseResult::Error(message) => format!(r#"<error message="{}"/>"#, xml(message)),
            CaseResult::Skipped(reason) => format!(r#"<skipped message="{}"/>"#, xml(reason)),
        };
        format!(
            "    <testcase classname=\"{}\" name=\"{}\"{place}>\n      {body}\n    </testcase>\n",
            xml(case.class),
            xml(&case.name)
        )
    });
    let closing = "  </testsuite>\n</testsuites>\n".to_owned();
    std::iter::once(opening).chain(cases).chain([closing])
}
