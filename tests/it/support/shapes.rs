//! Inputs in which many things refer to many others, at any size.

use serde_json::{Value, json};

use super::docs::*;
use super::run::Tree;

pub struct Shape {
    pub name: &'static str,
    /// Writes this many of the thing into the folder `in`.
    pub write: fn(&Tree, usize),
    /// The rule that has one finding for each of them.
    pub finds: &'static str,
}

fn named(document: Value, name: impl Into<Value>) -> Value {
    document.with("/metadata/name", name)
}

fn one_stream(tree: &Tree, count: usize, documents: impl Fn(usize) -> Vec<Value>) {
    tree.write(
        "in/all.yaml",
        stream(&Vec::from_iter((0..count).flat_map(documents))),
    );
}

fn workload(name: &str) -> Value {
    deployment("a", name).with("/spec/replicas", 2)
}

fn on(autoscaler: Value, name: &str) -> Value {
    named(autoscaler, name).with("/spec/scaleTargetRef", to_deployment(name))
}

pub const SHAPES: [Shape; 12] = [
    Shape {
        name: "Deployments with their HPAs",
        write: |tree, count| {
            one_stream(tree, count, |n| {
                vec![workload(&format!("w{n}")), on(hpa("a"), &format!("w{n}"))]
            })
        },
        finds: "replicas-contested",
    },
    Shape {
        name: "Deployments with their HPAs under one quota",
        write: |tree, count| {
            one_stream(tree, count, |n| {
                let name = format!("w{n}");
                let quota = json!({
                    "apiVersion": "v1", "kind": "ResourceQuota",
                    "metadata": {"name": "team", "namespace": "a"}, "spec": {"hard": {"pods": count}},
                });
                let own = [deployment("a", &name), on(hpa("a"), &name)];
                own.into_iter().chain((n == 0).then_some(quota)).collect()
            })
        },
        finds: "quota-too-small",
    },
    Shape {
        name: "ScaledObjects with their HPAs",
        write: |tree, count| {
            one_stream(tree, count, |n| {
                let name = format!("w{n}");
                vec![
                    workload(&name),
                    on(scaled_object("a"), &name),
                    named(on(hpa("a"), &name), format!("keda-hpa-{name}")),
                ]
            })
        },
        finds: "replicas-contested",
    },
    Shape {
        name: "HPAs on one Deployment",
        write: |tree, count| {
            one_stream(tree, count, |n| {
                vec![named(on(hpa("a"), "web"), format!("h{n}"))]
            })
        },
        finds: "autoscalers-overlap",
    },
    Shape {
        name: "roles against CRDs",
        write: |tree, count| {
            one_stream(tree, count, |n| {
                let rules = json!([{"apiGroups": [format!("g{n}.example.com")], "resources": ["shards"], "verbs": ["patch"]}]);
                let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "rules": rules});
                vec![crd(&format!("g{n}")), named(role, format!("r{n}"))]
            })
        },
        finds: "rbac-scale-missing",
    },
    Shape {
        name: "CRDs, each with an object and an HPA",
        write: |tree, count| {
            one_stream(tree, count, |n| {
                [crd, shard, hpa].map(|make| make(&format!("g{n}"))).into()
            })
        },
        finds: "replicas-contested",
    },
    Shape {
        name: "PDBs that each select every pod",
        write: |tree, count| {
            one_stream(tree, count, |n| {
                let owner = if n == 0 {
                    to_deployment("d").with("/kind", "DaemonSet")
                } else {
                    to_deployment(&format!("s{n}")).with("/kind", "StatefulSet")
                };
                vec![
                    named(pdb("a"), format!("p{n}")),
                    pod("a", n).with("/metadata/ownerReferences", owned_by(owner)),
                ]
            })
        },
        finds: "pdb-owner-not-scalable",
    },
    Shape {
        name: "Deployments with their PDBs",
        write: |tree, count| {
            one_stream(tree, count, |n| {
                let name = format!("w{n}");
                let spec = json!({"minAvailable": 2, "selector": {"matchLabels": {"app": name}}});
                vec![workload(&name), named(pdb("a"), name).with("/spec", spec)]
            })
        },
        finds: "pdb-blocks-eviction",
    },
    Shape {
        name: "PDBs on one Deployment",
        write: |tree, count| {
            one_stream(tree, count, |n| {
                let guarded = (n == 0).then(|| workload("a"));
                Vec::from_iter(
                    guarded
                        .into_iter()
                        .chain([named(pdb("a"), format!("p{n}"))]),
                )
            })
        },
        finds: "pdb-overlap",
    },
    Shape {
        name: "overlays of one name",
        write: |tree, count| {
            let overlay = stream(
                &[workload("web"), on(hpa("a"), "web")]
                    .map(|it| it.with("/metadata/namespace", Value::Null)),
            );
            for n in 0..count {
                tree.write(&format!("in/{n}/all.yaml"), &overlay);
                tree.write(
                    &format!("in/{n}/kustomization.yaml"),
                    "replicas: [{name: web, count: 3}]",
                );
            }
        },
        finds: "replicas-contested",
    },
    Shape {
        name: "copies of one CRD and its users",
        write: |tree, count| {
            let (definition, users) = (
                stream(&[crd("a")]),
                stream(&[shard("a").with("/spec", json!({})), hpa("a")]),
            );
            for n in 0..count {
                tree.write(&format!("in/{n}/crd.yaml"), &definition);
                tree.write(&format!("in/{n}/users.yaml"), &users);
            }
        },
        finds: "replicas-unset",
    },
    Shape {
        name: "linked folders",
        write: |tree, count| {
            let definition = stream(&[crd("a")]);
            for n in 0..count {
                tree.write(&format!("in/{n}/crd.yaml"), &definition);
                for (link, to) in [("next", n + 1), ("other", n / 2)] {
                    std::os::unix::fs::symlink(
                        format!("../{to}"),
                        tree.path(&format!("in/{n}/{link}")),
                    )
                    .unwrap();
                }
            }
        },
        finds: "replicas-optional",
    },
];

/// One stream of the smallest HPAs.
pub fn autoscalers(count: usize, target: &str) -> String {
    let one = |n| {
        format!(
            "---\napiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {{name: h{n}}}\nspec:\n  scaleTargetRef: {{{target}, name: d{n}}}\n  maxReplicas: 3\n"
        )
    };
    (0..count).map(one).collect()
}
