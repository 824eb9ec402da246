//! What may set a field that a manifest leaves out: a variant of it, a patch or mutating admission.

use std::collections::{HashMap, HashSet};

use crate::analysis::model::{Crd, FieldPath, Index, Inventory, Meta, Name, Object, WellKnown};

/// The kind and name of a patch's target, where they are known.
type Target<'a> = (Option<&'a str>, Option<&'a str>);

/// Those that stand for an object.
fn targets<'a>(kind: &'a str, name: &'a str) -> impl Iterator<Item = Target<'a>> {
    let (kind, name) = (Some(kind), Some(name));
    [(kind, name), (kind, None), (None, name), (None, None)].into_iter()
}

pub(crate) struct Overlays<'a> {
    /// The manifests that set each field.
    setters: HashMap<&'a FieldPath, Index<'a, &'a Object>>,
    /// The words in the patches of each target.
    patched: HashSet<(Target<'a>, &'a str)>,
    deleted: HashSet<Target<'a>>,
    /// By group and plural.
    mutated: HashSet<(&'a str, &'a str)>,
}

impl<'a> Overlays<'a> {
    pub(crate) fn new(inventory: &'a Inventory) -> Self {
        let mut setters: HashMap<_, Vec<_>> = HashMap::new();
        for object in inventory
            .objects
            .iter()
            .filter(|it| inventory.cluster.is_none() && it.workload.is_none())
        {
            for field in object.fields.iter().filter(|field| field.value().is_some()) {
                setters
                    .entry(&field.path)
                    .or_default()
                    .push((Name::of(&object.meta), &**object));
            }
        }
        let of_applications = inventory.applications.iter().flat_map(|it| &it.patches);
        let patches = inventory.patched.iter().chain(of_applications);
        let deleted = patches.clone().filter(|it| it.deletes);
        let patched = patches.flat_map(|patch| {
            let words = patch
                .text
                .split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
            words.map(|word| ((patch.kind.as_deref(), patch.name.as_deref()), word))
        });
        let mutated = inventory
            .admission_rules
            .iter()
            .flat_map(|it| &it.mutates)
            .flat_map(|rule| {
                rule.groups.iter().flat_map(|group| {
                    rule.resources
                        .iter()
                        .map(move |plural| (&**group, &**plural))
                })
            });
        Self {
            setters: setters
                .into_iter()
                .map(|(path, objects)| (path, Index::new(objects)))
                .collect(),
            patched: patched.collect(),
            deleted: deleted
                .map(|it| (it.kind.as_deref(), it.name.as_deref()))
                .collect(),
            mutated: mutated.collect(),
        }
    }

    pub(crate) fn is_patched(&self, meta: &Meta, field: &str) -> bool {
        let patched: &HashSet<(Target<'_>, &str)> = &self.patched;
        // A rendering has had its patches.
        !meta.origin.is_rendering()
            && targets(&meta.kind.kind, &meta.name).any(|it| patched.contains(&(it, field)))
    }

    pub(crate) fn deletes(&self, kind: &str, name: &str) -> bool {
        let deleted: &HashSet<Target<'_>> = &self.deleted;
        targets(kind, name).any(|it| it != (None, None) && deleted.contains(&it))
    }

    pub(crate) fn may_set(&self, object: &'a Object, crd: &'a Crd, path: &'a FieldPath) -> bool {
        let meta = &object.meta;
        let mut setters = self
            .setters
            .get(path)
            .into_iter()
            .flat_map(|index| index.near(Name::of(meta)));
        self.is_patched(meta, path.last())
            || [&*crd.kind.group, "*"]
                .into_iter()
                .any(|group| self.mutated.contains(&(group, &crd.plural)))
            || WellKnown::fills_count(&crd.kind)
            || !meta.origin.is_rendering() && setters.any(|variant| !std::ptr::eq(variant, object))
    }
}
