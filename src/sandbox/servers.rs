//! The servers: their flags, ports and files.

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::audit::{self, AUDIT_LOG, OPERATOR};
use super::binaries::{CONTROLLER_MANAGER, SCHEDULER, Servers};
use super::credentials::{self, Identity};
use super::folder::Folder;
use super::gateway::Gateway;
use super::process::Process;
use super::protocol::Access;
use super::{Error, failed_to};
use crate::cluster::Connection;
use crate::cluster::wait::{self, Look};

/// An idle machine needs a few seconds.
const START_DEADLINE: Duration = Duration::from_secs(240);

/// Another program may take a port between our look at it and the server's bind.
const PORT_ATTEMPTS: usize = 4;

/// Fields drop in order, so the servers end before their folder goes.
pub(super) struct ControlPlane {
    scheduler: Option<Process>,
    controller_manager: Option<Process>,
    quota_controller: Option<Process>,
    api_server: Option<Process>,
    etcd: Process,
    /// With its configuration.
    gateway: Option<(Gateway, PathBuf)>,
    folder: Folder,
    programs: Servers,
    ports: Ports,
    pub(super) access: Access,
}

#[derive(Clone, Copy)]
struct Ports {
    etcd: u16,
    peer: u16,
    api: u16,
}

impl ControlPlane {
    /// Starts etcd and the API server, and waits until they serve.
    pub(super) async fn start(
        programs: Servers,
        parent: &Path,
        webhook_port: Option<u16>,
    ) -> Result<Self, Error> {
        let mut attempt = 1;
        loop {
            let mut plane = Self::with_etcd(programs.clone(), parent)?;
            let open = |port| Gateway::open(plane.folder.path(), port);
            plane.gateway = webhook_port.map(open).transpose()?;
            match plane.start_api_server().await {
                Err(Error::Server { log, .. })
                    if log.contains("address already in use") && attempt < PORT_ATTEMPTS =>
                {
                    attempt += 1;
                }
                outcome => return outcome.map(|()| plane),
            }
        }
    }

    fn with_etcd(programs: Servers, parent: &Path) -> Result<Self, Error> {
        let folder = Folder::create(parent)?;
        let ports = Ports::free()?;
        let access = write_credentials(&folder, ports.api)?;
        let client = format!("https://127.0.0.1:{}", ports.etcd);
        let peer = format!("https://127.0.0.1:{}", ports.peer);
        // etcd wants a certificate of its clients, or any local user could go round the token.
        let flags = words(&format!(
            "--data-dir=etcd --unsafe-no-fsync --logger=zap --log-level=warn
             --listen-client-urls={client} --advertise-client-urls={client}
             --listen-peer-urls={peer} --initial-advertise-peer-urls={peer}
             --initial-cluster=default={peer}
             --cert-file=tls.crt --key-file=tls.key --trusted-ca-file=ca.crt --client-cert-auth
             --peer-cert-file=tls.crt --peer-key-file=tls.key --peer-trusted-ca-file=ca.crt
             --peer-client-cert-auth"
        ));
        Ok(Self {
            scheduler: None,
            controller_manager: None,
            quota_controller: None,
            api_server: None,
            etcd: Process::start("etcd", &programs.etcd, &flags, folder.path())?,
            gateway: None,
            folder,
            programs,
            ports,
            access,
        })
    }

    pub(super) async fn start_api_server(&mut self) -> Result<(), Error> {
        self.stop_api_server();
        let Ports { etcd, api, .. } = self.ports;
        // Sandboxes share loopback, and a call on a Service should reach that of its own.
        let services = format!("127.1.{}.0/24", api % 256);
        // The admission of service accounts would refuse every pod whose account is not in the input.
        let mut flags = words(&format!(
            "--etcd-servers=https://127.0.0.1:{etcd}
             --etcd-cafile=ca.crt --etcd-certfile=tls.crt --etcd-keyfile=tls.key
             --tls-cert-file=tls.crt --tls-private-key-file=tls.key --cert-dir=certs
             --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={api}
             --endpoint-reconciler-type=none --service-cluster-ip-range={services}
             --token-auth-file=tokens.csv --authorization-mode=RBAC
             --disable-admission-plugins=ServiceAccount
             --audit-policy-file=audit.json --audit-log-path={AUDIT_LOG}
             --service-account-issuer=https://127.0.0.1
             --service-account-key-file=accounts.pub
             --service-account-signing-key-file=accounts.key"
        ));
        if let Some((_, file)) = &self.gateway {
            flags.push(format!("--egress-selector-config-file={}", file.display()));
        }
        if self.programs.are_pinned {
            // With it, etcd 3.4.16 makes each watch fail that does not start from a list's version.
            flags.push("--feature-gates=WatchList=false".to_owned());
        }
        let program = &self.programs.api_server;
        let mut server = Process::start("kube-apiserver", program, &flags, self.folder.path())?;

        let connection = Connection::to_sandbox(&self.access.kubeconfig).await?;
        let look = async || {
            if is_ready(&connection).await {
                return Ok(Look::Met(()));
            }
            self.etcd.check_running()?;
            server.check_running().map(Look::NotYet)
        };
        if let Look::NotYet(()) = wait::until(START_DEADLINE, look).await? {
            let seconds = START_DEADLINE.as_secs();
            return Err(server.failure(format!("was not ready after {seconds} s")));
        }
        self.api_server = Some(server);
        Ok(())
    }

