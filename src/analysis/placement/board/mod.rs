//! The nodes with their pods, where single pods can be lifted, placed and put back.
//!
//! [`Fleet::room`] counts how many of one pod fit. This answers where each of many different pods
//! fits, one move after another, at a cost that does not grow with the cluster while it has room.

mod exclusions;
mod needs;
mod tally;

use std::rc::Rc;

use hashbrown::HashMap;

use super::filters::Stop;
use super::fleet::{Fleet, taken_by};
use crate::analysis::context::Context;
use crate::analysis::model::{Pod, Quantity};
use needs::{Caches, Needs};
use tally::{Floor, Tally};

pub(crate) use exclusions::{Exclusion, Exclusions};
pub(crate) use needs::Doubt;

/// A search for nodes goes on until it has this many to choose from.
const CHOICES: usize = 8;
/// With one at least, it tries no more than this many.
const PATIENCE: usize = 256;

/// One pod of a board. It also stands for the pod that replaces it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PodId(usize);

/// The index of a resource, and an amount of it in thousandths.
type Amount = (usize, i64);

struct Seat<'a> {
    pod: &'a Pod,
    host: Option<usize>,
    /// The tallies that count it.
    counted_in: Vec<usize>,
    /// The tallies of the pods whose anti-affinity keeps it away, each with one of those.
    repelled_by: Vec<(usize, &'a Pod)>,
    /// Whether one of those selects namespaces whose labels are not known.
    may_be_repelled: bool,
    takes: Option<Rc<[Amount]>>,
    needs: Option<Rc<Needs<'a>>>,
}

/// What a pod's move changed.
struct Move {
    id: PodId,
    from: Option<usize>,
    has_freed: bool,
}

/// One resource on each host.
struct Column<'a> {
    resource: &'a str,
    free: Vec<i64>,
    at_first: Vec<i64>,
}

pub(crate) struct Board<'a> {
    cx: &'a Context<'a>,
    pub(crate) fleet: &'a Fleet<'a>,
    seats: Vec<Seat<'a>>,
    ids: HashMap<*const Pod, PodId>,
    /// Each is sorted, so that moves which are taken back leave no trace in later choices.
    on_host: Vec<Vec<PodId>>,
    columns: Vec<Column<'a>>,
    tallies: Vec<Tally<'a>>,
    caches: Caches<'a>,
    /// The hosts that a pod has left, which may so have more room than at first.
    freed: Vec<usize>,
    is_freed: Vec<bool>,
    moves: Vec<Move>,
    lowest_priority: i64,
    /// The host that a drain has cordoned.
    pub(crate) draining: Option<usize>,
}

/// The pods that look for a node at one time.
#[derive(Default)]
pub(crate) struct Crowd {
    count: i64,
    /// By the index of the resource, the most that one of them takes.
    largest: HashMap<usize, i64>,
}

/// Some of the hosts that take a pod now. It has none only if there is none.
pub(crate) struct Options {
    pub(crate) hosts: Vec<usize>,
    /// Whether the rest of its crowd could not fill them all, or cannot open one.
    pub(crate) is_settled: bool,
}

fn priority(pod: &Pod) -> i64 {
    pod.spec.scheduling.priority.unwrap_or(0)
}

impl<'a> Context<'a> {
    /// No answer may depend on the order in which they were read.
    pub(crate) fn pods_by_name(&self) -> Vec<&'a Pod> {
        let mut pods = Vec::from_iter(self.inventory.pods.iter().map(|it| &**it));
        pods.sort_by_cached_key(|&it| (it.meta.namespace.as_deref(), &*it.meta.name));
        pods
    }
}

impl<'a> Board<'a> {
    /// `pods` are all that are known. Where it has a choice among them, it goes by their order.
    pub(crate) fn new(cx: &'a Context<'a>, fleet: &'a Fleet<'a>, pods: &[&'a Pod]) -> Self {
        let pods = pods.iter().filter(|pod| pod.takes_room());
        let seats = Vec::from_iter(pods.map(|&pod| Seat {
            pod,
            host: None,
            counted_in: Vec::new(),
            repelled_by: Vec::new(),
            may_be_repelled: false,
            takes: None,
            needs: None,
        }));
        let ids = seats.iter().enumerate();
        let mut board = Self {
            cx,
            fleet,
            ids: HashMap::from_iter(ids.map(|(id, it)| (std::ptr::from_ref(it.pod), PodId(id)))),
            lowest_priority: seats.iter().map(|it| priority(it.pod)).min().unwrap_or(0),
            seats,
            on_host: Vec::new(),
            columns: Vec::new(),
            tallies: Vec::new(),
            caches: Caches::default(),
            freed: Vec::new(),
            is_freed: vec![false; fleet.hosts.len()],
            moves: Vec::new(),
            draining: None,
        };
        for (index, host) in fleet.hosts.iter().enumerate() {
            let mut ids = Vec::from_iter(host.pods.iter().filter_map(|pod| board.id(pod)));
            ids.sort_unstable();
            ids.iter()
                .for_each(|id| board.seats[id.0].host = Some(index));
            board.on_host.push(ids);
        }
        board.count_repellers();
        board
    }

    /// `None` for a pod that has ended.
    pub(crate) fn id(&self, pod: &Pod) -> Option<PodId> {
        self.ids.get(&std::ptr::from_ref(pod)).copied()
    }

    pub(crate) fn pod(&self, id: PodId) -> &'a Pod {
        self.seats[id.0].pod
    }

