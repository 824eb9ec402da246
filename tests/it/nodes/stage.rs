//! Real drains, on the control plane that has the scheduler and the disruption controller.
//!
//! It stands in for the kubelets, which make each placed pod ready, and for the controller that
//! taints a cordoned node.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::MutexGuard;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::headroom::scheduler::{PLANE, delete, install, is_placed, is_refused, turn};
use crate::support::cluster::address;
use crate::support::docs::{With, running};
use crate::support::plane::wait_for;
use crate::support::run::{Ran, Run, text};

/// A pod with this label runs, and never becomes ready.
pub const BROKEN: &str = "broken";

/// The whole cluster. Each workload labels its pods `app: NAME`. It is emptied when dropped.
pub struct Stage {
    documents: Vec<Value>,
    _turn: MutexGuard<'static, ()>,
}

pub struct Drained {
    pub hangs: bool,
    /// The workloads that had no ready pod at some time, and those that have fewer in the end.
    pub went_down: BTreeSet<String>,
    pub left_short: BTreeSet<String>,
}

pub fn pods() -> Vec<Value> {
    let all = PLANE.fetch("/api/v1/pods").1["items"]
        .as_array()
        .unwrap()
        .clone();
    let typed = |it: Value| it.with("/apiVersion", "v1").with("/kind", "Pod");
    all.into_iter().map(typed).collect()
}

pub fn is_ready(pod: &Value) -> bool {
    let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|it| it["type"] == "Ready" && it["status"] == "True")
}

fn app(pod: &Value) -> &str {
    text(&pod["metadata"]["labels"]["app"])
}

fn ready_by_app(pods: &[Value]) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for pod in pods.iter().filter(|it| is_ready(it)) {
        *counts.entry(app(pod).to_owned()).or_default() += 1;
    }
    counts
}

pub fn is_a_workload(document: &&Value) -> bool {
    document["apiVersion"] == "apps/v1"
}

impl Stage {
    pub fn with(documents: &[Value]) -> Self {
        let mut stage = Self {
            documents: Vec::new(),
            _turn: turn(),
        };
        stage.add(documents);
        stage
    }

    pub fn add(&mut self, documents: &[Value]) {
        self.documents.extend_from_slice(documents);
        install(documents);
        self.settle();
    }

    pub fn why(&self, arguments: &str) -> Ran {
        PLANE.scalecheck().run(&format!("why {arguments}"))
    }

    fn has_its_pods(workload: &Value, pods: &[Value]) -> bool {
        let own = Vec::from_iter(
            pods.iter()
                .filter(|it| app(it) == workload["metadata"]["name"]),
        );
        let waits = workload["spec"]["podManagementPolicy"] == "OrderedReady"
            && !own.iter().all(|it| is_ready(it));
        let is_refused = || {
            PLANE.stored(workload)["status"]["conditions"]
                .to_string()
                .contains("exceeded quota")
        };
        waits || workload["spec"]["replicas"] == own.len() || is_refused()
    }

    fn has_counted(pdb: &Value, pods: &[Value]) -> bool {
        let (status, labels) = (
            &PLANE.stored(pdb)["status"],
            &pdb["spec"]["selector"]["matchLabels"],
        );
        let is_own = |pod: &&Value| {
            let mut wanted = labels.as_object().unwrap().iter();
            pod["metadata"]["namespace"] == pdb["metadata"]["namespace"]
                && wanted.all(|(key, value)| pod["metadata"]["labels"][key] == *value)
        };
        let healthy = pods.iter().filter(is_own).filter(|it| is_ready(it)).count() as i64;
        let spare = (healthy - status["desiredHealthy"].as_i64().unwrap_or(0)).max(0);
        status["observedGeneration"].is_i64()
            && status["disruptedPods"].is_null()
            && status["currentHealthy"] == healthy
            && status["disruptionsAllowed"] == spare
    }

