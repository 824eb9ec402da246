//! The Shard controller, and an example of a controller's part in `/scale`.
//!
//! 1. It reads `spec.replicas` and never writes it: that field belongs to whoever scales.
//! 2. It writes `status.replicas` from the pods that it finds, zero included.
//! 3. It writes `status.selector` as a string that selects those pods and no others.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::analysis::decode::Node;
use crate::analysis::model::{Filter, GroupKind, Listing, Resource};
use crate::cluster::{ApiError, Changes, Connection, path};
use crate::sandbox::pods;

pub(super) const LABEL: &str = "shard";
/// By this, each controller watches only its own pods.
const GROUP_LABEL: &str = "shard-group";
/// A mistyped `--replicas` must not fill the disk.
pub(super) const MOST_PODS: usize = 200;
const RESYNC: Duration = Duration::from_secs(5);
/// For how long it waits to see the pods that it has made or deleted.
const WATCH_LAG: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
pub(super) struct Shard {
    pub(super) metadata: Metadata,
    pub(super) spec: Spec,
    #[serde(default)]
    status: Value,
}

#[derive(Deserialize)]
pub(super) struct Metadata {
    name: String,
    pub(super) namespace: String,
    pub(super) uid: String,
}

#[derive(Deserialize)]
pub(super) struct Spec {
    pub(super) replicas: usize,
}

/// Neither field is left out when empty: a merge patch without a zero would keep the old count.
#[derive(Serialize)]
pub(super) struct Status {
    pub(super) replicas: usize,
    pub(super) selector: String,
}

impl Shard {
    /// A label value for this Shard alone. Its name would not do: another group may have a Shard
    /// of the same name, and a name can be too long for a label.
    pub(super) fn identity(&self) -> String {
        let Metadata { name, uid, .. } = &self.metadata;
        format!("{:.48}-{uid:.5}", name.replace('.', "-"))
    }

    /// The text that `kubectl get -l` takes. A printed map would not parse.
    pub(super) fn selector(&self) -> String {
        format!("{LABEL}={}", self.identity())
    }
}

/// "ok" of ok.example.com.
pub(super) fn short_name(group: &str) -> &str {
    group.split_once('.').map_or(group, |(first, _)| first)
}

/// A pod that is being deleted is no replica any more, and is left out.
fn with_label(mut pods: Vec<Arc<Value>>, shard: &Shard, label: &str) -> Vec<Arc<Value>> {
    pods.retain(|pod| {
        let metadata = &pod["metadata"];
        metadata["labels"][LABEL] == label
            && metadata["namespace"] == shard.metadata.namespace
            && metadata["deletionTimestamp"].is_null()
    });
    pods
}

fn names(pods: &[Arc<Value>]) -> Vec<String> {
    Vec::from_iter(pods.iter().map(|pod| pod.string_at(&["metadata", "name"])))
}

/// The controller of the Shards of one API group.
pub(super) struct Controller {
    connection: Connection,
    shards: Listing,
    pods: Listing,
    /// It reads from these watches, as controllers do, and asks the server only to write.
    changes: Changes,
}

impl Controller {
    pub(super) fn new(connection: &Connection, group: &str) -> Self {
        let resource = Resource::namespaced(GroupKind::new(group, "Shard"), "v1", "shards");
        let pods = Listing {
            filter: Some(Filter::Labels(format!(
                "{GROUP_LABEL}={}",
                short_name(group)
            ))),
            ..Listing::all(Resource::pods())
        };
        let watched = [Listing::all(resource.clone()), pods.clone()];
        Self {
            connection: connection.clone(),
            shards: Listing::all(resource),
            pods,
            changes: Changes::of(connection, watched),
        }
    }

