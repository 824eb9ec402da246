//! Single requests: bounded in number and in time, and patient with a server that is busy.

use std::io::Read;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, header};
use http_body_util::BodyExt;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::Instant;

use super::Connection;
use super::connect::describe;
use crate::analysis::decode::Node;
use crate::analysis::model::{Gap, Resource, is_rbac_denial};

const JSON: &str = "application/json";
const MOST_TRIES: u32 = 10;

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

/// A request that carries a body.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Write {
    Create,
    Replace,
    MergePatch,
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

    pub(super) async fn get_as(&self, path: &str, accept: &str) -> Result<Bytes, ApiError> {
        self.send(Method::GET, path, (header::ACCEPT, accept), Vec::new())
            .await
    }

    pub(crate) async fn write(
        &self,
        write: Write,
        path: &str,
        body: &Value,
    ) -> Result<Value, ApiError> {
        let (method, content_type) = match write {
            Write::Create => (Method::POST, JSON),
            Write::Replace => (Method::PUT, JSON),
            Write::MergePatch => (Method::PATCH, "application/merge-patch+json"),
        };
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

    /// Only a 429 is tried again: the server has done nothing with such a request, so that is
    /// safe for writes too.
    async fn send(
        &self,
        method: Method,
        path: &str,
        (name, value): (header::HeaderName, &str),
        body: Vec<u8>,
    ) -> Result<Bytes, ApiError> {
        let transport = |error: &(dyn std::error::Error + 'static)| ApiError::Transport {
            server: self.server.clone(),
            cause: describe(error),
        };
        let _slot = self
            .slots
            .acquire()
            .await
            .map_err(|error| transport(&error))?;
        let deadline = self
            .timeout
            .and_then(|timeout| Instant::now().checked_add(timeout));
        let mut tries = 0;
        loop {
            let request = Request::builder()
                .method(&method)
                .uri(path)
                .header(&name, value);
            let request = request.header(
                header::USER_AGENT,
                concat!("scalecheck/", env!("CARGO_PKG_VERSION")),
            );
            let encoding = if self.gzip { "gzip" } else { "identity" };
            let request = request
                .header(header::ACCEPT_ENCODING, encoding)
                .body(body.clone().into())
                .map_err(|error| transport(&error))?;
            let exchange = async {
                let (head, body) = self.client.send(request).await?.into_parts();
                Ok::<_, kube::Error>((head, body.collect().await?.to_bytes()))
            };
            let answer = match deadline {
                Some(deadline) => {
                    tokio::time::timeout_at(deadline, exchange)
                        .await
                        .map_err(|_| ApiError::Timeout {
                            server: self.server.clone(),
                            waited: self.timeout.unwrap_or_default(),
                        })?
                }
                None => exchange.await,
            };
            let (head, body) = answer.map_err(|error| transport(&error))?;
            let body = unzipped(&head.headers, body).map_err(|error| transport(&error))?;
            let asked = head
                .headers
                .get(header::RETRY_AFTER)
                .and_then(|wait| wait.to_str().ok()?.parse().ok());
            let resume = Instant::now() + Duration::from_secs(asked.unwrap_or(1).min(3600));
            tries += 1;
            match head.status.as_u16() {
                200..300 => return Ok(body),
                401 => return Err(ApiError::Unauthorized(self.server.clone())),
                429 if tries < MOST_TRIES && deadline.is_none_or(|deadline| resume < deadline) => {
                    tokio::time::sleep_until(resume).await
                }
                _ => return Err(status(head.status, &body)),
            }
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
            String::from_utf8_lossy(body)
                .trim()
                .chars()
                .take(200)
                .collect::<String>()
        )
    };
    ApiError::Status {
        code: code.as_u16(),
        reason: status.string_at(&["reason"]),
        message: status.text_at(&["message"]).map_or_else(raw, str::to_owned),
        resume: status.text_at(&["metadata", "continue"]).map(str::to_owned),
    }
}
