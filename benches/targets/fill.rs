//! Fills a control plane with sound types and objects.

use std::ops::Range;

use serde_json::{Value, json};

use crate::support::docs::{SPEC, With, crd, open, shard};
use crate::support::plane::Plane;

pub const NAMESPACES: usize = 10;

/// What `support::docs` makes the group of type number `number` from.
pub fn id(number: usize) -> String {
    format!("type-{number}")
}

/// Object number `number` of a type, with a pod template as ballast.
pub fn object(type_number: usize, number: usize) -> Value {
    let environment = Value::from_iter(
        (0..10).map(|n| json!({"name": format!("SETTING_{n}"), "value": "some ordinary value"})),
    );
    shard(&id(type_number))
        .with("/metadata", json!({"name": format!("a{number}"), "namespace": format!("team-{}", number % NAMESPACES), "labels": {"app": "a"}}))
        .with("/spec/template", json!({"containers": [{"name": "main", "image": "none", "env": environment}]}))
}

pub fn in_parallel<T: Sync>(work: Vec<T>, act: impl Fn(&T) + Sync) {
    std::thread::scope(|threads| {
        for share in work.chunks(work.len().div_ceil(8).max(1)) {
            threads.spawn(|| share.iter().for_each(&act));
        }
    });
}

pub fn types(plane: &Plane, numbers: Range<usize>) {
    for number in 0..NAMESPACES {
        plane.post(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": format!("team-{number}")}}));
    }
    let crds = numbers.map(|number| crd(&id(number)).under(SPEC, "properties/template", open()));
    in_parallel(crds.collect(), |crd| {
        plane.install(std::slice::from_ref(crd))
    });
}

/// The objects of these numbers, of each of these types, with their status written.
pub fn objects(plane: &Plane, types: Range<usize>, numbers: Range<usize>) {
    let places = types.flat_map(|of| numbers.clone().map(move |number| (of, number)));
    in_parallel(places.collect(), |&(of, number)| {
        let object = object(of, number);
        assert_eq!(plane.post(&object).0, 201);
        let status = format!("{}/status", crate::support::cluster::address(&object));
        assert_eq!(
            plane.merge(&status, json!({"status": object["status"]})).0,
            200
        );
    });
}
