use super::Findings;
use super::example::{CHECK, Example, SAVED_DEPLOYMENT, SAVED_HPA, SAVED_PODS};
use super::rule::{Rule, Trait};
use crate::analysis::context::Context;
use crate::analysis::hpa::Strain;
use crate::analysis::model::{Impact, Link, Load, Quantity, Severity, counted, size};

pub(super) const RULE: Rule = Rule {
    id: "hot-pod",
    level: Severity::Note,
    levels: None,
    link: Some(Link::Metrics),
    loads: &[Load::Pods, Load::Usage],
    traits: &[Trait::Transient],
    summary: "One pod bears far more than the others, and the average hides it",
    explanation: "It finds a pod that uses twice the average of the others, and is above the value at \
        which the count grows, while the HPA asks for no more. If a container of that pod is at \
        its limit, the autoscaler is `limited`. Pods in their first five minutes are left out.",
    example: Example {
        command: CHECK,
        documents: &[SAVED_DEPLOYMENT, SAVED_HPA, SAVED_PODS],
        setup: &[],
        fault: ("usage: {cpu: 80m}", "usage: {cpu: 200m}"),
        finds: "Pod/web-0 uses 200m of CPU, and the other 2 pods use 80m on average",
        effect: "the HPA goes by the average, and adds no pod for it",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(cx.targets.iter().filter_map(|target| {
        let (message, is_at_limit) = cx.strains(target).iter().find_map(hottest)?;
        cx.decision(target).filter(|it| it.winner.count <= it.count)?;
        Some(
            RULE.on_autoscaler(target, message)
                .effect("the HPA goes by the average, and adds no pod for it")
                .help(
                    "see how work is shared out, as by long-lived connections, sticky sessions or a \
                     hot partition. More replicas do not relieve that pod",
                )
                .impact(is_at_limit.then_some(Impact::Limits)),
        )
    }));
}

/// The message, and whether that pod is at a limit.
fn hottest(strain: &Strain<'_>) -> Option<(String, bool)> {
    let metric = strain.thresholds.metric;
    let totals = strain
        .pods
        .iter()
        .map(|uses| (uses.iter().map(|it| it.used).sum::<i128>(), uses));
    let (most, uses) = totals.clone().max_by_key(|(total, _)| *total)?;
    let others = size(strain.pods.len()) - 1;
    let usual = (totals.map(|(total, _)| total).sum::<i128>() - most).checked_div(others.into())?;
    let (pod, at_limit) = (uses.first()?.pod, uses.iter().find(|it| it.is_at_limit()));
    let is_high =
        at_limit.is_some() || metric.value_at(most, &pod.spec)? > strain.thresholds.grows_above;
    let amount = |it| Quantity::saturating(it).of(&metric.name);
    let own = match at_limit {
        Some(it) if uses.len() > 1 => format!(
            "{} in the container {}",
            it.words(&metric.name),
            it.container
        ),
        Some(it) => it.words(&metric.name),
        None => format!("{} of {}", amount(most), metric.title()),
    };
    let rest = match others {
        1 => format!("the other pod uses {}", amount(usual)),
        _ => format!(
            "the other {} use {} on average",
            counted(others, "pod"),
            amount(usual)
        ),
    };
    (is_high && most >= 2 * usual).then(|| {
        (
            format!("{} uses {own}, and {rest}", pod.meta),
            at_limit.is_some(),
        )
    })
}
