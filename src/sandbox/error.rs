//! What can go wrong with a sandbox.

use std::env::consts::{ARCH, OS};
use std::io;
use std::path::PathBuf;

use super::cache::FetchError;
use crate::cluster::{ApiError, ConnectError};

const HOW_TO_SUPPLY: &str = "To supply the binaries yourself, put etcd, kube-apiserver, \
    kube-controller-manager, kube-scheduler and kubectl in one folder, and name it with --binaries or \
    KUBEBUILDER_ASSETS";

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{cause}. {}", HOW_TO_SUPPLY)]
    Fetch {
        #[from]
        cause: FetchError,
    },
    #[error("{} holds no {name}. {}", folder.display(), HOW_TO_SUPPLY)]
    NotInFolder { folder: PathBuf, name: String },
    #[error(
        "this starts a control plane, which needs Linux, macOS or WSL. The commands that read files or ask a cluster work on Windows"
    )]
    Windows,
    #[error(
        "this needs kube-controller-manager, and no build of {release} is pinned for {} on {}. {}",
        OS,
        ARCH,
        HOW_TO_SUPPLY
    )]
    NoControllerManager { release: &'static str },
    #[error("cannot {action}: {cause}")]
    Io { action: String, cause: io::Error },
    #[error("cannot make the sandbox's certificates: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error("{server} {how}; its log ends: {log}")]
    Server {
        server: &'static str,
        how: String,
        log: String,
    },
    #[error("cannot talk to the sandbox's API server: {0}")]
    Connection(ApiError),
    #[error(transparent)]
    Kubeconfig(#[from] ConnectError),
    #[error("the sandbox's API server would not {action}: {code} {message}")]
    Refused {
        action: String,
        code: u16,
        message: String,
    },
    #[error("gave up waiting for {0}")]
    TimedOut(String),
    /// An error of the supervisor process, as it worded it.
    #[error("{0}")]
    Supervisor(String),
}

/// Names what was being done when an I/O error came.
pub(crate) fn failed_to(action: impl Into<String>) -> impl FnOnce(io::Error) -> Error {
    let action = action.into();
    |cause| Error::Io { action, cause }
}

/// For the answer to a request that had to succeed.
pub(crate) trait Needed<T> {
    fn needed_to(self, action: impl Into<String>) -> Result<T, Error>;
}

impl<T> Needed<T> for Result<T, ApiError> {
    fn needed_to(self, action: impl Into<String>) -> Result<T, Error> {
        self.map_err(|error| match error {
            ApiError::Status { code, message, .. } => Error::Refused {
                action: action.into(),
                code,
                message,
            },
            other => Error::Connection(other),
        })
    }
}
