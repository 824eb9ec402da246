//! `scalecheck lab`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::sandbox::{is_empty, processes_in};
use crate::support::plane::{self, sandboxed, wait_for};
use crate::support::run::{Run, Tree};

/// A folder for a lab, which is taken down however the test ends.
pub struct Lab {
    parent: TempDir,
}

impl Lab {
    pub fn new() -> Lab {
        Lab {
            parent: tempfile::tempdir().unwrap(),
        }
    }

    pub fn up() -> Lab {
        let lab = Lab::new();
        lab.ok(&["up"]);
        lab
    }

    pub fn folder(&self) -> PathBuf {
        self.parent.path().join("my lab")
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.folder().join("kubeconfig")
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = sandboxed();
        command
            .arg("lab")
            .args(args)
            .env("SCALECHECK_LAB", self.folder());
        command
    }

    pub fn ok(&self, args: &[&str]) -> String {
        succeeded(self.command(args).output().unwrap())
    }

    fn complaint(&self, args: &[&str]) -> String {
        let output = self.command(args).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    pub fn kubectl(&self, line: &str) -> String {
        let mut kubectl = plane::kubectl(&self.kubeconfig(), &self.parent.path().join("cache"));
        succeeded(kubectl.args(line.split(' ')).output().unwrap())
    }

    /// The desired and the current count of an example's Shard.
    pub fn counts(&self, example: &str) -> (Value, Value) {
        let shard = self.kubectl(&format!(
            "get shards.{example}.example.com/{example} -o json"
        ));
        let shard: Value = serde_json::from_str(&shard).unwrap();
        (
            shard["spec"]["replicas"].clone(),
            shard["status"]["replicas"].clone(),
        )
    }

    pub fn wait_for_count(&self, example: &str, count: u32) {
        wait_for(&format!("{count} replicas of {example}"), || {
            (self.counts(example) == (json!(count), json!(count))).then_some(())
        });
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        let _ = self.command(&["down"]).output();
    }
}

fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

pub fn wait_until_nothing_is_left_in(folder: &Path) {
    wait_for("the sandbox to go", || {
        (processes_in(folder) == 0 && is_empty(folder)).then_some(())
    });
}

#[test]
fn a_lab_scales_under_the_load_that_is_set_and_goes_without_a_trace() {
    let lab = Lab::up();
    let exports = lab.ok(&["up"]);
    let first = shlex::split(exports.lines().next().unwrap()).unwrap();
    assert_eq!(
        first,
        [
            "export".to_owned(),
            format!("KUBECONFIG={}", lab.kubeconfig().display())
        ]
    );

    lab.ok(&["load", "400m"]);
    lab.wait_for_count("ok", 5);
    assert_eq!(lab.counts("nosel"), (json!(2), json!(2)));
    assert_eq!(lab.counts("broken"), (json!(2), json!(2)));
    let usage = wait_for("the new pods to run and share the load", || {
        Some(lab.kubectl("top pods --no-headers"))
            .filter(|usage| usage.matches(" 80m ").count() == 5)
    });
    assert_eq!(usage.matches(" 200m ").count(), 4, "{usage}");

    lab.ok(&["controller", "off"]);
    lab.kubectl(r#"patch shards.nosel.example.com/nosel --subresource=status --type=merge -p {"status":{"replicas":9}}"#);
    lab.kubectl("scale shards.nosel.example.com/nosel --replicas=0");
    lab.ok(&["load", "80m"]);
    wait_for("the HPA to scale down", || {
        (lab.counts("ok").0 == 1).then_some(())
    });
    assert_eq!(lab.counts("nosel"), (json!(0), json!(9)));
    lab.ok(&["controller", "on"]);
    lab.wait_for_count("nosel", 0);

    lab.ok(&["down"]);
    assert!(!lab.folder().exists());
    assert_eq!(processes_in(lab.parent.path()), 0);
    assert!(lab.complaint(&["load", "1"]).contains("no lab is up"));
}

#[test]
fn an_empty_lab_runs_pods_completes_jobs_and_binds_claims() {
    let lab = Lab::new();
    lab.ok(&["up", "--empty"]);
    assert_eq!(lab.kubectl("get crds -o name"), "");
    assert!(
        lab.complaint(&["controller", "on"])
            .contains("this lab has no examples")
    );

    let claim = lab.parent.path().join("claim.json");
    let spec =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let object = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": spec});
    fs::write(&claim, object.to_string()).unwrap();
    lab.kubectl(&format!("create -f {}", claim.display()));
    lab.kubectl("create deployment web --image=none --replicas=2");
    lab.kubectl("create job once --image=none");
    for awaited in [
        "jsonpath={.status.phase}=Bound pvc/data",
        "condition=Available deployment/web",
        "condition=Complete job/once",
    ] {
        lab.kubectl(&format!("wait --timeout=2m --for={awaited}"));
    }
    assert!(lab.kubectl("get pods -l app=web -o wide").contains("127."));
    assert!(
        lab.kubectl("get --raw /apis/metrics.k8s.io/v1beta1/pods")
            .contains("web-")
    );

    lab.kubectl("delete deployment web");
    wait_for("the pods to go", || {
        lab.kubectl("get pods -l app=web -o name")
            .is_empty()
            .then_some(())
    });
}

#[test]
fn a_lab_that_is_killed_while_it_starts_leaves_nothing() {
    let lab = Lab::new();
    let mut up = lab.command(&["up"]).stdout(Stdio::null()).spawn().unwrap();
    wait_for("a server", || {
        (processes_in(&lab.folder()) > 0).then_some(())
    });
    up.kill().unwrap();
    up.wait().unwrap();
    wait_until_nothing_is_left_in(lab.parent.path());
}

#[test]
fn a_folder_with_the_users_own_files_is_left_alone() {
    let lab = Lab::new();
    fs::create_dir(lab.folder()).unwrap();
    fs::write(lab.kubeconfig(), "mine").unwrap();
    assert!(lab.complaint(&["up"]).contains("holds other files"));
    lab.ok(&["down"]);
    assert_eq!(fs::read_to_string(lab.kubeconfig()).unwrap(), "mine");
}

#[test]
fn a_lab_that_does_not_start_fails_the_eval_and_takes_kubectl_off_the_users_cluster() {
    let tree = Tree::new()
        .with("taken/notes.txt", "")
        .with("empty/.keep", "");
    for (folder, flags) in [
        ("taken", ""),
        ("lab", "--binaries empty"),
        ("lab", "--no-such-flag"),
        ("/dev/null/lab", ""),
    ] {
        let ran = Command::new("sh")
            .args([
                "-c",
                r#"eval "$("$0" lab up $1)" || echo failed; echo "$KUBECONFIG""#,
            ])
            .args([env!("CARGO_BIN_EXE_scalecheck"), flags])
            .current_dir(tree.path(""))
            .envs([("SCALECHECK_LAB", folder), ("KUBECONFIG", "the-users-own")])
            .run("");
        assert_eq!(
            ran.out, "failed\n/dev/null/the-lab-did-not-start\n",
            "{folder} {flags}"
        );
    }
}

#[test]
fn the_folder_of_a_dead_lab_is_cleared_unless_its_format_is_unknown() {
    let lab = Lab::new();
    fs::create_dir(lab.folder()).unwrap();
    let record = lab.folder().join("lab.json");
    fs::write(&record, r#"{"formatVersion": 2}"#).unwrap();
    assert!(lab.complaint(&["down"]).contains("has format version 2"));

    fs::write(&record, r#"{"formatVersion": 1, "port": 0, "token": ""}"#).unwrap();
    assert!(
        lab.complaint(&["controller", "off"])
            .contains("no lab is up")
    );
    lab.ok(&["down"]);
    assert!(!lab.folder().exists());
}

#[test]
fn the_tour_shows_every_fault_and_saves_its_transcript() {
    let (temporary, saved) = (
        tempfile::tempdir().unwrap(),
        tempfile::NamedTempFile::new().unwrap(),
    );
    let mut tour = sandboxed();
    tour.args(["lab", "run", "--save"]).arg(saved.path());
    let transcript = succeeded(tour.env("TMPDIR", temporary.path()).output().unwrap());
    assert_eq!(fs::read_to_string(saved.path()).unwrap(), transcript);
    assert!(is_empty(temporary.path()));
    assert_eq!(processes_in(temporary.path()), 0);

    let answers: Vec<_> = transcript
        .lines()
        .filter(|line| !line.starts_with(['#', '$']))
        .collect();
    let answers = answers.join("\n");
    let mut rest = answers.as_str();
    for shown in [
        "kind: Scale",
        "5         0",
        "patched (no change)",
        "(NotFound)",
        "shard.broken.example.com/broken scaled",
        "the spec replicas field \".spec.replica\" does not exist",
        "AbleToScale=True SucceededGetScale\nScalingActive=False InvalidSelector",
        "VERDICT",
        "New size: 6",
        "below target",
        "ValidMetricFound",
    ] {
        let found = rest.split_once(shown);
        rest = found
            .unwrap_or_else(|| panic!("no {shown:?} in its place:\n{transcript}"))
            .1;
    }
}

#[test]
fn the_tour_fails_when_a_step_does_not_show_its_claim() {
    let binaries =
        crate::sandbox::folder_of(&["etcd", "kube-apiserver", "kube-controller-manager"]);
    std::os::unix::fs::symlink("/bin/true", binaries.path().join("kubectl")).unwrap();
    let mut tour = sandboxed();
    let output = tour
        .args(["lab", "run", "--binaries"])
        .arg(binaries.path())
        .output()
        .unwrap();
    let complaint = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1), "{complaint}");
    assert!(
        complaint.contains("step 1 did not show what it claims"),
        "{complaint}"
    );
}
