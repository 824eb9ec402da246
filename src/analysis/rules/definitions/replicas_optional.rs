use super::{finding, scaling};
use crate::analysis::consumers;
use crate::analysis::model::{Capability, Finding, PathState, Role, RuleId, Severity};
use crate::analysis::rules::{Context, Rule};

pub(super) const RULE: Rule = Rule {
    id: RuleId::ReplicasOptional,
    level: "note",
    summary: "An object may leave the desired count out",
    explanation: "Reading /scale of an object with no count fails with an internal error, so an HPA on it \
        gets FailedGetScale until someone scales it once by hand. A default on the count helps \
        only if its parents are required or have defaults too.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    findings.extend(scaling(cx).filter(|subresource| subresource.paths.spec == PathState::Sound).filter_map(|subresource| {
        let path = subresource.version.path(Role::Spec).filter(|path| subresource.version.schema.may_omit(&path.value))?;
        Some(
            finding(RuleId::ReplicasOptional, Severity::Note, subresource, format!("an object may leave {} out", path.value))
                .at(&path.at)
                .effect("reading /scale of such an object fails, and an HPA on it gets FailedGetScale")
                .help("give the count a default, and make each of its parents required or default to {}")
                .risks(consumers::needing(Capability::Read)),
        )
    }));
}
