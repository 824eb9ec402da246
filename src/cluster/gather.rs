//! Carries out a scan's plan of lists, in a cluster that changes meanwhile.

use std::collections::HashSet;

use futures_util::{StreamExt, stream};
use serde_json::Value;

use super::connect::CONCURRENT_REQUESTS;
use super::left_out;
use super::scanner::Scanner;
use super::{Need, listings};
use crate::analysis::decode::{self, WantedFields};
use crate::analysis::model::{Item, Listing, ObjectKey, Problem, Resource};

impl Scanner<'_> {
    pub(super) async fn list_until_complete(&mut self) {
        let fields = WantedFields::of(&self.inventory.crds);
        loop {
            let mut wanted = listings(&self.inventory, self.discovery(), &self.scope);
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
        for (name, gap, need) in left_out(self.discovery(), &self.scope) {
            self.note(name, &gap, need);
        }
        for (listing, need) in listings(&self.inventory, self.discovery(), &self.scope) {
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
        let (connection, selector) = (self.connection, self.scan.selector.as_ref());
        // What is asked about by name may have been written a moment ago.
        let is_a_survey = self.scope.named.is_empty();
        let list = |listing: Listing| async move {
            let is_selected = |object: &Value| {
                selector.is_none_or(|selector| {
                    selector.matches(&decode::labels(object, &["metadata", "labels"]))
                })
            };
            let decode = |object: &Value| {
                Some((
                    connection.decode(object, &listing.resource, fields)?,
                    is_selected(object),
                ))
            };
            let listed = if is_a_survey
                && listing.name.is_none()
                && !listing.resource.kind.is_built_in()
                && listing.resource.has_scale
            {
                connection.list_from_cache(&listing, decode).await
            } else {
                connection
                    .list(&listing, &[], decode)
                    .await
                    .map(|listed| listed.items)
            };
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
            let outcome = listed.map(|listed| self.add(listed, &listing.resource));
            self.progress.status(&format!(
                "listed {} objects, last of {}",
                self.seen.len(),
                listing.resource.name()
            ));
            self.facts.coverage.push((listing, outcome));
        }
    }

    /// Each item comes with whether `-l` selects it.
    fn add(&mut self, items: Vec<(Item, bool)>, resource: &Resource) {
        let new = items.into_iter().filter_map(|(item, selected)| {
            let key = item.meta().key();
            if let Some(focus) = self
                .facts
                .focus
                .as_mut()
                .filter(|_| selected && self.scope.names(item.meta()))
            {
                focus.objects.insert(key.clone());
            }
            self.seen
                .insert((key, resource.version.clone()))
                .then_some(item)
        });
        self.inventory.extend(new);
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
                    .is_ok_and(|found| found.judged.is_empty() && found.unjudged.is_empty())
            {
                self.inventory.crds.retain(|crd| crd.kind != resource.kind);
                self.facts
                    .discovery
                    .resources
                    .retain(|other| other.kind != resource.kind);
            }
        }
    }

    /// Reports named objects that do not exist, and forgets autoscalers that were deleted along
    /// with their targets while the lists were being read.
    pub(super) async fn confirm_what_is_missing(&mut self) {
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
                facts.discovery.preferred(&key.kind)?,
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
