//! What is wrong within the manifest of a ScaledObject, a ScaledJob or a VPA, and what only looks so.

use serde_json::{Value, json};

use crate::support::docs::*;
use crate::support::run::{Tree, check};

const REFUSED: &str = "error manifest-refused";
const BROKEN: &str = "error trigger-invalid";

fn on_web(consumer: Value, key: &str) -> Value {
    consumer.under("/spec", key, to_deployment("web"))
}

fn keda() -> Value {
    on_web(scaled_object("a"), "scaleTargetRef")
}

fn trigger(rest: &str, value: impl Into<Value>) -> Value {
    keda().under("/spec/triggers/0", rest, value)
}

fn job(spec: Value) -> Value {
    let job = keda()
        .with("/kind", "ScaledJob")
        .with("/spec/scaleTargetRef", Value::Null);
    job.with("/spec/jobTargetRef", spec)
}

fn queue(metadata: Value) -> Value {
    keda().with(
        "/spec/triggers",
        json!([{"type": "rabbitmq", "metadata": metadata}]),
    )
}

#[test]
fn each_slip_gets_its_one_finding_and_the_right_form() {
    let policy = |policy: Value| {
        on_web(vpa("a"), "targetRef")
            .with("/spec/resourcePolicy/containerPolicies", json!([policy]))
    };
    #[rustfmt::skip]
    let cases = [
        (trigger("metadata/start", "0 0 8 * * *"), BROKEN, "6 fields"),
        (trigger("metadata/end", "0 8 * * *"), BROKEN, "another time"),
        (trigger("metadata/timezone", "CEST"), BROKEN, "Europe/Berlin"),
        (trigger("type", "Cron"), BROKEN, "write cron"),
        (trigger("metricType", "Averagevalue"), BROKEN, "write AverageValue"),
        (trigger("metricType", "Utilization"), BROKEN, "write AverageValue or Value"),
        (trigger("metadata/desiredReplicas", 3), REFUSED, "must be of type string"),
        (trigger("useCachedMetrics", true), REFUSED, "KEDA's webhook"),
        (queue(json!({"queueName": "a", "activationValeu": "5"})), "warning setting-ignored", "write activationValue"),
        (queue(json!({"queueName": "a", "cooldownPeriod": "60"})), "warning setting-ignored", "move it to spec"),
        (keda().with("/spec/maxReplicas", 5), REFUSED, "maxReplicaCount"),
        (keda().with("/spec/fallback", json!({"replicas": 2})), REFUSED, "set failureThreshold"),
        (job(json!({"template": {"containers": []}})), "warning manifest-refused", "template.containers"),
        (job(json!({"backoffLimit": 1})), REFUSED, "set template"),
        (policy(json!({"containerName": "*", "minAllowed": {"cpu": 2}, "maxAllowed": {"cpu": 1}})), "warning manifest-refused", "lower than min"),
        (policy(json!({"containerName": "*", "controlledValues": "RequestOnly"})), REFUSED, "write RequestsOnly"),
    ];
    for (document, alarm, says) in cases {
        let ran = check(&[document], "").prints(says);
        assert_eq!(ran.alarms(), [alarm], "{}", ran.out);
    }
}

#[test]
fn what_keda_takes_or_a_tool_fills_in_is_quiet() {
    for document in [
        trigger("metricType", ""),
        trigger("metadata/start", "${START}"),
        trigger("metadata/keyOfAFork", "1"),
        keda().with("/spec/maxReplicaCount", "$(MAX)"),
        keda().with(
            "/spec/triggers",
            json!([{"type": "of-a-fork", "metadata": {"a": "b"}}]),
        ),
        job(json!({"template": {"spec": {"containers": []}}, "backoffLimit": 1})),
    ] {
        let ran = check(&[document], "");
        assert_eq!(ran.alarms(), [""; 0], "{}", ran.out);
    }
}

fn from_zero() -> String {
    let queue = json!({"metric": {"name": "queue"}, "target": {"type": "Value", "value": "1"}});
    let hpa = on_web(hpa("a"), "scaleTargetRef").with("/spec/minReplicas", 0);
    stream(&[hpa.with(
        "/spec/metrics",
        json!([{"type": "External", "external": queue}]),
    )])
}

#[test]
fn the_release_that_is_named_decides_what_only_some_refuse() {
    let tree = Tree::new().with("a.yaml", from_zero());
    let alarms = |flags: &str| tree.run(&format!("check -o json {flags}")).alarms();
    assert_eq!(alarms(""), ["warning range-invalid"]);
    assert_eq!(
        alarms("--kube-version v1.33.4-eks-e386d34"),
        ["error range-invalid"]
    );
    tree.write(".scalecheck.toml", "kube-version = '1.37'");
    assert_eq!(alarms(""), [""; 0]);
    assert_eq!(alarms("--kube-version 1.30"), ["error range-invalid"]);
    tree.run("check --kube-version 1.22")
        .exits(2)
        .complains("1.23 or later");
    tree.write(".scalecheck.toml", "kube-version = 'latest'");
    tree.run("check")
        .exits(2)
        .complains("no release of Kubernetes");
}

#[test]
fn a_feature_gate_counts_if_the_repository_turns_it_on() {
    for (file, setting, is_on) in [
        (
            "talos/node.yaml.j2",
            "feature-gates: A=false,HPAScaleToZero=true",
            true,
        ),
        (
            "kind.yaml",
            "featureGates:\n  \"HPAScaleToZero\": true",
            true,
        ),
        ("kind.yaml", "featureGates: {HPAScaleToZero: false}", false),
        ("kind.yaml", "# It needs HPAScaleToZero=true.", false),
    ] {
        let tree = Tree::new().with("a.yaml", from_zero()).with(file, setting);
        assert_eq!(
            tree.run("check -o json").alarms().is_empty(),
            is_on,
            "{setting}"
        );
    }
}

#[test]
fn beside_a_release_of_a_chart_only_a_misspelt_label_is_a_near_miss() {
    let release = json!({"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": {"name": "a"}});
    let selecting = |labels: Value, more: &[Value]| {
        let own = [
            deployment("a", "frontend"),
            pdb("a").with("/spec/selector/matchLabels", labels),
        ];
        check(&[&own, more].concat(), "").alarms().len()
    };
    let release = [release];
    assert_eq!(selecting(json!({"instance": "frontend"}), &[]), 1);
    assert_eq!(selecting(json!({"instance": "frontend"}), &release), 0);
    assert_eq!(selecting(json!({"app": "fronted"}), &release), 1);
}

#[test]
fn one_variable_in_two_folders_need_not_be_one_target() {
    let on = |name: &str, target: &str| {
        stream(&[hpa("a")
            .with("/metadata/name", name)
            .with("/spec/scaleTargetRef", to_deployment(target))])
    };
    let alarms = |target| {
        let tree = Tree::new()
            .with("apps/shop/a.yaml", on("a", target))
            .with("apps/cart/b.yaml", on("b", target));
        tree.run("check -o json").alarms()
    };
    assert_eq!(alarms("${APP}"), [""; 0]);
    assert_eq!(alarms("web"), ["warning autoscalers-overlap"; 2]);
}
