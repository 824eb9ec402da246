//! Advice that would do harm if it were followed to the letter is not given.

use serde_json::{Value, json};

use super::dumps::{ID, healthy, saved, why};
use crate::support::docs::*;
use crate::support::run::{Ran, check, text};

#[track_caller]
fn help(ran: &Ran, rule: &str) -> String {
    let found = ran.findings(rule);
    assert!(!found.is_empty(), "{}", ran.out);
    text(&found[0]["help"]).to_owned()
}

/// The help for an HPA that is overloaded at its maximum of 2.
fn held(change: impl FnOnce(&mut Vec<Value>)) -> String {
    let [crd, shard, first, second, hpa] = healthy();
    let current = json!({"averageUtilization": 400, "averageValue": "400m"});
    let hpa = hpa
        .with("/spec/maxReplicas", 2)
        .with("/status/currentMetrics/0/resource/current", current);
    let mut documents = vec![crd, shard, first, second, hpa];
    change(&mut documents);
    help(&why("hpa/a -o json", &documents), "held-at-limit")
}

#[test]
fn a_higher_maximum_is_advised_only_where_more_replicas_help() {
    assert!(held(|_| {}).starts_with("raise maxReplicas"));
    let stranger = |documents: &mut Vec<Value>| {
        let owner = owned_by(reference(ID).with("/name", "b"));
        documents.push(
            documents[2]
                .clone()
                .with("/metadata/name", "b-0")
                .with("/metadata/ownerReferences", owner),
        );
    };
    assert!(held(stranger).starts_with("first have the selector"));
    let bounded = |documents: &mut Vec<Value>| {
        documents[0] = documents[0]
            .take()
            .under(SPEC, "properties/replicas/maximum", 2);
    };
    assert!(held(bounded).contains("allows at most 2"));
}

#[test]
fn an_eviction_of_the_only_replica_is_called_an_outage() {
    let of = |replicas: i64, key: &str, value: i64| {
        let pdb = pdb("a")
            .with("/spec/maxUnavailable", Value::Null)
            .under("/spec", key, value);
        let workload = deployment("a", "a").with("/spec/replicas", replicas);
        help(&check(&[workload, pdb], ""), "pdb-blocks-eviction")
    };
    for help in [of(1, "minAvailable", 1), of(1, "maxUnavailable", 0)] {
        assert!(
            help.starts_with("run more replicas") && help.contains("outage"),
            "{help}"
        );
    }
    assert_eq!(of(3, "maxUnavailable", 0), "use maxUnavailable: 1");
}

#[test]
fn a_pdb_that_an_operator_wrote_is_left_in_place() {
    let budget = json!({"expectedPods": 2, "currentHealthy": 2, "desiredHealthy": 2, "disruptionsAllowed": 0});
    let strict = saved(pdb(ID))
        .with("/spec/maxUnavailable", 0)
        .with("/status", budget);
    let owned = strict
        .clone()
        .with("/metadata/ownerReferences", owned_by(reference(ID)));
    let ask = |pdbs: &[Value]| why("pdb/a -o json", &[&healthy()[..4], pdbs].concat());

    let of_owned = help(&ask(std::slice::from_ref(&owned)), "pdb-blocks-eviction");
    assert!(
        of_owned.contains("leave it in place") && !of_owned.contains("maxUnavailable"),
        "{of_owned}"
    );
    let of_unmarked = help(&ask(std::slice::from_ref(&strict)), "pdb-blocks-eviction");
    assert!(
        of_unmarked.starts_with("if the operator of Shard/a wrote"),
        "{of_unmarked}"
    );
    let of_two = help(
        &ask(&[owned, strict.with("/metadata/name", "mine")]),
        "pdb-overlap",
    );
    assert!(
        of_two.contains("out of the selector of PodDisruptionBudget/mine"),
        "{of_two}"
    );
}

#[test]
fn an_unset_count_is_to_be_set_to_the_one_that_runs() {
    let [crd, shard, first, second, hpa] = healthy();
    let documents = [
        crd,
        shard.with("/spec/replicas", Value::Null),
        first,
        second,
        hpa,
    ];
    let help = help(&why("hpa/a -o json", &documents), "replicas-unset");
    assert!(help.starts_with("set .spec.replicas to 2,"), "{help}");
}
