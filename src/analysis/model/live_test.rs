//! What `prove --object` saw a running operator do.

use std::fmt;
use std::time::Duration;

use super::{Meta, Steps, count_or_unset, counted};

#[derive(Clone, Debug)]
pub(crate) struct LiveTest {
    pub(crate) object: Meta,
    pub(crate) crd: String,
    pub(crate) version: String,
    pub(crate) steps: Steps,
    pub(crate) failure: Option<Failure>,
    /// How long the operator had to follow each change.
    pub(crate) timeout: Duration,
    /// The command that puts the count back, if the test could not.
    pub(crate) restore: Option<String>,
}

/// What the operator did wrong.
#[derive(Clone, Debug)]
pub(crate) enum Failure {
    /// `found` is `None` when the count is gone from the object.
    Reverted {
        wrote: i64,
        found: Option<i64>,
        writers: Vec<String>,
    },
    CountBehind {
        wrote: i64,
        current: i64,
    },
    PodsBehind {
        wrote: i64,
        pods: usize,
    },
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reverted {
                wrote,
                found,
                writers,
            } => {
                write!(
                    f,
                    "the count was scaled to {wrote}, and came back as {}",
                    count_or_unset(*found)
                )?;
                match writers.as_slice() {
                    [] => Ok(()),
                    writers => write!(f, ", written by {}", writers.join(" and ")),
                }
            }
            Self::CountBehind { wrote, current } => {
                write!(
                    f,
                    "the count was scaled to {wrote}, and the current count is still {current}"
                )
            }
            Self::PodsBehind { wrote, pods } => {
                write!(
                    f,
                    "the current count says {wrote}, and the selector still matches {}",
                    counted(*pods, "pod")
                )
            }
        }
    }
}
