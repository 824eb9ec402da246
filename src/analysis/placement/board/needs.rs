//! What one pod asks of a node, worked out once. Pods that ask alike share the work.

use std::rc::Rc;

use hashbrown::HashMap;

use super::tally::Domains;
use super::{Amount, Board, PodId};
use crate::analysis::model::{
    HOSTNAME, Meta, NodeChoice, NodeTerm, Pod, PodTerm, Selector, Spread,
};
use crate::analysis::placement::filters::{Newcomer, Stop};
use crate::analysis::placement::fleet::Host;
use crate::analysis::placement::stops::ZONE;

pub(super) struct Needs<'a> {
    pub(super) id: PodId,
    pub(super) pod: Newcomer<'a>,
    pub(super) takes: Rc<[Amount]>,
    /// By host, whether it could run there if that were empty.
    pub(super) may_use: Rc<[bool]>,
    /// Those of them that had the resources for it at first.
    pub(super) roomy: Rc<[usize]>,
    pub(super) tolerates_cordon: bool,
    /// The tallies of the pods that each term takes.
    pub(super) affinity: Vec<usize>,
    pub(super) anti_affinity: Vec<usize>,
    pub(super) likes_itself: bool,
    pub(super) spread: Vec<SpreadNeed<'a>>,
    /// Whether a term selects namespaces whose labels are not known.
    is_unsure: bool,
}

/// What decides where a pod goes, and is not known here.
pub(crate) struct Doubt {
    pub(crate) words: String,
    /// Whether it may so get a node that the board would not give it.
    pub(crate) may_fit_anyway: bool,
}

pub(super) struct SpreadNeed<'a> {
    pub(super) spread: &'a Spread,
    pub(super) tally: usize,
    pub(super) counts_itself: bool,
}

impl<'a> Needs<'a> {
    /// Whether it or a volume asks for one node by name. A driver may have a label of its own for
    /// that, which shows only by the name of the node that the pod is on.
    pub(super) fn names_a_node(&self, own: Option<&str>) -> bool {
        let (choice, volumes) = (&self.pod.spec.scheduling.nodes, self.pod.volumes.iter());
        let names_one = |selector: &Selector| {
            let mut fixed = selector.fixed_labels();
            fixed.any(|(key, value)| {
                [HOSTNAME, "metadata.name"].contains(&key) || Some(value) == own && key != ZONE
            })
        };
        let mut lists = choice
            .terms
            .iter()
            .chain(volumes.flat_map(|(_, it)| &it.nodes));
        names_one(&choice.selector)
            || lists.any(|terms| matches!(&terms[..], [only] if names_one(&only.labels) || names_one(&only.fields)))
    }

    /// Whether only its requests can close a node that it may use.
    pub(super) fn is_plain(&self) -> bool {
        self.affinity.is_empty()
            && self.anti_affinity.is_empty()
            && self.spread.is_empty()
            && self.pod.spec.scheduling.host_ports.is_empty()
    }
}

/// Why it could not run on a node even if that were empty.
pub(super) fn barred<'a>(pod: &Newcomer<'a>, host: &Host<'a>) -> Option<Stop<'a>> {
    let mut keys = pod
        .spec
        .scheduling
        .spread
        .iter()
        .map(|it| &*it.topology_key);
    let unready = host.info.unready.as_ref().map(|_| Stop::NotReady);
    let stop = match pod.barred_from(host) {
        // Such a taint only follows from the condition.
        Some(Stop::Tainted(_)) if unready.is_some() => unready,
        stop => stop.or(unready),
    };
    stop.or_else(|| {
        keys.find(|it| host.label(it).is_none())
            .map(Stop::Unlabelled)
    })
}

/// All that decides which nodes a pod could use: its choice, its volumes and its topology keys.
type Reach<'a> = (&'a NodeChoice, Vec<&'a [Vec<NodeTerm>]>, Vec<&'a str>);
/// The hosts that a pod may use, by their address in the cache, and what it takes of one.
type Demand = (*const bool, Rc<[Amount]>);
/// A key, and for a spread what decides which nodes count.
type Topology<'a> = (&'a str, Option<(&'a NodeChoice, Vec<&'a str>, bool, bool)>);

#[derive(PartialEq, Eq, Hash)]
enum Counted<'a> {
    /// The pods that all of these terms take.
    Taken(&'a [PodTerm]),
    Spread(Option<&'a Selector>),
}

/// The pods of a tally, as seen from a namespace, and its domains.
type TallyKey<'a> = (Counted<'a>, Option<&'a str>, *const Domains<'a>);

