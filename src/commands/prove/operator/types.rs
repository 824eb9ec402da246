//! The types of a sandbox: installs the CRDs, and creates objects.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::Value;

use super::Error;
use super::plan::name;
use crate::analysis::decode::{Node, TypeMeta};
use crate::analysis::model::{Discovery, GroupKind, Refusal, Resource};
use crate::cluster::wait::{self, Look};
use crate::cluster::{self, ApiError, Connection};
use crate::commands::prove::refusal::or_refused;
use crate::commands::prove::sample::fresh_metadata;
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
    pub(super) code: u16,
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

    /// Creates an object in `namespace`, without what tied it to another cluster.
    pub(super) async fn create(
        &self,
        resource: &Resource,
        object: &Value,
        namespace: &str,
    ) -> Result<Result<Value, NotCreated>, ApiError> {
        let collection = cluster::path(resource, Some(namespace), None);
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
