//! Random nodes, pods, constraints and quotas: the real count lies between the least and the most.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::scheduler::Cluster;
use super::{HOSTNAME, ZONE, bound_claim, container, core, near, node, quota, spread};
use crate::support::docs::*;
use crate::support::random::{self, Random};
use crate::support::run::{Run, Tree, text};

const GPU: &str = "example.com/gpu";
const ZONES: [&str; 3] = ["a", "b", "c"];

fn nodes(random: &mut Random, namespace: &str) -> Vec<Value> {
    // With more than eight, only the pods of some are read.
    let count = if random.one_in(5) {
        random.within(10..=16)
    } else {
        random.within(3..=8)
    };
    let one = |number| {
        let (zone, cpu) = (
            random.one_of(&ZONES),
            random.one_of(&["1", "2", "2", "4", "8"]),
        );
        let effect = random.one_of(&["NoSchedule", "NoExecute", "PreferNoSchedule"]);
        let taints = json!([{"key": "reserved", "value": "batch", "effect": effect}]);
        let mut node = node(&format!("{namespace}-{number}"), zone, cpu)
            .with(
                "/metadata/labels/pool",
                random.one_of(&["general", "general", "fast"]),
            )
            .with(
                "/metadata/labels/generation",
                random.one_of(&["3", "4", "5"]),
            )
            .with("/spec/taints", random.one_in(6).then_some(taints))
            .with("/spec/unschedulable", random.one_in(10))
            .with(
                "/status/allocatable/memory",
                random.one_of(&["2Gi", "4Gi", "16Gi"]),
            )
            .with(
                "/status/allocatable/pods",
                random.one_of(&["4", "8", "110", "110"]),
            );
        node["status"]["allocatable"][GPU] = random.one_of(&["0", "1", "4"]).into();
        node["status"]["capacity"] = node["status"]["allocatable"].clone();
        node.with(
            "/metadata/labels/topology.kubernetes.io~1zone",
            (!random.one_in(15)).then_some(zone),
        )
    };
    (0..count).map(one).collect()
}

fn requests(random: &mut Random) -> Value {
    json!({"cpu": random.one_of(&["50m", "100m", "250m", "400m", "700m"]), "memory": random.one_of(&["64Mi", "200Mi", "600Mi"])})
}

fn host_port() -> Value {
    json!([{"containerPort": 80, "hostPort": 8080}])
}

/// Pods that are on the nodes already, of the workload's namespace and of another.
fn neighbours(random: &mut Random, namespace: &str, nodes: &[Value]) -> Vec<Value> {
    let elsewhere = format!("{namespace}-other");
    let one = |number| {
        let own = if random.one_in(2) {
            namespace
        } else {
            &elsewhere
        };
        let mut keeps_away = near("web", random.one_of(&[HOSTNAME, HOSTNAME, ZONE]));
        let term = &mut keeps_away["requiredDuringSchedulingIgnoredDuringExecution"][0];
        match random.within(0..=3) {
            0 => term["namespaces"] = json!([namespace]),
            1 => {
                term["namespaceSelector"] =
                    json!({"matchLabels": {"kubernetes.io/metadata.name": namespace}})
            }
            _ => {}
        }
        let main =
            container("main", requests(random)).with("/ports", random.one_in(6).then(host_port));
        let spec = json!({"nodeName": random.one_of(nodes)["metadata"]["name"], "containers": [main], "terminationGracePeriodSeconds": 0});
        core(own, "Pod", &format!("other-{number}"), spec)
            .with(
                "/metadata/labels/app",
                random.one_of(&["db", "db", "cache"]),
            )
            .with(
                "/spec/affinity/podAntiAffinity",
                random.one_in(14).then_some(keeps_away),
            )
            .with(
                "/status",
                random.one_in(10).then(|| json!({"phase": "Succeeded"})),
            )
    };
    (0..nodes.len() * 3 / 2).map(one).collect()
}

