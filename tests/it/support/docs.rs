//! Sound documents, for tests to spoil in one place each. `id` is both the namespace and the
//! first word of the group, so that tests do not meet on a shared control plane.

use serde_json::{Value, json};

pub const VERSION: &str = "/spec/versions/0";
pub const SCALE: &str = "/spec/versions/0/subresources/scale";
pub const SPEC: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/spec";
pub const STATUS: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/status";

pub trait With: Sized {
    /// Sets what a JSON Pointer names, making the way as needed. A null removes it.
    fn with(self, pointer: &str, value: impl Into<Value>) -> Self;

    fn under(self, base: &str, rest: &str, value: impl Into<Value>) -> Self {
        self.with(&format!("{base}/{rest}"), value)
    }
}

impl With for Value {
    fn with(mut self, pointer: &str, value: impl Into<Value>) -> Self {
        let keys: Vec<String> = pointer
            .split('/')
            .skip(1)
            .map(|key| key.replace("~1", "/"))
            .collect();
        let (last, way) = keys.split_last().unwrap();
        let parent = way.iter().fold(&mut self, |here, key| {
            if here.is_array() {
                &mut here[key.parse::<usize>().unwrap()]
            } else {
                &mut here[key]
            }
        });
        match (value.into(), parent) {
            (value, Value::Array(members)) => members.push(value),
            (Value::Null, parent) => drop(parent.as_object_mut().map(|it| it.remove(last))),
            (value, parent) => parent[last] = value,
        }
        self
    }
}

pub fn stream(documents: &[Value]) -> String {
    documents
        .iter()
        .map(|document| format!("---\n{}", serde_saphyr::to_string(document).unwrap()))
        .collect()
}

pub fn parse(yaml: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(yaml).unwrap()
}

pub fn type_name(id: &str) -> String {
    format!("shards.{id}.example.com")
}

pub fn object(fields: Value) -> Value {
    json!({"type": "object", "properties": fields})
}

pub fn of_type(name: &str) -> Value {
    json!({"type": name})
}

pub fn open() -> Value {
    json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

pub fn crd(id: &str) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": type_name(id)},
        "spec": {
            "group": format!("{id}.example.com"), "scope": "Namespaced",
            "names": {"kind": "Shard", "plural": "shards"},
            "versions": [{
                "name": "v1", "served": true, "storage": true,
                "subresources": {"status": {}, "scale": {
                    "specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas", "labelSelectorPath": ".status.selector",
                }},
                "schema": {"openAPIV3Schema": object(json!({
                    "spec": object(json!({"replicas": of_type("integer")})),
                    "status": object(json!({"replicas": of_type("integer"), "selector": of_type("string")})),
                }))},
            }],
        },
    })
}

/// A copy of the sound version under another name, to add with `with("/spec/versions/-", ..)`.
pub fn version(name: &str) -> Value {
    crd("")["spec"]["versions"][0]
        .clone()
        .with("/name", name)
        .with("/storage", false)
}

fn namespaced(id: &str, api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": id}, "spec": spec})
}

pub fn reference(id: &str) -> Value {
    json!({"apiVersion": format!("{id}.example.com/v1"), "kind": "Shard", "name": "a"})
}

pub fn to_deployment(name: &str) -> Value {
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": name})
}

pub fn owned_by(owner: Value) -> Value {
    json!([owner.with("/controller", true).with("/uid", "of-the-owner")])
}

pub fn shard(id: &str) -> Value {
    namespaced(
        id,
        &format!("{id}.example.com/v1"),
        "Shard",
        "a",
        json!({"replicas": 2}),
    )
    .with("/status", json!({"replicas": 2, "selector": "app=a"}))
}

pub fn hpa(id: &str) -> Value {
    namespaced(
        id,
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
        "a",
        json!({"scaleTargetRef": reference(id), "minReplicas": 1, "maxReplicas": 10}),
    )
}

pub fn scaled_object(id: &str) -> Value {
    let hours = json!({"timezone": "UTC", "start": "0 8 * * *", "end": "0 18 * * *", "desiredReplicas": "3"});
    let triggers = json!([{"type": "cron", "metadata": hours}]);
    namespaced(
        id,
        "keda.sh/v1alpha1",
        "ScaledObject",
        "a",
        json!({"scaleTargetRef": reference(id), "triggers": triggers}),
    )
}

pub fn vpa(id: &str) -> Value {
    namespaced(
        id,
        "autoscaling.k8s.io/v1",
        "VerticalPodAutoscaler",
        "a",
        json!({"targetRef": reference(id)}),
    )
}

pub fn pdb(id: &str) -> Value {
    namespaced(
        id,
        "policy/v1",
        "PodDisruptionBudget",
        "a",
        json!({"maxUnavailable": 1, "selector": {"matchLabels": {"app": "a"}}}),
    )
}

fn pod_spec() -> Value {
    json!({"containers": [{"name": "main", "image": "none", "resources": {"requests": {"cpu": "100m"}}}]})
}

pub fn pod(id: &str, number: usize) -> Value {
    namespaced(id, "v1", "Pod", &format!("a-{number}"), pod_spec())
        .with("/metadata/labels/app", "a")
        .with("/metadata/ownerReferences", owned_by(reference(id)))
        .with(
            "/status",
            json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}),
        )
}

pub fn deployment(id: &str, name: &str) -> Value {
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod_spec()});
    namespaced(
        id,
        "apps/v1",
        "Deployment",
        name,
        json!({"selector": {"matchLabels": {"app": name}}, "template": template}),
    )
}

/// A CRD that stands in for an add-on's own, so that its objects can be stored.
pub fn add_on(group: &str, version: &str, kind: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    crd("")
        .with("/metadata", json!({"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved"}}))
        .with("/spec/group", group)
        .with("/spec/names", json!({"kind": kind, "plural": plural}))
        .with("/spec/versions", json!([{"name": version, "served": true, "storage": true, "schema": {"openAPIV3Schema": open()}}]))
}

/// The time that many seconds ago.
pub fn ago(seconds: i64) -> String {
    let time = jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() - seconds);
    time.unwrap().to_string()
}

/// The status of a pod that started an hour ago, and has been ready or not for these seconds.
pub fn running(is_ready: bool, since: i64) -> Value {
    let status = if is_ready { "True" } else { "False" };
    let ready = json!({"type": "Ready", "status": status, "lastTransitionTime": ago(since)});
    json!({"phase": "Running", "startTime": ago(3600), "conditions": [ready]})
}
