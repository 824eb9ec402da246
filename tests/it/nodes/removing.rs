//! What keeps a node autoscaler from removing a node. The rules are after the autoscalers' source.

use serde_json::{Value, json};

use super::{
    budget, cluster, event, pool, pooled, ready_node, replicas, requesting, scaler_status,
};
use crate::support::docs::*;
use crate::support::run::text;
use crate::why::dumps::{ID, why};

const SAFE: &str = "/metadata/annotations/cluster-autoscaler.kubernetes.io~1safe-to-evict";

#[track_caller]
fn assert_kept(documents: &[Value], expected: &[&str]) {
    let ran = why("node/a -o json", documents);
    let reasons = ran.list("keptBy");
    let is_each = reasons
        .iter()
        .zip(expected)
        .all(|(it, words)| text(&it["reason"]).contains(words));
    assert!(
        is_each && reasons.len() == expected.len(),
        "{expected:?}\n{}",
        ran.out
    );
}

fn pod() -> Value {
    replicas("web", &requesting("100m"), &["a"]).remove(0)
}

#[test]
fn the_cluster_autoscaler_keeps_a_node_for_the_first_rule_that_speaks_of_a_pod() {
    let with = |parts: Vec<Value>| {
        cluster(&[parts, vec![scaler_status(&[("small", 3, 5, "NoActivity")])]])
    };
    let volume =
        |source: Value| pod().with("/spec/volumes", json!([source.with("/name", "scratch")]));
    let of_system = || pod().with("/metadata/namespace", "kube-system");
    let custom = || pod().with("/metadata/ownerReferences", owned_by(reference(ID)));
    for (parts, expected) in [
        (vec![pod()], &[][..]),
        (
            replicas("web", &requesting("1"), &["a"]),
            &["request 50% of its CPU"],
        ),
        (
            vec![pod().with("/metadata/ownerReferences", Value::Null)],
            &["has no controller"],
        ),
        (vec![custom()], &["belongs to Shard/a"]),
        (vec![custom().with(SAFE, "true")], &[]),
        (
            vec![pod().with(SAFE, "false")],
            &["safe-to-evict: \"false\""],
        ),
        (vec![pod().with(SAFE, "on-completion")], &["has not ended"]),
        (vec![of_system()], &["a kube-system pod with no PDB"]),
        (
            vec![
                of_system(),
                budget("web", 1, 1).with("/metadata/namespace", "kube-system"),
            ],
            &[],
        ),
        (
            vec![volume(json!({"hostPath": {"path": "/data"}}))],
            &["the local volume scratch"],
        ),
        (
            vec![volume(json!({"emptyDir": {}}))],
            &["the local volume scratch"],
        ),
        (vec![volume(json!({"emptyDir": {"medium": "Memory"}}))], &[]),
        (
            vec![
                volume(json!({"emptyDir": {}}))
                    .with(&format!("{SAFE}-local-volumes"), "other,scratch"),
            ],
            &[],
        ),
        (vec![pod(), budget("web", 1, 0)], &["allows no eviction"]),
        (vec![pod().with(SAFE, "true"), budget("web", 1, 0)], &[]),
        (
            vec![pod().with("/spec/nodeSelector/topology.kubernetes.io~1zone", "a")],
            &["fit on no other node"],
        ),
    ] {
        assert_kept(&with(parts), expected);
    }
    why("node/a", &with(vec![custom()])).prints("By its default rules, which flags can change");

    let mut documents = with(vec![custom()]);
    documents[0]["spec"]["taints"] =
        json!([{"key": "DeletionCandidateOfClusterAutoscaler", "effect": "PreferNoSchedule"}]);
    why("node/a", &documents).prints("has marked it as unneeded");
    documents[0]["metadata"]["annotations"] =
        json!({"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"});
    assert_kept(&documents, &["scale-down-disabled"]);
    assert_kept(
        &cluster(&[vec![scaler_status(&[("small", 1, 5, "NoActivity")])]]),
        &["at its minimum size (small)"],
    );
}

#[test]
fn with_no_node_autoscaler_nothing_is_said_to_keep_a_node() {
    let answer = why(
        "node/a -o json",
        &cluster(&[vec![pod().with(SAFE, "false")]]),
    )
    .json();
    assert_eq!(
        [&answer["keptBy"], &answer["nodeAutoscaler"]],
        [&Value::Null; 2]
    );
}

#[test]
fn karpenter_is_quoted_and_its_budgets_are_worked_out() {
    let with = |pool: Value, parts: Vec<Value>| pooled(cluster(&[vec![pool], parts]));
    let disruption = |value| pool(100).with("/spec/disruption", value);
    let budgets = |all| disruption(json!({"budgets": all}));
    let staying = |value| pod().with("/metadata/annotations/karpenter.sh~1do-not-disrupt", value);
    let said = event(
        "karpenter",
        &ready_node("a", "a", "2"),
        "Unconsolidatable",
        "Can't replace with a cheaper node",
    );
    let dead = ready_node("d", "a", "2").with("/status/conditions/0/status", "Unknown");
    for (documents, expected) in [
        (with(pool(100), vec![pod()]), &[][..]),
        (
            with(pool(100), vec![pod(), said.clone()]),
            &["Unconsolidatable: Can't replace with a cheaper node"],
        ),
        (
            with(pool(100), vec![staying("true")]),
            &["do-not-disrupt: true"],
        ),
        (
            with(pool(100), vec![staying("2h30m")]),
            &["do-not-disrupt: 2h30m"],
        ),
        (with(pool(100), vec![staying("false")]), &[]),
        (
            with(
                pool(100),
                vec![
                    pod()
                        .with("/metadata/namespace", "kube-system")
                        .with(SAFE, "false"),
                ],
            ),
            &[],
        ),
        (
            with(pool(100), vec![pod(), budget("web", 1, 0)]),
            &["allows no eviction"],
        ),
        (
            with(disruption(json!({"consolidateAfter": "Never"})), vec![]),
            &["consolidateAfter: Never"],
        ),
        (
            with(
                disruption(json!({"consolidationPolicy": "WhenEmpty"})),
                vec![pod()],
            ),
            &["only empty nodes"],
        ),
        (
            with(
                disruption(json!({"consolidationPolicy": "WhenEmpty"})),
                vec![],
            ),
            &[],
        ),
        (
            with(budgets(json!([{"nodes": "20%"}, {"nodes": "0"}])), vec![]),
            &["(nodes: 0) allows no disruption"],
        ),
        (
            with(
                budgets(json!([{"nodes": "0", "reasons": ["Drifted"]}])),
                vec![],
            ),
            &[],
        ),
        (
            with(
                budgets(json!([{"nodes": "0", "schedule": "0 9 * * 1-5", "duration": "8h"}])),
                vec![],
            ),
            &["for 8h from \"0 9 * * 1-5\" UTC) allows no disruption while it holds"],
        ),
        (
            with(budgets(json!([{"nodes": "some"}])), vec![]),
            &["(nodes: unreadable) allows no"],
        ),
        (
            with(pool(100), vec![dead]),
            &["(nodes: 10%) is used up by 1 node"],
        ),
    ] {
        assert_kept(&documents, expected);
    }
    why("nodepool/general", &with(pool(100), vec![said]))
        .exits(0)
        .prints("of a it says Unconsolidatable");
}
