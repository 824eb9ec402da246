//! Copies, test data and losses: what of a repository is shown, and what fails a run.

use serde_json::{Value, json};

use crate::support::docs::*;
use crate::support::operator::*;
use crate::support::run::{Tree, text};

fn broken() -> String {
    stream(&[crd("a").under(SCALE, "specReplicasPath", ".spec.replica")])
}

#[test]
fn copies_are_folded_for_people_and_kept_for_programs() {
    let tree = Tree::new()
        .with("bundle/manifests/shards.yaml", broken())
        .with("charts/a/crds/shards.yaml", broken())
        .with(BASE, broken());
    let shown = tree
        .run("check")
        .exits(1)
        .prints(BASE)
        .prints("1 broken; 1 error,");
    assert_eq!(shown.out.matches("error[").count(), 1);
    assert_eq!(
        tree.run("check -o github").out.matches("::error").count(),
        1
    );
    let ran = tree.run("check -o json");
    for key in ["types", "findings"] {
        let (copies, own): (Vec<_>, Vec<_>) = ran
            .list(key)
            .into_iter()
            .partition(|it| !it["copyOf"].is_null());
        assert_eq!((copies.len(), own.len()), (2, 1), "{key}");
        assert_eq!(own[0]["location"]["file"], BASE);
        assert!(copies.iter().all(|it| it["copyOf"]["file"] == BASE));
    }
    tree.write("baseline.txt", ran.out);
    tree.run("check --baseline baseline.txt").exits(0);
}

#[test]
fn a_copy_with_a_fault_of_its_own_is_shown() {
    let tree = Tree::new()
        .with(BASE, stream(&[crd("a")]))
        .with("charts/a/crds/shards.yaml", broken());
    tree.run("check")
        .exits(1)
        .prints("--> charts/a/crds/shards.yaml");
}

#[test]
fn test_data_is_set_aside_in_a_source_tree_and_judged_when_named() {
    for folder in ["test/e2e", "docs", "pkg/testdata", "releases/v1.2.0"] {
        let file = format!("{folder}/crd.yaml");
        let tree = Tree::new()
            .with("go.mod", "")
            .with(BASE, stream(&[crd("a")]))
            .with(&file, broken());
        let ran = tree.run("check -o json").exits(0);
        assert_eq!(
            ran.list("ignored")[0]["ignoredBecause"],
            "test data",
            "{folder}"
        );
        tree.run("check").prints("test data");
        for named in [folder, &file] {
            tree.run(&format!("check {named}")).exits(1);
        }
    }
}

#[test]
fn a_folder_called_test_may_be_an_environment() {
    Tree::new()
        .with("test/crd.yaml", broken())
        .run("check")
        .exits(1);
    Tree::new()
        .with("go.mod", "")
        .with("deploy/overlays/test/crd.yaml", broken())
        .run("check")
        .exits(1);
}

#[test]
fn what_is_deployed_is_judged_whatever_its_folder_is_called() {
    let refused = stream(&[hpa("a").with("/spec/minReplicas", 20)]);
    let with_it_in = |folder: &str| {
        Tree::new()
            .with("go.mod", "")
            .with(&format!("{folder}/hpa.yaml"), &refused)
    };
    for folder in [
        "deploy/website",
        "k8s/prod/docs",
        "apps/site",
        "website/deploy",
        "manifests/vendor",
    ] {
        with_it_in(folder).run("check").exits(1);
    }
    with_it_in("vendor/web")
        .with(
            "prod/kustomization.yaml",
            "resources: [../vendor/web/hpa.yaml]\n",
        )
        .run("check")
        .exits(1);
    for folder in ["website", "deploy/testdata", "test/deploy"] {
        with_it_in(folder).run("check").exits(0).prints("test data");
    }
    let template = format!("{{{{- if .Values.on }}}}\n{refused}{{{{- end }}}}\n");
    let tree = Tree::new()
        .with("go.mod", "")
        .with("test/chart/templates/hpa.yaml", template);
    tree.run("check").exits(0).prints("test data");
}

#[test]
fn an_operators_only_crd_is_judged_wherever_it_is_published() {
    let source = || Tree::new().with("go.mod", "");
    for file in ["docs/install/crd.yaml", "releases/v1.2.0/crd.yaml"] {
        source().with(file, broken()).run("check").exits(1);
    }
    let releases = |old: String, new: String| {
        source()
            .with("releases/v1.9.0/crd.yaml", old)
            .with("releases/v1.10.0/crd.yaml", new)
            .run("check")
    };
    releases(broken(), stream(&[crd("a")]))
        .exits(0)
        .prints("1 ok");
    releases(stream(&[crd("a")]), broken()).exits(1);
    source()
        .with("test/crds/a.yaml", broken())
        .run("check")
        .exits(0);
    source()
        .with("test/crds/a.yaml", broken())
        .with(
            TYPES,
            go_types().replace("=.spec.replicas", "=.spec.replica"),
        )
        .run("check")
        .exits(1);
}

