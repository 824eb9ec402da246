use super::Findings;
use super::example::{CHECK, CRD, Example, SPEC_KEEPS_UNKNOWN_FIELDS};
use super::rule::Rule;
use super::shared::check_paths;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::crd::PathState;
use crate::analysis::model::{About, Severity};

pub(super) const RULE: Rule = Rule {
    id: "path-undeclared",
    level: Severity::Note,
    levels: None,
    link: None,
    loads: &[],
    traits: &[],
    summary: "A path works only because unknown fields are kept",
    explanation: "The schema neither declares the field nor drops it, so the definition cannot show that \
        this is the field which the controller uses. Only objects can. Declare the field to put \
        it beyond doubt.",
    example: Example {
        command: CHECK,
        documents: &[CRD],
        setup: &[SPEC_KEEPS_UNKNOWN_FIELDS],
        fault: (
            "replicas: {type: integer, default: 1}",
            "image: {type: string}",
        ),
        finds: "specReplicasPath names .spec.replicas, which is kept only as an unknown field",
        effect: "a wrong name here would go unnoticed; only objects can confirm it",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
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
            RULE.on_version(subresource, message)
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
