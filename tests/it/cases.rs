//! Every row of `fixtures/cases/expected.tsv`, from files and from a real cluster, and what the
//! real controllers make of the same cases.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::cluster::address;
use crate::support::docs::{With, hpa, parse, shard, type_name};
use crate::support::plane::{Plane, wait_for};
use crate::support::run::{Ran, Run, project_file, text};
use crate::support::scalecheck;

pub struct Case {
    pub name: String,
    place: String,
    verdict: String,
    rule: String,
    has_error: bool,
    pub documents: Vec<Value>,
}

pub static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let table = project_file("tests/fixtures/cases/expected.tsv");
    let rows = table.lines().skip(1).map(|row| {
        let [name, place, verdict, rule, has_error] = row
            .split('\t')
            .map(str::to_owned)
            .collect::<Vec<_>>()
            .try_into()
            .unwrap();
        let documents = parse(&project_file(&format!("tests/fixtures/cases/{name}.yaml")));
        Case {
            name,
            place,
            verdict,
            rule,
            has_error: has_error == "yes",
            documents,
        }
    });
    rows.collect()
});

/// The shared plane, with the cases in it and controllers that know their types.
pub fn installed() -> &'static Plane {
    static PLANE: LazyLock<&Plane> = LazyLock::new(|| {
        let plane = Plane::shared();
        std::thread::scope(|threads| {
            in_cluster().for_each(|case| drop(threads.spawn(|| plane.install(&case.documents))))
        });
        plane.restart_controllers();
        plane
    });
    &PLANE
}

fn in_cluster() -> impl Iterator<Item = &'static Case> {
    CASES.iter().filter(|case| case.place != "files")
}

pub fn case(name: &str) -> &'static Case {
    CASES.iter().find(|case| case.name == name).unwrap()
}

impl Case {
    pub fn of_kind(&self, kind: &'static str) -> impl Iterator<Item = &Value> {
        self.documents
            .iter()
            .filter(move |document| document["kind"] == kind)
    }

    #[track_caller]
    fn assert_met_by(&self, ran: &Ran) {
        let shown = format!("{}:\n{}{}", self.name, ran.out, ran.err);
        let verdicts = ran.verdicts();
        assert_eq!(
            verdicts
                .iter()
                .find_map(|row| row.strip_prefix("v1 "))
                .unwrap_or("-"),
            self.verdict,
            "{shown}"
        );
        if self.rule == "-" {
            assert!(
                ran.alarms()
                    .iter()
                    .all(|alarm| alarm == "warning metrics-unavailable"),
                "{shown}"
            );
        } else {
            assert!(!ran.findings(&self.rule).is_empty(), "{shown}");
        }
        // With no metrics API, an HPA in the cluster fails once it has synced.
        let is_failing = ran
            .list("consumers")
            .iter()
            .any(|row| row["state"] == "failing");
        assert_eq!(ran.code, i32::from(self.has_error || is_failing), "{shown}");
    }

    fn scan(&self) -> Ran {
        // A type that is named gets a row even if it does not scale.
        let named = if self.verdict == "-" {
            String::new()
        } else {
            type_name(&self.name)
        };
        installed().scalecheck().run(&format!(
            "scan {named} hpa pdb -n {} --probe -o json",
            self.name
        ))
    }
}

#[test]
fn check_meets_every_row_for_files() {
    let cases: Vec<_> = CASES
        .iter()
        .filter(|case| case.place != "cluster")
        .collect();
    assert!(cases.len() > 30);
    for case in cases {
        case.assert_met_by(&scalecheck().run(&format!(
            "check tests/fixtures/cases/{}.yaml -o json",
            case.name
        )));
    }
}

#[test]
fn scan_meets_every_row_for_a_cluster() {
    assert!(in_cluster().count() > 30);
    in_cluster().for_each(|case| case.assert_met_by(&case.scan()));
}

#[test]
fn the_server_refuses_the_crd_that_check_calls_invalid() {
    let (code, answer) = Plane::shared().post(&case("spec-path-under-status").documents[0]);
    assert_eq!(code, 422, "{answer}");
}

/// The condition that an HPA must come to, going by the rules that a scan reports.
fn predicted(ran: &Ran) -> (&'static str, &'static str) {
    let is_error = |rule: &&str| {
        ran.findings(rule)
            .iter()
            .any(|finding| finding["severity"] == "error")
    };
    let any = |rules: &[&str]| rules.iter().any(is_error);
    if any(&[
        "target-missing",
        "target-not-scalable",
        "target-cluster-scoped",
        "replicas-unset",
        "selector-invalid",
    ]) {
        ("AbleToScale", "False FailedGetScale")
    } else if any(&["write-refused"]) {
        ("AbleToScale", "False FailedUpdateScale")
    } else if any(&["target-needs-selector", "selector-empty"]) {
        ("ScalingActive", "False InvalidSelector")
    } else if any(&["autoscalers-overlap"]) {
        ("ScalingActive", "False AmbiguousSelector")
    } else {
        assert!(
            any(&["selector-matches-nothing", "bounds-conflict"])
                || !ran.findings("metrics-unavailable").is_empty(),
            "{}",
            ran.out
        );
        ("ScalingActive", "False FailedGetResourceMetric")
    }
}

