//! `why` on clusters with many nodes, against what kubectl takes.

use std::ops::Range;

use serde_json::json;

use crate::consumers::{race_describe, workload};
use crate::fill;
use crate::measure::{Targets, race};
use crate::support::docs::With;
use crate::support::plane::{Options, Plane};
use crate::support::run::Run;

const HOSTNAME: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
const PODS_OF_EACH: usize = 15;
const WORKLOADS_A_NODE: usize = 2;

/// These nodes, with 30 pods on each. One workload in four spreads over the zones, and one in
/// four keeps its pods on different nodes.
fn grow(plane: &Plane, nodes: Range<usize>) {
    fill::in_parallel(nodes.clone().collect(), |number| {
        let name = format!("node-{number}");
        let room = json!({"cpu": "16", "memory": "64Gi", "pods": "110"});
        let labels = json!({HOSTNAME: name, ZONE: format!("zone-{}", number % 3)});
        let node = json!({
            "apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels},
            "status": {"allocatable": room, "capacity": room, "conditions": [{"type": "Ready", "status": "True"}]},
        });
        assert_eq!(plane.post(&node).0, 201);
        let address = format!("/api/v1/nodes/{name}");
        let untainted = json!({"spec": {"taints": null}});
        assert_eq!(plane.merge(&address, untainted).0, 200);
    });
    let workloads = nodes.start * WORKLOADS_A_NODE..nodes.end * WORKLOADS_A_NODE;
    fill::in_parallel(workloads.collect(), |&number| {
        let own = json!({"labelSelector": {"matchLabels": {"app": format!("w{number}")}}});
        let spread = (own.clone().with("/topologyKey", ZONE))
            .with("/maxSkew", 1)
            .with("/whenUnsatisfiable", "DoNotSchedule");
        let apart = json!({"podAntiAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": [own.with("/topologyKey", HOSTNAME)],
        }});
        let mut documents = workload(number, PODS_OF_EACH);
        let pods = documents.iter_mut().filter(|it| it["kind"] == "Pod");
        for (index, pod) in pods.enumerate() {
            let node = nodes.start + (number * PODS_OF_EACH + index) % nodes.len();
            pod["spec"]["nodeName"] = json!(format!("node-{node}"));
            match number % 4 {
                2 => pod["spec"]["topologySpreadConstraints"] = json!([spread]),
                3 => pod["spec"]["affinity"] = apart.clone(),
                _ => {}
            }
        }
        plane.install(&documents);
    });
}

pub fn run(targets: &mut Targets) {
    let plane = Plane::start(Options::default());
    fill::types(&plane, 0..1);
    grow(&plane, 0..100);
    let asked = plane.scalecheck().run("why hpa/w0 -n team-0 -o json");
    assert_eq!(asked.json()["headroom"]["least"], 2 * PODS_OF_EACH);
    for (name, namespace, pods) in [
        ("w0", "team-0", "go anywhere"),
        ("w2", "team-1", "spread over zones"),
        ("w3", "team-1", "keep apart"),
    ] {
        targets.at_most(
            &format!(
                "100 nodes, why on an HPA whose pods {pods}, times the time of kubectl describe"
            ),
            race_describe(&plane, name, namespace),
            2.0,
        );
    }

    grow(&plane, 100..1000);
    let (mut why, mut get) = (plane.scalecheck(), plane.kubectl());
    let [ours, theirs] = race(
        3,
        [
            ("scalecheck", why.args(["why", "-A"])),
            ("kubectl", get.args(["get", "pods,nodes", "-A", "-ojson"])),
        ],
    );
    targets.at_most(
        "1,000 nodes, 30,000 pods and 2,000 HPAs, why -A, times the time of kubectl get",
        ours.seconds / theirs.seconds,
        0.5,
    );
    targets.at_most("the same, peak MiB", ours.mebibytes, 300.0);
    let rows = plane
        .scalecheck()
        .run("why hpa -A -o json")
        .list("consumers");
    let has_room = rows
        .iter()
        .filter(|row| row["headroom"]["least"] == 2 * PODS_OF_EACH);
    assert_eq!(has_room.count(), 2000);
}
