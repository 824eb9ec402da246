//! Random pools, workloads and PDBs: what `why` foresees is what a real drain does.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::stage::{BROKEN, Stage, is_a_workload, is_ready};
use super::{names, ready_node};
use crate::headroom::{HOSTNAME, ZONE, bound_claim, claim, container, core, near, spread};
use crate::support::docs::*;
use crate::support::random::{self, Random};
use crate::support::run::{Tree, text};

fn nodes(random: &mut Random, id: &str) -> Vec<Value> {
    let (count, zones) = (random.within(2..=5), random.within(1..=3) as usize);
    let one = |number| {
        let (zone, cpu) = (
            random.one_of(&["a", "b", "c"][..zones]),
            random.one_of(&["2", "2", "4", "4", "8"]),
        );
        let taints = json!([{"key": "reserved", "value": "batch", "effect": "NoSchedule"}]);
        ready_node(&format!("{id}-{number}"), zone, cpu)
            .with(
                "/metadata/labels/pool",
                random.one_of(&["general", "general", "fast"]),
            )
            .with(
                "/spec/taints",
                (number > 0 && random.one_in(6)).then_some(taints),
            )
            .with(
                "/status/allocatable/memory",
                random.one_of(&["4Gi", "16Gi"]),
            )
    };
    (0..count).map(one).collect()
}

fn pod_spec(random: &mut Random, app: &str, nodes: &[Value]) -> Value {
    let requests = json!({"cpu": random.one_of(&["100m", "250m", "400m", "700m", "1200m"]), "memory": random.one_of(&["100Mi", "500Mi", "1500Mi"])});
    let ports = json!([{"containerPort": 80, "hostPort": 8080}]);
    let main = container("main", requests).with("/ports", random.one_in(15).then_some(ports));
    let pool = json!({"pool": random.one_of(nodes)["metadata"]["labels"]["pool"]});
    let toleration = random.one_of(&[
        json!({"key": "reserved", "operator": "Exists"}),
        json!({"operator": "Exists"}),
    ]);
    let mut key = || random.one_of(&[HOSTNAME, HOSTNAME, ZONE]);
    let (apart, beside, over) = (near(app, key()), near("w0", key()), spread(app, key(), 1));
    let over = over.with("/nodeTaintsPolicy", random.one_in(3).then_some("Honor"));
    let from_first = near("w0", HOSTNAME);
    let apart = if random.one_in(4) { from_first } else { apart };
    json!({"containers": [main], "terminationGracePeriodSeconds": 0})
        .with("/nodeSelector", random.one_in(5).then_some(pool))
        .with(
            "/tolerations",
            random.one_in(5).then(|| json!([toleration])),
        )
        .with("/priorityClassName", random.one_in(15).then_some("high"))
        .with(
            "/affinity/podAntiAffinity",
            random.one_in(6).then_some(apart),
        )
        .with("/affinity/podAffinity", random.one_in(12).then_some(beside))
        .with(
            "/topologySpreadConstraints",
            random.one_in(6).then(|| json!([over])),
        )
}

/// With what it mounts.
fn workload(random: &mut Random, id: &str, app: &str, nodes: &[Value]) -> Vec<Value> {
    let (namespace, count) = (
        format!("{id}-{}", random.one_of(&["x", "x", "y"])),
        random.within(1..=6),
    );
    let mut workload = deployment(&namespace, app)
        .with("/spec/replicas", count)
        .with("/spec/template/spec", pod_spec(random, app, nodes))
        .under(
            "/spec/template/metadata/labels",
            BROKEN,
            random.one_in(30).then_some("yes"),
        );
    let mut documents = Vec::new();
    if random.one_in(5) {
        let has_volumes = random.one_in(2);
        for ordinal in (0..count).filter(|_| has_volumes) {
            let zone = random.one_of(nodes)["metadata"]["labels"][ZONE].clone();
            documents.extend(bound_claim(
                &namespace,
                &format!("data-{app}-{ordinal}"),
                "ReadWriteOnce",
                text(&zone),
            ));
        }
        let template = claim(&namespace, "data", "ReadWriteOnce");
        workload = workload
            .with("/kind", "StatefulSet")
            .with(
                "/spec/podManagementPolicy",
                random.one_of(&["Parallel", "OrderedReady"]),
            )
            .with(
                "/spec/volumeClaimTemplates",
                has_volumes.then(|| json!([template])),
            );
    }
    documents.push(workload);
    documents
}

