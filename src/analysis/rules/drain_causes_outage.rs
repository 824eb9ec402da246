use super::example::{DRAIN, Example, NODES, PODS_ON_NODES};
use super::rule::Rule;
use super::shared::change_of;
use crate::analysis::drain::{Drain, Outage};
use crate::analysis::model::{Finding, GroupKind, Impact, Load, Severity};

pub(super) const RULE: Rule = Rule {
    id: "drain-causes-outage",
    level: Severity::Note,
    levels: None,
    link: None,
    loads: &[Load::Pods, Load::Workloads],
    traits: &[],
    summary: "A drain takes every ready pod of a workload, or a pod that nothing brings back",
    explanation: "`kubectl drain` asks for all evictions at once. Unless a PDB holds one back, a \
        workload whose ready pods are all on the node has none until a replacement is ready.",
    example: Example {
        command: DRAIN,
        documents: &[NODES, PODS_ON_NODES],
        setup: &[
            ("maxUnavailable: 1", "maxUnavailable: 2"),
            (
                "desiredHealthy: 1, disruptionsAllowed: 1",
                "desiredHealthy: 0, disruptionsAllowed: 2",
            ),
        ],
        fault: ("nodeName: b", "nodeName: a"),
        finds: "all 2 ready pods of Deployment/web in demo are on this node, and pdb/web lets them go at once",
        effect: "it has no ready pod until a replacement is",
    },
    check: |_, _| {},
};

fn finding(outage: &Outage<'_>, drain: &Drain<'_>) -> Finding {
    let Outage {
        workload,
        pod,
        pods,
        ..
    } = outage;
    let is_short = drain
        .short
        .iter()
        .any(|it| it.workload == *workload && it.is_left_short());
    // A PDB would then turn the outage into a drain that hangs.
    let once = if is_short {
        "once its pods fit on another node, "
    } else {
        ""
    };
    let is_built_in = GroupKind::workload_called(&workload.kind).is_some();
    let allowance = if is_built_in {
        "maxUnavailable: 1"
    } else {
        "minAvailable: 1"
    };
    let all = format!("all {pods} ready pods of {workload} are on this node");
    let mut effect = "it has no ready pod until a replacement is";
    let (message, help) = match (pods, outage.pdb) {
        _ if outage.is_for_good => {
            effect = "it is gone for good";
            (
                format!("nothing brings {} back", pod.meta.subject()),
                "save its manifest to create it again, or run it from a Deployment or a Job"
                    .to_owned(),
            )
        }
        _ if workload.kind == "Job" => {
            effect = "its work starts over, and that counts against its backoffLimit";
            (
                format!("{workload} runs on this node alone"),
                "cordon the node, and let the Job end first".to_owned(),
            )
        }
        (1, _) => (
            format!("the only ready pod of {workload} is on this node"),
            format!(
                "{once}run a second replica on another node, if it can have two; or drain when it may be down"
            ),
        ),
        (_, Some(pdb)) => (
            format!(
                "{all}, and {} lets them go at once",
                pdb.meta.subject().short()
            ),
            format!(
                "{once}{}",
                change_of(pdb, format!("use {allowance} in {}", pdb.meta))
            ),
        ),
        (_, None) => (
            format!("{all}, and no PDB was seen that holds one back"),
            format!("{once}give it a PDB with {allowance}, and spread its pods over nodes"),
        ),
    };
    let mut finding = RULE.finding(&pod.meta, message).help(help);
    finding.subject = (**workload).clone();
    finding.effect(effect).impact(Impact::Limits)
}

/// One by preemption is told with the pod that makes way.
pub(super) fn of(drain: &Drain<'_>) -> Vec<Finding> {
    let evicted = drain.down.iter().filter(|it| !it.is_by_preemption);
    evicted.map(|it| finding(it, drain)).collect()
}
