//! Finds pods by selector and by owner.

use std::collections::{BTreeMap, HashMap};

use super::lookup::Lookup;
use crate::analysis::model::{GroupKind, Meta, Pod, Selector};

type Namespace<'a> = Option<&'a str>;

#[derive(Default)]
pub(crate) struct PodIndex<'a> {
    by_namespace: HashMap<Namespace<'a>, Vec<&'a Pod>>,
    by_label: HashMap<(Namespace<'a>, &'a str, &'a str), Vec<&'a Pod>>,
    /// Under every controller above the pod.
    by_owner: HashMap<(Namespace<'a>, &'a GroupKind, &'a str), Vec<&'a Pod>>,
}

impl<'a> PodIndex<'a> {
    pub(super) fn new(lookup: &Lookup<'a>) -> Self {
        let mut index = Self::default();
        for pod in lookup.inventory.pods.iter().map(|pod| &**pod) {
            let namespace = pod.meta.namespace.as_deref();
            index.by_namespace.entry(namespace).or_default().push(pod);
            for (key, value) in &pod.labels {
                index
                    .by_label
                    .entry((namespace, key, value))
                    .or_default()
                    .push(pod);
            }
            for owner in lookup.owners(&pod.meta) {
                index
                    .by_owner
                    .entry((namespace, &owner.kind, &owner.name))
                    .or_default()
                    .push(pod);
            }
        }
        index
    }

    /// The pods in the namespace of `from` that the selector matches.
    pub(crate) fn selected(&self, from: &Meta, selector: &Selector) -> Vec<&'a Pod> {
        let namespace = from.namespace.as_deref();
        let with_label = |(key, value)| self.by_label.get(&(namespace, key, value));
        let narrowest = selector
            .fixed_labels()
            .map(with_label)
            .min_by_key(|pods| pods.map_or(0, Vec::len));
        let candidates = narrowest.unwrap_or_else(|| self.by_namespace.get(&namespace));
        let matched = candidates
            .into_iter()
            .flatten()
            .filter(|pod| selector.matches(&pod.labels));
        matched.copied().collect()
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
    for pod in pods {
        let owner = pod
            .meta
            .owner
            .as_ref()
            .map_or("with no owner".to_owned(), |owner| format!("of {owner}"));
        *counts.entry(owner).or_default() += 1;
    }
    counts
        .iter()
        .map(|(owner, count)| format!("{count} {owner}"))
        .collect::<Vec<_>>()
        .join(", ")
}
