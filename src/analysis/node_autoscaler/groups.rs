//! Whether the cluster autoscaler adds a node, by its events and the node groups in its status.

use super::{Outlook, Supply};
use crate::analysis::context::Context;
use crate::analysis::model::{
    Activity, ApiKind, CLUSTER_AUTOSCALER_STATUS, Event, Filter, NoScaleUp, NodeGroup, NotChecked,
    Pod, ScaleUp, ScalerStatus, listed, span,
};

const NAME: &str = "the cluster autoscaler";
/// It writes its status every ten seconds.
const STALE: i64 = 300;
/// It passes over the pods below this priority.
const EXPENDABLE: i64 = -10;
/// For so many seconds it waits for a new node.
const PROVISIONING: i64 = 900;

/// "the node group a is at its maximum of 3", if it cannot grow.
fn obstacle(group: &NodeGroup) -> Option<String> {
    let state = match (&group.activity, group.size) {
        (Activity::Backoff(error), _) if error.is_empty() => "in back-off".to_owned(),
        (Activity::Backoff(error), _) => format!("in back-off ({error})"),
        (Activity::Unhealthy, _) => "unhealthy".to_owned(),
        (_, Some(size)) if group.is_full() => format!("at its maximum of {}", size.most),
        _ => return None,
    };
    Some(format!("the node group {} is {state}", group.name))
}

fn raise(full: &[&NodeGroup]) -> String {
    match full {
        [] => "raise the maximum size of the node group that suits this pod".to_owned(),
        [only] => format!("raise the maximum size of the node group {}", only.name),
        _ => format!(
            "raise the maximum size of the node group that suits this pod, among {}",
            listed(full.iter().map(|it| &it.name))
        ),
    }
}

fn mend(failing: &[&NodeGroup]) -> String {
    let groups = match failing {
        [] => "the node group".to_owned(),
        _ => format!(
            "the node group {}",
            listed(failing.iter().map(|it| &it.name))
        ),
    };
    format!(
        "see why the cloud gives {groups} no node that joins, such as a quota or a lack of capacity; \
         {NAME} tries again after 5 to 30 minutes"
    )
}

/// The node groups, by what they can do now.
#[derive(Default)]
struct Groups<'a> {
    all: &'a [NodeGroup],
    growing: Vec<&'a NodeGroup>,
    failing: Vec<&'a NodeGroup>,
    full: Vec<&'a NodeGroup>,
}

impl<'a> Groups<'a> {
    fn of(status: &'a ScalerStatus) -> Self {
        let mut groups = Self {
            all: &status.groups,
            ..Self::default()
        };
        for group in &status.groups {
            match group.activity {
                Activity::Growing => groups.growing.push(group),
                Activity::Backoff(_) | Activity::Unhealthy => groups.failing.push(group),
                Activity::Idle if group.is_full() => groups.full.push(group),
                Activity::Idle => {}
            }
        }
        groups
    }

    fn obstacles(&self) -> String {
        listed(
            self.failing
                .iter()
                .chain(&self.full)
                .filter_map(|it| obstacle(it)),
        )
    }

    fn help(&self) -> String {
        match self.failing.is_empty() {
            true => raise(&self.full),
            false => mend(&self.failing),
        }
    }

    fn adding(&self) -> String {
        match listed(self.growing.iter().map(|it| &it.name)) {
            none if none.is_empty() => format!("{NAME} is adding nodes"),
            names => format!("{NAME} is adding nodes to the node group {names}"),
        }
    }

    /// By the status alone.
    fn supply(&self) -> Supply {
        let blocked = self.failing.len() + self.full.len();
        match self.all.len() {
            0 => Supply::new(
                Outlook::Unsure,
                format!("the status of {NAME} names no node group"),
            ),
            _ if blocked == 0 => Supply::new(
                Outlook::Open,
                format!("{NAME} has node groups that can grow"),
            ),
            all if blocked == all => {
                let words = format!("{NAME} can add no node, as {}", self.obstacles());
                Supply::new(Outlook::Refused, words).help(self.help())
            }
            _ => {
                let words = format!("{NAME} may add a node, though {}", self.obstacles());
                Supply::new(Outlook::Unsure, words)
            }
        }
    }

    /// With an event in which it gives its reason.
    fn refusal(&self, event: &Event, reason: NoScaleUp) -> Supply {
        let quote = format!("{NAME} adds no node ({})", event.quoted());
        let refused =
            |groups: &[&NodeGroup]| match listed(groups.iter().filter_map(|it| obstacle(it))) {
                none if none.is_empty() => Supply::new(Outlook::Refused, quote.clone()),
                obstacles => Supply::new(Outlook::Refused, format!("{quote}: {obstacles}")),
            };
        match reason {
            NoScaleUp::Limit if self.full.is_empty() && !self.all.is_empty() => {
                let words = format!("{quote}, but no node group is at its maximum any more");
                Supply::new(Outlook::Unsure, words).help("ask again in a minute")
            }
            NoScaleUp::Limit => Supply { is_at_maximum: true, ..refused(&self.full).help(raise(&self.full)) },
            NoScaleUp::Backoff => refused(&self.failing).help(mend(&self.failing)),
            NoScaleUp::ClusterLimit => refused(&[]).help(format!(
                "raise the limit that {NAME} names for the whole cluster (--max-nodes-total, \
                 --cores-total, --memory-total or a CapacityQuota)"
            )),
            NoScaleUp::NoGroups => refused(&[]).help(format!(
                "give {NAME} a node group: it has found none, by --nodes or by auto-discovery"
            )),
            NoScaleUp::Unfit => refused(&[]).help(
                "add a node group whose nodes would take this pod, as none of the present ones would; \
                 change the pod's requests, selector or tolerations only if it does not need them",
            ),
        }
    }
}

