use std::collections::HashMap;

use super::Findings;
use super::example::{CHECK, CRD, Example, HPA, VPA};
use super::rule::Rule;
use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Confidence, Goal, Impact, Link, Load, Metric, Resizing, Severity, resource_title,
};

pub(super) const RULE: Rule = Rule {
    id: "vpa-fights-hpa",
    level: Severity::Warning,
    levels: None,
    link: Some(Link::OtherWriters),
    loads: &[Load::Pods],
    traits: &[],
    summary: "A VPA and an HPA act on the same resource of the same pods",
    explanation: "Utilization is use divided by requests. The HPA changes the use of each pod and the \
        VPA its requests, so each undoes the other. A VPA that is Off, or whose \
        `controlledResources` leave the resource out, is no fault; nor is a target of the \
        type `AverageValue`, which does not look at requests.",
    example: Example {
        command: CHECK,
        documents: &[CRD, HPA, VPA],
        setup: &[(
            "  updatePolicy:",
            "  resourcePolicy:\n    containerPolicies: [{containerName: '*', controlledResources: [memory]}]\n  updatePolicy:",
        )],
        fault: ("[memory]", "[cpu, memory]"),
        finds: "VerticalPodAutoscaler/a sets the CPU requests of Shard/a, and \
            HorizontalPodAutoscaler/a scales it by their utilization",
        effect: "each undoes the other, so neither the count nor the requests come to rest",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    for group in cx.with_one_target() {
        // Of many HPAs in one place, one speaks for all.
        let mut horizontal = HashMap::new();
        for target in group
            .clone()
            .filter(|it| it.autoscaler.is_horizontal() && it.autoscaler.uses_metrics())
        {
            horizontal.entry(place(target)).or_insert(target.autoscaler);
        }
        findings.extend(group.filter_map(|target| {
            let (resizing, hpa) = (
                target.autoscaler.options().resizing.as_ref()?,
                *horizontal.get(&place(target))?,
            );
            let containers = containers(cx, target, resizing);
            let is_set = |metric: &&Metric| match metric.container() {
                Some(container) => resizing.sets(container, &metric.name),
                None => containers
                    .iter()
                    .any(|container| resizing.sets(container, &metric.name)),
            };
            let resource = &hpa
                .metrics
                .iter()
                .filter(|it| it.goal == Goal::Utilization)
                .find(is_set)?
                .name;
            let (vpa, name) = (&target.autoscaler.meta, &hpa.target);
            let is_patched = cx.may_be_patched(&[
                (vpa, &["updateMode", "resourcePolicy"]),
                (&hpa.meta, &["metrics", "triggers"]),
            ]);
            let mut finding = RULE
                .on_autoscaler(
                    target,
                    format!(
                        "{vpa} sets the {} requests of {name}, and {} scales it by their utilization", resource_title(resource), hpa.meta
                    ),
                )
                .effect("each undoes the other, so neither the count nor the requests come to rest")
                .help(format!(
                    "leave {resource} out of the VPA's controlledResources, or scale on another \
                     metric"
                ))
                .risks([target.autoscaler.consumer, hpa.consumer])
                .impact(Impact::Limits)
                .confidence(Confidence::certain_if(!is_patched && !cx.is_switched_on(vpa)));
            finding.harm.also = Some(hpa.meta.subject().into());
            Some(finding)
        }));
    }
}

fn place<'a>(target: &ScaleTarget<'a>) -> (Option<&'a str>, Option<&'a str>) {
    let meta = &target.autoscaler.meta;
    (meta.namespace.as_deref(), meta.origin.unit())
}

/// Where the input does not show them, those that the VPA names are taken to be all.
fn containers<'a>(
    cx: &Context<'a>,
    target: &ScaleTarget<'a>,
    resizing: &'a Resizing,
) -> Vec<&'a str> {
    let of_pod = || Some(&*cx.pods.owned_by(&target.object()?.meta).first()?.spec);
    match target
        .object()
        .and_then(|it| it.pods())
        .map(|it| &it.spec)
        .or_else(of_pod)
    {
        // The VPA recommends nothing for a sidecar.
        Some(spec) => spec.ordinary().iter().map(|it| &*it.name).collect(),
        None if resizing.policies.is_empty() => vec!["*"],
        None => resizing.policies.iter().map(|(name, _)| &**name).collect(),
    }
}
