//! The nodes of a cluster, with the pods that are known to be on them.

use hashbrown::HashMap;

use crate::analysis::context::Context;
use crate::analysis::lookup::Lookup;
use crate::analysis::model::{
    Amount, ApiKind, Ask, Capacity, Filter, Meta, NodeInfo, Pod, PodTerm, Unread,
};

/// By the part of the input that they stand in: a repository may hold dumps of several clusters.
pub(crate) struct Fleets<'a>(HashMap<Option<&'a str>, Fleet<'a>>);

pub(crate) struct Fleet<'a> {
    /// In the order of their names.
    pub(crate) hosts: Vec<Host<'a>>,
    by_name: HashMap<&'a str, usize>,
    /// By the namespace whose pods they keep away. Under `None` are those that select namespaces.
    repellers: HashMap<Option<&'a str>, Vec<Repeller<'a>>>,
    /// Why the pods of some hosts are not known.
    pub(crate) unread: Option<Unread>,
    /// Whether a dump has a pod on a node that it lacks.
    pub(crate) is_partial: bool,
}

pub(crate) struct Host<'a> {
    pub(crate) meta: &'a Meta,
    pub(crate) info: &'a NodeInfo,
    /// Those that take up room, which a pod does until it has ended or gone.
    pub(super) pods: Vec<&'a Pod>,
    /// Whether those are all.
    pub(crate) is_read: bool,
    /// What they leave of each resource, in thousandths.
    free: Vec<(&'a str, i128)>,
}

/// An anti-affinity term, with the pods that have it and the index of the host of each.
pub(super) struct Repeller<'a> {
    pub(super) term: &'a PodTerm,
    pub(super) pods: Vec<(&'a Pod, usize)>,
}

/// What a pod takes of a node's resource, in thousandths. The number of pods is one of those.
pub(super) fn taken_by(pod: &Pod, resource: &str) -> i128 {
    match resource {
        "pods" => 1000,
        _ => pod.spec.demand(Ask::Request, resource).unwrap_or(0),
    }
}

impl<'a> Host<'a> {
    pub(crate) fn name(&self) -> &'a str {
        &self.meta.name
    }

    pub(crate) fn label(&self, key: &str) -> Option<&'a str> {
        self.info.labels.get(key).map(String::as_str)
    }

    /// In thousandths.
    pub(crate) fn free(&self, resource: &str) -> i128 {
        let found = self.free.iter().find(|(name, _)| *name == resource);
        found.map_or(0, |(_, free)| *free)
    }

    pub(crate) fn has_pods(&self) -> bool {
        !self.pods.is_empty()
    }

    /// Whether its kubelet has said what it offers.
    pub(crate) fn has_reported(&self) -> bool {
        self.info.allocatable.of("pods") != Amount::Unset
    }
}

impl<'a> Fleets<'a> {
    pub(crate) fn new(lookup: &Lookup<'a>) -> Self {
        let mut hosts: HashMap<_, Vec<_>> = HashMap::new();
        for object in &lookup.inventory.objects {
            if let Some(Capacity::Node(info)) = object.capacity.as_deref() {
                let of_cluster = hosts.entry(object.meta.origin.unit()).or_default();
                of_cluster.push(Host {
                    meta: &object.meta,
                    info,
                    pods: Vec::new(),
                    is_read: true,
                    free: Vec::new(),
                });
            }
        }
        let mut pods: HashMap<_, Vec<_>> = HashMap::new();
        for pod in lookup.inventory.pods.iter().filter(|_| !hosts.is_empty()) {
            pods.entry(pod.meta.origin.unit()).or_default().push(&**pod);
        }
        let fleets = hosts.into_iter().map(|(unit, hosts)| {
            let pods = pods.remove(&unit).unwrap_or_default();
            (unit, Fleet::new(lookup, hosts, &pods))
        });
        Self(fleets.collect())
    }
}

