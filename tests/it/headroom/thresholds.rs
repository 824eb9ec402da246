//! Random HPAs: the real controller holds at each threshold, and moves one step beyond it.

use serde_json::{Value, json};

use crate::support::docs::*;
use crate::support::random::{self, Random};
use crate::why::measured::{
    GROUP, MEASURED, asked_for, placed, record_metric, record_usage, remove, synced, why,
};

/// The kinds of metric, each with the smallest step of its value.
const KINDS: [(&str, f64); 4] = [
    ("utilization", 1.0),
    ("average", 0.001),
    ("backlog", 0.001),
    ("total", 0.001),
];

/// A Shard with `count` pods that request 100m each, whose metric has this value. Returns its HPA.
fn stage(namespace: &str, kind: &str, count: i64, target: i64, value: f64) -> Value {
    let milli = |value: f64| format!("{}m", (value * 1000.0).round());
    let shard = placed(shard(GROUP), namespace)
        .with("/spec/replicas", count)
        .with("/status/replicas", count);
    let pods = (0..count as usize)
        .map(|it| placed(pod(GROUP, it), namespace).with("/status", running(true, 3500)));
    let pods = Vec::from_iter(pods);
    let cpu = if kind == "utilization" {
        value / 1000.0
    } else {
        value
    };
    pods.iter()
        .for_each(|pod| record_usage(pod, &[json!({"cpu": milli(cpu), "memory": "0"})]));
    record_metric(
        &shard,
        "queue",
        &milli(if kind == "backlog" {
            value * count as f64
        } else {
            value
        }),
    );
    let metric = match kind {
        "utilization" => {
            json!({"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": target}}})
        }
        "average" => {
            json!({"type": "Resource", "resource": {"name": "cpu", "target": {"type": "AverageValue", "averageValue": format!("{target}m")}}})
        }
        "backlog" => {
            json!({"type": "External", "external": {"metric": {"name": "queue"}, "target": {"type": "AverageValue", "averageValue": target.to_string()}}})
        }
        _ => {
            json!({"type": "External", "external": {"metric": {"name": "queue"}, "target": {"type": "Value", "value": target.to_string()}}})
        }
    };
    MEASURED.install(&[vec![shard], pods].concat());
    placed(hpa(GROUP), namespace)
        .with("/spec/maxReplicas", 40)
        .with("/spec/metrics", json!([metric]))
        .with("/spec/behavior/scaleDown/stabilizationWindowSeconds", 0)
}

#[test]
fn the_controller_holds_at_each_threshold_and_moves_one_step_beyond() {
    let mut random = Random::seeded();
    for number in 0..random::cases(4) {
        let (kind, step) = KINDS[number % KINDS.len()];
        let (count, target) = (random.one_of(&[2, 3, 4, 7, 12]), random.within(20..=120));
        let namespace = |part: usize| format!("threshold-{number}-{part}");
        let at_target = target as f64 / if kind == "average" { 1000.0 } else { 1.0 };
        let calm = stage(&namespace(4), kind, count, target, at_target);
        MEASURED.install(std::slice::from_ref(&calm));
        synced(&calm);
        let ran = why(&format!("hpa/a -n {} -o json", namespace(4)));
        let [grows, shrinks] = ["growsAbove", "shrinksAt"]
            .map(|it| ran.json()["arithmetic"]["metrics"][0][it].as_f64().unwrap());
        let values = [grows + step, grows, shrinks + step, shrinks];
        let hpas = Vec::from_iter(
            (0..4).map(|part| stage(&namespace(part), kind, count, target, values[part])),
        );
        MEASURED.install(&hpas);
        let ways = Vec::from_iter(
            hpas.iter()
                .map(|it| (asked_for(&synced(it)) - count).signum()),
        );
        assert_eq!(
            ways,
            [1, 0, 0, -1],
            "{kind} at {values:?}, with {count} pods and a target of {target}"
        );
        hpas.iter().chain([&calm]).for_each(remove);
    }
}
