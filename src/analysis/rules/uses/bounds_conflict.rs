use crate::analysis::model::{Finding, Role, RuleId, Severity};
use crate::analysis::rules::{Context, Rule};

pub(super) const RULE: Rule = Rule {
    id: RuleId::BoundsConflict,
    level: "error",
    summary: "An autoscaler's range leaves what the schema allows",
    explanation: "The autoscaler works until it asks for a count that `minimum`, `maximum`, `enum` or \
        `multipleOf` forbids, typically at peak load, and then stays where it is. KEDA's range \
        defaults to 0 to 100.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    findings.extend(cx.targets.iter().filter_map(|target| {
        let (minimum, maximum) = (
            target.autoscaler.minimum.as_ref()?,
            target.autoscaler.maximum.as_ref()?,
        );
        target.check(|subresource| {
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
                target
                    .finding(RuleId::BoundsConflict, Severity::Error, message)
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
