//! A lab's copy of a dump: what goes in, in which order, and what stays out.
//!
//! Each object is made anew from the few fields that scaling and placement go by. So nothing that
//! names another host gets in, be it a webhook, an aggregated API or the address of a node.

mod install;
mod loads;
mod workloads;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Error;
use crate::analysis::decode::{Node, UNATTACHED_SOURCES};
use crate::analysis::model::{ApiKind, GroupKind, counted, listed};
use crate::files::{self, Sources, WholeDocument};
use crate::sandbox::CopiedLoad;

/// The kinds through which a control plane, or a controller beside it, would call another host.
const CALL_OUT: [&str; 9] = [
    "APIService",
    "EndpointSlice",
    "Endpoints",
    "MutatingWebhookConfiguration",
    "ScaledJob",
    "ScaledObject",
    "Service",
    "TriggerAuthentication",
    "ValidatingWebhookConfiguration",
];

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Copy {
    /// Those of one stage need only objects of earlier ones.
    objects: BTreeMap<Stage, Vec<Copied>>,
    loads: Vec<CopiedLoad>,
    /// What a user should know of how it differs from the cluster.
    pub(crate) remarks: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Stage {
    Definitions,
    Cluster,
    CustomOwners,
    CustomObjects,
    Workloads,
    ReplicaSets,
    Pods,
    /// After the pods, which were admitted once already.
    Policies,
    Autoscalers,
}

#[derive(Serialize, Deserialize)]
struct Copied {
    plural: String,
    object: Value,
}

/// The newest copy of each object of a dump, by kind, namespace and name.
struct Dump(BTreeMap<(GroupKind, String, String), Value>);

fn namespace_of(object: &Value) -> &str {
    object
        .text_at(&["metadata", "namespace"])
        .unwrap_or("default")
}

fn name_of(object: &Value) -> &str {
    object.text_at(&["metadata", "name"]).unwrap_or_default()
}

fn controller_of(object: &Value) -> Option<&Value> {
    let mut owners = object
        .items_at(&["metadata", "ownerReferences"])
        .into_iter();
    owners.find(|it| it.is_true("controller"))
}

/// Of a mapping, the entries under these keys.
fn picked(from: &Value, keys: &[&str]) -> Value {
    let entries = keys
        .iter()
        .filter_map(|&key| Some((key, from.get(key)?.clone())));
    Value::Object(
        entries
            .map(|(key, value)| (key.to_owned(), value))
            .collect(),
    )
}

/// An object with the type, the name, the labels and the controller of another, and this spec.
fn like(original: &Value, spec: Value) -> Value {
    let mut metadata = picked(&original["metadata"], &["name", "namespace", "labels"]);
    metadata["ownerReferences"] = Value::from_iter(controller_of(original).cloned());
    json!({"apiVersion": original["apiVersion"], "kind": original["kind"], "metadata": metadata, "spec": spec})
}

impl Dump {
    fn new(documents: Vec<WholeDocument>) -> Self {
        let revision = |it: &Value| {
            it.text_at(&["metadata", "resourceVersion"])?
                .parse::<u64>()
                .ok()
        };
        let mut objects = BTreeMap::new();
        for WholeDocument { of, mut json, .. } in documents {
            let GroupKind { group, kind } = &of.kind;
            json["apiVersion"] = format!("{group}/{}", of.version)
                .trim_start_matches('/')
                .into();
            json["kind"] = kind.as_str().into();
            let key = (
                of.kind,
                namespace_of(&json).to_owned(),
                name_of(&json).to_owned(),
            );
            let is_going = json.at(&["metadata", "deletionTimestamp"]).is_some();
            if !is_going
                && objects
                    .get(&key)
                    .is_none_or(|known| revision(known) <= revision(&json))
            {
                objects.insert(key, json);
            }
        }
        Self(objects)
    }

    fn all(&self, group: &str, kind: &str) -> impl Iterator<Item = &Value> + use<'_> {
        let kind = GroupKind::new(group, kind);
        let from = self.0.range((kind.clone(), String::new(), String::new())..);
        from.take_while(move |((its, ..), _)| *its == kind)
            .map(|(_, it)| it)
    }

    fn of(&self, kind: ApiKind) -> impl Iterator<Item = &Value> {
        self.all(kind.group, kind.kind)
    }

    fn get(&self, kind: GroupKind, namespace: &str, name: &str) -> Option<&Value> {
        self.0.get(&(kind, namespace.to_owned(), name.to_owned()))
    }
}

