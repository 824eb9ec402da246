//! How many of some pods each domain of a topology has, and what follows for one more pod.

use std::collections::BTreeMap;
use std::rc::Rc;

use hashbrown::HashMap;

use super::needs::{Needs, SpreadNeed};
use super::{Board, PodId};
use crate::analysis::placement::filters::Stop;
use crate::analysis::placement::fleet::Host;
use crate::analysis::placement::topology::holder_name;

/// The hosts, grouped by the value of one label.
pub(super) struct Domains<'a> {
    pub(super) key: &'a str,
    pub(super) of_host: Vec<Option<usize>>,
    /// The value of each, and how many hosts it has.
    pub(super) values: Vec<(&'a str, usize)>,
}

impl<'a> Domains<'a> {
    pub(super) fn new(
        hosts: &[Host<'a>],
        key: &'a str,
        counts: impl Fn(&Host<'a>) -> bool,
    ) -> Self {
        let (mut numbers, mut values) = (HashMap::new(), Vec::new());
        let of_host = hosts.iter().map(|host| {
            let value = host.label(key).filter(|_| counts(host))?;
            let number = *numbers.entry(value).or_insert_with(|| {
                values.push((value, 0));
                values.len() - 1
            });
            values[number].1 += 1;
            Some(number)
        });
        Self {
            key,
            of_host: of_host.collect(),
            values,
        }
    }
}

pub(super) struct Tally<'a> {
    pub(super) domains: Rc<Domains<'a>>,
    /// Only of the domains that have some.
    counts: BTreeMap<usize, i64>,
}

impl Tally<'_> {
    pub(super) fn add(&mut self, host: usize, step: i64) {
        if let Some(domain) = self.domains.of_host[host] {
            let count = self.counts.entry(domain).or_default();
            *count += step;
            if *count == 0 {
                self.counts.remove(&domain);
            }
        }
    }

    fn in_domain(&self, domain: usize) -> i64 {
        self.counts.get(&domain).copied().unwrap_or(0)
    }

    fn has_some_near(&self, host: usize) -> bool {
        self.domains.of_host[host].is_some_and(|it| self.counts.contains_key(&it))
    }
}

/// What one topology spread is measured from.
pub(super) struct Floor {
    pub(super) count: i64,
    /// Whether that is 0 because there are fewer domains than `minDomains`.
    pub(super) lacks_domains: bool,
    /// The domain of a host that a drain takes out of the spread, and the pods on that host.
    left_out: Option<(usize, i64)>,
    /// That domain, if it has no other host.
    gone: Option<usize>,
}

impl Floor {
    pub(super) fn count_in(&self, tally: &Tally<'_>, domain: usize) -> Option<i64> {
        let left_out = self.left_out.filter(|(its, _)| *its == domain);
        (self.gone != Some(domain))
            .then(|| tally.in_domain(domain) - left_out.map_or(0, |(_, pods)| pods))
    }
}

impl<'a> Board<'a> {
    /// A new tally of these pods, which follows their moves.
    pub(super) fn tally(&mut self, domains: Rc<Domains<'a>>, members: &[PodId]) -> usize {
        let counts = BTreeMap::new();
        let mut tally = Tally { domains, counts };
        for id in members {
            let seat = &mut self.seats[id.0];
            seat.counted_in.push(self.tallies.len());
            seat.host.into_iter().for_each(|host| tally.add(host, 1));
        }
        self.tallies.push(tally);
        self.tallies.len() - 1
    }

    /// One for each of a pod's spreads.
    pub(super) fn floors(&self, needs: &Needs<'a>) -> Vec<Floor> {
        let floor = |need: &SpreadNeed<'_>| {
            let tally = &self.tallies[need.tally];
            // A cordoned node gets a taint.
            let is_tainted = need.spread.honours_taints && !needs.tolerates_cordon;
            let left_out = self.draining.filter(|_| is_tainted).and_then(|host| {
                let seats = self.on_host[host].iter().map(|id| &self.seats[id.0]);
                let pods = seats.map(|it| i64::from(it.counted_in.contains(&need.tally)));
                Some((tally.domains.of_host[host]?, pods.sum()))
            });
            let domain = left_out.map(|(domain, _)| domain);
            let gone = domain.filter(|&it| tally.domains.values[it].1 == 1);
            let domains = tally.domains.values.len() - gone.iter().len();
            let mut floor = Floor {
                count: 0,
                lacks_domains: i64::try_from(domains).is_ok_and(|it| it < need.spread.min_domains),
                left_out,
                gone,
            };
            if !floor.lacks_domains && tally.counts.len() >= domains {
                let all = 0..tally.domains.values.len();
                let counts = all.filter_map(|it| floor.count_in(tally, it));
                floor.count = counts.min().unwrap_or(0);
            }
            floor
        };
        needs.spread.iter().map(floor).collect()
    }

    /// The spread that closes a host, by its place among the pod's.
    pub(super) fn uneven(&self, needs: &Needs<'a>, floors: &[Floor], host: usize) -> Option<usize> {
        needs.spread.iter().zip(floors).position(|(need, floor)| {
            let tally = &self.tallies[need.tally];
            let count = tally.domains.of_host[host].and_then(|it| floor.count_in(tally, it));
            count.unwrap_or(0) + i64::from(need.counts_itself) - floor.count > need.spread.max_skew
        })
    }

    pub(super) fn stop_by_neighbours(
        &self,
        needs: &Needs<'a>,
        floors: &[Floor],
        host: usize,
    ) -> Option<Stop<'a>> {
        let mut towards = needs.affinity.iter().map(|&it| &self.tallies[it]);
        // The first of pods that ask only for their like goes anywhere.
        let is_first = needs.likes_itself && towards.clone().all(|it| it.counts.is_empty());
        let is_met = |it: &Tally<'_>| {
            it.has_some_near(host) || is_first && it.domains.of_host[host].is_some()
        };
        if let Some(unmet) = towards.find(|it| !is_met(it)) {
            return Some(Stop::Affinity(unmet.domains.key));
        }
        let mut away = needs.anti_affinity.iter().map(|&it| &self.tallies[it]);
        if let Some(taken) = away.find(|it| it.has_some_near(host)) {
            return Some(Stop::AntiAffinity(taken.domains.key));
        }
        let mut repellers = self.seats[needs.id.0].repelled_by.iter();
        if let Some((_, other)) = repellers.find(|(it, _)| self.tallies[*it].has_some_near(host)) {
            return Some(Stop::Repelled(holder_name(&other.meta)));
        }
        let uneven = self.uneven(needs, floors, host)?;
        Some(Stop::Spread(&needs.spread[uneven].spread.topology_key))
    }
}
