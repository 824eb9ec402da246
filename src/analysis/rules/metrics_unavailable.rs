use std::collections::HashSet;

use super::example::{CHECK, DEPLOYMENT, Example, HPA, HPA_ON_DEPLOYMENT};
use super::rule::{Rule, Trait};
use super::shared::trigger_errors;
use super::{Causes, Findings};
use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Amounts, Complaint, Condition, Confidence, Goal, Impact, Link, Load, Metric, ScalePath,
    Severity, Topic, counted, listed, one_line,
};
use crate::analysis::workload::Replicas;

pub(super) const RULE: Rule = Rule {
    id: "metrics-unavailable",
    level: Severity::Warning,
    levels: Some(
        "warning, or note in files where a LimitRange, a patch or the user of a chart may set the request",
    ),
    link: Some(Link::Metrics),
    loads: &[Load::Pods, Load::LimitRanges, Load::Events(Topic::Warnings)],
    traits: &[Trait::Transient, Trait::Intermittent, Trait::LastResort],
    summary: "/scale works, and metrics are what stops the HPA",
    explanation: "Raised only when nothing else is wrong between an autoscaler and its target. It \
        tells these apart: the API that serves the metric is absent or does not answer; a \
        container lacks the request that utilization is a share of; the metric names a \
        container that does not exist; the adapter does not have the metric; a trigger of \
        KEDA fails; no pod has been measured. While one of several metrics fails, the HPA \
        scales up on the others and never down.",
    example: Example {
        command: CHECK,
        documents: &[DEPLOYMENT, HPA],
        setup: &[HPA_ON_DEPLOYMENT],
        fault: ("requests: {cpu: 100m}", "requests: {memory: 1Gi}"),
        finds: "the container main of Deployment/web requests no cpu, and utilization is a share \
            of requests",
        effect: "the HPA has no number to act on, so the count stays where it is",
    },
    check,
};

/// Why a metric has no value.
struct Lack {
    message: String,
    help: String,
    /// False where something that the input does not show may fix it.
    is_certain: bool,
}

impl Lack {
    fn new(message: impl Into<String>, help: impl Into<String>) -> Option<Self> {
        Some(Self {
            message: message.into(),
            help: help.into(),
            is_certain: true,
        })
    }
}

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let causes = Causes::new(&findings.all);
    let limit_ranges = cx
        .inventory
        .objects
        .iter()
        .map(|it| &it.meta)
        .filter(|meta| Load::of(&meta.kind) == Some(Load::LimitRanges));
    let defaulted = HashSet::from_iter(limit_ranges.map(|meta| meta.namespace.as_deref()));
    let measuring = cx
        .targets
        .iter()
        .filter(|it| it.autoscaler.is_horizontal() && it.autoscaler.uses_metrics() && it.reaches);
    let found = measuring.filter_map(|target| {
        let complaint = cx.complaint(target, Complaint::NoMetric);
        let is_running = target
            .scaled
            .is_some_and(|it| it.count(ScalePath::Spec) != Some(0));
        let gets_that_far = is_running
            && target
                .object()
                .and_then(|it| cx.with_the_pods(it))
                .is_some_and(|it| cx.scaled(it).selector().usable().is_some());
        if !gets_that_far && complaint.is_none() {
            return None;
        }
        let of_target = causes.on_autoscaler(target);
        if of_target
            .iter()
            .any(|it| it.impact == Impact::Fails && it.finding.severity() == Severity::Error)
        {
            return None;
        }
        let hpa = target.measurer();
        let is_read = |index| {
            hpa.status()
                .readings
                .get(index)
                .is_some_and(Option::is_some)
        };
        let unread = Vec::from_iter(
            (0..)
                .zip(hpa.metrics.iter())
                .filter(|(index, _)| !is_read(*index))
                .map(|(_, metric)| metric),
        );
        let is_active = hpa.status().vouches_for(Link::Metrics);
        let is_partial = !unread.is_empty() && unread.len() < hpa.metrics.len();
        if is_active && !is_partial {
            return None;
        }
        let pods_are_at_fault = of_target
            .iter()
            .any(|it| it.impact == Impact::Fails && it.finding.harm.link == Some(Link::Arrival));
        let lack = unread.iter().find_map(|metric| {
            missing_api(cx, target, metric)
                .or_else(|| missing_request(cx, target, metric, &defaulted))
        });
        let lack = lack.or_else(|| {
            reported(
                cx,
                target,
                unread.first().copied(),
                complaint?,
                pods_are_at_fault,
            )
        });
        let lack = lack.or_else(|| {
            let message = format!(
                "its status has no value for {}",
                unread
                    .first()
                    .filter(|_| is_active && !cx.is_behind(hpa))?
                    .title()
            );
            Lack::new(message, "the events of the HPA have the error")
        })?;
        let effect = match is_partial {
            true => "the HPA can scale up on its other metrics, and never scales down",
            false => "the HPA has no number to act on, so the count stays where it is",
        };
        let impact = if is_active {
            Impact::Limits
        } else {
            Impact::Fails
        };
        Some(
            RULE.on_autoscaler(target, lack.message)
                .effect(effect)
                .help(lack.help)
                .impact(impact)
                .confidence(Confidence::certain_if(lack.is_certain)),
        )
    });
    let found = Vec::from_iter(found.take(Findings::LIMIT + 1));
    findings.extend(found);
}

