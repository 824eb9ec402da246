//! What a supervisor and its parent say to each other: one line of JSON each way.

use std::path::PathBuf;

use k8s_openapi::ByteString;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// The supervisor's first line, once the API server is ready.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Access {
    pub(super) folder: PathBuf,
    pub(super) kubeconfig: PathBuf,
    /// With the same rights, for a user whose requests are recorded.
    pub(super) operator_token: String,
    pub(super) server: String,
    /// PEM.
    pub(super) authority: String,
    pub(super) token: String,
}

impl Access {
    pub(super) fn kubeconfig_with(&self, user: &str, token: &str) -> String {
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "clusters": [{"name": "sandbox", "cluster": {
                "server": self.server,
                "certificate-authority-data": ByteString(self.authority.clone().into_bytes()),
            }}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": user}}],
        });
        format!("{kubeconfig:#}\n")
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Request {
    /// Starts the controller manager with these controllers, in place of any that runs.
    StartControllers {
        names: Vec<String>,
        /// How often each HPA is synced.
        hpa_seconds: u32,
    },
    /// Starts the quota controller in a process of its own.
    StartQuotaController,
    /// Starts kube-scheduler, in place of any that runs.
    StartScheduler,
    StopApiServer,
    /// Starts it again, with the same port, certificates and data.
    StartApiServer,
    /// Fails if a server has ended unasked.
    Check,
}

pub(super) type Reply<T> = Result<T, String>;
