//! A real control plane for tests, started through the hidden `sandbox` command.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{LazyLock, Mutex, OnceLock};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::run::Tree;

const CONTROLLERS: [&str; 5] = [
    "horizontalpodautoscaling",
    "disruption",
    "deployment",
    "replicaset",
    "statefulset",
];

/// Far above what anything takes on an idle machine.
pub const DEADLINE: Duration = Duration::from_secs(180);

/// The default is the default release, with no controller manager.
#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Such as "1.30".
    pub kubernetes_version: Option<&'static str>,
    /// How often its controller manager syncs each HPA. With `None` it starts with no such manager.
    pub hpa_seconds: Option<u32>,
}

/// It has no metrics API, no garbage collector and no namespace controller.
pub struct Plane {
    supervisor: Mutex<Supervisor>,
    folder: PathBuf,
    kubeconfig: PathBuf,
    server: String,
    token: String,
    hpa_seconds: u32,
    http: reqwest::Client,
}

impl Plane {
    /// The plane of this test process, with controllers. It ends when the process does.
    pub fn shared() -> &'static Plane {
        static SHARED: OnceLock<Plane> = OnceLock::new();
        SHARED.get_or_init(|| {
            Plane::start(Options {
                // Its many HPAs stay to the end, and each sync takes the cores' time.
                hpa_seconds: Some(5),
                ..Options::default()
            })
        })
    }

    /// The oldest supported release, with no controllers. It is shared too.
    pub fn oldest() -> &'static Plane {
        static OLDEST: OnceLock<Plane> = OnceLock::new();
        OLDEST.get_or_init(|| {
            Plane::start(Options {
                kubernetes_version: Some("1.30"),
                ..Options::default()
            })
        })
    }

    /// A private plane, which ends when dropped.
    pub fn start(options: Options) -> Plane {
        let mut command = sandboxed();
        command.args(["sandbox", "serve"]);
        if let Some(version) = options.kubernetes_version {
            command.args(["--kubernetes-version", version]);
        }
        let mut supervisor = Supervisor::spawn(command);
        let access = supervisor.reply();
        let text = |key: &str| access[key].as_str().unwrap().to_owned();

        #[allow(deprecated, reason = "loopback needs no post-quantum key exchange")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let authority = reqwest::Certificate::from_pem(text("authority").as_bytes()).unwrap();
        let http = reqwest::Client::builder()
            .tls_certs_only([authority])
            .no_proxy()
            .timeout(DEADLINE)
            // Well before the server closes it.
            .pool_idle_timeout(Duration::from_secs(10));
        let plane = Plane {
            supervisor: Mutex::new(supervisor),
            folder: text("folder").into(),
            kubeconfig: text("kubeconfig").into(),
            server: text("server"),
            token: text("token"),
            hpa_seconds: options.hpa_seconds.unwrap_or(1),
            http: http.build().unwrap(),
        };
        if options.hpa_seconds.is_some() {
            plane.restart_controllers();
        }
        plane
    }

    /// JSON, with the context `sandbox`, the cluster `sandbox` and the user `admin`.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// The real kubectl, pointed at this plane.
    pub fn kubectl(&self) -> Command {
        kubectl(&self.kubeconfig, &self.folder.join("kubectl-cache"))
    }

    /// The built binary, pointed at this plane.
    pub fn scalecheck(&self) -> Command {
        let mut command = super::scalecheck();
        command.env("KUBECONFIG", &self.kubeconfig);
        command
    }

    /// One request as the administrator. A body that is not JSON comes back as a string.
    pub fn request(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: Option<&Value>,
    ) -> (u16, Value) {
        static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
        let mut request = (self.http)
            .request(method.parse().unwrap(), format!("{}{path}", self.server))
            .bearer_auth(&self.token);
        if let Some(body) = body {
            request = (request.header("content-type", content_type)).body(body.to_string());
        }
        RUNTIME.block_on(async {
            let response = request.send().await;
            let response = response.unwrap_or_else(|error| panic!("{error:?}\n{}", self.crash()));
            let code = response.status().as_u16();
            let text = response.text().await.unwrap();
            (code, serde_json::from_str(&text).unwrap_or(text.into()))
        })
    }

    /// What the API server logged when it crashed, if it has. Its folder goes with the test.
    fn crash(&self) -> String {
        let log =
            std::fs::read_to_string(self.folder.join("kube-apiserver.log")).unwrap_or_default();
        let is_fatal = |line: &str| line.starts_with("panic") || line.starts_with("fatal error");
        Vec::from_iter(log.lines().skip_while(|line| !is_fatal(line)).take(60)).join("\n")
    }

    /// Starts the controller manager afresh, so that it knows the CRDs installed so far: a
    /// running HPA controller takes about 30 s to learn of one. It does not wait for a sync.
    pub fn restart_controllers(&self) {
        self.start_controllers(&CONTROLLERS);
    }

    /// In place of the usual ones.
    pub fn start_controllers(&self, names: &[&str]) {
        self.ask(&json!({"start-controllers": {"names": names, "hpa_seconds": self.hpa_seconds}}));
    }

    pub fn start_scheduler(&self) {
        self.ask(&json!("start-scheduler"));
    }

    pub fn stop_api_server(&self) {
        self.ask(&json!("stop-api-server"));
    }

    /// With the same port, certificates and data. It returns once the server is ready.
    pub fn start_api_server(&self) {
        self.ask(&json!("start-api-server"));
    }

    fn ask(&self, request: &Value) {
        let mut supervisor = self.supervisor.lock().unwrap();
        writeln!(supervisor.child.stdin.as_ref().unwrap(), "{request}").unwrap();
        supervisor.reply();
    }
}

