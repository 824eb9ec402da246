//! Which constraint rules out which nodes for one pod, with the taint, the label or the zone.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::needs::{Needs, barred};
use super::tally::Floor;
use super::{Board, PodId};
use crate::analysis::model::{
    HOSTNAME, NodeTerm, Quantity, Selector, counted, listed, resource_title,
};
use crate::analysis::placement::filters::Stop;
use crate::analysis::placement::stops::{domain_name, domain_word, help, is_lasting};

/// The nodes that one constraint rules out.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Exclusion {
    pub(crate) nodes: Vec<String>,
    /// To follow their names.
    pub(crate) reason: String,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Exclusions {
    /// The one that is easiest to lift comes first.
    pub(crate) all: Vec<Exclusion>,
    /// How to lift that.
    pub(crate) help: Option<String>,
    /// Whether there are nodes, and none would take it even if empty.
    pub(crate) outgrows_all: bool,
}

impl Exclusions {
    /// "a and b have the taint …; c is cordoned".
    pub(crate) fn words(&self) -> String {
        let (named, rest) = self.all.split_at(self.all.len().min(3));
        let clauses = named
            .iter()
            .map(|it| format!("{} {}", listed(&it.nodes), it.reason));
        let rest = rest.iter().map(|it| it.nodes.len()).sum::<usize>();
        let rest = (rest > 0).then(|| format!("other reasons rule out {rest} more"));
        Vec::from_iter(clauses.chain(rest)).join("; ")
    }
}

/// The hosts that one pod cannot use for one reason.
struct Group<'g, 'a> {
    needs: &'g Needs<'a>,
    floors: &'g [Floor],
    stop: Stop<'a>,
    detail: String,
    hosts: Vec<usize>,
}

/// "zone=a or zone=b".
fn either(terms: &[NodeTerm]) -> String {
    let words = terms
        .iter()
        .map(|term| Selector([&term.labels.0[..], &term.fields.0].concat()).to_string());
    Vec::from_iter(words).join(" or ")
}

