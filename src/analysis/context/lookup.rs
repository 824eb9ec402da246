//! Finds CRDs and objects in an inventory.

use std::collections::HashMap;

use super::index::{Index, key_from, key_of};
use crate::analysis::model::{
    ClusterFacts, Definition, GroupKind, Inventory, Meta, Object, Reference,
};

/// Judges each CRD of an inventory, with the help of its objects.
pub(crate) fn definitions(inventory: &Inventory) -> Vec<Definition<'_>> {
    let mut by_kind: HashMap<&GroupKind, Vec<&Object>> = HashMap::new();
    for object in &inventory.objects {
        by_kind.entry(&object.meta.kind).or_default().push(object);
    }
    let objects = |kind| by_kind.get(kind).map(Vec::as_slice).unwrap_or_default();
    inventory
        .crds
        .iter()
        .map(|crd| Definition::new(crd, objects(&crd.kind)))
        .collect()
}

pub(crate) struct Lookup<'a> {
    pub(crate) inventory: &'a Inventory,
    pub(crate) definitions: &'a [Definition<'a>],
    copies: HashMap<&'a GroupKind, Vec<&'a Definition<'a>>>,
    objects: Index<'a, &'a Object>,
}

impl<'a> Lookup<'a> {
    pub(super) fn new(inventory: &'a Inventory, definitions: &'a [Definition<'a>]) -> Self {
        let mut copies: HashMap<_, Vec<&Definition<'_>>> = HashMap::new();
        for definition in definitions {
            copies
                .entry(&definition.crd.kind)
                .or_default()
                .push(definition);
        }
        // Where copies differ, a finding quotes the first: let that be one that means to scale.
        for copies in copies.values_mut() {
            copies.sort_by_key(|copy| !copy.crd.means_to_scale());
        }
        let objects = inventory
            .objects
            .iter()
            .map(|object| (key_of(&object.meta), &**object));
        Self {
            inventory,
            definitions,
            copies,
            objects: Index::new(objects),
        }
    }

    pub(crate) fn cluster(&self) -> Option<&'a ClusterFacts> {
        self.inventory.cluster.as_ref()
    }

    /// The copies of a kind's CRD that `user` is held against: those in its own file, else all.
    pub(crate) fn copies(&self, kind: &GroupKind, user: &Meta) -> Vec<&'a Definition<'a>> {
        let all = self.copies.get(kind).cloned().unwrap_or_default();
        let beside: Vec<_> = all
            .iter()
            .copied()
            .filter(|copy| copy.crd.meta.shares_file(user))
            .collect();
        if beside.is_empty() { all } else { beside }
    }

    /// What a reference in `from` may mean: in a cluster one object, in the version that scale
    /// clients use; in files each variant.
    pub(crate) fn resolve(&self, reference: &'a Reference, from: &'a Meta) -> Vec<&'a Object> {
        let preferred = self
            .cluster()
            .and_then(|cluster| cluster.discovery.preferred(&reference.kind));
        let mut found = self.objects.near(key_from(reference, from));
        found.retain(|object| preferred.is_none_or(|resource| resource.version == object.version));
        found
    }

    pub(crate) fn variants_of(&self, meta: &'a Meta) -> impl Iterator<Item = &'a Object> {
        self.objects.near(key_of(meta)).into_iter()
    }

    /// The chain of controllers above an object, nearest first, as far as it is known.
    pub(crate) fn owners(&self, of: &'a Meta) -> Vec<&'a Reference> {
        let above = |owner: &&'a Reference| self.resolve(owner, of).first()?.meta.owner.as_deref();
        // Nothing keeps owners from forming a ring.
        std::iter::successors(of.owner.as_deref(), above)
            .take(8)
            .collect()
    }

    /// Whether every pod in the namespace of `from` is known. Files never show them all.
    pub(crate) fn knows_pods(&self, from: &Meta) -> Result<(), String> {
        let cluster = self
            .cluster()
            .ok_or("manifests do not show which pods run")?;
        cluster.covers(&GroupKind::new("", "Pod"), from.namespace.as_deref(), None)
    }
}