#[derive(Default)]
pub(super) struct Caches<'a> {
    may_use: HashMap<Reach<'a>, Rc<[bool]>>,
    roomy: HashMap<Demand, Rc<[usize]>>,
    domains: HashMap<Topology<'a>, Rc<Domains<'a>>>,
    /// Each with whether some pods may be missing from it.
    tallies: HashMap<TallyKey<'a>, (usize, bool)>,
}

impl<'a> Board<'a> {
    /// The pods that all these terms take, and those of which that is not known.
    fn taken(&self, terms: &[PodTerm], holder: &'a Meta) -> (Vec<PodId>, Vec<PodId>) {
        let is_plain = |it: &&PodTerm| it.namespaces.is_empty() && it.namespace_selector.is_none();
        let candidates: Vec<&Pod> = match terms.iter().find(is_plain).map(|it| &it.selector) {
            Some(Some(selector)) => self.cx.pods.selected(holder, selector),
            Some(None) => Vec::new(),
            None => self.seats.iter().map(|it| it.pod).collect(),
        };
        let (mut taken, mut unknown) = (Vec::new(), Vec::new());
        for pod in candidates {
            match self.cx.all_take(terms, holder, &pod.meta, &pod.labels) {
                Ok(true) => taken.extend(self.id(pod)),
                Ok(false) => {}
                Err(_) => unknown.extend(self.id(pod)),
            }
        }
        (taken, unknown)
    }

    /// Tells each pod whose anti-affinity keeps it away.
    pub(super) fn count_repellers(&mut self) {
        let all = self.fleet.all_repellers().filter_map(|repeller| {
            let holders = Vec::from_iter(repeller.pods.iter().filter_map(|(it, _)| self.id(it)));
            Some((*holders.iter().min()?, holders, repeller))
        });
        let mut all = Vec::from_iter(all);
        all.sort_by_key(|(first, ..)| *first);
        for (first, holders, repeller) in all {
            let holder = self.pod(first);
            let domains = self.domains(&repeller.term.topology_key, None);
            let tally = self.tally(domains, &holders);
            let (taken, unknown) = self.taken(std::slice::from_ref(repeller.term), &holder.meta);
            for id in taken {
                self.seats[id.0].repelled_by.push((tally, holder));
            }
            for id in unknown {
                self.seats[id.0].may_be_repelled = true;
            }
        }
    }

