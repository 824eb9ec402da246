use crate::analysis::consumers::keda;
use crate::analysis::model::{Finding, Party, Reach, Role, RuleId, Severity};
use crate::analysis::rules::{Context, Rule};

pub(super) const RULE: Rule = Rule {
    id: RuleId::KedaReadsOtherField,
    level: "warning",
    summary: "KEDA would read an unrelated .spec.replicas",
    explanation: "From 2.20.0 KEDA reads a literal `.spec.replicas`, where the target has one, in place of \
        the field that specReplicasPath names. It then decides on waking and idling from the \
        wrong number.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    let literal = Role::Spec.usual_path();
    let scaled_objects = cx
        .targets
        .iter()
        .filter(|target| *target.autoscaler.consumer == keda::CONSUMER);
    findings.extend(scaled_objects.filter_map(|target| {
        target.check(|subresource| {
            let path = subresource
                .working_path(Role::Spec)
                .filter(|path| **path != literal)?;
            let schema = &subresource.version.schema;
            let exists = match (
                schema.walk(&literal, subresource.crd.prunes),
                target.object(),
            ) {
                (Reach::Field(field), _) if !field.kind.carries(Role::Spec) => false,
                (Reach::Field(_), None) => true,
                (Reach::Field(_) | Reach::Open, Some(object)) => {
                    object.field(&literal)?.value().is_some()
                        || schema.default_at(&literal, 1).is_some()
                }
                _ => false,
            };
            exists.then(|| {
                target
                    .finding(
                        RuleId::KedaReadsOtherField,
                        Severity::Warning,
                        format!("the count is at {path}, and there is a {literal} too"),
                    )
                    .effect(format!(
                        "KEDA 2.20 and later take {literal} for the present count"
                    ))
                    .help(format!(
                        "leave {literal} unset on the target, or rename that field"
                    ))
                    .fix_by(Party::Author)
                    .breaks([])
                    .risks([&keda::CONSUMER])
            })
        })
    }));
}
