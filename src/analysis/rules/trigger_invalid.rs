use super::Findings;
use super::example::{CHECK, CRD, Example, SCALED_OBJECT};
use super::rule::Rule;
use crate::analysis::context::Context;
use crate::analysis::model::{DefectKind, Link, Severity};

pub(super) const RULE: Rule = Rule {
    id: "trigger-invalid",
    level: Severity::Error,
    levels: Some("error, or warning for a key that older releases of KEDA take"),
    link: Some(Link::Controller),
    loads: &[],
    traits: &[],
    summary: "KEDA accepts a trigger, and cannot build it",
    explanation: "No schema describes the `metadata` of a trigger, so a mistake in it shows only \
        once KEDA runs. It finds a cron trigger whose schedule, zone or count cannot be parsed; a \
        key that was removed; a type or a needed key that is misspelt; a cpu, memory, cron or \
        prometheus trigger that lacks one; and a `metricType` that the trigger cannot have.",
    example: Example {
        command: CHECK,
        documents: &[CRD, SCALED_OBJECT],
        setup: &[],
        fault: ("desiredReplicas: '3'", "desiredReplicas: '0'"),
        finds: "its cron trigger has desiredReplicas: \"0\"",
        effect: "KEDA accepts the object and cannot build the trigger, so it never becomes Ready",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(RULE.on_defects(cx, &[DefectKind::BrokenTrigger]));
}
