//! Without `--render`, a fault is set aside only if it is put right wherever it is deployed. The real
//! kustomize is the judge: `--render` must raise the same.

use serde_json::{Value, json};

use crate::support::docs::*;
use crate::support::plane::path_with;
use crate::support::run::{Run, Tree};

const BLOCKS: &[&str] = &["warning pdb-blocks-eviction"];
const QUIET: &[&str] = &[];

fn web() -> Value {
    deployment("a", "a").with("/spec/replicas", 1)
}

/// It allows no eviction of one pod.
fn strict() -> Value {
    let pdb = pdb("a").with("/spec/maxUnavailable", Value::Null);
    pdb.with("/spec/minAvailable", 1)
}

fn on_web(autoscaler: Value) -> Value {
    autoscaler.with("/spec/scaleTargetRef", to_deployment("a"))
}

fn head_of(object: &Value) -> Value {
    json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": object["metadata"]})
}

fn deleting(object: &Value) -> Value {
    json!([{"patch": stream(&[head_of(object).with("/$patch", "delete")])}])
}

fn setting(object: &Value, key: &str, value: impl Into<Value>) -> Value {
    json!([{"patch": stream(&[head_of(object).with("/spec", json!({key: value.into()}))])}])
}

fn over(below: &str, patches: Value) -> String {
    json!({"resources": [format!("../{below}")], "patches": patches}).to_string()
}

fn base(objects: &[Value]) -> Tree {
    Tree::new()
        .with("base/kustomization.yaml", "resources: [all.yaml]")
        .with("base/all.yaml", stream(objects))
}

fn environments(objects: &[Value], dev: Value, prod: Value) -> Tree {
    base(objects)
        .with("dev/kustomization.yaml", over("base", dev))
        .with("prod/kustomization.yaml", over("base", prod))
}

fn flux(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": {"name": name}, "spec": spec})
}

#[track_caller]
fn assert_raises(tree: &Tree, expected: &[&str]) {
    let programs = path_with(&["kustomize"]);
    for command in ["check --render -o json", "check -o json"] {
        let ran = tree
            .scalecheck()
            .env("PATH", programs.path(""))
            .run(command);
        let mut alarms = ran.alarms();
        alarms.dedup();
        assert_eq!(alarms, expected, "{command}");
    }
}

#[test]
fn what_one_overlay_puts_right_is_still_a_fault_in_the_other() {
    let both = pdb("a").with("/spec/minAvailable", 1);
    let refused = [web(), both.clone()];
    let without = |key| setting(&both, key, Value::Null);
    let relaxed = setting(&both, "minAvailable", Value::Null);
    for (dev, prod, expected) in [
        (deleting(&both), json!([]), &["error manifest-refused"][..]),
        (relaxed.clone(), json!([]), &["error manifest-refused"]),
        (deleting(&both), deleting(&both), QUIET),
        (deleting(&both), relaxed, QUIET),
    ] {
        assert_raises(&environments(&refused, dev, prod), expected);
    }
    let larger = [web().with("/spec/replicas", 3), both.clone()];
    let tree = environments(&larger, without("minAvailable"), without("maxUnavailable"));
    assert_raises(&tree, QUIET);
}

#[test]
fn overlays_may_each_put_it_right_in_another_object() {
    let with_dev = |dev| environments(&[web(), strict()], dev, setting(&web(), "replicas", 3));
    assert_raises(&with_dev(deleting(&strict())), QUIET);
    assert_raises(&with_dev(setting(&strict(), "minAvailable", 0)), QUIET);
    assert_raises(&with_dev(json!([])), BLOCKS);
}

