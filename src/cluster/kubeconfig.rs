//! Finds the cluster and the user as kubectl does. No error ever leads to another cluster.

use std::path::PathBuf;

use kube::Config;
use kube::config::{AuthInfo, Cluster, Context, ExecAuthCluster, Kubeconfig, KubeconfigError};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use secrecy::ExposeSecret;

use super::options::{ConnectError, ConnectOptions};
use super::proxy;
use super::route::Route;
use crate::analysis::model::closest;

/// What the flags and the kubeconfig come to.
pub(super) struct Choice {
    pub(super) config: Config,
    /// The name of the context, or what stands for it.
    pub(super) context: String,
    pub(super) route: Route,
}

struct Files {
    merged: Kubeconfig,
    /// Those that were read, if the user named them.
    named: Vec<PathBuf>,
}

/// An empty value is none.
fn given(value: Option<String>) -> Option<String> {
    value.filter(|value| !value.is_empty())
}

impl ConnectOptions {
    /// `None` only when no kubeconfig was named and none is in its usual place.
    fn read(&self) -> Result<Option<Files>, ConnectError> {
        let from_environment = std::env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty());
        let (is_named, paths): (bool, Vec<PathBuf>) = match (&self.kubeconfig, from_environment) {
            (Some(path), _) => (true, vec![path.clone()]),
            (None, Some(paths)) => (true, std::env::split_paths(&paths).collect()),
            (None, None) => (
                false,
                Vec::from_iter(std::env::home_dir().map(|home| home.join(".kube/config"))),
            ),
        };
        let present: Vec<PathBuf> = paths
            .iter()
            .filter(|path| path.try_exists().unwrap_or(true))
            .cloned()
            .collect();
        let mut merged = Kubeconfig::default();
        for path in &present {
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
            let current_context = given(next.current_context.clone());
            merged = merged.merge(Kubeconfig {
                current_context,
                kind: None,
                api_version: None,
                ..next
            })?;
        }
        if !present.is_empty() {
            return Ok(Some(Files {
                merged,
                named: if is_named { present } else { Vec::new() },
            }));
        }
        let names_an_entry =
            self.context.is_some() || self.cluster.is_some() || self.user.is_some();
        let in_a_pod = std::env::var_os("KUBERNETES_SERVICE_HOST").is_some();
        if is_named || names_an_entry || !in_a_pod && self.server.is_none() {
            let paths: Vec<_> = paths
                .iter()
                .map(|path| path.display().to_string())
                .collect();
            return Err(ConnectError::NoKubeconfig(paths.join(" or ")));
        }
        Ok(None)
    }

    /// The names of all contexts.
    pub(crate) fn contexts(&self) -> Result<Vec<String>, ConnectError> {
        let contexts = self
            .read()?
            .into_iter()
            .flat_map(|files| files.merged.contexts);
        let names: Vec<String> = contexts.map(|context| context.name).collect();
        if names.is_empty() {
            Err(ConnectError::NoContext)
        } else {
            Ok(names)
        }
    }

    pub(super) fn choose(&self) -> Result<Choice, ConnectError> {
        let Files { merged, named } = match self.read()? {
            None if self.server.is_none() => return self.in_a_pod(),
            None => Files {
                merged: Kubeconfig::default(),
                named: Vec::new(),
            },
            Some(files) => files,
        };
        let name = self.context.clone().or(merged.current_context);
        let context = match &name {
            Some(name) => find("context", name, merged.contexts, |it| &it.name)?
                .context
                .unwrap_or_default(),
            None if self.server.is_some() || self.cluster.is_some() => Context::default(),
            None => return Err(ConnectError::NoContext),
        };
        let user = match self.user.clone().or(given(context.user)) {
            Some(user) => find("user", &user, merged.auth_infos, |it| &it.name)?.auth_info,
            None => None,
        };
        let cluster_name = self.cluster.as_ref().unwrap_or(&context.cluster);
        let cluster = match find("cluster", cluster_name, merged.clusters, |it| &it.name) {
            Err(_) if self.server.is_some() && self.cluster.is_none() => None,
            found => found?.cluster,
        };
        let config = self.configured(
            cluster.unwrap_or_default(),
            user.unwrap_or_default(),
            context.namespace,
        )?;
        Ok(Choice {
            config,
            route: Route::new(self, &named, name.as_deref()),
            context: name.unwrap_or_else(|| "(none)".to_owned()),
        })
    }

    fn in_a_pod(&self) -> Result<Choice, ConnectError> {
        let mut own = Config::incluster()?;
        own.auth_info.token_file.take_if(|_| self.token.is_some());
        let authority = own
            .root_cert_file
            .map(|path| path.to_string_lossy().into_owned());
        let spelt_out = Self {
            server: Some(own.cluster_url.to_string()),
            certificate_authority: self
                .certificate_authority
                .clone()
                .or(authority.filter(|_| !self.insecure_skip_tls_verify)),
            ..self.clone()
        };
        let route =
            Route::new(&spelt_out, &[], None).or_token_from(own.auth_info.token_file.clone());
        let mut config = spelt_out.configured(
            Cluster::default(),
            own.auth_info,
            Some(own.default_namespace),
        )?;
        // It is read again when the cluster's authority is rotated.
        config.root_cert_file = spelt_out.certificate_authority.map(PathBuf::from);
        Ok(Choice {
            config,
            route,
            context: "in-cluster".to_owned(),
        })
    }

    /// The library would make one too, but by its own reading of `NO_PROXY`, which fails on common values.
    fn configured(
        &self,
        cluster: Cluster,
        user: AuthInfo,
        namespace: Option<String>,
    ) -> Result<Config, ConnectError> {
        let (cluster, mut user) = (self.cluster_from(cluster)?, self.user_from(user)?);
        let loaded = ExecAuthCluster::try_from(&cluster)?;
        let server = cluster.server.ok_or(KubeconfigError::MissingClusterUrl)?;
        let mut config = Config::new(server.parse().map_err(KubeconfigError::ParseClusterUrl)?);
        let authorities = loaded.certificate_authority_data.as_deref().map(|pem| {
            CertificateDer::pem_slice_iter(pem)
                .map(|der| Ok(der?.to_vec()))
                .collect()
        });
        config.root_cert = authorities.transpose().map_err(ConnectError::Authority)?;
        config.accept_invalid_certs = cluster.insecure_skip_tls_verify == Some(true);
        config.disable_compression = cluster.disable_compression == Some(true);
        config.tls_server_name = cluster.tls_server_name;
        let proxy =
            given(cluster.proxy_url).or_else(|| proxy::from_environment(&config.cluster_url));
        config.proxy_url = proxy
            .map(|url| url.parse().map_err(|_| ConnectError::Proxy))
            .transpose()?;
        if let Some(namespace) = self.namespace.clone().or(given(namespace)) {
            config.default_namespace = namespace;
        }
        if let Some(plugin) = user
            .exec
            .as_mut()
            .filter(|plugin| plugin.provide_cluster_info)
        {
            plugin.cluster = Some(loaded);
        }
        // kubectl sends no credentials in the clear. To this machine they do no harm.
        if config.cluster_url.scheme_str() != Some("https")
            && !proxy::is_this_machine(&config.cluster_url)
        {
            (
                user.token,
                user.token_file,
                user.password,
                user.exec,
                user.auth_provider,
            ) = Default::default();
        }
        config.auth_info = user;
        Ok(config)
    }

    fn cluster_from(&self, mut cluster: Cluster) -> Result<Cluster, ConnectError> {
        for value in [
            &mut cluster.certificate_authority,
            &mut cluster.certificate_authority_data,
            &mut cluster.tls_server_name,
        ] {
            *value = given(value.take());
        }
        if self.server.is_some() || self.tls_server_name.is_some() {
            cluster.tls_server_name.clone_from(&self.tls_server_name);
        }
        if self.insecure_skip_tls_verify || self.certificate_authority.is_some() {
            cluster.insecure_skip_tls_verify = Some(self.insecure_skip_tls_verify);
            cluster
                .certificate_authority
                .clone_from(&self.certificate_authority);
            cluster.certificate_authority_data = None;
        }
        let has_authority =
            cluster.certificate_authority.is_some() || cluster.certificate_authority_data.is_some();
        if has_authority && cluster.insecure_skip_tls_verify == Some(true) {
            return Err(ConnectError::InsecureWithAuthority);
        }

        let server = self.server.clone().or(given(cluster.server.take()));
        cluster.server = server.map(|url| {
            if url.contains("://") {
                url
            } else {
                format!("http://{url}")
            }
        });
        Ok(cluster)
    }

    fn user_from(&self, mut user: AuthInfo) -> Result<AuthInfo, ConnectError> {
        for (value, flag) in [
            (&mut user.impersonate, &self.impersonate),
            (&mut user.impersonate_uid, &self.impersonate_uid),
            (&mut user.client_certificate, &self.client_certificate),
            (&mut user.client_key, &self.client_key),
            (&mut user.client_certificate_data, &None),
            (&mut user.token_file, &None),
        ] {
            *value = flag.clone().or(given(value.take()));
        }
        if self.client_certificate.is_some() || self.client_key.is_some() {
            (user.client_certificate_data, user.client_key_data) = (None, None);
        }
        if !self.impersonate_groups.is_empty() {
            user.impersonate_groups = Some(self.impersonate_groups.clone());
        }
        let has_groups = user
            .impersonate_groups
            .as_ref()
            .is_some_and(|groups| !groups.is_empty());
        if user.impersonate.is_none() && (has_groups || user.impersonate_uid.is_some()) {
            return Err(ConnectError::NobodyToImpersonate);
        }
        if let Some(token) = &self.token {
            (user.token, user.password, user.auth_provider) =
                (Some(token.clone().into()), None, None);
        }
        // kubectl prefers a token file to any token, and the library would prefer the token.
        user.token = user
            .token
            .filter(|token| user.token_file.is_none() && !token.expose_secret().is_empty());
        let has_certificate =
            user.client_certificate.is_some() || user.client_certificate_data.is_some();
        if user.token.is_some() || user.token_file.is_some() || has_certificate {
            user.exec = None;
        }
        Ok(user)
    }
}

fn find<T>(
    what: &'static str,
    name: &str,
    mut entries: Vec<T>,
    name_of: impl Fn(&T) -> &String,
) -> Result<T, ConnectError> {
    if let Some(index) = entries.iter().position(|entry| name_of(entry) == name) {
        return Ok(entries.swap_remove(index));
    }
    let near = closest(name, entries.iter().map(|entry| name_of(entry).as_str()));
    let hint = near
        .map(|near| format!("; did you mean {near:?}?"))
        .unwrap_or_default();
    Err(ConnectError::Unknown {
        what,
        name: name.to_owned(),
        hint,
    })
}