#[test]
fn the_real_hpa_controller_does_what_scan_predicts() {
    let with_hpas: Vec<_> = in_cluster()
        .filter(|case| case.of_kind("HorizontalPodAutoscaler").next().is_some())
        .collect();
    assert!(with_hpas.len() > 20);
    for case in with_hpas {
        let (kind, expected) = predicted(&case.scan());
        for hpa in case.of_kind("HorizontalPodAutoscaler") {
            let what = format!("the HPA of {} to report {kind} {expected}", case.name);
            wait_for(&what, || {
                installed()
                    .condition(hpa, kind)
                    .filter(|condition| condition == expected)
            });
        }
    }
}

#[test]
fn the_real_disruption_controller_does_what_scan_predicts() {
    let mut seen = Vec::new();
    for case in in_cluster() {
        for pdb in case.of_kind("PodDisruptionBudget") {
            let fails = !case.scan().findings("pdb-owner-not-scalable").is_empty();
            let expected = if fails {
                "False SyncFailed"
            } else {
                "True SufficientPods"
            };
            wait_for(&format!("the PDB of {}", case.name), || {
                installed()
                    .condition(pdb, "DisruptionAllowed")
                    .filter(|found| found == expected)
            });
            seen.push(fails);
        }
    }
    assert!(seen.contains(&true) && seen.contains(&false));
}

#[test]
fn a_dry_run_tells_a_typo_from_an_unset_count() {
    let typo = case("spec-path-typo").scan();
    assert_eq!(typo.findings("path-pruned")[0]["evidence"], "dry-run");
    assert!(
        typo.findings("replicas-unset").is_empty() && typo.findings("write-dropped").is_empty()
    );
    let unset = case("replicas-unset").scan();
    assert!(
        text(&unset.findings("replicas-unset")[0]["message"]).contains("the path itself works")
    );
}

#[test]
fn the_real_hpa_takes_a_kind_in_lower_case_and_in_no_other() {
    let (plane, id) = (installed(), "kind-case");
    let to = |name: &str, kind: &str| {
        hpa("healthy")
            .with("/metadata", json!({"name": name, "namespace": id}))
            .with("/spec/scaleTargetRef/kind", kind)
    };
    let (lower, upper) = (to("lower", "shard"), to("upper", "SHARD"));
    plane.install(&[
        shard("healthy").with("/metadata/namespace", id),
        lower.clone(),
        upper.clone(),
    ]);
    for (hpa, expected) in [(&lower, "True"), (&upper, "False")] {
        wait_for("the HPA to report", || {
            plane
                .condition(hpa, "AbleToScale")
                .filter(|condition| condition.starts_with(expected))
        });
    }
    let missing = plane
        .scalecheck()
        .run(&format!("scan hpa -n {id} -o json"))
        .findings("target-missing");
    assert_eq!(
        missing
            .iter()
            .map(|finding| text(&finding["subject"]["name"]))
            .collect::<Vec<_>>(),
        ["upper"]
    );
}

#[test]
fn the_real_hpas_own_write_contests_nothing_and_a_later_one_does() {
    let (plane, id) = (installed(), "contested");
    let [object, hpa] = [
        shard("healthy"),
        hpa("healthy").with("/spec/minReplicas", 3),
    ]
    .map(|document| document.with("/metadata/namespace", id));
    plane.install(&[object.clone(), hpa.clone()]);
    wait_for("the HPA to scale", || {
        plane.stored(&hpa)["status"]["lastScaleTime"]
            .as_str()
            .map(drop)
    });
    let contested = || {
        plane
            .scalecheck()
            .run(&format!("scan hpa -n {id} -o json"))
            .findings("replicas-contested")
    };
    assert_eq!(contested(), Vec::<Value>::new());
    plane
        .kubectl()
        .run(&format!(
            "scale {}/a -n {id} --replicas=4",
            type_name("healthy")
        ))
        .exits(0);
    assert!(text(&contested()[0]["message"]).starts_with("the field manager kubectl wrote"));
    plane.merge(
        &format!("{}?fieldManager=gitops", address(&object)),
        json!({"spec": {"replicas": 5}}),
    );
    assert!(text(&contested()[0]["message"]).starts_with("the field manager gitops wrote"));
}
