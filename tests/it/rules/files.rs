use serde_json::{Value, json};

use super::{Pair, assert_pair, either};
use crate::support::cluster::rule;
use crate::support::docs::*;
use crate::support::run::{check, text};

const NONE: Value = Value::Null;
const TARGET: &str = "/spec/scaleTargetRef";

fn spec_path(id: &str, path: &str) -> Value {
    crd(id).under(SCALE, "specReplicasPath", path)
}

fn nosel(id: &str) -> Value {
    crd(id).under(SCALE, "labelSelectorPath", NONE)
}

fn noscale(id: &str) -> Value {
    crd(id).with(SCALE, NONE)
}

fn bounded(id: &str, key: &str, value: impl Into<Value>) -> Value {
    crd(id).under(SPEC, &format!("properties/replicas/{key}"), value)
}

fn child(id: &str) -> Value {
    deployment(id, "web").with("/metadata/ownerReferences", owned_by(reference(id)))
}

fn cluster_wide(api_version: &str, kind: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}})
}

fn updates(id: &str, resources: &[&str]) -> Value {
    json!([{"apiGroups": [format!("{id}.example.com")], "resources": resources, "operations": ["UPDATE"]}])
}

#[rustfmt::skip]
pub const PAIRS: &[Pair] = &[
    ("path-invalid", "error", |id, f| vec![crd(id).under(SCALE, "labelSelectorPath", either(f, ".metadata.name", ""))]),
    ("path-invalid", "error", |id, f| vec![crd(id).under(SCALE, either(f, "statusReplicasPath", "labelSelectorPath"), NONE)]),
    ("path-invalid", "error", |id, f| {
        let path = either(f, "spec.replicas", ".spec.replica");
        vec![crd(id).with("/spec/versions/-", version("v2").with("/served", false).with("/subresources/scale/specReplicasPath", path))]
    }),
    ("path-not-dotted", "error", |id, f| vec![spec_path(id, either(f, ".spec.pools.*", ".spec.pools.0")).under(SPEC, "properties/pools", open())]),
    ("path-not-dotted", "error", |id, f| vec![spec_path(id, either(f, ".spec.replicas ", ".spec.the count")).under(SPEC, "properties/the count", of_type("integer"))]),
    ("path-pruned", "error", |id, f| {
        let spec = open().with("/properties/inner", of_type("object"));
        vec![spec_path(id, either(f, ".spec.inner.count", ".spec.other.count")).with(SPEC, spec)]
    }),
    ("path-pruned-in-storage", "warning", |id, f| {
        let crd = noscale(id).with(SPEC, of_type("object")).with("/spec/versions/-", version("v2"));
        vec![crd.with("/spec/conversion/strategy", either(f, "None", "Webhook"))]
    }),
    ("path-wrong-type", "error", |id, f| vec![crd(id).under(SPEC, "properties/replicas", of_type(either(f, "boolean", "number")))]),
    ("path-near-miss", "error", |id, f| {
        let spec = open().under("/properties", either(f, "Replicas", "minReplicas"), of_type("integer"));
        vec![crd(id).with(SPEC, spec)]
    }),
    ("path-near-miss", "error", |id, f| {
        let other = shard(id).with("/metadata/name", "b").with("/spec", either(f, json!({"replicas": 1}), json!({"replica": 1})));
        vec![spec_path(id, ".spec.replica").with(SPEC, open()), shard(id), other]
    }),
    ("path-undeclared", "note", |id, f| vec![crd(id).with(SPEC, either(f, open(), of_type("object").with("/additionalProperties", of_type("integer"))))]),
    ("scale-key-unknown", "error", |id, f| vec![noscale(id).under(VERSION, either(f, "scale", "subresources/scale"), crd(id).pointer(SCALE).cloned())]),
    ("scale-key-unknown", "error", |id, f| vec![noscale(id).with(either(f, "/spec/subresources/scale", SCALE), crd(id).pointer(SCALE).cloned())]),
    ("scale-key-unknown", "error", |id, f| vec![noscale(id).under(VERSION, either(f, "subresources/Scale", "subresources/scale"), crd(id).pointer(SCALE).cloned())]),
    ("scale-key-unknown", "error", |id, f| vec![either(f, crd(id).under(SCALE, "status", json!({})), crd(id).under(SPEC, "properties/specReplicaPath", of_type("string")))]),
    ("selector-path-missing", "warning", |id, f| vec![either(f, crd(id).under(SCALE, "labelSelectorPath", ""), noscale(id))]),
    ("status-subresource-missing", "warning", |id, f| vec![either(f, crd(id), noscale(id)).under(VERSION, "subresources/status", NONE)]),
    ("replicas-optional", "note", |id, f| vec![bounded(id, "default", 1).under(SPEC, "default", either(f, NONE, json!({})))]),
    ("versions-disagree", "warning", |id, f| vec![crd(id).with("/spec/versions/-", version("v2").with("/subresources/scale", NONE).with("/served", f))]),
    ("crd-refused", "error", |id, f| vec![crd(id).under(SPEC, "properties/replicas", either(f, json!({}), json!({"x-kubernetes-int-or-string": true})))]),
    ("replicas-unset", "warning", |id, f| vec![bounded(id, "default", 1), shard(id).with("/spec", either(f, NONE, json!({"replicas": null}))), hpa(id)]),
    ("replicas-unset", "warning", |id, f| {
        let webhook = cluster_wide("admissionregistration.k8s.io/v1", either(f, "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"));
        vec![crd(id), shard(id).with("/spec", json!({})), hpa(id), webhook.with("/webhooks", json!([{"rules": updates(id, &["shards"])}]))]
    }),
    ("target-missing", "error", |id, f| vec![hpa(id).with(TARGET, to_deployment("web").with("/kind", either(f, "DEPLOYMENT", "deployment")))]),
    ("target-needs-selector", "error", |id, f| vec![nosel(id), hpa(id).under(TARGET, "kind", either(f, "shard", "shards"))]),
    ("replicas-unset", "note", |id, f| vec![crd(id), shard(id).with("/spec/replicas", either(f, NONE, json!(0)))]),
    ("scale-unreadable", "error", |id, f| {
        let crd = crd(id).under(SPEC, "properties/replicas", json!({"x-kubernetes-int-or-string": true}));
        vec![crd, shard(id).with("/spec/replicas", either(f, "50%", "${REPLICAS}"))]
    }),
    ("selector-empty", "error", |id, f| {
        let crd = crd(id).under(SCALE, "labelSelectorPath", either(f, ".spec.selector", ".status.selector")).under(SPEC, "properties/selector", of_type("string"));
        vec![crd, shard(id).with("/status", NONE), hpa(id)]
    }),
    ("selector-invalid", "error", |id, f| vec![crd(id), shard(id).with("/status/selector", either(f, "tier!=db", "tier notin (db)"))]),
    ("target-missing", "error", |id, f| vec![hpa(id).with(TARGET, to_deployment("web").with("/apiVersion", either(f, "apps", "apps/v1")))]),
    ("target-missing", "error", |id, f| vec![scaled_object(id).with(TARGET, json!({"name": "a", "kind": either(f, "Shard", "StatefulSet")}))]),
    ("target-missing", "error", |id, f| {
        let old = hpa(id).with("/apiVersion", "autoscaling/v2beta1");
        vec![old.with(TARGET, to_deployment("web").with("/apiVersion", either(f, "extensions/v1beta1", "apps/v1beta2")))]
    }),
    ("target-unchecked", "note", |id, f| vec![crd(either(f, "other", id)), hpa(id)]),
    ("target-not-scalable", "error", |id, f| {
        let target = to_deployment("web").with("/kind", "DaemonSet");
        vec![either(f, hpa(id).with(TARGET, target.clone()), vpa(id).with("/spec/targetRef", target))]
    }),
    ("target-not-scalable", "error", |id, f| vec![crd(id), either(f, scaled_object(id), hpa(id)).under(TARGET, "apiVersion", format!("{id}.example.com/v9"))]),
    ("target-needs-selector", "error", |id, f| vec![nosel(id), shard(id), pod(id, 0), either(f, hpa(id).with("/apiVersion", "autoscaling/v1"), pdb(id))]),
    ("target-cluster-scoped", "error", |id, f| vec![crd(id).with("/spec/scope", either(f, "Cluster", "Namespaced")), vpa(id)]),
    ("target-is-owned", "warning", |id, f| {
        let hpa = hpa(id).with(TARGET, to_deployment("web")).with("/metadata/ownerReferences", either(f, NONE, owned_by(reference(id))));
        vec![child(id), hpa]
    }),
    ("target-is-owned", "error", |id, f| vec![either(f, crd(id), noscale(id)), child(id), vpa(id).with("/spec/targetRef", to_deployment("web"))]),
    ("autoscalers-overlap", "error", |id, f| vec![scaled_object(id), hpa(id).with("/metadata/name", either(f, "mine", "keda-hpa-a")), vpa(id)]),
    ("autoscalers-overlap", "error", |id, f| {
        let keda = scaled_object(id).with("/spec/advanced/horizontalPodAutoscalerConfig/name", "a");
        vec![keda.with("/metadata/annotations/scaledobject.keda.sh~1transfer-hpa-ownership", either(f, "false", "true")), hpa(id)]
    }),
    ("autoscalers-overlap", "error", |id, f| {
        let twin = deployment(id, either(f, "web", "api")).with("/metadata/name", "api");
        let hpas = ["web", "api"].map(|name| hpa(id).with("/metadata/name", name).with(TARGET, to_deployment(name)));
        [[deployment(id, "web"), twin], hpas].concat()
    }),
    ("bounds-conflict", "error", |id, f| vec![bounded(id, "minimum", 1), scaled_object(id).with("/spec/minReplicaCount", either(f, NONE, json!(1)))]),
    ("bounds-conflict", "error", |id, f| vec![bounded(id, "maximum", 10).under(SPEC, "properties/replicas/exclusiveMaximum", f), hpa(id)]),
    ("bounds-conflict", "error", |id, f| vec![bounded(id, "enum", either(f, [1, 3, 5], [1, 2, 3])), hpa(id).with("/spec/maxReplicas", 3)]),
    ("replicas-contested", "warning", |id, f| {
        vec![deployment(id, "web").with("/spec/replicas", either(f, json!(3), NONE)), hpa(id).with(TARGET, to_deployment("web"))]
    }),
    ("keda-reads-other-field", "warning", |id, f| {
        let crd = spec_path(id, ".spec.size").under(SPEC, "properties/size", of_type("integer"));
        vec![crd, shard(id).with("/spec", either(f, json!({"size": 1, "replicas": 3}), json!({"size": 1}))), scaled_object(id)]
    }),
    ("pdb-owner-not-scalable", "error", |id, f| {
        let pdb = pdb(id).with("/spec/maxUnavailable", NONE).with("/spec/minAvailable", either(f, json!("50%"), json!(1)));
        vec![noscale(id), pod(id, 0), pdb]
    }),
    ("pdb-owner-not-scalable", "note", |id, f| {
        let owner = to_deployment("web").with("/kind", either(f, "DaemonSet", "StatefulSet"));
        vec![pod(id, 0).with("/metadata/ownerReferences", owned_by(owner)), pdb(id)]
    }),
    // Beside other pods, those of a DaemonSet keep it from allowing any eviction.
    ("pdb-owner-not-scalable", "error", |id, f| {
        let of = |number, kind| pod(id, number).with("/metadata/ownerReferences", owned_by(to_deployment("web").with("/kind", kind)));
        vec![of(0, "DaemonSet"), of(1, either(f, "StatefulSet", "DaemonSet")), pdb(id)]
    }),
    ("rbac-scale-missing", "note", |id, f| {
        let rules = [rule(&format!("{id}.example.com"), &["shards", either(f, "shards/status", "*/scale")], &["patch"])];
        vec![crd(id), cluster_wide("rbac.authorization.k8s.io/v1", "ClusterRole").with("/rules", rules)]
    }),
    ("admission-bypassed", "note", |id, f| {
        let guard = cluster_wide("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration");
        vec![crd(id), guard.with("/webhooks", json!([{"rules": updates(id, &["shards", either(f, "*", "shards/*")])}]))]
    }),
    ("metrics-unavailable", "warning", |id, f| {
        let resources = either(f, json!({}), json!({"limits": {"cpu": 1}}));
        vec![deployment(id, "web").with("/spec/template/spec/containers/0/resources", resources), hpa(id).with(TARGET, to_deployment("web"))]
    }),
];

