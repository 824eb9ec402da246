use super::Findings;
use super::example::{CRD, Example, SCAN, SHARD};
use super::rule::Rule;
use super::shared::check_objects;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{Failure, Finding, Link, ScalePath, SelectorError, Severity};
use crate::analysis::workload::SelectorState;

pub(super) const RULE: Rule = Rule {
    id: "selector-invalid",
    level: Severity::Error,
    levels: None,
    link: Some(Link::Selector),
    loads: &[],
    traits: &[],
    summary: "Scale clients cannot parse the selector",
    explanation: "The API server stores any string. Scale clients convert it to a structured \
        LabelSelector, which is narrower than what `kubectl get -l` takes: `!=`, `<` and `>` are \
        rejected, and `notin` works. A printed Go map or JSON is the other common cause.",
    example: Example {
        command: SCAN,
        documents: &[CRD, SHARD],
        setup: &[("selector: app=a", "selector: 'app=a,tier notin (db)'")],
        fault: ("tier notin (db)", "tier!=db"),
        finds: "the selector \"app=a,tier!=db\" uses !=, which scale clients reject",
        effect: "an HPA stops with FailedGetScale, and kubectl scale exits 1 although its write \
            lands",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    check_objects(cx, findings, |scaled| {
        let SelectorState::Invalid(text, error) = scaled.selector() else {
            return None;
        };
        let message = format!("the selector {text:?} {error}");
        Some(explained(
            RULE.on_object(scaled, ScalePath::Selector, message),
            &error,
        ))
    });
    RULE.on_failures(cx, findings, |seen, finding| match seen.failure {
        Failure::SelectorInvalid { error, .. } => Some(explained(finding, error)),
        _ => None,
    });
}

fn explained(finding: Finding, error: &SelectorError) -> Finding {
    let help = match error {
        SelectorError::NotEqual { key, value } => format!("write {key} notin ({value})"),
        SelectorError::Comparison => "list the values with `in (...)`".to_owned(),
        _ => "write it as app=web,tier=db; in Go, metav1.FormatLabelSelector or labels.Set.String \
              gives that form"
            .to_owned(),
    };
    finding
        .effect(
            "an HPA stops with FailedGetScale, and kubectl scale exits 1 although its write lands",
        )
        .help(help)
        .breaks(consumers::all())
}
