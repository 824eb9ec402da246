//! Finds the cluster as kubectl does. No error ever leads to another cluster.

use std::error::Error;
use std::io::IsTerminal;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::{Client, Config};
use tokio::sync::Semaphore;

use crate::analysis::model::{Origin, closest};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// Long enough for a person to sign in through a credential plugin.
const SIGN_IN_TIMEOUT: Duration = Duration::from_secs(300);
pub(super) const CONCURRENT_REQUESTS: usize = 8;

/// A sandbox's API server itself gives up on a request after 60 s.
const SANDBOX_TIMEOUT: Duration = Duration::from_secs(90);
/// Nobody else uses a sandbox, and most requests to one wait on a new CRD.
const CONCURRENT_SANDBOX_REQUESTS: usize = 256;

/// kubectl's connection flags.
#[derive(Clone, Debug, Default)]
pub(crate) struct ConnectOptions {
    pub(crate) kubeconfig: Option<PathBuf>,
    pub(crate) context: Option<String>,
    pub(crate) cluster: Option<String>,
    pub(crate) user: Option<String>,
    pub(crate) namespace: Option<String>,
    pub(crate) server: Option<String>,
    pub(crate) token: Option<String>,
    pub(crate) certificate_authority: Option<PathBuf>,
    pub(crate) insecure_skip_tls_verify: bool,
    pub(crate) impersonate: Option<String>,
    pub(crate) impersonate_groups: Vec<String>,
    /// Zero means no limit.
    pub(crate) request_timeout: Option<Duration>,
}

