//! Autoscalers held against the manifests beside them.

use serde_json::{Value, json};

use crate::support::docs::*;
use crate::support::run::Tree;

fn hpa_on(name: &str) -> Value {
    hpa("a").with("/spec/scaleTargetRef", to_deployment(name))
}

fn alarms(files: &[(&str, String)]) -> Vec<String> {
    let tree = files
        .iter()
        .fold(Tree::new(), |tree, (name, text)| tree.with(name, text));
    tree.run("check -o json").alarms()
}

#[test]
fn a_target_that_is_nearly_there_is_a_warning_and_one_that_is_far_off_is_not() {
    let beside = |hpa: Value| {
        alarms(&[
            ("a/hpa.yaml", stream(&[hpa])),
            ("a/web.yaml", stream(&[deployment("a", "frontend")])),
        ])
    };
    for slip in [
        hpa_on("fronted"),
        hpa_on("frontend").with("/spec/scaleTargetRef/kind", "StatefulSet"),
        hpa_on("frontend").with("/metadata/namespace", "b"),
    ] {
        assert_eq!(beside(slip), ["warning target-missing"]);
    }
    for sound in [hpa_on("frontend"), hpa_on("coredns"), hpa_on("${NAME}")] {
        assert_eq!(beside(sound), [""; 0]);
    }
}

#[test]
fn a_prefix_strands_the_references_that_kustomize_does_not_know() {
    let under_prefix = |autoscaler: Value| {
        alarms(&[
            (
                "base/kustomization.yaml",
                "resources: [a.yaml]\n".to_owned(),
            ),
            ("base/a.yaml", stream(&[deployment("a", "web"), autoscaler])),
            (
                "prod/kustomization.yaml",
                "namePrefix: prod-\nresources: [../base]\n".to_owned(),
            ),
        ])
    };
    assert_eq!(under_prefix(hpa_on("web")), [""; 0]);
    let keda = scaled_object("a").with("/spec/scaleTargetRef", to_deployment("web"));
    assert_eq!(under_prefix(keda), ["warning target-missing"]);
}

#[test]
fn two_autoscalers_in_sibling_folders_overlap_unless_the_folders_are_environments() {
    let in_folders = |one: &str, other: &str| {
        alarms(&[
            (
                &format!("apps/{one}/a.yaml"),
                stream(&[deployment("a", "web"), hpa_on("web")]),
            ),
            (
                &format!("apps/{other}/a.yaml"),
                stream(&[hpa_on("web").with("/metadata/name", "b")]),
            ),
        ])
    };
    assert!(in_folders("web", "api").contains(&"warning autoscalers-overlap".to_owned()));
    assert_eq!(in_folders("staging", "production"), [""; 0]);
}

#[test]
fn a_pinned_count_is_a_warning_until_its_application_ignores_it() {
    let levels = |spec: Value| {
        let application = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "web"}, "spec": spec});
        let tree = Tree::new()
            .with(
                "web/a.yaml",
                stream(&[
                    deployment("a", "web").with("/spec/replicas", 3),
                    hpa_on("web"),
                ]),
            )
            .with("argo/web.yaml", stream(&[application]));
        let found = tree.run("check -o json").findings("replicas-contested");
        Vec::from_iter(found.iter().map(|it| it["severity"].clone()))
    };
    let plain = json!({"source": {"path": "web"}});
    let ignoring = plain.clone().with(
        "/ignoreDifferences",
        json!([{"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}]),
    );
    assert_eq!(levels(plain), ["warning"]);
    assert_eq!(
        levels(ignoring.clone().with("/source/path", "other")),
        ["warning"]
    );
    assert_eq!(levels(ignoring.clone()), ["note"]);
    assert_eq!(
        levels(ignoring.with(
            "/syncPolicy/syncOptions",
            json!(["RespectIgnoreDifferences=true"])
        )),
        [""; 0]
    );
}
