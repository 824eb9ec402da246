//! `scale` beside the real kubectl.

use std::process::Command;

use serde_json::{Value, json};

use crate::cases::CASES;
use crate::support::cluster::{address, rule};
use crate::support::docs::*;
use crate::support::front::Front;
use crate::support::plane::{Plane, wait_for};
use crate::support::run::{Ran, Run, Tree};

fn await_kubectl(plane: &Plane, id: &str) {
    wait_for("kubectl to know the type", || {
        (plane.kubectl().run(&format!("get {}", type_name(id))).code == 0).then_some(())
    });
}

/// Runs the same arguments through both programs, each on its own copy of `objects`, and gives
/// what each printed and stored. `{}` stands for a folder with the objects' manifests.
fn side_by_side(namespace: &str, objects: &[Value], arguments: &str) -> [(Ran, Vec<Value>); 2] {
    let plane = Plane::shared();
    [("k", plane.kubectl()), ("s", plane.scalecheck())].map(
        |(side, mut program): (&str, Command)| {
            let namespace = format!("{namespace}-{side}");
            let placed = |object: &Value| match object["metadata"]["namespace"] {
                Value::Null => object.clone().with("/metadata/name", format!("a-{side}")),
                _ => object.clone().with("/metadata/namespace", &*namespace),
            };
            let objects: Vec<Value> = objects.iter().map(placed).collect();
            plane.install(&objects);
            let tree = Tree::new()
                .with("top/first.yaml", stream(&objects[..1]))
                .with("top/below/rest.yaml", stream(&objects[1..]));
            tree.write("kustomization.yaml", "resources: [top/below/rest.yaml]\n");
            let programs = crate::support::plane::tool("kustomize");
            let arguments = arguments
                .replace("{}", tree.path("").to_str().unwrap())
                .replace("{side}", side);
            let ran = program
                .env("PATH", programs.parent().unwrap())
                .run(&format!("scale -n {namespace} {arguments}"));
            (
                ran,
                objects
                    .iter()
                    .map(|object| plane.stored(object)["spec"].clone())
                    .collect(),
            )
        },
    )
}

#[test]
fn on_deployments_it_does_and_prints_what_kubectl_does() {
    let objects = ["web", "api"].map(|name| {
        deployment("any", name)
            .with("/metadata/labels/app", name)
            .with("/spec/replicas", 1)
    });
    let table = [
        (0, "deploy/web --replicas=3"),
        (0, "deployment web api --replicas 0"),
        (
            0,
            "deployments.v1.apps/web Deployment/api --replicas=2 -o name",
        ),
        (0, "deploy --all --replicas=2"),
        (0, "deploy -l app=api --replicas=2"),
        (0, "-f {}top --replicas=2"),
        (0, "-f {}top -R --replicas=2"),
        (0, "-k {} --replicas=2"),
        (0, "deploy/web --replicas=2 --current-replicas=1"),
        (0, "deploy/web --replicas=2 --timeout=2m"),
        (0, "deploy/web --replicas=2 --dry-run=client"),
        (0, "deploy/web --replicas=2 --dry-run=server"),
        (1, "deploy web api --replicas=2 --current-replicas=5"),
        (1, "deploy/web --replicas=2 --resource-version=1"),
        (1, "deploy web api --replicas=2 --resource-version=1"),
        (1, "deploy gone api --replicas=2"),
        (1, "deploy -l app=none --replicas=2"),
        (1, "deploy --replicas=2"),
        (1, "deploy/web"),
        (1, "deploy/web --replicas=-1"),
        (1, "nothing/web --replicas=2"),
        (1, "deploy/web --replicas=2 --context=none"),
    ];
    for (number, (code, arguments)) in table.into_iter().enumerate() {
        let [(theirs, their_specs), (ours, our_specs)] =
            side_by_side(&format!("scale-{number}"), &objects, arguments);
        assert_eq!(
            (theirs.code, ours.code),
            (code, code),
            "{arguments}: {theirs:?} {ours:?}"
        );
        assert_eq!(
            (ours.out, our_specs),
            (theirs.out, their_specs),
            "{arguments}"
        );
    }
}

#[test]
fn on_the_cases_it_agrees_with_kubectl_except_where_kubectl_is_untrue() {
    // kubectl says "scaled" although the count is lost, or goes to a field that nothing reads.
    let false_success = [
        "spec-path-typo",
        "array-notation",
        "typo-in-open-schema",
        "typo-in-schemaless",
    ];
    // kubectl exits 1 although its write landed.
    let false_failure = ["selector-printed-as-map", "selector-not-equals"];
    let plane = crate::cases::installed();
    let mut compared = 0;
    for case in CASES
        .iter()
        .filter(|case| plane.fetch(&address(&case.documents[0])).0 == 200)
    {
        let (name, objects) = (
            case.name.as_str(),
            case.of_kind("Shard").cloned().collect::<Vec<_>>(),
        );
        let Some(object) = objects.first() else {
            continue;
        };
        let target = if object["metadata"]["namespace"].is_null() {
            "a-{side}"
        } else {
            "a"
        };
        let [(theirs, their_specs), (ours, our_specs)] = side_by_side(
            name,
            &objects,
            &format!("{}/{target} --replicas=3", type_name(name)),
        );
        if false_success.contains(&name) {
            assert_eq!(
                (theirs.code, ours.code, &our_specs[0]),
                (0, 1, &object["spec"]),
                "{name}: {ours:?}"
            );
        } else if false_failure.contains(&name) {
            assert_eq!(
                (theirs.code, ours.code, &our_specs),
                (1, 0, &their_specs),
                "{name}: {ours:?}"
            );
        } else {
            assert_eq!(
                (ours.code, &our_specs),
                (theirs.code, &their_specs),
                "{name}: {theirs:?} {ours:?}"
            );
        }
        compared += 1;
    }
    assert!(compared > 30, "{compared}");
}

