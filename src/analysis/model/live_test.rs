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
    /// Whether its replicas were other objects, so that no selector of pods was tried.
    pub(crate) has_no_pods: bool,
    /// The command that puts the count back, if the test could not.
    pub(crate) restore: Option<String>,
}

impl LiveTest {
    pub(crate) fn new(object: Meta, crd: &str, crd_at: Place, version: &str) -> Self {
        Self {
            object,
            crd: crd.to_owned(),
            crd_at,
            version: version.to_owned(),
            steps: Steps::default(),
            failures: Vec::new(),
            timeout: Duration::ZERO,
            has_no_pods: false,
            restore: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Failure {
    /// `found` is `None` when the count is gone from the object.
    #[error("the count was scaled to {wrote}, and came back as {}{}", count_or_unset(*.found), written_by(.writers))]
    Reverted {
        wrote: i64,
        found: Option<i64>,
        writers: Vec<String>,
    },
    #[error("the count was scaled to {wrote}, and the current count is still {current}")]
    CountBehind { wrote: i64, current: i64 },
    /// Of an object whose current count is never written.
    #[error("the count was scaled to {wrote}, and it still has {members}")]
    MembersBehind { wrote: i64, members: Members },
    #[error(
        "the current count says {wrote}, and {} {members}",
        if *.are_selected { "the selector still matches" } else { "the object still has" },
    )]
    PodsBehind {
        wrote: i64,
        members: Members,
        are_selected: bool,
    },
    #[error("the count was scaled to {wrote}, and it still has {} that the selector leaves out, although their number rose with the count before", n_pods(.pods))]
    OthersBehind { wrote: i64, pods: i64 },
    #[error("the count is 0, and {} of it still run", n_pods(.pods))]
    PodsLeftAtZero { pods: i64 },
    #[error("scaled to {count} it has {}, and a second object that was created with {count} has {of_twin}", n_pods(.pods))]
    FewerThanTwin { count: i64, pods: i64, of_twin: i64 },
    #[error("its pod {pod} was evicted and not replaced: it has {} of {before}, and the current count says {current}", n_pods(.pods))]
    NotReplaced {
        pod: String,
        pods: i64,
        before: i64,
        current: i64,
    },
    #[error("with all its pods ready, the eviction of {pod} is refused: {reason}")]
    EvictionRefused { pod: String, reason: String },
    #[error("a scale from {from} to {to} replaced every pod that it had")]
    ReplacesPods { from: i64, to: i64 },
    /// `is_fatal` if a step failed while the operator was refused this.
    #[error("{denied}")]
    Forbidden { denied: Box<Denied>, is_fatal: bool },
    /// The count that the object was created with is never reached.
    #[error("it asks for {}, and stays at a current count of {current} with {members}", n_replicas(.desired))]
    NeverSettles {
        desired: i64,
        current: i64,
        members: Members,
    },
    #[error("the current count is not written, although the object has {members}")]
    CountUnwritten { members: Members },
    #[error("the current count is {current}, which is the number of its pods, and it has {}", n_replicas(.desired))]
    CountsPods { current: i64, desired: i64 },
    #[error("the current count stayed {current} while it had {}, {ready} of them ready, and rose once all were ready", n_pods(.pods))]
    CountsReady { current: i64, pods: i64, ready: i64 },
    #[error("the selector is empty, although the object has {}", n_pods(.pods))]
    SelectorEmpty { pods: i64 },
    #[error("the selector {selector:?} {error}")]
    SelectorInvalid {
        selector: String,
        error: SelectorError,
    },
    #[error("the selector {selector} matches no pod, and its pod {pod} has the labels {{{}}}", pairs(.labels))]
    SelectsNothing {
        selector: String,
        pod: String,
        labels: Labels,
    },
    #[error("the selector {selector} also matches {} of {other}", n_pods(.pods))]
    SelectsOthers {
        selector: String,
        pods: i64,
        other: String,
    },
    #[error("it has {}, and its selector {selector} matches {}", n_replicas(.desired), n_pods(.pods))]
    SelectsWrongNumber {
        selector: String,
        pods: i64,
        desired: i64,
    },
    #[error("{0} is not set once the object is created, so /scale cannot be read")]
    CountUnset(FieldPath),
    #[error("a scale from {from} to {to} is refused: {reason}")]
    Refused { from: i64, to: i64, reason: String },
    #[error("a real HPA did not take the count from {from} to {to}: {conditions}")]
    HpaStuck {
        from: i64,
        to: i64,
        conditions: String,
    },
}

/// A number of pods, or of the objects that stand for replicas in their place.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Members {
    pub(crate) count: i64,
    /// `None` for pods.
    pub(crate) kind: Option<String>,
}

impl fmt::Display for Members {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&counted(self.count, self.kind.as_deref().unwrap_or("pod")))
    }
}

/// The calls on one resource that an operator's own roles forbid.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Denied {
    pub(crate) account: String,
    pub(crate) verbs: Vec<String>,
    pub(crate) group: String,
    /// With its subresource, as a role names it.
    pub(crate) resource: String,
    /// `None` for a call on the whole cluster.
    pub(crate) namespace: Option<String>,
    /// The role that would best have the right.
    pub(crate) role_at: Place,
}

impl fmt::Display for Denied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (account, verbs) = (&self.account, self.verbs.join(" or "));
        write!(f, "the account {account} may not {verbs} {}", self.resource)?;
        match &self.namespace {
            Some(namespace) => write!(f, " in the namespace {namespace}"),
            None => f.write_str(" in the whole cluster"),
        }
    }
}

impl Failure {
    /// Whether the object is not at the count that it was given.
    pub(crate) fn is_of_following(&self) -> bool {
        matches!(
            self,
            Self::Reverted { .. }
                | Self::CountBehind { .. }
                | Self::PodsBehind { .. }
                | Self::MembersBehind { .. }
                | Self::OthersBehind { .. }
                | Self::FewerThanTwin { .. }
                | Self::NotReplaced { .. }
                | Self::NeverSettles { .. }
        )
    }

    pub(crate) fn is_a_reset(&self) -> bool {
        matches!(self, Self::Reverted { .. })
    }

    /// Whether an HPA finds no pods by the selector.
    pub(crate) fn voids_the_selector(&self) -> bool {
        matches!(
            self,
            Self::SelectorEmpty { .. } | Self::SelectorInvalid { .. } | Self::SelectsNothing { .. }
        )
    }

    /// Whether a slow operator shows it too: something has yet to happen.
    pub(crate) fn may_be_slowness(&self) -> bool {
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
            Self::CountUnwritten { .. }
            | Self::SelectorInvalid { .. }
            | Self::Forbidden { is_fatal: true, .. } => Verdict::Broken,
            _ if self.voids_the_selector() => Verdict::Nosel,
            _ if self.is_of_following() && !step.is_about_zero() => Verdict::Broken,
            _ => Verdict::Ok,
        }
    }
}

fn n_pods(count: &i64) -> String {
    counted(*count, "pod")
}

fn n_replicas(count: &i64) -> String {
    counted(*count, "replica")
}

fn written_by(writers: &[String]) -> String {
    match writers {
        [] => String::new(),
        writers => format!(", written by {}", writers.join(" and ")),
    }
}

fn pairs(labels: &Labels) -> String {
    Vec::from_iter(labels.iter().map(|(key, value)| format!("{key}={value}"))).join(",")
}
