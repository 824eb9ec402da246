//! Finds what a selector matches, without trying it on everything.

use hashbrown::HashMap;

use super::run_of;
use super::{Labels, Meta, Selector};

type Key<'a> = (Option<&'a str>, Option<(&'a str, &'a str)>);

/// A pod, or a pod template with the metadata of its workload.
#[derive(Clone, Copy)]
pub(crate) struct Labelled<'a, T> {
    pub(crate) meta: &'a Meta,
    pub(crate) labels: &'a Labels,
    pub(crate) value: T,
}

/// By namespace and label; under no label stands the whole namespace. Within a list, what meets in
/// one cluster stands together, and within that what has one owner.
pub(crate) struct LabelIndex<'a, T>(HashMap<Key<'a>, Vec<Labelled<'a, T>>>);

impl<'a, T: Copy> Labelled<'a, T> {
    pub(crate) fn place(&self) -> impl Ord + use<'a, T> {
        let owner = self.meta.owner.as_deref();
        (
            self.meta.origin.unit(),
            owner.map(|owner| (&owner.name, &owner.kind)),
        )
    }
}

impl<'a, T: Copy> LabelIndex<'a, T> {
    pub(crate) fn new(things: impl IntoIterator<Item = Labelled<'a, T>>) -> Self {
        let mut things = Vec::from_iter(things);
        things.sort_by_cached_key(Labelled::place);
        let mut lists: HashMap<_, Vec<_>> = HashMap::new();
        // Replicas share their labels.
        let are_alike = |a: &Labelled<'a, T>, b: &Labelled<'a, T>| {
            std::ptr::eq(a.labels, b.labels) && a.meta.namespace == b.meta.namespace
        };
        for alike in things.chunk_by(are_alike) {
            let Labelled { meta, labels, .. } = alike[0];
            let labels = labels.iter().map(|(key, value)| Some((&**key, &**value)));
            for label in labels.chain([None]) {
                let list = lists.entry((meta.namespace.as_deref(), label));
                list.or_insert_with(|| Vec::with_capacity(alike.len()))
                    .extend_from_slice(alike);
            }
        }
        Self(lists)
    }

    /// The shortest list that has all that the selector matches in the namespace of `from`, and
    /// with `must_meet` only what surely meets `from`.
    pub(crate) fn candidates<'s>(
        &'s self,
        from: &'s Meta,
        selector: &'s Selector,
        must_meet: bool,
    ) -> &'s [Labelled<'a, T>] {
        let list = |label| {
            let list = self.0.get(&(from.namespace.as_deref(), label));
            let list = list.map(Vec::as_slice).unwrap_or_default();
            if must_meet {
                run_of(list, from.origin.unit(), |thing| thing.meta.origin.unit())
            } else {
                list
            }
        };
        let labels = selector.fixed_labels().map(Some).chain([None]);
        labels
            .map(list)
            .min_by_key(|list| list.len())
            .unwrap_or_default()
    }

    /// What the selector matches, of what surely meets `from`.
    pub(crate) fn selected(&self, from: &Meta, selector: &Selector) -> Vec<T> {
        let candidates = self.candidates(from, selector, true).iter();
        candidates
            .filter(|thing| selector.matches(thing.labels))
            .map(|thing| thing.value)
            .collect()
    }
}