/// The one way to an API server, be it the user's or a sandbox's.
#[derive(Clone)]
pub(crate) struct Connection {
    pub(super) client: Client,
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

#[derive(Debug, thiserror::Error)]
pub(crate) enum ConnectError {
    #[error("no kubeconfig at {0}; name one with --kubeconfig or KUBECONFIG")]
    NoKubeconfig(String),
    #[error("cannot read the kubeconfig {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: String },
    #[error("the kubeconfig has no current context; name one with --context")]
    NoContext,
    #[error("the kubeconfig has no {what} {name:?}{hint}")]
    Unknown {
        what: &'static str,
        name: String,
        hint: String,
    },
    #[error("cannot use the kubeconfig: {0}")]
    Unusable(#[from] KubeconfigError),
    #[error("cannot use the pod's service account: {0}")]
    InCluster(#[from] kube::config::InClusterError),
    #[error("cannot get credentials for {server}: {cause}")]
    Credentials { server: String, cause: String },
}

/// An error and its causes on one line, without the repeats that wrapping brings.
pub(crate) fn describe(error: &(dyn Error + 'static)) -> String {
    let mut text = String::new();
    for cause in
        std::iter::successors(Some(error), |error| (*error).source()).map(ToString::to_string)
    {
        if !text.contains(&cause) {
            text += if text.is_empty() { "" } else { ": " };
            text += &cause;
        }
    }
    text.replace("ServiceError: ", "")
        .replace("client error (Connect): ", "")
}

impl ConnectOptions {
    /// The merged kubeconfig. `None` only when none was named and none is in its usual place.
    fn read(&self) -> Result<Option<Kubeconfig>, ConnectError> {
        let from_environment = std::env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty());
        let (named, paths): (bool, Vec<PathBuf>) = match (&self.kubeconfig, from_environment) {
            (Some(path), _) => (true, vec![path.clone()]),
            (None, Some(paths)) => (true, std::env::split_paths(&paths).collect()),
            (None, None) => (
                false,
                std::env::home_dir()
                    .map(|home| home.join(".kube/config"))
                    .into_iter()
                    .collect(),
            ),
        };
        let mut merged: Option<Kubeconfig> = None;
        for path in paths
            .iter()
            .filter(|path| path.try_exists().unwrap_or(true))
        {
            let next = Kubeconfig::read_from(path).map_err(|error| {
                // The later lines of a parse error quote the file, which holds secrets.
                let cause = error
                    .to_string()
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .to_owned();
                ConnectError::Unreadable {
                    path: path.clone(),
                    cause,
                }
            })?;
            merged = Some(merged.unwrap_or_default().merge(next)?);
        }
        let names_an_entry =
            self.context.is_some() || self.cluster.is_some() || self.user.is_some();
        let in_a_pod = std::env::var_os("KUBERNETES_SERVICE_HOST").is_some();
        if merged.is_none() && (named || names_an_entry || !in_a_pod && self.server.is_none()) {
            let paths: Vec<_> = paths
                .iter()
                .map(|path| path.display().to_string())
                .collect();
            return Err(ConnectError::NoKubeconfig(paths.join(" or ")));
        }
        Ok(merged)
    }

    /// The names of all contexts.
    pub(crate) fn contexts(&self) -> Result<Vec<String>, ConnectError> {
        let contexts = self
            .read()?
            .map(|kubeconfig| kubeconfig.contexts)
            .unwrap_or_default();
        let names: Vec<String> = contexts.into_iter().map(|context| context.name).collect();
        if names.is_empty() {
            Err(ConnectError::NoContext)
        } else {
            Ok(names)
        }
    }

    async fn config(&self) -> Result<(String, Config), ConnectError> {
        let mut kubeconfig = match self.read()? {
            None if self.server.is_none() => {
                return Ok(("in-cluster".to_owned(), Config::incluster()?));
            }
            kubeconfig => kubeconfig.unwrap_or_default(),
        };
        let current = self
            .context
            .clone()
            .or(kubeconfig.current_context.clone())
            .filter(|name| !name.is_empty());
        let name = match (current, &self.server) {
            (Some(name), _) => name,
            (None, None) => return Err(ConnectError::NoContext),
            (None, Some(server)) => {
                let context = kube::config::Context {
                    cluster: server.clone(),
                    ..Default::default()
                };
                kubeconfig.contexts.push(kube::config::NamedContext {
                    name: server.clone(),
                    context: Some(context),
                    ..Default::default()
                });
                kubeconfig.clusters.push(kube::config::NamedCluster {
                    name: server.clone(),
                    cluster: Some(Default::default()),
                    ..Default::default()
                });
                server.clone()
            }
        };
        let context = find("context", &name, &mut kubeconfig.contexts, |entry| {
            &entry.name
        })?
        .context
        .clone()
        .unwrap_or_default();
        if let Some(user) = self
            .user
            .as_ref()
            .or(context.user.as_ref())
            .filter(|user| !user.is_empty())
        {
            find("user", user, &mut kubeconfig.auth_infos, |entry| {
                &entry.name
            })?;
        }
        let cluster = self.cluster.as_ref().unwrap_or(&context.cluster);
        let cluster = find("cluster", cluster, &mut kubeconfig.clusters, |entry| {
            &entry.name
        })?
        .cluster
        .get_or_insert_default();
        cluster.server = self.server.clone().or(cluster.server.take());
        if let Some(file) = &self.certificate_authority {
            (
                cluster.certificate_authority,
                cluster.certificate_authority_data,
            ) = (Some(file.to_string_lossy().into()), None);
        }
        let has_own_proxy = cluster
            .proxy_url
            .as_ref()
            .is_some_and(|url| !url.is_empty());
        let options = KubeConfigOptions {
            context: Some(name.clone()),
            cluster: self.cluster.clone(),
            user: self.user.clone(),
        };
        let mut config = Config::from_custom_kubeconfig(kubeconfig, &options).await?;
        // As in kubectl, HTTPS_PROXY does not apply to this machine.
        let host = config
            .cluster_url
            .host()
            .unwrap_or_default()
            .trim_matches(['[', ']']);
        if !has_own_proxy
            && (host == "localhost"
                || host
                    .parse::<IpAddr>()
                    .is_ok_and(|address| address.is_loopback()))
        {
            config.proxy_url = None;
        }
        Ok((name, config))
    }

    pub(crate) async fn connect(&self) -> Result<Connection, ConnectError> {
        let (context, mut config) = self.config().await?;
        if let Some(token) = &self.token {
            config.auth_info = kube::config::AuthInfo {
                token: Some(token.clone().into()),
                ..Default::default()
            };
        }
        if self.impersonate.is_some() {
            config.auth_info.impersonate.clone_from(&self.impersonate);
            config.auth_info.impersonate_groups = Some(self.impersonate_groups.clone());
        }
        config.accept_invalid_certs |= self.insecure_skip_tls_verify;
        // The library would retry writes too, and for many minutes.
        config.default_retry = false;
        let timeout = Some(self.request_timeout.unwrap_or(DEFAULT_TIMEOUT))
            .filter(|timeout| !timeout.is_zero());
        let interactive = self.request_timeout.is_none() && std::io::stdin().is_terminal();
        let patience = timeout.filter(|_| !interactive).unwrap_or(SIGN_IN_TIMEOUT);
        let server = server_of(&config);
        let namespace = self
            .namespace
            .clone()
            .filter(|name| !name.is_empty())
            .unwrap_or(config.default_namespace.clone());
        let gzip = !config.disable_compression;
        // Making a client runs the credential plugin, and blocks until it ends.
        let client = match tokio::time::timeout(
            patience,
            tokio::task::spawn_blocking(|| Client::try_from(config)),
        )
        .await
        {
            Ok(Ok(made)) => made.map_err(|error| describe(&error)),
            Ok(Err(error)) => Err(describe(&error)),
            Err(_) => Err(format!(
                "the credential plugin gave no answer within {patience:?}"
            )),
        };
        let client = client.map_err(|cause| ConnectError::Credentials {
            server: server.clone(),
            cause,
        })?;
        Ok(Connection {
            client,
            origin: Origin::Cluster,
            context,
            server,
            namespace,
            timeout,
            gzip,
            slots: Arc::new(Semaphore::new(CONCURRENT_REQUESTS)),
        })
    }
}

impl Connection {
    /// Through a sandbox's own kubeconfig, with nothing of the user's settings.
    pub(crate) async fn to_sandbox(kubeconfig: &Path) -> Result<Self, ConnectError> {
        let kubeconfig = Kubeconfig::read_from(kubeconfig)?;
        let context = kubeconfig.current_context.clone().unwrap_or_default();
        let mut config =
            Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
        // The way to loopback never leads through the user's proxy.
        config.proxy_url = None;
        config.default_retry = false;
        let (server, namespace) = (server_of(&config), config.default_namespace.clone());
        let client = Client::try_from(config).map_err(|error| ConnectError::Credentials {
            server: server.clone(),
            cause: describe(&error),
        })?;
        Ok(Self {
            client,
            origin: Origin::Sandbox,
            context,
            server,
            namespace,
            timeout: Some(SANDBOX_TIMEOUT),
            gzip: false,
            slots: Arc::new(Semaphore::new(CONCURRENT_SANDBOX_REQUESTS)),
        })
    }
}

fn server_of(config: &Config) -> String {
    config
        .cluster_url
        .to_string()
        .trim_end_matches('/')
        .to_owned()
}

fn find<'e, T>(
    what: &'static str,
    name: &str,
    entries: &'e mut [T],
    name_of: impl Fn(&T) -> &String,
) -> Result<&'e mut T, ConnectError> {
    let near = closest(name, entries.iter().map(|entry| name_of(entry).as_str()));
    let hint = near
        .map(|near| format!("; did you mean {near:?}?"))
        .unwrap_or_default();
    entries
        .iter_mut()
        .find(|entry| name_of(entry) == name)
        .ok_or(ConnectError::Unknown {
            what,
            name: name.to_owned(),
            hint,
        })
}
