//! Whether Karpenter adds a node, by its events, its NodePools and its NodeClaims.

use super::{Outlook, Supply};
use crate::analysis::context::Context;
use crate::analysis::model::{
    Amount, ApiKind, Ask, Event, Meta, NODE_POOL_LABEL, NoScaleUp, NodeAutoscaler, NodeClaim,
    NodePool, NotChecked, Pod, Progress, Quantity, ScaleUp, Selector, listed,
};
use crate::analysis::placement::Host;

#[derive(Clone, Copy)]
pub(crate) struct Pool<'a> {
    pub(super) cx: &'a Context<'a>,
    pub(crate) meta: &'a Meta,
    pub(crate) own: &'a NodePool,
}

/// Why a pool adds no node.
pub(crate) struct PoolFault {
    /// Otherwise it works, and is at a limit.
    pub(crate) is_broken: bool,
    /// To follow the pool's name.
    pub(crate) words: String,
    pub(crate) help: String,
}

impl<'a> Pool<'a> {
    pub(crate) fn hosts(self) -> impl Iterator<Item = &'a Host<'a>> {
        let hosts = self
            .cx
            .fleet(self.meta)
            .into_iter()
            .flat_map(|it| &it.hosts);
        hosts.filter(move |it| it.label(NODE_POOL_LABEL) == Some(&self.meta.name))
    }

    fn claims(self) -> impl Iterator<Item = (&'a Meta, &'a NodeClaim)> {
        let claims = self.cx.node_scaling.unfinished.iter().copied();
        claims.filter(move |(_, it)| it.pool.as_ref() == Some(&self.meta.name))
    }

    /// "NodeClaim/a (Registered=Unknown …)", for each node that is on its way.
    pub(crate) fn starting(self) -> impl Iterator<Item = String> {
        self.claims()
            .filter_map(|(meta, claim)| starting(meta, claim))
    }

    /// "cpu 96 of 100", for each limit.
    pub(crate) fn usage(self) -> impl Iterator<Item = (&'a str, i128, i128, String)> {
        self.own.limits.iter().filter_map(move |(resource, limit)| {
            let used = self.own.used.as_ref()?.of(resource).value().unwrap_or(0);
            let limit = limit.value()?;
            let [has, most] = [used, limit].map(|it| Quantity::saturating(it).briefly(resource));
            Some((resource, used, limit, format!("{resource} {has} of {most}")))
        })
    }

    /// A limit binds once the node that is needed would pass it. `least` is what that surely has.
    fn limit(self, least: impl Fn(&str) -> i128) -> Option<PoolFault> {
        let (resource, .., words) = self
            .usage()
            .find(|&(resource, used, limit, _)| used + least(resource) > limit)?;
        Some(PoolFault {
            is_broken: false,
            words: format!("is at its limit ({words})"),
            help: format!("raise spec.limits.{resource} of {}", self.meta),
        })
    }

    fn broken(self) -> Option<PoolFault> {
        let (meta, own) = (self.meta, self.own);
        let failed = self.claims().find_map(|(meta, it)| match &it.progress {
            Progress::Failed(condition) => Some(format!("{meta} has {condition}")),
            _ => None,
        });
        // Its claims are named after it.
        let is_own = |event: &&&Event| {
            event
                .about
                .1
                .rsplit_once('-')
                .is_some_and(|(pool, _)| pool == meta.name)
                && self.cx.seconds_since(event.last).is_none_or(|it| it < 300)
        };
        let mut lost = self.cx.node_scaling.launch_failures.iter().filter(is_own);
        let lost = lost.next().filter(|_| self.starting().next().is_none());
        let mut events = self.cx.said_by(NodeAutoscaler::Karpenter, meta);
        let unmet = events.find(|it| it.reason == "NoCompatibleInstanceTypes");
        let (words, help) = match (&own.fault, unmet, failed.or(lost.map(|it| it.quoted()))) {
            _ if meta.deleting => (
                "is being deleted".to_owned(),
                "use another NodePool".to_owned(),
            ),
            (Some(fault), ..) if own.is_ready != Some(true) => (
                format!("is not ready ({fault})"),
                format!("correct what that condition names, in {meta} or in its node class"),
            ),
            (Some(fault), ..) => (
                format!("launches nodes that do not join ({fault})"),
                format!(
                    "see the node class of {meta}: its image, its role, its subnets and its start-up script"
                ),
            ),
            (_, Some(event), _) => (
                format!("allows no instance type ({})", event.quoted()),
                format!("widen the requirements of {meta}"),
            ),
            (.., Some(failure)) => (
                format!("cannot launch a node ({failure})"),
                format!(
                    "correct what the cloud names, or let {meta} use more instance types and zones"
                ),
            ),
            _ => return None,
        };
        Some(PoolFault {
            is_broken: true,
            words,
            help,
        })
    }

