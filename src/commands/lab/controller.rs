//! The Shard controller, and an example of a controller's part in `/scale`.
//!
//! 1. It reads `spec.replicas` and never writes it: that field belongs to whoever scales.
//! 2. It writes `status.replicas` from the pods that it finds, zero included.
//! 3. It writes `status.selector` as a string that selects those pods and no others.
//!
//! A [`Fault`] makes it break one of these rules, for the tests of `prove`.

use std::time::Duration;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::faults::{self, Fault};
use crate::analysis::decode::Node;
use crate::analysis::model::{GroupKind, Listing, Resource};
use crate::cluster::{ApiError, Changes, Connection, path};
use crate::sandbox::pods;

#[derive(Deserialize)]
struct Shard {
    metadata: Metadata,
    spec: Spec,
    status: Option<IgnoredAny>,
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
pub(super) struct Status {
    pub(super) replicas: u64,
    pub(super) selector: String,
}

pub(super) struct Pod {
    name: String,
    pub(super) is_ready: bool,
}

pub(super) const LABEL: &str = "shard";
/// A slip of the finger in `--replicas` should not fill the disk.
const MOST_PODS: u64 = 200;
const RESYNC: Duration = Duration::from_secs(5);

/// The controller of one group's Shards.
struct Controller {
    connection: Connection,
    shards: Listing,
    pods: Listing,
    fault: Option<Fault>,
}

impl Controller {
    async fn reconcile(&self, shard: &Shard, is_starting: bool) -> Result<(), ApiError> {
        let Metadata {
            name,
            namespace,
            uid,
        } = &shard.metadata;
        let pod_at = |name: Option<&str>| path(&self.pods.resource, Some(namespace), name);
        let address = path(&self.shards.resource, Some(namespace), Some(name));
        if let Some(patch) = faults::overwrite(self.fault, shard.spec.replicas, is_starting) {
            return self.connection.patch(&address, &patch).await.map(drop);
        }

        // A label value for this Shard alone. Its name would not do: another group may have a
        // Shard of the same name, and a name can be too long for a label.
        let identity = format!("{:.48}-{uid:.5}", name.replace('.', "-"));
        // A selector is the text that `kubectl get -l` takes, not a printed map.
        let selector = format!("{LABEL}={identity}");

        let found = self.pods_matching(namespace, &selector).await?;
        let count = faults::pods_kept(
            self.fault,
            shard.spec.replicas,
            &found,
            shard.status.is_none(),
        );
        let wanted: Vec<String> = (0..count.min(MOST_PODS))
            .map(|index| format!("{identity}-{index}"))
            .collect();
        for pod in found.iter().filter(|pod| !wanted.contains(&pod.name)) {
            self.connection.delete(&pod_at(Some(&pod.name))).await?;
        }
        let owner = json!({
            "apiVersion": self.shards.resource.api_version(), "kind": "Shard",
            "name": name, "uid": uid, "controller": true,
        });
        for name in wanted
            .iter()
            .filter(|name| found.iter().all(|pod| pod.name != **name))
        {
            let metadata =
                json!({"name": name, "labels": {LABEL: identity}, "ownerReferences": [owner]});
            self.connection
                .create(&pod_at(None), &pods::record(metadata))
                .await?;
        }

        // The current count is what exists, not a copy of what was asked for.
        let found = self.pods_matching(namespace, &selector).await?;
        let status = Status {
            replicas: found.len() as u64,
            selector,
        };
        let status = faults::reported(self.fault, status, shard.spec.replicas, &found);
        // It goes through /status: a plain patch of status is ignored.
        self.connection
            .patch(&format!("{address}/status"), &json!({"status": status}))
            .await
            .map(drop)
    }

    async fn pods_matching(&self, namespace: &str, selector: &str) -> Result<Vec<Pod>, ApiError> {
        let listing = Listing {
            namespace: Some(namespace.to_owned()),
            ..self.pods.clone()
        };
        let query = [("labelSelector", selector)];
        let listed = self.connection.list(&listing, &query, |pod| {
            let is_ready = pod
                .condition("Ready")
                .is_some_and(|it| it["status"] == "True");
            let name = pod.string_at(&["metadata", "name"]);
            // One that is being deleted is no replica any more.
            pod.at(&["metadata", "deletionTimestamp"])
                .is_none()
                .then_some(Pod { name, is_ready })
        });
        Ok(listed.await?.items)
    }

    async fn run(self, mut stop: watch::Receiver<()>) {
        // A Shard of its group, or a pod that one owns.
        let own = self.shards.resource.api_version();
        let watched = [self.shards.clone(), self.pods.clone()];
        let changes = Changes::among(&self.connection, watched, move |object| {
            let owners = object.items_at(&["metadata", "ownerReferences"]);
            object["apiVersion"] == own || owners.iter().any(|it| it["apiVersion"] == own)
        });
        let mut is_starting = true;
        loop {
            let shards = self
                .connection
                .list(&self.shards, &[], |shard| Shard::deserialize(shard).ok());
            if let Ok(shards) = shards.await {
                for shard in &shards.items {
                    // One that fails is tried again in the next round, and holds up no other.
                    let _ = self.reconcile(shard, is_starting).await;
                }
                is_starting = false;
            }
            tokio::select! {
                biased;
                _ = stop.changed() => return,
                () = changes.next(RESYNC) => {}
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
    pub(super) fn start(
        connection: &Connection,
        groups: impl IntoIterator<Item = (String, Option<Fault>)>,
    ) -> Self {
        let (stop, _) = watch::channel(());
        let controllers = groups.into_iter().map(|(group, fault)| Controller {
            connection: connection.clone(),
            shards: Listing::all(Resource::namespaced(
                GroupKind::new(&group, "Shard"),
                "v1",
                "shards",
            )),
            pods: Listing::all(Resource::pods()),
            fault,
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
