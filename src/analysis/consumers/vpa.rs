//! The VerticalPodAutoscaler.

use crate::analysis::decode::{self, Node, TargetDefaults};
use crate::analysis::model::{
    Account, ApiKind, Capability, Consumer, ConsumerId, Item, Meaning, Meta, VersionUsed, Workloads,
};

pub(crate) static CONSUMER: Consumer = Consumer {
    id: ConsumerId::new("vpa"),
    name: "the VPA",
    column: Some("VPA"),
    kind: Some(ApiKind::new(
        "autoscaling.k8s.io",
        "VerticalPodAutoscaler",
        "verticalpodautoscalers",
    )),
    needs: &[
        Capability::Read,
        Capability::Selector,
        Capability::Namespace,
    ],
    version: VersionUsed::Preferred,
    workloads: Workloads::ByKindAlone,
    account: Some(Account::AddOn("vpa-recommender")),
    delegate: None,
    below_top_owner: Some(
        "the VPA accepts only the topmost owner that scales, and reports ConfigUnsupported",
    ),
    stops: |_| "the VPA finds no pods, and recommends nothing",
    meaning: |_, _| Meaning::default(),
};

pub(super) fn decode<'a>(node: impl Node<'a>, meta: Meta, _version: &str) -> Option<Item> {
    let vpa = decode::autoscaler(
        node,
        meta,
        &CONSUMER,
        "targetRef",
        TargetDefaults::default(),
    )?;
    Some(Item::Autoscaler(vpa.into()))
}
