//! The hidden `lab operator`: the Shard controller's steps, put together with the faults that the
//! tests of `prove --operator` must find.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use super::controller::{Controller, LABEL, MOST_PODS, Shard, Status, short_name};
use crate::analysis::decode::Node;
use crate::analysis::model::Resource;
use crate::cluster::{self, ApiError, Connection};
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
    ResetsOnATimer,
    /// As a timer does that fires just while the count is zero.
    ResetsOnce,
    CountsReadyLate,
    OnlyOnChange,
    NeverReplaces,
    ReplacesPods,
    BlocksEviction,
    WorkersStay,
    WorkersGrowOnly,
    /// Sound: each replica has two workers, which the selector leaves out.
    Workers,
    /// Sound: one more pod belongs to no replica.
    Coordinator,
    /// Sound: its status lags.
    Late,
    /// Sound: its pods request no CPU.
    NoRequests,
    /// Sound: it removes no pod before that has agreed, through the API server.
    AsksItsPod,
    /// Sound: the same, at the pod's own address.
    CallsItsPod,
    /// Sound: it adds a pod only once all the others are ready.
    OneAtATime,
    /// Sound: its replicas are something else.
    NoPods,
}

/// The count that a faulty controller falls back to.
const OWN_COUNT: usize = 2;
const LAG: Duration = Duration::from_secs(4);
const TIMER: Duration = Duration::from_secs(8);
const POD_PORT: u16 = 7654;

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
    let fault = Fault::deserialize(json!(short_name(&group))).ok();
    let controller = Controller::new(&connection, &group);
    let mut faulty = fault.map(|fault| Faulty {
        fault,
        connection: &connection,
        controller: &controller,
        known: HashMap::new(),
        last_reset: Instant::now(),
        has_reset: false,
    });
    loop {
        for shard in controller.shards() {
            // One that fails is tried again in the next round.
            let _ = match &mut faulty {
                Some(faulty) => faulty.reconcile(&shard).await,
                None => controller.reconcile(&shard).await,
            };
        }
        controller.next_change().await;
    }
}

struct Faulty<'a> {
    fault: Fault,
    connection: &'a Connection,
    controller: &'a Controller,
    /// The count at which this process last reconciled each Shard, by its UID.
    known: HashMap<String, usize>,
    last_reset: Instant,
    has_reset: bool,
}

fn is_ready(pod: &Arc<Value>) -> bool {
    Stage::of(pod) == Some(Stage::Ready)
}

