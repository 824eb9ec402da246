//! Things to watch.

use serde_json::{Value, json};

use crate::support::plane::{Plane, wait_for};

const JSON: &str = "application/json";
const MERGE: &str = "application/merge-patch+json";
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

#[track_caller]
fn send(plane: &Plane, method: &str, path: &str, content_type: &str, body: &Value) {
    let body = Some(body).filter(|body| !body.is_null());
    let (code, answer) = plane.request(method, path, content_type, body);
    assert!(code < 300, "{method} {path}: {answer}");
}

/// Creates an object once its type is served, and writes its status.
fn create(plane: &Plane, object: &Value) {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let collection = format!(
        "/{}/{}{}/{}s",
        if object["apiVersion"] == "v1" {
            "api"
        } else {
            "apis"
        },
        text(&object["apiVersion"]),
        (object["metadata"]["namespace"].as_str())
            .map_or(String::new(), |name| format!("/namespaces/{name}")),
        text(&object["kind"]).to_lowercase()
    );
    let (code, answer) = wait_for(&collection, || {
        Some(plane.request("POST", &collection, JSON, Some(object))).filter(|sent| sent.0 != 404)
    });
    assert_eq!(code, 201, "{answer}");
    if let Some(status) = object.get("status") {
        let path = format!("{collection}/{}/status", text(&object["metadata"]["name"]));
        let (code, answer) = plane.request("PATCH", &path, MERGE, Some(&json!({"status": status})));
        // With no status subresource, the creation has stored it.
        assert!(code == 200 || code == 404, "{answer}");
    }
}

fn create_namespace(plane: &Plane, name: &str) {
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    create(plane, &namespace);
}

/// Installs a file of `tests/fixtures/cases`.
pub fn case(plane: &Plane, name: &str) {
    let root = env!("CARGO_MANIFEST_DIR");
    let yaml = std::fs::read_to_string(format!("{root}/tests/fixtures/cases/{name}.yaml")).unwrap();
    create_namespace(plane, name);
    for object in serde_saphyr::from_multiple::<Value>(&yaml).unwrap() {
        create(plane, &object);
    }
}

/// The sound type `shards.NAME.example.com`, with its objects in the namespace `NAME`.
pub struct Shards<'p> {
    plane: &'p Plane,
    name: &'static str,
}

impl<'p> Shards<'p> {
    pub fn install(plane: &'p Plane, name: &'static str) -> Self {
        let yaml = include_str!("../../../examples/ok.yaml");
        let yaml = yaml.replace("ok.example.com", &format!("{name}.example.com"));
        let mut crd: Value = serde_saphyr::from_str(&yaml).unwrap();
        let root = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        root["properties"]["spec"]["properties"]["selector"] = json!({"type": "string"});
        create_namespace(plane, name);
        create(plane, &crd);
        Shards { plane, name }
    }

    fn definition(&self) -> String {
        format!("{CRDS}/shards.{}.example.com", self.name)
    }

    fn api_version(&self) -> String {
        format!("{}.example.com/v1", self.name)
    }

    fn object(&self, name: &str) -> String {
        let (api_version, namespace) = (self.api_version(), self.name);
        format!("/apis/{api_version}/namespaces/{namespace}/shards/{name}")
    }

    pub fn set_path(&self, key: &str, path: &str) {
        let pointer = format!("/spec/versions/0/subresources/scale/{key}");
        let patch = json!([{"op": "replace", "path": pointer, "value": path}]);
        let content_type = "application/json-patch+json";
        send(
            self.plane,
            "PATCH",
            &self.definition(),
            content_type,
            &patch,
        );
    }

    pub fn set_spec_path(&self, path: &str) {
        self.set_path("specReplicasPath", path);
    }

    pub fn uninstall(&self) {
        send(self.plane, "DELETE", &self.definition(), JSON, &Value::Null);
    }

    /// With no selector, it gets no status at all.
    pub fn create(&self, name: &str, selector: Option<&str>) {
        let mut shard = json!({
            "apiVersion": self.api_version(), "kind": "Shard",
            "metadata": {"name": name, "namespace": self.name},
            "spec": {"replicas": 2},
        });
        if let Some(selector) = selector {
            shard["status"] = json!({"replicas": 2, "selector": selector});
        }
        create(self.plane, &shard);
    }

    pub fn patch(&self, name: &str, patch: Value) {
        send(self.plane, "PATCH", &self.object(name), MERGE, &patch);
    }

    pub fn write_status(&self, name: &str, replicas: u32, selector: &str) {
        let patch = json!({"status": {"replicas": replicas, "selector": selector}});
        self.patch(&format!("{name}/status"), patch);
    }

    pub fn delete(&self, name: &str) {
        send(self.plane, "DELETE", &self.object(name), JSON, &Value::Null);
    }

    pub fn autoscale(&self, name: &str) {
        let target = json!({"apiVersion": self.api_version(), "kind": "Shard", "name": name});
        let hpa = json!({
            "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler",
            "metadata": {"name": name, "namespace": self.name},
            "spec": {"scaleTargetRef": target, "maxReplicas": 5},
        });
        create(self.plane, &hpa);
    }
}
