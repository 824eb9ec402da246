//! What Flux, Argo CD, helmfile and `helmCharts` make of a chart or a folder is what is judged.

use serde_json::{Value, json};

use super::{application, chart, render};
use crate::support::docs::*;
use crate::support::run::Tree;

const ON: &str = "autoscaling: {enabled: true}";

/// The tree is sound for the target `frontend`, and names `place` for a misspelt one.
#[track_caller]
fn assert_follows(place: &str, tree: impl Fn(&str) -> Tree) {
    render(&tree("frontend"), "--fail-on warning --strict").exits(0);
    render(&tree("fronted"), "--fail-on warning")
        .exits(1)
        .prints("warning[target-missing]")
        .prints(place);
}

fn release(spec: Value) -> Value {
    let chart = json!({"spec": {"chart": "./charts/web", "sourceRef": {"kind": "GitRepository"}}});
    json!({
        "apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": {"name": "shop"},
        "spec": spec.with("/chart", chart),
    })
}

fn retarget(target: &str) -> Value {
    let patch = json!([{"op": "replace", "path": "/spec/scaleTargetRef/name", "value": target}]);
    json!([{"target": {"kind": "HorizontalPodAutoscaler"}, "patch": patch.to_string()}])
}

fn folder(target: &str) -> Tree {
    let hpa = hpa("a")
        .with("/spec/scaleTargetRef", to_deployment(target))
        .with("/metadata/name", target);
    Tree::new()
        .with("shop/kustomization.yaml", "resources: [a.yaml]")
        .with("shop/a.yaml", stream(&[deployment("a", "frontend"), hpa]))
}

#[test]
fn a_release_gets_its_values_from_a_generated_config_map() {
    assert_follows("HelmRelease/shop", |target| {
        let from = json!({"valuesFrom": [{"kind": "ConfigMap", "name": "shop"}]});
        let generates = "resources: [release.yaml]\ngeneratorOptions: {disableNameSuffixHash: true}\n\
            configMapGenerator: [{name: shop, files: [values.yaml]}]";
        chart("other")
            .with("prod/kustomization.yaml", generates)
            .with("prod/release.yaml", stream(&[release(from)]))
            .with("prod/values.yaml", format!("{ON}\ntarget: {target}"))
    });
}

#[test]
fn a_post_renderer_has_the_last_word() {
    assert_follows("charts/web/templates/hpa.yaml", |target| {
        let spec = json!({
            "values": {"autoscaling": {"enabled": true}},
            "postRenderers": [{"kustomize": {"patches": retarget(target)}}],
        });
        chart("other").with("release.yaml", stream(&[release(spec)]))
    });
}

#[test]
fn flux_fills_in_variables_from_a_config_map() {
    assert_follows("--> shop/a.yaml", |target| {
        let sync = json!({
            "apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": {"name": "shop"},
            "spec": {"path": "./shop", "postBuild": {"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}},
        });
        let variables = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "vars"}, "data": {"APP": target}});
        folder("${APP:=other}").with("clusters/prod.yaml", stream(&[sync, variables]))
    });
}

#[test]
fn an_application_patches_its_folder() {
    assert_follows("Application/shop", |target| {
        let source = json!({"path": "shop", "kustomize": {"patches": retarget(target)}});
        let application = application(json!({})).with("/spec/source", source);
        folder("other").with("argo/shop.yaml", stream(&[application]))
    });
}

#[test]
fn an_application_takes_the_value_files_of_a_pattern_in_order() {
    assert_follows("envs/20-target.yaml", |target| {
        let helm = json!({"valueFiles": ["/envs/*.yaml"]});
        let application = application(json!({})).with("/spec/source/helm", helm);
        chart("other")
            .with("argo/shop.yaml", stream(&[application]))
            .with("envs/10-on.yaml", format!("{ON}\ntarget: another"))
            .with("envs/20-target.yaml", format!("target: {target}"))
    });
}

#[test]
fn each_pair_of_a_matrix_is_an_application() {
    assert_follows("envs/eu/prod.yaml", |target| {
        let list = |elements: Value| json!({"list": {"elements": elements}});
        let factors = [
            list(json!([{"region": "eu"}])),
            list(json!([{"env": "dev"}, {"env": "prod"}])),
        ];
        let helm = json!({"valueFiles": ["/envs/{{ .region }}/{{ .env }}.yaml"]});
        let set = json!({
            "apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "shops"},
            "spec": {
                "generators": [{"matrix": {"generators": factors}}],
                "template": {"metadata": {"name": "shop-{{ .env }}"}, "spec": {"source": {"path": "charts/web", "helm": helm}}},
            },
        });
        chart("frontend")
            .with("argo/shops.yaml", stream(&[set]))
            .with("envs/eu/dev.yaml", ON)
            .with("envs/eu/prod.yaml", format!("{ON}\ntarget: {target}"))
    });
}

#[test]
fn a_helmfile_fills_in_its_templates_and_no_hook_is_run() {
    let helmfile = |target: &str| {
        let file = format!(
            "environments: {{dev: {{values: [{{app: frontend}}]}}, prod: {{values: [{{app: {target}}}]}}}}\n---\n\
            hooks: [{{events: [prepare], command: /bin/sh, args: [-c, ': > ran']}}]\n\
            releases: [{{name: shop, chart: ./charts/web, values: [shop.yaml.gotmpl]}}]\n"
        );
        chart("other").with("helmfile.yaml", file).with(
            "shop.yaml.gotmpl",
            format!("{ON}\ntarget: {{{{ .Values.app | quote }}}}"),
        )
    };
    assert_follows("the release shop in prod", helmfile);
    let tree = helmfile("frontend");
    render(&tree, "").exits(0);
    assert!(!tree.path("ran").exists());
}

#[test]
fn a_kustomization_inflates_a_chart_that_is_in_the_repository() {
    assert_follows("prod", |target| {
        let values = json!({"autoscaling": {"enabled": true}, "target": target});
        let fields = json!({
            "helmGlobals": {"chartHome": "../charts"},
            "helmCharts": [{"name": "web", "releaseName": "shop", "valuesInline": values}],
        });
        chart("frontend").with("prod/kustomization.yaml", fields.to_string())
    });
}

#[test]
fn what_a_remote_chart_is_told_to_turn_on_is_counted_as_not_judged() {
    let values = json!({"autoscaling": {"enabled": true}, "pdb": {"create": true}, "vpa": {"enabled": false}});
    let fields = json!({"helmCharts": [{"name": "db", "repo": "http://127.0.0.1:1", "valuesInline": values}]});
    let tree = Tree::new().with("prod/kustomization.yaml", fields.to_string());
    render(&tree, "").exits(0).prints("0 of 2");
    render(&tree, "--strict").exits(2);
}

#[test]
fn a_kustomization_below_a_folder_that_flux_patches_is_not_judged_as_it_stands() {
    assert_follows("Kustomization/all", |target| {
        let sync = json!({
            "apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": {"name": "all"},
            "spec": {"path": "./apps", "patches": retarget(target)},
        });
        let unpatched = folder("fronted");
        Tree::new()
            .with(
                "apps/shop/kustomization.yaml",
                unpatched.read("shop/kustomization.yaml"),
            )
            .with("apps/shop/a.yaml", unpatched.read("shop/a.yaml"))
            .with("clusters/prod.yaml", stream(&[sync]))
    });
}
