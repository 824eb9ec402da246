//! Where something stands in a file.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A position in a file. Lines and columns count from 1, columns in characters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Location {
    pub(crate) file: Arc<str>,
    pub(crate) line: usize,
    pub(crate) column: usize,

    #[serde(skip)]
    pub(crate) excerpt: Option<Excerpt>,
}

/// The source line, kept so that no file has to stay in memory until it is reported.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Excerpt {
    pub(crate) text: Box<str>,
    pub(crate) marked: Range<usize>,
}

/// `None` where there is no line to point at. It says nothing of where a thing came from.
pub(crate) type Place = Option<Arc<Location>>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Located<T> {
    pub(crate) value: T,
    pub(crate) at: Place,
}

impl Location {
    /// The first character of a file.
    pub(crate) fn start_of(file: Arc<str>) -> Self {
        Self {
            file,
            line: 1,
            column: 1,
            excerpt: None,
        }
    }

    /// The place of these bytes of a file's text.
    pub(crate) fn within(file: &Arc<str>, text: &str, bytes: Range<usize>) -> Option<Self> {
        let (before, rest) = text.split_at_checked(bytes.start)?;
        let start = before.rsplit('\n').next()?;
        let end = rest.split(['\n', '\r']).next()?;
        Some(Self {
            file: file.clone(),
            line: memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1,
            column: start.chars().count() + 1,
            excerpt: Some(Excerpt {
                text: [start, end].concat().into(),
                marked: start.len()..start.len() + bytes.len().min(end.len()),
            }),
        })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// Orders places as a reader meets them.
pub(crate) fn reading_order(place: &Place) -> Option<(&str, usize, usize)> {
    place.as_ref().map(|at| (&*at.file, at.line, at.column))
}

/// The way from the root of a document to one of its nodes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct KeyPath(Vec<KeyStep>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum KeyStep {
    Key(String),
    Index(usize),
}

impl KeyPath {
    pub(crate) fn key(&self, key: &str) -> Self {
        self.then(KeyStep::Key(key.to_owned()))
    }

    pub(crate) fn index(&self, index: usize) -> Self {
        self.then(KeyStep::Index(index))
    }

    fn then(&self, step: KeyStep) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    pub(crate) fn steps(&self) -> &[KeyStep] {
        &self.0
    }

    pub(crate) fn is_below(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }

    /// Its parent, and its last step as the key of an [`Edit`](super::Edit).
    pub(crate) fn split_last(mut self) -> (Self, String) {
        let last = self.0.pop().map(|step| match step {
            KeyStep::Key(key) => key,
            KeyStep::Index(index) => index.to_string(),
        });
        (self, last.unwrap_or_default())
    }

    /// The path as a JSON Pointer (RFC 6901).
    pub(crate) fn pointer(&self) -> String {
        self.0
            .iter()
            .map(|step| match step {
                KeyStep::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
                KeyStep::Index(index) => format!("/{index}"),
            })
            .collect()
    }
}

/// As the API server writes it: `spec.metrics[0].type`.
impl fmt::Display for KeyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(depth, step)| match step {
                KeyStep::Key(key) if depth == 0 => f.write_str(key),
                KeyStep::Key(key) => write!(f, ".{key}"),
                KeyStep::Index(index) => write!(f, "[{index}]"),
            })
    }
}
