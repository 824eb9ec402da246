//! The Shard controller, and an example of a controller's part in `/scale`.
//!
//! 1. It reads `spec.replicas` and never writes it: that field belongs to whoever scales.
//! 2. It writes `status.replicas` from the pods that it finds, zero included.
//! 3. It writes `status.selector` as a string that selects those pods and no others.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::analysis::model::{GroupKind, Listing, Resource};
use crate::cluster::{ApiError, Connection, path};
use crate::sandbox::pods;

#[derive(Deserialize)]
struct Shard {
    metadata: Metadata,
    spec: Spec,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
    namespace: String,
    uid: String,
}

#[derive(Deserialize)]
struct Spec {
    replicas: u64,
}

/// Neither field is left out when empty: a merge patch without a zero would keep the old count.
#[derive(Serialize)]
struct Status {
    replicas: usize,
    selector: String,
}

struct Pod {
    name: String,
    is_running: bool,
}

const LABEL: &str = "shard";
/// A slip of the finger in `--replicas` should not fill the disk.
const MOST_PODS: u64 = 200;
const RETRY_AFTER: Duration = Duration::from_secs(1);
const WATCH_SECONDS: u64 = 300;

/// The controller of one group's Shards.
struct Controller {
    connection: Connection,
    shards: Listing,
    pods: Listing,
}

impl Controller {
    async fn reconcile(&self, shard: &Shard) -> Result<(), ApiError> {
        let Metadata {
            name,
            namespace,
            uid,
        } = &shard.metadata;
        let pod_at = |name: Option<&str>| path(&self.pods.resource, Some(namespace), name);

        // A label value for this Shard alone. Its name would not do: another group may have a
        // Shard of the same name, and a name can be too long for a label.
        let identity = format!("{:.48}-{uid:.5}", name.replace('.', "-"));
        // A selector is the text that `kubectl get -l` takes, not a printed map.
        let selector = format!("{LABEL}={identity}");

        let wanted: Vec<String> = (0..shard.spec.replicas.min(MOST_PODS))
            .map(|index| format!("{identity}-{index}"))
            .collect();
        let found = self.pods_matching(namespace, &selector).await?;
        for pod in found.iter().filter(|pod| !wanted.contains(&pod.name)) {
            self.connection.delete(&pod_at(Some(&pod.name))).await?;
        }
        let owner = json!({
            "apiVersion": self.shards.resource.api_version(), "kind": "Shard",
            "name": name, "uid": uid, "controller": true,
        });
        for name in &wanted {
            let pod = found.iter().find(|pod| pod.name == *name);
            if pod.is_none() {
                let metadata =
                    json!({"name": name, "labels": {LABEL: identity}, "ownerReferences": [owner]});
                self.connection
                    .create(&pod_at(None), &pods::record(metadata))
                    .await?;
            }
            // With no node in the lab, the controller plays the kubelet too.
            if !pod.is_some_and(|pod| pod.is_running) {
                let status = pod_at(Some(name)) + "/status";
                self.connection.patch(&status, &pods::running()).await?;
            }
        }

        // The current count is what exists, not a copy of what was asked for.
        let replicas = self.pods_matching(namespace, &selector).await?.len();
        let status = json!({"status": Status { replicas, selector }});
        // It goes through /status: a plain patch of status is ignored.
        let address = path(&self.shards.resource, Some(namespace), Some(name)) + "/status";
        self.connection.patch(&address, &status).await.map(drop)
    }

    async fn pods_matching(&self, namespace: &str, selector: &str) -> Result<Vec<Pod>, ApiError> {
        let listing = Listing {
            namespace: Some(namespace.to_owned()),
            ..self.pods.clone()
        };
        let query = [("labelSelector", selector)];
        let listed = self.connection.list(&listing, &query, |pod| {
            Some(Pod {
                name: pod["metadata"]["name"].as_str()?.to_owned(),
                is_running: pods::is_running(pod),
            })
        });
        Ok(listed.await?.items)
    }

    /// Reconciles every Shard, and returns the resource versions of the Shards and of the pods
    /// from before it began.
    async fn reconcile_all(&self) -> Result<[String; 2], ApiError> {
        let (shards, pods) = tokio::try_join!(
            self.connection
                .list(&self.shards, &[], |shard| Shard::deserialize(shard).ok()),
            self.connection.list(&self.pods, &[], |_| None::<()>)
        )?;
        // One Shard that fails must not hold up the others.
        let mut outcome = Ok([shards.resource_version, pods.resource_version]);
        for shard in &shards.items {
            outcome = self.reconcile(shard).await.and(outcome);
        }
        outcome
    }

    /// Ready once a Shard or a pod has changed since those versions.
    async fn next_change(&self, [shards, pods]: [String; 2]) -> Result<(), ApiError> {
        let (mut shards, mut pods) = tokio::try_join!(
            self.connection.watch(&self.shards, &shards, WATCH_SECONDS),
            self.connection.watch(&self.pods, &pods, WATCH_SECONDS)
        )?;
        tokio::select! {
            event = shards.next() => event.map(drop),
            event = pods.next() => event.map(drop),
        }
    }

    async fn run(self, mut stop: watch::Receiver<()>) {
        loop {
            let seen = self.reconcile_all().await;
            let rest = async {
                if async { self.next_change(seen?).await }.await.is_err() {
                    tokio::time::sleep(RETRY_AFTER).await;
                }
            };
            tokio::select! {
                biased;
                _ = stop.changed() => return,
                () = rest => {}
            }
        }
    }
}

/// One controller for each group that has Shards. They end when this is dropped.
pub(super) struct Running {
    stop: watch::Sender<()>,
    controllers: JoinSet<()>,
}

impl Running {
    pub(super) fn start(connection: &Connection, groups: &[String]) -> Self {
        let (stop, _) = watch::channel(());
        let everywhere = |resource| Listing {
            resource,
            namespace: None,
            name: None,
        };
        let controllers = groups.iter().map(|group| Controller {
            connection: connection.clone(),
            shards: everywhere(Resource::namespaced(
                GroupKind::new(group, "Shard"),
                "v1",
                "shards",
            )),
            pods: everywhere(Resource::pods()),
        });
        let controllers = controllers
            .map(|controller| controller.run(stop.subscribe()))
            .collect();
        Self { stop, controllers }
    }

    /// Lets the writes under way finish.
    pub(super) async fn stop(mut self) {
        drop(self.stop);
        while self.controllers.join_next().await.is_some() {}
    }
}
