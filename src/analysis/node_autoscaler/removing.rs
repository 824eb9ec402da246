//! What keeps a node autoscaler from removing a node. Karpenter says so in events. The cluster
//! autoscaler does not, and so its default rules are applied here.

use std::collections::HashSet;

use jiff::SignedDuration;
use serde::Serialize;

use super::Pool;
use crate::analysis::context::Context;
use crate::analysis::drain::{Drain, Passage};
use crate::analysis::model::{
    ApiKind, Ask, Consolidation, DO_NOT_DISRUPT, Event, NODE_POOL_LABEL, NodeAutoscaler,
    NodeBudget, NotChecked, SAFE_TO_EVICT, SAFE_VOLUMES, SafeToEvict, counted, listed,
    resource_title, sentence, size,
};
use crate::analysis::pdb::PdbPods;
use crate::analysis::placement::Host;

const GPU: &str = "nvidia.com/gpu";

/// One thing that keeps a node.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Keep {
    pub(crate) reason: String,
    /// `None` where that is as it should be.
    pub(crate) help: Option<String>,
}

/// How one node autoscaler stands to one node.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Removal {
    #[serde(rename = "nodeAutoscaler")]
    pub(crate) by: NodeAutoscaler,
    #[serde(rename = "keptBy")]
    pub(crate) keeps: Vec<Keep>,
    /// What it does or will do, as a clause, where nothing keeps the node.
    #[serde(skip)]
    pub(crate) otherwise: String,
    #[serde(skip)]
    pub(crate) not_checked: Vec<NotChecked>,
}

impl Removal {
    /// A sentence with the first thing that keeps what is called `it`.
    pub(crate) fn words(&self, it: &str) -> String {
        sentence(&match (self.keeps.first(), self.by) {
            (None, _) => self.otherwise.clone(),
            (Some(first), NodeAutoscaler::Karpenter) => {
                format!("Karpenter keeps {it}: {}", first.reason)
            }
            (Some(first), NodeAutoscaler::ClusterAutoscaler) => format!(
                "by its default rules, which flags can change, the cluster autoscaler keeps {it}: {}",
                first.reason
            ),
        })
    }
}

fn keep(reason: String) -> Keep {
    Keep { reason, help: None }
}

impl Keep {
    fn help(self, help: impl Into<String>) -> Self {
        let help = Some(help.into());
        Self { help, ..self }
    }
}

/// Says once what holds for several pods of one workload.
fn of_pods<'a>(drain: &Drain<'a>, rule: impl Fn(&Passage<'a>) -> Option<Keep>) -> Vec<Keep> {
    let mut seen = HashSet::new();
    let pods = drain
        .pods
        .iter()
        .filter(|it| it.pod.is_active() && !it.pod.is_mirror);
    let keeps = pods.filter_map(|it| rule(it).filter(|_| seen.insert(&it.workload)));
    keeps.collect()
}

fn by_pdb(passage: &Passage<'_>) -> Option<Keep> {
    let pdbs = listed(passage.pdbs.iter().map(|it| it.pdb.meta.subject()));
    let reason = format!("{pdbs} allows no eviction of {}", passage.pod.meta);
    passage.is_refused_by_pdb.then(|| keep(reason))
}

fn pins<'h>(host: &'h Host<'_>, is_meant: impl Fn(&str) -> bool) -> impl Iterator<Item = Keep> {
    host.info
        .pins
        .iter()
        .filter(move |it| is_meant(it))
        .map(|key| {
            keep(format!("the node has the annotation {key}")).help(format!(
                "take {key} off the node, if whoever set it no longer needs the node"
            ))
        })
}

fn homeless(drain: &Drain<'_>) -> Option<Keep> {
    let sure = drain
        .short
        .iter()
        .filter(|it| it.is_certain && it.lacks_room());
    let names = listed(sure.map(|it| &it.workload));
    (!names.is_empty()).then(|| keep(format!("the pods of {names} fit on no other node")))
}

