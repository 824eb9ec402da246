//! How `prove --operator` starts and ends its command, and what it installs for it.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};

use k8s_openapi::ByteString;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};

use super::operator::{OPERATOR, definition, sample};
use super::{Proof, assert_step, prove};
use crate::sandbox::processes_in;
use crate::support::docs::stream;
use crate::support::front::kubeconfig;
use crate::support::plane::{path_with, tool, wait_for};
use crate::support::run::Tree;
use crate::support::tls;

/// The command runs in `tree`, so that its processes can be counted.
pub(super) fn operate(tree: &Tree, line: &str) -> Command {
    let mut command = prove();
    command.args(["in.yaml", "--operator-log", "log", "--operator", line]);
    command.current_dir(tree.path(""));
    command
}

pub(super) fn one_type() -> Tree {
    Tree::new().with("in.yaml", definition("one") + &sample("one", "first", "{}"))
}

/// An object in the operator's namespace.
pub(super) fn named(version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": "system"}})
}

pub(super) fn problem(proof: &Proof) -> &str {
    assert_eq!(proof.exit, Some(2), "{:#}", proof.report);
    assert_eq!(proof.row("in", "v1")["verdict"], "unknown");
    proof.all("problems")[0]["message"].as_str().unwrap()
}

/// Whether this machine lets a command have mounts of its own.
pub(super) fn can_mount() -> bool {
    let mounts = Command::new("unshare")
        .args(["-rm", "mount", "-t", "tmpfs", "tmpfs", "/var/run"])
        .output();
    mounts.is_ok_and(|it| it.status.success())
}

fn wait_until_none_runs_in(tree: &Tree) {
    wait_for("the operator's end", || {
        (processes_in(&tree.path("")) == 0).then_some(())
    });
}

#[test]
fn an_operator_that_exits_ends_the_run_with_its_last_words_and_takes_its_children_along() {
    let tree = one_type();
    let line = r#"sleep 1000 & printf '\033[31mno flag in %s, %s\n' "$WATCH_NAMESPACE" "${KUBERNETES_SERVICE_HOST-cleared}"; exit 3"#;
    let proof = Proof::of(operate(&tree, line).env("KUBERNETES_SERVICE_HOST", "127.0.0.1"));
    assert_eq!(
        problem(&proof),
        "the operator ended (exit status: 3). Its log ends: no flag in one, cleared"
    );
    assert!(tree.read("log").contains("no flag"));
    wait_until_none_runs_in(&tree);
}

#[test]
fn an_operator_that_never_connects_is_stopped() {
    let tree = one_type();
    let proof =
        Proof::of(operate(&tree, "timeout 1000 sleep 1000; true").args(["--start-timeout", "1s"]));
    assert!(problem(&proof).contains("It must read the file that KUBECONFIG names"));
    wait_until_none_runs_in(&tree);
}

#[test]
fn a_kill_of_scalecheck_ends_an_operator_that_is_deaf_to_signals_and_leads_its_own_group() {
    let tree = one_type();
    let mut command = operate(
        &tree,
        "trap '' HUP INT TERM; sleep 1000 & exec timeout 1000 sh -c 'touch started; sleep 1000'",
    );
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    wait_for("the operator", || {
        tree.path("started").exists().then_some(())
    });
    child.kill().unwrap();
    child.wait().unwrap();
    wait_until_none_runs_in(&tree);
}

#[test]
fn the_kubeconfig_in_its_home_leads_to_the_sandbox_and_the_rest_of_that_home_is_the_users() {
    let (tree, listener) = (one_type(), TcpListener::bind("127.0.0.1:0").unwrap());
    listener.set_nonblocking(true).unwrap();
    let server = format!("http://{}", listener.local_addr().unwrap());
    let own = kubeconfig(json!({"server": server}), json!({})).to_string();
    let home = Tree::new()
        .with(".kube/config", &own)
        .with(".kube/prod", &own)
        .with(".pyenv/version", "3.14");
    let line = r#"set -e; unset KUBECONFIG
        "$KUBECTL" get crd -o name; ls ~/.kube/prod || cat ~/.pyenv/version
        mkdir -p "$GOPATH"; touch "$GOPATH/module" ~/.pyenv/new; exit 3"#;
    let proof = Proof::of(
        operate(&tree, line)
            .env("XDG_CACHE_HOME", dirs::cache_dir().unwrap())
            .env("HOME", home.path(""))
            .env("KUBECTL", tool("kubectl"))
            .env_remove("GOPATH"),
    );
    assert!(
        problem(&proof).contains("exit status: 3"),
        "{:#}",
        proof.report
    );
    let log = tree.read("log");
    assert!(
        log.contains("shards.one.example.com") && log.ends_with("3.14"),
        "{log}"
    );
    assert!(listener.accept().is_err());
    assert_eq!(home.read(".kube/config"), own);
    assert!(home.path("go/module").exists() && home.path(".pyenv/new").exists());
}

#[test]
fn a_command_that_spells_out_the_users_own_kubeconfig_is_not_run() {
    let tree = one_type().with("prod.conf", "");
    for path in [tree.path(".kube/config"), tree.path("prod.conf")] {
        let line = format!("touch started; true --kubeconfig={}", path.display());
        let proof = Proof::of(
            operate(&tree, &line)
                .env("HOME", tree.path(""))
                .env("KUBECONFIG", tree.path("prod.conf")),
        );
        assert!(problem(&proof).contains("single quotes"));
        assert!(!tree.path("started").exists());
    }
}

