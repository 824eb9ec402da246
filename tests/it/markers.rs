//! CRDs beside the source that they are generated from.

mod fields;

use serde_json::{Value, json};

use crate::support::docs::*;
use crate::support::operator::*;
use crate::support::run::{Tree, text};

fn misspelt() -> (Value, String) {
    (
        generated().under(SCALE, "specReplicasPath", ".spec.replica"),
        go_types().replace("=.spec.replicas", "=.spec.replica"),
    )
}

#[test]
fn a_finding_is_shown_at_its_marker_in_every_format() {
    let (crd, types) = misspelt();
    let tree = operator(&crd, types);
    for paths in ["", "config/crd"] {
        let finding = &tree
            .run(&format!("check {paths} -o json"))
            .findings("path-pruned")[0];
        assert_eq!(
            (
                text(&finding["location"]["file"]),
                text(&finding["source"]["file"]),
                &finding["source"]["line"]
            ),
            (BASE, TYPES, &json!(15))
        );
    }
    tree.run("check").prints(&format!("--> {TYPES}:15:"));
    tree.run("check -o github")
        .prints(&format!("::error file={TYPES},line=15,"));
    let sarif = tree.run("check -o sarif").json();
    let place = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], TYPES);
}

#[test]
fn fix_edits_the_marker_and_the_crd_and_keeps_every_other_byte() {
    let forms: [fn(String) -> String; 4] = [
        |text| text,
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}// caf\u{e9}\n{text}"),
        |text| text.replace("// +", "//+"),
    ];
    let (crd, types) = misspelt();
    for form in forms {
        let tree = operator(&crd, form(types.clone()))
            .with("Makefile", "manifests:\n\tcontroller-gen crd\n");
        tree.run("fix --write").exits(0).complains("make manifests");
        assert_eq!(tree.read(TYPES), form(go_types()));
        assert_eq!(tree.run("check -o json").alarms(), [""; 0]);
    }
}

#[test]
fn fix_adds_a_selector_path_to_the_marker() {
    let types = go_types().replace(",selectorpath=.status.selector", "");
    let tree = operator(
        &generated().under(SCALE, "labelSelectorPath", Value::Null),
        types,
    );
    tree.run("fix --write").exits(0);
    assert_eq!(tree.read(TYPES), go_types());
}

#[test]
fn fix_shows_the_field_that_must_be_added_and_the_line_that_fills_it() {
    let crd = generated()
        .under(SCALE, "labelSelectorPath", Value::Null)
        .under(STATUS, "properties/selector", Value::Null);
    let types = go_types()
        .replace(",selectorpath=.status.selector", "")
        .replace("\tSelector string `json:\"selector,omitempty\"`\n", "");
    let tree = operator(&crd, &types);
    tree.run("fix --write")
        .complains("ShardStatus")
        .complains("Selector string `json:\"selector,omitempty\"`")
        .complains("Status.Selector =");
    assert_eq!(tree.read(TYPES), types);
}

#[test]
fn a_crd_that_was_not_generated_again_is_a_mismatch() {
    let alarms = |crd: &Value, types: String| operator(crd, types).run("check -o json").alarms();
    assert_eq!(alarms(&generated(), go_types()), [""; 0]);
    for (crd, types) in [
        (generated(), misspelt().1),
        (generated(), go_types().replace(MARKER, "")),
        (generated().with(SCALE, Value::Null), go_types()),
    ] {
        assert_eq!(alarms(&crd, types), ["warning marker-mismatch"]);
    }
}

#[test]
fn what_only_looks_like_a_marker_is_none() {
    let wrong = MARKER.replace("=.spec.replicas", "=.spec.size");
    let tree = operator(
        &generated(),
        format!(
            "{}\nconst doc = `\n{wrong}type Shard struct {{}}`\n",
            go_types()
        ),
    )
    .with(
        "api/v1/shard_test.go",
        format!("package v1\n\n{wrong}type Shard struct {{}}\n"),
    )
    .with(
        "other/v1/types.go",
        format!("// +groupName=other.example.com\npackage v1\n\n{wrong}type Shard struct {{}}\n"),
    )
    .with("broken/types.go", format!("{wrong}type {{{{{{"));
    assert_eq!(tree.run("check -o json").exits(0).alarms(), [""; 0]);
}

