//! Events, as the core API serves them.

use super::Node;
use crate::analysis::model::{Event, Meta};

pub(super) fn event<'a>(node: impl Node<'a>, meta: Meta) -> Event {
    // Newer recorders keep a series in place of a count and two times.
    let first = node
        .time_at(&["firstTimestamp"])
        .or(node.time_at(&["eventTime"]));
    Event {
        meta,
        about: (
            node.string_at(&["involvedObject", "kind"]),
            node.string_at(&["involvedObject", "name"]),
        ),
        is_warning: node.text_at(&["type"]) == Some("Warning"),
        reason: node.string_at(&["reason"]),
        message: node.message(),
        count: node
            .count_at(&["series", "count"])
            .or(node.count_at(&["count"]))
            .unwrap_or(1),
        first,
        last: node
            .time_at(&["series", "lastObservedTime"])
            .or(node.time_at(&["lastTimestamp"]))
            .or(first),
    }
}
