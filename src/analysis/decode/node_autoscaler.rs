//! Karpenter's NodePools and NodeClaims, and the status and the events of either node autoscaler.

use serde::Deserialize;

use super::capacity::taints;
use super::pod_spec::amounts;
use super::scheduling::given;
use super::{Node, meta, share};
use crate::analysis::model::{
    Activity, Amount, Consolidation, GroupSize, NODE_POOL_LABEL, NoScaleUp, NodeAutoscaler,
    NodeBudget, NodeClaim, NodeGroup, NodePool, OddStatus, Progress, Quantity, ScaleUp,
    ScalerStatus, Schedule, Share, masked, one_line, quoted_condition,
};

pub(crate) const LAST_UPDATED: &str = "cluster-autoscaler.kubernetes.io/last-updated";

pub(super) fn quoted<'a>(condition: impl Node<'a>) -> String {
    let head = ["type", "status", "reason"].map(|it| condition.text_at(&[it]).unwrap_or_default());
    quoted_condition(head, &condition.message())
}

fn holds<'a>(condition: impl Node<'a>) -> bool {
    condition.text_at(&["status"]) == Some("True")
}

pub(super) fn pool<'a, N: Node<'a>>(node: N) -> NodePool {
    let (resources, nodes) = (
        node.at(&["status", "resources"]),
        node.count_at(&["status", "nodes"]),
    );
    let mut used = amounts(&[resources]);
    if let Some(count) = nodes.and_then(Quantity::whole) {
        used.set("nodes", Amount::Of(count));
    }
    let ready = node.condition("Ready");
    // Ready only names the conditions that it is made of.
    let parts = ["ValidationSucceeded", "NodeClassReady", "Ready"].into_iter();
    let mut parts = parts.filter_map(|it| node.condition(it).filter(|_| !ready.is_some_and(holds)));
    let unregistered = node.condition("NodeRegistrationHealthy");
    let unregistered = unregistered.filter(|it| it.text_at(&["status"]) == Some("False"));
    let disruption = |key| node.text_at(&["spec", "disruption", key]);
    let budget = |it: N| NodeBudget {
        nodes: match it.get("nodes") {
            None => NodeBudget::default().nodes,
            Some(written) => match written.text().map(str::parse) {
                Some(Ok(count)) => Share::Count(count),
                _ => share(written),
            },
        },
        reasons: it.strings_at(&["reasons"]),
        schedule: given(it, "schedule")
            .zip(given(it, "duration"))
            .map(|(start, duration)| Schedule { start, duration }),
    };
    let template = node.at(&["spec", "template", "spec"]);
    let budgets = node.items_at(&["spec", "disruption", "budgets"]);
    NodePool {
        is_static: node.at(&["spec", "replicas"]).is_some(),
        limits: amounts(&[node.at(&["spec", "limits"])]),
        used: (resources.is_some() || nodes.is_some()).then_some(used),
        labels: meta::labels(node, &["spec", "template", "metadata", "labels"]),
        taints: template.map(taints).unwrap_or_default(),
        is_ready: ready.map(holds),
        fault: parts.find(|it| !holds(*it)).or(unregistered).map(quoted),
        consolidation: match ["consolidateAfter", "consolidationPolicy"].map(disruption) {
            [Some("Never"), _] => Consolidation::Never,
            [_, Some("WhenEmpty")] => Consolidation::WhenEmpty,
            _ => Consolidation::WhenUnderused,
        },
        budgets: budgets.into_iter().map(budget).collect(),
        drain_limit: template.and_then(|it| given(it, "terminationGracePeriod")),
    }
}

