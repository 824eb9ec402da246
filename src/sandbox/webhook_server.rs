//! The place on loopback where an operator serves its webhooks.

use std::fs;
use std::net::Ipv4Addr;

use k8s_openapi::ByteString;
use serde_json::{Value, json};
use tokio::net::TcpStream;

use super::credentials::Identity;
use super::{Error, Sandbox, failed_to};

/// Where controller-runtime looks for them, under `TMPDIR`.
const CERTIFICATES: &str = "k8s-webhook-server/serving-certs";

pub(crate) struct WebhookServer {
    pub(crate) port: u16,
    authority: String,
}

impl WebhookServer {
    /// Writes its certificate.
    pub(crate) fn prepare(sandbox: &Sandbox, port: u16) -> Result<Self, Error> {
        let identity = Identity::new(&["127.0.0.1", "localhost"])?;
        let (folder, authority) = (
            sandbox.operator_folder().join(CERTIFICATES),
            identity.authority.pem(),
        );
        let write = || {
            fs::create_dir_all(&folder)?;
            fs::write(folder.join("ca.crt"), &authority)?;
            fs::write(folder.join("tls.crt"), identity.certificate.pem())?;
            fs::write(folder.join("tls.key"), identity.key.serialize_pem())
        };
        write().map_err(failed_to("write the webhooks' certificate"))?;
        Ok(Self { port, authority })
    }

    /// A webhook's `clientConfig`.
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
