//! Says what stops the next pod once the nodes are as full as they get, and where.

use std::collections::{BTreeMap, BTreeSet};

use super::filters::{Newcomer, Stop};
use super::fleet::Host;
use super::packing::{Packing, Rule};
use super::room::{Layout, Shortage};
use super::topology::Surroundings;
use crate::analysis::model::{HOSTNAME, Quantity, counted, listed, resource_title};

pub(super) const ZONE: &str = "topology.kubernetes.io/zone";
/// The labels by which the usual providers name a node's pool.
const POOLS: [&str; 5] = [
    "karpenter.sh/nodepool",
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "kubernetes.azure.com/agentpool",
    "agentpool",
];

/// " in the pool gpu", or the like, if these nodes have that in common. `keys` are those by which
/// a pod chooses its nodes.
pub(crate) fn place_of<'k>(hosts: &[&Host<'_>], keys: impl Iterator<Item = &'k str>) -> String {
    let values = |key: &str| {
        let all = hosts.iter().map(|host| host.label(key));
        all.collect::<Option<BTreeSet<_>>>().unwrap_or_default()
    };
    let only = |key| Some(values(key)).filter(|it| it.len() == 1).map(listed);
    let is_telling = |key: &&str| ![HOSTNAME, ZONE, "kubernetes.io/os"].contains(key);
    let chosen = keys.filter(is_telling).find_map(|key| {
        let values = Vec::from_iter(values(key));
        (1..=3)
            .contains(&values.len())
            .then(|| format!(" with {key}={}", values.join(" or ")))
    });
    let pool = POOLS.into_iter().find_map(only);
    let pool = pool.map(|name| format!(" of the pool {name}")).or(chosen);
    let zone = only(ZONE).map(|name| format!(" in the zone {name}"));
    pool.unwrap_or_default() + &zone.unwrap_or_default()
}

/// "zone", "node", or "value of KEY".
pub(super) fn domain_word(key: &str) -> String {
    match key {
        HOSTNAME => "node".to_owned(),
        ZONE => "zone".to_owned(),
        _ => format!("value of {key}"),
    }
}

/// "the zone a", "the node a", or "KEY=a".
pub(super) fn domain_name(key: &str, value: &str) -> String {
    match key {
        HOSTNAME | ZONE => format!("the {} {value}", domain_word(key)),
        _ => format!("{key}={value}"),
    }
}

/// Whether the pod could not run there even if the node were empty.
pub(super) fn is_lasting(stop: &Stop<'_>) -> bool {
    *stop < Stop::Affinity("")
}

