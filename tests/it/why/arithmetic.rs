//! Random HPAs: the count that `why` works out is the one that the real controller asks for.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::measured::{
    GROUP, MEASURED, asked_for, placed, record_metric, record_usage, remove, synced, why,
};
use crate::support::docs::*;
use crate::support::random::{self, Random};
use crate::support::run::text;

fn resources(random: &mut Random, load: i64) -> Value {
    json!({
        "cpu": format!("{}m", random.within(load / 2..=load)),
        "memory": format!("{}Mi", random.within(load / 2..=load)),
    })
}

/// The first is ready and measured, since an HPA with no such pod has no count.
fn pods(random: &mut Random, namespace: &str, count: i64) -> Vec<Value> {
    let load = random.one_of(&[20, 60, 100, 130, 200, 500]);
    let has_trouble = random.one_in(2);
    let pod = |number: i64| {
        let container = |name| json!({"name": name, "image": "none", "resources": {"requests": resources(random, 150)}});
        let pod = placed(pod(GROUP, number as usize), namespace).with(
            "/spec/containers",
            Value::from_iter(["main", "proxy"].map(container)),
        );
        let (status, is_measured) =
            match random.within(0..=7) * i64::from(number > 0 && has_trouble) {
                1 => (running(false, 3595), true),
                2 => (running(false, 1000), true),
                3 => (json!({"phase": "Pending"}), false),
                4 => (json!({"phase": "Failed"}), false),
                5 => (running(true, 3500), false),
                _ => (running(true, 3500), true),
            };
        if is_measured {
            record_usage(&pod, &[resources(random, load), resources(random, load)]);
        }
        if status["phase"] == "Running" {
            record_metric(
                &pod,
                "sessions",
                &random.within(load / 2..=load).to_string(),
            );
        }
        pod.with("/status", status)
    };
    (0..count).map(pod).collect()
}

fn metric(random: &mut Random, shard: &Value, number: i64) -> Value {
    let (resource, amount) = (random.one_of(&["cpu", "memory"]), random.within(40..=120));
    let unit = if resource == "cpu" { "m" } else { "Mi" };
    let of_resource = random.one_of(&[
        json!({"type": "Utilization", "averageUtilization": amount}),
        json!({"type": "AverageValue", "averageValue": format!("{amount}{unit}")}),
    ]);
    let average = json!({"type": "AverageValue", "averageValue": amount.to_string()});
    let of_total = random.one_of(&[
        json!({"type": "Value", "value": (amount * 3).to_string()}),
        average.clone(),
    ]);
    let name = format!("queue-{number}");
    record_metric(shard, &name, &random.within(0..=900).to_string());
    random.one_of(&[
        json!({"type": "Resource", "resource": {"name": resource, "target": of_resource}}),
        json!({"type": "ContainerResource", "containerResource": {"name": resource, "container": "main", "target": of_resource}}),
        json!({"type": "Pods", "pods": {"metric": {"name": "sessions"}, "target": average}}),
        json!({"type": "Object", "object": {"describedObject": reference(GROUP), "metric": {"name": name}, "target": of_total}}),
        json!({"type": "External", "external": {"metric": {"name": name}, "target": of_total}}),
    ])
}

fn scaling_rules(random: &mut Random) -> Value {
    let policies = Value::from_iter((0..random.within(1..=2)).map(|_| {
        let (kind, most) = random.one_of(&[("Pods", 5), ("Percent", 150)]);
        json!({"type": kind, "value": random.within(1..=most), "periodSeconds": 60})
    }));
    json!({
        "stabilizationWindowSeconds": random.one_of(&[0, 0, 0, 0, 0, 3600]),
        "selectPolicy": random.one_of(&["Max", "Max", "Max", "Min", "Min", "Disabled"]),
        "policies": policies,
    })
}

/// A Shard, its pods and last its HPA.
fn case(random: &mut Random, namespace: &str) -> Vec<Value> {
    let count = random.within(1..=7);
    let mut near = || (count + random.one_of(&[0, 0, 0, -1, 1])).max(1);
    let (reported, running) = (near(), near());
    let shard = placed(shard(GROUP), namespace)
        .with("/spec/replicas", count)
        .with("/status/replicas", reported);
    let pods = pods(random, namespace, running);
    let metrics = Value::from_iter(
        (0..random.one_of(&[1, 1, 2, 3])).map(|number| metric(random, &shard, number)),
    );
    let behavior = json!({"scaleUp": scaling_rules(random), "scaleDown": scaling_rules(random)});
    let hpa = placed(hpa(GROUP), namespace)
        .with("/spec/minReplicas", random.within(1..=count))
        .with("/spec/maxReplicas", count + random.one_of(&[0, 2, 30, 30]))
        .with("/spec/metrics", metrics)
        .with("/spec/behavior", (!random.one_in(4)).then_some(behavior));
    [shard].into_iter().chain(pods).chain([hpa]).collect()
}

#[test]
fn the_count_that_is_worked_out_is_the_one_that_the_controller_asks_for() {
    let mut random = Random::seeded();
    let (mut holds, mut ways) = (BTreeSet::new(), BTreeSet::new());
    let namespaces =
        Vec::from_iter((0..random::cases(48)).map(|number| format!("random-hpa-{number}")));
    for batch in namespaces.chunks(8) {
        let mut cases = Vec::from_iter(batch.iter().map(|namespace| case(&mut random, namespace)));
        let hpas = Vec::from_iter(cases.iter_mut().map(|documents| documents.pop().unwrap()));
        // The controller's cache has the pods by the time that it sees their HPA.
        cases
            .iter()
            .for_each(|documents| MEASURED.install(documents));
        MEASURED.install(&hpas);
        for (namespace, hpa) in batch.iter().zip(&hpas) {
            let stored = synced(hpa);
            let ran = why(&format!("hpa/a -n {namespace} -o json"));
            let sum = &ran.json()["arithmetic"];
            assert_eq!(sum["desired"], asked_for(&stored), "{stored}\n{}", ran.out);
            holds.insert(text(&sum["heldBy"]).to_owned());
            ways.insert(sum["desired"].as_i64().cmp(&sum["current"].as_i64()));
            remove(hpa);
        }
    }
    assert_eq!(
        Vec::from_iter(holds),
        ["", "disabled", "maximum", "minimum", "rate", "window"]
    );
    assert_eq!(ways.len(), 3);
}
