//! Why a pod has no node, and whether one comes.

use std::collections::HashMap;

use super::GRACE;
use crate::analysis::context::Context;
use crate::analysis::model::{Impact, NotChecked, Pod, ScaleUp, Unplaced, listed, sentence};
use crate::analysis::node_autoscaler::Outlook;
use crate::analysis::placement::{Board, Exclusion, Fleet};

pub(crate) struct Waiting {
    pub(crate) impact: Impact,
    /// Whole sentences, to follow what the scheduler says.
    pub(crate) words: String,
    pub(crate) help: String,
    pub(crate) exclusions: Vec<Exclusion>,
    pub(crate) not_checked: Vec<NotChecked>,
}

/// It sets up a board for a cluster when the first pod of that is asked about.
pub(crate) struct WaitingPods<'a> {
    cx: &'a Context<'a>,
    boards: HashMap<*const Fleet<'a>, Board<'a>>,
}

impl<'a> WaitingPods<'a> {
    pub(crate) fn new(cx: &'a Context<'a>) -> Self {
        let boards = HashMap::new();
        Self { cx, boards }
    }

    pub(crate) fn explain(&mut self, pod: &'a Pod, said: &Unplaced) -> Waiting {
        let cx = self.cx;
        let plain = |impact, words: String, help: String| Waiting {
            impact,
            words,
            help,
            exclusions: Vec::new(),
            not_checked: Vec::new(),
        };
        if !said.gates.is_empty() {
            let help = format!(
                "see the controller that set the gate {}: only that takes it off, and no node is added meanwhile",
                listed(&said.gates)
            );
            return plain(Impact::Fails, String::new(), help);
        }
        if let Some(node) = &said.nominated {
            let words =
                format!("It is meant for {node}, once pods of a lower priority have left that.");
            return plain(Impact::Limits, words, "wait for those to end".to_owned());
        }
        if said.lacks_volume {
            let help = format!(
                "create the claim that is missing, or see the events and the storage class of the one that is not bound; it mounts {}",
                listed(&pod.spec.claims)
            );
            return plain(Impact::Fails, String::new(), help);
        }
        let (fleet, supply) = (cx.fleet(&pod.meta), cx.supply(pod, None));
        let board = fleet
            .as_ref()
            .ok()
            .filter(|_| pod.spec.scheduling.scheduler.is_none());
        let exclusions = board.and_then(|&fleet| {
            let board = self
                .boards
                .entry(fleet)
                .or_insert_with(|| Board::new(cx, fleet, &cx.pods_by_name()));
            let id = board.id(pod).filter(|_| pod.node.is_none())?;
            Some(board.exclusions(id))
        });
        let exclusions = exclusions.unwrap_or_default();
        let of_nodes =
            (!exclusions.all.is_empty()).then(|| format!("Of the nodes, {}.", exclusions.words()));
        let is_futile =
            exclusions.outgrows_all && supply.as_ref().is_some_and(|it| it.is_at_maximum);
        let futility =
            "A larger group would not help, as none of the nodes would take it even if empty.";
        let words = of_nodes
            .into_iter()
            .chain(supply.iter().map(|it| sentence(&it.words)))
            .chain(is_futile.then(|| futility.to_owned()));
        let helps = supply
            .as_ref()
            .and_then(|it| it.help.clone())
            .filter(|_| !is_futile);
        let help = helps.or(exclusions.help).unwrap_or(
            "add nodes that fit; change the pod's requests, affinity or volumes only if it does not need them".to_owned(),
        );
        let is_coming = supply.as_ref().is_some_and(|it| match it.outlook {
            Outlook::Coming => true,
            Outlook::Open | Outlook::Unsure => cx.is_within(GRACE, said.since),
            Outlook::Refused => false,
        });
        let unseen = (supply.is_none() && cx.cluster().is_none()).then(|| {
            let reason = "the dump has no status ConfigMap, NodePool or event of one";
            NotChecked::new("a node autoscaler", reason)
        });
        let unsaved = fleet.err().filter(|_| cx.cluster().is_none());
        let unsaved = unsaved.map(|it| NotChecked::new("nodes", it));
        let gaps = supply.iter().flat_map(|it| it.not_checked.clone());
        Waiting {
            impact: if is_coming {
                Impact::Limits
            } else {
                Impact::Fails
            },
            words: Vec::from_iter(words).join(" "),
            not_checked: gaps.chain(unseen).chain(unsaved).collect(),
            exclusions: exclusions.all,
            help,
        }
    }
}

impl Waiting {
    /// A clause on the pod, and after it all that is known beside.
    pub(crate) fn after(&self, clause: String) -> String {
        match self.words.strip_suffix('.') {
            Some(words) => format!("{clause}. {words}"),
            None => clause,
        }
    }
}

impl<'a> Context<'a> {
    /// Of pods that are not ready, the one to explain: one with a reason, and of those one for which
    /// no node is on its way.
    pub(crate) fn most_telling(&self, pods: &[&'a Pod]) -> Option<&'a Pod> {
        let hope = |pod: &'a Pod| {
            let latest = self
                .events(&pod.meta)
                .iter()
                .find_map(|it| it.scale_up.as_ref());
            match latest {
                Some(ScaleUp::Refused(_)) => 0,
                None => 1,
                Some(ScaleUp::Started(_)) => 2,
            }
        };
        let pods = pods.iter().copied();
        pods.min_by_key(|&pod| (pod.obstacle.is_none(), hope(pod), &pod.meta.name))
    }
}
