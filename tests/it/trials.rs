//! Folders of inputs, each with an `expected.tsv` that has the answer a user needs.
//!
//! An empty cell is not checked, and `a|b` allows either. In `arguments`, `{}` is the input and `{name}` its stem. `says`
//! has phrases joined by ` & `; one that starts with `!` must not appear.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use crate::support::plane::path_with;
use crate::support::run::{Run, Tree, project_file, text};

fn allows(cell: &str, value: &str) -> bool {
    cell.split('|').any(|it| it == value)
}

fn hold(folder: &str) {
    let programs = path_with(&["helm", "kustomize"]);
    let table = project_file(&format!("tests/fixtures/{folder}/expected.tsv"));
    let (heading, rows) = table.split_once('\n').unwrap();
    for row in rows.lines() {
        let cells = HashMap::<_, _>::from_iter(heading.split('\t').zip(row.split('\t')));
        let cell = |column: &str| cells.get(column).copied().filter(|cell| !cell.is_empty());
        let path = format!("tests/fixtures/{folder}/{}", cells["input"]);
        let arguments =
            cells["arguments"].replace("{name}", cells["input"].trim_end_matches(".yaml"));
        let is_a_repository = folder == "repositories" && !arguments.contains("{}");
        let ways = match arguments.contains("{}") {
            true => vec![arguments.replace("{}", &path)],
            false if is_a_repository => vec![arguments],
            false => vec![
                format!("{arguments} {path}"),
                format!("{arguments} {path}/a.yaml"),
            ],
        };
        // Within this project it would be taken for part of a source tree.
        let copy = Tree::new();
        if is_a_repository {
            let original = Path::new(env!("CARGO_MANIFEST_DIR")).join(&path).join(".");
            let copied = Command::new("cp")
                .arg("-R")
                .args([original, copy.path("")])
                .status();
            assert!(copied.unwrap().success());
        }
        let scalecheck = || {
            let mut command = crate::support::scalecheck();
            if is_a_repository {
                command.current_dir(copy.path(""));
            }
            command.env("PATH", programs.path(""));
            command
        };
        for arguments in ways {
            let ran = scalecheck().run(&arguments);
            assert!(
                cell("exit").is_none_or(|exit| allows(exit, &ran.code.to_string())),
                "{arguments}: {ran:?}"
            );
            let said = ran.out + &ran.err;
            let phrases = cell("says").into_iter().flat_map(|says| says.split(" & "));
            for phrase in phrases {
                let holds = phrase
                    .strip_prefix('!')
                    .map_or(said.contains(phrase), |absent| !said.contains(absent));
                assert!(holds, "{arguments}: {phrase} in\n{said}");
            }
            let json = || scalecheck().run(&format!("{arguments} -o json"));
            match cell("finding").map(|finding| finding.split_once(' ')) {
                Some(Some((level, rules))) => assert!(
                    json()
                        .list("findings")
                        .iter()
                        .any(|it| it["severity"] == level && allows(rules, text(&it["rule"]))),
                    "{arguments}:\n{said}"
                ),
                Some(None) => assert_eq!(json().alarms(), [""; 0], "{arguments}:\n{said}"),
                None => {}
            }
            if let Some(state) = cell("state") {
                let answer = json().json();
                assert_eq!(
                    (text(&answer["state"]), answer["cause"].as_str()),
                    (state, cell("cause")),
                    "{arguments}:\n{said}"
                );
            }
        }
    }
}

#[test]
fn each_awkward_input_gets_its_answer_whether_it_is_named_or_found() {
    hold("inputs");
}

#[test]
fn faulty_consumers_in_files_are_told_from_their_look_alikes() {
    hold("consumers");
}

/// The head of each file says what the controllers did. One with no pods cannot be `ok`.
#[test]
fn dumps_of_real_keda_and_vpa_controllers_get_the_state_that_they_were_in() {
    hold("dumps");
}

#[test]
fn repositories_of_operators_and_of_gitops_get_their_answer_with_no_configuration() {
    hold("repositories");
}
