//! How far a count can go, what moves it, and what more load makes of it.

mod copies;
mod dumps;
mod files;
mod metrics;
mod random;
mod scheduled;
pub mod scheduler;
mod thresholds;

use serde_json::{Value, json};

use crate::support::docs::With;

pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";

pub fn node(name: &str, zone: &str, cpu: &str) -> Value {
    let room = json!({"cpu": cpu, "memory": "16Gi", "pods": "110"});
    json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": name, "labels": {HOSTNAME: name, ZONE: zone}},
        "status": {"allocatable": room, "capacity": room},
    })
}

pub fn core(namespace: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec})
}

pub fn quota(namespace: &str, hard: Value) -> Value {
    core(namespace, "ResourceQuota", "team", json!({"hard": hard}))
}

pub fn claim(namespace: &str, name: &str, mode: &str) -> Value {
    let spec = json!({"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}});
    core(namespace, "PersistentVolumeClaim", name, spec)
}

/// A claim and the volume that it is bound to, which only the nodes of one zone reach.
pub fn bound_claim(namespace: &str, name: &str, mode: &str, zone: &str) -> [Value; 2] {
    let volume = format!("{namespace}-{name}");
    let term = json!({"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]});
    let spec = json!({
        "capacity": {"storage": "1Gi"}, "accessModes": [mode],
        "csi": {"driver": "disks.example.com", "volumeHandle": volume},
        "claimRef": {"namespace": namespace, "name": name},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
    });
    [
        json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": volume}, "spec": spec}),
        claim(namespace, name, mode)
            .with("/spec/volumeName", volume)
            .with(
                "/metadata/annotations",
                json!({"pv.kubernetes.io/bind-completed": "yes"}),
            )
            .with("/status/phase", "Bound"),
    ]
}

pub fn container(name: &str, requests: Value) -> Value {
    json!({"name": name, "image": "none", "resources": {"requests": requests}})
}

/// An affinity or anti-affinity with one term.
pub fn near(app: &str, key: &str) -> Value {
    let term = json!({"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key});
    json!({"requiredDuringSchedulingIgnoredDuringExecution": [term]})
}

pub fn spread(app: &str, key: &str, skew: i64) -> Value {
    json!({"maxSkew": skew, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchLabels": {"app": app}}})
}

fn cpu_target(percent: i64) -> Value {
    let target = json!({"type": "Utilization", "averageUtilization": percent});
    json!([{"type": "Resource", "resource": {"name": "cpu", "target": target}}])
}
