//! What keeps a node autoscaler from removing a node.

mod budgets;
mod cluster_autoscaler;
mod karpenter;

use std::collections::HashSet;

use serde::Serialize;

use crate::analysis::context::Context;
use crate::analysis::drain::{Drain, Passage};
use crate::analysis::model::{NODE_POOL_LABEL, NodeAutoscaler, NotChecked, sentence};
use crate::analysis::placement::Host;

/// One thing that keeps a node.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Keep {
    pub(crate) reason: String,
    /// `None` where that is as it should be.
    pub(crate) help: Option<String>,
}

/// How one node autoscaler stands to one node.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Removal {
    #[serde(rename = "nodeAutoscaler")]
    pub(crate) by: NodeAutoscaler,
    #[serde(rename = "keptBy")]
    pub(crate) keeps: Vec<Keep>,
    /// Whether it has begun to remove the node.
    #[serde(skip)]
    pub(crate) is_under_way: bool,
    /// What it does or will do, as a clause, where nothing keeps the node.
    #[serde(skip)]
    pub(crate) otherwise: String,
    #[serde(skip)]
    pub(crate) not_checked: Vec<NotChecked>,
}

impl Removal {
    /// A sentence with the first thing that keeps what is called `it`.
    pub(crate) fn words(&self, it: &str) -> String {
        sentence(&match (self.keeps.first(), self.by) {
            (None, _) => self.otherwise.clone(),
            (Some(first), _) if self.is_under_way => {
                format!("{}. Meanwhile {}", self.otherwise, first.reason)
            }
            (Some(first), NodeAutoscaler::Karpenter) => {
                format!("Karpenter keeps {it}: {}", first.reason)
            }
            (Some(first), NodeAutoscaler::ClusterAutoscaler) => format!(
                "by its default rules, which flags can change, the cluster autoscaler keeps {it}: {}",
                first.reason
            ),
        })
    }
}

fn keep(reason: String) -> Keep {
    Keep { reason, help: None }
}

impl Keep {
    fn help(self, help: impl Into<String>) -> Self {
        let help = Some(help.into());
        Self { help, ..self }
    }
}

/// Says once what holds for several pods of one workload.
fn of_pods<'a>(drain: &Drain<'a>, rule: impl Fn(&Passage<'a>) -> Option<Keep>) -> Vec<Keep> {
    let mut seen = HashSet::new();
    let pods = drain
        .pods
        .iter()
        .filter(|it| it.pod.is_active() && !it.pod.is_mirror);
    let keeps = pods.filter_map(|it| rule(it).filter(|_| seen.insert(&it.workload)));
    keeps.collect()
}

fn pins(host: &Host<'_>, is_meant: impl Fn(&str) -> bool) -> impl Iterator<Item = Keep> {
    host.info
        .pins
        .iter()
        .filter(move |it| is_meant(it))
        .map(|key| {
            keep(format!("the node has the annotation {key}")).help(format!(
                "take {key} off the node, if whoever set it no longer needs the node"
            ))
        })
}

impl<'a> Context<'a> {
    /// `None` if no node autoscaler has the node in its care.
    pub(crate) fn removal(&'a self, drain: &Drain<'a>) -> Option<Removal> {
        let (host, running) = (drain.host?, &self.node_scaling.running);
        match host.label(NODE_POOL_LABEL) {
            Some(pool) => Some(self.removal_from_pool(drain, host, pool)),
            None => running
                .contains(&NodeAutoscaler::ClusterAutoscaler)
                .then(|| self.removal_from_group(drain, host)),
        }
    }
}
