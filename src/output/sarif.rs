//! SARIF 2.1.0.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{paragraph, subject_of};
use crate::analysis::model::{Location, Report, ReportedFinding, Subject};
use crate::analysis::rules;
use crate::output::terminal::plain;

/// In a SARIF message, brackets make a link and braces a placeholder.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", "\\](")})
}

fn physical(at: &Location) -> Value {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'-')
        .remove(b'.')
        .remove(b'_');
    let path = at.file.replace(std::path::MAIN_SEPARATOR, "/");
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    json!({
        "artifactLocation": {"uri": format!("{scheme}{}", utf8_percent_encode(&path, RESERVED))},
        "region": {"startLine": at.line, "startColumn": at.column},
    })
}

/// Code scanning takes no result without a file, so an object of a cluster gets a path of its own.
fn in_a_cluster(finding: &ReportedFinding) -> Location {
    let Subject {
        kind,
        name,
        namespace,
    } = &finding.subject;
    let parts = ["cluster"]
        .into_iter()
        .chain(finding.context.as_deref())
        .chain(namespace.as_deref())
        .chain([&**kind, name]);
    Location {
        file: Vec::from_iter(parts.map(|part| part.replace('/', "_")))
            .join("/")
            .into(),
        line: 1,
        column: 1,
        excerpt: None,
    }
}

fn result(finding: &ReportedFinding) -> Value {
    let logical = json!([{"name": finding.subject.name, "fullyQualifiedName": subject_of(finding), "kind": "resource"}]);
    let at = finding
        .shown_at()
        .as_deref()
        .cloned()
        .unwrap_or_else(|| in_a_cluster(finding));
    let suppression = finding.in_baseline.then_some("it is in the baseline");
    json!({
        "ruleId": finding.rule,
        "ruleIndex": rules::position(&finding.rule),
        "level": finding.annotation_level(),
        "message": message(&paragraph(finding)),
        "locations": [{"physicalLocation": physical(&at), "logicalLocations": logical}],
        "suppressions": Vec::from_iter(suppression.map(|reason| json!({"kind": "external", "justification": reason}))),
    })
}

/// Each result is made as it is written.
struct Results<'r>(&'r Report);

impl Serialize for Results<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(
            self.0
                .findings
                .iter()
                .filter(|finding| finding.copy_of.is_none())
                .map(result),
        )
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'r> {
    tool: Value,
    invocations: [Value; 1],
    column_kind: &'static str,
    results: Results<'r>,
}

#[derive(Serialize)]
pub(super) struct Log<'r> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<'r>; 1],
}

pub(super) fn log(report: &Report) -> Log<'_> {
    let rules = rules::all().map(|rule| {
        json!({
            "id": rule.id,
            "shortDescription": message(rule.summary),
            "fullDescription": message(rule.explanation),
            "help": message(rule.explanation),
        })
    });
    let problems = report
        .problems
        .iter()
        .map(|it| ("error", it))
        .chain(report.notices.iter().map(|it| ("warning", it)));
    let problems = problems.map(|(level, problem)| {
        let locations = Vec::from_iter(problem.location.as_ref().map(|at| json!({"physicalLocation": physical(at)})));
        json!({"level": level, "message": message(&plain(&problem.message)), "locations": locations})
    });
    let gaps = report.gaps().map(|(what, reason)| json!({"level": "note", "message": message(&plain(&format!("not checked: {what}: {reason}")))}));
    let run = Run {
        tool: json!({"driver": {"name": "scalecheck", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules)}}),
        invocations: [json!({
            "executionSuccessful": report.problems.is_empty(),
            "toolExecutionNotifications": Vec::from_iter(problems.chain(gaps)),
        })],
        column_kind: "unicodeCodePoints",
        results: Results(report),
    };
    Log {
        schema: "https://json.schemastore.org/sarif-2.1.0.json",
        version: "2.1.0",
        runs: [run],
    }
}
