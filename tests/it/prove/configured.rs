//! `[prove]` in the configuration, and what is said of an operator that does not start.

use super::launch::{can_mount, one_type, operate, problem};
use super::{Proof, prove};
use crate::support::plane::tool;
use crate::support::run::Tree;

const CONFIG: &str = ".scalecheck.toml";

#[test]
fn the_table_alone_gives_the_input_the_variables_the_set_up_and_the_command() {
    let table = r#"[prove]
        paths = ["in.yaml"]
        setup = '"$KUBECTL" --cache-dir cache -n one create configmap "$MAP"'
        operator = '"$KUBECTL" --cache-dir cache -n one get configmap "$MAP" -o name; echo "$LEVEL"; exit 3'
        env = {MAP = "of-set-up", LEVEL = 5, KUBECONFIG = "/nowhere"}"#;
    let tree = one_type()
        .with(CONFIG, table)
        .with(".git/HEAD", "")
        .with("below/a", "");
    let mut command = prove();
    command
        .args(["--operator-log", "log"])
        .env("KUBECTL", tool("kubectl"));
    let proof = Proof::of(command.current_dir(tree.path("below")));
    assert!(
        problem(&proof).ends_with("configmap/of-set-up | 5"),
        "{:#}",
        proof.report
    );
    assert!(tree.path("cache").exists());
}

#[test]
fn a_set_up_that_fails_keeps_the_operator_from_starting() {
    let tree = one_type();
    let proof =
        Proof::of(operate(&tree, "touch started").args(["--setup", "echo no luck; exit 4"]));
    assert_eq!(
        problem(&proof),
        "the set-up command failed (exit status: 4). Its log ends: no luck"
    );
    assert!(!tree.path("started").exists());
}

#[test]
fn an_input_with_no_operator_on_the_command_line_runs_nothing_of_the_table() {
    let tree = Tree::new()
        .with(CONFIG, "[prove]\noperator = 'touch started'\n")
        .with("a.yaml", "{}");
    tree.run("prove a.yaml");
    tree.run("prove a.yaml --timeout 5s")
        .exits(2)
        .complains("need an operator");
    assert!(!tree.path("started").exists());
}

#[test]
fn a_fault_in_the_table_is_named_with_its_line() {
    for (line, said) in [
        ("operater = 'a'", "did you mean `operator`"),
        ("operator = ' '", "the command is empty"),
        ("timeout = 'soon'", "write a duration"),
        ("env = {A = [1]}", "in quotes"),
    ] {
        let tree = Tree::new().with(CONFIG, format!("[prove]\n{line}\n"));
        tree.run("prove")
            .exits(2)
            .complains(".scalecheck.toml:2")
            .complains(said);
    }
}

#[test]
fn an_operator_that_elects_a_leader_finds_its_namespace_as_in_a_pod_or_the_flag_is_named() {
    let line = "cat /var/run/secrets/kubernetes.io/serviceaccount/namespace 2>&- ||
        echo 'unable to find leader election namespace: not running in-cluster'; exit 1";
    let tree = one_type();
    let proof = Proof::of(&mut operate(&tree, line));
    let end = match can_mount() {
        true => "Its log ends: one",
        false => "--leader-elect=false",
    };
    assert!(problem(&proof).ends_with(end), "{:#}", proof.report);
}
