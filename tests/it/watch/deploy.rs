//! The kustomize base, as a cluster takes it.

use std::process::Command;

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::shards::Shards;
use super::watcher::{Watcher, findings, verdict};
use crate::support::plane::{Options, Plane, tool};

#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    // A pod template that breaks the namespace's security level gets a warning.
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
    String::from_utf8(output.stdout).unwrap()
}

fn rendered() -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy");
    run(Command::new(tool("kustomize")).args(["build", folder]))
}

fn of_kind(kind: &str) -> Vec<Value> {
    let mut documents: Vec<Value> = serde_saphyr::from_multiple(&rendered()).unwrap();
    documents.retain(|document| document["kind"] == kind);
    documents
}

fn apply(plane: &Plane, yaml: &str) {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, yaml).unwrap();
    run(plane.kubectl().args(["apply", "-f"]).arg(file.path()));
}

#[test]
fn the_base_role_only_lists_and_watches_named_resources_and_no_secret() {
    let [role] = of_kind("ClusterRole").try_into().unwrap();
    let rules = role["rules"].as_array().unwrap();
    assert!(!rules.is_empty());
    for rule in rules {
        assert_eq!(rule["verbs"], json!(["list", "watch"]));
        let text = rule.to_string();
        assert!(!text.contains('*') && !text.contains("secrets"), "{text}");
    }
}

#[test]
fn with_the_account_of_the_base_it_sees_what_it_is_granted_and_says_what_it_is_not() {
    let plane = Plane::start(Options::default());
    apply(&plane, &rendered());
    let [deployment] = of_kind("Deployment").try_into().unwrap();
    let pod = &deployment["spec"]["template"]["spec"];
    let container = &pod["containers"][0];
    assert_eq!(container["securityContext"]["readOnlyRootFilesystem"], true);

    let account = pod["serviceAccountName"].as_str().unwrap();
    let namespace = deployment["metadata"]["namespace"].as_str().unwrap();
    let token = run((plane.kubectl()).args(["create", "token", account, "-n", namespace]));
    let args = container["args"].as_array().unwrap().iter();
    let mut flags: Vec<&str> = args.map(|arg| arg.as_str().unwrap()).collect();
    assert_eq!(flags.remove(0), "watch");
    let listen = format!("--listen=:{}", container["ports"][0]["containerPort"]);
    assert_eq!(flags.pop(), Some(listen.as_str()));
    flags.extend(["--token", token.trim(), "--renew", "2s"]);
    let watcher = Watcher::start(plane.scalecheck(), &flags);
    watcher.wait_until_ready();
    for probe in ["livenessProbe", "readinessProbe"] {
        let path = container[probe]["httpGet"]["path"].as_str().unwrap();
        assert_eq!(watcher.get(path).0, 200);
    }

    let shards = Shards::install(&plane, "rights");
    shards.create("a", Some("app!=a"));
    shards.autoscale("a");
    let invalid = findings("selector-invalid", "error", "rights", "rights");
    let visible =
        r#"scalecheck_resource_visible{resource="shards.rights.example.com",need="essential"}"#;
    let wait_until_denied = || {
        watcher.wait_until_unready("the right to list shards.rights.example.com is missing");
        let metrics = watcher.metrics();
        assert_eq!(metrics[&verdict("rights", "unknown")], 1);
        assert_eq!((metrics[visible], metrics["scalecheck_ready"]), (0, 0));
        assert!(!metrics.contains_key(&invalid));
    };
    let grant = || {
        let role = run((plane.scalecheck()).args(["role", "--name", "scalecheck-types"]));
        apply(&plane, &role);
        watcher.wait_for(&invalid, 1);
        watcher.wait_for(&verdict("rights", "ok"), 1);
        watcher.wait_until("every resource to be visible", |metrics| {
            let mut resources = metrics.iter().filter(|found| found.0.contains("_visible{"));
            resources.all(|(_, visible)| *visible == 1)
        });
        watcher.wait_until_ready();
    };
    wait_until_denied();
    grant();
    run((plane.kubectl()).args(["delete", "clusterrole/scalecheck-types"]));
    wait_until_denied();
    grant();
    assert_eq!(watcher.log_of("Shard/a").len(), 1, "it never cleared");
}
