use super::Findings;
use super::example::{CHECK, CRD, Example, HPA, POD, POD_IS_SAVED, SHARD, SHARD_IS_SAVED};
use super::rule::{Rule, Trait};
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Capability, Failure, Impact, Link, Load, Party, ScalePath, Severity, counted,
};
use crate::analysis::workload::CountMismatch;

pub(super) const RULE: Rule = Rule {
    id: "status-count-wrong",
    level: Severity::Warning,
    levels: None,
    link: Some(Link::CurrentCount),
    loads: &[Load::Pods, Load::Workloads],
    traits: &[Trait::Transient, Trait::Intermittent],
    summary: "The current count is something other than all the replicas",
    explanation: "statusReplicasPath must give every replica that exists, ready or not. An \
        `AverageValue` target on an External or Object metric, which is KEDA's default, \
        divides by that count, and within its tolerance asks for that count. With only the \
        ready pods there, the HPA scales down the pods that are still starting. This is \
        checked for objects that are autoscaled, and for the one that `why` is asked about. \
        `prove --operator` holds new pods unready to show it.",
    example: Example {
        command: CHECK,
        documents: &[CRD, SHARD, POD, HPA],
        setup: &[SHARD_IS_SAVED, POD_IS_SAVED],
        fault: ("status: {replicas: 1,", "status: {replicas: 0,"),
        finds: ".status.replicas is 0, which is the number of its ready pods, and it has 1 \
            replica",
        effect: "an HPA with an AverageValue target divides the load by the wrong number, and is \
            drawn to that count",
    },
    check,
};

const EFFECT: &str = "an HPA with an AverageValue target divides the load by the wrong number, and is drawn to that count";

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(cx.followed().filter_map(|replicas| {
        let current = replicas
            .current
            .filter(|_| replicas.mismatch(cx) == Some(CountMismatch::Miscounted))?;
        let path = replicas
            .scaled
            .field(ScalePath::Status)
            .map_or("the current count".to_owned(), |it| it.path.to_string());
        let counts = match replicas.ready() {
            _ if current == replicas.matched() => ", which is the number of all its pods,",
            Some(ready) if ready == current => ", which is the number of its ready pods,",
            _ => ",",
        };
        let message = format!(
            "{path} is {current}{counts} and it has {}",
            counted(replicas.desired, "replica")
        );
        Some(
            RULE.on_object(replicas.scaled, ScalePath::Status, message)
                .effect(EFFECT)
                .help(format!(
                    "have the controller write the number of all replicas to {path}, ready or not"
                ))
                .fix_by(Party::Author)
                .risks(consumers::needing(Capability::Write))
                .impact(Impact::Limits),
        )
    }));
    RULE.on_failures(cx, findings, |seen, finding| {
        matches!(
            seen.failure,
            Failure::CountsPods { .. } | Failure::CountsReady { .. }
        )
        .then(|| {
            finding
                .effect(EFFECT)
                .help("have statusReplicasPath give the number of all replicas, ready or not")
                .breaks(consumers::needing(Capability::CurrentCount))
        })
    });
}
