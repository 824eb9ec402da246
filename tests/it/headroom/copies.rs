//! `lab up --from`, and `--load` against the real HPA controller in such a lab.

use serde_json::{Value, json};

use super::dumps::{cluster, requesting, service};
use super::{bound_claim, container, core, cpu_target, node};
use crate::lab::Lab;
use crate::support::docs::*;
use crate::support::plane::wait_for;
use crate::support::random::{self, Random};
use crate::support::run::{Ran, Run, Tree, text};
use crate::support::scalecheck;
use crate::why::dumps::{ID, healthy, saved};

fn up(lab: &Lab, documents: &[Value]) -> Ran {
    lab.command(&["up", "--from", "-"])
        .feed("", stream(documents))
        .exits(0)
}

fn why(lab: &Lab, arguments: &str) -> Ran {
    scalecheck()
        .env("KUBECONFIG", lab.kubeconfig())
        .run(&format!("why {arguments}"))
}

fn items(lab: &Lab, kinds: &str) -> Vec<Value> {
    let list: Value =
        serde_json::from_str(&lab.kubectl(&format!("get {kinds} -A -o json"))).unwrap();
    list["items"].as_array().unwrap().clone()
}

#[test]
fn a_copy_has_the_pods_where_they_were_calls_no_other_host_and_can_be_drained() {
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}, {"name": "key", "secret": {"secretName": "key"}}]);
    let mut web = service("web", requesting("500m").with("/volumes", volumes));
    for pod in &mut web[2..] {
        let injected = container("mesh", json!({"cpu": "500m"}))
            .with("/env", json!([{"name": "TOKEN", "value": "hunter2"}]))
            .with("/securityContext/privileged", true);
        *pod = pod
            .take()
            .with("/spec/containers/-", injected)
            .with("/spec/priorityClassName", "gold")
            .with("/spec/priority", 0);
    }
    let [volume, claim] = bound_claim(ID, "data", "ReadWriteMany", "a");
    let zones = "/spec/nodeAffinity/required/nodeSelectorTerms/0/matchExpressions/0/values";
    let hook = json!({"name": "mesh.example.com", "clientConfig": {"url": "https://127.0.0.1:1/"}, "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}]});
    let [crd, shard, ..] = healthy();
    let others = vec![
        volume.with(zones, json!(["a", "b"])),
        claim,
        pdb(ID).with("/spec/selector/matchLabels/app", "web"),
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration", "metadata": {"name": "mesh"}, "webhooks": [hook]}),
        crd.with("/spec/conversion", json!({"strategy": "Webhook", "webhook": {"clientConfig": {"url": "https://127.0.0.1:1/"}}})),
        shard,
        core(ID, "LimitRange", "odd", json!({"limits": [{"type": "Nothing"}]})),
    ];
    let mut documents = cluster("3", &[web, others]);
    documents[0]["status"]["addresses"] = json!([{"type": "InternalIP", "address": "127.0.0.9"}]);

    let lab = Lab::new();
    up(&lab, &documents)
        .complains("3 nodes, 1 workload, 1 CRD, 3 pods, 1 quota, 1 HPA, 1 PDB")
        .complains("so that nothing calls another host: MutatingWebhookConfiguration (1), the nodes' addresses")
        .complains("LimitRange/odd in saved is left out");
    let all = items(
        &lab,
        "nodes,pods,deployments,crds,shards,mutatingwebhookconfigurations",
    );
    let whole = json!(all).to_string();
    assert!(
        !["hunter2", "127.0.0.9", "127.0.0.1:1/"]
            .iter()
            .any(|it| whole.contains(it))
            && whole.contains("\"Shard\"")
    );
    let places = || {
        let pods = items(&lab, "pods -l app=web")
            .into_iter()
            .filter(|it| it["status"]["phase"] == "Running");
        Vec::from_iter(pods.map(|it| text(&it["spec"]["nodeName"]).to_owned()))
    };
    assert_eq!(places(), ["node-0", "node-1"]);
    lab.command(&["up", "--from", "-"])
        .feed("", stream(&documents))
        .exits(2)
        .complains("a lab is up already");

    // New pods have the sidecar too, and the volume keeps them from the third node.
    let tree = Tree::new();
    let file = tree.path("saved.json");
    let answer = wait_for("the HPA to sync", || {
        let answer = why(
            &lab,
            &format!("hpa/web -n {ID} -o json --save {}", file.display()),
        )
        .json();
        (answer["state"] == "limited").then_some(answer)
    });
    assert_eq!(
        [&answer["headroom"]["least"], &answer["headroom"]["most"]],
        [6, 6]
    );
    lab.kubectl("drain node-1 --timeout=150s");
    wait_for("the replacement", || {
        (places() == ["node-0", "node-0"]).then_some(())
    });

    // The file of `why --save` does as well.
    drop(lab);
    let lab = Lab::new();
    let ran = lab
        .command(&["up", "--from"])
        .arg(&file)
        .run("")
        .exits(0)
        .complains("3 nodes, 1 workload, 3 pods");
    assert!(!ran.err.contains("is left out"), "{}", ran.err);
    assert_eq!(
        why(&lab, &format!("hpa/web -n {ID} -o json")).json()["headroom"],
        answer["headroom"]
    );
}

#[test]
fn a_dump_that_cannot_be_copied_starts_nothing() {
    let lab = Lab::new();
    for (dump, complaint) in [
        ("kind: [unclosed\n", ":1:"),
        (
            "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n",
            "no node, workload",
        ),
    ] {
        lab.command(&["up", "--from", "-"])
            .feed("", dump)
            .exits(2)
            .complains(complaint)
            .prints("the-lab-did-not-start");
    }
    lab.command(&["up", "--from", "no-such-file.yaml"])
        .run("")
        .exits(2)
        .complains("no-such-file.yaml");
    assert!(!lab.folder().exists());
}

/// A workload, and an HPA whose one rate policy, if it has one, has this period.
fn random_service(random: &mut Random, name: &str, period: i64) -> [Value; 2] {
    let (count, target) = (random.within(1..=3), random.one_of(&[50, 60, 80]));
    let backlog = json!([{"type": "External", "external": {"metric": {"name": "backlog"}, "target": {"type": "AverageValue", "averageValue": target.to_string()}}}]);
    let policy = random.one_of(&[("Pods", 3), ("Pods", 4), ("Percent", 100), ("Percent", 150)]);
    let behavior = json!({"scaleUp": {"policies": [{"type": policy.0, "value": policy.1, "periodSeconds": period}]}});
    let autoscaler = hpa(name)
        .with("/spec/scaleTargetRef", to_deployment("web"))
        .with("/spec/minReplicas", count)
        .with("/spec/maxReplicas", random.one_of(&[count + 3, 20, 20]))
        .with(
            "/spec/metrics",
            if random.one_in(3) {
                backlog
            } else {
                cpu_target(target)
            },
        )
        .with("/spec/behavior", (!random.one_in(3)).then_some(behavior));
    [
        deployment(name, "web")
            .with("/spec/replicas", count)
            .with("/spec/template/spec", requesting("600m")),
        autoscaler,
    ]
}

#[test]
fn under_load_the_controller_takes_the_steps_that_were_foreseen() {
    const PERIOD: i64 = 15;
    let mut random = Random::seeded();
    for (batch, load) in
        (0..random::cases(10).div_ceil(10)).zip(["3x", "2.5x", "4x", "1.3x"].into_iter().cycle())
    {
        let names = Vec::from_iter((0..10).map(|it| format!("load-{batch}-{it}")));
        let mut documents = vec![saved(
            node("large", "a", "1000").with("/status/allocatable/pods", "1000"),
        )];
        documents.extend(
            names
                .iter()
                .flat_map(|name| random_service(&mut random, name, PERIOD)),
        );
        let lab = Lab::new();
        up(&lab, &documents);
        let rows = wait_for("each HPA to be at rest", || {
            let rows = why(&lab, "hpa -A -o json").list("consumers");
            rows.iter()
                .all(|it| it["state"] == "ok")
                .then(|| why(&lab, &format!("hpa -A --load {load} -o json")).list("consumers"))
        });
        let generations = items(&lab, "deployments");
        lab.ok(&["load", load]);

        let foreseen = |workload: &Value| {
            let row = rows
                .iter()
                .find(|it| it["subject"]["namespace"] == workload["metadata"]["namespace"]);
            row.unwrap()["load"].clone()
        };
        let workloads = wait_for("each HPA to come to rest", || {
            let is_there = |it: &Value| {
                it["status"]["readyReplicas"].as_i64() >= foreseen(it)["reaches"].as_i64()
            };
            let is_at_rest = || {
                why(&lab, "hpa -A -o json")
                    .list("consumers")
                    .iter()
                    .all(|it| it["state"] == "ok" || it["cause"] == "held-at-limit")
            };
            (items(&lab, "deployments").iter().all(is_there) && is_at_rest())
                .then(|| items(&lab, "deployments"))
        });
        for (before, after) in generations.iter().zip(&workloads) {
            // The lab syncs each second. At the usual pace each step would take one period.
            let steps = after["metadata"]["generation"].as_i64().unwrap()
                - before["metadata"]["generation"].as_i64().unwrap();
            let forecast = foreseen(after);
            println!(
                "{}: {} in {steps} steps; {forecast}",
                after["metadata"]["namespace"], after["spec"]["replicas"]
            );
            assert_eq!(
                [&after["spec"]["replicas"], &json!(steps * PERIOD)],
                [&forecast["reaches"], &forecast["seconds"]],
                "{}",
                after["metadata"]["namespace"]
            );
        }
    }
}
