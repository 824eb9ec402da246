//! Lists, a page at a time, so that only what is decoded stays in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::api::JSON;
use super::{ApiError, Connection, crd_resource, path};
use crate::analysis;
use crate::analysis::decode::{self, Node, TypeMeta, WantedFields};
use crate::analysis::model::{CRD_KIND, Crd, Filter, Fragment, Item, Listing, Resource};
use crate::analysis::saved::CutDown;

const PAGE: usize = 500;
const MOST_RESTARTS: u32 = 3;
const DEEPEST: usize = 120;

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(default)]
    metadata: PageMeta,
    #[serde(borrow, default)]
    items: Option<Vec<&'a RawValue>>,
}

impl<'a> Page<'a> {
    fn read(body: &'a [u8]) -> Result<Self, ApiError> {
        let page: Self = serde_json::from_slice(body)?;
        // Something between here and the server may answer for it, and that is no empty list.
        if page.items.is_none() && page.metadata.resource_version.is_empty() {
            return Err(ApiError::Garbled("it is no list".to_owned()));
        }
        Ok(page)
    }

    fn len(&self) -> usize {
        self.items.as_ref().map_or(0, Vec::len)
    }

    fn decoded<T>(&self, mut decode: impl FnMut(&Value) -> Option<T>) -> Result<Vec<T>, ApiError> {
        let objects = self.items.iter().flatten().map(|raw| named(parse(raw)?));
        objects
            .filter_map(|object| object.map(|object| decode(&object)).transpose())
            .collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PageMeta {
    #[serde(rename = "continue")]
    next: String,
    resource_version: String,
    remaining_item_count: Option<usize>,
}

#[derive(Debug)]
pub(crate) struct Listed<T> {
    pub(crate) items: Vec<T>,
    /// Where a watch may start.
    pub(crate) resource_version: String,
}

#[derive(Default)]
pub(crate) struct Crds {
    pub(crate) judged: Vec<Arc<Crd>>,
    pub(crate) unjudged: Vec<Fragment>,
    pub(crate) saved: Vec<CutDown>,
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

fn named(object: Value) -> Result<Value, ApiError> {
    match (&object).text_at(&["metadata", "name"]) {
        Some(_) => Ok(object),
        None => Err(ApiError::Garbled("an object has no name".to_owned())),
    }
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

    /// One that cannot be judged spoils no other.
    pub(crate) fn decode_crd(&self, object: &Value) -> Result<Arc<Crd>, Fragment> {
        let crd = decode::crd(object, &type_meta(&crd_resource()), &self.origin);
        crd.map(Arc::new).map_err(|error| Fragment {
            crd: Some(object.string_at(&["metadata", "name"])),
            version: None,
            reason: error.to_string(),
            at: None,
            is_source: false,
        })
    }

    /// Every CRD, or the one of this name. With `save`, each is also kept as it would be saved.
    pub(crate) async fn crds(&self, name: Option<String>, save: bool) -> Result<Crds, ApiError> {
        let listing = Listing {
            name,
            ..Listing::all(crd_resource())
        };
        let decode = |object: &Value| {
            let crd = self.decode_crd(object);
            let to_save = crd.as_ref().ok().filter(|_| save);
            Some((
                to_save.map(|crd| CutDown::new(object, &listing.resource, &Item::Crd(crd.clone()))),
                crd,
            ))
        };
        let mut crds = Crds::default();
        for (saved, crd) in self.list(&listing, &[], decode).await?.items {
            crds.saved.extend(saved);
            match crd {
                Ok(crd) => crds.judged.push(crd),
                Err(fragment) => crds.unjudged.push(fragment),
            }
        }
        Ok(crds)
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

    /// A whole listing from the server's cache, where that is safe. Decoding custom resources from
    /// etcd is most of the server's work in a scan. Its cache, which the controllers read too, has
    /// them decoded, but does not page and may trail. So etcd is asked only how many there are.
    pub(super) async fn list_from_cache<T>(
        &self,
        listing: &Listing,
        mut decode: impl FnMut(&Value) -> Option<T>,
    ) -> Result<Vec<T>, ApiError> {
        let address = path(&listing.resource, listing.namespace.as_deref(), None);
        let body = self.get_as(&format!("{address}?limit=1"), JSON).await?;
        let first = Page::read(&body)?;
        if first.metadata.next.is_empty() {
            return first.decoded(decode);
        }
        if let Some(rest @ ..PAGE) = first.metadata.remaining_item_count
            && let Ok(body) = self
                .get_as(&format!("{address}?limit={PAGE}&resourceVersion=0"), JSON)
                .await
            && let Ok(cached) = Page::read(&body)
            && cached.len() == first.len() + rest
        {
            return cached.decoded(decode);
        }
        Ok(self.list(listing, &[], &mut decode).await?.items)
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
                Ok(object) => listed.items.extend(decode(&named(parse(&object)?)?)),
                Err(error) if error.is_not_found() => {}
                Err(error) => return Err(error),
            }
            return Ok(listed);
        }
        // One CRD can be a megabyte.
        let limit = if listing.resource.kind.kind == CRD_KIND {
            PAGE / 10
        } else {
            PAGE
        };
        let limit = &*limit.to_string();
        let (mut token, mut restarts) = (String::new(), 0);
        loop {
            let paging = [("limit", limit), ("continue", token.as_str())]
                .into_iter()
                .filter(|(_, value)| !value.is_empty());
            let query = form_urlencoded::Serializer::new(String::new())
                // A token has the version in it.
                .extend_pairs(
                    query
                        .iter()
                        .filter(|(key, _)| token.is_empty() || *key != "resourceVersion"),
                )
                .extend_pairs(listing.filter.iter().map(Filter::query))
                .extend_pairs(paging)
                .finish();
            let body = match self.get_as(&format!("{address}?{query}"), JSON).await {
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
            let page = Page::read(&body)?;
            listed.items.extend(page.decoded(&mut decode)?);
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
