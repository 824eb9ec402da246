use super::Findings;
use super::example::{CHECK, CRD, Example};
use super::rule::Rule;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::crd::{Flaw, ScaleSubresource};
use crate::analysis::model::{
    Evidence, FieldPath, Finding, Link, Party, ProofOutcome, Refusal, Remedy, Severity,
};

pub(super) const RULE: Rule = Rule {
    id: "crd-refused",
    level: Severity::Error,
    levels: None,
    link: Some(Link::Scale),
    loads: &[],
    traits: &[],
    summary: "The API server refuses the CRD",
    explanation: "`check` finds this where the schema on the way to a scale path is not structural: a \
        field with no type or an unknown one, or with both properties and additionalProperties. \
        It also finds `anyOf`, `default` and the like at the root of a schema with the status \
        subresource. It does not validate the rest of a CRD. `prove` reports every refusal, in the server's \
        words.",
    example: Example {
        command: CHECK,
        documents: &[CRD],
        setup: &[],
        fault: (
            "          spec:\n            type: object\n",
            "          spec:\n",
        ),
        finds: "the schema of .spec, on the way of specReplicasPath, has no type",
        effect: "the API server refuses the CRD",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    for definition in cx.definitions {
        findings.extend(definition.subresources.iter().filter_map(flawed));
        // One finding speaks for all of the CRD's versions.
        findings.extend(
            definition
                .served()
                .find_map(|version| refused_in_sandbox(cx, version)),
        );
    }
}

fn flawed(subresource: &ScaleSubresource<'_>) -> Option<Finding> {
    let (scale_path, node, reason) = match subresource.flaw.as_ref()? {
        Flaw::NotStructural {
            scale_path,
            node,
            reason,
        } => (scale_path, node, reason),
        Flaw::AtRoot(keyword) => return Some(at_root(subresource, keyword)),
    };
    let (key, node) = (
        scale_path.key(),
        node.as_ref().map_or("the root", FieldPath::as_str),
    );
    let message = format!("the schema of {node}, on the way of {key}, {reason}");
    Some(
        RULE.on_version(subresource, message)
            .at(&subresource.version.path(*scale_path)?.at)
            .effect("the API server refuses the CRD")
            .help("give each field one OpenAPI type, and an object either properties or additionalProperties")
            .remedy(Remedy::ByHand(format!(
                "the schema on the way of {key} {reason}"
            )))
            .breaks(consumers::all()),
    )
}

fn at_root(subresource: &ScaleSubresource<'_>, keyword: &str) -> Finding {
    let message = format!(
        "the root of the schema has {keyword}, which is not allowed beside the status subresource"
    );
    let help = format!(
        "move {keyword} down to the schema of spec, or say the same in x-kubernetes-validations"
    );
    RULE.on_version(subresource, message.clone())
        .effect("the API server refuses the CRD")
        .remedy(Remedy::ByHand(format!("{message}; {help}")))
        .help(help)
        .breaks(consumers::all())
}

fn refused_in_sandbox(cx: &Context<'_>, subresource: &ScaleSubresource<'_>) -> Option<Finding> {
    let ProofOutcome::Refused(Refusal(reason)) = cx.proof_of(subresource)? else {
        return None;
    };
    let crd = &subresource.crd.meta;
    Some(
        RULE.finding(crd, format!("the API server refuses the CRD: {reason}"))
            .of_crd(&crd.name)
            .known_by(Evidence::DryRun)
            .fix_by(Party::Author)
            .effect("it cannot be installed, so nothing can scale it")
            .help("fix what the server names")
            .breaks(consumers::all()),
    )
}
