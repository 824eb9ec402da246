//! `why -f` on one PDB over many owners, and on the largest cluster that Kubernetes supports.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::measure::{Targets, race};
use crate::support::docs::*;
use crate::support::run::{Run, Tree};

const APPS: usize = 15_000;
const PODS_OF_AN_APP: usize = 10;
const REVISIONS_OF_AN_APP: usize = 3;
const APPS_OF_A_NAMESPACE: usize = 20;
const NODES: usize = 5000;

/// Each object is written from one text, in which these words are filled in.
const NAMESPACE: &str = "team-NAMESPACE";
const APP: &str = "checkout-service-APP";
const REVISION: &str = "checkout-service-APP-7c9d8f6b5REVISION";
const POD: &str = "checkout-service-APP-7c9d8f6b50-x7k2NUMBER";

fn labels() -> Value {
    json!({
        "app": APP, "app.kubernetes.io/instance": APP, "app.kubernetes.io/name": "checkout-service",
        "app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/version": "1.24.3",
        "pod-template-hash": "7c9d8f6b5REVISION",
    })
}

fn pod_spec() -> Value {
    let variables = (0..27).map(|n| json!({"name": format!("SETTING_{n}"), "value": "a value"}));
    let container = |name| {
        json!({
            "name": name, "image": "registry.example.com/shop/checkout-service:1.24.3",
            "env": Vec::from_iter(variables.clone()),
            "resources": {"requests": {"cpu": "100m", "memory": "256Mi"}},
        })
    };
    json!({"containers": [container("main"), container("proxy")]})
}

/// The `fieldsV1` of a manager that owns all of a value.
fn fields_of(value: &Value) -> Value {
    let key = |item: &Value| format!("k:{{\"name\":{}}}", item["name"]);
    Value::Object(match value {
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| (format!("f:{name}"), fields_of(value)))
            .collect(),
        Value::Array(items) => items.iter().map(|it| (key(it), fields_of(it))).collect(),
        _ => Default::default(),
    })
}

fn stored(object: Value, name: &str) -> Value {
    let fields = json!({"f:spec": fields_of(&object["spec"])});
    let writer =
        json!({"manager": "helm", "operation": "Update", "time": ago(3600), "fieldsV1": fields});
    object
        .with("/metadata/name", name)
        .with("/metadata/namespace", NAMESPACE)
        .with("/metadata/uid", "0b5c3c0e-6f0a-4a53-9d0e-2f1f6f1c7a11")
        .with("/metadata/resourceVersion", "123456789")
        .with("/metadata/managedFields", json!([writer]))
}

/// Each type of object, with how many of it an app has.
fn objects() -> [(Value, usize); 6] {
    let owner = |kind, name| owned_by(to_deployment(name).with("/kind", kind));
    let workload = deployment(NAMESPACE, APP)
        .with("/spec/replicas", PODS_OF_AN_APP)
        .with("/spec/template/metadata/labels", labels())
        .with("/spec/template/spec", pod_spec());
    let revision = workload
        .clone()
        .with("/kind", "ReplicaSet")
        .with("/metadata/ownerReferences", owner("Deployment", APP));
    let pod = pod(NAMESPACE, 0)
        .with("/metadata/labels", labels())
        .with(
            "/metadata/ownerReferences",
            owner("ReplicaSet", "checkout-service-APP-7c9d8f6b50"),
        )
        .with("/spec", pod_spec())
        .with("/spec/nodeName", "node-NODE")
        .with("/status", running(true, 3500));
    let budget = json!({"expectedPods": 10, "currentHealthy": 10, "desiredHealthy": 9, "disruptionsAllowed": 1});
    let pdb = pdb(NAMESPACE)
        .with("/spec/selector/matchLabels/app", APP)
        .with("/status", budget);
    let hpa = hpa(NAMESPACE).with("/spec/scaleTargetRef", to_deployment(APP));
    let event = json!({
        "apiVersion": "v1", "kind": "Event", "type": "Normal", "reason": "Scheduled",
        "involvedObject": {"kind": "Pod", "name": POD}, "lastTimestamp": ago(3600),
        "message": format!("Successfully assigned {NAMESPACE}/{POD} to node-NODE"),
    });
    [
        (stored(pod, POD), PODS_OF_AN_APP),
        (stored(revision, REVISION), REVISIONS_OF_AN_APP),
        (stored(workload, APP), 1),
        (stored(pdb, APP), 1),
        (stored(hpa, APP), 1),
        (
            stored(event, &format!("{POD}.17f3a9c2b1d4e5f6")),
            PODS_OF_AN_APP,
        ),
    ]
}

