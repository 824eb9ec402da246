//! What there is to know of something that uses `/scale`. Each is in `analysis/consumers/`.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{ApiKind, Link, Meaning, UpdateMode};

#[derive(Debug)]
pub(crate) struct Consumer {
    /// What `--for`, the configuration and reports call it. It never changes.
    pub(crate) id: ConsumerId,
    /// What a sentence calls it.
    pub(crate) name: &'static str,
    /// The heading of its column in the verdict table, if it has one.
    pub(crate) column: Option<&'static str>,
    /// The kind of its objects, if it has any.
    pub(crate) kind: Option<ApiKind>,
    pub(crate) needs: &'static [Capability],
    pub(crate) version: VersionUsed,
    pub(crate) workloads: Workloads,
    /// Whose rights it uses. With none, those of whoever runs it.
    pub(crate) accounts: &'static [Account],
    /// The autoscaler that it makes, and leaves most of the scaling to.
    pub(crate) delegate: Option<&'static Consumer>,
    /// What follows if its target is not the topmost owner that scales, where it demands that.
    pub(crate) below_top_owner: Option<&'static str>,
    /// What its user sees when this link is broken.
    pub(crate) stops: fn(Link) -> &'static str,
    /// What one of its conditions means, by type, status and reason.
    pub(crate) meaning: fn(&str, &str, &str) -> Meaning,
}

/// Something that a consumer can need from `/scale`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Capability {
    /// It reads the desired count, and fails where an object has none.
    Read,
    Write,
    /// It works from the current count.
    CurrentCount,
    /// It finds the pods by the selector.
    Selector,
    /// It asks within its own namespace.
    Namespace,
    /// It scales to zero, and up from there.
    Zero,
}

/// The version of the target's type through which a consumer goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum VersionUsed {
    /// The one that it is told.
    Named,
    /// The served version of highest priority, whichever it is told.
    Preferred,
    /// The same, but the one that it is told must be served too.
    PreferredIfNamedIsServed,
}

/// How a consumer reaches a Deployment and its like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Workloads {
    ThroughScale,
    /// It reads those that scale as whole objects.
    Directly,
    /// It reads every kind that makes pods as a whole object, whatever group is named.
    ByKindAlone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Account {
    /// The service account of this name in `kube-system`.
    Controller(&'static str),
    /// That of the Deployment with this `app` label, else the service account of this name.
    AddOn(&'static str),
    /// The same, of a component that applies recommendations from this mode on.
    Applier(&'static str, UpdateMode),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct ConsumerId(Cow<'static, str>);

impl ConsumerId {
    pub(crate) const fn new(id: &'static str) -> Self {
        Self(Cow::Borrowed(id))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl Consumer {
    pub(crate) fn needs(&self, capability: Capability) -> bool {
        self.needs.contains(&capability)
    }

    /// Whether it needs anything that a controller writes.
    pub(crate) fn reads_status(&self) -> bool {
        self.needs(Capability::CurrentCount) || self.needs(Capability::Selector)
    }

    pub(crate) fn is_autoscaler(&self) -> bool {
        self.is_horizontal() || self.needs(Capability::Selector)
    }

    /// Whether it is an autoscaler that moves the count.
    pub(crate) fn is_horizontal(&self) -> bool {
        self.kind.is_some() && self.needs(Capability::Write)
    }
}

impl PartialEq for Consumer {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Consumer {}

impl PartialOrd for Consumer {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Consumer {
    fn cmp(&self, other: &Self) -> Ordering {
        self.id.cmp(&other.id)
    }
}

impl fmt::Display for Consumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
