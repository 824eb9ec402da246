use super::Findings;
use super::example::{CRD, Example, NO_SELECTOR_PATH};
use super::rule::Rule;
use super::shared::{effect_of_losing, left_alone, only_for_pdbs};
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::crd::ScaleSubresource;
use crate::analysis::model::{
    About, Fault, FieldPath, Finding, Marker, Reach, ScalePath, Severity,
};

pub(super) const RULE: Rule = Rule {
    id: "marker-mismatch",
    level: Severity::Warning,
    levels: Some(
        "warning, or note for a missing status field of a type that allows only one count",
    ),
    link: None,
    loads: &[],
    traits: &[],
    summary: "The scale marker disagrees with the generated CRD, or with its Go type",
    explanation: "The marker or the CRD was changed, and the CRD was not generated again. Clusters get \
        the CRD, and the next run of the generator changes it. controller-gen also passes over a \
        marker that is more than one blank line away from its type or the type's comment. \
        A marker that names a field which its Go type lacks breaks whatever needs that path: \
        controller-gen copies the path unchecked, and leaves the field out of the schema. The \
        verdict is for the CRD as it stands.",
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
    for subresource in manifests.flat_map(|it| it.served()) {
        let (crd, version) = (subresource.crd, subresource.version);
        // A file that is named alone may be that of any release.
        let is_in_place = crd
            .meta
            .origin
            .file_name()
            .is_some_and(|file| file.contains("config/crd"));
        let Some(marker) = cx
            .marker_of(crd, version)
            .filter(|it| it.is_given || is_in_place)
        else {
            continue;
        };
        let mut differing = marker.difference(version);
        for scale_path in ScalePath::ALL {
            if let Some(finding) = missing_field(cx, subresource, marker, scale_path) {
                // Generating the CRD again would not settle a difference in this path.
                differing.take_if(|other| *other == scale_path && subresource.scales());
                findings.push(finding);
            }
        }
        findings.extend(differing.and_then(|scale_path| mismatch(subresource, marker, scale_path)));
    }
}

fn missing_field(
    cx: &Context<'_>,
    subresource: &ScaleSubresource<'_>,
    marker: &Marker,
    scale_path: ScalePath,
) -> Option<Finding> {
    let (marked, missing) = (marker.path(scale_path)?, marker.lacks(scale_path)?);
    let (crd, version, path) = (subresource.crd, subresource.version, &marked.path);
    let working = subresource.working_path(scale_path);
    // The rules on paths speak where the CRD has lost the field already.
    let is_reported = subresource.path(scale_path) == Some(path) && working.is_none();
    let is_kept = !crd.prunes || matches!(version.schema.walk(path, true), Reach::Open);
    if is_reported || is_kept {
        return None;
    }
    let message = format!(
        "for {}, the marker has {path}, and {} has no field for {}",
        scale_path.key(),
        missing.parent.name,
        missing.path.last()
    );
    let loss = effect_of_losing(scale_path);
    let effect = match working {
        Some(_) => format!(
            "the verdict holds only until the CRD is generated again, with no {path} in its schema; then {loss}"
        ),
        None => format!("the CRD is generated with no {path} in its schema, so {loss}"),
    };
    let duty = match scale_path {
        ScalePath::Spec => "act on",
        ScalePath::Status | ScalePath::Selector => "fill",
    };
    let help = match working.filter(|own| *own != path) {
        Some(own) => format!("write {own} in the marker, as the CRD has it; or {missing}"),
        None => format!(
            "{missing}, and have the controller {duty} it; or name the field that holds this value"
        ),
    };
    let finding = RULE
        .on_version(subresource, message)
        .at(&version.path(scale_path).and_then(|path| path.at.clone()))
        .edited_at(&marked.at)
        .about(About::Path(scale_path))
        .label(format!("{} has no such field", missing.parent.name))
        .effect(effect)
        .help(help)
        .breaks(consumers::hurt_by(Fault::of_losing(scale_path)));
    let unneeded = cx.expected.needs_no_selector(subresource);
    Some(match (scale_path, unneeded, subresource.only_count()) {
        (ScalePath::Selector, Some(why), _) => left_alone(finding, why),
        (ScalePath::Status, _, Some(count)) => only_for_pdbs(finding, count),
        _ => finding,
    })
}

fn mismatch(
    subresource: &ScaleSubresource<'_>,
    marker: &Marker,
    scale_path: ScalePath,
) -> Option<Finding> {
    let version = subresource.version;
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
