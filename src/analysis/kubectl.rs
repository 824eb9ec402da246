//! `kubectl scale`.

use crate::analysis::model::{Capability, Consumer, ConsumerId, Meaning, VersionUsed, Workloads};

pub(crate) static CONSUMER: Consumer = Consumer {
    id: ConsumerId::new("scale"),
    name: "kubectl scale",
    column: Some("scale"),
    kind: None,
    // It patches the count without reading it first.
    needs: &[Capability::Write, Capability::Zero],
    version: VersionUsed::Named,
    workloads: Workloads::ThroughScale,
    accounts: &[],
    delegate: None,
    below_top_owner: None,
    stops: |_| "kubectl scale changes nothing",
    meaning: |_, _, _| Meaning::default(),
};
