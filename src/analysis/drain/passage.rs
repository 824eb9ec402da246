//! What a drain meets at one pod, if that is the first to go.

use std::rc::Rc;

use hashbrown::HashMap;
use serde::Serialize;

use super::budgets::Allowing;
use super::{Drains, HookHold};
use crate::analysis::model::{EvictionProbe, Phase, Pod, Subject, Unread, counted, listed, size};
use crate::analysis::pdb::PdbPods;
use crate::analysis::placement::Host;

/// With this taint, the pods of a dead node are deleted without its kubelet.
const OUT_OF_SERVICE: &str = "node.kubernetes.io/out-of-service";
/// The Job controller takes it off as soon as the pod has ended.
const JOB_TRACKING: &str = "batch.kubernetes.io/job-tracking";
/// For how many seconds a deletion may run over before that says anything.
const LEEWAY: i64 = 60;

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
    /// Nothing refuses its eviction, and its deletion never ends.
    Stuck,
    Refused,
}

/// What keeps a deletion from ending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stuck {
    /// No kubelet is there to confirm that the pod has stopped.
    DeadNode,
    Finalizer,
    /// Its kubelet has not confirmed that, long after the grace period.
    Overdue,
}

pub(crate) struct Passage<'a> {
    pub(crate) pod: &'a Pod,
    pub(crate) workload: Rc<Subject>,
    pub(crate) outcome: EvictionOutcome,
    pub(crate) reason: String,
    pub(crate) pdbs: Vec<PdbPods<'a>>,
    pub(crate) is_refused_by_pdb: bool,
    pub(crate) unread_pdbs: Option<Unread>,
    pub(crate) hook: Option<HookHold<'a>>,
    pub(crate) stuck: Option<Stuck>,
    pub(crate) is_orphan: bool,
}

impl Passage<'_> {
    pub(crate) fn stays(&self) -> bool {
        self.outcome == EvictionOutcome::Stays
    }
}

impl Pod {
    /// Whether `kubectl drain` leaves it where it is.
    pub(crate) fn outlasts_a_drain(&self) -> bool {
        self.is_mirror || self.takes_room() && self.is_of_a_daemon_set()
    }
}

type Said = (EvictionOutcome, String);

