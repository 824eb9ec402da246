//! What a pod demands of its node and of its neighbours. Mere preferences stop no pod, and are left out.

use std::fmt;

use super::{Labels, Selector};

/// The label that names a node, as a topology key.
pub(crate) const HOSTNAME: &str = "kubernetes.io/hostname";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Scheduling {
    pub(crate) nodes: NodeChoice,
    pub(crate) affinity: Vec<PodTerm>,
    pub(crate) anti_affinity: Vec<PodTerm>,
    pub(crate) spread: Vec<Spread>,
    pub(crate) host_ports: Vec<HostPort>,
    /// `None` for the default one.
    pub(crate) scheduler: Option<String>,
    /// Admission fills it in from the class, so a template has none.
    pub(crate) priority: Option<i64>,
    pub(crate) priority_class: Option<String>,
    pub(crate) never_preempts: bool,
    pub(crate) has_runtime_class: bool,
    pub(crate) has_resource_claims: bool,
    pub(crate) has_gates: bool,
    /// `activeDeadlineSeconds`, which a quota's scope can ask about.
    pub(crate) has_deadline: bool,
    /// Whether an affinity, even a preferred one, names namespaces. A quota's scope can ask that too.
    pub(crate) looks_across_namespaces: bool,
}

/// The nodes that a pod may use, whatever runs on them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct NodeChoice {
    pub(crate) selector: Selector,
    /// Its node affinity, of which one term must hold.
    pub(crate) terms: Option<Vec<NodeTerm>>,
    pub(crate) tolerations: Vec<Toleration>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct NodeTerm {
    pub(crate) labels: Selector,
    /// On `metadata.name`, the one field that is allowed.
    pub(crate) fields: Selector,
}

/// A part that is `None` matches any.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Toleration {
    pub(crate) key: Option<String>,
    pub(crate) value: Option<String>,
    pub(crate) effect: Option<TaintEffect>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Taint {
    pub(crate) key: String,
    pub(crate) value: String,
    pub(crate) effect: TaintEffect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TaintEffect {
    NoSchedule,
    NoExecute,
    PreferNoSchedule,
}

/// A term of a pod affinity or anti-affinity.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PodTerm {
    /// `None` selects no pod.
    pub(crate) selector: Option<Selector>,
    /// With neither of these, it means the pod's own namespace.
    pub(crate) namespaces: Vec<String>,
    pub(crate) namespace_selector: Option<Selector>,
    pub(crate) topology_key: String,
}

/// A topology spread constraint with `DoNotSchedule`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Spread {
    /// `None` selects no pod.
    pub(crate) selector: Option<Selector>,
    pub(crate) topology_key: String,
    pub(crate) max_skew: i64,
    pub(crate) min_domains: i64,
    /// Whether only the nodes count that the pod's selector and affinity take.
    pub(crate) honours_affinity: bool,
    /// The same for its tolerations.
    pub(crate) honours_taints: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct HostPort {
    pub(crate) port: i64,
    pub(crate) protocol: String,
    /// `None` for every address.
    pub(crate) address: Option<String>,
}

impl NodeTerm {
    /// One that asks for nothing takes no node.
    pub(crate) fn takes(&self, name: &str, labels: &Labels) -> bool {
        let fields = || Labels::from([("metadata.name".to_owned(), name.to_owned())]);
        !(self.labels.is_empty() && self.fields.is_empty())
            && self.labels.matches(labels)
            && (self.fields.is_empty() || self.fields.matches(&fields()))
    }
}

impl NodeChoice {
    /// Whether its selector and its affinity take a node.
    pub(crate) fn selects(&self, name: &str, labels: &Labels) -> bool {
        let takes = |terms: &Vec<NodeTerm>| terms.iter().any(|term| term.takes(name, labels));
        self.selector.matches(labels) && self.terms.as_ref().is_none_or(takes)
    }

    pub(crate) fn tolerates(&self, taint: &Taint) -> bool {
        taint.effect == TaintEffect::PreferNoSchedule
            || self.tolerations.iter().any(|it| {
                it.effect.is_none_or(|effect| effect == taint.effect)
                    && it.key.as_ref().is_none_or(|key| *key == taint.key)
                    && it.value.as_ref().is_none_or(|value| *value == taint.value)
            })
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(f, "{}{equals}{}:{:?}", self.key, self.value, self.effect)
    }
}

impl PodTerm {
    pub(crate) fn selects_by_namespace_labels(&self) -> bool {
        self.namespace_selector
            .as_ref()
            .is_some_and(|it| !it.is_empty())
    }
}

impl HostPort {
    pub(crate) fn clashes_with(&self, other: &Self) -> bool {
        let addresses = self.address.as_ref().zip(other.address.as_ref());
        (self.port, &self.protocol) == (other.port, &other.protocol)
            && addresses.is_none_or(|(own, its)| own == its)
    }
}
