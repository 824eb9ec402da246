//! Finds things by kind, name and namespace, where a manifest need not have a namespace.

use std::collections::{BTreeMap, HashMap};

use crate::analysis::model::{GroupKind, Meta, Reference};

pub(super) type Key<'a> = (&'a GroupKind, &'a str, Option<&'a str>);

type ByNamespace<'a, T> = BTreeMap<Option<&'a str>, Vec<T>>;

pub(super) struct Index<'a, T>(HashMap<(&'a GroupKind, &'a str), ByNamespace<'a, T>>);

impl<'a, T: Copy> Index<'a, T> {
    pub(super) fn new(entries: impl IntoIterator<Item = (Key<'a>, T)>) -> Self {
        let mut index: HashMap<_, ByNamespace<'a, T>> = HashMap::new();
        for ((kind, name, namespace), value) in entries {
            index
                .entry((kind, name))
                .or_default()
                .entry(namespace)
                .or_default()
                .push(value);
        }
        Self(index)
    }

    /// What may share the key's namespace: one with none can be applied to any.
    pub(super) fn near(&self, (kind, name, namespace): Key<'a>) -> Vec<T> {
        let Some(found) = self.0.get(&(kind, name)) else {
            return Vec::new();
        };
        match namespace {
            None => found.values().flatten().copied().collect(),
            Some(_) => [namespace, None]
                .iter()
                .filter_map(|key| found.get(key))
                .flatten()
                .copied()
                .collect(),
        }
    }
}

pub(super) fn key_of(meta: &Meta) -> Key<'_> {
    (&meta.kind, &meta.name, meta.namespace.as_deref())
}

pub(super) fn key_from<'a>(reference: &'a Reference, holder: &'a Meta) -> Key<'a> {
    (
        &reference.kind,
        &reference.name,
        holder.namespace.as_deref(),
    )
}
