//! What is claimed of the room, and what is not, in saved clusters.

use serde_json::{Value, json};

use super::{
    HOSTNAME, ZONE, bound_claim, claim, container, core, cpu_target, near, node, quota, spread,
};
use crate::support::docs::*;
use crate::support::run::{Ran, text};
use crate::why::dumps::{ID, healthy, saved, settled, why};
use crate::why::incidents::verdict;

/// A Deployment with two pods on the first two nodes, and an HPA that rests there and may go to 10.
pub fn service(name: &str, spec: Value) -> Vec<Value> {
    let status = json!({"observedGeneration": 1, "replicas": 2, "readyReplicas": 2});
    let workload = deployment(ID, name)
        .with("/spec/replicas", 2)
        .with("/spec/template/spec", spec.clone())
        .with("/status", status);
    let owner = to_deployment(&format!("{name}-1")).with("/kind", "ReplicaSet");
    let pods = (0..2).map(|number| {
        core(ID, "Pod", &format!("{name}-{number}"), spec.clone())
            .with("/metadata/labels/app", name)
            .with("/metadata/ownerReferences", owned_by(owner.clone()))
            .with("/spec/nodeName", format!("node-{number}"))
            .with("/status", running(true, 3500))
    });
    let autoscaler = settled(2)
        .with("/metadata/name", name)
        .with("/spec/minReplicas", 2)
        .with("/spec/metrics", cpu_target(80))
        .with("/spec/scaleTargetRef", to_deployment(name));
    [workload, autoscaler].into_iter().chain(pods).collect()
}

pub fn requesting(cpu: &str) -> Value {
    json!({"containers": [container("main", json!({"cpu": cpu}))]})
}

/// With three nodes of this size, in a zone each, and all that shows the dump to be whole.
pub fn cluster(cpu: &str, parts: &[Vec<Value>]) -> Vec<Value> {
    let nodes = ["a", "b", "c"].into_iter().enumerate();
    let nodes = nodes.map(|(number, zone)| node(&format!("node-{number}"), zone, cpu));
    let system =
        core("kube-system", "Pod", "proxy", requesting("0")).with("/spec/nodeName", "node-0");
    let all = nodes.chain([system, quota("kube-system", json!({"pods": "9"}))]);
    all.chain(parts.concat()).map(saved).collect()
}

/// The verdict, and the headroom as "LEAST MOST LIMIT".
#[track_caller]
pub fn judged(ran: &Ran) -> String {
    let (answer, headroom) = (ran.json(), &ran.json()["headroom"]);
    let (least, most) = (&headroom["least"], &headroom["most"]);
    format!(
        "{}: {least} {most} {}",
        verdict(&answer).trim_end(),
        text(&headroom["limitedBy"])
    )
}

#[track_caller]
fn assert_headroom(documents: &[Value], expected: &str, says: &str) {
    let ran = why("hpa/web -o json", documents).exits(0);
    assert_eq!(judged(&ran), expected, "{}", ran.out);
    assert!(text(&ran.json()["answer"]).contains(says), "{}", ran.out);
}

fn without(documents: &[Value], is_left_out: impl Fn(&Value) -> bool) -> Vec<Value> {
    documents
        .iter()
        .filter(|it| !is_left_out(it))
        .cloned()
        .collect()
}

#[test]
fn one_that_rests_at_its_minimum_with_room_is_ok() {
    let idle = json!({"averageUtilization": 10, "averageValue": "10m"});
    let mut web = service("web", requesting("100m"));
    web[1] = web[1]
        .take()
        .with("/status/currentMetrics/0/resource/current", idle);
    let documents = cluster("4", &[web]);
    assert_headroom(
        &documents,
        "ok: 10 10 maximum",
        "It rests at its minimum of 2, and grows above 88%.",
    );
    assert_headroom(
        &documents,
        "ok: 10 10 maximum",
        "It can have all of its 10 pods.",
    );
    assert_eq!(
        why("hpa/web -o json", &documents).list("mends"),
        [Value::Null; 0]
    );
}

#[test]
fn a_count_that_is_past_its_room_already_is_not_told_to_act_sooner() {
    let mut web = service("web", requesting("1"));
    let waiting = (2..6).map(|number| {
        (web[2]
            .clone()
            .with("/metadata/name", format!("web-{number}")))
        .with("/spec/nodeName", Value::Null)
        .with("/status", json!({"phase": "Pending"}))
    });
    let waiting = Vec::from_iter(waiting);
    web[0] = (web[0].take().with("/spec/replicas", 6)).with("/status/replicas", 6);
    let busy = json!({"averageUtilization": 240, "averageValue": "2400m"});
    web[1] = (web[1].take().with("/status/currentReplicas", 6))
        .with("/status/desiredReplicas", 6)
        .with("/status/currentMetrics/0/resource/current", busy);
    let ran = why("hpa/web -o json", &cluster("1", &[web, waiting]))
        .prints("the count is 6 already, and no more pods come")
        .prints("4 pods unready or unmeasured");
    assert!(!ran.out.contains("act sooner"), "{}", ran.out);
}

