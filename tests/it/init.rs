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
        ["scalecheck check -o github", "scalecheck prove"]
    );
    assert_eq!(
        table(&tree),
        serde_json::json!({"operator": "go run ./cmd", "paths": ["config/crd/bases", "config/samples"]})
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
fn the_job_fetches_what_a_chart_depends_on_before_it_renders() {
    let needs = "dependencies: [{name: db, version: 1.0.0, repository: 'http://127.0.0.1:1'}]";
    let tree = Tree::new()
        .with(".gitlab-ci.yml", "stages: [test]\n")
        .with(
            "my chart/Chart.yaml",
            format!("apiVersion: v2\nname: web\nversion: 1.0.0\n{needs}"),
        )
        .with("my chart/templates/a.yaml", stream(&[hpa("a")]));
    tree.run("init").exits(0);
    let job = &parse(&tree.read(".gitlab/scalecheck.yml"))[0]["scalecheck"];
    let script = Vec::from_iter(job["script"].as_array().unwrap().iter().map(text));
    assert_eq!(
        script[script.len() - 2..],
        [
            "helm dependency update './my chart' || true",
            "scalecheck check --render"
        ]
    );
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
    assert!(text(script.last().unwrap()) == "scalecheck prove");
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

fn table(tree: &Tree) -> serde_json::Value {
    tree.run("init").exits(0);
    let config: serde_json::Value = toml::from_str(&tree.read(".scalecheck.toml")).unwrap();
    config["prove"].clone()
}

fn with_a_crd() -> Tree {
    Tree::new()
        .with(".git/HEAD", "")
        .with("deploy/crd.yaml", stream(&[crd("a")]))
}

#[test]
fn the_operator_is_the_makefiles_program_or_else_the_one_that_imports_the_controllers() {
    let main = "package main\nimport \"example.com/a/internal/controller\"\nfunc main() { flag.BoolVar(&it, \"leader-elect\", true, \"\") }\n";
    let go = || {
        with_a_crd()
            .with("go.mod", "module example.com/a\n")
            .with("cmd/cli/main.go", "package main\n")
            .with("hack/operator/main.go", main)
            .with("cmd/shardd/shardd.go", main)
    };
    assert_eq!(
        table(&go())["operator"],
        "go run ./cmd/shardd --leader-elect=false"
    );
    let made = go().with(
        "Makefile",
        "run: install\n\tMODE=\"a\" go run ./cmd/cli serve\n",
    );
    assert_eq!(
        table(&made)["operator"],
        "MODE=\"a\" go run ./cmd/cli serve"
    );
}

#[test]
fn of_cargos_binaries_it_is_the_one_that_runs_a_controller() {
    let package = "[package]\nname = 'shards'\n";
    let alone = with_a_crd()
        .with("Cargo.toml", package)
        .with("src/main.rs", "");
    assert_eq!(table(&alone)["operator"], "cargo run");
    let member = with_a_crd()
        .with("Cargo.toml", "[workspace]\nmembers = ['app']\n")
        .with(
            "app/Cargo.toml",
            format!("{package}[[bin]]\nname = 'serve'\npath = 'src/serve.rs'\n"),
        )
        .with("app/src/serve.rs", "Controller::new(shards)")
        .with("app/src/bin/crdgen.rs", "");
    let table = table(&member);
    assert_eq!(table["operator"], "cargo run --package shards --bin serve");
    assert_eq!(table["setup"], "cargo build --package shards --bin serve");
}

#[test]
fn kopf_gets_its_handlers_as_files_or_as_modules_and_the_job_installs_it() {
    let handler = "import kopf\n\n@kopf.on.create('shards')\ndef create(**_): pass\n";
    let script = with_a_crd()
        .with("handlers.py", handler)
        .with("requirements.txt", "kopf\n");
    assert_eq!(
        table(&script)["operator"],
        "kopf run --standalone --all-namespaces ./handlers.py"
    );
    assert!(
        script
            .read(WORKFLOW)
            .contains("- run: pip install -r requirements.txt\n")
    );
    let package = with_a_crd()
        .with("src/shards/__init__.py", "")
        .with("src/shards/handlers.py", handler)
        .with("tests/test_a.py", handler);
    assert_eq!(
        table(&package)["operator"],
        "PYTHONPATH=./src kopf run --standalone --all-namespaces -m shards.handlers"
    );
}

#[test]
fn the_input_is_what_is_deployed_with_its_settings_and_the_types_that_have_a_sample() {
    let env = serde_json::json!([
        {"name": "IMAGE", "value": "shard:1"},
        {"name": "DB_PASSWORD", "value": "hunter2"},
        {"name": "DATABASE", "value": "postgres://db.example.com"},
    ]);
    let own = deployment("system", "manager").with("/spec/template/spec/containers/0/env", env);
    let tree = operator(&generated(), go_types())
        .with(
            "config/default/kustomization.yaml",
            "resources: [all.yaml]\n",
        )
        .with(
            "config/default/all.yaml",
            stream(&[generated(), crd("b").with("/spec/names/kind", "Lamp"), own]),
        )
        .with("examples/basic/a.yaml", stream(&[shard("a")]));
    let programs = path_with(&["kustomize"]);
    tree.scalecheck()
        .env("PATH", programs.path(""))
        .run("init")
        .exits(0)
        .prints("It leaves out Lamp");
    assert_eq!(
        table(&tree),
        serde_json::json!({
            "operator": "go run ./cmd",
            "kustomize": ["config/default"],
            "paths": ["examples/basic/a.yaml"],
            "type": ["shards.a.example.com"],
            "env": {"IMAGE": "shard:1"},
        })
    );
}

#[test]
fn beside_a_configuration_that_it_may_not_write_the_job_has_the_flags() {
    let tree = operator(&generated(), go_types()).with(".scalecheck.toml", "# mine\n");
    tree.run("init").exits(0);
    assert_eq!(
        steps(&tree)[1],
        "scalecheck prove config/crd/bases --operator 'go run ./cmd'"
    );
}
