use super::Findings;
use super::example::{CHECK, DEPLOYMENT, Example, HPA, HPA_ON_DEPLOYMENT};
use super::rule::{Rule, Trait};
use crate::analysis::context::Context;
use crate::analysis::model::{LimitKind, Link, Load, Severity};

pub(super) const RULE: Rule = Rule {
    id: "limit-range-violated",
    level: Severity::Warning,
    levels: Some("warning, or note in files where a patch may change the numbers"),
    link: Some(Link::Headroom),
    loads: &[Load::Pods, Load::LimitRanges],
    traits: &[Trait::Transient],
    summary: "A LimitRange refuses the next pod of an autoscaled workload",
    explanation: "A LimitRange judges only new pods. So one that is added or narrowed leaves the \
        running pods alone, and nothing shows until the count rises. It also finds a request \
        above the limit that the LimitRange gives by default.",
    example: Example {
        command: CHECK,
        documents: &[DEPLOYMENT, HPA, LIMIT_RANGE],
        setup: &[HPA_ON_DEPLOYMENT],
        fault: ("min: {cpu: 50m}", "min: {cpu: 200m}"),
        finds: "it can have 0 of its 10 pods: the LimitRange sizes refuses new pods, as the \
            container main has a CPU request of 100m, and the minimum is 200m",
        effect: "it cannot even hold its minReplicas of 1",
    },
    check,
};

const LIMIT_RANGE: &str = "\
---
apiVersion: v1
kind: LimitRange
metadata: {name: sizes, namespace: demo}
spec:
  limits:
  - {type: Container, min: {cpu: 50m}}
";

fn check(cx: &Context<'_>, findings: &mut Findings) {
    RULE.on_first_ceilings(cx, findings, LimitKind::LimitRange);
}
