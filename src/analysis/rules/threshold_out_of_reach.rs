use super::Findings;
use super::example::{CHECK, DEPLOYMENT, Example, HPA, HPA_ON_DEPLOYMENT};
use super::rule::Rule;
use crate::analysis::context::Context;
use crate::analysis::hpa::OutOfReach;
use crate::analysis::model::{
    Autoscaler, Confidence, Help, Impact, Link, Load, Quantity, Severity,
};

pub(super) const RULE: Rule = Rule {
    id: "threshold-out-of-reach",
    level: Severity::Warning,
    levels: Some(
        "warning, or note where another metric can raise the count, or a patch may change the numbers",
    ),
    link: Some(Link::Metrics),
    loads: &[Load::Pods, Load::LimitRanges],
    traits: &[],
    summary: "The pods' limit keeps a metric from ever passing its target",
    explanation: "A container uses no more than its limit, and the HPA acts only once a metric is \
        over its target by more than the tolerance of 10%. With the limit equal to the request, \
        a target of 91% or more is never passed. The limit may be the default of a LimitRange.",
    example: Example {
        command: CHECK,
        documents: &[DEPLOYMENT, HPA],
        setup: &[
            HPA_ON_DEPLOYMENT,
            (
                "requests: {cpu: 100m}",
                "requests: {cpu: 100m}, limits: {cpu: 100m}",
            ),
            (
                "  maxReplicas: 10\n",
                "  maxReplicas: 10\n  metrics:\n  - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}\n",
            ),
        ],
        fault: ("averageUtilization: 70", "averageUtilization: 95"),
        finds: "the limit of 100m keeps CPU at 100% or less, and it grows only above 104%",
        effect: "it never scales up, however high the load",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(cx.targets.iter().filter_map(|target| {
        let (autoscaler, object) = (&target.autoscaler.meta, &target.object()?.meta);
        let (low, high) = (
            target.measurer().minimum.as_ref()?,
            target.measurer().maximum.as_ref()?,
        );
        let capped = cx.out_of_reach(target);
        let first = capped.first().filter(|_| low.value.max(1) < high.value)?;
        let finding = RULE
            .on_autoscaler(target, first.words())
            .help(help(target.autoscaler, first));
        let is_final = !cx.may_be_patched(&[
            (object, &["resources"]),
            (autoscaler, &["metrics", "triggers"]),
        ]) && cx.are_together(object, autoscaler);
        let finding = finding.confidence(Confidence::certain_if(is_final));
        Some(match capped.len() == target.measurer().metrics.len() {
            true => finding
                .effect("it never scales up, however high the load")
                .impact(Impact::Limits),
            false => finding
                .effect("only its other metrics can raise the count")
                .level(Severity::Note),
        })
    }));
}

/// With a target of 70% of the limit, pods at their limit call for 43% more at each sync.
fn help(autoscaler: &Autoscaler, capped: &OutOfReach<'_>) -> Help {
    let metric = capped.thresholds.metric;
    let target = Quantity(capped.cap.0 / 10 * 7 / metric.step() * metric.step());
    let words = format!(
        "lower the target to about {}, or raise resources.limits.{}",
        metric.level(target),
        metric.name
    );
    Help::new(words, autoscaler.with_target(metric, target))
}
