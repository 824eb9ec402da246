//! Puts into the sandbox what the operator and its subjects need of the input.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Display;

use serde_json::{Value, json};

use super::plan::{Plan, Subject, name, namespace};
use super::types::{NotCreated, Types};
use super::webhooks::Webhooks;
use super::{Error, needs};
use crate::analysis::decode::Node;
use crate::analysis::model::{NotChecked, Resource, counted, listed};
use crate::cluster::{self, Connection};
use crate::files::WholeDocument;
use crate::sandbox::Needed;

/// An object of the input, and the namespace that it goes into.
type Placed<'a> = (&'a WholeDocument, &'a str);

/// What has become of the objects of the input.
pub(super) struct Installed<'a> {
    plan: &'a Plan<'a>,
    /// That of the operator.
    own_namespace: &'a str,
    /// Each that is not to be tried again, with whether it was created.
    done: RefCell<Vec<(Placed<'a>, bool)>>,
    unknown_kinds: RefCell<BTreeSet<&'a str>>,
    pub(super) refused: RefCell<Vec<NotChecked>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// Those of Kubernetes' own kinds.
    BuiltIn,
    /// The custom ones, which the operator may read as it starts. Any that is refused waits, since
    /// it may need a conversion.
    BeforeTheStart,
    /// What is left, such as those that its webhooks fill in.
    Last,
}

impl<'a> Installed<'a> {
    pub(super) fn new(plan: &'a Plan<'a>, own_namespace: &'a str) -> Self {
        Self {
            plan,
            own_namespace,
            done: RefCell::default(),
            unknown_kinds: RefCell::default(),
            refused: RefCell::default(),
        }
    }

    /// Those of the input come before any is made up, since their labels may matter.
    pub(super) async fn namespaces(&self, types: &Types<'_>) -> Result<(), Error> {
        let all = self
            .plan
            .objects
            .iter()
            .filter(|it| it.of.kind.is("", "Namespace"));
        self.add_all(types, all.map(|it| (*it, "")).collect(), Phase::BuiltIn)
            .await
    }

