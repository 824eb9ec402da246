//! Each rule's own example, and further cases that fire beside look-alikes that do not.

pub mod cluster;
mod examples;
mod files;
mod manifests;
mod overlays;

use serde_json::Value;

use crate::support::run::{Ran, Run, text};
use crate::support::scalecheck;

/// Makes the documents of a case, given its id and whether it is the one that must fire.
type Make = fn(&str, bool) -> Vec<Value>;

/// A rule, the level at which it must fire, and the case.
type Pair = (&'static str, &'static str, Make);

#[track_caller]
fn assert_pair((rule, level, _): &Pair, fires: bool, ran: &Ran) {
    assert_ne!(ran.code, 2, "{rule}: {}", ran.err);
    let levels: Vec<String> = ran
        .findings(rule)
        .iter()
        .map(|finding| text(&finding["severity"]).to_owned())
        .collect();
    assert_eq!(
        levels.iter().any(|found| found == level),
        fires,
        "{level} {rule}:\n{}",
        ran.out
    );
    assert!(
        fires
            || levels
                .iter()
                .all(|found| found == "note" || *level == "error"),
        "{rule}:\n{}",
        ran.out
    );
}

fn either<T>(fires: bool, faulty: T, alike: T) -> T {
    if fires { faulty } else { alike }
}

#[test]
fn the_rules_page_is_what_the_binary_prints() {
    let page = crate::support::run::project_file("docs/rules.md");
    assert!(
        scalecheck().run("rules -o markdown").out == page,
        "run `cargo run -- rules -o markdown > docs/rules.md`"
    );
}

#[test]
fn one_rule_is_explained_and_a_misspelt_one_gets_a_suggestion() {
    scalecheck()
        .run("rules path-pruned")
        .exits(0)
        .prints("drops every field");
    scalecheck()
        .run("rules")
        .exits(0)
        .prints("pdb-owner-not-scalable");
    scalecheck()
        .run("rules path-prunned")
        .exits(2)
        .complains("did you mean path-pruned?");
}
