//! What a controller has recorded about an object.

use jiff::Timestamp;

use super::{Direction, Meta, one_line};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Event {
    pub(crate) meta: Meta,
    /// The kind and name of that object.
    pub(crate) about: (String, String),
    pub(crate) is_warning: bool,
    pub(crate) reason: String,
    pub(crate) message: String,
    /// How often it happened, from the first time to the last.
    pub(crate) count: i64,
    pub(crate) first: Option<Timestamp>,
    pub(crate) last: Option<Timestamp>,
    pub(crate) rescale: Option<Rescale>,
}

/// An HPA's word that it has written a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rescale {
    pub(crate) size: i64,
    /// `None` where it gives no reason.
    pub(crate) direction: Option<Direction>,
    /// Whether the event stands for rescales to many sizes, of which this is the last.
    pub(crate) is_combined: bool,
}

impl Event {
    pub(crate) fn quoted(&self) -> String {
        format!("{}: {}", self.reason, one_line(&self.message))
    }
}
