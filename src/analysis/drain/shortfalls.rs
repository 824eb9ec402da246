//! What the plays of a drain have in common: whether it hangs, and which workloads lack pods.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::movers::{Mover, Next};
use super::rehearsal::{FEWEST_PLAYS, Halt, Play};
use super::{Chance, Drains};
use crate::analysis::model::{Meta, Pdb, Pod, Subject};
use crate::analysis::node_autoscaler::Supply;
use crate::analysis::placement::Exclusions;

pub(super) struct Rehearsal<'a> {
    pub(super) hang: Chance,
    pub(super) short: Vec<Shortfall<'a>>,
    /// For each play in which pods had to make way, those.
    pub(super) preempted: Vec<Vec<Rc<Mover<'a>>>>,
}

/// A workload that does not get its pods back elsewhere, or loses some to make room.
pub(crate) struct Shortfall<'a> {
    pub(crate) workload: Rc<Subject>,
    /// One of those pods, and how many there are at most.
    pub(crate) pod: &'a Pod,
    pub(crate) pods: usize,
    pub(crate) is_certain: bool,
    pub(crate) lack: Lack<'a>,
    /// The PDB that then holds another pod.
    pub(crate) holds: Option<&'a Pdb>,
}

pub(crate) enum Lack<'a> {
    /// The exclusions are left out once they have been given for many workloads.
    Room(Option<Exclusions>, Option<Supply>),
    /// With the key of the limit.
    Quota(&'a Meta, &'a str),
    /// With the clause that says by what.
    Refused(String),
    /// Its StatefulSet waits for this pod.
    Behind(&'a Pod),
    SameNode,
    Preempted,
    /// These two count only where a PDB waits for the replacement.
    NoOwner,
    NotReady,
}

impl Shortfall<'_> {
    pub(crate) fn lacks_room(&self) -> bool {
        matches!(self.lack, Lack::Room(..))
    }

    /// Whether it has fewer pods afterwards, and that by the drain.
    pub(crate) fn is_left_short(&self) -> bool {
        !matches!(
            self.lack,
            Lack::SameNode | Lack::Preempted | Lack::NoOwner | Lack::NotReady
        )
    }
}

impl<'a> Drains<'a> {
    fn lack(&mut self, mover: &Mover<'a>, halt: Halt<'a>) -> Lack<'a> {
        match (halt, &mover.next) {
            (Halt::NotMade, Next::Refused(words)) => Lack::Refused(words.clone()),
            (Halt::Behind(other), _) | (Halt::NotMade, &Next::Behind(other)) => Lack::Behind(other),
            (Halt::NotMade, _) => Lack::NoOwner,
            (Halt::Quota(it), _) => Lack::Quota(it.quota, &it.limit.key),
            (Halt::SameNode, _) => Lack::SameNode,
            (Halt::Preempted, _) => Lack::Preempted,
            (Halt::NotReady, _) => Lack::NotReady,
            (Halt::NoRoom, _) => {
                let board = self.board.as_mut().ok().filter(|_| self.to_explain > 0);
                let exclusions = board.zip(mover.id).map(|(board, id)| board.exclusions(id));
                self.to_explain = self.to_explain.saturating_sub(1);
                Lack::Room(exclusions, self.supply(mover).cloned())
            }
        }
    }

    pub(super) fn rehearse(&mut self, node: &str, movers: &[Rc<Mover<'a>>]) -> Rehearsal<'a> {
        let mut preempted = Vec::new();
        // The plays in which each workload was short.
        let mut short: BTreeMap<(Rc<Subject>, bool), (Shortfall<'a>, usize)> = BTreeMap::new();
        let (host, mut hangs, mut plays) = (self.fleet.and_then(|it| it.index_of(node)), 0, 0);
        for number in 0..self
            .plays()
            .min(FEWEST_PLAYS.max(20_000 / movers.len().max(1)))
        {
            let (mut play, mark) = (
                Play::new(number, &self.bystanders),
                self.board.as_ref().map_or(0, |it| it.mark()),
            );
            self.play(&mut play, host, movers);
            let held = |mover: &Mover<'_>| {
                mover
                    .pdb
                    .filter(|_| play.held.iter().any(|it| it.pdb == mover.pdb))
            };
            let mut halted =
                Vec::from_iter(
                    play.halted()
                        .filter(|(mover, halt)| match (halt, &mover.next) {
                            (Halt::NotReady, _) | (Halt::NotMade, Next::Nothing) => {
                                held(mover).is_some()
                            }
                            _ => true,
                        }),
                );
            let is_missing = |halt: &Halt<'_>| {
                !matches!(halt, Halt::SameNode | Halt::NotReady | Halt::Preempted)
            };
            halted.sort_by_key(|(mover, halt)| {
                (
                    &mover.workload,
                    is_missing(halt),
                    matches!(halt, Halt::Behind(_)),
                    &mover.pod.meta.name,
                )
            });
            for alike in halted.chunk_by(|a, b| {
                a.0.workload == b.0.workload && is_missing(&a.1) == is_missing(&b.1)
            }) {
                let (mover, halt) = alike[0];
                let known = short.entry((mover.workload.clone(), !is_missing(halt)));
                let (known, times) = known.or_insert_with(|| {
                    let first = Shortfall {
                        workload: mover.workload.clone(),
                        pod: mover.pod,
                        pods: 0,
                        is_certain: false,
                        lack: self.lack(mover, *halt),
                        holds: None,
                    };
                    (first, 0)
                });
                *times += 1;
                known.pods = known.pods.max(alike.len());
                known.holds = known
                    .holds
                    .or(held(mover).map(|it| self.budgets.all[it].of.pdb));
            }
            let victims = play
                .halted()
                .filter(|(_, it)| matches!(it, Halt::Preempted));
            let victims = Vec::from_iter(victims.map(|(it, _)| it.clone()));
            preempted.extend((!victims.is_empty()).then_some(victims));
            if let Ok(board) = &mut self.board {
                board.go_back_to(mark);
            }
            (hangs, plays) = (hangs + usize::from(!play.held.is_empty()), plays + 1);
            if number == 0 && !play.is_open {
                break;
            }
        }
        let is_whole = self.fleet.is_none_or(|it| !it.is_partial);
        let short = short.into_values().map(|(it, times)| Shortfall {
            is_certain: times == plays && (is_whole || !it.lacks_room()),
            ..it
        });
        Rehearsal {
            hang: Chance::of(hangs, plays),
            short: short.collect(),
            preempted,
        }
    }
}
