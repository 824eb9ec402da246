use super::Findings;
use super::example::{CRD, Example, SHARD};
use super::rule::Rule;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{Capability, Evidence, Failure, Finding, LiveTest, Party, Severity};
pub(super) const RULE: Rule = Rule {
    id: "operator-not-following",
    level: Severity::Error,
    levels: Some("error or warning"),
    link: None,
    loads: &[],
    traits: &[],
    summary: "A running operator does not follow a write through /scale",
    explanation: "`prove --object` scaled a real object, and its current count or its pods did not follow, or \
        something put the old count back. A count of zero that comes back as the default is a known form: a Go \
        field that is `int32` with `omitempty` loses the zero when the controller writes the object. Use `*int32`.",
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
            .help("a controller that writes the object drops a zero under omitempty, and the default comes back; make the field a pointer (*int32) or an Option")
            .breaks(consumers::needing(Capability::Zero)),
        Failure::Reverted { .. } => finding
            .effect("kubectl scale prints \"scaled\" and is undone; an autoscaler fights the other writer")
            .help("leave the count to whoever scales: the operator should not write it, and a GitOps tool should ignore it")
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