/// How a list is written. As with kubectl, `items` comes before `kind`.
struct Format {
    name: &'static str,
    head: &'static str,
    item: fn(&Value) -> String,
    between: &'static str,
    tail: &'static str,
}

const FORMATS: [Format; 2] = [
    Format {
        name: "JSON",
        head: "{\n  \"apiVersion\": \"v1\",\n  \"items\": [\n",
        item: |object| format!("{object:#}"),
        between: ",\n",
        tail: "\n  ],\n  \"kind\": \"List\"\n}\n",
    },
    Format {
        name: "YAML",
        head: "apiVersion: v1\nitems:\n",
        item: |object| serde_saphyr::to_string(&[object]).unwrap(),
        between: "",
        tail: "kind: List\n",
    },
];

fn write(path: &Path, format: &Format) -> std::io::Result<()> {
    let (mut file, mut before) = (BufWriter::new(File::create(path)?), format.head);
    for number in 0..NODES {
        let node = json!({
            "apiVersion": "v1", "kind": "Node", "metadata": {"name": format!("node-{number}"), "uid": "saved"},
            "status": {"allocatable": {"cpu": "16", "memory": "64Gi", "pods": "110"}},
        });
        let before = std::mem::replace(&mut before, format.between);
        write!(file, "{before}{}", (format.item)(&node))?;
    }
    for (object, count) in objects() {
        let text = (format.item)(&object);
        for app in 0..APPS {
            let of_app = text
                .replace("NAMESPACE", &(app / APPS_OF_A_NAMESPACE).to_string())
                .replace("APP", &app.to_string());
            for number in 0..count {
                let revision = if object["kind"] == "ReplicaSet" {
                    number
                } else {
                    0
                };
                let item = of_app
                    .replace("REVISION", &revision.to_string())
                    .replace("NUMBER", &number.to_string())
                    .replace("NODE", &((app * count + number) % NODES).to_string());
                write!(
                    file,
                    "{}{item}",
                    std::mem::replace(&mut before, format.between)
                )?;
            }
        }
    }
    write!(file, "{}", format.tail)?;
    file.flush()
}

/// Runs a script, in which `$0` is scalecheck, with 1 GiB of memory.
fn capped(tree: &Tree, script: &str) -> Command {
    let (mut shell, script) = (Command::new("sh"), format!("ulimit -d 1048576; {script}"));
    shell
        .args(["-c", &script, env!("CARGO_BIN_EXE_scalecheck")])
        .current_dir(tree.path(""));
    shell
}

fn one_pdb_over_many_owners(tree: &Tree, targets: &mut Targets) {
    let [mut few, mut many] = [1200, 12_000].map(|count| {
        let budget = json!({"expectedPods": count, "currentHealthy": count, "desiredHealthy": count, "disruptionsAllowed": 0});
        let pdb = pdb("a").with("/spec/maxUnavailable", 0).with("/status", budget);
        let workloads = (0..count).flat_map(|number| {
            let name = format!("w{number}");
            let owner = to_deployment(&name).with("/kind", "StatefulSet");
            [
                deployment("a", &name).with("/kind", "StatefulSet").with("/spec/replicas", 1),
                pod("a", number).with("/metadata/ownerReferences", owned_by(owner)),
            ]
        });
        let saved = workloads.chain([pdb]).map(|it| it.with("/metadata/uid", "of-the-owner"));
        tree.write(&format!("{count}.yaml"), stream(&Vec::from_iter(saved)));
        capped(tree, &format!("exec \"$0\" why pdb/a -f {count}.yaml --fail-on never"))
    });
    let [few, many] = race(7, [("1,200", &mut few), ("12,000", &mut many)]);
    targets.at_most(
        "`why` on one PDB over ten times the owners, times the time",
        many.seconds / few.seconds,
        12.0,
    );
}

pub fn run(targets: &mut Targets) {
    let tree = Tree::new();
    one_pdb_over_many_owners(&tree, targets);
    for format in &FORMATS {
        write(&tree.path("dump"), format).unwrap();
        let bytes = tree.path("dump").metadata().unwrap().len();
        println!("          the dump in {} has {bytes} bytes", format.name);
        for (from, script) in [
            ("a file", "exec \"$0\" why node/node-1 -f dump"),
            ("a pipe", "cat dump | \"$0\" why node/node-1 -f -"),
        ] {
            let what = format!("150,000 pods in {} from {from}", format.name);
            let [cost] = race(1, [(&what, &mut capped(&tree, script))]);
            targets.at_most(&format!("{what}, peak MiB"), cost.mebibytes, 1024.0);
        }
    }
    capped(&tree, "cat dump dump | \"$0\" why node/node-1 -f -")
        .run("")
        .exits(2)
        .complains("limit");
}
