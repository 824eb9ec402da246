use super::Findings;
use super::example::{CHECK, CRD, Example};
use super::rule::Rule;
use super::shared::scaling;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::crd::PathState;
use crate::analysis::model::{Capability, ScalePath, Severity, WellKnown};

pub(super) const RULE: Rule = Rule {
    id: "replicas-optional",
    level: Severity::Note,
    levels: None,
    link: None,
    loads: &[],
    traits: &[],
    summary: "An object may leave the desired count out",
    explanation: "Reading /scale of an object with no count fails with an internal error, so an HPA on it \
        gets FailedGetScale until someone scales it once by hand. A default on the count helps \
        only if its parents are required or have defaults too.",
    example: Example {
        command: CHECK,
        documents: &[CRD],
        setup: &[],
        fault: (
            "replicas: {type: integer, default: 1}",
            "replicas: {type: integer}",
        ),
        finds: "an object may leave .spec.replicas out",
        effect: "reading /scale of such an object fails, and an HPA on it gets FailedGetScale",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(
        scaling(cx)
            .filter(|subresource| subresource.paths.spec == PathState::Sound)
            .filter(|subresource| !WellKnown::may_go_by_demand(&subresource.crd.kind))
            .filter_map(|subresource| {
                let path = subresource
                    .version
                    .path(ScalePath::Spec)
                    .filter(|path| subresource.version.schema.may_omit(&path.value))?;
                Some(
                    RULE.on_version(
                        subresource,
                        format!("an object may leave {} out", path.value),
                    )
                    .at(&path.at)
                    .effect("reading /scale of such an object fails, and an HPA on it gets FailedGetScale")
                    .help("give the count a default, and make each of its parents required or default to {}. Stored objects with no count get it too, so choose the count that they run now")
                    .risks(consumers::needing(Capability::Read)),
                )
            }),
    );
}
