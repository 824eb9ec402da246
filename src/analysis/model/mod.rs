//! What scalecheck knows about Kubernetes, and what it reports. Nothing here does I/O.

mod autoscaler;
mod cluster;
mod consumer;
mod crd;
mod finding;
mod inventory;
mod meta;
mod object;
mod origin;
mod path;
mod place;
mod report;
mod rule_id;
mod schema;
mod selector;
mod subresource;
mod suggest;

pub(crate) use autoscaler::*;
pub(crate) use cluster::*;
pub(crate) use consumer::*;
pub(crate) use crd::*;
pub(crate) use finding::*;
pub(crate) use inventory::*;
pub(crate) use meta::*;
pub(crate) use object::*;
pub(crate) use origin::*;
pub(crate) use path::*;
pub(crate) use place::*;
pub(crate) use report::*;
pub(crate) use rule_id::*;
pub(crate) use schema::*;
pub(crate) use selector::*;
pub(crate) use subresource::*;
pub(crate) use suggest::*;