impl NodeBudget {
    /// "0 nodes for Underutilized, for 8h from 0 9 * * 1-5".
    pub(crate) fn words(&self) -> String {
        let nodes = self.nodes.written().unwrap_or("unreadable".to_owned());
        let reasons = match listed(&self.reasons) {
            none if none.is_empty() => none,
            reasons => format!(" for {reasons}"),
        };
        let schedule = self.schedule.iter();
        let schedule = schedule.map(|(start, span)| format!(", for {span} from \"{start}\" UTC"));
        format!("nodes: {nodes}{reasons}{}", String::from_iter(schedule))
    }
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
        let reason = if is_empty { "Empty" } else { "Underutilized" };
        let is_out = |it: &&Host<'_>| it.info.unready.is_some() || it.meta.deleting;
        let (all, out) = (
            size(self.hosts().count()),
            size(self.hosts().filter(is_out).count()),
        );
        let default = own.budgets.is_empty().then(NodeBudget::default);
        let budgets = own.budgets.iter().chain(&default);
        let budgets =
            budgets.filter(|it| it.reasons.is_empty() || it.reasons.iter().any(|it| it == reason));
        let spent = budgets.filter_map(|budget| {
            let (allowed, words) = (budget.nodes.of(all.max(1)).unwrap_or(0), budget.words());
            let when = if budget.schedule.is_some() { " while it holds" } else { "" };
            let head = format!("the budget of {meta} ({words})");
            match allowed {
                0 => Some(
                    keep(format!("{head} allows no disruption{when}"))
                        .help(format!("raise that budget in spec.disruption.budgets of {meta}, unless it is meant so")),
                ),
                _ if allowed <= out => Some(
                    keep(format!("{head} is used up{when} by {} not ready or being deleted", counted(out, "node")))
                        .help(format!("bring back or delete the nodes of {meta} that are not ready")),
                ),
                _ => None,
            }
        });
        let policy = policy.map(|it| keep(format!("{meta} {it}")));
        policy.into_iter().chain(spent).collect()
    }
}

impl<'a> Context<'a> {
    /// `None` if no node autoscaler has the node in its care.
    pub(crate) fn removal(&'a self, drain: &Drain<'a>) -> Option<Removal> {
        let (host, running) = (drain.host?, &self.node_scaling.running);
        match host.label(NODE_POOL_LABEL) {
            Some(pool) => Some(self.removal_from_pool(drain, host, pool)),
            None => running
                .contains(&NodeAutoscaler::ClusterAutoscaler)
                .then(|| self.removal_from_group(drain, host)),
        }
    }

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

