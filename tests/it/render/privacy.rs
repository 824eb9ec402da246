//! A rendering keeps a chart's values to itself, and stays off the network.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::failures::{chart_that_is_copied, stand_in_for_helm};
use super::{HPA, application, chart, render, with_programs};
use crate::sandbox::processes_in;
use crate::support::docs::{With, hpa, scaled_object, stream};
use crate::support::plane::wait_for;
use crate::support::run::Tree;

const SECRET: &str = "hunter2-4711";

#[test]
fn a_value_that_helm_repeats_is_masked_wherever_it_was_given() {
    let failing = || {
        let template = "{{ fail (printf \"cannot use %s here\" .Values.db.password) }}";
        chart("frontend").with("charts/web/templates/hpa.yaml", format!("{template}{HPA}"))
    };
    let values = json!({"db": {"password": SECRET}});
    let own = failing().with("charts/web/values.yaml", values.to_string());
    let given = failing().with("mine.txt", values.to_string());
    let installed = failing().with("app.yaml", stream(&[application(values)]));
    for (tree, flags) in [
        (&own, "--render"),
        (&installed, "--render"),
        (&given, "--helm charts/web --values mine.txt"),
        (
            &given,
            &format!("--helm charts/web --set db.password={SECRET}"),
        ),
    ] {
        for format in ["text", "json", "sarif", "junit", "markdown", "github"] {
            let ran = with_programs(tree, &["helm"], &format!("{flags} -o {format}"));
            let said = ran.out + &ran.err;
            assert!(
                said.contains("cannot use") && !said.contains("4711"),
                "{flags}: {said}"
            );
        }
    }
}

#[test]
fn a_signal_ends_helm_and_leaves_no_values_behind() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
        let values = json!({"db": {"password": SECRET}});
        let tree = chart_that_is_copied().with("app.yaml", stream(&[application(values)]));
        let path = stand_in_for_helm(&tree, "sleep 1000 & touch started; wait");
        let temporary = Tree::new();
        let left = || Vec::from_iter(fs::read_dir(temporary.path("")).unwrap().flatten());
        let mut child = tree
            .scalecheck()
            .args(["check", "--render"])
            .env("PATH", path)
            .env("TMPDIR", temporary.path(""))
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        wait_for("helm", || tree.path("started").exists().then_some(()));
        let modes = left()
            .into_iter()
            .map(|it| it.metadata().unwrap().permissions().mode() & 0o777);
        assert_eq!(Vec::from_iter(modes), [0o700]);

        kill_process(Pid::from_child(&child), signal).unwrap();
        assert!(!child.wait().unwrap().success());
        wait_for("nothing to be left", || {
            (left().is_empty() && processes_in(&tree.path("")) == 0).then_some(())
        });
    }
}

#[test]
fn neither_a_schema_nor_a_kustomization_reaches_the_network() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}/a.json", listener.local_addr().unwrap());
    let refers = json!({"properties": {"target": {"$ref": url}}});
    let within = "charts/web/charts/db";
    for (folder, schema) in [
        ("charts/web", &refers),
        ("charts/web", &json!({"$schema": url})),
        (within, &refers),
    ] {
        let tree = chart("fronted")
            .with(
                &format!("{within}/Chart.yaml"),
                "apiVersion: v2\nname: db\nversion: 1.0.0\n",
            )
            .with(&format!("{folder}/values.schema.json"), schema.to_string());
        render(&tree, "").prints("warning[target-missing]");
        with_programs(&tree, &["helm"], "--helm charts/web").exits(0);
    }
    for fields in [
        json!({"configMapGenerator": [{"name": "a", "files": [url]}]}),
        json!({"openapi": {"path": url}}),
        json!({"transformers": [url]}),
    ] {
        let fields = fields.with("/resources", json!(["hpa.yaml"]));
        let tree = Tree::new()
            .with("a/kustomization.yaml", fields.to_string())
            .with("a/hpa.yaml", stream(&[hpa("a")]));
        render(&tree, "").exits(0).prints("needs the network");
    }
    assert!(listener.accept().is_err());
}

#[test]
fn a_finding_on_a_password_of_digits_does_not_repeat_it() {
    let keda = scaled_object("a").with("/spec/triggers/0/metadata/password", "OPEN");
    let template = stream(&[keda]).replace("OPEN", "{{ .Values.password }}");
    let tree = chart("frontend").with("charts/web/templates/keda.yaml", template);
    for format in ["text", "json"] {
        let flags = format!("--helm charts/web --set password=471108 -o {format}");
        let ran = with_programs(&tree, &["helm"], &flags).prints("must be a string");
        assert!(!ran.out.contains("4711"), "{}", ran.out);
    }
}
