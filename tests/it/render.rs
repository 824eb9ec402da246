//! `check --render`, with the real helm and kustomize.

use serde_json::{Value, json};

use crate::support::docs::*;
use crate::support::plane::path_with;
use crate::support::run::{Ran, Run, Tree, text};

const HPA: &str = "\
{{- if .Values.autoscaling.enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ .Release.Name }}
spec:
  maxReplicas: 5
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ .Values.target }}
{{- end }}
";

fn with_chart(tree: Tree, name: &str, target: &str) -> Tree {
    let web = deployment("a", "frontend").with("/metadata/namespace", Value::Null);
    let file = |path: &str| format!("charts/{name}/{path}");
    tree.with(
        &file("Chart.yaml"),
        format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n"),
    )
    .with(
        &file("values.yaml"),
        format!("autoscaling: {{enabled: false}}\ntarget: {target}\n"),
    )
    .with(&file("templates/hpa.yaml"), HPA)
    .with(&file("templates/web.yaml"), stream(&[web]))
}

fn chart(target: &str) -> Tree {
    with_chart(Tree::new(), "web", target)
}

fn with_programs(tree: &Tree, programs: &[&str], flags: &str) -> Ran {
    let programs = path_with(programs);
    tree.scalecheck()
        .env("PATH", programs.path(""))
        .env("HOME", tree.path(""))
        .run(&format!("check {flags}"))
}

fn render(tree: &Tree, flags: &str) -> Ran {
    with_programs(tree, &["helm", "kustomize"], &format!("--render {flags}"))
}

#[test]
fn without_the_flag_nothing_is_run_and_the_summary_names_it() {
    let ran = with_programs(&chart("fronted"), &[], "").exits(0);
    ran.prints("1 autoscaler").prints("--render");
}

#[test]
fn an_autoscaler_that_ships_off_is_judged_at_its_template_with_the_values_that_gave_it() {
    assert_eq!(render(&chart("frontend"), "-o json").alarms(), [""; 0]);
    render(&chart("fronted"), "")
        .prints("warning[target-missing]")
        .prints("--> charts/web/templates/hpa.yaml:8:")
        .prints("autoscaling.enabled=true");
}

#[test]
fn the_values_of_ci_are_tried() {
    let tree = chart("frontend").with(
        "charts/web/ci/hpa-values.yaml",
        "autoscaling: {enabled: true}\ntarget: fronted\n",
    );
    render(&tree, "")
        .prints("warning[target-missing]")
        .prints("ci/hpa-values.yaml");
}

fn application(values: Value) -> Value {
    json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "shop"},
        "spec": {"source": {"path": "charts/web", "helm": {"valuesObject": values}}},
    })
}

#[test]
fn the_values_that_flux_or_argo_cd_install_a_chart_with_count_in_place_of_its_own() {
    let release = |values: Value| {
        json!({
            "apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": {"name": "shop"},
            "spec": {"chart": {"spec": {"chart": "./charts/web", "sourceRef": {"kind": "GitRepository"}}}, "values": values},
        })
    };
    type Installer = fn(Value) -> Value;
    let installers: [(Installer, _); 2] = [
        (release, "HelmRelease/shop"),
        (application, "Application/shop"),
    ];
    for (installer, name) in installers {
        let installed = |own, given| {
            let values = json!({"autoscaling": {"enabled": true}, "target": given});
            chart(own).with("apps/shop.yaml", stream(&[installer(values)]))
        };
        render(&installed("frontend", "fronted"), "")
            .prints("warning[target-missing]")
            .prints(name);
        assert_eq!(
            render(&installed("fronted", "frontend"), "-o json").alarms(),
            [""; 0]
        );
    }
}

#[test]
fn the_applications_that_a_chart_makes_for_an_environment_are_followed() {
    let values = json!({"autoscaling": {"enabled": true}, "target": "TARGET"});
    let tree = chart("frontend")
        .with(
            "apps/Chart.yaml",
            "apiVersion: v2\nname: apps\nversion: 1.0.0\n",
        )
        .with("apps/values.yaml", "target: frontend\n")
        .with("apps/values-prod.yaml", "target: fronted\n")
        .with(
            "apps/templates/a.yaml",
            stream(&[application(values)]).replace("TARGET", "{{ .Values.target }}"),
        );
    assert_eq!(
        render(&tree, "-o json").alarms(),
        ["warning target-missing"]
    );
}

#[test]
fn a_release_takes_the_name_and_namespace_that_are_given() {
    let ran = render(&chart("frontend"), "--release-name shop -n prod -o json");
    let subject = &ran.list("consumers")[0]["subject"];
    assert_eq!(
        (text(&subject["name"]), text(&subject["namespace"])),
        ("shop", "prod")
    );
}

#[test]
fn what_cannot_be_rendered_is_not_checked_and_the_rest_go_on() {
    let tree = with_chart(chart("fronted"), "bad", "frontend")
        .with(
            "charts/bad/templates/a.yaml",
            "{{ fail \"no licence key\" }}",
        )
        .with(
            "remote/kustomization.yaml",
            "resources: ['https://127.0.0.1:1/a.yaml']\n",
        )
        .with("lost/kustomization.yaml", "resources: [nothing.yaml]\n");
    let ran = render(&tree, "-o json").exits(0);
    assert_eq!(ran.alarms(), ["warning target-missing"]);
    for (what, reason) in [
        ("charts/bad", "no licence key"),
        ("remote", "needs the network"),
        ("lost", "nothing.yaml"),
    ] {
        let is_it = |it: &Value| it["what"] == what && text(&it["reason"]).contains(reason);
        assert!(
            ran.list("notChecked").iter().any(is_it),
            "{what} in {}",
            ran.out
        );
    }
    render(&tree, "--strict").exits(2);
    with_programs(&tree, &[], "--render")
        .exits(0)
        .prints("helm is not on PATH");
}

#[test]
fn each_overlay_is_a_cluster_of_its_own_and_its_fault_is_shown_in_the_overlay() {
    let hpa = hpa("a").with("/spec/scaleTargetRef", to_deployment("web"));
    let second = stream(&[hpa.clone().with("/metadata/name", "b")]);
    let tree = Tree::new()
        .with("base/kustomization.yaml", "resources: [a.yaml]\n")
        .with("base/a.yaml", stream(&[deployment("a", "web")]))
        .with("one/kustomization.yaml", "resources: [../base, a.yaml]\n")
        .with("one/a.yaml", stream(&[hpa]))
        .with("two/kustomization.yaml", "resources: [../base, b.yaml]\n")
        .with("two/b.yaml", second);
    assert_eq!(render(&tree, "-o json").exits(0).alarms(), [""; 0]);
    tree.write(
        "two/kustomization.yaml",
        "resources: [../base, b.yaml]\npatches: [{path: p.yaml, target: {name: b}}]\n",
    );
    tree.write(
        "two/p.yaml",
        "- op: replace\n  path: /spec/scaleTargetRef/name\n  value: wbe\n",
    );
    render(&tree, "")
        .prints("warning[target-missing]")
        .prints("--> two/");
}
