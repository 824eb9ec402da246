//! `check` as a command: its output, exit codes and bad input.

use std::process::Command;

use serde_json::json;

use crate::support::docs::*;
use crate::support::run::{Run, Tree, check, project_file};
use crate::support::scalecheck;

#[test]
fn the_json_report_keeps_its_shape() {
    insta::assert_snapshot!(
        scalecheck()
            .run("check examples/broken.yaml -o json")
            .exits(1)
            .out
    );
}

#[test]
fn the_same_input_gives_the_same_bytes() {
    let run = |threads| {
        scalecheck()
            .env("RAYON_NUM_THREADS", threads)
            .run("check tests/fixtures/cases -o json")
            .out
    };
    assert_eq!(run("1"), run("8"));
}

#[test]
fn fail_on_sets_the_level_that_fails() {
    let codes = |file| {
        ["never", "error", "warning", "note"].map(|level| {
            scalecheck()
                .run(&format!("check {file} --fail-on {level}"))
                .code
        })
    };
    assert_eq!(codes("examples/broken.yaml"), [0, 1, 1, 1]);
    assert_eq!(codes("examples/nosel.yaml"), [0, 0, 1, 1]);
    assert_eq!(codes("tests/fixtures/cases/schemaless.yaml"), [0, 0, 0, 1]);
    assert_eq!(codes("examples/ok.yaml"), [0, 0, 0, 0]);
}

#[test]
fn notes_are_counted_and_shown_with_v() {
    let quiet = scalecheck()
        .run("check tests/fixtures/cases/schemaless.yaml")
        .prints("3 notes");
    assert!(!quiet.out.contains("path-undeclared"));
    scalecheck()
        .run("check tests/fixtures/cases/schemaless.yaml -v")
        .prints("note[path-undeclared]");
}

#[test]
fn text_groups_alike_findings_and_json_does_not() {
    let objects = (0..9).map(|number| {
        shard("a")
            .with("/metadata/name", format!("a{number}"))
            .with("/status/selector", "a!=b")
    });
    let documents = Vec::from_iter(objects.chain([crd("a")]));
    let text = scalecheck()
        .feed("check -", stream(&documents))
        .prints("8 more");
    assert_eq!(text.out.matches("error[selector-invalid]").count(), 1);
    assert_eq!(check(&documents, "").findings("selector-invalid").len(), 9);
}

#[test]
fn colour_is_off_in_a_pipe_and_under_no_color() {
    let coloured = |variables: &[(&str, &str)]| {
        scalecheck()
            .env_remove("NO_COLOR")
            .envs(variables.iter().copied())
            .run("check examples")
            .out
            .contains('\u{1b}')
    };
    assert!(!coloured(&[]));
    assert!(coloured(&[("CLICOLOR_FORCE", "1")]));
    assert!(!coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn bad_input_is_one_message_and_the_rest_is_still_judged() {
    let tree = Tree::new()
        .with("ok.yaml", project_file("examples/ok.yaml"))
        .with("bad.yaml", "a: 1\nb: [1,\n");
    for (arguments, message) in [
        ("gone.yaml", "gone.yaml: No such file"),
        ("bad.yaml", "bad.yaml:2:4: not valid YAML"),
        ("-", "<stdin> is empty"),
    ] {
        let ran = tree
            .run(&format!("check {arguments} ok.yaml -o json"))
            .exits(2)
            .complains(message);
        assert_eq!(
            (ran.err.lines().count(), ran.verdicts()),
            (1, vec!["v1 ok".to_owned()])
        );
        assert_eq!(tree.run(&format!("check {arguments}")).out, "");
    }
}

#[test]
fn a_bad_document_spoils_no_other_of_its_stream() {
    let ran = scalecheck()
        .feed(
            "check - -o json",
            format!("a: [\n---\n{}", project_file("examples/broken.yaml")),
        )
        .exits(2);
    assert_eq!(
        ran.findings("path-pruned")[0]["location"],
        json!({"file": "<stdin>", "line": 22, "column": 27})
    );
}

#[test]
fn a_crd_of_the_wrong_shape_is_an_error_that_names_the_line() {
    let yaml = project_file("examples/ok.yaml").replace("served: true", "served: 'true'");
    let ran = scalecheck()
        .feed("check - -o json", yaml)
        .exits(2)
        .complains("<stdin>:15:13: `served` of the CRD must be true or false");
    assert_eq!(ran.verdicts(), ["v1 unknown"]);
    check(&[crd("a").with("/spec/scope", "namespaced")], "")
        .exits(2)
        .complains("must be Namespaced or Cluster");
}

#[test]
fn the_plugin_binary_behaves_the_same() {
    let plugin = || Command::new(env!("CARGO_BIN_EXE_kubectl-scalecheck"));
    assert_eq!(
        plugin().run("check examples").exits(1).out,
        scalecheck().run("check examples").out
    );
    plugin()
        .run("--version")
        .exits(0)
        .prints(env!("CARGO_PKG_VERSION"));
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        scalecheck()
            .run(&format!("completions {shell}"))
            .exits(0)
            .prints("require-objects");
    }
}