fn random_spread(random: &mut Random, key: &str) -> Value {
    let app = if random.one_in(10) { "db" } else { "web" };
    spread(app, key, random.one_of(&[1, 1, 2]))
        .with("/minDomains", random.one_in(8).then_some(3))
        .with("/nodeTaintsPolicy", random.one_in(3).then_some("Honor"))
        .with("/nodeAffinityPolicy", random.one_in(6).then_some("Ignore"))
        .with(
            "/matchLabelKeys",
            (app == "web" && random.one_in(5)).then(|| json!(["pod-template-hash"])),
        )
}

fn pod_spec(random: &mut Random) -> Value {
    let mut main =
        container("main", requests(random)).with("/ports", random.one_in(10).then(host_port));
    if random.one_in(2) {
        main["resources"]["limits"] = json!({"memory": "1Gi"});
    }
    if random.one_in(8) {
        main["resources"]["limits"][GPU] = "1".into();
    }
    let inits = Value::from_iter((0..random.one_of(&[0, 0, 1, 2, 3])).map(|number| {
        container(&format!("init-{number}"), requests(random))
            .with("/restartPolicy", random.one_in(2).then_some("Always"))
    }));
    let expression = random.one_of(&[
        json!({"key": ZONE, "operator": "In", "values": ["a", "b"]}),
        json!({"key": "pool", "operator": "NotIn", "values": ["fast"]}),
        json!({"key": "generation", "operator": "Gt", "values": ["3"]}),
    ]);
    let of_nodes = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}});
    let toleration = random.one_of(&[
        json!({"operator": "Exists"}),
        json!({"key": "reserved", "value": "batch"}),
        json!({"key": "reserved", "operator": "Exists", "effect": "NoSchedule"}),
    ]);
    let mut term = |apps: &[&str]| {
        let all = json!({});
        near(
            random.one_of(apps),
            random.one_of(&[HOSTNAME, HOSTNAME, ZONE]),
        )
        .with(
            "/requiredDuringSchedulingIgnoredDuringExecution/0/namespaceSelector",
            random.one_in(4).then_some(all),
        )
    };
    let (towards, away) = (term(&["db", "db", "web"]), term(&["web", "web", "cache"]));
    let spreads = [(ZONE, 3), (HOSTNAME, 6)]
        .map(|(key, cases)| random.one_in(cases).then(|| random_spread(random, key)));
    let (is_mounting, volumes) = (
        random.one_in(8),
        json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]),
    );
    let side = random.one_in(4).then(|| {
        container(
            "side",
            if random.one_in(2) {
                json!({})
            } else {
                requests(random)
            },
        )
    });
    json!({"containers": Value::from_iter([main].into_iter().chain(side)), "initContainers": inits, "terminationGracePeriodSeconds": 0})
        .with("/runtimeClassName", random.one_in(6).then_some("boxed"))
        .with("/priorityClassName", random.one_in(15).then_some("high"))
        .with("/nodeSelector", random.one_in(5).then(|| json!({"pool": "general"})))
        .with("/tolerations", random.one_in(3).then(|| json!([toleration])))
        .with("/affinity/nodeAffinity", random.one_in(5).then_some(of_nodes))
        .with("/affinity/podAffinity", random.one_in(6).then_some(towards))
        .with("/affinity/podAntiAffinity", random.one_in(4).then_some(away))
        .with("/topologySpreadConstraints", Value::from_iter(spreads.into_iter().flatten()))
        .with("/volumes", is_mounting.then_some(volumes))
}

