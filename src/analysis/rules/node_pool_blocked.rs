use super::example::Example;
use super::rule::Rule;
use crate::analysis::model::{Finding, Impact, Load, Message, Meta, Severity, Topic};
use crate::analysis::node_autoscaler::PoolFault;

pub(super) const RULE: Rule = Rule {
    id: "node-pool-blocked",
    level: Severity::Warning,
    levels: Some("warning, or note at a limit"),
    link: None,
    loads: &[Load::NodePools, Load::Events(Topic::Warnings)],
    traits: &[],
    summary: "A Karpenter NodePool adds no node",
    explanation: "It is not ready, its nodes do not launch or join, or it is at one of its `spec.limits`. \
        No condition tells of a limit, so `status.resources` is compared with it. A limit binds \
        once the next node would pass it, which is before it is reached.",
    example: Example {
        command: "why nodepool/general -f example.yaml",
        documents: &[POOL],
        setup: &[],
        fault: ("limits: {cpu: 128}", "limits: {cpu: 64}"),
        finds: "it is at its limit (cpu 64 of 64)",
        effect: "Karpenter adds no node to it",
    },
    check: |_, _| {},
};

const POOL: &str = "\
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general, uid: saved}
spec:
  limits: {cpu: 128}
status:
  resources: {cpu: 64, nodes: 8}
  conditions: [{type: Ready, status: 'True'}]
";

pub(crate) fn blocked(pool: &Meta, fault: PoolFault) -> Finding {
    RULE.finding(pool, Message::It(fault.words))
        .effect("Karpenter adds no node to it")
        .help(fault.help)
        .graded(if fault.is_broken {
            Impact::Fails
        } else {
            Impact::Limits
        })
}
