use std::collections::HashSet;

use super::Findings;
use super::example::{CHECK, CRD, Example, NO_SELECTOR_PATH};
use super::rule::Rule;
use super::shared::{check_paths, declaration, needs_controller, set_path};
use crate::analysis::context::Context;
use crate::analysis::crd::{PathState, ScaleSubresource};
use crate::analysis::model::{
    Crd, Fix, GroupKind, KnownKey, Link, Reach, Remedy, ScalePath, Severity,
};

pub(super) const RULE: Rule = Rule {
    id: "selector-path-missing",
    level: Severity::Warning,
    levels: Some(
        "warning, or note if the type is cluster-scoped, allows only one count, or is someone else's and not autoscaled",
    ),
    link: Some(Link::Selector),
    loads: &[],
    traits: &[],
    summary: "There is no labelSelectorPath",
    explanation: "kubectl scale and PDBs work without a selector. An HPA needs one for every \
        kind of metric, and so do KEDA and the VPA. The HPA is listed as usual, reports \
        InvalidSelector, and never scales on a metric. Name a string field, and have the \
        controller write its pods' selector there. Use `--for scale,pdb` for a type that is not \
        meant to be autoscaled: it is then offered no selector.",
    example: Example {
        command: CHECK,
        documents: &[CRD],
        setup: &[],
        fault: NO_SELECTOR_PATH,
        finds: "scale has no labelSelectorPath",
        effect: "an HPA is listed as usual, gets InvalidSelector and never scales on a metric; \
            KEDA and the VPA fail too",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let scaled = HashSet::from_iter(cx.targets.iter().map(|it| &it.autoscaler.target.kind));
    check_paths(cx, findings, |subresource, scale_path, state| {
        if scale_path != ScalePath::Selector
            || *state != PathState::Absent
            || subresource.version.mislaid(KnownKey::Path(scale_path))
        {
            return None;
        }
        let message = "scale has no labelSelectorPath".to_owned();
        let help = "add a string field such as .status.selector, name it here, and have the controller fill it".to_owned();
        let finding = RULE.on_path(subresource, scale_path, message, help, || {
            add_field(subresource).map(Remedy::Fix)
        });
        let finding = finding.label("/scale has no selector");
        Some(match is_someone_elses(cx, subresource.crd, &scaled) {
            true => finding.level(Severity::Note),
            false => finding,
        })
    });
}

/// Whether it is in a repository that deploys things and has no operator's source, and nothing
/// there autoscales the type.
fn is_someone_elses(cx: &Context<'_>, crd: &Crd, scaled: &HashSet<&GroupKind>) -> bool {
    let deploys = cx.inventory.has_packages || !scaled.is_empty() || !cx.inventory.pdbs.is_empty();
    deploys
        && !scaled.contains(&crd.kind)
        && crd.meta.origin.file().is_some_and(|it| it.has_no_code)
}

/// Names the usual field, and declares it if the schema would drop it.
fn add_field(subresource: &ScaleSubresource<'_>) -> Option<Fix> {
    let (scale_path, path) = (ScalePath::Selector, ScalePath::Selector.usual_path());
    let mut edits = vec![set_path(subresource, scale_path, &path)];
    match subresource
        .version
        .schema
        .walk(&path, subresource.crd.prunes)
    {
        Reach::Open => {}
        Reach::Pruned { segment } => {
            edits.push(declaration(subresource, &path, segment, scale_path)?)
        }
        _ => return None,
    }
    Some(Fix::of_version(
        subresource,
        edits,
        needs_controller(scale_path),
    ))
}
