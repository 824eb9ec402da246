//! The workloads of a dump, with their pods where they were.
//!
//! No webhook runs in a lab. So a workload's template is made from its newest pod, which has what
//! those added.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Copy, Dump, Stage, controller_of, like, name_of, namespace_of, picked};
use crate::analysis::decode::Node;
use crate::analysis::model::{ApiKind, GroupKind, counted, listed};
use crate::analysis::saved;
use crate::sandbox::pods::STAYS_UNREADY;

const HASH: &str = "pod-template-hash";
const SPEC_KEYS: [&str; 6] = [
    "replicas",
    "selector",
    "paused",
    "podManagementPolicy",
    "ordinals",
    "volumeClaimTemplates",
];

/// A namespace, a kind and a name.
type Owner<'d> = (&'d str, &'d str, &'d str);

impl Dump {
    fn apps(&self, kind: &str, namespace: &str, name: &str) -> Option<&Value> {
        self.get(GroupKind::new("apps", kind), namespace, name)
    }

    /// For the pod of a Deployment, that Deployment, also where the dump lacks its ReplicaSet.
    fn owner_of<'d>(&'d self, pod: &'d Value) -> Option<Owner<'d>> {
        let (namespace, owner) = (namespace_of(pod), controller_of(pod)?);
        let (kind, name) = (owner.text_at(&["kind"])?, owner.text_at(&["name"])?);
        let above = match self.apps(kind, namespace, name) {
            _ if kind != "ReplicaSet" => None,
            Some(set) => controller_of(set).and_then(|it| it.text_at(&["name"])),
            None => name.rsplit_once('-').map(|(deployment, _)| deployment),
        };
        Some(
            match above.filter(|it| self.apps("Deployment", namespace, it).is_some()) {
                Some(deployment) => (namespace, "Deployment", deployment),
                None => (namespace, kind, name),
            },
        )
    }

    /// The pods that take up room or wait for it, by their owners. The newest of each is last.
    pub(super) fn pods(&self) -> BTreeMap<Option<Owner<'_>>, Vec<&Value>> {
        let has_ended = |it: &&Value| {
            matches!(
                it.text_at(&["status", "phase"]),
                Some("Succeeded" | "Failed")
            )
        };
        let mut pods = Vec::from_iter(self.of(ApiKind::POD).filter(|it| !has_ended(it)));
        pods.sort_by_key(|it| it.time_at(&["metadata", "creationTimestamp"]));
        let mut by_owner: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for pod in pods {
            by_owner.entry(self.owner_of(pod)).or_default().push(pod);
        }
        by_owner
    }
}

/// The classes that the pods name, and the schedulers that do not run here.
#[derive(Default)]
struct Needs {
    classes: BTreeMap<(&'static str, String), Value>,
    schedulers: BTreeSet<String>,
}

impl Needs {
    /// What placement goes by of a pod or a template, as the API server takes it.
    fn template(&mut self, holder: &Value) -> Value {
        let mut template = saved::pod_spec_of(holder);
        let Some(spec) = template["spec"].as_object_mut() else {
            return template;
        };
        // Admission fills these in from the classes.
        let [priority, preemption, overhead] =
            ["priority", "preemptionPolicy", "overhead"].map(|it| spec.remove(it));
        let name = |key: &str| spec.get(key).and_then(Value::as_str).map(str::to_owned);
        if let Some(name) = name("priorityClassName").filter(|it| !it.starts_with("system-")) {
            let class = json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}, "value": priority, "preemptionPolicy": preemption});
            self.note("priorityclasses", name, class, priority.is_some());
        }
        if let Some(name) = name("runtimeClassName") {
            let fixed = overhead.as_ref().map(|it| json!({"podFixed": it}));
            let class = json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": name}, "handler": "none", "overhead": fixed});
            self.note("runtimeclasses", name, class, overhead.is_some());
        }
        self.schedulers
            .extend(name("schedulerName").filter(|it| it != "default-scheduler"));
        for key in ["schedulerName", "resourceClaims"] {
            spec.remove(key);
        }
        if let Some(Value::Array(volumes)) = spec.get_mut("volumes") {
            volumes.retain(|it| it.len() > 1);
        }
        for list in ["containers", "initContainers"] {
            let containers = spec.get_mut(list).and_then(Value::as_array_mut);
            for container in containers
                .into_iter()
                .flatten()
                .filter_map(Value::as_object_mut)
            {
                container.insert("image".to_owned(), "never-pulled".into());
            }
        }
        spec.values_mut().for_each(drop_merged_keys);
        template
    }

    /// A pod shows a class's numbers, and a template only its name.
    fn note(&mut self, plural: &'static str, name: String, class: Value, has_numbers: bool) {
        if has_numbers || !self.classes.contains_key(&(plural, name.clone())) {
            self.classes.insert((plural, name), class);
        }
    }
}

