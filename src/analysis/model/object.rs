//! Scalable objects, cut down to what the rules read.

use std::fmt;

use jiff::Timestamp;
use serde_json::Value;

use serde::{Deserialize, Serialize};

use super::{
    ApiService, Capacity, ClaimTemplate, FieldPath, Labels, Meta, Place, PodSpec, Reference,
    Selector,
};

/// What stands at the end of a scale path.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Scalar {
    Integer(i64),
    Text(String),
    /// Something that a template or `envsubst` has yet to fill in.
    Placeholder,
    Other(&'static str),
}

impl Scalar {
    pub(crate) fn of_json(value: &Value) -> Self {
        match value {
            Value::Number(number) => number
                .as_i64()
                .map_or(Self::Other("a fraction"), Self::Integer),
            Value::String(text) => Self::Text(text.clone()),
            _ => Self::Other("neither a number nor a string"),
        }
    }

    pub(crate) fn integer(&self) -> Option<i64> {
        match self {
            Self::Integer(count) => Some(*count),
            _ => None,
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(count) => write!(f, "{count}"),
            Self::Text(text) => write!(f, "the string {text:?}"),
            Self::Placeholder => f.write_str("a placeholder"),
            Self::Other(what) => f.write_str(what),
        }
    }
}

/// What one object holds at one path.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Field {
    pub(crate) path: FieldPath,
    pub(crate) content: Content,
    /// The object's fields that the path misspells; looked for only where the schema is silent.
    pub(crate) lookalikes: Vec<FieldPath>,
    /// The field managers that own it; looked for only on the desired count.
    pub(crate) writers: Vec<Writer>,
    /// Whether the manifest last given to `kubectl apply` sets it.
    pub(crate) last_applied: bool,
    pub(crate) at: Place,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Content {
    Value(Scalar),
    /// The object has only the first `present` segments of the path.
    Absent {
        present: usize,
        /// Whether the next is there too, and null.
        is_null: bool,
    },
}

impl Field {
    pub(crate) fn value(&self) -> Option<&Scalar> {
        match &self.content {
            Content::Value(value) => Some(value),
            Content::Absent { .. } => None,
        }
    }
}

/// An entry of `managedFields`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Writer {
    pub(crate) manager: String,
    /// The API server records none for a write through `/scale`.
    pub(crate) time: Option<Timestamp>,
    pub(crate) through_scale: bool,
    /// Whether it applies a manifest, and so will write the same value again.
    pub(crate) applies: bool,
}

/// A custom resource, a built-in workload or another built-in object, in one version.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Object {
    pub(crate) meta: Meta,
    pub(crate) version: String,
    pub(crate) fields: Vec<Field>,
    /// False while `status.observedGeneration` trails the object.
    pub(crate) observed: bool,
    pub(crate) created: Option<Timestamp>,
    /// The latest write that has a time, be it to the status.
    pub(crate) changed: Option<Timestamp>,
    /// The field manager that last wrote to the object itself, and not to a subresource.
    pub(crate) editor: Option<Box<str>>,
    /// A condition of its own that reports a failure, in words.
    pub(crate) complaint: Option<Box<str>>,
    pub(crate) workload: Option<Box<Workload>>,
    /// The same for the manifest of a well-known type that is laid out like a Deployment.
    pub(crate) template: Option<Box<Workload>>,
    /// The workload whose pods it runs in that one's place, as a Rollout's `workloadRef` says.
    pub(crate) takes_over: Option<Box<Reference>>,
    /// What a node, a quota or the like says of the room for pods.
    pub(crate) capacity: Option<Box<Capacity>>,
    /// The selector of a Service.
    pub(crate) backends: Option<Box<Selector>>,
    pub(crate) api_service: Option<Box<ApiService>>,
}

impl Object {
    /// What it says of its pods.
    pub(crate) fn pods(&self) -> Option<&Workload> {
        self.workload.as_deref().or(self.template.as_deref())
    }

    pub(crate) fn field(&self, path: &FieldPath) -> Option<&Field> {
        self.fields.iter().find(|field| field.path == *path)
    }
}

/// What a built-in workload says of its pods.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Workload {
    pub(crate) selector: Option<Selector>,
    pub(crate) labels: Labels,
    pub(crate) spec: PodSpec,
    /// How many pods its status counts, and how many as ready. `None` until its controller has written that.
    pub(crate) current: Option<i64>,
    pub(crate) ready: Option<i64>,
    /// Only a StatefulSet has them.
    pub(crate) ordinals: Option<Ordinals>,
    pub(crate) is_paused: bool,
    /// Whether Helm or Argo CD runs it only around an install or a sync.
    pub(crate) is_a_hook: bool,
    /// Whether its template names a node, and so goes round the scheduler.
    pub(crate) names_node: bool,
    /// A StatefulSet makes a claim from each, for each pod.
    pub(crate) claim_templates: Vec<ClaimTemplate>,
    /// Only a Job comes to one.
    pub(crate) end: Option<JobEnd>,
    pub(crate) completed: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum JobEnd {
    Complete,
    Failed,
}

impl JobEnd {
    /// Each with the type of its condition.
    pub(crate) const ALL: [(Self, &str); 2] =
        [(Self::Complete, "Complete"), (Self::Failed, "Failed")];
}

/// How a StatefulSet numbers its pods.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Ordinals {
    pub(crate) start: i64,
    /// Whether its `podManagementPolicy` is `OrderedReady`.
    pub(crate) in_order: bool,
}
