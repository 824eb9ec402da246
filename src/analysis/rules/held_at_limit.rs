use std::collections::HashSet;

use super::Findings;
use super::example::{CHECK, Example, SAVED_DEPLOYMENT, SAVED_HPA};
use super::rule::{Rule, Trait};
use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::crd::ScaleSubresource;
use crate::analysis::hpa::{Decision, Hold};
use crate::analysis::model::{
    Direction, Finding, Impact, LimitKind, Link, Load, Recommendation, Severity, Signal,
    resource_title,
};

pub(super) const RULE: Rule = Rule {
    id: "held-at-limit",
    level: Severity::Note,
    levels: None,
    link: Some(Link::Count),
    loads: &[Load::Pods, Load::Usage],
    traits: &[Trait::Transient],
    summary: "An HPA's metrics call for more than its maximum",
    explanation: "It gives the count that the metrics call for, from the values in the HPA's status. \
        Under `why --load` it speaks of that load. An HPA that rests at its minimum does \
        what it was told, and gets no finding. It also finds a VPA whose \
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
    // A higher maximum is no help where the count is wrong from the start.
    let off = findings
        .all
        .iter()
        .filter(|it| it.rule.as_str() == super::threshold_in_wrong_unit::RULE.id);
    let off = HashSet::<_>::from_iter(off.map(|it| it.subject.clone()));
    let targets = cx
        .targets
        .iter()
        .filter(|it| off.is_empty() || !off.contains(&it.autoscaler.meta.subject()));
    findings.extend(targets.filter_map(|target| {
        let finding = foreseen(cx, target)
            .or_else(|| held(cx, target))
            .or_else(|| capped(target))?;
        Some(finding.impact(Impact::Limits))
    }));
}

fn held<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>) -> Option<Finding> {
    let hpa = target.hpa?;
    let status = hpa.status();
    let cause = match cx.decision(target).filter(Decision::is_confirmed) {
        Some(decision) => {
            (decision.hold == Some(Hold::Range(Direction::Up))).then(|| decision.words())?
        }
        None => {
            let is_current = status.signals(Signal::OutOfRange(Direction::Up))
                && status.vouches_for(Link::Scale)
                && status.vouches_for(Link::Metrics)
                && status.desired_replicas == Some(hpa.maximum.as_ref()?.value)
                && !cx.is_behind(hpa);
            is_current.then(|| {
                "the HPA reports that its metrics call for a count outside its range".to_owned()
            })?
        }
    };
    let end = target.autoscaler.maximum.as_ref()?;
    let raise = || format!("raise {}, or lower the load on each replica", end.key);
    Some(
        RULE.on_autoscaler(target, format!("{cause}, and {} is {}", end.key, end.value))
            .at(&end.at)
            .effect("the count goes no further up, and the pods are overloaded")
            .help(before_raising(cx, target, end.value).unwrap_or_else(raise)),
    )
}

/// The same for the load that `why --load` asks about.
fn foreseen<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>) -> Option<Finding> {
    let outlook = cx
        .outlook(target)
        .filter(|it| it.stopped_by == Some(LimitKind::Maximum))?;
    let end = target.autoscaler.maximum.as_ref()?;
    let raise = || {
        let needs = outlook.forecast.needs;
        format!(
            "raise {} to {needs}, and ask again to see whether that many fit",
            end.key
        )
    };
    Some(
        RULE.on_autoscaler(
            target,
            format!("{}, as {} is {}", outlook.words(), end.key, end.value),
        )
        .link(Link::Load)
        .effect("the pods are then overloaded")
        .help(before_raising(cx, target, end.value).unwrap_or_else(raise)),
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