#[test]
fn each_fires_and_its_look_alike_does_not() {
    for (pair, fires) in PAIRS.iter().flat_map(|pair| [(pair, true), (pair, false)]) {
        assert_pair(pair, fires, &check(&pair.2("pair", fires), ""));
    }
}

#[test]
fn a_suggestion_handles_a_typo_letter_case_and_a_segment_left_out_or_added() {
    let spec = object(
        json!({"pool": object(json!({"size": of_type("integer"), "sizes": of_type("string")}))}),
    );
    for written in [
        ".spec.pool.szie",
        ".spec.Pool.Size",
        ".spec.size",
        ".spec.main.pool.size",
        "spec.pool.size",
        "{.spec.pool['size']}",
        ".status.pool.size",
    ] {
        let ran = check(&[spec_path("a", written).with(SPEC, spec.clone())], "").exits(1);
        assert!(
            text(&ran.list("findings")[0]["help"]).starts_with("did you mean .spec.pool.size?"),
            "{written}"
        );
    }
}

#[test]
fn all_three_paths_are_reported_in_one_run() {
    let paths = json!({"specReplicasPath": ".spec.a", "statusReplicasPath": ".status.selector", "labelSelectorPath": ".status.b[0]"});
    let mut alarms = check(&[crd("a").with(SCALE, paths)], "").alarms();
    alarms.sort();
    assert_eq!(
        alarms,
        [
            "error path-not-dotted",
            "error path-pruned",
            "error path-wrong-type"
        ]
    );
}

