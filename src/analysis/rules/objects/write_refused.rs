use super::write_finding;
use crate::analysis::context::Scaled;
use crate::analysis::model::{
    Attempt, Complaint, Evidence, Finding, Probe, Role, RuleId, WriteOutcome,
};
use crate::analysis::rules::{Context, Rule};

pub(super) const RULE: Rule = Rule {
    id: RuleId::WriteRefused,
    level: "warning, or error when an autoscaler depends on it",
    summary: "A rule, policy or webhook refuses writes through /scale",
    explanation: "`--probe` tries the count plus 1, plus 2 and minus 1 in dry runs, within the schema's \
        bounds and above zero, and then the bounds of the object's autoscalers. It is refused \
        only if all the near counts are, or a bound is. A denial of the caller's own rights is \
        \"not checked\". Without a probe, an HPA that reports FailedUpdateScale at the present \
        count shows the same.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    cx.check_objects(findings, |scaled| {
        let finding = match scaled.probe.filter(|probe| probe.not_checked().is_none()) {
            Some(probe) => write_finding(cx, RuleId::WriteRefused, scaled, refusal(probe)?)?,
            None => write_finding(cx, RuleId::WriteRefused, scaled, complaint(cx, scaled)?)?
                .known_by(Evidence::Read),
        };
        Some(
            finding
                .effect("kubectl scale exits 1, and an HPA gets FailedUpdateScale")
                .help("loosen the rule that is quoted, or keep the count within what it allows"),
        )
    });
}

fn refused(attempt: &Attempt) -> Option<(i64, &str)> {
    match &attempt.outcome {
        WriteOutcome::Refused(reason) => Some((attempt.count, reason)),
        _ => None,
    }
}

fn refusal(probe: &Probe) -> Option<String> {
    let near: Vec<_> = probe
        .neighbours
        .iter()
        .map(refused)
        .collect::<Option<_>>()
        .unwrap_or_default();
    if let Some((_, reason)) = near.first() {
        let counts: Vec<String> = near.iter().map(|(count, _)| count.to_string()).collect();
        return Some(format!(
            "every dry-run scale (to {}) was refused: {reason}",
            counts.join(", ")
        ));
    }
    let (count, reason) = probe.bounds.iter().find_map(refused)?;
    Some(format!(
        "a dry-run scale to {count}, a bound of its autoscaler, was refused: {reason}"
    ))
}

/// What an HPA says of its last write, unless the count has moved since.
fn complaint<'a>(cx: &Context<'a>, scaled: Scaled<'a>) -> Option<String> {
    cx.cluster()?;
    cx.autoscalers_of(&scaled.object.meta)
        .filter_map(|target| target.hpa)
        .find_map(|hpa| {
            let condition = hpa.status.complaining(Complaint::CannotWrite)?;
            let is_present = hpa.status.current_replicas == scaled.count(Role::Spec);
            let is_passing = condition.message.contains("the object has been modified");
            (is_present && !is_passing && !condition.is_denial())
                .then(|| format!("{} reports: {}", hpa.meta, condition.message))
        })
}
