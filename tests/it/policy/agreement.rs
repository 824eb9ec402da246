//! The policy against `check` on made-up schemas, and against measurements on real CRDs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::{Value, json};

use super::door::{Door, NEWEST, OLDEST, plane};
use crate::support::docs::crd;
use crate::support::scalecheck;

const RULES: [&str; 3] = ["path-pruned", "path-wrong-type", "path-not-dotted"];

/// Every kind of node that a path can meet.
fn nodes() -> Vec<Value> {
    let of = |kind: &str| json!({"type": kind});
    let fields = json!({"n": of("integer"), "s": of("string"), "n[0]": of("integer")});
    let keeps = "x-kubernetes-preserve-unknown-fields";
    let mut nodes = Vec::from(["integer", "number", "string", "boolean", "object"].map(of));
    nodes.extend([
        json!({"x-kubernetes-int-or-string": true}),
        json!({keeps: true}),
        json!({"type": "array", "items": {"type": "object", "properties": fields}}),
        json!({"type": "object", "properties": fields}),
        json!({"type": "object", keeps: true}),
        json!({"type": "object", keeps: true, "properties": {"n": of("object")}}),
        json!({"type": "object", "additionalProperties": true}),
        json!({"type": "object", "additionalProperties": true, "properties": fields}),
        json!({"type": "object", "additionalProperties": false}),
        json!({"type": "object", "additionalProperties": of("integer")}),
        json!({"type": "object", "additionalProperties": {"type": "object", "properties": fields}}),
        json!({"type": "object", "x-kubernetes-embedded-resource": true, "properties": fields}),
    ]);
    nodes
}

/// One CRD for each node and each way into it, with all three paths taking that way.
fn matrix() -> Vec<Value> {
    let tails = "|.n|.s|.n.n|.other.s|.n[0]|.*|..n|.n.|.n\u{a0}|.metadata.labels.app|.metadata.x";
    let mut crds = Vec::new();
    for node in nodes() {
        for tail in tails.split('|') {
            let mut crd = crd(&format!("m{}", crds.len()));
            let version = &mut crd["spec"]["versions"][0];
            let part = json!({"type": "object", "properties": {"at": node}});
            version["schema"]["openAPIV3Schema"]["properties"] =
                json!({"spec": part, "status": part});
            version["subresources"]["scale"] = json!({
                "specReplicasPath": format!(".spec.at{tail}"),
                "statusReplicasPath": format!(".status.at{tail}"),
                "labelSelectorPath": format!(".status.at{tail}"),
            });
            crds.push(crd);
        }
    }
    crds
}

#[test]
fn the_policy_finds_the_same_fault_on_each_path_as_check() {
    let crds = matrix();
    let file = tempfile::NamedTempFile::with_suffix(".json").unwrap();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": crds});
    std::fs::write(&file, serde_json::to_string_pretty(&list).unwrap()).unwrap();
    let mut check = scalecheck();
    let output = check
        .args(["check", "-o", "json"])
        .arg(file.path())
        .output();
    let report: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    assert_eq!(report["types"].as_array().unwrap().len(), crds.len());
    let findings = report["findings"].as_array().unwrap();

    for release in [OLDEST, NEWEST] {
        let door = Door::denying(plane(release), "matrix", &[]);
        let mut rules_seen = BTreeSet::new();
        for crd in &crds {
            let by_check: BTreeSet<(&str, &str)> = (findings.iter())
                .filter(|finding| finding["crd"] == crd["metadata"]["name"])
                .map(|finding| (finding["about"].as_str(), finding["rule"].as_str().unwrap()))
                .filter_map(|(role, rule)| Some((role?, rule)).filter(|_| RULES.contains(&rule)))
                .collect();
            let refusal = door.refusal(crd).unwrap_or_default();
            let by_policy: BTreeSet<(&str, &str)> = (refusal.split("version v1: ").skip(1))
                .map(|fault| {
                    let rule = RULES.into_iter().find(|rule| fault.contains(rule));
                    (fault.split(' ').next().unwrap(), rule.unwrap())
                })
                .collect();
            assert_eq!(by_policy, by_check, "{}", crd["spec"]["versions"][0]);
            rules_seen.extend(by_check.into_iter().map(|(_, rule)| rule));
        }
        assert_eq!(rules_seen, RULES.into());
    }
}

#[test]
#[ignore = "needs SCALECHECK_CORPUS"]
fn deny_refuses_exactly_the_corpus_crds_that_are_broken_or_drop_their_selector() {
    let corpus = PathBuf::from(std::env::var_os("SCALECHECK_CORPUS").expect("SCALECHECK_CORPUS"));
    let table = std::fs::read_to_string(corpus.join("expected.tsv")).unwrap();
    let mut faulty: BTreeMap<&str, BTreeMap<&str, BTreeSet<&str>>> = BTreeMap::new();
    for row in table.lines().skip(1) {
        let [file, crd, version, verdict, seen] =
            row.split('\t').collect::<Vec<_>>().try_into().unwrap();
        let versions = faulty.entry(file).or_default().entry(crd).or_default();
        versions.extend((verdict == "broken" || seen.contains("dropped")).then_some(version));
    }
    assert!(!faulty.is_empty());
    let doors = [OLDEST, NEWEST].map(|release| Door::denying(plane(release), "corpus", &[]));
    for (file, crds) in faulty {
        let documents = read_with_kubectl(corpus.join(file));
        for (name, versions) in crds {
            let is_it = |found: &&Value| {
                found["kind"] == "CustomResourceDefinition" && found["metadata"]["name"] == name
            };
            let crd = without_rules(documents.iter().find(is_it).expect(name).clone());
            for door in &doors {
                let refusal = door.refusal(&crd).unwrap_or_default();
                let named = refusal.split(" version ").skip(1);
                let named: BTreeSet<&str> = named.filter_map(|f| f.split(':').next()).collect();
                assert_eq!(named, versions, "{name} in {file}");
            }
        }
    }
}

/// kubectl's reading of YAML is the one that counts.
fn read_with_kubectl(file: PathBuf) -> Vec<Value> {
    let mut kubectl = plane(OLDEST).kubectl();
    let read = ["annotate", "--local", "-o", "json", "read=yes", "-f"];
    let output = kubectl.args(read).arg(&file).output().unwrap();
    assert!(!output.stdout.is_empty(), "{output:?}");
    let documents = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    documents.map(Result::unwrap).collect()
}

/// A CRD's own CEL rules may need a newer server, which would refuse it before any policy runs.
fn without_rules(mut node: Value) -> Value {
    match &mut node {
        Value::Object(fields) => {
            fields.remove("x-kubernetes-validations");
            (fields.values_mut()).for_each(|value| *value = without_rules(value.take()));
        }
        Value::Array(items) => {
            (items.iter_mut()).for_each(|value| *value = without_rules(value.take()));
        }
        _ => {}
    }
    node
}
