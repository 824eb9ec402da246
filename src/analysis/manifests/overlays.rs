//! What may set a field that a manifest leaves out: a variant of it, or mutating admission.

use std::collections::{HashMap, HashSet};

use crate::analysis::model::{Crd, FieldPath, Index, Inventory, Name, Object, WellKnown};

pub(crate) struct Overlays<'a> {
    /// The manifests that set each field.
    setters: HashMap<&'a FieldPath, Index<'a, &'a Object>>,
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
            mutated: mutated.collect(),
        }
    }

    pub(crate) fn may_set(&self, object: &'a Object, crd: &'a Crd, path: &'a FieldPath) -> bool {
        let meta = &object.meta;
        let mut setters = self
            .setters
            .get(path)
            .into_iter()
            .flat_map(|index| index.near(Name::of(meta)));
        [&*crd.kind.group, "*"]
            .into_iter()
            .any(|group| self.mutated.contains(&(group, &crd.plural)))
            || WellKnown::fills_count(&crd.kind)
            || !meta.origin.is_rendering() && setters.any(|variant| !std::ptr::eq(variant, object))
    }
}
