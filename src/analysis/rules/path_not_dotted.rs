use super::Findings;
use super::example::{CHECK, CRD, Example};
use super::rule::{Rule, Trait};
use super::shared::check_paths;
use crate::analysis::context::Context;
use crate::analysis::crd::PathState;
use crate::analysis::model::{Link, Notation, Severity};

pub(super) const RULE: Rule = Rule {
    id: "path-not-dotted",
    level: Severity::Error,
    levels: None,
    link: Some(Link::Scale),
    loads: &[],
    traits: &[Trait::DeadPath],
    summary: "A path uses array, bracket or wildcard notation, or has an empty segment or white space",
    explanation: "The paths look like JSONPath and are not. The API server splits one at its dots and \
        takes each piece as a literal key, so `.spec.pools[0].replicas` names a field called \
        `pools[0]`. No path can reach into a list, or name a key that holds a dot.",
    example: Example {
        command: CHECK,
        documents: &[CRD],
        setup: &[],
        fault: (
            "specReplicasPath: .spec.replicas",
            "specReplicasPath: .spec.pools[0].replicas",
        ),
        finds: "specReplicasPath \".spec.pools[0].replicas\" uses brackets, which the API server \
            takes literally",
        effect: "kubectl scale prints \"scaled\", exits 0 and changes nothing; an HPA gets \
            FailedGetScale",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    check_paths(cx, findings, |subresource, role, state| {
        let PathState::NotDotted { notation, .. } = state else {
            return None;
        };
        let what = match notation {
            Notation::Brackets => "uses brackets",
            Notation::Wildcard => "uses a wildcard",
            Notation::Escape => "uses quotes or escapes",
            Notation::EmptySegment => "has an empty segment",
            Notation::WhiteSpace => "has white space",
        };
        let message = format!(
            "{} {:?} {what}, which the API server takes literally",
            role.key(),
            subresource.path(role)?.as_str()
        );
        let help = format!(
            "write plain keys between dots, and keep the field outside lists, as in {}",
            role.usual_path()
        );
        Some(
            RULE.on_path(subresource, role, message, help, || None)
                .label("each piece between dots is one key"),
        )
    });
}
