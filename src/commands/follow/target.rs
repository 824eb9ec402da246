//! One real object that is being scaled.

use std::fmt;

use serde_json::Value;

use crate::analysis::decode::{self, Node};
use crate::analysis::model::{FieldPath, Listing, ObjectKey, PerPath, Resource, ScalePath};
use crate::analysis::workload::following::Sight;
use crate::cluster::{self, ApiError, Connection, FIELD_MANAGER, ScaleClient};

/// A busy operator changes the object between a look and a write.
const CONFLICTS_BORNE: usize = 20;

#[derive(Clone)]
pub(crate) struct Target<'a> {
    pub(crate) connection: &'a Connection,
    pub(crate) resource: &'a Resource,
    pub(crate) key: ObjectKey,
    pub(crate) paths: PerPath<Option<FieldPath>>,
}

#[derive(PartialEq, Eq)]
pub(crate) enum Written {
    Done,
    /// Nothing was written: the count was this, and not the one expected.
    Overtaken(Option<i64>),
}

impl Target<'_> {
    pub(crate) fn address(&self) -> String {
        cluster::path(
            self.resource,
            self.key.namespace.as_deref(),
            Some(&self.key.name),
        )
    }

    pub(crate) async fn read(&self) -> Result<Value, ApiError> {
        self.connection.get(&self.address()).await
    }

    pub(crate) fn scale_client(&self) -> ScaleClient<'_> {
        ScaleClient::new(self.connection, self.resource, &self.key)
    }

    /// The objects of a type in its namespace.
    pub(crate) fn beside(&self, resource: Resource) -> Listing {
        Listing {
            resource,
            namespace: self.key.namespace.clone(),
            name: None,
            filter: None,
        }
    }

    /// With no pods yet. The object shows more than `/scale`, which fails when the count is unset.
    pub(super) fn sight(&self, object: &Value) -> Sight {
        let field = |scale_path| object.at(&self.paths[scale_path].as_ref()?.segments());
        let count = self.paths.spec.iter().map(FieldPath::segments);
        let writers = count.flat_map(|segments| decode::writers(object, &segments));
        let selector = field(ScalePath::Selector)
            .and_then(Value::as_str)
            .unwrap_or_default()
            .trim();
        let is_operators = self
            .paths
            .selector
            .as_ref()
            .is_some_and(|path| path.is_under("status"));
        Sight {
            desired: field(ScalePath::Spec).and_then(Value::as_i64),
            current: field(ScalePath::Status).and_then(Value::as_i64),
            selector: (is_operators || !selector.is_empty()).then(|| selector.to_owned()),
            writers: writers
                .map(|writer| writer.manager)
                .filter(|name| name != FIELD_MANAGER)
                .collect(),
            pods: Vec::new(),
        }
    }

    /// Writes `count` through `/scale`, if and while the count is one of `expected`.
    pub(crate) async fn scale(&self, expected: &[i64], count: i64) -> Result<Written, ApiError> {
        let mut conflicts = 0;
        loop {
            let object = self.read().await?;
            let desired = self.sight(&object).desired;
            if !desired.is_some_and(|desired| expected.contains(&desired)) {
                return Ok(Written::Overtaken(desired));
            }
            let version = object.string_at(&["metadata", "resourceVersion"]);
            match self.scale_client().write_at(&version, count).await {
                Ok(_) => return Ok(Written::Done),
                Err(error) if error.code() == Some(409) && conflicts < CONFLICTS_BORNE => {
                    conflicts += 1
                }
                Err(error) => return Err(error),
            }
        }
    }
}

impl fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.resource.name(), self.key.name)
    }
}