    pub(crate) fn pods_on(&self, host: usize) -> &[PodId] {
        &self.on_host[host]
    }

    fn column(&mut self, resource: &'a str) -> usize {
        let known = self.columns.iter().position(|it| it.resource == resource);
        known.unwrap_or_else(|| {
            // No pod that takes some has moved yet, or the column would be there.
            let free = Vec::from_iter(
                self.fleet
                    .hosts
                    .iter()
                    .map(|it| Quantity::saturating(it.free(resource)).0),
            );
            self.columns.push(Column {
                resource,
                at_first: free.clone(),
                free,
            });
            self.columns.len() - 1
        })
    }

    fn takes(&mut self, id: PodId) -> Rc<[Amount]> {
        if let Some(known) = &self.seats[id.0].takes {
            return known.clone();
        }
        let pod = self.pod(id);
        let resources = pod.spec.resources().into_iter().chain(["pods"]);
        let amounts = resources.map(|it| (it, Quantity::saturating(taken_by(pod, it)).0));
        let amounts = amounts.filter(|(_, amount)| *amount > 0);
        let takes = Rc::from_iter(amounts.map(|(it, amount)| (self.column(it), amount)));
        self.seats[id.0].takes.insert(takes).clone()
    }

    fn shift(&mut self, id: PodId, to: Option<usize>) -> Option<usize> {
        let (takes, seat) = (self.takes(id), &mut self.seats[id.0]);
        let from = std::mem::replace(&mut seat.host, to);
        for (host, step) in [(from, -1), (to, 1)] {
            let Some(host) = host else { continue };
            for &(column, amount) in takes.iter() {
                let free = &mut self.columns[column].free[host];
                *free = free.wrapping_sub(step * amount);
            }
            for &tally in &seat.counted_in {
                self.tallies[tally].add(host, step);
            }
            let beside = &mut self.on_host[host];
            match step {
                1 => beside.insert(beside.partition_point(|it| *it < id), id),
                _ => beside.retain(|it| *it != id),
            }
        }
        from
    }

    /// With `None` it is taken off its node.
    pub(crate) fn put(&mut self, id: PodId, to: Option<usize>) {
        let from = self.shift(id, to);
        let left = from.filter(|&host| !std::mem::replace(&mut self.is_freed[host], true));
        self.freed.extend(left);
        let has_freed = left.is_some();
        self.moves.push(Move {
            id,
            from,
            has_freed,
        });
    }

    /// A point to go back to.
    pub(crate) fn mark(&self) -> usize {
        self.moves.len()
    }

    pub(crate) fn go_back_to(&mut self, mark: usize) {
        for last in self.moves.split_off(mark).into_iter().rev() {
            self.shift(last.id, last.from);
            if let Some(host) = self.freed.pop_if(|_| last.has_freed) {
                self.is_freed[host] = false;
            }
        }
    }

    pub(crate) fn crowd(&mut self, ids: impl Iterator<Item = PodId>) -> Crowd {
        let (mut count, mut largest) = (0, HashMap::new());
        for id in ids {
            count += 1;
            for &(column, amount) in self.takes(id).iter() {
                let most = largest.entry(column).or_default();
                *most = amount.max(*most);
            }
        }
        Crowd { count, largest }
    }

    /// The share of its crowd's largest requests that a pod makes, added up.
    pub(crate) fn bulk(&mut self, id: PodId, crowd: &Crowd) -> f64 {
        let takes = self.takes(id);
        let shares = takes.iter().filter_map(|(column, amount)| {
            Some(*amount as f64 / *crowd.largest.get(column)? as f64)
        });
        shares.sum()
    }