impl<'a> Context<'a> {
    pub(super) fn scaler_status(&self) -> Result<&'a ScalerStatus, NotChecked> {
        let (namespace, name) = CLUSTER_AUTOSCALER_STATUS;
        let (kind, filter) = (
            ApiKind::CONFIG_MAP.group_kind(),
            Filter::Name(name.to_owned()),
        );
        let read = self
            .cluster()
            .map(|it| it.covers(&kind, Some(namespace), Some(&filter)));
        let reason = match (self.node_scaling.status, read) {
            (Some(Ok(status)), _) => return Ok(status),
            (Some(Err(odd)), _) => odd.to_string(),
            (None, Some(Err(unread))) => unread.to_string(),
            (None, Some(Ok(()))) => "there is none; flags can move it or turn it off".to_owned(),
            (None, None) => "it is not in the dump".to_owned(),
        };
        Err(NotChecked::new(
            format!("the ConfigMap {namespace}/{name}"),
            reason,
        ))
    }

    /// Why it does nothing at all, if so.
    pub(super) fn standstill_of(&self, status: &ScalerStatus) -> Option<Supply> {
        let silence = self.seconds_since(status.updated).filter(|&it| it > STALE);
        let (outlook, words, help) = match silence {
            Some(seconds) => (
                Outlook::Unsure,
                format!("has not written its status for {}", span(seconds)),
                format!("see that {NAME} runs"),
            ),
            None if status.is_unhealthy => (
                Outlook::Refused,
                "finds too many nodes not ready, and does nothing".to_owned(),
                "bring back or delete the nodes that are not ready".to_owned(),
            ),
            None if status.is_initializing => (
                Outlook::Unsure,
                "is still starting".to_owned(),
                "ask again in a minute; if it lasts, see its log".to_owned(),
            ),
            None => return None,
        };
        Some(Supply::new(outlook, format!("{NAME} {words}")).help(help))
    }

    /// `said` are its events on the pod, the latest first.
    pub(super) fn supply_by_groups(&self, pod: &Pod, said: &[&Event]) -> Supply {
        let status = self.scaler_status();
        let groups = status.as_ref().map(|it| Groups::of(it)).unwrap_or_default();
        let is_growing =
            status.as_ref().is_ok_and(|it| it.is_scaling_up) || !groups.growing.is_empty();
        // It goes on refusing a pod while the node for it starts.
        let started = said.iter().find(|event| {
            let Some(ScaleUp::Started(names)) = &event.scale_up else {
                return false;
            };
            let age = self.seconds_since(event.last);
            match groups.growing.as_slice() {
                [] if status.is_ok() => is_growing || age.is_some_and(|it| it < 30),
                [] => std::ptr::eq(**event, said[0]) && age.is_none_or(|it| it < PROVISIONING),
                growing => growing.iter().any(|it| names.contains(&it.name)),
            }
        });
        let refusal = said.first().and_then(|event| match event.scale_up {
            Some(ScaleUp::Refused(reason)) => Some((*event, reason)),
            _ => None,
        });
        let priority = pod.spec.scheduling.priority.filter(|&it| it < EXPENDABLE);
        let delay = pod.unplaced().and_then(|it| it.scale_up_delay.as_ref());
        let standstill = status.as_ref().ok().and_then(|it| self.standstill_of(it));
        let coming = |words| Supply::new(Outlook::Coming, words).help("wait for the node");
        let supply = match (standstill, started, refusal, priority) {
            (Some(standstill), ..) => standstill,
            (_, Some(event), ..) => coming(format!("{} ({})", groups.adding(), event.quoted())),
            (.., Some((_, NoScaleUp::Limit)), _)
                if groups.growing.iter().any(|it| it.is_full()) =>
            {
                let full = Vec::from_iter(groups.growing.iter().copied().filter(|it| it.is_full()));
                let words = format!("{}, which takes that to its maximum", groups.adding());
                coming(words).help(format!(
                    "wait for the nodes; if it is still Pending then, {}",
                    raise(&full)
                ))
            }
            (.., Some((event, reason)), _) => groups.refusal(event, reason),
            (.., Some(priority)) => {
                let words = format!(
                    "{NAME} adds no node for a pod of priority {priority}, which is below {EXPENDABLE}"
                );
                Supply::new(Outlook::Refused, words)
                    .help("give it a higher priority class, if a node should be added for it")
            }
            _ if is_growing && pod.node.is_none() => {
                let words = format!(
                    "{}, and nothing shows whether for this pod",
                    groups.adding()
                );
                Supply::new(Outlook::Unsure, words).help("ask again once those nodes are there")
            }
            _ if status.is_err() => Supply::new(
                Outlook::Unsure,
                format!("nothing shows whether {NAME} adds a node"),
            ),
            _ => match (groups.supply(), delay) {
                (supply, Some(delay)) if supply.outlook != Outlook::Refused => {
                    let words = format!("its annotation has {NAME} wait until it is {delay} old");
                    Supply::new(Outlook::Unsure, words).help("wait, or shorten pod-scale-up-delay")
                }
                (supply, _) => supply,
            },
        };
        supply.lacking(status.err())
    }
}
