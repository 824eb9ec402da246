use super::example::{DRAIN, Example, NODES, PODS_ON_NODES};
use super::rule::Rule;
use crate::analysis::drain::{Drain, Stuck};
use crate::analysis::model::{Finding, Impact, Load, Severity, counted};

pub(super) const RULE: Rule = Rule {
    id: "node-not-ready",
    level: Severity::Warning,
    levels: Some("warning, or note where the drain may still end"),
    link: None,
    loads: &[Load::Nodes, Load::Pods],
    traits: &[],
    summary: "The node to drain is not Ready",
    explanation: "An evicted pod is gone only when its kubelet confirms that it has stopped. So the \
        pods of a node whose kubelet is silent stay Terminating, and a drain waits for ever. A \
        kubelet that reports a fault may still stop them.",
    example: Example {
        command: DRAIN,
        documents: &[NODES, PODS_ON_NODES],
        setup: &[],
        fault: (
            "status: 'True', reason: KubeletReady",
            "status: Unknown, reason: NodeStatusUnknown",
        ),
        finds: "the kubelet of a is silent (Ready=Unknown NodeStatusUnknown)",
        effect: "nothing confirms that 1 pod there has stopped, and the drain waits for ever",
    },
    check: |_, _| {},
};

pub(super) fn of(drain: &Drain<'_>) -> Option<Finding> {
    let host = drain.host?;
    let (unready, name) = (host.info.unready.as_ref()?, host.name());
    let stuck = drain
        .pods
        .iter()
        .filter(|it| it.stuck == Some(Stuck::DeadNode))
        .count();
    let message = match unready.is_silent {
        true => format!("the kubelet of {name} is silent ({})", unready.quoted),
        false => format!("the kubelet of {name} reports a fault ({})", unready.quoted),
    };
    let finding = RULE.finding(host.meta, message);
    Some(match stuck {
        0 => finding
            .effect("it runs no pod, drained or not")
            .help("see the kubelet and the container runtime on that machine, or replace it")
            .graded(Impact::Limits),
        _ => finding
            .effect(format!(
                "nothing confirms that {} there {} stopped, and the drain waits for ever",
                counted(stuck, "pod"),
                if stuck == 1 { "has" } else { "have" }
            ))
            .help(
                "bring the kubelet back. Or, once the machine is known to be off, give the node the taint \
                 node.kubernetes.io/out-of-service=nodeshutdown:NoExecute, which frees its pods and volumes. \
                 kubectl drain --skip-wait-for-delete-timeout=60 only stops waiting for them",
            )
            .graded(Impact::Fails),
    })
}
