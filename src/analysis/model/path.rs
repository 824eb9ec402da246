//! The three paths that open `/scale`.

use std::fmt;
use std::ops::Index;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Which of the three paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum ScalePath {
    Spec,
    Status,
    Selector,
}

impl ScalePath {
    pub(crate) const ALL: [Self; 3] = [Self::Spec, Self::Status, Self::Selector];

    /// Its key under `scale:`.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Spec => "specReplicasPath",
            Self::Status => "statusReplicasPath",
            Self::Selector => "labelSelectorPath",
        }
    }

    /// The top-level fields that the API server lets it start from.
    pub(crate) fn roots(self) -> &'static [&'static str] {
        match self {
            Self::Spec => &["spec"],
            Self::Status => &["status"],
            Self::Selector => &["status", "spec"],
        }
    }

    /// The path that most types use.
    pub(crate) fn usual_path(self) -> FieldPath {
        FieldPath::new(match self {
            Self::Spec => ".spec.replicas",
            Self::Status => ".status.replicas",
            Self::Selector => ".status.selector",
        })
    }

    /// The schema type that its field should have.
    pub(crate) fn field_type(self) -> &'static str {
        match self {
            Self::Spec | Self::Status => "integer",
            Self::Selector => "string",
        }
    }
}

/// One value for each of the three paths.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, bound(deserialize = "T: Deserialize<'de> + Default"))]
pub(crate) struct PerPath<T> {
    #[serde(rename = "specReplicasPath")]
    pub(crate) spec: T,
    #[serde(rename = "statusReplicasPath")]
    pub(crate) status: T,
    #[serde(rename = "labelSelectorPath")]
    pub(crate) selector: T,
}

impl<T> PerPath<T> {
    pub(crate) fn from_fn(mut make: impl FnMut(ScalePath) -> T) -> Self {
        Self {
            spec: make(ScalePath::Spec),
            status: make(ScalePath::Status),
            selector: make(ScalePath::Selector),
        }
    }
}

impl<T> Index<ScalePath> for PerPath<T> {
    type Output = T;

    fn index(&self, scale_path: ScalePath) -> &T {
        match scale_path {
            ScalePath::Spec => &self.spec,
            ScalePath::Status => &self.status,
            ScalePath::Selector => &self.selector,
        }
    }
}

/// A path as written. The API server splits it at dots and takes each piece as a literal key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct FieldPath(Arc<str>);

/// A way to write a path that looks like JSONPath and that the API server takes literally.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Notation {
    Brackets,
    Wildcard,
    Escape,
    EmptySegment,
    WhiteSpace,
}

impl FieldPath {
    pub(crate) fn new(text: &str) -> Self {
        Self(text.into())
    }

    pub(crate) fn from_segments(segments: &[&str]) -> Self {
        Self(format!(".{}", segments.join(".")).into())
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn segments(&self) -> Vec<&str> {
        self.0
            .strip_prefix('.')
            .unwrap_or(&self.0)
            .split('.')
            .collect()
    }

    pub(crate) fn last(&self) -> &str {
        self.0.rsplit('.').next().unwrap_or_default()
    }

    /// The path up to and including segment `index`.
    pub(crate) fn through(&self, index: usize) -> Self {
        let mut segments = self.segments();
        segments.truncate(index + 1);
        Self::from_segments(&segments)
    }

    pub(crate) fn is_under(&self, root: &str) -> bool {
        let rest = self
            .0
            .strip_prefix('.')
            .and_then(|rest| rest.strip_prefix(root));
        rest.is_some_and(|rest| rest.starts_with('.'))
    }

    /// The only thing that the API server checks.
    pub(crate) fn is_accepted_as(&self, scale_path: ScalePath) -> bool {
        scale_path.roots().iter().any(|root| self.is_under(root))
    }

    pub(crate) fn odd_notation(&self) -> Option<Notation> {
        if self.0.contains(['[', ']', '{', '}']) {
            Some(Notation::Brackets)
        } else if self.0.contains('*') {
            Some(Notation::Wildcard)
        } else if self.0.contains(['\\', '"', '\'']) {
            Some(Notation::Escape)
        } else if self.0.contains(char::is_whitespace) {
            Some(Notation::WhiteSpace)
        } else {
            self.segments()
                .contains(&"")
                .then_some(Notation::EmptySegment)
        }
    }

    /// The dotted path that JSONPath notation stands for.
    pub(crate) fn tidied(&self) -> Self {
        let segments: Vec<&str> = self
            .0
            .split(['.', '[', ']'])
            .map(|piece| piece.trim_matches(|c: char| c.is_whitespace() || "{}$'\"".contains(c)))
            .filter(|piece| !piece.is_empty())
            .collect();
        Self::from_segments(&segments)
    }

    /// The path as a JSON Pointer, as GitOps tools and JSON patches take it.
    pub(crate) fn pointer(&self) -> String {
        let keys = self.segments().into_iter();
        keys.fold(super::KeyPath::default(), |path, key| path.key(key))
            .pointer()
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
