use proptest::prelude::*;
use proptest::sample::select;
use report::Settings;
use serde_json::{Value, json};

use super::edit::edited;
use super::file::FileError;
use super::splice::Obstacle;
use super::{Fixer, Left, Original};
use crate::analysis::model::{Change, Edit, KeyPath, Verdict};
use crate::analysis::report;
use crate::files::{self, Source, Sources};
use crate::seeded;

/// One version, with its keys, paths and fields each right, slightly wrong or absent.
fn version() -> impl Strategy<Value = Value> {
    let entry = |keys: &'static [&'static str], paths: &'static [&'static str]| {
        prop::option::weighted(0.9, (select(keys), select(paths)))
    };
    let scale = (
        entry(
            &["specReplicasPath", "specReplicasPath", "specReplicaPath"],
            &[
                ".spec.replicas",
                ".spec.replica",
                "spec.replicas",
                ".spec.pool.replicas",
                ".spec.size",
            ],
        ),
        entry(
            &[
                "statusReplicasPath",
                "statusReplicasPath",
                "StatusReplicasPath",
            ],
            &[
                ".status.replicas",
                ".status.Replicas",
                ".status.replicas.",
                ".status.a.b",
            ],
        ),
        entry(
            &["labelSelectorPath", "labelSelectorPath", "selectorPath"],
            &[
                ".status.selector",
                ".status.selectr",
                "",
                ".status.podSelector",
            ],
        ),
    );
    let fields = |names: &'static [&'static str]| {
        let field = (
            select(names),
            select(&["integer", "integer", "string", "string", "object"][..]),
        );
        (prop::collection::vec(field, 0..4), any::<bool>()).prop_map(|(fields, open)| {
            let fields = Value::from_iter(fields.into_iter().map(|(name, kind)| (name, json!({"type": kind}))));
            json!({"type": "object", "properties": fields, "x-kubernetes-preserve-unknown-fields": open})
        })
    };
    let schemas = (
        fields(&["replicas", "replicas", "replicaz"]),
        fields(&["replicas", "selector", "podSelector"]),
    );
    (scale, select(&["scale", "scale", "scale", "scael"][..]), select(&["status", "status", "Status"][..]), schemas).prop_map(
        |((spec, status, selector), scale_key, status_key, (spec_schema, status_schema))| {
            let scale = Value::from_iter([spec, status, selector].into_iter().flatten());
            let schema = json!({"type": "object", "properties": {"spec": spec_schema, "status": status_schema}});
            json!({"served": true, "subresources": {scale_key: scale, status_key: {}}, "schema": {"openAPIV3Schema": schema}})
        },
    )
}

fn manifest() -> impl Strategy<Value = String> {
    (prop::collection::vec(version(), 1..3), 0..4).prop_map(|(mut versions, style)| {
        versions.iter_mut().zip(["v1", "v2"]).for_each(|(version, name)| version["name"] = name.into());
        let spec = json!({"group": "a.example.com", "scope": "Namespaced", "names": {"kind": "A", "plural": "as"}, "versions": versions});
        let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "a"}, "spec": spec});
        let yaml = serde_saphyr::to_string(&crd).unwrap();
        match style {
            0 => format!("{crd:#}\n"),
            1 => yaml.replace('\n', " # kept\r\n"),
            2 => format!("# first\nkind: Other\n---\n{yaml}---\nlast: 'kept'\n"),
            _ => yaml,
        }
    })
}

fn verdicts(text: &str) -> Vec<Verdict> {
    let sources = Sources {
        found: vec![Source::memory("a", text.into())],
        ..Sources::default()
    };
    let mut settings = Settings::default();
    settings.expected.shown = ["a".to_owned()].into();
    let report = report::judge(
        &files::load(&sources, &["as.a.example.com".to_owned()]),
        &settings.expected,
    )
    .finish(&settings);
    assert_eq!(report.problems, []);
    report.types.iter().map(|row| row.verdict).collect()
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn fixing_converges_never_worsens_and_touches_only_its_spans(before in manifest(), allow_unsafe: bool) {
        let fixer = Fixer::new(allow_unsafe, &[], &[]);
        let fixed = fixer.fix(&before).unwrap();
        let after = &fixed.text;
        prop_assert_eq!(&fixer.fix(after).unwrap().text, after);
        prop_assert_eq!(fixed.made.is_empty(), *after == before);
        prop_assert!(!fixed.left.iter().any(|left| matches!(left, Left::Blocked(_, Obstacle::Unwritable))), "{:?}", fixed.left);

        let (old, new) = (verdicts(&before), verdicts(after));
        prop_assert!(old.len() == new.len() && new.iter().zip(&old).all(|(new, old)| new <= old), "{old:?} to {new:?}:\n{after}");

        // Every line that is not itself a scale key stays, in order; an empty mapping may be filled.
        let is_target = |line: &&str| ["Path", "scael", "Status", "{}"].iter().any(|word| line.contains(word));
        let mut remaining = after.split_inclusive('\n');
        prop_assert!(before.split_inclusive('\n').filter(|line| !is_target(line)).all(|line| remaining.any(|kept| kept == line)), "{after}");
        prop_assert_eq!(before.matches(" # kept\r\n").count(), after.matches(" # kept\r\n").count());
        prop_assert_eq!(serde_json::from_str::<Value>(&before).is_ok(), serde_json::from_str::<Value>(after).is_ok());
    }
}

