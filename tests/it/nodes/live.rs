//! Single cases on the real control plane, with `kubectl drain` as the judge.

use jiff::Timestamp;
use k8s_openapi::ByteString;
use serde_json::{Value, json};

use super::stage::{Stage, pods};
use super::{event, first_fix, names, pool, ready_node, requesting, scaler_status};
use crate::headroom::scheduler::{PLANE, delete};
use crate::headroom::{ZONE, bound_claim, core, quota};
use crate::support::cluster::{address, rule};
use crate::support::docs::*;
use crate::support::plane::wait_for;
use crate::support::run::{Ran, Run, Tree, text};
use crate::support::{scalecheck, tls};
use crate::why::incidents::verdict;

fn nodes(id: &str) -> Vec<Value> {
    Vec::from(["a", "b"].map(|zone| ready_node(&format!("{id}-{zone}"), zone, "2")))
}

fn web(id: &str, count: i64, spec: Value) -> Value {
    let spec = spec.with("/terminationGracePeriodSeconds", 0);
    deployment(id, "web")
        .with("/spec/replicas", count)
        .with("/spec/template/spec", spec)
}

fn one_at_a_time(id: &str) -> Value {
    pdb(id).with("/spec/selector/matchLabels/app", "web")
}

/// With two replicas on the first node, before the second is there.
fn stage(id: &str, spec: Value) -> Stage {
    let [first, second] = <[Value; 2]>::try_from(nodes(id)).unwrap();
    let mut stage = Stage::with(&[first, web(id, 2, spec)]);
    stage.add(&[second]);
    stage
}

fn kubectl_drain(node: &str, flags: &str) -> Ran {
    PLANE
        .kubectl()
        .run(&format!("drain {node} --timeout=2s {flags}"))
}

/// The answer, which a saved file gives too.
#[track_caller]
fn ask(stage: &Stage, arguments: &str, expected: &str) -> Ran {
    let tree = Tree::new();
    let ran = stage.why(&format!(
        "{arguments} -o json --save {}",
        tree.path("saved.json").display()
    ));
    assert_eq!(verdict(&ran.json()).trim_end(), expected, "{}", ran.out);
    let again = tree.run("why -f saved.json -o json").json();
    for key in [
        "state",
        "answer",
        "keptBy",
        "ruledOut",
        "blockers",
        "notChecked",
    ] {
        assert_eq!(again[key], ran.json()[key]);
    }
    ran
}

#[test]
fn a_dead_node_and_a_finalizer_hold_kubectl_drain() {
    let id = "held";
    let mut stage = stage(id, requesting("100m"));
    let pod = |name, node| {
        core(id, "Pod", name, requesting("0"))
            .with("/spec/nodeName", node)
            .with("/spec/terminationGracePeriodSeconds", 1)
    };
    let kept = pod("kept", "held-a").with("/metadata/finalizers", json!(["example.com/hold"]));
    stage.add(&[kept.clone(), pod("orphaned", "held-b")]);
    ask(&stage, "node/held-a", "limited drain-causes-outage");
    delete(&address(&kept));
    let saved = PLANE.kubectl().run("get nodes,pods -A -o json").out;
    let ran = scalecheck().feed("why node/held-a -f -", saved);
    ran.exits(1)
        .prints("the finalizer example.com/hold holds it");
    kubectl_drain("held-a", "--force")
        .exits(1)
        .complains("\"kept\"");

    let silent = json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}});
    PLANE.merge("/api/v1/nodes/held-b/status", silent);
    let ran = ask(&stage, "node/held-b", "failing node-not-ready");
    // Those with no grace period go without a kubelet.
    let stuck = ran
        .list("evictions")
        .into_iter()
        .filter(|it| it["outcome"] == "stuck");
    assert_eq!(
        Vec::from_iter(stuck.map(|it| it["pod"]["name"].clone())),
        ["orphaned"]
    );
    kubectl_drain("held-b", "--force")
        .exits(1)
        .complains("\"orphaned\"");
    kubectl_drain("held-b", "--force --skip-wait-for-delete-timeout=1").exits(0);
}

#[test]
fn a_quota_that_was_lowered_refuses_the_replacement() {
    let id = "overdrawn";
    let mut stage = stage(id, requesting("100m"));
    stage.add(&[one_at_a_time(id)]);
    ask(&stage, "node/overdrawn-a", "limited");
    stage.add(&[quota(id, json!({"pods": "1"}))]);
    ask(&stage, "node/overdrawn-a", "failing pod-not-replaced").prints("is overdrawn on pods");
    assert!(stage.drain("overdrawn-a").hangs);
}

