//! The Shard controller as an operator of its own, with the faults that `prove` has to find.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::controller::{LABEL, Pod, Running, Status};
use crate::cluster::Connection;
use crate::sandbox::{Error, Needed};

/// The first label of a Shard's group names it, as in `grow-only.example.com`.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Fault {
    NoSelector,
    WrongSelector,
    PrintedMap,
    SharedSelector,
    ThreePods,
    CountsReady,
    CountsPods,
    Echo,
    GrowOnly,
    StuckAtZero,
    DropsZero,
    Reverts,
    ResetsOnStart,
    /// Sound: it adds a pod only once all the others are ready.
    OneAtATime,
    /// Sound: its replicas are something else.
    NoPods,
}

/// The count that the controllers which write it take for the right one.
const OWN_COUNT: u64 = 2;

/// Runs a controller for each group that has Shards, until the process is killed.
pub(crate) async fn operate(kubeconfig: &Path) -> Result<(), Error> {
    let connection = Connection::to_sandbox(kubeconfig).await?;
    let served = connection.discovery().await.needed_to("list its types")?;
    let kinds = served.resources.into_iter().map(|resource| resource.kind);
    let groups = kinds.filter(|kind| kind.kind == "Shard").map(|kind| {
        let fault = Fault::deserialize(json!(kind.group.split('.').next())).ok();
        (kind.group, fault)
    });
    let _running = Running::start(&connection, groups);
    std::future::pending().await
}

/// A write to the desired count.
pub(super) fn overwrite(fault: Option<Fault>, desired: u64, is_starting: bool) -> Option<Value> {
    let count = match fault? {
        Fault::DropsZero if desired == 0 => None,
        Fault::Reverts if desired != OWN_COUNT => Some(OWN_COUNT),
        Fault::ResetsOnStart if is_starting && desired != OWN_COUNT => Some(OWN_COUNT),
        _ => return None,
    };
    Some(json!({"spec": {"replicas": count}}))
}

pub(super) fn pods_kept(fault: Option<Fault>, desired: u64, found: &[Pod], is_new: bool) -> u64 {
    let has = found.len() as u64;
    match fault {
        Some(Fault::ThreePods | Fault::CountsPods) => desired.saturating_mul(3),
        Some(Fault::Echo) => OWN_COUNT,
        Some(Fault::GrowOnly) if desired > 0 => desired.max(has),
        Some(Fault::StuckAtZero) if has == 0 && !is_new => 0,
        Some(Fault::OneAtATime) => {
            desired.min(has + u64::from(found.iter().all(|pod| pod.is_ready)))
        }
        Some(Fault::NoPods) => 0,
        _ => desired,
    }
}

pub(super) fn reported(
    fault: Option<Fault>,
    mut status: Status,
    desired: u64,
    found: &[Pod],
) -> Status {
    match fault {
        Some(Fault::NoSelector) => status.selector.clear(),
        Some(Fault::WrongSelector) => status.selector = format!("{LABEL}=nothing"),
        Some(Fault::PrintedMap) => status.selector = format!("map[{LABEL}:a]"),
        Some(Fault::SharedSelector) => status.selector = LABEL.to_owned(),
        Some(Fault::ThreePods) => status.replicas /= 3,
        Some(Fault::CountsReady) => {
            status.replicas = found.iter().filter(|pod| pod.is_ready).count() as u64
        }
        Some(Fault::Echo | Fault::NoPods) => status.replicas = desired,
        _ => {}
    }
    status
}
