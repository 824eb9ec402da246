//! One watch request. The kube crate's watcher does not tell when a watch is open again after a
//! failure, and that is just what readiness must know.

use std::time::Duration;

use http::{Request, StatusCode, header};
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, timeout_at};

use crate::analysis::decode::Node;
use crate::analysis::model::Listing;
use crate::cluster::{ApiError, Connection, parse, path};
use crate::sandbox::with_causes;

/// How long the server may take to begin a watch, and to end it once its time is up.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum Change {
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

pub(super) struct Events {
    body: Body,
    /// What has come and is not yet a whole line.
    unread: Vec<u8>,
    deadline: Instant,
    server: String,
}

impl Connection {
    /// Watches from `resource_version` on, for `seconds`.
    pub(super) async fn watch(
        &self,
        listing: &Listing,
        resource_version: &str,
        seconds: u64,
    ) -> Result<Events, ApiError> {
        let query = form_urlencoded::Serializer::new(String::new())
            .append_pair("watch", "true")
            .append_pair("allowWatchBookmarks", "true")
            .append_pair("resourceVersion", resource_version)
            .append_pair("timeoutSeconds", &seconds.to_string())
            .finish();
        let collection = path(&listing.resource, listing.namespace.as_deref(), None);
        let address = format!("{collection}?{query}");
        let opened = timeout_at(Instant::now() + PATIENCE, self.open(&address)).await;
        Ok(Events {
            body: opened.map_err(|_| silence(&self.server))??,
            unread: Vec::new(),
            deadline: Instant::now() + Duration::from_secs(seconds) + PATIENCE,
            server: self.server.clone(),
        })
    }

    async fn open(&self, address: &str) -> Result<Body, ApiError> {
        let transport = |error: &dyn std::error::Error| ApiError::Transport {
            server: self.server.clone(),
            cause: with_causes(error),
        };
        loop {
            let request = Request::get(address)
                .header(header::ACCEPT, "application/json")
                .header(
                    header::USER_AGENT,
                    concat!("scalecheck/", env!("CARGO_PKG_VERSION")),
                )
                .body(Body::empty())
                .map_err(|error| transport(&error))?;
            let response = self.client.send(request).await;
            let (head, body) = response.map_err(|error| transport(&error))?.into_parts();
            match head.status {
                StatusCode::OK => return Ok(body),
                StatusCode::UNAUTHORIZED => {
                    return Err(ApiError::Unauthorized(self.server.clone()));
                }
                // The server's answer while it fills its cache of a new type.
                StatusCode::TOO_MANY_REQUESTS => sleep(Duration::from_secs(1)).await,
                code => {
                    let body = body.collect().await.map_err(|error| transport(&error))?;
                    let status = serde_json::from_slice(&body.to_bytes()).unwrap_or_default();
                    return Err(refusal(code.as_u16(), &status));
                }
            }
        }
    }
}

impl Events {
    /// `None` once the request has ended, cleanly or not: either way another can take over.
    pub(super) async fn next(&mut self) -> Result<Option<(Change, Value)>, ApiError> {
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
            match frame.map_err(|_| silence(&self.server))? {
                Some(Ok(frame)) => self
                    .unread
                    .extend_from_slice(&frame.into_data().unwrap_or_default()),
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

fn silence(server: &str) -> ApiError {
    ApiError::Timeout {
        server: server.to_owned(),
        waited: PATIENCE,
    }
}

fn refusal(code: u16, status: &Value) -> ApiError {
    let message = status.text_at(&["message"]);
    ApiError::Status {
        code,
        reason: status.string_at(&["reason"]),
        message: message.map_or_else(|| format!("the server answered {code}"), str::to_owned),
        resume: None,
    }
}
