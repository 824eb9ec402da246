//! One pass over a cluster.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use futures::{StreamExt, stream};
use indicatif::ProgressBar;
use serde_json::Value;

use super::connect::CONCURRENT_REQUESTS;
use super::{
    ApiError, Connection, NameError, Need, Scope, Target, adopt, crd_resource, listings, resolve,
    resolve_all,
};
use crate::decode::{self, TypeMeta, WantedFields};
use crate::model::{
    Catalog, ClusterFacts, Crd, Fragment, Gap, Inventory, Item, Listing, NotChecked, ObjectKey,
    Problem, Resource, Selector,
};

/// What to look at, and how closely.
#[derive(Clone, Debug, Default)]
pub(crate) struct Survey {
    pub(crate) targets: Vec<Target>,
    pub(crate) all_namespaces: bool,
    pub(crate) selector: Option<Selector>,
    pub(crate) read_all: bool,
    pub(crate) probe: bool,
    /// Whether it is for `why`.
    pub(crate) explains: bool,
}

/// What stops a survey before it has anything to report.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SurveyError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Name(#[from] NameError),
}

/// A survey under way.
pub(super) struct Pass<'a> {
    pub(super) connection: &'a Connection,
    pub(super) survey: &'a Survey,
    pub(super) progress: &'a ProgressBar,
    pub(super) scope: Scope,
    pub(super) inventory: Inventory,
    pub(super) facts: ClusterFacts,
    seen: HashSet<(ObjectKey, String)>,
}

impl Survey {
    pub(crate) async fn run(
        &self,
        connection: &Connection,
        progress: &ProgressBar,
    ) -> Result<Inventory, SurveyError> {
        progress.set_message("reading definitions");
        let (catalog, crds) = futures::try_join!(connection.catalog(), async {
            Ok(connection.crds(None).await)
        })?;
        let mut pass = Pass {
            connection,
            survey: self,
            progress,
            scope: Scope {
                namespace: (!self.all_namespaces).then(|| connection.namespace.clone()),
                named: Vec::new(),
                explains: self.explains,
            },
            inventory: Inventory::default(),
            facts: ClusterFacts {
                catalog,
                context: Some(connection.context.clone()),
                ..ClusterFacts::default()
            },
            seen: HashSet::new(),
        };
        adopt(&mut pass.facts.catalog, crds.as_deref().unwrap_or_default());
        pass.resolve_targets()?;
        match crds {
            Ok(crds) => pass.inventory.crds = crds,
            Err(error) => pass.fetch_crds_by_name(&error).await,
        }
        pass.list_until_complete().await;
        pass.confirm_what_is_missing().await;
        pass.read_scales().await;
        if self.probe {
            pass.probe().await;
        }
        if self.probe || self.explains {
            pass.review_access().await;
        }
        Ok(Inventory {
            cluster: Some(pass.facts),
            ..pass.inventory
        })
    }
}

impl Connection {
    /// Every CRD, or the one of this name.
    pub(crate) async fn crds(&self, name: Option<String>) -> Result<Vec<Arc<Crd>>, ApiError> {
        let listing = Listing {
            resource: crd_resource(),
            namespace: None,
            name,
        };
        let of = type_meta(&listing.resource);
        let decoded = self
            .list(&listing, &[], |object| Some(decode::crd(object, &of)))
            .await?
            .items;
        decoded
            .into_iter()
            .map(|crd| {
                crd.map(Arc::new)
                    .map_err(|error| ApiError::Garbled(format!("a CRD: {error}")))
            })
            .collect()
    }
}

pub(crate) fn type_meta(resource: &Resource) -> TypeMeta {
    TypeMeta {
        kind: resource.kind.clone(),
        version: resource.version.clone(),
    }
}

