//! What can go wrong with `/scale`, and the verdict that follows.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::ScalePath;

/// What goes wrong with `/scale`, whatever the cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// No scale subresource, a refused CRD, or a spec path that fails.
    Unreachable,
    /// The current count always reads 0.
    StatusLost,
    /// The API server refuses the writes that carry the current count or the selector.
    StatusRefused,
    NoSelector,
    ClusterScoped,
}

impl Fault {
    /// What follows when the value at a path is dropped.
    pub(crate) fn of_losing(scale_path: ScalePath) -> Self {
        match scale_path {
            ScalePath::Spec => Self::Unreachable,
            ScalePath::Status => Self::StatusLost,
            ScalePath::Selector => Self::NoSelector,
        }
    }
}

/// The state of the three paths of one served version, from best to worst. A scale that is
/// declared and broken is worse than none.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Ok,
    Nosel,
    #[default]
    Unknown,
    Noscale,
    Broken,
}

impl Verdict {
    /// In the order in which reports count them.
    pub(crate) const ALL: [Self; 5] = [
        Self::Ok,
        Self::Nosel,
        Self::Broken,
        Self::Noscale,
        Self::Unknown,
    ];

    pub(crate) fn declares_scale(self) -> bool {
        !matches!(self, Self::Noscale | Self::Unknown)
    }

    /// The verdict of a version that declares scale.
    pub(crate) fn despite(faults: &[Fault]) -> Self {
        let verdict = |fault: &Fault| match fault {
            Fault::Unreachable | Fault::StatusLost | Fault::StatusRefused => Self::Broken,
            Fault::NoSelector => Self::Nosel,
            Fault::ClusterScoped => Self::Ok,
        };
        faults.iter().map(verdict).max().unwrap_or(Self::Ok)
    }

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Nosel => "nosel",
            Self::Broken => "broken",
            Self::Noscale => "noscale",
            Self::Unknown => "unknown",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
