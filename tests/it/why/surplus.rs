//! More pods than the count calls for, and what keeps them.

use serde_json::{Value, json};

use super::dumps::{ID, saved, settled, why};
use super::incidents::verdict;
use super::save::{replay, round_trip};
use crate::support::cluster::address;
use crate::support::docs::*;
use crate::support::plane::{Plane, wait_for};
use crate::support::run::{Run, text};

pub fn to_stateful_set() -> Value {
    to_deployment("a").with("/kind", "StatefulSet")
}

pub fn stateful_set(id: &str, count: i64) -> Value {
    deployment(id, "a")
        .with("/kind", "StatefulSet")
        .with("/spec/replicas", count)
}

fn member(number: usize) -> Value {
    saved(pod(ID, number))
        .with("/metadata/ownerReferences", owned_by(to_stateful_set()))
        .with("/metadata/creationTimestamp", ago(3600))
        .with("/status", running(true, 3500))
}

/// A StatefulSet of two with these pods, and its HPA.
fn set_of(pods: &[Value]) -> Vec<Value> {
    let set = saved(stateful_set(ID, 2)).with("/status/replicas", pods.len());
    let hpa = settled(2).with("/spec/scaleTargetRef", to_stateful_set());
    [&[set, hpa], pods].concat()
}

/// A Deployment of two with two old pods, this new one, and its HPA.
fn rollout(new: Value, is_paused: bool) -> Vec<Value> {
    let to_revision = |hash: &str| to_deployment(&format!("a-{hash}")).with("/kind", "ReplicaSet");
    let revision = |hash: &str, count: i64| {
        saved(deployment(ID, &format!("a-{hash}")))
            .with("/kind", "ReplicaSet")
            .with("/metadata/ownerReferences", owned_by(to_deployment("a")))
            .with(
                "/spec/selector/matchLabels",
                json!({"app": "a", "pod-template-hash": hash}),
            )
            .with("/spec/replicas", count)
            .with("/status/replicas", count)
    };
    let of = |hash: &str, pod: Value| {
        pod.with("/metadata/labels/pod-template-hash", hash)
            .with("/metadata/ownerReferences", owned_by(to_revision(hash)))
    };
    vec![
        saved(deployment(ID, "a"))
            .with("/spec/replicas", 2)
            .with("/spec/paused", is_paused)
            .with("/status/replicas", 3),
        settled(2).with("/spec/scaleTargetRef", to_deployment("a")),
        revision("old", 2),
        revision("new", 1),
        of("old", member(0)),
        of("old", member(1)),
        of("new", new),
    ]
}

fn crashing(pod: Value) -> Value {
    let container = json!({"name": "main", "ready": false, "restartCount": 9, "state": {"waiting": {"reason": "CrashLoopBackOff"}}});
    pod.with(
        "/status",
        running(false, 3500).with("/containerStatuses", json!([container])),
    )
}

/// Each dump with the state of `hpa/a`, and what the answer says.
pub fn scenes() -> Vec<(Vec<Value>, &'static str, &'static str)> {
    let terminating = member(3)
        .with("/metadata/deletionTimestamp", ago(1800))
        .with("/status", running(false, 10));
    let refusal = saved(json!({
        "apiVersion": "events.k8s.io/v1", "kind": "Event", "metadata": {"name": "a.1", "namespace": ID},
        "regarding": to_stateful_set().with("/namespace", ID),
        "type": "Warning", "reason": "FailedCreate", "note": "pods \"a-1\" is forbidden: exceeded quota: team",
    }));
    let gap = set_of(&[member(0), member(2), member(3)]);
    let mut just_lowered = set_of(&[member(0), member(1), member(2)]);
    just_lowered[1]["status"]["currentReplicas"] = 3.into();
    vec![
        (set_of(&[member(0), member(1)]), "ok", "2 ready pods"),
        (
            [&gap[..], &[refusal]].concat(),
            "failing",
            "it must create a-1 before it removes a pod, and that is refused",
        ),
        (gap, "failing", "keeps a-2 and a-3: it must create a-1"),
        // The number of pods is right, and one of them is not.
        (
            set_of(&[member(0), member(2)]),
            "failing",
            "keeps a-2: it must create a-1",
        ),
        (
            set_of(&[crashing(member(0)), member(1), member(2)]),
            "failing",
            "under OrderedReady it removes no pod while Pod/a-0",
        ),
        (
            set_of(&[member(0), member(1), member(2), terminating]),
            "unknown",
            "the current count is 4",
        ),
        (
            set_of(&[member(0), member(1), member(2)]),
            "failing",
            "its controller has not removed the rest",
        ),
        (just_lowered, "unknown", ""),
        (
            rollout(member(2), true),
            "limited",
            "its rollout is paused, and keeps its surge",
        ),
        (
            rollout(member(2), false),
            "limited",
            "a rollout adds its surge",
        ),
    ]
}

