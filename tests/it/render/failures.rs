//! A rendering that was not done never passes.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use super::{chart, render, with_programs};
use crate::support::docs::*;
use crate::support::plane::path_with;
use crate::support::run::{Run, Tree};

/// Puts a shell script in helm's place, and gives the PATH that has it.
pub fn stand_in_for_helm(tree: &Tree, script: &str) -> String {
    tree.write("bin/helm", format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(tree.path("bin/helm"), Permissions::from_mode(0o755)).unwrap();
    format!("{}:/usr/bin:/bin", tree.path("bin").display())
}

/// It lacks a dependency, so that it is rendered from a copy.
pub fn chart_that_is_copied() -> Tree {
    chart("frontend").with(
        "charts/web/Chart.yaml",
        "apiVersion: v2\nname: web\nversion: 1.0.0\ndependencies: [{name: db, version: 1.0.0}]\n",
    )
}

#[test]
fn a_program_that_is_missing_or_breaks_down_fails_the_run() {
    let tree = chart("frontend");
    with_programs(&tree, &[], "--render")
        .exits(2)
        .complains("helm is not on PATH");
    let overlay = Tree::new().with("kustomization.yaml", "resources: []\n");
    with_programs(&overlay, &["helm"], "--render")
        .exits(2)
        .complains("kustomize");
    for (script, says) in [
        ("kill -s KILL $$", "SIGKILL"),
        (
            "echo 'No version is set for command helm' >&2; exit 126",
            "No version is set",
        ),
        (
            "echo 'Error: write a: no space left on device' >&2; exit 1",
            "no space left",
        ),
        (
            "echo 'Error: unknown flag: --skip-tests' >&2; exit 1",
            "unknown flag",
        ),
    ] {
        let path = stand_in_for_helm(&tree, script);
        tree.scalecheck()
            .env("PATH", path)
            .run("check --render")
            .exits(2)
            .complains(says);
    }
}

#[test]
fn a_temporary_folder_that_takes_no_file_fails_only_a_run_that_needs_it() {
    let programs = path_with(&["helm"]);
    let run = |tree: Tree| {
        tree.scalecheck()
            .env("PATH", programs.path(""))
            .env("TMPDIR", "/dev/null/full")
            .run("check --render")
    };
    run(chart("fronted")).exits(0).prints("target-missing");
    run(chart_that_is_copied())
        .exits(2)
        .complains("temporary folder");
}

#[test]
fn what_does_not_parse_fails_the_run_if_it_holds_an_autoscaler() {
    for (file, content) in [
        ("templates/notes.yaml", "{{ if }}"),
        ("templates/notes.yaml", "{{ nothing 1 }}"),
        ("templates/notes.yaml", "a: [\n"),
        ("values.yaml", "a: [\n"),
        ("Chart.yaml", "apiVersion: v2\nname: web\n"),
    ] {
        let tree = chart("frontend").with(&format!("charts/web/{file}"), content);
        render(&tree, "")
            .exits(2)
            .complains("cannot render charts/web");
        fs::remove_file(tree.path("charts/web/templates/hpa.yaml")).unwrap();
        render(&tree, "").exits(0).prints("no autoscaler");
    }
    for (more, patch) in [
        ("patchs: []", ""),
        ("patches: [{target: {name: a}, patch: '[oops'}]", ""),
        ("patches: [{path: b.yaml}]", "a: [\n"),
        ("patches: [{path: b.yaml}]", "spec: {}\n"),
    ] {
        let overlay = Tree::new()
            .with(
                "prod/kustomization.yaml",
                format!("resources: [a.yaml]\n{more}\n"),
            )
            .with("prod/a.yaml", stream(&[hpa("a")]))
            .with("prod/b.yaml", patch);
        render(&overlay, "")
            .exits(2)
            .complains("cannot render prod");
    }
}
