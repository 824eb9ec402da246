//! Rules on one scalable object.

mod replicas_unset;
mod scale_unreadable;
mod selector_count_mismatch;
mod selector_empty;
mod selector_invalid;
mod selector_matches_nothing;
mod status_unwritten;
mod write_dropped;
mod write_refused;

use super::{Context, Rule, Scaled};
use crate::analysis::model::{Consumer, Evidence, Finding, Meta, Role, RuleId, Severity};

pub(super) const RULES: &[Rule] = &[
    replicas_unset::RULE,
    scale_unreadable::RULE,
    status_unwritten::RULE,
    selector_empty::RULE,
    selector_invalid::RULE,
    selector_matches_nothing::RULE,
    selector_count_mismatch::RULE,
    write_dropped::RULE,
    write_refused::RULE,
];

/// Makes a finding an error if something depends on what fails, and names that.
fn needed_by(finding: Finding, dependent: Option<&Meta>) -> Finding {
    match dependent {
        Some(dependent) => Finding {
            severity: Severity::Error,
            effect: format!("{dependent} depends on it: {}", finding.effect),
            ..finding
        },
        None => finding,
    }
}

/// A finding on a write that failed, unless a broken path explains it.
fn write_finding<'a>(
    cx: &Context<'a>,
    rule: RuleId,
    scaled: Scaled<'a>,
    message: String,
) -> Option<Finding> {
    if scaled
        .subresource
        .is_some_and(|subresource| subresource.working_path(Role::Spec).is_none())
    {
        return None;
    }
    let needed = cx.dependent(scaled, &Consumer::HORIZONTAL).is_some();
    let finding = scaled.finding(
        rule,
        if needed {
            Severity::Error
        } else {
            Severity::Warning
        },
        Role::Spec,
        message,
    );
    Some(finding.known_by(Evidence::DryRun).breaks([
        Consumer::Scale,
        Consumer::Hpa,
        Consumer::Keda,
    ]))
}