impl Pass<'_> {
    fn catalog(&self) -> &Catalog {
        &self.facts.catalog
    }

    pub(super) fn note(&mut self, what: impl std::fmt::Display, gap: &Gap, need: Need) {
        match need {
            Need::Essential => self.inventory.problems.push(Problem::new(&gap.reason)),
            Need::Extra => self
                .inventory
                .not_checked
                .push(NotChecked::new(what, &gap.reason)),
        }
    }

    /// A name that several custom types share means them all, since leaving one out would pass
    /// it unseen. A name that means nothing does not stop the others.
    fn resolve_targets(&mut self) -> Result<(), NameError> {
        let mut failures = Vec::new();
        for target in &self.survey.targets {
            let found = match target.name {
                Some(_) => resolve(self.catalog(), &target.type_name).map(|one| vec![one]),
                None => resolve_all(self.catalog(), &target.type_name),
            };
            match found {
                Ok(found) => {
                    let built_in = found.first().is_some_and(|first| first.kind.is_built_in());
                    let meant = found
                        .into_iter()
                        .take(if built_in { 1 } else { usize::MAX });
                    let named: Vec<_> = meant
                        .map(|resource| (resource.clone(), target.name.clone()))
                        .collect();
                    self.scope.named.extend(named);
                }
                Err(error) => failures.push(error),
            }
        }
        if self.scope.named.is_empty() && !failures.is_empty() {
            return Err(failures.swap_remove(0));
        }
        self.inventory
            .problems
            .extend(failures.into_iter().map(Problem::new));
        self.facts.focus = self.scope.focus(self.survey.selector.is_some());
        Ok(())
    }

    /// An account that may not list CRDs may still get those that it needs.
    async fn fetch_crds_by_name(&mut self, error: &ApiError) {
        let mut wanted: BTreeMap<String, Vec<Resource>> = BTreeMap::new();
        for resource in self
            .catalog()
            .resources
            .iter()
            .filter(|resource| resource.has_scale && !resource.kind.is_built_in())
        {
            wanted
                .entry(resource.name())
                .or_default()
                .push(resource.clone());
        }
        let gap = error.gap("list", &crd_resource().name(), None);
        let (connection, denied) = (self.connection, gap.denied);
        let fetch = |(name, versions): (String, _)| async move {
            let crds = if denied {
                connection.crds(Some(name.clone())).await.ok()
            } else {
                None
            };
            (name, versions, crds)
        };
        let fetched: Vec<_> = stream::iter(wanted)
            .map(fetch)
            .buffered(CONCURRENT_REQUESTS)
            .collect()
            .await;
        let mut matters = self.scope.named.is_empty() && fetched.is_empty();
        for (name, versions, crds) in fetched {
            let Some(crds) = crds else {
                matters |= self.scope.names_consumers()
                    || versions
                        .iter()
                        .any(|resource| self.scope.takes(&resource.kind));
                self.inventory
                    .fragments
                    .extend(versions.into_iter().map(|resource| Fragment {
                        crd: Some(name.clone()),
                        version: Some(resource.version),
                        reason: gap.reason.clone(),
                        at: None,
                    }));
                continue;
            };
            self.inventory.crds.extend(crds);
        }
        self.note(
            "CRDs that do not scale",
            &gap,
            if matters {
                Need::Essential
            } else {
                Need::Extra
            },
        );
    }

    async fn list_until_complete(&mut self) {
        let fields = WantedFields::of(&self.inventory.crds);
        loop {
            let mut wanted = listings(&self.inventory, self.catalog(), &self.scope);
            wanted.retain(|listing, _| {
                self.facts
                    .coverage
                    .iter()
                    .all(|(asked, _)| asked != listing)
            });
            if wanted.is_empty() {
                break;
            }
            self.list_each(wanted.into_keys().collect(), &fields).await;
            let by_name = self.names_behind_denied_lists();
            self.list_each(by_name, &fields).await;
        }
        self.drop_deleted_types().await;
        for (listing, need) in listings(&self.inventory, self.catalog(), &self.scope) {
            let Some((_, Err(gap))) = self
                .facts
                .coverage
                .iter()
                .find(|(asked, _)| *asked == listing)
                .cloned()
            else {
                continue;
            };
            let names = self.names_wanted_of(&listing.resource);
            let got = |name: &String| {
                self.facts
                    .covers(
                        &listing.resource.kind,
                        listing.namespace.as_deref(),
                        Some(name),
                    )
                    .is_ok()
            };
            let is_whole = self.facts.focus.as_ref().is_none_or(|focus| {
                focus.kinds.is_none() || focus.whole_kinds.contains(&listing.resource.kind)
            });
            let made_up_for = !is_whole && !names.is_empty() && names.iter().all(got);
            self.note(
                listing.resource.name(),
                &gap,
                if made_up_for { Need::Extra } else { need },
            );
        }
    }

    async fn list_each(&mut self, wanted: Vec<Listing>, fields: &WantedFields) {
        let (connection, selector) = (self.connection, self.survey.selector.as_ref());
        let list = |listing: Listing| async move {
            let of = type_meta(&listing.resource);
            let is_selected = |object: &Value| {
                selector.is_none_or(|selector| {
                    selector.matches(&decode::labels(object, &["metadata", "labels"]))
                })
            };
            let listed = connection
                .list(&listing, &[], |object| {
                    Some((decode::item(object, &of, fields)?, is_selected(object)))
                })
                .await;
            (listing, listed)
        };
        let mut answers = stream::iter(wanted).map(list).buffered(CONCURRENT_REQUESTS);
        while let Some((listing, listed)) = answers.next().await {
            let verb = if listing.name.is_some() {
                "get"
            } else {
                "list"
            };
            let listed = listed.map_err(|error| {
                error.gap(verb, &listing.resource.name(), listing.namespace.as_deref())
            });
            let outcome = listed.map(|listed| {
                listed
                    .items
                    .into_iter()
                    .for_each(|(item, selected)| self.add(item, &listing.resource, selected))
            });
            self.progress.set_message(format!(
                "listed {} objects, last of {}",
                self.seen.len(),
                listing.resource.name()
            ));
            self.facts.coverage.push((listing, outcome));
        }
    }

    fn add(&mut self, item: Item, resource: &Resource, selected: bool) {
        let key = item.meta().key();
        if let Some(focus) = self
            .facts
            .focus
            .as_mut()
            .filter(|_| selected && self.scope.names(item.meta()))
        {
            focus.objects.insert(key.clone());
        }
        if self.seen.insert((key, resource.version.clone())) {
            self.inventory.add(item);
        }
    }

    /// The objects of a type that were named, and the targets of the autoscalers that were.
    fn names_wanted_of(&self, resource: &Resource) -> Vec<String> {
        let named = self
            .scope
            .named
            .iter()
            .filter(|(named, _)| named.kind == resource.kind)
            .filter_map(|(_, name)| name.clone());
        let asked = self.inventory.autoscalers.iter().filter(|autoscaler| {
            !self.scope.named.is_empty() && self.scope.names(&autoscaler.meta)
        });
        let targets = asked
            .filter(|autoscaler| autoscaler.target.kind == resource.kind)
            .map(|autoscaler| autoscaler.target.name.clone());
        named.chain(targets).collect()
    }

    /// An account may get an object that it may not list.
    fn names_behind_denied_lists(&self) -> Vec<Listing> {
        let denied = self.facts.coverage.iter().filter(|(listing, outcome)| {
            let is_placed = listing.namespace.is_some() || !listing.resource.namespaced;
            is_placed && listing.name.is_none() && outcome.as_ref().is_err_and(|gap| gap.denied)
        });
        let by_name = denied.flat_map(|(listing, _)| {
            self.names_wanted_of(&listing.resource)
                .into_iter()
                .map(|name| Listing {
                    name: Some(name),
                    ..listing.clone()
                })
        });
        by_name
            .filter(|listing| {
                self.facts
                    .coverage
                    .iter()
                    .all(|(asked, _)| asked != listing)
            })
            .collect()
    }

    /// A type whose list failed because its CRD has just been deleted is no failure.
    async fn drop_deleted_types(&mut self) {
        let failed = self
            .facts
            .coverage
            .iter()
            .filter(|(_, outcome)| outcome.as_ref().is_err_and(|gap| !gap.denied));
        for resource in failed
            .map(|(listing, _)| listing.resource.clone())
            .collect::<Vec<_>>()
        {
            let is_custom = self
                .inventory
                .crds
                .iter()
                .any(|crd| crd.kind == resource.kind);
            if is_custom
                && self
                    .connection
                    .crds(Some(resource.name()))
                    .await
                    .is_ok_and(|found| found.is_empty())
            {
                self.inventory.crds.retain(|crd| crd.kind != resource.kind);
                self.facts
                    .catalog
                    .resources
                    .retain(|other| other.kind != resource.kind);
            }
        }
    }

    /// Reports named objects that do not exist, and forgets autoscalers that were deleted along
    /// with their targets while the lists were being read.
    async fn confirm_what_is_missing(&mut self) {
        let known: HashSet<&ObjectKey> = self.seen.iter().map(|(key, _)| key).collect();
        for (resource, name) in self
            .scope
            .named
            .iter()
            .filter_map(|(resource, name)| Some((resource, name.as_ref()?)))
        {
            let namespace = self
                .scope
                .namespace
                .as_deref()
                .filter(|_| resource.namespaced);
            let exists = known
                .iter()
                .any(|key| key.kind == resource.kind && key.name == *name);
            if !exists
                && self
                    .facts
                    .covers(&resource.kind, namespace, Some(name))
                    .is_ok()
            {
                let place = namespace
                    .map(|namespace| format!(" in the namespace {namespace}"))
                    .unwrap_or_default();
                self.inventory.problems.push(Problem::new(format!(
                    "{} {name:?} not found{place}",
                    resource.name()
                )));
            }
        }
        let (connection, facts) = (self.connection, &self.facts);
        let orphans = self.inventory.autoscalers.iter().filter(|autoscaler| {
            let (namespace, target) = (&autoscaler.meta.namespace, &autoscaler.target);
            let key = ObjectKey {
                kind: target.kind.clone(),
                namespace: namespace.clone(),
                name: target.name.clone(),
            };
            !known.contains(&key)
                && facts
                    .covers(&target.kind, namespace.as_deref(), Some(&target.name))
                    .is_ok()
        });
        let if_gone = |key: ObjectKey| async move {
            let address = super::path(
                facts.catalog.preferred(&key.kind)?,
                key.namespace.as_deref(),
                Some(&key.name),
            );
            connection
                .get::<Value>(&address)
                .await
                .is_err_and(|error| error.is_not_found())
                .then_some(key)
        };
        let orphans: Vec<ObjectKey> = orphans.map(|autoscaler| autoscaler.meta.key()).collect();
        let gone: HashSet<_> = stream::iter(orphans)
            .map(if_gone)
            .buffered(CONCURRENT_REQUESTS)
            .filter_map(std::future::ready)
            .collect()
            .await;
        self.inventory
            .autoscalers
            .retain(|autoscaler| !gone.contains(&autoscaler.meta.key()));
    }
}
