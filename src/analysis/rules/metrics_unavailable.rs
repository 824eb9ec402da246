use super::example::{CHECK, DEPLOYMENT, Example, HPA, HPA_ON_DEPLOYMENT};
use super::rule::{Rule, Trait};
use super::{Causes, Findings};
use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::metrics::{
    Lack, Servers, defaulted, reported, trigger_errors, trigger_help, unmeasurable,
};
use crate::analysis::model::{
    Complaint, Confidence, Finding, Impact, Link, Load, Metric, ScalePath, Severity, Topic, listed,
};

pub(super) const RULE: Rule = Rule {
    id: "metrics-unavailable",
    level: Severity::Warning,
    levels: Some(
        "warning, or note in files where a LimitRange, a patch or the user of a chart may set the request",
    ),
    link: Some(Link::Metrics),
    loads: &[
        Load::Pods,
        Load::Usage,
        Load::LimitRanges,
        Load::MetricsServers,
        Load::Events(Topic::Warnings),
    ],
    traits: &[Trait::Transient, Trait::Intermittent, Trait::LastResort],
    summary: "/scale works, and metrics are what stops the HPA",
    explanation: "Raised only when nothing else is wrong between an autoscaler and its target. It \
        follows the metric's APIService to its Service and pods, and tells these apart: the API \
        is absent, does not answer, or is not KEDA's; a call ends in a 401, a timeout or a \
        certificate error; the adapter lists no metric, or not this one; a trigger of KEDA fails, \
        or is missing from its HPA; \
        a container lacks the request that utilization is a share of, or that is 0; the metric \
        names a container that does not exist, or a resource that is never measured; no pod has \
        been measured. While one of several metrics fails, the HPA scales up on the others and \
        never down.",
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

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let causes = Causes::new(&findings.all);
    let defaulted = defaulted(cx.inventory);
    let servers = Servers::new(cx);
    let measuring = cx
        .targets
        .iter()
        .filter(|it| it.autoscaler.is_horizontal() && it.autoscaler.uses_metrics() && it.reaches);
    let without_a_value = |target| {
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
            return once_woken(target, &servers);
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
            let of_server = servers.fault(target, metric);
            of_server.or_else(|| unmeasurable(cx, target, metric, &defaulted))
        });
        let failed = unread.first().copied().or(hpa.metrics.first());
        let lack = lack.or_else(|| {
            reported(
                cx,
                target,
                &servers,
                failed.zip(complaint)?,
                pods_are_at_fault,
            )
        });
        let lack = lack.or_else(|| {
            let metric = failed.filter(|_| is_active && !cx.is_behind(hpa))?;
            cx.warnings(&hpa.meta)
                .find_map(|event| {
                    event
                        .as_complaint(hpa.consumer)
                        .filter(|it| it.meaning.complaint == Some(Complaint::NoMetric))
                })
                .and_then(|it| reported(cx, target, &servers, (metric, &it), false))
                .or_else(|| {
                    let message = format!("its status has no value for {}", metric.title());
                    Some(Lack::new(message, "the events of the HPA have the error"))
                })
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
        let finding = RULE
            .on_autoscaler(target, lack.message)
            .effect(effect)
            .help(lack.help)
            .impact(impact)
            .confidence(Confidence::certain_if(lack.is_certain));
        Some(match lack.is_of_a_template {
            true => finding.pattern("no request"),
            false => finding,
        })
    };
    let found = measuring.filter_map(|target| {
        let left_out = target.triggers_left_out();
        match left_out.len() {
            0 => without_a_value(target),
            // Its metric is then not the user's, so a fault of that would mislead.
            all if all == target.autoscaler.metrics.len() => {
                without_triggers(cx, target, &left_out)
            }
            _ => without_a_value(target).or_else(|| without_triggers(cx, target, &left_out)),
        }
    });
    let found = Vec::from_iter(found.take(Findings::LIMIT + 1));
    findings.extend(found);
}

/// `None` where KEDA says itself that it is not Ready, or has yet to see this spec.
fn without_triggers<'a>(
    cx: &Context<'a>,
    target: &ScaleTarget<'a>,
    left_out: &[(usize, &Metric)],
) -> Option<Finding> {
    let (own, hpa) = (target.autoscaler, target.measurer());
    let is_unseen = own.status().conditions.is_empty() || cx.is_behind(own);
    if is_unseen || own.status().complaining(Complaint::Other).is_some() {
        return None;
    }
    let names = left_out.iter().map(|(index, it)| match own.metrics.len() {
        1 => format!("the {} trigger", it.name),
        _ => format!("triggers[{index}] ({})", it.name),
    });
    let error = trigger_errors(cx, &own.meta, &[], "");
    let impact = match left_out.len() == own.metrics.len() {
        true => Impact::Fails,
        false => Impact::Limits,
    };
    let effect = format!(
        "it scales only on {}",
        listed(hpa.metrics.iter().map(Metric::title))
    );
    let help = match error.is_empty() {
        true => "see that its scaler answers".to_owned(),
        false => trigger_help(&error),
    };
    let message = format!("{} has no metric for {}{error}", hpa.meta, listed(names));
    Some(
        RULE.on_autoscaler(target, message)
            .effect(effect)
            .help(format!(
                "{help}. Then restart keda-operator, so that it writes the HPA again"
            ))
            .impact(impact),
    )
}

/// At zero nothing asks for a metric, so nothing complains of its server.
fn once_woken<'a>(target: &ScaleTarget<'a>, servers: &Servers<'_, 'a>) -> Option<Finding> {
    if !target.waits_at_zero() {
        return None;
    }
    let mut metrics = target.measurer().metrics.iter();
    let lack = servers.fault(target, metrics.find(|it| !it.is_resource())?)?;
    Some(
        RULE.on_autoscaler(target, lack.message)
            .effect("if KEDA wakes the target, its HPA has no number to take it further")
            .help(lack.help)
            .impact(Impact::Fails),
    )
}