#[test]
fn a_webhook_that_is_down_or_refuses_is_found_and_a_probe_evicts_nothing() {
    let id = "hooked";
    let mut stage = stage(id, requesting("100m"));
    stage.add(&[one_at_a_time(id)]);
    let fleeting =
        core(id, "Pod", "old-webhook", requesting("0")).with("/spec/nodeName", "hooked-a");
    let (port, certificate) = tls::serve(move |request, review| {
        let (asked, allowed) = (&review.unwrap()["request"], request.contains("/allow"));
        if asked["name"] == "old-webhook" {
            delete(&format!("/api/v1/namespaces/{id}/pods/old-webhook"));
        }
        let response = json!({"uid": asked["uid"], "allowed": allowed, "status": {"code": 429, "message": "it is the leader"}});
        (
            200,
            json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}),
        )
    });
    let served = |path| json!({"url": format!("https://127.0.0.1:{port}/{path}"), "caBundle": ByteString(certificate.clone().into())});
    let hook = |client: Value| {
        let rules = json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods/eviction"]}]);
        json!({"name": "drains.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None", "rules": rules, "clientConfig": client})
    };
    let gone = || hook(json!({"service": {"namespace": id, "name": "gone"}}));
    let configuration = json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "metadata": {"name": id}});
    stage.add(std::slice::from_ref(&configuration));
    let before = pods();
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": before[0]["metadata"]["name"]}});
    let dry_run = address(&before[0]) + "/eviction?dryRun=All";
    let (refused, labelled) = (
        "failing eviction-refused",
        json!({"matchLabels": {"app": "web"}}),
    );
    // The code changes each time, which shows that the server has the new webhooks.
    let enforce = |hooks: Value, code| {
        let patch = json!({"webhooks": hooks});
        assert_eq!(PLANE.merge(&address(&configuration), patch).0, 200);
        wait_for("the webhooks to be in force", || {
            let answer = PLANE.request("POST", &dry_run, "application/json", Some(&eviction));
            (answer.0 == code).then_some(())
        });
    };
    let own = |kind: &str, spec: Value| {
        configuration
            .clone()
            .with("/kind", kind)
            .with("/spec", spec)
    };
    let policy = [
        own(
            "ValidatingAdmissionPolicy",
            json!({"matchConstraints": {"resourceRules": gone()["rules"]}, "validations": [{"expression": "false"}]}),
        ),
        own(
            "ValidatingAdmissionPolicyBinding",
            json!({"policyName": id, "validationActions": ["Deny"]}),
        ),
    ];
    PLANE.install(&policy);
    enforce(json!([]), 422);
    ask(&stage, "node/hooked-a --probe", refused)
        .prints("ValidatingAdmissionPolicy/hooked refuses");
    policy.iter().for_each(|it| delete(&address(it)));
    let second = hook(served("refuse")).with("/name", "more.drains.example.com");
    enforce(json!([hook(served("allow")), second]), 429);
    ask(&stage, "node/hooked-a --probe", refused).prints("the webhook more.drains.example.com of");
    for (hook, code, read, probed) in [
        (gone(), 500, refused, refused),
        (
            gone().with("/failurePolicy", "Ignore"),
            201,
            "limited",
            "limited",
        ),
        (hook(served("refuse")), 429, "unknown", refused),
        (
            gone().with("/objectSelector", labelled.clone()),
            201,
            "limited",
            "limited",
        ),
        (
            gone().with("/rules/0/resources", json!(["pods/*"])).with(
                "/objectSelector/matchExpressions",
                json!([{"key": "app", "operator": "DoesNotExist"}]),
            ),
            500,
            refused,
            refused,
        ),
        (
            gone().with("/namespaceSelector", labelled),
            201,
            "limited",
            "limited",
        ),
        (
            gone().with(
                "/matchConditions",
                json!([{"name": "all", "expression": "true"}]),
            ),
            500,
            "unknown",
            refused,
        ),
        (hook(served("allow")), 201, "unknown", "limited"),
    ] {
        enforce(json!([hook]), code);
        ask(&stage, "node/hooked-a", read);
        ask(&stage, "node/hooked-a --probe", probed);
    }
    ask(&stage, "nodes --probe", "limited");
    // It goes between the list and its dry run, and its name is then in the server's answer.
    PLANE.install(&[fleeting]);
    let ran = stage.why("node/hooked-a --probe -o json");
    assert_eq!(verdict(&ran.json()), "limited drain-causes-outage");
    assert_eq!(pods(), before);
    assert_eq!(
        PLANE.stored(&one_at_a_time(id))["status"]["disruptionsAllowed"],
        1
    );

    let role =
        |flag| parse(&PLANE.scalecheck().run(&format!("role {flag}")).out)[0]["rules"].clone();
    PLANE.grant("reader", role(""));
    PLANE.grant("prober", role("--probe"));
    ask(
        &stage,
        "nodes -l kubernetes.io/hostname=hooked-a --probe --as reader",
        "unknown",
    )
    .prints("the right to create pods/eviction");
    assert!(
        ask(&stage, "node/hooked-a --probe --as prober", "limited")
            .list("notChecked")
            .is_empty()
    );
    PLANE.grant(
        "old-reader",
        json!([
            rule("", &["nodes"], &["get"]),
            rule(
                "*",
                &["pods", "poddisruptionbudgets", "replicasets", "deployments"],
                &["get", "list"]
            )
        ]),
    );
    ask(&stage, "node/hooked-a --as old-reader", "unknown")
        .exits(2)
        .complains("the right to list nodes");
    delete(&address(&configuration));
}

