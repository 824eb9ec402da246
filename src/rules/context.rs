//! The inventory with its cross-references worked out once, for every rule to use.

use std::collections::HashMap;

use super::Settings;
use super::link::{Claim, Link};
use super::pods::PodIndex;
use crate::model::{ClusterFacts, Definition, GroupKind, Inventory, Meta, Object, Reference};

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

/// A kind and a name; the namespace is left to the caller, as manifests need not have one.
type Named<'a> = (&'a GroupKind, &'a str);

pub(crate) struct Context<'a> {
    pub(crate) inventory: &'a Inventory,
    pub(crate) definitions: &'a [Definition<'a>],
    pub(super) settings: &'a Settings,
    /// Each autoscaler with its target. KEDA's own HPAs are part of their ScaledObjects.
    pub(crate) links: Vec<Link<'a>>,
    /// Each budget with each owner whose `/scale` it needs.
    pub(crate) claims: Vec<Claim<'a>>,
    pub(super) pods: PodIndex<'a>,
    copies: HashMap<&'a GroupKind, Vec<&'a Definition<'a>>>,
    objects: HashMap<Named<'a>, Vec<&'a Object>>,
    links_by_target: HashMap<Named<'a>, Vec<usize>>,
    claims_by_owner: HashMap<Named<'a>, Vec<usize>>,
}

fn index<K: std::hash::Hash + Eq, V>(pairs: impl Iterator<Item = (K, V)>) -> HashMap<K, Vec<V>> {
    let mut index: HashMap<K, Vec<V>> = HashMap::new();
    for (key, value) in pairs {
        index.entry(key).or_default().push(value);
    }
    index
}

fn named(reference: &Reference) -> Named<'_> {
    (&reference.kind, &reference.name)
}

impl<'a> Context<'a> {
    pub(crate) fn new(
        inventory: &'a Inventory,
        definitions: &'a [Definition<'a>],
        settings: &'a Settings,
    ) -> Self {
        let objects = inventory
            .objects
            .iter()
            .map(|object| ((&object.meta.kind, object.meta.name.as_str()), &**object));
        let mut context = Self {
            inventory,
            definitions,
            settings,
            links: Vec::new(),
            claims: Vec::new(),
            pods: PodIndex::default(),
            copies: index(
                definitions
                    .iter()
                    .map(|definition| (&definition.crd.kind, definition)),
            ),
            objects: index(objects),
            links_by_target: HashMap::new(),
            claims_by_owner: HashMap::new(),
        };
        context.pods = PodIndex::new(&context);
        context.links = Link::all(&context);
        context.claims = Claim::all(&context);
        context.links_by_target = index(
            context
                .links
                .iter()
                .map(|link| named(&link.autoscaler.target))
                .zip(0..),
        );
        context.claims_by_owner = index(
            context
                .claims
                .iter()
                .map(|claim| named(claim.owner))
                .zip(0..),
        );
        context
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
    pub(crate) fn resolve(&self, reference: &'a Reference, from: &Meta) -> Vec<&'a Object> {
        let preferred = self
            .cluster()
            .and_then(|cluster| cluster.catalog.preferred(&reference.kind));
        let candidates = self
            .objects
            .get(&named(reference))
            .into_iter()
            .flatten()
            .copied();
        let near = candidates.filter(|object| object.meta.may_share_namespace(from));
        near.filter(|object| preferred.is_none_or(|resource| resource.version == object.version))
            .collect()
    }

    pub(super) fn variants_of(&self, meta: &'a Meta) -> impl Iterator<Item = &'a Object> {
        let same = self
            .objects
            .get(&(&meta.kind, meta.name.as_str()))
            .into_iter()
            .flatten()
            .copied();
        same.filter(|other| other.meta.is_variant_of(meta))
    }

    pub(crate) fn links_to(&self, target: &'a Meta) -> impl Iterator<Item = &Link<'a>> {
        let found = self
            .links_by_target
            .get(&(&target.kind, target.name.as_str()))
            .into_iter()
            .flatten();
        found
            .filter_map(|&index| self.links.get(index))
            .filter(|link| link.autoscaler.meta.may_share_namespace(target))
    }

    pub(crate) fn claims_on(&self, owner: &'a Meta) -> impl Iterator<Item = &Claim<'a>> {
        let found = self
            .claims_by_owner
            .get(&(&owner.kind, owner.name.as_str()))
            .into_iter()
            .flatten();
        found
            .filter_map(|&index| self.claims.get(index))
            .filter(|claim| claim.budget.meta.may_share_namespace(owner))
    }

    /// The chain of controllers above an object, nearest first, as far as it is known.
    pub(crate) fn owners(&self, of: &'a Meta) -> Vec<&'a Reference> {
        let above = |owner: &&'a Reference| self.resolve(owner, of).first()?.meta.owner.as_deref();
        // Nothing keeps owners from forming a ring.
        std::iter::successors(of.owner.as_deref(), above)
            .take(8)
            .collect()
    }
}
