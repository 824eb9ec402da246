//! Argo CD Applications and ApplicationSets, and Flux HelmReleases and Kustomizations.

use super::Node;
use super::patch::inline_patches;
use crate::analysis::model::{Application, IgnoredFields, Meta};

/// An ApplicationSet has the spec of its Applications as a template.
pub(crate) fn application_spec<'a, N: Node<'a>>(node: N) -> Option<N> {
    node.at(&["spec", "template", "spec"]).or(node.get("spec"))
}

pub(crate) fn application_sources<'a, N: Node<'a>>(spec: N) -> impl Iterator<Item = N> {
    spec.get("source")
        .into_iter()
        .chain(spec.items_at(&["sources"]))
}

pub(super) fn application<'a, N: Node<'a>>(node: N, meta: Meta) -> Application {
    let spec = application_spec(node).unwrap_or(node);
    let text = |node: N, keys: &[&str]| node.text_at(keys).map(str::to_owned);
    let of_argo = spec
        .items_at(&["ignoreDifferences"])
        .into_iter()
        .map(|it| IgnoredFields {
            group: Some(it.string_at(&["group"])),
            kind: text(it, &["kind"]),
            name: text(it, &["name"]),
            paths: [
                it.strings_at(&["jsonPointers"]),
                it.strings_at(&["jqPathExpressions"]),
            ]
            .concat(),
            by_manager: !it.items_at(&["managedFieldsManagers"]).is_empty(),
        });
    let of_flux = spec
        .items_at(&["driftDetection", "ignore"])
        .into_iter()
        .chain(spec.items_at(&["ignore"]))
        .map(|it| IgnoredFields {
            group: text(it, &["target", "group"]),
            kind: text(it, &["target", "kind"]),
            name: text(it, &["target", "name"]),
            paths: it.strings_at(&["paths"]),
            by_manager: false,
        });
    let options = spec.strings_at(&["syncPolicy", "syncOptions"]);
    Application {
        folders: application_sources(spec)
            .filter_map(|source| text(source, &["path"]))
            .chain(text(spec, &["chart", "spec", "chart"]))
            .chain(text(spec, &["path"]))
            .collect(),
        patches: overlays(spec).flat_map(inline_patches).collect(),
        components: overlays(spec)
            .flat_map(|it| it.strings_at(&["components"]))
            .collect(),
        ignored: of_argo.chain(of_flux).collect(),
        respects_ignored: meta.kind.group.ends_with("fluxcd.io")
            || options
                .iter()
                .any(|it| it == "RespectIgnoreDifferences=true"),
        meta,
    }
}

/// The parts of its spec that have the fields of a kustomization.
fn overlays<'a, N: Node<'a>>(spec: N) -> impl Iterator<Item = N> {
    let of_argo = application_sources(spec).filter_map(|it| it.get("kustomize"));
    of_argo.chain([spec])
}
