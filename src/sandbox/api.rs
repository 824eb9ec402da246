//! Raw requests to a sandbox's API server. A refusal is an answer here, not an error: what the
//! server says is the thing being observed.

use std::fmt;
use std::path::Path;
use std::time::{Duration, Instant};

use http::{Method, StatusCode, header};
use http_body_util::BodyExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::Value;

use super::{Error, with_causes};

/// The server itself gives up on a request after 60 s.
const REQUEST_DEADLINE: Duration = Duration::from_secs(90);

/// What is waited for takes a second or two on an idle machine.
pub(crate) const WAIT_DEADLINE: Duration = Duration::from_secs(120);
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub(crate) const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

#[derive(Clone)]
pub(crate) struct Api {
    client: kube::Client,
}

#[derive(Clone, Debug)]
pub(crate) struct Answer {
    pub(crate) code: StatusCode,
    /// A string, where the body is not JSON.
    pub(crate) body: Value,
}

impl Api {
    pub(crate) async fn connect(kubeconfig: &Path) -> Result<Self, Error> {
        let kubeconfig = Kubeconfig::read_from(kubeconfig).map_err(lost)?;
        let options = KubeConfigOptions::default();
        let config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await;
        let mut config = config.map_err(lost)?;
        // The way to loopback never leads through the user's proxy.
        config.proxy_url = None;
        config.default_retry = false;
        config.disable_compression = true;
        let client = kube::Client::try_from(config).map_err(lost)?;
        Ok(Self { client })
    }

    pub(crate) fn client(&self) -> kube::Client {
        self.client.clone()
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Answer, Error> {
        self.send(Method::GET, path, "application/json", None).await
    }

    pub(crate) async fn create(&self, path: &str, object: &Value) -> Result<Answer, Error> {
        (self.send(Method::POST, path, "application/json", Some(object))).await
    }

    pub(crate) async fn patch(&self, path: &str, merge: &Value) -> Result<Answer, Error> {
        let content_type = "application/merge-patch+json";
        (self.send(Method::PATCH, path, content_type, Some(merge))).await
    }

    pub(crate) async fn delete(&self, path: &str) -> Result<Answer, Error> {
        (self.send(Method::DELETE, path, "application/json", None)).await
    }

    /// Reads `path` until the answer passes `test`.
    pub(crate) async fn wait_for(
        &self,
        what: &str,
        path: &str,
        test: impl Fn(&Answer) -> bool,
    ) -> Result<Answer, Error> {
        let started = Instant::now();
        loop {
            let answer = self.get(path).await?;
            if test(&answer) {
                return Ok(answer);
            }
            if started.elapsed() > WAIT_DEADLINE {
                return Err(Error::TimedOut(what.to_owned()));
            }
            // A long wait means a busy server, which many quick polls would slow further.
            let pause = (started.elapsed() / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            tokio::time::sleep(pause).await;
        }
    }

    /// Creates a CRD in a group of its own, and waits until it is served. The inner error
    /// is the server's refusal.
    pub(crate) async fn install(&self, crd: &Value) -> Result<Result<(), Answer>, Error> {
        let created = self.create(CRDS, crd).await?;
        if !created.is_success() {
            return Ok(Err(created));
        }
        // Controllers and kubectl find types through discovery, which lags behind Established.
        let spec = &crd["spec"];
        let versions = spec["versions"].as_array().into_iter().flatten();
        for version in versions.filter(|version| version["served"] == true) {
            let (group, name) = (spec["group"].as_str(), version["name"].as_str());
            let path = format!("/apis/{}/{}", group.unwrap_or(""), name.unwrap_or(""));
            self.wait_for(&path, &path, Answer::is_success).await?;
        }
        Ok(Ok(()))
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Option<&Value>,
    ) -> Result<Answer, Error> {
        let body = body.map(Value::to_string).unwrap_or_default().into_bytes();
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header(header::CONTENT_TYPE, content_type)
            .body(body.into())
            .map_err(lost)?;
        let exchange = async {
            let response = self.client.send(request).await.map_err(lost)?;
            let code = response.status();
            let body = response.into_body().collect().await.map_err(lost)?;
            let body = body.to_bytes();
            let body = serde_json::from_slice(&body)
                .unwrap_or_else(|_| String::from_utf8_lossy(&body).trim().into());
            Ok(Answer { code, body })
        };
        let in_time = tokio::time::timeout(REQUEST_DEADLINE, exchange).await;
        in_time.map_err(|_| Error::TimedOut(format!("an answer about {path}")))?
    }
}

fn lost(error: impl std::error::Error) -> Error {
    Error::Connection(with_causes(&error))
}

impl Answer {
    pub(crate) fn is_success(&self) -> bool {
        self.code.is_success()
    }

    /// The body of a request that had to succeed.
    pub(crate) fn needed_to(self, action: impl Into<String>) -> Result<Value, Error> {
        if self.is_success() {
            return Ok(self.body);
        }
        Err(Error::Refused {
            action: action.into(),
            answer: self,
        })
    }

    /// The server's reason for a refusal.
    pub(crate) fn message(&self) -> &str {
        (self.body["message"].as_str())
            .or(self.body.as_str())
            .unwrap_or_default()
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.message() {
            "" => write!(f, "{}", self.code),
            message => write!(f, "{} {message}", self.code.as_u16()),
        }
    }
}
