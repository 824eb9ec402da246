//! An API server to an inventory, by asking it.

mod access;
mod api;
mod connect;
mod discovery;
mod gather;
mod list;
mod names;
mod plan;
mod probe;
mod reads;
mod role;
mod scan;

pub(crate) use api::{ApiError, Write, path};
pub(crate) use connect::{ConnectError, ConnectOptions, Connection};
pub(crate) use discovery::{adopt, crd_resource};
pub(crate) use list::parse;
pub(crate) use names::{NameError, Target, resolve, resolve_all, targets};
pub(crate) use plan::{Need, Scope, listings};
pub(crate) use reads::scale_state;
pub(crate) use role::read_role;
pub(crate) use scan::{Scan, ScanError, type_meta};
