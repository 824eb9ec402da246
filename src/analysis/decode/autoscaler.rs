//! What the objects of all consumers have in common. The rest is in each consumer's own file.

use std::sync::Arc;

use super::Node;
use crate::analysis::model::{Autoscaler, AutoscalerStatus, Bound, Condition, Consumer, Meta};

/// What a reference to a target means where it leaves its `apiVersion` or `kind` out.
#[derive(Clone, Copy, Default)]
pub(crate) struct TargetDefaults {
    pub(crate) api_version: &'static str,
    pub(crate) kind: &'static str,
}

/// One with the target under `target_key` of its spec, and as yet no range and no metrics. `None`
/// when it names no target, as a patch need not.
pub(crate) fn autoscaler<'a>(
    node: impl Node<'a>,
    meta: Meta,
    consumer: &'static Consumer,
    target_key: &str,
    defaults: TargetDefaults,
) -> Option<Autoscaler> {
    let written = node.at(&["spec", target_key])?;
    let target = super::meta::reference(written, defaults.api_version, defaults.kind);
    if target.name.is_empty() || target.kind.kind.is_empty() {
        return None;
    }
    let status = meta
        .origin
        .is_stored()
        .then(|| Box::new(status(node, consumer)));
    Some(Autoscaler {
        meta,
        consumer,
        target,
        target_at: written.key_place(),
        minimum: None,
        maximum: None,
        has_lower_case_kind: false,
        metrics: Arc::default(),
        delegate: None,
        options: None,
        status,
    })
}

fn status<'a>(node: impl Node<'a>, consumer: &Consumer) -> AutoscalerStatus {
    let managers = node.items_at(&["metadata", "managedFields"]).into_iter();
    let (of_status, of_spec): (Vec<_>, Vec<_>) =
        managers.partition(|entry| entry.text_at(&["subresource"]) == Some("status"));
    let written = of_status
        .iter()
        .filter_map(|it| it.time_at(&["time"]))
        .max();
    let edits = of_spec
        .iter()
        .filter(|it| it.at(&["fieldsV1", "f:spec"]).is_some());
    let edited = edits.filter_map(|it| it.time_at(&["time"])).max();
    let created = node.time_at(&["metadata", "creationTimestamp"]);
    let reports = node
        .items_at(&["status", "conditions"])
        .into_iter()
        .chain(node.get("status"));
    let observed = reports
        .filter_map(|it| it.count_at(&["observedGeneration"]))
        .max();
    let generations = observed.zip(node.count_at(&["metadata", "generation"]));
    AutoscalerStatus {
        conditions: conditions(node.items_at(&["status", "conditions"]), consumer),
        last_scale_time: node.time_at(&["status", "lastScaleTime"]),
        current_replicas: node.count_at(&["status", "currentReplicas"]),
        desired_replicas: node.count_at(&["status", "desiredReplicas"]),
        manager: of_status.first().map(|entry| entry.string_at(&["manager"])),
        is_observed: generations.map(|(observed, present)| observed >= present),
        edited: edited.filter(|_| edited > created && edited >= written),
        ..AutoscalerStatus::default()
    }
}

/// The count under `key` of its spec.
pub(crate) fn bound<'a>(
    node: impl Node<'a>,
    key: &'static str,
    default: Option<i64>,
) -> Option<Bound> {
    Some(match node.at(&["spec", key]) {
        Some(written) => Bound {
            key,
            value: written.integer()?,
            is_default: false,
            at: written.place(),
        },
        None => Bound {
            key,
            value: default?,
            is_default: true,
            at: None,
        },
    })
}

pub(crate) fn conditions<'a>(nodes: Vec<impl Node<'a>>, consumer: &Consumer) -> Vec<Condition> {
    let conditions = nodes.into_iter().map(|node| {
        let [kind, status, reason] = ["type", "status", "reason"].map(|key| node.string_at(&[key]));
        Condition {
            meaning: (consumer.meaning)(&kind, &status, &reason),
            kind,
            status,
            reason,
            message: node.message(),
        }
    });
    conditions.collect()
}
