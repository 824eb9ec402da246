use super::Findings;
use super::example::{CRD, Example, OPERATE, SHARD};
use super::rule::Rule;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{Failure, Severity};

pub(super) const RULE: Rule = Rule {
    id: "scale-replaces-pods",
    level: Severity::Warning,
    levels: None,
    link: None,
    loads: &[],
    traits: &[],
    summary: "A change of the count replaces every pod",
    explanation: "`prove --operator` changed the count, and none of the pods from before was left. \
        The usual cause is a pod template that holds the count, as a list of peers or as the hash \
        of a configuration that has it.",
    example: Example {
        command: OPERATE,
        documents: &[CRD, SHARD, OPERATOR],
        setup: &[],
        fault: (OPERATOR, "# The operator writes the count into each pod.\n"),
        finds: "a scale from 1 to 5 replaced every pod that it had",
        effect: EFFECT,
    },
    check,
};

const OPERATOR: &str = "# The operator adds and removes pods.\n";
const EFFECT: &str = "an autoscaler restarts the whole service just when it is under load";

fn check(cx: &Context<'_>, findings: &mut Findings) {
    RULE.on_failures(cx, findings, |seen, finding| {
        matches!(seen.failure, Failure::ReplacesPods { .. }).then(|| {
            finding
                .effect(EFFECT)
                .help(
                    "keep the count out of the pod template and of any hash in it; let pods find \
                     their peers through a Service or a mounted ConfigMap",
                )
                .risks(consumers::horizontal())
        })
    });
}
