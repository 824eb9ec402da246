//! Finds CRDs and objects in an inventory.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use crate::analysis::crd::{Copies, CopiesKey, CopyIndex, Definition};
use crate::analysis::model::{
    ApiKind, ClusterFacts, Crd, FileIndex, Filter, GroupKind, Index, Inventory, Marker, Meta, Name,
    Object, Reference, Resource, Selector, SourceMap, Unread, Version, reading_order,
};

/// No more variants of one object than this are searched through.
const MOST_VARIANTS: usize = 100;

/// Judges each CRD of an inventory, with the help of its objects.
pub(crate) fn definitions(inventory: &Inventory) -> Vec<Definition<'_>> {
    let mut by_kind: HashMap<&GroupKind, Vec<&Object>> = HashMap::new();
    // Every copy of a CRD hears every object, so of manifests that would say the same one is enough.
    let mut heard = HashSet::new();
    let says_more = |object: &&Arc<Object>| {
        let fields = object.fields.iter().map(|field| {
            (
                field.path.clone(),
                field.value().is_some(),
                field.lookalikes.clone(),
            )
        });
        let is_stored = object.meta.origin.is_stored();
        object.meta.origin.is_live()
            || heard.insert((
                object.meta.kind.clone(),
                object.version.clone(),
                is_stored,
                Vec::from_iter(fields),
            ))
    };
    for object in inventory
        .objects
        .iter()
        .filter(|object| object.workload.is_none() && !object.meta.origin.is_test_data())
        .filter(says_more)
    {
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
    copies: CopyIndex<'a>,
    objects: Index<'a, &'a Object>,
    /// Only those that have variants.
    variants: FileIndex<'a, &'a Object>,
    preferred: HashMap<&'a GroupKind, &'a Resource>,
    /// The CRDs of which the input has a patch or a template, which cannot be judged.
    in_fragments: HashSet<&'a str>,
    /// The kinds of which a dump has objects, by namespace.
    saved: HashSet<(&'a str, Option<&'a str>)>,
    /// The places of the manifests that every supported release refuses.
    refused: HashSet<(&'a str, usize, usize)>,
    pub(super) renderings: HashMap<&'a str, &'a SourceMap>,
}

impl<'a> Lookup<'a> {
    pub(super) fn new(inventory: &'a Inventory, definitions: &'a [Definition<'a>]) -> Self {
        let named = |object: &'a Object| (Name::of(&object.meta), object);
        let objects = Index::new(inventory.objects.iter().map(|object| named(object)));
        let in_files = objects
            .namesakes()
            .flatten()
            .filter(|_| inventory.cluster.is_none());
        let served = inventory
            .cluster
            .iter()
            .flat_map(|cluster| &cluster.discovery.resources);
        Self {
            inventory,
            definitions,
            refused: (inventory.defective.iter())
                .filter(|it| it.is_refused())
                .filter_map(|it| reading_order(&it.meta.at))
                .collect(),
            renderings: inventory
                .renderings
                .iter()
                .map(|it| (&*it.rendering, it))
                .collect(),
            copies: CopyIndex::new(definitions),
            variants: FileIndex::new(in_files.map(named)),
            objects,
            // Of several versions the first counts.
            preferred: served
                .rev()
                .map(|resource| (&resource.kind, resource))
                .collect(),
            saved: inventory
                .metas()
                .chain(inventory.events.iter().map(|it| &it.meta))
                .filter(|meta| inventory.cluster.is_none() && meta.origin.is_stored())
                .map(|meta| (&*meta.kind.kind, meta.namespace.as_deref()))
                .collect(),
            in_fragments: inventory
                .fragments
                .iter()
                .filter(|it| !it.is_source)
                .filter_map(|it| it.crd.as_deref())
                .collect(),
        }
    }

    pub(crate) fn cluster(&self) -> Option<&'a ClusterFacts> {
        self.inventory.cluster.as_ref()
    }

    /// A type in the version that the cluster's scale clients use.
    pub(crate) fn preferred(&self, kind: &GroupKind) -> Option<&'a Resource> {
        self.preferred.get(kind).copied()
    }

    /// The copies of a kind's CRD that `user` is held against: those in its own file, else all.
    pub(crate) fn copies(&self, kind: &GroupKind, user: &Meta) -> Copies<'a> {
        self.copies
            .of(kind, user)
            .map(|(_, copies)| copies)
            .unwrap_or_default()
    }

    /// Which copies those are.
    pub(crate) fn copies_key(&self, kind: &GroupKind, user: &Meta) -> Option<CopiesKey<'a>> {
        Some(self.copies.of(kind, user)?.0)
    }

    /// Whether it is a manifest that is refused. What it lacks may then stand in the wrong place.
    pub(crate) fn is_refused(&self, meta: &Meta) -> bool {
        let refused: &HashSet<(&str, usize, usize)> = &self.refused;
        reading_order(&meta.at).is_some_and(|at| refused.contains(&at))
    }

    pub(super) fn has_fragment(&self, crd: &str) -> bool {
        self.in_fragments.contains(crd)
    }

    /// What a reference in `from` means: in a cluster the object in the version that scale clients
    /// use; in files the variant that stands nearest.
    pub(crate) fn resolve(&self, reference: &'a Reference, from: &'a Meta) -> Option<&'a Object> {
        let name = Name::given(reference, from);
        if let Some(preferred) = self.preferred(&reference.kind) {
            return self
                .objects
                .near(name)
                .find(|object| object.version == preferred.version);
        }
        // A rendering is a cluster of its own, and what is deployed never meets test data.
        let may_meet = |object: &&Object| match &object.meta.origin {
            other if other.is_rendering() || from.origin.is_rendering() => {
                other.meets(&from.origin)
            }
            other => other.is_test_data() == from.origin.is_test_data(),
        };
        let elsewhere = self.objects.near(name).take(MOST_VARIANTS).filter(may_meet);
        let mut nearest_first = self
            .variants
            .near(name)
            .chain(self.objects.meeting(name))
            .chain(elsewhere);
        nearest_first.next()
    }

    /// The variants of what a reference names, wherever they stand.
    pub(crate) fn variants_of(
        &self,
        reference: &'a Reference,
        from: &'a Meta,
    ) -> impl Iterator<Item = &'a Object> {
        self.objects
            .near(Name::given(reference, from))
            .take(MOST_VARIANTS)
    }

    /// The marker that a version is generated from.
    pub(crate) fn marker_of(&self, crd: &Crd, version: &Version) -> Option<&'a Marker> {
        let origin = &crd.meta.origin;
        Marker::behind(&self.inventory.markers, crd, version)
            .filter(|_| !origin.is_stored() && !origin.is_test_data())
    }

    /// Whether an object of this kind has the name that a reference gives, in whatever version.
    pub(crate) fn has_object(
        &self,
        kind: &'a GroupKind,
        reference: &'a Reference,
        from: &'a Meta,
    ) -> bool {
        self.objects
            .near(Name::given(reference, from).with_kind(kind))
            .next()
            .is_some()
    }

    /// The chain of controllers above an object, nearest first, as far as it is known.
    pub(crate) fn owners(&self, of: &'a Meta) -> Vec<&'a Reference> {
        let above = |owner: &&'a Reference| self.resolve(owner, of)?.meta.owner.as_deref();
        // Nothing keeps owners from forming a ring.
        std::iter::successors(of.owner.as_deref(), above)
            .take(8)
            .collect()
    }

    /// The scalable object that `why` is asked about.
    pub(crate) fn asked_object(&self) -> Option<&'a Object> {
        let asked = self
            .inventory
            .asked
            .as_ref()
            .filter(|asked| !asked.kind.is_node())?;
        let mut objects = self.inventory.objects.iter().map(|object| &**object);
        objects.find(|object| object.meta.name == asked.name && object.meta.key() == *asked)
    }

    /// That one, or those of the types that it is asked to list.
    pub(crate) fn asked_objects(&self) -> impl Iterator<Item = &'a Object> {
        let kinds = &self.inventory.asked_kinds;
        let objects = self.inventory.objects.iter().map(|object| &**object);
        let listed = objects.take_while(|_| !kinds.is_empty()).filter(|it| {
            kinds.contains(&it.meta.kind)
                && self
                    .preferred(&it.meta.kind)
                    .is_none_or(|used| used.version == it.version)
        });
        self.asked_object().into_iter().chain(listed)
    }

    /// Whether the objects of a kind in the namespace of `from` are known, or those that a filter
    /// takes. A dump that has some is taken to have them all.
    pub(crate) fn knows(
        &self,
        kind: ApiKind,
        from: &Meta,
        filter: Option<&Filter>,
    ) -> Result<(), Unread> {
        let namespace = from.namespace.as_deref();
        match self.cluster() {
            Some(cluster) => cluster.covers(&kind.group_kind(), namespace, filter),
            None if !from.origin.is_stored() => Err(Unread::Manifests),
            None if self.saved.contains(&(kind.kind, namespace)) => Ok(()),
            None => Err(Unread::none_saved(kind.plural)),
        }
    }

    /// Whether the pods that a selector takes are known. With none, those of the whole namespace.
    pub(crate) fn knows_pods(
        &self,
        from: &Meta,
        selector: Option<&Selector>,
    ) -> Result<(), Unread> {
        let filter = selector
            .filter(|_| self.cluster().is_some())
            .and_then(Filter::labels);
        self.knows(ApiKind::POD, from, filter.as_ref())
    }
}
