//! Makes the smallest object that a schema's required fields, enums and bounds allow.
//!
//! It does not try to satisfy CEL rules. The API server is the judge of what comes out.

use regex::Regex;
use serde_json::{Map, Value, json};

use crate::analysis::model::FieldPath;

/// The most values and characters in one object, whatever `minItems` and `minLength` ask.
const BUDGET: usize = 100_000;

/// Strings of the shapes that patterns in CRDs usually ask for.
const SHAPES: [&str; 16] = [
    "sample",
    "1",
    "1s",
    "1Gi",
    "1.0.0",
    "v1.0.0",
    "v1",
    "example.com",
    "example.com/sample",
    "https://example.com/",
    "example.com/sample:1.0.0",
    "/sample",
    "Sample",
    "SAMPLE",
    "192.0.2.1",
    "* * * * *",
];

/// Adds to `value` what `schema` requires of it, and changes nothing that is there.
pub(super) fn complete(schema: &Value, value: &mut Value) {
    Maker { budget: BUDGET }.complete(schema, value);
}

pub(super) fn set(object: &mut Value, path: &FieldPath, value: Value) {
    let mut here = object;
    for key in path.segments() {
        if !here.is_object() {
            *here = json!({});
        }
        here = &mut here[key];
    }
    *here = value;
}

/// The metadata of an object, without what tied it to another cluster.
pub(super) fn fresh_metadata(object: &Value) -> Value {
    let old = &object["metadata"];
    json!({"name": old["name"], "generateName": old["generateName"], "labels": old["labels"], "annotations": old["annotations"]})
}

/// A string that `schema` allows.
pub(super) fn text(schema: &Value) -> String {
    Maker { budget: BUDGET }.text(schema)
}

/// The schema of a member of an object. Null, where nothing is declared.
pub(super) fn member<'s>(schema: &'s Value, key: &str) -> &'s Value {
    (schema["properties"].get(key)).unwrap_or(&schema["additionalProperties"])
}

/// Whether a field's bounds and enum allow a number.
pub(super) fn allows(schema: &Value, number: f64) -> bool {
    with_branches(schema).all(|schema| {
        let beyond = |bound: &str, exclusive: &str, sign: f64| {
            (schema[bound].as_f64()).is_some_and(|bound| {
                (number - bound) * sign > 0.0 || (number == bound && schema[exclusive] == true)
            })
        };
        !beyond("minimum", "exclusiveMinimum", -1.0)
            && !beyond("maximum", "exclusiveMaximum", 1.0)
            && (schema["multipleOf"].as_f64()).is_none_or(|step| number % step == 0.0)
            && (schema["enum"].as_array())
                .is_none_or(|all| all.iter().any(|one| one.as_f64() == Some(number)))
    })
}

/// Whole numbers that a field allows, from 1 or its minimum upwards.
pub(super) fn positive_integers(schema: &Value) -> Vec<i64> {
    let first = |key: &str| with_branches(schema).find_map(|schema| schema[key].as_i64());
    let listed = with_branches(schema).find_map(|schema| schema["enum"].as_array());
    let mut numbers: Vec<i64> = match listed {
        Some(listed) => listed.iter().filter_map(Value::as_i64).collect(),
        None => {
            let step = first("multipleOf").unwrap_or(1).max(1);
            let start = first("minimum").unwrap_or(1).max(1) / step;
            (0..8)
                .filter_map(|index| start.checked_add(index)?.checked_mul(step))
                .collect()
        }
    };
    numbers.retain(|&number| number > 0 && allows(schema, number as f64));
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}

