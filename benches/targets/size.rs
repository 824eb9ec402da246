//! `check` on ten times the input, in every shape, and on the largest input within 1 GiB.

use std::process::Command;

use crate::measure::{Targets, race};
use crate::support::run::{Run, Tree};
use crate::support::shapes::{SHAPES, Shape, autoscalers};

fn written(shape: &Shape, count: usize) -> Tree {
    let tree = Tree::new();
    (shape.write)(&tree, count);
    tree
}

fn capped(tree: &Tree, arguments: &str) -> Command {
    let mut shell = Command::new("sh");
    let script = format!("ulimit -v 1048576; exec \"$0\" {arguments}");
    shell
        .args(["-c", &script, env!("CARGO_BIN_EXE_scalecheck")])
        .current_dir(tree.path(""));
    shell
}

pub fn run(targets: &mut Targets) {
    for shape in SHAPES {
        let (few, many) = (written(&shape, 1200), written(&shape, 12_000));
        let [few, many] = race(
            7,
            [
                ("1,200", &mut capped(&few, "check in")),
                ("12,000", &mut capped(&many, "check in")),
            ],
        );
        targets.at_most(
            &format!("ten times the {}, times the time", shape.name),
            many.seconds / few.seconds,
            12.0,
        );
    }

    let sound = "apiVersion: apps/v1, kind: Deployment";
    let tree = Tree::new()
        .with("sound/a.yaml", autoscalers(490_000, sound))
        .with(
            "faulty.yaml",
            autoscalers(200_000, "apiVersion: apps/v1, kind: Deploymnet"),
        );
    let [largest] = race(1, [("490,000 HPAs", &mut capped(&tree, "check sound"))]);
    targets.at_most(
        "490,000 HPAs in one file, peak MiB",
        largest.mebibytes,
        1024.0,
    );
    for format in ["text -v", "json", "sarif", "junit", "github", "markdown"] {
        let [cost] = race(
            1,
            [(
                format,
                &mut capped(&tree, &format!("check faulty.yaml -o {format}")),
            )],
        );
        targets.at_most(
            &format!("200,000 findings as {format}, peak MiB"),
            cost.mebibytes,
            1024.0,
        );
    }
    tree.write("sound/b.yaml", autoscalers(490_000, sound));
    capped(&tree, "check sound")
        .run("")
        .exits(2)
        .complains("limit");
}
