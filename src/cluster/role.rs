//! The exact rights that a scan of one cluster needs.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::analysis::model::Discovery;

/// What every cluster is asked for. A rule for a type that is not installed does no harm.
const ALWAYS: [(&str, &[&str]); 10] = [
    ("apiextensions.k8s.io", &["customresourcedefinitions"]),
    ("autoscaling", &["horizontalpodautoscalers"]),
    ("keda.sh", &["scaledobjects"]),
    ("autoscaling.k8s.io", &["verticalpodautoscalers"]),
    ("policy", &["poddisruptionbudgets"]),
    ("", &["pods", "replicationcontrollers"]),
    (
        "apps",
        &["daemonsets", "deployments", "replicasets", "statefulsets"],
    ),
    ("batch", &["cronjobs", "jobs"]),
    ("rbac.authorization.k8s.io", &["clusterroles", "roles"]),
    (
        "admissionregistration.k8s.io",
        &[
            "mutatingwebhookconfigurations",
            "validatingadmissionpolicies",
            "validatingwebhookconfigurations",
        ],
    ),
];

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
        "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: {}\nrules:\n",
        Value::from(name)
    );
    for (group, resources) in ALWAYS {
        role += &rule(group, resources.iter().copied(), READ);
    }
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
