//! The pods of each PDB, and what it allows, worked out as the disruption controller and the
//! eviction API do. PDBs with one selector share the work.

use std::cell::LazyCell;

use hashbrown::{HashMap, HashSet};

use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::lookup::Lookup;
use crate::analysis::model::{
    Budget, Condition, Inventory, LabelIndex, Labelled, Name, Object, Pdb, Phase, Pod, Reference,
    ScalePath, size,
};
use crate::analysis::workload::{GRACE, PodIndex};

/// What one selector takes in one namespace.
#[derive(Default)]
pub(crate) struct Selection<'a> {
    pub(crate) pdbs: Vec<&'a Pdb>,
    pub(crate) pods: Vec<&'a Pod>,
    /// The workloads whose template it matches.
    pub(crate) workloads: Vec<&'a Object>,
    /// Those whose desired counts add up to the pods that are expected.
    pub(crate) owners: Vec<&'a Object>,
    /// That sum, if each count is known.
    owned: Option<i64>,
    /// The topmost owner, if it is the same for all pods.
    pub(crate) top: Option<&'a Reference>,
}

/// The workloads that stand for their pods in files, by the labels of their templates.
pub(crate) fn templates(inventory: &Inventory) -> impl Iterator<Item = Labelled<'_, &Object>> {
    let is_a_revision = |object: &Object| {
        object
            .meta
            .owner
            .as_ref()
            .is_some_and(|owner| owner.kind.is_built_in())
    };
    inventory
        .objects
        .iter()
        .filter(move |object| !is_a_revision(object))
        .filter_map(|object| {
            Some(Labelled {
                meta: &object.meta,
                labels: &object.pods()?.labels,
                value: &**object,
            })
        })
}

impl<'a> Selection<'a> {
    pub(crate) fn all(lookup: &Lookup<'a>, pods: &PodIndex<'a>) -> Vec<Self> {
        let templates = LazyCell::new(|| LabelIndex::new(templates(lookup.inventory)));
        let (mut all, mut numbers) = (Vec::<Self>::new(), HashMap::new());
        for pdb in &lookup.inventory.pdbs {
            let meta = &pdb.meta;
            let key = (&meta.namespace, meta.origin.unit(), &pdb.selector);
            let number = *numbers.entry(key).or_insert_with(|| {
                all.push(
                    pdb.selector
                        .as_ref()
                        .map_or_else(Self::default, |selector| {
                            Self::new(
                                lookup,
                                pods.selected(meta, selector),
                                templates.selected(meta, selector),
                            )
                        }),
                );
                all.len() - 1
            });
            if let Some(selection) = all.get_mut(number) {
                selection.pdbs.push(pdb);
            }
        }
        all
    }

    fn new(lookup: &Lookup<'a>, pods: Vec<&'a Pod>, workloads: Vec<&'a Object>) -> Self {
        // A Deployment answers for its ReplicaSets.
        let counted = |pod: &'a Pod| {
            let owner = lookup.resolve(pod.meta.owner.as_deref()?, &pod.meta)?;
            match owner.meta.owner.as_deref() {
                Some(above)
                    if owner.meta.kind.is("apps", "ReplicaSet")
                        && above.kind.is("apps", "Deployment") =>
                {
                    lookup.resolve(above, &pod.meta)
                }
                _ => Some(owner),
            }
        };
        let mut seen = HashSet::new();
        let firsts = pods
            .chunk_by(|a, b| a.meta.is_sibling_of(&b.meta))
            .map(|it| it[0]);
        let owners = firsts
            .clone()
            .filter(|pod| pod.meta.owner.is_some())
            .map(counted);
        let owners =
            Vec::from_iter(owners.filter(|owner| seen.insert(owner.map(std::ptr::from_ref))));
        let mut tops = firsts.map(|pod| lookup.owners(&pod.meta).pop());
        let top = tops
            .next()
            .flatten()
            .filter(|first| tops.all(|it| it.is_some_and(|it| it.same_object(first))));
        Self {
            pdbs: Vec::new(),
            owned: owners
                .iter()
                .map(|owner| lookup.scaled((*owner)?).replica_count(ScalePath::Spec))
                .sum(),
            owners: owners.into_iter().flatten().collect(),
            top,
            pods,
            workloads,
        }
    }

    pub(crate) fn lacks_owner_counts(&self) -> bool {
        self.owned.is_none()
    }

    /// Whether it has nothing but the pods of DaemonSets, which no drain evicts.
    pub(crate) fn outlasts_drains(&self) -> bool {
        let is_an_agent = |it: &&Object| it.meta.kind.is("apps", "DaemonSet");
        match self.active().next() {
            Some(_) => self.active().all(Pod::outlasts_a_drain),
            None => !self.workloads.is_empty() && self.workloads.iter().all(is_an_agent),
        }
    }

    pub(crate) fn active(&self) -> impl Iterator<Item = &'a Pod> {
        self.pods.iter().copied().filter(|pod| pod.is_active())
    }
}

/// One PDB with its pods.
#[derive(Clone, Copy)]
pub(crate) struct PdbPods<'a> {
    pub(crate) pdb: &'a Pdb,
    pub(crate) selection: &'a Selection<'a>,
    /// Whether those are all its pods.
    pub(crate) knows_pods: bool,
}

