//! Puts the input into the sandbox.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Display;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::Error;
use super::plan::{Plan, name, namespace};
use super::webhooks::Webhooks;
use crate::analysis::decode::{Node, TypeMeta};
use crate::analysis::model::{
    Discovery, GroupKind, NotChecked, Refusal, Resource, counted, listed,
};
use crate::cluster::wait::{self, Look};
use crate::cluster::{self, ApiError, Connection};
use crate::commands::prove::refusal::or_refused;
use crate::commands::prove::sample::fresh_metadata;
use crate::files::WholeDocument;
use crate::sandbox::{self, CRDS, WAIT_DEADLINE};

/// A webhook server listens a moment before it answers.
const WEBHOOK_WARM_UP: Duration = Duration::from_secs(10);

/// What the sandbox serves.
pub(super) struct Types<'a> {
    pub(super) connection: &'a Connection,
    pub(super) discovery: Discovery,
    /// By the name of the CRD.
    pub(super) refused: HashMap<String, Refusal>,
}

/// The API server's answer to an object that it does not take.
#[derive(Debug, thiserror::Error)]
#[error("{code} {message}")]
pub(super) struct NotCreated {
    code: u16,
    message: String,
}

impl<'a> Types<'a> {
    pub(super) async fn install(connection: &'a Connection, crds: &[Value]) -> Result<Self, Error> {
        let answers = join_all(crds.iter().map(|crd| connection.create(CRDS, crd))).await;
        let (mut refused, mut kinds) = (HashMap::new(), Vec::new());
        for (crd, answer) in crds.iter().zip(answers) {
            let spec = &crd["spec"];
            let (group, kind) = (
                spec.string_at(&["group"]),
                spec.string_at(&["names", "kind"]),
            );
            if let Err(refusal) = or_refused(answer, "install a CRD")? {
                refused.insert(name(crd).to_owned(), refusal);
            } else if (spec.items_at(&["versions"]).iter()).any(|it| it["served"] == true) {
                kinds.push(GroupKind::new(&group, &kind));
            }
        }
        let look = async || {
            let discovery = connection.discovery().await?;
            let missing = kinds.iter().find(|it| discovery.preferred(it).is_none());
            Ok::<_, ApiError>(missing.map_or(Look::Met(discovery), Look::NotYet))
        };
        match wait::until(WAIT_DEADLINE, look).await? {
            Look::Met(discovery) => Ok(Self {
                connection,
                discovery,
                refused,
            }),
            Look::NotYet(kind) => {
                Err(sandbox::Error::TimedOut(format!("{kind} to be served")).into())
            }
        }
    }

    pub(super) fn resource(&self, of: &TypeMeta) -> Option<&Resource> {
        (self.discovery.versions_of(&of.kind)).find(|it| it.version == of.version)
    }

    /// Creates an object without what tied it to another cluster. `fallback` is its namespace,
    /// unless it names one.
    pub(super) async fn create(
        &self,
        resource: &Resource,
        object: &Value,
        fallback: &str,
    ) -> Result<Result<Value, NotCreated>, ApiError> {
        let collection = cluster::path(resource, Some(namespace(object).unwrap_or(fallback)), None);
        let mut fresh = object.as_object().cloned().unwrap_or_default();
        fresh.remove("status");
        fresh.insert("metadata".into(), fresh_metadata(object));
        let fresh = Value::from(fresh);
        let attempt = async || match self.connection.create(&collection, &fresh).await {
            Ok(created) => Ok(Look::Met(Ok(created))),
            Err(ApiError::Status { code, message, .. }) => {
                Ok(match message.contains("failed calling webhook") {
                    true => Look::NotYet(Err(NotCreated { code, message })),
                    false => Look::Met(Err(NotCreated { code, message })),
                })
            }
            Err(error) => Err(error),
        };
        let (Look::Met(last) | Look::NotYet(last)) = wait::until(WEBHOOK_WARM_UP, attempt).await?;
        Ok(last)
    }
}

