use super::Findings;
use super::example::{CHECK, CRD, Example, HPA};
use super::rule::Rule;
use super::shared::check_version_used;
use crate::analysis::context::Context;
use crate::analysis::model::{Link, Role, Severity};

pub(super) const RULE: Rule = Rule {
    id: "bounds-conflict",
    level: Severity::Error,
    levels: None,
    link: Some(Link::Writes),
    loads: &[],
    traits: &[],
    summary: "An autoscaler's range leaves what the schema allows",
    explanation: "The autoscaler works until it asks for a count that `minimum`, `maximum`, `enum` or \
        `multipleOf` forbids, typically at peak load, and then stays where it is. KEDA's range \
        defaults to 0 to 100.",
    example: Example {
        command: CHECK,
        documents: &[CRD, HPA],
        setup: &[("default: 1", "default: 1, maximum: 10")],
        fault: ("maximum: 10", "maximum: 9"),
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(cx.targets.iter().filter_map(|target| {
        let (minimum, maximum) = (
            target.autoscaler.minimum.as_ref()?,
            target.autoscaler.maximum.as_ref()?,
        );
        check_version_used(target, |subresource| {
            let (path, bounds) = (subresource.working_path(Role::Spec)?, subresource.bounds()?);
            let count = bounds.first_forbidden(minimum.value, maximum.value)?;
            let end = if count == minimum.value {
                minimum
            } else {
                maximum
            };
            let given = if end.is_default && !target.autoscaler.meta.origin.is_live() {
                ", by default"
            } else {
                ""
            };
            let message = format!(
                "it may ask for {count}{given}, and {path} allows {}",
                bounds.objection(count)?
            );
            Some(
                RULE.on_target(target, message)
                    .at(&end.at)
                    .effect("the API server refuses that write, and the HPA gets FailedUpdateScale")
                    .help(format!(
                        "narrow the range of {} to {}, or widen the schema",
                        minimum.value, maximum.value
                    )),
            )
        })
    }));
}