    pub(super) async fn built_in(
        &self,
        types: &Types<'_>,
        subjects: &[&Subject<'a>],
    ) -> Result<(), Error> {
        self.for_all(types, subjects, Phase::BuiltIn).await
    }

    pub(super) async fn before_the_start(
        &self,
        types: &Types<'_>,
        subjects: &[&Subject<'a>],
    ) -> Result<(), Error> {
        self.for_all(types, subjects, Phase::BeforeTheStart).await
    }

    pub(super) async fn after_the_start(
        &self,
        types: &Types<'_>,
        subjects: &[&Subject<'a>],
    ) -> Result<(), Error> {
        self.for_all(types, subjects, Phase::Last).await
    }

    /// For each sample that is tried.
    pub(super) async fn needs_of(
        &self,
        types: &Types<'_>,
        subject: &Subject<'a>,
        sample: Option<&'a WholeDocument>,
    ) -> Result<(), Error> {
        self.add_all(types, self.placed(subject, sample), Phase::Last)
            .await
    }

    pub(super) fn has(&self, document: &WholeDocument) -> bool {
        let done = self.done.borrow();
        done.iter()
            .any(|((it, _), is_there)| std::ptr::eq(*it, document) && *is_there)
    }

    async fn for_all(
        &self,
        types: &Types<'_>,
        subjects: &[&Subject<'a>],
        phase: Phase,
    ) -> Result<(), Error> {
        let all = subjects
            .iter()
            .flat_map(|it| self.placed(it, it.first_choice()));
        for name in subjects
            .iter()
            .map(|it| it.namespace)
            .chain([self.own_namespace])
        {
            create_namespace(types.connection, name).await;
        }
        self.add_all(types, all.collect(), phase).await
    }

    /// What shares the sample's namespace goes where the sample goes. What names none goes there
    /// too, and beside the operator unless it is a custom object.
    fn placed(&self, subject: &Subject<'a>, sample: Option<&'a WholeDocument>) -> Vec<Placed<'a>> {
        let of_sample = sample.and_then(|it| namespace(&it.json));
        let places = |document: &'a WholeDocument| match namespace(&document.json) {
            Some(named) if Some(named) != of_sample => vec![named],
            Some(named) if self.plan.definition_of(document).is_none() => {
                vec![named, subject.namespace]
            }
            None if self.plan.definition_of(document).is_none() => {
                vec![self.own_namespace, subject.namespace]
            }
            _ => vec![subject.namespace],
        };
        let needed = needs::of(self.plan, sample).into_iter();
        needed
            .flat_map(|it| places(it).into_iter().map(move |place| (it, place)))
            .collect()
    }

    async fn add_all(
        &self,
        types: &Types<'_>,
        all: Vec<Placed<'a>>,
        phase: Phase,
    ) -> Result<(), Error> {
        let mut namespaces = BTreeSet::new();
        for (document, namespace) in all {
            let Some(resource) = types.resource(&document.of) else {
                if phase == Phase::Last {
                    self.unknown_kinds
                        .borrow_mut()
                        .insert(&document.of.kind.kind);
                }
                continue;
            };
            let placed = (document, if resource.namespaced { namespace } else { "" });
            let is_it = |((it, place), _): &(Placed<'_>, bool)| {
                std::ptr::eq(*it, document) && *place == placed.1
            };
            let is_due = match phase {
                Phase::BuiltIn => self.plan.definition_of(document).is_none(),
                Phase::BeforeTheStart => !self.is_mutated(resource),
                Phase::Last => true,
            };
            if !is_due || self.done.borrow().iter().any(is_it) {
                continue;
            }
            if resource.namespaced && namespaces.insert(namespace) {
                create_namespace(types.connection, namespace).await;
            }
            let is_there = match types.create(resource, &document.json, namespace).await? {
                Ok(created) => {
                    if phase != Phase::BuiltIn {
                        write_status(types.connection, resource, &created, &document.json).await?;
                    }
                    true
                }
                // The input has it twice.
                Err(NotCreated { code: 409, .. }) => false,
                Err(_) if phase == Phase::BeforeTheStart => continue,
                Err(why) => {
                    self.note_refusal(document, why);
                    false
                }
            };
            self.done.borrow_mut().push((placed, is_there));
        }
        Ok(())
    }

    /// Whether a mutating webhook of the input sees new objects of a type.
    fn is_mutated(&self, resource: &Resource) -> bool {
        let configurations = self.plan.webhook_configurations.iter();
        let mutating = configurations.filter(|it| it.of.kind.kind.starts_with("Mutating"));
        let hooks = mutating.flat_map(|it| (&it.json).items_at(&["webhooks"]));
        hooks
            .flat_map(|hook| hook.items_at(&["rules"]))
            .any(|rule| {
                let has = |key: &str, name: &str| {
                    rule.items_at(&[key])
                        .iter()
                        .any(|it| *it == name || *it == "*")
                };
                has("apiGroups", &resource.kind.group)
                    && has("resources", &resource.plural)
                    && has("operations", "CREATE")
            })
    }

    pub(super) async fn webhooks(
        &self,
        types: &Types<'_>,
        webhooks: &mut Webhooks<'_>,
    ) -> Result<(), Error> {
        for document in &self.plan.webhook_configurations {
            let Some(resource) = types.resource(&document.of) else {
                continue;
            };
            let Some(configuration) = webhooks.configuration(&document.json) else {
                continue;
            };
            match types.create(resource, &configuration, "").await? {
                Ok(_) => {
                    webhooks.installed_at(cluster::path(resource, None, Some(name(&configuration))))
                }
                Err(NotCreated { code: 409, .. }) => {}
                Err(why) => self.note_refusal(document, why),
            }
        }
        Ok(())
    }

    fn note_refusal(&self, document: &WholeDocument, why: NotCreated) {
        self.refused
            .borrow_mut()
            .push(left_out(named(document), why));
    }

    pub(super) fn in_words(&self, types: &Types<'_>, webhooks: usize) -> String {
        let (crds, objects) = (
            self.plan.definitions.len() - types.refused.len(),
            &self.plan.objects,
        );
        let counts = [
            (crds, "CRD"),
            (webhooks, "webhook"),
            (
                objects.iter().filter(|it| self.has(it)).count(),
                "other object",
            ),
        ];
        let present = counts.into_iter().filter(|(count, _)| *count > 0);
        let mut words = listed(present.map(|(count, what)| counted(count, what)));
        let not_run = objects
            .iter()
            .filter(|it| needs::is_never_run(it) && !self.has(it));
        let not_run = BTreeSet::from_iter(not_run.map(|it| named(it)));
        if !not_run.is_empty() {
            words += &format!("; left out: {}", listed(not_run));
        }
        let unknown_kinds = self.unknown_kinds.borrow();
        if !unknown_kinds.is_empty() {
            words += &format!("; the input has no CRD for {}", listed(&*unknown_kinds));
        }
        words
    }
}

/// It may be there already. If it cannot be made, the objects in it say so.
pub(super) async fn create_namespace(connection: &Connection, name: &str) {
    let namespace = json!({"metadata": {"name": name}});
    let _ = connection.create("/api/v1/namespaces", &namespace).await;
}

/// The controller that would write it does not run here.
async fn write_status(
    connection: &Connection,
    resource: &Resource,
    created: &Value,
    manifest: &Value,
) -> Result<(), Error> {
    let Some(status) = manifest.get("status").filter(|it| it.is_object()) else {
        return Ok(());
    };
    let address = cluster::path(resource, namespace(created), Some(name(created)));
    let patch = json!({"status": status});
    let written = match connection.patch(&format!("{address}/status"), &patch).await {
        Err(error) if error.is_not_found() => connection.patch(&address, &patch).await,
        written => written,
    };
    written.needed_to(format!(
        "write the status of {}/{}",
        resource.kind.kind,
        name(created)
    ))?;
    Ok(())
}

fn named(document: &WholeDocument) -> String {
    format!("{}/{}", document.of.kind.kind, name(&document.json))
}

pub(super) fn left_out(what: String, refusal: impl Display) -> NotChecked {
    let reason = format!("it was left out, since the API server refuses it: {refusal}");
    NotChecked::new(what, reason)
}