/// The objects of the input that the operator may need, and what has become of them.
pub(super) struct Installed<'a> {
    plan: &'a Plan<'a>,
    types: &'a Types<'a>,
    count: usize,
    unknown_kinds: BTreeSet<String>,
    pub(super) refused: Vec<NotChecked>,
}

impl<'a> Installed<'a> {
    pub(super) fn new(plan: &'a Plan<'a>, types: &'a Types<'a>) -> Self {
        Self {
            plan,
            types,
            count: 0,
            unknown_kinds: BTreeSet::new(),
            refused: Vec::new(),
        }
    }

    /// Those of Kubernetes' own kinds, namespaces first.
    pub(super) async fn built_in(&mut self) -> Result<(), Error> {
        let (plan, connection) = (self.plan, self.types.connection);
        let is_namespace = |document: &WholeDocument| document.of.kind.is("", "Namespace");
        self.add_all(is_namespace).await?;
        for name in plan.namespaces() {
            // It may be there already. If it cannot be made, the objects in it say so.
            let namespace = json!({"metadata": {"name": name}});
            let _ = connection.create("/api/v1/namespaces", &namespace).await;
        }
        (self.add_all(|it| !is_namespace(it) && !plan.defines(it))).await
    }

    /// Those of the input's own CRDs, which its webhooks may have to see.
    pub(super) async fn custom(&mut self) -> Result<(), Error> {
        let plan = self.plan;
        self.add_all(|document| plan.defines(document)).await
    }

    pub(super) async fn webhooks(&mut self, webhooks: &mut Webhooks<'_>) -> Result<(), Error> {
        for document in &self.plan.webhook_configurations {
            if let Some(configuration) = webhooks.configuration(&document.json)
                && let Some(resource) = self.add(&document.of, &configuration).await?
            {
                webhooks.installed_at(cluster::path(resource, None, Some(name(&configuration))));
            }
        }
        Ok(())
    }

    async fn add_all(&mut self, is_due: impl Fn(&WholeDocument) -> bool) -> Result<(), Error> {
        for document in self.plan.prerequisites.iter().filter(|it| is_due(it)) {
            self.count += usize::from(self.add(&document.of, &document.json).await?.is_some());
        }
        Ok(())
    }

    /// Its type, if it was created.
    async fn add(&mut self, of: &TypeMeta, object: &Value) -> Result<Option<&'a Resource>, Error> {
        let (types, kind) = (self.types, &of.kind.kind);
        let Some(resource) = types.resource(of) else {
            self.unknown_kinds.insert(kind.clone());
            return Ok(None);
        };
        match (types.create(resource, object, self.plan.namespace())).await? {
            Ok(_) => return Ok(Some(resource)),
            // The input has it twice.
            Err(NotCreated { code: 409, .. }) => {}
            Err(why) => (self.refused).push(left_out(format!("{kind}/{}", name(object)), why)),
        }
        Ok(None)
    }

    pub(super) fn in_words(&self, webhooks: usize) -> String {
        let crds = self.plan.definitions.len() - self.types.refused.len();
        let counts = [
            (crds, "CRD"),
            (webhooks, "webhook"),
            (self.count, "other object"),
        ];
        let present = counts.into_iter().filter(|(count, _)| *count > 0);
        let mut words = listed(present.map(|(count, what)| counted(count, what)));
        let named = |it: &&WholeDocument| format!("{}/{}", it.of.kind.kind, name(&it.json));
        let not_run = BTreeSet::from_iter(self.plan.left_out.iter().map(named));
        if !not_run.is_empty() {
            words += &format!("; left out: {}", listed(not_run));
        }
        if !self.unknown_kinds.is_empty() {
            words += &format!("; the input has no CRD for {}", listed(&self.unknown_kinds));
        }
        words
    }
}

pub(super) fn left_out(what: String, refusal: impl Display) -> NotChecked {
    let reason = format!("it was left out, since the API server refuses it: {refusal}");
    NotChecked::new(what, reason)
}
