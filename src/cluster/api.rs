//! Single requests: bounded in number and in time, and patient with a server that is busy.

use std::io::Read;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, Response, header};
use http_body_util::BodyExt;
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::Instant;

use super::Connection;
use super::connect::describe;
use crate::analysis::decode::Node;
use crate::analysis::model::{Gap, Resource, is_rbac_denial, masked};

pub(super) const JSON: &str = "application/json";
const MOST_TRIES: u32 = 10;
/// The name that the server records for our writes. It takes it from the user agent.
pub(crate) const FIELD_MANAGER: &str = "scalecheck";

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum ApiError {
    /// The server's own answer.
    #[error("{message}")]
    Status {
        code: u16,
        reason: String,
        message: String,
        resume: Option<String>,
    },
    #[error("{0} rejected the credentials; they may have expired")]
    Unauthorized(String),
    #[error("{server} gave no answer within {waited:?}")]
    Timeout { server: String, waited: Duration },
    #[error("cannot reach {server}: {cause}")]
    Transport { server: String, cause: String },
    #[error("the server's answer is not the JSON that was expected: {0}")]
    Garbled(String),
}

impl From<serde_json::Error> for ApiError {
    fn from(error: serde_json::Error) -> Self {
        Self::Garbled(error.to_string())
    }
}

impl ApiError {
    pub(crate) fn code(&self) -> Option<u16> {
        match self {
            Self::Status { code, .. } => Some(*code),
            _ => None,
        }
    }

    pub(crate) fn is_not_found(&self) -> bool {
        self.code() == Some(404)
    }

    /// Whether the caller lacks a right, as opposed to admission refusing the request.
    pub(crate) fn is_denial(&self) -> bool {
        matches!(self, Self::Status { code: 403, message, .. } if is_rbac_denial(message))
    }

    /// Why `verb` on `resource`, which may name a subresource, gave nothing.
    pub(crate) fn gap(&self, verb: &str, resource: &str, namespace: Option<&str>) -> Gap {
        let place = namespace
            .map(|name| format!(" in the namespace {name}"))
            .unwrap_or_default();
        let denied = self.code() == Some(403);
        let reason = if denied {
            format!("forbidden: the right to {verb} {resource}{place} is missing")
        } else {
            format!("cannot {verb} {resource}{place}: {self}")
        };
        Gap { reason, denied }
    }
}

pub(super) struct Request<'a> {
    pub(super) method: Method,
    pub(super) path: &'a str,
    /// What is accepted, or what the body is.
    pub(super) header: (header::HeaderName, &'a str),
    pub(super) gzip: bool,
    pub(super) body: Vec<u8>,
    /// How often it is sent to a server that says it is busy.
    pub(super) most_tries: u32,
}

impl Request<'_> {
    fn build(&self) -> http::Result<http::Request<Body>> {
        let encoding = if self.gzip { "gzip" } else { "identity" };
        http::Request::builder()
            .method(&self.method)
            .uri(self.path)
            .header(&self.header.0, self.header.1)
            .header(header::ACCEPT_ENCODING, encoding)
            .header(
                header::USER_AGENT,
                format!("{FIELD_MANAGER}/{}", env!("CARGO_PKG_VERSION")),
            )
            .body(self.body.clone().into())
    }
}

fn escaped(segment: &str) -> impl std::fmt::Display + '_ {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(segment, RESERVED)
}

/// The URL path of a collection, or with `name` of one object.
pub(crate) fn path(resource: &Resource, namespace: Option<&str>, name: Option<&str>) -> String {
    let mut path = match resource.kind.group.as_str() {
        "" => format!("/api/{}", escaped(&resource.version)),
        group => format!("/apis/{}/{}", escaped(group), escaped(&resource.version)),
    };
    let namespace = namespace
        .filter(|_| resource.namespaced)
        .map(|namespace| ["namespaces", namespace]);
    for segment in namespace
        .into_iter()
        .flatten()
        .chain([resource.plural.as_str()])
        .chain(name)
    {
        path += &format!("/{}", escaped(segment));
    }
    path
}

impl Connection {
    pub(crate) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ApiError> {
        Ok(serde_json::from_slice(&self.get_as(path, JSON).await?)?)
    }

    pub(crate) async fn get_as(&self, path: &str, accept: &str) -> Result<Bytes, ApiError> {
        self.send(Method::GET, path, (header::ACCEPT, accept), Vec::new())
            .await
    }

    pub(crate) async fn create(&self, path: &str, object: &Value) -> Result<Value, ApiError> {
        self.write(Method::POST, JSON, path, object).await
    }

    /// For a request to which 429 is an answer, and no call to wait.
    pub(super) async fn create_once(&self, path: &str, object: &Value) -> Result<(), ApiError> {
        let (header, body) = ((header::CONTENT_TYPE, JSON), object.to_string().into());
        self.send_up_to(1, Method::POST, path, header, body)
            .await
            .map(drop)
    }

    pub(super) async fn replace(&self, path: &str, object: &Value) -> Result<Value, ApiError> {
        self.write(Method::PUT, JSON, path, object).await
    }

    /// Sends a JSON merge patch.
    pub(crate) async fn patch(&self, path: &str, patch: &Value) -> Result<Value, ApiError> {
        self.write(Method::PATCH, "application/merge-patch+json", path, patch)
            .await
    }

