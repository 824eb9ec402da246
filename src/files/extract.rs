//! Takes what a round wants out of one parsed document.

use std::sync::Arc;

use super::kindless;
use super::wants::Wants;
use super::yaml::Cursor;
use crate::analysis;
use crate::analysis::decode::{self, CrdError, Node, Shape, TypeMeta};
use crate::analysis::model::{Fragment, Item, NotChecked, Problem, Unrendered};

/// The objects of a document: itself, or the members of a list or an OpenShift Template.
pub(crate) fn objects_in(root: Cursor<'_>) -> Vec<(Cursor<'_>, Option<TypeMeta>)> {
    let type_of = |node| TypeMeta::of(node).or_else(|| kindless::type_of(node));
    let of = type_of(root);
    let has_types = |members: Vec<_>| members.into_iter().any(|it| type_of(it).is_some());
    let is_list = |of: &TypeMeta| of.kind.kind.ends_with("List") && root.entry("items").is_some();
    let members = match &of {
        Some(of) if is_list(of) => root.items_at(&["items"]),
        Some(of) if of.kind.kind == "Template" && root.entry("objects").is_some() => {
            root.items_at(&["objects"])
        }
        None if has_types(root.items()) => root.items(),
        None if has_types(root.items_at(&["items"])) => root.items_at(&["items"]),
        _ => return vec![(root, of)],
    };
    // The members of a typed list, as the API server returns it, do not repeat their kind.
    let implied = of.filter(is_list).map(|mut of| {
        of.kind.kind.truncate(of.kind.kind.len() - "List".len());
        of
    });
    let implied = implied.filter(|of| !of.kind.kind.is_empty());
    let objects = members.into_iter().flat_map(|member| match &implied {
        Some(of) if TypeMeta::of(member).is_none() => vec![(member, Some(of.clone()))],
        _ => objects_in(member),
    });
    objects.collect()
}

/// What declares scale in a node that is no whole CRD.
pub(super) fn fragment(node: Cursor<'_>, reason: &str) -> Option<Fragment> {
    let (block, version) = decode::find_scale(node)?;
    let of_spec = || {
        Some(format!(
            "{}.{}",
            node.text_at(&["names", "plural"])?,
            node.text_at(&["group"])?
        ))
    };
    let crd = node
        .text_at(&["metadata", "name"])
        .map(str::to_owned)
        .or_else(of_spec);
    Some(Fragment {
        crd,
        version: version.map(str::to_owned),
        reason: reason.to_owned(),
        at: block.key_place(),
    })
}

/// What was taken out of some documents.
#[derive(Default)]
pub(super) struct Found {
    pub(super) items: Vec<Item>,
    pub(super) fragments: Vec<Fragment>,
    pub(super) not_checked: Vec<NotChecked>,
    pub(super) problems: Vec<Problem>,
    pub(super) unrendered: Unrendered,
}

impl Found {
    pub(super) fn append(&mut self, other: Self) {
        self.items.extend(other.items);
        self.fragments.extend(other.fragments);
        self.not_checked.extend(other.not_checked);
        self.problems.extend(other.problems);
        self.unrendered += other.unrendered;
    }
}

/// Whether a document is a Kubernetes object, or holds one. A Status is the API server's error page.
pub(super) fn has_objects(root: Cursor<'_>) -> bool {
    match TypeMeta::of(root) {
        Some(of) => !of.kind.is("", "Status"),
        None if root.shape() == Shape::List => root.items().into_iter().any(has_objects),
        None => objects_in(root).iter().any(|(_, of)| of.is_some()),
    }
}

/// Adds what is wanted to `found`, and tells whether a later round could find more.
pub(super) fn extract(root: Cursor<'_>, wants: &Wants, found: &mut Found) -> bool {
    let mut more = false;
    for (node, of) in objects_in(root) {
        match of {
            Some(of) if decode::is_definition(&of) => more |= !definition(node, &of, wants, found),
            Some(_) if !node.origin().purpose().is_judged() => {}
            // `$patch` is a directive of strategic merge patches.
            Some(of) if wants.takes_object(&of) => {
                if let Some(item) = analysis::item(node, &of, &wants.fields, node.origin())
                    .filter(|_| node.entry("$patch").is_none())
                {
                    found.items.push(item);
                }
            }
            of => {
                more |= of.is_some();
                if wants.first {
                    wrapped(node, wants, found);
                }
            }
        }
    }
    more
}

/// Tells whether the definition is done with.
fn definition(node: Cursor<'_>, of: &TypeMeta, wants: &Wants, found: &mut Found) -> bool {
    let incomplete = match decode::crd(node, of, node.origin()) {
        Ok(crd) => {
            let scales = crd.means_to_scale();
            if if scales {
                wants.first
            } else {
                wants.takes_crd(&crd.kind)
            } {
                found.items.push(Item::Crd(Arc::new(crd)));
            }
            return scales;
        }
        Err(_) if !wants.first => return true,
        Err(incomplete) => incomplete,
    };
    let reason = match &incomplete {
        CrdError::Unrendered(_) => {
            format!(
                "an unrendered template: {incomplete}; render it first, with `--render` or `scalecheck check --helm CHART`"
            )
        }
        CrdError::Partial(_) => {
            format!(
                "a fragment of a CRD: {incomplete}; check the whole, as with `scalecheck check -k DIR`"
            )
        }
        CrdError::Malformed { at, .. } => {
            found.problems.push(Problem::at(at.clone(), &incomplete));
            incomplete.to_string()
        }
    };
    found.fragments.extend(fragment(node, &reason));
    true
}

/// Scale inside something else: a CRD that another object carries, or a piece of one.
fn wrapped(node: Cursor<'_>, wants: &Wants, found: &mut Found) {
    let reason = "a fragment of a CRD; render what it is part of, with `scalecheck check --helm CHART` or `-k DIR`";
    let Some(piece) = fragment(node, reason) else {
        return;
    };
    let mut pending = vec![node];
    let mut whole = false;
    while let Some(here) = pending.pop() {
        match TypeMeta::of(here).filter(decode::is_definition) {
            Some(of) => whole |= definition(here, &of, wants, found),
            None if here.shape() == Shape::List => pending.extend(here.items()),
            None => pending.extend(here.entries().into_iter().map(|(_, value)| value)),
        }
    }
    if !whole {
        found.fragments.push(piece);
    }
}
