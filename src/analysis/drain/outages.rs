//! What has no ready pod while a drain goes on, or ever after.

use std::rc::Rc;

use hashbrown::HashSet;

use super::Drains;
use super::movers::{Mover, Next};
use crate::analysis::model::{Pdb, Pod, Subject, size};

pub(crate) struct Outage<'a> {
    pub(crate) workload: Rc<Subject>,
    /// One of its pods, and how many ready ones go at once.
    pub(crate) pod: &'a Pod,
    pub(crate) pods: usize,
    /// Whether nothing brings them back.
    pub(crate) is_for_good: bool,
    /// Whether it takes the preemption of some, which is never certain.
    pub(crate) is_by_preemption: bool,
    /// The PDB that lets them.
    pub(crate) pdb: Option<&'a Pdb>,
}

impl<'a> Drains<'a> {
    /// Whether a workload is known to have no ready pod but so many.
    fn has_only(&self, first: &Mover<'a>, pods: usize) -> bool {
        if self.workloads.ready(&first.workload) != pods {
            return false;
        }
        let (cx, pod) = (self.cx, first.pod);
        let owners = cx.owners(&pod.meta).into_iter().take(2);
        let counts = owners.filter_map(|it| cx.resolve(it, &pod.meta)?.workload.as_ref()?.ready);
        match cx.cluster() {
            Some(_) => cx.knows_pods(&pod.meta, None).is_ok(),
            // A dump may have the pods of this node alone.
            None => counts
                .max()
                .map_or(self.board.is_ok() || self.on_node.len() > 1, |it| {
                    it <= size(pods)
                }),
        }
    }

    /// Each workload once. `preempted` has the pods that made way in each play.
    pub(super) fn outages(
        &self,
        evicted: &[Rc<Mover<'a>>],
        preempted: &[Vec<Rc<Mover<'a>>>],
    ) -> Vec<Outage<'a>> {
        let plays = std::iter::once(&[][..]).chain(preempted.iter().map(Vec::as_slice));
        let mut all = Vec::from_iter(plays.flat_map(|it| self.outages_in_one_play(evicted, it)));
        all.sort_by_key(|it| (it.is_by_preemption, it.workload.clone()));
        let mut seen = HashSet::new();
        all.retain(|it| seen.insert(it.workload.clone()));
        all
    }

    fn outages_in_one_play(
        &self,
        evicted: &[Rc<Mover<'a>>],
        preempted: &[Rc<Mover<'a>>],
    ) -> Vec<Outage<'a>> {
        let is_lost = |it: &Mover<'_>| matches!(it.next, Next::Nothing);
        let is_preempted = |mover: &Rc<_>| preempted.iter().any(|it| Rc::ptr_eq(it, mover));
        // Preemption asks no PDB.
        let guard = |it: &Rc<Mover<'a>>| it.pdb.filter(|_| !is_preempted(it));
        let going = evicted.iter().chain(preempted);
        let mut going = Vec::from_iter(going.filter(|it| it.pod.is_ready() || is_lost(it)));
        going.sort_by_key(|it| (&it.workload, guard(it), &it.pod.meta.name));
        going.dedup_by_key(|it| Rc::as_ptr(it));
        let may_all_go = |alike: &[&Rc<Mover<'a>>]| {
            guard(alike[0]).is_none_or(|number| {
                let (pdb, last) = (&self.budgets.all[number], alike[0]);
                pdb.lets_go(last.pod, last.is_ready, pdb.slack + 1 - size(alike.len()))
            })
        };
        let each = going
            .chunk_by(|a, b| a.workload == b.workload)
            .filter(|pods| {
                pods.chunk_by(|a, b| guard(a) == guard(b)).all(may_all_go)
                    && (is_lost(pods[0]) || self.has_only(pods[0], pods.len()))
            });
        let outage = |pods: &[&Rc<Mover<'a>>]| Outage {
            workload: pods[0].workload.clone(),
            pod: pods[0].pod,
            pods: pods.len(),
            is_for_good: is_lost(pods[0]),
            is_by_preemption: pods.iter().any(|it| is_preempted(it)),
            pdb: pods[0].pdb.map(|it| self.budgets.all[it].of.pdb),
        };
        each.map(outage).collect()
    }
}
