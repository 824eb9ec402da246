//! How manifests in a repository combine before they reach a cluster.

mod neighbours;
mod overlays;
mod patches;

pub(crate) use neighbours::Spot;
pub(crate) use overlays::Overlays;
pub(crate) use patches::Grounds;
