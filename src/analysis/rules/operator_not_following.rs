use super::Findings;
use super::example::{CRD, Example, SHARD};
use super::rule::{Rule, Trait};
use crate::analysis::consumers;
use crate::analysis::context::{Age, Context, Discord, Replicas};
use crate::analysis::model::{
    Capability, Evidence, Failure, Finding, Impact, Link, LiveTest, Load, Party, Role, Severity,
};
pub(super) const RULE: Rule = Rule {
    id: "operator-not-following",
    level: Severity::Error,
    levels: Some("error after a real write, else warning or note"),
    link: Some(Link::Operator),
    loads: &[Load::Pods, Load::Workloads],
    traits: &[Trait::Transient],
    summary: "A running operator does not follow a write through /scale",
    explanation: "`prove --object` scaled a real object, and its current count or its pods did not follow, or \
        something put the old count back. A count of zero that comes back as the default is a known form: a Go \
        field that is `int32` with `omitempty` loses the zero when the controller writes the object. Use `*int32`. \
        Without a write, it is raised when an autoscaled object, or the one that `why` is asked about, \
        has been off its count for half a minute while no pod came or went. That is a note on the way \
        down, where data may have to move first, and when nothing shows how old the count is.",
    example: Example {
        command: "prove --object shards.demo.example.com/a -n demo --yes --timeout 10s --hold 1s",
        documents: &[CRD, SHARD, OPERATOR],
        setup: &[],
        fault: (OPERATOR, "# No operator acts on the count.\n"),
    },
    check,
};

const OPERATOR: &str = "# An operator makes the current count follow.\n";

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let behind = cx.followed().filter(|it| {
        cx.inventory.live_tests.is_empty() && it.discord(cx) == Some(Discord::NotFollowed)
    });
    findings.extend(behind.map(|replicas| left_behind(cx, &replicas)));
    findings.extend(cx.inventory.live_tests.iter().filter_map(|test| {
        let finding = report(test, test.failure.as_ref()?)
            .of_crd(&test.crd)
            .of_version(&test.version);
        Some(Finding {
            command: test.restore.clone(),
            ..finding
        })
    }));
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
                .field(Role::Spec)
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

fn report(test: &LiveTest, failure: &Failure) -> Finding {
    let finding = RULE.finding(&test.object, failure.to_string());
    let finding = finding.known_by(Evidence::Write).fix_by(Party::Author);
    let everyone = consumers::needing(Capability::Write);
    let if_slow = format!(
        "if it needs more than {} s, raise --timeout",
        test.timeout.as_secs_f64()
    );
    match failure {
        Failure::Reverted { wrote: 0, .. } => finding
            .effect("it cannot be scaled to zero, by hand or by KEDA")
            .help(
                "a controller that writes the object drops a zero under omitempty, and the \
                 default comes back; make the field a pointer (*int32) or an Option",
            )
            .breaks(consumers::needing(Capability::Zero)),
        Failure::Reverted { .. } => finding
            .effect(
                "kubectl scale prints \"scaled\" and is undone; an autoscaler fights the other \
                 writer",
            )
            .help(
                "leave the count to whoever scales: the operator should not write it, and a \
                 GitOps tool should ignore it",
            )
            .breaks(everyone),
        Failure::CountBehind { .. } => finding
            .effect("either nothing is scaled, or the current count does not say so")
            .help(format!(
                "see that the operator runs and writes the current count, zero included; {if_slow}"
            ))
            .breaks(everyone),
        Failure::PodsBehind { .. } => finding
            .effect("the current count does not describe the pods that an HPA measures")
            .help(format!(
                "count the pods, and do not copy the desired count; {if_slow}"
            ))
            .breaks(everyone),
    }
}
