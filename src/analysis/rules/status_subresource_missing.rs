use super::Findings;
use super::example::{CHECK, CRD, Example};
use super::rule::Rule;
use super::shared::{left_alone, scaling};
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Change, Edit, Fix, KnownKey, Link, Remedy, Safety, Severity, Version,
};

pub(super) const RULE: Rule = Rule {
    id: "status-subresource-missing",
    level: Severity::Warning,
    levels: Some("warning, or note if the type allows only one count"),
    link: Some(Link::CurrentCount),
    loads: &[],
    traits: &[],
    summary: "Scale is declared without `status: {}`",
    explanation: "/scale works, but /status answers 404. A controller that writes through /status, as most \
        do, can then never set the current count or the selector. Adding the subresource changes \
        behaviour: writes to the whole object no longer change its status. So it is not \
        offered to a type that allows only one count, or whose expected consumers read no status.",
    example: Example {
        command: CHECK,
        documents: &[CRD],
        setup: &[],
        fault: ("      status: {}\n", ""),
        finds: "scale is declared without the status subresource",
        effect: "/status answers 404; only a write to the whole object sets the current count and \
            the selector",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let lacks_it = |version: &Version| !version.has_status && !version.mislaid(KnownKey::Status);
    for subresource in scaling(cx).filter(|subresource| lacks_it(subresource.version)) {
        let edit = Edit {
            parent: subresource.version.subresources_key.clone(),
            key: "status".to_owned(),
            change: Change::Set(serde_json::json!({})),
        };
        let message = "scale is declared without the status subresource".to_owned();
        let help =
            "add `status: {}` beside `scale:`, and have the controller write through /status";
        let (help, remedy) = match subresource.version.against_status {
            Some(keyword) => {
                let help = format!(
                    "move {keyword} away from the root of the schema, where the status subresource rules it out; then {help}"
                );
                (help.clone(), Remedy::ByHand(help))
            }
            None => (
                help.to_owned(),
                Remedy::Fix(Fix::of_version(
                    subresource,
                    vec![edit],
                    Safety::OPENS_STATUS,
                )),
            ),
        };
        let finding = RULE
            .on_version(subresource, message)
            .effect("/status answers 404; only a write to the whole object sets the current count and the selector")
            .help(help)
            .remedy(remedy)
            .risks(consumers::all().filter(|consumer| consumer.reads_status()));
        findings.push(match cx.expected.needs_no_status(subresource) {
            Some(why) => left_alone(finding, why),
            None => finding,
        });
    }
}
