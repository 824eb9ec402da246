//! Plays a drain through: evictions as the PDBs allow them, and a node for each replacement.
//!
//! Neither the order of the evictions nor the scheduler's choice among the nodes that fit can be
//! foreseen. So where they could matter it is played many times, in seeded ways that include the
//! luckiest and the unluckiest. Only what comes of each is certain.

use std::rc::Rc;

use fastrand::Rng;
use hashbrown::{HashMap, HashSet};

use super::Drains;
use super::movers::{Mover, Next, Overdraft};
use crate::analysis::model::{Pod, QuotaLimit};
use crate::analysis::node_autoscaler::{Outlook, Supply};
use crate::analysis::placement::Crowd;

/// However large the cluster or the node, so many are played where they could differ.
pub(super) const FEWEST_PLAYS: usize = 6;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Chance {
    Never,
    Maybe,
    Sure,
}

impl Chance {
    pub(super) fn of(times: usize, plays: usize) -> Self {
        match times {
            0 => Self::Never,
            _ if times < plays => Self::Maybe,
            _ => Self::Sure,
        }
    }
}

/// Why a pod that has gone has no replacement on a node.
#[derive(Clone, Copy)]
pub(super) enum Halt<'a> {
    /// As its [`Next`] says.
    NotMade,
    Quota(Overdraft<'a>),
    Behind(&'a Pod),
    NoRoom,
    /// It has come back to the node that is drained.
    SameNode,
    NotReady,
    /// It was on another node, and had to make way.
    Preempted,
}

pub(super) type Halted<'a> = (Rc<Mover<'a>>, Halt<'a>);

/// One way that things may go.
pub(super) struct Play<'a> {
    rng: Rng,
    number: usize,
    /// What has changed: of the PDBs by their numbers, and of the quotas.
    slack: HashMap<usize, i64>,
    drawn: HashMap<*const QuotaLimit, i128>,
    /// The pods that were not ready, and have been replaced by one that is.
    mended: HashSet<*const Pod>,
    /// The pods that the drain has yet to evict, and those whose replacement has yet to be tried.
    pub(super) held: Vec<Rc<Mover<'a>>>,
    pending: Vec<Rc<Mover<'a>>>,
    /// Those whose replacement may still come.
    stalled: Vec<Halted<'a>>,
    /// Those for which all is said, be it that a node is added for them.
    done: Vec<Halted<'a>>,
    /// Whether another play could end otherwise.
    pub(super) is_open: bool,
}

impl<'a> Play<'a> {
    pub(super) fn new(number: usize, bystanders: &[Rc<Mover<'a>>]) -> Self {
        Self {
            rng: Rng::with_seed(number as u64),
            number,
            slack: HashMap::new(),
            drawn: HashMap::new(),
            mended: HashSet::new(),
            held: Vec::new(),
            pending: Vec::new(),
            stalled: Vec::from_iter(bystanders.iter().map(|it| (it.clone(), Halt::NoRoom))),
            done: Vec::new(),
            is_open: false,
        }
    }

    /// What is not known goes well in one play, and badly in the next.
    fn is_lucky(&mut self) -> bool {
        self.is_open = true;
        self.number.is_multiple_of(2)
    }

    fn is_ready(&self, mover: &Mover<'_>) -> bool {
        mover.is_ready || self.mended.contains(&std::ptr::from_ref(mover.pod))
    }

    fn count(&mut self, mover: &Mover<'_>, step: i64) {
        if let Some(pdb) = mover.pdb {
            *self.slack.entry(pdb).or_default() += step;
        }
    }

    fn draw(&mut self, mover: &Mover<'_>, step: i128) {
        for it in &mover.overdraws {
            *self.drawn.entry(it.limit).or_default() += step * it.takes;
        }
    }

    fn leave(&mut self, mover: Rc<Mover<'a>>) {
        self.count(&mover, -i64::from(self.is_ready(&mover)));
        self.draw(&mover, -1);
        self.pending.push(mover);
    }

    fn arrive(&mut self, mover: &Rc<Mover<'a>>) {
        self.draw(mover, 1);
        if self.is_ready(mover) || mover.comes_back_ready.unwrap_or_else(|| self.is_lucky()) {
            self.count(mover, 1);
            self.mended
                .extend((!mover.is_ready).then_some(std::ptr::from_ref(mover.pod)));
        } else {
            self.done.push((mover.clone(), Halt::NotReady));
        }
    }

    /// What keeps its owner from making the replacement just now.
    fn delay(&self, mover: &Mover<'a>) -> Option<Halt<'a>> {
        let is_over = |it: &&Overdraft<'_>| {
            it.by + self.drawn.get(&std::ptr::from_ref(it.limit)).unwrap_or(&0) + it.takes > 0
        };
        let behind = || {
            let own = mover.ordinal?;
            let mut absent = self
                .pending
                .iter()
                .chain(self.stalled.iter().map(|(it, _)| it));
            let earlier = absent.find(|it| {
                it.workload == mover.workload && it.ordinal.is_some_and(|it| it < own)
            })?;
            Some(Halt::Behind(earlier.pod))
        };
        let over = mover.overdraws.iter().find(is_over);
        over.copied().map(Halt::Quota).or_else(behind)
    }

    /// The scheduler tries them again, in any order, and perhaps before the newest replacements.
    fn retry(&mut self) {
        self.pending
            .extend(self.stalled.drain(..).map(|(it, _)| it));
        self.rng.shuffle(&mut self.pending);
    }

    pub(super) fn halted(&self) -> impl Iterator<Item = &Halted<'a>> {
        let all = self.stalled.iter().chain(&self.done);
        all.filter(|(mover, _)| !mover.is_bystander())
    }
}

