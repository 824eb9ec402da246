//! What `kubectl drain` would meet on a node. Nothing is evicted to find out.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Serialize;

use super::Chain;
use super::chain::Conclusion;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Answer, ApiKind, Filter, NotChecked, Phase, Pod, Problem, State, Subject, Unread, counted,
    listed, size,
};
use crate::analysis::pdb::PdbPods;
use crate::analysis::rules::{Cause, Causes};

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum EvictionOutcome {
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
    pub(crate) outcome: EvictionOutcome,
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

/// What a drain of one node would meet.
pub(crate) struct Drain<'a> {
    /// Each pod of the node, the worst first. Each is judged as if it were the first to go.
    pub(crate) evictions: Vec<Eviction>,
    /// The faults of the PDBs that refuse an eviction.
    pub(crate) causes: Vec<Cause<'a>>,
    pub(crate) conclusion: Conclusion,
    /// What a dump does not have.
    pub(crate) lacking: Vec<NotChecked>,
}

/// PDBs of several namespaces in one file were saved from them all.
fn has_all_pdbs(cx: &Context<'_>) -> bool {
    let mut namespaces = HashMap::new();
    let mut metas = cx.inventory.pdbs.iter().map(|pdb| &pdb.meta);
    cx.cluster().is_none()
        && metas.any(|meta| {
            *namespaces
                .entry(meta.origin.file_name())
                .or_insert(&meta.namespace)
                != &meta.namespace
        })
}

/// `seen` is whether the PDBs of its namespace are known.
fn by_pdbs<'a>(
    pod: &'a Pod,
    pdbs: &[PdbPods<'a>],
    seen: Result<(), &Unread>,
    node: &str,
) -> (EvictionOutcome, String) {
    let name = |of: &PdbPods<'_>| of.pdb.meta.subject().short();
    match (pdbs, seen) {
        _ if pod.phase != Phase::Running => (
            EvictionOutcome::Allowed,
            "no PDB holds a pod that does not run".to_owned(),
        ),
        (_, Err(Unread::NotSaved(_))) => (
            EvictionOutcome::Unknown,
            "the dump has no PDB of its namespace, and the cluster may have some".to_owned(),
        ),
        (_, Err(unread)) => (EvictionOutcome::Unknown, unread.to_string()),
        ([], _) => (EvictionOutcome::Allowed, "no PDB selects it".to_owned()),
        ([of], _) if of.refusal()(pod) => {
            let numbers = of
                .budget()
                .map(|budget| format!(" ({budget})"))
                .unwrap_or_default();
            (
                EvictionOutcome::Refused,
                format!("{} allows no eviction{numbers}", name(of)),
            )
        }
        ([of], _) if !pod.is_ready() => (
            EvictionOutcome::Allowed,
            format!("{} lets a pod go that is not ready", name(of)),
        ),
        ([of], _) => {
            let here = of
                .selection
                .active()
                .filter(|it| it.is_ready() && it.node.as_deref() == Some(node))
                .count();
            let allowed = of.budget().map_or(0, |budget| budget.allowed);
            let outcome = if size(here) > allowed {
                EvictionOutcome::Waits
            } else {
                EvictionOutcome::Allowed
            };
            (
                outcome,
                format!(
                    "{} allows {} at a time, and has {} here",
                    name(of),
                    counted(allowed, "eviction"),
                    counted(here, "pod")
                ),
            )
        }
        _ => (
            EvictionOutcome::Refused,
            format!(
                "{} select it, and the eviction API takes only one PDB",
                listed(pdbs.iter().map(name))
            ),
        ),
    }
}

fn eviction<'a>(
    pod: &'a Pod,
    pdbs: &[PdbPods<'a>],
    seen: Result<(), &Unread>,
    node: &str,
) -> Eviction {
    let pdbs = Vec::from_iter(pdbs.iter().copied().filter(|of| of.pdb.selects(pod)));
    let (owner, is_active) = (pod.meta.owner.as_deref(), pod.is_active());
    let said = |outcome, reason: &str| (outcome, reason.to_owned());
    let (outcome, reason) = match by_pdbs(pod, &pdbs, seen, node) {
        _ if pod.is_mirror => said(EvictionOutcome::Stays, "it is a static pod"),
        _ if is_active && owner.is_some_and(|it| it.kind.is("apps", "DaemonSet")) => said(
            EvictionOutcome::Stays,
            "it is a DaemonSet's, which takes --ignore-daemonsets",
        ),
        _ if pod.meta.deleting => said(
            EvictionOutcome::Waits,
            "it is being deleted, and the drain waits for its grace period and finalizers",
        ),
        // kubectl stops at such a pod before it asks any PDB, so a dump needs none to show that.
        (outcome, _)
            if is_active
                && owner.is_none()
                && (outcome < EvictionOutcome::Unknown
                    || matches!(seen, Err(Unread::NotSaved(_)))) =>
        {
            said(
                EvictionOutcome::NeedsFlag,
                "it has no owner to replace it, so the drain takes --force, and then it is gone for good",
            )
        }
        (EvictionOutcome::Allowed | EvictionOutcome::Waits, _)
            if is_active && pod.has_empty_dir =>
        {
            said(
                EvictionOutcome::NeedsFlag,
                "it has an emptyDir, so the drain takes --delete-emptydir-data, and then that data is lost",
            )
        }
        other => other,
    };
    Eviction {
        pod: pod.meta.subject(),
        outcome,
        reason,
        pdbs: pdbs.iter().map(|it| it.pdb.meta.subject()).collect(),
    }
}

