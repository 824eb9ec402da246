//! Which objects `prove --operator` scales, and what each gets of the input.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::launch::{one_type, operate, problem};
use super::operator::{OPERATOR, definition, sample};
use super::{Proof, assert_step, prove, step};
use crate::support::docs::{deployment, stream};
use crate::support::plane::tool;
use crate::support::run::{Tree, text};

/// A type that does not scale.
fn plain_type(group: &str, kind: &str, scope: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}.example.com")},
        "spec": {
            "group": format!("{group}.example.com"), "scope": scope, "names": {"kind": kind, "plural": plural},
            "versions": [{
                "name": "v1", "served": true, "storage": true,
                "subresources": {"status": {}}, "schema": {"openAPIV3Schema": schema},
            }],
        },
    })
}

fn object(group: &str, kind: &str, metadata: Value) -> Value {
    json!({"apiVersion": format!("{group}.example.com/v1"), "kind": kind, "metadata": metadata, "spec": {}})
}

/// The selectors of `left` and `right` match each other's pods, and their samples name no namespace.
static RUN: LazyLock<Proof> = LazyLock::new(|| {
    let tree = Tree::new();
    for name in ["left", "right"] {
        let group = format!("shared-selector.{name}");
        let sample = object(&group, "Shard", json!({"generateName": "sample-"}));
        tree.write(
            &format!("{name}.yaml"),
            definition(&group) + &stream(&[sample]),
        );
    }
    let pool = object(
        "child",
        "Pool",
        json!({"name": "pool", "namespace": "child"}),
    );
    tree.write(
        "child.yaml",
        definition("child") + &stream(&[plain_type("child", "Pool", "Namespaced"), pool]),
    );
    tree.write("made", sample("child", "of-pool", "{replicas: 2}"));
    let mut settings = object("platform", "Setting", json!({"name": "cluster"}));
    settings["status"] = json!({"region": "north"});
    tree.write(
        "settings.yaml",
        stream(&[plain_type("platform", "Setting", "Cluster"), settings]),
    );
    tree.write("unchosen.yaml", definition("unchosen"));
    let line = format!(
        r#"set -e; kubectl() {{ "$KUBECTL" --cache-dir cache "$@"; }}
        [ "$(kubectl get setting cluster -o jsonpath={{.status.region}})" = north ]
        (until kubectl -n child get pool pool; do sleep 1; done; kubectl create -f made) >&- 2>&- &
        {OPERATOR}"#
    );
    let types = "shards.shared-selector.left.example.com,Shard.shared-selector.right.example.com,shard.child.example.com";
    let mut command = prove();
    command.args([
        ".",
        "--hold",
        "0s",
        "--operator-log",
        "log",
        "--type",
        types,
        "--operator",
        &line,
    ]);
    Proof::of(
        command
            .env("KUBECTL", tool("kubectl"))
            .current_dir(tree.path("")),
    )
});

#[test]
fn samples_that_would_share_a_namespace_take_turns_and_may_have_a_generated_name() {
    assert_eq!(RUN.all("problems"), &[][..] as &[Value]);
    for name in ["left", "right"] {
        let row = RUN.row(name, "v1");
        assert_step(row, "create", "passed", "the sample at");
        assert_step(row, "settle", "passed", "the selector matches 1 pod");
        assert_step(row, "autoscale", "passed", "");
    }
}

#[test]
fn an_object_that_the_operator_makes_from_a_sample_of_another_kind_is_proved() {
    let row = RUN.row("child", "v1");
    assert_step(
        row,
        "create",
        "passed",
        "the operator made Shard/of-pool from the sample at",
    );
    assert_step(row, "scale-from-zero", "passed", "");
    assert_eq!(row["verdict"], "ok");
}

#[test]
fn a_type_that_is_not_chosen_is_not_run_and_says_so() {
    let row = RUN.row("unchosen", "v1");
    assert_eq!(
        (&row["verdict"], step(row, "settle")),
        (&json!("unknown"), None)
    );
    assert!(text(&row["reason"]).contains("not among the chosen types"));
}

#[test]
fn a_sample_is_chosen_by_its_name_or_by_its_file() {
    let tree = one_type().with(
        "other/second.yaml",
        sample("one", "second", "{replicas: 2}"),
    );
    for arguments in [
        "in.yaml --sample other/second.yaml",
        "in.yaml other --sample shard/second",
    ] {
        let proof = Proof::of(
            prove()
                .args(arguments.split(' '))
                .current_dir(tree.path("")),
        );
        assert_step(
            proof.row("in", "v1"),
            "create",
            "passed",
            "other/second.yaml",
        );
    }
}

#[test]
fn a_type_or_a_sample_that_the_input_lacks_is_an_error() {
    let tree = one_type().with(
        "map.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
    );
    for (arguments, said) in [
        (
            "--type widget",
            "no type \"widget\" that declares /scale; it has shards.one.example.com",
        ),
        (
            "--sample nowhere.yaml",
            "neither a file nor the name of an object",
        ),
        ("--sample map.yaml", "has no object in the API group"),
    ] {
        tree.run(&format!("prove in.yaml {arguments}"))
            .exits(2)
            .complains(said);
    }
}

#[test]
fn an_operator_whose_roles_cover_one_namespace_gets_its_sample_there_and_must_watch_only_that() {
    let metadata = json!({"name": "operator", "namespace": "system"});
    let rbac = "rbac.authorization.k8s.io";
    let role = json!({
        "apiVersion": format!("{rbac}/v1"), "kind": "Role", "metadata": metadata,
        "rules": [{"apiGroups": ["one.example.com", ""], "resources": ["*"], "verbs": ["*"]}],
    });
    let binding = json!({
        "apiVersion": format!("{rbac}/v1"), "kind": "RoleBinding", "metadata": metadata,
        "roleRef": {"apiGroup": rbac, "kind": "Role", "name": "operator"},
        "subjects": [{"apiGroup": rbac, "kind": "User", "name": "system:serviceaccount:system:default"}],
    });
    let tree = one_type().with(
        "own.yaml",
        stream(&[role, binding, deployment("system", "operator")]),
    );
    let watch = "get --raw '/apis/one.example.com/v1/shards?watch=true' 2>&-";
    let kubectl = tool("kubectl");
    let line = format!("echo \"$WATCH_NAMESPACE\"; {kubectl:?} {watch}; {OPERATOR}");
    let proof = Proof::of(operate(&tree, &line).args(["own.yaml", "--timeout", "2s"]));
    assert!(
        problem(&proof).contains("its roles cover only system"),
        "{:#}",
        proof.report
    );
    assert_eq!(tree.read("log"), "system\n");
    assert_step(
        proof.row("in", "v1"),
        "rights",
        "failed",
        "may not list or watch shards in the whole cluster",
    );
}

#[test]
fn a_run_in_which_no_type_is_run_passes_under_no_setting() {
    let fixed = definition("one").replace("default: 1", "enum: [1]");
    let no_status = definition("one").replace(".status.replicas", ".status.nothing");
    for (crd, flags, exit) in [
        (&fixed, "", 2),
        (&no_status, "", 1),
        (&no_status, "--for scale", 2),
    ] {
        let tree = Tree::new().with("in.yaml", crd);
        let proof = Proof::of(operate(&tree, "touch started").args(flags.split_whitespace()));
        assert_eq!(
            (proof.exit, tree.path("started").exists()),
            (Some(exit), false),
            "{:#}",
            proof.report
        );
    }
}
