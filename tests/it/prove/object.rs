//! `scalecheck prove --object`, against the lab's controller and against faulty ones.

use std::io::Write;
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{Proof, assert_step};
use crate::lab::Lab;
use crate::support::plane::{Plane, wait_for};
use crate::support::scalecheck;

const GROUP: &str = "live.example.com";
const MERGE: &str = "application/merge-patch+json";

/// The shared plane, with the sound example installed in a group of these tests' own.
static PLANE: LazyLock<&Plane> = LazyLock::new(|| {
    let plane = Plane::shared();
    let example = include_str!("../../../examples/ok.yaml").replace("ok.example.com", GROUP);
    let crd: Value = serde_saphyr::from_str(&example).unwrap();
    create(
        plane,
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
        &crd,
    );
    wait_for("the CRD in discovery", || {
        let listed = plane.kubectl().arg("api-resources").output().unwrap();
        String::from_utf8_lossy(&listed.stdout)
            .contains(GROUP)
            .then_some(())
    });
    plane
});

fn create(plane: &Plane, path: &str, object: &Value) {
    let (code, answer) = plane.request("POST", path, "application/json", Some(object));
    assert_eq!(code, 201, "{answer}");
}

/// A Shard of three replicas, in a namespace of its own.
struct Shard(&'static str);

impl Shard {
    fn create(namespace: &'static str) -> Shard {
        create(
            &PLANE,
            "/api/v1/namespaces",
            &json!({"metadata": {"name": namespace}}),
        );
        let object = json!({
            "apiVersion": format!("{GROUP}/v1"),
            "kind": "Shard",
            "metadata": {"name": "it"},
            "spec": {"replicas": 3},
        });
        create(
            &PLANE,
            &format!("/apis/{GROUP}/v1/namespaces/{namespace}/shards"),
            &object,
        );
        let shard = Shard(namespace);
        shard.report(3);
        shard
    }

    fn path(&self, rest: &str) -> String {
        format!("/apis/{GROUP}/v1/namespaces/{}/shards/it{rest}", self.0)
    }

    fn read(&self) -> Value {
        PLANE.request("GET", &self.path(""), "", None).1
    }

    fn desired(&self) -> i64 {
        self.read()["spec"]["replicas"].as_i64().unwrap()
    }

    fn patch(&self, rest: &str, patch: Value) {
        assert_eq!(
            PLANE
                .request("PATCH", &self.path(rest), MERGE, Some(&patch))
                .0,
            200
        );
    }

    fn set(&self, count: Value) {
        self.patch(
            "?fieldManager=faulty-operator",
            json!({"spec": {"replicas": count}}),
        );
    }

    fn report(&self, current: i64) {
        self.patch("/status", json!({"status": {"replicas": current}}));
    }

    fn prove(&self, flags: &str) -> Command {
        let mut command = PLANE.scalecheck();
        command.args([
            "prove",
            "--object",
            &format!("shards.{GROUP}/it"),
            "-n",
            self.0,
        ]);
        command.args(flags.split_whitespace());
        command
    }

    /// Proves it while `controller` is called again and again with the desired count.
    fn prove_under(&self, flags: &str, controller: impl Fn(i64) + Sync) -> Proof {
        let done = AtomicBool::new(false);
        let mut command = self.prove(flags);
        let output = std::thread::scope(|scope| {
            scope.spawn(|| {
                wait_for("the proof's end", || {
                    controller(self.desired());
                    done.load(Ordering::Relaxed).then_some(())
                });
            });
            let output = command.args(["--yes", "-o", "json"]).output();
            done.store(true, Ordering::Relaxed);
            output
        });
        Proof::read(output.unwrap())
    }

    /// Starts a proof that no controller answers, and waits for its write.
    fn start_proof(&self) -> Child {
        let mut command = self.prove("--yes --timeout 10m -o json");
        let child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        wait_for("the write", || (self.desired() == 4).then_some(()));
        child
    }
}

impl Proof {
    fn only_row(&self) -> &Value {
        assert_eq!(self.all("types").len(), 1, "{:#}", self.report);
        &self.all("types")[0]
    }

    fn not_following(&self) -> &Value {
        let finding = self
            .all("findings")
            .iter()
            .find(|it| it["rule"] == "operator-not-following");
        finding.unwrap_or_else(|| panic!("{:#}", self.report))
    }

    #[track_caller]
    fn assert_not_following(&self, message: &str) {
        assert!(
            self.not_following()["message"]
                .as_str()
                .unwrap()
                .contains(message),
            "{:#}",
            self.not_following()
        );
    }
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[test]
fn the_labs_controller_follows_up_and_to_zero_once_no_hpa_drives_the_object() {
    let lab = Lab::up();
    let prove = |object: &str| {
        let mut command = scalecheck();
        command.args([
            "prove",
            "--object",
            object,
            "--yes",
            "--to-zero",
            "--hold",
            "1s",
        ]);
        command.arg("--kubeconfig").arg(lab.kubeconfig());
        command
    };
    let driven = prove("shards.ok.example.com/ok").output().unwrap();
    assert_eq!(driven.status.code(), Some(2));
    assert!(
        stderr(&driven).contains("HorizontalPodAutoscaler/ok drives"),
        "{driven:?}"
    );

    lab.kubectl("delete hpa ok broken");
    let proof = Proof::of(&mut prove("shards.ok.example.com/ok"));
    assert_eq!(proof.exit, Some(0), "{:#}", proof.report);
    let steps = proof.only_row()["steps"].as_array().unwrap();
    let said: Vec<_> = steps
        .iter()
        .map(|step| step["detail"].as_str().unwrap())
        .collect();
    assert!(
        steps.iter().all(|step| step["outcome"] == "passed"),
        "{said:#?}"
    );
    assert!(
        said.contains(&"the current count is 3, and the selector matches 3 pods"),
        "{said:#?}"
    );
    assert!(
        said.contains(&"the current count is 0, and the selector matches 0 pods"),
        "{said:#?}"
    );
    lab.wait_for_count("ok", 2);

    let broken = Proof::of(&mut prove("shards.broken.example.com/broken"));
    assert_eq!(broken.exit, Some(1));
    assert_step(broken.only_row(), "scale-up", "not-run", "");
}

#[test]
fn a_controller_that_reverts_the_count_is_named() {
    let shard = Shard::create("live-reverts");
    let proof = shard.prove_under("", |desired| {
        if desired != 3 {
            shard.set(json!(3));
        }
    });
    assert_eq!(proof.exit, Some(1));
    proof.assert_not_following("scaled to 4, and came back as 3, written by faulty-operator");
    assert_step(proof.only_row(), "restore", "not-run", "3 already");
}

#[test]
fn a_dropped_zero_is_found_and_the_default_that_replaced_it_is_not_overwritten() {
    let shard = Shard::create("live-drops-zero");
    // What `int32` with `omitempty` does when a controller writes the whole object.
    let controller = |desired| {
        if desired == 0 {
            shard.set(Value::Null)
        } else {
            shard.report(desired)
        }
    };
    assert_eq!(shard.prove_under("--hold 0s", controller).exit, Some(0));
    shard.report(3);

    let proof = shard.prove_under("--hold 0s --to-zero", controller);
    proof.assert_not_following("scaled to 0, and came back as 1");
    assert!(
        proof.not_following()["help"]
            .as_str()
            .unwrap()
            .contains("omitempty")
    );
    assert_eq!((proof.exit, shard.desired()), (Some(2), 1));

    let command = shlex::split(proof.not_following()["command"].as_str().unwrap()).unwrap();
    assert_eq!(command[0], "kubectl");
    assert!(
        PLANE
            .kubectl()
            .args(&command[1..])
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(shard.desired(), 3);
}

#[test]
fn with_no_controller_the_count_stays_behind_and_is_restored() {
    let shard = Shard::create("live-absent");
    let proof = Proof::of(&mut shard.prove("--yes --timeout 1s"));
    proof.assert_not_following("the current count is still 3");
    assert_eq!((proof.exit, shard.desired()), (Some(1), 3));
}

#[test]
fn a_current_count_that_is_only_copied_does_not_pass_for_pods() {
    let shard = Shard::create("live-copies");
    let pod = json!({
        "metadata": {"name": "only", "labels": {"app": "it"}},
        "spec": {"containers": [{"name": "main", "image": "none"}]},
    });
    create(&PLANE, "/api/v1/namespaces/live-copies/pods", &pod);
    shard.patch("/status", json!({"status": {"selector": "app=it"}}));
    let proof = shard.prove_under("--timeout 10s", |desired| shard.report(desired));
    proof.assert_not_following("says 4, and the selector still matches 1 pod");
}

#[test]
fn an_operator_that_never_scales_down_is_found_by_the_restore() {
    let shard = Shard::create("live-grows");
    let proof = shard.prove_under("--timeout 5s --hold 0s", |desired| {
        if desired > 3 {
            shard.report(desired);
        }
    });
    proof.assert_not_following("scaled to 3, and the current count is still 4");
    assert_eq!((proof.exit, shard.desired()), (Some(1), 3));
    assert_eq!(proof.only_row()["verdict"], "broken");
}

#[test]
fn a_selector_that_misses_the_objects_own_pods_is_found() {
    let shard = Shard::create("live-selects-nothing");
    let owner = json!({"apiVersion": format!("{GROUP}/v1"), "kind": "Shard", "name": "it", "uid": shard.read()["metadata"]["uid"]});
    let pod = json!({
        "metadata": {"name": "only", "labels": {"app": "it"}, "ownerReferences": [owner]},
        "spec": {"containers": [{"name": "main", "image": "none"}]},
    });
    create(&PLANE, "/api/v1/namespaces/live-selects-nothing/pods", &pod);
    shard.patch("/status", json!({"status": {"selector": "app=other"}}));
    let proof = Proof::of(&mut shard.prove("--yes --timeout 1s"));
    assert_step(
        proof.only_row(),
        "settle",
        "failed",
        "app=other matches no pod",
    );
    assert!(
        proof
            .all("findings")
            .iter()
            .any(|it| it["rule"] == "selector-matches-nothing")
    );
}

#[test]
fn a_signal_restores_the_count_even_when_it_comes_again_and_again() {
    let shard = Shard::create("live-interrupted");
    for signal in [Signal::INT, Signal::QUIT, Signal::HUP, Signal::TERM] {
        let child = shard.start_proof();
        for _ in 0..20 {
            kill_process(Pid::from_child(&child), signal).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        let proof = Proof::read(child.wait_with_output().unwrap());
        assert_step(proof.only_row(), "restore", "passed", "back to 3");
        assert_eq!((proof.exit, shard.desired()), (Some(2), 3));
    }
}

#[test]
fn someone_elses_count_is_left_alone_and_the_command_is_printed() {
    let shard = Shard::create("live-overtaken");
    let child = shard.start_proof();
    shard.set(json!(7));
    let output = child.wait_with_output().unwrap();
    assert!(stderr(&output).contains("--replicas=3"), "{output:?}");
    assert_eq!((output.status.code(), shard.desired()), (Some(2), 7));
}

#[test]
fn nothing_is_written_without_a_yes() {
    let shard = Shard::create("live-asks");
    let answer = |typed: &str| {
        let mut command = shard.prove("--timeout 1s");
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(typed.as_bytes())
            .unwrap();
        child.wait_with_output().unwrap()
    };
    for typed in ["", "\n", "no\n"] {
        let output = answer(typed);
        let asked = stderr(&output);
        assert_eq!(output.status.code(), Some(2), "{asked}");
        assert!(asked.contains("context sandbox"), "{asked}");
        assert!(
            asked.contains("may delete a pod, a machine or a volume"),
            "{asked}"
        );
        assert_eq!(shard.read()["metadata"]["generation"], 1);
    }
    answer("y\n");
    assert_eq!(shard.read()["metadata"]["generation"], 3);
}
