use super::Findings;
use super::example::{CHECK, DEPLOYMENT, Example, HPA, HPA_ON_DEPLOYMENT};
use super::rule::{Rule, Trait};
use crate::analysis::context::Context;
use crate::analysis::model::{LimitKind, Link, Load, Severity};

pub(super) const RULE: Rule = Rule {
    id: "quota-too-small",
    level: Severity::Warning,
    levels: Some("warning, or note in files where a patch may change the numbers"),
    link: Some(Link::Headroom),
    loads: &[
        Load::Pods,
        Load::Workloads,
        Load::Quotas,
        Load::LimitRanges,
        Load::Claims,
    ],
    traits: &[Trait::Transient],
    summary: "A ResourceQuota stops an autoscaler before its maximum",
    explanation: "It counts a pod as quota admission does: with its init containers, sidecars and \
        overhead, the defaults of a LimitRange, its new claims, and the quota's scopes. In a \
        cluster the quota says what is used. In files, the workloads beside it count at their \
        lowest. A quota on CPU or memory also refuses every pod that does not set them.",
    example: Example {
        command: CHECK,
        documents: &[DEPLOYMENT, HPA, QUOTA],
        setup: &[HPA_ON_DEPLOYMENT],
        fault: ("requests.cpu: '1'", "requests.cpu: 400m"),
        finds: "it can have 4 of its 10 pods: the quota team allows 400m of requests.cpu, at 100m a pod",
        effect: "under load the count goes higher, and no more pods come",
    },
    check,
};

const QUOTA: &str = "\
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: team, namespace: demo}
spec:
  hard: {requests.cpu: '1'}
";

fn check(cx: &Context<'_>, findings: &mut Findings) {
    RULE.on_first_ceilings(cx, findings, LimitKind::Quota);
}