impl<'n> Newcomer<'n> {
    pub(super) fn place(&self, hosts: &[&Host<'n>]) -> String {
        let choice = &self.spec.scheduling.nodes;
        let selectors = choice.terms.iter().flatten().map(|term| &term.labels);
        let requirements = selectors.chain([&choice.selector]).flat_map(|it| &it.0);
        place_of(hosts, requirements.map(|it| &*it.key))
    }

    pub(super) fn predicate(&self, stop: &Stop<'n>, nodes: usize) -> String {
        let verb = |one: &'static str, many: &'static str| if nodes == 1 { one } else { many };
        let (is, has, runs) = (verb("is", "are"), verb("has", "have"), verb("runs", "run"));
        match stop {
            Stop::NotSelected => format!("{is} left out by its node selector or affinity"),
            Stop::Cordoned => format!("{is} cordoned"),
            Stop::NotReady => format!("{is} not Ready"),
            Stop::Tainted(key) => format!("{has} the taint {key}"),
            Stop::Volume(claim) => format!("cannot reach the volume of {claim}"),
            Stop::Unlabelled(key) => format!("{has} no label {key} to spread over"),
            Stop::Affinity(HOSTNAME) => format!("{has} no pod that its pod affinity asks for"),
            Stop::Affinity(key) => {
                format!(
                    "{is} in a {} with no pod that its pod affinity asks for",
                    domain_word(key)
                )
            }
            Stop::AntiAffinity(HOSTNAME) => format!("{has} a pod that its anti-affinity avoids"),
            Stop::AntiAffinity(key) => {
                format!(
                    "{is} in a {} with a pod that its anti-affinity avoids",
                    domain_word(key)
                )
            }
            Stop::Spread(key) => format!("{is} closed by its topology spread over {key}"),
            Stop::Repelled(other) => format!("{is} closed by the pod anti-affinity of {other}"),
            Stop::HostPort(port) => format!("{has} the host port {port} in use"),
            Stop::Lacks("pods") => {
                format!("{} the kubelet's limit of pods", verb("reaches", "reach"))
            }
            Stop::Lacks(resource) => {
                let each = self.requests.iter().find(|(it, _)| it == resource);
                let each = Quantity::saturating(each.map_or(0, |(_, each)| *each));
                let title = resource_title(resource);
                format!("{runs} out of {title} at {} a pod", each.of(resource))
            }
        }
    }
}

impl<'n> Surroundings<'_, 'n> {
    pub(super) fn shortage(&self, layout: &Layout<'n>) -> Shortage {
        let ends = self.outcomes(layout).into_iter().map(|start| {
            let (offered, end) = (start.room.iter().sum::<i64>(), start.clone().filled());
            (offered - end.room.iter().sum::<i64>(), start, end)
        });
        let (_, start, end) = ends
            .min_by_key(|(placed, ..)| *placed)
            .unwrap_or_else(|| (0, layout.packing.clone(), layout.packing.clone()));
        let floors = Vec::from_iter(end.rules.iter().map(Rule::floor));
        let stops = Vec::from_iter(layout.stops.iter().enumerate().map(|(node, own)| {
            let has_room = |packing: &Packing| packing.room.get(node) > Some(&0);
            let mut rules = end.rules.iter().zip(&floors).zip(&layout.sources);
            let barring = rules.find(|((rule, floor), _)| rule.allowed_on(node, **floor) == 0);
            match (layout.follows_first.first(), barring) {
                (Some(key), _) if has_room(&layout.packing) && !has_room(&start) => {
                    Stop::Affinity(key)
                }
                (_, Some((_, (rule, _)))) if has_room(&end) => rule.clone(),
                _ => own.clone(),
            }
        }));
        let mut rules = end.rules.iter().zip(&layout.sources);
        let spread =
            rules.find(|(_, (stop, _))| matches!(stop, Stop::Spread(_)) && stops.contains(stop));
        match spread {
            Some((rule, (Stop::Spread(key), names))) => self.uneven(rule, key, names, &stops),
            _ => self.full(&stops, layout),
        }
    }

