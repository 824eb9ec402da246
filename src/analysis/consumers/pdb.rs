//! The PodDisruptionBudget. It has no target of its own, and asks the owners of its pods.

use crate::analysis::decode::{self, Node};
use crate::analysis::model::{
    Account, ApiKind, Capability, Complaint, Consumer, ConsumerId, Item, Meaning, Meta, Pdb,
    VersionUsed, Workloads,
};

pub(crate) static CONSUMER: Consumer = Consumer {
    id: ConsumerId::new("pdb"),
    name: "a PDB",
    column: Some("PDB"),
    kind: Some(ApiKind::new(
        "policy",
        "PodDisruptionBudget",
        "poddisruptionbudgets",
    )),
    needs: &[Capability::Read, Capability::Namespace],
    version: VersionUsed::PreferredIfNamedIsServed,
    workloads: Workloads::Directly,
    account: Some(Account::Controller("disruption-controller")),
    delegate: None,
    below_top_owner: None,
    stops: |_| "the PDB reports SyncFailed and allows no eviction",
    meaning,
};

fn meaning(kind: &str, reason: &str) -> Meaning {
    Meaning {
        question: (kind == "DisruptionAllowed").then_some("may a pod be evicted now?"),
        vouches_for: None,
        complaint: (reason == "SyncFailed").then_some(Complaint::CannotCount),
    }
}

pub(super) fn decode<'a>(node: impl Node<'a>, meta: Meta, version: &str) -> Option<Item> {
    let most = node
        .at(&["spec", "maxUnavailable"])
        .map(|value| value.located("maxUnavailable"));
    let least = node
        .at(&["spec", "minAvailable"])
        .filter(|value| value.text().is_some_and(|text| text.ends_with('%')));
    let selector = node.at(&["spec", "selector"]).and_then(decode::selector);
    let pdb = Pdb {
        meta,
        consumer: &CONSUMER,
        // The empty selector came to mean "every pod" with policy/v1.
        selector: selector.filter(|selector| version != "v1beta1" || !selector.is_empty()),
        needs_scale: most.or(least.map(|value| value.located("a percentage in minAvailable"))),
        conditions: decode::conditions(node.items_at(&["status", "conditions"]), &CONSUMER),
    };
    Some(Item::Pdb(pdb.into()))
}
