//! What was not seen of all that decides a drain.

use std::collections::{BTreeSet, HashSet};

use super::{DrainAnswers, share};
use crate::analysis::drain::{Drain, EvictionOutcome, HookHold, Passage};
use crate::analysis::model::{ApiKind, Filter, Load, NotChecked, Unread, listed, sentence};

/// Something that keeps a drain from being known to end.
pub(super) struct Gap {
    /// For this node, and for any.
    pub(super) words: String,
    pub(super) remark: String,
    pub(super) unread: Option<Unread>,
}

impl Gap {
    pub(super) fn new(words: String, unread: Option<Unread>) -> Self {
        Self {
            remark: words.clone(),
            words,
            unread,
        }
    }
}

impl<'a> DrainAnswers<'a> {
    /// The first is the one to tell.
    pub(super) fn gaps(&self, node: &str, drain: &Drain<'a>) -> Vec<Gap> {
        let (cx, mut gaps) = (self.cx, Vec::new());
        let on_node = Filter::Node(node.to_owned());
        let pods = cx
            .cluster()
            .map(|it| it.covers(&ApiKind::POD.group_kind(), None, Some(&on_node)));
        let unseen = match &pods {
            None if drain.pods.is_empty() => Some("The dump has none of its pods"),
            Some(Err(_)) => Some("Its pods were not all read"),
            _ => None,
        };
        gaps.extend(unseen.map(|it| {
            Gap::new(
                format!("{it}, so nothing shows what a drain would meet."),
                None,
            )
        }));
        // A cluster that has kubelets has pods of its own too, such as those of its DNS.
        let has_kubelet = drain.host.is_some_and(|it| it.info.has_kubelet);
        let is_part = has_kubelet && pods.is_none() && unseen.is_none();
        let unsaved = self.drains.unread_pods().filter(|_| is_part);
        gaps.extend(unsaved.map(|it| {
            let clause = format!("{it}, so nothing shows what else a drain would meet");
            Gap::new(sentence(&clause), None)
        }));
        let unknown = drain
            .pods
            .iter()
            .filter(|it| it.outcome == EvictionOutcome::Unknown);
        let mut seen = HashSet::new();
        gaps.extend(unknown.filter(|it| seen.insert(&it.reason)).map(|passage| {
            let (share, first) = share(drain, passage);
            let probe = match (&passage.hook, &passage.unread_pdbs) {
                (Some(HookHold::MayRefuse(_)), None) => {
                    " On the cluster, --probe asks it with dry runs."
                }
                _ => "",
            };
            Gap {
                words: format!("Nothing shows whether {share} may be evicted. {first}{probe}"),
                remark: format!(
                    "Nothing shows whether some pods may be evicted: {}.{probe}",
                    passage.reason
                ),
                unread: passage.unread_pdbs.clone(),
            }
        }));
        let mut going = drain.pods.iter().filter(|it| !it.stays());
        let unready = drain.host.and_then(|it| it.info.unready.as_ref());
        if unready.is_some_and(|it| !it.is_silent) && going.clone().next().is_some() {
            let words =
                "The node is not Ready, and its kubelet may not stop the pods that are evicted.";
            gaps.push(Gap::new(words.to_owned(), None));
        }
        if drain.host.is_none() && self.drains.places() {
            gaps.push(Gap::new(
                "Its Node was not seen, so nothing shows that it is Ready.".to_owned(),
                None,
            ));
        }
        let is_probed = |it: &Passage<'_>| cx.eviction_probe(it.pod).is_some();
        let unread = cx.cluster().and_then(|cluster| {
            Load::Admission
                .kinds()
                .find_map(|it| cluster.covers(&it.group_kind(), None, None).err())
        });
        if let Some(unread) = unread.filter(|_| !going.all(is_probed)) {
            let words = format!("Nothing shows whether a webhook refuses evictions: {unread}.");
            gaps.push(Gap::new(words, Some(unread)));
        }
        gaps
    }

    /// What a dump does not have of all that concerns these drains.
    pub(crate) fn lacking_for<'d>(
        &self,
        drains: impl Iterator<Item = &'d Drain<'d>>,
    ) -> Vec<NotChecked> {
        let cx = self.cx;
        let pods = Vec::from_iter(drains.flat_map(|it| &it.pods));
        let without_pdbs = pods.iter().filter(|it| it.unread_pdbs.is_some());
        let without_pdbs =
            BTreeSet::from_iter(without_pdbs.filter_map(|it| it.pod.meta.namespace.as_deref()));
        let of_pdbs = match listed(without_pdbs) {
            _ if cx.inventory.pdbs.is_empty() => Some("none were saved".to_owned()),
            none if none.is_empty() => None,
            namespaces => Some(format!("none of {namespaces} were saved")),
        };
        let of_pods = match self.drains.unread_pods() {
            _ if pods.is_empty() => Some(NotChecked::new("its pods", "none were saved")),
            Some(unread) => Some(NotChecked::new(
                "pods in other namespaces",
                unread.to_string(),
            )),
            None => None,
        };
        let has_no_hooks =
            cx.inventory.admission_rules.is_empty() && pods.iter().any(|it| !it.stays());
        let of_hooks =
            has_no_hooks.then(|| NotChecked::new("webhooks on evictions", "none were saved"));
        let of_pdbs = of_pdbs.map(|reason| NotChecked::new("PDBs", reason));
        [of_pdbs, of_pods, of_hooks].into_iter().flatten().collect()
    }
}
