//! A stand-in for the kubelet, a volume provisioner and perhaps the scheduler. It writes what they would
//! write, and runs nothing.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::time::Duration;

use futures_util::future::join_all;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::pods::{self, Stage};
use super::{Error, Needed, credentials};
use crate::analysis::decode::Node;
use crate::analysis::model::{GroupKind, Listing, Resource};
use crate::cluster::{ApiError, Changes, Connection, path};

const NODE: &str = "sandbox";
const STORAGE_CLASS: &str = "standard";
/// Pods get addresses on loopback, so an operator that calls one reaches no other machine. Each
/// sandbox starts at a random block above this, so that it reaches no other sandbox either.
const LOWEST_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 2, 0, 1);
const BLOCKS: u64 = 200 * 256;
/// A write that fails may bring no event.
const RESYNC: Duration = Duration::from_secs(2);

/// What becomes of pods that start from now on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NewPods {
    Ready,
    /// They run, and are ready only once this is switched back.
    HeldUnready,
}

/// Who gives a pod its node.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Binder {
    Itself,
    Scheduler,
}

/// It works until dropped.
pub(crate) struct Kubelet {
    new_pods: watch::Sender<NewPods>,
    _loops: JoinSet<()>,
}

impl Kubelet {
    /// With one node of its own, to which it binds every pod.
    pub(crate) async fn start(connection: &Connection) -> Result<Self, Error> {
        register(connection).await.needed_to("register the node")?;
        Self::run(connection, Binder::Itself)
    }

    /// For every node there is. It leaves a pod alone until the real scheduler has bound it.
    pub(crate) fn beside_scheduler(connection: &Connection) -> Result<Self, Error> {
        Self::run(connection, Binder::Scheduler)
    }

    fn run(connection: &Connection, binder: Binder) -> Result<Self, Error> {
        let (new_pods, told) = watch::channel(NewPods::Ready);
        let mut loops = JoinSet::new();
        let first = LOWEST_ADDRESS.to_bits() + (credentials::random()? % BLOCKS) as u32 * 256;
        loops.spawn(keep_pods(connection.apart(), first, binder, told));
        loops.spawn(keep_claims(connection.apart()));
        Ok(Self {
            new_pods,
            _loops: loops,
        })
    }

    pub(crate) fn make(&self, new_pods: NewPods) {
        self.new_pods.send_replace(new_pods);
    }
}

async fn register(connection: &Connection) -> Result<(), ApiError> {
    let room = json!({"cpu": "1000", "memory": "4Ti", "pods": "10000"});
    let node = json!({
        "metadata": {"name": NODE, "labels": {"kubernetes.io/hostname": NODE, "kubernetes.io/os": "linux"}},
        "status": {
            "capacity": room,
            "allocatable": room,
            "addresses": [{"type": "InternalIP", "address": Ipv4Addr::LOCALHOST}],
            "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": Timestamp::now()}],
        },
    });
    connection.create("/api/v1/nodes", &node).await?;
    // Admission taints a new node as not ready, and no controller here would undo that.
    let untainted = json!({"spec": {"taints": null}});
    connection
        .patch(&format!("/api/v1/nodes/{NODE}"), &untainted)
        .await?;
    let class = json!({
        "metadata": {"name": STORAGE_CLASS, "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
        "provisioner": NODE,
        "allowVolumeExpansion": true,
    });
    let classes = "/apis/storage.k8s.io/v1/storageclasses";
    connection.create(classes, &class).await.map(drop)
}

/// What fails is tried again in the next round, here and in [`keep_claims`].
async fn keep_pods(
    connection: Connection,
    first_address: u32,
    binder: Binder,
    mut new_pods: watch::Receiver<NewPods>,
) {
    let listing = Listing::all(Resource::pods());
    let is_unsettled = |pod: &Value| {
        pod["metadata"]["deletionTimestamp"].is_string()
            || pod.text_at(&["spec", "nodeName"]).is_none()
            || !matches!(Stage::of(pod), Some(Stage::Ready | Stage::Ended))
    };
    let changes = Changes::among(&connection, [listing.clone()], is_unsettled);
    let mut addresses = HashMap::new();
    loop {
        let all = changes.latest(&listing);
        // Read after the pods: one made since the hold began is never taken for an older one.
        let told = *new_pods.borrow_and_update();
        let work = all.iter().map(|pod| {
            let next = first_address.saturating_add(addresses.len() as u32);
            let address = *addresses
                .entry(pod.string_at(&["metadata", "uid"]))
                .or_insert(next);
            advance(&connection, pod, Ipv4Addr::from_bits(address), binder, told)
        });
        join_all(Vec::from_iter(work)).await;
        tokio::select! {
            () = changes.next(RESYNC) => {}
            Ok(()) = new_pods.changed() => {}
        }
    }
}