#[test]
fn an_overlay_may_put_one_autoscaler_in_the_place_of_another() {
    let (old, new) = (on_web(hpa("a")), on_web(scaled_object("a")));
    let with_prod = |patches| {
        let prod = json!({"resources": ["../base", "keda.yaml"], "patches": patches});
        environments(&[deployment("a", "a"), old.clone()], json!([]), json!([]))
            .with("prod/kustomization.yaml", prod.to_string())
            .with("prod/keda.yaml", stream(std::slice::from_ref(&new)))
    };
    assert_raises(&with_prod(deleting(&old)), QUIET);
    let elsewhere =
        with_prod(json!([])).with("dev/kustomization.yaml", over("base", deleting(&old)));
    assert_raises(&elsewhere, &["error autoscalers-overlap"]);
}

#[test]
fn of_two_pdbs_on_one_workload_each_overlay_may_keep_another() {
    let (one, other) = (pdb("a"), pdb("a").with("/metadata/name", "b"));
    let all = [web(), one.clone(), other.clone()];
    assert_raises(&environments(&all, deleting(&one), deleting(&other)), QUIET);
    assert_raises(
        &environments(&all, deleting(&one), json!([])),
        &["error pdb-overlap"],
    );
}

#[test]
fn a_patch_reaches_only_what_its_kustomization_takes_in() {
    let to_all = json!([{"target": {"kind": "Deployment"}, "patch": "[{op: add, path: /spec/replicas, value: 3}]"}]);
    let patching = json!({"resources": ["all.yaml"], "patches": to_all});
    let tree = base(&[web(), strict()])
        .with("kustomization.yaml", "resources: [base, other]")
        .with("other/kustomization.yaml", patching.to_string())
        .with("other/all.yaml", stream(&[deployment("a", "other")]));
    assert_raises(&tree, BLOCKS);
}

#[test]
fn a_target_is_matched_as_kustomize_matches_it() {
    let more = stream(&[head_of(&web())
        .with("/metadata/name", "unused")
        .with("/spec/replicas", 3)]);
    for (target, expected) in [
        (json!({"kind": "(Deployment|StatefulSet)"}), QUIET),
        (json!({"kind": "Deployment", "name": "a.*"}), QUIET),
        (json!({"kind": "Deployment", "name": "worker-.*"}), BLOCKS),
        (json!({"labelSelector": "tier=web"}), QUIET),
    ] {
        let patches = json!([{"target": target, "patch": more}]);
        let tree = || base(&[web().with("/metadata/labels/tier", "web"), strict()]);
        assert_raises(
            &tree().with("prod/kustomization.yaml", over("base", patches.clone())),
            expected,
        );
        let sync = flux("prod", json!({"path": "./base", "patches": patches}));
        assert_raises(
            &tree().with("clusters/prod.yaml", stream(&[sync])),
            expected,
        );
    }
}

#[test]
fn a_comment_or_a_value_in_a_patch_names_no_field() {
    let head = stream(&[head_of(&web()).with("/metadata/labels/about", "replicas")]);
    for (rest, expected) in [
        ("# spec: {replicas: 3}", BLOCKS),
        ("spec: {replicas: 3}", QUIET),
    ] {
        let patches = json!([{"patch": format!("{head}\n{rest}\n")}]);
        let tree = base(&[web(), strict()]).with("prod/kustomization.yaml", over("base", patches));
        assert_raises(&tree, expected);
    }
}

#[test]
fn a_patch_may_part_two_autoscalers_or_turn_a_vpa_off() {
    let first = on_web(hpa("a"));
    let second = first.clone().with("/metadata/name", "b");
    let resizing = vpa("a").with("/spec/targetRef", to_deployment("a"));
    let workloads = [deployment("a", "a"), deployment("a", "b")];
    for (other, key, value, fault) in [
        (
            second,
            "scaleTargetRef",
            to_deployment("b"),
            "error autoscalers-overlap",
        ),
        (
            resizing,
            "updatePolicy",
            json!({"updateMode": "Off"}),
            "warning vpa-fights-hpa",
        ),
    ] {
        let all = [&workloads[..], &[first.clone(), other.clone()]].concat();
        let patch = setting(&other, key, value);
        assert_raises(&environments(&all, patch.clone(), patch.clone()), QUIET);
        assert_raises(&environments(&all, patch, json!([])), &[fault]);
    }
}

