//! `scan` against one `kubectl get` of the same objects, and on a large cluster.

use crate::fill;
use crate::measure::{Targets, race};
use crate::support::docs::type_name;
use crate::support::plane::{Options, Plane};
use crate::support::run::Run;

/// How many requests the API server has answered, of those whose labels hold this text.
pub fn requests(plane: &Plane, label: &str) -> f64 {
    let metrics = plane.fetch("/metrics").1;
    let counters = metrics
        .as_str()
        .unwrap()
        .lines()
        .filter(|line| line.starts_with("apiserver_request_total{") && line.contains(label));
    counters
        .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
        .sum()
}

fn requests_of_a_scan(plane: &Plane, types: usize) -> f64 {
    let before = requests(plane, ".example.com");
    assert_eq!(
        plane
            .scalecheck()
            .run("scan -A -o json")
            .exits(0)
            .verdicts(),
        vec!["v1 ok"; types]
    );
    requests(plane, ".example.com") - before
}

pub fn run(targets: &mut Targets) {
    let plane = Plane::start(Options::default());
    fill::types(&plane, 0..30);
    fill::objects(&plane, 0..30, 0..100);
    let names: Vec<String> = (0..30).map(|number| type_name(&fill::id(number))).collect();
    let (mut scan, mut get) = (plane.scalecheck(), plane.kubectl());
    let [ours, theirs] = race(
        15,
        [
            ("scalecheck", scan.args(["scan", "-A"])),
            (
                "kubectl",
                get.args(["get", "-A", "-o", "json", &names.join(",")]),
            ),
        ],
    );
    targets.at_most(
        "30 types and 3,000 objects, times the time of kubectl get",
        ours.seconds / theirs.seconds,
        0.3,
    );

    fill::types(&plane, 30..200);
    fill::objects(&plane, 30..200, 0..10);
    let with_few = requests_of_a_scan(&plane, 200);
    fill::objects(&plane, 30..200, 10..150);
    fill::objects(&plane, 0..30, 100..150);
    let with_many = requests_of_a_scan(&plane, 200);
    println!("          {with_few} requests for 4,700 objects, {with_many} for 30,000");
    targets.at_most(
        "200 types, requests for 30,000 objects over those for 4,700",
        with_many / with_few,
        1.05,
    );
    let [large] = race(3, [("scalecheck", &mut scan)]);
    targets.at_most(
        "200 types and 30,000 objects, peak MiB",
        large.mebibytes,
        200.0,
    );
}
