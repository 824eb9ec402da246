use super::Findings;
use super::example::{CHECK, CRD, Example};
use super::rule::{Rule, Trait};
use super::shared::check_paths;
use crate::analysis::context::Context;
use crate::analysis::crd::PathState;
use crate::analysis::model::{KnownKey, Link, Severity};

pub(super) const RULE: Rule = Rule {
    id: "path-invalid",
    level: Severity::Error,
    levels: None,
    link: Some(Link::Scale),
    loads: &[],
    traits: &[Trait::DeadPath],
    summary: "A required path is absent or under the wrong root",
    explanation: "The API server refuses the whole CRD unless specReplicasPath starts with `.spec.`, \
        statusReplicasPath with `.status.`, and labelSelectorPath, which may be left out, with \
        either. This holds for versions that are not served too.",
    example: Example {
        command: CHECK,
        documents: &[CRD],
        setup: &[],
        fault: (
            "specReplicasPath: .spec.replicas",
            "specReplicasPath: spec.replicas",
        ),
        finds: "specReplicasPath is \"spec.replicas\", and must start with .spec.",
        effect: "the API server refuses the CRD",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    check_paths(cx, findings, |subresource, role, state| {
        if !state.is_refused(role)
            || subresource.version.mislaid(KnownKey::Path(role)) && *state == PathState::Absent
        {
            return None;
        }
        let roots: Vec<String> = role
            .roots()
            .iter()
            .map(|root| format!(".{root}."))
            .collect();
        let roots = roots.join(" or ");
        let message = match subresource.path(role) {
            Some(path) => format!(
                "{} is {:?}, and must start with {roots}",
                role.key(),
                path.as_str()
            ),
            None => format!("{} is required", role.key()),
        };
        let help = format!("name a field under {roots}, such as {}", role.usual_path());
        Some(
            RULE.on_path(subresource, role, message, help, || None)
                .label("the API server refuses this"),
        )
    });
}
