//! `role`: the exact rights that a scan of one cluster needs.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::analysis::consumers;
use crate::analysis::model::{ApiKind, CRD_GROUP, Discovery, Load, Resource};
use crate::analysis::rules::loads;

/// The built-in kinds that make pods.
const WORKLOADS: [(&str, &str); 7] = [
    ("", "replicationcontrollers"),
    ("apps", "daemonsets"),
    ("apps", "deployments"),
    ("apps", "replicasets"),
    ("apps", "statefulsets"),
    ("batch", "cronjobs"),
    ("batch", "jobs"),
];

/// What every cluster is asked for, by group and plural. A rule for a type that is not installed
/// does no harm.
fn always_read() -> Vec<(&'static str, &'static str)> {
    let named = |kind: ApiKind| (kind.group, kind.plural);
    let loaded = |is_meant: fn(Load) -> bool| {
        loads()
            .filter(move |&load| is_meant(load))
            .flat_map(Load::kinds)
            .copied()
            .map(named)
    };
    std::iter::once((CRD_GROUP, "customresourcedefinitions"))
        .chain(consumers::kinds().map(named))
        .chain(loaded(|load| load == Load::Pods))
        .chain(WORKLOADS)
        .chain(loaded(Load::is_about_types))
        .collect()
}

/// JSON is YAML, and quotes whatever a name may hold.
fn rule(
    group: &str,
    resources: impl IntoIterator<Item = impl Into<String>>,
    verbs: &[&str],
) -> String {
    let list = |words: Vec<String>| {
        words
            .into_iter()
            .map(|word| Value::from(word).to_string())
            .collect::<Vec<_>>()
            .join(", ")
    };
    let resources = list(resources.into_iter().map(Into::into).collect());
    format!(
        "- apiGroups: [{}]\n  resources: [{resources}]\n  verbs: [{}]\n",
        Value::from(group),
        verbs.join(", ")
    )
}

/// A ClusterRole as YAML. `probe` adds what `scan --probe` needs, which is a right to write.
pub(crate) fn read_role(discovery: &Discovery, name: &str, probe: bool) -> String {
    const READ: &[&str] = &["get", "list", "watch"];
    let mut scalable: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for resource in discovery
        .resources
        .iter()
        .filter(|resource| resource.has_scale)
    {
        scalable
            .entry(&resource.kind.group)
            .or_default()
            .insert(&resource.plural);
    }
    let mut role = format!(
        "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: \
         {}\nrules:\n",
        Value::from(name)
    );
    for kinds in always_read().chunk_by(|a, b| a.0 == b.0) {
        if let [(group, _), ..] = kinds {
            role += &rule(group, kinds.iter().map(|(_, plural)| *plural), READ);
        }
    }
    // Only `why` reads these.
    for kind in [Load::Events, Load::Usage]
        .into_iter()
        .flat_map(Load::kinds)
    {
        role += &rule(kind.group, [kind.plural], &["list"]);
    }
    role += &rule("", [Resource::nodes().plural], &["get"]);
    for (group, plurals) in scalable {
        if group.contains('.') {
            role += &rule(group, plurals.iter().copied(), READ);
        }
        role += &rule(
            group,
            plurals.iter().map(|plural| format!("{plural}/scale")),
            if probe { &["get", "patch"] } else { &["get"] },
        );
    }
    if probe {
        role += &rule(
            "authorization.k8s.io",
            ["subjectaccessreviews"],
            &["create"],
        );
        role += &rule("", ["serviceaccounts"], &["list"]);
    }
    role
}