#[test]
fn a_broken_spec_path_writes_nothing_even_for_zero_and_with_only_kubectls_rights() {
    let plane = Plane::shared();
    let (broken, sound) = ("scale-broken", "scale-sound");
    plane.install(&[
        crd(broken).under(SCALE, "specReplicasPath", ".spec.replica"),
        shard(broken),
        crd(sound),
        shard(sound),
    ]);
    let rights = [broken, sound]
        .map(|id| format!("{id}.example.com"))
        .map(|group| {
            [
                rule(&group, &["shards"], &["get"]),
                rule(&group, &["shards/scale"], &["patch"]),
            ]
        });
    plane.grant("scaler", json!(rights.concat()));
    await_kubectl(plane, sound);
    let scale = |id: &str, flags: &str| {
        plane
            .scalecheck()
            .run(&format!("scale {}/a -n {id} {flags}", type_name(id)))
    };
    let before = plane.stored(&shard(broken));
    for count in [0, 5] {
        assert_eq!(
            scale(broken, &format!("--replicas={count}"))
                .exits(1)
                .complains("did you mean .spec.replicas?")
                .out,
            ""
        );
        scale(broken, &format!("--replicas={count} --as scaler"))
            .exits(1)
            .complains("nothing was written");
        scale(sound, &format!("--replicas={count} --as scaler"))
            .exits(0)
            .complains("could not verify which field");
        assert_eq!(plane.stored(&shard(sound))["spec"]["replicas"], count);
    }
    assert_eq!(plane.stored(&shard(broken)), before);
    assert_eq!(
        scale(sound, "--replicas=4 -o json").exits(0).json()["spec"],
        json!({"replicas": 4})
    );
    assert_eq!(
        parse(&scale(sound, "--replicas=6 -o yaml --dry-run=server").out)[0]["spec"],
        json!({"replicas": 6})
    );
}

#[test]
fn a_timeout_waits_for_the_current_count_and_names_whoever_reverts() {
    let (plane, id) = (Plane::shared(), "scale-waits");
    plane.install(&[crd(id), shard(id)]);
    await_kubectl(plane, id);
    let scale = |flags: &str| {
        plane
            .scalecheck()
            .run(&format!("scale {}/a -n {id} {flags}", type_name(id)))
    };
    let with_controller = |count: i64, suffix: &str, patch: Value| {
        std::thread::scope(|threads| {
            threads.spawn(|| {
                wait_for("the write", || {
                    (plane.stored(&shard(id))["spec"]["replicas"] == count).then_some(())
                });
                plane.merge(&format!("{}{suffix}", address(&shard(id))), patch)
            });
            scale(&format!("--replicas={count} --timeout=3m"))
        })
    };
    with_controller(3, "/status", json!({"status": {"replicas": 3}}))
        .exits(0)
        .prints("scaled");
    with_controller(4, "?fieldManager=gitops", json!({"spec": {"replicas": 3}}))
        .exits(1)
        .complains("changed to 3 by gitops");
    scale("--replicas=5 --timeout=1s")
        .exits(1)
        .complains("the current count is still 3");
}

#[test]
fn it_warns_of_an_autoscaler_and_of_a_dead_status_path() {
    let (plane, id) = (Plane::shared(), "scale-warns");
    plane.install(&[
        crd(id).under(SCALE, "statusReplicasPath", ".status.count"),
        shard(id),
        hpa(id),
    ]);
    await_kubectl(plane, id);
    let scale = |flags: &str| {
        plane
            .scalecheck()
            .run(&format!("scale {}/a -n {id} {flags}", type_name(id)))
    };
    scale("--replicas=20")
        .exits(0)
        .complains("between 1 and 10, and will undo this change")
        .complains("statusReplicasPath");
    scale("--replicas=3 --timeout=3m")
        .exits(1)
        .complains("there is no waiting for it");
}

#[test]
fn it_warns_that_an_owner_will_put_the_count_back() {
    let (plane, id) = (Plane::shared(), "scale-owned");
    let child = deployment(id, "child").with("/metadata/ownerReferences", owned_by(reference(id)));
    plane.install(&[child, deployment(id, "free")]);
    let scale = |name: &str| {
        plane
            .scalecheck()
            .run(&format!("scale deployment/{name} -n {id} --replicas=0"))
            .exits(0)
    };
    scale("child")
        .complains("is controlled by Shard/a, whose controller is likely to put the count back");
    assert_eq!(scale("free").err, "");
}

#[test]
fn a_write_is_never_blindly_retried_over_someone_elses() {
    let (plane, id) = (Plane::shared(), "scale-races");
    plane.install(&[crd(id), shard(id)]);
    await_kubectl(plane, id);
    let front = Front::new(plane, move |request| {
        if request.starts_with("PUT ") {
            plane.merge(&address(&shard(id)), json!({"spec": {"replicas": 9}}));
        }
        request
            .starts_with("PATCH ")
            .then(|| (504, json!({"message": "timed out"})))
    });
    let scale = |flags: &str| {
        front.scalecheck().run(&format!(
            "scale {}/a -n {id} --replicas=3 {flags}",
            type_name(id)
        ))
    };
    scale("--current-replicas=2")
        .exits(1)
        .complains("Expected replicas to be 2, was 9");
    scale("").exits(1).complains("may or may not have landed");
    assert_eq!(
        front
            .take()
            .iter()
            .filter(|request| !request.starts_with("GET "))
            .count(),
        2
    );
    assert_eq!(plane.stored(&shard(id))["spec"]["replicas"], 9);
}
