//! A PodDisruptionBudget.

use std::sync::Arc;

use super::{Condition, Consumer, Located, Meta, ObjectKey, Pod, Selector};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pdb {
    pub(crate) meta: Meta,
    pub(crate) consumer: &'static Consumer,
    /// `None` selects no pod.
    pub(crate) selector: Option<Selector>,
    /// The form, in words, if it needs the owners' desired counts. An integer `minAvailable`
    /// does not.
    pub(crate) needs_scale: Option<Located<&'static str>>,
    pub(crate) conditions: Vec<Condition>,
}

impl Pdb {
    /// The owners whose desired count it needs, once for each of their pods.
    pub(crate) fn owners_among<'a>(
        &'a self,
        pods: &'a [Arc<Pod>],
    ) -> impl Iterator<Item = ObjectKey> + 'a {
        let selector = self
            .selector
            .as_ref()
            .filter(|_| self.needs_scale.is_some());
        let pods = selector.into_iter().flat_map(move |selector| {
            pods.iter().filter(move |pod| {
                pod.meta.namespace == self.meta.namespace && selector.matches(&pod.labels)
            })
        });
        pods.filter_map(|pod| Some(pod.meta.owner.as_ref()?.seen_from(&pod.meta)))
    }
}
