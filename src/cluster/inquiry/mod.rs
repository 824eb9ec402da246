//! Reads what bears on one subject, and no more. Rights in its namespace are enough: what cannot
//! be read is said to be so.

mod plan;
mod rival;

use super::list::Crds;
use super::scanner::{Scan, Scanner};
use super::{Connection, Progress, ScaleClient, ScanError, Scope, adopt, crd_resource, resolve};
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::crd::Expectations;
use crate::analysis::decode::WantedFields;
use crate::analysis::lookup::definitions;
use crate::analysis::model::{
    Autoscaler, ClusterFacts, Focus, Gap, Inventory, Item, Listing, NotChecked, ObjectKey, Problem,
    Resource, ScaleRead,
};
use futures_util::future::join_all;
use jiff::Timestamp;
use serde_json::json;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use plan::{Ask, Asked, Filter};

enum Answer {
    Crds(Crds),
    Items(Vec<Item>),
    /// `None` if there is no such object.
    Scale(Option<ScaleRead>),
}

struct Inquiry<'a> {
    connection: &'a Connection,
    subject: ObjectKey,
    inventory: Inventory,
    asked: Asked,
    seen: HashSet<ObjectKey>,
}

/// The inventory of the object `name` of the type `type_name`, which it is marked as asked about.
pub(crate) async fn inquire(
    connection: &Connection,
    type_name: &str,
    name: &str,
    probe: bool,
    progress: &dyn Progress,
) -> Result<Inventory, ScanError> {
    progress.status("reading discovery");
    let discovery = connection.discovery().await?;
    let resource = resolve(&discovery, type_name, progress)?.clone();
    let subject = ObjectKey {
        kind: resource.kind.clone(),
        namespace: resource.namespaced.then(|| connection.namespace.clone()),
        name: name.to_owned(),
    };
    let facts = ClusterFacts {
        discovery,
        ..ClusterFacts::default()
    };
    let inventory = Inventory {
        asked: Some(subject.clone()),
        cluster: Some(facts),
        ..Inventory::default()
    };
    let mut inquiry = Inquiry {
        connection,
        subject,
        inventory,
        asked: Asked::new(),
        seen: HashSet::new(),
    };
    progress.status("following the chain");
    while inquiry.ask_next().await {}
    inquiry.report_gaps(&resource);
    inquiry.catch_rival(progress).await;
    Ok(inquiry.try_rights_and_writes(probe, progress).await)
}

