//! What to ask a cluster for, given what is known so far. The plan grows as answers come in.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::consumers;
use crate::analysis::model::{
    ApiKind, Discovery, Focus, Gap, GroupKind, Inventory, Listing, Load, Meta, Resource, ScalePath,
};
use crate::analysis::rules::loads;

/// Above this many namespaces, one list of the whole cluster is cheaper than one of each.
const MOST_NAMESPACES: usize = 8;

#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    /// `None` for every namespace.
    pub(crate) namespace: Option<String>,
    /// The types and objects that were named; with none, everything that scales.
    pub(crate) named: Vec<(Resource, Option<String>)>,
    /// Whether only the states of the named consumers are wanted. Other consumers are then extras.
    pub(crate) for_consumers: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    /// Without it, something is reported as not checked.
    Extra,
    /// Without it, the job is not done.
    Essential,
}

impl Scope {
    pub(super) fn takes(&self, kind: &GroupKind) -> bool {
        self.named.is_empty()
            || self
                .named
                .iter()
                .any(|(resource, _)| resource.kind == *kind)
    }

    fn need_of_consumers(&self) -> Need {
        if self.for_consumers {
            Need::Extra
        } else {
            Need::Essential
        }
    }

    pub(super) fn names_consumers(&self) -> bool {
        self.named
            .iter()
            .any(|(resource, _)| consumers::has_kind(&resource.kind))
    }

    /// Whether the user asked about this object, by its type or by its name.
    pub(super) fn names(&self, meta: &Meta) -> bool {
        let is_it = |(resource, name): &(Resource, Option<String>)| {
            resource.kind == meta.kind && name.as_ref().is_none_or(|name| *name == meta.name)
        };
        self.named.is_empty() || self.named.iter().any(is_it)
    }

    /// The focus before any object is known. `by_label` is whether `-l` narrows it.
    pub(super) fn focus(&self, by_label: bool) -> Option<Focus> {
        let kinds = |whole: bool| {
            self.named
                .iter()
                .filter(move |(_, name)| !whole || name.is_none() && !by_label)
                .map(|(resource, _)| resource.kind.clone())
        };
        (by_label || !self.named.is_empty()).then(|| Focus {
            kinds: (!self.named.is_empty()).then(|| kinds(false).collect()),
            whole_kinds: kinds(true).collect(),
            objects: BTreeSet::new(),
        })
    }
}

struct Plan<'a> {
    discovery: &'a Discovery,
    scope: &'a Scope,
    listings: BTreeMap<Listing, Need>,
}

impl Plan<'_> {
    fn add_in(&mut self, resource: &Resource, namespace: Option<&str>, need: Need) {
        let namespace = namespace.filter(|_| resource.namespaced).map(str::to_owned);
        let entry = self
            .listings
            .entry(Listing {
                resource: resource.clone(),
                namespace,
                name: None,
            })
            .or_insert(need);
        *entry = need.max(*entry);
    }

    fn add(&mut self, kind: &GroupKind, need: Need) {
        if let Some(resource) = self.discovery.preferred(kind) {
            self.add_in(resource, self.scope.namespace.as_deref(), need);
        }
    }

    fn add_extra_in(&mut self, kind: &GroupKind, namespaces: &BTreeSet<&str>) {
        let Some(resource) = self.discovery.preferred(kind) else {
            return;
        };
        let is_whole = self
            .listings
            .keys()
            .any(|listing| listing.resource == *resource && listing.namespace.is_none());
        if namespaces.len() > MOST_NAMESPACES {
            self.add(kind, Need::Extra);
        } else if !is_whole {
            namespaces
                .iter()
                .for_each(|namespace| self.add_in(resource, Some(namespace), Need::Extra));
        }
    }
}

