use super::Findings;
use super::example::{CHECK, Example, SAVED_DEPLOYMENT, SAVED_HPA};
use super::rule::{Rule, Trait};
use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::crd::ScaleSubresource;
use crate::analysis::hpa::{Decision, Hold};
use crate::analysis::model::{
    Direction, Finding, Impact, Link, Load, Recommendation, Severity, Signal, resource_title,
};

pub(super) const RULE: Rule = Rule {
    id: "held-at-limit",
    level: Severity::Note,
    levels: None,
    link: Some(Link::Count),
    loads: &[Load::Pods, Load::Usage],
    traits: &[Trait::Transient],
    summary: "An HPA's metrics call for a count outside its range",
    explanation: "It gives the count that the metrics call for, from the values in the HPA's status. \
        At the maximum, the pods are overloaded. At the minimum that is usually \
        meant, and it is why the count falls no further. It also finds a VPA whose \
        recommendation `maxAllowed` cuts down.",
    example: Example {
        command: CHECK,
        documents: &[SAVED_DEPLOYMENT, SAVED_HPA],
        setup: &[],
        fault: ("averageUtilization: 80", "averageUtilization: 400"),
        finds: "CPU is at 400% of requests against a target of 80%, which calls for 15 replicas, \
            and maxReplicas is 3",
        effect: "the count goes no further up, and the pods are overloaded",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(cx.targets.iter().filter_map(|target| {
        let finding = held(cx, target).or_else(|| capped(target))?;
        Some(finding.impact(Impact::Limits))
    }));
}

fn held<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>) -> Option<Finding> {
    let (autoscaler, hpa) = (target.autoscaler, target.hpa?);
    let status = hpa.status();
    let (way, cause) = match cx.decision(target).filter(Decision::is_confirmed) {
        Some(decision) => match decision.hold? {
            Hold::Range(way) => (way, decision.words()),
            _ => return None,
        },
        None => {
            let way = [Direction::Up, Direction::Down]
                .into_iter()
                .find(|&way| status.signals(Signal::OutOfRange(way)))?;
            let end = match way {
                Direction::Up => hpa.maximum.as_ref(),
                Direction::Down => hpa.minimum.as_ref(),
            };
            let is_current = status.vouches_for(Link::Scale)
                && status.vouches_for(Link::Metrics)
                && status.desired_replicas == Some(end?.value)
                && !cx.is_behind(hpa);
            is_current.then_some((
                way,
                "the HPA reports that its metrics call for a count outside its range".to_owned(),
            ))?
        }
    };
    let (end, effect, help) = match way {
        Direction::Up => {
            let end = autoscaler.maximum.as_ref()?;
            let raise = || format!("raise {}, or lower the load on each replica", end.key);
            let help = before_raising(cx, target, end.value).unwrap_or_else(raise);
            (end, "the pods are overloaded", help)
        }
        // The delegate cannot go below 1. The way from there to zero is not its own.
        Direction::Down
            if autoscaler.wakes_and_idles()
                && (autoscaler.minimum.as_ref()?.value == 0
                    || !autoscaler.status().signals(Signal::Active)) =>
        {
            return None;
        }
        Direction::Down => (
            autoscaler.minimum.as_ref()?,
            "the metric stays below its target",
            "nothing, if that many are meant to run. Before you let fewer run, see that the metric \
             shows the real load: a container that is at its limit, or waits on something else, can \
             look idle"
                .to_owned(),
        ),
    };

    Some(
        RULE.on_autoscaler(target, format!("{cause}, and {} is {}", end.key, end.value))
            .at(&end.at)
            .effect(format!(
                "the count goes no further {}, and {effect}",
                way.word()
            ))
            .help(help),
    )
}

/// What to do instead, where a higher maximum would not help, or would do harm.
fn before_raising<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>, maximum: i64) -> Option<String> {
    let replicas = cx.replicas(target.object()?)?;
    let (name, is_custom) = (replicas.meta(), replicas.scaled.object.workload.is_none());
    let has_surplus = is_custom
        && replicas.current == Some(replicas.desired)
        && replicas.matched() > replicas.desired;
    let bounds = replicas
        .scaled
        .subresource
        .and_then(ScaleSubresource::bounds);
    if target.autoscaler.reads_pods() && (!replicas.foreign.is_empty() || has_surplus) {
        Some(format!(
            "first have the selector of {name} match one pod of each of its replicas, and no other: \
             the count that is called for rests on pods that more replicas do not relieve"
        ))
    } else if let Some(most) = bounds
        .and_then(|it| it.maximum)
        .filter(|&most| most <= maximum)
    {
        Some(format!(
            "lower the load on each replica: the schema of {name} allows at most {most}"
        ))
    } else {
        let ready = replicas
            .ready()
            .filter(|&ready| ready < replicas.desired && replicas.is_at_rest())?;
        Some(format!(
            "first bring up the pods that are missing: {ready} of {} are ready",
            replicas.desired
        ))
    }
}

fn capped(target: &ScaleTarget<'_>) -> Option<Finding> {
    let mut recommendations = target.autoscaler.status().recommendations.iter();
    let Recommendation {
        container,
        resource,
        amount,
        uncapped,
        ..
    } = recommendations.find(|it| it.uncapped > it.amount)?;
    let message = format!(
        "the use of the container {container} calls for {} of {}, and maxAllowed holds it \
         at {}",
        uncapped.of(resource),
        resource_title(resource),
        amount.of(resource)
    );
    Some(
        RULE.on_autoscaler(target, message)
            .effect("the container gets less than it needs")
            .help(format!("raise maxAllowed.{resource} in its resourcePolicy, as far as a node has room: a pod that fits none stays Pending")),
    )
}
