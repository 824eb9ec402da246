//! kubectl's flags for reaching a cluster.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use super::duration;
use crate::analysis::model::Selector;
use crate::cluster::ConnectOptions;

/// kubectl's connection flags, but for `--context`, which `scan` may repeat.
#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct Access {
    /// The kubeconfig file [default: KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<OsString>,
    /// The namespace [default: the context's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The kubeconfig's cluster to use
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// The kubeconfig's user to use
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// The address of the API server
    #[arg(short, long, value_name = "URL")]
    server: Option<String>,
    /// A bearer token to use in place of the kubeconfig's
    #[arg(long)]
    token: Option<String>,
    /// The certificate of the server's authority
    #[arg(long, value_name = "FILE")]
    certificate_authority: Option<String>,
    /// The name that the server's certificate must have, if not that of its address
    #[arg(long, value_name = "NAME")]
    tls_server_name: Option<String>,
    /// A client certificate to use in place of the kubeconfig's
    #[arg(long, value_name = "FILE")]
    client_certificate: Option<String>,
    /// The key of that certificate
    #[arg(long, value_name = "FILE")]
    client_key: Option<String>,
    /// Do not verify the server's certificate
    #[arg(long, num_args = 0..=1, require_equals = true, default_value_t = false, default_missing_value = "true", hide_default_value = true, hide_possible_values = true, value_name = "BOOL")]
    insecure_skip_tls_verify: bool,
    /// The user or service account to impersonate
    #[arg(long = "as", value_name = "USER")]
    impersonate: Option<String>,
    /// A group to impersonate (repeatable)
    #[arg(long, value_name = "GROUP")]
    as_group: Vec<String>,
    /// The UID to impersonate
    #[arg(long, value_name = "UID")]
    as_uid: Option<String>,
    /// How long to wait for one request, such as 5s; 0 is no limit [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    request_timeout: Option<Duration>,
}

impl Access {
    pub(crate) fn options(&self, context: Option<&str>) -> ConnectOptions {
        // As in kubectl, an empty value is none.
        let given = |value: &Option<String>| value.clone().filter(|value| !value.is_empty());
        ConnectOptions {
            kubeconfig: self
                .kubeconfig
                .clone()
                .filter(|path| !path.is_empty())
                .map(PathBuf::from),
            context: given(&context.map(str::to_owned)),
            cluster: given(&self.cluster),
            user: given(&self.user),
            namespace: given(&self.namespace),
            server: given(&self.server),
            token: given(&self.token),
            certificate_authority: given(&self.certificate_authority),
            tls_server_name: given(&self.tls_server_name),
            client_certificate: given(&self.client_certificate),
            client_key: given(&self.client_key),
            insecure_skip_tls_verify: self.insecure_skip_tls_verify,
            impersonate: given(&self.impersonate),
            impersonate_groups: self.as_group.clone(),
            impersonate_uid: given(&self.as_uid),
            request_timeout: self.request_timeout,
        }
    }
}

/// kubectl's connection flags, for one cluster.
#[derive(clap::Args, Debug)]
pub(crate) struct OneCluster {
    #[command(flatten)]
    access: Access,
    /// The kubeconfig's context to use
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    context: Option<String>,
}

impl OneCluster {
    pub(crate) fn options(&self) -> ConnectOptions {
        self.access.options(self.context.as_deref())
    }
}

/// A duration as Go writes it, or a bare number of seconds.
pub(crate) fn selector(text: &str) -> Result<Selector, String> {
    Selector::parse(text).map_err(|error| format!("the selector {error}"))
}
