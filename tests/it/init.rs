//! `init`

use std::process::Command;

use crate::support::docs::*;
use crate::support::operator::*;
use crate::support::plane::path_with;
use crate::support::run::{Run, Tree, text};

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

#[test]
fn a_project_below_the_root_gets_its_workflow_at_the_root() {
    let refused = stream(&[hpa("a").with("/spec/minReplicas", 20)]);
    let tree = Tree::new()
        .with(".git/HEAD", "")
        .with("teams/shop/a.yaml", stream(&[crd("a")]))
        .with("teams/mail/a.yaml", refused);
    tree.scalecheck()
        .current_dir(tree.path("teams/shop"))
        .run("init")
        .exits(0);
    tree.run("init teams/mail").exits(0);
    for (team, code) in [("shop", 0), ("mail", 1)] {
        assert!(!tree.path(&format!("teams/{team}/.github")).exists());
        let command = format!("check teams/{team} -o github");
        let workflow = tree.read(&format!(".github/workflows/scalecheck-teams-{team}.yml"));
        assert!(workflow.contains(&command), "{workflow}");
        tree.run(&command).exits(code);
    }
}

#[test]
fn a_gitlab_job_goes_into_a_stage_that_the_pipeline_has() {
    for (pipeline, stage) in [
        ("stages: [build, test]\n", None),
        ("build: {script: make}\n", None),
        ("stages: [lint, deploy]\n", Some("lint")),
        ("stages: ['a: b']\n", Some("a: b")),
        ("include: [stages.yml]\n", Some(".pre")),
    ] {
        let tree = operator(&generated(), go_types()).with(".gitlab-ci.yml", pipeline);
        tree.run("init").exits(0);
        let jobs = &parse(&tree.read(".gitlab/scalecheck.yml"))[0];
        for job in ["scalecheck", "scalecheck-prove"] {
            assert_eq!(jobs[job]["stage"].as_str(), stage, "{pipeline}");
        }
    }
}

#[test]
fn a_file_that_cannot_be_written_whole_is_not_left_for_the_next_run_to_keep() {
    let tree = operator(&generated(), go_types());
    Command::new("sh")
        .args([
            "-c",
            "trap '' XFSZ; ulimit -f 0; exec \"$0\" init",
            env!("CARGO_BIN_EXE_scalecheck"),
        ])
        .current_dir(tree.path(""))
        .run("")
        .exits(2)
        .complains(".scalecheck.toml");
    tree.run("init").exits(0).prints("wrote .scalecheck.toml");
}

#[test]
fn the_forecast_is_how_the_job_ends() {
    let programs = path_with(&["kustomize"]);
    let hpa = hpa("a").with("/spec/scaleTargetRef", to_deployment("web"));
    let sound = stream(&[deployment("a", "web"), hpa.clone()]);
    let refused = stream(&[hpa.with("/spec/minReplicas", 20)]);
    let patched = "resources: [a.yaml]\npatches: [{target: {name: a}, patch: '[{\"op\": \"replace\", \"path\": \"/spec/minReplicas\", \"value\": 20}]'}]\n";
    let nosel = stream(&[crd("a").under(SCALE, "labelSelectorPath", serde_json::Value::Null)]);
    let config = ".scalecheck.toml";
    for (files, fails) in [
        (vec![("a.yaml", &*sound)], false),
        (vec![("a.yaml", &refused)], true),
        (
            vec![("a.yaml", &sound), ("kustomization.yaml", patched)],
            true,
        ),
        (vec![("a.yaml", &(sound.clone() + "oops: [\n"))], true),
        (
            vec![("a.yaml", &refused), (config, "exclude = ['a.yaml']\n")],
            false,
        ),
        (
            vec![("a.yaml", &nosel), (config, "fail-on = 'warning'\n")],
            true,
        ),
    ] {
        let tree = Tree::new();
        files
            .iter()
            .for_each(|(name, content)| tree.write(name, content));
        let run = |arguments: &str| {
            tree.scalecheck()
                .env("PATH", programs.path(""))
                .run(arguments)
        };
        let forecast = run("init").exits(0).out;
        let job = run(steps(&tree)[0].trim_start_matches("scalecheck "));
        assert_eq!(
            (forecast.contains("will fail"), job.code != 0),
            (fails, fails),
            "{forecast}{job:?}"
        );
    }
}
