//! `scalecheck prove --operator`, on the lab's Shard controller with each of its faults.

use std::sync::LazyLock;

use serde_json::Value;

use super::{Proof, assert_step, is_in, prove, step};
use crate::support::plane::tool;
use crate::support::run::{Tree, text};

/// The Shard controller. The first label of a group switches a fault on.
pub const OPERATOR: &str = concat!(
    "'",
    env!("CARGO_BIN_EXE_scalecheck"),
    "' lab operator \"$KUBECONFIG\""
);

const FAULTS: [&str; 30] = [
    "no-selector",
    "wrong-selector",
    "printed-map",
    "shared-selector",
    "three-pods",
    "counts-ready",
    "counts-pods",
    "echo",
    "grow-only",
    "stuck-at-zero",
    "drops-zero",
    "reverts",
    "resets-on-start",
    "one-at-a-time",
    "no-pods",
    "resets-on-a-timer",
    "counts-ready-late",
    "only-on-change",
    "never-replaces",
    "replaces-pods",
    "blocks-eviction",
    "resets-once",
    "workers-stay",
    "workers-grow-only",
    "workers",
    "coordinator",
    "late",
    "no-requests",
    "asks-its-pod",
    "calls-its-pod",
];

pub fn definition(group: &str) -> String {
    include_str!("../../../examples/ok.yaml")
        .replace("ok.example.com", &format!("{group}.example.com"))
}

pub fn sample(group: &str, name: &str, spec: &str) -> String {
    let namespace = group.replace('.', "-");
    format!(
        "---\napiVersion: {group}.example.com/v1\nkind: Shard\nmetadata: {{name: {name}, namespace: {namespace}}}\nspec: {spec}\n"
    )
}

/// One run for all: most of it is waiting for what a fault keeps from happening.
/// The tests that wait for it hold up all others, and it needs that to meet its timeouts.
static ALL: LazyLock<Proof> = LazyLock::new(|| {
    let tree = Tree::new();
    let two = |group: &str| sample(group, "first", "{replicas: 2}");
    for group in FAULTS.into_iter().chain(["sound"]) {
        tree.write(&format!("{group}.yaml"), definition(group) + &two(group));
    }
    let with_rule =
        |group: &str, rule: &str| definition(group).replace("default: 1", rule) + &two(group);
    tree.write("made.yaml", definition("made"));
    tree.write("at-most-two.yaml", with_rule("at-most-two", "maximum: 2"));
    tree.write(
        "no-shrinking.yaml",
        with_rule(
            "no-shrinking",
            "x-kubernetes-validations: [{rule: self >= oldSelf}]",
        ),
    );
    for name in ["talkative", "complains", "stalled"] {
        let group = format!("echo.{name}");
        tree.write(&format!("{name}.yaml"), definition(&group) + &two(&group));
    }
    tree.write("broken.yaml", include_str!("../../../examples/broken.yaml"));
    // The routine line must stand in the log before the first change, however soon that comes.
    let complaint = r#"routine='INFO echo-talkative/first: waiting for the next change'
    echo "$routine"
    while sleep 2; do
        echo "$routine"
        echo "ERROR echo-complains/first: no image for try $((tries += 1))"
        echo 'ERROR echo-complains/second: no disk'
        [ "$("$KUBECTL" -n echo-stalled get shards.echo.stalled.example.com first -o jsonpath={.spec.replicas} 2>&-)" = 6 ] &&
            echo 'INFO echo-stalled/first: waiting for a quorum'
    done &"#;
    let mut command = prove();
    command.env("KUBECTL", tool("kubectl"));
    command.arg(tree.path("")).args([
        "--timeout",
        "15s",
        "--operator",
        &format!("{complaint} {OPERATOR}"),
    ]);
    Proof::of(command.arg("--operator-log").arg(tree.path("operator.log")))
});

/// Its verdict, its SCALE and HPA columns, and its warnings and errors.
fn summary(name: &str) -> String {
    let row = ALL.row(name, "v1");
    let columns = [
        &row["verdict"],
        &row["consumers"]["scale"],
        &row["consumers"]["hpa"],
    ];
    let findings = ALL
        .all("findings")
        .iter()
        .filter(|it| it["crd"] == row["crd"] && it["severity"] != "note");
    let words = columns
        .into_iter()
        .chain(findings.flat_map(|it| [&it["severity"], &it["rule"]]));
    Vec::from_iter(words.filter_map(Value::as_str)).join(" ")
}

#[track_caller]
fn assert_summary(name: &str, expected: &str) {
    assert_eq!(summary(name), expected, "{:#}", ALL.row(name, "v1"));
}

