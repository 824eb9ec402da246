use crate::analysis::consumers;
use crate::analysis::context::SelectorState;
use crate::analysis::model::{Finding, Role, RuleId, SelectorError, Severity};
use crate::analysis::rules::{Context, Rule};

pub(super) const RULE: Rule = Rule {
    id: RuleId::SelectorInvalid,
    level: "error",
    summary: "Scale clients cannot parse the selector",
    explanation: "The API server stores any string. Scale clients convert it to a structured \
        LabelSelector, which is narrower than what `kubectl get -l` takes: `!=`, `<` and `>` are \
        rejected, and `notin` works. A printed Go map or JSON is the other common cause.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    cx.check_objects(findings, |scaled| {
        let SelectorState::Invalid(text, error) = scaled.selector() else { return None };
        let help = match &error {
            SelectorError::NotEqual { key, value } => format!("write {key} notin ({value})"),
            SelectorError::Comparison => "list the values with `in (...)`".to_owned(),
            _ => "write it as app=web,tier=db; in Go, metav1.FormatLabelSelector or labels.Set.String gives that form".to_owned(),
        };
        Some(
            scaled
                .finding(RuleId::SelectorInvalid, Severity::Error, Role::Selector, format!("the selector {text:?} {error}"))
                .effect("an HPA stops with FailedGetScale, and kubectl scale exits 1 although its write lands")
                .help(help)
                .breaks(consumers::all()),
        )
    });
}
