//! `fix` on autoscalers, PDBs and workloads.

use serde_json::{Value, json};

use crate::support::cluster::collection;
use crate::support::docs::*;
use crate::support::plane::{Plane, path_with};
use crate::support::run::{Run, Tree};

const OLD: &str = "\
# The shop.
apiVersion: autoscaling/v2beta1
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: default}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: '2' # one a zone
  maxReplicas: 5
  metrics:
  - type: Resource
    resource:
      name: cpu
      targetAverageUtilization: 80
---
apiVersion: policy/v1beta1
kind: PodDisruptionBudget
metadata: {name: web, namespace: default}
spec:
  minAvailable: 2
  selector:
    app: web
";

const BEHAVIOR: &str = "/spec/advanced/horizontalPodAutoscalerConfig/behavior";

fn on_web() -> Value {
    hpa("default").with("/spec/scaleTargetRef", to_deployment("web"))
}

#[test]
fn old_manifests_become_what_the_server_takes_and_keep_their_comments_and_line_ends() {
    let workload = stream(&[deployment("default", "web")]);
    let tree = Tree::new()
        .with("a.yaml", OLD.replace('\n', "\r\n"))
        .with("web.yaml", workload);
    tree.run("fix").exits(1).complains("with --unsafe");
    assert_eq!(tree.read("a.yaml"), OLD.replace('\n', "\r\n"));

    tree.run("fix --write --unsafe --fail-on warning").exits(0);
    let fixed = tree.read("a.yaml");
    assert!(
        fixed.starts_with("# The shop.\r\n") && fixed.contains("minReplicas: 2 # one a zone\r\n")
    );
    assert_eq!(fixed.matches('\n').count(), fixed.matches("\r\n").count());
    for document in parse(&fixed) {
        let path = format!(
            "{}?dryRun=All&fieldValidation=Strict",
            collection(&document)
        );
        let (code, answer) =
            Plane::shared().request("POST", &path, "application/json", Some(&document));
        assert_eq!(code, 201, "{answer}");
    }
    tree.run("fix --unsafe")
        .exits(0)
        .complains("nothing to fix");
}

#[test]
fn a_block_moves_to_the_field_that_can_hold_it_unless_a_comment_would_be_lost() {
    let behavior = json!({"scaleDown": {"stabilizationWindowSeconds": 600}});
    let sound = scaled_object("a").with("/spec/scaleTargetRef", to_deployment("web"));
    let misplaced = stream(&[sound.clone().with("/spec/behavior", behavior.clone())]);
    let tree = Tree::new().with("a.yaml", &misplaced);
    tree.run("fix --write").exits(0);
    assert_eq!(
        parse(&tree.read("a.yaml")),
        [sound.with(BEHAVIOR, behavior)]
    );

    let commented = misplaced.replace("600", "600 # slowly");
    tree.write("a.yaml", &commented);
    tree.run("fix --write").exits(1).complains("lose a comment");
    assert_eq!(tree.read("a.yaml"), commented);
}

#[test]
fn an_object_that_would_be_refused_even_then_is_left_alone() {
    let faulty = on_web()
        .with("/spec/maxReplicas", Value::Null)
        .with("/spec/minReplicas", "2");
    let tree = Tree::new().with("a.yaml", stream(&[faulty]));
    let ran = tree
        .run("fix --unsafe")
        .exits(1)
        .complains("refused even then");
    assert_eq!(ran.out, "");
}

#[test]
fn only_what_is_surely_refused_in_the_users_cluster_holds_a_fix_back() {
    let is_fixed = |tree: Tree, flags: &str| {
        let before = tree.read("a.yaml");
        tree.run(&format!("fix --write {flags}"));
        tree.read("a.yaml") != before
    };
    let alone = |faulty: Value| Tree::new().with("a.yaml", stream(&[faulty]));
    let quoted = || on_web().with("/spec/maxReplicas", "5");

    let core = json!({"apiVersion": "v1", "kind": "Foo", "name": "a"});
    let without_a_group = || alone(quoted().with("/spec/scaleTargetRef", core.clone()));
    assert!(is_fixed(without_a_group(), "--kube-version 1.33"));
    assert!(!is_fixed(without_a_group(), "--kube-version 1.34"));

    // Only a webhook, which a cluster may lack, asks for an updateMode.
    assert!(is_fixed(
        alone(vpa("a").with("/spec/updatePolicy/minReplicas", "2")),
        ""
    ));
}

#[test]
fn a_pinned_count_goes_only_with_unsafe_and_stays_for_an_overlay_that_needs_it() {
    let pinned = stream(&[deployment("default", "web").with("/spec/replicas", 3)]);
    let tree = || {
        Tree::new()
            .with("base/kustomization.yaml", "resources: [web.yaml]")
            .with("base/web.yaml", &pinned)
            .with("prod/kustomization.yaml", "resources: [../base, hpa.yaml]")
            .with("prod/hpa.yaml", stream(&[on_web()]))
    };
    let alone = tree();
    alone
        .run("fix --write")
        .complains("with --unsafe: remove spec.replicas");
    assert_eq!(alone.read("base/web.yaml"), pinned);
    alone.run("fix --write --unsafe").exits(0);
    assert_eq!(
        parse(&alone.read("base/web.yaml")),
        [deployment("default", "web")]
    );

    let shared = tree().with("dev/kustomization.yaml", "resources: [../base]");
    shared
        .run("fix --write --unsafe")
        .complains("replicas-contested");
    assert_eq!(shared.read("base/web.yaml"), pinned);
}

#[test]
fn for_a_chart_it_names_the_key_of_the_values_and_changes_nothing() {
    let template =
        stream(&[on_web()]).replace("maxReplicas: 10", "maxReplicas: {{ .Values.hpa.most }}");
    let tree = Tree::new()
        .with(
            "web/Chart.yaml",
            "{apiVersion: v2, name: web, version: 1.0.0}",
        )
        .with("web/values.yaml", "hpa:\n  most: '10x'\n")
        .with("web/templates/hpa.yaml", &template);
    let programs = path_with(&["helm"]);
    let mut fix = tree.scalecheck();
    let ran = fix
        .env("PATH", programs.path(""))
        .run("fix --render --write --unsafe");
    ran.exits(1).complains("hpa.most in web/values.yaml:2");
    assert_eq!(tree.read("web/templates/hpa.yaml"), template);
}
