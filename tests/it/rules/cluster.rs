//! The rules that only a cluster can show. It has no controllers, so the tests write every status.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{Pair, assert_pair, either};
use crate::support::cluster::address;
use crate::support::docs::*;
use crate::support::plane::{Options, Plane, wait_for};
use crate::support::run::{Run, text};

const NONE: Value = Value::Null;

pub static PLANE: LazyLock<Plane> = LazyLock::new(|| {
    let plane = Plane::start(Options::default());
    plane.install(&[
        add_on("keda.sh", "v1alpha1", "ScaledObject"),
        add_on("autoscaling.k8s.io", "v1", "VerticalPodAutoscaler"),
    ]);
    plane.install(&[json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "keda-operator", "namespace": "keda"}})]);
    plane
});

fn validated(id: &str, rule: &str) -> Value {
    crd(id).under(
        SPEC,
        "properties/replicas/x-kubernetes-validations",
        json!([{"rule": rule}]),
    )
}

fn reporting(hpa: Value, kind: &str, reason: &str, message: &str, current: i64) -> Value {
    let condition = json!({"type": kind, "status": "False", "reason": reason, "message": message});
    hpa.with(
        "/status",
        json!({"currentReplicas": current, "desiredReplicas": current, "conditions": [condition]}),
    )
}

fn external(id: &str, target: Value) -> Value {
    hpa(id).with(
        "/spec/metrics",
        json!([{"type": "External", "external": {"metric": {"name": "queue"}, "target": target}}]),
    )
}

#[rustfmt::skip]
pub const PAIRS: &[Pair] = &[
    ("status-unwritten", "warning", |id, f| vec![crd(id), shard(id).with("/status", NONE), pod(id, 0).with("/status/phase", either(f, "Running", "Pending"))]),
    ("status-unwritten", "note", |id, f| vec![crd(id), shard(id).with("/status", NONE).with("/spec/replicas", either(f, 5, 0))]),
    ("selector-empty", "error", |id, f| vec![crd(id), shard(id).with("/status/selector", ""), either(f, vpa(id), pdb(id))]),
    ("selector-matches-nothing", "error", |id, f| {
        vec![crd(id), shard(id), external(id, either(f, json!({"type": "Value", "value": 1}), json!({"type": "AverageValue", "averageValue": 1})))]
    }),
    ("selector-count-mismatch", "warning", |id, f| {
        let pods = (0..3).map(|n| pod(id, n).with("/metadata/labels/pod-template-hash", either(f || n < 2, "old", "new")));
        [crd(id), shard(id), hpa(id)].into_iter().chain(pods).collect()
    }),
    ("selector-count-mismatch", "warning", |id, f| {
        vec![crd(id), shard(id), hpa(id), pod(id, 0), pod(id, 1), pod(id, 2).with("/status/phase", either(f, "Running", "Succeeded"))]
    }),
    ("write-refused", "warning", |id, f| vec![validated(id, either(f, "self == oldSelf", "self % 2 == 0")), shard(id)]),
    ("write-refused", "error", |id, f| vec![validated(id, either(f, "self < 10", "self <= 10")), shard(id), hpa(id)]),
    ("path-pruned-in-storage", "error", |id, f| {
        let storage = version("v1beta1").with("/storage", true).with("/served", false);
        let storage = storage.with("/schema/openAPIV3Schema/properties/spec/properties/replicas", either(f, NONE, of_type("integer")));
        vec![crd(id).under(VERSION, "storage", false).with("/spec/versions/-", storage), shard(id)]
    }),
    ("target-missing", "error", |id, f| vec![crd(id), shard(id).with("/metadata/namespace", either(f, "default", id)), hpa(id)]),
    ("target-missing", "error", |id, f| vec![crd(id), deployment(id, "web"), scaled_object(id).with("/spec/scaleTargetRef", json!({"name": either(f, "wbe", "web")}))]),
    ("target-at-zero", "note", |id, f| vec![crd(id), shard(id).with("/spec/replicas", 0), either(f, hpa(id), scaled_object(id))]),
    ("autoscalers-overlap", "error", |id, f| {
        let twin = shard(id).with("/metadata/name", "b").with("/status/selector", either(f, "app", "app=b"));
        vec![crd(id), shard(id), twin, pod(id, 0), hpa(id), hpa(id).with("/metadata/name", "b").with("/spec/scaleTargetRef/name", "b")]
    }),
    ("replicas-contested", "warning", |id, f| {
        let scaled_at = either(f, "2001-01-01T00:00:00Z", "2201-01-01T00:00:00Z");
        vec![crd(id), shard(id), hpa(id).with("/status", json!({"desiredReplicas": 3, "lastScaleTime": scaled_at}))]
    }),
    ("rbac-scale-missing", "error", |id, f| vec![crd(id), shard(id), either(f, scaled_object(id), hpa(id))]),
    ("metrics-unavailable", "warning", |id, f| vec![crd(id), shard(id).with("/status/selector", either(f, "app=a", "")), pod(id, 0), pod(id, 1), hpa(id)]),
];

