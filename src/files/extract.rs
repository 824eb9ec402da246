//! Takes what a round wants out of one parsed document.

use std::sync::Arc;

use super::wants::Wants;
use super::yaml::Cursor;
use super::{Source, kindless, remote};
use crate::analysis::decode::{self, CrdError, Node, Shape, TypeMeta};
use crate::analysis::model::{
    Fragment, GroupKind, Inventory, Item, NotChecked, Problem, Unrendered,
};
use crate::analysis::{self, validation};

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
    let list = of.filter(is_list);
    let objects = members
        .into_iter()
        .flat_map(|member| objects_of_item(member, list.as_ref()));
    objects.collect()
}

/// The same for an item of a list of this type. The items of a typed list, as the API server
/// returns it, do not repeat their kind.
pub(super) fn objects_of_item<'a>(
    item: Cursor<'a>,
    list: Option<&TypeMeta>,
) -> Vec<(Cursor<'a>, Option<TypeMeta>)> {
    let implied = list.and_then(|list| {
        let kind = list.kind.kind.strip_suffix("List")?;
        (!kind.is_empty() && TypeMeta::of(item).is_none()).then(|| TypeMeta {
            kind: GroupKind::new(&list.kind.group, kind),
            version: list.version.clone(),
        })
    });
    match implied {
        Some(of) => vec![(item, Some(of))],
        None => objects_in(item),
    }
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
        is_source: false,
    })
}

/// What was taken out of some documents.
#[derive(Default)]
pub(super) struct Found {
    pub(super) items: Vec<Item>,
    pub(super) fragments: Vec<Fragment>,
    pub(super) not_checked: Vec<NotChecked>,
    pub(super) problems: Vec<Problem>,
    /// Syntax errors. Whether they fail the run depends on the rest of their file.
    pub(super) malformed: Vec<Problem>,
    pub(super) unrendered: Unrendered,
}

impl Found {
    pub(super) fn append(&mut self, other: Self) {
        self.items.extend(other.items);
        self.fragments.extend(other.fragments);
        self.not_checked.extend(other.not_checked);
        self.problems.extend(other.problems);
        self.malformed.extend(other.malformed);
        self.unrendered += other.unrendered;
    }

    /// Adds what is wrong within a manifest, and what it turns on in a chart that is elsewhere.
    fn add_manifest(&mut self, node: Cursor<'_>) {
        let (origin, defective) = (node.origin(), validation::validate(node, node.origin()));
        self.items
            .extend(defective.map(|it| Item::Defective(it.into())));
        if origin.purpose().has_own_consumers() {
            for (counts, gap) in remote::of_release(node, origin.file_name().unwrap_or_default()) {
                self.unrendered += counts;
                self.not_checked.push(gap);
            }
        }
    }

    /// About how much memory it takes.
    pub(super) fn footprint(&self) -> usize {
        const MESSAGE: usize = 1024;
        let messages = self.fragments.len()
            + self.not_checked.len()
            + self.problems.len()
            + self.malformed.len();
        messages * MESSAGE + self.items.iter().map(Item::footprint).sum::<usize>()
    }

    /// Makes problems of the syntax errors if their file `matters`, and otherwise only lists them.
    pub(super) fn report_malformed(&mut self, source: &Source, matters: bool) {
        let errors = self.malformed.drain(..);
        match matters {
            true => self.problems.extend(errors),
            false => self
                .not_checked
                .extend(errors.map(|it| source.not_checked(it))),
        }
    }
}

pub(super) fn add_all(all: impl Iterator<Item = Found>, inventory: &mut Inventory) {
    let mut items = Vec::new();
    for found in all {
        items.push(found.items);
        inventory.fragments.extend(found.fragments);
        inventory.not_checked.extend(found.not_checked);
        inventory.problems.extend(found.problems);
        if let Some(counts) = &mut inventory.files {
            counts.unrendered += found.unrendered;
        }
    }
    inventory.extend(items.into_iter().flatten());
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
pub(super) fn extract(
    objects: Vec<(Cursor<'_>, Option<TypeMeta>)>,
    wants: &Wants,
    found: &mut Found,
) -> bool {
    let mut more = false;
    for (node, of) in objects {
        if wants.first && !wants.is_of_dump && node.origin().purpose().is_judged() {
            found.add_manifest(node);
        }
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

/// Adds the CRD if it is wanted, and returns false if a later round may still want it.
fn definition(node: Cursor<'_>, of: &TypeMeta, wants: &Wants, found: &mut Found) -> bool {
    let incomplete = match decode::crd(node, of, node.origin()) {
        Ok(crd) => {
            let scales = crd.means_to_scale();
            let is_taken = match scales {
                true => wants.first,
                false => wants.takes_crd(&crd.kind),
            };
            if is_taken {
                found.items.push(Item::Crd(Arc::new(crd)));
            }
            return scales || is_taken;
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
        CrdError::Reference(_) => {
            format!("the source of a CRD: {incomplete}; check the CRD that is generated from it")
        }
        CrdError::Malformed { at, .. } => {
            found.problems.push(Problem::at(at.clone(), &incomplete));
            incomplete.to_string()
        }
    };
    let is_source = matches!(incomplete, CrdError::Reference(_));
    let piece = fragment(node, &reason).map(|piece| Fragment { is_source, ..piece });
    found.fragments.extend(piece);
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
