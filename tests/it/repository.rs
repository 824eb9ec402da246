//! A repository is not one cluster.

use serde_json::{Value, json};

use crate::support::cluster::rule;
use crate::support::docs::*;
use crate::support::run::{Tree, text};

fn file(documents: &[Value]) -> String {
    let unplaced = documents.iter().map(|document| {
        document
            .clone()
            .with("/metadata/namespace", Value::Null)
            .with("/status", Value::Null)
    });
    stream(&unplaced.collect::<Vec<_>>())
}

#[test]
fn a_healthy_kubebuilder_layout_gets_no_warning_or_error() {
    let partial_crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": type_name("a")}, "spec": {"conversion": {"strategy": "Webhook"}}});
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "editor"}, "rules": [rule("a.example.com", &["shards"], &["update"])]});
    let overlay = "resources: [../../base]\npatches:\n- path: shard.yaml\n- path: hpa.yaml\n";
    let tree = Tree::new()
        .with("config/crd/bases/a.yaml", file(&[crd("a")]))
        .with("config/crd/patches/webhook.yaml", stream(&[partial_crd]))
        .with(
            "config/crd/kustomization.yaml",
            "resources: [bases/a.yaml]\npatches:\n#- path: patches/webhook.yaml\n",
        )
        .with(
            "config/crd/kustomizeconfig.yaml",
            "nameReference:\n- kind: Service\n  fieldSpecs:\n  - kind: CustomResourceDefinition\n",
        )
        .with("config/rbac/editor.yaml", stream(&[role]))
        .with(
            "config/manager/manager.yaml",
            file(&[deployment("a", "manager"), pdb("a")]),
        )
        .with(
            "config/samples/shard.yaml",
            file(&[shard("a"), hpa("a").with("/metadata/name", "sample")]),
        )
        .with(
            "dist/install.yaml",
            file(&[crd("a"), deployment("a", "manager")]),
        )
        .with(
            "deploy/base/all.yaml",
            file(&[shard("a").with("/spec", json!({})), hpa("a")]),
        )
        .with("deploy/base/kustomization.yaml", "resources: [all.yaml]\n")
        .with("deploy/overlays/prod/kustomization.yaml", overlay)
        .with("deploy/overlays/prod/shard.yaml", file(&[shard("a")]))
        .with(
            "deploy/overlays/prod/hpa.yaml",
            file(&[hpa("a").with(
                "/spec/scaleTargetRef",
                json!({"kind": "Shard", "name": "a"}),
            )]),
        )
        .with(
            "deploy/overlays/test/keda.yaml",
            file(&[scaled_object("a")]),
        );
    assert_eq!(
        tree.run("check --fail-on warning -o json")
            .exits(0)
            .verdicts(),
        ["v1 ok", "v1 ok"]
    );
    tree.run("check deploy/overlays/prod/hpa.yaml --fail-on warning")
        .exits(0);
}

#[test]
fn autoscalers_overlap_within_a_folder_and_get_a_warning_in_sibling_folders() {
    let second = file(&[hpa("a").with("/metadata/name", "b")]);
    let levels = |name: &str, content: &str| {
        let ran = Tree::new()
            .with("one/a.yaml", file(&[hpa("a")]))
            .with(name, content)
            .run("check -o json");
        ran.findings("autoscalers-overlap")
            .iter()
            .map(|finding| text(&finding["severity"]).to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(levels("one/b.yaml", &second), ["error", "error"]);
    assert_eq!(levels("two/b.yaml", &second), ["warning", "warning"]);
    assert!(levels("one/variant.yaml", &file(&[hpa("a")])).is_empty());
}

#[test]
fn where_copies_of_a_crd_differ_the_one_in_the_same_file_counts_and_else_what_holds_for_all() {
    let (sound, without) = (crd("a"), crd("a").with(SCALE, Value::Null));
    let errors = |files: &[(&str, &[Value])]| {
        files
            .iter()
            .fold(Tree::new(), |tree, (name, documents)| {
                tree.with(name, file(documents))
            })
            .run("check -o json")
            .alarms()
    };
    let (new, old, hpa) = ([sound], [without.clone()], [hpa("a")]);
    assert_eq!(
        errors(&[("old/crd.yaml", &old), ("app/hpa.yaml", &hpa)]),
        ["error target-not-scalable"]
    );
    assert!(
        errors(&[
            ("old/crd.yaml", &old),
            ("new/crd.yaml", &new),
            ("app/hpa.yaml", &hpa)
        ])
        .is_empty()
    );
    assert_eq!(
        errors(&[
            ("old/all.yaml", &[without, hpa[0].clone()]),
            ("new/crd.yaml", &new)
        ]),
        ["error target-not-scalable"]
    );
}

#[test]
fn a_patch_that_adds_scale_leaves_the_autoscaler_unchecked() {
    let inline = format!(
        "patches:\n- target: {{name: shards.a.example.com}}\n  patch: |\n    - {{op: add, path: {SCALE}, value: {{specReplicasPath: .spec.replicas}}}}\n"
    );
    let tree = Tree::new()
        .with("crd.yaml", file(&[crd("a").with(SCALE, Value::Null)]))
        .with("hpa.yaml", file(&[hpa("a")]))
        .with("kustomization.yaml", inline);
    assert_eq!(
        tree.run("check -o json")
            .exits(0)
            .findings("target-unchecked")
            .len(),
        1
    );
}
