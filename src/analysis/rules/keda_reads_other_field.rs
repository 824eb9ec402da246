use super::Findings;
use super::example::{CHECK, CRD, Example};
use super::rule::Rule;
use super::shared::check_version_used;
use crate::analysis::consumers::keda;
use crate::analysis::context::Context;
use crate::analysis::model::{Link, Party, Reach, Role, Severity};

pub(super) const RULE: Rule = Rule {
    id: "keda-reads-other-field",
    level: Severity::Warning,
    levels: None,
    link: Some(Link::Scale),
    loads: &[],
    traits: &[],
    summary: "KEDA would read an unrelated .spec.replicas",
    explanation: "From 2.20.0 KEDA reads a literal `.spec.replicas`, where the target has one, in place of \
        the field that specReplicasPath names. It then decides on waking and idling from the \
        wrong number.",
    example: Example {
        command: CHECK,
        documents: &[CRD, SCALED_OBJECT],
        setup: &[
            (
                "specReplicasPath: .spec.replicas",
                "specReplicasPath: .spec.size",
            ),
            (
                "replicas: {type: integer, default: 1}",
                "size: {type: integer, default: 1}\n              copies: {type: integer}",
            ),
        ],
        fault: ("copies: {type: integer}", "replicas: {type: integer}"),
    },
    check,
};

const SCALED_OBJECT: &str = "\
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: a, namespace: demo}
spec:
  scaleTargetRef: {apiVersion: demo.example.com/v1, kind: Shard, name: a}
  triggers: [{type: cron}]
";

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let literal = Role::Spec.usual_path();
    let scaled_objects = cx
        .targets
        .iter()
        .filter(|target| *target.autoscaler.consumer == keda::CONSUMER);
    findings.extend(scaled_objects.filter_map(|target| {
        check_version_used(target, |subresource| {
            let path = subresource
                .working_path(Role::Spec)
                .filter(|path| **path != literal)?;
            let schema = &subresource.version.schema;
            let exists = match (schema.walk(&literal, subresource.crd.prunes), target.object) {
                (Reach::Field(field), _) if !field.kind.carries(Role::Spec) => false,
                (Reach::Field(_), None) => true,
                (Reach::Field(_) | Reach::Open, Some(object)) => {
                    object.field(&literal)?.value().is_some()
                        || schema.default_at(&literal, 1).is_some()
                }
                _ => false,
            };
            exists.then(|| {
                RULE.on_target(
                    target,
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
