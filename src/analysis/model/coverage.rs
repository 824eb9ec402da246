//! What was asked of a cluster, so that "there is none" is told from "it was not read".

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{ClusterFacts, GroupKind, ObjectKey, Resource, Selector, Topic};

/// A request for the objects of one type in one version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Listing {
    pub(crate) resource: Resource,
    /// `None` for every namespace.
    pub(crate) namespace: Option<String>,
    /// Only the object of this name.
    pub(crate) name: Option<String>,
    pub(crate) filter: Option<Filter>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Filter {
    Labels(String),
    /// The pods of a node.
    Node(String),
    /// The object of this name. A list of it can be watched, as a `get` cannot.
    Name(String),
    /// With the name of the object that they are about, or about any.
    Events(Topic, Option<String>),
}

/// Why a request gave nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Gap {
    pub(crate) reason: String,
    /// Whether a right is missing, rather than the server failing.
    pub(crate) denied: bool,
}

/// Why some objects are not known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Unread {
    Failed(Gap),
    NotAsked(GroupKind),
    /// A dump lacks something, and does not say that it was not there. The clause says what.
    NotSaved(String),
    Manifests,
}

impl Unread {
    pub(crate) fn none_saved(plural: impl fmt::Display) -> Self {
        Self::NotSaved(format!("no {plural} were saved"))
    }

    pub(crate) fn not_in_dump(object: impl fmt::Display) -> Self {
        Self::NotSaved(format!("the dump has no {object}"))
    }
}

impl fmt::Display for Unread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(gap) => f.write_str(&gap.reason),
            Self::NotAsked(kind) => write!(f, "objects of the kind {kind} were not read"),
            Self::NotSaved(clause) => f.write_str(clause),
            Self::Manifests => f.write_str("manifests do not show what runs"),
        }
    }
}

impl Filter {
    /// `None` for the selector that takes all.
    pub(crate) fn labels(selector: &Selector) -> Option<Self> {
        (!selector.is_empty()).then(|| Self::Labels(selector.to_string()))
    }

    /// The parameter of a list request.
    pub(crate) fn query(&self) -> (&'static str, String) {
        match self {
            Self::Labels(selector) => ("labelSelector", selector.clone()),
            Self::Node(name) => ("fieldSelector", format!("spec.nodeName={name}")),
            Self::Name(name) => ("fieldSelector", format!("metadata.name={name}")),
            Self::Events(topic, about) => {
                let mut terms = Vec::from_iter(topic.reason().map(|it| format!("reason={it}")));
                let source = topic.author().map(|it| it.component());
                terms.extend(source.map(|it| format!("source={it}")));
                terms.push(format!("type={}", topic.event_type()));
                terms.extend(about.iter().map(|it| format!("involvedObject.name={it}")));
                ("fieldSelector", terms.join(","))
            }
        }
    }

    fn includes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Events(topic, None), Self::Events(its, _)) => topic == its,
            _ => self == other,
        }
    }
}

impl Listing {
    /// Every object of a type, in every namespace.
    pub(crate) fn all(resource: Resource) -> Self {
        Self::within(resource, None)
    }

    pub(crate) fn within(resource: Resource, namespace: Option<&str>) -> Self {
        Self {
            namespace: namespace.filter(|_| resource.namespaced).map(str::to_owned),
            resource,
            name: None,
            filter: None,
        }
    }

    pub(crate) fn named(self, name: &str) -> Self {
        Self {
            name: Some(name.to_owned()),
            ..self
        }
    }

    /// Whether it gives all that the other does.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        let Self {
            resource,
            namespace,
            name,
            filter,
        } = other;
        self.resource.version == resource.version
            && self.takes(
                &resource.kind,
                namespace.as_deref(),
                name.as_deref(),
                filter.as_ref(),
            )
    }

    fn takes(
        &self,
        kind: &GroupKind,
        namespace: Option<&str>,
        name: Option<&str>,
        filter: Option<&Filter>,
    ) -> bool {
        let within = |asked: &Option<String>, wanted| asked.is_none() || asked.as_deref() == wanted;
        self.resource.kind == *kind
            && within(&self.namespace, namespace)
            && within(&self.name, name)
            && self
                .filter
                .as_ref()
                .is_none_or(|own| filter.is_some_and(|it| own.includes(it)))
    }
}

impl ClusterFacts {
    /// Whether it is known if the object exists.
    pub(crate) fn covers_object(&self, key: &ObjectKey) -> Result<(), Unread> {
        self.coverage_of(&key.kind, key.namespace.as_deref(), Some(&key.name), None)
    }

    /// Whether the objects of a kind in a namespace are known, or those that a filter takes. Of a
    /// kind that is not served there are none.
    pub(crate) fn covers(
        &self,
        kind: &GroupKind,
        namespace: Option<&str>,
        filter: Option<&Filter>,
    ) -> Result<(), Unread> {
        match self.discovery.preferred(kind) {
            Some(_) => self.coverage_of(kind, namespace, None, filter),
            None => self
                .discovery
                .gap(kind)
                .map(Unread::Failed)
                .map_or(Ok(()), Err),
        }
    }

    fn coverage_of(
        &self,
        kind: &GroupKind,
        namespace: Option<&str>,
        name: Option<&str>,
        filter: Option<&Filter>,
    ) -> Result<(), Unread> {
        let mut failure = None;
        for (listing, outcome) in &self.coverage {
            if listing.takes(kind, namespace, name, filter) {
                match outcome {
                    Ok(()) => return Ok(()),
                    Err(gap) => failure = Some(gap),
                }
            }
        }
        Err(failure
            .cloned()
            .map_or_else(|| Unread::NotAsked(kind.clone()), Unread::Failed))
    }
}
