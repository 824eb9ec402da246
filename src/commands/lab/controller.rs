//! The Shard controller, and an example of a controller's part in `/scale`.
//!
//! 1. It reads `spec.replicas` and never writes it: that field belongs to whoever scales.
//! 2. It writes `status.replicas` from the pods that it finds, zero included.
//! 3. It writes `status.selector` as a string that selects those pods and no others.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{
    Api, ApiResource, DeleteParams, GroupVersionKind, ListParams, Object, Patch, PatchParams,
    PostParams,
};
use kube::runtime::controller::Action;
use kube::runtime::{Controller, watcher};
use kube::{Client, Resource, ResourceExt};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::sandbox::pods;

type Shard = Object<Spec, serde_json::Value>;

#[derive(Clone, Debug, Deserialize)]
struct Spec {
    replicas: u64,
}

/// Neither field is left out when empty: a merge patch without a zero would keep the old count.
#[derive(Serialize)]
struct Status {
    replicas: usize,
    selector: String,
}

const LABEL: &str = "shard";

/// A slip of the finger in `--replicas` should not fill the disk.
const MOST_PODS: u64 = 200;

struct Context {
    client: Client,
    shards: ApiResource,
}

async fn reconcile(shard: Arc<Shard>, context: Arc<Context>) -> kube::Result<Action> {
    let Context { client, shards } = &*context;
    let namespace = shard.namespace().unwrap_or_default();
    let pods: Api<Pod> = Api::namespaced(client.clone(), &namespace);
    let identity = identity(&shard);
    // A selector is the text that `kubectl get -l` takes, not a printed map.
    let selector = format!("{LABEL}={identity}");
    let selected = ListParams::default().labels(&selector);

    let wanted: Vec<String> = (0..shard.spec.replicas.min(MOST_PODS))
        .map(|index| format!("{identity}-{index}"))
        .collect();
    let found = pods.list(&selected).await?;
    for pod in found.iter().filter(|pod| !wanted.contains(&pod.name_any())) {
        (pods.delete(&pod.name_any(), &DeleteParams::default())).await?;
    }
    for name in &wanted {
        let pod = found.iter().find(|pod| pod.name_any() == *name);
        if pod.is_none() {
            let record = pods::record(json!({
                "name": name,
                "labels": {LABEL: identity},
                "ownerReferences": [shard.controller_owner_ref(shards)],
            }));
            let record = serde_json::from_value(record).map_err(kube::Error::SerdeError)?;
            pods.create(&PostParams::default(), &record).await?;
        }
        // With no node in the lab, the controller plays the kubelet too.
        if !pod.is_some_and(pods::is_running) {
            let running = Patch::Merge(pods::running());
            (pods.patch_status(name, &PatchParams::default(), &running)).await?;
        }
    }

    // The current count is what exists, not a copy of what was asked for.
    let replicas = pods.list(&selected).await?.items.len();
    let status = Patch::Merge(json!({"status": Status { replicas, selector }}));
    // It goes through /status: a plain patch of status is ignored.
    Api::<Shard>::namespaced_with(client.clone(), &namespace, shards)
        .patch_status(&shard.name_any(), &PatchParams::default(), &status)
        .await?;
    Ok(Action::await_change())
}

/// A label value for this Shard alone. Its name would not do: another group may have a Shard of
/// the same name, and a name can be too long for a label.
fn identity(shard: &Shard) -> String {
    let name = shard.name_any().replace('.', "-");
    let uid = shard.uid().unwrap_or_default();
    format!("{name:.48}-{uid:.5}")
}

/// One controller for each group that has Shards. They end when this is dropped.
pub(super) struct Running {
    stop: watch::Sender<()>,
    controllers: JoinSet<()>,
}

impl Running {
    pub(super) fn start(client: &Client, groups: &[String]) -> Self {
        let (stop, _) = watch::channel(());
        let mut controllers = JoinSet::new();
        for group in groups {
            let shards = ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", "Shard"));
            let all = Api::<Shard>::all_with(client.clone(), &shards);
            let labelled = watcher::Config::default().labels(LABEL);
            let mut stopped = stop.subscribe();
            let controller = Controller::new_with(all, watcher::Config::default(), shards.clone())
                .owns(Api::<Pod>::all(client.clone()), labelled)
                .graceful_shutdown_on(async move { stopped.changed().await.unwrap_or(()) });
            let client = client.clone();
            let retry = |_, _: &_, _| Action::requeue(Duration::from_secs(1));
            let outcomes = controller.run(reconcile, retry, Arc::new(Context { client, shards }));
            controllers.spawn(outcomes.for_each(|_| async {}));
        }
        Self { stop, controllers }
    }

    /// Lets the writes under way finish.
    pub(super) async fn stop(mut self) {
        drop(self.stop);
        while self.controllers.join_next().await.is_some() {}
    }
}