    /// How many more like this pod a host has the resources for.
    pub(crate) fn spare(&self, id: PodId, host: usize) -> f64 {
        let takes = self.seats[id.0].takes.iter().flat_map(|it| it.iter());
        let each = takes.map(|&(at, amount)| self.columns[at].free[host] as f64 / amount as f64);
        each.fold(f64::MAX, f64::min)
    }

    fn lacking(&self, needs: &Needs<'a>, host: usize) -> Option<&'a str> {
        let mut takes = needs.takes.iter();
        let (column, _) = takes.find(|&&(at, amount)| self.columns[at].free[host] < amount)?;
        Some(self.columns[*column].resource)
    }

    /// Why a host that the pod could use when empty does not take it now.
    fn stop(&self, needs: &Needs<'a>, floors: &[Floor], host: usize) -> Option<Stop<'a>> {
        if self.draining == Some(host) && !needs.tolerates_cordon {
            return Some(Stop::Cordoned);
        }
        let clash = || {
            let mut ports = needs.pod.spec.scheduling.host_ports.iter();
            let port = ports.find(|own| {
                let pods = self.on_host[host].iter().map(|&it| self.pod(it));
                let mut taken = pods.flat_map(|pod| &pod.spec.scheduling.host_ports);
                taken.any(|it| it.clashes_with(own))
            })?;
            Some(Stop::HostPort(port.port))
        };
        let by_neighbours = self.stop_by_neighbours(needs, floors, host);
        by_neighbours
            .or_else(clash)
            .or_else(|| self.lacking(needs, host).map(Stop::Lacks))
    }

    /// For a pod that has no node. `start` decides where the search begins.
    pub(crate) fn options(&mut self, id: PodId, crowd: &Crowd, start: usize) -> Options {
        let needs = self.needs(id);
        let floors = self.floors(&needs);
        let freed = self.freed.iter().rev().filter(|&&it| needs.may_use[it]);
        let (before, after) = needs.roomy.split_at(start % needs.roomy.len().max(1));
        let others = after.iter().chain(before).filter(|&&it| !self.is_freed[it]);
        let is_plain = needs.is_plain() && self.seats[id.0].repelled_by.is_empty();
        let (mut hosts, mut to_fill, mut may_open) = (Vec::new(), 0, false);
        for (tried, &host) in freed.chain(others).enumerate() {
            if tried > PATIENCE && !hosts.is_empty() {
                break;
            }
            if self.lacking(&needs, host).is_some() || self.stop(&needs, &floors, host).is_some() {
                may_open |= self.draining != Some(host) || needs.tolerates_cordon;
                continue;
            }
            hosts.push(host);
            // So many others have to get there first, for the pod not to fit.
            let rivals = needs.takes.iter().map(|&(column, own)| {
                let largest = crowd.largest.get(&column).unwrap_or(&own);
                (self.columns[column].free[host] - own) / largest
            });
            to_fill += 1 + is_plain
                .then(|| rivals.min())
                .flatten()
                .unwrap_or(0)
                .min(crowd.count);
            if to_fill >= crowd.count && hosts.len() >= CHOICES {
                break;
            }
        }
        Options {
            is_settled: to_fill >= crowd.count || hosts.is_empty() && !may_open,
            hosts,
        }
    }

    /// Places a pod by taking pods of a lower priority off a node, as few as it needs. Gives those.
    pub(crate) fn preempt(&mut self, id: PodId, start: usize) -> Option<Vec<PodId>> {
        let pod = self.pod(id);
        if pod.spec.scheduling.never_preempts || priority(pod) <= self.lowest_priority {
            return None;
        }
        let (needs, hosts) = (self.needs(id), self.fleet.hosts.len());
        let fits = |board: &Self, host| board.stop(&needs, &board.floors(&needs), host).is_none();
        let each = (0..hosts).map(|turn| (start % hosts + turn) % hosts);
        for host in each.filter(|&it| needs.may_use[it]) {
            let mut lower = self.on_host[host].clone();
            lower.retain(|&it| priority(self.pod(it)) < priority(pod));
            // Among equals, the scheduler spares by PDBs and by age.
            fastrand::Rng::with_seed(start as u64).shuffle(&mut lower);
            lower.sort_by_key(|&it| std::cmp::Reverse(priority(self.pod(it))));
            let mark = self.mark();
            lower.iter().for_each(|&it| self.put(it, None));
            if lower.is_empty() || !fits(self, host) {
                self.go_back_to(mark);
                continue;
            }
            lower.retain(|&other| {
                self.put(other, Some(host));
                let is_in_the_way = !fits(self, host);
                if is_in_the_way {
                    self.put(other, None);
                }
                is_in_the_way
            });
            self.put(id, Some(host));
            return Some(lower);
        }
        None
    }
}
