//! What of a CRD goes into the sandbox.
//!
//! Each served version is installed as a copy in a group of its own. So two definitions of one
//! CRD do not collide, and the HPA, which only ever uses a CRD's preferred version, can be
//! attached to each version in turn.

use serde_json::{Value, json};

use crate::analysis::decode::Node;
use crate::analysis::model::{GroupKind, Resource};
use crate::commands::prove::sample::fresh_metadata;

/// The keywords that refuse values without changing which fields are kept, or their types.
const VALUE_CONSTRAINTS: [&str; 24] = [
    "allOf",
    "anyOf",
    "enum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "format",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "not",
    "oneOf",
    "pattern",
    "required",
    "uniqueItems",
    "x-kubernetes-list-map-keys",
    "x-kubernetes-list-type",
    "x-kubernetes-map-type",
    "x-kubernetes-validations",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Constraints {
    Kept,
    Relaxed,
}

/// One version of a CRD that the server has accepted.
pub(super) struct TestCrd {
    pub(super) definition: Value,
    /// What was put before the CRD's own group.
    pub(super) prefix: String,
}

/// The CRD as it could be created anew, without its conversion webhook.
pub(crate) fn self_contained(document: &Value) -> Value {
    let mut spec = document["spec"].as_object().cloned().unwrap_or_default();
    if has_webhook(document) {
        spec.remove("conversion");
    }
    let (version, metadata) = (&document["apiVersion"], fresh_metadata(document));
    json!({"apiVersion": version, "kind": document["kind"], "metadata": metadata, "spec": spec})
}

pub(crate) fn has_webhook(document: &Value) -> bool {
    document["spec"]["conversion"]["strategy"] == "Webhook"
}

/// The other version whose schema also prunes what is written in this one.
pub(super) fn stored_as<'d>(document: &'d Value, name: &str) -> Option<&'d str> {
    let storage = versions(document).find(|version| version["storage"] == true)?;
    let storage = storage["name"].as_str()?;
    // A webhook would map the fields instead.
    (storage != name && !has_webhook(document)).then_some(storage)
}

fn versions(document: &Value) -> impl Iterator<Item = &Value> {
    document.items_at(&["spec", "versions"]).into_iter()
}

impl TestCrd {
    pub(super) fn new(document: &Value, name: &str, id: usize, constraints: Constraints) -> Self {
        let mut kept = Vec::new();
        let storage = stored_as(document, name).unwrap_or(name);
        for version in versions(document) {
            let (is_proved, is_stored) = (version["name"] == name, version["name"] == storage);
            if !is_proved && !is_stored {
                continue;
            }
            let mut schema = version["schema"]["openAPIV3Schema"].clone();
            strip(&mut schema, &["description"]);
            if constraints == Constraints::Relaxed {
                strip(&mut schema, &VALUE_CONSTRAINTS);
            }
            kept.push(json!({
                "name": version["name"],
                "served": is_proved,
                "storage": is_stored,
                "subresources": version["subresources"],
                "schema": {"openAPIV3Schema": schema},
            }));
        }

        let spec = &document["spec"];
        let prefix = match constraints {
            Constraints::Kept => format!("copy{id}."),
            Constraints::Relaxed => format!("relaxed{id}."),
        };
        let group = format!("{prefix}{}", spec["group"].as_str().unwrap_or_default());
        let plural = spec["names"]["plural"].as_str().unwrap_or_default();
        let definition = json!({
            "apiVersion": document["apiVersion"],
            "kind": document["kind"],
            // A group under k8s.io needs its approval annotation.
            "metadata": {
                "name": format!("{plural}.{group}"),
                "annotations": document["metadata"]["annotations"],
            },
            "spec": {"group": group, "scope": spec["scope"], "names": spec["names"], "versions": kept},
        });
        Self { definition, prefix }
    }

    pub(super) fn resource(&self) -> Resource {
        let spec = &self.definition["spec"];
        let name = |key| spec.string_at(&["names", key]);
        Resource {
            kind: GroupKind::new(&spec.string_at(&["group"]), &name("kind")),
            version: self.version().string_at(&["name"]),
            plural: name("plural"),
            namespaced: spec["scope"] != "Cluster",
            ..Resource::default()
        }
    }

    /// The version that it serves.
    pub(super) fn version(&self) -> &Value {
        let served = versions(&self.definition).find(|version| version["served"] == true);
        served.unwrap_or(&Value::Null)
    }
}

/// Removes keywords from a schema and all below it, and spares fields that are named like them.
fn strip(schema: &mut Value, keywords: &[&str]) {
    let Value::Object(node) = schema else {
        return;
    };
    node.retain(|keyword, _| !keywords.contains(&keyword.as_str()));
    for (keyword, child) in node {
        match (keyword.as_str(), child) {
            ("properties", Value::Object(fields)) => {
                fields.values_mut().for_each(|field| strip(field, keywords));
            }
            ("items" | "additionalProperties", child) => strip(child, keywords),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relaxing_spares_a_field_that_is_named_like_a_constraint() {
        let mut schema = json!({
            "required": ["minimum"],
            "properties": {"minimum": {"type": "integer", "minimum": 3, "default": 4}},
        });
        strip(&mut schema, &VALUE_CONSTRAINTS);
        let relaxed = json!({"properties": {"minimum": {"type": "integer", "default": 4}}});
        assert_eq!(schema, relaxed);
    }
}