impl<'a> Board<'a> {
    /// For a pod that has no node. The node that is being drained is left out.
    pub(crate) fn exclusions(&mut self, id: PodId) -> Exclusions {
        let needs = self.needs(id);
        let (floors, mut groups) = (self.floors(&needs), BTreeMap::<_, Vec<usize>>::new());
        for (index, host) in self.fleet.hosts.iter().enumerate() {
            let stop = barred(&needs.pod, host).or_else(|| self.stop(&needs, &floors, index));
            // Pods that were not read may meet these two.
            let is_known = |it: &Stop<'_>| {
                self.fleet.unread.is_none()
                    || self.draining.is_some()
                    || !matches!(it, Stop::Affinity(_) | Stop::Spread(_))
            };
            match stop.filter(is_known) {
                _ if self.draining == Some(index) => {}
                Some(stop) => {
                    let detail = self.detail(&needs, &stop, index);
                    groups.entry((stop, detail)).or_default().push(index);
                }
                None => {}
            }
        }
        let mut groups = Vec::from_iter(groups.into_iter().map(|((stop, detail), hosts)| Group {
            needs: &needs,
            floors: &floors,
            stop,
            detail,
            hosts,
        }));
        groups.sort_by_key(|it| {
            let is_spread = matches!(it.stop, Stop::Spread(_));
            (
                is_lasting(&it.stop),
                !is_spread,
                it.stop == Stop::NotSelected,
                Reverse(it.hosts.len()),
            )
        });
        let name = |&host: &usize| self.fleet.hosts[host].name().to_owned();
        let exclusion = |group: &Group<'_, 'a>| Exclusion {
            nodes: group.hosts.iter().map(name).collect(),
            reason: self.reason(group),
        };
        Exclusions {
            all: groups.iter().map(exclusion).collect(),
            help: groups.first().map(|it| self.help(it)),
            outgrows_all: !self.fleet.hosts.is_empty() && self.outgrows_all(&needs),
        }
    }

    fn outgrows_all(&self, needs: &Needs<'a>) -> bool {
        let usable = self.fleet.hosts.iter().zip(needs.may_use.iter());
        !usable.filter(|(_, may_use)| **may_use).any(|(host, _)| {
            let offers = |at: usize| host.info.allocatable.of(self.columns[at].resource).value();
            needs
                .takes
                .iter()
                .all(|&(at, own)| offers(at) >= Some(own.into()))
        })
    }

    /// What the scheduler's own message leaves out.
    fn detail(&self, needs: &Needs<'a>, stop: &Stop<'a>, host: usize) -> String {
        let (pod, host) = (&needs.pod, &self.fleet.hosts[host]);
        let (choice, labels) = (&pod.spec.scheduling.nodes, &host.info.labels);
        let detail = match stop {
            Stop::NotSelected => {
                let each = choice
                    .selector
                    .0
                    .iter()
                    .map(|it| Selector(vec![it.clone()]));
                let unmet = each.into_iter().find(|it| !it.matches(labels));
                let terms = || choice.terms.as_deref().map(either);
                unmet.map(|it| it.to_string()).or_else(terms)
            }
            Stop::Tainted(_) => pod.untolerated(host).map(ToString::to_string),
            Stop::Volume(claim) => {
                let volumes = pod.volumes.iter().filter(|(its, _)| its == claim);
                let mut lists = volumes.flat_map(|(_, it)| &it.nodes);
                let is_met =
                    |terms: &[NodeTerm]| terms.iter().any(|it| it.takes(host.name(), labels));
                let unmet = lists.find(|it| !is_met(it));
                unmet.and_then(|it| it.get(..1)).map(either)
            }
            Stop::Affinity(key) | Stop::AntiAffinity(key) if *key != HOSTNAME => {
                host.label(key).map(|it| domain_name(key, it))
            }
            _ => None,
        };
        detail.unwrap_or_default()
    }

    /// Of the spread that closes a host: its floor, its skew, and the first domain at the floor.
    fn lagging<'g>(&self, group: &Group<'g, 'a>) -> Option<(&'g Floor, i64, String, Vec<usize>)> {
        let Group { needs, floors, .. } = *group;
        let number = self.uneven(needs, floors, *group.hosts.first()?)?;
        let (need, floor) = (needs.spread.get(number)?, floors.get(number)?);
        let tally = &self.tallies[need.tally];
        let domains = &tally.domains;
        let lowest =
            (0..domains.values.len()).filter_map(|it| Some((floor.count_in(tally, it)?, it)));
        let (_, domain) = lowest.min()?;
        let inside = (0..self.fleet.hosts.len()).filter(|&it| domains.of_host[it] == Some(domain));
        let name = domain_name(domains.key, domains.values[domain].0);
        Some((floor, need.spread.max_skew, name, inside.collect()))
    }

    fn reason(&self, group: &Group<'_, 'a>) -> String {
        let Group {
            needs,
            stop,
            detail,
            hosts,
            ..
        } = group;
        let verb = |one, many| if hosts.len() == 1 { one } else { many };
        let (has, plain) = (verb("has", "have"), needs.pod.predicate(stop, hosts.len()));
        match stop {
            Stop::NotSelected => format!("{} not match {detail}", verb("does", "do")),
            Stop::Tainted(_) => format!("{has} the taint {detail}"),
            Stop::Volume(_) => format!("{plain}, which needs {detail}"),
            Stop::Lacks(resource) if *resource != "pods" => {
                let mut takes = needs
                    .takes
                    .iter()
                    .map(|&(at, own)| (&self.columns[at], own));
                let Some((column, own)) = takes.find(|(it, _)| it.resource == *resource) else {
                    return plain;
                };
                let free = hosts.iter().map(|&it| column.free[it]).max().unwrap_or(0);
                let [free, own] = [free.max(0), own].map(|it| Quantity(it).briefly(resource));
                let (title, most) = (resource_title(resource), verb("", "at most "));
                format!("{has} too little {title} ({most}{free} free, and it requests {own})")
            }
            Stop::Spread(key) => match self.lagging(group) {
                Some((floor, ..)) if floor.lacks_domains => {
                    format!("{plain}, which has fewer values than minDomains")
                }
                Some((floor, skew, name, _)) => format!(
                    "{} closed by its topology spread, as {name} has {} and each other {} stays within {skew} of that",
                    verb("is", "are"),
                    counted(floor.count, "such pod"),
                    domain_word(key)
                ),
                None => plain,
            },
            _ if detail.is_empty() => plain,
            _ => format!("{plain} ({detail})"),
        }
    }

    fn help(&self, group: &Group<'_, 'a>) -> String {
        let (needs, stop, detail) = (group.needs, &group.stop, &group.detail);
        let nodes = Vec::from_iter(group.hosts.iter().map(|&it| &self.fleet.hosts[it]));
        let is_shut = |&host: &usize| {
            let info = self.fleet.hosts[host].info;
            self.draining == Some(host)
                || info.is_cordoned
                || needs.pod.untolerated(&self.fleet.hosts[host]).is_some()
        };
        match (stop, self.lagging(group)) {
            _ if needs.names_a_node(None) && self.draining.is_some() => {
                "move it off this node by its own means, as its volume or its selector ties it there; or let it be down until the node is back".to_owned()
            }
            _ if needs.names_a_node(None) => {
                "bring back the one node that its volume or its selector ties it to, or make room on that".to_owned()
            }
            (Stop::Lacks(resource), _) if self.outgrows_all(needs) => format!(
                "add a larger node, as none that it may use offers the {} that it requests; or request less",
                resource_title(resource)
            ),
            (Stop::NotSelected, _) => format!("add a node that matches {detail}"),
            (Stop::Tainted(_), _) => format!(
                "add a node without the taint {detail}, or tolerate that if those nodes are meant for this pod"
            ),
            (Stop::Volume(claim), _) => {
                format!("add a node that matches {detail}, where the volume of {claim} is")
            }
            (Stop::NotReady, _) => format!("bring {} back", listed(nodes.iter().map(|it| it.name()))),
            (Stop::Cordoned, _) => format!(
                "uncordon {} once the work there is done, or add a node",
                listed(nodes.iter().map(|it| it.name()))
            ),
            (Stop::Unlabelled(key), _) => format!("give the nodes the label {key}"),
            (Stop::Spread(key), Some((floor, ..))) if floor.lacks_domains => {
                format!("add a node in a further {}, or lower minDomains", domain_word(key))
            }
            (Stop::Spread(key), Some((.., name, inside))) if inside.iter().all(is_shut) => format!(
                "set nodeTaintsPolicy: Honor in its spread over {key}, so that {name} does not count while it takes no pod"
            ),
            (Stop::Spread(_), Some((.., name, _))) => format!("make room in {name}"),
            _ => help(Some(stop), &needs.pod.place(&nodes)),
        }
    }
}
