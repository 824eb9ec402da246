//! Which parts of a CRD the rules read.

/// How much of a document to keep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Detail {
    #[default]
    Whole,
    /// Without the descriptions and list items of schemas, which are most of a CRD and which
    /// no rule reads.
    Lean,
    /// Nor with the fields outside `status` that lie deeper than this, which are most of the rest.
    ToDepth(u8),
}

impl Detail {
    /// Enough for `.spec.replicas`.
    pub(crate) const SHALLOW: Self = Self::ToDepth(2);
}

/// What a node is to a CRD. A schema comes with how many levels of fields below it are read, if
/// not all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Zone {
    Outside,
    Schema(Option<u8>),
    Properties(Option<u8>),
    /// No rule reads it. A path cannot cross a list, so that goes for the items of lists too.
    Unread,
}

impl Zone {
    /// The zone of the value under `key`, in a mapping of this zone.
    pub(super) fn under(self, key: &[u8], detail: Detail) -> Self {
        match (self, key) {
            (Self::Unread, _) => Self::Unread,
            (Self::Outside, b"openAPIV3Schema") => match detail {
                Detail::Whole => Self::Outside,
                Detail::Lean => Self::Schema(None),
                Detail::ToDepth(levels) => Self::Schema(Some(levels)),
            },
            (Self::Schema(Some(0)), b"properties" | b"additionalProperties")
            | (Self::Schema(_), b"description" | b"items" | b"x-kubernetes-validations") => {
                Self::Unread
            }
            (Self::Schema(levels), b"properties") => Self::Properties(levels),
            (Self::Schema(_), b"additionalProperties") => Self::Schema(None),
            (Self::Properties(Some(levels)), b"status") if detail == Detail::ToDepth(levels) => {
                Self::Schema(None)
            }
            (Self::Properties(levels), _) => {
                Self::Schema(levels.map(|levels| levels.saturating_sub(1)))
            }
            _ => Self::Outside,
        }
    }

    /// That of a node with an anchor, which an alias may bring to a place where more is read.
    pub(super) fn anchored(self) -> Self {
        match self {
            Self::Outside | Self::Unread => Self::Outside,
            Self::Schema(_) => Self::Schema(None),
            Self::Properties(_) => Self::Properties(None),
        }
    }
}
