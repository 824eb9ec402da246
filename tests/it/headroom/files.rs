//! What manifests show of the room, and what a change does to it.

use serde_json::{Value, json};

use super::{HOSTNAME, claim, container, core, cpu_target, near, quota};
use crate::support::docs::*;
use crate::support::run::{Tree, check, project_file, text};

const ID: &str = "shop";
const TEMPLATE: &str = "/spec/template/spec";

fn web() -> Value {
    deployment(ID, "web")
}

fn autoscaler() -> Value {
    hpa(ID)
        .with("/spec/scaleTargetRef", to_deployment("web"))
        .with("/spec/minReplicas", 2)
        .with("/spec/metrics", cpu_target(80))
}

/// Each finding above a note, as "RULE: MESSAGE; EFFECT".
fn alarms(documents: &[Value]) -> Vec<String> {
    let findings = check(documents, "").exits(0).list("findings").into_iter();
    let loud = findings.filter(|it| it["severity"] != "note");
    loud.map(|it| {
        format!(
            "{}: {}; {}",
            text(&it["rule"]),
            text(&it["message"]),
            text(&it["effect"])
        )
    })
    .collect()
}

#[track_caller]
fn assert_alarm(documents: &[Value], says: &str) {
    let found = alarms(documents);
    assert!(
        matches!(&found[..], [only] if only.contains(says)),
        "{found:#?}"
    );
}

#[test]
fn a_quota_counts_what_admission_would() {
    let cpu = |amount: &str| quota(ID, json!({"requests.cpu": amount}));
    assert_eq!(alarms(&[web(), autoscaler(), cpu("1")]), [""; 0]);
    assert_alarm(&[web(), autoscaler(), cpu("999m")], "9 of its 10");
    assert_alarm(
        &[web(), autoscaler(), cpu("100m")],
        "cannot even hold its minReplicas of 2",
    );

    let inits = json!([
        container("proxy", json!({"cpu": "50m"})).with("/restartPolicy", "Always"),
        container("migrate", json!({"cpu": "200m"}))
    ]);
    assert_alarm(
        &[
            web().under(TEMPLATE, "initContainers", inits),
            autoscaler(),
            cpu("1"),
        ],
        "4 of its 10 pods: the quota team allows 1000m of requests.cpu, at 250m a pod",
    );
    let neighbour = deployment(ID, "cart").with("/spec/replicas", 3);
    assert_alarm(
        &[web(), autoscaler(), neighbour, cpu("1")],
        "7 of its 10 pods: the quota team allows 1000m of requests.cpu, at 100m a pod, and other pods take 300m",
    );

    let of_limits = quota(ID, json!({"limits.memory": "2Gi"}));
    assert_alarm(
        &[web(), autoscaler(), of_limits.clone()],
        "the container main does not set that",
    );
    let defaults = core(
        ID,
        "LimitRange",
        "sizes",
        json!({"limits": [{"type": "Container", "max": {"memory": "512Mi"}}]}),
    );
    assert_alarm(&[web(), autoscaler(), of_limits, defaults], "4 of its 10");
}

