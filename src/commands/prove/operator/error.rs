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
    #[error("the set-up command failed ({0})")]
    SetupFailed(ExitStatus),
    #[error("the set-up command did not end in {0} minutes")]
    SetupHangs(u64),
    #[error("the operator ended ({0})")]
    Exited(ExitStatus),
    #[error(
        "nothing connected to the sandbox in {0} s, so the operator was stopped. It must read the file that KUBECONFIG names, or $HOME/.kube/config. If it is only slow, raise --start-timeout"
    )]
    NeverConnected(u64),
    #[error(
        "the operator connected, and did not ask for {types} in {seconds} s. If it is only slow, raise --start-timeout; if another program serves the type, choose with --type"
    )]
    NeverAsked { types: String, seconds: u64 },
    /// It ends the trial of one object.
    #[error(transparent)]
    Unshown(#[from] Unshown),
}

impl Error {
    /// Whether the operator's log may say more.
    pub(super) fn is_the_operators(&self) -> bool {
        !matches!(self, Self::Sandbox(_) | Self::PortInUse(_))
    }
}

/// Why a step showed neither that the operator follows nor that it fails.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unshown {
    #[error("the operator made no pod and wrote no status in {0} s")]
    Idle(u64),
    #[error(
        "the operator passed over this object for {seconds} s, and made one of its own for {owner}"
    )]
    PassedOver { seconds: u64, owner: String },
    #[error(
        "it asks for {desired}, and after {seconds} s its current count is {current} and it has {pods}"
    )]
    TooFewPods {
        desired: i64,
        current: i64,
        pods: String,
        seconds: u64,
    },
    #[error("{stall}, and {evidence}")]
    Obstacle { stall: String, evidence: String },
    #[error("{reverted}; the operator made this object for {owner}, which sets its count")]
    SetByOwner { reverted: String, owner: String },
    #[error("the operator watches every namespace, and its roles cover only {0}")]
    WatchesEverywhere(String),
    #[error("it takes no other count than the one that it was created with")]
    OneCount,
}

impl Unshown {
    pub(super) fn next_thing_to_try(&self) -> &'static str {
        match self {
            Self::Idle(_) => {
                "See that the input has all that the object refers to, and that this operator serves the type; --type chooses which are proved"
            }
            Self::PassedOver { .. } => {
                "To prove the one that it makes, give that owner to --sample, and this type to --type"
            }
            Self::TooFewPods { .. } => {
                "See that the input has all that the object refers to, or choose another object with --sample"
            }
            Self::Obstacle { .. } => {
                "No container runs in a sandbox, so nothing answers there. Choose a --sample that needs no answer, or run `scalecheck prove --object` on a cluster"
            }
            Self::SetByOwner { .. } => {
                "If it is meant to be scaled, give it a sample of its own; if not, choose the other types with --type"
            }
            Self::WatchesEverywhere(_) => {
                "Give its command the flag for one namespace, such as --namespace \"$WATCH_NAMESPACE\". If it is deployed to watch all, it needs a ClusterRoleBinding"
            }
            Self::OneCount => "Choose an object that may be scaled with --sample",
        }
    }
}