pub(super) fn claim<'a, N: Node<'a>>(node: N) -> NodeClaim {
    let steps = ["Launched", "Registered", "Initialized"].map(|it| node.condition(it));
    let has_failed = |it: &N| {
        let is_waiting = matches!(
            it.text_at(&["reason"]),
            None | Some("AwaitingReconciliation")
        );
        !holds(*it) && !is_waiting
    };
    let pool = node.text_at(&["metadata", "labels", NODE_POOL_LABEL]);
    NodeClaim {
        pool: pool.map(str::to_owned),
        node: node.get("status").and_then(|it| given(it, "nodeName")),
        progress: match steps {
            [.., Some(last)] if holds(last) => Progress::Initialized,
            [Some(launch), ..] if has_failed(&launch) => Progress::Failed(quoted(launch)),
            _ => Progress::Starting(steps.into_iter().flatten().find(has_failed).map(quoted)),
        },
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Written {
    autoscaler_status: Option<String>,
    cluster_wide: WrittenGroup,
    node_groups: Option<Vec<WrittenGroup>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WrittenGroup {
    name: String,
    health: Health,
    scale_up: Growth,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Health {
    status: String,
    cloud_provider_target: u32,
    min_size: u32,
    max_size: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Growth {
    status: String,
    backoff_info: Backoff,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Backoff {
    error_code: String,
    error_message: String,
}

impl From<WrittenGroup> for NodeGroup {
    fn from(written: WrittenGroup) -> Self {
        let (health, backoff) = (written.health, written.scale_up.backoff_info);
        let error = format!("{}: {}", backoff.error_code, backoff.error_message);
        Self {
            name: written.name,
            size: health.max_size.map(|most| GroupSize {
                least: health.min_size.into(),
                target: health.cloud_provider_target.into(),
                most: most.into(),
            }),
            activity: match (&*written.scale_up.status, &*health.status) {
                ("InProgress", _) => Activity::Growing,
                ("Backoff", _) => {
                    Activity::Backoff(one_line(&masked(error.trim_matches([':', ' ']))))
                }
                ("Unhealthy", _) | (_, "Unhealthy") => Activity::Unhealthy,
                _ => Activity::Idle,
            },
        }
    }
}

pub(super) fn status<'a>(map: impl Node<'a>) -> Result<ScalerStatus, OddStatus> {
    let text = map.text_at(&["data", "status"]).ok_or(OddStatus::Empty)?;
    let written: Written = serde_saphyr::from_str(text).map_err(|_| OddStatus::OtherForm)?;
    let own = written.autoscaler_status.ok_or(OddStatus::OtherForm)?;
    // Go writes "2026-01-05 03:00:09.33 +0000 UTC".
    let stamp = map.text_at(&["metadata", "annotations", LAST_UPDATED]);
    let updated = match Vec::from_iter(stamp.unwrap_or_default().split(' '))[..] {
        [date, time, offset, ..] => format!("{date}T{time}{offset}").parse().ok(),
        _ => None,
    };
    let groups = written.node_groups.into_iter().flatten();
    Ok(ScalerStatus {
        updated,
        is_initializing: own == "Initializing",
        is_unhealthy: written.cluster_wide.health.status == "Unhealthy",
        is_scaling_up: written.cluster_wide.scale_up.status == "InProgress",
        groups: groups.map(NodeGroup::from).collect(),
    })
}

/// Who wrote an event. A Karpenter that a cloud runs has a longer name, and its failure to place a
/// pod has the scheduler's reason.
pub(super) fn author(component: &str, reason: &str, message: &str) -> Option<NodeAutoscaler> {
    let mut all = NodeAutoscaler::ALL.into_iter();
    all.find(|it| component.contains(it.component()))
        .or(match reason {
            "NotTriggerScaleUp" | "TriggeredScaleUp" => Some(NodeAutoscaler::ClusterAutoscaler),
            "FailedScheduling" if message.starts_with("Failed to schedule pod") => {
                Some(NodeAutoscaler::Karpenter)
            }
            _ => None,
        })
}

/// Of an event that a node autoscaler wrote.
pub(super) fn scale_up(reason: &str, message: &str) -> Option<ScaleUp> {
    let names_after = |mark: &str| {
        let names = message.split(mark).skip(1);
        let names = names.filter_map(|rest| rest.split([' ', ',']).next());
        ScaleUp::Started(names.map(str::to_owned).collect())
    };
    let says = |phrases: &[&str]| phrases.iter().any(|it| message.contains(it));
    Some(match reason {
        // "pod triggered scale-up: [{small 0->3 (max: 3)}]"
        "TriggeredScaleUp" => names_after("{"),
        "Nominated" => names_after("nodeclaim/"),
        "NotTriggerScaleUp" | "FailedScheduling" => ScaleUp::Refused(match message.trim_end() {
            _ if says(&[
                "max node group size",
                "limits for nodepool",
                "exhausted for nodepool",
            ]) =>
            {
                NoScaleUp::Limit
            }
            _ if says(&[
                "max cluster ",
                "max total nodes",
                "exceeded quota",
                "node count limit",
            ]) =>
            {
                NoScaleUp::ClusterLimit
            }
            _ if says(&["in backoff", "not ready for scale-up", "execution failed"]) => {
                NoScaleUp::Backoff
            }
            bare if bare.ends_with("scale-up:") => NoScaleUp::NoGroups,
            _ => NoScaleUp::Unfit,
        }),
        _ => return None,
    })
}
