//! The inventory with its cross-references worked out once, for every rule to use.

use std::collections::HashMap;

use super::Settings;
use super::index::{Index, Key};
use super::link::{Claim, Link};
use super::pods::PodIndex;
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

pub(crate) struct Context<'a> {
    pub(crate) inventory: &'a Inventory,
    pub(crate) definitions: &'a [Definition<'a>],
    pub(super) settings: &'a Settings,
    /// Each autoscaler with its target. KEDA's own HPAs are part of their ScaledObjects.
    pub(crate) links: Vec<Link<'a>>,
    /// Each PDB with each owner whose `/scale` it needs.
    pub(crate) claims: Vec<Claim<'a>>,
    pub(super) pods: PodIndex<'a>,
    copies: HashMap<&'a GroupKind, Vec<&'a Definition<'a>>>,
    objects: Index<'a, &'a Object>,
    links_by_target: Index<'a, usize>,
    claims_by_owner: Index<'a, usize>,
}

fn key_of(meta: &Meta) -> Key<'_> {
    (&meta.kind, &meta.name, meta.namespace.as_deref())
}

fn key_from<'a>(reference: &'a Reference, holder: &'a Meta) -> Key<'a> {
    (
        &reference.kind,
        &reference.name,
        holder.namespace.as_deref(),
    )
}

impl<'a> Context<'a> {
    pub(crate) fn new(
        inventory: &'a Inventory,
        definitions: &'a [Definition<'a>],
        settings: &'a Settings,
    ) -> Self {
        let mut copies: HashMap<_, Vec<_>> = HashMap::new();
        for definition in definitions {
            copies
                .entry(&definition.crd.kind)
                .or_default()
                .push(definition);
        }
        let mut context = Self {
            inventory,
            definitions,
            settings,
            links: Vec::new(),
            claims: Vec::new(),
            pods: PodIndex::default(),
            copies,
            objects: Index::new(
                inventory
                    .objects
                    .iter()
                    .map(|object| (key_of(&object.meta), &**object)),
            ),
            links_by_target: Index::new([]),
            claims_by_owner: Index::new([]),
        };
        context.pods = PodIndex::new(&context);
        context.links = Link::all(&context);
        context.claims = Claim::all(&context);
        let targets = context
            .links
            .iter()
            .map(|link| key_from(&link.autoscaler.target, &link.autoscaler.meta));
        context.links_by_target = Index::new(targets.zip(0..));
        let owners = context
            .claims
            .iter()
            .map(|claim| key_from(claim.owner, &claim.pdb.meta));
        context.claims_by_owner = Index::new(owners.zip(0..));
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
    pub(crate) fn resolve(&self, reference: &'a Reference, from: &'a Meta) -> Vec<&'a Object> {
        let preferred = self
            .cluster()
            .and_then(|cluster| cluster.discovery.preferred(&reference.kind));
        let mut found = self.objects.near(key_from(reference, from));
        found.retain(|object| preferred.is_none_or(|resource| resource.version == object.version));
        found
    }

    pub(super) fn variants_of(&self, meta: &'a Meta) -> impl Iterator<Item = &'a Object> {
        self.objects.near(key_of(meta)).into_iter()
    }

    pub(crate) fn links_to(&self, target: &'a Meta) -> impl Iterator<Item = &Link<'a>> {
        self.links_by_target
            .near(key_of(target))
            .into_iter()
            .filter_map(|index| self.links.get(index))
    }

    /// The links that have the same target as this one, itself among them.
    pub(super) fn links_beside(&self, link: &Link<'a>) -> impl Iterator<Item = &Link<'a>> {
        let target = key_from(&link.autoscaler.target, &link.autoscaler.meta);
        self.links_by_target
            .near(target)
            .into_iter()
            .filter_map(|index| self.links.get(index))
    }

    pub(crate) fn claims_on(&self, owner: &'a Meta) -> impl Iterator<Item = &Claim<'a>> {
        self.claims_by_owner
            .near(key_of(owner))
            .into_iter()
            .filter_map(|index| self.claims.get(index))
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
