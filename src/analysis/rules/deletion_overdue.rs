use std::collections::BTreeMap;

use super::example::{DRAIN, Example, NODES, PODS_ON_NODES};
use super::rule::Rule;
use crate::analysis::drain::{Drain, Stuck};
use crate::analysis::model::{Finding, Impact, Load, Severity, listed};

pub(super) const RULE: Rule = Rule {
    id: "deletion-overdue",
    level: Severity::Warning,
    levels: Some("warning, or note for the deletion of the node itself"),
    link: None,
    loads: &[Load::Pods],
    traits: &[],
    summary: "A pod on the node to drain is deleted, and does not go",
    explanation: "A drain waits until each pod is gone. This one's grace period ended over a minute \
        ago, and a finalizer or its kubelet still holds it. A dump has no clock, so there the \
        latest time in it counts, and so does any finalizer on a pod that has stopped. A node that \
        is itself deleted is told with its finalizers.",
    example: Example {
        command: DRAIN,
        documents: &[NODES, PODS_ON_NODES],
        setup: &[],
        fault: (
            "    name: web-0\n",
            "    name: web-0\n    deletionTimestamp: '2026-01-05T03:00:00Z'\n    deletionGracePeriodSeconds: 0\n    \
             finalizers: [example.com/backup]\n",
        ),
        finds: "Pod/web-0 in demo is past its grace period, and the finalizer example.com/backup holds it",
        effect: "the drain waits until it is gone",
    },
    check: |_, _| {},
};

/// Pods that the same finalizers hold share a finding.
pub(super) fn of(drain: &Drain<'_>) -> Vec<Finding> {
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for passage in &drain.pods {
        let finalizers = match passage.stuck {
            Some(Stuck::Finalizer) => passage.pod.holds().finalizers.as_slice(),
            Some(Stuck::Overdue) => &[],
            Some(Stuck::DeadNode) | None => continue,
        };
        alike.entry(finalizers).or_default().push(&passage.pod.meta);
    }
    let findings = alike.into_iter().filter_map(|(finalizers, pods)| {
        let first = pods.first()?;
        let among = match pods.len() {
            1 => String::new(),
            all => format!(", one of {all} such,"),
        };
        let (holder, help) = match listed(finalizers) {
            none if none.is_empty() => (
                "its kubelet has not stopped it".to_owned(),
                "see its events and the log of the kubelet: a container that does not stop, or a volume that does not unmount, holds it".to_owned(),
            ),
            names => (
                format!("the finalizer {names} holds it"),
                format!("see that the controller behind {names} runs, and what its log says. Take the finalizer off by hand only if its clean-up is not needed"),
            ),
        };
        let message = format!("{}{among} is past its grace period, and {holder}", first.subject());
        let finding = RULE.finding(first, message).help(help);
        Some(finding.effect("the drain waits until it is gone").impact(Impact::Fails))
    });
    findings.chain(of_node(drain)).collect()
}

fn of_node(drain: &Drain<'_>) -> Option<Finding> {
    let host = drain.host?;
    let (since, finalizers) = host
        .info
        .deleted
        .as_ref()
        .filter(|(_, all)| !all.is_empty())?;
    let names = listed(finalizers);
    let message = format!(
        "{} was deleted at {since}, and the finalizer {names} holds it",
        host.meta
    );
    let help = format!(
        "clear whatever stops its drain; if nothing does and it stays, see the controller behind {names}"
    );
    let finding = RULE.finding(host.meta, message).help(help);
    Some(
        finding
            .effect("the node stays until that is taken off")
            .graded(Impact::Limits),
    )
}
