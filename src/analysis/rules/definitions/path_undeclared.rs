use super::{check_paths, finding};
use crate::analysis::consumers;
use crate::analysis::model::{About, Finding, PathState, RuleId, Severity};
use crate::analysis::rules::{Context, Rule};

pub(super) const RULE: Rule = Rule {
    id: RuleId::PathUndeclared,
    level: "note",
    summary: "A path works only because unknown fields are kept",
    explanation: "The schema neither declares the field nor drops it, so the definition cannot show that \
        this is the field which the controller uses. Only objects can. Declare the field to put \
        it beyond doubt.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    check_paths(cx, findings, |subresource, role, state| {
        let path = subresource
            .version
            .path(role)
            .filter(|_| *state == PathState::Undeclared)?;
        let message = format!(
            "{} names {}, which is kept only as an unknown field",
            role.key(),
            path.value
        );
        Some(
            finding(RuleId::PathUndeclared, Severity::Note, subresource, message)
                .at(&path.at)
                .about(About::Path(role))
                .effect("a wrong name here would go unnoticed; only objects can confirm it")
                .help(format!(
                    "declare {} with type {}",
                    path.value,
                    role.field_type()
                ))
                .risks(consumers::all()),
        )
    });
}
