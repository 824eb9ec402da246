//! Single cases on the real scheduler, and what is read for them.

use serde_json::{Value, json};

use super::scheduler::{Cluster, PLANE};
use super::{HOSTNAME, ZONE, bound_claim, claim, container, core, near, node, spread};
use crate::support::cluster::rule;
use crate::support::docs::*;
use crate::support::front::Front;
use crate::support::run::{Ran, Run, text};
use crate::watch::watcher::Watcher;

fn nodes(id: &str, sizes: &[(&str, &str)]) -> Vec<Value> {
    let each = sizes.iter().enumerate();
    each.map(|(number, (zone, cpu))| node(&format!("{id}-{number}"), zone, cpu))
        .collect()
}

fn web(id: &str, count: i64, cpu: &str) -> Value {
    let spec = json!({"containers": [container("main", json!({"cpu": cpu}))], "terminationGracePeriodSeconds": 0});
    deployment(id, "web")
        .with("/spec/replicas", count)
        .with("/spec/template/spec", spec)
}

fn autoscaler(workload: &Value) -> Value {
    let target = to_deployment("web").with("/kind", workload["kind"].clone());
    hpa(text(&workload["metadata"]["namespace"])).with("/spec/scaleTargetRef", target)
}

#[track_caller]
fn range(ran: &Ran) -> [i64; 2] {
    ["least", "most"].map(|end| {
        ran.json()["headroom"][end]
            .as_i64()
            .unwrap_or_else(|| panic!("{}", ran.out))
    })
}

#[test]
fn a_statefulset_stops_where_a_kept_volume_is_in_a_full_zone() {
    let id = "kept-volumes";
    let mut others = nodes(id, &[("a", "8"), ("b", "1")]);
    for (ordinal, zone) in ["a", "b", "a", "b", "a"].into_iter().enumerate() {
        others.extend(bound_claim(
            id,
            &format!("data-web-{ordinal}"),
            "ReadWriteOnce",
            zone,
        ));
    }
    let set = web(id, 1, "1")
        .with("/kind", "StatefulSet")
        .with("/spec/podManagementPolicy", "Parallel")
        .with(
            "/spec/volumeClaimTemplates",
            json!([claim(id, "data", "ReadWriteOnce")]),
        );
    let mut cluster = Cluster::with(&others, &set);
    cluster.add(&[autoscaler(&set).with("/spec/maxReplicas", 5)]);
    let ran = cluster
        .why("hpa/a -o json")
        .prints("no node in the zone b that reaches the volume of data-web-3 has room");
    let [least, most] = range(&ran);
    assert_eq!((most, cluster.scale(5)), (4, 4));
    assert!(least <= most);
}

#[test]
fn only_one_pod_gets_a_claim_that_is_for_one() {
    let id = "one-pod-claim";
    let others = [
        nodes(id, &[("a", "8"), ("a", "8")]),
        bound_claim(id, "data", "ReadWriteOncePod", "a").to_vec(),
    ]
    .concat();
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    let web = web(id, 1, "100m").with("/spec/template/spec/volumes", volumes);
    let mut cluster = Cluster::with(&others, &web);
    cluster.add(&[autoscaler(&web)]);
    assert_eq!(
        (range(&cluster.why("hpa/a -o json")), cluster.scale(10)),
        ([1, 1], 1)
    );
}

#[test]
fn an_object_with_no_autoscaler_can_have_what_fits() {
    let id = "by-hand";
    let spreads = json!([spread("web", ZONE, 1), spread("web", HOSTNAME, 1)]);
    let web = web(id, 1, "500m").with("/spec/template/spec/topologySpreadConstraints", spreads);
    let cluster = Cluster::with(
        &nodes(id, &[("a", "2"), ("a", "2"), ("b", "2"), ("b", "1")]),
        &web,
    );
    let [least, most] = range(&cluster.why("deployment/web -o json"));
    assert_eq!([least, most], [cluster.scale(20); 2]);
}

