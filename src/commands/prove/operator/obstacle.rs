//! Tells an operator that waits for something that no sandbox has, such as a database in a pod that
//! does not really run, from one that does not follow.

use std::collections::HashSet;

use serde_json::Value;

use super::plan::name;
use super::test_object::TestObject;
use super::{Error, complaints};
use crate::analysis::decode::{self, Node};
use crate::sandbox::{Callee, CalleeKind, Log, Progress};

/// As Go, Python, Java and Rust word them, in lower case.
const UNANSWERED: [&str; 19] = [
    "connection refused",
    "connectionrefused",
    "econnrefused",
    "connection reset",
    "cannot connect",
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
    "no address associated",
    "nodename nor servname",
];
const WAITING: [&str; 2] = ["waiting for", "waitingfor"];
/// What every operator waits for while it starts.
const ROUTINE: [&str; 3] = ["cache", "leader", "informer"];
/// The ways to a pod or a Service through the API server.
const SUBRESOURCES: [&str; 5] = ["proxy", "exec", "attach", "portforward", "log"];

fn is_unanswered(text: &str) -> bool {
    let text = text.to_lowercase();
    UNANSWERED.iter().any(|sign| text.contains(sign))
}

fn is_one(text: &str) -> bool {
    let lower = text.to_lowercase();
    let has = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
    is_unanswered(text) || has(&WAITING) && !has(&ROUTINE)
}

/// One of the object's pods or Services, and what a log may call it.
struct Endpoint {
    callee: Callee,
    address: Option<String>,
}

impl TestObject<'_> {
    /// The evidence of an obstacle in the present step, as a clause.
    pub(super) async fn obstacle(&self) -> Result<Option<String>, Error> {
        let endpoints = self.endpoints().await?;
        if let Some(call) = self.call_on(&endpoints)? {
            return Ok(Some(call));
        }
        let log = self.scene.log;
        let (earlier, mut lines) = (
            log.between(self.scene.log_start, self.began.log),
            log.since(self.began.log),
        );
        let names_one = |line: &str| {
            let mut names = (endpoints.iter().map(|it| &it.callee.name)).chain([&self
                .follower
                .target
                .key
                .name]);
            names.any(|name| complaints::mentions(line, name))
                && self.may_be_about_its_namespace(line)
        };
        let has_address = |line: &str| {
            let mut addresses = endpoints.iter().flat_map(|it| &it.address);
            addresses.any(|address| complaints::mentions(line, address))
        };
        lines.retain(|line| names_one(line) || has_address(line));
        let earlier = earlier.iter().filter(|line| is_one(line));
        let earlier = HashSet::<String>::from_iter(earlier.map(|line| complaints::key(line)));
        // A failed call on its address is evidence however often it has failed before.
        let is_evidence = |text: &&String| {
            let key = complaints::key(text);
            is_one(text) && !earlier.contains(&key) && !self.began.complaints.contains(&key)
                || is_unanswered(text) && has_address(text)
        };
        let places = [
            ("its status or an event", self.own_complaints().await?),
            ("its log", lines),
        ];
        Ok(places.iter().find_map(|(place, texts)| {
            let text = Log::excerpt(&log.secrets().mask(texts.iter().rfind(is_evidence)?));
            Some(format!("{place} says {text:?}"))
        }))
    }

    /// The texts of its status and its warning events that may show an obstacle.
    pub(super) async fn own_complaints(&self) -> Result<Vec<String>, Error> {
        let object = self.follower.target.read().await?;
        let its_own = self.warnings().await?.into_iter();
        let its_own = its_own.filter(|it| it["involvedObject"]["uid"] == object["metadata"]["uid"]);
        let mut all = texts(&object["status"]);
        all.extend(its_own.map(|event| (&event).string_at(&["message"])));
        all.retain(|text| is_one(text));
        Ok(all)
    }

    fn call_on(&self, endpoints: &[Endpoint]) -> Result<Option<String>, Error> {
        let named = |callee: &Callee| match callee.kind {
            CalleeKind::Pod => format!("the pod {}", callee.name),
            CalleeKind::Service => format!("the Service {}", callee.name),
        };
        let mut direct = self.scene.calls.since(self.began.time).into_iter();
        let direct = direct.find(|(callee, _)| endpoints.iter().any(|it| it.callee == *callee));
        if let Some((callee, port)) = direct {
            return Ok(Some(format!(
                "the operator called {} on port {port}",
                named(&callee)
            )));
        }
        let mut requests = self.scene.requests_since(self.began.requests)?.into_iter();
        Ok(requests.find_map(|(request, _)| {
            let object = request.object;
            let way = object
                .subresource
                .filter(|it| SUBRESOURCES.contains(&it.as_str()))?;
            // The name may come with a scheme and a port.
            let names = Vec::from_iter(object.name.as_deref()?.split(':'));
            let callee = endpoints.iter().map(|it| &it.callee).find(|it| {
                it.kind.resource().plural == object.resource
                    && object.namespace.as_ref() == Some(&it.namespace)
                    && names.contains(&it.name.as_str())
            })?;
            (request.progress == Progress::Received).then(|| {
                format!(
                    "the operator called {} through the API server ({way})",
                    named(callee)
                )
            })
        }))
    }

    /// Those in its namespace that were made for it, or for what it belongs to. Of the input's own
    /// Services, those that select such a pod.
    async fn endpoints(&self) -> Result<Vec<Endpoint>, Error> {
        let (target, mut found, mut labels) = (&self.follower.target, Vec::new(), Vec::new());
        for kind in CalleeKind::ALL {
            let listing = target.beside(kind.resource());
            let listed = target.connection.list(&listing, &[], |it| Some(it.clone()));
            for object in &listed.await?.items {
                let selector = decode::equal_to(decode::labels(object, &["spec", "selector"]));
                let selects_a_pod =
                    !selector.is_empty() && labels.iter().any(|it| selector.matches(it));
                let callee = kind.callee(object);
                if kind == CalleeKind::Pod {
                    labels.push(decode::labels(object, &["metadata", "labels"]));
                } else if !selects_a_pod && self.is_there_anyway(&callee) {
                    continue;
                }
                let address = kind.address(object).map(|it| it.to_string());
                found.push(Endpoint { callee, address });
            }
        }
        Ok(found)
    }

    fn is_there_anyway(&self, service: &Callee) -> bool {
        let mut of_input = self.scene.plan.objects.iter();
        service.name == "kubernetes"
            || of_input.any(|it| it.of.kind.is("", "Service") && name(&it.json) == service.name)
    }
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
