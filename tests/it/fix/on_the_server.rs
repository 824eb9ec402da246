//! What `check` says of schemas, and what `fix --unsafe` makes of them, before a real API server.

use serde_json::{Value, json};

use super::fixed;
use crate::support::cluster::collection;
use crate::support::docs::*;
use crate::support::plane::Plane;
use crate::support::run::check;

const ROOT: &str = "/spec/versions/0/schema/openAPIV3Schema";

/// In a dry run, and with unknown keys dropped.
fn refusal(document: &Value) -> Option<Value> {
    let path = format!("{}?dryRun=All", collection(document));
    let (code, answer) = Plane::shared().request("POST", &path, "application/json", Some(document));
    (code != 201).then(|| answer["message"].clone())
}

fn at_the_root() -> Value {
    let spec = json!({"required": ["spec"]});
    json!({
        "anyOf": [spec], "oneOf": [spec], "allOf": [spec], "not": {"required": ["other"]}, "enum": [{}], "default": {},
        "minProperties": 1, "maxProperties": 9, "x-kubernetes-map-type": "atomic", "x-kubernetes-embedded-resource": true,
        "required": ["spec"], "title": "a", "x-kubernetes-preserve-unknown-fields": true,
        "x-kubernetes-validations": [{"rule": "has(self.spec)"}],
    })
}

#[test]
fn a_keyword_at_the_root_is_reported_exactly_when_the_server_refuses_it() {
    for (keyword, value) in at_the_root().as_object().unwrap() {
        let document = crd("rooted").under(ROOT, keyword, value.clone());
        let reported = !check(std::slice::from_ref(&document), "")
            .findings("crd-refused")
            .is_empty();
        assert_eq!(reported, refusal(&document).is_some(), "{keyword}");
    }
}

#[test]
fn no_unsafe_fix_makes_a_crd_that_the_server_refuses() {
    let no_status = || crd("unsafe").under(VERSION, "subresources/status", Value::Null);
    let mut cases = Vec::new();
    for (keyword, value) in at_the_root().as_object().unwrap() {
        let rooted = no_status().under(ROOT, keyword, value.clone());
        cases.extend([
            rooted
                .clone()
                .under(VERSION, "subresources/Status", json!({})),
            rooted,
        ]);
    }
    let embedded =
        object(json!({"spec": of_type("object")})).with("/x-kubernetes-embedded-resource", true);
    for parent in [
        of_type("object"),
        of_type("object").with("/additionalProperties", true),
        of_type("object").with("/additionalProperties", of_type("object")),
        of_type("object")
            .with("/default", json!({}))
            .with("/maxProperties", 0),
        object(json!({"a": of_type("string")})).with("/oneOf", json!([{"required": ["a"]}])),
        embedded
            .clone()
            .with("/properties/metadata", of_type("object")),
        embedded,
    ] {
        for path in [
            ".spec.it.count",
            ".spec.it.kind",
            ".spec.it.metadata.count",
            ".spec.it.on.1",
        ] {
            cases.push(
                crd("unsafe")
                    .under(SPEC, "properties/it", parent.clone())
                    .under(SCALE, "specReplicasPath", path),
            );
        }
    }
    cases.push(
        no_status()
            .under(ROOT, "properties/status", Value::Null)
            .under(SCALE, "labelSelectorPath", Value::Null),
    );
    let mut changed = 0;
    for before in cases.into_iter().filter(|case| refusal(case).is_none()) {
        let after = parse(&fixed(&stream(std::slice::from_ref(&before)), "--unsafe").0).remove(0);
        assert_eq!(refusal(&after), None, "{before}\n{after}");
        changed += usize::from(after != before);
    }
    assert!(changed >= 20, "{changed}");
}

#[test]
fn a_count_is_reported_exactly_when_the_server_refuses_it() {
    let count = |more: Value| object(json!({"replicas": more.with("/type", "integer")}));
    let cases = [
        (count(json!({"nullable": true, "default": 1})), Value::Null),
        (count(json!({"default": 1})), Value::Null),
        (open(), Value::Null),
        (
            count(json!({"allOf": [{"allOf": [{"maximum": 3}]}]})),
            json!(10),
        ),
        (
            count(json!({})).with(
                "/allOf",
                json!([{"properties": {"replicas": {"maximum": 3}}}]),
            ),
            json!(10),
        ),
        (
            count(json!({"anyOf": [{"enum": [1]}, {"minimum": 2, "maximum": 3}]})),
            json!(10),
        ),
        (
            count(json!({"anyOf": [{"maximum": 3}, {"minimum": 4}]})),
            json!(10),
        ),
    ];
    for (number, (spec, replicas)) in cases.into_iter().enumerate() {
        let id = &format!("nulls-{number}");
        let (definition, object) = (
            crd(id).with(SPEC, spec),
            shard(id).with("/spec", json!({"replicas": replicas})),
        );
        Plane::shared().install(&[definition.clone(), pdb(id)]);
        let alarms = check(&[definition, object.clone(), hpa(id)], "").alarms();
        let reported = alarms
            .iter()
            .any(|alarm| ["error scale-unreadable", "error bounds-conflict"].contains(&&**alarm));
        assert_eq!(reported, refusal(&object).is_some(), "{number}: {alarms:?}");
    }
}
