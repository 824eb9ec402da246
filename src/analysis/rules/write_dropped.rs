use super::Findings;
use super::example::{CRD, Example, PROBE, SHARD, WEBHOOK};
use super::rule::Rule;
use super::shared::check_objects;
use crate::analysis::context::Context;
use crate::analysis::model::{Link, Severity, WriteOutcome};

pub(super) const RULE: Rule = Rule {
    id: "write-dropped",
    level: Severity::Warning,
    levels: Some("warning, or error when an autoscaler depends on it"),
    link: Some(Link::Writes),
    loads: &[],
    traits: &[],
    summary: "A dry-run write through /scale was accepted and lost",
    explanation: "Raised by `--probe`, when the reply to a write holds another count than the one that was \
        sent although the path is sound. A mutating webhook or policy on the scale subresource \
        is the usual cause. A write that is lost to a broken path is reported once, as that \
        path.",
    example: Example {
        command: PROBE,
        documents: &[CRD, SHARD, WEBHOOK],
        setup: &[
            ("kind: Validating", "kind: Mutating"),
            (
                "[shards, shards/scale]",
                "[shards] # the webhook sets spec.replicas to 1",
            ),
        ],
        fault: ("resources: [shards]", "resources: [shards, shards/scale]"),
        finds: "a dry-run scale to 2 was accepted, and the count came back as 1",
        effect: "kubectl scale prints \"scaled\" and exits 0, and the count is not the one asked \
            for",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    check_objects(cx, findings, |scaled| {
        let (sent, kept) = scaled
            .probe?
            .attempts()
            .find_map(|attempt| match attempt.outcome {
                WriteOutcome::Dropped(kept) => Some((attempt.count, kept)),
                _ => None,
            })?;
        let message =
            format!("a dry-run scale to {sent} was accepted, and the count came back as {kept}");
        Some(
            RULE.on_write(cx, scaled, message)?
                .effect("kubectl scale prints \"scaled\" and exits 0, and the count is not the one asked for")
                .help("look for a mutating webhook or policy on the scale subresource"),
        )
    });
}