    /// For a node that holds this pod, or for any node.
    pub(crate) fn fault(self, pod: Option<&Pod>) -> Option<PoolFault> {
        let least = |resource: &str| {
            let own = pod.and_then(|it| it.spec.demand(Ask::Request, resource));
            let is_in_each = matches!(resource, "cpu" | "memory" | "nodes");
            own.unwrap_or(0).max(is_in_each.into())
        };
        self.broken().or_else(|| self.limit(least))
    }

    /// The limit that a further node like this one would pass.
    pub(crate) fn limit_for(self, host: &Host<'_>) -> Option<PoolFault> {
        let has = |resource: &str| match host.info.allocatable.of(resource) {
            Amount::Unset if resource == "nodes" => 1,
            amount => amount.value().unwrap_or(0),
        };
        self.limit(has)
    }

    /// By its name, its own labels and its taints. Its requirements may still rule the pod out.
    fn may_take(self, pod: &Pod) -> bool {
        let mut labels = self.own.labels.clone();
        labels.insert(NODE_POOL_LABEL.to_owned(), self.meta.name.clone());
        let may_match = |selector: &Selector| {
            let known = selector.0.iter().filter(|it| labels.contains_key(&it.key));
            Selector(known.cloned().collect()).matches(&labels)
        };
        let choice = &pod.spec.scheduling.nodes;
        let terms = choice.terms.as_ref();
        !self.own.is_static
            && self.own.taints.iter().all(|it| choice.tolerates(it))
            && may_match(&choice.selector)
            && terms.is_none_or(|all| all.iter().any(|it| may_match(&it.labels)))
    }
}

fn starting(meta: &Meta, claim: &NodeClaim) -> Option<String> {
    match &claim.progress {
        Progress::Starting(Some(step)) => Some(format!("{meta} ({step})")),
        Progress::Starting(None) => Some(meta.to_string()),
        _ => None,
    }
}

