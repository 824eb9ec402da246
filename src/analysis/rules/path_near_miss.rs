use super::Findings;
use super::example::{CHECK, CRD, Example, SPEC_KEEPS_UNKNOWN_FIELDS};
use super::rule::Rule;
use super::shared::check_paths;
use crate::analysis::context::Context;
use crate::analysis::crd::PathState;
use crate::analysis::model::{Evidence, Link, ScalePath, Severity};

pub(super) const RULE: Rule = Rule {
    id: "path-near-miss",
    level: Severity::Error,
    levels: None,
    link: Some(Link::Scale),
    loads: &[],
    traits: &[],
    summary: "A path works only because unknown fields are kept, and misspells a real field",
    explanation: "Where unknown fields are kept, a misspelt path round-trips: the first scale creates the \
        misspelt field, and from then on /scale looks healthy while the controller reads the \
        other one. A misspelling is a difference in letter case or separators, or one slip in a \
        name of four letters or more. Where the schema is silent, objects establish it if every \
        one of them has the similar field.",
    example: Example {
        command: CHECK,
        documents: &[CRD],
        setup: &[SPEC_KEEPS_UNKNOWN_FIELDS],
        fault: (
            "specReplicasPath: .spec.replicas",
            "specReplicasPath: .spec.replica",
        ),
        finds: "specReplicasPath is .spec.replica, and the schema declares .spec.replicas",
        effect: "kubectl scale writes a field that no controller reads, and /scale then looks \
            healthy",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    check_paths(cx, findings, |subresource, scale_path, state| {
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
            scale_path.key(),
            subresource.path(scale_path)?,
            meant.first()?
        );
        let mut finding = RULE
            .on_path(subresource, scale_path, message, String::new(), || None)
            .label("kept only as an unknown field");
        if scale_path == ScalePath::Spec {
            finding = finding
                .effect("kubectl scale writes a field that no controller reads, and /scale then looks healthy");
        }
        Some(if *shown_by_objects && cx.cluster().is_some() {
            finding.known_by(Evidence::Read)
        } else {
            finding
        })
    });
}