/// They come after the first pods, as they may in a cluster.
fn policies(random: &mut Random, namespace: &str) -> Vec<Value> {
    let mut hard = json!({});
    for (key, amounts) in [
        ("requests.cpu", ["2", "4500m", "9"]),
        ("memory", ["2Gi", "4Gi", "12Gi"]),
        ("limits.memory", ["6Gi", "12Gi", "30Gi"]),
        ("pods", ["6", "9", "14"]),
        ("requests.example.com/gpu", ["2", "3", "5"]),
    ] {
        if random.one_in(3) {
            hard[key] = random.one_of(&amounts).into();
        }
    }
    hard["count/pods"] = "100".into();
    let class = |operator| json!({"matchExpressions": [{"scopeName": "PriorityClass", "operator": operator, "values": ["high"]}]});
    let quota = match random.within(0..=9) {
        0 => quota(namespace, hard).with(
            "/spec/scopeSelector",
            class(random.one_of(&["In", "NotIn"])),
        ),
        1 => quota(namespace, hard).with(
            "/spec/scopes",
            json!([random.one_of(&["NotTerminating", "Terminating", "NotBestEffort"])]),
        ),
        _ => quota(namespace, hard),
    };
    let limit = random.one_of(&[
        json!({"type": "Container", "defaultRequest": {"cpu": "300m", "memory": "100Mi"}, "default": {"memory": "1Gi"}}),
        json!({"type": "Container", "defaultRequest": {"cpu": "30m"}, "default": {"memory": "700Mi"}}),
        json!({"type": "Container", "max": {"memory": "1Gi"}, "min": {"cpu": "100m"}}),
        json!({"type": "Container", "default": {"memory": "500Mi"}, "maxLimitRequestRatio": {"memory": "6"}}),
        json!({"type": "Pod", "max": {"memory": "2Gi"}}),
    ]);
    let range = core(namespace, "LimitRange", "sizes", json!({"limits": [limit]}));
    [
        random.one_in(4).then_some(range),
        random.one_in(3).then_some(quota),
    ]
    .into_iter()
    .flatten()
    .collect()
}

#[test]
fn the_count_that_the_scheduler_and_the_quota_allow_lies_between_the_least_and_the_most() {
    let (mut random, tree) = (Random::seeded(), Tree::new());
    let (cases, mut exact, mut limits) = (random::cases(24), 0, BTreeMap::<String, usize>::new());
    for number in 0..cases {
        let namespace = format!("random-{number}");
        let mut others = nodes(&mut random, &namespace);
        others.extend(neighbours(&mut random, &namespace, &others.clone()));
        others.extend(bound_claim(
            &namespace,
            "data",
            "ReadWriteMany",
            random.one_of(&ZONES),
        ));
        let (count, maximum) = (random.within(1..=3), random.within(4..=20));
        let workload = deployment(&namespace, "web")
            .with("/spec/replicas", count)
            .with("/spec/template/spec", pod_spec(&mut random));
        let mut cluster = Cluster::with(&others, &workload);
        let autoscaler = hpa(&namespace)
            .with("/spec/scaleTargetRef", to_deployment("web"))
            .with("/spec/maxReplicas", maximum);
        let later = [policies(&mut random, &namespace), vec![autoscaler]].concat();
        cluster.add(&later);

        let file = tree.path(&format!("{number}.json"));
        let answer = cluster.why(&format!("hpa/a -o json --save {}", file.display()));
        let headroom = &answer.json()["headroom"];
        let again = tree.run(&format!("why -f {} -o json", file.display()));
        assert_eq!(again.json()["headroom"], *headroom, "{}", again.out);
        // This reads all the pods at once.
        let listed = super::scheduler::PLANE
            .scalecheck()
            .run("why hpa -A -o json");
        let row = &listed.list("consumers")[0]["headroom"];
        for key in ["least", "most", "limitedBy"] {
            assert_eq!(row[key], headroom[key], "{row}\n{headroom}");
        }

        let [least, most] = ["least", "most"].map(|it| headroom[it].as_i64().unwrap());
        let real = cluster.scale(maximum);
        let case = stream(&[others, vec![workload], later].concat());
        assert!(
            (least..=most).contains(&real),
            "case {number}: {real} came, and {headroom:#}\n{case}"
        );
        println!("case {number}: {real} came of {maximum}; {headroom}");
        exact += usize::from(least == most);
        *limits
            .entry(text(&headroom["limitedBy"]).to_owned())
            .or_default() += 1;
    }
    println!("{exact} of {cases} exact; stopped by {limits:?}");
    assert!(exact * 10 >= cases * 9, "only {exact} of {cases} are exact");
    for kind in ["maximum", "nodes", "quota"] {
        assert!(limits.contains_key(kind), "{limits:?}");
    }
}
