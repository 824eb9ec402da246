//! An operator that looks for its certificate where its Deployment mounts a Secret.

use std::fs;

use serde_json::json;

use super::Proof;
use super::launch::{can_mount, named, one_type, operate, problem};
use crate::support::docs::stream;
use crate::support::plane::tool;

const WRITE_ITS_OWN: &str = r#""$KUBECTL" --cache-dir cache -n "$POD_NAMESPACE" \
    patch secret webhook-cert -p '{"stringData": {"tls.crt": "its own"}}' >/dev/null"#;

/// Writes its own, and says so once it finds that in `folder`.
fn awaiting_its_own_in(folder: &str) -> String {
    format!(r#"{WRITE_ITS_OWN}; until grep -s 'its own' "{folder}/tls.crt"; do sleep 1; done"#)
}

fn prove_with_mount(mount_path: &str, line: &str, start_timeout: &str) -> Proof {
    let mut manager = named("apps/v1", "Deployment", "manager");
    manager["spec"]["template"]["spec"] = json!({
        "containers": [{"name": "manager", "volumeMounts": [
            {"name": "a", "mountPath": "/metrics"},
            {"name": "b", "mountPath": mount_path},
        ]}],
        "volumes": [
            {"name": "a", "secret": {"secretName": "metrics-cert"}},
            {"name": "b", "secret": {"secretName": "webhook-cert"}},
        ],
    });
    let deployed = stream(&[manager, named("v1", "Secret", "webhook-cert")]);
    let tree = one_type();
    tree.write("in.yaml", tree.read("in.yaml") + "\n---\n" + &deployed);
    Proof::of(
        operate(&tree, line)
            .args(["--start-timeout", start_timeout])
            .env("LC_ALL", "C")
            .env("KUBECTL", tool("kubectl")),
    )
}

#[test]
fn its_own_certificate_takes_the_place_of_the_sandboxes_and_a_wait_for_it_is_named() {
    let line = awaiting_its_own_in("$TMPDIR/k8s-webhook-server/serving-certs") + "; sleep 1000";
    let proof = prove_with_mount("/certs", &line, "8s");
    let said = "Its log ends: its own. It wrote its certificate into the Secret webhook-cert, and may be waiting for that at /certs";
    assert!(problem(&proof).contains(said), "{:#}", proof.report);
}

#[test]
fn a_cause_that_its_log_names_comes_before_a_wait_for_its_certificate() {
    let line = format!("{WRITE_ITS_OWN}; echo 'no matches for kind Route'; sleep 1000");
    let proof = prove_with_mount("/certs", &line, "4s");
    let said = "It needs the CRD of Route";
    assert!(problem(&proof).contains(said), "{:#}", proof.report);
}

#[test]
fn its_own_certificate_is_mounted_below_tmp_for_the_operator_alone() {
    let place = tempfile::tempdir_in("/tmp").unwrap();
    let folder = place.path().join("certs").display().to_string();
    let proof = prove_with_mount(&folder, &awaiting_its_own_in(&folder), "20s");
    let end = match can_mount() {
        true => "Its log ends: its own",
        false => "make a link to it in the command",
    };
    assert!(problem(&proof).ends_with(end), "{:#}", proof.report);
    assert_eq!(fs::read_dir(folder).map_or(0, Iterator::count), 0);
}

#[test]
fn an_operator_that_ends_for_lack_of_a_certificate_below_tmp_gets_the_sandboxes_there() {
    let place = tempfile::tempdir_in("/tmp").unwrap();
    let folder = place.path().join("certs").display().to_string();
    let proof = prove_with_mount(&folder, &format!("head -n 1 {folder}/tls.crt"), "20s");
    let said = match can_mount() {
        true => "Its log ends: -----BEGIN CERTIFICATE-----",
        false => "It does not find its certificate",
    };
    assert!(problem(&proof).contains(said), "{:#}", proof.report);
}
