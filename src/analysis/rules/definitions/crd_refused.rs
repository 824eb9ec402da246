use super::finding;
use crate::analysis::consumers;
use crate::analysis::model::{Finding, RuleId, Severity};
use crate::analysis::rules::{Context, Rule};

pub(super) const RULE: Rule = Rule {
    id: RuleId::CrdRefused,
    level: "error",
    summary: "The API server refuses the CRD",
    explanation: "`check` finds this where the schema on the way to a scale path is not structural: a \
        field with no type or an unknown one, or with both properties and additionalProperties. \
        It does not validate the rest of a CRD. `prove` reports every refusal, in the server's \
        words.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    let subresources = cx
        .definitions
        .iter()
        .flat_map(|definition| &definition.subresources);
    findings.extend(subresources.filter_map(|subresource| {
        let flaw = subresource.flaw.as_ref()?;
        let node = flaw.node.as_ref().map_or("the root".to_owned(), ToString::to_string);
        let message = format!("the schema of {node}, on the way of {}, {}", flaw.role.key(), flaw.reason);
        Some(
            finding(RuleId::CrdRefused, Severity::Error, subresource, message)
                .at(&subresource.version.path(flaw.role)?.at)
                .effect("the API server refuses the CRD")
                .help("give each field one OpenAPI type, and an object either properties or additionalProperties")
                .breaks(consumers::all()),
        )
    }));
}
