//! Real CRDs of other projects. They are not part of this one: SCALECHECK_CORPUS names their folder.

use std::path::PathBuf;

use crate::support::run::{Ran, Run, Tree, text};
use crate::support::scalecheck;

fn folder() -> PathBuf {
    std::env::var_os("SCALECHECK_CORPUS")
        .expect("SCALECHECK_CORPUS must name the corpus")
        .into()
}

fn run(arguments: &str) -> Ran {
    scalecheck().current_dir(folder()).run(arguments)
}

#[test]
#[ignore = "needs the corpus"]
fn check_gives_the_measured_verdict_for_every_row_of_the_corpus() {
    let rows = run("check . -o json").exits(1).list("types");
    let table = std::fs::read_to_string(folder().join("expected.tsv")).unwrap();
    let expected: Vec<Vec<&str>> = table
        .lines()
        .skip(1)
        .map(|row| row.split('\t').collect())
        .collect();
    assert!(expected.len() >= 154);
    for row in &expected {
        let found = rows.iter().filter(|found| {
            [&found["location"]["file"], &found["crd"], &found["version"]].map(text) == row[..3]
        });
        assert_eq!(
            found
                .map(|found| text(&found["verdict"]))
                .collect::<Vec<_>>(),
            [row[3]],
            "{row:?}"
        );
    }
    let of_crds = rows.iter().filter(|found| {
        text(&found["location"]["file"]).starts_with("crds/") && found["verdict"] != "noscale"
    });
    assert_eq!(
        of_crds.count(),
        expected
            .iter()
            .filter(|row| row[0].starts_with("crds/"))
            .count()
    );
}

#[test]
#[ignore = "needs the corpus"]
fn every_shape_of_the_corpus_is_judged_or_said_to_be_unknown() {
    for (file, verdicts) in [
        ("helm-agones-fleet.yaml", &["unknown"][..]),
        ("helm-kubeai-models.yaml", &["unknown"]),
        ("helm-fragment-kamaji-spec.yaml", &["unknown"]),
        ("partial-openshift-machinesets.yaml", &["unknown"]),
        ("kustomize-patch-capi-webhook.yaml", &[]),
        ("decoy-crossplane-xrd-crd.yaml", &[]),
        ("list-calico.yaml", &[]),
        ("template-openshift-hive.yaml", &["nosel", "nosel"]),
        ("v1beta1-camel-k-integration.yaml", &["ok"]),
        ("xrd-crossplane-scale.yaml", &["ok"]),
        ("olm-hawtio", &["ok", "ok"]),
    ] {
        let rows = run(&format!("check shapes/{file} -o json"))
            .exits(0)
            .list("types");
        assert_eq!(
            rows.iter()
                .map(|row| text(&row["verdict"]))
                .collect::<Vec<_>>(),
            verdicts,
            "{file}"
        );
    }
}

#[test]
#[ignore = "needs the corpus"]
fn fix_never_writes_a_path_that_the_authors_in_the_corpus_did_not() {
    let paths = |file: &str| {
        run(&format!("check '{file}' -o json"))
            .list("types")
            .into_iter()
            .map(|row| row["paths"].clone())
            .collect::<Vec<_>>()
    };
    let mut sound = 0;
    for pair in std::fs::read_dir(folder().join("history"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let before = std::fs::read_to_string(pair.join("before.yaml")).unwrap();
        let tree = Tree::new().with("crd.yaml", &before);
        assert_ne!(tree.run("fix crd.yaml --write").code, 2, "{pair:?}");
        if tree.read("crd.yaml") != before {
            assert_eq!(
                paths(tree.path("crd.yaml").to_str().unwrap()),
                paths(pair.join("after.yaml").to_str().unwrap()),
                "{pair:?}"
            );
            sound += 1;
        }
    }
    assert!(sound > 0);
}
