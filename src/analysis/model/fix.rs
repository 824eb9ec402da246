//! What puts an object right, as data. `files/` makes bytes of it, and `output/` words or a command.

use serde_json::Value;

use super::{Ask, FieldPath, KeyPath, KeyStep, Meta, ObjectKey, Origin, Place, ScalePath, Undoer};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Remedy {
    Fix(Fix),
    /// No edit is beyond doubt. This is what the author has to do or choose.
    ByHand(String),
    /// A command that is no edit to a document.
    Command(String),
    Action(Action),
}

/// What kubectl has a verb of its own for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Action {
    pub(crate) object: ObjectKey,
    pub(crate) verb: Verb,
    undoer: Option<Undoer>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Verb {
    Scale(i64),
    SetResources(Vec<NewAmount>),
    Restart,
    /// Of a pod: of one container's last run, or of all that run.
    Logs {
        ended: Option<String>,
    },
    Describe,
}

/// A request or a limit for a container of a workload's template.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NewAmount {
    pub(crate) container: String,
    pub(crate) ask: Ask,
    pub(crate) resource: String,
    /// As it is written.
    pub(crate) amount: String,
}

/// Edits to one object.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fix {
    pub(crate) object: ObjectKey,
    /// The place of the object's name, if it is the manifest of anything but a CRD.
    pub(crate) manifest: Place,
    pub(crate) within: Option<ListItem>,
    pub(crate) edits: Vec<Edit>,
    /// The key that stays, where the edits take out one of two that clash.
    pub(crate) keeps: Option<&'static str>,
    pub(crate) safety: Safety,
    pub(crate) undoer: Option<Undoer>,
}

/// What edits take for granted: the item of a list that they reach by its index, such as a version
/// or a metric, or the entry that they take out.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ListItem {
    /// The field that tells it from the other items, and what that holds.
    pub(crate) named_at: KeyPath,
    pub(crate) name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Safety {
    Safe,
    /// It changes how the object behaves, or needs the controller to change too. The clause says how.
    Unsafe(&'static str),
}

/// A change to one entry of the mapping at `parent`. In a list, the key is an index.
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

impl Edit {
    /// Sets the field at a path of keys. With null, it removes that.
    pub(crate) fn at(keys: &[&str], value: impl Into<Value>) -> Self {
        let (key, parents) = keys.split_last().unwrap_or((&"", &[]));
        let parent = parents
            .iter()
            .fold(KeyPath::default(), |path, it| path.key(it));
        Self::within(parent, key, value)
    }

    pub(crate) fn within(parent: KeyPath, key: &str, value: impl Into<Value>) -> Self {
        Self {
            parent,
            key: key.to_owned(),
            change: match value.into() {
                Value::Null => Change::Remove,
                value => Change::Set(value),
            },
        }
    }

    /// The key that a patch would no longer find as it was. For an item that goes, it is that of its list.
    pub(crate) fn upsets(&self) -> Option<&str> {
        match (&self.change, self.parent.steps().last()) {
            (Change::Remove, Some(KeyStep::Key(list))) if self.key.parse::<usize>().is_ok() => {
                Some(list)
            }
            (Change::Remove | Change::Rename(_), _) => Some(&self.key),
            (_, None) if self.key == "apiVersion" => Some(&self.key),
            _ => None,
        }
    }
}

/// Remedies for an object in a cluster or a file. A rendering has none, as it is edited elsewhere.
impl Meta {
    pub(crate) fn edit(&self, edits: impl IntoIterator<Item = Edit>) -> Option<Remedy> {
        self.edit_item(None, edits)
    }

    pub(crate) fn edit_item(
        &self,
        within: Option<ListItem>,
        edits: impl IntoIterator<Item = Edit>,
    ) -> Option<Remedy> {
        let safety = Safety::Unsafe("which changes how it scales");
        self.fix(within, edits.into_iter().collect(), safety)
    }

    pub(crate) fn fix(
        &self,
        within: Option<ListItem>,
        edits: Vec<Edit>,
        safety: Safety,
    ) -> Option<Remedy> {
        let is_a_manifest = matches!(self.origin, Origin::File(_));
        (!self.origin.is_rendering() && !edits.is_empty()).then(|| {
            Remedy::Fix(Fix {
                object: self.key(),
                manifest: self.at.clone().filter(|_| is_a_manifest),
                within,
                edits,
                keeps: None,
                safety,
                undoer: self.undoer().filter(|_| !is_a_manifest),
            })
        })
    }

    pub(crate) fn act(&self, verb: Verb) -> Option<Remedy> {
        if let Verb::Scale(count) = verb
            && !self.origin.is_stored()
            && self.kind.is_scalable_workload()
        {
            return self.edit([Edit::at(&["spec", "replicas"], count)]);
        }
        let is_an_edit = matches!(verb, Verb::Scale(_) | Verb::SetResources(_));
        let rolls_out =
            ["DaemonSet", "Deployment", "StatefulSet"].map(|it| self.kind.is("apps", it));
        let is_possible = verb != Verb::Restart || rolls_out.contains(&true);
        (self.origin.is_stored() && is_possible).then(|| {
            Remedy::Action(Action {
                object: self.key(),
                undoer: self.undoer().filter(|_| is_an_edit),
                verb,
            })
        })
    }
}

impl Remedy {
    /// Whether it only shows more, and changes nothing.
    pub(crate) fn is_a_look(&self) -> bool {
        matches!(self, Self::Action(it) if matches!(it.verb, Verb::Logs { .. } | Verb::Describe))
    }

    /// Who would undo it, with the object that it edits.
    pub(crate) fn undoer(&self) -> Option<(&Undoer, &ObjectKey)> {
        match self {
            Self::Fix(Fix { undoer, object, .. }) | Self::Action(Action { undoer, object, .. }) => {
                Some((undoer.as_ref()?, object))
            }
            Self::ByHand(_) | Self::Command(_) => None,
        }
    }
}

impl Safety {
    /// That of any edit which gives a version the status subresource.
    pub(crate) const OPENS_STATUS: Self =
        Self::Unsafe("after which only writes to /status change the status");
}