/// The API server has merged these keys into the selector beside them, and refuses to do so twice.
fn drop_merged_keys(value: &mut Value) {
    let expressions = (&*value).items_at(&["labelSelector", "matchExpressions"]);
    let merged = Vec::from_iter(expressions.into_iter().map(|it| it["key"].clone()));
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_merged_keys),
        Value::Object(fields) => {
            for (key, field) in fields {
                match (key.as_str(), field) {
                    ("matchLabelKeys" | "mismatchLabelKeys", Value::Array(keys)) => {
                        keys.retain(|it| !merged.contains(it));
                    }
                    (_, field) => drop_merged_keys(field),
                }
            }
        }
        _ => {}
    }
}

/// Sets one entry of a mapping, and makes that mapping if something else is in its place.
fn put(mapping: &mut Value, key: &str, value: Value) {
    match mapping.as_object_mut() {
        Some(entries) => drop(entries.insert(key.to_owned(), value)),
        None => *mapping = json!({key: value}),
    }
}

impl Copy {
    pub(super) fn add_workloads(&mut self, dump: &Dump) {
        let (mut pods, mut needs) = (dump.pods(), Needs::default());
        let kinds = [
            ("apps", "Deployment"),
            ("apps", "StatefulSet"),
            ("apps", "DaemonSet"),
            ("apps", "ReplicaSet"),
            ("", "ReplicationController"),
        ];
        for original in kinds
            .into_iter()
            .flat_map(|(group, kind)| dump.all(group, kind))
        {
            let (namespace, kind) = (
                namespace_of(original),
                original.text_at(&["kind"]).unwrap_or_default(),
            );
            let own = pods
                .remove(&Some((namespace, kind, name_of(original))))
                .unwrap_or_default();
            let is_a_revision = kind == "ReplicaSet" && controller_of(original).is_some();
            if !is_a_revision || !own.is_empty() {
                self.add_workload(dump, original, &own, &mut needs);
            }
        }
        let mut ownerless = 0;
        for (owner, own) in pods {
            let is_custom = |(_, kind, _): Owner<'_>| {
                self.each(kind).next().is_some() && GroupKind::workload_called(kind).is_none()
            };
            match (owner, own.last()) {
                (Some((namespace, "ReplicaSet", name)), Some(newest)) => {
                    let spec = json!({"replicas": own.len(), "selector": {"matchLabels": newest["metadata"]["labels"]}});
                    let set = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": name, "namespace": namespace}, "spec": spec});
                    self.add_workload(dump, &set, &own, &mut needs);
                }
                _ => {
                    ownerless += own.len() * usize::from(owner.is_some_and(|it| !is_custom(it)));
                    for pod in own {
                        let copy = self.pod(dump, pod, &mut needs);
                        self.add(Stage::Pods, ApiKind::POD.plural, copy);
                    }
                }
            }
        }
        for ((plural, _), class) in needs.classes {
            self.add(Stage::Cluster, plural, class);
        }
        let remarks = [
            (ownerless > 0).then(|| {
                let pods = counted(ownerless, "pod");
                format!("The owners of {pods} are not copied. Such a pod keeps its room, and a drain needs --force for it.")
            }),
            (!needs.schedulers.is_empty())
                .then(|| format!("The default scheduler stands in for {}.", listed(needs.schedulers))),
        ];
        self.remarks.extend(remarks.into_iter().flatten());
    }

    fn pod(&self, dump: &Dump, original: &Value, needs: &mut Needs) -> Value {
        let mut copy = like(original, needs.template(original)["spec"].take());
        let node = original.string_at(&["spec", "nodeName"]);
        if dump
            .get(ApiKind::NODE.group_kind(), "default", &node)
            .is_none()
        {
            put(&mut copy["spec"], "nodeName", Value::Null);
        }
        let ready = original
            .condition("Ready")
            .and_then(|it| it.text_at(&["status"]));
        let mirror = original.at(&["metadata", "annotations", "kubernetes.io/config.mirror"]);
        let annotations = [
            (ready == Some("False")).then(|| (STAYS_UNREADY, json!("as in the dump"))),
            mirror.map(|it| ("kubernetes.io/config.mirror", it.clone())),
        ];
        copy["metadata"]["annotations"] = Value::from_iter(annotations.into_iter().flatten());
        copy
    }

    fn add_workload(&mut self, dump: &Dump, original: &Value, pods: &[&Value], needs: &mut Needs) {
        let kind = original.text_at(&["kind"]).unwrap_or_default();
        let mut template = needs.template(&original["spec"]["template"]);
        // The pod of a DaemonSet has been tied to its node.
        if let Some(newest) = pods.last().filter(|_| kind != "DaemonSet") {
            let (mut of_pod, node) = (needs.template(newest), template["spec"]["nodeName"].clone());
            put(&mut of_pod["spec"], "nodeName", node);
            if kind == "StatefulSet" {
                of_pod["metadata"] = template["metadata"].take();
            }
            template = of_pod;
        }
        let labels = template
            .pointer_mut("/metadata/labels")
            .and_then(Value::as_object_mut);
        let hash = labels
            .filter(|_| kind == "Deployment")
            .and_then(|it| it.remove(HASH));
        let mut copy = like(original, picked(&original["spec"], &SPEC_KEYS));
        copy["spec"]["template"] = template;
        if matches!(kind, "StatefulSet" | "DaemonSet") {
            // The copies of its pods are of no revision that it knows.
            copy["spec"]["updateStrategy"] = json!({"type": "OnDelete"});
        }
        let mut copies = Vec::from_iter(pods.iter().map(|pod| self.pod(dump, pod, needs)));
        if let Some(owner) = pods
            .last()
            .and_then(|it| controller_of(it))
            .filter(|_| kind == "Deployment")
        {
            let (hash, mut set) = (hash.unwrap_or("copy".into()), copy.clone());
            let deployment = json!({"apiVersion": "apps/v1", "kind": kind, "name": name_of(original), "controller": true});
            set["kind"] = "ReplicaSet".into();
            set["metadata"]["name"] = owner["name"].clone();
            set["metadata"]["ownerReferences"] = json!([deployment]);
            set["spec"] = picked(&copy["spec"], &["replicas", "selector", "template"]);
            for path in [
                "/spec/template/metadata/labels",
                "/spec/selector/matchLabels",
            ] {
                set.pointer_mut(path)
                    .into_iter()
                    .for_each(|it| put(it, HASH, hash.clone()));
            }
            set["metadata"]["labels"] = set["spec"]["template"]["metadata"]["labels"].clone();
            // A rollout that was under way ends here.
            for pod in &mut copies {
                pod["metadata"]["ownerReferences"] = json!([owner]);
                put(&mut pod["metadata"]["labels"], HASH, hash.clone());
            }
            self.add(Stage::ReplicaSets, "replicasets", set);
        }
        self.add(Stage::Workloads, &format!("{}s", kind.to_lowercase()), copy);
        for pod in copies {
            self.add(Stage::Pods, ApiKind::POD.plural, pod);
        }
    }
}