/// Every list that the rules need for this inventory, other than that of the CRDs.
pub(crate) fn listings(
    inventory: &Inventory,
    discovery: &Discovery,
    scope: &Scope,
) -> BTreeMap<Listing, Need> {
    let mut plan = Plan {
        discovery,
        scope,
        listings: BTreeMap::new(),
    };
    for kind in consumers::kinds() {
        plan.add(&kind.group_kind(), scope.need_of_consumers());
    }
    for kind in loads()
        .filter(|load| load.is_about_types() && !scope.for_consumers)
        .flat_map(Load::kinds)
    {
        plan.add(&kind.group_kind(), Need::Extra);
    }
    for (resource, _) in &scope.named {
        plan.add(&resource.kind, Need::Essential);
    }
    let scalable = discovery
        .resources
        .iter()
        .filter(|resource| resource.has_scale && !resource.kind.is_built_in());
    for resource in scalable.filter(|resource| scope.takes(&resource.kind)) {
        plan.add_in(resource, scope.namespace.as_deref(), Need::Essential);
    }
    for autoscaler in &inventory.autoscalers {
        let kind = &autoscaler.target.kind;
        let usable = kind.is_workload()
            || discovery
                .preferred(kind)
                .is_some_and(|resource| resource.has_scale);
        let asked = scope.named.is_empty() || scope.names(&autoscaler.meta);
        if usable {
            plan.add(kind, if asked { Need::Essential } else { Need::Extra });
        }
        if asked && scope.names_consumers() {
            let versions = discovery
                .versions_of(kind)
                .filter(|resource| resource.has_scale);
            versions.for_each(|resource| {
                plan.add_in(resource, scope.namespace.as_deref(), Need::Essential)
            });
        }
    }
    let namespaces = namespaces_with_pods_of_note(inventory);
    for kind in loads()
        .filter(|load| load.is_scanned() && !load.is_about_types())
        .flat_map(Load::kinds)
    {
        plan.add_extra_in(&kind.group_kind(), &namespaces);
    }
    let metas = inventory
        .pods
        .iter()
        .map(|pod| &pod.meta)
        .chain(inventory.objects.iter().map(|object| &object.meta));
    let owners: BTreeSet<&GroupKind> = metas
        .filter_map(|meta| Some(&meta.owner.as_ref()?.kind))
        .collect();
    for kind in owners.into_iter().filter(|kind| {
        discovery
            .preferred(kind)
            .is_some_and(|resource| resource.has_scale)
    }) {
        plan.add_extra_in(kind, &namespaces);
    }
    plan.listings
}

/// What the rules need and cannot ask for, because discovery does not have it although it should.
/// Each comes with its resource name.
pub(crate) fn left_out(discovery: &Discovery, scope: &Scope) -> Vec<(String, Gap, Need)> {
    let consumers = consumers::kinds().map(|kind| (kind, scope.need_of_consumers()));
    let extras = loads()
        .filter(|load| load.is_scanned())
        .flat_map(Load::kinds)
        .map(|&kind| (kind, Need::Extra));
    let gap = |(kind, need): (ApiKind, Need)| {
        let name = Resource::namespaced(kind.group_kind(), "", kind.plural).name();
        Some((name, discovery.gap(&kind.group_kind())?, need))
    };
    consumers.chain(extras).filter_map(gap).collect()
}

/// Pods matter to consumers, and to an object whose status nobody has written.
fn namespaces_with_pods_of_note(inventory: &Inventory) -> BTreeSet<&str> {
    let mut status_paths: BTreeMap<&GroupKind, Vec<_>> = BTreeMap::new();
    for crd in &inventory.crds {
        status_paths.entry(&crd.kind).or_default().extend(
            crd.served()
                .filter_map(|version| version.path(ScalePath::Status)),
        );
    }
    let unwritten = inventory.objects.iter().filter(|object| {
        let mut paths = status_paths.get(&object.meta.kind).into_iter().flatten();
        paths.any(|path| {
            object
                .field(&path.value)
                .is_some_and(|field| field.value().is_none())
        })
    });
    let metas = unwritten.map(|object| &object.meta).chain(
        inventory
            .autoscalers
            .iter()
            .map(|autoscaler| &autoscaler.meta),
    );
    let metas = metas.chain(inventory.pdbs.iter().map(|pdb| &pdb.meta));

    metas.filter_map(|meta| meta.namespace.as_deref()).collect()
}
