//! Saved objects in place of a cluster: the types that they show, and what they lack.

use std::collections::HashSet;

use super::Chain;
use super::writers::knows_horizontal_autoscalers;
use crate::analysis::model::{
    ApiKind, Discovery, GroupKind, Inventory, KINDS, Link, NotChecked, Pod, Resource, Subject,
    WellKnown,
};

/// The types of a dump, but for what its CRDs say.
pub(crate) fn types_of_objects(inventory: &Inventory) -> Discovery {
    let mut resources = Vec::from_iter(KINDS.iter().map(ApiKind::resource));
    let defined = inventory.crds.iter().map(|crd| crd.kind.clone());
    let mut known =
        HashSet::<GroupKind>::from_iter(resources.iter().map(|it| it.kind.clone()).chain(defined));
    let others = inventory
        .objects
        .iter()
        .filter(|it| known.insert(it.meta.kind.clone()));
    resources.extend(others.map(|object| {
        // Only the CRD would give the plural. A guess serves to match what the user types.
        let kind = &object.meta.kind;
        let plural = WellKnown::of(kind).map_or(kind.kind.to_lowercase() + "s", |it| {
            it.kind.plural.to_owned()
        });
        Resource::namespaced(kind.clone(), &object.version, &plural)
    }));
    Discovery {
        resources,
        ..Discovery::default()
    }
}

impl Chain<'_> {
    pub(crate) fn absent_target(&self) -> Option<Subject> {
        Some(
            self.route
                .target
                .as_ref()
                .filter(|_| self.route.scaled.is_none())?
                .subject(),
        )
    }

    /// What a dump does not have of all that concerns the subject, whether or not its state rests on it.
    pub(crate) fn lacking(&self) -> Vec<NotChecked> {
        const NONE: &str = "none were saved";
        const ABSENT: &str = "it is not in the dump";
        let (cx, route, subject, mut gaps) = (self.cx, &self.route, self.subject, Vec::new());
        let mut add = |is_lacking: bool, what: &str, reason: &str| {
            gaps.extend(is_lacking.then(|| NotChecked::new(what, reason)))
        };
        let mut pods = cx
            .inventory
            .pods
            .iter()
            .filter(|pod| pod.meta.namespace == subject.namespace);
        let has_no_revision = |pod: &std::sync::Arc<Pod>| {
            let owner = pod.meta.owner.as_deref();
            owner.is_some_and(|it| {
                it.kind.is("apps", "ReplicaSet") && !cx.has_object(&it.kind, it, &pod.meta)
            })
        };
        add(pods.clone().next().is_none(), "pods", NONE);
        add(
            pods.any(has_no_revision),
            "the pods' owners",
            "the dump lacks their ReplicaSets",
        );
        add(
            route.autoscalers.is_empty()
                && subject.namespace.is_some()
                && knows_horizontal_autoscalers(cx, subject).is_err(),
            "autoscalers",
            NONE,
        );
        if let Some(target) = &route.target {
            let has_no_managers = route.scaled.is_some_and(|it| it.object.editor.is_none());
            let lacks_its_hpa = route.driver().is_some_and(|it| {
                it.hpa.is_none()
                    && it.autoscaler.uses_metrics()
                    && it.autoscaler.status().vouches_for(Link::Controller)
            });
            add(
                route.scaled.is_none(),
                &target.subject().to_string(),
                ABSENT,
            );
            add(
                has_no_managers && route.driver().is_some(),
                "other writers",
                "the target was saved without its managedFields",
            );
            add(
                !target.kind.is_built_in() && route.subresource.is_none(),
                &format!("the scale paths of {}", target.kind),
                "the dump has no CRD for it",
            );
            add(lacks_its_hpa, "its HPA", ABSENT);
            add(
                cx.inventory.events.is_empty() && route.moves_count(),
                "events",
                NONE,
            );
        }
        gaps.sort();
        gaps
    }
}
