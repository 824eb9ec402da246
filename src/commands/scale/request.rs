//! What is asked of `scale`, and how that can fail.

use std::time::Duration;

use serde_json::Value;

use crate::analysis::model::{ObjectKey, Resource};
use crate::cluster::{ApiError, Connection, ScaleClient, path};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum DryRun {
    #[default]
    None,
    Client,
    Server,
}

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(crate) replicas: i64,
    pub(crate) current_replicas: Option<i64>,
    pub(crate) resource_version: Option<String>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) dry_run: DryRun,
}

/// One object to scale.
#[derive(Clone, Debug)]
pub(crate) struct Chosen {
    pub(crate) resource: Resource,
    pub(crate) key: ObjectKey,
    /// As the server or the manifest had it.
    pub(crate) object: Value,
}

impl Chosen {
    pub(super) fn scale_client<'a>(&self, connection: &'a Connection) -> ScaleClient<'a> {
        ScaleClient::new(connection, &self.resource, &self.key)
    }

    pub(super) fn address(&self) -> String {
        let namespace = self.key.namespace.as_deref();
        path(&self.resource, namespace, Some(&self.key.name))
    }
}

/// As kubectl prints it: `deployment.apps/web`.
impl std::fmt::Display for Chosen {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kind = self.key.kind.to_string().to_lowercase();
        write!(f, "{kind}/{}", self.key.name)
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ScaleError {
    #[error("{0} has no scale subresource in {1}")]
    NoSubresource(String, String),
    #[error("nothing was written: {0}")]
    BrokenPath(String),
    #[error("Expected {what} to be {expected}, was {actual}")]
    Precondition {
        what: &'static str,
        expected: String,
        actual: String,
    },
    #[error("the server accepted {sent}, and holds {held}")]
    NotStored { sent: i64, held: String },
    #[error("{0}; the write may or may not have landed")]
    Unsure(ApiError),
    #[error("the count was stored, and then changed to {count} by {writer}")]
    Reverted { count: i64, writer: String },
    #[error("the count is stored, but the current count is still {current} after {waited:?}")]
    TimedOut { current: i64, waited: Duration },
    #[error("the count is stored, but there is no waiting for it: {0}")]
    CannotWait(String),
    #[error(transparent)]
    Api(#[from] ApiError),
}

impl ScaleError {
    /// Whether kubectl would have gone on to the next object, for not having noticed.
    pub(crate) fn is_unseen_by_kubectl(&self) -> bool {
        matches!(
            self,
            Self::BrokenPath(_) | Self::NotStored { .. } | Self::Reverted { .. }
        )
    }
}