impl<'a> Drain<'a> {
    pub(crate) fn of(cx: &'a Context<'a>, causes: &Causes<'a>, node: &str) -> Self {
        let (pdbs, has_all) = (Vec::from_iter(cx.pdbs()), has_all_pdbs(cx));
        let pods = cx
            .inventory
            .pods
            .iter()
            .filter(|pod| pod.node.as_deref() == Some(node));
        let mut unread = BTreeMap::new();
        let mut evictions = Vec::from_iter(pods.map(|pod| {
            let gap = cx
                .knows(ApiKind::PDB, &pod.meta, None)
                .err()
                .filter(|_| !has_all);
            let eviction = eviction(pod, &pdbs, gap.as_ref().map_or(Ok(()), Err), node);
            unread.extend(gap.map(|gap| (pod.meta.namespace.as_deref(), gap)));
            eviction
        }));
        evictions.sort_by(|a, b| {
            (b.outcome, &a.pod.namespace, &a.pod).cmp(&(a.outcome, &b.pod.namespace, &b.pod))
        });
        let refused = evictions
            .iter()
            .filter(|it| it.outcome == EvictionOutcome::Refused);
        let names = HashSet::<&Subject>::from_iter(refused.flat_map(|it| &it.pdbs));
        let blockers = pdbs
            .iter()
            .filter(|it| names.contains(&it.pdb.meta.subject()));
        let blockers = Vec::from_iter(blockers.map(|it| Chain::of_pdb(cx, causes, *it)));
        let on_node = Filter::Node(node.to_owned());
        let has_all_pods = cx.cluster().is_some_and(|it| {
            it.covers(&ApiKind::POD.group_kind(), None, Some(&on_node))
                .is_ok()
        });
        let answer = match evictions.first() {
            None if has_all_pods => Answer::ok("It has no pod, so nothing blocks its drain."),
            None => Answer::unknown(
                "The dump has none of its pods, so nothing shows what a drain would meet.",
            ),
            Some(worst)
                if worst.outcome < EvictionOutcome::Refused
                    && !has_all_pods
                    && cx.cluster().is_some() =>
            {
                Answer::unknown(
                    "Only some of its pods were read, so nothing shows what a drain would meet.",
                )
            }
            Some(worst) => answer(worst, &evictions, &blockers),
        };
        let failed_reads = unread.values().filter_map(|gap| match gap {
            Unread::Failed(gap) if answer.state == State::Unknown => {
                Some(Problem::new(&gap.reason))
            }
            _ => None,
        });
        Self {
            lacking: if cx.cluster().is_none() {
                lacking(cx, &evictions, &unread)
            } else {
                Vec::new()
            },
            conclusion: Conclusion {
                failed_reads: failed_reads.collect(),
                answer,
            },
            causes: blockers
                .into_iter()
                .flat_map(|chain| chain.causes)
                .collect(),
            evictions,
        }
    }
}

/// `without_pdbs` are the namespaces of the node's pods of which the dump has no PDB.
fn lacking(
    cx: &Context<'_>,
    evictions: &[Eviction],
    without_pdbs: &BTreeMap<Option<&str>, Unread>,
) -> Vec<NotChecked> {
    let pods = cx.inventory.pods.iter();
    let namespaces = Vec::from_iter(BTreeSet::from_iter(
        pods.filter_map(|pod| pod.meta.namespace.as_deref()),
    ));
    let of_pdbs = match listed(without_pdbs.keys().flatten()) {
        _ if cx.inventory.pdbs.is_empty() => Some("none were saved".to_owned()),
        none if none.is_empty() => None,
        namespaces => Some(format!("none of {namespaces} were saved")),
    };
    let of_pods = match namespaces.as_slice() {
        _ if evictions.is_empty() => Some(NotChecked::new("its pods", "none were saved")),
        [only] => Some(NotChecked::new(
            "its pods in other namespaces",
            format!("the dump has only pods of {only}"),
        )),
        _ => None,
    };
    of_pdbs
        .map(|reason| NotChecked::new("PDBs", reason))
        .into_iter()
        .chain(of_pods)
        .collect()
}

fn answer(worst: &Eviction, evictions: &[Eviction], blockers: &[Chain<'_>]) -> Answer {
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
        EvictionOutcome::Stays | EvictionOutcome::Allowed => {
            let staying = evictions
                .iter()
                .filter(|it| it.outcome == EvictionOutcome::Stays)
                .count();
            Answer::ok(format!(
                "Nothing blocks its drain: {} can be evicted, and {staying} would stay.",
                counted(evictions.len() - staying, "pod")
            ))
        }
        EvictionOutcome::Waits => limited(format!("A drain has to wait for {share}. {first}")),
        EvictionOutcome::NeedsFlag => limited(format!(
            "kubectl drain stops at {share} unless it is given a flag. {first}"
        )),
        EvictionOutcome::Unknown => Answer::unknown(format!(
            "Nothing shows whether {share} may be evicted. {first}"
        )),
        EvictionOutcome::Refused => {
            let of_pdbs = blockers.iter().rev().map(|chain| chain.conclude().answer);
            let cause = of_pdbs.max_by_key(|it| it.state).unwrap_or_default();
            let (state, fate) = match cause.state {
                State::Limited => (State::Limited, "has to wait"),
                _ => (State::Failing, "hangs"),
            };
            Answer {
                state,
                cause: cause.cause,
                text: format!("A drain {fate}, as {share} cannot be evicted. {first}").into(),
            }
        }
    }
}
