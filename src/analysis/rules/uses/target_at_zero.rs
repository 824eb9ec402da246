use crate::analysis::model::{Finding, Role, RuleId, Severity};
use crate::analysis::rules::{Context, Rule};

pub(super) const RULE: Rule = Rule {
    id: RuleId::TargetAtZero,
    level: "note",
    summary: "An HPA's target is at zero",
    explanation: "An HPA takes a count of 0 as a request to stay out, reports ScalingDisabled, and never \
        scales up from there. That is often meant. KEDA, which scales from zero, is not \
        affected.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    let plain_hpas = cx
        .targets
        .iter()
        .filter(|target| target.autoscaler.idles_at_zero() && target.reaches());
    findings.extend(plain_hpas.filter_map(|target| {
        let scaled = target
            .scaled(cx)
            .filter(|scaled| scaled.object.meta.origin.is_stored())?;
        target
            .autoscaler
            .minimum
            .as_ref()
            .filter(|minimum| minimum.value > 0 && scaled.count(Role::Spec) == Some(0))?;
        Some(
            target
                .finding(
                    RuleId::TargetAtZero,
                    Severity::Note,
                    format!("{} has a desired count of 0", scaled.object.meta),
                )
                .effect("the HPA reports ScalingDisabled and does nothing")
                .help("scale the target to 1 or more to switch the HPA back on")
                .only_if(false),
        )
    }));
}
