//! Scalable objects and their pods, cut down to what the rules read.

use std::fmt;

use jiff::Timestamp;
use serde_json::Value;

use super::{Labels, Meta, Place, ScalePath, Selector};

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
    pub(crate) path: ScalePath,
    pub(crate) content: Content,
    /// The object's fields that the path misspells; looked for only where the schema is silent.
    pub(crate) lookalikes: Vec<ScalePath>,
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
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Writer {
    pub(crate) manager: String,
    /// The API server records none for a write through `/scale`.
    pub(crate) time: Option<Timestamp>,
    pub(crate) through_scale: bool,
    /// Whether it applies a manifest, and so will write the same value again.
    pub(crate) applies: bool,
}

/// A custom resource or built-in workload, in one version.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Object {
    pub(crate) meta: Meta,
    pub(crate) version: String,
    pub(crate) fields: Vec<Field>,
    /// False while `status.observedGeneration` trails the object.
    pub(crate) observed: bool,
    pub(crate) workload: Option<Box<Workload>>,
}

impl Object {
    pub(crate) fn field(&self, path: &ScalePath) -> Option<&Field> {
        self.fields.iter().find(|field| field.path == *path)
    }
}

/// What a built-in workload says of its pods.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Workload {
    pub(crate) selector: Option<Selector>,
    pub(crate) labels: Labels,
    pub(crate) containers: Vec<Container>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Container {
    pub(crate) name: String,
    /// The resources that it requests, or limits, which defaults the request.
    pub(crate) requests: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pod {
    pub(crate) meta: Meta,
    pub(crate) labels: Labels,
    pub(crate) phase: Phase,
    pub(crate) ready: bool,
    pub(crate) containers: Vec<Container>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Pending,
    Running,
    Ended,
}

impl Pod {
    /// Whether a controller would count it as a replica.
    pub(crate) fn is_active(&self) -> bool {
        self.phase != Phase::Ended && !self.meta.deleting
    }

    /// The revision of its owner's template that it was made from.
    pub(crate) fn revision(&self) -> Option<&str> {
        let is_revision =
            |key: &str| key.ends_with("template-hash") || key.ends_with("revision-hash");
        self.labels
            .iter()
            .find(|(key, _)| is_revision(key))
            .map(|(_, value)| value.as_str())
    }
}
