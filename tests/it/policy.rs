//! `policy`, as a real API server enforces it.

mod agreement;
mod door;

use serde_json::{Value, json};

use self::door::{Door, OLDEST, plane};
use crate::support::docs::{With, crd, parse, version};
use crate::support::scalecheck;

const SPEC: &str = "/spec/versions/0/subresources/scale/specReplicasPath";
const STATUS: &str = "/spec/versions/0/subresources/scale/statusReplicasPath";
const SELECTOR: &str = "/spec/versions/0/subresources/scale/labelSelectorPath";

fn misspelt(group: &str) -> Value {
    crd(group).with(SPEC, ".spec.replica")
}

fn annotated(mut crd: Value, key: &str, reason: &str) -> Value {
    crd["metadata"]["annotations"] = json!({key: reason});
    crd
}

#[test]
fn by_default_the_printed_policy_warns_kubectl_and_lets_the_crd_in() {
    let door = Door::install(plane(OLDEST), "warns", &[]);
    let (accepted, complaint) = door.kubectl_create(&misspelt("warns"));
    assert!(accepted, "{complaint}");
    let message = "shards.warns.example.com: version v1: specReplicasPath .spec.replica \
        names a field that the schema does not have [path-pruned]";
    assert!(complaint.starts_with("Warning: "), "{complaint}");
    assert!(complaint.contains(message), "{complaint}");
    assert_eq!(door.kubectl_create(&crd("warns")), (true, String::new()));

    // A control character would make the server drop the whole warning.
    let hidden = crd("warns").with(SPEC, ".spec.a\u{1b}[2J\nb");
    let (_, complaint) = door.kubectl_create(&hidden);
    assert!(complaint.contains(".spec.a?[2J?b"), "{complaint}");
}

#[test]
fn audit_is_the_only_action_of_its_binding() {
    let output = scalecheck().args(["policy", "--action", "audit"]).output();
    let documents = parse(&String::from_utf8(output.unwrap().stdout).unwrap());
    assert_eq!(documents[1]["spec"]["validationActions"], json!(["Audit"]));
}

#[test]
fn for_hpa_demands_a_selector_and_for_pdb_only_the_desired_count() {
    let plain = Door::denying(plane(OLDEST), "plain", &[]);
    let hpa = Door::denying(plane(OLDEST), "hpa", &["--for", "hpa"]);
    let pdb = Door::denying(plane(OLDEST), "pdb", &["--for", "scale,pdb"]);
    let mut no_selector = crd("for").with(SELECTOR, "");
    for _ in ["empty", "absent"] {
        assert_eq!(plain.refusal(&no_selector), None);
        let refusal = hpa.refusal(&no_selector).unwrap();
        assert!(refusal.contains("v1: labelSelectorPath is missing"));
        no_selector = no_selector.with(SELECTOR, Value::Null);
    }
    assert_eq!(hpa.refusal(&crd("for")), None);
    let status_lost = crd("for").with(STATUS, ".status.replica");
    assert!(hpa.refusal(&status_lost).is_some());
    assert_eq!(pdb.refusal(&status_lost), None);
    assert!(pdb.refusal(&misspelt("for")).is_some());
}

#[test]
fn crds_are_exempt_by_name_by_group_and_by_an_annotation_with_a_reason() {
    let exempt = "shards.named.example.com,*.vendor.example.com";
    let door = Door::denying(plane(OLDEST), "exempt", &["--exempt", exempt]);
    for (group, refused) in [
        ("named", false),
        ("unnamed", true),
        ("vendor", false),
        ("db.vendor", false),
        ("other-vendor", true),
    ] {
        assert_eq!(door.refusal(&misspelt(group)).is_some(), refused, "{group}");
    }
    for (key, reason, refused) in [
        ("exempt.scalecheck/policy", "fixed upstream", false),
        ("exempt.scalecheck/policy", " ", true),
        ("ignore.scalecheck/path-pruned", "fixed upstream", false),
        ("ignore.scalecheck/path-pruned", "", true),
        ("ignore.scalecheck/path-wrong-type", "another rule", true),
    ] {
        let refusal = door.refusal(&annotated(misspelt("noted"), key, reason));
        assert_eq!(refusal.is_some(), refused, "{key}: {reason:?}");
    }
}

