//! Why a proof of an operator did not run to its end.

use std::path::PathBuf;
use std::process::ExitStatus;

use crate::cluster::ApiError;
use crate::sandbox;

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error(transparent)]
    Sandbox(#[from] sandbox::Error),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(
        "port {0} is in use, so the webhooks would reach something else: end what listens there, or set --webhook-port and have the operator use that port"
    )]
    PortInUse(u16),
    #[error(
        "the operator was not started: its command names {}, which leads to your own cluster. Put the command in single quotes, so that $KUBECONFIG and $HOME are those of the sandbox",
        .0.display()
    )]
    OwnKubeconfig(PathBuf),
    #[error("the operator ended ({0})")]
    Exited(ExitStatus),
    #[error(
        "nothing connected to the sandbox in {0} s, so the operator was stopped. It must read the file that KUBECONFIG names, or $HOME/.kube/config. If it is only slow, raise --start-timeout"
    )]
    NeverConnected(u64),
    #[error(
        "the operator connected, and did not ask for {types} in {seconds} s. If it is only slow, raise --start-timeout"
    )]
    NeverAsked { types: String, seconds: u64 },
    #[error(
        "the operator made no pod and wrote no status in {0} s. See that it watches the object's namespace, and that the input has all that the object refers to"
    )]
    Idle(u64),
}

impl Error {
    /// Whether the operator's log may say more.
    pub(super) fn is_the_operators(&self) -> bool {
        !matches!(self, Self::Sandbox(_) | Self::PortInUse(_))
    }
}
