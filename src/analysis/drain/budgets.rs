//! The PDBs of each pod, and how many evictions each has to give.

use hashbrown::HashMap;

use crate::analysis::context::Context;
use crate::analysis::model::{ApiKind, Budget, Phase, Pod, Unread};
use crate::analysis::pdb::PdbPods;

/// Two are one too many already.
const MOST_OF_A_POD: usize = 8;

pub(super) struct Allowing<'a> {
    pub(super) of: PdbPods<'a>,
    pub(super) budget: Option<Budget>,
    pub(super) refuses: Box<dyn Fn(&Pod) -> bool + 'a>,
    /// The healthy pods less the needed ones, once those that are on their way have come.
    pub(super) slack: i64,
    /// Whether it allows nothing however many are healthy.
    is_shut: bool,
    needs_some: bool,
    pub(super) is_being_replaced: bool,
}

impl<'a> Allowing<'a> {
    fn new(cx: &'a Context<'a>, of: PdbPods<'a>) -> Self {
        let (budget, reported) = (of.budget(), of.pdb.reported);
        let known = budget.or(reported);
        let is_being_replaced = of.is_being_replaced(cx);
        let healthy = |it: Budget| match is_being_replaced {
            true => it.healthy.max(of.healthy_at_best(it)),
            false => it.healthy,
        };
        Self {
            slack: known.map_or(0, |it| healthy(it) - it.needed),
            is_shut: budget
                .zip(reported)
                .is_none_or(|(own, its)| own.expected == 0 || own.allowed > 0 && its.allowed == 0),
            needs_some: known.is_some_and(|it| it.needed > 0),
            refuses: Box::new(of.refusal()),
            is_being_replaced,
            budget,
            of,
        }
    }

    /// As the eviction API decides, with so much slack.
    pub(super) fn lets_go(&self, pod: &Pod, is_ready: bool, slack: i64) -> bool {
        let has_enough = self.needs_some && slack >= 0;
        !is_ready
            && (pod.phase != Phase::Running || self.of.pdb.always_evicts_unhealthy || has_enough)
            || !self.is_shut && slack > 0
    }
}

pub(super) struct Budgets<'a> {
    pub(super) all: Vec<Allowing<'a>>,
    of_pod: HashMap<*const Pod, Vec<usize>>,
    /// PDBs of several namespaces in one file were saved from them all.
    has_all: bool,
}

impl<'a> Budgets<'a> {
    pub(super) fn new(cx: &'a Context<'a>) -> Self {
        let (mut of_pod, mut namespaces) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        let all = Vec::from_iter(cx.pdbs().map(|of| Allowing::new(cx, of)));
        for (number, Allowing { of, .. }) in all.iter().enumerate() {
            for &pod in &of.selection.pods {
                let known = of_pod.entry(std::ptr::from_ref(pod)).or_default();
                known.extend((known.len() < MOST_OF_A_POD).then_some(number));
            }
        }
        let mut metas = cx.inventory.pdbs.iter().map(|pdb| &pdb.meta);
        let has_all = cx.cluster().is_none()
            && metas.any(|meta| {
                let first = namespaces.entry(meta.origin.file_name());
                *first.or_insert(&meta.namespace) != &meta.namespace
            });
        Self {
            all,
            of_pod,
            has_all,
        }
    }

    pub(super) fn of(&self, pod: &Pod) -> &[usize] {
        self.of_pod
            .get(&std::ptr::from_ref(pod))
            .map_or(&[], Vec::as_slice)
    }

    /// By the number of each PDB, how many of its ready pods a drain of these would evict.
    pub(super) fn ready_among(&self, pods: &[&Pod]) -> HashMap<usize, usize> {
        let goes = |it: &&&Pod| it.is_active() && it.is_ready() && !it.outlasts_a_drain();
        let mut counts = HashMap::new();
        for &number in pods.iter().filter(goes).flat_map(|it| self.of(it)) {
            *counts.entry(number).or_default() += 1;
        }
        counts
    }

    /// Why the PDBs of a pod's namespace are not known, if they are not.
    pub(super) fn unread(&self, cx: &Context<'a>, pod: &Pod) -> Option<Unread> {
        (!self.has_all).then(|| cx.knows(ApiKind::PDB, &pod.meta, None).err())?
    }
}
