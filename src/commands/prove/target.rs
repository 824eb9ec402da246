//! One real object that is being scaled.

use std::fmt;

use serde_json::{Value, json};

use crate::analysis::decode::{self, Node};
use crate::analysis::model::{FieldPath, Listing, ObjectKey, PerPath, Resource, ScalePath};
use crate::analysis::workload::following::Observation;
use crate::cluster::{self, ApiError, Connection, FIELD_MANAGER, ScaleClient};

#[derive(Clone)]
pub(super) struct Target<'a> {
    pub(super) connection: &'a Connection,
    pub(super) resource: Resource,
    pub(super) key: ObjectKey,
    pub(super) paths: PerPath<Option<FieldPath>>,
}

impl Target<'_> {
    /// Empty where it has none.
    pub(super) fn namespace(&self) -> &str {
        self.key.namespace.as_deref().unwrap_or_default()
    }

    pub(super) fn address(&self) -> String {
        cluster::path(&self.resource, Some(self.namespace()), Some(&self.key.name))
    }

    /// As a `scaleTargetRef` or an owner reference names it.
    pub(super) fn reference(&self) -> Value {
        let api_version = self.resource.api_version();
        json!({"apiVersion": api_version, "kind": self.key.kind.kind, "name": self.key.name})
    }

    pub(super) async fn read(&self) -> Result<Value, ApiError> {
        self.connection.get(&self.address()).await
    }

    pub(super) fn scale_client(&self) -> ScaleClient<'_> {
        ScaleClient::new(self.connection, &self.resource, &self.key)
    }

    /// The objects of a type in its namespace.
    pub(super) fn beside(&self, resource: Resource) -> Listing {
        Listing::within(resource, self.key.namespace.as_deref())
    }

    /// Whether it is the operator's job to write the selector.
    pub(super) fn has_selector_in_status(&self) -> bool {
        (self.paths.selector.as_ref()).is_some_and(|path| path.is_under("status"))
    }

    /// With no pods yet. The object shows more than `/scale`, which fails when the count is unset.
    pub(super) fn observe(&self, object: &Value) -> Observation {
        let field = |scale_path| object.at(&self.paths[scale_path].as_ref()?.segments());
        let selector = field(ScalePath::Selector).and_then(Value::as_str);
        let selector = selector.unwrap_or_default().trim();
        let has_selector = self.has_selector_in_status() || !selector.is_empty();
        let writers =
            (self.paths.spec.iter()).flat_map(|it| decode::writers(object, &it.segments()));
        let managers = writers.map(|writer| writer.manager);
        Observation {
            desired: field(ScalePath::Spec).and_then(Value::as_i64),
            current: field(ScalePath::Status).and_then(Value::as_i64),
            selector: has_selector.then(|| selector.to_owned()),
            writers: managers.filter(|name| name != FIELD_MANAGER).collect(),
            ..Observation::default()
        }
    }
}

impl fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.resource.name(), self.key.name)
    }
}
