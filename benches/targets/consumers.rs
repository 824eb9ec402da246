//! `why` against `kubectl describe`, and `scan` and `watch` on many HPAs, PDBs and pods.

use std::ops::Range;

use serde_json::{Value, json};

use crate::fill;
use crate::measure::{Targets, race};
use crate::scan::requests;
use crate::support::docs::*;
use crate::support::plane::{Options, Plane};
use crate::support::run::Run;
use crate::watch::memory;
use crate::watcher::Watcher;

const PODS_OF_EACH: usize = 10;

/// A Deployment or a Shard with its pods, its HPA and its PDB, as their controllers leave them.
pub fn workload(number: usize, pods: usize) -> Vec<Value> {
    let (id, name) = (fill::id(0), format!("w{number}"));
    let (mut documents, target, owner) = if number.is_multiple_of(2) {
        let status = json!({"observedGeneration": 1, "replicas": pods, "readyReplicas": pods});
        let top = deployment(&id, &name)
            .with("/spec/replicas", pods)
            .with("/status", status);
        let set = (top.clone().with("/kind", "ReplicaSet"))
            .with("/metadata/ownerReferences", owned_by(to_deployment(&name)));
        let target = to_deployment(&name);
        (
            vec![top, set],
            target.clone(),
            target.with("/kind", "ReplicaSet"),
        )
    } else {
        let status = json!({"replicas": pods, "selector": format!("app={name}")});
        let shard = shard(&id)
            .with("/metadata/name", &*name)
            .with("/spec/replicas", pods)
            .with("/status", status);
        let target = reference(&id).with("/name", &*name);
        (vec![shard], target.clone(), target)
    };
    documents.extend((0..pods).map(|index| {
        pod(&id, index)
            .with("/metadata/name", format!("{name}-{index}"))
            .with("/metadata/labels/app", &*name)
            .with("/metadata/ownerReferences", owned_by(owner.clone()))
            .with("/status", running(true, 3500))
    }));

    let holds = |kind, reason| json!({"type": kind, "status": "True", "reason": reason, "message": "", "lastTransitionTime": ago(600)});
    let cpu = json!({"name": "cpu", "current": {"averageUtilization": 80, "averageValue": "80m"}});
    let synced = json!({
        "currentReplicas": pods, "desiredReplicas": pods,
        "currentMetrics": [{"type": "Resource", "resource": cpu}],
        "conditions": [holds("AbleToScale", "ReadyForNewScale"), holds("ScalingActive", "ValidMetricFound")],
    });
    let counted = json!({
        "observedGeneration": 1, "expectedPods": pods, "currentHealthy": pods,
        "desiredHealthy": pods - 1, "disruptionsAllowed": 1,
        "conditions": [holds("DisruptionAllowed", "SufficientPods")],
    });
    let consumers = [
        hpa(&id)
            .with("/spec/scaleTargetRef", target)
            .with("/spec/maxReplicas", 2 * pods)
            .with("/status", synced),
        pdb(&id)
            .with("/spec/selector/matchLabels/app", &*name)
            .with("/status", counted),
    ];
    documents.extend(consumers.map(|it| it.with("/metadata/name", &*name)));
    let namespace = format!("team-{}", number / 2 % fill::NAMESPACES);
    let placed = documents.into_iter();
    Vec::from_iter(placed.map(|it| it.with("/metadata/namespace", &*namespace)))
}

fn workloads(plane: &Plane, numbers: Range<usize>) {
    fill::in_parallel(numbers.collect(), |&number| {
        plane.install(&workload(number, PODS_OF_EACH))
    });
}

/// The requests for single objects that one scan sends. Its lists grow by a page for 500 objects.
fn reads_of_a_scan(plane: &Plane, workloads: usize) -> f64 {
    let reads = || requests(plane, "scope=\"resource\",subresource=\"scale\"");
    let before = reads();
    let ran = plane.scalecheck().run("scan -A -o json").exits(0);
    assert_eq!(ran.list("consumers").len(), 2 * workloads);
    assert!(
        ran.list("consumers").iter().all(|row| row["state"] == "ok"),
        "{}",
        ran.list("consumers")[0]
    );
    reads() - before
}

pub fn race_describe(plane: &Plane, name: &str, namespace: &str) -> f64 {
    let (mut why, mut describe) = (plane.scalecheck(), plane.kubectl());
    let subject = [&format!("hpa/{name}"), "-n", namespace];
    let [ours, theirs] = race(
        31,
        [
            ("scalecheck", why.arg("why").args(subject)),
            ("kubectl", describe.arg("describe").args(subject)),
        ],
    );
    ours.seconds / theirs.seconds
}

pub fn run(targets: &mut Targets) {
    let plane = Plane::start(Options::default());
    fill::types(&plane, 0..300);
    workloads(&plane, 0..200);
    for (name, kind) in [("w0", "a Deployment"), ("w1", "a custom resource")] {
        targets.at_most(
            &format!("300 CRDs, why on the HPA of {kind}, times the time of kubectl describe"),
            race_describe(&plane, name, "team-0"),
            1.0,
        );
    }

    let with_few = reads_of_a_scan(&plane, 200);
    workloads(&plane, 200..2000);
    let with_many = reads_of_a_scan(&plane, 2000);
    println!("          {with_few} reads of /scale for 200 HPAs, {with_many} for 2,000");
    targets.at_most(
        "reads of /scale for 2,000 HPAs over those for 200",
        with_many / with_few,
        1.05,
    );
    println!("          among 200 workloads in its namespace:");
    race_describe(&plane, "w0", "team-0");
    let [scan] = race(3, [("scan", plane.scalecheck().args(["scan", "-A"]))]);
    targets.at_most(
        "2,000 HPAs and 2,000 PDBs over 20,000 pods, peak MiB of scan",
        scan.mebibytes,
        200.0,
    );
    let watcher = Watcher::start(plane.scalecheck(), &["-A"]);
    watcher.wait_until("a state for every consumer", |metrics| {
        let series = metrics
            .iter()
            .filter(|found| found.0.starts_with("scalecheck_consumers{"));
        series.map(|(_, count)| count).sum::<i64>() == 4000
    });
    targets.at_most(
        "the same, peak MiB of watch",
        memory(&watcher, "VmHWM"),
        200.0,
    );
}
