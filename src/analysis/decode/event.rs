//! Events, as the core API serves them.

use super::Node;
use crate::analysis::model::{Direction, Event, Meta, Rescale};

pub(super) fn event<'a>(node: impl Node<'a>, meta: Meta) -> Event {
    // Newer recorders keep a series in place of a count and two times.
    let first = node
        .time_at(&["firstTimestamp"])
        .or(node.time_at(&["eventTime"]));
    let (reason, message) = (node.string_at(&["reason"]), node.message());
    Event {
        meta,
        rescale: rescale(&message).filter(|_| reason == "SuccessfulRescale"),
        about: (
            node.string_at(&["involvedObject", "kind"]),
            node.string_at(&["involvedObject", "name"]),
        ),
        is_warning: node.text_at(&["type"]) == Some("Warning"),
        reason,
        message,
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

/// Reads "New size: 4; reason: All metrics below target".
fn rescale(message: &str) -> Option<Rescale> {
    let (before, rest) = message.split_once("New size: ")?;
    let (size, reason) = rest.split_once(';').unwrap_or((rest, ""));
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| reason.contains(phrase));
    let is_up = says(&["above target", "below Spec.MinReplicas", "greater than 0"]);
    let is_down = says(&["below target", "above Spec.MaxReplicas"]);
    Some(Rescale {
        size: size.parse().ok()?,
        direction: is_up
            .then_some(Direction::Up)
            .or(is_down.then_some(Direction::Down)),
        is_combined: before.contains("combined from similar events"),
    })
}
