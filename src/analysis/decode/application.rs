//! Argo CD Applications and ApplicationSets, and Flux HelmReleases and Kustomizations.

use super::Node;
use crate::analysis::model::{Application, IgnoredFields, Meta, Patch};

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
        patches: overlays(spec).flat_map(patches).collect(),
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

/// The kind and name that an entry of `patches` is aimed at. A name is a regular expression, and
/// one that is more than a name may be anything.
pub(crate) fn patch_target<'a>(entry: impl Node<'a>) -> (Option<String>, Option<String>) {
    let named = |key| entry.text_at(&["target", key]).map(str::to_owned);
    (
        named("kind"),
        named("name").filter(|name| !name.contains(['*', '|', '(', '['])),
    )
}

/// What an entry of kustomize's `replicas` comes to.
pub(crate) fn count_patch<'a>(entry: impl Node<'a>) -> Patch {
    Patch {
        kind: None,
        name: entry.text_at(&["name"]).map(str::to_owned),
        words: Patch::words_in("replicas"),
        deletes: false,
    }
}

/// The parts of its spec that have the fields of a kustomization.
fn overlays<'a, N: Node<'a>>(spec: N) -> impl Iterator<Item = N> {
    let of_argo = application_sources(spec).filter_map(|it| it.get("kustomize"));
    of_argo.chain([spec])
}

fn patches<'a, N: Node<'a>>(overlay: N) -> impl Iterator<Item = Patch> {
    let patches = overlay.items_at(&["patches"]).into_iter().map(|entry| {
        let ((kind, name), text) = (patch_target(entry), entry.string_at(&["patch"]));
        let own = |key| {
            let mut lines = text.lines().map(str::trim_start);
            Some(lines.find_map(|it| it.strip_prefix(key))?.trim().to_owned())
        };
        Patch {
            name: name.or_else(|| own("name:").filter(|_| kind.is_none())),
            kind: kind.or_else(|| own("kind:")),
            deletes: text.lines().any(|it| it == "$patch: delete"),
            words: Patch::words_in(&text),
        }
    });
    patches.chain(overlay.items_at(&["replicas"]).into_iter().map(count_patch))
}
