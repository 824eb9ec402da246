//! One watch request. Its caller opens the next, and so knows when the watch stands again after a
//! failure, which is just what readiness must know.

use std::time::Duration;

use http::{Method, header};
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout_at};

use super::api::{ApiError, JSON, Request, path};
use super::connect::Connection;
use super::list::parse;
use crate::analysis::decode::Node;
use crate::analysis::model::{Filter, Listing};

/// How long the server may take to begin a watch, and to end it once its time is up.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Change {
    Added,
    Modified,
    Deleted,
    Bookmark,
    /// It comes out of [`Events::next`] as an error.
    Error,
}

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(rename = "type")]
    change: Change,
    #[serde(borrow)]
    object: &'a RawValue,
}

pub(crate) struct Events {
    body: Body,
    /// What has come and is not yet a whole line.
    unread: Vec<u8>,
    deadline: Instant,
    /// How long after its start that is.
    lifetime: Duration,
    server: String,
}

impl Connection {
    /// Watches from `resource_version` on, for `seconds`.
    pub(crate) async fn watch(
        &self,
        listing: &Listing,
        resource_version: &str,
        seconds: u64,
    ) -> Result<Events, ApiError> {
        let query = form_urlencoded::Serializer::new(String::new())
            .append_pair("watch", "true")
            .extend_pairs(listing.filter.iter().map(Filter::query))
            .append_pair("allowWatchBookmarks", "true")
            .append_pair("resourceVersion", resource_version)
            .append_pair("timeoutSeconds", &seconds.to_string())
            .finish();
        let collection = path(&listing.resource, listing.namespace.as_deref(), None);
        let address = format!("{collection}?{query}");
        // The server says that it is busy for as long as it fills its cache of a new type.
        let request = Request {
            method: Method::GET,
            path: &address,
            header: (header::ACCEPT, JSON),
            gzip: false,
            body: Vec::new(),
            most_tries: u32::MAX,
        };
        let opened = timeout_at(Instant::now() + PATIENCE, self.open(&request, None)).await;
        let lifetime = Duration::from_secs(seconds) + PATIENCE;
        Ok(Events {
            lifetime,
            body: opened.map_err(|_| self.silent_for(PATIENCE))??.into_body(),
            unread: Vec::new(),
            deadline: Instant::now() + lifetime,
            server: self.server.clone(),
        })
    }
}

impl Events {
    /// `None` once the request has ended, cleanly or not: either way another can take over.
    pub(crate) async fn next(&mut self) -> Result<Option<(Change, Value)>, ApiError> {
        let mut searched = 0;
        loop {
            let fresh = self.unread.get(searched..).unwrap_or_default();
            if let Some(end) = memchr::memchr(b'\n', fresh) {
                let rest = self.unread.split_off(searched + end + 1);
                let line = std::mem::replace(&mut self.unread, rest);
                return event(&line).map(Some);
            }
            searched = self.unread.len();
            let frame = timeout_at(self.deadline, self.body.frame()).await;
            match frame.map_err(|_| ApiError::Timeout {
                server: self.server.clone(),
                waited: self.lifetime,
            })? {
                Some(Ok(frame)) => self
                    .unread
                    .extend_from_slice(&frame.into_data().unwrap_or_default()),
                // A whole answer ends each of its lines.
                None if !self.unread.is_empty() => {
                    return event(&std::mem::take(&mut self.unread)).map(Some);
                }
                Some(Err(_)) | None => return Ok(None),
            }
        }
    }
}

fn event(line: &[u8]) -> Result<(Change, Value), ApiError> {
    let Line { change, object } = serde_json::from_slice(line)?;
    let object = parse(object)?;
    if change != Change::Error {
        return Ok((change, object));
    }
    let code = (&object).at(&["code"]).and_then(Node::integer);
    let code = code.and_then(|code| code.try_into().ok());
    Err(refusal(code.unwrap_or(500), &object))
}

fn refusal(code: u16, status: &Value) -> ApiError {
    let message = status.get("message").map(|_| status.message());
    ApiError::Status {
        code,
        reason: status.string_at(&["reason"]),
        message: message.unwrap_or_else(|| format!("the server answered {code}")),
        resume: None,
    }
}