impl<'a> Context<'a> {
    pub(crate) fn pools(&'a self) -> impl Iterator<Item = Pool<'a>> {
        let pools = self.node_scaling.pools.iter();
        pools.map(move |&(meta, own)| Pool {
            cx: self,
            meta,
            own,
        })
    }

    /// Why the objects of one of Karpenter's kinds are not known, if they are not.
    pub(crate) fn unread_of_karpenter(&self, kind: ApiKind) -> Option<NotChecked> {
        let has_none = match kind {
            ApiKind::NODE_POOL => self.node_scaling.pools.is_empty(),
            _ => self.node_scaling.claims.is_empty(),
        };
        let reason = match self.cluster() {
            Some(cluster) if cluster.discovery.preferred(&kind.group_kind()).is_none() => {
                "the cluster does not serve that type".to_owned()
            }
            Some(cluster) => cluster
                .covers(&kind.group_kind(), None, None)
                .err()?
                .to_string(),
            None => has_none.then(|| "none were saved".to_owned())?,
        };
        Some(NotChecked::new(
            format!("Karpenter's {}s", kind.kind),
            reason,
        ))
    }

    /// `said` are its events on the pod, the latest first.
    pub(super) fn supply_by_pools(
        &self,
        pod: &Pod,
        said: &[&Event],
        leaving: Option<&Host<'a>>,
    ) -> Supply {
        let pools = Vec::from_iter(self.pools().filter(|it| it.may_take(pod)));
        let faults = Vec::from_iter(
            pools
                .iter()
                .filter_map(|it| Some((it.meta, it.fault(Some(pod))?))),
        );
        let obstacles = listed(
            faults
                .iter()
                .map(|(meta, it)| format!("{meta} {}", it.words)),
        );
        let unread = self.unread_of_karpenter(ApiKind::NODE_POOL);
        let by_event = said.first().and_then(|it| self.supply_as_said(it, &pools));
        let own = pools.iter().find(|it| {
            leaving.is_some_and(|host| host.label(NODE_POOL_LABEL) == Some(&it.meta.name))
        });
        let is_open = |pool: &&Pool<'_>| {
            pool.own.is_ready == Some(true)
                && pool.fault(Some(pod)).is_none()
                && leaving.is_none_or(|host| pool.limit_for(host).is_none())
        };
        let coming = listed(pools.iter().flat_map(|it| it.starting()));
        let refused = |words| Supply::new(Outlook::Refused, words);
        let supply = match (by_event, own.filter(is_open), faults.first()) {
            (Some(supply), ..) => supply,
            (_, Some(pool), _) => {
                Supply::new(Outlook::Open, format!("Karpenter's {} can grow", pool.meta))
            }
            _ if unread.is_some() => Supply::new(
                Outlook::Unsure,
                "nothing shows whether Karpenter adds a node".to_owned(),
            ),
            _ if self.node_scaling.pools.is_empty() => {
                refused("Karpenter has no NodePool".to_owned())
            }
            _ if pools.is_empty() => refused(format!(
                "Karpenter adds no node, as the taints, the labels or the fixed size of {} rule it out",
                listed(self.pools().map(|it| it.meta))
            )),
            _ if !coming.is_empty() && leaving.is_none() => Supply::new(
                Outlook::Unsure,
                format!("Karpenter is starting {coming}, and nothing shows whether for this pod"),
            )
            .help("ask again once that node is there"),
            (.., Some((_, first))) if faults.len() == pools.len() => {
                refused(format!("Karpenter adds no node, as {obstacles}")).help(&first.help)
            }
            _ => Supply::new(
                Outlook::Unsure,
                format!(
                    "nothing shows whether Karpenter adds a node in {}",
                    listed(
                        pools
                            .iter()
                            .filter(|it| it.fault(Some(pod)).is_none())
                            .map(|it| it.meta)
                    )
                ),
            ),
        };
        supply.lacking(unread)
    }

    /// `None` if the event is out of date.
    fn supply_as_said(&self, event: &Event, pools: &[Pool<'_>]) -> Option<Supply> {
        let quote = event.quoted();
        let refused = Supply::new(
            Outlook::Refused,
            format!("Karpenter adds no node ({quote})"),
        );
        Some(match event.scale_up.as_ref()? {
            ScaleUp::Started(names) => {
                let mut claims = self.node_scaling.claims.iter();
                let unread = self.unread_of_karpenter(ApiKind::NODE_CLAIM);
                let claim = match claims.find(|(meta, _)| names.contains(&meta.name)) {
                    Some((meta, claim)) => starting(meta, claim)?,
                    None if unread.is_some() && self.is_recent(event) => {
                        format!("a node ({quote})")
                    }
                    None => return None,
                };
                Supply::new(Outlook::Coming, format!("Karpenter is starting {claim} for it"))
                    .help("wait for the node; Karpenter gives up on one that has not joined in 15 minutes")
                    .lacking(unread)
            }
            ScaleUp::Refused(NoScaleUp::Limit) => {
                // The limit binds before it is reached, by as much as the smallest node that would do.
                let limits = pools
                    .iter()
                    .flat_map(|pool| pool.usage().map(move |it| (pool.meta, it)));
                let share = |&(_, (_, used, limit, _)): &(_, (_, i128, i128, _))| {
                    used.saturating_add(1).saturating_mul(1000) / limit.max(1)
                };
                match limits.max_by_key(share) {
                    Some((pool, (resource, .., usage))) => Supply {
                        words: format!("{}: {pool} has {usage}", refused.words),
                        ..refused.help(format!("raise spec.limits.{resource} of {pool}"))
                    },
                    None => refused.help("raise spec.limits of the NodePool that suits this pod"),
                }
            }
            ScaleUp::Refused(_) => refused.help(
                "give a NodePool what Karpenter names; change the pod's requests, selector or \
                 tolerations only if it does not need them",
            ),
        })
    }
}
