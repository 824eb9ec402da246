use super::Findings;
use super::example::{CHECK, CRD, Example};
use super::rule::{Rule, Trait};
use super::shared::{check_paths, declaration, needs_controller};
use crate::analysis::context::Context;
use crate::analysis::crd::PathState;
use crate::analysis::model::{
    Dialect, Evidence, Fix, Link, Remedy, ScalePath, Severity, WriteOutcome,
};

pub(super) const RULE: Rule = Rule {
    id: "path-pruned",
    level: Severity::Error,
    levels: Some("error, or less for a value that nothing could use"),
    link: Some(Link::Scale),
    loads: &[],
    traits: &[Trait::DeadPath],
    summary: "A path names a field that the schema does not have",
    explanation: "The API server never holds a scale path against the schema, and drops every field that \
        the schema does not declare. What is written at such a path is accepted and lost. \
        `x-kubernetes-preserve-unknown-fields` keeps undeclared fields of its own object only, \
        not those of its declared children.",
    example: Example {
        command: CHECK,
        documents: &[CRD],
        setup: &[],
        fault: (
            "specReplicasPath: .spec.replicas",
            "specReplicasPath: .spec.replica",
        ),
        finds: "specReplicasPath names a field that the schema does not have: .spec.replica",
        effect: "kubectl scale prints \"scaled\", exits 0 and changes nothing; an HPA gets \
            FailedGetScale",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    check_paths(cx, findings, |subresource, scale_path, state| {
        let PathState::Pruned { segment } = state else {
            return None;
        };
        let path = subresource.path(scale_path)?;
        let message = format!(
            "{} names a field that the schema does not have: {}",
            scale_path.key(),
            path.through(*segment)
        );
        let in_the_source = cx
            .marker_of(subresource.crd, subresource.version)
            .filter(|marker| marker.difference(subresource.version).is_none())
            .and_then(|marker| marker.lacks(scale_path));
        let addition = match in_the_source {
            Some(missing) => missing.to_string(),
            None => format!("declare {path} with type {}", scale_path.field_type()),
        };
        let help = format!("{addition}, or name the field that holds this value");
        let help = match subresource.crd.dialect {
            Dialect::Composite if path.is_under("status") => {
                help + "; Crossplane keeps no unknown field of status itself"
            }
            _ => help,
        };
        let declare = || {
            let edit = declaration(subresource, path, *segment, scale_path)?;
            Some(Remedy::Fix(Fix::of_version(
                subresource,
                vec![edit],
                needs_controller(scale_path),
            )))
        };
        let finding = RULE
            .on_path(subresource, scale_path, message, help, declare)
            .label("the API server drops what is written here");
        let mut probes = cx.cluster().into_iter().flat_map(|cluster| &cluster.probes);
        let seen = scale_path == ScalePath::Spec
            && probes.any(|((object, version), probe)| {
                object.kind == subresource.crd.kind
                    && *version == subresource.version.name
                    && probe
                        .attempts()
                        .any(|attempt| matches!(attempt.outcome, WriteOutcome::Dropped(_)))
            });
        Some(if seen {
            finding.known_by(Evidence::DryRun)
        } else {
            finding
        })
    });
}
