//! `init`

use crate::support::docs::*;
use crate::support::operator::*;
use crate::support::run::{Tree, text};

const WORKFLOW: &str = ".github/workflows/scalecheck.yml";

fn steps(tree: &Tree) -> Vec<String> {
    let workflow = &parse(&tree.read(WORKFLOW))[0];
    let steps = workflow["jobs"]["scalecheck"]["steps"].as_array().unwrap();
    let commands = steps.iter().map(|step| text(&step["run"]).to_owned());
    commands
        .filter(|it| it.starts_with("scalecheck "))
        .collect()
}

#[test]
fn an_operator_is_proved_and_held_to_what_it_serves_today() {
    let tree =
        operator(&generated(), go_types()).with("config/samples/a.yaml", stream(&[shard("a")]));
    tree.run("init").exits(0).prints("an operator");
    assert_eq!(
        steps(&tree),
        [
            "scalecheck check -o github",
            "scalecheck prove config/crd/bases config/samples --operator 'go run ./cmd'"
        ]
    );
    tree.run("check").exits(0);
    tree.write(
        BASE,
        stream(&[generated().with(SCALE, serde_json::Value::Null)]),
    );
    tree.run("check").exits(1);
}

#[test]
fn a_repository_of_overlays_is_rendered_in_the_ci_that_it_has() {
    let tree = Tree::new()
        .with(".gitlab-ci.yml", "stages: [test]\n")
        .with("prod/kustomization.yaml", "resources: [a.yaml]\n")
        .with("prod/a.yaml", stream(&[hpa("a")]));
    tree.run("init").exits(0).prints("include:");
    let job = &parse(&tree.read(".gitlab/scalecheck.yml"))[0]["scalecheck"];
    assert_eq!(
        job["script"].as_array().unwrap().last().unwrap(),
        "scalecheck check --render"
    );
    assert!(!tree.path(WORKFLOW).exists());
    tree.run("check").exits(0);
}

#[test]
fn nothing_is_overwritten() {
    let tree = Tree::new()
        .with(".scalecheck.toml", "# mine\n")
        .with(WORKFLOW, "# mine too\n");
    tree.run("init").exits(0).prints("exists");
    assert_eq!(
        tree.read(".scalecheck.toml") + &tree.read(WORKFLOW),
        "# mine\n# mine too\n"
    );
    tree.run("init nowhere")
        .exits(2)
        .complains("nowhere is not a folder");
}

#[test]
fn on_gitlab_an_operator_is_proved_in_an_image_that_has_glibc() {
    let tree = operator(&generated(), go_types()).with(".gitlab-ci.yml", "stages: [test]\n");
    tree.run("init").exits(0);
    let job = &parse(&tree.read(".gitlab/scalecheck.yml"))[0]["scalecheck-prove"];
    assert_eq!(job["image"], "rust");
    let script = job["script"].as_array().unwrap();
    assert!(text(&script[0]).contains("golang-go"));
    assert!(text(script.last().unwrap()).starts_with("scalecheck prove "));
}
