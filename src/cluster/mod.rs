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
mod progress;
mod reads;
mod scale_client;
mod scan;
mod scanner;
pub(crate) mod wait;
mod watch;

pub(crate) use api::{ApiError, FIELD_MANAGER, path};
pub(crate) use connect::{ConnectError, ConnectOptions, Connection, describe};
pub(crate) use discovery::{adopt, crd_resource};

pub(crate) use names::{NameError, Target, resolve, targets};
pub(crate) use plan::{Need, Scope, listings};
pub(crate) use progress::Progress;

pub(crate) use scale_client::ScaleClient;
pub(crate) use scan::ScanError;
pub(crate) use scanner::Scan;
pub(crate) use watch::Change;