#[test]
fn the_name_in_a_patch_itself_is_no_regular_expression() {
    for (own, patched, expected) in [("$(APP)", "$(APP)", QUIET), ("a", "${APP}", BLOCKS)] {
        let named = |name: &str| web().with("/metadata/name", name);
        let prod = over("base", setting(&named(patched), "replicas", 3));
        let tree = base(&[named(own), strict()]).with("prod/kustomization.yaml", prod);
        assert_eq!(tree.run("check -o json").alarms(), expected, "{patched}");
    }
}

#[test]
fn an_environment_is_deployed_although_another_builds_on_it() {
    let tree = base(&[web(), strict()])
        .with("staging/kustomization.yaml", over("base", json!([])))
        .with(
            "prod/kustomization.yaml",
            over("staging", deleting(&strict())),
        );
    assert_raises(&tree, BLOCKS);
}

#[test]
fn patches_count_from_a_component_from_a_shared_file_and_under_a_new_name() {
    let more = |name: &str| {
        let head = head_of(&web()).with("/metadata/name", name);
        stream(&[head.with("/spec/replicas", 3)])
    };
    let from_the_file = || over("base", json!([{"path": "../more.yaml"}]));
    let component = json!({"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "patches": deleting(&strict())});
    let tree = base(&[web(), strict()])
        .with("more.yaml", more("a"))
        .with("dev/kustomization.yaml", from_the_file())
        .with("qa/kustomization.yaml", from_the_file())
        .with("single/kustomization.yaml", component.to_string())
        .with(
            "local/kustomization.yaml",
            "{resources: [../base], components: [../single]}",
        )
        .with(
            "common/kustomization.yaml",
            "{resources: [../base], namePrefix: eu-}",
        )
        .with(
            "prod/kustomization.yaml",
            over("common", json!([{"patch": more("eu-a")}])),
        );
    assert_raises(&tree, QUIET);
}

#[test]
fn each_cluster_that_applies_a_folder_has_patches_of_its_own() {
    let component = json!({"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "patches": deleting(&strict())});
    for has_a_kustomization in [true, false] {
        let with_prod = |prod: Value| {
            let dev = json!({"path": "./base", "patches": deleting(&strict())});
            let tree = match has_a_kustomization {
                true => base(&[web(), strict()]),
                false => Tree::new().with("base/all.yaml", stream(&[web(), strict()])),
            };
            tree.with("single/kustomization.yaml", component.to_string())
                .with("clusters/dev.yaml", stream(&[flux("dev", dev)]))
                .with(
                    "clusters/prod.yaml",
                    stream(&[flux("prod", prod.with("/path", "./base"))]),
                )
        };
        assert_raises(
            &with_prod(json!({"patches": setting(&web(), "replicas", 3)})),
            QUIET,
        );
        assert_raises(&with_prod(json!({"components": ["../single"]})), QUIET);
        assert_raises(&with_prod(json!({})), BLOCKS);
    }
}

#[test]
fn the_patches_of_an_application_set_reach_the_folders_that_its_path_may_stand_for() {
    let set = |name: &str, path: &str, patches: Value| {
        let source = json!({"path": path, "kustomize": {"patches": patches}});
        json!({
            "apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": name},
            "spec": {"template": {"spec": {"source": source}}},
        })
    };
    let alarms = |sets: &[Value]| {
        let tree = Tree::new()
            .with("apps/web/prod/kustomization.yaml", "resources: [all.yaml]")
            .with("apps/web/prod/all.yaml", stream(&[web(), strict()]))
            .with("sets.yaml", stream(sets));
        tree.run("check -o json").alarms()
    };
    let small = |path| set("small", path, deleting(&strict()));
    assert_eq!(alarms(&[small("{{path}}")]), QUIET);
    assert_eq!(alarms(&[small("apps/{{ .name }}/prod")]), QUIET);
    assert_eq!(alarms(&[small("apps/{{ .name }}/dev")]), BLOCKS);
    assert_eq!(alarms(&[small("elsewhere")]), BLOCKS);
    assert_eq!(
        alarms(&[small("{{path}}"), set("large", "{{path}}", json!([]))]),
        BLOCKS
    );
}

#[test]
fn a_file_that_is_named_alone_keeps_the_patches_beside_it() {
    let more = stream(&[head_of(&web()).with("/spec/replicas", 3)]);
    for (patches, expected) in [
        (deleting(&strict()), QUIET),
        (json!([{"path": "more.yaml"}]), QUIET),
        (json!([]), BLOCKS),
    ] {
        let kustomization = json!({"resources": ["all.yaml"], "patches": patches});
        let tree = base(&[web(), strict()])
            .with("base/kustomization.yaml", kustomization.to_string())
            .with("base/more.yaml", &more);
        assert_eq!(tree.run("check base/all.yaml -o json").alarms(), expected);
    }
}

#[test]
fn a_variant_without_the_crds_hides_none_of_their_faults() {
    let broken = crd("a").under(SCALE, "specReplicasPath", ".spec.replica");
    let without = over("base", deleting(&broken));
    let tree = base(&[broken]).with("no-crds/kustomization.yaml", without);
    assert_raises(&tree, &["error path-pruned"]);
}

#[test]
fn a_fix_for_one_overlay_never_breaks_the_patch_of_another() {
    let old = pdb("a").with("/apiVersion", "policy/v1beta1");
    let both = pdb("a").with("/spec/minAvailable", 1);
    let pinned = [web(), on_web(hpa("a"))];
    let replacing = |target: Value, path: &str| {
        let patch = json!([{"op": "replace", "path": path, "value": 1}]);
        json!([{"target": target, "patch": patch.to_string()}])
    };
    let (limit, of_a_pdb) = ("/spec/maxUnavailable", json!({"kind": old["kind"]}));
    let programs = path_with(&["kustomize"]);
    #[rustfmt::skip]
    let cases = [
        (&pinned[..], replacing(json!({"kind": "Deployment"}), "/spec/replicas"), Some("replicas")),
        (&[web(), both.clone()], setting(&both, "maxUnavailable", Value::Null), Some("maxUnavailable")),
        (&[web(), old.clone()], deleting(&old), Some("apiVersion")),
        (&[web(), old.clone()], replacing(of_a_pdb.clone().with("/version", "v1beta1"), limit), Some("apiVersion")),
        (&[web(), old.clone()], replacing(of_a_pdb, limit), None),
        (&pinned, setting(&web(), "paused", true), None),
    ];
    for (objects, dev, relied_on) in cases {
        for command in ["fix --write --unsafe", "fix --write --unsafe --render"] {
            let tree = environments(objects, dev.clone(), json!([]));
            let ran = tree
                .scalecheck()
                .env("PATH", programs.path(""))
                .run(command);
            let is_kept = tree.read("base/all.yaml") == stream(objects);
            assert_eq!(is_kept, relied_on.is_some(), "{command}: {dev}");
            if let Some(key) = relied_on {
                ran.complains(&format!("patch relies on {key}"));
            }
        }
    }
}

#[test]
fn a_ring_of_kustomizations_ends_and_hides_nothing() {
    let tree = base(&[web(), strict()])
        .with(
            "base/kustomization.yaml",
            "{resources: [all.yaml], components: [../prod]}",
        )
        .with(
            "prod/kustomization.yaml",
            over("base", setting(&web(), "paused", true)),
        );
    assert_eq!(tree.run("check -o json").alarms(), BLOCKS);
}
