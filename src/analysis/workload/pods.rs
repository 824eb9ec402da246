//! Finds pods by selector and by owner.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use super::GRACE;
use crate::analysis::context::Context;
use crate::analysis::lookup::Lookup;
use crate::analysis::model::{
    GroupKind, LabelIndex, Labelled, Meta, Obstacle, Pod, Reference, Selector, run_of,
};
use crate::analysis::node_autoscaler::Outlook;

type Namespace<'a> = Option<&'a str>;

pub(crate) struct PodIndex<'a> {
    by_label: LabelIndex<'a, &'a Pod>,
    /// Under every controller above the pod.
    by_owner: HashMap<(Namespace<'a>, &'a GroupKind, &'a str), Vec<&'a Pod>>,
}

impl<'a> PodIndex<'a> {
    pub(crate) fn new(lookup: &Lookup<'a>) -> Self {
        let pods = || lookup.inventory.pods.iter().map(|pod| &**pod);
        let mut by_owner: HashMap<_, Vec<_>> = HashMap::new();
        for siblings in lookup
            .inventory
            .pods
            .chunk_by(|a, b| a.meta.is_sibling_of(&b.meta))
        {
            let meta = &siblings[0].meta;
            for owner in lookup.owners(meta) {
                let key = (meta.namespace.as_deref(), &owner.kind, owner.name.as_str());
                by_owner
                    .entry(key)
                    .or_default()
                    .extend(siblings.iter().map(|it| &**it));
            }
        }
        let labelled = |pod: &'a Pod| Labelled {
            meta: &pod.meta,
            labels: &pod.labels,
            value: pod,
        };
        Self {
            by_label: LabelIndex::new(pods().map(labelled)),
            by_owner,
        }
    }

    /// The pods that the selector matches, of those that surely meet `from`.
    pub(crate) fn selected(&self, from: &Meta, selector: &Selector) -> Vec<&'a Pod> {
        self.by_label.selected(from, selector)
    }

    /// Each owner of the pods that the selector matches in the namespace of `from`, with one of them.
    pub(crate) fn owners_selected(
        &self,
        from: &Meta,
        selector: &Selector,
    ) -> Vec<(&'a Reference, &'a Pod)> {
        let (mut rest, mut owners, mut seen) = (
            self.by_label.candidates(from, selector, false),
            Vec::new(),
            HashSet::new(),
        );
        while let Some(first) = rest.first() {
            let siblings;
            (siblings, rest) = rest.split_at(run_of(rest, first.place(), Labelled::place).len());
            if let Some(owner) = first.meta.owner.as_deref()
                && let Some(pod) = siblings.iter().find(|pod| selector.matches(pod.labels))
                && seen.insert((&owner.kind, &owner.name))
            {
                owners.push((owner, pod.value));
            }
        }
        owners
    }

    /// The pods that an object controls, directly or through workloads.
    pub(crate) fn owned_by(&self, owner: &'a Meta) -> &[&'a Pod] {
        let key = (owner.namespace.as_deref(), &owner.kind, owner.name.as_str());
        self.by_owner
            .get(&key)
            .map(Vec::as_slice)
            .unwrap_or_default()
    }
}

/// "4 of StatefulSet/a, 1 with no owner".
pub(crate) fn by_owner(pods: &[&Pod]) -> String {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for siblings in pods.chunk_by(|a, b| a.meta.is_sibling_of(&b.meta)) {
        let owner = siblings[0]
            .meta
            .owner
            .as_ref()
            .map_or("with no owner".to_owned(), |owner| format!("of {owner}"));
        *counts.entry(owner).or_default() += siblings.len();
    }
    counts
        .iter()
        .map(|(owner, count)| format!("{count} {owner}"))
        .collect::<Vec<_>>()
        .join(", ")
}

impl Pod {
    /// Whether it has been out for longer than a replacement takes, or has a reason to be. A node
    /// that is on its way is none.
    pub(crate) fn stays_unready<'a>(&'a self, cx: &Context<'a>) -> bool {
        const REPLACING: i64 = 120;
        let is_coming = || {
            cx.supply(self, None)
                .is_some_and(|it| it.outlook == Outlook::Coming)
        };
        !self.is_ready()
            && match self.obstacle.as_deref() {
                Some(Obstacle::Unschedulable(it)) => it.nominated.is_none() && !is_coming(),
                Some(Obstacle::Container { .. }) => true,
                None => !cx.is_within(REPLACING, self.readiness_since.or(self.created)),
            }
    }

    /// Whether it is not ready, and time alone is unlikely to change that.
    pub(crate) fn is_stuck(&self, cx: &Context<'_>) -> bool {
        /// A Deployment's default `progressDeadlineSeconds`.
        const DEADLINE: i64 = 600;
        !self.is_ready()
            && match self.obstacle.as_deref() {
                Some(Obstacle::Unschedulable(it)) => !cx.is_within(GRACE, it.since),
                Some(Obstacle::Container { .. }) => true,
                None => cx.seconds_since(self.created.max(self.readiness_since)) >= Some(DEADLINE),
            }
    }
}