#[test]
fn a_plain_count_with_omitempty_drops_a_zero_where_one_is_allowed() {
    let alarms = |crd: &Value, field: &str| {
        let types = go_types().replace("*int32 `json:\"replicas,omitempty\"`", field);
        operator(crd, types).run("check -o json").alarms()
    };
    let plain = "int32 `json:\"replicas,omitempty\"`";
    let defaulted = generated().under(SPEC, "properties/replicas/default", 1);
    assert_eq!(alarms(&defaulted, plain), ["warning zero-dropped"]);
    assert_eq!(alarms(&defaulted, "int32 `json:\"replicas\"`"), [""; 0]);
    assert_eq!(
        alarms(
            &defaulted.under(SPEC, "properties/replicas/minimum", 1),
            plain
        ),
        [""; 0]
    );
}

#[test]
fn the_attribute_of_kube_rs_is_found_and_fixed_in_both_its_forms() {
    for scale in [
        r#"scale(spec_replicas_path = ".spec.replicas", status_replicas_path = ".status.replicas", label_selector_path = ".status.selector")"#,
        r##"scale = r#"{"specReplicasPath":".spec.replicas", "statusReplicasPath":".status.replicas", "labelSelectorPath":".status.selector"}"#"##,
    ] {
        let sound = format!(
            "// caf\u{e9}\n#[derive(CustomResource)]\n#[kube(group = \"a.example.com\", version = \"v1\", kind = \"Shard\")]\n\
             #[kube({scale})]\npub struct ShardSpec {{ replicas: i32 }}\n"
        );
        let tree = Tree::new()
            .with("Cargo.toml", "")
            .with(
                "src/crd.rs",
                sound.replace(".spec.replicas", ".spec.replica"),
            )
            .with(
                "crd.yaml",
                stream(&[crd("a").under(SCALE, "specReplicasPath", ".spec.replica")]),
            );
        tree.run("check").exits(1).prints("--> src/crd.rs:4:");
        tree.run("fix --write").exits(0);
        assert_eq!(tree.read("src/crd.rs"), sound);
    }
}

#[test]
fn a_rust_argument_in_a_comment_is_none() {
    let selector = r#"label_selector_path = ".status.selector""#;
    for comment in [
        format!("// {selector},"),
        format!("/* {selector} */"),
        format!("/* a /* b */ {selector} */"),
    ] {
        let source = format!(
            "#[derive(CustomResource)]\n#[kube(group = \"a.example.com\", version = \"v1\", kind = \"Shard\")]\n\
             #[kube(scale(\n    spec_replicas_path = \".spec.replicas\",\n    status_replicas_path = \".status.replicas\",\n    {comment}\n))]\n\
             pub struct ShardSpec {{ replicas: i32 }}\n"
        );
        let tree = Tree::new()
            .with("Cargo.toml", "")
            .with("src/crd.rs", source)
            .with(
                "crd.yaml",
                stream(&[crd("a").under(SCALE, "labelSelectorPath", Value::Null)]),
            );
        assert_eq!(
            tree.run("check -o json").alarms(),
            ["warning selector-path-missing"]
        );
        tree.run("fix --write").exits(0);
        let fixed = tree.read("src/crd.rs");
        assert!(
            fixed.contains(&comment) && fixed.matches(selector).count() == 2,
            "{fixed}"
        );
        assert_eq!(tree.run("check -o json").alarms(), [""; 0]);
    }
}

#[test]
fn an_empty_selector_path_is_filled_and_not_doubled() {
    let nosel = generated().under(SCALE, "labelSelectorPath", Value::Null);
    let marker = |arguments: &str| {
        go_types().replace(
            MARKER,
            &format!("// +kubebuilder:subresource:scale:{arguments}\n"),
        )
    };
    let counts = "specpath=.spec.replicas,statuspath=.status.replicas";
    for arguments in [
        format!("{counts},selectorpath=PATH"),
        format!("{counts},selectorpath=\"PATH\""),
        format!("selectorpath=PATH,{counts}"),
    ] {
        let tree = operator(&nosel, marker(&arguments.replace("PATH", "")));
        tree.run("fix --write").exits(0);
        assert_eq!(
            tree.read(TYPES),
            marker(&arguments.replace("PATH", ".status.selector"))
        );
    }
}

#[test]
fn fix_brings_along_a_marker_whose_crd_was_fixed_alone() {
    for types in [
        misspelt().1,
        go_types().replace(",selectorpath=.status.selector", ""),
    ] {
        let tree = operator(&generated(), types);
        tree.run("fix --write").exits(0);
        assert_eq!(tree.read(TYPES), go_types());
        assert_eq!(tree.read(BASE), stream(&[generated()]));
    }
    // Here the source is ahead of the CRD.
    let renamed = go_types()
        .replace("=.spec.replicas", "=.spec.size")
        .replace("json:\"replicas,omitempty\"", "json:\"size,omitempty\"");
    let tree = operator(&generated(), &renamed);
    tree.run("fix --write");
    assert_eq!(tree.read(TYPES), renamed);
}
