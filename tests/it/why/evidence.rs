//! With less to go by, a state never gets better.

use serde_json::{Value, json};

use super::dumps::{ID, healthy, saved, settled, why};
use super::{requests, surplus};
use crate::support::docs::*;
use crate::support::front::Front;
use crate::support::plane::Plane;
use crate::support::random::{self, Random};
use crate::support::run::{Ran, Run, project_file, text};

const AUTOSCALERS: [&str; 3] = [
    "HorizontalPodAutoscaler",
    "ScaledObject",
    "VerticalPodAutoscaler",
];
const TARGETS: [&str; 4] = ["Shard", "Deployment", "ReplicaSet", "StatefulSet"];

/// How far an answer is from an all-clear. To know nothing is no better than to fail.
fn distance(ran: &Ran) -> u8 {
    match (ran.code, serde_json::from_str::<Value>(&ran.out)) {
        (0, Ok(answer)) if answer["state"] == "ok" => 0,
        (0, Ok(answer)) if answer["state"] == "limited" => 1,
        (1 | 2, _) => 2,
        _ => panic!("{ran:?}"),
    }
}

#[track_caller]
pub fn assert_no_better(whole: &Ran, partial: &Ran, what: &str) {
    // A pause is the user's own word, and makes an autoscaler `limited` whatever else is unread.
    let is_paused = distance(partial) == 1 && partial.json()["cause"] == "autoscaler-paused";
    assert!(
        distance(partial) >= distance(whole) || is_paused,
        "{what}\nwhole: {}\npartial: {}",
        whole.out,
        partial.out
    );
}

fn check(subject: &str, documents: &[Value]) {
    let question = format!("{subject} -o json");
    let whole = why(&question, documents);
    if distance(&whole) == 0 {
        return;
    }
    let targets = documents
        .iter()
        .flat_map(|it| ["scaleTargetRef", "targetRef"].map(|key| text(&it["spec"][key]["kind"])));
    let targets = Vec::from_iter(targets.chain(TARGETS));
    for kinds in [
        &["Pod"][..],
        &targets,
        &AUTOSCALERS,
        &["PodDisruptionBudget"],
    ] {
        let mut rest = documents.to_vec();
        rest.retain(|it| !kinds.contains(&text(&it["kind"])));
        if rest.len() < documents.len() {
            let what = format!("why {subject} without {kinds:?} in\n{}", stream(documents));
            assert_no_better(&whole, &why(&question, &rest), &what);
        }
    }
}

/// A Shard on a node, with faults in some of its parts.
fn spoiled(random: &mut Random) -> Vec<Value> {
    let (count, mut documents) = (random.within(1..=3), vec![healthy()[0].clone()]);
    let reported = count + random.one_of(&[0, 0, 0, -1, 1]);
    let selector = random.one_of(&["app=a", "app=a", "app=a", "app=b", ""]);
    documents.push(saved(shard(ID)).with("/spec/replicas", count).with(
        "/status",
        json!({"replicas": reported, "selector": selector}),
    ));
    let ready =
        Vec::from_iter((0..reported + random.one_of(&[0, 0, 0, 1])).map(|_| !random.one_in(6)));
    documents.extend(ready.iter().enumerate().map(|(number, is_ready)| {
        saved(pod(ID, number))
            .with("/spec/nodeName", "n")
            .with("/status", running(*is_ready, 3500))
    }));
    let hpa = settled(count).with("/spec/maxReplicas", random.one_of(&[count, 10]));
    let load = random.one_of(&[80, 80, 400]);
    documents.push(hpa.with(
        "/status/currentMetrics/0/resource/current/averageUtilization",
        load,
    ));
    if random.one_in(5) {
        documents.push(settled(count).with("/metadata/name", "b"));
    }
    let (healthy, needed) = (
        ready.iter().filter(|it| **it).count() as i64,
        random.within(0..=count),
    );
    let budget = saved(pdb(ID))
        .with("/spec/maxUnavailable", Value::Null)
        .with("/spec/minAvailable", needed)
        .with("/status", json!({"expectedPods": ready.len(), "currentHealthy": healthy, "desiredHealthy": needed, "disruptionsAllowed": (healthy - needed).max(0)}));
    if random.one_in(5) {
        documents.push(budget.clone().with("/metadata/name", "b"));
    }
    documents.push(budget);
    documents.push(saved(
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n"}}),
    ));
    documents
}

#[test]
fn no_random_dump_gets_better_without_its_pods_its_target_or_its_autoscalers() {
    let mut random = Random::seeded();
    for _ in 0..random::cases(20) {
        let documents = spoiled(&mut random);
        for subject in ["hpa/a", "shard/a", "pdb/a", "node/n"] {
            check(subject, &documents);
        }
    }
}

#[test]
fn no_dump_of_a_known_incident_gets_better_without_them() {
    for (documents, ..) in surplus::scenes() {
        check("hpa/a", &documents);
        check(&format!("{}/a", text(&documents[0]["kind"])), &documents);
    }
    for (documents, ..) in requests::scenes() {
        check("vpa/a", &documents);
        check("statefulset/a", &documents);
    }
    for row in project_file("tests/fixtures/dumps/expected.tsv")
        .lines()
        .skip(1)
    {
        let (file, arguments) = row.split_once("\twhy ").unwrap();
        let documents = parse(&project_file(&format!("tests/fixtures/dumps/{file}")));
        check(arguments.split(' ').next().unwrap(), &documents);
    }
}

/// Asks again with each of the reads refused that an answer about a Shard and its HPA rests on.
pub fn check_refusals(plane: &'static Plane, namespace: &str) {
    for (subject, refused) in [
        ("hpa/a", ["/pods", "/shards"]),
        ("shard/a", ["/pods", "/horizontalpodautoscalers"]),
    ] {
        let command = format!("why {subject} -n {namespace} -o json");
        let whole = plane.scalecheck().run(&command);
        for resource in refused {
            let front = Front::new(plane, move |request| {
                let status = json!({"kind": "Status", "code": 403, "reason": "Forbidden", "message": "it is forbidden"});
                request.contains(resource).then_some((403, status))
            });
            let partial = front.scalecheck().run(&command);
            assert_no_better(&whole, &partial, &format!("{command} without {resource}"));
            assert_ne!(
                distance(&partial),
                0,
                "{command} without {resource}: {}",
                partial.out
            );
        }
    }
}

#[test]
fn a_node_is_not_ok_in_a_dump_that_lacks_its_pods_or_their_pdbs() {
    let node = saved(json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n"}}));
    let pod = healthy()[2].clone().with("/spec/nodeName", "n");
    let elsewhere = saved(pdb("other"));
    for documents in [
        vec![node.clone()],
        vec![node.clone(), pod.clone()],
        vec![node, pod, elsewhere],
    ] {
        why("node/n", &documents)
            .exits(2)
            .prints("is in an unknown state");
    }
}

#[test]
fn a_custom_resource_is_never_named_by_a_guess_at_its_plural() {
    let target = reference(ID).with("/kind", "Prometheus");
    let ran = why("hpa/a", &[settled(2).with("/spec/scaleTargetRef", target)]).exits(2);
    assert!(!ran.out.contains("prometheuss"), "{}", ran.out);
}