impl<'a> Drains<'a> {
    /// A large cluster has many drains to play, and leaves less to chance.
    pub(super) fn plays(&self) -> usize {
        (4000 / self.hosts().len().max(1)).clamp(FEWEST_PLAYS, 144)
    }

    /// Whether a node would be added for the replacement of a pod.
    pub(super) fn supply<'m>(&mut self, mover: &'m Mover<'a>) -> Option<&'m Supply> {
        let work_out = || {
            let (board, id) = (self.board.as_mut().ok()?, mover.id?);
            let host = board.fleet.host_of(mover.pod)?;
            let supply = self.cx.supply(mover.pod, board.fleet.hosts.get(host))?;
            (!board.is_tied_to(id, host)).then_some(supply)
        };
        mover.supply.get_or_init(work_out).as_ref()
    }

    /// Whether a replacement that fits on no known node gets one all the same.
    fn finds_another_node(&mut self, play: &mut Play<'a>, mover: &Mover<'a>) -> bool {
        let is_unsure = self.fleet.is_some_and(|it| it.is_partial)
            || mover.doubt.as_ref().is_some_and(|it| it.may_fit_anyway);
        match self.supply(mover).map(|it| it.outlook) {
            Some(Outlook::Coming | Outlook::Open) => true,
            Some(Outlook::Unsure) => play.is_lucky(),
            Some(Outlook::Refused) | None => is_unsure && play.is_lucky(),
        }
    }

    /// False if it has to wait.
    fn replace(&mut self, play: &mut Play<'a>, mover: Rc<Mover<'a>>, crowd: &Crowd) -> bool {
        if !matches!(mover.next, Next::Scheduled | Next::SameNode) {
            play.is_open |= mover.pdb.is_some();
            play.done.push((mover, Halt::NotMade));
            return true;
        }
        if let Some(halt) = play.delay(&mover) {
            play.is_open |= matches!(halt, Halt::Quota(_));
            play.stalled.push((mover, halt));
            return false;
        }
        let (mut victims, mut is_back) = (Vec::new(), !mover.is_scheduled());
        if let (Ok(board), Some(id)) = (&mut self.board, mover.id) {
            let start = play.rng.usize(..);
            let mut options = board.options(id, crowd, start);
            if is_back {
                options.hosts = Vec::from_iter(board.fleet.host_of(mover.pod));
            }
            play.is_open |= match mover.is_bystander() {
                true => !options.hosts.is_empty(),
                false => !options.is_settled || options.hosts.is_empty() && mover.pdb.is_some(),
            };
            is_back |= board.draining.is_some_and(|it| options.hosts == [it]);
            let hosts = options.hosts.iter().copied();
            let rooms = hosts.clone().map(|it| (board.spare(id, it), it));
            let by_room = |a: &(f64, _), b: &(f64, _)| a.0.total_cmp(&b.0);
            let host = match play.number / 2 % 4 {
                0 => rooms.max_by(by_room).map(|(_, it)| it),
                1 => rooms.min_by(by_room).map(|(_, it)| it),
                _ => play.rng.choice(hosts),
            };
            if host.is_some() {
                board.put(id, host);
            } else if let Some(preempted) = board.preempt(id, start) {
                victims.extend(preempted.into_iter().map(|it| board.pod(it)));
                play.is_open = true;
            } else {
                play.stalled.push((mover, Halt::NoRoom));
                return false;
            }
        }
        for victim in victims.into_iter().filter(|it| it.is_active()) {
            let victim = self.mover(victim);
            play.held.retain(|it| !Rc::ptr_eq(it, &victim));
            play.done.push((victim.clone(), Halt::Preempted));
            play.leave(victim);
        }
        play.arrive(&mover);
        play.done.extend(is_back.then_some((mover, Halt::SameNode)));
        true
    }

