//! How much is read.

/// The bounds on input. They keep a run within 1 GiB, whatever it is given.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Limit {
    #[error("larger than the limit of {} MiB; split it, or leave it out with --exclude", Self::BYTES >> 20)]
    Bytes,
    #[error("nested deeper than the limit of {} levels", Self::DEPTH)]
    Depth,
    #[error("its aliases expand past the limit of {} nodes", Self::ALIASED)]
    Aliases,
    #[error(
        "one document has more than the limit of {} nodes; split it",
        Self::NODES
    )]
    Nodes,
    #[error("has more than the limit of {} documents; split it", Self::DOCUMENTS)]
    Documents,
    #[error("the objects that concern scaling would take more than the limit of {} MiB; check the input in parts", Self::KEPT >> 20)]
    Kept,
    #[error("the objects of the dump would take more than the limit of {} MiB; save fewer namespaces or types", Self::DUMP >> 20)]
    Dump,
    #[error("what starts here is larger than the limit of {} MiB, and cannot be read an item at a time; save it with `kubectl get -o yaml` or `-o json`", Self::BYTES >> 20)]
    Undivided,
}

impl Limit {
    pub(crate) const BYTES: usize = 128 << 20;
    pub(crate) const DOCUMENTS: usize = 500_000;
    /// For a whole run, by [`Item::footprint`](crate::analysis::model::Item::footprint).
    pub(crate) const KEPT: usize = 650 << 20;
    /// The same for a dump, whose text is not in memory beside its objects.
    pub(crate) const DUMP: usize = 800 << 20;
    pub(crate) const DEPTH: usize = 200;
    pub(crate) const ALIASED: usize = 1_000_000;
    pub(crate) const NODES: usize = 4_000_000;
}
