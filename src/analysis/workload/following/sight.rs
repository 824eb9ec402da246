//! A scalable object and its pods at one moment.

use crate::analysis::model::{Labels, Selector, size};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Sight {
    pub(crate) desired: Option<i64>,
    pub(crate) current: Option<i64>,
    /// The other field managers that own the desired count.
    pub(crate) writers: Vec<String>,
    /// `None` where it has none, and it is not the operator's job to write one.
    pub(crate) selector: Option<String>,
    /// The live pods that it owns or selects.
    pub(crate) pods: Vec<SeenPod>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SeenPod {
    pub(crate) name: String,
    pub(crate) labels: Labels,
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
pub(super) enum Among {
    Selected,
    Owned,
}

impl Sight {
    pub(super) fn among(&self, among: Among) -> impl Iterator<Item = &SeenPod> {
        self.pods.iter().filter(move |pod| match among {
            Among::Selected => pod.is_selected && !matches!(pod.owner, Owner::Sibling(_)),
            Among::Owned => pod.owner == Owner::Itself,
        })
    }

    pub(super) fn count(&self, among: Among) -> i64 {
        size(self.among(among).count())
    }

    pub(crate) fn owns_pods(&self) -> bool {
        self.count(Among::Owned) > 0
    }

    pub(crate) fn own_matched_by(&self, selector: &Selector) -> i64 {
        size(
            self.among(Among::Owned)
                .filter(|pod| selector.matches(&pod.labels))
                .count(),
        )
    }

    pub(crate) fn are_all_ready(&self) -> bool {
        self.pods.iter().all(|pod| pod.is_ready)
    }
}
