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

use std::collections::BTreeMap;

use super::{Context, Rule};
use crate::analysis::consumers;
use crate::analysis::context::Scaled;
use crate::analysis::model::{Capability, Evidence, Finding, Meta, Party, Role, RuleId, Severity};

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
    let needed = cx.dependent(scaled, Capability::Write).is_some();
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
    Some(
        finding
            .known_by(Evidence::DryRun)
            .breaks(consumers::needing(Capability::Write)),
    )
}

impl<'a> Scaled<'a> {
    /// A finding on the object, at the field of `role`. It falls to whoever writes that field.
    pub(super) fn finding(
        &self,
        rule: RuleId,
        severity: Severity,
        role: Role,
        message: String,
    ) -> Finding {
        let mut finding = Finding::new(rule, severity, &self.object.meta, message);
        if let Some(field) = self.field(role) {
            finding = finding
                .at(&field.at)
                .fix_by(if field.path.is_under("spec") {
                    Party::User
                } else {
                    Party::Author
                });
        }
        let crd = self
            .subresource
            .map(|subresource| subresource.crd.meta.name.clone());
        Finding { crd, ..finding }.of_version(&self.object.version)
    }
}

impl<'a> Context<'a> {
    /// Runs an object rule. A finding must hold under every copy of the CRD, and an object
    /// that a cluster serves in several versions gets it once.
    pub(super) fn check_objects(
        &self,
        findings: &mut Vec<Finding>,
        check: impl Fn(Scaled<'a>) -> Option<Finding>,
    ) {
        let mut worst = BTreeMap::new();
        for object in self
            .inventory
            .objects
            .iter()
            .filter(|object| !object.meta.deleting)
        {
            let copies = self.copies(&object.meta.kind, &object.meta);
            let found = if copies.is_empty() {
                check(self.scaled_under(object, None))
            } else {
                super::for_all(copies, |copy| {
                    check(self.scaled_under(object, Some(copy.version(&object.version)?)))
                })
            };
            let Some(finding) = found else { continue };
            let key = (
                object.meta.key(),
                crate::analysis::model::reading_order(&object.meta.at),
            );
            let kept: &mut Finding = worst.entry(key).or_insert_with(|| finding.clone());
            if finding.severity > kept.severity {
                *kept = finding;
            }
        }
        findings.extend(worst.into_values());
    }
}
