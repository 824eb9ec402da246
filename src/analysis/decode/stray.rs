//! Keys in and around `scale:` that the API server does not know, and so drops.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::{Node, Shape};
use crate::analysis::model::{Intent, KeyPath, KnownKey, ScalePath, StrayKey, closest, misspells};

/// Whether the text holds one of the three path keys or a usual misspelling of one. The search
/// for relevant documents asks this too, so nothing that is found here is passed over there.
pub(crate) fn names_a_path_key(text: &[u8]) -> bool {
    static ATH: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("ath"));
    ATH.find_iter(text).any(|at| {
        let Some([before @ .., b'p' | b'P']) = text.get(..at) else {
            return false;
        };
        matches!(
            before.strip_suffix(b"_").unwrap_or(before),
            [.., b'a'..=b'z', b'c', b'a'] | [.., b'c', b'a', b's'] | [.., b't', b'o', b'r']
        )
    })
}

fn is_path_entry<'a>(key: &str, value: impl Node<'a>) -> bool {
    names_a_path_key(key.as_bytes()) && value.text().is_some() && scale_path_of(key).is_some()
}

fn scale_path_of(key: &str) -> Option<ScalePath> {
    let name = closest(key, ScalePath::ALL.map(ScalePath::key))?;
    ScalePath::ALL
        .into_iter()
        .find(|scale_path| scale_path.key() == name)
}

/// Whether the node is a block of scale paths, or has one within `depth` levels.
fn holds_paths<'a>(node: impl Node<'a>, depth: usize) -> bool {
    let below = |value| depth > 0 && holds_paths(value, depth - 1);
    node.entries()
        .into_iter()
        .any(|(key, value)| is_path_entry(key, value) || below(value))
        || node.items().into_iter().any(below)
}

/// The first block of scale paths anywhere below the node, and the name of the version that
/// it stands in.
pub(crate) fn find_scale<'a, N: Node<'a>>(node: N) -> Option<(N, Option<&'a str>)> {
    let sets_a_path = node
        .text_at(&["path"])
        .is_some_and(|pointer| pointer.contains("/subresources/scale"));
    if holds_paths(node, 0) || sets_a_path && node.get("op").is_some() {
        return Some((node, None));
    }
    let mut children = node
        .entries()
        .into_iter()
        .map(|(_, value)| value)
        .chain(node.items());
    let (block, version) = children.find_map(find_scale)?;
    let own = node
        .get("subresources")
        .and_then(|_| node.text_at(&["name"]).or(node.text_at(&["version"])));
    Some((block, version.or(own)))
}

/// The stray keys that concern one version. `holders` are its entry and the CRD's `spec`, and
/// `home` is the one whose `subresources` counts.
pub(super) fn stray_keys<'a, N: Node<'a>>(
    holders: &[(N, KeyPath)],
    home: &KeyPath,
    legacy: bool,
) -> Vec<StrayKey> {
    let mut found = Vec::new();
    for (holder, parent) in holders {
        let is_home = parent == home;
        for (key, value) in holder.entries() {
            match key {
                "versions" => {}
                "subresources" if is_home => in_subresources(value, &parent.key(key), &mut found),
                "subresources" if legacy => {}
                "schema" | "validation" => {
                    in_schema(value, &parent.key(key), &mut found);
                    if let Some(root) = value.get("openAPIV3Schema") {
                        in_schema(root, &parent.key(key).key("openAPIV3Schema"), &mut found);
                    }
                }
                _ if (is_home || legacy)
                    && holder.entry("subresources").is_none()
                    && misspells(key, "subresources") =>
                {
                    if holds_paths(value, 1) {
                        found.push(stray(
                            key,
                            value,
                            parent,
                            Intent::Misspelt(KnownKey::Subresources),
                        ));
                    }
                }
                _ => found.extend(misplaced(key, value, parent)),
            }
        }
    }
    found
}

fn stray<'a>(key: &str, value: impl Node<'a>, parent: &KeyPath, intent: Intent) -> StrayKey {
    StrayKey {
        key: key.to_owned(),
        parent: parent.clone(),
        at: value.key_place(),
        intent,
    }
}

/// An entry that belongs under `subresources`, or is that block, where neither is known.
fn misplaced<'a>(key: &str, value: impl Node<'a>, parent: &KeyPath) -> Option<StrayKey> {
    let known = if is_path_entry(key, value) {
        KnownKey::Path(scale_path_of(key)?)
    } else if holds_paths(value, 0) {
        KnownKey::Scale
    } else if holds_paths(value, 1) {
        KnownKey::Subresources
    } else {
        return None;
    };
    Some(stray(key, value, parent, Intent::Misplaced(known)))
}

fn in_schema<'a>(node: impl Node<'a>, parent: &KeyPath, found: &mut Vec<StrayKey>) {
    let is_schema_part = |key: &str| matches!(key, "openAPIV3Schema" | "default" | "example");
    let entries = node
        .entries()
        .into_iter()
        .filter(|(key, _)| !is_schema_part(key));
    found.extend(entries.filter_map(|(key, value)| misplaced(key, value, parent)));
}

fn in_subresources<'a>(node: impl Node<'a>, parent: &KeyPath, found: &mut Vec<StrayKey>) {
    let scales = node.get("scale").is_some();
    for (key, value) in node.entries() {
        match key {
            "scale" => in_scale(value, &parent.key(key), found),
            "status" => {
                let inner = value.entries().into_iter();
                found.extend(
                    inner.filter_map(|(inner, value)| misplaced(inner, value, &parent.key(key))),
                );
            }
            _ if node.entry("scale").is_none() && holds_paths(value, 0) => {
                found.push(stray(key, value, parent, Intent::Misspelt(KnownKey::Scale)));
            }
            _ if scales && node.entry("status").is_none() && misspells(key, "status") => {
                found.push(stray(
                    key,
                    value,
                    parent,
                    Intent::Misspelt(KnownKey::Status),
                ));
            }
            _ => {
                let unclear = || scales.then(|| stray(key, value, parent, Intent::Unclear));
                found.extend(misplaced(key, value, parent).or_else(unclear));
            }
        }
    }
}

fn in_scale<'a>(node: impl Node<'a>, parent: &KeyPath, found: &mut Vec<StrayKey>) {
    for (key, value) in node.entries() {
        if ScalePath::ALL
            .iter()
            .any(|scale_path| scale_path.key() == key)
        {
            continue;
        }
        let names_selector = key
            .to_lowercase()
            .contains("selector")
            .then_some(ScalePath::Selector);
        let intent = match scale_path_of(key).or(names_selector) {
            Some(scale_path)
                if node.entry(scale_path.key()).is_none() && value.text().is_some() =>
            {
                Intent::Misspelt(KnownKey::Path(scale_path))
            }
            _ if key == "status" && matches!(value.shape(), Shape::Map | Shape::Null) => {
                Intent::Misplaced(KnownKey::Status)
            }
            _ => Intent::Unclear,
        };
        found.push(stray(key, value, parent, intent));
    }
}
