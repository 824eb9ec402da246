use super::{command, finding, scaling};
use crate::analysis::model::{Finding, RuleId, Severity};
use crate::analysis::rules::{Context, Rule};
use crate::files::fix::plan;

pub(super) const RULE: Rule = Rule {
    id: RuleId::StatusSubresourceMissing,
    level: "warning",
    summary: "Scale is declared without `status: {}`",
    explanation: "/scale works, but /status answers 404. A controller that writes through /status, as most \
        do, can then never set the current count or the selector. Adding the subresource changes \
        behaviour: writes to the whole object no longer change its status.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    findings.extend(scaling(cx).filter_map(|subresource| {
        let fix = plan::of_status(subresource)?;
        let message = "scale is declared without the status subresource".to_owned();
        let finding = finding(RuleId::StatusSubresourceMissing, Severity::Warning, subresource, message)
            .effect("/status answers 404; only a write to the whole object sets the current count and the selector")
            .help("add `status: {}` beside `scale:`, and have the controller write through /status");
        Some(Finding { command: command(cx, subresource, &fix), ..finding })
    }));
}
