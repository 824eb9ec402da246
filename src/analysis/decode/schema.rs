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
    let required: BTreeSet<&str> = node
        .items_at(&["required"])
        .into_iter()
        .filter_map(Node::text)
        .collect();
    let properties = node
        .entries_at(&["properties"])
        .into_iter()
        .map(|(name, child)| {
            (
                name.into(),
                Schema {
                    required: required.contains(&name),
                    ..schema(child)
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
        default: node.get("default").map(|value| Box::new(value.to_json())),
        bounds: is_count
            .then(|| bounds(node))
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

fn bounds<'a>(node: impl Node<'a>) -> Bounds {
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
