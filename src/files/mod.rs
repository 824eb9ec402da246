//! Files: manifests to an inventory, the configuration, saved reports, and edits.

pub(crate) mod config;
mod extract;
pub(crate) mod fix;
mod kustomize;
mod load;
mod render;
pub(crate) mod saved_report;
mod sniff;
mod source;
mod sources;
mod template;
pub(crate) mod text;
mod walk;
mod wants;
mod whole;
pub(crate) mod yaml;

pub(crate) use extract::objects_in;
pub(crate) use load::load;
pub(crate) use render::Rendering;
pub(crate) use source::Source;
pub(crate) use sources::{Input, Sources};
pub(crate) use walk::{Excludes, files_as_kubectl_finds};
pub(crate) use whole::{WholeDocument, whole_documents};

/// The bounds on input. They are far above real use, and keep a hostile file within 1 GiB.
#[derive(Clone, Copy, Debug, thiserror::Error)]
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
}

impl Limit {
    pub(crate) const BYTES: usize = 128 << 20;
    pub(crate) const DOCUMENTS: usize = 500_000;
    pub(crate) const DEPTH: usize = 200;
    pub(crate) const ALIASED: usize = 1_000_000;
    pub(crate) const NODES: usize = 4_000_000;
}

#[cfg(test)]
pub(crate) mod tests;