    pub(crate) async fn delete(&self, path: &str) -> Result<(), ApiError> {
        self.send(Method::DELETE, path, (header::ACCEPT, JSON), Vec::new())
            .await
            .map(drop)
    }

    /// With no grace period, and only while the name belongs to the object of this UID.
    pub(crate) async fn delete_at_once(&self, path: &str, uid: &str) -> Result<(), ApiError> {
        let options = serde_json::json!({"gracePeriodSeconds": 0, "preconditions": {"uid": uid}});
        self.write(Method::DELETE, JSON, path, &options)
            .await
            .map(drop)
    }

    async fn write(
        &self,
        method: Method,
        content_type: &str,
        path: &str,
        body: &Value,
    ) -> Result<Value, ApiError> {
        let answer = self
            .send(
                method,
                path,
                (header::CONTENT_TYPE, content_type),
                body.to_string().into(),
            )
            .await?;
        Ok(serde_json::from_slice(&answer)?)
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        header: (header::HeaderName, &str),
        body: Vec<u8>,
    ) -> Result<Bytes, ApiError> {
        self.send_up_to(MOST_TRIES, method, path, header, body)
            .await
    }

    async fn send_up_to(
        &self,
        most_tries: u32,
        method: Method,
        path: &str,
        header: (header::HeaderName, &str),
        body: Vec<u8>,
    ) -> Result<Bytes, ApiError> {
        let _slot = self
            .slots
            .acquire()
            .await
            .map_err(|error| self.lost(&error))?;
        let request = Request {
            method,
            path,
            header,
            gzip: self.gzip,
            body,
            most_tries,
        };
        let deadline = self
            .timeout
            .and_then(|timeout| Instant::now().checked_add(timeout));
        let exchange = async { self.whole_body(self.open(&request, deadline).await?).await };
        match deadline {
            Some(deadline) => (tokio::time::timeout_at(deadline, exchange).await)
                .map_err(|_| self.silent_for(self.timeout.unwrap_or_default()))?,
            None => exchange.await,
        }
    }

    /// The response to a request that succeeded, with its body unread. Only a 429, and a 401
    /// with new credentials, is tried again:
    /// the server has done nothing with such a request, so that is safe for writes too.
    pub(super) async fn open(
        &self,
        request: &Request<'_>,
        deadline: Option<Instant>,
    ) -> Result<Response<Body>, ApiError> {
        let (mut tries, mut may_renew) = (0, true);
        loop {
            let built = request.build().map_err(|error| self.lost(&error))?;
            let client = self.session.client().await;
            let sent = Instant::now();
            let response = client
                .send(built)
                .await
                .map_err(|error| self.lost(&error))?;
            let asked = response
                .headers()
                .get(header::RETRY_AFTER)
                .and_then(|wait| wait.to_str().ok()?.parse().ok());
            let resume = Instant::now() + Duration::from_secs(asked.unwrap_or(1).min(3600));
            tries += 1;
            let code = response.status();
            match code.as_u16() {
                200..300 => return Ok(response),
                401 if std::mem::take(&mut may_renew) && self.session.renew(sent).await => {}
                401 => return Err(ApiError::Unauthorized(self.server.clone())),
                429 if tries < request.most_tries
                    && deadline.is_none_or(|deadline| resume < deadline) =>
                {
                    tokio::time::sleep_until(resume).await
                }
                _ => return Err(status(code, &self.whole_body(response).await?)),
            }
        }
    }

    async fn whole_body(&self, response: Response<Body>) -> Result<Bytes, ApiError> {
        let (head, body) = response.into_parts();
        let body = body.collect().await.map_err(|error| self.lost(&error))?;
        unzipped(&head.headers, body.to_bytes()).map_err(|error| self.lost(&error))
    }

    fn lost(&self, error: &(dyn std::error::Error + 'static)) -> ApiError {
        ApiError::Transport {
            server: self.server.clone(),
            cause: describe(error),
        }
    }

    pub(crate) fn silent_for(&self, waited: Duration) -> ApiError {
        ApiError::Timeout {
            server: self.server.clone(),
            waited,
        }
    }
}

fn unzipped(headers: &http::HeaderMap, body: Bytes) -> std::io::Result<Bytes> {
    if headers
        .get(header::CONTENT_ENCODING)
        .is_none_or(|encoding| encoding != "gzip")
    {
        return Ok(body);
    }
    let mut plain = Vec::new();
    flate2::bufread::GzDecoder::new(&*body).read_to_end(&mut plain)?;
    Ok(plain.into())
}

fn status(code: http::StatusCode, body: &[u8]) -> ApiError {
    let status: Value = serde_json::from_slice(body).unwrap_or_default();
    let raw = || {
        format!(
            "{code}: {}",
            masked(&String::from_utf8_lossy(body))
                .trim()
                .chars()
                .take(200)
                .collect::<String>()
        )
    };
    ApiError::Status {
        code: code.as_u16(),
        reason: status.string_at(&["reason"]),
        message: status
            .text_at(&["message"])
            .map_or_else(raw, |_| status.message()),
        resume: status.text_at(&["metadata", "continue"]).map(str::to_owned),
    }
}
