use super::Findings;
use super::example::{CHECK, Example, SAVED_DEPLOYMENT, SAVED_HPA};
use super::rule::{Rule, Trait};
use crate::analysis::context::Context;
use crate::analysis::model::{LimitKind, Link, Load, Severity};

pub(super) const RULE: Rule = Rule {
    id: "no-room-on-nodes",
    level: Severity::Warning,
    levels: None,
    link: Some(Link::Headroom),
    loads: &[
        Load::Pods,
        Load::LimitRanges,
        Load::Claims,
        Load::Volumes,
        Load::Nodes,
        Load::Namespaces,
        Load::NodeAutoscaler,
    ],
    traits: &[Trait::Transient],
    summary: "The nodes cannot hold an autoscaler's maximum",
    explanation: "It places copies of the newest pod as the scheduler's filters would, until none \
        fits. It is raised only if no order of placement reaches the maximum, not even with \
        preemption, and if no cluster autoscaler or Karpenter is seen that could add nodes.",
    example: Example {
        command: CHECK,
        documents: &[SAVED_DEPLOYMENT, SAVED_HPA, PODS_ON_A_NODE],
        setup: &[
            ("  replicas: 3", "  replicas: 1"),
            (
                "replicas: 3, readyReplicas: 3",
                "replicas: 1, readyReplicas: 1",
            ),
            (
                "currentReplicas: 3\n  desiredReplicas: 3",
                "currentReplicas: 1\n  desiredReplicas: 1",
            ),
        ],
        fault: ("allocatable: {cpu: '4'", "allocatable: {cpu: '2'"),
        finds: "it can have at most 2 of its 3 pods: the one node that it may use runs out of CPU at 1000m a pod",
        effect: "under load the count goes higher, and no more pods come",
    },
    check,
};

const PODS_ON_A_NODE: &str = "\
---
apiVersion: v1
kind: Node
metadata: {name: one, uid: saved}
status:
  allocatable: {cpu: '4', pods: '110'}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-0
  namespace: demo
  uid: saved
  labels: {app: web}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: web-1, uid: saved, controller: true}
spec:
  nodeName: one
  containers:
  - {name: main, image: web, resources: {requests: {cpu: '1'}}}
status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
---
apiVersion: v1
kind: Pod
metadata: {name: proxy, namespace: kube-system, uid: saved}
spec: {nodeName: one}
";

fn check(cx: &Context<'_>, findings: &mut Findings) {
    RULE.on_first_ceilings(cx, findings, LimitKind::Nodes);
}
