//! Many things that refer to each other. The benchmark times the same shapes.

use serde_json::json;

use crate::support::docs::*;
use crate::support::run::{Tree, check};
use crate::support::shapes::SHAPES;

#[test]
fn each_of_many_gets_its_own_finding() {
    for shape in SHAPES {
        let tree = Tree::new();
        (shape.write)(&tree, 60);
        assert_eq!(
            tree.run("check in -o json").findings(shape.finds).len(),
            60,
            "{}",
            shape.name
        );
    }
}

#[test]
fn findings_past_the_limit_are_a_problem() {
    let everywhere = json!([{"apiGroups": ["*"], "resources": ["shards"], "verbs": ["patch"]}]);
    let pair = |n| {
        let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "rules": everywhere});
        [
            crd(&format!("g{n}")),
            role.with("/metadata/name", format!("r{n}")),
        ]
    };
    let tree = Tree::new().with("a.yaml", stream(&Vec::from_iter((0..450).flat_map(pair))));
    tree.run("check")
        .exits(2)
        .prints("200000 notes")
        .complains("more findings than the limit");
}

#[test]
fn one_role_may_name_many_types_and_cover_some() {
    let rule = |groups: &[&str], resource| json!({"apiGroups": groups, "resources": [resource], "verbs": ["update"]});
    let rules = [
        rule(&["*"], "shards"),
        rule(&["a.example.com"], "shards/scale"),
        rule(&["b.example.com"], "*"),
    ];
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "r"}, "rules": rules});
    let found = check(&[crd("a"), crd("b"), crd("c"), role], "").findings("rbac-scale-missing");
    assert_eq!(
        Vec::from_iter(found.iter().map(|finding| &finding["crd"])),
        [&json!(type_name("c"))]
    );
}
