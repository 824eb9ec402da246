use super::{stops, version_used};
use crate::analysis::model::{Fault, Finding, Party, Role, RuleId, Severity};
use crate::analysis::rules::{Context, Rule};

pub(super) const RULE: Rule = Rule {
    id: RuleId::TargetNeedsSelector,
    level: "error",
    summary: "An autoscaler targets a version through which no selector comes",
    explanation: "Every metric type needs the selector, External and Object too. The HPA still moves the \
        count into its minimum and maximum, and KEDA between 0 and 1, so it can look alive; no \
        metric ever moves it. `kubectl get hpa` shows the same <unknown> as for a missing \
        metrics server.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    findings.extend(cx.links.iter().filter_map(|link| {
        link.check(|contract| {
            let reached = contract.crd.namespaced && !contract.has(Fault::Unreachable);
            contract.fault(Role::Selector).filter(|_| reached)?;
            let crd = &contract.crd.meta.name;
            let help = match contract.path(Role::Selector) {
                Some(_) => format!("mend labelSelectorPath of {crd}"),
                None => format!(
                    "add labelSelectorPath to {crd}, and have its controller fill the field"
                ),
            };
            let message = format!(
                "{} gives no selector through /scale",
                version_used(link, contract)
            );
            let finding = link.finding(RuleId::TargetNeedsSelector, Severity::Error, message);
            Some(
                finding
                    .effect(stops(link, "InvalidSelector"))
                    .help(help)
                    .mend_by(Party::Author),
            )
        })
    }));
}