#[test]
fn extra_pods_are_never_ok_and_what_keeps_them_is_named() {
    for (documents, state, says) in scenes() {
        let ran = why("hpa/a -o json", &documents);
        let answer = ran.json();
        assert!(
            answer["state"] == state && text(&answer["answer"]).contains(says),
            "{state}: {says}\n{}",
            answer["conclusion"]
        );
    }
}

#[test]
fn the_real_controller_keeps_extra_pods_until_a_quota_lets_it_fill_a_gap() {
    let (plane, id) = (Plane::shared(), "why-deadlock");
    let orphan = |number| pod(id, number).with("/metadata/ownerReferences", Value::Null);
    let quota = json!({
        "apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "team", "namespace": id},
        "spec": {"hard": {"pods": "3"}}, "status": {"hard": {"pods": "3"}, "used": {"pods": "3"}},
    });
    plane.install(&[orphan(0), orphan(2), orphan(3), quota.clone()]);
    wait_for("the quota to hold", || {
        let dry_run = format!("/api/v1/namespaces/{id}/pods?dryRun=All");
        let (code, _) = plane.request("POST", &dry_run, "application/json", Some(&orphan(9)));
        (code == 403).then_some(())
    });
    let set = stateful_set(id, 2).with("/spec/updateStrategy/type", "OnDelete");
    plane.install(std::slice::from_ref(&set));
    let ran = wait_for("the controller to be refused", || {
        Some(
            plane
                .scalecheck()
                .run(&format!("why sts/a -n {id} -o json")),
        )
        .filter(|ran| ran.out.contains("exceeded quota"))
    });
    let answer = ran.exits(1).json();
    assert_eq!(verdict(&answer), "failing pods-not-leaving", "{answer:#}");
    assert!(
        text(&answer["answer"]).contains("keeps a-2 and a-3: it must create a-1"),
        "{answer:#}"
    );
    assert_eq!(plane.fetch(&address(&orphan(3))).0, 200);

    plane.request("DELETE", &address(&quota), "", None);
    wait_for("the gap to be filled, and an extra pod to go", || {
        plane.merge(
            &address(&set),
            json!({"metadata": {"annotations": {"poked": ago(0)}}}),
        );
        plane.merge(
            &format!("{}/status", address(&orphan(1))),
            json!({"status": running(true, 60)}),
        );
        (plane.fetch(&address(&orphan(3))).0 == 404).then_some(())
    });
}

#[test]
fn the_real_controller_removes_no_further_pod_while_one_does_not_finish_terminating() {
    let (plane, id) = (Plane::shared(), "why-terminating");
    let [kept, extra, held] =
        [0, 1, 2].map(|number| pod(id, number).with("/metadata/ownerReferences", Value::Null));
    let held = held.with("/metadata/finalizers", json!(["example.com/held"]));
    let set = stateful_set(id, 1).with("/spec/updateStrategy/type", "OnDelete");
    plane.install(&[kept, extra.clone(), held.clone(), set]);
    wait_for("the last pod to be deleted", || {
        plane.stored(&held)["metadata"]["deletionTimestamp"]
            .as_str()
            .map(drop)
    });
    let (_, file) = round_trip(plane, &format!("sts/a -n {id}"));
    let an_hour_on = file.with("/items/0/record/time", ago(-3600));
    replay("", &an_hour_on)
        .exits(1)
        .prints("keeps a-1")
        .prints("Pod/a-2 is still terminating");
    assert_eq!(
        plane.stored(&extra)["metadata"]["deletionTimestamp"],
        Value::Null
    );
}
