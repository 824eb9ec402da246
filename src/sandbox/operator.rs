//! The user's operator, as a command that runs against a sandbox.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::process::Command;
use tokio::sync::SetOnce;
use tokio::task::JoinHandle;

use super::group::Group;
use super::{Error, InAPod, Log, Sandbox, WebhookServer, failed_to, home};

/// The variables by which Kubernetes clients find a cluster, or credentials, without a kubeconfig.
const CLUSTER_VARIABLES: [&str; 4] = ["KUBERNETES_", "K8S_AUTH_", "HELM_KUBE", "KUBE_CONFIG_"];

/// A command that runs against a sandbox.
#[derive(Clone, Copy)]
pub(crate) struct Invocation<'a> {
    /// For the shell.
    pub(crate) line: &'a str,
    pub(crate) folder: &'a Path,
    /// They cannot take the place of those that lead to the sandbox.
    pub(crate) variables: &'a [(&'a str, &'a str)],
    /// That of a service account. With none, it is an administrator.
    pub(crate) token: Option<&'a str>,
    pub(crate) in_a_pod: Option<InAPod<'a>>,
}

/// It ends when dropped, with all that it has started.
pub(crate) struct Operator {
    command: Command,
    running: Option<Running>,
    exit: Arc<SetOnce<ExitStatus>>,
}

struct Running {
    group: Group,
    /// Ends once the shell has been waited for.
    shell: JoinHandle<()>,
    is_wanted: Arc<AtomicBool>,
}

impl Operator {
    /// It is not started yet.
    pub(crate) fn new(
        invocation: Invocation<'_>,
        sandbox: &Sandbox,
        log: &Log,
    ) -> Result<Self, Error> {
        let temporary = sandbox.operator_folder();
        fs::create_dir_all(&temporary).map_err(failed_to("make the operator's folder"))?;
        let (home, kubeconfig) = sandbox.new_home(invocation.token)?;
        let at_home =
            home::make(&home, &kubeconfig).map_err(failed_to("make the operator's home folder"))?;
        let mut command = match invocation.in_a_pod {
            Some(pod) => pod.command(invocation.line, &WebhookServer::folder(sandbox)),
            None => {
                let mut shell = Command::new("/bin/sh");
                shell.args(["-c", invocation.line]);
                shell
            }
        };
        for (name, _) in std::env::vars_os() {
            let spelt = name.to_string_lossy();
            if CLUSTER_VARIABLES.iter().any(|it| spelt.starts_with(it)) {
                command.env_remove(&name);
            }
        }
        // Not every client knows that the way to loopback never leads through a proxy.
        let direct = std::env::var_os("NO_PROXY").or_else(|| std::env::var_os("no_proxy"));
        let direct = Vec::from_iter(direct.into_iter().chain(["127.0.0.1".into()]))
            .join(&OsString::from(","));
        command
            .current_dir(invocation.folder)
            .envs(invocation.variables.iter().copied())
            .envs(at_home)
            .envs([("NO_PROXY", &direct), ("no_proxy", &direct)])
            .env("KUBECONFIG", kubeconfig)
            .env("TMPDIR", temporary)
            .stdin(Stdio::null())
            .stdout(log.writer()?)
            .stderr(log.writer()?);
        Ok(Self {
            command,
            running: None,
            exit: Arc::default(),
        })
    }

    pub(crate) fn start(&mut self) -> Result<(), Error> {
        let (group, mut child) =
            Group::start(&mut self.command).map_err(failed_to("start the operator"))?;
        let (exit, is_wanted) = (self.exit.clone(), Arc::new(AtomicBool::new(true)));
        let was_wanted = is_wanted.clone();
        let shell = tokio::spawn(async move {
            if let Ok(status) = child.wait().await
                && was_wanted.load(Ordering::SeqCst)
            {
                let _ = exit.set(status);
            }
        });
        self.running = Some(Running {
            group,
            shell,
            is_wanted,
        });
        Ok(())
    }

    /// Kills it, as the loss of its node would.
    pub(crate) async fn stop(&mut self) {
        if let Some(running) = self.running.take() {
            running.is_wanted.store(false, Ordering::SeqCst);
            let _ = tokio::join!(running.group.end(), running.shell);
        }
    }

    /// Ready once it has ended unasked.
    pub(crate) fn exit(&self) -> impl Future<Output = ExitStatus> + use<> {
        let exit = self.exit.clone();
        async move { *exit.wait().await }
    }

    /// Notes which processes it has now, and gives the CPU time that they have used.
    pub(crate) fn survey(&mut self) -> Duration {
        self.running
            .as_mut()
            .map(|it| it.group.survey())
            .unwrap_or_default()
    }
}