    /// Reconciles after each change. Once the sender of `stop` is dropped, it ends between rounds.
    pub(super) async fn run(self, mut stop: watch::Receiver<()>) {
        loop {
            for shard in self.shards() {
                // One that fails is tried again in the next round, and holds up no other.
                let _ = self.reconcile(&shard).await;
            }
            tokio::select! {
                biased;
                _ = stop.changed() => return,
                () = self.next_change() => {}
            }
        }
    }

    pub(super) async fn reconcile(&self, shard: &Shard) -> Result<(), ApiError> {
        self.keep_pods(shard, shard.spec.replicas).await?;
        let status = Status {
            // The current count is what exists, not a copy of what was asked for.
            replicas: self.pods_of(shard).len(),
            selector: shard.selector(),
        };
        self.write_status(shard, status).await
    }

    /// Deletes and creates pods until the Shard has `count`.
    pub(super) async fn keep_pods(&self, shard: &Shard, count: usize) -> Result<(), ApiError> {
        let identity = shard.identity();
        let names = (0..count.min(MOST_PODS)).map(|n| format!("{identity}-{n}"));
        self.keep_labelled(shard, &identity, names.collect(), |_| {})
            .await
    }

    /// Deletes and creates pods until those with this label are the `wanted` ones. `edit` sees each
    /// new one.
    pub(super) async fn keep_labelled(
        &self,
        shard: &Shard,
        label: &str,
        wanted: Vec<String>,
        edit: impl Fn(&mut Value),
    ) -> Result<(), ApiError> {
        let own = &shard.metadata;
        let address = |name: Option<&str>| path(&Resource::pods(), Some(&own.namespace), name);
        let found = names(&self.labelled(shard, label));
        for name in found.iter().filter(|name| !wanted.contains(name)) {
            self.connection.delete(&address(Some(name))).await?;
        }
        let owner = json!({
            "apiVersion": self.shards.resource.api_version(), "kind": "Shard",
            "name": own.name, "uid": own.uid, "controller": true,
        });
        let labels =
            json!({LABEL: label, GROUP_LABEL: short_name(&self.shards.resource.kind.group)});
        for name in wanted.iter().filter(|name| !found.contains(name)) {
            let mut pod =
                pods::record(json!({"name": name, "labels": labels, "ownerReferences": [owner]}));
            edit(&mut pod);
            self.connection.create(&address(None), &pod).await?;
        }
        let is_done = |pods| {
            let found = names(&with_label(pods, shard, label));
            found.len() == wanted.len() && found.iter().all(|it| wanted.contains(it))
        };
        self.changes.catch_up(&self.pods, WATCH_LAG, is_done).await;
        Ok(())
    }

    pub(super) fn pods_of(&self, shard: &Shard) -> Vec<Arc<Value>> {
        self.labelled(shard, &shard.identity())
    }

    pub(super) fn labelled(&self, shard: &Shard, label: &str) -> Vec<Arc<Value>> {
        with_label(self.changes.latest(&self.pods), shard, label)
    }

    /// It goes through `/status`, since a plain patch of status is ignored.
    pub(super) async fn write_status(&self, shard: &Shard, status: Status) -> Result<(), ApiError> {
        let (address, patch) = (self.address(shard) + "/status", json!({"status": status}));
        if patch["status"] == shard.status {
            return Ok(());
        }
        self.connection.patch(&address, &patch).await.map(drop)
    }

    pub(super) fn address(&self, Shard { metadata, .. }: &Shard) -> String {
        let (namespace, name) = (&metadata.namespace, &metadata.name);
        path(&self.shards.resource, Some(namespace), Some(name))
    }

    /// None until their pods are known too, or it would take those for gone.
    pub(super) fn shards(&self) -> Vec<Shard> {
        if !self.changes.has_listed_all() {
            return Vec::new();
        }
        let shards = self.changes.latest(&self.shards);
        Vec::from_iter(
            shards
                .iter()
                .filter_map(|it| Shard::deserialize(&**it).ok()),
        )
    }

    pub(super) async fn next_change(&self) {
        self.changes.next(RESYNC).await;
    }
}
