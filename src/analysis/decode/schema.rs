//! `openAPIV3Schema`. A path cannot cross a list, so the items of lists are never read.

use std::collections::BTreeSet;

use super::{Node, Shape};
use crate::analysis::model::{Additional, Bounds, Schema, SchemaType};

pub(super) fn schema<'a>(node: impl Node<'a>) -> Schema {
    // Most nodes of a CRD are leaves with nothing but a type.
    if node.len() == 1 && node.entry("type").is_some() {
        return Schema {
            kind: kind(node),
            ..Schema::default()
        };
    }
    constrained(node, &[])
}

/// `inherited` are the constraints that the `allOf` of its parents puts on the node.
fn constrained<'a, N: Node<'a>>(node: N, inherited: &[N]) -> Schema {
    let mut all = Vec::from_iter(std::iter::once(node).chain(inherited.iter().copied()));
    let mut done = 0;
    while let Some(next) = all.get(done) {
        all.extend(next.items_at(&["allOf"]));
        done += 1;
    }
    let required: BTreeSet<&str> = all
        .iter()
        .flat_map(|part| part.items_at(&["required"]))
        .filter_map(Node::text)
        .collect();
    let field = |name, child| match Vec::from_iter(
        all.iter()
            .skip(1)
            .filter_map(|part| part.at(&["properties", name])),
    ) {
        inherited if inherited.is_empty() => schema(child),
        inherited => constrained(child, &inherited),
    };
    let properties = node
        .entries_at(&["properties"])
        .into_iter()
        .map(|(name, child)| {
            (
                name.into(),
                Schema {
                    required: required.contains(&name),
                    ..field(name, child)
                },
            )
        });
    let additional = node
        .get("additionalProperties")
        .map(|values| match values.shape() {
            Shape::Bool(true) => Additional::Allowed,
            Shape::Bool(false) => Additional::Forbidden,
            _ => Additional::Schema(Box::new(schema(values))),
        });
    let kind = kind(node);
    let is_count = matches!(
        kind,
        SchemaType::Integer | SchemaType::Number | SchemaType::IntOrString
    );
    Schema {
        kind,
        properties: properties.collect(),
        additional: additional.unwrap_or_default(),
        keeps_unknown: node.is_true("x-kubernetes-preserve-unknown-fields"),
        embedded: node.is_true("x-kubernetes-embedded-resource"),
        required: false,
        nullable: node.is_true("nullable"),
        default: node.get("default").map(|value| Box::new(value.to_json())),
        bounds: is_count
            .then(|| {
                all.iter()
                    .map(|part| bounds(*part))
                    .fold(Bounds::default(), Bounds::and)
            })
            .filter(|bounds| *bounds != Bounds::default())
            .map(Box::new),
    }
}

fn kind<'a>(node: impl Node<'a>) -> SchemaType {
    if node.is_true("x-kubernetes-int-or-string") {
        return SchemaType::IntOrString;
    }
    match node.get("type").map(Node::text) {
        None | Some(Some("")) => SchemaType::Any,
        Some(Some("object")) => SchemaType::Object,
        Some(Some("array")) => SchemaType::Array,
        Some(Some("string")) => SchemaType::String,
        Some(Some("integer")) => SchemaType::Integer,
        Some(Some("number")) => SchemaType::Number,
        Some(Some("boolean")) => SchemaType::Boolean,
        Some(_) => SchemaType::Unknown,
    }
}

/// A count must meet a node's own keywords, and one branch of its `anyOf` and of its `oneOf`.
fn bounds<'a>(node: impl Node<'a>) -> Bounds {
    let either = |key| {
        let branches = node.items_at(&[key]).into_iter();
        branches
            .filter(|branch| branch.text_at(&["type"]) != Some("string"))
            .map(bounds)
            .reduce(Bounds::or)
    };
    ["anyOf", "oneOf"]
        .into_iter()
        .filter_map(either)
        .fold(own_bounds(node), Bounds::and)
}

fn own_bounds<'a>(node: impl Node<'a>) -> Bounds {
    let number = |key| node.get(key).and_then(Node::number);
    let lowest = |limit: f64| {
        if node.is_true("exclusiveMinimum") {
            limit.floor() + 1.0
        } else {
            limit.ceil()
        }
    };
    let highest = |limit: f64| {
        if node.is_true("exclusiveMaximum") {
            limit.ceil() - 1.0
        } else {
            limit.floor()
        }
    };
    let choices: Vec<i64> = node
        .items_at(&["enum"])
        .into_iter()
        .filter_map(Node::integer)
        .collect();
    Bounds {
        minimum: number("minimum").map(|limit| lowest(limit) as i64),
        maximum: number("maximum").map(|limit| highest(limit) as i64),
        multiple_of: node
            .get("multipleOf")
            .and_then(Node::integer)
            .filter(|&step| step > 1),
        choices: (!choices.is_empty()).then_some(choices),
    }
}

/// The schema of the CRD that Crossplane makes. It takes over the fields of `spec` and `status`,
/// and lets only `spec` keep unknown ones.
pub(super) fn of_composite<'a>(root: impl Node<'a>) -> Schema {
    let part = |name: &str| {
        let written = root
            .at(&["properties", name])
            .map(schema)
            .unwrap_or_default();
        let is_spec = name == "spec";
        let made = Schema {
            kind: SchemaType::Object,
            properties: written.properties,
            keeps_unknown: is_spec && written.keeps_unknown,
            required: is_spec,
            ..Schema::default()
        };
        (name.into(), made)
    };
    Schema {
        kind: SchemaType::Object,
        properties: vec![part("spec"), part("status")],
        ..Schema::default()
    }
}

/// Whether a `$ref` stands for a part of the schema of this node, or of a field that `keys` lead
/// through.
pub(super) fn has_reference<'a, N: Node<'a>>(node: N, keys: &[&str]) -> bool {
    // A field that is named `$ref` has a schema for its value, and no string.
    let is_reference = |node: N| node.text_at(&["$ref"]).is_some();
    let mut branches = ["allOf", "anyOf", "oneOf"]
        .into_iter()
        .flat_map(|keyword| node.items_at(&[keyword]));
    if is_reference(node) || branches.any(|branch| has_reference(branch, keys)) {
        return true;
    }
    let Some((key, below)) = keys.split_first() else {
        return false;
    };
    let field = node
        .at(&["properties", key])
        .or(node.get("additionalProperties"));
    node.get("properties").is_some_and(is_reference)
        || field.is_some_and(|field| has_reference(field, below))
}

/// A write to `/status` is validated against the schema of `status` alone, so the API server allows
/// no keyword at the root that could speak of it.
pub(super) fn against_status<'a>(root: impl Node<'a>) -> Option<&'static str> {
    const REFUSED: [&str; 13] = [
        "allOf",
        "anyOf",
        "oneOf",
        "not",
        "enum",
        "default",
        "nullable",
        "minProperties",
        "maxProperties",
        "additionalProperties",
        "x-kubernetes-embedded-resource",
        "x-kubernetes-map-type",
        "x-kubernetes-int-or-string",
    ];
    REFUSED.into_iter().find(|&keyword| {
        root.get(keyword).is_some_and(|value| match value.shape() {
            Shape::Bool(is_set) => is_set || keyword == "additionalProperties",
            Shape::List => !value.items().is_empty(),
            _ => true,
        })
    })
}
