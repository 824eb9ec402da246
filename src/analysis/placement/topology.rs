//! The scheduler's filters that look at other pods: affinity, anti-affinity in both directions, and
//! topology spread.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::filters::{Leaves, Newcomer, Stop};
use super::fleet::{Fleet, Host};
use super::packing::Rule;
use crate::analysis::context::Context;
use crate::analysis::model::{Labels, Meta, Pod, PodTerm, Selector, Spread};

/// A term selects namespaces by their labels, and those of one are not known.
#[derive(Clone, Copy, Debug)]
pub(crate) struct UnknownNamespace;

/// The pods that a constraint looks at.
pub(crate) struct Neighbours<'n> {
    /// `None` for every namespace.
    pub(crate) namespace: Option<&'n str>,
    pub(crate) selector: &'n Selector,
}

/// What other pods, and the newcomer's own like, mean for each node.
#[derive(Default)]
pub(super) struct Topology<'n> {
    /// By the index of the host.
    pub(super) barred: HashMap<usize, Stop<'n>>,
    pub(super) rules: Vec<Rule>,
    /// What each of those is, and the names of its domains.
    pub(super) sources: Vec<(Stop<'n>, Vec<&'n str>)>,
    /// The keys of an affinity to its own like that no pod meets yet. The first pod goes anywhere,
    /// and all others follow it.
    pub(super) follows_first: Vec<&'n str>,
}

impl<'n> Newcomer<'n> {
    pub(crate) fn neighbours(&self) -> Vec<Neighbours<'n>> {
        let (own, wishes) = (self.beside.namespace.as_deref(), &self.spec.scheduling);
        let terms = wishes.affinity.iter().chain(&wishes.anti_affinity);
        let of_terms = terms.flat_map(|term| {
            let namespaces = match (&term.namespace_selector, term.namespaces.as_slice()) {
                (Some(_), _) => vec![None],
                (None, []) => vec![own],
                (None, named) => named.iter().map(|name| Some(&**name)).collect(),
            };
            namespaces.into_iter().map(|it| (it, &term.selector))
        });
        let of_spread = wishes.spread.iter().map(|it| (own, &it.selector));
        let all = of_terms
            .chain(of_spread)
            .filter_map(|(namespace, selector)| {
                Some(Neighbours {
                    namespace,
                    selector: selector.as_ref()?,
                })
            });
        all.collect()
    }
}

impl<'n> Context<'n> {
    /// Whether a term of a pod beside `holder` takes a pod beside `other` that has these labels.
    fn takes(
        &self,
        term: &PodTerm,
        holder: &Meta,
        other: &'n Meta,
        labels: &Labels,
    ) -> Result<bool, UnknownNamespace> {
        let namespace = other.namespace.as_deref().unwrap_or_default();
        Ok(match &term.namespace_selector {
            _ if !term.selector.as_ref().is_some_and(|it| it.matches(labels)) => false,
            _ if term.namespaces.iter().any(|it| it == namespace) => true,
            None => term.namespaces.is_empty() && holder.namespace == other.namespace,
            Some(all) if all.is_empty() => true,
            Some(some) => {
                let labels = self.labels_of_namespace(other, namespace);
                some.matches(labels.ok_or(UnknownNamespace)?)
            }
        })
    }

    pub(super) fn all_take(
        &self,
        terms: &[PodTerm],
        holder: &Meta,
        other: &'n Meta,
        labels: &Labels,
    ) -> Result<bool, UnknownNamespace> {
        let mut each = terms.iter().map(|it| self.takes(it, holder, other, labels));
        each.try_fold(true, |all, takes| Ok(all && takes?))
    }
}

/// The owner of a pod, or else the pod.
pub(super) fn holder_name(pod: &Meta) -> String {
    let owner = pod.owner.as_ref();
    owner.map_or_else(|| pod.to_string(), ToString::to_string)
}

/// The work for one newcomer.
pub(super) struct Surroundings<'s, 'n> {
    pub(super) cx: &'s Context<'n>,
    pub(super) fleet: &'s Fleet<'n>,
    pub(super) pod: &'s Newcomer<'n>,
}

/// A pod with the index of its host.
type Placed<'n> = (&'n Pod, usize);

