use super::Findings;
use super::example::{CHECK, CRD, Example, HPA};
use super::rule::Rule;
use crate::analysis::context::Context;
use crate::analysis::model::{Link, Severity};

pub(super) const RULE: Rule = Rule {
    id: "range-fixed",
    level: Severity::Note,
    levels: None,
    link: Some(Link::Count),
    loads: &[],
    traits: &[],
    summary: "An autoscaler's minimum is its maximum",
    explanation: "It holds the count, whatever its metrics say. That may be meant.",
    example: Example {
        command: CHECK,
        documents: &[CRD, HPA],
        setup: &[],
        fault: ("maxReplicas: 10", "maxReplicas: 1"),
        finds: "minReplicas and maxReplicas are both 1",
        effect: "no load changes the count",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(cx.targets.iter().filter_map(|target| {
        let autoscaler = target.autoscaler;
        let (low, high) = (autoscaler.lowest()?, autoscaler.maximum.as_ref()?);
        (low.value == high.value && low.value > 0).then(|| {
            let message = format!("{} and {} are both {}", low.key, high.key, low.value);
            RULE.on_autoscaler(target, message)
                .at(&high.at)
                .effect("no load changes the count")
                .help(format!(
                    "raise {}, unless the count is meant to be fixed",
                    high.key
                ))
        })
    }));
}
