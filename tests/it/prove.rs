//! `scalecheck prove PATH...`.

mod certificate;
mod configured;
mod launch;
mod object;
pub mod operator;
mod subjects;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;

use crate::lab::wait_until_nothing_is_left_in;
use crate::sandbox::{folder_of, is_empty, processes_in};
use crate::support::plane::{sandboxed, wait_for};

/// A JSON report, and the exit code that came with it.
struct Proof {
    report: Value,
    exit: Option<i32>,
}

fn prove() -> Command {
    let mut command = sandboxed();
    command.arg("prove");
    command
}

impl Proof {
    fn of(command: &mut Command) -> Proof {
        Proof::read(command.args(["-o", "json"]).output().unwrap())
    }

    fn read(output: Output) -> Proof {
        let report = serde_json::from_slice(&output.stdout);
        Proof {
            report: report.unwrap_or_else(|_| panic!("{output:?}")),
            exit: output.status.code(),
        }
    }

    fn all(&self, list: &str) -> &[Value] {
        self.report[list].as_array().unwrap()
    }

    fn row(&self, name: &str, version: &str) -> &Value {
        let mut rows = self.all("types").iter();
        let row = rows.find(|row| is_in(row, name) && row["version"] == version);
        row.unwrap_or_else(|| panic!("no row for {name} {version}: {:#}", self.report))
    }

    fn finding(&self, name: &str, rule: &str) -> Option<&Value> {
        self.all("findings")
            .iter()
            .find(|finding| is_in(finding, name) && finding["rule"] == rule)
    }
}

fn is_in(entry: &Value, name: &str) -> bool {
    let file = entry["location"]["file"].as_str().map(Path::new);
    file.and_then(Path::file_stem)
        .is_some_and(|stem| stem == name)
}

fn step<'r>(row: &'r Value, id: &str) -> Option<&'r Value> {
    row["steps"]
        .as_array()?
        .iter()
        .find(|step| step["step"] == id)
}

#[track_caller]
fn assert_step(row: &Value, id: &str, outcome: &str, said: &str) {
    let step = step(row, id).unwrap_or_else(|| panic!("no step {id}: {row:#}"));
    assert_eq!(step["outcome"], outcome, "{row:#}");
    assert!(step["detail"].as_str().unwrap().contains(said), "{row:#}");
}

/// One run over the examples and all fixtures: a control plane for each test would be slow.
static ALL: LazyLock<Proof> = LazyLock::new(|| {
    let examples = [
        "examples/ok.yaml",
        "examples/nosel.yaml",
        "examples/broken.yaml",
    ];
    Proof::of(prove().args(examples).arg("tests/fixtures/prove"))
});

#[test]
fn a_sound_crd_passes_every_step_and_its_hpa_scales_on_the_metric() {
    let row = ALL.row("ok", "v1");
    assert_eq!(row["verdict"], "ok");
    assert_step(row, "create", "passed", "made from the schema");
    assert_step(row, "read-back", "passed", "/scale has spec.replicas = 2");
    assert_step(
        row,
        "write-status",
        "passed",
        "/scale has status.replicas = 1",
    );
    assert_step(
        row,
        "write-selector",
        "passed",
        "/scale has status.selector",
    );
    assert_step(row, "scale-to-zero", "passed", ".spec.replicas = 0");
    assert_step(
        row,
        "attach-hpa",
        "passed",
        "ValidMetricFound; CPU is at 40%",
    );
    assert_step(row, "raise-load", "passed", "CPU is at 320%");
    assert_step(row, "raise-load", "passed", "from 1 to 2");
}

#[test]
fn with_no_selector_the_real_hpa_stops_at_invalid_selector() {
    let row = ALL.row("nosel", "v1");
    assert_eq!(row["verdict"], "nosel");
    assert_step(
        row,
        "attach-hpa",
        "failed",
        "SucceededGetScale, ScalingActive=False InvalidSelector",
    );
    assert_step(row, "raise-load", "not-run", "");
}

