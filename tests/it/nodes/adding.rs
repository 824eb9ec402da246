//! Why a pod has no node, and why none comes. What the node autoscalers write is after their source.

use serde_json::{Value, json};

use super::{cluster, event, first_fix, pool, pooled, replicas, requesting, scaler_status};
use crate::support::docs::*;
use crate::support::run::{Ran, text};
use crate::why::dumps::{ID, condition, saved, why};
use crate::why::incidents::verdict;

const FULL: &str = "0/3 nodes are available: 3 Insufficient cpu. no new claims to deallocate, preemption: 0/3 nodes are available: 3 No preemption victims found for incoming pod.";

fn pending(spec: Value, message: &str) -> Value {
    let refusal = condition("PodScheduled", "False", "Unschedulable", message);
    replicas("web", &spec, &["a"])[0]
        .clone()
        .with("/spec/nodeName", Value::Null)
        .with(
            "/status",
            json!({"phase": "Pending", "conditions": [refusal]}),
        )
}

fn pod() -> Value {
    pending(requesting("1"), FULL)
}

/// Beside nodes that are full.
fn crowded(pod: Value, others: Vec<Value>) -> Vec<Value> {
    cluster(&[
        replicas("ballast", &requesting("1500m"), &["a", "b", "c"]),
        vec![pod],
        others,
    ])
}

#[track_caller]
fn ask(documents: &[Value], state: &str, says: &str, fix: &str) -> Ran {
    let ran = why("pod/web-0 -o json", documents);
    assert_eq!(
        verdict(&ran.json()),
        format!("{state} pods-not-arriving"),
        "{}",
        ran.out
    );
    assert!(text(&ran.json()["answer"]).contains(says), "{}", ran.out);
    assert!(first_fix(&ran).contains(fix), "{}", ran.out);
    ran
}

fn refusal(reason: &str) -> Value {
    event(
        "cluster-autoscaler",
        &pod(),
        "NotTriggerScaleUp",
        &format!("pod didn't trigger scale-up: {reason}"),
    )
}

#[test]
fn the_schedulers_message_ends_with_its_reasons() {
    for (message, kept) in [
        (FULL, "3 Insufficient cpu."),
        (
            "0/2 nodes are available: 2 node(s) had untolerated taint {a.b/c: }. preemption: 0/2 nodes are available: 2 Preemption is not helpful for scheduling.",
            "{a.b/c: }.",
        ),
        (
            "0/3 nodes are available: persistentvolumeclaim \"no.pe\" not found. not found",
            "\"no.pe\" not found.",
        ),
        (
            "no nodes available to schedule pods",
            "no nodes available to schedule pods.",
        ),
    ] {
        let dump = [saved(pending(requesting("1"), message))];
        let answer = why("pod/web-0 -o json", &dump).exits(1).json();
        assert!(text(&answer["answer"]).ends_with(kept), "{answer:#}");
    }
}

#[test]
fn the_fix_names_the_limit_that_the_cluster_autoscaler_has_met() {
    let (full, free) = (("small", 3, 3, "NoActivity"), ("large", 0, 5, "NoActivity"));
    let (growing, failing) = (("small", 3, 3, "InProgress"), ("spot", 1, 5, "Backoff"));
    let started = event(
        "cluster-autoscaler",
        &pod(),
        "TriggeredScaleUp",
        "pod triggered scale-up: [{small 2->3 (max: 3)}]",
    )
    .with("/lastTimestamp", ago(90));
    let at_maximum = || {
        refusal(
            "1 max node group size reached, 1 node(s) didn't match Pod's node affinity/selector",
        )
    };
    let unhealthy = scaler_status(&[free]).with(
        "/data/status",
        "autoscalerStatus: Running\nclusterWide: {health: {status: Unhealthy}}",
    );
    for (others, state, says, fix) in [
        (
            vec![scaler_status(&[full, free]), at_maximum()],
            "failing",
            "the node group small is at its maximum of 3",
            "raise the maximum size of the node group small",
        ),
        (
            vec![scaler_status(&[full])],
            "failing",
            "can add no node, as the node group small",
            "the node group small",
        ),
        (
            vec![
                scaler_status(&[failing]),
                refusal("1 in backoff after failed scale-up"),
            ],
            "failing",
            "QUOTA_EXCEEDED: no more CPUs",
            "the node group spot no node",
        ),
        (
            vec![scaler_status(&[failing, full])],
            "failing",
            "spot is in back-off",
            "the node group spot no node",
        ),
        (
            vec![scaler_status(&[growing]), started, at_maximum()],
            "limited",
            "is adding nodes to the node group small",
            "wait",
        ),
        (
            vec![scaler_status(&[free]), at_maximum()],
            "failing",
            "no node group is at its maximum any more",
            "ask again",
        ),
        (
            vec![refusal("1 max cluster cpu limit reached")],
            "failing",
            "max cluster cpu limit",
            "--cores-total",
        ),
        (
            vec![refusal("")],
            "failing",
            "adds no node",
            "it has found none",
        ),
        (
            vec![refusal("2 Insufficient cpu")],
            "failing",
            "2 Insufficient cpu",
            "add a node group whose nodes",
        ),
        (
            vec![unhealthy],
            "failing",
            "too many nodes not ready",
            "bring back or delete",
        ),
    ] {
        ask(&crowded(pod(), others), state, says, fix);
    }
    let expendable = pod().with("/spec/priority", -20);
    ask(
        &crowded(expendable, vec![scaler_status(&[free])]),
        "failing",
        "priority -20",
        "priority class",
    );
    // The maximum hides that the pod is too large for the group.
    let huge = pending(requesting("8"), FULL);
    ask(
        &crowded(huge, vec![scaler_status(&[full]), at_maximum()]),
        "failing",
        "A larger group would not help",
        "add a larger node",
    );
}

