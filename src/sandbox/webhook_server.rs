//! The place on loopback where an operator serves its webhooks.

use std::collections::BTreeMap;
use std::fs;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use k8s_openapi::ByteString;
use serde_json::{Value, json};
use tokio::net::TcpStream;

use super::credentials::Identity;
use super::gateway::WEBHOOK_HOST;
use super::{Error, Sandbox, failed_to};

/// Where controller-runtime looks for them, under `TMPDIR`.
const CERTIFICATES: &str = "k8s-webhook-server/serving-certs";

pub(crate) struct WebhookServer {
    pub(crate) port: u16,
    authority: String,
}

impl WebhookServer {
    /// Writes its certificate, which is also good for the host names of `services`.
    pub(crate) fn prepare(
        sandbox: &Sandbox,
        port: u16,
        services: &[String],
    ) -> Result<Self, Error> {
        let hosts = services.iter().map(String::as_str);
        let identity = Identity::new(&Vec::from_iter(hosts.chain(["127.0.0.1", "localhost"])))?;
        let (folder, authority) = (Self::folder(sandbox), identity.authority.pem());
        let write = || {
            fs::create_dir_all(&folder)?;
            fs::write(folder.join("ca.crt"), &authority)?;
            fs::write(folder.join("tls.crt"), identity.certificate.pem())?;
            fs::write(folder.join("tls.key"), identity.key.serialize_pem())
        };
        write().map_err(failed_to("write the webhooks' certificate"))?;
        Ok(Self { port, authority })
    }

    /// That of its certificate.
    pub(crate) fn folder(sandbox: &Sandbox) -> PathBuf {
        sandbox.operator_folder().join(CERTIFICATES)
    }

    /// With the `data` of a Secret, whose keys the API server allows only as plain names of files.
    /// Each file appears whole, and a certificate after its key.
    pub(crate) fn replace_certificate(
        folder: &Path,
        files: &BTreeMap<String, ByteString>,
    ) -> Result<(), Error> {
        let mut files = Vec::from_iter(files);
        files.sort_by_key(|(name, _)| name.ends_with(".crt"));
        let new = folder.join("..new");
        let written = files.into_iter().try_for_each(|(name, ByteString(bytes))| {
            fs::write(&new, bytes)?;
            fs::rename(&new, folder.join(name))
        });
        written.map_err(failed_to("mount the operator's own certificate"))
    }

    /// The `clientConfig` of a webhook behind a Service, which has to be [`Self::service`]. Under
    /// its own name, a certificate that the operator makes for itself is good too.
    pub(crate) fn client_config_through(&self, service: &Value) -> Value {
        json!({"service": service, "caBundle": ByteString(self.authority.clone().into_bytes())})
    }

    pub(crate) fn service(name: &str) -> Value {
        let spec = json!({"type": "ExternalName", "externalName": WEBHOOK_HOST});
        json!({"metadata": {"name": name}, "spec": spec})
    }

    /// The `clientConfig` of a webhook at a URL.
    pub(crate) fn client_config(&self, path: &str) -> Value {
        json!({
            "url": format!("https://127.0.0.1:{}/{}", self.port, path.trim_start_matches('/')),
            "caBundle": ByteString(self.authority.clone().into_bytes()),
        })
    }

    pub(crate) async fn is_listening(&self) -> bool {
        TcpStream::connect((Ipv4Addr::LOCALHOST, self.port))
            .await
            .is_ok()
    }
}
