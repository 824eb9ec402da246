use super::Findings;
use super::example::{CRD, Example, HPA, POD, SCAN, SHARD};
use super::rule::{Rule, Trait};
use super::shared::{check_objects, needed_by};
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Capability, Confidence, Failure, Impact, Link, Load, ScalePath, Severity,
};
use crate::analysis::workload::SelectorState;

pub(super) const RULE: Rule = Rule {
    id: "selector-empty",
    level: Severity::Note,
    levels: Some("note, or error when an autoscaler depends on it or `prove` saw its pods"),
    link: Some(Link::Selector),
    loads: &[Load::Admission],
    traits: &[Trait::Transient],
    summary: "The selector path is declared, and the object's selector is empty",
    explanation: "Declaring labelSelectorPath does not fill the field. Until the controller writes a \
        selector there, an HPA gets InvalidSelector. A string of blanks counts as empty. At a \
        desired count of 0 the HPA is idle and the finding stays a note.",
    example: Example {
        command: SCAN,
        documents: &[CRD, SHARD, POD, HPA],
        setup: &[],
        fault: (", selector: app=a", ""),
        finds: ".status.selector is empty",
        effect: "HorizontalPodAutoscaler/a depends on it: an HPA gets InvalidSelector and never \
            scales on a metric, and a VPA finds no pods",
    },
    check,
};

const EFFECT: &str =
    "an HPA gets InvalidSelector and never scales on a metric, and a VPA finds no pods";

fn check(cx: &Context<'_>, findings: &mut Findings) {
    check_objects(cx, findings, |scaled| {
        if scaled.selector() != SelectorState::Empty {
            return None;
        }
        let dependent = cx.dependent(scaled, Capability::Selector);
        let path = scaled.field(ScalePath::Selector).map(|field| &field.path);
        let by_controller = path.is_none_or(|path| path.is_under("status"));
        let no_controller = by_controller && scaled.lacks(ScalePath::Status);
        if dependent.is_none() && (no_controller || path.is_none()) {
            return None;
        }
        let field = path.map_or("the selector of /scale".to_owned(), ToString::to_string);
        let help = match (no_controller, by_controller) {
            (true, _) => {
                format!(
                    "see that the controller runs: it has written neither the current count nor \
                     {field}"
                )
            }
            (_, true) => {
                format!(
                    "have the controller write its pods' selector to {field}, as a string such as \
                     app=web"
                )
            }
            _ => format!("set {field} to the pods' selector, as a string such as app=web"),
        };
        let finding = RULE
            .on_object(scaled, ScalePath::Selector, format!("{field} is empty"))
            .effect(EFFECT)
            .help(help)
            .breaks(consumers::needing(Capability::Selector))
            .impact(Impact::Fails);
        Some(
            needed_by(finding, dependent).confidence(Confidence::certain_if(
                scaled.count(ScalePath::Spec) != Some(0)
                    && !cx.may_be_filled(scaled, ScalePath::Selector),
            )),
        )
    });
    RULE.on_failures(cx, findings, |seen, finding| {
        matches!(seen.failure, Failure::SelectorEmpty { .. }).then(|| finding.level(Severity::Error).effect(EFFECT)
            .help(format!("have the controller write its pods' selector to the field that labelSelectorPath names, as a string such as app=web; {}", seen.if_slow()))
            .breaks(consumers::needing(Capability::Selector)))
    });
}
