//! `diff` and `--baseline`.

use serde_json::{Value, json};

use crate::support::docs::*;
use crate::support::run::{Ran, Run, Tree, project_file, text};
use crate::support::scalecheck;

fn diff(before: Value, after: Value, flags: &str) -> Ran {
    Tree::new()
        .with("old/a.yaml", stream(&[before]))
        .with("new/b.yaml", stream(&[after]))
        .run(&format!("diff old new {flags}"))
}

fn broken() -> Value {
    crd("a").under(SCALE, "specReplicasPath", ".spec.replica")
}

#[test]
fn text_and_markdown_show_before_beside_after() {
    let after = || crd("a").under(SCALE, "labelSelectorPath", Value::Null);
    insta::assert_snapshot!(diff(broken(), after(), "").exits(0).out);
    diff(broken(), after(), "-o markdown")
        .prints("| shards.a.example.com | v1 | broken | nosel |")
        .prints("### Fixed");
}

#[test]
fn only_a_new_finding_that_reaches_the_level_fails() {
    diff(broken(), broken(), "").exits(0);
    diff(crd("a"), broken(), "").exits(1);
    diff(crd("a"), broken(), "--fail-on never").exits(0);
    diff(
        broken(),
        broken().under(SCALE, "statusReplicasPath", ".status.x"),
        "",
    )
    .exits(1);
}

#[test]
fn upgrade_hazards_are_named() {
    let without = || crd("a").with(SCALE, Value::Null);
    let moved = crd("a")
        .under(SCALE, "specReplicasPath", ".spec.size")
        .under(SPEC, "properties/size", of_type("integer"));
    let adding = |version: Value| crd("a").with("/spec/versions/-", version);
    let nosel = |name| version(name).with("/subresources/scale/labelSelectorPath", Value::Null);
    for (before, after, expected) in [
        (crd("a"), moved, &["path-moved"][..]),
        (crd("a"), without(), &["scale-removed"]),
        (without(), crd("a"), &["scale-added"]),
        (crd("a"), adding(nosel("v2")), &["preferred-version-worse"]),
        (crd("a"), adding(nosel("v2beta1")), &[]),
        (crd("a"), adding(version("v2")), &[]),
        (broken(), crd("a"), &[]),
    ] {
        let fails = expected == ["scale-removed"];
        let hazards = diff(before, after, "-o json")
            .exits(fails.into())
            .list("hazards");
        assert_eq!(
            hazards
                .iter()
                .map(|hazard| text(&hazard["hazard"]))
                .collect::<Vec<_>>(),
            expected
        );
    }
    assert_eq!(
        diff(crd("a"), without(), "-o json").list("types"),
        [json!({"crd": type_name("a"), "version": "v1", "before": "ok", "after": "noscale"})]
    );
}

#[test]
fn a_finding_that_can_no_longer_be_checked_is_not_called_mended() {
    let ran = diff(
        broken(),
        broken().with("/spec/group", "{{ .Values.group }}"),
        "-o json",
    );
    assert_eq!(
        (ran.list("mended").len(), ran.list("notChecked").len()),
        (0, 1)
    );
}

#[test]
fn a_baseline_fails_only_on_new_findings_wherever_the_old_ones_have_moved() {
    let tree = Tree::new().with("crds/a.yaml", stream(&[broken()]));
    tree.write("baseline.json", tree.run("check crds -o json").out);
    std::fs::remove_file(tree.path("crds/a.yaml")).unwrap();
    tree.write("crds/b.yaml", stream(&[crd("other"), broken()]));
    tree.run("check crds --baseline baseline.json")
        .exits(0)
        .prints("1 in the baseline");
    tree.run("diff baseline.json crds").exits(0);
    tree.write("crds/c.yaml", stream(&[broken()]));
    tree.run("check crds --baseline baseline.json").exits(1);
}

#[test]
fn a_report_of_schema_version_1_opens_whole() {
    let saved = "tests/fixtures/stored/report-1.json";
    let ran = scalecheck()
        .run(&format!("diff {saved} examples/ok.yaml -o json"))
        .exits(0);
    let report: Value = serde_json::from_str(&project_file(saved)).unwrap();
    assert_eq!(ran.json()["mended"], report["findings"]);
}

#[test]
fn a_report_of_an_unknown_version_or_cut_short_is_refused_by_name() {
    let tree = Tree::new()
        .with("next.json", r#"{"schemaVersion": 2}"#)
        .with("cut.json", r#"{"schemaVersion": 1, "types": ["#)
        .with("a.yaml", stream(&[crd("a")]));
    tree.run("diff next.json a.yaml")
        .exits(2)
        .complains("next.json has schemaVersion 2");
    tree.run("check a.yaml --baseline next.json")
        .exits(2)
        .complains("next.json has schemaVersion 2");
    tree.run("diff cut.json a.yaml")
        .exits(2)
        .complains("cut.json is not a whole report");
    tree.run("diff a.yaml gone.yaml")
        .exits(2)
        .complains("gone.yaml");
}
