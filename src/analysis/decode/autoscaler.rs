//! What the objects of all consumers have in common. The rest is in each consumer's own file.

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
    let last_scale_time = node.text_at(&["status", "lastScaleTime"]);
    Some(Autoscaler {
        meta,
        consumer,
        target,
        target_at: written.key_place(),
        minimum: None,
        maximum: None,
        metrics: Vec::new(),
        delegate: None,
        status: AutoscalerStatus {
            conditions: conditions(node.items_at(&["status", "conditions"]), consumer),
            last_scale_time: last_scale_time.and_then(|time| time.parse().ok()),
            current_replicas: node
                .at(&["status", "currentReplicas"])
                .and_then(Node::integer),
        },
    })
}

/// The count under `key` of its spec.
pub(crate) fn bound<'a>(node: impl Node<'a>, key: &str, default: Option<i64>) -> Option<Bound> {
    Some(match node.at(&["spec", key]) {
        Some(written) => Bound {
            value: written.integer()?,
            is_default: false,
            at: written.place(),
        },
        None => Bound {
            value: default?,
            is_default: true,
            at: None,
        },
    })
}

pub(crate) fn conditions<'a>(nodes: Vec<impl Node<'a>>, consumer: &Consumer) -> Vec<Condition> {
    let conditions = nodes.into_iter().map(|node| {
        let (kind, reason) = (node.string_at(&["type"]), node.string_at(&["reason"]));
        Condition {
            meaning: (consumer.meaning)(&kind, &reason),
            kind,
            status: node.string_at(&["status"]),
            reason,
            message: node.string_at(&["message"]),
        }
    });
    conditions.collect()
}
