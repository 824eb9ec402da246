use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::analysis::decode::Node;
use crate::seeded;

fn read_with(text: &str, detail: Detail) -> Result<Vec<Value>, YamlError> {
    let placed = SourceText::unnamed(text);
    Ok(parse(text, detail)?
        .iter()
        .map(|document| document.root(&placed).to_json())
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

const GENERATED: &str = r#"---
# A comment.
versions:
- name: v1
  openAPIV3Schema:
    description: |-
      A block: with # anything

      - in: it
    properties:
      description:
        description: a plain
          one, at http://example.com#top
      items:
        items:
          description: 'it''s
            quoted: too'
          enum:
          - a
          - -1
          properties:
            deep:
              default: {}
              description: "an \"escaped\" \
                one\n"
          x-kubernetes-validations:
          - message: no
            rule: self.a == 'b'
        type: array
    type: object
  served: true
"#;

#[test]
fn thinning_leaves_what_rules_read_on_its_own_line() {
    let thinned = thin(GENERATED, Detail::Lean);
    let kept: Vec<(usize, &str)> = thinned
        .lines()
        .map(str::trim)
        .enumerate()
        .filter(|(_, line)| !line.is_empty())
        .skip(4)
        .collect();
    let expected = [
        (4, "openAPIV3Schema:"),
        (9, "properties:"),
        (10, "description:"),
        (11, "description:"),
        (13, "items:"),
        (28, "type: array"),
        (29, "type: object"),
        (30, "served: true"),
    ];
    assert_eq!(kept, expected);
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn thinning_hides_no_syntax_error_and_changes_no_lean_tree(
        damages in prop::collection::vec((0..GENERATED.len(), 0..3usize, r#"|[ \n]{1,3}|: |- | #|&a |\*a|[-:#'"\\|>\[\]{},?!%@`\t\r]"#), 0..4),
        is_shallow: bool,
        is_crlf: bool,
    ) {
        let detail = if is_shallow { Detail::SHALLOW } else { Detail::Lean };
        let mut text = GENERATED.replace('\n', if is_crlf { "\r\n" } else { "\n" });
        for (at, length, splinter) in damages {
            text.replace_range(at.min(text.len())..text.len().min(at + length), &splinter);
        }
        let read = |text: &str| read_with(text, detail).map_err(|error| (error.line, error.to_string()));
        prop_assert_eq!(read(&thin(&text, detail)), read(&text), "{}", text);
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn json_gets_the_tree_and_the_places_that_the_yaml_parser_gives_it(value in any_json(), is_pretty: bool) {
        fn places(node: Cursor<'_>) -> Vec<String> {
            let below = node.entries().into_iter().map(|(_, value)| value).chain(node.items());
            let own = format!("{:?} {:?} {:?}", node.shape(), node.key_place(), node.place());
            below.flat_map(places).chain([own]).collect()
        }
        let value = json!({"openAPIV3Schema": {"items": value, "default": value}, "z": [value]});
        let text = if is_pretty { format!("{value:#}") } else { value.to_string() };
        let placed = SourceText::unnamed(&text);
        let [quick, thorough] = [json::documents(&text, Detail::Lean).unwrap(), events::documents(&text, Detail::Lean)];
        prop_assert_eq!(places(quick.unwrap()[0].root(&placed)), places(thorough.unwrap()[0].root(&placed)));
    }
}
