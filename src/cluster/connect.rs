//! A connection to an API server.

use std::error::Error;
use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig};
use tokio::sync::Semaphore;

use super::client::Proxy;
use super::credentials::Session;
use super::kubeconfig::Choice;
use super::options::{ConnectError, ConnectOptions};
use super::plugin;
use super::route::{Route, without_password};
use crate::analysis::model::{Origin, masked};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// Long enough for a person to sign in through a credential plugin.
const SIGN_IN_TIMEOUT: Duration = Duration::from_secs(300);
pub(super) const CONCURRENT_REQUESTS: usize = 8;

/// A sandbox's API server itself gives up on a request after 60 s.
const SANDBOX_TIMEOUT: Duration = Duration::from_secs(90);
/// Nobody else uses a sandbox, and most requests to one wait on a new CRD.
const CONCURRENT_SANDBOX_REQUESTS: usize = 256;

/// The one way to an API server, be it the user's or a sandbox's.
#[derive(Clone)]
pub(crate) struct Connection {
    pub(super) session: Arc<Session>,
    pub(crate) route: Route,
    /// What the objects that come through it are marked with.
    pub(super) origin: Origin,
    /// The name of the kubeconfig's context.
    pub(crate) context: String,
    pub(crate) server: String,
    /// From `-n`, else the context.
    pub(crate) namespace: String,
    pub(super) timeout: Option<Duration>,
    /// Whether the server may gzip its answers.
    pub(super) gzip: bool,
    pub(super) slots: Arc<Semaphore>,
}

/// An error and its causes on one line, without the repeats that wrapping brings.
pub(crate) fn describe(error: &(dyn Error + 'static)) -> String {
    let causes = || std::iter::successors(Some(error), |error| (*error).source());
    if let Some(failure) = causes().find_map(plugin::failure) {
        return failure;
    }
    let mut text = String::new();
    for cause in causes().map(ToString::to_string) {
        if !text.contains(&cause) {
            text += if text.is_empty() { "" } else { ": " };
            text += &cause;
        }
    }
    masked(&text)
        .replace("ServiceError: ", "")
        .replace("client error (Connect): ", "")
}

impl ConnectOptions {
    pub(crate) async fn connect(&self) -> Result<Connection, ConnectError> {
        let timeout = Some(self.request_timeout.unwrap_or(DEFAULT_TIMEOUT))
            .filter(|timeout| !timeout.is_zero());
        let interactive = self.request_timeout.is_none() && std::io::stdin().is_terminal();
        let patience = timeout.filter(|_| !interactive).unwrap_or(SIGN_IN_TIMEOUT);
        Ok(Connection {
            timeout,
            ..Connection::open_to(self.choose()?, patience).await?
        })
    }
}

impl Connection {
    async fn open_to(
        Choice {
            config,
            context,
            route,
        }: Choice,
        patience: Duration,
    ) -> Result<Self, ConnectError> {
        let (server, namespace) = (server_of(&config), config.default_namespace.clone());
        let (gzip, proxy) = (!config.disable_compression, Proxy::of(&config)?);
        let session = Session::start(config, proxy, patience)
            .await
            .map_err(|cause| ConnectError::Credentials {
                server: server.clone(),
                cause,
            })?;
        Ok(Self {
            session: Arc::new(session),
            route,
            origin: Origin::Cluster,
            context,
            server,
            namespace,
            timeout: None,
            gzip,
            slots: Arc::new(Semaphore::new(CONCURRENT_REQUESTS)),
        })
    }

    /// One whose requests do not queue behind those of this one.
    pub(crate) fn apart(&self) -> Self {
        Self {
            slots: Arc::new(Semaphore::new(CONCURRENT_REQUESTS)),
            ..self.clone()
        }
    }

    /// Through a sandbox's own kubeconfig, with nothing of the user's settings.
    pub(crate) async fn to_sandbox(kubeconfig: &Path) -> Result<Self, ConnectError> {
        let kubeconfig = Kubeconfig::read_from(kubeconfig)?;
        let context = kubeconfig.current_context.clone().unwrap_or_default();
        let mut config =
            Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
        // The way to loopback never leads through the user's proxy.
        config.proxy_url = None;
        let choice = Choice {
            config,
            context,
            route: Route::default(),
        };
        Ok(Self {
            origin: Origin::Sandbox,
            timeout: Some(SANDBOX_TIMEOUT),
            slots: Arc::new(Semaphore::new(CONCURRENT_SANDBOX_REQUESTS)),
            gzip: false,
            ..Self::open_to(choice, SANDBOX_TIMEOUT).await?
        })
    }
}

fn server_of(config: &Config) -> String {
    without_password(&config.cluster_url.to_string())
        .trim_end_matches('/')
        .to_owned()
}
