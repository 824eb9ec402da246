use super::{check_paths, path_finding};
use crate::analysis::model::{Finding, Notation, PathState, RuleId};
use crate::analysis::rules::{Context, Rule};

pub(super) const RULE: Rule = Rule {
    id: RuleId::PathNotDotted,
    level: "error",
    summary: "A path uses array, bracket or wildcard notation, or has an empty segment or white space",
    explanation: "The paths look like JSONPath and are not. The API server splits one at its dots and \
        takes each piece as a literal key, so `.spec.pools[0].replicas` names a field called \
        `pools[0]`. No path can reach into a list, or name a key that holds a dot.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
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
            path_finding(cx, RuleId::PathNotDotted, subresource, role, message, help)
                .label("each piece between dots is one key"),
        )
    });
}
