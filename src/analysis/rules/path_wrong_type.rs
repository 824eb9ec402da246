use super::Findings;
use super::example::{CHECK, CRD, Example};
use super::rule::Rule;
use super::shared::check_paths;
use crate::analysis::context::Context;
use crate::analysis::crd::{PathState, TypeMismatch};
use crate::analysis::model::{Link, Remedy, Severity};

pub(super) const RULE: Rule = Rule {
    id: "path-wrong-type",
    level: Severity::Error,
    levels: None,
    link: Some(Link::Scale),
    loads: &[],
    traits: &[],
    summary: "A path crosses a list or scalar, or ends on the wrong type",
    explanation: "The counts must be integers (`number` and int-or-string work while they hold one), and \
        the selector must be a string in the form that `kubectl get -l` takes, not a \
        LabelSelector object. Otherwise the API server refuses each write that sets the field. \
        Add a new field rather than change the type of the old one, which would make stored \
        objects invalid.",
    example: Example {
        command: CHECK,
        documents: &[CRD],
        setup: &[],
        fault: ("selector: {type: string}", "selector: {type: object}"),
        finds: "labelSelectorPath names .status.selector, which is an object and must have type \
            string",
        effect: "the API server refuses every write that sets the field; an HPA gets \
            InvalidSelector",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    check_paths(cx, findings, |subresource, role, state| {
        let PathState::WrongType(mismatch) = state else {
            return None;
        };
        let (key, path, wanted) = (role.key(), subresource.path(role)?, role.field_type());
        let message = match *mismatch {
            TypeMismatch::EndsOn(found) => {
                format!("{key} names {path}, which is {found} and must have type {wanted}")
            }
            TypeMismatch::Crosses { segment, found } => {
                format!("{key} crosses {}, which is {found}", path.through(segment))
            }
            TypeMismatch::Forbidden { segment } => {
                format!(
                    "{key} names {}, which `additionalProperties: false` forbids",
                    path.through(segment)
                )
            }
        };
        let advice = format!(
            "{key} names a field of the wrong type; add a new {wanted} field and name that, as retyping the old one breaks stored objects"
        );
        let help = format!(
            "add a new field of type {wanted} and name that; retyping the old one breaks stored objects"
        );
        Some(
            RULE.on_path(subresource, role, message, help, || {
                Some(Remedy::ByHand(advice))
            })
            .label(format!("no {wanted} can stand here")),
        )
    });
}