/// A `scalecheck sandbox serve` process. Dropping it closes its input and waits for its end.
pub struct Supervisor {
    pub child: Child,
    replies: BufReader<ChildStdout>,
}

impl Supervisor {
    pub fn spawn(mut command: Command) -> Supervisor {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        // In a group of its own, it lives to clean up after a runner kills the test's group.
        let mut child = command.process_group(0).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        Supervisor { child, replies }
    }

    pub fn reply(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        let reply = serde_json::from_str::<Result<Value, String>>(&line);
        (reply.expect("the supervisor ended")).unwrap_or_else(|error| panic!("sandbox: {error}"))
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        // `wait` closes standard input first.
        let _ = self.child.wait();
    }
}

/// The built binary, for commands that start a sandbox. An envtest folder in the environment
/// would lack the controller manager; `SCALECHECK_BINARIES` is how to give the tests a folder.
pub fn sandboxed() -> Command {
    let mut command = super::scalecheck();
    command.env_remove("KUBEBUILDER_ASSETS");
    command
}

/// The real kubectl, with none of the user's settings.
pub fn kubectl(kubeconfig: &Path, cache: &Path) -> Command {
    static KUBECTL: LazyLock<PathBuf> = LazyLock::new(|| tool("kubectl"));
    let mut command = Command::new(&*KUBECTL);
    command
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .env("KUBERC", "off")
        .env_remove("KUBERNETES_SERVICE_HOST")
        .arg("--kubeconfig")
        .arg(kubeconfig)
        .arg("--cache-dir")
        .arg(cache);
    command
}

/// The conda-forge packages that only tests need: a program, its archive and the checksum.
const PINS: [[&str; 3]; 2] = [
    [
        "helm",
        "kubernetes-helm-4.2.0-h519d9b9_0.conda",
        "3ffe57d53a8e727ac8c896efad0c2cd334bda2aa9d79332a0b63beccbbff693b",
    ],
    [
        "kustomize",
        "kustomize-5.8.1-ha8f183a_0.conda",
        "be2209a7226f840c39efa6a794706dbabcea5638fa4c31c658b513a95d3c8856",
    ],
];

/// The command that downloads a program and prints its path.
pub fn fetch(name: &str) -> Command {
    let mut command = sandboxed();
    match PINS.iter().find(|[program, ..]| *program == name) {
        Some(pin) => command.args(["sandbox", "fetch"]).args(pin),
        None => command.args(["sandbox", "tool", name]),
    };
    command
}

/// The path of a pinned `kubectl`, `helm`, `kustomize` or server, downloaded if need be.
pub fn tool(name: &str) -> PathBuf {
    let output = fetch(name).output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "no {name}: {complaint}");
    String::from_utf8(output.stdout).unwrap().trim_end().into()
}

/// A folder with only these programs in it, to be the whole PATH.
pub fn path_with(programs: &[&str]) -> Tree {
    let folder = Tree::new();
    for program in programs {
        std::os::unix::fs::symlink(tool(program), folder.path(program)).unwrap();
    }
    folder
}

/// Polls until `look` finds something, and fails the test if it never does.
#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < DEADLINE, "gave up waiting for {what}");
        // Quick looks would take the cores from the work that is waited for.
        let pause = started.elapsed() / 3;
        std::thread::sleep(pause.clamp(Duration::from_millis(100), Duration::from_secs(2)));
    }
}
