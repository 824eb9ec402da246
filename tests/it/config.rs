//! `.scalecheck.toml`, and annotations that ignore a rule.

use crate::support::docs::*;
use crate::support::run::{Tree, check, project_file};

fn examples(config: &str) -> Tree {
    let copy = |tree: Tree, name| {
        tree.with(
            &format!("crds/{name}.yaml"),
            project_file(&format!("examples/{name}.yaml")),
        )
    };
    ["ok", "nosel", "broken"]
        .into_iter()
        .fold(Tree::new(), copy)
        .with(".scalecheck.toml", config)
}

#[test]
fn the_file_sets_excludes_levels_and_consumers() {
    let alarms = |config| examples(config).run("check crds -o json").alarms();
    assert_eq!(
        alarms("exclude = ['crds/broken.yaml']"),
        ["warning selector-path-missing"]
    );
    assert_eq!(
        alarms("[rules]\npath-pruned = 'warning'\nselector-path-missing = 'off'"),
        ["warning path-pruned"]
    );
    assert_eq!(
        alarms("for = ['hpa']"),
        ["error path-pruned", "error selector-path-missing"]
    );
    assert_eq!(
        alarms("for = ['hpa']\n[consumers]\n'shards.nosel.example.com' = ['pdb']"),
        ["error path-pruned"]
    );
    examples("fail-on = 'never'").run("check").exits(0);
    examples("fail-on = 'never'")
        .run("check --no-config")
        .exits(1);
    examples("exclude = ['broken.yaml']")
        .run("check crds/broken.yaml")
        .exits(0);
}

#[test]
fn the_example_in_the_manual_is_valid() {
    let page = project_file("docs/configuration.md");
    let example = page
        .split("```toml\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let tree = examples(example).with("platform/crds/ok.yaml", project_file("examples/ok.yaml"));
    assert_eq!(tree.run("check").err, "");
}

#[test]
fn a_crd_that_is_given_consumers_must_scale() {
    let tree = Tree::new().with(
        "a.yaml",
        stream(&[crd("a").with(SCALE, serde_json::Value::Null)]),
    );
    assert!(
        tree.run("check --for hpa -o json")
            .exits(0)
            .verdicts()
            .is_empty()
    );
    let ran = tree
        .with(
            ".scalecheck.toml",
            "consumers = {'shards.a.example.com' = ['hpa']}",
        )
        .run("check -o json")
        .exits(1);
    assert_eq!(ran.verdicts(), ["v1 noscale"]);
}

#[test]
fn an_ignored_finding_is_counted_and_keeps_its_reason_and_the_verdict() {
    let ignore = |crd| {
        examples(&format!(
            "[[ignore]]\nrule = 'path-pruned'\ncrd = '{crd}'\nreason = 'fixed upstream'"
        ))
    };
    let ran = ignore("shards.broken.example.com")
        .run("check -o json")
        .exits(0);
    assert_eq!(
        (
            &ran.json()["summary"]["ignored"],
            &ran.json()["summary"]["broken"]
        ),
        (&1.into(), &1.into())
    );
    assert_eq!(ran.list("ignored")[0]["ignoredBecause"], "fixed upstream");
    ignore("shards.other.example.com").run("check").exits(1);
}

#[test]
fn an_annotation_ignores_a_rule_on_its_object() {
    let annotated = |rule: &str, reason: &str| {
        [crd("a").under(SCALE, "specReplicasPath", ".spec.x").with(
            &format!("/metadata/annotations/ignore.scalecheck~1{rule}"),
            reason,
        )]
    };
    assert_eq!(
        check(&annotated("path-pruned", "known"), "")
            .exits(0)
            .list("ignored")
            .len(),
        1
    );
    check(&annotated("path-prune", "known"), "")
        .exits(1)
        .complains("warning: <stdin>:")
        .complains("did you mean path-pruned?");
    check(&annotated("path-pruned", " "), "")
        .exits(1)
        .complains("must be the reason");
}

#[test]
fn a_mistake_in_the_file_names_its_line_and_suggests() {
    for (config, message) in [
        ("\nexcludes = []", "did you mean `exclude`?"),
        (
            "[rules]\npath-prunned = 'note'",
            "did you mean path-pruned?",
        ),
        ("[rules]\npath-pruned = 'warnin'", "did you mean `warning`?"),
        ("\n[[ignore]]\nrule = 'path-pruned'", "reason"),
        (
            "[[ignore]]\nreason = ''\nrule = 'path-pruned'",
            "needs a reason",
        ),
        ("\nfor = [", ""),
    ] {
        examples(config)
            .run("check")
            .exits(2)
            .complains(".scalecheck.toml:2: ")
            .complains(message);
    }
}
