//! What `prove` saw a sandbox do with a CRD.

use std::sync::Arc;

use super::{Crd, Fault, PerPath, ScalePath, Steps};

/// Of one served version.
#[derive(Clone, Debug)]
pub(crate) struct Proof {
    pub(crate) crd: Arc<Crd>,
    pub(crate) version: String,
    pub(crate) outcome: ProofOutcome,
}

#[derive(Clone, Debug)]
pub(crate) enum ProofOutcome {
    /// The API server refuses the whole CRD.
    Refused(Refusal),
    /// With the reason.
    Unproved(String),
    /// The sandbox failed, which is a problem of the whole run.
    NoSandbox,
    Tried(Box<Observed>),
    /// Its operator ran. What that did is in a [`LiveTest`](super::LiveTest).
    Operated,
    /// Its operator did not start or did not last, which is a problem of the whole run.
    BrokenOff,
    /// Its operator was not run on it, since its CRD is at fault.
    Broken,
    /// It was left out on purpose, for this reason.
    Skipped(String),
}

/// What came of writing through a version's `/scale`, and of attaching an HPA.
#[derive(Clone, Debug)]
pub(crate) struct Observed {
    pub(crate) steps: Steps,
    pub(crate) paths: PerPath<PathOutcome>,
    /// The refusal of every count, where only a copy without value constraints could be scaled.
    pub(crate) counts_refused: Option<Refusal>,
    pub(crate) hpa: HpaOutcome,
    /// The other version whose schema also prunes what is written in this one.
    pub(crate) stored_as: Option<String>,
}

/// The server's reason for saying no to a request that it understood.
#[derive(Clone, Debug)]
pub(crate) struct Refusal(pub(crate) String);

/// What became of a value that was written at one path.
#[derive(Clone, Debug)]
pub(crate) enum PathOutcome {
    CameBack,
    /// The server took the write and kept nothing, or there is no path to write at.
    Lost,
    Refused(Refusal),
}

impl PathOutcome {
    pub(crate) fn fault(&self, scale_path: ScalePath) -> Option<Fault> {
        match (self, scale_path) {
            (Self::CameBack, _) => None,
            (_, ScalePath::Spec) => Some(Fault::Unreachable),
            (Self::Refused(_), _) => Some(Fault::StatusRefused),
            (Self::Lost, ScalePath::Status) => Some(Fault::StatusLost),
            (Self::Lost, ScalePath::Selector) => Some(Fault::NoSelector),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum HpaOutcome {
    /// It read the metric and, where the schema leaves room, raised the count because of it.
    Works,
    Stuck,
    NotRun(&'static str),
    /// The sandbox failed before the HPA had shown either.
    Undecided(String),
}
