//! The install script, and the action's use of it, on a release that holds the built binary.

use std::fs;
use std::process::Command;

use crate::support::run::{Ran, Run, Tree};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const ARCHIVES: &str = "scalecheck-{linux,darwin}-{amd64,arm64}.tar.gz";

fn shell(tree: &Tree, script: &str) -> Ran {
    let release = format!("file://{}", tree.path("release").display());
    Command::new("bash")
        .args(["-ec", script])
        .current_dir(tree.path(""))
        .env("ROOT", ROOT)
        .env("BUILT", env!("CARGO_BIN_EXE_scalecheck"))
        .envs([
            ("SCALECHECK_RELEASE_URL", &release),
            ("RELEASE_URL", &release),
        ])
        .env("SCALECHECK_INSTALL_DIR", "my programs")
        .env("RUNNER_TEMP", tree.path("runner"))
        .env("GITHUB_OUTPUT", tree.path("outputs"))
        .env("GITHUB_STEP_SUMMARY", tree.path("summary"))
        .envs(["FOR", "FAIL_ON", "STRICT", "BASELINE", "RENDER", "OPERATOR"].map(|it| (it, "")))
        .run("")
}

fn released() -> Tree {
    let tree = Tree::new();
    let script = format!(
        r#"mkdir release && cd release
        printf '#!/bin/sh\nexec "%s" "$@"\n' "$BUILT" | tee scalecheck >kubectl-scalecheck
        chmod +x *
        for archive in {ARCHIVES}; do tar -czf $archive scalecheck kubectl-scalecheck; done
        (sha256sum *.tar.gz || shasum -a 256 *.tar.gz) >SHA256SUMS"#
    );
    shell(&tree, &script).exits(0);
    tree
}

#[test]
fn it_leaves_the_two_programs_and_nothing_else() {
    let tree = released();
    shell(&tree, r#"sh "$ROOT/packaging/install.sh""#)
        .exits(0)
        .prints("installed scalecheck ");
    assert_eq!(fs::read_dir(tree.path("my programs")).unwrap().count(), 2);
    shell(&tree, "'my programs/kubectl-scalecheck' rules")
        .exits(0)
        .prints("path-pruned");
}

#[test]
fn a_changed_archive_installs_nothing_and_fails_the_action() {
    let tree = released().with("my programs/scalecheck", "the old one");
    shell(
        &tree,
        "for archive in release/*.tar.gz; do echo >>$archive; done",
    )
    .exits(0);
    for script in ["install.sh", "action/install"] {
        shell(&tree, &format!(r#""$ROOT/packaging/{script}""#))
            .exits(1)
            .complains("does not have the checksum");
    }
    assert_eq!(tree.read("my programs/scalecheck"), "the old one");
    assert!(!tree.path("runner/scalecheck/bin/scalecheck").exists());
}

#[test]
fn the_action_goes_on_to_build_where_there_is_no_release() {
    let tree = Tree::new();
    shell(&tree, r#""$ROOT/packaging/action/install""#)
        .exits(0)
        .prints("built from source");
    assert!(!tree.read("outputs").contains("installed="));
}

#[test]
fn the_action_annotates_and_adds_to_the_summary_and_keeps_inputs_as_text() {
    let broken = include_str!("../../examples/broken.yaml");
    let tree = released()
        .with("-$(touch ran) a.yaml", broken)
        .with("summary", "from an earlier step\n");
    shell(&tree, r#""$ROOT/packaging/action/install""#).exits(0);
    assert!(tree.read("outputs").contains("installed=true"));

    let run = r#"PATHS='-$(touch ran) a.yaml' "$ROOT/packaging/action/run""#;
    shell(&tree, &format!("COMMAND=check {run}"))
        .exits(1)
        .prints("::error file=-$(touch ran) a.yaml,line=20");
    let summary = tree.read("summary");
    assert!(summary.starts_with("from an earlier step\n## scalecheck"));
    assert!(summary.contains("`path-pruned`"));
    assert!(!tree.path("ran").exists());

    shell(&tree, &format!("COMMAND=check FAIL_ON=never {run}")).exits(0);
    shell(&tree, &format!("COMMAND=check OPERATOR=make {run}"))
        .exits(2)
        .prints("needs command: prove");
    shell(&tree, &format!("COMMAND=scale {run}")).exits(2);
}
