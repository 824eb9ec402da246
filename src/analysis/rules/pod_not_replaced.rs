use super::example::{DRAIN, Example, NODES, PODS_ON_NODES};
use super::rule::Rule;
use crate::analysis::drain::{Chance, Drain, Lack, Shortfall};
use crate::analysis::model::{Finding, Impact, Load, Severity, counted};
use crate::analysis::node_autoscaler::{Outlook, Supply};
use crate::analysis::placement::Exclusions;

pub(super) const RULE: Rule = Rule {
    id: "pod-not-replaced",
    level: Severity::Warning,
    levels: Some("warning, or note where the drain ends all the same"),
    link: None,
    loads: &[
        Load::Nodes,
        Load::Pods,
        Load::Claims,
        Load::Volumes,
        Load::Quotas,
        Load::LimitRanges,
    ],
    traits: &[],
    summary: "A pod that a drain evicts does not come back on another node",
    explanation: "Each replacement is placed by the scheduler's filters, together with all others of the \
        node. One that fits nowhere, or that a quota refuses, leaves its workload short. If a PDB \
        then allows no more, the drain hangs. One of a higher priority may preempt other pods. Where the order of placement decides, it says \"may\".",
    example: Example {
        command: DRAIN,
        documents: &[NODES, PODS_ON_NODES],
        setup: &[],
        fault: (
            "  spec: {taints: []}",
            "  spec: {taints: [{key: gpu, effect: NoSchedule}]}",
        ),
        finds: "1 pod of Deployment/web in demo fits on no other node: b has the taint gpu:NoSchedule",
        effect: "that workload stays short of pods",
    },
    check: |_, _| {},
};

/// The message and the help.
fn no_room(
    short: &Shortfall<'_>,
    exclusions: Option<&Exclusions>,
    supply: Option<&Supply>,
) -> (String, String) {
    let pods = format!("{} of {}", counted(short.pods, "pod"), short.workload);
    let claim = match (short.is_certain, short.pods) {
        (true, 1) => format!("{pods} fits on no other node"),
        (true, _) => format!("{pods} fit on no other node"),
        (false, _) => format!("{pods} may find no other node, by where other pods land"),
    };
    let reasons = exclusions.map(|it| match it.all.is_empty() {
        true => ", as there is none".to_owned(),
        false => format!(": {}", it.words()),
    });
    let adding = supply.map(|it| format!("; {}", it.words));
    let [reasons, adding] = [reasons, adding].map(Option::unwrap_or_default);
    let by_hand = exclusions.and_then(|it| it.help.clone());
    let by_hand = by_hand.unwrap_or("add a node that it may use".to_owned());
    let help = match supply {
        Some(Supply {
            help: Some(help), ..
        }) => format!("before the drain, {help}"),
        Some(it) if it.outlook <= Outlook::Open => {
            format!("to spare the wait for a new node, {by_hand}")
        }
        _ => format!("before the drain, {by_hand}"),
    };
    (format!("{claim}{reasons}{adding}"), help)
}

fn finding(short: &Shortfall<'_>, drain: &Drain<'_>) -> Finding {
    let hang = drain.hang;
    let (workload, pod) = (&short.workload, short.pod.meta.subject());
    let mut effect = "that workload stays short of pods";
    let (message, help) = match &short.lack {
        Lack::Room(exclusions, supply) => {
            if supply
                .as_ref()
                .is_some_and(|it| it.outlook <= Outlook::Open)
            {
                effect = "that workload is short of pods until a new node is ready";
            }
            no_room(short, exclusions.as_ref(), supply.as_ref())
        }
        Lack::Quota(quota, key) => (
            format!("{quota} is overdrawn on {key}, and refuses the replacement of {pod}"),
            format!("before the drain, raise {key} of {quota} to what is in use"),
        ),
        Lack::Refused(words) => (
            format!("{pod} gets no replacement: {words}"),
            "before the drain, correct that in the pod template, or in the rule that refuses it"
                .to_owned(),
        ),
        Lack::Behind(other) => (
            format!(
                "{workload} starts its pods in order, and makes no new {} until {} is ready",
                short.pod.meta, other.meta
            ),
            format!("before the drain, fix {}", other.meta),
        ),
        Lack::SameNode => {
            effect = "the node is not empty after the drain";
            (
                format!(
                    "the replacement of {pod} comes back to this node, which its template names or it alone tolerates"
                ),
                "take nodeName out of its template, or give it another node that it may use"
                    .to_owned(),
            )
        }
        Lack::Preempted => {
            effect = match drain.down.iter().any(|it| it.workload == *workload) {
                true => "that workload then has no ready pod, and no PDB prevents it",
                false => "that workload is disturbed too, and no PDB prevents it",
            };
            (
                format!("a replacement of a higher priority may take the place of {pod}"),
                "before the drain, add a node, unless that pod is there to make way".to_owned(),
            )
        }
        Lack::NoOwner => (
            format!("nothing replaces {pod}"),
            "start its replacement on another node by hand, or run it from a Deployment".to_owned(),
        ),
        Lack::NotReady => (
            format!(
                "{pod} {}, and its replacement may fare no better",
                short.pod.reason()
            ),
            format!("before the drain, fix {}", short.pod.meta),
        ),
    };
    let mut finding = RULE.finding(&short.pod.meta, message).help(help);
    finding.subject = (**workload).clone();
    match (short.holds, hang) {
        (Some(pdb), Chance::Sure | Chance::Maybe) => finding
            .effect(format!(
                "{} then allows no further eviction",
                pdb.meta.subject().short()
            ))
            .impact(if hang == Chance::Sure {
                Impact::Fails
            } else {
                Impact::Limits
            }),
        _ => finding.effect(effect).graded(Impact::Limits),
    }
}

pub(super) fn of(drain: &Drain<'_>) -> Vec<Finding> {
    let mut all = Vec::from_iter(&drain.short);
    all.sort_by_key(|it| (it.holds.is_none(), !it.is_left_short(), !it.is_certain));
    all.into_iter().map(|it| finding(it, drain)).collect()
}
