//! The schema walk against the real API server, on random schemas and paths.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Map, Value, json};

use crate::support::cluster::address;
use crate::support::docs::*;
use crate::support::plane::Plane;
use crate::support::run::{check, text};

const CRDS: usize = 12;
const VERSIONS: usize = 20;
/// No two are alike enough for a near miss, which round-trips and is broken all the same.
const NAMES: [&str; 4] = ["left", "right", "metadata", "labels"];

fn schema() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        5 => prop::sample::select(&["integer", "integer", "number", "string", "string", "boolean", "object"][..]).prop_map(of_type),
        1 => Just(json!({"x-kubernetes-int-or-string": true})),
        1 => Just(json!({"x-kubernetes-preserve-unknown-fields": true})),
        1 => Just(open()),
        1 => Just(open().with("/x-kubernetes-embedded-resource", true)),
        1 => any::<bool>().prop_map(|allowed| of_type("object").with("/additionalProperties", allowed)),
    ];
    leaf.prop_recursive(3, 12, 2, |inner| {
        let keeping = |schema: Value, keeps: bool| schema.with("/x-kubernetes-preserve-unknown-fields", keeps.then_some(true));
        prop_oneof![
            5 => (prop::collection::btree_map(prop::sample::select(&NAMES[..2]), inner.clone(), 1..3), prop::bool::weighted(0.3))
                .prop_map(move |(fields, keeps)| keeping(object(json!(fields)), keeps)),
            2 => (inner.clone(), prop::bool::weighted(0.3)).prop_map(move |(values, keeps)| keeping(of_type("object").with("/additionalProperties", values), keeps)),
            1 => inner.prop_map(|items| of_type("array").with("/items", items)),
        ]
    })
}

#[derive(Debug)]
struct Trial {
    version: String,
    key: &'static str,
    segments: Vec<&'static str>,
    schema: Value,
}

/// A version whose other two paths are sound, so that only one is on trial.
fn trial(runner: &mut TestRunner, number: usize) -> Trial {
    let (key, root) = [
        ("specReplicasPath", "spec"),
        ("statusReplicasPath", "status"),
        ("labelSelectorPath", "status"),
    ][number % 3];
    let schema = schema().new_tree(runner).unwrap().current();
    let mut segments = vec![root, "trial"];
    // Mostly follow the schema, so that the path gets deep into it.
    let mut here = &schema;
    for (stray, pick) in prop::collection::vec((prop::bool::weighted(0.15), 0..4usize), 0..5)
        .new_tree(runner)
        .unwrap()
        .current()
    {
        let declared: Vec<&str> = NAMES
            .into_iter()
            .filter(|name| here["properties"][name].is_object())
            .collect();
        if !stray
            && here["type"]
                .as_str()
                .is_some_and(|kind| !matches!(kind, "object" | "array"))
        {
            break;
        }
        let name = if stray || declared.is_empty() {
            NAMES[pick]
        } else {
            declared[pick % declared.len()]
        };
        here = here["properties"]
            .get(name)
            .unwrap_or(&here["additionalProperties"]);
        segments.push(name);
    }
    Trial {
        version: format!("v{}", number + 1),
        key,
        segments,
        schema,
    }
}

/// The value at the end of the path, with what an embedded resource on the way needs to be valid.
fn nested(schema: &Value, segments: &[&str], value: Value) -> Value {
    let Some((name, rest)) = segments.split_first() else {
        return value;
    };
    let mut fields = Map::from_iter([(
        (*name).to_owned(),
        nested(
            schema["properties"]
                .get(name)
                .unwrap_or(&schema["additionalProperties"]),
            rest,
            value,
        ),
    )]);
    if schema["x-kubernetes-embedded-resource"] == true {
        fields.extend([
            ("apiVersion".to_owned(), json!("v1")),
            ("kind".to_owned(), json!("Thing")),
        ]);
    }
    fields.into()
}

fn round_trips(plane: &Plane, id: &str, trial: &Trial) -> bool {
    let (value, shown_at) = match trial.key {
        "specReplicasPath" => (json!(7), "/spec/replicas"),
        "statusReplicasPath" => (json!(7), "/status/replicas"),
        _ => (json!("web"), "/status/selector"),
    };
    let object = shard(id)
        .with("/apiVersion", format!("{id}.example.com/{}", trial.version))
        .with(
            "/metadata",
            json!({"name": trial.version, "namespace": "default"}),
        )
        .with(
            &format!("/{}/trial", trial.segments[0]),
            nested(&trial.schema, &trial.segments[2..], value.clone()),
        );
    plane.post(&object).0 == 201
        && plane
            .fetch(&format!("{}/scale", address(&object)))
            .1
            .pointer(shown_at)
            == Some(&value)
}

#[test]
fn the_api_server_agrees_with_the_walk_on_whether_a_path_round_trips() {
    let (plane, mut runner) = (Plane::shared(), TestRunner::deterministic());
    let mut outcomes = Vec::new();
    for id in (0..CRDS).map(|number| format!("pruning-{number}")) {
        let trials: Vec<Trial> = (0..VERSIONS)
            .map(|number| trial(&mut runner, number))
            .collect();
        // The storage version keeps everything, so that only the version on trial prunes.
        let storage = json!({"name": "v0", "served": false, "storage": true, "schema": {"openAPIV3Schema": open()}});
        let versions = trials.iter().map(|trial| {
            version(&trial.version)
                .with("/subresources/status", Value::Null)
                .under(
                    "/subresources/scale",
                    trial.key,
                    format!(".{}", trial.segments.join(".")),
                )
                .with(
                    &format!(
                        "/schema/openAPIV3Schema/properties/{}/properties/trial",
                        trial.segments[0]
                    ),
                    trial.schema.clone(),
                )
        });
        let crd = [crd(&id).with(
            "/spec/versions",
            Value::from_iter(versions.chain([storage])),
        )];
        plane.install(&crd);
        let rows = check(&crd, "").list("types");
        for trial in &trials {
            let verdict = rows
                .iter()
                .find(|row| row["version"] == trial.version)
                .map(|row| text(&row["verdict"]))
                .unwrap();
            assert_eq!(
                verdict == "ok",
                round_trips(plane, &id, trial),
                "{verdict}: {:?} in {}",
                trial.segments,
                trial.schema
            );
            outcomes.push(verdict == "ok");
        }
        plane.request("DELETE", &address(&crd[0]), "", None);
    }
    let sound = outcomes.iter().filter(|&&sound| sound).count();
    assert!(
        sound > outcomes.len() / 5 && sound < outcomes.len() * 4 / 5,
        "{sound} of {} round-trip",
        outcomes.len()
    );
}