#[test]
fn each_fault_breaks_only_the_consumers_that_it_should() {
    for (crd, verdict, expected) in [
        (crd("a"), "ok", ["yes", "yes", "yes", "yes", "yes"]),
        (
            spec_path("a", ".spec.x"),
            "broken",
            ["no", "no", "no", "no", "no"],
        ),
        (
            crd("a").under(SCALE, "statusReplicasPath", ".status.x"),
            "broken",
            ["yes", "degraded", "degraded", "yes", "yes"],
        ),
        (
            crd("a").under(STATUS, "properties/selector", of_type("object")),
            "broken",
            ["yes", "no", "no", "no", "yes"],
        ),
        (nosel("a"), "nosel", ["yes", "no", "no", "no", "yes"]),
        (
            crd("a").with("/spec/scope", "Cluster"),
            "ok",
            ["yes", "no", "no", "no", "no"],
        ),
    ] {
        let crd = [crd];
        for (consumer, expected) in ["scale", "hpa", "keda", "vpa", "pdb"]
            .into_iter()
            .zip(expected)
        {
            let ran = check(&crd, &format!("--for {consumer} --fail-on warning"))
                .exits(i32::from(expected != "yes"));
            let row = &ran.list("types")[0];
            assert_eq!(
                (text(&row["verdict"]), text(&row["consumers"][consumer])),
                (verdict, expected)
            );
        }
    }
}

#[test]
fn a_broken_path_is_one_finding_however_many_objects_there_are() {
    let objects = (0..50).map(|number| shard("a").with("/metadata/name", format!("a{number}")));
    let ran = check(
        &Vec::from_iter(objects.chain([spec_path("a", ".spec.replica")])),
        "",
    );
    assert_eq!(ran.list("findings").len(), 1);
}

#[test]
fn a_refused_version_takes_the_whole_crd_with_it() {
    let crd = crd("a").with(
        "/spec/versions/-",
        version("v2").with("/subresources/scale/specReplicasPath", "replicas"),
    );
    assert_eq!(check(&[crd], "").verdicts(), ["v2 broken", "v1 broken"]);
}

#[test]
fn the_gitops_rule_names_the_real_path() {
    let crd = spec_path("a", ".spec.size").under(SPEC, "properties/size", of_type("integer"));
    let ran = check(&[crd, shard("a").with("/spec/size", 2), hpa("a")], "");
    assert!(
        text(&ran.findings("replicas-contested")[0]["help"]).contains("jsonPointers: [/spec/size]")
    );
}
