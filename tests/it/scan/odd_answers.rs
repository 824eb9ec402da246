//! Clusters and answers that must give neither a false pass nor a false alarm.

use serde_json::{Value, json};

use crate::support::cluster::address;
use crate::support::docs::*;
use crate::support::front::Front;
use crate::support::plane::Plane;
use crate::support::run::{Run, text};

#[test]
fn an_empty_answer_is_no_empty_cluster() {
    let (plane, id) = (Plane::shared(), "hollow");
    plane.install(&[crd(id), shard(id)]);
    let scan = |front: Front| {
        front
            .scalecheck()
            .run(&format!("scan {} -n {id}", type_name(id)))
    };
    scan(Front::new(plane, |_| None)).exits(0);
    for part in [
        "customresourcedefinitions",
        "horizontalpodautoscalers",
        "/shards?",
        "/scale",
        "/apis/autoscaling/v",
    ] {
        scan(Front::new(plane, move |request| {
            request.contains(part).then(|| (200, json!({})))
        }))
        .exits(2);
    }
    let without_autoscaling = Front::new(plane, |request| {
        let mut groups = (request == "GET /apis").then(|| plane.fetch("/apis").1)?;
        groups["groups"]
            .as_array_mut()?
            .retain(|group| group["name"] != "autoscaling");
        Some((200, groups))
    });
    scan(without_autoscaling)
        .exits(2)
        .complains("discovery leaves out HorizontalPodAutoscaler");
}

#[test]
fn a_legacy_crd_with_no_schema_is_judged_and_one_that_cannot_be_spoils_no_other() {
    let plane = Plane::shared();
    let crds = ["old-sound", "old-legacy", "old-odd"].map(crd);
    plane.install(&crds);
    // No server of today lets such CRDs be made, but an upgraded one still holds them.
    let front = Front::new(plane, move |request| {
        let [sound, legacy, odd] = request
            .contains("customresourcedefinitions?")
            .then(|| crds.each_ref().map(|crd| plane.stored(crd)))?;
        let legacy = legacy
            .under(VERSION, "schema", Value::Null)
            .with("/spec/preserveUnknownFields", true);
        Some((
            200,
            json!({"items": [sound, legacy, odd.with("/spec/scope", "Elsewhere")]}),
        ))
    });
    let scan = |ids: &[&str]| {
        let names = Vec::from_iter(ids.iter().map(|id| type_name(id))).join(",");
        front
            .scalecheck()
            .run(&format!("scan {names} -n old -o json"))
    };
    assert_eq!(
        scan(&["old-sound", "old-legacy"]).exits(0).verdicts(),
        ["v1 ok"; 2]
    );
    assert_eq!(
        scan(&["old-odd", "old-sound"]).exits(2).verdicts(),
        [" unknown", "v1 ok"]
    );
}

#[test]
fn an_object_is_not_called_missing_when_its_preferred_version_has_no_scale() {
    let (plane, id) = (Plane::shared(), "unlisted");
    let newer = version("v2").with("/subresources/scale", Value::Null);
    plane.install(&[crd(id).with("/spec/versions/-", newer), shard(id), hpa(id)]);
    for command in ["scan", "why hpa/a"] {
        let ran = plane
            .scalecheck()
            .run(&format!("{command} -n {id} -o json"));
        assert_eq!(
            [
                ran.findings("target-missing").len(),
                ran.findings("target-not-scalable").len()
            ],
            [0, 1]
        );
        assert!(!ran.out.contains("was not found"), "{}", ran.out);
    }
}

#[test]
fn an_ignore_annotation_sets_a_finding_aside_and_does_no_more() {
    let (plane, id) = (Plane::shared(), "waived");
    let misspelt = crd(id)
        .under(SCALE, "specReplicasPath", ".spec.replica")
        .under(SPEC, "x-kubernetes-preserve-unknown-fields", true)
        .with(
            "/metadata/annotations/ignore.scalecheck~1path-near-miss",
            "known",
        );
    let annotated = shard(id).with(
        "/metadata/annotations/ignore.scalecheck~1replica-unset",
        "known",
    );
    plane.install(&[misspelt, annotated]);
    let run = |command: &str| {
        plane
            .scalecheck()
            .run(&format!("{command} {}/a -n {id}", type_name(id)))
    };
    run("scan")
        .exits(0)
        .complains("warning: an ignore annotation on Shard/a in waived does nothing");
    run("scale --replicas 5")
        .exits(1)
        .complains("path-near-miss");
    run("why").exits(1);
    assert_eq!(
        plane.fetch(&address(&shard(id))).1["spec"],
        json!({"replicas": 2})
    );
}

#[test]
fn every_sarif_result_has_a_physical_location() {
    let (plane, id) = (Plane::shared(), "located");
    plane.install(&[crd(id), shard(id).with("/status/selector", "a!=b")]);
    let log = plane
        .scalecheck()
        .run(&format!("scan {} -n {id} -o sarif", type_name(id)))
        .json();
    let results = log["runs"][0]["results"].as_array().unwrap().iter();
    let files: Vec<_> = results
        .map(|it| text(&it["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]))
        .collect();
    assert_eq!(
        files[..2],
        [
            "cluster/located/Shard/a",
            "cluster/CustomResourceDefinition/shards.located.example.com"
        ]
    );
}

#[test]
fn a_cache_that_trails_is_not_believed() {
    let (plane, id) = (Plane::shared(), "trailing");
    let faulty = shard(id)
        .with("/metadata/name", "b")
        .with("/status/selector", "a!=b");
    plane.install(&[crd(id), shard(id), faulty]);
    let front = Front::new(plane, move |request| {
        request
            .contains("resourceVersion=0")
            .then(|| (200, json!({"items": [shard(id)]})))
    });
    for mut scan in [front.scalecheck(), plane.scalecheck()] {
        assert_eq!(
            scan.run(&format!("scan -n {id} -o json"))
                .findings("selector-invalid")
                .len(),
            1
        );
    }
    assert!(
        front
            .take()
            .iter()
            .any(|request| request.contains("resourceVersion=0"))
    );
}
