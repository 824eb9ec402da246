//! Finds the quotas, LimitRanges, claims and volumes that a pod meets.

use std::cell::RefCell;
use std::collections::HashMap;

use crate::analysis::context::Context;
use crate::analysis::lookup::Lookup;
use crate::analysis::manifests::Spot;
use crate::analysis::model::{
    Capacity, Claim, Labels, LimitRangeItem, Meta, Object, Quota, QuotaLimit, Volume,
};

/// One namespace of one cluster, as far as the input shows that.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place<'a> {
    /// A namespace, and the part of the input that it stands in.
    Beside(Option<&'a str>, Option<&'a str>),
    Built(Spot<'a>),
}

pub(crate) struct Policies<'a> {
    /// Quotas and LimitRanges under no name, and all else under its own.
    objects: HashMap<(Place<'a>, &'a str), Vec<&'a Object>>,
    /// The manifests of workloads, where there are quotas.
    workloads: HashMap<Place<'a>, Vec<&'a Object>>,
    has_quotas: bool,
    /// What those draw on a limit of the quota beside them, once that is worked out.
    drawn: RefCell<HashMap<*const QuotaLimit, i128>>,
}

fn beside(meta: &Meta) -> Place<'_> {
    Place::Beside(meta.namespace.as_deref(), meta.origin.unit())
}

fn places<'a>(lookup: &Lookup<'a>, meta: &'a Meta) -> impl Iterator<Item = Place<'a>> + use<'a> {
    std::iter::once(beside(meta)).chain(lookup.spots_of(meta).map(Place::Built))
}

impl<'a> Policies<'a> {
    pub(crate) fn new(lookup: &Lookup<'a>) -> Self {
        let (mut objects, mut workloads) =
            (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        let mut has_quotas = false;
        for object in &lookup.inventory.objects {
            let name = match object.capacity.as_deref() {
                None | Some(Capacity::Node(_)) => continue,
                Some(Capacity::Quota(_) | Capacity::LimitRange(_)) => "",
                Some(_) => &*object.meta.name,
            };
            has_quotas |= matches!(object.capacity.as_deref(), Some(Capacity::Quota(_)));
            for place in places(lookup, &object.meta) {
                objects.entry((place, name)).or_default().push(&**object);
            }
        }
        let manifests = lookup.inventory.objects.iter().filter(|it| {
            has_quotas && !it.meta.origin.is_stored() && it.meta.kind.is_scalable_workload()
        });
        for object in manifests {
            let list = workloads.entry(beside(&object.meta)).or_default();
            list.push(&**object);
        }
        Self {
            objects,
            workloads,
            has_quotas,
            drawn: RefCell::default(),
        }
    }
}

impl<'a> Context<'a> {
    fn capacities(&self, from: &'a Meta, name: &str) -> Vec<(&'a Meta, &'a Capacity)> {
        let objects: &HashMap<(Place<'_>, &str), Vec<&'a Object>> = &self.policies.objects;
        let found = places(self, from).flat_map(|place| objects.get(&(place, name)));
        let mut found = Vec::from_iter(found.flatten().copied());
        found.sort_by_key(|it| (&it.meta.name, std::ptr::from_ref(*it)));
        found.dedup_by_key(|it| std::ptr::from_ref(*it));
        let with_meta = |object: &'a Object| Some((&object.meta, object.capacity.as_deref()?));
        found.into_iter().filter_map(with_meta).collect()
    }

    /// The one of this name that has no namespace, in the cluster of `from`.
    fn cluster_wide(&self, from: &'a Meta, name: &str) -> Vec<&'a Capacity> {
        let objects: &HashMap<(Place<'_>, &str), Vec<&'a Object>> = &self.policies.objects;
        let found = objects.get(&(Place::Beside(None, from.origin.unit()), name));
        let found = found.into_iter().flatten();
        found.filter_map(|it| it.capacity.as_deref()).collect()
    }

    /// In whatever namespace.
    pub(crate) fn has_quotas(&self) -> bool {
        self.policies.has_quotas
    }

    pub(crate) fn quotas(&self, from: &'a Meta) -> Vec<(&'a Meta, &'a Quota)> {
        let all = self.capacities(from, "").into_iter();
        all.filter_map(|(meta, capacity)| match capacity {
            Capacity::Quota(quota) => Some((meta, quota)),
            _ => None,
        })
        .collect()
    }

    pub(crate) fn limit_ranges(&self, from: &'a Meta) -> Vec<(&'a Meta, &'a LimitRangeItem)> {
        let all = self.capacities(from, "").into_iter();
        all.flat_map(|(meta, capacity)| {
            let items = match capacity {
                Capacity::LimitRange(items) => items.as_slice(),
                _ => &[],
            };
            items.iter().map(move |item| (meta, item))
        })
        .collect()
    }

    pub(crate) fn claim(&self, from: &'a Meta, name: &str) -> Option<(&'a Meta, &'a Claim)> {
        let mut all = self.capacities(from, name).into_iter();
        all.find_map(|(meta, capacity)| match capacity {
            Capacity::Claim(claim) => Some((meta, claim)),
            _ => None,
        })
    }

    fn volume(&self, from: &'a Meta, name: &str) -> Option<&'a Volume> {
        let mut all = self.cluster_wide(from, name).into_iter();
        all.find_map(|capacity| match capacity {
            Capacity::Volume(volume) => Some(volume),
            _ => None,
        })
    }

    /// The volume that a claim is bound to.
    pub(crate) fn volume_of(&self, from: &'a Meta, claim: &str) -> Option<&'a Volume> {
        self.volume(from, self.claim(from, claim)?.1.volume.as_deref()?)
    }

    pub(crate) fn labels_of_namespace(&self, from: &'a Meta, name: &str) -> Option<&'a Labels> {
        let mut all = self.cluster_wide(from, name).into_iter();
        all.find_map(|capacity| match capacity {
            Capacity::Namespace(labels) => Some(labels),
            _ => None,
        })
    }

    /// The sum of `of_each` over the manifests of workloads beside a quota, for one of its limits.
    pub(crate) fn drawn_by_manifests(
        &self,
        quota: &'a Meta,
        limit: &QuotaLimit,
        of_each: impl Fn(&'a Object) -> i128,
    ) -> i128 {
        let workloads = self.policies.workloads.get(&beside(quota));
        let sum = || {
            // Of several variants of one workload, only one is deployed.
            let mut least = HashMap::new();
            for &workload in workloads.into_iter().flatten() {
                let (name, own) = (
                    (&workload.meta.kind, &workload.meta.name),
                    of_each(workload),
                );
                let known = least.entry(name).or_insert(own);
                *known = own.min(*known);
            }
            least.into_values().sum()
        };
        let mut drawn = self.policies.drawn.borrow_mut();
        *drawn.entry(std::ptr::from_ref(limit)).or_insert_with(sum)
    }
}
