//! `check` against kubeconform, which only parses, and ripgrep, which only searches.

use serde_json::Value;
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

fn against_ripgrep(targets: &mut Targets, what: &str, folder: &Path, times: f64) {
    if !is_installed("rg") {
        return targets.not_run(what, "rg is not on PATH");
    }
    let mut rg = Command::new("rg");
    let [ours, theirs] = race(
        21,
        [
            ("scalecheck", &mut check(folder)),
            ("rg", rg.args(["-c", "specReplicasPath"]).arg(folder)),
        ],
    );
    targets.at_most(what, ours.seconds / theirs.seconds, times);
}

/// The same files with CRLF line ends and as JSON, against the files as they are.
fn in_other_forms(targets: &mut Targets, folder: &Path) {
    let (forms, mut sizes) = (Tree::new(), [0; 4]);
    let names = ["LF", "CRLF", "indented JSON", "compact JSON"];
    let files = ignore::Walk::new(folder)
        .flatten()
        .filter(|entry| entry.path().is_file());
    for (number, file) in files.enumerate() {
        let yaml = std::fs::read_to_string(file.path()).unwrap();
        let options = serde_saphyr::options! { budget: None };
        let Ok(documents) = serde_saphyr::from_multiple_with_options::<Value>(&yaml, options)
        else {
            continue;
        };
        let json = |form: fn(&Value) -> String| String::from_iter(documents.iter().map(form));
        let texts = [
            yaml.clone(),
            yaml.replace('\n', "\r\n"),
            json(|it| format!("{it:#}\n")),
            json(|it| format!("{it}\n")),
        ];
        for ((name, text), size) in names.iter().zip(texts).zip(&mut sizes) {
            *size += text.len();
            forms.write(&format!("{name}/{number}.yaml"), text);
        }
    }
    println!("          their sizes are {sizes:?} bytes");
    let mut commands = names.map(|name| (name, check(&forms.path(name))));
    let costs = race(
        15,
        commands.each_mut().map(|(name, command)| (*name, command)),
    );
    let a_byte = |form: usize| costs[form].seconds / sizes[form] as f64;
    for (form, name) in names.iter().enumerate().skip(1) {
        targets.at_most(
            &format!("the corpus as {name}, times the time a byte"),
            a_byte(form) / a_byte(0),
            1.5,
        );
    }
}

pub fn run(targets: &mut Targets) {
    let what = "the catalog, times as fast as kubeconform";
    match std::env::var_os("SCALECHECK_CATALOG") {
        Some(catalog) => {
            against_kubeconform(targets, what, catalog.as_ref(), 70.0);
            against_ripgrep(
                targets,
                "the catalog, times the time of ripgrep",
                catalog.as_ref(),
                2.5,
            );
        }
        None => targets.not_run(what, "SCALECHECK_CATALOG is not set"),
    }
    let what = "the corpus, times as fast as kubeconform";
    match std::env::var_os("SCALECHECK_CORPUS") {
        Some(corpus) => {
            let crds = Path::new(&corpus).join("crds");
            against_kubeconform(targets, what, &crds, 5.0);
            in_other_forms(targets, &crds);
        }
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
    against_ripgrep(targets, "the tree, times the time of ripgrep", &one, 6.0);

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
