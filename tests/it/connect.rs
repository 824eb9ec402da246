//! Finding the cluster, and saying clearly when that fails.

mod beside_kubectl;

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::support::docs::SCALE;
use crate::support::docs::{With, crd, type_name};
use crate::support::front::kubeconfig;
use crate::support::plane::Plane;
use crate::support::plane::{tool, wait_for};
use crate::support::run::{Ran, Run, Tree, text};

fn real() -> Value {
    serde_json::from_slice(&std::fs::read(Plane::shared().kubeconfig()).unwrap()).unwrap()
}

fn scan(config: &Value, flags: &str) -> Ran {
    Tree::new().with("config", config.to_string()).run(&format!(
        "scan replicationcontrollers -n kube-public --kubeconfig config {flags}"
    ))
}

#[track_caller]
fn fails(ran: Ran, message: &str) {
    let ran = ran.exits(2).complains(message);
    assert_eq!((ran.err.lines().count(), &*ran.out), (1, ""), "{}", ran.err);
}

/// A server that takes connections and never answers.
fn silent() -> (TcpListener, Value) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let cluster = json!({"server": format!("http://{}", listener.local_addr().unwrap())});
    (listener, cluster)
}

#[test]
fn a_cluster_that_hangs_up_or_is_silent_is_one_message() {
    let (listener, cluster) = silent();
    let config = kubeconfig(cluster, json!({}));
    fails(
        scan(&config, "--request-timeout 1"),
        "gave no answer within 1s",
    );
    std::thread::spawn(move || listener.incoming().for_each(drop));
    fails(scan(&config, ""), "cannot reach http://127.0.0.1");
}

#[test]
fn the_password_of_a_proxy_that_cannot_be_used_is_in_no_message() {
    let (_listener, cluster) = silent();
    for url in [
        "ftp://ann:hunter2@127.0.0.1:1",
        "socks4://ann:hunter2@127.0.0.1:1",
        "ann:hunter2@127.0.0.1:1",
        "http://ann:hunter2 @127.0.0.1:1",
    ] {
        let config = kubeconfig(cluster.clone().with("/proxy-url", url), json!({}));
        let ran = scan(&config, "");
        assert!(!ran.err.contains("hunter2"), "{}", ran.err);
        fails(ran, "is no http, https or socks5 URL");
    }
}

#[test]
fn rejected_credentials_are_one_message() {
    fails(scan(&real(), "--token expired"), "rejected the credentials");
}

#[test]
fn a_kubeconfig_error_never_leads_to_another_cluster() {
    let tree = Tree::new()
        .with("garbled", "users: [\n  token: secret")
        .with("empty", "")
        .with("real", real().to_string());
    // Both a cluster in the environment and in-cluster settings are on offer.
    let run = |flags: &str| {
        let mut command = tree.scalecheck();
        command
            .env("KUBECONFIG", "real")
            .env("KUBERNETES_SERVICE_HOST", "127.0.0.1")
            .env("KUBERNETES_SERVICE_PORT", "0")
            .run(&format!("scan {flags}"))
    };
    fails(
        run("--context sandbx"),
        "no context \"sandbx\"; did you mean \"sandbox\"?",
    );
    fails(run("--user nobody"), "no user \"nobody\"");
    fails(run("--kubeconfig missing"), "no kubeconfig at missing");
    fails(run("--kubeconfig empty"), "no current context");
    assert!(
        !run("--kubeconfig garbled")
            .exits(2)
            .complains("cannot read the kubeconfig garbled")
            .err
            .contains("secret")
    );
}

/// A kubeconfig whose credential plugin is this script, with `$CREDENTIAL` an answer for the token.
fn with_plugin(script: &str, token: &str) -> Value {
    let version = "client.authentication.k8s.io/v1";
    let credential =
        json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}});
    let variables = json!([{"name": "CREDENTIAL", "value": credential.to_string()}]);
    let exec = json!({"apiVersion": version, "command": "sh", "args": ["-c", script], "env": variables, "interactiveMode": "Never"});
    real().with("/users/0/user", json!({"exec": exec}))
}

const PRINT: &str = r#"printf '%s\n' "$CREDENTIAL""#;

fn real_token() -> String {
    text(&real()["users"][0]["user"]["token"]).to_owned()
}

#[test]
fn an_exec_plugin_supplies_the_token() {
    scan(&with_plugin(PRINT, &real_token()), "").exits(0);
    fails(
        scan(&with_plugin("exit 3", ""), ""),
        "cannot get credentials",
    );
}

#[test]
fn the_token_of_a_plugin_that_fails_is_in_no_report() {
    for script in [
        format!("{PRINT}; exit 1"),
        format!("{PRINT}; {PRINT} >&2; exit 1"),
        format!("{PRINT} | cut -d : -f 5"),
        format!("echo Welcome; {PRINT}"),
    ] {
        let twin = json!({"name": "twin", "context": {"cluster": "sandbox", "user": "admin"}});
        let config = with_plugin(&script, "hunter2-4711").with("/contexts/-", twin);
        for flags in ["", "--all-contexts -o json"] {
            let ran = scan(&config, flags).exits(2).complains("credential plugin");
            let said = ran.out + &ran.err;
            assert!(!said.contains("4711"), "{script}: {said}");
        }
    }
}

