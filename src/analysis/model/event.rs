//! What a controller has recorded about an object.

use jiff::Timestamp;

use serde::{Deserialize, Serialize};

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
    pub(crate) fn is_of(&self, topic: Topic) -> bool {
        topic
            .reason()
            .map_or(self.is_warning, |reason| self.reason == reason)
    }

    pub(crate) fn quoted(&self) -> String {
        format!("{}: {}", self.reason, one_line(&self.message))
    }
}

/// The events that rules ask for. No event is of two topics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Topic {
    Warnings,
    /// An HPA has written a count.
    Rescales,
    /// KEDA has taken its target to the idle count.
    Idling,
    /// The VPA has evicted a pod to resize it.
    Evictions,
}

impl Topic {
    pub(crate) fn reason(self) -> Option<&'static str> {
        match self {
            Self::Warnings => None,
            Self::Rescales => Some("SuccessfulRescale"),
            Self::Idling => Some("KEDAScaleTargetDeactivated"),
            Self::Evictions => Some("EvictedPod"),
        }
    }

    pub(super) fn event_type(self) -> &'static str {
        if self == Self::Warnings {
            "Warning"
        } else {
            "Normal"
        }
    }
}