    pub(super) fn stop_api_server(&mut self) {
        self.api_server = None;
    }

    pub(super) fn start_controllers(
        &mut self,
        controllers: &[String],
        hpa_seconds: u32,
    ) -> Result<(), Error> {
        self.controller_manager = None;
        // Without the initialization period, the HPA would not believe a new pod's CPU at once.
        let flags = format!(
            "--horizontal-pod-autoscaler-sync-period={hpa_seconds}s
             --horizontal-pod-autoscaler-cpu-initialization-period=0s
             --controllers={}",
            controllers.join(",")
        );
        let program = self.programs.controller_manager.as_deref();
        self.controller_manager = Some(self.start_client(CONTROLLER_MANAGER, program, &flags)?);
        Ok(())
    }

    pub(super) fn start_quota_controller(&mut self) -> Result<(), Error> {
        let program = self.programs.controller_manager.as_deref();
        let started = self.start_client("quota-controller", program, "--controllers=resourcequota");
        self.quota_controller = Some(started?);
        Ok(())
    }

    pub(super) fn start_scheduler(&mut self) -> Result<(), Error> {
        self.scheduler = None;
        self.scheduler =
            Some(self.start_client(SCHEDULER, self.programs.scheduler.as_deref(), "")?);
        Ok(())
    }

    /// A server that only calls the API server, and listens on no port.
    fn start_client(
        &self,
        name: &'static str,
        program: Option<&Path>,
        own: &str,
    ) -> Result<Process, Error> {
        let program = program.ok_or_else(|| Error::NotInFolder {
            folder: (self.programs.api_server.parent().unwrap_or(Path::new("."))).to_owned(),
            name: name.to_owned(),
        })?;
        let flags = words(&format!(
            "--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false
             --kube-api-qps=500 --kube-api-burst=1000 {own}"
        ));
        Process::start(name, program, &flags, self.folder.path())
    }

    pub(super) fn check_running(&mut self) -> Result<(), Error> {
        self.etcd.check_running()?;
        (self.api_server.iter_mut())
            .chain(&mut self.controller_manager)
            .chain(&mut self.quota_controller)
            .chain(&mut self.scheduler)
            .try_for_each(Process::check_running)
    }
}

async fn is_ready(connection: &Connection) -> bool {
    let all = async {
        // The first namespaces can come after readiness.
        for path in [
            "/readyz",
            "/api/v1/namespaces/default",
            "/api/v1/namespaces/kube-system",
        ] {
            if connection.get_as(path, "*/*").await.is_err() {
                return false;
            }
        }
        true
    };
    let in_time = tokio::time::timeout(Duration::from_secs(10), all).await;
    in_time.unwrap_or(false)
}

fn words(flags: &str) -> Vec<String> {
    flags.split_whitespace().map(str::to_owned).collect()
}

fn write_credentials(folder: &Folder, port: u16) -> Result<Access, Error> {
    let identity = Identity::new(&["127.0.0.1"])?;
    let authority = identity.authority.pem();
    folder.write("ca.crt", &authority)?;
    folder.write("tls.crt", identity.certificate.pem())?;
    folder.write("tls.key", identity.key.serialize_pem())?;
    let accounts = rcgen::KeyPair::generate()?;
    folder.write("accounts.key", accounts.serialize_pem())?;
    folder.write("accounts.pub", accounts.public_key_pem())?;
    let (token, of_operator) = (credentials::token()?, credentials::token()?);
    folder.write(
        "tokens.csv",
        format!("{token},admin,admin,system:masters\n{of_operator},{OPERATOR},{OPERATOR},system:masters\n"),
    )?;
    folder.write("audit.json", audit::policy().to_string())?;

    let access = Access {
        folder: folder.path().to_owned(),
        kubeconfig: folder.path().join("kubeconfig"),
        operator_token: of_operator,
        server: format!("https://127.0.0.1:{port}"),
        authority,
        token,
    };
    folder.write("kubeconfig", access.kubeconfig_with("admin", &access.token))?;
    Ok(access)
}

impl Ports {
    fn free() -> Result<Self, Error> {
        // All three are held at once, so that they differ.
        let held = [free_port()?, free_port()?, free_port()?];
        let [etcd, peer, api] = held.map(|(port, _)| port);
        Ok(Self { etcd, peer, api })
    }
}

/// A port below the range that kernels hand to outgoing connections: one of those could take
/// the port of an API server that is stopped for a while.
fn free_port() -> Result<(u16, TcpListener), Error> {
    let mut attempts = 0;
    loop {
        let port = 15_000 + (credentials::random()? % 15_000) as u16;
        match TcpListener::bind((Ipv4Addr::LOCALHOST, port)) {
            Ok(listener) => return Ok((port, listener)),
            Err(_) if attempts < 100 => attempts += 1,
            Err(error) => return Err(failed_to("find a free port on 127.0.0.1")(error)),
        }
    }
}
