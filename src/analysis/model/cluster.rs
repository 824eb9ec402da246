//! What a cluster answered, beside its objects.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use serde::Serialize;

use super::{Consumer, GroupKind, ObjectKey, Writer};

#[derive(Clone, Debug, Default)]
pub(crate) struct ClusterFacts {
    /// When it was read.
    pub(crate) time: Option<Timestamp>,
    pub(crate) discovery: Discovery,

    /// `None` when the scan is about everything.
    pub(crate) focus: Option<Focus>,
    /// What was asked for, and why it could not be had where it could not.
    pub(crate) coverage: Vec<(Listing, Result<(), Gap>)>,
    /// By object and version.
    pub(crate) reads: HashMap<(ObjectKey, String), ScaleRead>,
    pub(crate) probes: HashMap<(ObjectKey, String), Probe>,
    /// The other writers that were seen to take the count of an autoscaled object.
    pub(crate) rivals: HashMap<ObjectKey, Writer>,
    /// `None` when the consumers' rights were not asked about.
    pub(crate) denials: Option<Vec<Denial>>,
    /// The consumers of which an account was not found, and so not asked about.
    pub(crate) unreviewed: Vec<&'static Consumer>,
}

/// The part of a cluster that the user asked about. The rest is read only to judge that part.
#[derive(Clone, Debug, Default)]
pub(crate) struct Focus {
    /// The types that were named; `None` when only a label selector narrows the scan.
    pub(crate) kinds: Option<BTreeSet<GroupKind>>,
    /// Those of them that no name or label narrows.
    pub(crate) whole_kinds: BTreeSet<GroupKind>,
    pub(crate) objects: BTreeSet<ObjectKey>,
}

/// What discovery says that a cluster serves.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Discovery {
    /// In the order in which kubectl tries them: by group, each group's versions by priority.
    pub(crate) resources: Vec<Resource>,
    /// Every group that is registered, even with no resources, as metrics APIs may be.
    pub(crate) groups: BTreeSet<String>,
    /// The groups whose server does not answer, with the reason.
    pub(crate) dead_groups: BTreeMap<String, String>,
}

/// One type in one version.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Resource {
    pub(crate) kind: GroupKind,
    pub(crate) version: String,
    pub(crate) plural: String,
    pub(crate) singular: String,
    pub(crate) short_names: Vec<String>,
    pub(crate) namespaced: bool,
    pub(crate) has_scale: bool,
}

impl Resource {
    pub(crate) fn nodes() -> Self {
        Self {
            namespaced: false,
            ..Self::namespaced(GroupKind::new("", "Node"), "v1", "nodes")
        }
    }

    pub(crate) fn pods() -> Self {
        Self::namespaced(GroupKind::new("", "Pod"), "v1", "pods")
    }

    /// A type that is known without discovery.
    pub(crate) fn namespaced(kind: GroupKind, version: &str, plural: &str) -> Self {
        Self {
            kind,
            version: version.to_owned(),
            plural: plural.to_owned(),
            namespaced: true,
            ..Self::default()
        }
    }

    /// `shards.example.com`, as RBAC and kubectl name it.
    pub(crate) fn name(&self) -> String {
        match self.kind.group.as_str() {
            "" => self.plural.clone(),
            group => format!("{}.{group}", self.plural),
        }
    }

    pub(crate) fn api_version(&self) -> String {
        match self.kind.group.as_str() {
            "" => self.version.clone(),
            group => format!("{group}/{}", self.version),
        }
    }
}

impl Discovery {
    pub(crate) fn versions_of(&self, kind: &GroupKind) -> impl Iterator<Item = &Resource> {
        let kind = kind.clone();
        self.resources
            .iter()
            .filter(move |resource| resource.kind == kind)
    }

    /// Why it cannot be told whether a kind is served, if it cannot.
    pub(crate) fn gap(&self, kind: &GroupKind) -> Option<Gap> {
        let reason = self
            .dead_groups
            .get(&kind.group)
            .filter(|_| self.preferred(kind).is_none())?;
        Some(Gap {
            reason: reason.clone(),
            denied: false,
        })
    }

    pub(crate) fn preferred(&self, kind: &GroupKind) -> Option<&Resource> {
        self.versions_of(kind).next()
    }
}