fn claim(conditions: Value) -> Value {
    let metadata = json!({"name": "general-x7k2p", "labels": {"karpenter.sh/nodepool": "general"}});
    json!({"apiVersion": "karpenter.sh/v1", "kind": "NodeClaim", "metadata": metadata, "status": {"conditions": conditions}})
}

fn unready_pool() -> Value {
    let conditions = [
        condition(
            "Ready",
            "False",
            "UnhealthyDependents",
            "NodeClassReady=False",
        ),
        condition(
            "NodeClassReady",
            "False",
            "NodeClassNotFound",
            "NodeClass not found on cluster",
        ),
    ];
    pool(100).with("/status/conditions", json!(conditions))
}

#[test]
fn the_fix_names_the_pool_that_karpenter_cannot_grow() {
    let said = |reason, message: &str| event("karpenter", &pod(), reason, message);
    let over = said(
        "FailedScheduling",
        "Failed to schedule pod, all available instance types exceed limits for nodepool (NodePool=general)",
    );
    let nominated = || {
        said(
            "Nominated",
            "Pod should schedule on: nodeclaim/general-x7k2p",
        )
    };
    let joining = claim(json!([
        condition("Launched", "True", "Launched", ""),
        condition(
            "Registered",
            "Unknown",
            "NodeNotFound",
            "Node not registered with cluster"
        )
    ]));
    let failed = claim(json!([condition(
        "Launched",
        "Unknown",
        "LaunchFailed",
        "not authorized"
    )]));
    let lost = event(
        "karpenter",
        &claim(json!([])),
        "InsufficientCapacityError",
        "NodeClaim general-x7k2p event: no capacity",
    );
    let tainted = pool(100).with(
        "/spec/template/spec/taints",
        json!([{"key": "gpu", "effect": "NoSchedule"}]),
    );
    for (others, state, says, fix) in [
        (
            vec![pool(7), over],
            "failing",
            "NodePool/general has cpu 6 of 7",
            "raise spec.limits.cpu of NodePool/general",
        ),
        (
            vec![pool(6)],
            "failing",
            "is at its limit (cpu 6 of 6)",
            "raise spec.limits.cpu",
        ),
        (
            vec![unready_pool()],
            "failing",
            "NodeClassReady=False NodeClassNotFound",
            "its node class",
        ),
        (
            vec![pool(100), joining, nominated()],
            "limited",
            "is starting NodeClaim/general-x7k2p (Registered=Unknown NodeNotFound",
            "wait",
        ),
        (
            vec![pool(100), failed, nominated()],
            "failing",
            "LaunchFailed: not authorized",
            "what the cloud names",
        ),
        (
            vec![pool(100), lost],
            "failing",
            "InsufficientCapacityError",
            "more instance types",
        ),
        (vec![tainted], "failing", "rule it out", "add nodes"),
    ] {
        ask(&pooled(crowded(pod(), others)), state, says, fix);
    }
}

