//! What keeps the cluster autoscaler from removing a node. It leaves no reason in the API, and so
//! its default rules are applied here.

use super::{Keep, Removal, keep, of_pods, pins};
use crate::analysis::context::Context;
use crate::analysis::drain::{Drain, Passage};
use crate::analysis::model::{
    Ask, DELAY_DELETION, NodeAutoscaler, SAFE_TO_EVICT, SAFE_VOLUMES, SCALE_DOWN_DISABLED,
    SafeToEvict, listed, resource_title,
};
use crate::analysis::pdb::PdbPods;
use crate::analysis::placement::Host;

const GPU: &str = "nvidia.com/gpu";

fn homeless(drain: &Drain<'_>) -> Option<Keep> {
    let sure = drain
        .short
        .iter()
        .filter(|it| it.is_certain && it.lacks_room());
    let names = listed(sure.map(|it| &it.workload));
    (!names.is_empty()).then(|| keep(format!("the pods of {names} fit on no other node")))
}

impl<'a> Context<'a> {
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

    pub(super) fn removal_from_group(&self, drain: &Drain<'a>, host: &Host<'a>) -> Removal {
        let (by, status) = (NodeAutoscaler::ClusterAutoscaler, self.scaler_status());
        let is_under_way = host.info.has_taint("ToBeDeletedByClusterAutoscaler");
        let is_meant = |key: &str| {
            key == SCALE_DOWN_DISABLED || is_under_way && key.starts_with(DELAY_DELETION)
        };
        let mut keeps = Vec::from_iter(pins(host, is_meant));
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
        let otherwise = if is_under_way {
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
            is_under_way,
            not_checked: status.err().into_iter().collect(),
        }
    }
}