#[test]
fn with_room_to_spare_it_reads_the_pods_of_few_nodes_and_misses_no_pod_that_keeps_it_away() {
    let id = "spare";
    let mut others = nodes(id, &[[("a", "8"); 15], [("b", "8"); 15]].concat());
    let keeps_away = near("web", ZONE).with(
        "/requiredDuringSchedulingIgnoredDuringExecution/0/namespaces",
        json!([id]),
    );
    let spec = json!({"nodeName": "spare-29", "containers": [container("main", json!({}))], "affinity": {"podAntiAffinity": keeps_away}});
    others.push(core("spare-other", "Pod", "loner", spec));
    let web = web(id, 2, "1");
    let mut cluster = Cluster::with(&others, &web);
    cluster.add(&[autoscaler(&web)]);
    let front = Front::new(&PLANE, |_| None);
    let ask = || {
        front
            .scalecheck()
            .run(&format!("why hpa/a -n {id} -o json"))
    };
    assert_eq!(range(&ask()), [10, 10]);
    let requests = front.take();
    let of_pods = Vec::from_iter(requests.iter().filter(|it| it.contains(" /api/v1/pods?")));
    assert!(
        of_pods.len() <= 5 && of_pods.iter().all(|it| it.contains("nodeName")),
        "{of_pods:#?}"
    );

    // The nodes of the zone b would have room for the rest, but for the pod on its last.
    PLANE.merge(
        &crate::support::cluster::address(&autoscaler(&web)),
        json!({"spec": {"maxReplicas": 130}}),
    );
    assert_eq!(
        range(&ask().prints("the pod anti-affinity of Pod/loner")),
        [120, 120]
    );
}

#[test]
fn with_fewer_rights_it_says_what_it_has_not_seen() {
    let id = "few-rights";
    let web = web(id, 2, "1");
    let mut cluster = Cluster::with(&nodes(id, &[("a", "2"), ("b", "2")]), &web);
    cluster.add(&[autoscaler(&web)]);
    let read = ["get", "list", "watch"];
    let released = [
        rule(
            "apiextensions.k8s.io",
            &["customresourcedefinitions"],
            &read,
        ),
        rule("autoscaling", &["horizontalpodautoscalers"], &read),
        rule("policy", &["poddisruptionbudgets"], &read),
        rule("apps", &["*"], &read),
        rule("", &["pods", "events"], &read),
        rule("", &["nodes"], &["get"]),
    ];
    PLANE.grant("released", json!(released));
    let ran = cluster
        .why("hpa/a --as released -o json")
        .prints("the nodes were not seen")
        .prints("the right to list nodes");
    assert_eq!((range(&ran), ran.list("problems")), ([2, 10], vec![]));

    let rbac = |kind| json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": kind, "metadata": {"name": "team", "namespace": id}});
    cluster.add(&[
        rbac("Role").with("/rules", json!([rule("*", &["*"], &read)])),
        rbac("RoleBinding")
            .with("/roleRef", json!({"kind": "Role", "name": "team"}))
            .with("/subjects", json!([{"kind": "User", "name": "team"}])),
    ]);
    PLANE.grant("team", json!([rule("", &["nodes"], &["list"])]));
    // Empty nodes would hold no more.
    for arguments in ["hpa/a", "hpa"] {
        let ran = cluster
            .why(&format!("{arguments} --as team -o json"))
            .prints("the other pods on the nodes were not seen");
        let headroom =
            ran.json().pointer("/consumers/0").unwrap_or(&ran.json())["headroom"].clone();
        assert_eq!([&headroom["least"], &headroom["most"]], [2, 4]);
    }

    // The printed role is enough, also for the one ConfigMap.
    PLANE.grant(
        "printed",
        parse(&PLANE.scalecheck().run("role").out)[0]["rules"].clone(),
    );
    assert_eq!(range(&cluster.why("hpa/a --as printed -o json")), [4, 4]);
    let watcher = Watcher::start(
        PLANE.scalecheck(),
        &["-n", id, "--as", "printed", "--settle", "1s"],
    );
    watcher.wait_until("the finding", |metrics| {
        metrics
            .keys()
            .any(|series| series.contains("no-room-on-nodes"))
    });
    cluster.add(&[core(
        "kube-system",
        "ConfigMap",
        "cluster-autoscaler-status",
        Value::Null,
    )]);
    watcher.wait_until_gone("no-room-on-nodes");
    assert_eq!(range(&cluster.why("hpa/a --as printed -o json")), [4, 10]);
}
