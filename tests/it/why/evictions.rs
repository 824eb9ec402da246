//! Random PDBs: the evictions that `why` works out are those that the real control plane allows.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::measured::{GROUP, MEASURED, placed, why};
use crate::support::cluster::address;
use crate::support::docs::*;
use crate::support::plane::wait_for;
use crate::support::random::{self, Random};
use crate::support::run::{Run, check, text};
use crate::support::scalecheck;

struct Case {
    /// Also the name of its node.
    namespace: String,
    owners: Vec<Value>,
    pods: Vec<Value>,
    pdbs: Vec<Value>,
}

/// A built-in owner whose controller does not run here.
fn replication_controller(namespace: &str) -> Value {
    let template = deployment(namespace, "a")["spec"]["template"].clone();
    json!({"apiVersion": "v1", "kind": "ReplicationController", "metadata": {"name": "a", "namespace": namespace}, "spec": {"template": template}})
}

fn allowance(random: &mut Random, pdb: Value) -> Value {
    let (count, percent) = (
        random.within(0..=4),
        random.one_of(&[0, 10, 25, 34, 50, 75, 100]),
    );
    let share = random.one_of(&[json!(count), json!(format!("{percent}%"))]);
    pdb.with("/spec/maxUnavailable", Value::Null)
        .under(
            "/spec",
            random.one_of(&["minAvailable", "maxUnavailable"]),
            (!random.one_in(20)).then_some(share),
        )
        .with(
            "/spec/unhealthyPodEvictionPolicy",
            random.one_of(&[None, Some("IfHealthyBudget"), Some("AlwaysAllow")]),
        )
}

fn case(random: &mut Random, namespace: String) -> Case {
    let (mut owners, mut pods) = (Vec::new(), Vec::new());
    let (shard, built_in) = (
        placed(shard(GROUP), &namespace),
        replication_controller(&namespace),
    );
    let (shard, built_in) = (Some(shard), Some(built_in));
    let groups = random.one_of(&[
        vec![&shard],
        vec![&built_in],
        vec![&shard, &built_in],
        vec![&shard, &None],
        vec![&None],
    ]);
    for owner in groups {
        let count = random.within(1..=4);
        let reference = owner.as_ref().map(|it| {
            owned_by(json!({"apiVersion": it["apiVersion"], "kind": it["kind"], "name": "a"}))
        });
        owners.extend(
            owner
                .clone()
                .map(|it| it.with("/spec/replicas", count + random.one_of(&[0, 0, 0, -1, 1]))),
        );
        for _ in 0..count {
            let status = match random.within(0..=11) {
                0 | 1 => running(false, 1000),
                2 => json!({"phase": "Pending"}),
                3 => json!({"phase": "Succeeded"}),
                _ => running(true, 3500),
            };
            let pod = placed(pod(GROUP, pods.len()), &namespace)
                .with("/metadata/ownerReferences", reference.clone())
                .with("/metadata/labels/number", pods.len().to_string())
                .with("/spec/nodeName", namespace.clone());
            pods.push(pod.with("/status", status));
        }
    }
    let mut pdbs = vec![allowance(random, placed(pdb(GROUP), &namespace))];
    if random.one_in(6) {
        let second = placed(pdb(GROUP), &namespace)
            .with("/metadata/name", "b")
            .with("/spec/selector/matchLabels/number", "0");
        pdbs.push(allowance(random, second));
    }
    Case {
        namespace,
        owners,
        pods,
        pdbs,
    }
}

impl Case {
    /// What `why` makes of the objects when it is not shown what the controller wrote.
    fn own_budget(&self, pdb: &Value) -> Value {
        let mut dump = vec![
            MEASURED.stored(&crd(GROUP)),
            MEASURED.stored(pdb).with("/status", Value::Null),
        ];
        dump.extend(
            self.owners
                .iter()
                .chain(&self.pods)
                .map(|it| MEASURED.stored(it)),
        );
        let arguments = format!("why pdb/{} -f - -o json", text(&pdb["metadata"]["name"]));
        scalecheck()
            .feed(&arguments, Value::from(dump).to_string())
            .json()["budget"]
            .clone()
    }

    fn controllers_budget(pdb: &Value) -> Value {
        let status = wait_for("the PDB to sync", || {
            Some(MEASURED.stored(pdb)["status"].clone()).filter(|it| it["observedGeneration"] == 1)
        });
        json!({"expected": status["expectedPods"], "healthy": status["currentHealthy"], "needed": status["desiredHealthy"], "allowed": status["disruptionsAllowed"]})
    }
}

fn dry_run_eviction(pod: &Value) -> u16 {
    let metadata =
        json!({"name": pod["metadata"]["name"], "namespace": pod["metadata"]["namespace"]});
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata});
    let path = format!("{}/eviction?dryRun=All", address(pod));
    MEASURED
        .request("POST", &path, "application/json", Some(&eviction))
        .0
}

#[test]
fn the_budget_is_the_controllers_and_a_dry_run_eviction_agrees_on_each_pod() {
    let mut random = Random::seeded();
    let cases = Vec::from_iter(
        (0..random::cases(32)).map(|number| case(&mut random, format!("random-pdb-{number}"))),
    );
    for case in &cases {
        MEASURED.install(&[case.owners.clone(), case.pods.clone()].concat());
        // With no kubelet, a pod on a node goes on being deleted.
        if random.one_in(5) && case.pods[0]["status"]["phase"] == "Running" {
            MEASURED.request("DELETE", &address(&case.pods[0]), "", None);
        }
    }
    cases.iter().for_each(|case| MEASURED.install(&case.pdbs));
    let mut answers = BTreeSet::new();
    for case in &cases {
        for pdb in &case.pdbs {
            assert_eq!(
                Case::controllers_budget(pdb),
                case.own_budget(pdb),
                "{pdb}\n{}",
                stream(&case.pods)
            );
        }
        let ran = why(&format!("node/{} -o json", case.namespace));
        let evictions = ran.list("evictions");
        assert_eq!(evictions.len(), case.pods.len());
        for pod in &case.pods {
            let foreseen = evictions
                .iter()
                .find(|it| it["pod"]["name"] == pod["metadata"]["name"])
                .unwrap();
            let code = dry_run_eviction(pod);
            assert_eq!(
                foreseen["outcome"] == "refused",
                code != 201,
                "{code} for {pod}\n{}",
                ran.out
            );
            answers.insert(code);
        }
    }
    assert_eq!(Vec::from_iter(answers), [201, 429, 500]);
}

#[test]
fn a_pod_of_a_job_that_has_ended_still_stops_a_pdb_that_needs_a_count() {
    const ID: &str = "ended-job";
    let template = deployment(ID, "a")["spec"]["template"].clone();
    let job = json!({
        "apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "a", "namespace": ID},
        "spec": {"template": template.with("/spec/restartPolicy", "Never")},
    });
    let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "a"});
    let ended = pod(ID, 0)
        .with("/metadata/ownerReferences", owned_by(owner))
        .with("/status", json!({"phase": "Succeeded"}));
    MEASURED.install(&[job.clone(), ended, pdb(ID)]);
    wait_for("SyncFailed", || {
        let (_, stored) = MEASURED.request("GET", &address(&pdb(ID)), "", None);
        (stored["status"]["conditions"][0]["reason"] == "SyncFailed").then_some(())
    });
    check(&[job, pdb(ID)], "").prints("even one that has ended");
}
