use super::{check_paths, path_finding};
use crate::analysis::model::{Finding, Mismatch, PathState, RuleId};
use crate::analysis::rules::{Context, Rule};

pub(super) const RULE: Rule = Rule {
    id: RuleId::PathWrongType,
    level: "error",
    summary: "A path crosses a list or scalar, or ends on the wrong type",
    explanation: "The counts must be integers (`number` and int-or-string work while they hold one), and \
        the selector must be a string in the form that `kubectl get -l` takes, not a \
        LabelSelector object. Otherwise the API server refuses each write that sets the field. \
        Add a new field rather than change the type of the old one, which would make stored \
        objects invalid.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    check_paths(cx, findings, |subresource, role, state| {
        let PathState::WrongType(mismatch) = state else {
            return None;
        };
        let (key, path, wanted) = (role.key(), subresource.path(role)?, role.field_type());
        let message = match *mismatch {
            Mismatch::EndsOn(found) => {
                format!("{key} names {path}, which is {found} and must have type {wanted}")
            }
            Mismatch::Crosses { segment, found } => {
                format!("{key} crosses {}, which is {found}", path.through(segment))
            }
            Mismatch::Forbidden { segment } => {
                format!(
                    "{key} names {}, which `additionalProperties: false` forbids",
                    path.through(segment)
                )
            }
        };
        let help = format!(
            "add a new field of type {wanted} and name that; retyping the old one breaks stored objects"
        );
        Some(
            path_finding(cx, RuleId::PathWrongType, subresource, role, message, help)
                .label(format!("no {wanted} can stand here")),
        )
    });
}
