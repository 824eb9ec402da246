use super::Findings;
use super::example::{CRD, Example, NO_SELECTOR_PATH};
use super::rule::Rule;
use crate::analysis::context::Context;
use crate::analysis::crd::ScaleSubresource;
use crate::analysis::model::{FieldPath, Finding, Marker, ScalePath, Severity};

pub(super) const RULE: Rule = Rule {
    id: "marker-mismatch",
    level: Severity::Warning,
    levels: None,
    link: None,
    loads: &[],
    traits: &[],
    summary: "The scale marker in the source and the generated CRD disagree",
    explanation: "One of the two was changed, and the CRD was not generated again. Clusters get \
        the CRD, and the next run of the generator changes it. controller-gen also passes over a \
        marker that is more than one blank line away from its type or the type's comment.",
    example: Example {
        command: "check example.yaml shard_types.go",
        documents: &[CRD],
        setup: &[],
        fault: NO_SELECTOR_PATH,
        finds: "for labelSelectorPath, the marker has .status.selector and the CRD has none",
        effect: "clusters get what the CRD says, until it is generated again",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    // A rendering may have been patched on purpose.
    let manifests = cx
        .definitions
        .iter()
        .filter(|it| !it.crd.meta.origin.is_rendering());
    findings.extend(
        manifests
            .flat_map(|it| it.served())
            .filter_map(|subresource| {
                let crd = subresource.crd;
                let marker = cx.marker_of(crd, subresource.version)?;
                // A file that is named alone may be that of any release.
                let is_its_output =
                    marker.is_given || crd.meta.origin.file_name()?.contains("config/crd");
                is_its_output.then(|| mismatch(subresource, marker))?
            }),
    );
}

fn mismatch(subresource: &ScaleSubresource<'_>, marker: &Marker) -> Option<Finding> {
    let version = subresource.version;
    let scale_path = marker.difference(version)?;
    let says = |path: Option<&FieldPath>| path.map_or("none".to_owned(), FieldPath::to_string);
    let message = match (&marker.paths, &version.scale) {
        (None, _) if !subresource.crd.is_generated => return None,
        (None, _) => "the CRD declares scale, and its type has no marker for that".to_owned(),
        (_, None) => "the marker declares scale, and the CRD does not".to_owned(),
        _ => format!(
            "for {}, the marker has {} and the CRD has {}",
            scale_path.key(),
            says(marker.path(scale_path).map(|it| &it.path)),
            says(subresource.path(scale_path))
        ),
    };
    let at = marker
        .path(scale_path)
        .filter(|_| scale_path != ScalePath::Spec || version.scale.is_some());
    Some(
        RULE.on_version(subresource, message)
            .at(&version.path(scale_path).and_then(|path| path.at.clone()))
            .edited_at(at.map_or(&marker.at, |path| &path.at))
            .effect("clusters get what the CRD says, until it is generated again")
            .help(format!(
                "if the source is right, {}; otherwise correct the marker first, or that undoes what the CRD has",
                marker.regenerate
            )),
    )
}
