//! Finds where an operator says that it waits for something that no sandbox has, such as a
//! database in a pod that does not really run.

use serde_json::Value;

use super::test_object::TestObject;
use crate::analysis::decode::Node;
use crate::analysis::model::{GroupKind, Resource};
use crate::cluster::ApiError;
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

/// A sentence that quotes the object's status, its events or the log of the present step.
pub(super) async fn find(of: &TestObject<'_>) -> Result<Option<String>, ApiError> {
    let (scene, target) = (of.scene, &of.follower.target);
    let mut lines = scene.log.since(of.mark);
    lines.retain(|line| !scene.has_several_subjects || line.contains(&target.key.name));
    let object = target.read().await?;
    let uid = object.string_at(&["metadata", "uid"]);
    let its_own = format!("type=Warning,involvedObject.uid={uid}");
    let events = Resource::namespaced(GroupKind::new("", "Event"), "v1", "events");
    let (events, query) = (target.beside(events), [("fieldSelector", &*its_own)]);
    let message = |event: &Value| Some(event.string_at(&["message"]));
    let events = target.connection.list(&events, &query, message).await?;

    let places = [
        ("its status", texts(&object["status"])),
        ("an event", events.items),
        ("its log", lines),
    ];
    Ok(places.iter().find_map(|(place, texts)| {
        let text = Log::excerpt(&scene.log.secrets().mask(texts.iter().rfind(|it| is_one(it))?));
        Some(format!(
            "The operator may wait for something that does not run in a sandbox: {place} says {text:?}"
        ))
    }))
}

fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(members) => members.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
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
