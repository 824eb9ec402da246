//! A marker beside the fields of its Go type.

use std::fs;

use serde_json::{Value, json};

use crate::support::docs::*;
use crate::support::operator::*;
use crate::support::run::{Tree, text};

const FIELD: &str = "Selector string `json:\"selector,omitempty\"`";
const COUNT: &str = "Replicas int32 `json:\"replicas\"`";
const OTHER_FILE: &str = "api/v1/status.go";
const ADDED: &str = "\t// Selector is the label selector of the pods, for the scale subresource.\n\
    \t// +optional\n\tSelector string `json:\"selector,omitempty\"`\n";

fn without_field() -> String {
    go_types().replace(&format!("\t{FIELD}\n"), "")
}

fn without_path(types: &str) -> String {
    types.replace(",selectorpath=.status.selector", "")
}

fn nosel() -> Value {
    generated()
        .under(SCALE, "labelSelectorPath", Value::Null)
        .under(STATUS, "properties/selector", Value::Null)
}

/// An operator whose status has the type `State`, with these declarations in a file of their own.
fn with_state(crd: &Value, declarations: &str) -> Tree {
    let declarations = declarations.replace("FIELD", FIELD).replace("COUNT", COUNT);
    operator(
        crd,
        go_types().replace("Status ShardStatus", "Status State"),
    )
    .with(OTHER_FILE, format!("package v1\n\n{declarations}\n"))
}

#[test]
fn a_marked_field_that_the_type_lacks_breaks_those_who_need_its_path() {
    let tree = operator(&generated(), without_field());
    let ran = tree.run("check -o json").exits(0);
    assert_eq!(ran.alarms(), ["warning marker-mismatch"]);
    let finding = &ran.findings("marker-mismatch")[0];
    assert_eq!(finding["breaks"], json!(["hpa", "keda", "vpa"]));
    assert_eq!(text(&finding["source"]["file"]), TYPES);
    tree.run("check --for hpa")
        .exits(1)
        .prints(&format!("add to ShardStatus: {FIELD}"))
        .prints("the verdict holds only until");
    tree.run("check config/crd --for hpa").exits(1);
    tree.run("check --for scale,pdb").exits(0);

    let countless = go_types().replace("json:\"replicas,omitempty\"", "json:\"size\"");
    operator(&generated(), countless)
        .run("check --for pdb")
        .exits(1)
        .prints("ShardSpec has no field for replicas");
}

#[test]
fn a_missing_field_is_one_finding_whatever_the_crd_has() {
    let pruned = generated().under(STATUS, "properties/selector", Value::Null);
    let tree = operator(&pruned, without_field());
    assert_eq!(tree.run("check -o json").alarms(), ["error path-pruned"]);
    tree.run("check").prints("add to ShardStatus");

    let ran = operator(&nosel(), without_field()).run("check -o json");
    let findings = ran.findings("marker-mismatch");
    assert!(findings.len() == 1 && text(&findings[0]["help"]).contains(FIELD));
}

#[test]
fn a_field_is_followed_as_far_as_its_package_shows_it() {
    for declarations in [
        "type State struct { COUNT; FIELD }",
        "type State = ShardStatus",
        "type (\n\tState Middle\n\tMiddle = *ShardStatus\n)",
        "type State struct { ShardStatus `json:\",inline\"` }",
        "type State struct { *ShardStatus }",
        "type State struct { Common ShardStatus `json:\"common,inline\"` }",
        "type State struct { COUNT; Pods string `yaml:\"pods\" json:\"selector\"` }",
        "type State struct { COUNT; Pods string \"json:\\\"selector\\\"\" }",
        "type State struct { COUNT; duck.Status `json:\",inline\"` }",
        "type State struct { COUNT; duck.Status }",
        "type State struct { COUNT; Common[int] `json:\",inline\"` }",
        "type State common.Status",
        "type State map[string]string",
        "type State Ring\ntype Ring State",
        "// +kubebuilder:pruning:PreserveUnknownFields\ntype State struct { COUNT }",
        "type State struct { COUNT }\ntype State struct { COUNT; FIELD }",
        "type State struct { COUNT; Selector = = }",
        "",
    ] {
        let ran = with_state(&generated(), declarations).run("check -o json");
        assert_eq!(ran.alarms(), [""; 0], "{declarations}");
    }
    let schemaless = without_field().replace(
        "\tStatus Shard",
        "\t// +kubebuilder:validation:Schemaless\n\tStatus Shard",
    );
    let kept = generated().with(STATUS, open());
    for tree in [
        operator(&generated(), schemaless),
        operator(&kept, without_field()),
    ] {
        assert_eq!(tree.run("check -o json").alarms(), [""; 0]);
    }
}

