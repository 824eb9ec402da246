//! How manifests in a repository combine before they reach a cluster.

mod neighbours;
mod overlays;

pub(crate) use neighbours::Spot;
pub(crate) use overlays::Overlays;