impl<'a> Context<'a> {
    pub(crate) fn pdbs(&'a self) -> impl Iterator<Item = PdbPods<'a>> {
        self.selections.iter().flat_map(move |selection| {
            selection.pdbs.iter().map(move |&pdb| {
                let pdb_pods = PdbPods {
                    pdb,
                    selection,
                    knows_pods: self.knows_pods(&pdb.meta, pdb.selector.as_ref()).is_ok(),
                };
                // A dump may hold only some of the pods.
                let is_whole = || {
                    pdb.meta.origin.is_live()
                        || pdb
                            .reported
                            .is_none_or(|it| it.healthy == pdb_pods.healthy())
                };
                PdbPods {
                    knows_pods: pdb_pods.knows_pods && is_whole(),
                    ..pdb_pods
                }
            })
        })
    }

    /// The horizontal autoscaler of one of a pod's owners.
    pub(crate) fn autoscaler_above(&self, pod: &'a Pod) -> Option<&ScaleTarget<'a>> {
        let owners = self.owners(&pod.meta).into_iter();
        let targets =
            owners.flat_map(|owner| self.by_target.meeting(Name::given(owner, &pod.meta)));
        targets
            .filter_map(|index| self.targets.get(index))
            .find(|it| it.autoscaler.is_horizontal())
    }
}

impl<'a> PdbPods<'a> {
    fn healthy(&self) -> i64 {
        let is_healthy = |pod: &&&Pod| {
            pod.is_ready() && !pod.meta.deleting && !self.pdb.disrupted.contains(&pod.meta.name)
        };
        size(self.selection.pods.iter().filter(is_healthy).count())
    }

    /// Whether pods are out that are about to come back, and no others.
    pub(crate) fn is_being_replaced(&self, cx: &Context<'a>) -> bool {
        let (pods, active) = (&self.selection.pods, || self.selection.active());
        let is_going = |pod: &&Pod| {
            pod.meta.deleting
                && cx
                    .seconds_since(pod.due_to_go)
                    .is_none_or(|late| late < GRACE)
        };
        let is_out = self.knows_pods && active().any(|pod| !pod.is_ready())
            || !self.pdb.disrupted.is_empty()
            || pods.iter().any(is_going);
        is_out && !(self.knows_pods && active().any(|pod| pod.stays_unready(cx)))
    }

    /// How many pods are healthy once those have come back.
    pub(crate) fn healthy_at_best(&self, budget: Budget) -> i64 {
        // A StatefulSet makes the next pod only when the last has gone.
        let comes = |pod: &&&Pod| {
            let owner = pod.meta.owner.as_deref();
            pod.is_active()
                || pod.meta.deleting && owner.is_some_and(|it| it.kind.is("apps", "StatefulSet"))
        };
        match self.pdb.needs_scale().is_some() || !self.knows_pods {
            true => budget.expected,
            false => size(self.selection.pods.iter().filter(comes).count()),
        }
    }

    /// The condition in which its controller says that it cannot count the pods' owners.
    pub(crate) fn complaint(&self) -> Option<&'a Condition> {
        self.pdb
            .conditions
            .iter()
            .find(|it| it.meaning.complaint.is_some())
    }

    /// From its pods and their owners where those are known, else from its status.
    pub(crate) fn budget(&self) -> Option<Budget> {
        let (pdb, selection) = (self.pdb, self.selection);
        let expected = if pdb.needs_scale().is_some() {
            selection.owned
        } else {
            Some(size(selection.pods.len()))
        };
        let own = expected
            .filter(|_| self.knows_pods)
            .and_then(|expected| pdb.budget(expected, self.healthy()));
        own.or(pdb.reported).filter(|_| self.complaint().is_none())
    }

    /// Tells of each pod whether the eviction API would refuse it, if no other PDB has it. That
    /// API goes by the status, and allows nothing until the controller has written one.
    pub(crate) fn refusal(&self) -> impl Fn(&Pod) -> bool + use<'a> {
        let (pdb, own) = (self.pdb, self.budget());
        let is_open = own
            .zip(pdb.reported)
            .is_some_and(|(own, its)| own.allowed > 0 && its.allowed > 0);
        let has_enough = own
            .or(pdb.reported)
            .is_some_and(|it| it.needed > 0 && it.healthy >= it.needed);
        move |pod| {
            let goes_free = !pod.is_ready() && (pdb.always_evicts_unhealthy || has_enough);
            pod.phase == Phase::Running && !pod.meta.deleting && !goes_free && !is_open
        }
    }

    /// "minAvailable is 50% of 3 pods, rounded up to 2, so 2 must stay healthy, and 3 are".
    pub(crate) fn words(&self, budget: Budget) -> String {
        let Budget {
            expected,
            healthy,
            needed,
            ..
        } = budget;
        let verb = if healthy == 1 { "is" } else { "are" };
        match &self.pdb.allowance {
            Some(it) => format!(
                "{}, so {needed} must stay healthy, and {healthy} {verb}",
                it.value.applied_to(expected)
            ),
            None => Pdb::NO_LIMIT.to_owned(),
        }
    }
}
