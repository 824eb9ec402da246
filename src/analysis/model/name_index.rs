//! Finds things by kind and name, where a manifest need not have a namespace and a repository may
//! hold thousands of variants of one name.

use super::{GroupKind, Meta, Reference};

/// An object, as it or a reference to it names it.
#[derive(Clone, Copy)]
pub(crate) struct Name<'a> {
    kind: &'a GroupKind,
    name: &'a str,
    /// The object itself, or the one that holds the reference.
    holder: &'a Meta,
}

impl<'a> Name<'a> {
    pub(crate) fn of(meta: &'a Meta) -> Self {
        Self {
            kind: &meta.kind,
            name: &meta.name,
            holder: meta,
        }
    }

    pub(crate) fn given(reference: &'a Reference, holder: &'a Meta) -> Self {
        Self {
            kind: &reference.kind,
            name: &reference.name,
            holder,
        }
    }

    /// One that is given with no kind.
    pub(crate) fn bare(name: &'a str, holder: &'a Meta) -> Self {
        static NO_KIND: GroupKind = GroupKind {
            group: String::new(),
            kind: String::new(),
        };
        Self {
            kind: &NO_KIND,
            name,
            holder,
        }
    }

    pub(crate) fn with_kind(self, kind: &'a GroupKind) -> Self {
        Self { kind, ..self }
    }

    fn namespace(&self) -> Option<&'a str> {
        self.holder.namespace.as_deref()
    }
}

type Entries<'a, T> = [(Name<'a>, T)];

/// The run of sorted things that have this key.
pub(crate) fn run_of<T, K: Ord>(sorted: &[T], wanted: K, key: impl Fn(&T) -> K) -> &[T] {
    let (_, from) = sorted.split_at(sorted.partition_point(|thing| key(thing) < wanted));
    // Most runs are short, and their end is sought from their start.
    let mut reach = 1;
    while from.get(reach).is_some_and(|thing| key(thing) == wanted) {
        reach *= 2;
    }
    let (near, _) = from.split_at(reach.min(from.len()));
    near.split_at(near.partition_point(|thing| key(thing) == wanted))
        .0
}

fn called<'e, 'a, T>(entries: &'e Entries<'a, T>, wanted: Name<'a>) -> &'e Entries<'a, T> {
    run_of(entries, (wanted.name, wanted.kind), |(it, _)| {
        (it.name, it.kind)
    })
}

/// Of entries in the order of their namespaces, those that may share that of `wanted`: a manifest
/// with none can be applied to any.
fn near<'e, 'a, T: Copy>(
    entries: &'e Entries<'a, T>,
    wanted: Name<'a>,
) -> impl Iterator<Item = T> + use<'e, 'a, T> {
    let within = |namespace| run_of(entries, namespace, |(it, _)| it.namespace());
    let runs = match wanted.namespace() {
        None => [entries, &[]],
        own => [within(own), within(None)],
    };
    runs.into_iter().flatten().map(|(_, value)| *value)
}

pub(crate) struct Index<'a, T>(Vec<(Name<'a>, T)>);

impl<'a, T: Copy> Index<'a, T> {
    pub(crate) fn new(entries: impl IntoIterator<Item = (Name<'a>, T)>) -> Self {
        let mut entries = Vec::from_iter(entries);
        entries.sort_by(|(a, _), (b, _)| {
            let rest = |it: &Name<'a>| (it.kind, it.namespace(), it.holder.origin.unit());
            a.name.cmp(b.name).then_with(|| rest(a).cmp(&rest(b)))
        });
        Self(entries)
    }

    /// What may share its namespace.
    pub(crate) fn near(&self, wanted: Name<'a>) -> impl Iterator<Item = T> {
        near(called(&self.0, wanted), wanted)
    }

    /// What surely meets it, in one namespace of one cluster.
    pub(crate) fn meeting(&self, wanted: Name<'a>) -> impl Iterator<Item = T> {
        let place = |it: &Name<'a>| (it.namespace(), it.holder.origin.unit());
        let run = run_of(called(&self.0, wanted), place(&wanted), |(it, _)| place(it));
        run.iter().map(|(_, value)| *value)
    }

    /// Each group of several that have one kind and name, in whatever namespace.
    pub(crate) fn namesakes(&self) -> impl Iterator<Item = impl Iterator<Item = T> + Clone> {
        let groups = self
            .0
            .chunk_by(|(a, _), (b, _)| (a.name, a.kind) == (b.name, b.kind));
        groups
            .filter(|group| group.len() > 1)
            .map(|group| group.iter().map(|(_, value)| *value))
    }
}

/// The same, for what stands in one file.
pub(crate) struct FileIndex<'a, T>(Vec<(Name<'a>, T)>);

impl<'a, T: Copy> FileIndex<'a, T> {
    pub(crate) fn new(entries: impl IntoIterator<Item = (Name<'a>, T)>) -> Self {
        let mut entries = Vec::from_iter(entries);
        entries.sort_by_key(|(it, _)| {
            (
                it.name,
                it.kind,
                it.holder.origin.file_name(),
                it.namespace(),
            )
        });
        Self(entries)
    }

    pub(crate) fn near(&self, wanted: Name<'a>) -> impl Iterator<Item = T> {
        let file = |it: &Name<'a>| it.holder.origin.file_name();
        near(
            run_of(called(&self.0, wanted), file(&wanted), |(it, _)| file(it)),
            wanted,
        )
    }
}
