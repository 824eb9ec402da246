//! Slips of the kind that people make in a manifest.

use serde_json::{Value, json};

use crate::support::random::Random;

/// Keys that are right in some other place or version.
const KEYS: &str = "minAvailable maxUnavailable minReplicas replicas behavior metrics scaleDown policies \
    tolerance targetCPUUtilizationPercentage targetAverageUtilization targetAverageValue metricName \
    averageUtilization averageValue value values resource pods external container selector matchLabels \
    generateName";

fn any_value(random: &mut Random) -> Value {
    let values = json!([
        null, true, -1, 0, 1, 2, 11, 101, 1801, 3601, 3_000_000_000_u64, 0.5,
        "", " ", "0", "1", "10", "-1", "0%", "25%", "101%", "1.5%", "80 %", "500m", "1Gi", "1GB", "1e3", "five",
        "cpu", "Cpu", "memory", "Resource", "resource", "Pods", "External", "Object", "Utilization",
        "AverageValue", "Value", "Percent", "Min", "max", "Exists", "NotIn", "Equals", "IfHealthyBudget",
        "v1", "apps", "apps/v1", "apps/v1/x", "/v1", "a.b", "a_b", "a b", "-a", "Web", "..", "a".repeat(64),
        [], {}, ["a"], [{}], [null], {"a": "b"}, {"a": 1}
    ]);
    random.one_of(values.as_array().unwrap())
}

/// The JSON Pointer of each node below this one.
fn pointers(node: &Value, own: &str) -> Vec<String> {
    let children = match node {
        Value::Object(fields) => {
            Vec::from_iter(fields.iter().map(|(key, it)| (key.replace('/', "~1"), it)))
        }
        Value::Array(items) => Vec::from_iter(
            items
                .iter()
                .enumerate()
                .map(|(at, it)| (at.to_string(), it)),
        ),
        _ => Vec::new(),
    };
    let below = children.into_iter().flat_map(|(step, child)| {
        let pointer = format!("{own}/{step}");
        [pointers(child, &pointer), vec![pointer]].concat()
    });
    below.collect()
}

/// Takes the node out, and gives its key.
fn take(document: &mut Value, pointer: &str) -> (String, Value) {
    let (parent, step) = pointer.rsplit_once('/').unwrap();
    let key = step.replace("~1", "/");
    let value = match document.pointer_mut(parent).unwrap() {
        Value::Array(items) => items.remove(key.parse().unwrap()),
        parent => parent.as_object_mut().unwrap().remove(&key).unwrap(),
    };
    (key, value)
}

/// Sets a key of some mapping, unless it is there already.
fn put_somewhere(document: &mut Value, key: String, value: Value, random: &mut Random) {
    let mut mappings = pointers(document, "");
    mappings.retain(|it| document.pointer(it).unwrap().is_object());
    mappings.push(String::new());
    let holder = document.pointer_mut(&random.one_of(&mappings)).unwrap();
    holder.as_object_mut().unwrap().entry(key).or_insert(value);
}

fn misspelt(key: &str, random: &mut Random) -> String {
    match random.within(1..=3) {
        1 => key.to_lowercase(),
        2 => format!("{key}s"),
        _ => key[..key.len() - 1].to_owned(),
    }
}

/// Changes, drops, misspells, misplaces or adds one field. What addresses the request stays.
pub fn spoil(document: &mut Value, random: &mut Random) {
    let mut all = pointers(document, "");
    all.retain(|it| !["/apiVersion", "/kind", "/metadata"].contains(&it.as_str()));
    if all.is_empty() {
        return;
    }
    let pointer = random.one_of(&all);
    let node = document.pointer_mut(&pointer).unwrap();
    match random.within(1..=12) {
        1..=5 => *node = any_value(random),
        6 => {
            *node = match node.take() {
                Value::Array(items) => items.into_iter().next().unwrap_or_default(),
                Value::Number(number) => number.to_string().into(),
                other => json!([other]),
            }
        }
        7..=8 => drop(take(document, &pointer)),
        9 => {
            let (key, value) = take(document, &pointer);
            let parent = document.pointer_mut(pointer.rsplit_once('/').unwrap().0);
            if let Some(Value::Object(fields)) = parent {
                fields.insert(misspelt(&key, random), value);
            }
        }
        10 => {
            let (key, value) = take(document, &pointer);
            put_somewhere(document, key, value, random);
        }
        _ => {
            let key = random.one_of(&Vec::from_iter(KEYS.split_whitespace()));
            put_somewhere(document, key.to_owned(), any_value(random), random);
        }
    }
}
