//! Why a live test did not run, or did not finish.

use crate::cluster::{ApiError, ConnectError, NameError, ScanError};
use crate::sandbox;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Scan(#[from] ScanError),
    #[error(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Signals(#[from] sandbox::Error),
    #[error("--object takes TYPE/NAME, such as shards/demo")]
    NoName,
    #[error("{0} is no custom resource with a scale subresource")]
    NotScalable(String),
    #[error(
        "{autoscaler} drives {object}, and would fight the test: use an object that no autoscaler drives"
    )]
    Driven { autoscaler: String, object: String },
    #[error("cannot tell whether an autoscaler drives it, so nothing was written: {0}")]
    MaybeDriven(String),
    #[error("{0} has no count that could be raised and put back: set one first")]
    NoCount(String),
    #[error("{object} wants {desired} and has {current}: wait until it has settled")]
    Unsettled {
        object: String,
        desired: i64,
        current: i64,
    },
    #[error("nothing was written; answer y, or pass --yes")]
    Declined,
    #[error("someone else has changed the count")]
    Overtaken(Option<i64>),
    #[error("interrupted")]
    Interrupted,
    #[error("the count was not restored: {reason}. To restore it: {command}")]
    NotRestored { reason: String, command: String },
}

impl Error {
    /// Whether the server may have stored a write although this came back.
    pub(super) fn leaves_a_write_in_doubt(&self) -> bool {
        matches!(self, Self::Api(error) if error.code().is_none_or(|code| code >= 500))
    }
}
