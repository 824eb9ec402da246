use std::collections::HashSet;

use super::Findings;
use super::example::{CHECK, DEPLOYMENT, Example, HPA, HPA_ON_DEPLOYMENT};
use super::rule::{Rule, Trait};
use crate::analysis::context::{Context, ScaleTarget};
use crate::analysis::model::{
    Complaint, Container, Link, Load, Metric, Remark, Role, Severity, Subject,
};

pub(super) const RULE: Rule = Rule {
    id: "metrics-unavailable",
    level: Severity::Warning,
    levels: None,
    link: Some(Link::Metrics),
    loads: &[Load::Pods],
    traits: &[Trait::Transient, Trait::Intermittent, Trait::LastResort],
    summary: "/scale works, and metrics are what stops the HPA",
    explanation: "Raised only when nothing else is wrong between an autoscaler and its target: the API \
        that serves its metric is absent or does not answer, a container lacks the request that \
        a utilization target is measured against, or the HPA itself reports that it cannot get \
        the metric. In files a missing request is a note, since a LimitRange may supply it.",
    example: Example {
        command: CHECK,
        documents: &[DEPLOYMENT, HPA],
        setup: &[HPA_ON_DEPLOYMENT],
        fault: ("requests: {cpu: 100m}", "requests: {memory: 1Gi}"),
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let faulty: HashSet<Subject> = findings
        .all
        .iter()
        .filter(|finding| finding.severity == Severity::Error)
        .map(|finding| finding.subject.clone())
        .collect();
    findings.extend(
        cx.targets
            .iter()
            .filter(|target| target.autoscaler.is_horizontal() && target.reaches())
            .filter_map(|target| {
                let scaled = target.scaled(cx)?;
                let blamed = [&target.autoscaler.meta, &scaled.object.meta]
                    .iter()
                    .any(|meta| faulty.contains(&meta.subject()));
                if blamed || scaled.count(Role::Spec) == Some(0) || target.selector(cx).is_none() {
                    return None;
                }
                let (message, help) = missing_api(cx, target)
                    .or_else(|| missing_request(cx, target))
                    .or_else(|| complaint(cx, target))?;
                Some(
                    RULE.on_target(target, message)
                        .effect("/scale works, and the HPA has no number to act on")
                        .help(help)
                        .remark(Remark::Cause("If it does not scale, look at the metrics."))
                        .breaks([])
                        .risks([target.autoscaler.consumer])
                        .only_if(cx.cluster().is_some()),
                )
            }),
    );
}

fn missing_api(cx: &Context<'_>, target: &ScaleTarget<'_>) -> Option<(String, String)> {
    let discovery = &cx.cluster()?.discovery;
    target
        .autoscaler
        .metrics
        .iter()
        .map(Metric::api)
        .find_map(|api| match discovery.dead_groups.get(api) {
            Some(reason) => Some((
                reason.clone(),
                format!("the conditions of the APIService of {api} say why it does not answer"),
            )),
            None if discovery.groups.contains(api) => None,
            None => {
                let server = if api == "metrics.k8s.io" {
                    "metrics-server"
                } else {
                    "a metrics adapter"
                };
                Some((
                    format!("the cluster does not serve {api}"),
                    format!("install {server}"),
                ))
            }
        })
}

fn missing_request(cx: &Context<'_>, target: &ScaleTarget<'_>) -> Option<(String, String)> {
    let object = target.object?;
    let pods = cx.pods.selected(&object.meta, &target.selector(cx)?);
    let running = pods
        .iter()
        .filter(|pod| pod.is_active())
        .map(|pod| (&pod.meta, &pod.containers));
    let template = object
        .workload
        .as_ref()
        .filter(|_| cx.cluster().is_none())
        .map(|workload| (&object.meta, &workload.containers));
    running.chain(template).find_map(|(holder, containers)| {
        target.autoscaler.metrics.iter().find_map(|metric| {
            let Metric::Resource {
                name,
                container,
                utilization: true,
            } = metric
            else {
                return None;
            };
            let lacks = |found: &&Container| {
                container.as_ref().is_none_or(|only| *only == found.name)
                    && !found.requests.contains(name)
            };
            let message = format!(
                "the container {} of {holder} requests no {name}",
                containers.iter().find(lacks)?.name
            );
            Some((
                message,
                format!("set resources.requests.{name} on every container, as utilization is a share of it"),
            ))
        })
    })
}

fn complaint(cx: &Context<'_>, target: &ScaleTarget<'_>) -> Option<(String, String)> {
    cx.cluster()?;
    let condition = target.hpa?.status.complaining(Complaint::NoMetric)?;
    Some((
        format!(
            "the HPA reports {}: {}",
            condition.reason, condition.message
        ),
        "ask the metrics API for that metric".to_owned(),
    ))
}