#[test]
fn the_pool_or_the_zone_that_is_full_is_named() {
    let mut documents = cluster("2", &[service("web", requesting("1"))]);
    for node in &mut documents[..3] {
        node["metadata"]["labels"]["eks.amazonaws.com/nodegroup"] = "general".into();
    }
    let says = "It can have 6 of its 10 pods: the 3 nodes of the pool general that it may use run out of CPU at 1000m a pod.";
    assert_headroom(&documents, "limited no-room-on-nodes: 6 6 nodes", says);

    let spec = requesting("1").with(
        "/topologySpreadConstraints",
        json!([spread("web", ZONE, 1)]),
    );
    let mut documents = cluster("8", &[service("web", spec)]);
    documents[2]["status"]["allocatable"]["cpu"] = "1".into();
    assert_headroom(
        &documents,
        "limited no-room-on-nodes: 5 5 nodes",
        "the zone c stops at 1 pod, as its 1 node runs out of CPU",
    );
    documents[2]["spec"]["taints"] = json!([{"key": "reserved", "effect": "NoSchedule"}]);
    why("hpa/web", &documents).prints("nodeTaintsPolicy: Honor");
}

#[test]
fn what_a_dump_lacks_lowers_the_least_and_is_said() {
    let whole = cluster("4", &[service("web", requesting("100m"))]);
    type IsLeftOut<'a> = &'a dyn Fn(&Value) -> bool;
    let cases: [(IsLeftOut<'_>, _); 4] = [
        (&|it| it["kind"] == "Node", "the nodes were not seen"),
        (
            &|it| it["metadata"]["name"] == "node-1",
            "some of the nodes were not seen",
        ),
        (
            &|it| it["metadata"]["name"] == "proxy",
            "the dump has only pods of saved",
        ),
        (
            &|it| it["kind"] == "ResourceQuota",
            "the nodes have room, and no quotas were saved",
        ),
    ];
    for (is_left_out, says) in cases {
        assert_headroom(&without(&whole, is_left_out), "ok: 2 10 maximum", says);
    }
}

#[test]
fn what_is_not_modelled_is_said_and_never_makes_it_limited() {
    for (field, value, expected, says) in [
        (
            "/schedulerName",
            json!("volcano"),
            "ok: 2 10 maximum",
            "the scheduler volcano places its pods",
        ),
        (
            "/priority",
            json!(1000),
            "ok: 5 10 maximum",
            "only by preempting pods",
        ),
        (
            "/resourceClaims",
            json!([{"name": "gpu"}]),
            "limited no-room-on-nodes: 2 5 nodes",
            "at most 5 of its 10",
        ),
    ] {
        let batch = core("batch", "Pod", "job", requesting("7")).with("/spec/nodeName", "node-2");
        let documents = cluster(
            "2",
            &[
                service("web", requesting("1").with(field, value)),
                vec![batch],
            ],
        );
        let documents = Vec::from_iter(documents.into_iter().map(|it| {
            match it["metadata"]["name"] == "node-2" {
                true => it.with("/status/allocatable/cpu", "8"),
                false => it,
            }
        }));
        assert_headroom(&documents, expected, says);
    }
}

#[test]
fn with_a_node_autoscaler_the_nodes_are_only_a_floor() {
    let documents = cluster("2", &[service("web", requesting("1"))]);
    let status = saved(core(
        "kube-system",
        "ConfigMap",
        "cluster-autoscaler-status",
        Value::Null,
    ));
    let says = "It can have at least 6 of its 10 pods: the cluster autoscaler must add nodes";
    assert_headroom(
        &[documents.clone(), vec![status]].concat(),
        "ok: 6 10 maximum",
        says,
    );
    let mut documents = documents;
    documents[0]["metadata"]["labels"]["karpenter.sh/nodepool"] = "general".into();
    assert_headroom(&documents, "ok: 6 10 maximum", "Karpenter must add nodes");
    let limit = saved(quota(ID, json!({"pods": "8"})).with("/status/used/pods", "2"));
    documents.push(limit);
    assert_headroom(
        &documents,
        "limited quota-too-small: 6 8 quota",
        "the quota team allows 8 pods",
    );
}

#[test]
fn where_the_order_of_placement_decides_it_gives_both_ends() {
    let mut web = service(
        "web",
        requesting("1").with("/affinity/podAffinity", near("web", HOSTNAME)),
    );
    web.truncate(2);
    web[0] = web[0]
        .take()
        .with("/spec/replicas", 0)
        .with("/status", json!({"observedGeneration": 1}));
    let mut documents = cluster("4", &[web]);
    documents.push(saved(
        core("other", "Pod", "a", requesting("2")).with("/spec/nodeName", "node-1"),
    ));
    let ran = why("deployment/web -o json", &documents);
    assert!(judged(&ran).ends_with(": 2 4 nodes"), "{}", ran.out);
    ran.prints("the order of placement decides");
}

#[test]
fn a_claim_that_one_node_may_mount_limits_unless_the_pods_show_otherwise() {
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    let web = service("web", requesting("1").with("/volumes", volumes));
    let [mut volume, claim] = bound_claim(ID, "data", "ReadWriteOnce", "a");
    volume["spec"]["nodeAffinity"] = Value::Null;
    let apart = cluster("4", &[web, vec![volume, claim]]);
    assert_headroom(&apart, "ok: 10 10 maximum", "all of its 10");
    let mut together = apart;
    for pod in together.iter_mut().filter(|it| it["kind"] == "Pod") {
        pod["spec"]["nodeName"] = "node-0".into();
    }
    assert_headroom(
        &together,
        "limited volume-not-shared: 2 4 volume",
        "only one node may mount the claim data",
    );
    let volume = together
        .iter_mut()
        .find(|it| it["kind"] == "PersistentVolume")
        .unwrap();
    volume["spec"]["nfs"] = json!({"server": "files.example.com", "path": "/"});
    assert_headroom(&together, "ok: 10 10 maximum", "all of its 10");
}

#[test]
fn a_custom_resource_goes_by_its_pods_and_its_schema() {
    let [crd, shard, first, second, hpa] = healthy();
    let pods =
        [first, second].map(|it| it.with("/spec", requesting("1").with("/nodeName", "node-0")));
    let parts = |crd: &Value| [vec![crd.clone(), shard.clone(), hpa.clone()], pods.to_vec()];
    let ask =
        |subject: &str, documents: &[Value]| judged(&why(&format!("{subject} -o json"), documents));
    let documents = cluster("2", &parts(&crd));
    assert_eq!(
        ask("hpa/a", &documents),
        "limited no-room-on-nodes: 6 6 nodes"
    );
    let bounded = cluster(
        "2",
        &parts(&crd.clone().under(SPEC, "properties/replicas/maximum", 5)),
    );
    assert!(ask("hpa/a", &bounded).ends_with(": 5 5 schema"));

    // With no autoscaler, it can have what fits.
    let other = hpa.clone().with("/spec/scaleTargetRef/name", "b");
    let by_hand = [
        without(&documents, |it| it["kind"] == hpa["kind"]),
        vec![other],
    ]
    .concat();
    assert_eq!(ask("shard/a", &by_hand), "ok: 6 6 nodes");

    let mut unlike = documents;
    unlike.last_mut().unwrap()["spec"]["containers"][0]["resources"]["requests"]["cpu"] =
        "500m".into();
    assert_eq!(ask("hpa/a", &unlike), "ok: 2 10 maximum");
}

#[test]
fn a_list_says_who_cannot_grow_together() {
    let both = [
        service("web", requesting("500m")),
        service("cart", requesting("500m")),
    ];
    let together = |documents: &[Value]| {
        let ran = why("hpa -o json", documents).exits(0);
        assert!(
            ran.list("consumers")
                .iter()
                .all(|it| it["state"] == "ok" && it["headroom"]["least"] == 10),
            "{}",
            ran.out
        );
        why("hpa", documents).prints("10 of 10").out
    };
    assert!(!together(&cluster("4", &both)).contains("together"));
    let says = "hpa/web and hpa/cart in saved cannot all reach their maxima together: they need 8000m more of CPU, and the 3 nodes that they may use can give 7000m.";
    assert!(together(&cluster("3", &both)).contains(says));

    let limit = quota(ID, json!({"requests.cpu": "8"})).with("/status/used/requests.cpu", "2");
    let documents = cluster("4", &[both.concat(), vec![limit]]);
    assert!(
        together(&documents)
            .contains("they need 8000m more of requests.cpu, and the quota team has 6000m left")
    );
    // Three times the load calls for 6 pods each, which fit.
    assert!(!why("hpa --load 3x", &documents).out.contains("together"));
    why("hpa --load 5x", &documents).prints("cannot all take 5x the load together");
}

#[test]
fn objects_with_no_kind_are_told_by_their_fields() {
    let limit = quota(ID, json!({"pods": "4"})).with("/status/used/pods", "2");
    let bare = [limit, claim(ID, "data", "ReadWriteOncePod")].map(|it| {
        it.with("/kind", Value::Null)
            .with("/apiVersion", Value::Null)
            .with("/metadata/resourceVersion", "1")
    });
    let web = service("web", requesting("100m"));
    assert_headroom(
        &cluster("4", &[web, bare.to_vec()]),
        "limited quota-too-small: 4 4 quota",
        "allows 4 pods",
    );
}
