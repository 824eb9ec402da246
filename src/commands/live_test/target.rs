//! The object that is being proved, on the user's cluster.

use std::fmt;

use serde_json::Value;

use super::error::Error;
use crate::analysis::decode::{self, Node, WantedFields};
use crate::analysis::model::{Item, Listing, Meta, PerRole, Resource, Role, ScalePath};
use crate::cluster::{self, Connection, FIELD_MANAGER, ScaleClient};
use crate::output::kubectl;

/// A busy operator changes the object between a look and a write.
const CONFLICTS_BORNE: usize = 20;

pub(super) struct Target<'a> {
    pub(super) connection: &'a Connection,

    pub(super) resource: &'a Resource,
    pub(super) meta: &'a Meta,
    pub(super) paths: PerRole<Option<ScalePath>>,
}

/// The object at one moment. It shows more than `/scale`, which fails when the count is unset.
pub(super) struct State {
    pub(super) desired: Option<i64>,
    pub(super) current: i64,
    pub(super) selector: String,
    /// The other field managers that own the desired count.
    pub(super) writers: Vec<String>,
    resource_version: String,
}

#[derive(PartialEq, Eq)]
pub(super) enum Written {
    Done,
    /// Nothing was written: the count was this, and not the one expected.
    Overtaken(Option<i64>),
}

impl Target<'_> {
    fn address(&self) -> String {
        cluster::path(
            self.resource,
            self.meta.namespace.as_deref(),
            Some(&self.meta.name),
        )
    }

    pub(super) async fn look(&self) -> Result<State, Error> {
        let object: Value = self.connection.get(&self.address()).await?;
        let field = |role| (&object).at(&self.paths[role].as_ref()?.segments());
        let count = self.paths.spec.iter().map(ScalePath::segments);
        let writers = count.flat_map(|segments| decode::writers(&object, &segments));
        Ok(State {
            desired: field(Role::Spec).and_then(Value::as_i64),
            current: field(Role::Status).and_then(Value::as_i64).unwrap_or(0),
            selector: field(Role::Selector)
                .and_then(Value::as_str)
                .unwrap_or_default()
                .trim()
                .to_owned(),
            writers: writers
                .map(|writer| writer.manager)
                .filter(|name| name != FIELD_MANAGER)
                .collect(),
            resource_version: (&object).string_at(&["metadata", "resourceVersion"]),
        })
    }

    /// Writes `count` through `/scale`, if and while the count is one of `expected`.
    pub(super) async fn scale(&self, expected: &[i64], count: i64) -> Result<Written, Error> {
        let client = ScaleClient::new(self.connection, self.resource, &self.meta.key());
        let mut conflicts = 0;
        loop {
            let look = self.look().await?;
            if !look
                .desired
                .is_some_and(|desired| expected.contains(&desired))
            {
                return Ok(Written::Overtaken(look.desired));
            }
            match client.write_at(&look.resource_version, count).await {
                Ok(_) => return Ok(Written::Done),
                Err(error) if error.code() == Some(409) && conflicts < CONFLICTS_BORNE => {
                    conflicts += 1
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// How many live pods a selector matches. `None` where there is no selector to ask with.
    pub(super) async fn pods(&self, selector: &str) -> Result<Option<usize>, Error> {
        if selector.is_empty() {
            return Ok(None);
        }

        let listing = Listing {
            resource: Resource::pods(),
            namespace: self.meta.namespace.clone(),
            name: None,
        };
        let (query, fields) = ([("labelSelector", selector)], WantedFields::of(&[]));
        let pods = self.connection.items(&listing, &query, &fields).await?;
        let is_live = |item: &&Item| matches!(item, Item::Pod(pod) if pod.is_active());
        Ok(Some(pods.iter().filter(is_live).count()))
    }

    pub(super) fn scale_command(&self, count: i64) -> String {
        let Resource {
            plural,
            version,
            kind,
            ..
        } = self.resource;
        let object = format!("{plural}.{version}.{}/{}", kind.group, self.meta.name);
        let replicas = format!("--replicas={count}");
        let namespace = self
            .meta
            .namespace
            .as_ref()
            .map(|name| format!("--namespace={name}"));
        let words = ["scale", &object, &replicas]
            .into_iter()
            .chain(namespace.as_deref());
        kubectl::command(&self.connection.route, &Vec::from_iter(words), &[])
    }
}

impl fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.resource.name(), self.meta.name)
    }
}