    fn removal_from_pool(&'a self, drain: &Drain<'a>, host: &'a Host<'a>, name: &str) -> Removal {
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
            None if unread.is_some() => {}
            None if self.cluster().is_none() => {}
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
            not_checked: absent.or(unread).into_iter().chain(silence).collect(),
        }
    }

    /// The first of its rules that speaks of a pod decides.
    fn blocks_removal(&self, passage: &Passage<'a>) -> Option<Keep> {
        let (pod, workload) = (passage.pod, &passage.workload);
        let (holds, name) = (pod.holds(), pod.meta.subject());
        let annotate = format!("annotate the pods of {workload} with {SAFE_TO_EVICT}: \"true\"");
        let owner = pod.meta.owner.as_deref();
        let is_replicated = owner.is_some_and(|it| it.kind.is_workload());
        let is_of_the_system = pod.meta.namespace.as_deref() == Some("kube-system");
        let has_no_pdb = passage.pdbs.is_empty() && passage.unread_pdbs.is_none();
        let is_spent = |it: &&PdbPods<'_>| it.pdb.reported.is_none_or(|it| it.allowed < 1);
        Some(match (holds.safe_to_evict, owner) {
            (_, Some(owner)) if passage.is_orphan => {
                keep(format!("{name} belongs to {owner}, which is gone")).help(format!("delete {name}, if it is not needed"))
            }
            (Some(SafeToEvict::Yes), _) => return None,
            _ if pod.is_of_a_daemon_set() => return None,
            (Some(SafeToEvict::OnCompletion), _) => {
                keep(format!("{name} has {SAFE_TO_EVICT}: on-completion, and has not ended"))
            }
            (_, None) => keep(format!("{name} has no controller"))
                .help(format!("run {name} from a Deployment or a Job, or delete it if it is not needed")),
            (_, Some(owner)) if !is_replicated => {
                keep(format!("{name} belongs to {owner}, and only built-in controllers count"))
                    .help(format!("{annotate}, if its operator replaces them"))
            }
            _ if is_of_the_system && has_no_pdb => {
                keep(format!("{name} is a kube-system pod with no PDB, which holds a node in newer releases for its first hour, and in older ones for good"))
                    .help(format!("give {workload} a PDB with maxUnavailable: 1, if it may be moved"))
            }
            (Some(SafeToEvict::No), _) => keep(format!("{name} has {SAFE_TO_EVICT}: \"false\""))
                .help(format!("take that annotation out of the template of {workload}, if it may be moved")),
            _ => match &holds.local_volume {
                Some(volume) => keep(format!("{name} has the local volume {volume}")).help(format!(
                    "name {volume} in the annotation {SAFE_VOLUMES} of the pods of {workload}, if its data may be lost"
                )),
                None => {
                    let spent = passage.pdbs.iter().find(is_spent)?.pdb.meta.subject();
                    keep(format!("{spent} allows no eviction of {}", pod.meta))
                }
            },
        })
    }

    /// Why its default rules keep a node. Nothing else matters while the node is well used.
    fn kept_by_default(&self, drain: &Drain<'a>, host: &Host<'a>) -> Vec<Keep> {
        let share = |resource: &'static str| {
            let offered = host
                .info
                .allocatable
                .of(resource)
                .value()
                .filter(|&it| it > 0)?;
            let pods = drain.pods.iter().filter(|it| it.pod.is_active());
            let taken = pods.filter_map(|it| it.pod.spec.demand(Ask::Request, resource));
            Some((taken.sum::<i128>() * 100 / offered, resource))
        };
        if let Some((percent @ 50.., resource)) = share(GPU).or(share("cpu").max(share("memory"))) {
            let title = resource_title(resource);
            return vec![keep(format!(
                "its pods request {percent}% of its {title}, and only a node below 50% may go"
            ))];
        }
        let mut keeps = of_pods(drain, |it| self.blocks_removal(it));
        keeps.extend(homeless(drain));
        if let Ok(status) = self.scaler_status() {
            let mut sizes = status.groups.iter().map(|it| it.size);
            if !status.groups.is_empty()
                && sizes.all(|it| it.is_some_and(|it| it.target <= it.least))
            {
                let names = listed(status.groups.iter().map(|it| &it.name));
                let reason = format!("each node group is at its minimum size ({names})");
                keeps.push(
                    keep(reason)
                        .help("lower the minimum size of its node group, if that is not needed"),
                );
            }
            let growth = "it is adding nodes, and removes none until 10 minutes after that";
            keeps.extend(status.is_scaling_up.then(|| keep(growth.to_owned())));
        }
        keeps
    }

    fn removal_from_group(&self, drain: &Drain<'a>, host: &Host<'a>) -> Removal {
        let (by, status) = (NodeAutoscaler::ClusterAutoscaler, self.scaler_status());
        let mut keeps = Vec::from_iter(pins(host, |key| key != DO_NOT_DISRUPT));
        let standstill = status.as_ref().ok().and_then(|it| self.standstill_of(it));
        keeps.extend(standstill.map(|it| Keep {
            reason: it.words,
            help: it.help,
        }));
        let failure = self
            .said_by(by, host.meta)
            .next()
            .filter(|it| it.is_warning);
        keeps.extend(failure.map(|it| keep(format!("it says {}", it.quoted()))));
        // Its own taint counts for more than its default rules.
        let otherwise = if host.info.has_taint("ToBeDeletedByClusterAutoscaler") {
            "the cluster autoscaler is removing it"
        } else if host.info.has_taint("DeletionCandidateOfClusterAutoscaler") {
            "the cluster autoscaler has marked it as unneeded, and by default removes it after 10 minutes of that"
        } else {
            keeps.extend(self.kept_by_default(drain, host));
            "none of the cluster autoscaler's default rules keeps it, unless it is in no node group or its group is at its minimum; flags can change those rules"
        };
        Removal {
            by,
            keeps,
            otherwise: otherwise.to_owned(),
            not_checked: status.err().into_iter().collect(),
        }
    }
}
