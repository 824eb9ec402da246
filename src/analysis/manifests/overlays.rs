//! What may set a field that a manifest leaves out: a variant of it, a patch or mutating admission.

use std::collections::{HashMap, HashSet};

use crate::analysis::model::{Crd, FieldPath, Index, Inventory, Meta, Name, Object, WellKnown};

/// The kind and name of a patch's target, where they are known.
type Target<'a> = (Option<&'a str>, Option<&'a str>);

pub(crate) struct Overlays<'a> {
    /// The manifests that set each field.
    setters: HashMap<&'a FieldPath, Index<'a, &'a Object>>,
    /// The words in the patches of each target.
    patched: HashSet<(Target<'a>, &'a str)>,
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
        let patched = inventory.patched.iter().flat_map(|patch| {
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
            mutated: mutated.collect(),
        }
    }

    pub(crate) fn is_patched(&self, meta: &'a Meta, field: &'a str) -> bool {
        let (kind, name) = (Some(&*meta.kind.kind), Some(&*meta.name));
        let targets = [(kind, name), (kind, None), (None, name), (None, None)];
        // A rendering has had its patches.
        !meta.origin.is_rendering()
            && targets
                .into_iter()
                .any(|target| self.patched.contains(&(target, field)))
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