#[test]
fn a_missing_field_is_found_behind_aliases_and_embedded_structs() {
    for (declarations, parent) in [
        (
            "type State = Counts\ntype Counts struct { COUNT }",
            "Counts",
        ),
        ("type State *Counts\ntype Counts struct { COUNT }", "Counts"),
        (
            "type State struct { *Counts }\ntype Counts struct { COUNT; *State }",
            "State",
        ),
        (
            "type State struct { COUNT; ShardStatus `json:\"last\"` }",
            "State",
        ),
        (
            "type State struct { COUNT; Selector string `json:\"-\"` }",
            "State",
        ),
        ("type State struct {\n\tCOUNT\n\t// FIELD\n}", "State"),
    ] {
        with_state(&generated(), declarations)
            .run("check --for hpa")
            .exits(1)
            .prints(&format!("{parent} has no field for selector"));
    }
    let statusless = go_types().replace(
        "Status ShardStatus `json:\"status,omitempty\"`",
        "metav1.TypeMeta `json:\",inline\"`",
    );
    operator(&generated(), statusless)
        .run("check")
        .prints("add to Shard a struct for .status");
}

#[test]
fn an_unsafe_fix_adds_the_field_to_the_go_struct_too() {
    let forms: [fn(String) -> String; 3] = [
        |text| text,
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}// caf\u{e9}\n{text}"),
    ];
    let pruned = generated().under(STATUS, "properties/selector", Value::Null);
    let fixed = go_types().replace(&format!("\t{FIELD}\n"), &format!("\n{ADDED}"));
    for (crd, types) in [
        (nosel(), without_path(&without_field())),
        (nosel(), without_field()),
        (pruned, without_field()),
        (generated(), without_field()),
    ] {
        for form in forms {
            let tree = operator(&crd, form(types.clone()));
            tree.run("fix --write").complains("add to ShardStatus");
            assert_eq!(tree.read(TYPES), form(types.clone()));
            tree.run("fix --unsafe --write --for hpa")
                .exits(0)
                .complains("have the controller fill the selector");
            assert_eq!(tree.read(TYPES), form(fixed.clone()));
            assert_eq!(parse(&tree.read(BASE)), [generated()]);
            tree.run("fix --unsafe").complains("nothing to fix");
        }
    }
}

#[test]
fn a_field_is_added_in_the_layout_of_its_struct() {
    let count = "\t// Replicas is the current number of pods, for the scale subresource.\n\
        \t// +optional\n\tReplicas *int32 `json:\"replicas,omitempty\"`\n";
    let indented = ADDED.replace('\t', "\t\t");
    for (before, after) in [
        (
            "type State struct{}",
            format!("type State struct {{\n{count}\n{ADDED}}}"),
        ),
        (
            "type (\n\tState struct {\n\t\tCOUNT // now\n\t}\n)",
            format!("type (\n\tState struct {{\n\t\t{COUNT} // now\n\n{indented}\t}}\n)"),
        ),
    ] {
        let tree = with_state(&generated(), before);
        tree.run("fix --unsafe --write --for hpa").exits(0);
        assert_eq!(tree.read(OTHER_FILE), format!("package v1\n\n{after}\n"));
    }
}

#[test]
fn a_struct_that_two_kinds_share_gets_its_field_once() {
    let twin = stream(&[generated()])
        .replace("Shard", "Twin")
        .replace("shards", "twins");
    let tree = operator(&generated(), without_field())
        .with("config/crd/bases/twins.yaml", twin)
        .with(
            OTHER_FILE,
            format!("package v1\n\n{MARKER}type Twin Shard\n"),
        );
    assert_eq!(tree.run("check -o json").alarms().len(), 2);
    tree.run("fix --unsafe --write --for hpa").exits(0);
    assert_eq!(tree.read(TYPES).matches(FIELD).count(), 1);
}

#[test]
fn where_fix_cannot_add_the_field_it_says_so_and_check_still_fails() {
    for (declarations, said) in [
        (
            "type State struct { COUNT; Selector *metav1.LabelSelector `json:\"pods\"` }",
            "add to State: ScaleSelector string",
        ),
        (
            "type State struct { COUNT }\nfunc (s *State) Selector() {}",
            "obj.Status.ScaleSelector =",
        ),
        (
            "type State = common.Status",
            "cannot be added to its Go type",
        ),
    ] {
        let tree = with_state(&nosel(), declarations);
        tree.write(TYPES, without_path(&tree.read(TYPES)));
        let before = tree.read(OTHER_FILE);
        tree.run("fix --unsafe --write --for hpa")
            .exits(1)
            .complains(said);
        assert_eq!(tree.read(OTHER_FILE), before);
        tree.run("check --for hpa").exits(1);
    }

    let tree = operator(&nosel(), without_field());
    tree.run("fix config/crd --unsafe --write --for hpa")
        .exits(1)
        .complains("add to ShardStatus");
    let mut permissions = fs::metadata(tree.path(TYPES)).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(tree.path(TYPES), permissions).unwrap();
    tree.run("fix --unsafe --write")
        .exits(2)
        .complains("add to ShardStatus");
    assert_eq!(tree.read(TYPES), without_field());
}

#[test]
fn a_field_that_is_ignored_or_that_nothing_needs_is_not_added() {
    let statusless = generated().under(VERSION, "subresources/status", Value::Null);
    for config in ["for = ['pdb']", "[rules]\nmarker-mismatch = 'off'"] {
        let tree = operator(&statusless, without_field()).with(".scalecheck.toml", config);
        tree.run("fix --unsafe --write").exits(0);
        assert_eq!(tree.read(TYPES), without_field());
    }
}