impl<'n> Surroundings<'_, 'n> {
    /// A constraint that counts a pod which `leaves` is dropped, unless that pod only stands in the
    /// way. So with `leaves` the result holds for any of those that go.
    pub(super) fn topology(
        &self,
        leaves: Option<Leaves<'_>>,
    ) -> Result<Topology<'n>, UnknownNamespace> {
        let leaves = |pod: &Pod| leaves.is_some_and(|leaves| leaves(pod));
        let (mut topology, wishes) = (Topology::default(), &self.pod.spec.scheduling);
        self.affinity(&mut topology, &leaves)?;
        for term in &wishes.anti_affinity {
            let key = &*term.topology_key;
            let mut near = self.matching(term)?;
            near.retain(|(pod, _)| !leaves(pod));
            let taken = self.domains(key, &near);
            self.bar(&mut topology, Stop::AntiAffinity(key), |host| {
                host.label(key).is_some_and(|it| taken.contains(it))
            });
            if self
                .cx
                .takes(term, self.pod.beside, self.pod.beside, self.pod.labels)?
            {
                let (rule, names) = self.rule(|host| host.label(key), &[], 1);
                topology.rules.push(rule);
                topology.sources.push((Stop::AntiAffinity(key), names));
            }
        }
        self.repelled(&mut topology, &leaves)?;
        for spread in &wishes.spread {
            self.spread(&mut topology, spread, &leaves);
        }
        Ok(topology)
    }

    fn bar(&self, into: &mut Topology<'n>, stop: Stop<'n>, bars: impl Fn(&Host<'n>) -> bool) {
        for (index, host) in self.fleet.hosts.iter().enumerate() {
            if bars(host) {
                into.barred.entry(index).or_insert_with(|| stop.clone());
            }
        }
    }

    fn placed(&self, pods: impl IntoIterator<Item = &'n Pod>) -> Vec<Placed<'n>> {
        let running = pods.into_iter();
        let running = running.filter(|pod| pod.takes_room());
        running
            .filter_map(|pod| Some((pod, self.fleet.host_of(pod)?)))
            .collect()
    }

    fn in_own_namespace(&self, selector: Option<&Selector>) -> Vec<Placed<'n>> {
        let selected = selector.map(|it| self.cx.pods.selected(self.pod.beside, it));
        self.placed(selected.unwrap_or_default())
    }

    fn matching(&self, term: &PodTerm) -> Result<Vec<Placed<'n>>, UnknownNamespace> {
        if term.namespaces.is_empty() && term.namespace_selector.is_none() {
            return Ok(self.in_own_namespace(term.selector.as_ref()));
        }
        let mut found = Vec::new();
        for (index, host) in self.fleet.hosts.iter().enumerate() {
            for &pod in &host.pods {
                if self
                    .cx
                    .takes(term, self.pod.beside, &pod.meta, &pod.labels)?
                {
                    found.push((pod, index));
                }
            }
        }
        Ok(found)
    }

    fn domains(&self, key: &str, pods: &[Placed<'n>]) -> HashSet<&'n str> {
        let hosts = pods.iter().filter_map(|(_, it)| self.fleet.hosts.get(*it));
        hosts.filter_map(|host| host.label(key)).collect()
    }

    /// Only a pod that all the terms take counts for any of them.
    fn affinity(
        &self,
        into: &mut Topology<'n>,
        leaves: Leaves<'_>,
    ) -> Result<(), UnknownNamespace> {
        let (terms, beside) = (&self.pod.spec.scheduling.affinity, self.pod.beside);
        let all_take = |meta, labels| self.cx.all_take(terms, beside, meta, labels);
        let Some(first) = terms.first() else {
            return Ok(());
        };
        let mut anchors = Vec::new();
        for (pod, host) in self.matching(first)? {
            anchors.extend(all_take(&pod.meta, &pod.labels)?.then_some((pod, host)));
        }
        let keys = terms.iter().map(|term| &*term.topology_key);
        let domains = Vec::from_iter(keys.clone().map(|key| (key, self.domains(key, &anchors))));
        let likes_itself = all_take(beside, self.pod.labels)?;
        if likes_itself && anchors.iter().any(|(pod, _)| leaves(pod)) {
            return Ok(());
        }
        let is_first = likes_itself && domains.iter().all(|(_, values)| values.is_empty());
        for (key, values) in domains {
            self.bar(into, Stop::Affinity(key), |host| {
                !host
                    .label(key)
                    .is_some_and(|it| is_first || values.contains(it))
            });
        }
        if is_first {
            into.follows_first = keys.collect();
        }
        Ok(())
    }

    fn repelled(
        &self,
        into: &mut Topology<'n>,
        leaves: Leaves<'_>,
    ) -> Result<(), UnknownNamespace> {
        let Newcomer { beside, labels, .. } = *self.pod;
        // By key and domain, the first of the pods that keep it away.
        let mut closed: BTreeMap<&str, HashMap<&str, &Meta>> = BTreeMap::new();
        for repeller in self.fleet.repellers(beside.namespace.as_deref()) {
            let (term, key) = (repeller.term, &*repeller.term.topology_key);
            let Some((holder, _)) = repeller.pods.first() else {
                continue;
            };
            if !self.cx.takes(term, &holder.meta, beside, labels)? {
                continue;
            }
            for (pod, host) in repeller.pods.iter().filter(|(pod, _)| !leaves(pod)) {
                if let Some(domain) = self.fleet.hosts.get(*host).and_then(|it| it.label(key)) {
                    let first = closed
                        .entry(key)
                        .or_default()
                        .entry(domain)
                        .or_insert(&pod.meta);
                    *first = std::cmp::min_by_key(*first, &pod.meta, |it| &it.name);
                }
            }
        }
        for (key, domains) in closed {
            for (index, host) in self.fleet.hosts.iter().enumerate() {
                if let Some(pod) = host.label(key).and_then(|it| domains.get(it)) {
                    into.barred
                        .entry(index)
                        .or_insert(Stop::Repelled(holder_name(pod)));
                }
            }
        }
        Ok(())
    }

    /// A rule with a fixed floor, and the names of its domains.
    fn rule(
        &self,
        domain_of: impl Fn(&Host<'n>) -> Option<&'n str>,
        counted: &[Placed<'n>],
        skew: i64,
    ) -> (Rule, Vec<&'n str>) {
        let (mut numbers, mut names) = (HashMap::new(), Vec::new());
        let domain_of = Vec::from_iter(self.fleet.hosts.iter().map(|host| {
            let name = domain_of(host)?;
            Some(*numbers.entry(name).or_insert_with(|| {
                names.push(name);
                names.len() - 1
            }))
        }));
        let mut counts = vec![0; names.len()];
        for (_, host) in counted {
            if let Some(count) = domain_of.get(*host).and_then(|it| counts.get_mut((*it)?)) {
                *count += 1;
            }
        }
        let rule = Rule {
            domain_of,
            counts,
            skew,
            rises: false,
        };
        (rule, names)
    }

    fn spread(&self, into: &mut Topology<'n>, spread: &'n Spread, leaves: Leaves<'_>) {
        let (pod, key) = (self.pod, &*spread.topology_key);
        self.bar(into, Stop::Unlabelled(key), |host| {
            host.label(key).is_none()
        });
        // The scheduler counts no pod for an empty selector, and yet takes the newcomer to match it.
        let selector = spread.selector.as_ref();
        let mut counted = self.in_own_namespace(selector.filter(|it| !it.is_empty()));
        counted.retain(|(pod, _)| !pod.meta.deleting);
        if selector.is_none_or(Selector::is_empty) || counted.iter().any(|(pod, _)| leaves(pod)) {
            return;
        }
        let domain_of =
            |host: &Host<'n>| host.label(key).filter(|_| pod.spreads_over(spread, host));
        let (mut rule, names) = self.rule(domain_of, &counted, spread.max_skew);
        rule.rises = i64::try_from(names.len()).is_ok_and(|it| it >= spread.min_domains);
        if selector.is_some_and(|it| it.matches(pod.labels)) {
            into.rules.push(rule);
            into.sources.push((Stop::Spread(key), names));
            return;
        }
        // Its own like change no count, so a domain is closed only if it is over the limit now.
        rule.skew += 1;
        let floor = rule.floor();
        for index in (0..self.fleet.hosts.len()).filter(|&it| rule.allowed_on(it, floor) == 0) {
            into.barred.entry(index).or_insert(Stop::Spread(key));
        }
    }
}
