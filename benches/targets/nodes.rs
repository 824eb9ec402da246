//! `why nodes -f` on one List, beside `jq`, and beside a tenth of it.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::measure::{Targets, is_installed, race};
use crate::support::docs::*;
use crate::support::run::Tree;
use crate::support::scalecheck;

const PODS_OF_A_NODE: usize = 30;
const PODS_OF_AN_APP: usize = 10;
const HOSTNAME: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";

/// What a node offers beside the 30 pods of 100m, and whether a pod is as kubectl saves one, or has
/// nothing that is not read.
const SHAPES: [(&str, &str, bool); 3] = [
    ("with room", "4", true),
    ("with full nodes", "3", true),
    ("with bare pods", "4", false),
];

/// A third are spread over zones, and a third keep apart.
fn pod_spec(app: usize, is_whole: bool) -> Value {
    let selector = json!({"matchLabels": {"app": format!("app-{app}")}});
    let spread = json!([{"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}]);
    let apart = json!({"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": HOSTNAME, "labelSelector": selector}]});
    let variables = (0..10).map(|n| json!({"name": format!("SETTING_{n}"), "value": "a value"}));
    let requests = json!({"cpu": "100m", "memory": format!("{}Mi", 64 + app % 40 * 8)});
    let mount = json!([{"mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "name": "kube-api-access", "readOnly": true}]);
    let container = json!({"name": "main", "image": "registry.example.com/shop/app:1.24.3", "resources": {"requests": requests}})
        .with("/env", is_whole.then(|| Value::from_iter(variables)))
        .with("/volumeMounts", is_whole.then_some(mount));
    let tolerations = ["not-ready", "unreachable"].map(|it| {
        json!({"effect": "NoExecute", "key": format!("node.kubernetes.io/{it}"), "operator": "Exists", "tolerationSeconds": 300})
    });
    json!({"containers": [container]})
        .with("/tolerations", is_whole.then(|| json!(tolerations)))
        .with(
            "/topologySpreadConstraints",
            (app % 3 == 1).then_some(spread),
        )
        .with(
            "/affinity",
            (app % 3 == 2).then(|| json!({"podAntiAffinity": apart})),
        )
}

fn app(number: usize, nodes: usize, is_whole: bool) -> Vec<Value> {
    let (name, namespace) = (format!("app-{number}"), format!("team-{}", number / 20));
    let (revision, spec) = (format!("{name}-7c9d8f6b5"), pod_spec(number, is_whole));
    let owner = |kind, name: &str| owned_by(to_deployment(name).with("/kind", kind));
    let workload = deployment(&namespace, &name)
        .with("/spec/replicas", PODS_OF_AN_APP)
        .with("/spec/template/spec", spec.clone());
    let set = workload
        .clone()
        .with("/kind", "ReplicaSet")
        .with("/metadata/name", &*revision)
        .with("/metadata/ownerReferences", owner("Deployment", &name));
    let status = json!({"expectedPods": 10, "currentHealthy": 10, "desiredHealthy": 9, "disruptionsAllowed": 1});
    let pdb = pdb(&namespace)
        .with("/metadata/name", &*name)
        .with("/spec/selector/matchLabels/app", &*name)
        .with("/status", status);
    let pods = (0..PODS_OF_AN_APP).map(|replica| {
        pod(&namespace, 0)
            .with("/metadata/name", format!("{revision}-{replica}"))
            .with(
                "/metadata/labels",
                json!({"app": name, "pod-template-hash": "7c9d8f6b5"}),
            )
            .with("/metadata/ownerReferences", owner("ReplicaSet", &revision))
            .with("/spec", spec.clone())
            .with(
                "/spec/nodeName",
                format!("node-{}", (number * PODS_OF_AN_APP + replica) % nodes),
            )
            .with("/status", running(true, 3500))
    });
    pods.chain([workload, set, pdb]).collect()
}

fn write(path: &Path, nodes: usize, cpu: &str, is_whole: bool) -> std::io::Result<()> {
    let node = |number: usize| {
        let name = format!("node-{number}");
        json!({
            "apiVersion": "v1", "kind": "Node",
            "metadata": {"name": name, "labels": {HOSTNAME: name, ZONE: format!("zone-{}", number % 3)}},
            "status": {"allocatable": {"cpu": cpu, "memory": "32Gi", "pods": "110"}, "conditions": [{"type": "Ready", "status": "True"}]},
        })
    };
    let apps = (0..nodes * PODS_OF_A_NODE / PODS_OF_AN_APP).flat_map(|it| app(it, nodes, is_whole));
    let (mut file, mut before) = (
        BufWriter::new(File::create(path)?),
        "{\"apiVersion\": \"v1\", \"items\": [\n",
    );
    for item in (0..nodes).map(node).chain(apps) {
        let item = item.with("/metadata/uid", "of-the-owner");
        write!(file, "{}{item:#}", std::mem::replace(&mut before, ",\n"))?;
    }
    write!(file, "\n], \"kind\": \"List\"}}\n")?;
    file.flush()
}

pub fn run(targets: &mut Targets) {
    let tree = Tree::new();
    for (shape, cpu, is_whole) in SHAPES {
        let [mut few, mut many] = [100, 1000].map(|nodes| {
            let path = tree.path(&format!("{nodes}.json"));
            write(&path, nodes, cpu, is_whole).unwrap();
            let mut command = scalecheck();
            command.args(["why", "nodes", "-f"]).arg(path);
            command
        });
        let bytes = tree.path("1000.json").metadata().unwrap().len();
        println!("          the List {shape} has {bytes} bytes");
        let [few, own] = race(5, [("100 nodes", &mut few), ("1,000 nodes", &mut many)]);
        let what = format!("`why nodes` on 1,000 nodes {shape}");
        targets.at_most(
            &format!("{what}, times a tenth"),
            own.seconds / few.seconds,
            12.0,
        );
        targets.at_most(&format!("{what}, peak MiB"), own.mebibytes, 500.0);
        if !is_installed("jq") {
            targets.not_run(&what, "jq is not installed");
            continue;
        }
        let mut jq = Command::new("jq");
        jq.arg(".items | length").arg(tree.path("1000.json"));
        let [own, jq] = race(5, [("1,000 nodes", &mut many), ("jq", &mut jq)]);
        targets.at_most(&format!("{what}, times jq"), own.seconds / jq.seconds, 1.0);
    }
}
