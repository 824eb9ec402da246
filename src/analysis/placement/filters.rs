//! The scheduler's filters that look at one node alone.

use super::fleet::{Host, taken_by};
use crate::analysis::model::{Ask, Labels, Meta, Pod, PodSpec, Spread, Taint, TaintEffect, Volume};

/// More than any count, and small enough to add up over all nodes.
const PLENTY: i128 = i32::MAX as i128;

/// A pod that is yet to be placed.
#[derive(Clone)]
pub(crate) struct Newcomer<'n> {
    /// An object of its namespace.
    pub(crate) beside: &'n Meta,
    pub(crate) labels: &'n Labels,
    pub(crate) spec: &'n PodSpec,
    /// The bound volumes that it mounts, each with the name of its claim.
    pub(crate) volumes: Vec<(&'n str, &'n Volume)>,
    /// What it requests, in thousandths, with its place among a node's pods.
    pub(crate) requests: Vec<(&'n str, i128)>,
}

/// Why a node takes no further pod. The first that holds is named.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stop<'n> {
    /// Its node selector or node affinity leaves the node out.
    NotSelected,
    Cordoned,
    NotReady,
    Tainted(&'n str),
    /// The volume of this claim cannot be reached from there.
    Volume(&'n str),
    /// The node lacks this label, over which the pod is spread.
    Unlabelled(&'n str),
    /// These three have a topology key.
    Affinity(&'n str),
    AntiAffinity(&'n str),
    Spread(&'n str),
    /// By the anti-affinity of this other pod.
    Repelled(String),
    HostPort(i64),
    Lacks(&'n str),
}

impl<'n> Newcomer<'n> {
    /// `None` if one of its requests is unknown.
    pub(crate) fn new(beside: &'n Meta, labels: &'n Labels, spec: &'n PodSpec) -> Option<Self> {
        let requests = spec.resources().into_iter();
        let requests = requests.map(|it| Some((it, spec.demand(Ask::Request, it)?)));
        let mut requests = requests.collect::<Option<Vec<_>>>()?;
        requests.retain(|(_, amount)| *amount > 0);
        requests.push(("pods", 1000));
        Some(Self {
            beside,
            labels,
            spec,
            volumes: Vec::new(),
            requests,
        })
    }

    /// Whether that pod is going already, or could be preempted for this one.
    pub(crate) fn may_replace(&self, other: &Pod) -> bool {
        let (own, its) = (&self.spec.scheduling, &other.spec.scheduling);
        other.meta.deleting
            || !own.never_preempts && its.priority.unwrap_or(0) < own.priority.unwrap_or(0)
    }

    pub(super) fn selects(&self, host: &Host<'_>) -> bool {
        (self.spec.scheduling.nodes).selects(host.name(), &host.info.labels)
    }

    pub(super) fn untolerated<'h>(&self, host: &Host<'h>) -> Option<&'h Taint> {
        let mut taints = host.info.taints.iter();
        taints.find(|taint| !self.spec.scheduling.nodes.tolerates(taint))
    }

    /// Whether it could run on a node that was empty.
    pub(crate) fn may_use(&self, host: &Host<'n>) -> bool {
        self.barred_from(host).is_none()
    }

    pub(super) fn tolerates_cordon(&self) -> bool {
        self.spec.scheduling.nodes.tolerates(&Taint {
            key: "node.kubernetes.io/unschedulable".to_owned(),
            value: String::new(),
            effect: TaintEffect::NoSchedule,
        })
    }

    /// Whether a node counts for one of its topology spreads.
    pub(super) fn spreads_over(&self, spread: &Spread, host: &Host<'_>) -> bool {
        let mut all = self.spec.scheduling.spread.iter();
        all.all(|it| host.label(&it.topology_key).is_some())
            && (!spread.honours_affinity || self.selects(host))
            && (!spread.honours_taints || self.untolerated(host).is_none())
    }

    pub(super) fn barred_from(&self, host: &Host<'n>) -> Option<Stop<'n>> {
        if !self.selects(host) {
            return Some(Stop::NotSelected);
        }
        if host.info.is_cordoned && !self.tolerates_cordon() {
            return Some(Stop::Cordoned);
        }
        let mut volumes = self.volumes.iter();
        let distant = volumes.find(|(_, it)| !it.reaches(host.name(), &host.info.labels));
        let tainted = self.untolerated(host).map(|it| Stop::Tainted(&it.key));
        tainted.or(distant.map(|(claim, _)| Stop::Volume(claim)))
    }

    /// How many of its like fit beside the pods that stay, and what runs out first.
    pub(super) fn room_on(&self, host: &Host<'_>, leaves: Option<Leaves<'_>>) -> (i64, Stop<'n>) {
        let is_leaving = |pod: &&&Pod| leaves.is_some_and(|leaves| leaves(pod));
        let by_resource = self.requests.iter().map(|&(resource, each)| {
            let leaving = leaves.iter().flat_map(|_| &host.pods).filter(is_leaving);
            let freed: i128 = leaving.map(|pod| taken_by(pod, resource)).sum();
            let pods = ((host.free(resource) + freed) / each).clamp(0, PLENTY);
            (pods as i64, Stop::Lacks(resource))
        });
        let by_port = self.spec.scheduling.host_ports.iter().map(|port| {
            let staying = host.pods.iter().filter(|pod| !is_leaving(pod));
            let mut taken = staying.flat_map(|pod| &pod.spec.scheduling.host_ports);
            let is_free = !taken.any(|it| it.clashes_with(port));
            (i64::from(is_free), Stop::HostPort(port.port))
        });
        let least = by_port.chain(by_resource).min_by_key(|(pods, _)| *pods);
        least.unwrap_or((0, Stop::Lacks("pods")))
    }
}

/// Whether a pod is taken to make way.
pub(super) type Leaves<'l> = &'l dyn Fn(&Pod) -> bool;
