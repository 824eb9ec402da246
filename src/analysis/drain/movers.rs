//! What follows the eviction of one pod: whether another is made, and whether that becomes ready.

use std::cell::OnceCell;
use std::rc::Rc;

use super::Drains;
use crate::analysis::context::Context;
use crate::analysis::model::{Meta, Object, Pod, QuotaLimit, Sharing, Subject};
use crate::analysis::node_autoscaler::Supply;
use crate::analysis::placement::{Doubt, PodId, Refusal, admitted};

pub(super) struct Mover<'a> {
    pub(super) pod: &'a Pod,
    pub(super) id: Option<PodId>,
    pub(super) workload: Rc<Subject>,
    /// Its PDB, by its number.
    pub(super) pdb: Option<usize>,
    /// Or will be, by the time that it matters.
    pub(super) is_ready: bool,
    /// `None` where that may go either way.
    pub(super) comes_back_ready: Option<bool>,
    pub(super) next: Next<'a>,
    /// What it takes of each limit of a quota that is overdrawn.
    pub(super) overdraws: Vec<Overdraft<'a>>,
    /// Its number in a StatefulSet that starts its pods in order.
    pub(super) ordinal: Option<i64>,
    pub(super) doubt: Option<Doubt>,
    /// Whether a node would be added for it.
    pub(super) supply: OnceCell<Option<Supply>>,
}

#[derive(Clone)]
pub(super) enum Next<'a> {
    /// No owner makes another.
    Nothing,
    /// Admission refuses the next one, as this clause says.
    Refused(String),
    /// Its StatefulSet waits for this pod, which is not ready.
    Behind(&'a Pod),
    /// Its template names the node.
    SameNode,
    Scheduled,
}

#[derive(Clone, Copy)]
pub(super) struct Overdraft<'a> {
    pub(super) quota: &'a Meta,
    pub(super) limit: &'a QuotaLimit,
    /// In thousandths.
    pub(super) by: i128,
    pub(super) takes: i128,
}

impl Mover<'_> {
    /// Whether it was Pending before the drain, and only competes for room.
    pub(super) fn is_bystander(&self) -> bool {
        self.pod.node.is_none()
    }

    pub(super) fn is_scheduled(&self) -> bool {
        matches!(self.next, Next::Scheduled)
    }
}

fn ordinal(pod: &Pod) -> Option<i64> {
    pod.meta.name.rsplit_once('-')?.1.parse().ok()
}

/// What a LimitRange or a quota has come to demand since the pod was made.
fn refusal<'a>(cx: &Context<'a>, pod: &'a Pod, owner: Option<&'a Object>) -> Option<String> {
    let (ranges, quotas) = (cx.limit_ranges(&pod.meta), cx.quotas(&pod.meta));
    if ranges.is_empty() && quotas.is_empty() {
        return None;
    }
    let template = owner.and_then(Object::pods).map(|it| &it.spec);
    let written = template.filter(|it| !it.containers.is_empty());
    let spec = match admitted(written.unwrap_or(&pod.spec), &ranges) {
        Ok(spec) => spec,
        Err(Refusal::Violates(range, objection)) => {
            return Some(format!("the LimitRange {range} refuses it: {objection}"));
        }
        Err(Refusal::TwoDefaults(_)) => return None,
    };
    quotas.into_iter().find_map(|(meta, quota)| {
        // A webhook may fill in what the template leaves out.
        let mut charges = quota.charges(&spec);
        let (limit, container) = charges.find_map(|(limit, charge)| {
            charge.left_out_by(&pod.spec)?;
            Some((limit, charge.left_out_by(&spec)?))
        })?;
        Some(format!(
            "{meta} refuses it, as its container {} sets no {}",
            container.name, limit.key
        ))
    })
}

fn overdrafts<'a>(cx: &Context<'a>, pod: &'a Pod) -> Vec<Overdraft<'a>> {
    let quotas = cx.quotas(&pod.meta).into_iter();
    let each = quotas.flat_map(|(meta, quota)| quota.charges(&pod.spec).map(move |it| (meta, it)));
    let each = each.map(|(quota, (limit, charge))| Overdraft {
        quota,
        limit,
        by: limit
            .used
            .map_or(0, |used| i128::from(used.0) - i128::from(limit.hard.0)),
        takes: charge.on(&pod.spec, &[]).unwrap_or(0),
    });
    each.filter(|it| it.by > 0 && it.takes > 0).collect()
}