/// A schema, all of its `allOf`, and the first choice of its `oneOf` and `anyOf`.
fn with_branches(schema: &Value) -> impl Iterator<Item = &Value> {
    std::iter::once(schema)
        .chain(list(&schema["allOf"]))
        .chain(schema["oneOf"].get(0))
        .chain(schema["anyOf"].get(0))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

struct Maker {
    budget: usize,
}

impl Maker {
    /// As much of a size that the schema asks for as the budget allows.
    fn spend(&mut self, asked: &Value) -> usize {
        let asked = usize::try_from(asked.as_u64().unwrap_or(0)).unwrap_or(usize::MAX);
        let granted = asked.min(self.budget);
        self.budget -= granted;
        granted
    }

    fn complete(&mut self, schema: &Value, value: &mut Value) {
        let Value::Object(members) = value else {
            return;
        };
        for (key, value) in members.iter_mut() {
            self.complete(member(schema, key), value);
        }
        if schema["x-kubernetes-embedded-resource"] == true {
            members.entry("apiVersion").or_insert(json!("v1"));
            members.entry("kind").or_insert(json!("ConfigMap"));
        }
        let required = with_branches(schema).flat_map(|branch| list(&branch["required"]));
        for key in required.filter_map(Value::as_str) {
            self.add(schema, members, key);
        }

        let fewest = self.spend(&schema["minProperties"]);
        let spare: Vec<String> = match schema["properties"].as_object() {
            Some(declared) => declared.keys().take(fewest).cloned().collect(),
            None => (0..fewest).map(|index| format!("key{index}")).collect(),
        };
        for key in spare {
            if members.len() < fewest {
                self.add(schema, members, &key);
            }
        }
    }

    fn add(&mut self, schema: &Value, members: &mut Map<String, Value>, key: &str) {
        if !members.contains_key(key) && self.spend(&json!(1)) == 1 {
            members.insert(key.to_owned(), self.make(member(schema, key)));
        }
    }

    fn make(&mut self, schema: &Value) -> Value {
        let listed = || with_branches(schema).find_map(|branch| branch["enum"].get(0));
        if let Some(given) = schema.get("default").or_else(listed) {
            self.spend(&json!(given.to_string().len()));
            return given.clone();
        }
        if schema["x-kubernetes-int-or-string"] == true {
            return number(schema);
        }
        match schema["type"].as_str() {
            Some("string") => self.text(schema).into(),
            Some("integer" | "number") => number(schema),
            Some("boolean") => false.into(),
            Some("array") => (0..self.spend(&schema["minItems"]))
                .map(|_| self.make(&schema["items"]))
                .collect(),
            _ => {
                let mut object = json!({});
                self.complete(schema, &mut object);
                object
            }
        }
    }

    fn text(&mut self, schema: &Value) -> String {
        if let Some(listed) = schema["enum"][0].as_str() {
            return listed.to_owned();
        }
        if let Some(formatted) = schema["format"].as_str().and_then(of_format) {
            return formatted.to_owned();
        }
        let shortest = self.spend(&schema["minLength"]);
        let longest = schema["maxLength"].as_u64().unwrap_or(u64::MAX);
        let sized = |shape: &str| -> String {
            let padding = std::iter::repeat_n('a', shortest.saturating_sub(shape.len()));
            let longest = usize::try_from(longest).unwrap_or(usize::MAX);
            shape.chars().chain(padding).take(longest).collect()
        };
        let patterns: Vec<Regex> = with_branches(schema)
            .filter_map(|branch| Regex::new(branch["pattern"].as_str()?).ok())
            .collect();
        (SHAPES.into_iter().map(sized))
            .find(|text| patterns.iter().all(|pattern| pattern.is_match(text)))
            .unwrap_or_else(|| sized("sample"))
    }
}

fn number(schema: &Value) -> Value {
    if let Some(&number) = positive_integers(schema).first() {
        return number.into();
    }
    let bounds = [&schema["minimum"], &schema["maximum"]];
    let allowed = |bound: &&Value| bound.as_f64().is_some_and(|bound| allows(schema, bound));
    bounds
        .into_iter()
        .find(allowed)
        .cloned()
        .unwrap_or(json!(0))
}

fn of_format(format: &str) -> Option<&'static str> {
    Some(match format {
        "date-time" | "datetime" => "2020-01-01T00:00:00Z",
        "date" => "2020-01-01",
        "duration" => "1s",
        "byte" => "c2FtcGxl",
        "uri" => "https://example.com/",
        "email" => "sample@example.com",
        "hostname" => "example.com",
        "ipv4" => "192.0.2.1",
        "ipv6" => "2001:db8::1",
        "cidr" => "192.0.2.0/24",
        "mac" => "00:00:5e:00:53:01",
        "uuid" | "uuid4" => "00000000-0000-4000-8000-000000000000",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn made(field: Value) -> Value {
        let mut object = json!({});
        let schema = json!({"required": ["it"], "properties": {"it": field, "other": {}}});
        complete(&schema, &mut object);
        assert_eq!(object.as_object().unwrap().len(), 1);
        object["it"].take()
    }

    #[test]
    fn a_default_outranks_an_enum_and_an_enum_outranks_the_type() {
        assert_eq!(made(json!({"enum": ["a", "b"], "default": "b"})), "b");
        assert_eq!(made(json!({"type": "string", "enum": ["a", "b"]})), "a");
    }

    #[test]
    fn numbers_keep_their_bounds() {
        let above_ten = json!({"type": "integer", "minimum": 10, "exclusiveMinimum": true});
        assert_eq!(made(above_ten), 11);
        assert_eq!(made(json!({"type": "integer", "maximum": -3})), -3);
        let fours = json!({"minimum": 5, "maximum": 12, "multipleOf": 4});
        assert_eq!(positive_integers(&fours), [8, 12]);
    }

    #[test]
    fn strings_keep_their_pattern_and_length() {
        let version = json!({"type": "string", "pattern": r"^v\d+\.\d+\.\d+$"});
        assert_eq!(made(version), "v1.0.0");
        assert_eq!(made(json!({"type": "string", "maxLength": 3})), "sam");
        assert_eq!(made(json!({"type": "string", "minLength": 8})), "sampleaa");
    }

    #[test]
    fn one_choice_of_one_of_is_taken() {
        let either = json!({
            "properties": {"a": {"type": "boolean"}, "b": {"type": "boolean"}},
            "oneOf": [{"required": ["a"]}, {"required": ["b"]}],
        });
        assert_eq!(made(either), json!({"a": false}));
    }

    #[test]
    fn absurd_sizes_stay_within_the_budget() {
        let list = |items| json!({"type": "array", "minItems": u64::MAX, "items": items});
        let huge = list(list(json!({"type": "string", "minLength": u64::MAX})));
        assert!(made(huge).to_string().len() < 10 * BUDGET);
    }
}