#[test]
fn a_pruned_write_is_accepted_and_then_missing() {
    let row = ALL.row("broken", "v1");
    assert_eq!(row["verdict"], "broken");
    assert_step(row, "write-scale", "passed", "200 OK");
    assert_step(
        row,
        "read-back",
        "failed",
        r#"".spec.replica" does not exist"#,
    );
    assert_step(row, "attach-hpa", "failed", "FailedGetScale");
}

#[test]
fn two_definitions_of_one_crd_are_both_proved() {
    let (first, twin) = (ALL.row("ok", "v1"), ALL.row("twin", "v1"));
    assert_eq!(first["crd"], twin["crd"]);
    assert_eq!(twin["verdict"], "broken");
    assert_step(
        twin,
        "write-status",
        "failed",
        "/scale has status.replicas = 0",
    );
}

#[test]
fn required_fields_enums_and_patterns_are_met_without_relaxing() {
    let row = ALL.row("demanding", "v1");
    assert_eq!(step(row, "relax"), None);
    assert_step(row, "scale-to-zero", "not-run", "does not allow 0");
    assert_step(row, "raise-load", "passed", "from 3 to 9");
}

#[test]
fn a_type_that_is_on_or_off_is_proved_as_it_is_and_its_hpa_has_no_room() {
    let row = ALL.row("on-off", "v1");
    assert_eq!(step(row, "relax"), None);
    assert_step(row, "read-back", "passed", "/scale has spec.replicas = 1");
    assert_step(row, "attach-hpa", "passed", "ValidMetricFound");
    assert_step(row, "raise-load", "not-run", "no count above 1");
}

#[test]
fn a_rule_that_defeats_the_made_object_is_relaxed_and_named() {
    let row = ALL.row("riddle", "v1");
    assert_eq!(row["verdict"], "ok");
    assert_step(row, "relax", "passed", "say please");
}

#[test]
fn the_users_own_sample_is_used() {
    let row = ALL.row("sampled", "v1");
    assert_eq!(step(row, "relax"), None);
    assert_step(
        row,
        "create",
        "passed",
        "the sample at tests/fixtures/prove/sampled.yaml",
    );
    assert_step(row, "write-scale", "passed", "to 41");
}

#[test]
fn a_count_that_may_never_change_is_a_warning_on_sound_paths() {
    let row = ALL.row("immutable", "v1");
    assert_eq!(row["verdict"], "ok");
    assert_eq!(row["consumers"]["scale"], "unknown");
    let refusal = ALL.finding("immutable", "write-refused").unwrap();
    assert!(refusal["message"].as_str().unwrap().contains("it is fixed"));
}

#[test]
fn a_rule_against_scaling_down_breaks_the_hpa() {
    let row = ALL.row("no-shrinking", "v1");
    assert_step(row, "scale-down", "failed", "may not shrink");
    assert_eq!(row["consumers"]["hpa"], "degraded");
    let refusal = ALL.finding("no-shrinking", "write-refused").unwrap();
    assert!(
        refusal["breaks"]
            .as_array()
            .unwrap()
            .contains(&"hpa".into())
    );
    assert_step(ALL.row("ok", "v1"), "scale-down", "passed", "from 2 to 1");
}

#[test]
fn a_sample_with_no_count_is_read_before_it_is_written_to() {
    let row = ALL.row("unset", "v1");
    assert_step(row, "read-scale", "failed", "does not exist");
    assert_eq!(row["verdict"], "ok");
    assert_eq!(
        ALL.finding("unset", "replicas-unset").unwrap()["severity"],
        "warning"
    );
}