impl Copy {
    pub(crate) fn read(paths: &[PathBuf]) -> Result<Self, Error> {
        let (documents, problems) = files::whole_documents(&Sources::of_dump(paths), |_| true);
        if let Some(problem) = problems.into_iter().next() {
            return Err(Error::Dump(problem));
        }
        let (dump, mut copy) = (Dump::new(documents), Self::default());
        copy.add_nodes(&dump);
        copy.add_custom_types(&dump);
        copy.add_volumes(&dump);
        copy.add_workloads(&dump);
        copy.add_policies(&dump);
        copy.add_autoscalers(&dump);
        if copy.summary().is_empty() {
            return Err(Error::NothingToCopy);
        }
        copy.add_namespaces(&dump);
        copy.remark_on_the_rest(&dump);
        Ok(copy)
    }

    fn add(&mut self, stage: Stage, plural: &str, mut object: Value) {
        if !matches!(stage, Stage::Definitions | Stage::Cluster) {
            object["metadata"]["namespace"] = namespace_of(&object).to_owned().into();
        }
        let plural = plural.to_owned();
        self.objects
            .entry(stage)
            .or_default()
            .push(Copied { plural, object });
    }

    fn each(&self, kind: &str) -> impl Iterator<Item = &Value> {
        let all = self.objects.values().flatten().map(|it| &it.object);
        all.filter(move |it| it["kind"] == kind)
    }

    fn has_nodes(&self) -> bool {
        self.each(ApiKind::NODE.kind).next().is_some()
    }

    /// "3 nodes, 2 workloads, 7 pods, 2 HPAs". It leaves out what it has none of.
    pub(crate) fn summary(&self) -> String {
        let count = |kind: ApiKind| self.each(kind.kind).count();
        let counts = [
            (count(ApiKind::NODE), "node"),
            (
                self.objects.get(&Stage::Workloads).map_or(0, Vec::len),
                "workload",
            ),
            (count(ApiKind::CRD), "CRD"),
            (count(ApiKind::POD), "pod"),
            (count(ApiKind::QUOTA), "quota"),
            (count(ApiKind::HPA), "HPA"),
            (count(ApiKind::PDB), "PDB"),
        ];
        let some = counts.into_iter().filter(|(count, _)| *count > 0);
        Vec::from_iter(some.map(|(count, noun)| counted(count, noun))).join(", ")
    }

    fn add_nodes(&mut self, dump: &Dump) {
        for node in dump.of(ApiKind::NODE) {
            let mut copy = like(node, picked(&node["spec"], &["taints", "unschedulable"]));
            let ready = node
                .condition("Ready")
                .and_then(|it| it.text_at(&["status"]));
            copy["status"] = picked(&node["status"], &["allocatable", "capacity"]);
            copy["status"]["conditions"] =
                json!([{"type": "Ready", "status": ready.unwrap_or("True")}]);
            self.add(Stage::Cluster, ApiKind::NODE.plural, copy);
        }
        if !self.has_nodes() {
            let words = "The dump has no node, so no scheduler runs, and every pod goes to one stand-in node.";
            self.remarks.push(words.to_owned());
        }
    }

    /// The types that scale, with their objects. A PDB and an HPA can then read their counts.
    fn add_custom_types(&mut self, dump: &Dump) {
        let mut kinds = Vec::new();
        for crd in dump.of(ApiKind::CRD) {
            let (spec, versions) = (&crd["spec"], crd.items_at(&["spec", "versions"]));
            let [kind, plural] = ["kind", "plural"].map(|key| spec.string_at(&["names", key]));
            let objects = Vec::from_iter(dump.all(&spec.string_at(&["group"]), &kind));
            let scales = versions
                .iter()
                .any(|it| it.at(&["subresources", "scale"]).is_some());
            if objects.is_empty() || !scales || spec["scope"] != "Namespaced" {
                continue;
            }
            let mut copy = like(crd, picked(spec, &["group", "names", "scope", "versions"]));
            copy["metadata"]["annotations"] =
                json!({"api-approved.kubernetes.io": "unapproved, a copy"});
            self.add(Stage::Definitions, ApiKind::CRD.plural, copy);
            for object in objects {
                let mut copy = like(object, object["spec"].clone());
                copy["status"] = object["status"].clone();
                let is_owned = controller_of(object).is_some();
                self.add(
                    if is_owned {
                        Stage::CustomObjects
                    } else {
                        Stage::CustomOwners
                    },
                    &plural,
                    copy,
                );
            }
            kinds.push(kind);
        }
        if !kinds.is_empty() {
            self.remarks.push(format!(
                "No operator runs and no conversion webhook is called, so no pod follows the count of {}.",
                listed(kinds)
            ));
        }
    }

