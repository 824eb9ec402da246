//! One server process, which never outlives the supervisor.

use std::ffi::OsString;
use std::fs::{self, File};

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::{Error, failed_to};
use crate::os;

/// The variables that a server inherits.
const GO_TUNING: [&str; 2] = ["GOGC", "GOMAXPROCS"];

/// Killed when dropped: nothing that a sandbox holds is worth a graceful end.
pub(super) struct Process {
    name: &'static str,
    child: Child,
    log: PathBuf,
}

impl Process {
    /// Call it on the main thread: Linux kills the server when the *thread* that started it ends.
    pub(super) fn start(
        name: &'static str,
        program: &Path,
        flags: &[String],
        folder: &Path,
    ) -> Result<Self, Error> {
        let log = folder.join(format!("{name}.log"));
        let start = || {
            let output = File::create(&log)?;
            Command::new(std::env::current_exe()?)
                .args(["sandbox", "exec", &std::process::id().to_string(), "--"])
                .arg(program)
                .args(flags)
                .current_dir(folder)
                // Proxies, ETCD_* and in-cluster settings would all reach the server.
                .env_clear()
                .envs(
                    GO_TUNING
                        .iter()
                        .filter_map(|name| Some((name, std::env::var_os(name)?))),
                )
                .stdin(Stdio::null())
                .stdout(output.try_clone()?)
                .stderr(output)
                .spawn()
        };
        let child = start().map_err(failed_to(format!("start {}", program.display())))?;
        Ok(Self { name, child, log })
    }

    pub(super) fn check_running(&mut self) -> Result<(), Error> {
        match self.child.try_wait() {
            Ok(None) => Ok(()),
            Ok(Some(status)) => Err(self.failure(format!("ended ({status})"))),
            Err(error) => Err(self.failure(format!("was lost ({error})"))),
        }
    }

    pub(super) fn failure(&self, how: String) -> Error {
        let log = fs::read(&self.log).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let last = log.lines().rfind(|line| !line.trim().is_empty());
        Error::Server {
            server: self.name,
            how,
            log: last.unwrap_or("(empty)").chars().take(600).collect(),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only when the process has gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Becomes `program`, set to be killed when `parent` ends. Returns only on failure.
pub(crate) fn exec_tied_to_parent(parent: u32, program: &Path, flags: &[OsString]) -> Error {
    let failed = failed_to(format!("run {}", program.display()));
    failed(os::exec_tied_to(parent, Command::new(program).args(flags)))
}