#[test]
fn whatever_has_a_failed_step_has_a_finding_that_breaks_the_hpa() {
    let has_failed = |row: &&Value| {
        row["steps"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["outcome"] == "failed")
    };
    // That one's finding is made only where `--for` asks for an HPA.
    let rows = ALL
        .all("types")
        .iter()
        .filter(|row| !is_in(row, "cluster-scoped"));
    for row in rows.filter(has_failed) {
        let mut its = ALL
            .all("findings")
            .iter()
            .filter(|it| it["location"]["file"] == row["location"]["file"]);
        assert!(
            its.any(|it| it["breaks"].as_array().unwrap().contains(&"hpa".into())),
            "{row:#}"
        );
    }
}

#[test]
fn a_near_miss_round_trips_and_is_broken_all_the_same() {
    let row = ALL.row("near-miss", "v1");
    assert_eq!(row["verdict"], "broken");
    assert_step(row, "read-back", "passed", "");
    assert!(ALL.finding("near-miss", "path-near-miss").is_some());
}

#[test]
fn fields_of_the_wrong_type_are_broken_by_the_servers_refusal() {
    for (name, step) in [
        ("selector-object", "write-selector"),
        ("count-string", "create"),
    ] {
        assert_eq!(ALL.row(name, "v1")["verdict"], "broken");
        assert_step(ALL.row(name, "v1"), step, "failed", "422");
    }
}

#[test]
fn the_hpa_cannot_reach_a_cluster_scoped_type() {
    let row = ALL.row("cluster-scoped", "v1");
    assert_eq!(row["verdict"], "ok");
    assert_step(row, "attach-hpa", "failed", "FailedGetScale");
}

#[test]
fn a_refused_crd_has_the_servers_reason_and_stops_no_other() {
    assert_eq!(ALL.row("refused", "v1")["verdict"], "broken");
    let refusal = ALL.finding("refused", "crd-refused").unwrap();
    assert!(
        refusal["message"]
            .as_str()
            .unwrap()
            .contains("undefined field 'missing'")
    );
    assert_eq!(ALL.all("problems"), [] as [Value; 0]);
    assert_eq!(ALL.exit, Some(1));
}

#[test]
fn each_version_is_proved_without_the_conversion_webhook() {
    assert_step(ALL.row("webhook", "v1"), "raise-load", "passed", "");
    assert_eq!(ALL.row("webhook", "v2")["verdict"], "nosel");
}

#[test]
fn only_what_the_storage_version_prunes_contradicts_check() {
    assert_eq!(ALL.row("stored-as-v2", "v1")["verdict"], "nosel");
    let mut disagreements = ALL
        .all("findings")
        .iter()
        .filter(|it| it["rule"] == "prove-disagrees");
    let first = disagreements.next().unwrap();
    assert!(is_in(first, "stored-as-v2"));
    assert!(first["help"].as_str().unwrap().contains("stored as v2"));
    assert_eq!(disagreements.next(), None);
}

#[test]
fn the_oldest_pinned_release_proves_a_crd_from_standard_input_and_leaves_nothing() {
    let temporary = tempfile::tempdir().unwrap();
    let example = fs::File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/ok.yaml"));
    let mut command = prove();
    command
        .args(["-", "--kubernetes-version", "1.30"])
        .stdin(example.unwrap());
    let output = command.env("TMPDIR", temporary.path()).output().unwrap();
    assert_eq!(output.status.code(), Some(0), "{output:?}");
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("v1.30."),
        "{output:?}"
    );
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("the HPA raised the count from 1 to 2")
    );
    assert!(is_empty(temporary.path()));
    assert_eq!(processes_in(temporary.path()), 0);
}

#[test]
fn with_envtests_binaries_the_hpa_step_is_not_run() {
    let assets = folder_of(&["etcd", "kube-apiserver"]);
    let mut command = prove();
    command
        .arg("examples/ok.yaml")
        .env_remove("SCALECHECK_BINARIES");
    let proof = Proof::of(command.env("KUBEBUILDER_ASSETS", assets.path()));
    assert_eq!(proof.exit, Some(0));
    assert_step(proof.row("ok", "v1"), "read-back", "passed", "");
    assert_step(
        proof.row("ok", "v1"),
        "attach-hpa",
        "not-run",
        "no kube-controller-manager",
    );
    assert_eq!(proof.all("notChecked").len(), 1);
    assert_eq!(proof.row("ok", "v1")["consumers"]["hpa"], "unknown");
}