#[test]
fn a_pending_pod_is_told_what_rules_out_each_node_and_what_the_autoscalers_say() {
    let id = "waiting";
    let node = |name: &str, zone, cpu| {
        ready_node(&format!("{id}-{name}"), zone, cpu).with("/metadata/labels/pool", "fast")
    };
    let taints = json!([{"key": "reserved", "value": "batch", "effect": "NoSchedule"}]);
    let nodes = [
        node("small", "a", "500m"),
        node("tainted", "a", "2").with("/spec/taints", taints),
        node("distant", "b", "2"),
        node("slow", "a", "2").with("/metadata/labels/pool", "general"),
    ];
    let spec = requesting("1").with("/nodeSelector/pool", "fast").with(
        "/volumes",
        json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]),
    );
    let mut stage = Stage::with(
        &[
            &nodes[..],
            &bound_claim(id, "data", "ReadWriteMany", "a"),
            &[web(id, 1, spec)],
        ]
        .concat(),
    );
    let kind = |kind| add_on("karpenter.sh", "v1", kind).with("/spec/scope", "Cluster");
    stage.add(&[
        kind("NodePool"),
        kind("NodeClaim"),
        pool(6),
        scaler_status(&[("small", 3, 3, "NoActivity")]),
    ]);

    let pod = pods().remove(0);
    let said = [
        event(
            "cluster-autoscaler",
            &pod,
            "NotTriggerScaleUp",
            "pod didn't trigger scale-up: 1 max node group size reached",
        ),
        event(
            "karpenter",
            &pod,
            "FailedScheduling",
            "Failed to schedule pod, all available instance types exceed limits for nodepool",
        ),
        event(
            "karpenter",
            &nodes[3],
            "DisruptionBlocked",
            "Node is nominated for a pending pod",
        ),
    ];
    PLANE.install(&said);
    let long_ago = json!([{"type": "PodScheduled", "lastTransitionTime": ago(600)}]);
    PLANE.request(
        "PATCH",
        &(address(&pod) + "/status"),
        "application/strategic-merge-patch+json",
        Some(&json!({"status": {"conditions": long_ago}})),
    );
    for subject in [
        format!("pod/{}", text(&pod["metadata"]["name"])),
        "deployment/web".to_owned(),
    ] {
        let ran = ask(
            &stage,
            &format!("{subject} -n {id}"),
            "failing pods-not-arriving",
        )
        .prints("1 max node group size reached")
        .prints("NodePool/general has cpu 6 of 6");
        assert!(
            !ran.out.contains("preemption") && first_fix(&ran).contains("spec.limits.cpu"),
            "{}",
            ran.out
        );
        let reasons = ran.list("ruledOut").into_iter();
        let reasons =
            reasons.map(|it| format!("{} {}", text(&it["nodes"][0]), text(&it["reason"])));
        assert_eq!(
            Vec::from_iter(reasons),
            [
                "waiting-small has too little CPU (500m free, and it requests 1)".to_owned(),
                "waiting-tainted has the taint reserved=batch:NoSchedule".to_owned(),
                format!("waiting-distant cannot reach the volume of data, which needs {ZONE}=a"),
                "waiting-slow does not match pool=fast".to_owned(),
            ]
        );
    }
    PLANE.merge(
        &address(&nodes[3]),
        json!({"metadata": {"labels": {"karpenter.sh/nodepool": "general"}}}),
    );
    let ran = ask(&stage, "node/waiting-slow", "ok").prints("nominated for a pending pod");
    assert!(names(&ran.json(), "leftShort").is_empty());
    ask(&stage, "nodepool/general", "limited node-pool-blocked")
        .prints("of waiting-slow it says DisruptionBlocked");
    // The one began within the last hour, and the other was last due half a day ago.
    let hour = Timestamp::now().as_second() / 3600;
    let budget = |ago: i64| json!({"nodes": "0", "schedule": format!("0 {} * * *", (hour - ago) % 24), "duration": format!("{}h", 3 + ago / 12)});
    PLANE.merge(
        &address(&pool(6)),
        json!({"spec": {"disruption": {"budgets": [budget(0), budget(12)]}}}),
    );
    let ran = ask(&stage, "node/waiting-slow", "ok").prints("allows no disruption just now");
    assert!(
        ran.out.contains("for 3h") && !ran.out.contains("for 4h"),
        "{}",
        ran.out
    );

    said.iter().for_each(|it| delete(&address(it)));
    ["NodePool", "NodeClaim"]
        .into_iter()
        .for_each(|it| delete(&address(&kind(it))));
    wait_for("Karpenter's group to go", || {
        (!PLANE
            .kubectl()
            .run("api-versions")
            .out
            .contains("karpenter"))
        .then_some(())
    });
}