/// Most allow an eviction at first, so that only what comes later can hold the drain.
fn budget(random: &mut Random, workload: &Value, pods: &[Value]) -> Value {
    let (app, namespace) = (
        &workload["metadata"]["name"],
        &workload["metadata"]["namespace"],
    );
    let own = pods
        .iter()
        .filter(|it| it["metadata"]["labels"]["app"] == *app);
    let ready = own.filter(|it| is_ready(it)).count();
    let is_whole = workload["spec"]["replicas"] == ready;
    let (key, share) = match random.within(0..=29) {
        0 => ("minAvailable", json!(ready)),
        1 => ("maxUnavailable", json!(1)),
        2..=5 if is_whole => ("maxUnavailable", json!("50%")),
        6..=22 if is_whole => ("maxUnavailable", json!(1)),
        _ => ("minAvailable", json!(ready.saturating_sub(1))),
    };
    pdb(text(namespace))
        .with("/metadata/name", app.clone())
        .with(
            "/spec",
            json!({key: share, "selector": {"matchLabels": {"app": app}}}),
        )
}

/// The cluster at rest, the names of its nodes, and all that was put into it.
fn case(random: &mut Random, id: &str) -> (Stage, Vec<String>, String) {
    let mut documents = nodes(random, id);
    let nodes = documents.clone();
    if random.one_in(8) {
        let spec = json!({"nodeName": nodes[0]["metadata"]["name"], "containers": [container("main", json!({"cpu": "100m"}))], "terminationGracePeriodSeconds": 0});
        documents.push(
            core(&format!("{id}-y"), "Pod", "bare", spec).with("/metadata/labels/app", "bare"),
        );
    }
    for number in 0..random.within(2..=5) {
        documents.extend(workload(random, id, &format!("w{number}"), &nodes));
    }
    let mut stage = Stage::with(&documents);
    let (pods, workloads) = (stage.settle(), documents.iter().filter(is_a_workload));
    let pdbs = Vec::from_iter(workloads.filter_map(|it| {
        let pdb = budget(random, it, &pods);
        (!random.one_in(3)).then_some(pdb)
    }));
    stage.add(&pdbs);
    let names = nodes
        .iter()
        .map(|it| text(&it["metadata"]["name"]).to_owned());
    (stage, names.collect(), stream(&[documents, pdbs].concat()))
}

#[derive(Default)]
struct Tally(BTreeMap<String, usize>);

impl Tally {
    fn add(&mut self, what: &str, count: usize) {
        *self.0.entry(what.to_owned()).or_default() += count;
    }

    fn of(&self, start: &str) -> usize {
        let alike = self.0.iter().filter(|(what, _)| what.starts_with(start));
        alike.map(|(_, count)| count).sum()
    }
}