#[test]
fn with_no_binaries_nothing_is_ok_and_the_message_says_how_to_supply_them() {
    let empty = tempfile::tempdir().unwrap();
    let proof = Proof::of(
        prove()
            .args(["examples/ok.yaml", "--binaries"])
            .arg(empty.path()),
    );
    assert_eq!(proof.exit, Some(2));
    assert_eq!(proof.row("ok", "v1")["verdict"], "unknown");
    let message = proof.all("problems")[0]["message"].as_str().unwrap();
    assert!(
        message.contains("holds no etcd. To supply the binaries"),
        "{message}"
    );
}

#[test]
fn a_legacy_crd_cannot_be_proved_and_is_not_called_ok() {
    let legacy = tempfile::NamedTempFile::with_suffix(".yaml").unwrap();
    let example = include_str!("../../examples/ok.yaml");
    fs::write(&legacy, example.replace("k8s.io/v1", "k8s.io/v1beta1")).unwrap();
    let proof = Proof::of(prove().arg(legacy.path()));
    assert_eq!(proof.exit, Some(2));
    assert_eq!(proof.all("types")[0]["verdict"], "unknown");
}

#[test]
fn flags_for_a_cluster_are_refused_with_files() {
    for flag in ["--context=other", "--namespace=other", "--to-zero"] {
        let output = prove().args(["examples/ok.yaml", flag]).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{flag}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("cannot be used with"));
    }
}

#[test]
fn neither_ctrl_c_nor_a_kill_of_the_whole_group_leaves_anything() {
    for signal in [Signal::INT, Signal::KILL] {
        let temporary = tempfile::tempdir().unwrap();
        let mut command = prove();
        command
            .arg("examples/ok.yaml")
            .env("TMPDIR", temporary.path());
        let mut child = command
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .unwrap();
        wait_for("the servers", || {
            (processes_in(temporary.path()) >= 2).then_some(())
        });
        kill_process_group(Pid::from_child(&child), signal).unwrap();
        child.wait().unwrap();
        wait_until_nothing_is_left_in(temporary.path());
    }
}

#[test]
#[ignore = "needs the corpus of real CRDs, in the folder that SCALECHECK_CORPUS names"]
fn corpus_history_is_proved_as_it_was_measured() {
    let corpus = PathBuf::from(std::env::var_os("SCALECHECK_CORPUS").expect("SCALECHECK_CORPUS"));
    let table = fs::read_to_string(corpus.join("expected.tsv")).unwrap();
    let expected: BTreeMap<_, _> = (table.lines().filter(|line| line.starts_with("history/")))
        .map(|line| line.split('\t').collect::<Vec<_>>())
        .map(|cells| ([cells[0], cells[1], cells[2]], cells[3]))
        .collect();
    assert!(!expected.is_empty());

    let proof = Proof::of(prove().arg("history").current_dir(&corpus));
    fn text(value: &Value) -> &str {
        value.as_str().unwrap()
    }
    let observed: BTreeMap<_, _> = (proof.all("types").iter())
        .filter(|row| step(row, "attach-hpa").is_some())
        .map(|row| {
            (
                [&row["location"]["file"], &row["crd"], &row["version"]].map(text),
                text(&row["verdict"]),
            )
        })
        .collect();
    assert_eq!(observed, expected, "{:#}", proof.report["problems"]);
    for row in proof
        .all("types")
        .iter()
        .filter(|row| row["verdict"] == "ok")
    {
        assert_step(row, "raise-load", "passed", "the HPA raised the count");
    }
    assert!(
        proof
            .all("findings")
            .iter()
            .all(|finding| finding["rule"] != "prove-disagrees")
    );
}
