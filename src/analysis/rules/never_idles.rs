use super::Findings;
use super::example::{CHECK, CRD, Example, SCALED_OBJECT};
use super::rule::Rule;
use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::model::{Activation, Edit, Finding, Impact, Link, Severity};

pub(super) const RULE: Rule = Rule {
    id: "never-idles",
    level: Severity::Note,
    levels: None,
    link: Some(Link::Count),
    loads: &[],
    traits: &[],
    summary: "A ScaledObject has a minimum of 0, and can never take its target there",
    explanation: "With no pod there is no CPU or memory to measure, so KEDA holds a ScaledObject \
        that has only such triggers active. The annotation `autoscaling.keda.sh/force-activation` \
        does the same to any.",
    example: Example {
        command: CHECK,
        documents: &[CRD, SCALED_OBJECT],
        setup: &[("  triggers:", "  minReplicaCount: 0\n  triggers:")],
        fault: (
            "cron\n    metadata: {timezone: UTC, start: 0 8 * * *, end: 0 18 * * *, desiredReplicas: '3'}",
            "cpu\n    metricType: Utilization\n    metadata: {value: '70'}",
        ),
        finds: "minReplicaCount is 0, and it has only triggers on CPU or memory, which KEDA holds \
            active",
        effect: "Shard/a never goes to 0, however idle it is",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(cx.targets.iter().filter_map(|target| {
        let autoscaler = target.autoscaler;
        let activation = autoscaler.options().activation.as_ref();
        let finding = held_active(target, activation.filter(|_| autoscaler.pause().is_none())?)?;
        let effect = format!("{} never goes to 0, however idle it is", autoscaler.target);
        Some(finding.effect(effect).impact(Impact::Limits))
    }));
}

fn held_active(target: &ScaleTarget<'_>, activation: &Activation) -> Option<Finding> {
    let (autoscaler, force) = (target.autoscaler, Activation::FORCE);
    if activation.asks_zero_in_vain {
        let minimum = autoscaler.minimum.as_ref()?;
        let message = format!(
            "{} is 0, and it has only triggers on CPU or memory, which KEDA holds active",
            minimum.key
        );
        let help = format!(
            "to reach 0, add a trigger that shows work while no pod runs, such as a queue or cron. If one pod may stay, set {} to 1",
            minimum.key
        );
        let finding = RULE.on_autoscaler(target, message).at(&minimum.at);
        return Some(finding.help(help).remedy(autoscaler.with_bound(minimum, 1)));
    }
    let at = activation
        .forced_at
        .as_ref()
        .filter(|_| autoscaler.wakes_and_idles())?;
    let removal = Edit::at(&["metadata", "annotations", force], serde_json::Value::Null);
    Some(
        RULE.on_autoscaler(target, format!("the annotation {force} holds it active"))
            .at(at)
            .help(format!(
                "remove the annotation {force} when the target may go idle"
            ))
            .remedy(autoscaler.meta.edit([removal])),
    )
}
