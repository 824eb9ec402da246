use super::Findings;
use super::example::{CHECK, CRD, Example, SCALED_OBJECT};
use super::rule::Rule;
use crate::analysis::context::Context;
use crate::analysis::model::{DefectKind, Severity};

pub(super) const RULE: Rule = Rule {
    id: "setting-ignored",
    level: Severity::Warning,
    levels: Some("warning, or note for a setting that counts only at zero"),
    link: None,
    loads: &[],
    traits: &[],
    summary: "A setting of a ScaledObject or a ScaledJob has no effect",
    explanation: "KEDA passes over any key in the `metadata` of a trigger that it does not know. \
        This finds a key of `spec` that stands there, and one that is a letter off a key of that \
        type of trigger. No key is reported merely for being unknown. `cooldownPeriod` and \
        `pollingInterval` count only on the way to and from zero, so with a higher minimum they \
        are a note.",
    example: Example {
        command: CHECK,
        documents: &[CRD, SCALED_OBJECT],
        setup: &[],
        fault: ("timezone: UTC,", "timezone: UTC, maxReplicaCount: '6',"),
        finds: "maxReplicaCount stands in the metadata of a trigger, where nothing reads it",
        effect: "KEDA passes over it, so the maximum is 100",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(RULE.on_defects(cx, &[DefectKind::Unread, DefectKind::Ineffective]));
}