#[test]
fn a_file_that_changed_since_it_was_read_is_left_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.yaml");
    std::fs::write(&path, "theirs").unwrap();
    assert!(matches!(
        Original::decode(b"read").unwrap().replace(&path, "ours"),
        Err(FileError::Changed)
    ));
    assert_eq!(
        (
            std::fs::read_to_string(&path).unwrap(),
            folder.path().read_dir().unwrap().count()
        ),
        ("theirs".to_owned(), 1)
    );
}

/// The text after one change to the key at the end of `path`, in its last object.
fn changed(text: &str, path: &str, change: Change) -> Result<String, Obstacle> {
    let mut keys = Vec::from_iter(path.split('.'));
    let key = keys.pop().unwrap().to_owned();
    let step =
        |path: KeyPath, key: &&str| key.parse().map_or(path.key(key), |index| path.index(index));
    let parent = keys.iter().fold(KeyPath::default(), step);
    edited(
        text,
        text.matches("apiVersion").count() - 1,
        &Edit {
            parent,
            key,
            change,
        },
    )
}

#[test]
fn an_entry_of_any_object_is_removed_and_no_other_byte() {
    let head = "apiVersion: v1\nkind: Service\n---\napiVersion: apps/v1\nkind: Deployment\n";
    for (path, before, after) in [
        (
            "spec.replicas",
            "spec:\n  replicas: 3 # pinned\n  # why\n  paused: true\n",
            "spec:\n  # why\n  paused: true\n",
        ),
        (
            "spec.replicas",
            "spec:\r\n  paused: true\r\n  replicas: 3\r\n",
            "spec:\r\n  paused: true\r\n",
        ),
        (
            "spec.replicas",
            "spec:\n  replicas: 3\nstatus: {}\n",
            "spec:\n  {}\nstatus: {}\n",
        ),
        (
            "spec.strategy",
            "spec:\n  strategy:\n    type: a\n    steps: [1,\n      2]\n  paused: true",
            "spec:\n  paused: true",
        ),
        (
            "spec.list.0.a",
            "spec:\n  list:\n  - a: 1\n    b: 2\n",
            "spec:\n  list:\n  - b: 2\n",
        ),
        (
            "spec.replicas",
            "spec: {replicas: 3, paused: true}\n",
            "spec: {paused: true}\n",
        ),
        (
            "spec.limits",
            "spec: {paused: true, limits: {cpu: 1}}\n",
            "spec: {paused: true}\n",
        ),
        ("spec.replicas", "spec: {replicas: '3'}\n", "spec: {}\n"),
    ] {
        let text = changed(&format!("{head}{before}"), path, Change::Remove);
        assert_eq!(text, Ok(format!("{head}{after}")), "{before}");
    }
}

#[test]
fn json_stays_json_after_a_removal_and_a_setting() {
    let hpa = |spec| {
        format!(
            "{:#}\n",
            json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "spec": spec})
        )
    };
    let whole = hpa(json!({"maxReplicas": 3, "minReplicas": 2}));
    assert_eq!(
        changed(&whole, "spec.minReplicas", Change::Remove),
        Ok(hpa(json!({"maxReplicas": 3})))
    );
    assert_eq!(
        changed(&whole, "spec.maxReplicas", Change::Remove),
        Ok(hpa(json!({"minReplicas": 2})))
    );
    let raised = hpa(json!({"maxReplicas": 9, "minReplicas": 2}));
    assert_eq!(
        changed(&whole, "spec.maxReplicas", Change::Set(9.into())),
        Ok(raised)
    );
}

#[test]
fn what_an_anchor_shares_is_not_removed() {
    let text = "apiVersion: v1\nkind: A\nspec: &spec\n  replicas: 3\n  b: 1\ncopy: *spec\n";
    assert_eq!(
        changed(text, "spec.replicas", Change::Remove),
        Err(Obstacle::Shared)
    );
}
