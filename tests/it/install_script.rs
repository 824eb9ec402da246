//! The install script, and the action's use of it, on a release that holds the built binary.

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use crate::support::front::answer;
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
    for value in ["yes", "1", "ture"] {
        shell(&tree, &format!("COMMAND=check RENDER={value} {run}"))
            .exits(2)
            .prints("true or false");
    }
}

#[test]
fn the_password_of_a_mirror_is_not_printed() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            answer(stream, |_, _, _| (404, serde_json::Value::Null));
        }
    });
    for user in ["ann:hunter2", "hunter2", "ann:a%40hunter2"] {
        let url = format!("http://{user}@{host}/v1");
        let script =
            format!(r#"no_proxy='*' SCALECHECK_RELEASE_URL={url} sh "$ROOT/packaging/install.sh""#);
        let ran = shell(&Tree::new(), &script)
            .exits(3)
            .complains(&format!("@{host}/v1"));
        assert!(!(ran.out + &ran.err).contains("hunter2"));
    }
}

#[test]
fn the_plugin_that_cargo_builds_runs_the_program_beside_it() {
    let tree = Tree::new();
    let plugin = env!("CARGO_BIN_EXE_kubectl-scalecheck");
    shell(&tree, &format!("ln -s '{plugin}' link; ./link rules"))
        .exits(0)
        .prints("path-pruned");
    shell(&tree, r#"./link check "$ROOT/examples/broken.yaml""#).exits(1);
    shell(&tree, &format!("cp '{plugin}' alone; ./alone rules"))
        .exits(2)
        .complains("in the same folder");
}
