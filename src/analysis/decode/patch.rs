//! The patches of a kustomization, and those that Flux and Argo CD lay over one.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use super::Node;
use crate::analysis::model::{Aim, Patch, PatchTarget};

/// The `target` of an entry of `patches`.
pub(crate) fn patch_target<'a>(entry: impl Node<'a>) -> Option<PatchTarget> {
    let target = entry.get("target")?;
    Some(PatchTarget {
        kind: Aim::new(target.text_at(&["kind"])),
        name: Aim::new(target.text_at(&["name"])),
        has_version: target.get("version").is_some(),
    })
}

pub(crate) fn words_in(text: &str) -> Arc<HashSet<Box<str>>> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
    Arc::new(words.filter(|it| !it.is_empty()).map(Box::from).collect())
}

/// One document of a patch, which has these `words`. A `given` target goes before what it names itself.
pub(crate) fn patch<'a>(
    document: impl Node<'a>,
    words: &Arc<HashSet<Box<str>>>,
    given: Option<&PatchTarget>,
) -> Patch {
    let own = |keys| Aim::new(document.text_at(keys));
    let kind = given.map(|it| &it.kind).filter(|it| **it != Aim::Any);
    Patch {
        target: PatchTarget {
            kind: kind.cloned().unwrap_or_else(|| own(&["kind"])),
            name: given.map_or_else(|| own(&["metadata", "name"]), |it| it.name.clone()),
            has_version: given.is_none_or(|it| it.has_version),
        },
        words: words.clone(),
        deletes: document.text_at(&["$patch"]) == Some("delete"),
    }
}

/// What the entries of `replicas` come to.
pub(crate) fn count_patches<'a>(overlay: impl Node<'a>) -> impl Iterator<Item = Patch> {
    let words = words_in("replicas");
    overlay
        .items_at(&["replicas"])
        .into_iter()
        .map(move |entry| Patch {
            target: PatchTarget {
                kind: Aim::Any,
                name: Aim::new(entry.text_at(&["name"])),
                has_version: false,
            },
            words: words.clone(),
            deletes: false,
        })
}

/// Those of an application, which cannot name files.
pub(super) fn inline_patches<'a>(overlay: impl Node<'a>) -> impl Iterator<Item = Patch> {
    let patches = overlay
        .items_at(&["patches"])
        .into_iter()
        .flat_map(|entry| {
            let (text, given) = (entry.string_at(&["patch"]), patch_target(entry));
            // A generator's variables may keep it from parsing. Its target and its words still tell.
            let documents =
                serde_saphyr::from_multiple(&text).unwrap_or_else(|_| vec![Value::Null]);
            let words = words_in(&text);
            Vec::from_iter(documents.iter().map(|it| patch(it, &words, given.as_ref())))
        });
    patches.chain(count_patches(overlay))
}