    /// Returns once the controllers and the scheduler have done all that they can.
    pub fn settle(&self) -> Vec<Value> {
        let mut before = None;
        loop {
            let mut since = Instant::now();
            let pods = wait_for("the cluster to come to rest", || {
                let pods = pods();
                // One that is nominated for a node may not be tried again for five minutes.
                if since.elapsed() > Duration::from_secs(20) {
                    since = Instant::now();
                    let unplaced = pods.iter().filter(|it| !is_placed(it) && !is_refused(it));
                    unplaced.for_each(|it| delete(&address(it)));
                }
                let starting = pods
                    .iter()
                    .filter(|it| is_placed(it) && it["status"]["phase"] == "Pending");
                let started = starting.map(|pod| {
                    let status = running(pod["metadata"]["labels"][BROKEN].is_null(), 3500);
                    PLANE.merge(&(address(pod) + "/status"), json!({"status": status}))
                });
                let mut pdbs = self
                    .documents
                    .iter()
                    .filter(|it| it["kind"] == "PodDisruptionBudget");
                let is_at_rest = started.count() == 0
                    && pods.iter().all(|it| is_placed(it) || is_refused(it))
                    && self
                        .documents
                        .iter()
                        .filter(is_a_workload)
                        .all(|it| Self::has_its_pods(it, &pods))
                    && pdbs.all(|it| Self::has_counted(it, &pods));
                is_at_rest.then_some(pods)
            });
            let placed = pods.iter().filter(|it| is_placed(it)).count();
            if placed == pods.len() || before.replace(placed) == Some(placed) {
                return pods;
            }
            // The scheduler tries a refused pod again only after a while, and a new one at once.
            pods.iter()
                .filter(|it| !is_placed(it))
                .for_each(|it| delete(&address(it)));
        }
    }

    pub fn cordon(&self, node: &str, is_cordoned: bool) {
        let own = self
            .documents
            .iter()
            .find(|it| it["metadata"]["name"] == node)
            .unwrap();
        let mut taints = own["spec"]["taints"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        taints.extend(
            is_cordoned.then(
                || json!({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}),
            ),
        );
        PLANE.merge(
            &address(own),
            json!({"spec": {"unschedulable": is_cordoned, "taints": taints}}),
        );
    }

    /// As `kubectl drain --force` does: it asks for each eviction, and again for those that were refused.
    pub fn drain(&self, node: &str) -> Drained {
        let mut left = self.settle();
        let (at_first, mut went_down) = (ready_by_app(&left), BTreeSet::new());
        left.retain(|it| it["spec"]["nodeName"] == node);
        self.cordon(node, true);
        loop {
            let before = left.len();
            left.retain(|pod| {
                let options = json!({"preconditions": {"uid": pod["metadata"]["uid"]}});
                let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod["metadata"]["name"]}, "deleteOptions": options});
                let path = address(pod) + "/eviction";
                let (code, _) = PLANE.request("POST", &path, "application/json", Some(&eviction));
                matches!(code, 429 | 500)
            });
            let meanwhile = ready_by_app(&pods());
            let now = ready_by_app(&self.settle());
            let is_down = |app: &&String| !meanwhile.contains_key(*app) || !now.contains_key(*app);
            went_down.extend(at_first.keys().filter(is_down).cloned());
            if left.is_empty() || left.len() == before {
                let short = at_first
                    .iter()
                    .filter(|(app, had)| now.get(*app).unwrap_or(&0) < had);
                return Drained {
                    hangs: !left.is_empty(),
                    left_short: short.map(|(app, _)| app.clone()).collect(),
                    went_down,
                };
            }
        }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.documents
            .iter()
            .filter(is_a_workload)
            .for_each(|it| delete(&address(it)));
        let namespaces = self
            .documents
            .iter()
            .filter_map(|it| it["metadata"]["namespace"].as_str());
        let namespaces = BTreeSet::from_iter(namespaces);
        wait_for("the pods to go", || {
            for namespace in &namespaces {
                delete(&format!("/apis/apps/v1/namespaces/{namespace}/replicasets"));
                delete(&format!("/api/v1/namespaces/{namespace}/pods"));
            }
            let left = pods();
            for pod in &left {
                PLANE.merge(&address(pod), json!({"metadata": {"finalizers": null}}));
            }
            left.is_empty().then_some(())
        });
        self.documents
            .iter()
            .rev()
            .for_each(|it| delete(&address(it)));
    }
}
