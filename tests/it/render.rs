//! `check --render`, with the real helm and kustomize.

mod deployed;
mod failures;
mod obstacles;
mod privacy;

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
            "charts/bad/templates/hpa.yaml",
            format!("{{{{ fail \"no licence key\" }}}}{HPA}"),
        )
        .with(
            "remote/kustomization.yaml",
            "resources: ['https://127.0.0.1:1/a.yaml', a.yaml]\n",
        )
        .with("remote/a.yaml", stream(&[pdb("a")]))
        .with(
            "lost/kustomization.yaml",
            "resources: [nothing.yaml, a.yaml]\n",
        )
        .with("lost/a.yaml", stream(&[pdb("a")]))
        .with("other/kustomization.yaml", "resources: [nothing.yaml]\n");
    let ran = render(&tree, "-o json").exits(0);
    assert_eq!(ran.alarms(), ["warning target-missing"]);
    for (what, reason) in [
        ("charts/bad/templates/hpa.yaml", "no licence key"),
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
    assert!(
        ran.list("notChecked")
            .iter()
            .all(|it| it["what"] != "other")
    );
    render(&tree, "--strict").exits(2);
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

#[test]
fn an_overlay_that_another_builds_on_is_rendered_if_it_is_deployed() {
    let range = |minimum: i64| {
        let patch = json!([{"op": "replace", "path": "/spec/minReplicas", "value": minimum}]);
        format!("patches: [{{target: {{name: a}}, patch: '{patch}'}}]\n")
    };
    let layers = |middle: &str| {
        let hpa = hpa("a").with("/spec/scaleTargetRef", to_deployment("web"));
        Tree::new()
            .with("base/kustomization.yaml", "resources: [a.yaml]\n")
            .with("base/a.yaml", stream(&[deployment("a", "web"), hpa]))
            .with(
                &format!("{middle}/kustomization.yaml"),
                format!("resources: [../base]\n{}", range(20)),
            )
            .with(
                "top/kustomization.yaml",
                format!("resources: [../{middle}]\n{}", range(2)),
            )
    };
    for middle in ["prod", "frankfurt"] {
        render(&layers(middle), "")
            .exits(1)
            .prints("error[range-invalid]");
    }
    render(&layers("common"), "").exits(0);
    let synced = json!({
        "apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization",
        "metadata": {"name": "a"}, "spec": {"path": "./common"},
    });
    render(&layers("common").with("flux.yaml", stream(&[synced])), "").exits(1);
}

#[test]
fn an_hpa_of_another_rendering_does_not_hide_a_pdb_that_blocks() {
    let workload = deployment("a", "frontend").with("/spec/replicas", 2);
    let pdb = pdb("a").with(
        "/spec",
        json!({"minAvailable": 2, "selector": workload["spec"]["selector"]}),
    );
    let unplaced = [workload, pdb].map(|it| it.with("/metadata/namespace", Value::Null));
    let tree = chart("frontend")
        .with("charts/web/templates/web.yaml", stream(&unplaced))
        .with(
            "charts/web/templates/hpa.yaml",
            HPA.replace("  maxReplicas", "  minReplicas: 3\n  maxReplicas"),
        );
    render(&tree, "")
        .prints("warning[pdb-blocks-eviction]")
        .prints("2 of 2");
}

#[test]
fn two_charts_are_compared_as_they_render_or_else_are_said_to_be_left_out() {
    let tree = with_chart(chart("frontend"), "next", "fronted").with(
        "charts/next/ci/hpa-values.yaml",
        "autoscaling: {enabled: true}\n",
    );
    let programs = path_with(&["helm"]);
    let diff = |arguments: &str| {
        tree.scalecheck()
            .env("PATH", programs.path(""))
            .run(&format!("diff {arguments} --fail-on warning"))
    };
    let unrendered = diff("charts/web charts/next").prints("--render");
    assert!(
        !unrendered
            .prints("nothing was compared")
            .out
            .contains("0 new")
    );
    let left_out = diff("charts/web charts/next -o json").list("leftOut");
    assert_eq!(
        Vec::from_iter(left_out.iter().map(|it| text(&it["side"]))),
        ["before", "after"]
    );

    let flags = "--render --release-name shop";
    diff(&format!("charts/web charts/next {flags}"))
        .exits(1)
        .prints("0 findings fixed, 1 new");
    diff(&format!("charts/next charts/web {flags}"))
        .exits(0)
        .prints("1 finding fixed, 0 new");
    diff(&format!("charts/next charts/next {flags}"))
        .exits(0)
        .prints("0 findings fixed, 0 new");

    let without_helm = tree
        .scalecheck()
        .env("PATH", "")
        .run("diff charts/web charts/next --render");
    assert_eq!(
        without_helm
            .exits(2)
            .err
            .matches("helm is not on PATH")
            .count(),
        1
    );
}