/// Takes a pod one step further in its life.
async fn advance(
    connection: &Connection,
    pod: &Value,
    address: Ipv4Addr,
    binder: Binder,
    new_pods: NewPods,
) -> Result<(), ApiError> {
    let own = address_of(&Resource::pods(), pod);
    let metadata = &pod["metadata"];
    if metadata["deletionTimestamp"].is_string() {
        // At 0 it waits only for a finalizer.
        if metadata["deletionGracePeriodSeconds"] != 0 {
            connection
                .delete_at_once(&own, &pod.string_at(&["metadata", "uid"]))
                .await?;
        }
        return Ok(());
    }
    if pod.text_at(&["spec", "nodeName"]).is_none() {
        if binder == Binder::Itself && pod.items_at(&["spec", "schedulingGates"]).is_empty() {
            let binding = json!({"metadata": {"name": metadata["name"]}, "target": {"kind": "Node", "name": NODE}});
            connection
                .create(&format!("{own}/binding"), &binding)
                .await?;
        }
        return Ok(());
    }
    let new_pods = match pod.at(&["metadata", "annotations", pods::STAYS_UNREADY]) {
        Some(_) => NewPods::HeldUnready,
        None => new_pods,
    };
    let stage = match (Stage::of(pod), new_pods) {
        (Some(Stage::Ready | Stage::Ended), _) => return Ok(()),
        _ if pods::is_of_a_job(pod) => Stage::Ended,
        (Some(Stage::Unready), NewPods::HeldUnready) => return Ok(()),
        (None, NewPods::HeldUnready) => Stage::Unready,
        (_, NewPods::Ready) => Stage::Ready,
    };
    let mut status = pods::status(pod, stage);
    status["status"]["podIP"] = json!(address);
    status["status"]["hostIP"] = json!(Ipv4Addr::LOCALHOST);
    connection
        .patch(&format!("{own}/status"), &status)
        .await
        .map(drop)
}

async fn keep_claims(connection: Connection) {
    let kind = GroupKind::new("", "PersistentVolumeClaim");
    let listing = Listing::all(Resource::namespaced(kind, "v1", "persistentvolumeclaims"));
    let is_unbound = |claim: &Value| {
        claim["status"]["phase"] != "Bound"
            || claim["status"]["capacity"] != claim["spec"]["resources"]["requests"]
    };
    let changes = Changes::among(&connection, [listing.clone()], is_unbound);
    loop {
        let unbound = changes.latest(&listing);
        let work = unbound
            .iter()
            .map(|it| bind(&connection, &listing.resource, it));
        join_all(Vec::from_iter(work)).await;
        changes.next(RESYNC).await;
    }
}

/// Gives a claim a volume of the size that it asks for.
async fn bind(connection: &Connection, claims: &Resource, claim: &Value) -> Result<(), ApiError> {
    let (metadata, spec) = (&claim["metadata"], &claim["spec"]);
    let (own, size) = (address_of(claims, claim), &spec["resources"]["requests"]);
    if spec.text_at(&["volumeName"]).is_none() {
        let name = format!("pvc-{}", metadata.string_at(&["uid"]));
        let volume = json!({"metadata": {"name": name}, "spec": {
            "capacity": size,
            "accessModes": spec["accessModes"],
            "storageClassName": spec["storageClassName"],
            "claimRef": {"namespace": metadata["namespace"], "name": metadata["name"], "uid": metadata["uid"]},
            "csi": {"driver": NODE, "volumeHandle": name},
        }});
        let volumes = "/api/v1/persistentvolumes";
        match connection.create(volumes, &volume).await {
            Err(error) if error.code() != Some(409) => return Err(error),
            _ => {}
        }
        let bound = json!({"status": {"phase": "Bound"}});
        connection
            .patch(&format!("{volumes}/{name}/status"), &bound)
            .await?;
        connection
            .patch(&own, &json!({"spec": {"volumeName": name}}))
            .await?;
    }
    // The scheduler takes a claim as bound only with this.
    let completed =
        json!({"metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}});
    connection.patch(&own, &completed).await?;
    let status =
        json!({"status": {"phase": "Bound", "capacity": size, "accessModes": spec["accessModes"]}});
    connection
        .patch(&format!("{own}/status"), &status)
        .await
        .map(drop)
}

fn address_of(resource: &Resource, object: &Value) -> String {
    let text = |key| object.text_at(&["metadata", key]);
    path(resource, text("namespace"), text("name"))
}
