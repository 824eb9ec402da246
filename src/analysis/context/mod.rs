//! The inventory with its cross-references worked out once, for every rule to use.

mod expectations;
mod index;
mod lookup;
mod pods;
mod proved;
mod scaled;
mod tally;
mod targets;

use std::ops::Deref;

use crate::analysis::model::{
    Capability, Consumer, Definition, Inventory, Meta, Object, Pod, Role, ScaleSubresource,
    Selector,
};
use index::{Index, key_from, key_of};

pub(crate) use expectations::Expectations;
pub(crate) use lookup::{Lookup, definitions};
pub(crate) use pods::{PodIndex, by_owner};
pub(crate) use proved::Proved;
pub(crate) use scaled::{Scaled, SelectorState};
pub(crate) use tally::{Tally, tally};
pub(crate) use targets::{PodOwner, ScaleTarget, TargetType, built_in_group};

pub(crate) struct Context<'a> {
    lookup: Lookup<'a>,
    pub(crate) expected: &'a Expectations,
    pub(crate) pods: PodIndex<'a>,
    /// Each autoscaler with its target. A delegate is part of the autoscaler that made it.
    pub(crate) targets: Vec<ScaleTarget<'a>>,
    /// Each PDB with each owner whose `/scale` it needs.
    pub(crate) pod_owners: Vec<PodOwner<'a>>,
    by_target: Index<'a, usize>,
    by_owner: Index<'a, usize>,
}

impl<'a> Deref for Context<'a> {
    type Target = Lookup<'a>;

    fn deref(&self) -> &Lookup<'a> {
        &self.lookup
    }
}

impl<'a> Context<'a> {
    pub(crate) fn new(
        inventory: &'a Inventory,
        definitions: &'a [Definition<'a>],
        expected: &'a Expectations,
    ) -> Self {
        let lookup = Lookup::new(inventory, definitions);
        let pods = PodIndex::new(&lookup);
        let (targets, pod_owners) = (ScaleTarget::all(&lookup), PodOwner::all(&lookup, &pods));
        let named = targets
            .iter()
            .map(|target| key_from(&target.autoscaler.target, &target.autoscaler.meta));
        let owners = pod_owners
            .iter()
            .map(|owner| key_from(owner.reference, &owner.pdb.meta));
        Self {
            by_target: Index::new(named.zip(0..)),
            by_owner: Index::new(owners.zip(0..)),
            lookup,
            expected,
            pods,
            targets,
            pod_owners,
        }
    }

    pub(crate) fn targets_needing(
        &self,
        need: Capability,
    ) -> impl Iterator<Item = &ScaleTarget<'a>> {
        self.targets
            .iter()
            .filter(move |target| target.autoscaler.consumer.needs(need))
    }

    pub(crate) fn autoscalers_of(
        &self,
        reference: &'a Meta,
    ) -> impl Iterator<Item = &ScaleTarget<'a>> {
        self.by_target
            .near(key_of(reference))
            .into_iter()
            .filter_map(|index| self.targets.get(index))
    }

    /// The autoscalers that have the same target as this one, itself among them.
    pub(crate) fn targets_beside(
        &self,
        target: &ScaleTarget<'a>,
    ) -> impl Iterator<Item = &ScaleTarget<'a>> {
        let reference = key_from(&target.autoscaler.target, &target.autoscaler.meta);
        self.by_target
            .near(reference)
            .into_iter()
            .filter_map(|index| self.targets.get(index))
    }

    pub(crate) fn pdbs_counting(&self, owner: &'a Meta) -> impl Iterator<Item = &PodOwner<'a>> {
        self.by_owner
            .near(key_of(owner))
            .into_iter()
            .filter_map(|index| self.pod_owners.get(index))
    }

    /// Whether a field that a manifest leaves out may be set by a variant of it, a patch or a
    /// mutating webhook.
    pub(crate) fn may_be_filled(&self, scaled: Scaled<'a>, role: Role) -> bool {
        let meta = &scaled.object.meta;
        let Some((subresource, field)) = scaled
            .subresource
            .zip(scaled.field(role))
            .filter(|_| !meta.origin.is_stored())
        else {
            return false;
        };
        let sets_it = |variant: &Object| {
            variant
                .field(&field.path)
                .is_some_and(|field| field.value().is_some())
        };
        self.inventory.is_patched(meta, field.path.last())
            || self.inventory.is_mutated(subresource.crd)
            || self
                .variants_of(meta)
                .any(|variant| !std::ptr::eq(variant, scaled.object) && sets_it(variant))
    }

    /// The first consumer that needs this, and surely goes through the object's `/scale`.
    pub(crate) fn dependent(&self, scaled: Scaled<'a>, need: Capability) -> Option<&'a Meta> {
        self.dependents(scaled)
            .find(|(consumer, _)| consumer.needs(need))
            .map(|(_, meta)| meta)
    }

    fn dependents(
        &self,
        scaled: Scaled<'a>,
    ) -> impl Iterator<Item = (&'static Consumer, &'a Meta)> {
        let meta = &scaled.object.meta;
        let in_use = self.cluster().is_none()
            || scaled
                .subresource
                .is_none_or(ScaleSubresource::is_preferred);
        let autoscalers = self
            .autoscalers_of(meta)
            .map(|target| (target.autoscaler.consumer, &target.autoscaler.meta));
        let pdbs = self
            .pdbs_counting(meta)
            .map(|pod_owner| (pod_owner.pdb.consumer, &pod_owner.pdb.meta));
        autoscalers
            .chain(pdbs)
            .filter(move |(_, user)| in_use && user.meets(meta))
    }

    /// The selector and the pods that it matches, where an autoscaler will look at them.
    /// Replicas are not always pods, so nothing else makes them worth counting.
    pub(crate) fn pods_in_use(&self, scaled: Scaled<'a>) -> Option<(Selector, Vec<&'a Pod>)> {
        let meta = &scaled.object.meta;
        let is_read = self
            .autoscalers_of(meta)
            .any(|target| target.reaches() && target.autoscaler.reads_pods());
        let is_custom = scaled.object.workload.is_none()
            && scaled
                .subresource
                .is_none_or(ScaleSubresource::is_preferred);
        let selector = (is_read && is_custom).then(|| scaled.selector().usable())??;
        self.knows_pods(meta).ok()?;
        let pods = self.pods.selected(meta, &selector);
        Some((selector, pods))
    }
}
