//! What puts a CRD right, as data. `files/` makes bytes of it, and `output/` words or a command.

use serde_json::Value;

use super::{FieldPath, KeyPath, ScalePath};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Remedy {
    Fix(Fix),
    /// No edit is beyond doubt. This is what the author has to do or choose.
    ByHand(String),
    /// A command that is no edit to a document.
    Command(String),
}

/// Edits to one version of a CRD.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fix {
    pub(crate) crd: String,
    pub(crate) version: String,
    /// Where the version stands in `spec.versions`.
    pub(crate) version_index: usize,
    pub(crate) edits: Vec<Edit>,
    pub(crate) safety: Safety,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Safety {
    Safe,
    /// It changes how the type behaves, or needs the controller to change too. The clause says how.
    Unsafe(&'static str),
}

/// A change to one entry of the mapping at `parent`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Edit {
    pub(crate) parent: KeyPath,
    pub(crate) key: String,
    pub(crate) change: Change,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Change {
    Set(Value),
    /// Sets the piece of schema that declares the field of a scale path.
    Declare {
        schema: Value,
        path: FieldPath,
        scale_path: ScalePath,
    },
    Rename(&'static str),
}

impl Safety {
    /// That of any edit which gives a version the status subresource.
    pub(crate) const OPENS_STATUS: Self =
        Self::Unsafe("after which only writes to /status change the status");
}
