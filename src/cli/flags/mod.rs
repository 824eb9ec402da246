//! The groups of flags that commands share.

mod cluster;
mod judging;
mod manifests;
mod paths;
mod sandbox;

pub(super) use crate::files::config::parse_duration as duration;
pub(super) use cluster::{Access, OneCluster, selector};
pub(super) use judging::{ConfigFile, Judging, Listing, Reporting, Serving, Strictness};
pub(super) use manifests::{Excluding, Manifests, Repository};
pub(super) use paths::{Paths, Recursive};
pub(super) use sandbox::SandboxFlags;
