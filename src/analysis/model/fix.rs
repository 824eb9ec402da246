//! What puts an object right, as data. `files/` makes bytes of it, and `output/` words or a command.

use serde_json::Value;

use super::{FieldPath, KeyPath, ObjectKey, ScalePath};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Remedy {
    Fix(Fix),
    /// No edit is beyond doubt. This is what the author has to do or choose.
    ByHand(String),
    /// A command that is no edit to a document.
    Command(String),
}

/// Edits to one object.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fix {
    pub(crate) object: ObjectKey,
    pub(crate) within: Option<ListItem>,
    pub(crate) edits: Vec<Edit>,
    pub(crate) safety: Safety,
}

/// The named item of a list that edits reach by its index, such as a version or a container.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ListItem {
    pub(crate) at: KeyPath,
    pub(crate) name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Safety {
    Safe,
    /// It changes how the object behaves, or needs the controller to change too. The clause says how.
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
    Remove,
}

impl Fix {
    pub(crate) fn new(object: ObjectKey, edits: Vec<Edit>, safety: Safety) -> Self {
        Self {
            object,
            within: None,
            edits,
            safety,
        }
    }
}

impl Safety {
    /// That of any edit which gives a version the status subresource.
    pub(crate) const OPENS_STATUS: Self =
        Self::Unsafe("after which only writes to /status change the status");
}
