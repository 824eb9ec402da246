//! `check` against kubeconform, which only parses, and ripgrep, which only searches.

use std::path::Path;
use std::process::Command;

use crate::measure::{Targets, is_installed, race};
use crate::support::run::{Run, Tree};
use crate::support::scalecheck;
use crate::tree;

fn check(folder: &Path) -> Command {
    let mut command = scalecheck();
    command.arg("check").arg(folder);
    command
}

fn against_kubeconform(targets: &mut Targets, what: &str, folder: &Path, times: f64) {
    if !is_installed("kubeconform") {
        return targets.not_run(what, "kubeconform is not on PATH");
    }
    let no_schemas = Tree::new();
    let mut kubeconform = Command::new("kubeconform");
    kubeconform
        .args([
            "-skip",
            "CustomResourceDefinition",
            "-ignore-missing-schemas",
            "-schema-location",
        ])
        .arg(no_schemas.path(""))
        .arg(folder);
    let [ours, theirs] = race(
        5,
        [
            ("scalecheck", &mut check(folder)),
            ("kubeconform", &mut kubeconform),
        ],
    );
    targets.at_least(what, theirs.seconds / ours.seconds, times);
}

pub fn run(targets: &mut Targets) {
    let what = "the corpus, times as fast as kubeconform";
    match std::env::var_os("SCALECHECK_CORPUS") {
        Some(corpus) => against_kubeconform(targets, what, &Path::new(&corpus).join("crds"), 5.0),
        None => targets.not_run(what, "SCALECHECK_CORPUS is not set"),
    }

    let trees = Tree::new();
    let one = trees.path("0");
    println!("          the tree has {} bytes", tree::write(&one, 0));
    assert_eq!(
        check(&one).run("-o json").exits(0).verdicts(),
        ["v1 nosel"; 88]
    );
    against_kubeconform(
        targets,
        "the tree, times as fast as kubeconform",
        &one,
        25.0,
    );
    let what = "the tree, times the time of ripgrep";
    if is_installed("rg") {
        let [ours, theirs] = race(
            21,
            [
                ("scalecheck", &mut check(&one)),
                (
                    "rg",
                    Command::new("rg")
                        .args(["-c", "specReplicasPath"])
                        .arg(&one),
                ),
            ],
        );
        targets.at_most(what, ours.seconds / theirs.seconds, 6.0);
    } else {
        targets.not_run(what, "rg is not on PATH");
    }

    for seed in 1..10 {
        tree::write(&trees.path(&seed.to_string()), seed);
    }
    let [once, tenfold] = race(
        9,
        [
            ("one tree", &mut check(&one)),
            ("ten trees", &mut check(&trees.path(""))),
        ],
    );
    targets.at_most(
        "ten trees, times the time of one",
        tenfold.seconds / once.seconds,
        11.0,
    );
    targets.at_most("ten trees, peak MiB", tenfold.mebibytes, 200.0);
}