impl Inquiry<'_> {
    fn facts(&mut self) -> &mut ClusterFacts {
        self.inventory.cluster.get_or_insert_default()
    }

    fn with_context<T>(
        &self,
        read: impl for<'c> FnOnce(&'c Context<'c>, &'c ClusterFacts, &'c Asked) -> T,
    ) -> Option<T> {
        let (definitions, expected) = (definitions(&self.inventory), Expectations::default());
        let cx = Context::new(&self.inventory, &definitions, &expected);
        Some(read(&cx, cx.cluster()?, &self.asked))
    }

    /// One round of requests. False when there is nothing left to ask.
    async fn ask_next(&mut self) -> bool {
        self.facts().time = Some(Timestamp::now());
        let asks = self
            .with_context(|cx, facts, asked| plan::next(cx, &facts.discovery, &self.subject, asked))
            .unwrap_or_default();
        let fields = WantedFields::of(&self.inventory.crds);
        let answers = join_all(asks.iter().map(|ask| self.connection.answer(ask, &fields))).await;
        let has_asked = !asks.is_empty();
        for (ask, answer) in asks.into_iter().zip(answers) {
            let gap = self.take(&ask, answer);
            self.asked.insert(ask, gap);
        }
        has_asked || self.stand_in_for_unread_objects(&fields)
    }

    fn take(&mut self, ask: &Ask, answer: Result<Answer, Gap>) -> Option<Gap> {
        // The pods that a subject's selector takes are all that its rules look at.
        if let Ask::List(listing, filter) = ask
            && (answer.is_err() || !matches!(filter, Some(Filter::Fields(_))))
        {
            let outcome = answer.as_ref().map(drop).map_err(Gap::clone);
            self.facts().coverage.push((listing.clone(), outcome));
        }
        match (ask, answer) {
            (_, Err(gap)) => return Some(gap),
            (_, Ok(Answer::Crds(crds))) => {
                adopt(&mut self.facts().discovery, &crds.judged);
                self.inventory
                    .extend(crds.judged.into_iter().map(Item::Crd));
                return crds.unjudged.into_iter().next().map(|it| Gap {
                    reason: it.reason,
                    denied: false,
                });
            }
            (_, Ok(Answer::Items(mut items))) => {
                items.retain(|item| self.seen.insert(item.meta().key()));
                self.inventory.extend(items);
            }
            (Ask::Scale(resource, key), Ok(Answer::Scale(Some(read)))) => {
                self.facts()
                    .reads
                    .insert((key.clone(), resource.version.clone()), read.clone());
                if let ScaleRead::NotChecked(gap) = read {
                    return Some(gap);
                }
            }
            (_, Ok(Answer::Scale(_))) => {}
        }
        None
    }

    /// Where only `/scale` of an object may be read, that is all that is known of it. True if
    /// there was such an object.
    fn stand_in_for_unread_objects(&mut self, fields: &WantedFields) -> bool {
        let scales = self.asked.keys().filter_map(|ask| match ask {
            Ask::Scale(resource, key) if !self.seen.contains(key) => {
                Some((resource.clone(), key.clone()))
            }
            _ => None,
        });
        let mut has_added = false;
        for (resource, key) in Vec::from_iter(scales) {
            let (facts, version) = (self.facts(), resource.version.clone());
            let is_unread = facts
                .covers(&key.kind, key.namespace.as_deref(), Some(&key.name))
                .is_err();
            if is_unread
                && matches!(
                    facts.reads.get(&(key.clone(), version)),
                    Some(ScaleRead::Answered(_) | ScaleRead::Failed(_))
                )
            {
                let object = json!({"metadata": {"name": key.name, "namespace": key.namespace}});
                let items = Vec::from_iter(self.connection.decode(&object, &resource, fields));
                self.take(
                    &Ask::List(
                        Listing {
                            resource,
                            namespace: key.namespace,
                            name: Some(key.name),
                        },
                        None,
                    ),
                    Ok(Answer::Items(items)),
                );
                has_added = true;
            }
        }
        has_added
    }

    /// It is a problem if the subject or its target could not be read. All else is an extra.
    fn report_gaps(&mut self, resource: &Resource) {
        let (inventory, subject) = (&self.inventory, &self.subject);
        let Some(facts) = &inventory.cluster else {
            return;
        };
        let is_its = |it: &&Arc<Autoscaler>| {
            it.meta.key() == *subject && facts.discovery.preferred(&it.target.kind).is_some()
        };
        let targets = inventory
            .autoscalers
            .iter()
            .filter(is_its)
            .map(|it| it.target_key());
        let unread = |key: &ObjectKey| {
            facts
                .covers(&key.kind, key.namespace.as_deref(), Some(&key.name))
                .err()
        };
        let mut problems = Vec::from_iter(targets.filter_map(|key| unread(&key)));
        let of_node = self.asked.iter().find(|(ask, _)| matches!(ask, Ask::List(it, Some(Filter::Fields(_))) if it.namespace.is_none()));
        problems.extend(of_node.and_then(|(_, gap)| Some(gap.as_ref()?.reason.clone())));
        match unread(subject) {
            // Its pods show that a node exists.
            _ if subject.kind.is_node() && !inventory.pods.is_empty() => {}
            None if !self.seen.contains(subject) => {
                let place = subject
                    .namespace
                    .as_ref()
                    .map(|it| format!(" in the namespace {it}"))
                    .unwrap_or_default();
                problems.push(format!(
                    "{} {:?} not found{place}",
                    resource.name(),
                    subject.name
                ));
            }
            Some(reason) => problems.push(reason),
            None => {}
        }
        let is_listed = |it: &Listing| {
            facts
                .covers(&it.resource.kind, it.namespace.as_deref(), None)
                .is_ok()
        };
        let gaps = self.asked.iter().filter_map(|(ask, gap)| {
            let what = match ask {
                Ask::Crd(name) => format!("the scale paths of {name}"),
                Ask::List(listing, _) if listing.name.is_some() && is_listed(listing) => {
                    return None;
                }
                Ask::List(listing, _) => listing.resource.name(),
                Ask::Scale(resource, _) => format!("{}/scale", resource.name()),
            };
            Some(NotChecked::new(
                what,
                &gap.as_ref()
                    .filter(|gap| !problems.contains(&gap.reason))?
                    .reason,
            ))
        });
        let unserved = consumers::kinds().filter_map(|kind| {
            Some(NotChecked::new(
                kind.plural,
                facts.discovery.gap(&kind.group_kind())?.reason,
            ))
        });
        let mut gaps = Vec::from_iter(gaps.chain(unserved));
        gaps.dedup_by(|a, b| a.what == b.what);
        self.inventory.not_checked.extend(gaps);
        self.inventory
            .problems
            .extend(problems.into_iter().map(Problem::new));
    }

    async fn catch_rival(&mut self, progress: &dyn Progress) {
        let (definitions, expected) = (definitions(&self.inventory), Expectations::default());
        let cx = Context::new(&self.inventory, &definitions, &expected);
        let Some(target) = cx
            .targets
            .iter()
            .find(|it| it.autoscaler.is_horizontal() && plan::concerns(it, &self.subject))
        else {
            return;
        };
        let caught = rival::catch(self.connection, &cx, target, progress).await;
        drop(cx);
        self.facts().rivals.extend(caught);
    }

    async fn try_rights_and_writes(mut self, probe: bool, progress: &dyn Progress) -> Inventory {
        let concerned = self.with_context(|cx, _, _| {
            let through = cx
                .targets
                .iter()
                .filter(|it| it.hpa.is_some_and(|hpa| hpa.meta.key() == self.subject));
            BTreeSet::from_iter(
                through
                    .map(|it| it.autoscaler.meta.key())
                    .chain([self.subject.clone()]),
            )
        });
        let focus = Focus {
            objects: concerned.unwrap_or_default(),
            ..Focus::default()
        };
        let facts = ClusterFacts {
            focus: Some(focus),
            ..std::mem::take(self.facts())
        };
        let mut scanner = Scanner {
            connection: self.connection,
            scan: &Scan {
                probe,
                ..Scan::default()
            },
            progress,
            scope: Scope::default(),
            inventory: self.inventory,
            facts,
            seen: HashSet::new(),
        };
        if probe {
            scanner.probe().await;
        }
        scanner.review_access().await;
        // The answer picks its own findings, among them some on the subject's neighbours.
        Inventory {
            cluster: Some(ClusterFacts {
                focus: None,
                ..scanner.facts
            }),
            ..scanner.inventory
        }
    }
}

impl Connection {
    async fn answer(&self, ask: &Ask, fields: &WantedFields) -> Result<Answer, Gap> {
        match ask {
            Ask::Crd(name) => self
                .crds(Some(name.clone()))
                .await
                .map(Answer::Crds)
                .map_err(|error| error.gap("get", &crd_resource().name(), None)),
            Ask::List(listing, filter) => {
                let query = filter.as_ref().map(|filter| match filter {
                    Filter::Labels(selector) => ("labelSelector", &**selector),
                    Filter::Fields(selector) => ("fieldSelector", &**selector),
                });
                let verb = if listing.name.is_some() {
                    "get"
                } else {
                    "list"
                };
                let items = self.items(listing, query.as_slice(), fields).await;
                items.map(Answer::Items).map_err(|error| {
                    error.gap(verb, &listing.resource.name(), listing.namespace.as_deref())
                })
            }
            Ask::Scale(resource, key) => Ok(Answer::Scale(
                ScaleClient::new(self, resource, key).observe().await,
            )),
        }
    }
}