#[test]
fn a_sound_operator_passes_every_step_and_each_is_timed() {
    for name in [
        "sound",
        "made",
        "one-at-a-time",
        "at-most-two",
        "workers",
        "coordinator",
        "late",
        "no-requests",
    ] {
        assert_summary(name, "ok yes yes");
        let (rights, steps) = ALL.row(name, "v1")["steps"]
            .as_array()
            .unwrap()
            .split_last()
            .unwrap();
        assert_eq!(
            (&rights["step"], &rights["outcome"]),
            (&"rights".into(), &"not-run".into())
        );
        assert!(
            steps
                .iter()
                .all(|it| it["outcome"] == "passed" && it["seconds"].is_number()),
            "{steps:#?}"
        );
    }
    let row = ALL.row("sound", "v1");
    assert_step(row, "create", "passed", "sound.yaml:");
    assert_step(
        row,
        "scale-up",
        "passed",
        "matches 6 pods; it was 6 while new pods were held unready",
    );
    assert_step(row, "restart", "passed", "started again at 4");
    assert_step(
        row,
        "autoscale",
        "passed",
        "from 6 to 4 when idle, and back under load",
    );
    assert_step(
        row,
        "scale-while-down",
        "passed",
        "from 4 to 6 while the operator was down",
    );
    assert_step(
        row,
        "evict",
        "passed",
        "was evicted, and another took its place",
    );
    assert_step(
        ALL.row("workers", "v1"),
        "evict",
        "passed",
        "others took their place",
    );
    assert_step(
        ALL.row("coordinator", "v1"),
        "scale-to-zero",
        "passed",
        "it has 1 other pod",
    );
    assert_step(
        ALL.row("no-requests", "v1"),
        "autoscale",
        "passed",
        "no CPU request",
    );
    assert!(
        !step(row, "autoscale")
            .unwrap()
            .to_string()
            .contains("request")
    );
    assert_step(row, "scale-from-zero", "passed", "from 0 to 4");
    assert_step(row, "twin", "passed", "matches no pod of Shard/twin-shard");
    assert_step(
        ALL.row("one-at-a-time", "v1"),
        "scale-up",
        "passed",
        "it was 3 while",
    );
    assert_step(
        ALL.row("at-most-two", "v1"),
        "scale-up",
        "passed",
        "from 1 to 2",
    );
}

#[test]
fn each_fault_of_the_selector_is_found_and_the_count_is_still_followed() {
    assert_summary("no-selector", "nosel yes no error selector-empty");
    assert_summary(
        "wrong-selector",
        "nosel yes no error selector-matches-nothing",
    );
    assert_summary("printed-map", "broken no no error selector-invalid");
    assert_summary("shared-selector", "ok yes no error selector-shared");
    assert_summary(
        "three-pods",
        "ok yes degraded warning selector-count-mismatch",
    );
    assert_step(
        ALL.row("no-selector", "v1"),
        "scale-up",
        "passed",
        "it has 6 pods",
    );
    assert_step(
        ALL.row("shared-selector", "v1"),
        "twin",
        "failed",
        "also matches 2 pods of Shard/twin-shard",
    );
}

#[test]
fn a_count_of_ready_pods_or_of_all_pods_is_a_warning() {
    assert_summary("counts-ready", "ok yes degraded warning status-count-wrong");
    assert_summary(
        "counts-ready-late",
        "ok yes degraded warning status-count-wrong",
    );
    assert_step(
        ALL.row("counts-ready", "v1"),
        "scale-up",
        "failed",
        "stayed 2 while it had 6 pods, 2 of them ready",
    );
    assert_summary(
        "counts-pods",
        "ok yes degraded warning selector-count-mismatch warning status-count-wrong",
    );
}

#[test]
fn an_operator_that_does_not_follow_is_broken_at_the_step_that_shows_it() {
    for (name, failed, said) in [
        (
            "echo",
            "scale-up",
            "says 6, and the selector still matches 2 pods",
        ),
        ("reverts", "scale-up", "scaled to 6, and came back as 2"),
        (
            "resets-on-start",
            "restart",
            "scaled to 4, and came back as 2",
        ),
        ("grow-only", "scale-down", "the current count is still 6"),
        (
            "workers-grow-only",
            "scale-down",
            "still has 12 pods that the selector leaves out",
        ),
        (
            "only-on-change",
            "scale-while-down",
            "scaled to 6, and the current count is still 4",
        ),
        (
            "never-replaces",
            "evict",
            "it has 5 pods of 6, and the current count says 6",
        ),
        ("talkative", "scale-up", "the selector still matches 2 pods"),
    ] {
        assert_summary(name, "broken no no error operator-not-following");
        assert_step(ALL.row(name, "v1"), failed, "failed", said);
        assert_step(
            ALL.row(name, "v1"),
            "autoscale",
            "not-run",
            "an earlier step",
        );
    }
}

