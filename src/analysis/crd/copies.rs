//! The copies of each CRD, of which a repository may hold thousands.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use super::Definition;
use crate::analysis::model::{GroupKind, Meta, ScalePath};

/// Of copies that scale alike, one stands for all.
pub(crate) type Copies<'a> = Arc<[&'a Definition<'a>]>;

/// A kind, and the file whose copies of its CRD are meant. With no file, all are.
pub(crate) type CopiesKey<'a> = (&'a GroupKind, Option<&'a str>);

pub(crate) struct CopyIndex<'a>(HashMap<CopiesKey<'a>, Copies<'a>>);

impl<'a> CopyIndex<'a> {
    pub(crate) fn new(definitions: &'a [Definition<'a>]) -> Self {
        let mut groups: HashMap<_, Vec<&Definition<'_>>> = HashMap::new();
        for definition in definitions {
            let file = definition.crd.meta.origin.file_name();
            // Test data serves only what stands in its own file.
            let for_all = (!definition.crd.meta.origin.is_test_data()).then_some(None);
            for key in for_all.into_iter().chain(file.map(Some)) {
                groups
                    .entry((&definition.crd.kind, key))
                    .or_default()
                    .push(definition);
            }
        }
        let distinct = |mut copies: Vec<&'a Definition<'a>>| {
            if copies.len() > 1 {
                let mut seen = HashSet::new();
                copies.retain(|copy| seen.insert(behaviour(copy)));
            }
            // Where copies differ, a finding quotes the first: let that be one that means to scale.
            copies.sort_by_key(|copy| !copy.crd.means_to_scale());
            copies.into()
        };
        Self(
            groups
                .into_iter()
                .map(|(key, copies)| (key, distinct(copies)))
                .collect(),
        )
    }

    /// The copies that `user` is held against: those in its own file, else all.
    pub(crate) fn of(&self, kind: &GroupKind, user: &Meta) -> Option<(CopiesKey<'a>, Copies<'a>)> {
        let file = user.origin.file_name();
        let (copies, is_beside) = match self.0.get(&(kind, file)) {
            Some(beside) => (beside, true),
            None => (self.0.get(&(kind, None))?, false),
        };
        let crd = copies.first()?.crd;
        Some((
            (&crd.kind, crd.meta.origin.file_name().filter(|_| is_beside)),
            copies.clone(),
        ))
    }
}

/// All that the rules on objects and consumers read of a CRD.
fn behaviour<'a>(copy: &'a Definition<'a>) -> impl Eq + Hash + 'a {
    let versions = copy.subresources.iter().map(|it| {
        let version = it.version;
        let flags = [
            version.served,
            version.storage,
            version.means_to_scale(),
            it.scales(),
            it.refused,
        ];
        (
            &version.name,
            flags,
            ScalePath::ALL.map(|scale_path| it.path(scale_path)),
            &version.schema,
        )
    });
    let crd = copy.crd;
    let flags = [
        crd.namespaced,
        crd.prunes,
        crd.converts,
        crd.meta.origin.is_stored(),
    ];
    (&crd.meta.name, flags, Vec::from_iter(versions))
}
