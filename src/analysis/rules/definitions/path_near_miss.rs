use super::{check_paths, path_finding};
use crate::analysis::model::{Evidence, Finding, PathState, Role, RuleId};
use crate::analysis::rules::{Context, Rule};

pub(super) const RULE: Rule = Rule {
    id: RuleId::PathNearMiss,
    level: "error",
    summary: "A path works only because unknown fields are kept, and misspells a real field",
    explanation: "Where unknown fields are kept, a misspelt path round-trips: the first scale creates the \
        misspelt field, and from then on /scale looks healthy while the controller reads the \
        other one. A misspelling is a difference in letter case or separators, or one slip in a \
        name of four letters or more. Where the schema is silent, objects establish it if every \
        one of them has the similar field.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    check_paths(cx, findings, |subresource, role, state| {
        let PathState::NearMiss {
            meant,
            shown_by_objects,
        } = state
        else {
            return None;
        };
        let witness = if *shown_by_objects {
            "every object has"
        } else {
            "the schema declares"
        };
        let message = format!(
            "{} is {}, and {witness} {}",
            role.key(),
            subresource.path(role)?,
            meant.first()?
        );
        let mut finding = path_finding(
            cx,
            RuleId::PathNearMiss,
            subresource,
            role,
            message,
            String::new(),
        )
        .label("kept only as an unknown field");
        if role == Role::Spec {
            finding = finding.effect("kubectl scale writes a field that no controller reads, and /scale then looks healthy");
        }
        Some(if *shown_by_objects && cx.cluster().is_some() {
            finding.known_by(Evidence::Read)
        } else {
            finding
        })
    });
}
