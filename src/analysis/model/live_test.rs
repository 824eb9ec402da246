//! What `prove` saw go wrong with a real object, and the steps that showed it.

use std::fmt;
use std::time::Duration;

use super::{
    FieldPath, Labels, Meta, Place, SelectorError, Step, Steps, Verdict, count_or_unset, counted,
};

#[derive(Clone, Debug)]
pub(crate) struct LiveTest {
    /// The object, or its CRD where the object was made up.
    pub(crate) object: Meta,
    pub(crate) crd: String,
    /// What tells that CRD from its copies in files.
    pub(crate) crd_at: Place,
    pub(crate) version: String,
    pub(crate) steps: Steps,
    pub(crate) failures: Vec<(Step, Failure)>,
    /// How long the operator had to follow each change.
    pub(crate) timeout: Duration,
    /// The command that puts the count back, if the test could not.
    pub(crate) restore: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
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
        pods: i64,
        are_selected: bool,
    },
    /// The count that the object was created with is never reached.
    NeverSettles {
        desired: i64,
        current: i64,
        pods: i64,
    },
    CountUnwritten {
        pods: i64,
    },
    CountsPods {
        current: i64,
        desired: i64,
    },
    CountsReady {
        current: i64,
        pods: i64,
        ready: i64,
    },
    SelectorEmpty {
        pods: i64,
    },
    SelectorInvalid {
        text: String,
        error: SelectorError,
    },
    SelectsNothing {
        selector: String,
        pod: String,
        labels: Labels,
    },
    SelectsOthers {
        selector: String,
        pods: i64,
        other: String,
    },
    SelectsWrongNumber {
        selector: String,
        pods: i64,
        desired: i64,
    },
    CountUnset(FieldPath),
    Refused {
        from: i64,
        to: i64,
        reason: String,
    },
    /// With the HPA's conditions.
    HpaStuck {
        from: i64,
        to: i64,
        conditions: String,
    },
}

impl Failure {
    /// Whether the object is not at the count that it was given.
    pub(crate) fn is_of_following(&self) -> bool {
        matches!(
            self,
            Self::Reverted { .. }
                | Self::CountBehind { .. }
                | Self::PodsBehind { .. }
                | Self::NeverSettles { .. }
        )
    }

    /// Whether an HPA finds no pods by the selector.
    pub(crate) fn voids_the_selector(&self) -> bool {
        matches!(
            self,
            Self::SelectorEmpty { .. } | Self::SelectorInvalid { .. } | Self::SelectsNothing { .. }
        )
    }

    /// Whether something has yet to happen, as opposed to having happened wrongly.
    pub(crate) fn is_an_absence(&self) -> bool {
        match self {
            Self::SelectsWrongNumber { pods, desired, .. } => pods < desired,
            Self::Reverted { .. } => false,
            Self::CountUnwritten { .. }
            | Self::SelectorEmpty { .. }
            | Self::SelectsNothing { .. } => true,
            other => other.is_of_following(),
        }
    }

    /// The best verdict that a type can have despite it.
    pub(crate) fn verdict(&self, step: Step) -> Verdict {
        match self {
            Self::CountUnwritten { .. } | Self::SelectorInvalid { .. } => Verdict::Broken,
            _ if self.voids_the_selector() => Verdict::Nosel,
            _ if self.is_of_following() && !step.is_about_zero() => Verdict::Broken,
            _ => Verdict::Ok,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pod = |count: &i64| counted(*count, "pod");
        let replica = |count: &i64| counted(*count, "replica");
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
            Self::CountBehind { wrote, current } => write!(
                f,
                "the count was scaled to {wrote}, and the current count is still {current}"
            ),
            Self::PodsBehind {
                wrote,
                pods,
                are_selected: true,
            } => write!(
                f,
                "the current count says {wrote}, and the selector still matches {}",
                pod(pods)
            ),
            Self::PodsBehind { wrote, pods, .. } => write!(
                f,
                "the current count says {wrote}, and the object still has {}",
                pod(pods)
            ),
            Self::NeverSettles {
                desired,
                current,
                pods,
            } => write!(
                f,
                "it asks for {}, and stays at a current count of {current} with {}",
                replica(desired),
                pod(pods)
            ),
            Self::CountUnwritten { pods } => write!(
                f,
                "the current count is not written, although the object has {}",
                pod(pods)
            ),
            Self::CountsPods { current, desired } => write!(
                f,
                "the current count is {current}, which is the number of its pods, and it has {}",
                replica(desired)
            ),
            Self::CountsReady {
                current,
                pods,
                ready,
            } => write!(
                f,
                "the current count stayed {current} while it had {}, {ready} of them ready, and rose once all were ready",
                pod(pods)
            ),
            Self::SelectorEmpty { pods } => write!(
                f,
                "the selector is empty, although the object has {}",
                pod(pods)
            ),
            Self::SelectorInvalid { text, error } => write!(f, "the selector {text:?} {error}"),
            Self::SelectsNothing {
                selector,
                pod,
                labels,
            } => {
                let labels =
                    Vec::from_iter(labels.iter().map(|(key, value)| format!("{key}={value}")));
                write!(
                    f,
                    "the selector {selector} matches no pod, and its pod {pod} has the labels {{{}}}",
                    labels.join(",")
                )
            }
            Self::SelectsOthers {
                selector,
                pods,
                other,
            } => write!(
                f,
                "the selector {selector} also matches {} of {other}",
                pod(pods)
            ),
            Self::SelectsWrongNumber {
                selector,
                pods,
                desired,
            } => write!(
                f,
                "it has {}, and its selector {selector} matches {}",
                replica(desired),
                pod(pods)
            ),
            Self::CountUnset(path) => write!(
                f,
                "{path} is not set once the object is created, so /scale cannot be read"
            ),
            Self::Refused { from, to, reason } => {
                write!(f, "a scale from {from} to {to} is refused: {reason}")
            }
            Self::HpaStuck {
                from,
                to,
                conditions,
            } => write!(
                f,
                "a real HPA did not take the count from {from} to {to}: {conditions}"
            ),
        }
    }
}
