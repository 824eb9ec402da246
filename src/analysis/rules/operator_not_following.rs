use super::Findings;
use super::example::{CRD, Example, SHARD};
use super::rule::{Rule, Trait};
use super::shared::Seen;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Capability, Failure, Finding, Impact, Link, Load, Party, Remedy, ScalePath, Severity, Step,
    Topic,
};
use crate::analysis::workload::{Age, CountMismatch, Replicas};
pub(super) const RULE: Rule = Rule {
    id: "operator-not-following",
    level: Severity::Error,
    levels: Some("error after a real write, else warning or note"),
    link: Some(Link::Operator),
    loads: &[Load::Pods, Load::Workloads, Load::Events(Topic::Warnings)],
    traits: &[Trait::Transient],
    summary: "A running operator does not follow a write through /scale",
    explanation: "`prove --operator` or `--object` scaled a real object, and its current count or its pods did not follow, or \
        something put the old count back. `--operator` also raises it for a count that was written while the \
        operator was down, for an evicted pod that is not replaced, and for pods that the selector leaves out. \
        Two or more pods that stay at zero are a warning. A count of zero that comes back as the default is a known form: a Go \
        field that is `int32` with `omitempty` loses the zero when the controller writes the object. Use `*int32`. \
        Without a write, it is raised when an autoscaled object, or the one that `why` is asked about, \
        has been off its count for half a minute while no pod came or went. That is a note on the way \
        down, where data may have to move first, and when nothing shows how old the count is.",
    example: Example {
        command: "prove --object shards.demo.example.com/a -n demo --yes --timeout 10s --hold 1s",
        documents: &[CRD, SHARD, OPERATOR],
        setup: &[],
        fault: (OPERATOR, "# No operator acts on the count.\n"),
        finds: "the count was scaled to 2, and the current count is still 1",
        effect: "either nothing is scaled, or the current count does not say so",
    },
    check,
};

const OPERATOR: &str = "# An operator makes the current count follow.\n";

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let behind = cx.followed().filter(|it| {
        cx.inventory.live_tests.is_empty() && it.mismatch(cx) == Some(CountMismatch::NotFollowed)
    });
    findings.extend(behind.map(|replicas| left_behind(cx, &replicas)));
    RULE.on_failures(cx, findings, not_followed);
}

fn left_behind<'a>(cx: &Context<'a>, replicas: &Replicas<'a>) -> Finding {
    let object = replicas.scaled.object;
    let is_rising = replicas.current <= Some(replicas.desired);
    let said = object
        .complaint
        .as_deref()
        .map(str::to_owned)
        .or_else(|| Some(cx.warnings(&object.meta).next()?.quoted()));
    let said = said.map(|words| format!(" ({words})")).unwrap_or_default();
    let message = format!(
        "the desired count is {}, while {}{said}",
        replicas.desired,
        replicas.outcome()
    );
    let (effect, help) = match replicas.age {
        Age::Unknown => (
            "the operator has not followed, though nothing shows how long it has had",
            "ask again in a minute; if it is the same, see that the operator runs and reads the \
             count"
                .to_owned(),
        ),
        _ if !object.observed => (
            "the operator has not looked at the new count",
            "see that the operator runs, and watches this namespace".to_owned(),
        ),
        _ => {
            let path = replicas
                .scaled
                .field(ScalePath::Spec)
                .map_or("the count".to_owned(), |it| it.path.to_string());
            let onward = replicas
                .children
                .first()
                .map_or("acts on it".to_owned(), |child| {
                    format!("passes it on to {}", child.meta)
                });
            (
                "the operator does not follow the count, so scaling changes nothing",
                format!(
                    "see that the operator runs, reads {path} and {onward}; its log may say what \
                     it waits for"
                ),
            )
        }
    };
    let impact = if is_rising && replicas.age == Age::Settled {
        Impact::Fails
    } else {
        Impact::Limits
    };
    RULE.on_replicas(replicas, message)
        .effect(effect)
        .help(help)
        .fix_by(Party::Author)
        .graded(impact)
}