#[test]
fn the_secrets_of_the_input_are_masked_in_what_the_report_quotes_of_the_log() {
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"},
        "stringData": {"a": "hunter2-one"}, "data": {"b": ByteString("hunter2-two".into())},
    });
    let tree = one_type();
    tree.write("chart/templates/a.yaml", stream(&[secret]));
    tree.write(
        "chart/Chart.yaml",
        "apiVersion: v2\nname: a\nversion: 1.0.0\n",
    );
    tree.write(
        "words",
        "tried hunter2-one, hunter2-two and hunter2-three at redis://:hunter2-four@db\n",
    );
    let programs = path_with(&["helm"]);
    let proof = Proof::of(
        operate(&tree, "cat words; exit 1")
            .args(["--helm", "chart", "--set", "licence=hunter2-three"])
            .env(
                "PATH",
                format!("{}:/usr/bin:/bin", programs.path("").display()),
            ),
    );
    assert!(
        problem(&proof).ends_with("tried ***, *** and *** at redis://:***@db"),
        "{:#}",
        proof.report
    );
}

#[test]
fn with_nothing_to_scale_the_command_is_not_run() {
    let tree = Tree::new().with("in.yaml", sample("one", "first", "{}"));
    let proof = Proof::of(&mut operate(&tree, "touch started"));
    assert_eq!(
        (proof.exit, tree.path("started").exists()),
        (Some(2), false)
    );
}

/// Gives a Shard three replicas, and converts it between versions that have the same fields.
fn review(request: &str, review: Option<&Value>) -> (u16, Value) {
    let mut review = review.unwrap().clone();
    let asked = review["request"].take();
    review["response"] = if request.starts_with("POST /convert") {
        let mut objects = asked["objects"].as_array().unwrap().clone();
        objects
            .iter_mut()
            .for_each(|it| it["apiVersion"] = asked["desiredAPIVersion"].clone());
        json!({"uid": asked["uid"], "result": {"status": "Success"}, "convertedObjects": objects})
    } else {
        let patch = json!([{"op": "add", "path": "/spec/replicas", "value": 3}]).to_string();
        json!({"uid": asked["uid"], "allowed": true, "patchType": "JSONPatch", "patch": ByteString(patch.into())})
    };
    (200, review)
}

fn with_webhooks_and_prerequisites() -> String {
    let service = |name: &str, path: &str| json!({"service": {"namespace": "system", "name": name, "path": path}});
    let mut crd: Value = serde_saphyr::from_str(&definition("one")).unwrap();
    let mut old = crd["spec"]["versions"][0].clone();
    (old["name"], crd["spec"]["versions"][0]["storage"]) = (json!("v1beta1"), json!(false));
    crd["spec"]["versions"].as_array_mut().unwrap().push(old);
    crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": {
        "clientConfig": service("own", "/convert"), "conversionReviewVersions": ["v1"],
    }});
    let hook = |name: &str, client: Value, group: &str, resource: &str| {
        json!({
            "name": format!("{name}.example.com"), "clientConfig": client,
            "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "rules": [{"apiGroups": [group], "apiVersions": ["*"], "operations": ["CREATE"], "resources": [resource]}],
        })
    };
    let mut hooks = named(
        "admissionregistration.k8s.io/v1",
        "MutatingWebhookConfiguration",
        "hooks",
    );
    hooks["webhooks"] = json!([
        hook(
            "own",
            service("own", "/default"),
            "one.example.com",
            "shards"
        ),
        hook(
            "remote",
            json!({"url": "https://policy.invalid/"}),
            "one.example.com",
            "shards"
        ),
        hook("mesh", service("injector", "/"), "", "pods"),
    ]);
    let others = [
        named("v1", "ConfigMap", "settings"),
        named("apps/v1", "Deployment", "manager"),
        named("cert-manager.io/v1", "Issuer", "own"),
    ];
    stream(&[&[crd, hooks][..], &others].concat()) + &sample("one", "first", "{}")
}

#[test]
fn its_own_webhooks_are_called_on_loopback_and_all_others_are_left_out() {
    let tree = Tree::new().with("in.yaml", with_webhooks_and_prerequisites());
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let line = format!(
        r#"set -e; printf '%s\n' "$TMPDIR" > folder; "$KUBECTL" --cache-dir cache -n "$POD_NAMESPACE" get configmap settings; {OPERATOR}"#
    );
    let mut command = operate(&tree, &line);
    command.args([
        "--webhook-port",
        &port.to_string(),
        "--hold",
        "0s",
        "-o",
        "json",
    ]);
    let child = command
        .env("KUBECTL", tool("kubectl"))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();

    let folder = wait_for("the operator", || {
        Some(
            fs::read_to_string(tree.path("folder"))
                .ok()?
                .strip_suffix('\n')?
                .to_owned(),
        )
    });
    let certificates = Path::new(&folder).join("k8s-webhook-server/serving-certs");
    let certificate = CertificateDer::from_pem_file(certificates.join("tls.crt")).unwrap();
    let key = PrivateKeyDer::from_pem_file(certificates.join("tls.key")).unwrap();
    tls::serve_as(
        certificate,
        key,
        TcpListener::bind(("127.0.0.1", port)).unwrap(),
        review,
    );

    let proof = Proof::read(child.wait_with_output().unwrap());
    assert_eq!(proof.exit, Some(0), "{:#}", proof.report);
    let row = proof.row("in", "v1");
    assert_step(
        row,
        "install",
        "passed",
        "1 CRD, 2 webhooks and 1 other object; left out: Deployment/manager; the input has no CRD for Issuer",
    );
    assert_step(row, "settle", "passed", "/scale reads 3");
    assert_step(row, "autoscale", "passed", "");
    let left_out = Vec::from_iter(proof.all("notChecked").iter().map(|it| &it["what"]));
    assert_eq!(
        left_out,
        [
            "the webhook mesh.example.com",
            "the webhook remote.example.com"
        ]
    );
    assert_eq!(proof.row("in", "v1beta1")["verdict"], "unknown");
}
