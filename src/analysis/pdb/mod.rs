//! The PodDisruptionBudget. It has no target of its own, and asks the owners of its pods.

mod floor;
mod owners;
mod pods;
mod validation;

pub(crate) use floor::{Floor, floor, floor_of};
pub(crate) use owners::{PodOwner, PodOwners};
pub(crate) use pods::{PdbPods, Selection, templates};
pub(crate) use validation::{API, explain_bare_labels, explain_upgrade, validate};

use crate::analysis::decode::{self, Node, share};
use crate::analysis::model::{
    Account, Allowance, ApiKind, Budget, Capability, Complaint, Consumer, ConsumerId, Item,
    Meaning, Meta, Pdb, Share, VersionUsed, Workloads,
};

pub(crate) static CONSUMER: Consumer = Consumer {
    id: ConsumerId::new("pdb"),
    name: "a PDB",
    column: Some("PDB"),
    kind: Some(ApiKind::PDB),
    needs: &[Capability::Read, Capability::Namespace],
    version: VersionUsed::PreferredIfNamedIsServed,
    workloads: Workloads::Directly,
    accounts: &[Account::Controller("disruption-controller")],
    delegate: None,
    below_top_owner: None,
    stops: |_| "the PDB reports SyncFailed and allows no eviction",
    meaning,
};

fn meaning(kind: &str, _status: &str, reason: &str) -> Meaning {
    Meaning {
        question: (kind == "DisruptionAllowed").then_some("may a pod be evicted now?"),

        complaint: (reason == "SyncFailed").then_some(Complaint::CannotCount),
        ..Meaning::default()
    }
}

pub(super) fn decode<'a>(node: impl Node<'a>, meta: Meta, version: &str) -> Option<Item> {
    let allowance = |key, make: fn(Share) -> Allowance| {
        node.at(&["spec", key])
            .map(|written| written.located(make(share(written))))
    };
    let (selector, is_stored) = (node.at(&["spec", "selector"]), meta.origin.is_stored());
    let conditions = node.items_at(&["status", "conditions"]);
    let disrupted = node.entries_at(&["status", "disruptedPods"]).into_iter();
    let writers =
        ["minAvailable", "maxUnavailable"].map(|key| decode::writers(node, &["spec", key]));
    let mut managers = writers.into_iter().flatten().map(|it| it.manager);
    let pdb = Pdb {
        managed_by: managers.find(|it| is_an_operator(it)),
        meta,
        consumer: &CONSUMER,
        // The empty selector came to mean "every pod" with policy/v1.
        selector: selector
            .and_then(decode::selector)
            .filter(|selector| version != "v1beta1" || !selector.is_empty()),
        selector_at: selector.and_then(Node::key_place),
        allowance: allowance("maxUnavailable", Allowance::MaxUnavailable)
            .or_else(|| allowance("minAvailable", Allowance::MinAvailable)),
        always_evicts_unhealthy: node.text_at(&["spec", "unhealthyPodEvictionPolicy"])
            == Some("AlwaysAllow"),
        conditions: decode::conditions(if is_stored { conditions } else { Vec::new() }, &CONSUMER),
        reported: reported(node).filter(|_| is_stored),
        disrupted: disrupted.map(|(name, _)| name.to_owned()).collect(),
    };
    Some(Item::Pdb(pdb.into()))
}

/// The tools that apply what people wrote have such names too.
fn is_an_operator(manager: &str) -> bool {
    const TOOLS: [&str; 9] = [
        "addon",
        "argo",
        "fleet",
        "flux",
        "helm",
        "kapp",
        "kubectl",
        "kustomize",
        "pulumi",
    ];
    let name = manager.to_lowercase();
    let has = |words: &[&str]| words.iter().any(|it| name.contains(it));
    has(&["operator", "controller", "manager"]) && !has(&TOOLS)
}

fn reported<'a>(node: impl Node<'a>) -> Option<Budget> {
    let count = |key| node.count_at(&["status", key]);
    let budget = Budget {
        expected: count("expectedPods")?,
        healthy: count("currentHealthy")?,
        needed: count("desiredHealthy")?,
        allowed: count("disruptionsAllowed")?,
    };
    (count("observedGeneration") >= node.count_at(&["metadata", "generation"])).then_some(budget)
}
