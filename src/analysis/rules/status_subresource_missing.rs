use super::Findings;
use super::example::{CHECK, CRD, Example};
use super::rule::Rule;
use super::shared::scaling;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Capability, Change, Consumer, Edit, Fix, KnownKey, Link, Remedy, Safety, Severity, Version,
};

pub(super) const RULE: Rule = Rule {
    id: "status-subresource-missing",
    level: Severity::Warning,
    levels: None,
    link: Some(Link::CurrentCount),
    loads: &[],
    traits: &[],
    summary: "Scale is declared without `status: {}`",
    explanation: "/scale works, but /status answers 404. A controller that writes through /status, as most \
        do, can then never set the current count or the selector. Adding the subresource changes \
        behaviour: writes to the whole object no longer change its status.",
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
        let reads_status = |consumer: &&Consumer| {
            consumer.needs(Capability::CurrentCount) || consumer.needs(Capability::Selector)
        };
        findings.push(RULE.on_version(subresource, message)
                .effect("/status answers 404; only a write to the whole object sets the current count and the selector")
                .help(help).remedy(remedy).risks(consumers::all().filter(reads_status)),
        );
    }
}
