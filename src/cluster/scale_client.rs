//! Every read and write of a `/scale` subresource.

use serde_json::{Value, json};

use super::api::{ApiError, path};
use super::connect::Connection;
use crate::analysis::decode::Node;
use crate::analysis::model::{ObjectKey, Resource, ScaleRead, ScaleState, WriteOutcome};

/// The `/scale` of one object.
pub(crate) struct ScaleClient<'a> {
    connection: &'a Connection,
    address: String,
    /// As RBAC names it.
    subresource: String,
    namespace: Option<String>,
    dry_run: bool,
}

/// A `Scale` as the server sent it.
pub(crate) struct Scale(Value);

impl Scale {
    fn new(answer: Value) -> Result<Self, ApiError> {
        match answer.get("spec") {
            Some(_) => Ok(Self(answer)),
            None => Err(ApiError::Garbled("it is no Scale".to_owned())),
        }
    }

    /// The server leaves out a desired count of zero, and an empty selector.
    pub(crate) fn state(&self) -> ScaleState {
        let count = |part| {
            (&self.0)
                .at(&[part, "replicas"])
                .and_then(Node::integer)
                .unwrap_or_default()
        };
        ScaleState {
            desired: count("spec"),
            current: count("status"),
            selector: (&self.0).string_at(&["status", "selector"]),
        }
    }

    pub(crate) fn resource_version(&self) -> String {
        (&self.0).string_at(&["metadata", "resourceVersion"])
    }
}

impl<'a> ScaleClient<'a> {
    pub(crate) fn new(connection: &'a Connection, resource: &Resource, object: &ObjectKey) -> Self {
        let namespace = object.namespace.clone();
        Self {
            connection,
            address: path(resource, namespace.as_deref(), Some(&object.name)) + "/scale",
            subresource: resource.name() + "/scale",
            namespace,
            dry_run: false,
        }
    }

    /// With `true`, the server judges each write and stores none.
    pub(crate) fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    pub(crate) async fn read(&self) -> Result<Scale, ApiError> {
        Scale::new(self.connection.get(&self.address).await?)
    }

    /// Sends what `kubectl scale` sends, and returns what the server then holds.
    pub(crate) async fn write(&self, count: i64) -> Result<ScaleState, ApiError> {
        self.patch(json!({"spec": {"replicas": count}})).await
    }

    /// Fails with 409 unless the object still has this resource version.
    pub(crate) async fn write_at(
        &self,
        resource_version: &str,
        count: i64,
    ) -> Result<ScaleState, ApiError> {
        let metadata = json!({"resourceVersion": resource_version});
        self.patch(json!({"metadata": metadata, "spec": {"replicas": count}}))
            .await
    }

    /// Sends back a `Scale` that was read, as kubectl does under a precondition. That takes the
    /// right to update, where the others take the right to patch.
    pub(crate) async fn replace(
        &self,
        Scale(mut scale): Scale,
        count: i64,
    ) -> Result<ScaleState, ApiError> {
        if let Some(fields) = scale.as_object_mut() {
            fields.insert("spec".to_owned(), json!({"replicas": count}));
        }
        let reply = self
            .connection
            .replace(&self.write_address(), &scale)
            .await?;
        Ok(Scale::new(reply)?.state())
    }

    async fn patch(&self, patch: Value) -> Result<ScaleState, ApiError> {
        let reply = self.connection.patch(&self.write_address(), &patch).await?;
        Ok(Scale::new(reply)?.state())
    }

    fn write_address(&self) -> String {
        let query = if self.dry_run { "?dryRun=All" } else { "" };
        format!("{}{query}", self.address)
    }

    /// A read, as the rules take it. `None` if the object has gone.
    pub(super) async fn observe(&self) -> Option<ScaleRead> {
        Some(match self.read().await {
            Ok(scale) => ScaleRead::Answered(scale.state()),
            Err(error) if error.is_not_found() => return None,
            Err(ApiError::Status {
                code: 500, message, ..
            }) if is_about_a_field(&message) => ScaleRead::Failed(message),
            Err(error) => ScaleRead::NotChecked(error.gap(
                "get",
                &self.subresource,
                self.namespace.as_deref(),
            )),
        })
    }

    /// What the server would do with a write of `count`. It is always a dry run.
    pub(crate) async fn probe(self, count: i64) -> WriteOutcome {
        let dry = self.dry_run(true);
        match dry.write(count).await {
            Ok(held) if held.desired == count => WriteOutcome::Kept,
            Ok(held) => WriteOutcome::Dropped(held.desired),
            Err(error) if is_refusal(&error) => WriteOutcome::Refused(error.to_string()),
            Err(error) => WriteOutcome::NotChecked(
                error
                    .gap("patch", &dry.subresource, dry.namespace.as_deref())
                    .reason,
            ),
        }
    }
}

/// Tells the server's failure to make a `Scale` of an object from its other troubles.
fn is_about_a_field(message: &str) -> bool {
    message.contains("replicas field") || message.contains("accessor error")
}

/// Whether a real write would be refused too, whoever sent it.
fn is_refusal(error: &ApiError) -> bool {
    let ApiError::Status { code, message, .. } = error else {
        return false;
    };
    // The last is a mutating webhook's patch that does not fit a Scale.
    let by_admission = ["webhook", "AdmissionPolicy", "operation does not apply"]
        .iter()
        .any(|words| message.contains(words));
    !error.is_denial()
        && !message.contains("does not support dry run")
        && (by_admission || matches!(code, 400 | 422))
}