impl Faulty<'_> {
    async fn reconcile(&mut self, shard: &Shard) -> Result<(), ApiError> {
        let (desired, known) = (
            shard.spec.replicas,
            self.known.get(&shard.metadata.uid).copied(),
        );
        let overwritten = match self.fault {
            Fault::DropsZero if desired == 0 => None,
            Fault::Reverts => Some(OWN_COUNT),
            Fault::ResetsOnStart if known.is_none() => Some(OWN_COUNT),
            Fault::ResetsOnATimer if self.last_reset.elapsed() > TIMER && known.is_some() => {
                self.last_reset = Instant::now();
                Some(OWN_COUNT)
            }
            Fault::ResetsOnce if desired == 0 && !self.has_reset => {
                self.has_reset = true;
                Some(OWN_COUNT)
            }
            _ => Some(desired),
        };
        if overwritten == Some(desired) {
            self.keep_pods(shard, known).await?;
            self.keep_other_pods(shard).await?;
            if self.fault == Fault::BlocksEviction && known.is_none() {
                self.protect(shard).await;
            }
            self.write_status(shard).await?;
        } else {
            let patch = json!({"spec": {"replicas": overwritten}});
            self.connection
                .patch(&self.controller.address(shard), &patch)
                .await?;
        }
        self.known.insert(shard.metadata.uid.clone(), desired);
        Ok(())
    }

    async fn keep_pods(&self, shard: &Shard, known: Option<usize>) -> Result<(), ApiError> {
        let (desired, pods) = (shard.spec.replicas, self.controller.pods_of(shard));
        let is_news = known.is_some_and(|it| it != desired) || pods.is_empty();
        let count = match self.fault {
            Fault::ThreePods | Fault::CountsPods => desired.saturating_mul(3),
            Fault::Echo => OWN_COUNT,
            Fault::GrowOnly if desired > 0 => desired.max(pods.len()),
            Fault::StuckAtZero if pods.is_empty() && known.is_some() => 0,
            Fault::OneAtATime => desired.min(pods.len() + usize::from(pods.iter().all(is_ready))),
            Fault::NoPods => 0,
            Fault::OnlyOnChange if !is_news => return Ok(()),
            Fault::NeverReplaces if known == Some(desired) => return Ok(()),
            Fault::AsksItsPod | Fault::CallsItsPod if desired < pods.len() => {
                return self
                    .ask(shard, pods.last().map_or(&Value::Null, |it| it))
                    .await;
            }
            _ => desired,
        };
        let (label, fault) = (shard.identity(), self.fault);
        let name = |n| match fault {
            Fault::ReplacesPods => format!("{label}-{n}-of-{count}"),
            _ => format!("{label}-{n}"),
        };
        let edit = |pod: &mut Value| match (fault, pod.pointer_mut("/spec/containers/0")) {
            (Fault::NoRequests, Some(main)) => main["resources"] = json!({}),
            (Fault::CallsItsPod, Some(main)) => {
                main["ports"] = json!([{"containerPort": POD_PORT}])
            }
            _ => {}
        };
        let names = (0..count.min(MOST_PODS)).map(name).collect();
        self.controller
            .keep_labelled(shard, &label, names, edit)
            .await
    }

    async fn protect(&self, shard: &Shard) {
        let (namespace, label) = (&shard.metadata.namespace, shard.identity());
        let spec = json!({"maxUnavailable": 0, "selector": {"matchLabels": {LABEL: label}}});
        let pdbs = format!("/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets");
        // After a restart it is there already.
        let _ = self
            .connection
            .create(&pdbs, &json!({"metadata": {"name": label}, "spec": spec}))
            .await;
    }

    /// No pod runs, so none agrees.
    async fn ask(&self, shard: &Shard, pod: &Value) -> Result<(), ApiError> {
        if self.fault == Fault::CallsItsPod {
            let _ = TcpStream::connect((pod.string_at(&["status", "podIP"]), POD_PORT)).await;
            return Ok(());
        }
        let (namespace, name) = (
            &shard.metadata.namespace,
            pod.text_at(&["metadata", "name"]),
        );
        let address = cluster::path(&Resource::pods(), Some(namespace), name);
        self.connection
            .get(&format!("{address}/proxy/may-it-go"))
            .await
            .map(|_: Value| ())
    }

    async fn keep_other_pods(&self, shard: &Shard) -> Result<(), ApiError> {
        let (label, workers) = (
            shard.identity() + "-other",
            shard.spec.replicas.saturating_mul(2),
        );
        let present = self.controller.labelled(shard, &label).len();
        let count = match self.fault {
            Fault::Workers => workers,
            Fault::Coordinator => 1,
            Fault::WorkersGrowOnly => workers.max(present),
            Fault::WorkersStay => match present {
                0 => workers,
                // An evicted one comes back.
                present => present.next_multiple_of(2),
            },
            _ => return Ok(()),
        };
        let names = (0..count.min(MOST_PODS))
            .map(|n| format!("{label}-{n}"))
            .collect();
        self.controller
            .keep_labelled(shard, &label, names, |_| {})
            .await
    }

    async fn write_status(&self, shard: &Shard) -> Result<(), ApiError> {
        let pods = self.controller.pods_of(shard);
        let replicas = match self.fault {
            Fault::ThreePods => pods.len() / 3,
            Fault::CountsReady | Fault::CountsReadyLate => {
                pods.iter().filter(|pod| is_ready(pod)).count()
            }
            Fault::Echo | Fault::NoPods | Fault::NeverReplaces => shard.spec.replicas,
            _ => pods.len(),
        };
        let selector = match self.fault {
            Fault::NoSelector => String::new(),
            Fault::WrongSelector => format!("{LABEL}=nothing"),
            Fault::PrintedMap => format!("map[{LABEL}:a]"),
            Fault::SharedSelector => LABEL.to_owned(),
            _ => shard.selector(),
        };
        let status = Status { replicas, selector };
        if !matches!(self.fault, Fault::Late | Fault::CountsReadyLate) {
            return self.controller.write_status(shard, status).await;
        }
        let (connection, address) = (
            self.connection.clone(),
            self.controller.address(shard) + "/status",
        );
        tokio::spawn(async move {
            tokio::time::sleep(LAG).await;
            connection.patch(&address, &json!({"status": status})).await
        });
        Ok(())
    }
}
