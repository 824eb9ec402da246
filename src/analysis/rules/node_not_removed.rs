use super::example::{DRAIN, Example, NODES, PODS_ON_NODES};
use super::rule::Rule;
use crate::analysis::model::{Finding, Load, Meta, NodeAutoscaler, Severity, Topic};
use crate::analysis::node_autoscaler::Keep;

pub(super) const RULE: Rule = Rule {
    id: "node-not-removed",
    level: Severity::Note,
    levels: None,
    link: None,
    loads: &[
        Load::NodeAutoscaler,
        Load::NodePools,
        Load::Events(Topic::ClusterAutoscaler),
        Load::Events(Topic::Karpenter),
    ],
    traits: &[],
    summary: "Something keeps a node autoscaler from removing the node",
    explanation: "Karpenter says why in events, which are quoted beside its annotations and budgets. \
        The cluster autoscaler leaves no reason in the API, so its default rules are applied, and \
        flags can change those. It changes no state: a node that is kept can still be drained.",
    example: Example {
        command: DRAIN,
        documents: &[NODES, PODS_ON_NODES],
        setup: &[(
            "labels: {kubernetes.io/hostname: a}",
            "labels: {kubernetes.io/hostname: a, karpenter.sh/nodepool: general}",
        )],
        fault: (
            "    name: web-0\n",
            "    name: web-0\n    annotations: {karpenter.sh/do-not-disrupt: 'true'}\n",
        ),
        finds: "Pod/web-0 in demo has the annotation karpenter.sh/do-not-disrupt: true",
        effect: "Karpenter does not remove the node",
    },
    check: |_, _| {},
};

/// `of` is a node, or the pool whose nodes are kept.
pub(crate) fn kept(of: &Meta, by: NodeAutoscaler, keep: &Keep) -> Finding {
    let nodes = if of.kind.is_node() {
        "the node"
    } else {
        "those nodes"
    };
    RULE.finding(of, keep.reason.clone())
        .effect(format!("{} does not remove {nodes}", by.name()))
        .help(keep.help.clone().unwrap_or_default())
}
