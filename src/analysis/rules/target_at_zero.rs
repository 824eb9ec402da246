use super::Findings;
use super::example::{CRD, Example, HPA, POD, SCAN, SHARD};
use super::rule::{Rule, Trait};
use crate::analysis::context::Context;
use crate::analysis::model::{Impact, Link, ScalePath, Severity};

pub(super) const RULE: Rule = Rule {
    id: "target-at-zero",
    level: Severity::Note,
    levels: None,
    link: Some(Link::Scale),
    loads: &[],
    traits: &[Trait::Transient],
    summary: "An HPA's target is at zero",
    explanation: "An HPA takes a count of 0 as a request to stay out, reports ScalingDisabled, and never \
        scales up from there. That is often meant. KEDA, which scales from zero, is not \
        affected.",
    example: Example {
        command: SCAN,
        documents: &[CRD, SHARD, POD, HPA],
        setup: &[],
        fault: ("spec: {replicas: 1}", "spec: {replicas: 0}"),
        finds: "Shard/a has a desired count of 0",
        effect: "the HPA reports ScalingDisabled and does nothing",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let plain_hpas = cx
        .targets
        .iter()
        .filter(|target| target.autoscaler.idles_at_zero() && target.reaches);
    findings.extend(plain_hpas.filter_map(|target| {
        let scaled = target
            .scaled
            .filter(|scaled| scaled.object.meta.origin.is_stored())?;
        target
            .autoscaler
            .minimum
            .as_ref()
            .filter(|minimum| minimum.value > 0 && scaled.count(ScalePath::Spec) == Some(0))?;
        Some(
            RULE.on_autoscaler(
                target,
                format!("{} has a desired count of 0", scaled.object.meta),
            )
            .effect("the HPA reports ScalingDisabled and does nothing")
            .help("unless it was stopped on purpose, scale the target to 1 or more to switch the HPA back on")
            .impact(Impact::Limits),
        )
    }));
}
