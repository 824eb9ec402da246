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
        kind: Aim::matching(target.text_at(&["kind"])),
        name: Aim::matching(target.text_at(&["name"])),
        has_version: target.get("version").is_some(),
    })
}

/// The keys in one document of a patch, with the steps of the paths if it is a list of operations.
pub(crate) fn keys_in<'a>(document: impl Node<'a>) -> Arc<HashSet<Box<str>>> {
    let operations = document.items().into_iter();
    let paths = operations.flat_map(|it| [it.text_at(&["path"]), it.text_at(&["from"])]);
    let steps = paths.flatten().flat_map(|it| it.split('/'));
    let steps = steps.map(|it| it.replace("~1", "/").replace("~0", "~").into());
    let (mut keys, mut pending) = (HashSet::from_iter(steps), vec![document]);
    while let Some(node) = pending.pop() {
        pending.extend(node.items());
        for (key, value) in node.entries() {
            keys.insert(key.into());
            pending.push(value);
        }
    }
    Arc::new(keys)
}

/// One document of a patch, which has these `keys`. A `given` target goes before what it names itself.
pub(crate) fn patch<'a>(
    document: impl Node<'a>,
    keys: &Arc<HashSet<Box<str>>>,
    given: Option<&PatchTarget>,
) -> Patch {
    let own = |path| Aim::exactly(document.text_at(path));
    let kind = given.map(|it| &it.kind).filter(|it| **it != Aim::Any);
    Patch {
        target: PatchTarget {
            kind: kind.cloned().unwrap_or_else(|| own(&["kind"])),
            name: given.map_or_else(|| own(&["metadata", "name"]), |it| it.name.clone()),
            has_version: given.is_none_or(|it| it.has_version),
        },
        keys: keys.clone(),
        deletes: document.text_at(&["$patch"]) == Some("delete"),
    }
}

/// What the entries of `replicas` come to.
pub(crate) fn count_patches<'a>(overlay: impl Node<'a>) -> impl Iterator<Item = Patch> {
    let keys = Arc::new(HashSet::from(["replicas".into()]));
    overlay
        .items_at(&["replicas"])
        .into_iter()
        .map(move |entry| Patch {
            target: PatchTarget {
                kind: Aim::Any,
                name: Aim::exactly(entry.text_at(&["name"])),
                has_version: false,
            },
            keys: keys.clone(),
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
            match serde_saphyr::from_multiple::<Value>(&text) {
                Ok(documents) => Vec::from_iter(
                    documents
                        .iter()
                        .map(|it| patch(it, &keys_in(it), given.as_ref())),
                ),
                // A generator's variables may keep it from parsing. Any word may then be a key.
                Err(_) => {
                    let words = text.split(|c: char| !c.is_alphanumeric()).map(Box::from);
                    vec![patch(
                        &Value::Null,
                        &Arc::new(words.collect()),
                        given.as_ref(),
                    )]
                }
            }
        });
    patches.chain(count_patches(overlay))
}