#[test]
fn a_malformed_file_fails_the_run_only_if_it_is_a_crd_or_a_consumer() {
    let spoilt = |document: Value| {
        Tree::new()
            .with("crd.yaml", stream(&[crd("a")]))
            .with("b.yaml", stream(&[document]) + "oops: [\n")
            .run("check")
    };
    spoilt(shard("a")).exits(0).prints("not checked");
    spoilt(hpa("a")).exits(2).complains("b.yaml");
    spoilt(crd("b")).exits(2).complains("b.yaml");
}

#[test]
fn a_type_that_allows_one_count_scales_only_for_pdbs() {
    let one = json!({"type": "integer", "minimum": 1, "maximum": 1});
    let crd = crd("a").under(SPEC, "properties/replicas", one).under(
        SCALE,
        "labelSelectorPath",
        Value::Null,
    );
    let tree = Tree::new().with("a.yaml", stream(&[crd]));
    tree.run("check --fail-on warning")
        .exits(0)
        .prints("PDB only");
}

#[test]
fn deleting_scale_or_its_selector_fails_against_a_baseline_and_in_a_diff() {
    for lost in [SCALE.to_owned(), format!("{SCALE}/labelSelectorPath")] {
        let tree = Tree::new()
            .with("old/a.yaml", stream(&[crd("a")]))
            .with("new/a.yaml", stream(&[crd("a").with(&lost, Value::Null)]));
        tree.write("old.json", tree.run("check old -o json").out);
        for command in [
            "check new --baseline old.json",
            "diff old new",
            "diff old.json new",
        ] {
            tree.run(command).exits(1).prints("scale-removed");
        }
        tree.write("new.json", tree.run("check new -o json").exits(0).out);
        tree.run("check new --baseline new.json").exits(0);
        tree.run("diff new old").exits(0);
    }
}

#[test]
fn a_crd_that_is_gone_altogether_has_not_lost_its_scale() {
    let tree = Tree::new()
        .with("old/a.yaml", stream(&[crd("a"), crd("b")]))
        .with("new/a.yaml", stream(&[crd("b")]));
    tree.write("old.json", tree.run("check old -o json").out);
    tree.run("check new --baseline old.json").exits(0);
}

#[test]
fn crds_that_are_kept_elsewhere_judge_autoscalers_and_are_not_judged() {
    let nosel = crd("a").under(SCALE, "labelSelectorPath", Value::Null);
    let tree = Tree::new()
        .with(
            "crds/a.yaml",
            stream(&[
                nosel,
                crd("b").under(SCALE, "specReplicasPath", ".spec.replica"),
            ]),
        )
        .with("apps/a.yaml", stream(&[hpa("a")]));
    assert_eq!(tree.run("check apps -o json").alarms(), [""; 0]);
    let by_flag = tree.run("check apps --crds crds -o json");
    tree.write("apps/.scalecheck.toml", "crds = [\"../crds\"]\n");
    for ran in [by_flag, tree.run("check apps -o json")] {
        assert_eq!(ran.alarms(), ["error target-needs-selector"]);
        assert_eq!(ran.verdicts(), [""; 0]);
    }
    tree.run("check apps --crds nothing")
        .exits(2)
        .complains("nothing");
}

#[test]
fn a_well_known_type_is_judged_by_the_release_that_is_named_unless_its_crd_is_given() {
    let pooler = json!({"apiVersion": "postgresql.cnpg.io/v1", "kind": "Pooler", "name": "a"});
    let hpa = hpa("a").with("/spec/scaleTargetRef", pooler);
    let tree = Tree::new().with("a.yaml", stream(&[hpa]));
    let found = tree.run("check -o json").findings("target-needs-selector");
    assert_eq!(found[0]["severity"], "warning");
    assert!(
        ["message", "help", "effect"]
            .iter()
            .any(|key| text(&found[0][key]).contains("CloudNativePG v"))
    );
    let own = crd("a")
        .with("/metadata/name", "poolers.postgresql.cnpg.io")
        .with("/spec/group", "postgresql.cnpg.io")
        .with(
            "/spec/names",
            json!({"kind": "Pooler", "plural": "poolers"}),
        );
    tree.write("crd.yaml", stream(&[own]));
    assert_eq!(tree.run("check -o json").alarms(), [""; 0]);
}
