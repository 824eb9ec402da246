//! SARIF 2.1.0.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{paragraph, subject_of, table};
use crate::analysis::model::{Finding, Location, Report};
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

fn result(finding: &Finding) -> Value {
    let logical = json!([{"name": finding.subject.name, "fullyQualifiedName": subject_of(finding), "kind": "resource"}]);
    let location = match &finding.location {
        Some(at) => json!({"physicalLocation": physical(at), "logicalLocations": logical}),
        None => json!({"logicalLocations": logical}),
    };
    let suppression = finding.in_baseline.then_some("it is in the baseline");
    json!({
        "ruleId": finding.rule,
        "ruleIndex": rules::position(&finding.rule),
        "level": finding.severity,
        "message": message(&paragraph(finding)),
        "locations": [location],
        "suppressions": Vec::from_iter(suppression.map(|reason| json!({"kind": "external", "justification": reason}))),
    })
}

pub(super) fn log(report: &Report) -> Value {
    let rules = rules::all().map(|rule| {
        json!({
            "id": rule.id,
            "shortDescription": message(rule.summary),
            "fullDescription": message(rule.explanation),
            "help": message(rule.explanation),
        })
    });
    let problems = report.problems.iter().map(|problem| {
        let locations = Vec::from_iter(problem.location.as_ref().map(|at| json!({"physicalLocation": physical(at)})));
        json!({"level": "error", "message": message(&plain(&problem.message)), "locations": locations})
    });
    let gaps = table::gaps(report).map(|(what, reason)| json!({"level": "note", "message": message(&plain(&format!("not checked: {what}: {reason}")))}));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "scalecheck", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules)}},
            "invocations": [{
                "executionSuccessful": report.problems.is_empty(),
                "toolExecutionNotifications": Vec::from_iter(problems.chain(gaps)),
            }],
            "columnKind": "unicodeCodePoints",
            "results": Vec::from_iter(report.findings.iter().map(result)),
        }],
    })
}
