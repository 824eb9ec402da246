//! What `kubectl drain` would meet on a node. Nothing is evicted to find out.

use std::collections::HashSet;

use serde::Serialize;

use crate::analysis::context::Context;
use crate::analysis::model::{
    Answer, ClusterFacts, Phase, Pod, State, Subject, counted, listed, size,
};
use crate::analysis::pdb::PdbPods;
use crate::analysis::report::Standings;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Outcome {
    /// A drain leaves it where it is.
    Stays,
    Allowed,
    /// It may go, once others of its PDB have been replaced.
    Waits,
    NeedsFlag,
    Unknown,
    Refused,
}

#[derive(Debug, Serialize)]
pub(crate) struct Eviction {
    pub(crate) pod: Subject,
    pub(crate) outcome: Outcome,
    pub(crate) reason: String,
    /// The PDBs that select it.
    pub(crate) pdbs: Vec<Subject>,
}

impl Eviction {
    pub(crate) fn is_held_like(&self, other: &Self) -> bool {
        (&self.pod.namespace, &self.outcome, &self.reason)
            == (&other.pod.namespace, &other.outcome, &other.reason)
    }
}

fn guarded<'a>(
    cx: &Context<'a>,
    pod: &'a Pod,
    pdbs: &[PdbPods<'a>],
    node: &str,
) -> (Outcome, String) {
    let name = |guard: &PdbPods<'_>| guard.pdb.meta.subject().short();
    let is_listed = |cluster: &ClusterFacts| {
        let mut kinds = crate::analysis::pdb::CONSUMER.kind.into_iter();
        kinds.try_for_each(|kind| {
            cluster.covers(&kind.group_kind(), pod.meta.namespace.as_deref(), None)
        })
    };
    let seen = match cx.cluster() {
        Some(cluster) => is_listed(cluster),
        None if cx.inventory.pdbs.is_empty() => {
            Err("the dump has no PDB, and the cluster may have some".to_owned())
        }
        None => Ok(()),
    };
    match (pdbs, seen) {
        _ if pod.phase != Phase::Running => (
            Outcome::Allowed,
            "no PDB holds a pod that does not run".to_owned(),
        ),
        (_, Err(reason)) => (Outcome::Unknown, reason),
        ([], _) => (Outcome::Allowed, "no PDB selects it".to_owned()),
        ([guard], _) if guard.refusal()(pod) => {
            let numbers = guard
                .budget()
                .map(|budget| format!(" ({budget})"))
                .unwrap_or_default();
            (
                Outcome::Refused,
                format!("{} allows no eviction{numbers}", name(guard)),
            )
        }
        ([guard], _) if !pod.is_ready() => (
            Outcome::Allowed,
            format!("{} lets a pod go that is not ready", name(guard)),
        ),
        ([guard], _) => {
            let here = guard
                .selection
                .active()
                .filter(|it| it.is_ready() && it.node.as_deref() == Some(node))
                .count();
            let allowed = guard.budget().map_or(0, |budget| budget.allowed);
            let outcome = if size(here) > allowed {
                Outcome::Waits
            } else {
                Outcome::Allowed
            };
            (
                outcome,
                format!(
                    "{} allows {} at a time, and has {} here",
                    name(guard),
                    counted(allowed, "eviction"),
                    counted(here, "pod")
                ),
            )
        }
        _ => (
            Outcome::Refused,
            format!(
                "{} select it, and the eviction API takes only one PDB",
                listed(pdbs.iter().map(name))
            ),
        ),
    }
}

