use super::Findings;
use super::example::{CHECK, CRD, Example, SCALED_OBJECT};
use super::rule::Rule;
use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Bound, Capability, Confidence, DefectKind, Extent, Finding, Link, Metric, Pause, Severity,
};

pub(super) const RULE: Rule = Rule {
    id: "range-invalid",
    level: Severity::Error,
    levels: Some("error, or warning where only some releases refuse it"),
    link: Some(Link::Controller),
    loads: &[],
    traits: &[],
    summary: "An autoscaler refuses its own range, idle count or paused count, or cannot hold it",
    explanation: "The minimum may not be above the maximum, nor the maximum below 1. An HPA must have a maximum. A minimum \
        of 0 needs a metric other than CPU and memory, and in an HPA before Kubernetes 1.37 a \
        feature gate too. KEDA's idle count \
        must be below its minimum, which defaults to 0. It must also be 0: above that, KEDA \
        and its HPA undo each other's writes without end. A paused count must be a whole \
        number.",
    example: Example {
        command: CHECK,
        documents: &[CRD, SCALED_OBJECT],
        setup: &[(
            "  triggers:",
            "  minReplicaCount: 5\n  maxReplicaCount: 8\n  triggers:",
        )],
        fault: ("maxReplicaCount: 8", "maxReplicaCount: 3"),
        finds: "minReplicaCount is 5, and maxReplicaCount is 3",
        effect: "KEDA refuses it, and nothing scales the target",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(RULE.on_defects(cx, &[DefectKind::RefusedRange]));
    findings.extend(cx.targets.iter().filter_map(|target| {
        let finding = range(target)
            .or_else(|| idle(target))
            .or_else(|| pause(target))?;
        let autoscaler = target.autoscaler;
        let ends = autoscaler.minimum.iter().chain(&autoscaler.maximum);
        let keys = Vec::from_iter(ends.map(|it| it.key));
        let is_final = !cx.may_be_patched(&[(&autoscaler.meta, &keys)]);
        Some(finding.confidence(Confidence::certain_if(is_final)))
    }));
}

fn stated(end: &Bound) -> String {
    format!(
        "{} is {}{}",
        end.key,
        end.value,
        if end.is_default { " by default" } else { "" }
    )
}

fn refused(target: &ScaleTarget<'_>, message: String) -> Finding {
    let judge = if target.autoscaler.consumer.delegate.is_some() {
        target.autoscaler.consumer.name
    } else {
        "the API server"
    };
    RULE.on_target(target, message)
        .effect(format!("{judge} refuses it, and nothing scales the target"))
}

fn range(target: &ScaleTarget<'_>) -> Option<Finding> {
    let (low, high) = (
        target.autoscaler.minimum.as_ref()?,
        target.autoscaler.maximum.as_ref()?,
    );
    let (message, at) = match (low.value, high.value) {
        (_, ..1) => (stated(high), &high.at),
        (..0, _) => (stated(low), &low.at),
        _ if low.value > high.value => (format!("{}, and {}", stated(low), stated(high)), &low.at),
        _ => return None,
    };
    let to_stop = match high.value == 0 && target.autoscaler.consumer.delegate.is_some() {
        true => {
            ". To hold the target at 0, use the annotation autoscaling.keda.sh/paused-replicas: \"0\""
        }
        false => "",
    };
    let least = i64::from(
        !target.autoscaler.needs(Capability::Zero)
            || target.autoscaler.metrics.iter().all(Metric::is_resource),
    );
    Some(refused(target, message).at(at).help(format!(
        "keep {} at 1 or more, and {} from {least} up to that{to_stop}",
        high.key, low.key
    )))
}

fn idle(target: &ScaleTarget<'_>) -> Option<Finding> {
    let (idle, low) = (
        target.autoscaler.options().idle.as_ref()?,
        target.autoscaler.minimum.as_ref()?,
    );
    let message = format!("{}, and {}", stated(idle), stated(low));
    // A minimum of 0 that is written out counts as that of its HPA, which is 1.
    let finding = if idle.value >= low.value.max(i64::from(!low.is_default)) {
        refused(target, message).help(format!(
            "remove {}, or make it 0 and {} higher",
            idle.key, low.key
        ))
    } else if idle.value != 0 {
        RULE.on_target(target, message)
            .effect(format!(
                "with no work, the count swings between {} and {} without end, as its HPA goes \
                 back to the minimum",
                idle.value, low.value
            ))
            .help(format!(
                "make {} 0, or remove it and lower {}",
                idle.key, low.key
            ))
    } else {
        return None;
    };
    Some(finding.at(&idle.at))
}

fn pause(target: &ScaleTarget<'_>) -> Option<Finding> {
    let Pause {
        annotation,
        extent: Extent::AtNoCount(text),
        at,
    } = target.autoscaler.pause()?
    else {
        return None;
    };
    let finding = refused(
        target,
        format!("the annotation {annotation} is {text:?}, which is no count"),
    );
    Some(
        finding.at(at).help(
            "write a whole number from 0 up, or use the annotation autoscaling.keda.sh/paused",
        ),
    )
}