#[test]
fn a_quota_that_does_not_meet_the_pods_is_silent() {
    let small = quota(ID, json!({"pods": "3"}));
    let class = json!({"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}]});
    for other in [
        small.clone().with("/metadata/namespace", "other"),
        small.clone().with("/spec/scopes", json!(["BestEffort"])),
        small.clone().with("/spec/scopeSelector", class),
        small.clone().with("/spec/hard/pods", "{{ .Values.pods }}"),
        quota(ID, json!({"services": "0", "count/deployments.apps": "1"})),
    ] {
        assert_eq!(alarms(&[web(), autoscaler(), other]), [""; 0]);
    }
    let tree = Tree::new()
        .with("prod/web.yaml", stream(&[web(), autoscaler()]))
        .with("dev/quota.yaml", stream(&[small]));
    tree.run("check . --fail-on warning").exits(0);
    tree.write(
        "kustomization.yaml",
        "resources: [prod/web.yaml, dev/quota.yaml]\n",
    );
    tree.run("check . --fail-on warning")
        .exits(1)
        .prints("3 of its 10");
    let patch = "patches:\n- target: {kind: ResourceQuota}\n  patch: '[{op: replace, path: /spec/hard/pods, value: 20}]'\n";
    tree.write(
        "kustomization.yaml",
        tree.read("kustomization.yaml") + patch,
    );
    tree.run("check . --fail-on warning").exits(0);
}

#[test]
fn a_statefulsets_claims_count_against_a_quota() {
    let set = web().with("/kind", "StatefulSet").with(
        "/spec/volumeClaimTemplates",
        json!([claim(ID, "data", "ReadWriteOnce").with("/spec/storageClassName", "fast")]),
    );
    let autoscaler = autoscaler().with("/spec/scaleTargetRef/kind", "StatefulSet");
    let with = |key: &str, amount: &str| {
        [
            set.clone(),
            autoscaler.clone(),
            quota(ID, json!({key: amount})),
        ]
    };
    assert_alarm(&with("persistentvolumeclaims", "5"), "5 of its 10");
    assert_alarm(
        &with("fast.storageclass.storage.k8s.io/requests.storage", "3Gi"),
        "3 of its 10",
    );
    assert_eq!(
        alarms(&with(
            "slow.storageclass.storage.k8s.io/requests.storage",
            "3Gi"
        )),
        [""; 0]
    );
}

#[test]
fn a_shared_claim_is_held_against_its_access_mode() {
    let web = web().under(
        TEMPLATE,
        "volumes",
        json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]),
    );
    let with = |web: &Value, mode| [web.clone(), autoscaler(), claim(ID, "data", mode)];
    assert_alarm(&with(&web, "ReadWriteOncePod"), "1 of its 10 pods");
    assert_alarm(
        &with(&web, "ReadWriteOnce"),
        "only one node may mount the claim data",
    );
    assert_eq!(alarms(&with(&web, "ReadWriteMany")), [""; 0]);
    let together = web.under(TEMPLATE, "affinity/podAffinity", near("web", HOSTNAME));
    assert_eq!(alarms(&with(&together, "ReadWriteOnce")), [""; 0]);
}

#[test]
fn a_target_out_of_reach_is_found_in_each_form() {
    let limited = web().under(TEMPLATE, "containers/0/resources/limits/cpu", "100m");
    let high = autoscaler().with("/spec/metrics", cpu_target(120));
    let average = json!({"type": "AverageValue", "averageValue": "150m"});
    let trigger =
        json!([{"type": "cpu", "metricType": "Utilization", "metadata": {"value": "120"}}]);
    let keda = scaled_object(ID)
        .with("/spec/scaleTargetRef", to_deployment("web"))
        .with("/spec/minReplicaCount", 1)
        .with("/spec/triggers", trigger);
    let defaults = core(
        ID,
        "LimitRange",
        "sizes",
        json!({"limits": [{"type": "Container", "default": {"cpu": "100m"}}]}),
    );
    for documents in [
        vec![limited.clone(), high.clone()],
        vec![
            limited.clone(),
            autoscaler().with("/spec/metrics/0/resource/target", average),
        ],
        vec![limited.clone(), keda],
        vec![web(), high.clone(), defaults],
    ] {
        assert_alarm(&documents, "threshold-out-of-reach");
    }
    let backlog = json!({"type": "External", "external": {"metric": {"name": "backlog"}, "target": {"type": "Value", "value": 5}}});
    let unlimited = limited.clone().under(
        TEMPLATE,
        "containers/-",
        container("proxy", json!({"cpu": "10m"})),
    );
    for documents in [
        [web(), high.clone()],
        [unlimited, high.clone()],
        [limited, high.with("/spec/metrics/-", backlog)],
    ] {
        assert_eq!(alarms(&documents), [""; 0]);
    }
}

#[test]
fn a_target_in_the_wrong_unit_gets_the_one_that_was_meant() {
    for (resource, value, help) in [
        ("memory", "500m", Some("write 500Mi")),
        (
            "memory",
            "80",
            Some("write 80Mi, or averageUtilization: 80"),
        ),
        ("memory", "500Mi", None),
        ("cpu", "500", Some("write 500m")),
        ("cpu", "500Mi", Some("write 500m")),
        ("cpu", "2", None),
    ] {
        let metric =
            json!({"name": resource, "target": {"type": "AverageValue", "averageValue": value}});
        let found = check(
            &[web(), autoscaler().with("/spec/metrics/0/resource", metric)],
            "",
        )
        .findings("threshold-in-wrong-unit");
        assert_eq!(
            found
                .first()
                .map(|it| text(&it["help"]).starts_with(help.unwrap())),
            help.map(|_| true),
            "{value}: {found:?}"
        );
    }
}

