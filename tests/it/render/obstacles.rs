//! A chart is judged although a piece is missing, and a guess fails no run.

use serde_json::{Value, json};

use super::{HPA, chart, render};
use crate::support::docs::*;
use crate::support::run::{Tree, text};

const FOUND: [&str; 1] = ["warning target-missing"];

fn template(tree: Tree, name: &str, content: &str) -> Tree {
    tree.with(&format!("charts/web/templates/{name}"), content)
}

fn head(tree: Tree, more: &str) -> Tree {
    let head = format!("apiVersion: v2\nname: web\nversion: 1.0.0\n{more}\n");
    tree.with("charts/web/Chart.yaml", head)
}

fn unplaced(document: Value) -> String {
    stream(&[document.with("/metadata/namespace", Value::Null)])
}

#[test]
fn values_with_no_bearing_on_scaling_need_not_be_given() {
    let schema = json!({"required": ["licence"]}).to_string();
    for tree in [
        template(
            chart("fronted"),
            "a.yaml",
            "kind: Secret\nkey: {{ required \"a key\" .Values.key }}",
        ),
        template(
            chart("fronted"),
            "a.yaml",
            "kind: Ingress\nhost: {{ .Values.global.dns.zone }}",
        ),
        template(
            chart("fronted"),
            "NOTES.txt",
            "{{ fail \"accept the licence\" }}",
        ),
        chart("fronted").with("charts/web/values.schema.json", schema),
        head(chart("fronted"), "kubeVersion: '>=1.25.0-0 <1.32.0-0'"),
    ] {
        let ran = render(&tree, "-o json --strict --fail-on note").exits(0);
        assert_eq!(ran.alarms(), FOUND, "{}", ran.out);
    }
}

#[test]
fn a_library_is_taken_from_the_repository_and_its_line_is_named() {
    let needs = "dependencies: [{name: common, version: 2.x.x, repository: 'oci://127.0.0.1:1/a'}]";
    let tree = template(
        head(chart("fronted"), needs),
        "hpa.yaml",
        "{{ include \"common.hpa\" . }}",
    )
    .with(
        "lib/Chart.yaml",
        "{apiVersion: v2, name: common, version: 2.4.0, type: library}",
    )
    .with(
        "lib/templates/_hpa.tpl",
        format!("{{{{ define \"common.hpa\" }}}}\n{HPA}{{{{ end }}}}"),
    );
    render(&tree, "")
        .prints("--> lib/templates/_hpa.tpl:9:")
        .prints("1 of 1");
}

#[test]
fn a_guess_fails_no_run_and_the_same_values_in_a_file_do() {
    let hpa = HPA.replace("maxReplicas: 5", "maxReplicas: 0");
    let tree = template(chart("frontend"), "hpa.yaml", &hpa);
    let ran = render(&tree, "-o json --fail-on note").exits(0);
    assert_eq!(ran.findings("range-invalid")[0]["guessed"], true);
    render(&tree, "").prints("fails no run");
    assert!(render(&tree, "-o github").out.starts_with("::warning "));

    tree.write(
        "charts/web/values-prod.yaml",
        "autoscaling: {enabled: true}",
    );
    render(&tree, "").exits(1).prints("values-prod.yaml");
}

#[test]
fn what_the_user_must_supply_is_no_finding_and_is_not_called_judged() {
    let tree = chart("frontend").with("charts/web/values.yaml", "autoscaling: {enabled: false}");
    let ran = render(&tree, "-o json").exits(0);
    assert_eq!(ran.alarms(), [""; 0]);
    render(&tree, "--strict").exits(2).prints("0 of 1");
}

#[test]
fn a_pdb_behind_a_mode_is_turned_on_and_needs_no_near_miss() {
    let pdb = unplaced(pdb("a").with("/spec/selector/matchLabels", json!({"tier": "cache"})));
    let guarded = format!("{{{{- if eq .Values.mode \"ha\" }}}}\n{pdb}{{{{- end }}}}");
    let tree = template(chart("frontend"), "budget.yaml", &guarded).with(
        "charts/web/values.yaml",
        "{autoscaling: {enabled: false}, target: frontend, mode: single}",
    );
    let found = render(&tree, "-o json").findings("pdb-selects-nothing");
    assert!(
        text(&found[0]["location"]["file"]).contains("mode=ha"),
        "{found:?}"
    );
}

#[test]
fn a_baseline_still_matches_once_the_release_is_known_to_have_a_namespace() {
    let tree = chart("fronted").with(
        "charts/web/values.yaml",
        "{autoscaling: {enabled: true}, target: fronted}",
    );
    let saved = render(&tree, "-o json").json();
    assert_eq!(saved["findings"][0]["subject"]["namespace"], "default");
    let saved = saved.with("/findings/0/subject/namespace", Value::Null);
    tree.write("saved.txt", saved.to_string());
    render(&tree, "--fail-on warning").exits(1);
    render(&tree, "--fail-on warning --baseline saved.txt").exits(0);
}

#[test]
fn the_values_of_ci_need_not_give_resources() {
    let resources = "/spec/template/spec/containers/0/resources";
    let workload = unplaced(deployment("a", "frontend").with(resources, "OPEN"));
    let workload = workload.replace("OPEN", "{{ toJson .Values.resources }}");
    let with = |file: &str| {
        let tree = template(chart("frontend"), "web.yaml", &workload);
        render(&tree.with(file, "autoscaling: {enabled: true}"), "-o json").alarms()
    };
    assert_eq!(with("charts/web/ci/hpa-values.yaml"), [""; 0]);
    assert_eq!(
        with("charts/web/values-prod.yaml"),
        ["warning metrics-unavailable"]
    );
}

#[test]
fn a_name_that_the_template_forgets_is_not_left_to_the_user() {
    let hpa = HPA.replace(
        "name: {{ .Release.Name }}",
        "namespace: {{ .Values.namespace | default \"a\" }}",
    );
    let ran = render(&template(chart("frontend"), "hpa.yaml", &hpa), "");
    ran.prints("metadata.name is not set");
}