/// A request for the objects of one type in one version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Listing {
    pub(crate) resource: Resource,
    /// `None` for every namespace.
    pub(crate) namespace: Option<String>,
    /// Only the object of this name.
    pub(crate) name: Option<String>,
}

/// Why something could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Gap {
    pub(crate) reason: String,
    /// Whether a right is missing, rather than the server failing.
    pub(crate) denied: bool,
}

impl Listing {
    /// Every object of a type, in every namespace.
    pub(crate) fn all(resource: Resource) -> Self {
        Self {
            resource,
            namespace: None,
            name: None,
        }
    }
}

impl ClusterFacts {
    pub(crate) fn in_focus(&self, object: &ObjectKey) -> bool {
        self.focus.as_ref().is_none_or(|focus| {
            focus.objects.contains(object) || focus.whole_kinds.contains(&object.kind)
        })
    }

    /// Why the objects of `kind` in `namespace` are not known, if they were asked for.
    pub(crate) fn failure(&self, kind: &GroupKind, namespace: Option<&str>) -> Option<&Gap> {
        let mut lists = self.coverage.iter().filter(|(listing, _)| {
            let is_there = listing
                .namespace
                .as_deref()
                .zip(namespace)
                .is_none_or(|(a, b)| a == b);
            listing.resource.kind == *kind && listing.name.is_none() && is_there
        });
        let gap = lists.find_map(|(_, outcome)| outcome.as_ref().err());
        gap.filter(|_| self.covers(kind, namespace, None).is_err())
    }

    /// Whether the objects of `kind` in `namespace`, or the one called `name`, are all known.
    pub(crate) fn covers(
        &self,
        kind: &GroupKind,
        namespace: Option<&str>,
        name: Option<&str>,
    ) -> Result<(), String> {
        let within = |asked: &Option<String>, wanted: Option<&str>| {
            asked.is_none() || asked.as_deref() == wanted
        };
        let mut reason = None;
        for (listing, outcome) in &self.coverage {
            if listing.resource.kind == *kind
                && within(&listing.namespace, namespace)
                && within(&listing.name, name)
            {
                match outcome {
                    Ok(()) => return Ok(()),
                    Err(gap) => reason = Some(gap.reason.clone()),
                }
            }
        }
        Err(reason.unwrap_or_else(|| format!("objects of the kind {kind} were not read")))
    }
}

/// The three fields of a `Scale`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct ScaleState {
    pub(crate) desired: i64,
    pub(crate) current: i64,
    pub(crate) selector: String,
}

/// What came of really reading `/scale`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ScaleRead {
    Answered(ScaleState),
    /// The API server could not make a `Scale` of the object; these are its words.
    Failed(String),
    NotChecked(Gap),
}

/// What came of dry-run writes through `/scale`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Probe {
    /// Counts near the present one, up to the first that went through.
    pub(crate) neighbours: Vec<Attempt>,
    /// Counts below the present one, likewise. Tried only on an object that is asked about.
    pub(crate) lower: Vec<Attempt>,
    /// The bounds of the object's autoscalers.
    pub(crate) bounds: Vec<Attempt>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Attempt {
    pub(crate) count: i64,
    pub(crate) outcome: WriteOutcome,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum WriteOutcome {
    Kept,
    /// Accepted, and the reply holds this count instead.
    Dropped(i64),
    Refused(String),
    NotChecked(String),
}

impl Probe {
    pub(crate) fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.neighbours
            .iter()
            .chain(&self.lower)
            .chain(&self.bounds)
    }

    pub(crate) fn kept_any(&self) -> bool {
        self.attempts()
            .any(|attempt| attempt.outcome == WriteOutcome::Kept)
    }

    pub(crate) fn not_checked(&self) -> Option<&str> {
        self.attempts().find_map(|attempt| match &attempt.outcome {
            WriteOutcome::NotChecked(reason) => Some(reason.as_str()),
            _ => None,
        })
    }
}

/// The API server's word that a consumer's own account lacks a right on a target.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Denial {
    pub(crate) consumer: &'static Consumer,
    /// As `system:serviceaccount:NAMESPACE:NAME`.
    pub(crate) account: String,
    /// Whether the account only applies what another has recommended.
    pub(crate) is_applier: bool,
    pub(crate) verb: &'static str,
    pub(crate) target: ObjectKey,
    /// As RBAC names it: `shards` or `shards/scale`.
    pub(crate) resource: String,
}
