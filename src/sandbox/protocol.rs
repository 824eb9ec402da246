//! What a supervisor and its parent say to each other: one line of JSON each way.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The supervisor's first line, once the API server is ready.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Access {
    pub(super) folder: PathBuf,
    pub(super) kubeconfig: PathBuf,
    /// With the same rights, for a user whose requests are recorded.
    pub(super) operator_kubeconfig: PathBuf,
    pub(super) server: String,
    /// PEM.
    pub(super) authority: String,
    pub(super) token: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Request {
    /// Starts the controller manager with these controllers, in place of any that runs.
    StartControllers(Vec<String>),
    StopApiServer,
    /// Starts it again, with the same port, certificates and data.
    StartApiServer,
    /// Fails if a server has ended unasked.
    Check,
}

pub(super) type Reply<T> = Result<T, String>;
