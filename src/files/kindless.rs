//! The types of saved objects that name none. client-go leaves `kind` and `apiVersion` out of what
//! it lists, and support bundles save that as it is.

use super::sniff;
use super::yaml::Cursor;
use crate::analysis::decode::{Node, TypeMeta};
use crate::analysis::model::CRD_KIND;

/// The field by which each type is told, with its `apiVersion` and kind. The first that fits counts.
const SHAPES: [(&[&str], &str, &str); 16] = [
    (
        &["spec", "names", "plural"],
        "apiextensions.k8s.io/v1",
        CRD_KIND,
    ),
    (
        &["spec", "maxReplicas"],
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
    ),
    (
        &["status", "disruptionsAllowed"],
        "policy/v1",
        "PodDisruptionBudget",
    ),
    (&["involvedObject"], "v1", "Event"),
    (&["spec", "containers"], "v1", "Pod"),
    (&["status", "nodeInfo"], "v1", "Node"),
    (&["spec", "hard"], "v1", "ResourceQuota"),
    (
        &["spec", "persistentVolumeReclaimPolicy"],
        "v1",
        "PersistentVolume",
    ),
    (&["spec", "accessModes"], "v1", "PersistentVolumeClaim"),
    (&["spec", "jobTemplate"], "batch/v1", "CronJob"),
    (&["spec", "backoffLimit"], "batch/v1", "Job"),
    (
        &["status", "desiredNumberScheduled"],
        "apps/v1",
        "DaemonSet",
    ),
    (&["spec", "podManagementPolicy"], "apps/v1", "StatefulSet"),
    (&["spec", "strategy"], "apps/v1", "Deployment"),
    (
        &["spec", "selector", "matchLabels"],
        "apps/v1",
        "ReplicaSet",
    ),
    (&["spec", "limits"], "v1", "LimitRange"),
];

/// Only an API server writes it.
const OF_A_SERVER: &str = "resourceVersion";

pub(super) fn type_of(node: Cursor<'_>) -> Option<TypeMeta> {
    node.at(&["metadata", OF_A_SERVER])
        .and(node.at(&["metadata", "name"]))?;
    let fits = |(field, _, kind): &&(&[&str], &str, &str)| {
        node.at(field).is_some()
            && (*kind != "ReplicaSet" || node.at(&["spec", "template"]).is_some())
    };
    let (_, api_version, kind) = SHAPES
        .iter()
        .find(fits)
        .filter(|_| node.get("kind").is_none())?;
    Some(TypeMeta::new(api_version, kind))
}

/// The kinds of object that a text may hold without naming them.
pub(super) fn possible_in(text: &[u8]) -> impl Iterator<Item = &'static str> {
    let shapes = sniff::contains(text, OF_A_SERVER).then_some(SHAPES);
    let has = move |field: &[&str]| field.last().is_some_and(|key| sniff::contains(text, key));
    shapes
        .into_iter()
        .flatten()
        .filter_map(move |(field, _, kind)| has(field).then_some(kind))
}
