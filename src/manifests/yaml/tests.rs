use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::decode::Node;
use crate::seeded;

fn read_with(text: &str, detail: Detail) -> Result<Vec<Value>, YamlError> {
    let origin = Origin {
        file: "f".into(),
        unit: "".into(),
        text,
        lines_before: 0,
    };
    Ok(parse(text, detail)?
        .iter()
        .map(|document| document.root(&origin).to_json())
        .collect())
}

fn read(text: &str) -> Value {
    read_with(text, Detail::Whole).unwrap().remove(0)
}

fn refusal(text: &str) -> String {
    read_with(text, Detail::Lean).unwrap_err().to_string()
}

#[test]
fn scalars_resolve_as_in_kubernetes() {
    assert_eq!(
        read(
            "[y, No, ON, oFF, 'yes', 010, 1_000, 1e3, 0x1f, -0b11, 09, 1.5, 2001-01-02, ~, !!str 1, .spec.a, +, 1e999]"
        ),
        json!([
            true,
            false,
            true,
            "oFF",
            "yes",
            8,
            1000,
            1000,
            31,
            -3,
            9,
            1.5,
            "2001-01-02",
            null,
            "1",
            ".spec.a",
            "+",
            "1e999"
        ])
    );
    assert_eq!(
        read("{on: 1, 'on': 2, 010: 3}"),
        json!({"true": 1, "on": 2, "8": 3})
    );
}

#[test]
fn the_last_duplicate_wins_and_merges_apply_in_order() {
    let merged = read(
        "a: &a {k: 1, l: 1}\nb: &b {k: 2, m: 2}\nc: {k: 3, <<: *a}\nd: {<<: [*a, *b], l: 4, l: 5}\ne: {'<<': 6}",
    );
    assert_eq!(merged["c"], json!({"k": 1, "l": 1}));
    assert_eq!(merged["d"], json!({"k": 1, "l": 5, "m": 2}));
    assert_eq!(merged["e"], json!({"<<": 6}));
}

#[test]
fn under_indented_flow_and_quoted_lines_are_accepted() {
    assert_eq!(
        read("a:\n  b: [1,\n2]\n  c: \"x\ny\"\n"),
        json!({"a": {"b": [1, 2], "c": "x y"}})
    );
}

#[test]
fn json_may_have_tabs_surrogates_and_several_objects() {
    let stream = "{\n\t\"a\":\"\\ud83d\\ude00\\/\"\n}\n{\"b\":[]}{\"c\":1}";
    assert_eq!(
        read_with(stream, Detail::Whole).unwrap(),
        [json!({"a": "😀/"}), json!({"b": []}), json!({"c": 1})]
    );
}

#[test]
fn what_kubernetes_cannot_read_is_refused() {
    assert!(refusal("a: &a 1\n---\nb: *a").contains("not valid YAML"));
    assert!(refusal("a: &a [*a]").contains("own anchor"));
    assert!(refusal("a: {{ b }}").contains("key must be a scalar"));
    assert!(refusal("a: {<<: 1}").contains("<< takes"));
}

#[test]
fn nesting_and_aliases_are_limited() {
    assert!(refusal(&"[".repeat(100_000)).contains("levels"));
    assert!(refusal(&"- ".repeat(100_000)).contains("levels"));
    let chain: String = (1..400)
        .map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1))
        .collect();
    assert!(refusal(&format!("a0: &a0 1\n{chain}")).contains("levels"));
    let laughs: String = (1..12)
        .map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)))
        .collect();
    assert!(refusal(&format!("a0: &a0 1\n{laughs}")).contains("aliases"));
}

#[test]
fn a_lean_tree_keeps_fields_named_like_what_it_drops_and_anchors_within_that() {
    let text = "openAPIV3Schema:
  description: gone
  properties:
    items: {type: array, items: {properties: {a: &count {type: integer}}}}
    description: *count";
    let expected =
        json!({"properties": {"items": {"type": "array"}, "description": {"type": "integer"}}});
    assert_eq!(
        read_with(text, Detail::Lean).unwrap()[0]["openAPIV3Schema"],
        expected
    );
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        r"\PC{0,6}".prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((r"\PC{0,4}", inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn any_json_reads_back_as_itself(value in any_json()) {
        prop_assert_eq!(&read(&value.to_string()), &value);
        prop_assert_eq!(&read(&format!("{value:#}")), &value);
    }
}