/// `here` is how many ready pods its PDB has on the node.
fn by_pdbs(pod: &Pod, here: usize, pdbs: &[&Allowing<'_>], unread: Option<&Unread>) -> Said {
    use EvictionOutcome::{Allowed, Refused, Unknown, Waits};
    let name = |it: &Allowing<'_>| it.of.pdb.meta.subject().short();
    match (pdbs, unread) {
        _ if pod.phase != Phase::Running => {
            (Allowed, "no PDB holds a pod that does not run".to_owned())
        }
        (_, Some(Unread::NotSaved(_))) => (
            Unknown,
            "the dump has no PDB of its namespace, and the cluster may have some".to_owned(),
        ),
        (_, Some(unread)) => (Unknown, unread.to_string()),
        ([], _) => (Allowed, "no PDB selects it".to_owned()),
        ([only], _) if (only.refuses)(pod) => {
            let numbers = only.budget.map(|budget| format!(" ({budget})"));
            let writer = only
                .of
                .pdb
                .operator()
                .map(|it| format!(", and {it} wrote it"));
            let [numbers, writer] = [numbers, writer].map(Option::unwrap_or_default);
            (
                Refused,
                format!("{} allows no eviction{numbers}{writer}", name(only)),
            )
        }
        ([only], _) if !pod.is_ready() => (
            Allowed,
            format!("{} lets a pod go that is not ready", name(only)),
        ),
        ([only], _) => {
            let allowed = only.budget.map_or(0, |budget| budget.allowed);
            (
                if size(here) > allowed { Waits } else { Allowed },
                format!(
                    "{} allows {} at a time, and has {} here",
                    name(only),
                    counted(allowed, "eviction"),
                    counted(here, "pod")
                ),
            )
        }
        _ => (
            Refused,
            format!(
                "{} select it, and the eviction API takes only one PDB",
                listed(pdbs.iter().map(|it| name(it)))
            ),
        ),
    }
}

fn by_hook(hold: &HookHold<'_>) -> Said {
    match hold {
        HookHold::Down(hook, _) => (EvictionOutcome::Refused, format!("{} is down", hook.name())),
        HookHold::Refused(Some(hook), _) => (
            EvictionOutcome::Refused,
            format!("{} refuses a dry run", hook.name()),
        ),
        HookHold::Refused(None, words) => (
            EvictionOutcome::Refused,
            format!("a dry run is refused: {words}"),
        ),
        HookHold::OnTheNode(hook) => (
            EvictionOutcome::Unknown,
            format!(
                "{} runs on this node alone, and evictions fail while it is being replaced",
                hook.name()
            ),
        ),
        HookHold::MayRefuse(hook) => (
            EvictionOutcome::Unknown,
            format!("{} may refuse", hook.name()),
        ),
    }
}

fn by_deletion(pod: &Pod, stuck: Option<Stuck>) -> Option<Said> {
    let mut finalizers = pod
        .holds()
        .finalizers
        .iter()
        .filter(|it| *it != JOB_TRACKING);
    let all = listed(&pod.holds().finalizers);
    Some(match stuck {
        Some(Stuck::DeadNode) => (
            EvictionOutcome::Stuck,
            "no kubelet is there to confirm that it has stopped".to_owned(),
        ),
        Some(Stuck::Finalizer) => (
            EvictionOutcome::Stuck,
            format!("its deletion is overdue, and the finalizer {all} holds it"),
        ),
        Some(Stuck::Overdue) => (
            EvictionOutcome::Stuck,
            "its deletion is overdue, and its kubelet has not stopped it".to_owned(),
        ),
        None if pod.meta.deleting => (
            EvictionOutcome::Waits,
            "it is being deleted, and the drain waits for its grace period and finalizers"
                .to_owned(),
        ),
        None => (
            EvictionOutcome::Waits,
            format!(
                "the drain waits until a controller takes its finalizer {} off",
                finalizers.next()?
            ),
        ),
    })
}

fn by_kubectl(pod: &Pod) -> Option<Said> {
    let reason = match pod.meta.owner {
        _ if !pod.is_active() => return None,
        None => {
            "it has no owner to replace it, so the drain takes --force, and then it is gone for good"
        }
        Some(_) if pod.has_empty_dir => {
            "it has an emptyDir, so the drain takes --delete-emptydir-data, and then that data is lost"
        }
        Some(_) => return None,
    };
    Some((EvictionOutcome::NeedsFlag, reason.to_owned()))
}

impl<'a> Drains<'a> {
    pub(super) fn stuck(&self, pod: &Pod, host: Option<&Host<'_>>) -> Option<Stuck> {
        let is_dead = host.is_some_and(|it| {
            it.info.unready.as_ref().is_some_and(|it| it.is_silent)
                && !it.info.has_taint(OUT_OF_SERVICE)
        });
        let awaits_kubelet = pod.takes_room() && !pod.has_no_grace;
        let late = self
            .now
            .zip(pod.due_to_go)
            .map(|(now, due)| now.as_second() - due.as_second());
        let is_overdue = late.is_some_and(|it| it > LEEWAY);
        // A dump has no clock, and few are saved in just the moment that a finalizer needs.
        let has_lasted = pod.meta.deleting && (is_overdue || self.cx.cluster().is_none());
        match awaits_kubelet {
            true if is_dead => Some(Stuck::DeadNode),
            true if !is_overdue => None,
            _ if has_lasted && !pod.holds().finalizers.is_empty() => Some(Stuck::Finalizer),
            _ => is_overdue.then_some(Stuck::Overdue),
        }
    }

    /// `ready_here` is from [`Budgets::ready_among`](super::Budgets::ready_among).
    pub(super) fn passage(
        &mut self,
        pod: &'a Pod,
        ready_here: &HashMap<usize, usize>,
        host: Option<&Host<'_>>,
    ) -> Passage<'a> {
        let (cx, stays) = (self.cx, pod.outlasts_a_drain());
        let numbers = self.budgets.of(pod);
        let pdbs = Vec::from_iter(numbers.iter().map(|&it| &self.budgets.all[it]));
        let here = numbers.first().and_then(|it| ready_here.get(it));
        let here = here.copied().unwrap_or(0);
        let unread_pdbs = self.budgets.unread(cx, pod);
        let hook = (!stays).then(|| self.hooks.on(cx, pod)).flatten();
        let stuck = self.stuck(pod, host).filter(|_| !stays);
        let of_pdbs =
            (!stays && !pod.meta.deleting).then(|| by_pdbs(pod, here, &pdbs, unread_pdbs.as_ref()));
        let is_refused_by_pdb = matches!(of_pdbs, Some((EvictionOutcome::Refused, _)));
        let of_pdbs = match cx.eviction_probe(pod) {
            Some(EvictionProbe::HeldByPdb(words)) if !is_refused_by_pdb => Some((
                EvictionOutcome::Unknown,
                format!("a PDB has just refused a dry run: {words}"),
            )),
            _ => of_pdbs,
        };
        // kubectl stops at a pod with no owner before it asks any PDB, so a dump needs none to show that.
        let of_pdbs = of_pdbs.filter(|_| {
            !(pod.is_active()
                && pod.meta.owner.is_none()
                && matches!(unread_pdbs, Some(Unread::NotSaved(_))))
        });
        let all = [
            by_deletion(pod, stuck),
            by_kubectl(pod),
            hook.as_ref().map(by_hook),
            of_pdbs,
        ];
        let (outcome, reason) = match all
            .into_iter()
            .flatten()
            .max_by_key(|(outcome, _)| *outcome)
        {
            Some(worst) if !stays => worst,
            _ if pod.is_mirror => (EvictionOutcome::Stays, "it is a static pod".to_owned()),
            _ => (
                EvictionOutcome::Stays,
                "it is a DaemonSet's, which takes --ignore-daemonsets".to_owned(),
            ),
        };
        Passage {
            pdbs: pdbs.iter().map(|it| it.of).collect(),
            workload: self.workloads.of(pod),
            is_orphan: cx.is_orphan(pod),
            pod,
            outcome,
            reason,
            is_refused_by_pdb,
            unread_pdbs,
            hook,
            stuck,
        }
    }
}