    /// Goes on until nothing more happens. The board is left as it then is.
    pub(super) fn play(
        &mut self,
        play: &mut Play<'a>,
        host: Option<usize>,
        movers: &[Rc<Mover<'a>>],
    ) {
        play.held = movers.to_vec();
        play.rng.shuffle(&mut play.held);
        let mut crowd = Crowd::default();
        if let Ok(board) = &mut self.board {
            board.draining = host;
            crowd = board.crowd(movers.iter().filter_map(|it| it.id));
            // The largest go first in some plays, and last in others.
            let way = [1.0, -1.0, 0.0][play.number % 3];
            let bulk = |it: &Rc<Mover<'_>>| {
                it.id
                    .map_or(0, |id| (board.bulk(id, &crowd) * way * 1e3) as i64)
            };
            play.held.sort_by_cached_key(bulk);
        }
        // kubectl asks for all evictions at once, and they may still be granted one by one.
        let (is_at_once, mut has_moved) = (play.number % 5 < 3, true);
        loop {
            let may_go = |it: &Rc<Mover<'a>>| {
                it.pdb.is_none_or(|number| {
                    let pdb = &self.budgets.all[number];
                    let slack = pdb.slack + play.slack.get(&number).unwrap_or(&0);
                    pdb.lets_go(it.pod, play.is_ready(it), slack)
                })
            };
            let next = play.held.iter().position(may_go);
            if let Some(next) =
                next.filter(|_| is_at_once || play.pending.is_empty() || play.rng.bool())
            {
                let mover = play.held.remove(next);
                if let (Ok(board), Some(id)) = (&mut self.board, mover.id) {
                    board.put(id, None);
                }
                play.leave(mover);
                has_moved = true;
                if play.number % 7 >= 4 {
                    play.retry();
                }
            } else if !play.pending.is_empty() {
                let mover = play.pending.remove(0);
                has_moved |= self.replace(play, mover, &crowd);
            } else if std::mem::take(&mut has_moved) {
                play.retry();
            } else {
                let homeless = Vec::from_iter(play.stalled.extract_if(.., |(mover, it)| {
                    matches!(it, Halt::NoRoom) && !mover.is_bystander()
                }));
                for (mover, halt) in homeless {
                    if self.finds_another_node(play, &mover) {
                        has_moved = true;
                        play.arrive(&mover);
                        play.done.push((mover, halt));
                    } else {
                        play.stalled.push((mover, halt));
                    }
                }
                if !has_moved {
                    return;
                }
            }
        }
    }

    /// Drains these nodes in turn. Each comes back empty before the next is begun. Gives the chance
    /// that a PDB then holds a pod for good, and the first such pod with its node.
    pub(crate) fn one_after_another(
        &mut self,
        nodes: &[&'a str],
    ) -> (Chance, Option<(&'a str, &'a Pod)>) {
        let (mut stops, mut plays) = (Vec::new(), 0);
        for number in 0..(self.plays() / 3).max(2) {
            let Ok(mark) = self.board.as_ref().map(|it| it.mark()) else {
                return (Chance::Never, None);
            };
            let mut play = Play::new(number, &self.bystanders);
            stops.extend(nodes.iter().find_map(|&node| {
                let board = self.board.as_ref().ok()?;
                let host = board.fleet.index_of(node)?;
                let pods = Vec::from_iter(board.pods_on(host).iter().map(|&it| board.pod(it)));
                let movers = self.movers_among(pods.into_iter());
                self.play(&mut play, Some(host), &movers);
                if let Some(held) = play.held.first() {
                    return Some((node, held.pod));
                }
                self.play(&mut play, None, &[]);
                play.is_open |= !play.stalled.is_empty();
                play.stalled.truncate(self.plays());
                play.done.clear();
                None
            }));
            if let Ok(board) = &mut self.board {
                board.go_back_to(mark);
            }
            plays += 1;
            if !play.is_open {
                break;
            }
        }
        (Chance::of(stops.len(), plays), stops.first().copied())
    }
}
