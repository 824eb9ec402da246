//! Autoscalers that draw on one quota, or on one set of nodes, and cannot all grow at once.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Growth;
use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Crowding, LimitKind, Meta, Quantity, Requirement, counted, listed, resource_title,
};
use crate::analysis::placement::{Charge, Fleet, Host, Newcomer, place_of};
use crate::analysis::workload::NextPod;

/// An autoscaler that would add pods, were it alone.
struct Grower<'a> {
    meta: &'a Meta,
    pod: NextPod<'a>,
    target: &'a ScaleTarget<'a>,
    /// The count that it is heading for.
    goal: i64,
}

/// What one of them wants of the nodes.
struct Demand<'d> {
    meta: &'d Meta,
    pod: Newcomer<'d>,
    pods: i64,
}

/// A set of nodes, as a bit for each host.
type Pool = Vec<u64>;

impl<'a> Context<'a> {
    pub(crate) fn crowdings(&'a self) -> Vec<Crowding> {
        self.crowded(|_| true)
    }

    /// Whether the pods of further nodes could show a crowding.
    pub(crate) fn may_be_crowded(&'a self) -> bool {
        let found = self.crowded(|host| host.is_read);
        found
            .iter()
            .any(|it| it.limited_by == Some(LimitKind::Nodes))
    }

