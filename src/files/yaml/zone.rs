//! Which parts of a CRD the rules read.

/// What a node is to a CRD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Zone {
    Outside,
    Schema,
    Properties,
    /// No rule reads it. A path cannot cross a list, so that goes for the items of lists too.
    Unread,
}

impl Zone {
    /// The zone of the value under `key`, in a mapping of this zone.
    pub(super) fn under(self, key: &[u8]) -> Self {
        match (self, key) {
            (Self::Outside, b"openAPIV3Schema")
            | (Self::Properties, _)
            | (Self::Schema, b"additionalProperties") => Self::Schema,
            (Self::Schema, b"properties") => Self::Properties,
            (Self::Schema, b"description" | b"items" | b"x-kubernetes-validations")
            | (Self::Unread, _) => Self::Unread,
            _ => Self::Outside,
        }
    }
}
