//! Puts the input into the sandbox.

use std::collections::{BTreeSet, HashMap};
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
use crate::commands::prove::test_object::{Opinion, opinion};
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

/// What has become of the prerequisites.
#[derive(Default)]
pub(super) struct Installed {
    count: usize,
    unknown_kinds: BTreeSet<String>,
    pub(super) refused: Vec<NotChecked>,
}

impl<'a> Types<'a> {
    pub(super) async fn install(
        connection: &'a Connection,
        definitions: &[Value],
    ) -> Result<Self, Error> {
        let answers = join_all(definitions.iter().map(|it| connection.create(CRDS, it))).await;
        let (mut refused, mut kinds) = (HashMap::new(), Vec::new());
        for (definition, answer) in definitions.iter().zip(answers) {
            let spec = &definition["spec"];
            match opinion(answer, "install a CRD")? {
                Err(refusal) => drop(refused.insert(name(definition).to_owned(), refusal)),
                Ok(_)
                    if spec
                        .items_at(&["versions"])
                        .iter()
                        .all(|it| it["served"] != true) => {}
                Ok(_) => kinds.push(GroupKind::new(
                    &spec.string_at(&["group"]),
                    &spec.string_at(&["names", "kind"]),
                )),
            }
        }
        let look = async || {
            let discovery = connection.discovery().await?;
            Ok::<_, ApiError>(
                match kinds
                    .iter()
                    .find(|kind| discovery.preferred(kind).is_none())
                {
                    None => Look::Met(discovery),
                    Some(kind) => Look::NotYet(kind.to_string()),
                },
            )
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
        self.discovery
            .versions_of(&of.kind)
            .find(|it| it.version == of.version)
    }

    /// Creates an object without what tied it to another cluster. `fallback` is its namespace,
    /// unless it names one.
    pub(super) async fn create(
        &self,
        resource: &Resource,
        object: &Value,
        fallback: &str,
    ) -> Result<Opinion<Value>, Error> {
        let collection = cluster::path(resource, Some(namespace(object).unwrap_or(fallback)), None);
        let mut fresh = object.as_object().cloned().unwrap_or_default();
        let metadata = &object["metadata"];
        fresh.remove("status");
        fresh.insert("metadata".into(), json!({"name": metadata["name"], "labels": metadata["labels"], "annotations": metadata["annotations"]}));
        let fresh = Value::from(fresh);
        let attempt = async || match self.connection.create(&collection, &fresh).await {
            Ok(created) => Ok(Look::Met(Ok(created))),
            Err(ApiError::Status { code, message, .. }) => {
                let refusal = Refusal(format!("{code} {message}"));
                Ok(if message.contains("failed calling webhook") {
                    Look::NotYet(refusal)
                } else {
                    Look::Met(Err(refusal))
                })
            }
            Err(error) => Err(error),
        };
        Ok(match wait::until(WEBHOOK_WARM_UP, attempt).await? {
            Look::Met(opinion) => opinion,
            Look::NotYet(refusal) => Err(refusal),
        })
    }
}

impl Installed {
    /// The prerequisites of Kubernetes' own kinds, namespaces first.
    pub(super) async fn built_in(
        &mut self,
        types: &Types<'_>,
        plan: &Plan<'_>,
    ) -> Result<(), Error> {
        let is_namespace = |it: &&&WholeDocument| it.of.kind.is("", "Namespace");
        for document in plan.prerequisites.iter().filter(is_namespace) {
            self.add(types, plan, &document.of, &document.json).await?;
        }
        for name in plan.namespaces() {
            // One that is there already, or cannot be, shows in what is put into it.
            let namespace = json!({"metadata": {"name": name}});
            let _ = types
                .connection
                .create("/api/v1/namespaces", &namespace)
                .await;
        }
        for document in plan
            .prerequisites
            .iter()
            .filter(|it| !is_namespace(it) && !is_custom(plan, it))
        {
            self.add(types, plan, &document.of, &document.json).await?;
        }
        Ok(())
    }

    /// Those of the input's own CRDs, which its webhooks may have to see.
    pub(super) async fn custom(&mut self, types: &Types<'_>, plan: &Plan<'_>) -> Result<(), Error> {
        for document in plan.prerequisites.iter().filter(|it| is_custom(plan, it)) {
            self.add(types, plan, &document.of, &document.json).await?;
        }
        Ok(())
    }

    pub(super) async fn webhooks(
        &mut self,
        types: &Types<'_>,
        plan: &Plan<'_>,
        webhooks: &mut Webhooks<'_>,
    ) -> Result<(), Error> {
        for document in &plan.webhook_configurations {
            if let Some(configuration) = webhooks.configuration(&document.json)
                && let Some(resource) = self.add(types, plan, &document.of, &configuration).await?
            {
                self.count -= 1;
                webhooks.installed_at(cluster::path(resource, None, Some(name(&configuration))));
            }
        }
        Ok(())
    }

    /// Its type, if it was created.
    async fn add<'t>(
        &mut self,
        types: &'t Types<'_>,
        plan: &Plan<'_>,
        of: &TypeMeta,
        object: &Value,
    ) -> Result<Option<&'t Resource>, Error> {
        let Some(resource) = types.resource(of) else {
            self.unknown_kinds.insert(of.kind.kind.clone());
            return Ok(None);
        };
        match types.create(resource, object, plan.namespace()).await? {
            Ok(_) => {
                self.count += 1;
                return Ok(Some(resource));
            }
            // The input has it twice.
            Err(Refusal(reason)) if reason.starts_with("409") => {}
            Err(Refusal(reason)) => self.refused.push(NotChecked::new(
                format!("{}/{}", of.kind.kind, name(object)),
                format!("it was left out, since the API server refuses it: {reason}"),
            )),
        }
        Ok(None)
    }

    pub(super) fn in_words(&self, plan: &Plan<'_>, types: &Types<'_>, webhooks: usize) -> String {
        let counts = [
            (plan.definitions.len() - types.refused.len(), "CRD"),
            (webhooks, "webhook"),
            (self.count, "other object"),
        ];
        let mut words = listed(
            counts
                .into_iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, what)| counted(count, what)),
        );
        let not_run = BTreeSet::from_iter(
            plan.left_out
                .iter()
                .map(|it| format!("{}/{}", it.of.kind.kind, name(&it.json))),
        );
        if !not_run.is_empty() {
            words += &format!("; left out: {}", listed(not_run));
        }
        if !self.unknown_kinds.is_empty() {
            words += &format!("; the input has no CRD for {}", listed(&self.unknown_kinds));
        }
        words
    }
}

fn is_custom(plan: &Plan<'_>, document: &WholeDocument) -> bool {
    plan.definitions
        .iter()
        .any(|it| it["spec"]["group"] == document.of.kind.group)
}