    fn hosts(&self, nodes: impl IntoIterator<Item = usize>) -> Vec<&Host<'n>> {
        let hosts = nodes.into_iter().map(|node| self.fleet.hosts.get(node));
        hosts.flatten().collect()
    }

    /// The stops of these nodes, each with how many it stops, the commonest first.
    fn tally<'t>(stops: impl Iterator<Item = &'t Stop<'n>>) -> Vec<(&'t Stop<'n>, usize)> {
        let mut counts = BTreeMap::new();
        stops.for_each(|stop| *counts.entry(stop).or_default() += 1);
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        counts
    }

    /// "2 run out of CPU, and 1 is cordoned". `all` stands for the nodes where one stop has them all.
    fn clauses(&self, tally: &[(&Stop<'n>, usize)], all: Option<&str>) -> String {
        let clause = |&(stop, count): &(&Stop<'n>, usize)| {
            let subject = all.filter(|_| tally.len() == 1);
            let subject = subject.map_or(count.to_string(), str::to_owned);
            format!("{subject} {}", self.pod.predicate(stop, count))
        };
        let (named, rest) = tally.split_at(if tally.len() > 3 { 2 } else { tally.len() });
        let rest = rest.iter().map(|(_, count)| count).sum::<usize>();
        let rest = (rest > 0).then(|| format!("{rest} are closed for other reasons"));
        listed(named.iter().map(clause).chain(rest))
    }

    fn full(&self, stops: &[Stop<'n>], layout: &Layout<'n>) -> Shortage {
        let usable = stops.iter().enumerate().filter(|(_, it)| !is_lasting(it));
        let hosts = self.hosts(usable.clone().map(|(node, _)| node));
        let (of_usable, place) = (
            Self::tally(usable.map(|(_, it)| it)),
            self.pod.place(&hosts),
        );
        let is_news = |stop: &&Stop<'_>| {
            is_lasting(stop) && (**stop != Stop::NotSelected || place.is_empty())
        };
        let of_others = Self::tally(stops.iter().filter(is_news));
        let nodes = match hosts.len() {
            1 => format!("one node{place}"),
            many => format!("{many} nodes{place}"),
        };
        let (usable, others) = (
            format!("the {nodes} that it may use"),
            self.clauses(&of_others, None),
        );
        let mut words = match of_usable.as_slice() {
            [] => format!("it may use no node, as {others}"),
            [(own @ Stop::AntiAffinity(key), _)]
                if layout.sources.iter().any(|(it, _)| it == *own) =>
            {
                let word = domain_word(key);
                let domains = BTreeSet::from_iter(hosts.iter().map(|host| host.label(key))).len();
                let spread = match *key {
                    HOSTNAME => String::new(),
                    _ => format!(" in {domains} of those"),
                };
                format!(
                    "its pod anti-affinity allows one pod a {word}, and it may use {nodes}{spread}"
                )
            }
            [_] => self.clauses(&of_usable, Some(&usable)),
            _ => format!("of {usable}, {}", self.clauses(&of_usable, None)),
        };
        if !of_usable.is_empty() && !of_others.is_empty() {
            words += &format!("; of the others, {others}");
        }
        let first = of_usable.first().or(of_others.first());
        Shortage {
            words,
            help: help(first.map(|(stop, _)| *stop), &place),
        }
    }

    /// A spread has closed nodes that have room. The cause is in the domains that lag.
    fn uneven(&self, rule: &Rule, key: &str, names: &[&str], stops: &[Stop<'n>]) -> Shortage {
        let (word, skew) = (domain_word(key), rule.skew);
        if !rule.rises {
            return Shortage {
                words: format!(
                    "its topology spread allows {} a {word} until there are minDomains of those, and there are {}",
                    counted(skew, "pod"),
                    names.len()
                ),
                help: format!("add a node in a further {word}, or lower minDomains"),
            };
        }
        let floor = rule.floor();
        let lagging = rule.counts.iter().position(|&count| count == floor);
        let name = lagging.and_then(|it| names.get(it)).unwrap_or(&"");
        let inside = stops
            .iter()
            .enumerate()
            .filter(|(node, _)| rule.domain(*node) == lagging);
        let tally = Self::tally(inside.map(|(_, stop)| stop));
        let nodes = tally.iter().map(|(_, count)| count).sum::<usize>();
        let domain = domain_name(key, name);
        let its = match key {
            HOSTNAME => "it".to_owned(),
            _ => format!("its {}", counted(nodes, "node")),
        };
        let of_its = if tally.len() > 1 {
            format!("of {its} ")
        } else {
            String::new()
        };
        let is_shut = tally
            .iter()
            .all(|(stop, _)| matches!(stop, Stop::Tainted(_) | Stop::Cordoned));
        Shortage {
            words: format!(
                "{domain} stops at {}, as {of_its}{}, and its topology spread keeps each other {word} within {skew} of that",
                counted(floor, "pod"),
                self.clauses(&tally, Some(&its))
            ),
            help: match is_shut {
                true => format!(
                    "set nodeTaintsPolicy: Honor in the spread over {key}, so that {domain} does not count"
                ),
                false => format!(
                    "make room in {domain}. With whenUnsatisfiable: ScheduleAnyway the pods go elsewhere, and are spread less evenly"
                ),
            },
        }
    }
}

pub(super) fn help(stop: Option<&Stop<'_>>, place: &str) -> String {
    match stop {
        Some(Stop::AntiAffinity(key)) if *key != HOSTNAME => format!(
            "add a node in a further {0}, or make the anti-affinity a preferred one, if two pods may share a {0}",
            domain_word(key)
        ),
        Some(Stop::AntiAffinity(_)) => format!(
            "add nodes{place}, or make the anti-affinity a preferred one, if two pods may share a node"
        ),
        Some(Stop::Affinity(_)) => {
            "make room beside the pods that its affinity asks for, or make that a preferred one"
                .to_owned()
        }
        Some(Stop::HostPort(_)) => format!("add nodes{place}, or do without the host port"),
        Some(Stop::Lacks(resource)) if *resource != "pods" => format!(
            "add nodes{place} that have {}. A smaller request also fits, and makes an HPA on utilization ask for more pods",
            resource_title(resource)
        ),
        Some(Stop::Cordoned) => "uncordon a node that it may use, or add one".to_owned(),
        _ => format!("add nodes{place} that it may use"),
    }
}