#[test]
fn each_fires_and_its_look_alike_does_not() {
    let cases = PAIRS.iter().flat_map(|pair| [(pair, true), (pair, false)]);
    let cases: Vec<_> = cases
        .enumerate()
        .map(|(number, (pair, fires))| (format!("pair-{number}"), pair, fires))
        .collect();
    let plane = &*PLANE;
    std::thread::scope(|threads| {
        cases.iter().for_each(|(id, pair, fires)| {
            drop(threads.spawn(|| plane.install(&pair.2(id, *fires))))
        })
    });
    for (id, pair, fires) in &cases {
        assert_pair(
            pair,
            *fires,
            &plane.scalecheck().run(&format!(
                "scan {} hpa scaledobject -n {id} --probe -o json",
                type_name(id)
            )),
        );
    }
}

#[test]
fn an_hpas_complaint_counts_only_while_the_present_state_bears_it_out() {
    let id = "complaint";
    let complaining = reporting(
        hpa(id),
        "AbleToScale",
        "FailedUpdateScale",
        "denied by policy",
        2,
    );
    PLANE.install(&[crd(id), shard(id), pod(id, 0), pod(id, 1), complaining]);
    let scan = |flags| {
        PLANE
            .scalecheck()
            .run(&format!("scan {} -n {id} -o json {flags}", type_name(id)))
            .findings("write-refused")
            .len()
    };
    // A dry run under another account does not outvote the controller.
    assert_eq!((scan(""), scan("--probe")), (1, 1));
    PLANE.merge(&address(&shard(id)), json!({"spec": {"replicas": 3}}));
    assert_eq!(scan(""), 0);
}

#[test]
fn why_calls_a_condition_stale_when_its_fault_is_mended() {
    let id = "stale";
    PLANE.install(&[
        crd(id),
        shard(id),
        pod(id, 0),
        pod(id, 1),
        reporting(
            hpa(id),
            "ScalingActive",
            "InvalidSelector",
            "no selector",
            2,
        ),
    ]);
    let why = || {
        PLANE
            .scalecheck()
            .run(&format!("why hpa/a -n {id} -o json"))
            .json()
    };
    assert_eq!(
        (&why()["conditions"][0]["stale"], &why()["firstBroken"]),
        (&json!(true), &json!("metrics"))
    );
    PLANE.merge(
        &format!("{}/status", address(&shard(id))),
        json!({"status": {"selector": ""}}),
    );
    assert_eq!(
        (&why()["conditions"][0]["stale"], &why()["firstBroken"]),
        (&json!(false), &json!("selector"))
    );
}

#[test]
fn why_follows_a_scaled_object_through_its_own_hpa_and_a_vpa_to_the_selector() {
    let id = "add-ons";
    let own = reporting(
        hpa(id).with("/metadata/name", "keda-hpa-a"),
        "ScalingActive",
        "InvalidSelector",
        "no selector",
        2,
    );
    PLANE.install(&[
        crd(id).under(SCALE, "labelSelectorPath", NONE),
        shard(id),
        scaled_object(id),
        own,
        vpa(id),
    ]);
    let why = |subject| {
        PLANE
            .scalecheck()
            .run(&format!("why {subject} -n {id} -o json"))
            .exits(1)
    };
    assert_eq!(
        why("verticalpodautoscaler/a").json()["firstBroken"],
        "selector"
    );
    for subject in ["scaledobject/a", "hpa/keda-hpa-a"] {
        let ran = why(subject);
        assert_eq!(ran.json()["conditions"][0]["of"]["name"], "keda-hpa-a");
        assert_eq!(
            (
                ran.findings("target-needs-selector").len(),
                ran.findings("autoscalers-overlap").len()
            ),
            (1, 0)
        );
    }
}

#[test]
fn a_policy_that_forbids_is_a_refusal_and_the_callers_own_403_is_not_checked() {
    let id = "forbidden";
    let admission = |kind, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": id}, "spec": spec});
    let rules = json!([{"apiGroups": [format!("{id}.example.com")], "apiVersions": ["*"], "resources": ["shards/scale"], "operations": ["UPDATE"]}]);
    let policy = json!({"matchConstraints": {"resourceRules": rules}, "validations": [{"expression": "false", "message": "frozen", "reason": "Forbidden"}]});
    let binding = json!({"policyName": id, "validationActions": ["Deny"]});
    PLANE.install(&[
        crd(id),
        shard(id),
        admission("ValidatingAdmissionPolicy", policy),
        admission("ValidatingAdmissionPolicyBinding", binding),
    ]);
    let scan = |flags: &str| {
        PLANE.scalecheck().run(&format!(
            "scan {} -n {id} --probe -o json {flags}",
            type_name(id)
        ))
    };
    let refusal = wait_for("the policy to take effect", || {
        scan("").findings("write-refused").pop()
    });
    assert!(text(&refusal["message"]).contains("frozen"));

    PLANE.grant(
        "reader",
        json!([crate::support::cluster::rule("*", &["*"], &["get", "list"])]),
    );
    let as_reader = scan("--as reader").exits(0);
    assert!(as_reader.findings("write-refused").is_empty());
    assert!(
        as_reader
            .list("notChecked")
            .iter()
            .any(|gap| text(&gap["reason"]).contains("right to patch"))
    );
}
