//! An API server, through one `Connection`: discovery, lists, watches, `/scale` and waiting.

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
mod scale_client;
mod scan;
pub(crate) mod wait;
mod watch;

pub(crate) use api::{ApiError, FIELD_MANAGER, path};
pub(crate) use connect::{ConnectError, ConnectOptions, Connection, describe};
pub(crate) use discovery::{adopt, crd_resource};

pub(crate) use names::{NameError, Target, resolve, resolve_all, targets};
pub(crate) use plan::{Need, Scope, listings};
pub(crate) use role::read_role;
pub(crate) use scale_client::ScaleClient;
pub(crate) use scan::{Scan, ScanError};
pub(crate) use watch::Change;
