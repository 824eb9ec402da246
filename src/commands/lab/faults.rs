//! The hidden `lab operator`: the Shard controller's steps, put together with the faults that the
//! tests of `prove --operator` must find.

use std::collections::HashSet;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::controller::{Controller, LABEL, Shard, Status};
use crate::cluster::{ApiError, Connection};
use crate::sandbox::pods::Stage;
use crate::sandbox::{Error, Needed};

/// The first label of a Shard's group names it, as in `grow-only.example.com`.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Fault {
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

/// The count that a faulty controller falls back to.
const OWN_COUNT: usize = 2;

/// Runs a controller for each group that has Shards, until the process is killed.
pub(crate) async fn operate(kubeconfig: &Path) -> Result<(), Error> {
    let connection = Connection::to_sandbox(kubeconfig).await?;
    let served = connection.discovery().await.needed_to("list its types")?;
    let kinds = served.resources.into_iter().map(|resource| resource.kind);
    let shards = kinds.filter(|kind| kind.kind == "Shard");
    let _running = JoinSet::from_iter(shards.map(|kind| run(connection.clone(), kind.group)));
    std::future::pending().await
}

async fn run(connection: Connection, group: String) {
    let fault = Fault::deserialize(json!(group.split('.').next())).ok();
    let (controller, mut known) = (Controller::new(&connection, &group), HashSet::new());
    loop {
        for shard in controller.shards().await {
            let is_new = !known.contains(&shard.metadata.uid);
            let reconciled = match fault {
                Some(fault) => reconcile(fault, &connection, &controller, &shard, is_new).await,
                None => controller.reconcile(&shard).await,
            };
            known.extend(reconciled.map(|()| shard.metadata.uid));
        }
        controller.next_change().await;
    }
}

/// `is_new` says that this process has not reconciled the Shard before.
async fn reconcile(
    fault: Fault,
    connection: &Connection,
    controller: &Controller,
    shard: &Shard,
    is_new: bool,
) -> Result<(), ApiError> {
    let desired = shard.spec.replicas;
    let overwritten = match fault {
        Fault::DropsZero if desired == 0 => None,
        Fault::Reverts => Some(OWN_COUNT),
        Fault::ResetsOnStart if is_new => Some(OWN_COUNT),
        _ => Some(desired),
    };
    if overwritten != Some(desired) {
        let (address, count) = (controller.address(shard), json!({"replicas": overwritten}));
        return (connection.patch(&address, &json!({"spec": count})).await).map(drop);
    }

    let is_ready = |pod: &Value| Stage::of(pod) == Some(Stage::Ready);
    let pods = controller.pods_of(shard).await?;
    let count = match fault {
        Fault::ThreePods | Fault::CountsPods => desired.saturating_mul(3),
        Fault::Echo => OWN_COUNT,
        Fault::GrowOnly if desired > 0 => desired.max(pods.len()),
        Fault::StuckAtZero if pods.is_empty() && !is_new => 0,
        Fault::OneAtATime => desired.min(pods.len() + usize::from(pods.iter().all(is_ready))),
        Fault::NoPods => 0,
        _ => desired,
    };
    controller.keep_pods(shard, count).await?;

    let pods = controller.pods_of(shard).await?;
    let replicas = match fault {
        Fault::ThreePods => pods.len() / 3,
        Fault::CountsReady => pods.iter().filter(|pod| is_ready(pod)).count(),
        Fault::Echo | Fault::NoPods => desired,
        _ => pods.len(),
    };
    let selector = match fault {
        Fault::NoSelector => String::new(),
        Fault::WrongSelector => format!("{LABEL}=nothing"),
        Fault::PrintedMap => format!("map[{LABEL}:a]"),
        Fault::SharedSelector => LABEL.to_owned(),
        _ => shard.selector(),
    };
    let status = Status { replicas, selector };
    controller.write_status(shard, status).await
}
