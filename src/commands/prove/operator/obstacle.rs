//! Finds where an operator says that it waits for something that no sandbox has, such as a
//! database in a pod that does not really run.

use serde_json::Value;

use crate::analysis::decode::Node;
use crate::analysis::model::{GroupKind, Resource, Secrets};
use crate::cluster::ApiError;
use crate::commands::follow::Target;
use crate::sandbox::Log;

/// As Go, Python, Java and Rust word them, in lower case.
const UNANSWERED: [&str; 17] = [
    "connection refused",
    "connectionrefused",
    "econnrefused",
    "no such host",
    "dial tcp",
    "dial udp",
    "i/o timeout",
    "timed out",
    "name or service not known",
    "name resolution",
    "unknownhostexception",
    "failed to lookup address",
    "unreachable",
    "error dialing backend",
    "unable to upgrade connection",
    "waiting for",
    "waitingfor",
];

/// What every operator waits for while it starts.
const ROUTINE: [&str; 3] = ["cache", "leader", "informer"];

fn is_one(text: &str) -> bool {
    let text = text.to_lowercase();
    let is_routine = text.contains("waiting for") && ROUTINE.iter().any(|it| text.contains(it));
    UNANSWERED.iter().any(|sign| text.contains(sign)) && !is_routine
}

/// In the operator's own words, from the object's status, its events or these lines of the log.
pub(super) async fn find(
    target: &Target<'_>,
    log: &[String],
    secrets: &Secrets,
) -> Result<Option<String>, ApiError> {
    let object = target.read().await?;
    let events = target.beside(Resource::namespaced(
        GroupKind::new("", "Event"),
        "v1",
        "events",
    ));
    let its_own = format!(
        "type=Warning,involvedObject.uid={}",
        object.string_at(&["metadata", "uid"])
    );
    let query = [("fieldSelector", its_own.as_str())];
    let events = target
        .connection
        .list(&events, &query, |it| Some(it.string_at(&["message"])))
        .await?;

    let of_status = texts(&object["status"])
        .into_iter()
        .map(|text| ("its status", text));
    let of_events = events.items.iter().map(|text| ("an event", text.as_str()));
    let of_log = log.iter().map(|line| ("its log", line.as_str()));
    let found = of_log
        .chain(of_events)
        .chain(of_status)
        .rfind(|(_, text)| is_one(text));
    Ok(found.map(|(place, text)| format!("{place} says {:?}", Log::excerpt(&secrets.mask(text)))))
}

fn texts(value: &Value) -> Vec<&str> {
    let below = value
        .entries()
        .into_iter()
        .map(|(_, it)| it)
        .chain(value.items());
    value
        .as_str()
        .into_iter()
        .chain(below.flat_map(texts))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unanswered_call_is_an_obstacle_and_the_usual_start_is_none() {
        assert!(is_one(
            "dial tcp 127.2.0.1:5432: connect: connection refused"
        ));
        assert!(is_one("[Errno 111] Connection refused"));
        assert!(is_one("WaitingForQuorum"));
        assert!(!is_one("Waiting for caches to sync"));
        assert!(!is_one(
            "Operation cannot be fulfilled: the object has been modified"
        ));
    }
}
