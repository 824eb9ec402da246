use super::Findings;
use super::example::{CHECK, CRD, Example, SAVED_HPA, SHARD, SHARD_IS_SAVED};
use super::rule::Rule;
use super::shared::{check_objects, has_lost_zero};
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{Capability, Link, Load, Party, Role, Severity};

pub(super) const RULE: Rule = Rule {
    id: "zero-dropped",
    level: Severity::Error,
    levels: None,
    link: Some(Link::Scale),
    loads: &[Load::Events],
    traits: &[],
    summary: "A count of zero is lost when the operator writes the object back",
    explanation: "A Go field that is `int32` with `omitempty` is left out at zero. The object then has \
        no count, so that /scale cannot be read and nothing wakes it again; or the schema's \
        default takes its place, so that it never stays idle. Use `*int32`. The evidence is \
        an HPA that last saw the count at zero, or KEDA's event that it idled the target.",
    example: Example {
        command: CHECK,
        documents: &[CRD, SHARD, SAVED_HPA],
        setup: &[
            SHARD_IS_SAVED,
            (", default: 1", ""),
            ("spec: {replicas: 1}", "spec: {replicas: 0}"),
            (
                "apps/v1, kind: Deployment, name: web",
                "demo.example.com/v1, kind: Shard, name: a",
            ),
            (
                "'True', reason: ValidMetricFound",
                "'False', reason: ScalingDisabled",
            ),
        ],
        fault: ("spec: {replicas: 0}", "spec: {}"),
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    check_objects(cx, findings, |scaled| {
        let path = scaled
            .subresource?
            .working_path(Role::Spec)
            .filter(|_| has_lost_zero(cx, scaled))?;
        let (outcome, effect) = match scaled.count(Role::Spec) {
            None => (
                "is gone".to_owned(),
                "reading /scale fails, so nothing wakes the target again",
            ),
            Some(count) => (
                format!("is back at its default of {count}"),
                "the target never stays idle",
            ),
        };
        let writer = scaled
            .object
            .editor
            .as_ref()
            .map(|it| format!(" after a write by {it}"))
            .unwrap_or_default();
        Some(
            RULE.on_object(
                scaled,
                Role::Spec,
                format!("{path} was scaled to 0, and {outcome}{writer}"),
            )
            .effect(effect)
            .help(format!(
                "make the field a pointer (*int32) or an Option, so that a zero is written back; \
                 until then, set {path} and keep it above 0"
            ))
            .fix_by(Party::Author)
            .breaks(consumers::needing(Capability::Write)),
        )
    });
}
