//! Drains, Pending pods, and the nodes that an autoscaler adds or keeps.

mod adding;
mod drains;
mod live;
mod random;
mod removing;
mod stage;

use serde_json::{Value, json};

use crate::headroom::{container, core, node};
use crate::support::docs::*;
use crate::support::run::{Ran, text};
use crate::why::dumps::{ID, condition, saved};

fn ready_node(name: &str, zone: &str, cpu: &str) -> Value {
    let ready = condition("Ready", "True", "KubeletReady", "");
    node(name, zone, cpu).with("/status/conditions", json!([ready]))
}

fn requesting(cpu: &str) -> Value {
    json!({"containers": [container("main", json!({"cpu": cpu}))]})
}

/// The ready pods of a Deployment, one on each of these nodes.
fn replicas(app: &str, spec: &Value, nodes: &[&str]) -> Vec<Value> {
    let owner = to_deployment(&format!("{app}-x1")).with("/kind", "ReplicaSet");
    let pod = |(number, node): (usize, &&str)| {
        core(ID, "Pod", &format!("{app}-{number}"), spec.clone())
            .with(
                "/metadata/labels",
                json!({"app": app, "pod-template-hash": "x1"}),
            )
            .with("/metadata/ownerReferences", owned_by(owner.clone()))
            .with("/spec/nodeName", *node)
            .with("/status", running(true, 3500))
    };
    nodes.iter().enumerate().map(pod).collect()
}

/// A PDB over so many healthy pods, which lets some go.
fn budget(app: &str, pods: i64, allowed: i64) -> Value {
    let status = json!({"expectedPods": pods, "currentHealthy": pods, "desiredHealthy": pods - allowed, "disruptionsAllowed": allowed});
    pdb(ID)
        .with("/metadata/name", app)
        .with("/spec/selector/matchLabels/app", app)
        .with("/spec/maxUnavailable", allowed)
        .with("/status", status)
}

/// The nodes a, b and c of 2 CPUs, each in a zone of its name, in a dump that has every namespace.
fn cluster(parts: &[Vec<Value>]) -> Vec<Value> {
    let nodes = ["a", "b", "c"].map(|it| ready_node(it, it, "2"));
    let agents = ["a", "b", "c"].map(|node| {
        core(
            "kube-system",
            "Pod",
            &format!("proxy-{node}"),
            requesting("0"),
        )
        .with(
            "/metadata/ownerReferences",
            owned_by(to_deployment("proxy").with("/kind", "DaemonSet")),
        )
        .with("/spec/nodeName", node)
        .with("/status", running(true, 3500))
    });
    let budgets = ["x", "y"].map(|it| pdb(it).with("/metadata/name", "unrelated"));
    let all = nodes
        .into_iter()
        .chain(agents)
        .chain(budgets)
        .chain(parts.concat());
    all.map(saved).collect()
}

/// The status ConfigMap of the cluster autoscaler. Each group has a name, its target and its
/// maximum, and what it does.
fn scaler_status(groups: &[(&str, i64, i64, &str)]) -> Value {
    let groups = groups.iter().map(|(name, target, most, status)| {
        let backoff = json!({"errorCode": "QUOTA_EXCEEDED", "errorMessage": "no more CPUs in the region"});
        json!({"name": name, "health": {"status": "Healthy", "cloudProviderTarget": target, "minSize": 1, "maxSize": most}, "scaleUp": {"status": status}})
            .with("/scaleUp/backoffInfo", (*status == "Backoff").then_some(backoff))
    });
    let status = json!({"autoscalerStatus": "Running", "clusterWide": {"health": {"status": "Healthy"}}, "nodeGroups": Vec::from_iter(groups)});
    core(
        "kube-system",
        "ConfigMap",
        "cluster-autoscaler-status",
        Value::Null,
    )
    .with("/spec", Value::Null)
    .with("/data/status", serde_saphyr::to_string(&status).unwrap())
}

/// A NodePool that is ready, and has 6 CPUs of this limit.
fn pool(limit: i64) -> Value {
    json!({
        "apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "general"},
        "spec": {"limits": {"cpu": limit}},
        "status": {"resources": {"cpu": "6", "nodes": "3"}, "conditions": [condition("Ready", "True", "Ready", "")]},
    })
}

/// It puts every node into that pool.
fn pooled(documents: Vec<Value>) -> Vec<Value> {
    let label = |it: Value| match it["kind"] == "Node" {
        true => it.with("/metadata/labels/karpenter.sh~1nodepool", "general"),
        false => it,
    };
    documents.into_iter().map(label).collect()
}

fn event(source: &str, about: &Value, reason: &str, message: &str) -> Value {
    let (name, namespace) = (&about["metadata"]["name"], &about["metadata"]["namespace"]);
    let is_warning = [
        "FailedScheduling",
        "FailedDraining",
        "InsufficientCapacityError",
    ]
    .contains(&reason);
    json!({
        "apiVersion": "v1", "kind": "Event", "source": {"component": source},
        "metadata": {"name": format!("{}.{}", text(name), reason.to_lowercase()), "namespace": namespace.as_str().unwrap_or("default")},
        "involvedObject": {"kind": about["kind"], "name": name, "namespace": namespace},
        "type": if is_warning { "Warning" } else { "Normal" },
        "reason": reason, "message": message, "lastTimestamp": ago(60),
    })
}

/// The names of the subjects in a list of the answer.
fn names(answer: &Value, key: &str) -> Vec<String> {
    let all = answer[key].as_array().unwrap().iter();
    all.map(|it| text(&it["name"]).to_owned()).collect()
}

#[track_caller]
fn first_fix(ran: &Ran) -> String {
    let fix = &ran.json()["mends"][0]["help"];
    fix.as_str()
        .unwrap_or_else(|| panic!("no fix in {}", ran.out))
        .to_owned()
}