/// Each change as "ASPECT: BEFORE -> AFTER".
fn changes(before: &[Value], after: &[Value]) -> Vec<String> {
    let tree = Tree::new()
        .with("old/a.yaml", stream(before))
        .with("new/b.yaml", stream(after));
    let found = tree.run("diff old new -o json").exits(0).list("consumers");
    for side in ["old", "new"] {
        tree.write(
            &format!("{side}.json"),
            tree.run(&format!("check {side} -o json")).out,
        );
    }
    assert_eq!(
        tree.run("diff old.json new.json -o json").list("consumers"),
        found
    );
    let line = |it: &Value| {
        format!(
            "{}: {} -> {}",
            text(&it["aspect"]),
            text(&it["before"]),
            text(&it["after"])
        )
    };
    found.iter().map(line).collect()
}

#[test]
fn diff_shows_what_a_change_does_to_each_consumer() {
    let budget = pdb(ID).with(
        "/spec",
        json!({"selector": {"matchLabels": {"app": "web"}}, "minAvailable": 1}),
    );
    let before = [web(), autoscaler(), budget.clone()];
    let after =
        |web: Value, autoscaler: Value| changes(&before, &[web, autoscaler, budget.clone()]);
    assert_eq!(
        after(
            web().under(TEMPLATE, "containers/0/image", "other"),
            autoscaler()
        ),
        [""; 0]
    );
    assert_eq!(
        after(web(), autoscaler().with("/spec/maxReplicas", 3)),
        ["range: 2 to 10 replicas -> 2 to 3 replicas"]
    );
    assert_eq!(
        after(
            web().under(TEMPLATE, "containers/0/resources/requests/cpu", "1"),
            autoscaler()
        ),
        [
            "threshold: grows above 88% (88m a pod), shrinks below 72% (72m a pod) -> grows above 88% (880m a pod), shrinks below 72% (720m a pod)"
        ]
    );
    assert_eq!(
        after(
            web(),
            autoscaler().with("/spec/behavior/scaleUp/selectPolicy", "Disabled")
        ),
        ["scale-up: doubles at each sync -> disabled"]
    );
    assert_eq!(
        after(web(), autoscaler().with("/spec/minReplicas", 1)),
        [
            "range: 2 to 10 replicas -> 1 to 10 replicas",
            "evictions: 1 of 2 pods at once (minAvailable 1) -> 0 of 1 pod at once (minAvailable 1)"
        ]
    );
    assert_eq!(
        changes(&before[..2], &[web()]),
        ["removed: deployment/web: 2 to 10 replicas -> "]
    );
    assert_eq!(
        changes(&[web()], &before[..2]),
        ["added:  -> deployment/web: 2 to 10 replicas"]
    );
    let renamed = autoscaler()
        .with("/metadata/name", "b")
        .with("/spec/maxReplicas", 5);
    assert_eq!(
        after(web(), renamed),
        [
            "replaced: hpa/a -> hpa/b",
            "range: 2 to 10 replicas -> 2 to 5 replicas"
        ]
    );
}

#[test]
fn diff_pairs_environments_by_their_files_and_calls_nothing_removed_that_it_could_not_read() {
    let tree = Tree::new();
    for (path, maximum) in [
        ("old/dev", 3),
        ("old/prod", 30),
        ("new/dev", 3),
        ("new/prod", 4),
    ] {
        tree.write(
            &format!("{path}/web.yaml"),
            stream(&[web(), autoscaler().with("/spec/maxReplicas", maximum)]),
        );
    }
    let ran = tree
        .run("diff old new")
        .exits(0)
        .prints("new/prod/web.yaml")
        .prints("1 change");
    assert!(!ran.out.contains("dev"), "{}", ran.out);
    tree.write(
        "new/prod/web.yaml",
        tree.read("new/prod/web.yaml") + "  - [unclosed\n",
    );
    assert!(!tree.run("diff old new").exits(2).out.contains("removed"));

    // A report of the first release does not say how its consumers were set.
    tree.write(
        "first.json",
        project_file("tests/fixtures/stored/report-1.json"),
    );
    let found = tree
        .run("diff first.json first.json -o json")
        .list("consumers");
    assert_eq!(found, [Value::Null; 0]);
}