    fn domains(&mut self, key: &'a str, of: Option<(&Newcomer<'a>, &Spread)>) -> Rc<Domains<'a>> {
        let counting = of.map(|(pod, it)| {
            let wishes = &pod.spec.scheduling;
            let keys = wishes.spread.iter().map(|it| &*it.topology_key).collect();
            (&wishes.nodes, keys, it.honours_affinity, it.honours_taints)
        });
        let counts = |host: &Host<'a>| of.is_none_or(|(pod, it)| pod.spreads_over(it, host));
        let known = self.caches.domains.entry((key, counting));
        let new = || Domains::new(&self.fleet.hosts, key, counts).into();
        known.or_insert_with(new).clone()
    }

    fn counting(
        &mut self,
        what: Counted<'a>,
        from: &'a Meta,
        domains: Rc<Domains<'a>>,
    ) -> (usize, bool) {
        let key = (what, from.namespace.as_deref(), Rc::as_ptr(&domains));
        if let Some(known) = self.caches.tallies.get(&key) {
            return *known;
        }
        let (members, unknown) = match key.0 {
            Counted::Taken(terms) => self.taken(terms, from),
            Counted::Spread(selector) => {
                let pods = selector.map(|it| self.cx.pods.selected(from, it));
                let pods = pods.into_iter().flatten().filter(|it| !it.meta.deleting);
                (pods.filter_map(|it| self.id(it)).collect(), Vec::new())
            }
        };
        let made = (self.tally(domains, &members), !unknown.is_empty());
        self.caches.tallies.insert(key, made);
        made
    }

    fn newcomer(&self, pod: &'a Pod) -> Newcomer<'a> {
        let claims = pod.spec.claims.iter();
        let volumes = claims.filter_map(|it| Some((&**it, self.cx.volume_of(&pod.meta, it)?)));
        Newcomer {
            beside: &pod.meta,
            labels: &pod.labels,
            spec: &pod.spec,
            volumes: volumes.filter(|(_, it)| !it.nodes.is_empty()).collect(),
            requests: Vec::new(),
        }
    }

    pub(super) fn needs(&mut self, id: PodId) -> Rc<Needs<'a>> {
        if let Some(known) = &self.seats[id.0].needs {
            return known.clone();
        }
        let (pod, takes, hosts) = (
            self.newcomer(self.pod(id)),
            self.takes(id),
            &self.fleet.hosts,
        );
        let (meta, wishes) = (pod.beside, &pod.spec.scheduling);
        let reach = (
            &wishes.nodes,
            pod.volumes.iter().map(|(_, it)| &*it.nodes).collect(),
            wishes.spread.iter().map(|it| &*it.topology_key).collect(),
        );
        let usable = || hosts.iter().map(|it| barred(&pod, it).is_none()).collect();
        let may_use = self
            .caches
            .may_use
            .entry(reach)
            .or_insert_with(usable)
            .clone();
        let had_room = |&host: &usize| {
            let mut takes = takes.iter();
            may_use[host] && takes.all(|&(at, amount)| self.columns[at].at_first[host] >= amount)
        };
        let roomy = self.caches.roomy.entry((may_use.as_ptr(), takes.clone()));
        let roomy = roomy.or_insert_with(|| (0..hosts.len()).filter(had_room).collect());
        let (roomy, mut is_unsure) = (roomy.clone(), false);
        let mut of_term = |term: &'a PodTerm, terms: &'a [PodTerm]| {
            let domains = self.domains(&term.topology_key, None);
            let (tally, has_gaps) = self.counting(Counted::Taken(terms), meta, domains);
            is_unsure |= has_gaps;
            tally
        };
        // Only a pod that all the terms of an affinity take counts for any of them.
        let affinity = Vec::from_iter(
            wishes
                .affinity
                .iter()
                .map(|it| of_term(it, &wishes.affinity)),
        );
        let away = wishes.anti_affinity.iter();
        let anti_affinity = away
            .map(|it| of_term(it, std::slice::from_ref(it)))
            .collect();
        let spread = wishes.spread.iter().map(|spread| {
            let domains = self.domains(&spread.topology_key, Some((&pod, spread)));
            // The scheduler counts no pod for an empty selector.
            let selector = spread.selector.as_ref().filter(|it| !it.is_empty());
            SpreadNeed {
                spread,
                tally: self.counting(Counted::Spread(selector), meta, domains).0,
                counts_itself: selector.is_some_and(|it| it.matches(pod.labels)),
            }
        });
        let needs = Needs {
            spread: spread.collect(),
            likes_itself: matches!(
                self.cx.all_take(&wishes.affinity, meta, meta, pod.labels),
                Ok(true)
            ),
            tolerates_cordon: pod.tolerates_cordon(),
            id,
            pod,
            takes,
            may_use,
            roomy,
            affinity,
            anti_affinity,
            is_unsure,
        };
        self.seats[id.0].needs.insert(needs.into()).clone()
    }

    pub(crate) fn doubt(&mut self, id: PodId) -> Option<Doubt> {
        let (pod, needs) = (self.pod(id), self.needs(id));
        let (wishes, mut claims) = (&pod.spec.scheduling, pod.spec.claims.iter());
        let (words, may_fit_anyway) = if let Some(name) = &wishes.scheduler {
            (
                format!("the scheduler {name} chooses the node, and is not modelled"),
                true,
            )
        } else if wishes.has_resource_claims {
            (
                "resource claims decide the node, and are not modelled".to_owned(),
                false,
            )
        } else if needs.is_unsure || self.seats[id.0].may_be_repelled {
            let words = "an affinity selects namespaces, and their labels were not seen";
            (words.to_owned(), !wishes.affinity.is_empty())
        } else {
            let unseen = claims.find(|it| self.cx.volume_of(&pod.meta, it).is_none())?;
            (
                format!("the volume of the claim {unseen} was not seen"),
                false,
            )
        };
        Some(Doubt {
            words,
            may_fit_anyway,
        })
    }

    /// Whether no new node would take a pod, as it or its volume asks for this one.
    pub(crate) fn is_tied_to(&mut self, id: PodId, host: usize) -> bool {
        self.needs(id)
            .names_a_node(Some(self.fleet.hosts[host].name()))
    }
}
