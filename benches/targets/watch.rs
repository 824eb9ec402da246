//! `watch` on a large cluster that never rests.

use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::fill;
use crate::measure::Targets;
use crate::support::cluster::address;
use crate::support::docs::{SCALE, STATUS, With, crd, hpa, of_type, pod};
use crate::support::plane::{Options, Plane};
use crate::watcher::{Watcher, findings, verdict};

const TYPES: usize = 200;
const OBJECTS_OF_EACH: usize = 150;
const CHURN: Duration = Duration::from_secs(600);

/// A line of `/proc/PID/status`, in MiB.
pub fn memory(watcher: &Watcher, key: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", watcher.child.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with(key)).unwrap();
    let kibibytes: f64 = line.split_whitespace().nth(1).unwrap().parse().unwrap();
    kibibytes / 1024.0
}

fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

fn remove(plane: &Plane, document: &Value) {
    assert_eq!(plane.request("DELETE", &address(document), "", None).0, 200);
}

fn set_status(plane: &Plane, object: &Value, status: Value) {
    let path = format!("{}/status", address(object));
    assert_eq!(plane.merge(&path, json!({"status": status})).0, 200);
}

fn edit_crd(plane: &Plane, number: usize, changes: &[(String, Value)]) {
    let add = |(path, value): &(String, Value)| json!({"op": "add", "path": path, "value": value});
    let patch = Value::from_iter(changes.iter().map(add));
    let path = address(&crd(&fill::id(number)));
    let answer = plane.request("PATCH", &path, "application/json-patch+json", Some(&patch));
    assert_eq!(answer.0, 200, "{}", answer.1);
}

/// Scales objects, and creates and deletes objects and pods under names that never return.
/// Gives the number of writes.
fn churn(plane: &Plane, until: Instant) -> usize {
    let passing = |turn: usize| {
        let pod = pod("team-0", turn).with("/metadata/ownerReferences", Value::Null);
        [fill::object(turn % TYPES, OBJECTS_OF_EACH + turn), pod]
    };
    let (mut turn, mut writes) = (0, 0);
    while Instant::now() < until {
        let next = Instant::now() + Duration::from_millis(100);
        let object = fill::object(turn % TYPES, turn / TYPES % OBJECTS_OF_EACH);
        set_status(plane, &object, json!({"replicas": 3 + turn}));
        for document in passing(turn) {
            assert_eq!(plane.post(&document).0, 201);
        }
        writes += 3;
        for document in turn.checked_sub(100).into_iter().flat_map(passing) {
            remove(plane, &document);
            writes += 1;
        }
        turn += 1;
        sleep(next.saturating_duration_since(Instant::now()));
    }
    writes
}

/// Breaks and fixes a CRD and an object, and adds and deletes a type. Gives the seconds from the
/// start of each change until the metrics show it.
fn delays(plane: &Plane, watcher: &Watcher, round: usize) -> [f64; 6] {
    let timed = |change: &dyn Fn()| {
        let started = Instant::now();
        change();
        started.elapsed().as_secs_f64()
    };
    let (number, new) = (round % TYPES, fill::id(TYPES + round));
    let id = fill::id(number);
    let set_path = |path: &str, expected| {
        let change = (format!("{SCALE}/specReplicasPath"), path.into());
        edit_crd(plane, number, &[change]);
        watcher.wait_for(&verdict(&id, expected), 1);
    };
    let select = |text| set_status(plane, &fill::object(number, 1), json!({"selector": text}));
    let invalid = findings("selector-invalid", "error", &id, "team-1");
    [
        timed(&|| set_path(".spec.replica", "broken")),
        timed(&|| set_path(".spec.replicas", "ok")),
        timed(&|| {
            select("app!=a");
            watcher.wait_for(&invalid, 1);
        }),
        timed(&|| {
            select("app=a");
            watcher.wait_until_gone(&invalid);
        }),
        timed(&|| {
            assert_eq!(plane.post(&crd(&new)).0, 201);
            watcher.wait_for(&verdict(&new, "ok"), 1);
        }),
        timed(&|| {
            remove(plane, &crd(&new));
            watcher.wait_until_gone(&verdict(&new, "ok"));
        }),
    ]
}

pub fn run(targets: &mut Targets) {
    let plane = Plane::start(Options::default());
    fill::types(&plane, 0..TYPES);
    fill::objects(&plane, 0..TYPES, 0..OBJECTS_OF_EACH);
    for id in (0..TYPES).map(fill::id) {
        let metadata = json!({"name": id, "namespace": "team-0"});
        let hpa = hpa(&id).with("/metadata", metadata);
        let hpa = hpa.with("/spec/scaleTargetRef/name", "a0");
        assert_eq!(plane.post(&hpa).0, 201);
    }
    let started = Instant::now();
    let watcher = Watcher::start(plane.scalecheck(), &["-A"]);
    watcher.wait_until_ready();
    println!(
        "          ready after {:.1} s, with {:.0} MiB",
        started.elapsed().as_secs_f64(),
        memory(&watcher, "VmRSS")
    );

    let started = Instant::now();
    let (mut seconds, mut resident) = (Vec::new(), Vec::new());
    let writes = std::thread::scope(|threads| {
        let churning = threads.spawn(|| churn(&plane, started + CHURN));
        for round in (0..).take_while(|_| started.elapsed() < CHURN) {
            seconds.extend(delays(&plane, &watcher, round));
            resident.push((started.elapsed().as_secs() / 60, memory(&watcher, "VmRSS")));
        }
        churning.join().unwrap()
    });
    let during = |minutes: std::ops::Range<u64>| {
        let samples = resident.iter().filter(|(at, _)| minutes.contains(at));
        median(samples.map(|(_, mebibytes)| *mebibytes).collect())
    };
    // Findings take a minute to settle, and are held from then on.
    let (early, late) = (during(1..3), during(8..11));
    println!(
        "          {writes} writes; {} changes timed, median {:.1} s; {early:.0} MiB in minutes 2 and 3, {late:.0} MiB in the last two",
        seconds.len(),
        median(seconds.clone())
    );
    targets.at_most(
        "200 types and 30,000 objects, longest seconds until a change shows",
        seconds.into_iter().fold(0.0, f64::max),
        10.0,
    );
    targets.at_most(
        "ten minutes of churn, memory late over early",
        late / early,
        1.1,
    );
    targets.at_most("peak MiB", memory(&watcher, "VmHWM"), 200.0);

    // The worst case: every type is listed anew, and every object has a finding.
    let unwritten = [
        (format!("{STATUS}/properties/size"), of_type("integer")),
        (format!("{SCALE}/statusReplicasPath"), ".status.size".into()),
    ];
    (0..TYPES).for_each(|number| edit_crd(&plane, number, &unwritten));
    watcher.wait_until("a finding on every object", |metrics| {
        let series = metrics
            .iter()
            .filter(|found| found.0.contains("status-unwritten"));
        series.map(|(_, count)| *count as usize).sum::<usize>() >= TYPES * OBJECTS_OF_EACH
    });
    targets.at_most(
        "peak MiB with a finding on every object",
        memory(&watcher, "VmHWM"),
        200.0,
    );
}