fn not_followed(seen: Seen<'_>, finding: Finding) -> Option<Finding> {
    let slow = |help: &str| format!("{help}; {}", seen.if_slow());
    let (effect, help) = match (seen.failure, seen.step) {
        (Failure::PodsLeftAtZero { .. }, _) => {
            let help = "have every pod of a replica go with it, selected or not. If these belong \
                to no replica, ignore this finding";
            return Some(
                finding
                    .level(Severity::Warning)
                    .effect("a scale to zero does not free what those pods take")
                    .help(help)
                    .risks(consumers::needing(Capability::Zero)),
            );
        }
        (failure, _) if !failure.is_of_following() => return None,
        (Failure::Reverted { wrote: 0, .. }, Step::ScaleToZero) => (
            "it cannot be scaled to zero, by hand or by KEDA",
            "a controller that writes the object drops a zero under omitempty, and the default \
             comes back; make the field a pointer (*int32) or an Option"
                .to_owned(),
        ),
        (Failure::Reverted { .. }, Step::Restart | Step::ScaleWhileDown) => (
            "each restart of the operator undoes a scale",
            "have the operator read the count from the object when it starts, and never write it"
                .to_owned(),
        ),
        (Failure::Reverted { .. }, _) => (
            "kubectl scale prints \"scaled\" and is undone; an autoscaler fights the other writer",
            "leave the count to whoever scales: the operator should not write it, and a GitOps \
             tool should ignore it"
                .to_owned(),
        ),
        (Failure::NotReplaced { .. }, _) => (
            "each drain or lost node shrinks it until the count changes",
            slow("have the operator watch its pods, and make up for one that is gone"),
        ),
        (Failure::FewerThanTwin { .. } | Failure::OthersBehind { .. }, _) => (
            "only a part of each replica follows the count",
            slow("pass each change of the count on to all that it has made for its replicas"),
        ),
        (_, Step::ScaleWhileDown) => (
            "a scale during an upgrade or a crash of the operator is lost",
            slow(
                "have the operator compare each object with its pods when it starts, and not \
                 only act on changes",
            ),
        ),
        (_, Step::ScaleToZero) => (
            "it cannot be scaled to zero, or does not say that it was",
            slow(
                "have the operator pass a zero on and write it as the current count, or give the \
                  count a minimum of 1",
            ),
        ),
        (_, Step::ScaleFromZero) => (
            "once at zero, it never comes back",
            slow("see that the operator also acts on an object that has no pods"),
        ),
        (Failure::PodsBehind { .. }, _) => (
            "the current count does not describe the pods that an HPA measures",
            slow("have the pods follow the desired count, and count them for the current one"),
        ),
        _ => (
            "either nothing is scaled, or the current count does not say so",
            slow(
                "see that the operator runs, follows the count both ways and writes the current count",
            ),
        ),
    };
    let lost = if seen.step.is_about_zero() {
        Capability::Zero
    } else {
        Capability::Write
    };
    let mut finding = finding
        .effect(effect)
        .help(help)
        .breaks(consumers::needing(lost));
    let failure = seen.failure;
    finding.message = match seen.step {
        Step::Restart => format!("{failure} after a restart of the operator").into(),
        Step::ScaleWhileDown => format!("while the operator was down, {failure}").into(),
        Step::ScaleFromZero => format!("after a scale to zero, {failure}").into(),
        _ => finding.message,
    };
    // Any other consumer may find the object left at zero, or with a count that is out of date.
    let is_left = seen.step.is_about_zero() && !matches!(seen.failure, Failure::Reverted { .. });
    let others = consumers::needing(Capability::Write).filter(|it| is_left && !it.needs(lost));
    let restore = seen.test.restore.clone().map(Remedy::Command);
    Some(
        restore
            .into_iter()
            .fold(finding.risks(others), Finding::remedy),
    )
}