    /// Only the nodes that `counts` offer room.
    fn crowded(&'a self, counts: impl Fn(&Host<'_>) -> bool) -> Vec<Crowding> {
        let stored = self
            .targets
            .iter()
            .filter(|it| it.autoscaler.meta.origin.is_stored());
        let mut seen = BTreeSet::new();
        let growers = Vec::from_iter(stored.filter_map(|target| {
            let (most, object) = (self.reach(target)?.most?, target.object()?);
            let goal = match self.expected.load {
                Some(_) => self.outlook(target)?.forecast.reaches,
                None => most,
            };
            let pod = self.next_pod(object).ok().filter(|it| it.created < goal)?;
            // Of two autoscalers on one target, only one count comes.
            seen.insert(std::ptr::from_ref(object)).then_some(Grower {
                meta: &target.autoscaler.meta,
                pod,
                target,
                goal,
            })
        }));
        let growths = Vec::from_iter(growers.iter().filter_map(|it| {
            Some((
                it.meta,
                Growth::new(self, it.target.object()?, &it.pod, it.goal),
            ))
        }));
        let mut found = self.crowded_quotas(&growths);
        let mut fleets: BTreeMap<_, (&Fleet<'_>, Vec<_>)> = BTreeMap::new();
        for (meta, growth) in &growths {
            if let Some((fleet, pod)) = growth.fleet().ok().zip(growth.newcomer()) {
                let pods = growth.wanted - growth.pod.placed;
                let (_, demands) = fleets
                    .entry(meta.origin.unit())
                    .or_insert((fleet, Vec::new()));
                demands.push(Demand { meta, pod, pods });
            }
        }
        for (fleet, demands) in fleets.into_values() {
            found.extend(self.crowded_pools(fleet, &demands, &counts));
        }
        found
    }

    fn crowding(&self, who: &[&Meta], kind: LimitKind, reason: &str) -> Crowding {
        let namespaces = BTreeSet::from_iter(who.iter().filter_map(|it| it.namespace.as_deref()));
        let names = match namespaces.len() {
            0 => listed(who.iter().map(|it| it.subject().short())),
            1 => format!(
                "{} in {}",
                listed(who.iter().map(|it| it.subject().short())),
                listed(namespaces)
            ),
            _ => format!("{} autoscalers in {}", who.len(), listed(namespaces)),
        };
        let goal = match self.expected.load {
            Some(factor) => format!("take {factor} the load"),
            None => "reach their maxima".to_owned(),
        };
        Crowding {
            consumers: who.iter().map(|it| it.subject()).collect(),
            limited_by: Some(kind),
            message: format!("{names} cannot all {goal} together: {reason}"),
            context: None,
        }
    }

    fn crowded_quotas(&self, growths: &[(&'a Meta, Growth<'_, 'a>)]) -> Vec<Crowding> {
        let mut limits: BTreeMap<_, (_, i128, Vec<&Meta>)> = BTreeMap::new();
        for (meta, growth) in growths {
            for draw in growth.draws() {
                let more = growth.wanted - growth.pod.created;
                let kept = growth.storage.kept.iter().flatten().count();
                let kept =
                    i128::try_from(kept).unwrap_or(0) * i128::from(draw.charge.is_for_claims());
                let amount = draw.each.unwrap_or(0) * (i128::from(more) - kept);
                let key = (
                    meta.origin.unit(),
                    &meta.namespace,
                    &draw.quota.name,
                    &draw.limit.key,
                );
                let (_, sum, who) = limits.entry(key).or_insert((draw, 0, Vec::new()));
                *sum += amount;
                who.extend((amount > 0).then_some(*meta));
            }
        }
        let mut said = BTreeSet::new();
        let each =
            limits
                .into_iter()
                .filter_map(|((unit, namespace, name, key), (draw, sum, who))| {
                    let free = (i128::from(draw.limit.hard.0) - draw.used).max(0);
                    let of_key = if draw.charge == Charge::Pods {
                        "pods".to_owned()
                    } else {
                        format!("of {key}")
                    };
                    (who.len() > 1 && sum > free && said.insert((unit, namespace, name))).then(|| {
                    let [sum, free] = [sum, free].map(|it| draw.charge.amount(it));
                    let reason = format!(
                        "they need {sum} more {of_key}, and the quota {name} has {free} left"
                    );
                    self.crowding(&who, LimitKind::Quota, &reason)
                })
                });
        each.collect()
    }

    /// Each set of nodes that some pod is held to must take all that are held to it, or to a part of it.
    fn crowded_pools(
        &self,
        fleet: &Fleet<'_>,
        demands: &[Demand<'_>],
        counts: impl Fn(&Host<'_>) -> bool,
    ) -> Vec<Crowding> {
        let (mut pools, mut by_choice) = (BTreeMap::<Pool, Vec<_>>::new(), HashMap::new());
        for demand in demands {
            let pool = || {
                let word = |hosts: &[Host<'_>]| {
                    let bits = hosts.iter().enumerate();
                    bits.map(|(bit, host)| u64::from(demand.pod.may_use(host)) << bit)
                        .sum()
                };
                Pool::from_iter(fleet.hosts.chunks(64).map(word))
            };
            let pool = match demand.pod.volumes.as_slice() {
                [] => (by_choice
                    .entry(&demand.pod.spec.scheduling.nodes)
                    .or_insert_with(pool))
                .clone(),
                _ => pool(),
            };
            pools.entry(pool).or_default().push(demand);
        }
        let each = pools.iter().filter_map(|(pool, own)| {
            let is_within = |part: &Pool| part.iter().zip(pool).all(|(part, all)| part & !all == 0);
            let held = pools.iter().filter(|(part, _)| is_within(part));
            let held = Vec::from_iter(held.flat_map(|(_, demands)| demands.iter().copied()));
            let has = |index: usize| {
                pool.get(index / 64)
                    .is_some_and(|it| it >> (index % 64) & 1 == 1)
            };
            let hosts = fleet
                .hosts
                .iter()
                .enumerate()
                .filter(|(index, _)| has(*index));
            let hosts = Vec::from_iter(hosts.map(|(_, host)| host));
            let offering = Vec::from_iter(hosts.iter().copied().filter(|it| counts(it)));
            let (wanted, left) = shortfall(&held, &offering).filter(|_| held.len() > 1)?;
            let choice = &own.first()?.pod.spec.scheduling.nodes;
            let keys = choice
                .selector
                .0
                .iter()
                .map(|Requirement { key, .. }| &**key);
            let nodes = counted(hosts.len(), "node") + &place_of(&hosts, keys);
            let mut reason =
                format!("they need {wanted}, and the {nodes} that they may use can give {left}");
            if let Some(adder) = self.node_scaling.running.first() {
                reason += &format!(", until {} adds nodes", adder.name());
            }
            let who = Vec::from_iter(held.iter().map(|it| it.meta));
            Some(self.crowding(&who, LimitKind::Nodes, &reason))
        });
        each.collect()
    }
}

/// What is wanted and what is left, in words, of a resource that the hosts surely run out of.
fn shortfall(demands: &[&Demand<'_>], hosts: &[&Host<'_>]) -> Option<(String, String)> {
    let mut wanted: BTreeMap<&str, Vec<(i128, i128)>> = BTreeMap::new();
    for demand in demands {
        for &(resource, each) in &demand.pod.requests {
            wanted
                .entry(resource)
                .or_default()
                .push((each, demand.pods.into()));
        }
    }
    wanted.into_iter().find_map(|(resource, asks)| {
        // What is left on a node counts only as far as such pods can fill it.
        let unit = asks
            .iter()
            .fold(0, |unit, (each, _)| greatest_common_divisor(unit, *each));
        let smallest = asks.iter().map(|(each, _)| *each).min()?;
        let usable = hosts
            .iter()
            .map(|it| it.free(resource))
            .filter(|&free| free >= smallest);
        let left: i128 = usable.map(|free| free - free % unit).sum();
        let sum: i128 = asks.iter().map(|(each, pods)| each * pods).sum();
        let amount = |it| Quantity::saturating(it).of(resource);
        (sum > left).then(|| match resource {
            "pods" => (format!("room for {} more pods", amount(sum)), amount(left)),
            _ => (
                format!("{} more of {}", amount(sum), resource_title(resource)),
                amount(left),
            ),
        })
    })
}

fn greatest_common_divisor(one: i128, other: i128) -> i128 {
    match other {
        0 => one,
        _ => greatest_common_divisor(other, one % other),
    }
}