#[test]
fn a_token_is_taken_without_its_line_end_and_one_with_a_break_in_it_is_one_message() {
    let token = real_token();
    for end in ["\r", "\r\n", "\n"] {
        let token = format!("{token}{end}");
        let file = Tree::new().with("token", &token);
        for user in [
            json!({"token": token}),
            json!({"tokenFile": file.path("token")}),
        ] {
            scan(&real().with("/users/0/user", user), "").exits(0);
        }
        scan(&real(), &format!("--token '{token}'")).exits(0);
    }
    for config in [
        real().with("/users/0/user/token", "a\rb"),
        with_plugin(PRINT, "a\r"),
    ] {
        fails(scan(&config, ""), "control character");
    }
}

#[test]
fn the_kubeconfigs_proxy_is_used_and_the_environments_is_not_for_loopback() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = format!("http://{}", listener.local_addr().unwrap());
    let server = text(&real()["clusters"][0]["cluster"]["server"])
        .trim_start_matches("https://")
        .to_owned();
    let (tell, tunnels) = mpsc::channel();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head: Vec<String> = BufReader::new(&client)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let _ = tell.send(head.concat());
            let upstream = TcpStream::connect(&server).unwrap();
            let _ = client.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
            for (mut from, mut to) in [
                (client.try_clone().unwrap(), upstream.try_clone().unwrap()),
                (upstream, client),
            ] {
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    Plane::shared()
        .scalecheck()
        .env("HTTPS_PROXY", &proxy)
        .run("scan rc -n kube-public")
        .exits(0);
    assert!(tunnels.try_recv().is_err());
    scan(&real().with("/clusters/0/cluster/proxy-url", proxy), "").exits(0);
    assert!(
        tunnels
            .try_recv()
            .unwrap()
            .starts_with("CONNECT 127.0.0.1:")
    );
}

#[test]
fn one_dead_cluster_of_a_fleet_spoils_nothing_else() {
    Plane::shared().install(&[crd("fleet")]);
    let (_listener, dead) = silent();
    let context =
        |name, cluster| json!({"name": name, "context": {"cluster": cluster, "user": "admin"}});
    let config = real()
        .with("/clusters/-", json!({"name": "dead", "cluster": dead}))
        .with("/contexts/-", context("dead", "dead"))
        .with("/contexts/-", context("twin", "sandbox"));
    let tree = Tree::new().with("config", config.to_string());
    let contexts = |ran: Ran| {
        ran.list("types")
            .iter()
            .map(|row| format!("{} {}", text(&row["context"]), text(&row["verdict"])))
            .collect::<Vec<_>>()
    };
    let run = |flags: &str| {
        tree.run(&format!(
            "scan {} --kubeconfig config -o json {flags}",
            type_name("fleet")
        ))
    };
    assert_eq!(
        contexts(run("--context twin --context sandbox").exits(0)),
        ["sandbox ok", "twin ok"]
    );
    assert_eq!(
        contexts(
            run("--all-contexts --request-timeout 15s")
                .exits(2)
                .complains("context dead: ")
        ),
        ["sandbox ok", "twin ok"]
    );
}

#[test]
fn flags_that_would_mix_up_the_clusters_of_a_fleet_are_refused() {
    let config = real().with(
        "/contexts/-",
        json!({"name": "twin", "context": {"cluster": "sandbox", "user": "admin"}}),
    );
    for contexts in ["--all-contexts", "--context sandbox --context twin"] {
        for flag in ["--token secret", "--cluster sandbox"] {
            fails(
                scan(&config, &format!("{contexts} {flag}")),
                "with several contexts",
            );
        }
    }
}

#[test]
fn a_printed_command_reaches_the_same_cluster_from_any_shell_and_holds_no_secret() {
    let (real, plane) = (real(), Plane::shared());
    let (server, token) = (
        text(&real["clusters"][0]["cluster"]["server"]),
        text(&real["users"][0]["user"]["token"]),
    );
    let (_listener, elsewhere) = silent();
    let astray = real
        .clone()
        .with("/clusters/0/cluster/server", elsewhere["server"].clone())
        .with("/users/0/user/token", "stale");
    let tree = Tree::new()
        .with("it's astray", astray.to_string())
        .with("real", real.to_string())
        .with("empty", "");
    let by_flags = format!(
        "--kubeconfig \"it's astray\" --server {server} --token {token} --as ann --as-group system:masters"
    );
    for (id, kubeconfigs, flags) in [
        ("pasted-flags", "empty", &*by_flags),
        ("pasted-merged", "empty:real", ""),
        ("pasted-one", "real", ""),
    ] {
        plane.install(&[crd(id).under(SCALE, "specReplicasPath", ".spec.replica")]);
        let scan = || {
            tree.scalecheck()
                .env("KUBECONFIG", kubeconfigs)
                .run(&format!("scan {} -o json {flags}", type_name(id)))
        };
        let ran = scan();
        assert!(!ran.out.contains(token));
        let command = text(&ran.findings("path-pruned")[0]["command"]).to_owned();
        assert_eq!(
            command.contains("--as=ann --as-group=system:masters"),
            !flags.is_empty()
        );
        let mut shell = std::process::Command::new("/bin/sh");
        shell
            .args(["-c", &command])
            .env_clear()
            .env("PATH", tool("kubectl").parent().unwrap());
        shell
            .env("HOME", tree.path(""))
            .env("KUBECONFIG", "/dev/null")
            .env("TOKEN", token)
            .run("")
            .exits(0);
        wait_for("the fix to show", || {
            (scan().verdicts() == ["v1 ok"]).then_some(())
        });
    }
}
