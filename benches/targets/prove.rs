//! `prove` on one healthy CRD, on twenty, and with a sound operator, with the binaries cached by the warm-up round.

use crate::measure::{Targets, race};
use crate::support::docs::{crd, stream};
use crate::support::plane::sandboxed;
use crate::support::run::{Run, Tree};

pub fn run(targets: &mut Targets) {
    let crds: Vec<_> = (0..20)
        .map(|number| crd(&format!("type-{number}")))
        .collect();
    let tree = Tree::new()
        .with("one.yaml", stream(&crds[..1]))
        .with("twenty.yaml", stream(&crds));
    let prove = |file| {
        let mut command = sandboxed();
        command.arg("prove").arg(tree.path(file));
        command
    };
    let rows = prove("twenty.yaml").run("-o json").exits(0).list("types");
    let has_raised = |row: &serde_json::Value| {
        row["steps"]
            .as_array()
            .unwrap()
            .iter()
            .any(|step| step["step"] == "raise-load" && step["outcome"] == "passed")
    };
    assert_eq!(rows.iter().filter(|row| has_raised(row)).count(), 20);
    let [one, twenty] = race(
        3,
        [
            ("one CRD", &mut prove("one.yaml")),
            ("20 CRDs", &mut prove("twenty.yaml")),
        ],
    );
    targets.at_most("one CRD, seconds", one.seconds, 20.0);
    targets.at_most(
        "20 CRDs, times the time of one",
        twenty.seconds / one.seconds,
        3.0,
    );

    let mut operated = sandboxed();
    let operator = format!(
        "'{}' lab operator \"$KUBECONFIG\"",
        env!("CARGO_BIN_EXE_scalecheck")
    );
    operated.args([
        "prove",
        "examples/ok.yaml",
        "--strict",
        "--operator",
        &operator,
    ]);
    let [operated] = race(
        3,
        [(
            "an operator",
            operated.arg("--operator-log").arg(tree.path("log")),
        )],
    );
    targets.at_most("a sound operator, seconds", operated.seconds, 30.0);
}