    /// A volume keeps where it can be reached from, and not where its data is.
    fn add_volumes(&mut self, dump: &Dump) {
        let claims = dump.of(ApiKind::CLAIM);
        // The claim of an ephemeral volume is made again with its pod.
        for claim in
            claims.filter(|it| controller_of(it).is_none_or(|owner| owner["kind"] != "Pod"))
        {
            let spec = picked(
                &claim["spec"],
                &["accessModes", "resources", "storageClassName"],
            );
            let mut copy = like(claim, spec);
            let name = claim.string_at(&["spec", "volumeName"]);
            if let Some(volume) = dump.get(ApiKind::VOLUME.group_kind(), "default", &name) {
                let mut spec = picked(&volume["spec"], &["nodeAffinity"]);
                spec["capacity"] = claim["spec"]["resources"]["requests"].clone();
                spec["accessModes"] = claim["spec"]["accessModes"].clone();
                match UNATTACHED_SOURCES
                    .iter()
                    .any(|it| volume["spec"].get(it).is_some())
                {
                    true => spec["hostPath"] = json!({"path": "/none"}),
                    false => spec["csi"] = json!({"driver": "sandbox", "volumeHandle": name}),
                }
                self.add(Stage::Cluster, ApiKind::VOLUME.plural, like(volume, spec));
                copy["spec"]["volumeName"] = name.into();
            }
            self.add(Stage::CustomObjects, ApiKind::CLAIM.plural, copy);
        }
    }

    fn add_policies(&mut self, dump: &Dump) {
        for kind in [ApiKind::QUOTA, ApiKind::LIMIT_RANGE, ApiKind::PDB] {
            for original in dump.of(kind) {
                let mut copy = like(original, original["spec"].clone());
                copy["apiVersion"] = kind.resource().api_version().into();
                // With this, admission refuses pods until the controller has counted.
                if kind == ApiKind::QUOTA {
                    copy["status"] = picked(&original["spec"], &["hard"]);
                }
                self.add(Stage::Policies, kind.plural, copy);
            }
        }
    }

    fn add_namespaces(&mut self, dump: &Dump) {
        let all = self.objects.values().flatten();
        let used = all.filter_map(|it| it.object.text_at(&["metadata", "namespace"]));
        for name in BTreeSet::from_iter(used.map(str::to_owned)) {
            let original = dump.get(ApiKind::NAMESPACE.group_kind(), "default", &name);
            let labels = original
                .iter()
                .flat_map(|it| it.entries_at(&["metadata", "labels"]));
            // Pod security would refuse the copies, which have no security context.
            let labels = labels.filter(|(key, _)| !key.starts_with("pod-security.kubernetes.io/"));
            let labels = Value::from_iter(labels.map(|(key, value)| (key, value.clone())));
            let copy = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}});
            self.add(Stage::Cluster, ApiKind::NAMESPACE.plural, copy);
        }
    }

    fn remark_on_the_rest(&mut self, dump: &Dump) {
        let all = self.objects.values().flatten();
        let copied = BTreeSet::from_iter(all.filter_map(|it| it.object.text_at(&["kind"])));
        let mut counts = BTreeMap::<_, usize>::new();
        for (kind, ..) in dump.0.keys().filter(|(it, ..)| !copied.contains(&*it.kind)) {
            *counts.entry(&*kind.kind).or_default() += 1;
        }
        counts.remove(crate::analysis::saved::RECORD.kind);
        let (calling, idle): (Vec<_>, Vec<_>) = counts
            .into_iter()
            .partition(|(kind, _)| CALL_OUT.contains(kind));
        let words = |kinds: Vec<(&str, usize)>| {
            Vec::from_iter(
                kinds
                    .into_iter()
                    .map(|(kind, count)| format!("{kind} ({count})")),
            )
        };
        let (calling, idle) = (words(calling), words(idle));
        let mut nodes = dump.of(ApiKind::NODE);
        let has_addresses = nodes.any(|it| it.at(&["status", "addresses"]).is_some());
        let addresses = has_addresses.then(|| "the nodes' addresses".to_owned());
        let calling = Vec::from_iter(calling.into_iter().chain(addresses)).join(", ");
        let remarks = [
            (!calling.is_empty())
                .then(|| format!("Left out, so that nothing calls another host: {calling}.")),
            (!idle.is_empty()).then(|| {
                format!(
                    "Left out, as nothing here would use them: {}.",
                    listed(idle)
                )
            }),
        ];
        self.remarks.extend(remarks.into_iter().flatten());
    }
}
