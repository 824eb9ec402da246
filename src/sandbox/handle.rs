//! The parent's side of a sandbox.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};

use super::audit::OPERATOR;
use super::protocol::{Access, Reply, Request};
use super::{Binaries, Error, failed_to};
use crate::cluster::Connection;
use crate::cluster::wait::{self, Look};
use crate::os;

/// The controllers that turn an operator's children into pods, clean up after it, and autoscale.
pub(crate) const CONTROLLERS: [&str; 12] = [
    "horizontalpodautoscaling",
    "disruption",
    "deployment",
    "replicaset",
    "statefulset",
    "daemonset",
    "job",
    "garbagecollector",
    "namespace",
    "serviceaccount",
    "pvc-protection",
    "clusterrole-aggregation",
];

/// A running etcd and API server. They and their folder are gone once this is dropped.
pub(crate) struct Sandbox {
    connection: Connection,
    access: Access,
    supervisor: Supervisor,
}

impl Sandbox {
    /// Starts one whose folder is under `parent`. No controller runs yet.
    pub(crate) async fn start(binaries: &Binaries, parent: &Path) -> Result<Self, Error> {
        Self::start_with_webhooks(binaries, parent, None).await
    }

    /// The same, with a [`WebhookServer`](super::WebhookServer) on this port.
    pub(crate) async fn start_with_webhooks(
        binaries: &Binaries,
        parent: &Path,
        port: Option<u16>,
    ) -> Result<Self, Error> {
        // A download belongs here, in the foreground, where its progress can be drawn.
        binaries.servers().await?;
        let mut supervisor =
            Supervisor::spawn(binaries, parent, port).map_err(failed_to("start the sandbox"))?;
        let access: Access = supervisor.reply().await?;
        supervisor.folder = Some(access.folder.clone());
        Ok(Self {
            connection: Connection::to_sandbox(&access.kubeconfig).await?,
            access,
            supervisor,
        })
    }

    pub(crate) fn connection(&self) -> &Connection {
        &self.connection
    }

    pub(crate) fn kubeconfig(&self) -> &Path {
        &self.access.kubeconfig
    }

    /// An operator's `TMPDIR`.
    pub(super) fn operator_folder(&self) -> PathBuf {
        self.access.folder.join("tmp")
    }

    /// An empty `HOME` for a command, and a kubeconfig with `token`, or else with an
    /// administrator's whose requests are recorded.
    pub(super) fn new_home(&self, token: Option<&str>) -> Result<(PathBuf, PathBuf), Error> {
        let token = token.unwrap_or(&self.access.operator_token);
        let write = || {
            let folder = tempfile::tempdir_in(&self.access.folder)?.keep();
            let (home, kubeconfig) = (folder.join("home"), folder.join("kubeconfig"));
            std::fs::write(&kubeconfig, self.access.kubeconfig_with(OPERATOR, token))?;
            Ok((home, kubeconfig))
        };
        write().map_err(failed_to("write the operator's kubeconfig"))
    }

    /// A private folder that goes with the sandbox.
    pub(crate) fn folder(&self) -> &Path {
        &self.access.folder
    }

    /// Install CRDs first: a running HPA controller takes 30 s to learn of a new one.
    pub(crate) async fn start_controllers(&mut self, names: &[&str]) -> Result<(), Error> {
        let names = names.iter().map(|&name| name.to_owned()).collect();
        self.supervisor
            .ask(&Request::StartControllers {
                names,
                hpa_seconds: 1,
            })
            .await
    }

    pub(crate) async fn start_quota_controller(&mut self) -> Result<(), Error> {
        self.supervisor.ask(&Request::StartQuotaController).await
    }

    pub(crate) async fn start_scheduler(&mut self) -> Result<(), Error> {
        self.supervisor.ask(&Request::StartScheduler).await
    }

    /// Fails, with the end of its log, if a server has ended.
    pub(crate) async fn check_running(&mut self) -> Result<(), Error> {
        self.supervisor.ask(&Request::Check).await
    }

    /// Ends only once a server has ended. Ask nothing more of the sandbox after dropping it.
    pub(crate) async fn keep_checking(&mut self) -> Result<(), Error> {
        let look = async || self.check_running().await.map(Look::<()>::NotYet);
        wait::until(Duration::MAX, look).await.map(drop)
    }
}

struct Supervisor {
    child: Child,
    requests: Option<ChildStdin>,
    replies: BufReader<ChildStdout>,
    folder: Option<PathBuf>,
}

impl Supervisor {
    fn spawn(binaries: &Binaries, parent: &Path, webhook_port: Option<u16>) -> io::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        // Out of the parent's group, it lives to clean up after a kill of that whole group.
        let mut child = os::in_its_own_group(&mut command)
            .args(["sandbox", "serve", "--under"])
            .arg(std::path::absolute(parent)?)
            .args(webhook_port.map(|port| format!("--webhook-port={port}")))
            .args(binaries.flags())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let (Some(requests), Some(replies)) = (child.stdin.take(), child.stdout.take()) else {
            return Err(io::Error::other("it has no pipes"));
        };
        Ok(Self {
            child,
            requests: Some(ChildStdin::from_std(requests)?),
            replies: BufReader::new(ChildStdout::from_std(replies)?),
            folder: None,
        })
    }

    async fn ask(&mut self, request: &Request) -> Result<(), Error> {
        let line = serde_json::json!(request).to_string() + "\n";
        if let Some(requests) = &mut self.requests {
            let sent = requests.write_all(line.as_bytes()).await;
            sent.map_err(failed_to("reach the sandbox's supervisor"))?;
        }
        self.reply().await
    }

    async fn reply<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        let mut line = String::new();
        let read = self.replies.read_line(&mut line).await;
        read.map_err(failed_to("hear from the sandbox's supervisor"))?;
        serde_json::from_str::<Reply<T>>(&line)
            .unwrap_or_else(|_| Err("the sandbox's supervisor has ended".to_owned()))
            .map_err(Error::Supervisor)
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.requests = None;
        let ended_well = self.child.wait().is_ok_and(|status| status.success());
        if let (false, Some(folder)) = (ended_well, &self.folder) {
            // It was killed, and its servers with it. The next sandbox sweeps what stays.
            let _ = std::fs::remove_dir_all(folder);
        }
    }
}
