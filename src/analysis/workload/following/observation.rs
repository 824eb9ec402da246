//! A scalable object and its pods at one moment.

use crate::analysis::model::{Labels, Members, Selector, size};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Observation {
    pub(crate) desired: Option<i64>,
    pub(crate) current: Option<i64>,
    /// The other field managers that own the desired count.
    pub(crate) writers: Vec<String>,
    /// `None` where it has none, and it is not the operator's job to write one.
    pub(crate) selector: Option<String>,
    /// The live pods that it owns or selects.
    pub(crate) pods: Vec<ObservedPod>,
    /// The kind of what `pods` holds, where its replicas are objects of another kind.
    pub(crate) member_kind: Option<String>,
    /// Whether those are all the pods of its owner, of which it scales only some.
    pub(crate) are_its_owners: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ObservedPod {
    pub(crate) name: String,
    pub(crate) namespace: String,
    pub(crate) uid: String,
    pub(crate) labels: Labels,
    /// Whether an HPA can work out a utilization for it.
    pub(crate) requests_cpu: bool,
    pub(crate) is_ready: bool,
    pub(crate) is_selected: bool,
    pub(crate) owner: Owner,
}

/// Where the chain of a pod's owners leads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    Itself,
    /// Another object of the same kind, as `Kind/name`.
    Sibling(String),
    Unrelated,
}

/// Which of an object's pods stand for its replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PodSet {
    Selected,
    Owned,
    /// Its own that the selector leaves out, such as the workers of a leader.
    Unselected,
}

impl Observation {
    pub(crate) fn pods_in(&self, set: PodSet) -> impl Iterator<Item = &ObservedPod> {
        self.pods.iter().filter(move |pod| match set {
            PodSet::Selected => pod.is_selected && !matches!(pod.owner, Owner::Sibling(_)),
            PodSet::Owned => pod.owner == Owner::Itself,
            PodSet::Unselected => pod.owner == Owner::Itself && !pod.is_selected,
        })
    }

    pub(super) fn members(&self, count: i64) -> Members {
        let kind = self.member_kind.clone();
        Members { count, kind }
    }

    pub(crate) fn count(&self, set: PodSet) -> i64 {
        size(self.pods_in(set).count())
    }

    /// `None` if it is empty, or if scale clients would reject it.
    pub(crate) fn usable_selector(&self) -> Option<Selector> {
        let selector = Selector::parse_for_scale(self.selector.as_ref()?).ok();
        selector.filter(|selector| !selector.is_empty())
    }

    pub(crate) fn owns_pods(&self) -> bool {
        self.count(PodSet::Owned) > 0
    }

    pub(crate) fn own_matched_by(&self, selector: &Selector) -> i64 {
        let own = self.pods_in(PodSet::Owned);
        size(own.filter(|pod| selector.matches(&pod.labels)).count())
    }

    pub(crate) fn are_all_ready(&self) -> bool {
        self.pods.iter().all(|pod| pod.is_ready)
    }
}