#[test]
fn a_fault_at_zero_spares_the_hpa() {
    for (name, failed) in [
        ("drops-zero", "scale-to-zero"),
        ("stuck-at-zero", "scale-from-zero"),
    ] {
        assert_summary(name, "ok degraded yes error operator-not-following");
        assert_step(ALL.row(name, "v1"), failed, "failed", "");
    }
}

#[test]
fn a_rule_against_scaling_down_is_found() {
    assert_summary("no-shrinking", "ok degraded degraded warning write-refused");
    assert_step(
        ALL.row("no-shrinking", "v1"),
        "scale-down",
        "failed",
        "from 6 to 4 is refused",
    );
}

#[test]
fn a_type_that_cannot_be_shown_is_no_error_and_fails_the_run_with_the_next_thing_to_try() {
    let unproved = [
        ("no-pods", "settle", "it has 0 pods", "--sample"),
        (
            "stalled",
            "scale-up",
            "waiting for a quorum",
            "prove --object",
        ),
        (
            "asks-its-pod",
            "scale-down",
            "through the API server (proxy)",
            "prove --object",
        ),
        (
            "calls-its-pod",
            "scale-down",
            "on port 7654",
            "prove --object",
        ),
    ];
    let problems = ALL.all("problems");
    assert_eq!(
        (ALL.exit, problems.len()),
        (Some(2), unproved.len()),
        "{problems:#?}"
    );
    for (name, at, seen, advice) in unproved {
        assert_summary(name, "unknown unknown unknown");
        assert_step(ALL.row(name, "v1"), at, "not-shown", seen);
        let problem = problems
            .iter()
            .find(|it| is_in(it, name))
            .unwrap()
            .to_string();
        assert!(
            problem.contains(seen) && problem.contains(advice),
            "{problem}"
        );
    }
}

#[test]
fn a_pdb_of_the_operator_that_lets_no_pod_go_is_a_warning() {
    assert_summary("blocks-eviction", "ok yes yes warning pdb-blocks-eviction");
    assert_step(
        ALL.row("blocks-eviction", "v1"),
        "evict",
        "failed",
        "disruption budget",
    );
}

#[test]
fn a_reset_on_a_timer_is_seen_whenever_it_comes_and_is_not_blamed_on_a_zero() {
    for name in ["resets-on-a-timer", "resets-once"] {
        assert_summary(name, "broken no no error operator-not-following");
    }
    let finding = ALL
        .finding("resets-on-a-timer", "operator-not-following")
        .unwrap();
    assert!(
        text(&finding["message"]).contains("came back as 2"),
        "{finding}"
    );
}

#[test]
fn workers_that_never_follow_are_found_by_a_twin_that_was_created_with_another_count() {
    assert_summary("workers-stay", "broken no no error operator-not-following");
    let row = ALL.row("workers-stay", "v1");
    assert_step(row, "scale-to-zero", "failed", "4 pods of it still run");
    assert_step(
        row,
        "twin",
        "failed",
        "it has 8 pods, and a second object that was created with 4 has 12",
    );
}

#[test]
fn a_scale_that_replaces_every_pod_is_a_warning_and_the_run_goes_on() {
    assert_summary("replaces-pods", "ok yes yes warning scale-replaces-pods");
    assert_step(ALL.row("replaces-pods", "v1"), "autoscale", "passed", "");
}

#[test]
fn the_errors_about_the_object_stand_once_under_the_failed_step_and_in_the_help() {
    let errors = &step(ALL.row("complains", "v1"), "scale-up").unwrap()["errors"];
    let [only] = errors.as_array().unwrap().as_slice() else {
        panic!("{errors}");
    };
    assert!(
        text(only).contains("first: no image") && text(only).ends_with(" times)"),
        "{only}"
    );
    let finding = ALL
        .finding("complains", "operator-not-following")
        .unwrap()
        .to_string();
    assert!(
        finding.contains("no image") && !finding.contains("--timeout"),
        "{finding}"
    );
    assert!(
        ALL.finding("echo", "operator-not-following")
            .unwrap()
            .to_string()
            .contains("--timeout")
    );
}

#[test]
fn a_broken_type_is_not_run() {
    let row = ALL.row("broken", "v1");
    assert_eq!(
        (row["verdict"].as_str(), step(row, "settle")),
        (Some("broken"), None)
    );
}