#[test]
fn what_is_odd_or_absent_is_not_checked_and_says_why() {
    let status = |data: Value| scaler_status(&[]).with("/data", data);
    let map = "the ConfigMap kube-system/cluster-autoscaler-status";
    let old = "Cluster-autoscaler status at 2026-01-05 03:00:00 +0000 UTC:\nCluster-wide:\n  Health:      Healthy (ready=3 unready=0)\n";
    for (documents, what, reason) in [
        (
            crowded(pod(), vec![status(json!({"status": old}))]),
            map,
            "is not the YAML",
        ),
        (
            crowded(
                pod(),
                vec![status(
                    json!({"status": "autoscalerStatus: Running\nnodeGroups: [{health: {maxSize: many}}]"}),
                )],
            ),
            map,
            "is not the YAML",
        ),
        (
            crowded(pod(), vec![status(json!({"status": "a: &a [*a]"}))]),
            map,
            "is not the YAML",
        ),
        (
            crowded(pod(), vec![status(json!({}))]),
            map,
            "no data.status",
        ),
        (
            crowded(pod(), vec![refusal("1 Insufficient cpu")]),
            map,
            "not in the dump",
        ),
        (
            crowded(pod(), vec![scaler_status(&[("a", 1, 5, "NoActivity")])]),
            "what the cluster autoscaler says of Pod/web-0",
            "no event",
        ),
        (
            pooled(crowded(pod(), vec![])),
            "Karpenter's NodePools",
            "none were saved",
        ),
        (
            crowded(pod(), vec![]),
            "a node autoscaler",
            "the dump has no status ConfigMap",
        ),
    ] {
        let ran = why("pod/web-0 -o json", &documents).exits(1);
        let is_it = |it: &Value| it["what"] == what && text(&it["reason"]).contains(reason);
        assert!(ran.list("notChecked").iter().any(is_it), "{}", ran.out);
    }
}

#[test]
fn the_chain_of_a_workload_tells_of_the_pod_for_which_no_node_comes() {
    let status = json!({"observedGeneration": 1, "replicas": 2});
    let workload = deployment(ID, "web")
        .with("/spec/replicas", 2)
        .with("/status", status);
    let second = pod().with("/metadata/name", "web-1");
    let started = event(
        "cluster-autoscaler",
        &pod(),
        "TriggeredScaleUp",
        "pod triggered scale-up: [{small 2->3 (max: 3)}]",
    );
    let refused = event(
        "cluster-autoscaler",
        &second,
        "NotTriggerScaleUp",
        "pod didn't trigger scale-up: 1 max node group size reached",
    );
    let ran = why(
        "deployment/web -o json",
        &crowded(pod(), vec![workload, second, started, refused]),
    )
    .exits(1);
    assert!(
        first_fix(&ran).contains("raise the maximum size"),
        "{}",
        ran.out
    );
    assert_eq!(ran.list("ruledOut")[0]["nodes"], json!(["a", "b", "c"]));
}

#[test]
fn a_pod_that_waits_for_no_node_is_not_sent_to_add_one() {
    let gated = pending(requesting("1"), "Scheduling is blocked").with(
        "/spec/schedulingGates",
        json!([{"name": "example.com/queue"}]),
    );
    ask(
        &crowded(gated, vec![]),
        "failing",
        "scheduling gate example.com/queue",
        "the controller that set the gate",
    );
    let nominated = pod().with("/status/nominatedNodeName", "b");
    ask(
        &crowded(nominated, vec![]),
        "limited",
        "It is meant for b",
        "wait",
    );
    let unbound = pending(
        requesting("1"),
        "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims. not found",
    );
    ask(
        &crowded(unbound, vec![]),
        "failing",
        "unbound immediate",
        "storage class",
    );
    why("pod/ballast-0", &crowded(pod(), vec![]))
        .exits(0)
        .prints("It runs on a, and is ready");
}

#[test]
fn a_pool_is_ok_only_if_it_is_ready_and_below_its_limits() {
    let unjoined = pool(100).with(
        "/status/conditions/1",
        condition(
            "NodeRegistrationHealthy",
            "False",
            "RegistrationFailed",
            "Failed to register node",
        ),
    );
    for (pool, expected, says) in [
        (
            pool(100),
            "ok",
            "It has 3 nodes. Of its limits it uses cpu 6 of 100.",
        ),
        (
            pool(7),
            "limited node-pool-blocked",
            "one more node like its smallest",
        ),
        (
            pool(6),
            "limited node-pool-blocked",
            "It is at its limit (cpu 6 of 6)",
        ),
        (
            pool(100).with("/spec/limits/nodes", 3),
            "limited node-pool-blocked",
            "nodes 3 of 3",
        ),
        (
            unready_pool(),
            "failing node-pool-blocked",
            "NodeClassNotFound",
        ),
        (unjoined, "failing node-pool-blocked", "do not join"),
        (
            pool(100).with("/status/conditions", Value::Null),
            "limited",
            "no Ready condition",
        ),
        (
            pool(100).with("/status", json!({"resources": "many", "conditions": 3})),
            "limited",
            "no Ready condition",
        ),
    ] {
        let ran = why("nodepool/general -o json", &pooled(cluster(&[vec![pool]]))).prints(says);
        assert_eq!(verdict(&ran.json()).trim_end(), expected, "{}", ran.out);
    }
}