impl<'a> Fleet<'a> {
    fn new(lookup: &Lookup<'a>, mut hosts: Vec<Host<'a>>, pods: &[&'a Pod]) -> Self {
        hosts.sort_by_key(Host::name);
        hosts.dedup_by_key(|host| host.name());
        let by_name = HashMap::<_, _>::from_iter(hosts.iter().map(Host::name).zip(0..));
        let (mut terms, mut is_partial) = (HashMap::<_, Vec<_>>::new(), false);
        for &pod in pods {
            let Some(node) = pod.node.as_deref().filter(|_| pod.takes_room()) else {
                continue;
            };
            let index: Option<usize> = by_name.get(node).copied();
            let Some((index, host)) = index.and_then(|it| Some((it, hosts.get_mut(it)?))) else {
                is_partial |= lookup.cluster().is_none() && !pod.meta.deleting;
                continue;
            };
            host.pods.push(pod);
            for term in &pod.spec.scheduling.anti_affinity {
                let like = terms.entry((pod.meta.namespace.as_deref(), term));
                like.or_default().push((pod, index));
            }
        }
        let mut repellers: HashMap<_, Vec<_>> = HashMap::new();
        for ((own, term), pods) in terms {
            let is_plain = term.namespaces.is_empty() && term.namespace_selector.is_none();
            let list = repellers.entry(own.filter(|_| is_plain)).or_default();
            list.push(Repeller { term, pods });
        }
        let unread = unread_pods(lookup, pods).err();
        for host in &mut hosts {
            let on_it = || Filter::Node(host.name().to_owned());
            host.is_read = unread.is_none()
                || lookup.cluster().is_some_and(|cluster| {
                    (cluster.covers(&ApiKind::POD.group_kind(), None, Some(&on_it()))).is_ok()
                });
            let free = host.info.allocatable.iter().map(|(resource, amount)| {
                let taken = host.pods.iter().map(|pod| taken_by(pod, resource));
                (resource, amount.value().unwrap_or(0) - taken.sum::<i128>())
            });
            host.free = free.collect();
        }
        Self {
            hosts,
            by_name,
            repellers,
            unread,
            is_partial,
        }
    }

    /// The index of the host that a pod is on.
    pub(crate) fn host_of(&self, pod: &Pod) -> Option<usize> {
        self.index_of(pod.node.as_deref()?)
    }

    pub(crate) fn index_of(&self, node: &str) -> Option<usize> {
        self.by_name.get(node).copied()
    }

    pub(super) fn all_repellers(&self) -> impl Iterator<Item = &Repeller<'a>> {
        self.repellers.values().flatten()
    }

    /// The anti-affinity terms of its pods that look beyond their own namespace.
    pub(crate) fn terms_across_namespaces(&self) -> impl Iterator<Item = &'a PodTerm> {
        self.repellers(None).map(|it| it.term)
    }

    /// Those that may keep a pod of this namespace away.
    pub(super) fn repellers(
        &self,
        namespace: Option<&'a str>,
    ) -> impl Iterator<Item = &Repeller<'a>> {
        let keys = namespace.map(Some).into_iter().chain([None]);
        keys.flat_map(|key| self.repellers.get(&key)).flatten()
    }
}

/// Whether the pods of every namespace are known. Every real cluster has pods in more than one.
pub(crate) fn unread_pods(lookup: &Lookup<'_>, pods: &[&Pod]) -> Result<(), Unread> {
    if let Some(cluster) = lookup.cluster() {
        let pods = ApiKind::POD.group_kind();
        let of_a_node = cluster.coverage.iter().find_map(|(listing, outcome)| {
            let is_of_a_node = matches!(listing.filter, Some(Filter::Node(_)));
            outcome.clone().err().filter(|_| is_of_a_node)
        });
        let all = cluster.covers(&pods, None, None);
        return all.map_err(|unread| of_a_node.map_or(unread, Unread::Failed));
    }
    let mut namespaces = pods.iter().map(|pod| pod.meta.namespace.as_deref());
    match namespaces.next() {
        None => Err(Unread::none_saved("pods")),
        Some(first) if namespaces.all(|it| it == first) => Err(Unread::NotSaved(format!(
            "the dump has only pods of {}",
            first.unwrap_or("one namespace")
        ))),
        Some(_) => Ok(()),
    }
}

impl<'a> Context<'a> {
    /// The nodes of the cluster that holds `from`.
    pub(crate) fn fleet(&self, from: &'a Meta) -> Result<&Fleet<'a>, Unread> {
        let none = match self.cluster() {
            Some(cluster) => {
                cluster.covers(&ApiKind::NODE.group_kind(), None, None)?;
                Unread::NotSaved("the cluster has none".to_owned())
            }
            None if from.origin.is_stored() => Unread::NotSaved("none were saved".to_owned()),
            None => return Err(Unread::Manifests),
        };
        self.nodes_beside(from).ok_or(none)
    }

    /// Those of them that were read, which need not be all.
    pub(crate) fn nodes_beside(&self, from: &'a Meta) -> Option<&Fleet<'a>> {
        self.fleets.0.get(&from.origin.unit())
    }
}