/// The scheduler breaks ties at random, so the shares are held to their targets only in a long run.
#[test]
fn a_real_drain_hangs_or_leaves_workloads_short_as_was_foreseen() {
    let (mut random, tree, mut tally) = (Random::seeded(), Tree::new(), Tally::default());
    let cases = random::cases(8);
    let is_varied = |tally: &Tally| {
        ["hung", "ended short", "ended whole"]
            .iter()
            .all(|it| tally.of(it) > 0)
    };
    // Where the scheduler puts the pods decides each fate, so a short run may have to go on.
    for number in 0..cases.max(60) {
        if number >= cases && is_varied(&tally) {
            break;
        }
        let (stage, nodes, documents) = case(&mut random, &format!("drain-{number}"));
        let mut pods = stage.settle();
        pods.retain(|it| it["spec"]["nodeName"].is_string());
        let Some(pod) = pods.get(random.within(0..=9999) as usize % pods.len().max(1)) else {
            continue;
        };
        let (node, file) = (
            text(&pod["spec"]["nodeName"]),
            tree.path(&format!("{number}.json")),
        );
        let answer = stage
            .why(&format!("node/{node} -o json --save {}", file.display()))
            .json();
        let again = tree
            .run(&format!("why -f {} -o json", file.display()))
            .json();
        let listed = stage
            .why(&format!("nodes {} -o json", nodes.join(" ")))
            .list("nodes");
        let row = listed
            .iter()
            .find(|it| it["subject"]["name"] == node)
            .unwrap();
        for key in ["state", "answer", "leftShort", "goesDown"] {
            assert_eq!([&again[key], &row[key]], [&answer[key]; 2]);
        }

        let mut real = stage.drain(node);
        real.left_short.remove("bare");
        let (state, said) = (text(&answer["state"]), &answer["answer"]);
        let [short, down] =
            ["leftShort", "goesDown"].map(|it| BTreeSet::from_iter(names(&answer, it)));
        let fate = match (real.hangs, real.left_short.is_empty()) {
            (true, _) => "hung",
            (false, false) => "ended short",
            (false, true) => "ended whole",
        };
        let story = format!(
            "case {number}, {node}: {fate}, short {:?}, down {:?}; {state}, short {short:?}, down {down:?}: {said}",
            real.left_short, real.went_down
        );
        println!("{story}");
        let story = format!("{story}\n{documents}");
        if !real.left_short.is_subset(&short) {
            println!("{story}\n{}", tree.read(&format!("{number}.json")));
        }
        assert!(real.hangs || state != "failing", "{story}");
        assert!(
            !real.hangs || ["failing", "unknown"].contains(&state),
            "{story}"
        );
        assert!(
            state != "ok" || fate == "ended whole" && real.went_down.is_empty(),
            "{story}"
        );
        tally.add(&format!("{fate}, called {state}"), 1);
        let mut evictions = answer["evictions"].as_array().unwrap().iter();
        let is_open = evictions.all(|it| it["outcome"] != "refused");
        tally.add(
            &format!("open at first and hung, called {state}"),
            usize::from(is_open && real.hangs),
        );
        for (what, real, named) in [
            ("short", &real.left_short, &short),
            ("down", &real.went_down, &down),
        ] {
            tally.add(&format!("{what}, named"), real.intersection(named).count());
            tally.add(&format!("{what}, missed"), real.difference(named).count());
            tally.add(
                &format!("not {what}, named"),
                named.difference(real).count(),
            );
        }
    }
    println!("{:#?}", tally.0);
    assert!(is_varied(&tally));
    if cases >= 100 {
        assert!(tally.of("hung, called failing") * 10 >= tally.of("hung") * 9);
        assert!(tally.of("short, named") * 10 >= tally.of("short") * 9);
    }
}

#[test]
fn real_drains_in_turn_get_through_a_pool_as_was_foreseen() {
    let (mut random, mut tally) = (Random::seeded(), Tally::default());
    for number in 0..random::cases(2) {
        let (stage, nodes, story) = case(&mut random, &format!("pool-{number}"));
        let answer = stage.why("nodes -o json").json();
        let hangs = nodes.iter().any(|node| {
            let hangs = stage.drain(node).hangs;
            stage.cordon(node, false);
            hangs
        });
        let (state, fate) = (text(&answer["state"]), if hangs { "hung" } else { "ended" });
        println!("case {number}: {fate}; {state}: {}", answer["answer"]);
        assert!(
            state == "unknown" || hangs == (state == "failing"),
            "case {number}: {fate}\n{answer:#}\n{story}"
        );
        tally.add(&format!("{fate}, called {state}"), 1);
    }
    println!("{:#?}", tally.0);
}
