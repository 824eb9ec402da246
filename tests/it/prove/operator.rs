//! `scalecheck prove --operator`, on the lab's Shard controller with each of its faults.

use std::sync::LazyLock;

use serde_json::Value;

use super::{Proof, assert_step, prove, step};
use crate::support::run::Tree;

/// The Shard controller. The first label of a group switches a fault on.
pub const OPERATOR: &str = concat!(
    "'",
    env!("CARGO_BIN_EXE_scalecheck"),
    "' lab operator \"$KUBECONFIG\""
);

const FAULTS: [&str; 15] = [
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
    tree.write(
        "stalled.yaml",
        definition("echo.stalled") + &sample("echo.stalled", "database", "{replicas: 2}"),
    );
    tree.write("broken.yaml", include_str!("../../../examples/broken.yaml"));
    let complaint =
        "while sleep 1; do echo 'database: dial tcp 127.2.0.1:5432: connection refused'; done &";
    let mut command = prove();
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
    assert_eq!((ALL.exit, ALL.all("problems")), (Some(1), &[][..]));
    for name in ["sound", "made", "one-at-a-time", "at-most-two"] {
        assert_summary(name, "ok yes yes");
        let steps = ALL.row(name, "v1")["steps"].as_array().unwrap();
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
        "matches 4 pods; it was 4 while new pods were held unready",
    );
    assert_step(row, "restart", "passed", "started again at 4");
    assert_step(
        row,
        "autoscale",
        "passed",
        "from 2 to 4 under load, and back to 2",
    );
    assert_step(row, "scale-from-zero", "passed", "from 0 to 2");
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
        "it has 4 pods",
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
    assert_step(
        ALL.row("counts-ready", "v1"),
        "scale-up",
        "failed",
        "stayed 2 while it had 4 pods, 2 of them ready",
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
            "says 4, and the selector still matches 2 pods",
        ),
        ("reverts", "scale-up", "scaled to 4, and came back as 2"),
        (
            "resets-on-start",
            "restart",
            "scaled to 4, and came back as 2",
        ),
        ("grow-only", "scale-down", "the current count is still 4"),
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
        "from 4 to 2 is refused",
    );
}

#[test]
fn what_cannot_be_shown_is_neither_a_pass_nor_an_error() {
    assert_summary("no-pods", "unknown unknown unknown");
    assert_step(
        ALL.row("no-pods", "v1"),
        "scale-up",
        "not-shown",
        "may not be pods",
    );
    assert_summary("stalled", "unknown unknown unknown");
    assert_step(
        ALL.row("stalled", "v1"),
        "scale-up",
        "not-shown",
        "connection refused",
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
