//! The control plane that tests, `prove` and the lab run on.

mod download;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::plane::{self, Options, Plane, Supervisor, sandboxed, wait_for};

/// The processes that work in `folder` or below, as every server of a sandbox does.
pub fn processes_in(folder: &Path) -> usize {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    processes
        .filter_map(|process| fs::read_link(process.path().join("cwd")).ok())
        .filter(|cwd| cwd.starts_with(folder))
        .count()
}

pub fn is_empty(folder: &Path) -> bool {
    fs::read_dir(folder).unwrap().next().is_none()
}

/// A folder of binaries, as a user would supply, with only these in it.
pub fn folder_of(programs: &[&str]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for name in programs {
        std::os::unix::fs::symlink(plane::tool(name), folder.path().join(name)).unwrap();
    }
    folder
}

fn supervise(under: &Path) -> Supervisor {
    let mut command = sandboxed();
    command.args(["sandbox", "serve", "--under"]).arg(under);
    Supervisor::spawn(command)
}

fn wait_for_servers(under: &Path) {
    wait_for("both servers", || (processes_in(under) == 2).then_some(()));
}

fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

#[test]
fn a_service_account_token_is_accepted_and_a_made_up_one_is_not() {
    let plane = Plane::shared();
    stdout(plane.kubectl().args(["create", "sa", "sandbox-token"]));
    let token = stdout(plane.kubectl().args(["create", "token", "sandbox-token"]));
    let who = stdout(plane.kubectl().args(["--token", &token, "auth", "whoami"]));
    assert!(who.contains("system:serviceaccount:default:sandbox-token"));

    let mut stranger = plane.kubectl();
    let stranger = stranger.args(["--token", "made-up", "get", "--raw", "/api"]);
    assert!(!stranger.output().unwrap().status.success());
}

#[test]
fn only_their_owner_can_read_the_credentials() {
    let kubeconfig = Plane::shared().kubeconfig();
    for path in [kubeconfig, kubeconfig.parent().unwrap()] {
        assert_eq!(fs::metadata(path).unwrap().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn the_shared_plane_runs_controllers() {
    let plane = Plane::shared();
    stdout(plane.kubectl().args(["create", "namespace", "sandbox"]));
    let create = ["-n", "sandbox", "create", "deploy", "web", "--image=none"];
    stdout(plane.kubectl().args(create));
    wait_for("the deployment's pod", || {
        let (_, pods) = plane.request("GET", "/api/v1/namespaces/sandbox/pods", "", None);
        (pods["items"].as_array()?.len() == 1).then_some(())
    });
}

#[test]
fn a_watch_needs_no_list_before_it() {
    for version in ["", "0"] {
        let watch = format!(
            "/api/v1/namespaces?watch=true&allowWatchBookmarks=true&resourceVersion={version}\
             &fieldSelector=metadata.name=default&timeoutSeconds=2"
        );
        let events = stdout(Plane::shared().kubectl().args(["get", "--raw", &watch]));
        assert!(events.starts_with(r#"{"type":"ADDED""#), "{events}");
    }
}

#[test]
fn a_restarted_api_server_keeps_its_address_and_data() {
    let plane = Plane::start(Options::default());
    let maps = "/api/v1/namespaces/default/configmaps";
    let map = json!({"metadata": {"name": "kept"}});
    let (code, _) = plane.request("POST", maps, "application/json", Some(&map));
    assert_eq!(code, 201);

    plane.stop_api_server();
    let read = plane.kubectl().args(["get", "--raw", maps]).output();
    assert!(!read.unwrap().status.success());

    plane.start_api_server();
    let (code, _) = plane.request("GET", &format!("{maps}/kept"), "", None);
    assert_eq!(code, 200);
}

#[test]
fn closing_standard_input_removes_a_sandbox_that_is_still_starting() {
    let under = tempfile::tempdir().unwrap();
    let supervisor = supervise(under.path());
    wait_for_servers(under.path());
    drop(supervisor);
    assert_eq!(processes_in(under.path()), 0);
    assert!(is_empty(under.path()));
}

#[test]
fn a_terminated_supervisor_cleans_up() {
    let under = tempfile::tempdir().unwrap();
    let mut supervisor = supervise(under.path());
    wait_for_servers(under.path());
    kill_process(Pid::from_child(&supervisor.child), Signal::TERM).unwrap();
    wait_for("its end", || supervisor.child.try_wait().unwrap());
    assert_eq!(processes_in(under.path()), 0);
    assert!(is_empty(under.path()));
}

#[test]
fn servers_die_with_a_killed_supervisor_and_the_next_one_sweeps_its_folder() {
    let under = tempfile::tempdir().unwrap();
    let mut killed = supervise(under.path());
    wait_for_servers(under.path());
    killed.child.kill().unwrap();
    wait_for("the servers' end", || {
        (processes_in(under.path()) == 0).then_some(())
    });
    assert!(!is_empty(under.path()));

    let next = supervise(under.path());
    wait_for_servers(under.path());
    drop(next);
    assert!(is_empty(under.path()));
}

#[test]
fn a_server_that_cannot_start_is_named_with_its_last_words() {
    let (binaries, under) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    // kubectl stands in for a server that does not know its flags.
    for name in ["etcd", "kube-apiserver"] {
        std::os::unix::fs::symlink(plane::tool("kubectl"), binaries.path().join(name)).unwrap();
    }
    let mut command = sandboxed();
    command.args(["sandbox", "serve", "--under"]);
    command.arg(under.path());
    command.arg("--binaries").arg(binaries.path());
    let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let _open = child.stdin.take();
    let said = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(
        said.contains("ended (exit status: 1); its log ends: "),
        "{said}"
    );
    assert!(said.contains("--help"), "{said}");
    assert!(is_empty(under.path()));
}
