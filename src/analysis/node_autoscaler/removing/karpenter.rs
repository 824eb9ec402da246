//! What keeps Karpenter from removing a node. It says so in events, but for a few causes.

use jiff::SignedDuration;

use super::{Keep, Removal, keep, of_pods, pins};
use crate::analysis::context::Context;
use crate::analysis::drain::{Drain, Passage};
use crate::analysis::model::{
    ApiKind, Consolidation, DO_NOT_DISRUPT, Event, NodeAutoscaler, NotChecked, listed,
};
use crate::analysis::node_autoscaler::Pool;
use crate::analysis::placement::Host;

fn by_pdb(passage: &Passage<'_>) -> Option<Keep> {
    let pdbs = listed(passage.pdbs.iter().map(|it| it.pdb.meta.subject()));
    let reason = format!("{pdbs} allows no eviction of {}", passage.pod.meta);
    passage.is_refused_by_pdb.then(|| keep(reason))
}

impl Pool<'_> {
    /// What keeps every node of the pool, or every one that is not empty.
    pub(crate) fn keeps(self, is_empty: bool) -> Vec<Keep> {
        let (meta, own) = (self.meta, self.own);
        let policy = match own.consolidation {
            _ if own.is_static => Some("has a fixed number of nodes"),
            Consolidation::Never => Some("has consolidateAfter: Never"),
            Consolidation::WhenEmpty if !is_empty => Some("consolidates only empty nodes"),
            _ => None,
        };
        let policy = policy.map(|it| keep(format!("{meta} {it}")));
        policy
            .into_iter()
            .chain(self.spent_budgets(is_empty))
            .collect()
    }
}

impl<'a> Context<'a> {
    /// The latest of each reason for which Karpenter keeps a node.
    pub(crate) fn kept_by_karpenter(&self, host: &Host<'a>) -> Vec<&'a Event> {
        const REASONS: [&str; 3] = ["FailedDraining", "DisruptionBlocked", "Unconsolidatable"];
        let claims = self.node_scaling.claims.iter();
        let claims = claims.filter(|(_, it)| it.node.as_deref() == Some(host.name()));
        let metas = std::iter::once(host.meta).chain(claims.map(|(meta, _)| *meta));
        let said = Vec::from_iter(metas.flat_map(|it| self.said_by(NodeAutoscaler::Karpenter, it)));
        let latest = |reason| said.iter().copied().find(|it| it.reason == reason);
        REASONS.into_iter().filter_map(latest).collect()
    }

    fn asks_to_stay(&self, passage: &Passage<'_>) -> Option<Keep> {
        let pod = passage.pod;
        let value = pod.holds().do_not_disrupt.as_deref()?;
        let is_running = |span: SignedDuration| {
            self.seconds_since(pod.started)
                .is_none_or(|it| it < span.as_secs())
        };
        (value == "true" || value.parse().is_ok_and(is_running)).then(|| {
            keep(format!(
                "{} has the annotation {DO_NOT_DISRUPT}: {value}",
                pod.meta.subject()
            ))
            .help(format!(
                "take {DO_NOT_DISRUPT} out of the template of {}, if it may be moved",
                passage.workload
            ))
        })
    }

    pub(super) fn removal_from_pool(
        &'a self,
        drain: &Drain<'a>,
        host: &'a Host<'a>,
        name: &str,
    ) -> Removal {
        let pool = self.pools().find(|it| it.meta.name == name);
        let unread = self.unread_of_karpenter(ApiKind::NODE_POOL);
        let is_empty = drain
            .pods
            .iter()
            .all(|it| it.stays() || !it.pod.is_active());
        let mut keeps = Vec::from_iter(pins(host, |key| key == DO_NOT_DISRUPT));
        keeps.extend(of_pods(drain, |it| {
            self.asks_to_stay(it).or_else(|| by_pdb(it))
        }));
        let events = self.kept_by_karpenter(host);
        keeps.extend(
            events
                .iter()
                .map(|it| keep(format!("it says {}", it.quoted()))),
        );
        let is_going = host.meta.deleting || host.info.has_taint("karpenter.sh/disrupted");
        match pool {
            _ if is_going => {}
            Some(pool) => keeps.extend(pool.keeps(is_empty)),
            None if unread.is_some() || self.cluster().is_none() => {}
            None => keeps.push(keep(format!("its NodePool {name} does not exist"))),
        }
        let limit = pool.map(|it| it.own.drain_limit.as_ref());
        let otherwise = match limit {
            Some(Some(limit)) if is_going => {
                format!("Karpenter is removing it, and deletes the pods that are left after {limit}")
            }
            _ if is_going => "Karpenter is removing it".to_owned(),
            _ => "nothing that was seen keeps Karpenter from removing it, once that saves cost and consolidateAfter has passed".to_owned(),
        };
        let absent = (pool.is_none() && self.cluster().is_none())
            .then(|| NotChecked::new(format!("NodePool/{name}"), "it is not in the dump"));
        let silence = (events.is_empty() && keeps.is_empty() && !is_going).then(|| {
            NotChecked::new(
                "what Karpenter says of the node",
                "no recent event of it was seen",
            )
        });
        Removal {
            by: NodeAutoscaler::Karpenter,
            keeps,
            otherwise,
            is_under_way: is_going,
            not_checked: absent.or(unread).into_iter().chain(silence).collect(),
        }
    }
}