fn eviction<'a>(cx: &Context<'a>, pod: &'a Pod, pdbs: &[PdbPods<'a>], node: &str) -> Eviction {
    let pdbs = Vec::from_iter(pdbs.iter().copied().filter(|guard| guard.pdb.selects(pod)));
    let (owner, is_active) = (pod.meta.owner.as_deref(), pod.is_active());
    let said = |outcome, reason: &str| (outcome, reason.to_owned());
    let (outcome, reason) = match guarded(cx, pod, &pdbs, node) {
        _ if pod.is_mirror => said(Outcome::Stays, "it is a static pod"),
        _ if is_active && owner.is_some_and(|it| it.kind.is("apps", "DaemonSet")) => said(
            Outcome::Stays,
            "it is a DaemonSet's, which takes --ignore-daemonsets",
        ),
        _ if pod.meta.deleting => said(
            Outcome::Waits,
            "it is being deleted, and the drain waits for its grace period and finalizers",
        ),
        (Outcome::Allowed | Outcome::Waits, _) if is_active && owner.is_none() => said(
            Outcome::NeedsFlag,
            "it has no owner to replace it, so the drain takes --force, and then it is gone for good",
        ),
        (Outcome::Allowed | Outcome::Waits, _) if is_active && pod.has_empty_dir => said(
            Outcome::NeedsFlag,
            "it has an emptyDir, so the drain takes --delete-emptydir-data, and then that data is lost",
        ),
        by_pdbs => by_pdbs,
    };
    Eviction {
        pod: pod.meta.subject(),
        outcome,
        reason,
        pdbs: pdbs.iter().map(|it| it.pdb.meta.subject()).collect(),
    }
}

/// Each pod of the node, the worst first. Each is judged as if it were the first to go.
pub(super) fn evictions<'a>(cx: &'a Context<'a>, node: &str) -> Vec<Eviction> {
    let pdbs = Vec::from_iter(cx.pdbs());
    let pods = cx
        .inventory
        .pods
        .iter()
        .filter(|pod| pod.node.as_deref() == Some(node));
    let mut evictions = Vec::from_iter(pods.map(|pod| eviction(cx, pod, &pdbs, node)));
    evictions.sort_by(|a, b| {
        (b.outcome, &a.pod.namespace, &a.pod).cmp(&(a.outcome, &b.pod.namespace, &b.pod))
    });
    evictions
}

/// The PDBs that refuse an eviction.
pub(super) fn blockers<'a>(cx: &'a Context<'a>, evictions: &[Eviction]) -> Vec<PdbPods<'a>> {
    let refused = evictions.iter().filter(|it| it.outcome == Outcome::Refused);
    let names = HashSet::<&Subject>::from_iter(refused.flat_map(|it| &it.pdbs));
    cx.pdbs()
        .filter(|guard| names.contains(&guard.pdb.meta.subject()))
        .collect()
}

pub(super) fn standing<'a>(
    cx: &Context<'a>,
    standings: &Standings<'a>,
    evictions: &[Eviction],
    blockers: &[PdbPods<'a>],
) -> Answer {
    let Some(worst) = evictions.first() else {
        return match cx.cluster() {
            Some(_) => Answer::ok("It has no pod, so nothing blocks its drain."),
            None => Answer::unknown(
                "The dump has none of its pods, so nothing shows what a drain would meet.",
            ),
        };
    };
    let alike = evictions
        .iter()
        .filter(|it| it.outcome == worst.outcome)
        .count();
    let (share, first) = (
        match evictions.len() {
            1 => "its one pod".to_owned(),
            all => format!("{alike} of its {all} pods"),
        },
        format!("For {}, {}.", worst.pod, worst.reason),
    );
    let limited = |answer: String| Answer {
        state: State::Limited,
        ..Answer::unknown(answer)
    };
    match worst.outcome {
        Outcome::Stays | Outcome::Allowed => {
            let staying = evictions
                .iter()
                .filter(|it| it.outcome == Outcome::Stays)
                .count();
            Answer::ok(format!(
                "Nothing blocks its drain: {} can be evicted, and {staying} would stay.",
                counted(evictions.len() - staying, "pod")
            ))
        }
        Outcome::Waits => limited(format!("A drain has to wait for {share}. {first}")),
        Outcome::NeedsFlag => limited(format!(
            "kubectl drain stops at {share} unless it is given a flag. {first}"
        )),
        Outcome::Unknown => Answer::unknown(format!(
            "Nothing shows whether {share} may be evicted. {first}"
        )),
        Outcome::Refused => {
            let of_pdbs = blockers.iter().rev().map(|guard| standings.of_pdb(*guard));
            let cause = of_pdbs.max_by_key(|it| it.state).unwrap_or_default();
            Answer {
                state: if cause.state == State::Limited {
                    State::Limited
                } else {
                    State::Failing
                },
                cause: cause.cause,
                answer: format!("A drain hangs, as {share} cannot be evicted. {first}").into(),
            }
        }
    }
}
