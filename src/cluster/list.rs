//! Lists, a page at a time, so that only what is decoded stays in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{ApiError, Connection, crd_resource, path};
use crate::analysis;
use crate::analysis::decode::{self, CrdError, TypeMeta, WantedFields};
use crate::analysis::model::{CRD_KIND, Crd, Item, Listing, Resource};

const MOST_RESTARTS: u32 = 3;
const DEEPEST: usize = 120;

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(default)]
    metadata: PageMeta,
    #[serde(borrow, default)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PageMeta {
    #[serde(rename = "continue")]
    next: String,
    resource_version: String,
}

#[derive(Debug)]
pub(crate) struct Listed<T> {
    pub(crate) items: Vec<T>,
    /// Where a watch may start.
    pub(crate) resource_version: String,
}

/// Parses one object. The API server stores deeper nesting than serde_json reads; what lies that
/// deep, which no rule looks at, is cut off so that one such object does not spoil a list.
pub(super) fn parse(raw: &RawValue) -> Result<Value, ApiError> {
    fn shallow(raw: &RawValue, levels: usize) -> serde_json::Result<Value> {
        let below = |raw| {
            levels
                .checked_sub(1)
                .map_or(Ok(Value::Null), |levels| shallow(raw, levels))
        };
        match raw.get().bytes().next() {
            Some(b'{') => {
                let fields: BTreeMap<String, &RawValue> = serde_json::from_str(raw.get())?;
                fields
                    .into_iter()
                    .map(|(key, raw)| Ok((key, below(raw)?)))
                    .collect()
            }
            Some(b'[') => serde_json::from_str::<Vec<&RawValue>>(raw.get())?
                .into_iter()
                .map(below)
                .collect(),
            _ => serde_json::from_str(raw.get()),
        }
    }
    Ok(serde_json::from_str(raw.get()).or_else(|_| shallow(raw, DEEPEST))?)
}

fn type_meta(resource: &Resource) -> TypeMeta {
    TypeMeta {
        kind: resource.kind.clone(),
        version: resource.version.clone(),
    }
}

impl Connection {
    /// An object that this server gave. The members of a list do not say what they are.
    pub(crate) fn decode(
        &self,
        object: &Value,
        of: &Resource,
        fields: &WantedFields,
    ) -> Option<Item> {
        analysis::item(object, &type_meta(of), fields, &self.origin)
    }

    pub(crate) fn decode_crd(&self, object: &Value) -> Result<Arc<Crd>, CrdError> {
        decode::crd(object, &type_meta(&crd_resource()), &self.origin).map(Arc::new)
    }

    /// Every CRD, or the one of this name.
    pub(crate) async fn crds(&self, name: Option<String>) -> Result<Vec<Arc<Crd>>, ApiError> {
        let listing = Listing {
            resource: crd_resource(),
            namespace: None,
            name,
        };
        let listed = self
            .list(&listing, &[], |crd| Some(self.decode_crd(crd)))
            .await?;
        let crds: Result<_, _> = listed.items.into_iter().collect();
        crds.map_err(|error| ApiError::Garbled(format!("a CRD: {error}")))
    }

    pub(crate) async fn items(
        &self,
        listing: &Listing,
        query: &[(&str, &str)],
        fields: &WantedFields,
    ) -> Result<Vec<Item>, ApiError> {
        let decode = |object: &Value| self.decode(object, &listing.resource, fields);
        Ok(self.list(listing, query, decode).await?.items)
    }

    /// Decodes every object of a listing. `query` may hold a label or field selector.
    pub(crate) async fn list<T>(
        &self,
        listing: &Listing,
        query: &[(&str, &str)],
        mut decode: impl FnMut(&Value) -> Option<T>,
    ) -> Result<Listed<T>, ApiError> {
        let address = path(
            &listing.resource,
            listing.namespace.as_deref(),
            listing.name.as_deref(),
        );
        let mut listed = Listed {
            items: Vec::new(),
            resource_version: String::new(),
        };
        if listing.name.is_some() {
            match self.get::<Box<RawValue>>(&address).await {
                Ok(object) => listed.items.extend(decode(&parse(&object)?)),
                Err(error) if error.is_not_found() => {}
                Err(error) => return Err(error),
            }
            return Ok(listed);
        }
        // One CRD can be a megabyte.
        let limit = if listing.resource.kind.kind == CRD_KIND {
            "50"
        } else {
            "500"
        };
        let (mut token, mut restarts) = (String::new(), 0);
        loop {
            let paging = [("limit", limit), ("continue", token.as_str())]
                .into_iter()
                .filter(|(_, value)| !value.is_empty());
            let query = form_urlencoded::Serializer::new(String::new())
                .extend_pairs(query)
                .extend_pairs(paging)
                .finish();
            let body = match self
                .get_as(&format!("{address}?{query}"), "application/json")
                .await
            {
                // The token has expired. The server may offer one that goes on at a later revision.
                Err(ApiError::Status {
                    code: 410, resume, ..
                }) if restarts < MOST_RESTARTS => {
                    (token, restarts) = (resume.unwrap_or_default(), restarts + 1);
                    if token.is_empty() {
                        listed.items.clear();
                    }
                    continue;
                }
                body => body?,
            };
            let page: Page<'_> = serde_json::from_slice(&body)?;
            for raw in page.items.unwrap_or_default() {
                listed.items.extend(decode(&parse(raw)?));
            }
            if page.metadata.next.is_empty() {
                return Ok(Listed {
                    resource_version: page.metadata.resource_version,
                    ..listed
                });
            }
            if page.metadata.next == token {
                return Err(ApiError::Garbled("the list does not advance".to_owned()));
            }
            token = page.metadata.next;
        }
    }
}
