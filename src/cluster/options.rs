//! kubectl's connection flags, and why they may lead nowhere.

use std::path::PathBuf;
use std::time::Duration;

use kube::config::KubeconfigError;

#[derive(Clone, Debug, Default)]
pub(crate) struct ConnectOptions {
    pub(crate) kubeconfig: Option<PathBuf>,
    pub(crate) context: Option<String>,
    pub(crate) cluster: Option<String>,
    pub(crate) user: Option<String>,
    pub(crate) namespace: Option<String>,
    pub(crate) server: Option<String>,
    pub(crate) token: Option<String>,
    pub(crate) certificate_authority: Option<String>,
    pub(crate) tls_server_name: Option<String>,
    pub(crate) client_certificate: Option<String>,
    pub(crate) client_key: Option<String>,
    pub(crate) insecure_skip_tls_verify: bool,
    pub(crate) impersonate: Option<String>,
    pub(crate) impersonate_groups: Vec<String>,
    pub(crate) impersonate_uid: Option<String>,
    /// Zero means no limit.
    pub(crate) request_timeout: Option<Duration>,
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
    #[error("the cluster has both a certificate authority and insecure-skip-tls-verify; give one")]
    InsecureWithAuthority,
    #[error("a group or a UID to impersonate needs a user too; name one with --as")]
    NobodyToImpersonate,
    #[error("the certificate authority is not in PEM form: {0}")]
    Authority(rustls::pki_types::pem::Error),
    /// The address is left out, since a password in one that does not parse cannot be found.
    #[error(
        "the address of the proxy, in the kubeconfig's proxy-url or in HTTPS_PROXY, is no http, https or socks5 URL"
    )]
    Proxy,
    #[error(
        "--token with several contexts would send one cluster's token to all the others; scan them one by one"
    )]
    TokenForSeveral,
    #[error(
        "--{0} with several contexts would send the credentials of each to one server; scan them one by one"
    )]
    ServerForSeveral(&'static str),
}

impl ConnectOptions {
    /// Fails unless they can hold for several contexts at once.
    pub(crate) fn may_serve_several(&self) -> Result<(), ConnectError> {
        match self {
            Self { token: Some(_), .. } => Err(ConnectError::TokenForSeveral),
            Self {
                server: Some(_), ..
            } => Err(ConnectError::ServerForSeveral("server")),
            Self {
                cluster: Some(_), ..
            } => Err(ConnectError::ServerForSeveral("cluster")),
            _ => Ok(()),
        }
    }
}