fn missing_api(cx: &Context<'_>, target: &ScaleTarget<'_>, metric: &Metric) -> Option<Lack> {
    let (discovery, api) = (&cx.cluster()?.discovery, metric.api());
    let server = match target.autoscaler.consumer.delegate {
        _ if metric.is_resource() => "metrics-server",
        Some(_) => "KEDA's metrics server",
        None => "a metrics adapter",
    };
    match discovery.dead_groups.get(api) {
        Some(reason) => Lack::new(
            reason,
            format!(
                "see that {server} runs; the conditions of the APIService of {api} say why it \
                 does not answer"
            ),
        ),
        None if discovery.groups.contains(api) => None,
        None => Lack::new(
            format!("the cluster does not serve {api}"),
            format!("install {server}, which {} comes from", metric.title()),
        ),
    }
}

/// `defaulted` are the namespaces that have a LimitRange in the input.
fn missing_request<'a>(
    cx: &Context<'a>,
    target: &ScaleTarget<'a>,
    metric: &Metric,
    defaulted: &HashSet<Option<&str>>,
) -> Option<Lack> {
    let (object, resource) = (
        target
            .object()
            .and_then(|it| cx.with_the_pods(it))
            .filter(|_| metric.is_resource())?,
        &metric.name,
    );
    let meta = &object.meta;
    let pods = cx
        .pods
        .selected(meta, &cx.scaled(object).selector().usable()?);
    // Admission may add requests and containers, so a pod has the last word over its template.
    let template = object
        .pods()
        .filter(|_| pods.is_empty() && !meta.origin.is_stored());
    let mut specs = pods
        .iter()
        .map(|pod| (&pod.meta, &*pod.spec))
        .chain(template.map(|it| (meta, &it.spec)));
    let lack = specs.find_map(|(holder, spec)| {
        let names = || spec.containers.iter().map(|container| &container.name);
        if let Some(absent) = metric
            .container()
            .filter(|name| !names().any(|it| it == name) && !spec.containers.is_empty())
        {
            let message = format!(
                "its metric names the container {absent}, and {holder} has only {}",
                listed(names())
            );
            let lack = Lack::new(message, "name a container that every pod has")?;
            return Some(Lack {
                is_certain: !cx.may_be_patched(meta, "containers"),
                ..lack
            });
        }
        let container = spec
            .without_request(resource, metric.container())
            .filter(|_| metric.goal == Goal::Utilization)?;
        let lack = Lack::new(
            format!(
                "the container {} of {holder} requests no {resource}, and utilization is a share \
                 of requests",
                container.name
            ),
            format!(
                "set resources.requests.{resource} on {}, or use a target of the type AverageValue",
                container.name
            ),
        )?;
        // Most charts leave all resources to their user, who is also the one to turn autoscaling on.
        let is_left_open = container.amounts == Amounts::default()
            && cx
                .rendering_of(meta)
                .zip(meta.at.as_ref())
                .is_some_and(|(map, at)| map.leaves_open(at, "resources"));
        let has_defaults = match meta.namespace.as_deref() {
            None => !defaulted.is_empty(),
            own => defaulted.contains(&own) || defaulted.contains(&None),
        };
        Some(Lack {
            is_certain: holder.origin.is_stored()
                || !has_defaults && !is_left_open && !cx.may_be_patched(meta, "resources"),
            ..lack
        })
    })?;
    Some(Lack {
        is_certain: lack.is_certain && cx.are_together(meta, &target.autoscaler.meta),
        ..lack
    })
}

