//! Saved objects in place of a cluster: the types that they show, and what they lack.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::sync::Arc;

use super::walk::Walk;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Consumer, Discovery, GroupKind, Inventory, Link, NotChecked, ObjectKey, Pod, Resource, Subject,
};

/// The types that have a short name, or that a dump need not have an object of to be asked about.
const BUILT_IN: [(&str, &str, &str, &str); 15] = [
    ("", "ConfigMap", "v1", "cm"),
    ("", "Namespace", "v1", "ns"),
    ("", "Node", "v1", "no"),
    ("", "ReplicationController", "v1", "rc"),
    ("", "Service", "v1", "svc"),
    ("apps", "DaemonSet", "v1", "ds"),
    ("apps", "Deployment", "v1", "deploy"),
    ("apps", "ReplicaSet", "v1", "rs"),
    ("apps", "StatefulSet", "v1", "sts"),
    ("autoscaling", "HorizontalPodAutoscaler", "v2", "hpa"),
    ("autoscaling.k8s.io", "VerticalPodAutoscaler", "v1", "vpa"),
    ("batch", "CronJob", "v1", "cj"),
    ("batch", "Job", "v1", "job"),
    ("keda.sh", "ScaledObject", "v1alpha1", "so"),
    ("policy", "PodDisruptionBudget", "v1", "pdb"),
];

const POD_TYPES: [&str; 4] = ["pods", "replicasets", "deployments", "statefulsets"];

/// The types of a dump, but for what its CRDs say. With no CRD, a custom type is taken to scale.
pub(crate) fn types_of_objects(inventory: &Inventory) -> Discovery {
    let resource = |kind: GroupKind, version: &str, namespaced| Resource {
        namespaced,
        has_scale: kind.is_scalable_workload() || !kind.is_built_in(),
        ..Resource::namespaced(kind.clone(), version, &(kind.kind.to_lowercase() + "s"))
    };
    let mut resources = Vec::from_iter(BUILT_IN.map(|(group, kind, version, short)| Resource {
        short_names: vec![short.to_owned()],
        ..resource(
            GroupKind::new(group, kind),
            version,
            !matches!(kind, "Namespace" | "Node"),
        )
    }));
    let defined = inventory.crds.iter().map(|crd| crd.kind.clone());
    let mut known =
        HashSet::<GroupKind>::from_iter(resources.iter().map(|it| it.kind.clone()).chain(defined));
    let others = inventory
        .objects
        .iter()
        .filter(|it| known.insert(it.meta.kind.clone()));
    resources.extend(others.map(|it| resource(it.meta.kind.clone(), &it.version, true)));
    Discovery {
        resources,
        ..Discovery::default()
    }
}

/// What a dump does not have of all that bears on one subject.
#[derive(Debug, Default)]
pub(crate) struct Lacking {
    pub(crate) gaps: Vec<NotChecked>,
    /// The types to save, as kubectl takes them.
    pub(crate) types: BTreeSet<String>,
    /// The CRDs to save. Only the CRD itself would give its plural, so one is a guess.
    pub(crate) crds: BTreeSet<String>,
    /// The object that the subject scales, if the dump does not have it.
    pub(crate) target: Option<Subject>,
}

impl Lacking {
    fn add(&mut self, what: impl fmt::Display, reason: &str, types: &[&str]) {
        self.gaps.push(NotChecked::new(what, reason));
        self.types.extend(types.iter().map(|&name| name.to_owned()));
    }

    pub(crate) fn of<'a>(
        cx: &'a Context<'a>,
        discovery: &'a Discovery,
        subject: &ObjectKey,
    ) -> Self {
        let mut lacking = Self::default();
        if subject.kind.is_node() && cx.inventory.pdbs.is_empty() {
            lacking.add("PDBs", "none were saved", &["poddisruptionbudgets"]);
        }
        let is_on_it = |pod: &Arc<Pod>| pod.node.as_deref() == Some(&subject.name);
        if subject.kind.is_node() && !cx.inventory.pods.iter().any(is_on_it) {
            lacking.add("its pods", "none were saved", &POD_TYPES);
        }
        if cx
            .asked_object()
            .is_some_and(|it| cx.unscaled(it).is_some())
        {
            return lacking;
        }
        for walk in Walk::all(cx, discovery, subject) {
            let Some(holder) = walk
                .guard
                .map(|it| &it.pdb.meta)
                .or(walk.autoscalers.first().map(|it| &it.autoscaler.meta))
                .or(walk.scaled.map(|it| &it.object.meta))
            else {
                continue;
            };
            let pods = || {
                cx.inventory
                    .pods
                    .iter()
                    .filter(|pod| pod.meta.namespace == holder.namespace)
            };
            let has_no_revision = |pod: &'a Arc<Pod>| {
                pod.meta.owner.as_deref().is_some_and(|it| {
                    it.kind.is("apps", "ReplicaSet") && cx.resolve(it, &pod.meta).is_none()
                })
            };
            if pods().next().is_none() {
                lacking.add("pods", "none were saved", &POD_TYPES);
            } else if pods().any(has_no_revision) {
                lacking.add(
                    "the pods' owners",
                    "the dump lacks their ReplicaSets",
                    &["replicasets", "deployments"],
                );
            }
            if walk.guard.is_none() {
                lacking.of_target(cx, &walk);
            }
        }
        lacking.gaps.sort();
        lacking.gaps.dedup();
        lacking
    }

    fn of_target(&mut self, cx: &Context<'_>, walk: &Walk<'_>) {
        let Some(target) = &walk.target else { return };
        let name = match target.kind.is_workload() {
            true => target.kind.kind.to_lowercase() + "s",
            false => target.kind.to_string().to_lowercase(),
        };
        match walk.scaled {
            None => {
                self.add(target.subject(), "it is not in the dump", &[&name]);
                self.target = Some(target.subject());
            }
            Some(scaled) if scaled.object.editor.is_none() && walk.driver().is_some() => {
                self.add(
                    "other writers",
                    "the target was saved without its managedFields",
                    &[&name, "horizontalpodautoscalers"],
                );
            }
            Some(_) => {}
        }
        if !target.kind.is_built_in() && walk.subresource.is_none() {
            self.add(
                format!("the scale paths of {}", target.kind),
                "the dump has no CRD for it",
                &[],
            );
            self.crds.insert(format!(
                "{}s.{}",
                target.kind.kind.to_lowercase(),
                target.kind.group
            ));
        }
        if walk.driver().is_some_and(|it| {
            it.hpa.is_none()
                && it.autoscaler.uses_metrics()
                && it.autoscaler.status().vouches_for(Link::Controller)
        }) {
            self.add(
                "its HPA",
                "it is not in the dump",
                &["horizontalpodautoscalers"],
            );
        }
        if cx.inventory.events.is_empty() && walk.consumer.is_none_or(Consumer::is_horizontal) {
            self.add("events", "none were saved", &["events"]);
        }
    }
}