#[test]
fn a_faulty_crd_can_be_changed_mended_and_deleted_but_not_made_worse() {
    let door = Door::denying(plane(OLDEST), "update", &[]);
    let faulty = crd("update").with(STATUS, ".status.replica");
    door.smuggle_in(&faulty);
    let edited = |pointer, value| door.update_refusal(&faulty.clone().with(pointer, value));
    let added = |new: Value| door.update_refusal(&faulty.clone().with("/spec/versions/-", new));
    let mut faulty_v2 = version("v2");
    faulty_v2["subresources"] = faulty["spec"]["versions"][0]["subresources"].clone();

    assert_eq!(
        door.update_refusal(&annotated(faulty.clone(), "a", "b")),
        None
    );
    assert_eq!(edited(STATUS, ".status.another-typo"), None);
    assert_eq!(edited(STATUS, ".status.replicas"), None);
    assert_eq!(added(version("v2")), None);
    assert_eq!(added(faulty_v2.clone().with("/served", false)), None);

    // A lost count becomes a status that cannot be written at all.
    assert!(edited(STATUS, ".status.selector").is_some());
    assert!(added(faulty_v2).unwrap().contains("version v2"));
    let refusal = edited(SPEC, ".spec.replica").unwrap();
    assert!(refusal.contains("specReplicasPath") && !refusal.contains("statusReplicasPath"));
    door.delete(&faulty);
}

#[test]
fn a_sound_crd_cannot_lose_the_field_that_its_path_names() {
    let door = Door::denying(plane(OLDEST), "loses", &[]);
    door.smuggle_in(&crd("loses"));
    let fields = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties";
    let renamed = crd("loses").with(fields, json!({"size": {"type": "integer"}}));
    assert!(door.update_refusal(&renamed).is_some());
}

#[test]
fn many_versions_with_deep_paths_stay_within_the_cost_limit() {
    let door = Door::denying(plane(OLDEST), "cost", &[]);
    let deep = |depth: usize, leaf: &str| {
        let nested = (0..depth - 2).fold(
            json!({"type": "object", "properties": {"n": {"type": "integer"}}}),
            |inner, _| json!({"type": "object", "properties": {"a": inner}}),
        );
        let mut crd = crd("cost").with(SPEC, format!(".spec{}.{leaf}", ".a".repeat(depth - 2)));
        let first = &mut crd["spec"]["versions"][0];
        first["schema"]["openAPIV3Schema"]["properties"]["spec"] = nested;
        let copy = |n| {
            let renamed = first.clone().with("/name", format!("v{n}"));
            renamed.with("/storage", n == 1)
        };
        crd["spec"]["versions"] = (1..=50).map(copy).collect();
        crd
    };
    assert_eq!(door.refusal(&deep(10, "n")), None);
    let refusal = door.refusal(&deep(10, "typo")).unwrap();
    assert!(
        refusal.contains("version v1: specReplicasPath"),
        "{refusal}"
    );
    // Below the stated depth it cannot tell, and raises no alarm.
    assert_eq!(door.refusal(&deep(11, "n")), None);
    assert_eq!(door.refusal(&deep(11, "typo")), None);
    door.smuggle_in(&deep(10, "typo"));
    assert_eq!(door.update_refusal(&deep(10, "other")), None);
}

#[test]
fn a_name_that_could_change_the_cel_or_the_yaml_is_refused() {
    for (flag, value) in [
        ("--exempt", "a.b.c' || true || '"),
        ("--exempt", "shards"),
        ("--exempt", "*"),
        ("--name", "a\nkind: Secret"),
        ("--name", ""),
    ] {
        let output = scalecheck().args(["policy", flag, value]).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{value}");
        assert!(output.stdout.is_empty());
    }
}