/// What the HPA's own words come to.
fn reported<'a>(
    cx: &Context<'a>,
    target: &ScaleTarget<'a>,
    metric: Option<&Metric>,
    condition: &Condition,
    pods_are_at_fault: bool,
) -> Option<Lack> {
    let words = one_line(&condition.message);
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let (title, api) = metric.map_or(("its metric".to_owned(), "the metrics API"), |it| {
        (it.title(), it.api())
    });
    // Each layer puts its own words before the error.
    let error = words.rsplit("metrics API: ").next().unwrap_or_default();
    let error = error.trim_start_matches("the HPA was unable to compute the replica count: ");
    let is_of_pods = metric.is_none_or(Metric::is_of_each_pod);
    if says(&["missing request", "missing pod-level request"]) {
        Lack::new(
            format!("the HPA reports: {error}"),
            "set that request, as utilization is a share of it",
        )
    } else if says(&[
        "not found in Pod",
        "not present in metrics",
        "failed to get container metrics",
    ]) {
        Lack::new(
            format!("the HPA reports: {error}"),
            "name a container that every pod has",
        )
    } else if is_of_pods
        && says(&[
            "no metrics returned",
            "did not receive metrics",
            "no pods returned",
        ])
    {
        let replicas = target.object().and_then(|object| cx.replicas(object));
        let ready = replicas.as_ref().and_then(Replicas::ready);
        let (message, help) = match ready {
            _ if pods_are_at_fault && ready.is_none_or(|ready| ready == 0) => return None,
            Some(0) => (
                "no pod is ready, so there is nothing to measure".to_owned(),
                "wait for the pods; the metrics API is not at fault",
            ),
            Some(ready) if metric.is_none_or(Metric::is_resource) => (
                format!(
                    "{api} answers, and has nothing to use on its {}",
                    counted(ready, "ready pod")
                ),
                "a new pod takes a minute or two to be measured; after that, see whether \
                 metrics-server reaches the kubelets",
            ),
            _ => (
                format!("{api} has no value of {title} for its pods: {error}"),
                "see that the pods are ready, and that their metric reaches the API",
            ),
        };
        Lack::new(message, help)
    } else if target.autoscaler.consumer.delegate.is_some() && !is_of_pods {
        Lack::new(
            format!(
                "the trigger behind {title} fails: {error}{}",
                trigger_errors(cx, target.autoscaler)
            ),
            "correct the trigger's metadata and authentication, and see that its source answers; \
             the log of keda-operator has the whole error",
        )
    } else if says(&[
        "currently unable to handle",
        "connection refused",
        "deadline exceeded",
    ]) {
        Lack::new(
            format!("{api} does not answer the HPA: {error}"),
            format!("see that the server of {api} runs; its APIService says more"),
        )
    } else if metric.is_some_and(|it| !it.is_resource())
        && says(&["could not find", "not found", "no metrics returned"])
    {
        Lack::new(
            format!("the adapter behind {api} does not have {title}: {error}"),
            "correct the metric's name and selector, or give the adapter a rule for it",
        )
    } else {
        Lack::new(
            format!("the HPA reports {}: {error}", condition.reason),
            format!("ask {api} for {title}"),
        )
    }
}
