use super::write_finding;
use crate::analysis::model::{Finding, RuleId, WriteOutcome};
use crate::analysis::rules::{Context, Rule};

pub(super) const RULE: Rule = Rule {
    id: RuleId::WriteDropped,
    level: "warning, or error when an autoscaler depends on it",
    summary: "A dry-run write through /scale was accepted and lost",
    explanation: "Raised by `--probe`, when the reply to a write holds another count than the one that was \
        sent although the path is sound. A mutating webhook or policy on the scale subresource \
        is the usual cause. A write that is lost to a broken path is reported once, as that \
        path.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    cx.check_objects(findings, |scaled| {
        let (sent, kept) = scaled.probe?.attempts().find_map(|attempt| match attempt.outcome {
            WriteOutcome::Dropped(kept) => Some((attempt.count, kept)),
            _ => None,
        })?;
        let message = format!("a dry-run scale to {sent} was accepted, and the count came back as {kept}");
        Some(
            write_finding(cx, RuleId::WriteDropped, scaled, message)?
                .effect("kubectl scale prints \"scaled\" and exits 0, and the count is not the one asked for")
                .help("look for a mutating webhook or policy on the scale subresource"),
        )
    });
}
