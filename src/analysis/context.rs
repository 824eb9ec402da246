//! The inventory with its cross-references worked out once, for every rule to use.

use std::ops::Deref;

use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::crd::{Definition, Expectations, ScaleSubresource};
use crate::analysis::lookup::Lookup;
use crate::analysis::manifests::Overlays;
use crate::analysis::model::{
    Capability, Index, Inventory, Meta, Name, Object, Pod, ScalePath, Selector,
};
use crate::analysis::node_autoscaler::NodeScaling;
use crate::analysis::pdb::{PodOwners, Selection};
use crate::analysis::placement::{Fleets, Policies};
use crate::analysis::workload::{EventIndex, PodIndex, Scaled};

pub(crate) struct Context<'a> {
    lookup: Lookup<'a>,
    pub(crate) expected: &'a Expectations,
    pub(crate) pods: PodIndex<'a>,
    /// Each autoscaler with its target. A delegate is part of the autoscaler that made it.
    pub(crate) targets: Vec<ScaleTarget<'a>>,
    /// Each PDB with each owner whose `/scale` it needs.
    pub(crate) pod_owners: PodOwners<'a>,
    pub(crate) selections: Vec<Selection<'a>>,
    /// The built-in workloads that scale, by the custom resource that controls them.
    pub(super) children: Index<'a, &'a Object>,
    pub(super) events: EventIndex<'a>,
    pub(super) by_target: Index<'a, usize>,
    pub(super) fleets: Fleets<'a>,
    pub(super) policies: Policies<'a>,
    pub(crate) node_scaling: NodeScaling<'a>,
    overlays: Overlays<'a>,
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
        let (targets, pod_owners) = (ScaleTarget::all(&lookup), PodOwners::new(inventory, &pods));
        let named = targets
            .iter()
            .map(|target| Name::given(&target.autoscaler.target, &target.autoscaler.meta));
        let children = inventory
            .objects
            .iter()
            .filter(|it| it.meta.kind.is_scalable_workload())
            .filter_map(|child| {
                let owner = child
                    .meta
                    .owner
                    .as_deref()
                    .filter(|owner| !owner.kind.is_built_in())?;
                Some((Name::given(owner, &child.meta), &**child))
            });
        Self {
            selections: Selection::all(&lookup, &pods),
            children: Index::new(children),
            events: EventIndex::new(inventory),
            by_target: Index::new(named.zip(0..)),
            overlays: Overlays::new(inventory),
            fleets: Fleets::new(&lookup),
            policies: Policies::new(&lookup),
            node_scaling: NodeScaling::new(&lookup),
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
            .filter(move |target| target.autoscaler.needs(need))
    }

    pub(crate) fn autoscalers_of(
        &self,
        reference: &'a Meta,
    ) -> impl Iterator<Item = &ScaleTarget<'a>> {
        self.by_target
            .near(Name::of(reference))
            .filter_map(|index| self.targets.get(index))
    }

    /// Each group of several autoscalers whose targets have one kind and name.
    pub(crate) fn with_one_target(
        &self,
    ) -> impl Iterator<Item = impl Iterator<Item = &ScaleTarget<'a>> + Clone> {
        self.by_target
            .namesakes()
            .map(|group| group.filter_map(|index| self.targets.get(index)))
    }

    /// Whether a field that a manifest leaves out may be set by a variant of it, a patch,
    /// mutating admission, or a controller that is known to.
    pub(crate) fn may_be_filled(&self, scaled: Scaled<'a>, scale_path: ScalePath) -> bool {
        let meta = &scaled.object.meta;
        let Some((subresource, field)) = scaled
            .subresource
            .zip(scaled.field(scale_path))
            .filter(|_| !meta.origin.is_stored())
        else {
            return false;
        };
        self.may_be_patched(&[(meta, &[field.path.last()])])
            || self
                .overlays
                .may_set(scaled.object, subresource.crd, &field.path)
    }

    /// The first consumer that needs this, and surely goes through the object's `/scale`.
    pub(crate) fn dependent(&self, scaled: Scaled<'a>, need: Capability) -> Option<&'a Meta> {
        let meta = &scaled.object.meta;
        let in_use = self.cluster().is_none()
            || scaled
                .subresource
                .is_none_or(ScaleSubresource::is_preferred);
        let targets = self
            .by_target
            .meeting(Name::of(meta))
            .filter_map(|index| self.targets.get(index));
        let autoscalers = targets
            .filter(|it| it.autoscaler.needs(need))
            .map(|it| &it.autoscaler.meta);
        let pdbs = self
            .pod_owners
            .counting(meta)
            .filter(|pdb| pdb.consumer.needs(need))
            .map(|pdb| &pdb.meta);
        autoscalers
            .chain(pdbs)
            .find(|user| in_use && user.meets(meta))
    }

    /// The selector and the pods that it matches, where an autoscaler will look at them.
    /// Replicas are not always pods, so nothing else makes them worth counting.
    pub(crate) fn pods_in_use(&self, scaled: Scaled<'a>) -> Option<(Selector, Vec<&'a Pod>)> {
        let meta = &scaled.object.meta;

        let is_read = self
            .autoscalers_of(meta)
            .any(|target| target.reaches && target.autoscaler.reads_pods());
        let is_custom = scaled.object.workload.is_none()
            && scaled
                .subresource
                .is_none_or(ScaleSubresource::is_preferred);
        let selector = (is_read && is_custom).then(|| scaled.selector().usable())??;

        self.knows_pods(meta, Some(&selector)).ok()?;
        let pods = self.pods.selected(meta, &selector);
        Some((selector, pods))
    }
}
