//! A real control plane on loopback: etcd, kube-apiserver and kube-controller-manager.
//!
//! A [`Sandbox`] does not start the servers itself. It starts this program again as a
//! [`supervisor`], which owns the servers and their folder and removes both when its standard
//! input closes. The kernel closes that pipe however the parent ends.

mod api;
mod archive;
mod binaries;
mod cache;
mod credentials;
mod folder;
mod handle;
mod metrics;
mod pins;
pub(crate) mod pods;
mod process;
mod protocol;
mod servers;
mod signals;
pub(crate) mod supervisor;

use std::io;
use std::path::PathBuf;

pub(crate) use api::{Answer, Api, CRDS, WAIT_DEADLINE};
pub(crate) use binaries::{Source, Tool};
pub(crate) use credentials::token;
pub(crate) use folder::sweep;
pub(crate) use handle::Sandbox;
pub(crate) use metrics::Metrics;
pub(crate) use pins::Pin;
pub(crate) use pods::Millicores;
pub(crate) use process::exec_tied_to_parent;
pub(crate) use signals::Signals;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{cause}. {}", binaries::HOW_TO_SUPPLY)]
    Fetch {
        #[from]
        cause: cache::FetchError,
    },
    #[error("{} holds no {name}. {}", folder.display(), binaries::HOW_TO_SUPPLY)]
    NotInFolder { folder: PathBuf, name: String },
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
    Connection(String),
    #[error("the sandbox's API server would not {action}: {answer}")]
    Refused { action: String, answer: Answer },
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

/// An error with its causes: those of HTTP clients say little without them.
pub(crate) fn with_causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
