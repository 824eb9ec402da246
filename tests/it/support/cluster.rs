//! Puts documents into a control plane.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::docs::With;
use super::plane::{Plane, wait_for};
use super::run::text;

/// The URL path of a document's collection.
pub fn collection(document: &Value) -> String {
    let (api_version, kind) = (
        text(&document["apiVersion"]),
        text(&document["kind"]).to_lowercase(),
    );
    let root = if api_version.contains('/') {
        "apis"
    } else {
        "api"
    };
    let namespace = document["metadata"]["namespace"]
        .as_str()
        .map(|name| format!("/namespaces/{name}"))
        .unwrap_or_default();
    let plural = match kind.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if kind.ends_with('s') => format!("{kind}es"),
        None => format!("{kind}s"),
    };
    format!("/{root}/{api_version}{namespace}/{plural}")
}

pub fn address(document: &Value) -> String {
    format!(
        "{}/{}",
        collection(document),
        text(&document["metadata"]["name"])
    )
}

impl Plane {
    pub fn fetch(&self, path: &str) -> (u16, Value) {
        self.request("GET", path, "", None)
    }

    pub fn post(&self, document: &Value) -> (u16, Value) {
        self.request(
            "POST",
            &collection(document),
            "application/json",
            Some(document),
        )
    }

    pub fn merge(&self, path: &str, patch: Value) -> (u16, Value) {
        self.request("PATCH", path, "application/merge-patch+json", Some(&patch))
    }

    /// The document as it is now stored.
    pub fn stored(&self, document: &Value) -> Value {
        self.fetch(&address(document)).1
    }

    pub fn await_served(&self, crd: &Value) {
        let spec = &crd["spec"];
        for version in spec["versions"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|version| version["served"] == true)
        {
            let (group, version) = (text(&spec["group"]), text(&version["name"]));
            wait_for("a CRD to be served", || {
                (self.fetch(&format!("/apis/{group}/{version}")).0 == 200).then_some(())
            });
            wait_for("a CRD to be listed", || {
                (self
                    .fetch(&format!(
                        "/apis/{group}/{version}/{}?limit=1",
                        text(&spec["names"]["plural"])
                    ))
                    .0
                    == 200)
                    .then_some(())
            });
        }
    }

    /// Creates the documents in order, with their namespaces, their owners' real UIDs and their status.
    pub fn install(&self, documents: &[Value]) {
        let mut uids = HashMap::new();
        for document in documents {
            let mut document = document.clone();
            if let Some(namespace) = document["metadata"]["namespace"].as_str() {
                self.post(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}));
            }
            let key = |kind: &Value, name: &Value| format!("{kind}/{name}");
            if let Some(owner) = document.pointer_mut("/metadata/ownerReferences/0") {
                owner["uid"] = uids
                    .get(&key(&owner["kind"], &owner["name"]))
                    .cloned()
                    .unwrap_or(owner["uid"].take());
            }
            let (code, created) = self.post(&document);
            assert_eq!(code, 201, "{document}: {created}");
            uids.insert(
                key(&document["kind"], &document["metadata"]["name"]),
                created["metadata"]["uid"].clone(),
            );
            if document["kind"] == "CustomResourceDefinition" {
                self.await_served(&document);
            } else if !document["status"].is_null() {
                // With no status subresource, creation has stored the status already.
                let (code, answer) = self.merge(
                    &format!("{}/status", address(&document)),
                    json!({"status": document["status"]}),
                );
                assert!(matches!(code, 200 | 404), "{document}: {answer}");
            }
        }
    }

    /// Makes a user with these RBAC rules, and waits until the last of them holds.
    pub fn grant(&self, user: &str, rules: Value) {
        let rbac = |kind| json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": kind, "metadata": {"name": user}});
        let binding = rbac("ClusterRoleBinding")
            .with("/roleRef", json!({"kind": "ClusterRole", "name": user}));
        let last = rules.as_array().unwrap().last().unwrap().clone();
        self.install(&[
            rbac("ClusterRole").with("/rules", rules),
            binding.with("/subjects", json!([{"kind": "User", "name": user}])),
        ]);
        let (resource, subresource) = text(&last["resources"][0])
            .split_once('/')
            .unwrap_or((text(&last["resources"][0]), ""));
        let attributes = json!({"verb": last["verbs"][0], "group": last["apiGroups"][0], "resource": resource, "subresource": subresource});
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": {"user": user, "resourceAttributes": attributes}});
        wait_for("a role to take effect", || {
            (self.post(&review).1["status"]["allowed"] == true).then_some(())
        });
    }

    /// "STATUS REASON" of one condition of a stored object.
    pub fn condition(&self, document: &Value, kind: &str) -> Option<String> {
        let stored = self.stored(document);
        let found = stored["status"]["conditions"]
            .as_array()?
            .iter()
            .find(|condition| condition["type"] == kind)?;
        Some(format!(
            "{} {}",
            text(&found["status"]),
            text(&found["reason"])
        ))
    }
}

pub fn rule(group: &str, resources: &[&str], verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
}