impl<'a> Drains<'a> {
    /// Those of these pods that a drain evicts, or would if nothing but a budget held them.
    pub(super) fn movers_among(
        &mut self,
        pods: impl Iterator<Item = &'a Pod>,
    ) -> Vec<Rc<Mover<'a>>> {
        let going = pods.filter(|it| it.is_active() && !it.outlasts_a_drain());
        let going = Vec::from_iter(going.filter(|it| self.budgets.of(it).len() < 2));
        going.into_iter().map(|pod| self.mover(pod)).collect()
    }

    /// Some of the Pending pods that the board too finds no node for. A drain may open one to them.
    pub(super) fn find_bystanders(&mut self, pods: &[&'a Pod]) -> Vec<Rc<Mover<'a>>> {
        let (cx, most) = (self.cx, self.plays());
        let waiting = pods.iter().filter(|pod| {
            let is_refused = pod
                .unplaced()
                .is_some_and(|it| it.gates.is_empty() && !it.lacks_volume);
            is_refused && pod.is_active() && pod.node.is_none() && pod.stays_unready(cx)
        });
        let mut movers = Vec::from_iter(waiting.take(most).map(|pod| self.mover(pod)));
        movers.retain(|mover| {
            let (Ok(board), Some(id), None) = (&mut self.board, mover.id, &mover.doubt) else {
                return false;
            };
            let (mark, crowd) = (board.mark(), board.crowd(std::iter::once(id)));
            let has_no_node =
                board.options(id, &crowd, 0).hosts.is_empty() && board.preempt(id, 0).is_none();
            board.go_back_to(mark);
            has_no_node
        });
        movers
    }

    /// The pod on its node that keeps a volume there, which only one node may mount.
    fn shared_volume(&self, pod: &'a Pod) -> Option<Doubt> {
        let (cx, mut claims) = (self.cx, pod.spec.claims.iter());
        claims.find_map(|name| {
            let (_, claim) = cx.claim(&pod.meta, name)?;
            let is_attached = cx.volume_of(&pod.meta, name)?.is_attached;
            let mut beside = self.on_node.get(pod.node.as_deref()?)?.iter();
            let other = beside.find(|it| {
                it.is_active()
                    && it.meta.namespace == pod.meta.namespace
                    && it.meta.name != pod.meta.name
                    && it.spec.claims.contains(name)
            })?;
            (is_attached && claim.sharing == Sharing::OneNode).then(|| Doubt {
                words: format!(
                    "only one node may mount the claim {name}, which {} mounts too",
                    other.meta
                ),
                may_fit_anyway: false,
            })
        })
    }

    pub(super) fn mover(&mut self, pod: &'a Pod) -> Rc<Mover<'a>> {
        if let Some(known) = self.movers.get(&std::ptr::from_ref(pod)) {
            return known.clone();
        }
        let cx = self.cx;
        let (workload, owner) = self.workloads.with_owner(pod);
        let template = owner.and_then(Object::pods);
        let is_in_order = template
            .and_then(|it| it.ordinals)
            .is_some_and(|it| it.in_order);
        let ordinal = ordinal(pod).filter(|_| is_in_order && pod.node.is_some());
        let behind = || {
            let mut siblings = cx.pods.owned_by(&owner?.meta).iter().copied();
            siblings.find(|it| {
                it.is_active()
                    && it.node != pod.node
                    && self::ordinal(it) < ordinal
                    && it.stays_unready(cx)
            })
        };
        let is_waiting = pod.node.is_none();
        let next = if is_waiting {
            Next::Scheduled
        } else if pod.meta.owner.is_none()
            || cx.is_orphan(pod)
            || owner.is_some_and(|it| it.meta.deleting)
        {
            Next::Nothing
        } else if let Some(words) = refusal(cx, pod, owner) {
            Next::Refused(words)
        } else if let Some(other) = ordinal.and_then(|_| behind()) {
            Next::Behind(other)
        } else if template.is_some_and(|it| it.names_node) {
            Next::SameNode
        } else {
            Next::Scheduled
        };
        let pdb = self.budgets.of(pod).first().copied();
        let is_ready =
            pod.is_ready() || pdb.is_some_and(|it| self.budgets.all[it].is_being_replaced);
        let host = pod.node.as_deref().and_then(|it| self.host(it));
        let shared_volume = self.shared_volume(pod);
        let mut board = self.board.as_mut().ok();
        let id = board.as_ref().and_then(|it| it.id(pod));
        let mover = Mover {
            comes_back_ready: match is_ready || host.is_some_and(|it| it.info.unready.is_some()) {
                true => Some(true),
                false if is_waiting => (self.workloads.ready(&workload) > 0).then_some(true),
                false => (self.workloads.ready(&workload) == 0).then_some(false),
            },
            doubt: board
                .as_mut()
                .zip(id)
                .and_then(|(board, id)| board.doubt(id))
                .or(shared_volume),
            overdraws: if is_waiting {
                Vec::new()
            } else {
                overdrafts(cx, pod)
            },
            supply: OnceCell::new(),
            pod,
            id,
            workload,
            pdb,
            is_ready,
            next,
            ordinal,
        };
        let known = self.movers.entry(pod);
        known.or_insert(mover.into()).clone()
    }
}
