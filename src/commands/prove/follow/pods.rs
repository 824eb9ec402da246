//! Finds the pods that an object owns, through any chain of owners, or selects.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::Target;
use crate::analysis::decode::{self, Node, TypeMeta};
use crate::analysis::model::{Discovery, GroupKind, Resource, Selector};
use crate::analysis::workload::following::{ObservedPod, Owner};
use crate::cluster::{self, ApiError};
use crate::sandbox::pods::{Stage, is_of_a_job};

#[derive(Clone)]
struct Reference {
    kind: GroupKind,
    /// That of the object that it owns.
    namespace: String,
    name: String,
    uid: String,
}

pub(super) struct Pods<'a> {
    discovery: &'a Discovery,
    /// The type of an object's replicas, where those are no pods.
    pub(super) in_their_place: Option<Resource>,
    /// The kind and the name of the object whose pods count as its own.
    pub(super) on_behalf_of: Option<(GroupKind, String)>,
    /// The owners of each owner that has been read, by its UID.
    known: HashMap<String, Vec<Reference>>,
}

impl<'a> Pods<'a> {
    pub(super) fn new(discovery: &'a Discovery) -> Self {
        Self {
            discovery,
            in_their_place: None,
            on_behalf_of: None,
            known: HashMap::new(),
        }
    }

    pub(super) async fn of(
        &mut self,
        target: &Target<'_>,
        selector: Option<Selector>,
    ) -> Result<Vec<ObservedPod>, ApiError> {
        let are_pods = self.in_their_place.is_none();
        let listing = target.beside(self.in_their_place.clone().unwrap_or_else(Resource::pods));
        let listed = target.connection.list(&listing, &[], |pod| {
            let (stage, labels) = (Stage::of(pod), decode::labels(pod, &["metadata", "labels"]));
            let seen = ObservedPod {
                name: pod.string_at(&["metadata", "name"]),
                namespace: pod.string_at(&["metadata", "namespace"]),
                uid: pod.string_at(&["metadata", "uid"]),
                requests_cpu: requests_cpu(pod),
                is_ready: stage == Some(Stage::Ready) || !are_pods,
                is_selected: selector.as_ref().is_some_and(|it| it.matches(&labels)),
                labels,
                owner: Owner::Unrelated,
            };
            let is_deleted = pod.at(&["metadata", "deletionTimestamp"]).is_some();
            // A Job that an operator runs beside the replicas comes and goes.
            let is_chore = is_of_a_job(pod) && !seen.is_selected;
            (stage != Some(Stage::Ended) && !is_deleted && !is_chore).then(|| (seen, owners(pod)))
        });
        let mut pods = Vec::new();
        for (mut pod, owners) in listed.await?.items {
            pod.owner = self.climb(target, owners).await;
            if pod.is_selected || pod.owner == Owner::Itself {
                pods.push(pod);
            }
        }
        Ok(pods)
    }

    async fn climb(&mut self, target: &Target<'_>, mut above: Vec<Reference>) -> Owner {
        let (mut found, mut visited) = (Owner::Unrelated, HashSet::new());
        while let Some(owner) = above.pop() {
            let is_it = |kind: &GroupKind, name: &str| owner.kind == *kind && owner.name == name;
            if is_it(&target.key.kind, &target.key.name)
                || (self.on_behalf_of.as_ref()).is_some_and(|(kind, name)| is_it(kind, name))
            {
                return Owner::Itself;
            } else if owner.kind == target.key.kind {
                found = Owner::Sibling(format!("{}/{}", owner.kind.kind, owner.name));
            }
            if visited.insert(owner.uid.clone()) {
                above.extend(self.owners_of(target, &owner).await);
            }
        }
        found
    }

    /// The chain ends at an owner that is gone, or may not be read.
    async fn owners_of(&mut self, target: &Target<'_>, owner: &Reference) -> Vec<Reference> {
        if let Some(known) = self.known.get(&owner.uid) {
            return known.clone();
        }
        let Some(resource) = self.discovery.preferred(&owner.kind) else {
            return Vec::new();
        };
        let address = cluster::path(resource, Some(&owner.namespace), Some(&owner.name));
        let above = match target.connection.get::<Value>(&address).await {
            Ok(object) => owners(&object),
            Err(error) if matches!(error.code(), Some(403 | 404)) => Vec::new(),
            Err(_) => return Vec::new(),
        };
        self.known.insert(owner.uid.clone(), above.clone());
        above
    }
}

/// An HPA needs a request of the whole pod, or of each container that keeps running.
fn requests_cpu(pod: &Value) -> bool {
    let has_request = |holder: &Value| {
        let request = holder.at(&["resources", "requests", "cpu"]);
        request.is_some_and(|cpu| *cpu != "0")
    };
    let sidecars = pod.items_at(&["spec", "initContainers"]).into_iter();
    let sidecars = sidecars.filter(|it| it["restartPolicy"] == "Always");
    let mut containers = sidecars.chain(pod.items_at(&["spec", "containers"]));
    has_request(&pod["spec"]) || containers.all(has_request)
}

fn owners(object: &Value) -> Vec<Reference> {
    let reference = |owner: &Value| {
        Some(Reference {
            kind: TypeMeta::of(owner)?.kind,
            namespace: object.string_at(&["metadata", "namespace"]),
            name: owner.string_at(&["name"]),
            uid: owner.string_at(&["uid"]),
        })
    };
    let all = object.items_at(&["metadata", "ownerReferences"]);
    all.into_iter().filter_map(reference).collect()
}
