use super::Findings;
use super::example::{CHECK, CRD, Example, HPA, NO_SELECTOR_PATH};
use super::rule::{Rule, Trait};
use super::shared::{check_version_used, version_used};
use crate::analysis::context::Context;
use crate::analysis::model::{Capability, Fault, Link, Party, ScalePath, Severity};

pub(super) const RULE: Rule = Rule {
    id: "target-needs-selector",
    level: Severity::Error,
    levels: None,
    link: Some(Link::Selector),
    loads: &[],
    traits: &[Trait::Symptom],
    summary: "An autoscaler targets a version whose /scale has no selector",
    explanation: "Every metric type needs the selector, External and Object too. The HPA still moves the \
        count into its minimum and maximum, and KEDA between 0 and 1, so it can look alive; no \
        metric ever moves it. `kubectl get hpa` shows the same <unknown> as for a missing \
        metrics server.",
    example: Example {
        command: CHECK,
        documents: &[CRD, HPA],
        setup: &[],
        fault: NO_SELECTOR_PATH,
        finds: "Shard.demo.example.com v1 has no selector in /scale",
        effect: "the HPA is listed as usual, gets InvalidSelector and never scales on a metric",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(cx.targets_needing(Capability::Selector).filter_map(|target| {
        check_version_used(target, |subresource| {
            let reached = subresource.crd.namespaced && !subresource.has(Fault::Unreachable);
            subresource.fault(ScalePath::Selector).filter(|_| reached)?;
            let crd = &subresource.crd.meta.name;
            let help = match subresource.path(ScalePath::Selector) {
                Some(_) => format!("fix labelSelectorPath of {crd}"),
                None => {
                    format!(
                        "add labelSelectorPath to {crd}, and have its controller fill the field"
                    )
                }
            };
            let message = format!(
                "{} has no selector in /scale",
                version_used(target, subresource)
            );
            let finding = RULE.on_target(target, message);
            Some(
                finding
                    .effect(target.stops(Link::Selector))
                    .help(help)
                    .fix_by(Party::Author),
            )
        })
    }));
}
