//! A type to watch, and the changes that tests make to it.

use serde_json::{Value, json};

use crate::support::cluster::address;
use crate::support::docs::{SCALE, SPEC, With, crd, hpa, of_type, shard};
use crate::support::plane::Plane;

/// The sound type `shards.ID.example.com`, with its objects in the namespace `ID`.
pub struct Shards<'p> {
    plane: &'p Plane,
    id: &'static str,
}

impl<'p> Shards<'p> {
    pub fn install(plane: &'p Plane, id: &'static str) -> Self {
        plane.install(&[crd(id).under(SPEC, "properties/selector", of_type("string"))]);
        Shards { plane, id }
    }

    #[track_caller]
    fn send(&self, method: &str, path: &str, content_type: &str, body: Option<&Value>) {
        let (code, answer) = self.plane.request(method, path, content_type, body);
        assert_eq!(code, 200, "{method} {path}: {answer}");
    }

    fn object(&self, name: &str) -> Value {
        shard(self.id).with("/metadata/name", name)
    }

    pub fn set_path(&self, key: &str, path: &str) {
        let patch = json!([{"op": "replace", "path": format!("{SCALE}/{key}"), "value": path}]);
        let definition = address(&crd(self.id));
        self.send(
            "PATCH",
            &definition,
            "application/json-patch+json",
            Some(&patch),
        );
    }

    pub fn set_spec_path(&self, path: &str) {
        self.set_path("specReplicasPath", path);
    }

    pub fn uninstall(&self) {
        self.send("DELETE", &address(&crd(self.id)), "", None);
    }

    /// With no selector, it gets no status at all.
    pub fn create(&self, name: &str, selector: Option<&str>) {
        let status = selector.map(|selector| json!({"replicas": 2, "selector": selector}));
        self.plane
            .install(&[self.object(name).with("/status", status)]);
    }

    pub fn patch(&self, name: &str, patch: Value) {
        assert_eq!(self.plane.merge(&address(&self.object(name)), patch).0, 200);
    }

    pub fn write_status(&self, name: &str, replicas: u32, selector: &str) {
        let patch = json!({"status": {"replicas": replicas, "selector": selector}});
        self.patch(&format!("{name}/status"), patch);
    }

    pub fn delete(&self, name: &str) {
        self.send("DELETE", &address(&self.object(name)), "", None);
    }

    pub fn autoscale(&self, name: &str) {
        let hpa = hpa(self.id).with("/metadata/name", name);
        self.plane
            .install(&[hpa.with("/spec/scaleTargetRef/name", name)]);
    }
}
