//! Linux and macOS.

use std::ffi::OsStr;
use std::fs::{DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::os::unix::process::{CommandExt, parent_id};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use rustix::process::{Pid, Resource, Rlimit, getrlimit, kill_process_group, setrlimit};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use signal_hook::low_level::emulate_default_handler;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::Ending;

pub(crate) fn with_mode(options: &mut OpenOptions, mode: u32) -> &mut OpenOptions {
    options.mode(mode)
}

pub(crate) fn private_folder(builder: &mut DirBuilder) -> &mut DirBuilder {
    builder.mode(0o700)
}

pub(crate) fn private_temporary_folder(builder: &mut tempfile::Builder) {
    builder.permissions(Permissions::from_mode(0o700));
}

pub(crate) fn is_executable(metadata: &Metadata) -> bool {
    metadata.mode() & 0o111 != 0
}

pub(crate) fn is_this_users(metadata: &Metadata) -> bool {
    metadata.uid() == rustix::process::geteuid().as_raw()
}

pub(crate) fn has_hard_links(metadata: &Metadata) -> bool {
    metadata.nlink() > 1
}

pub(crate) fn keep_owner(file: &File, metadata: &Metadata) {
    // Only root may give a file away; anyone may keep a group that they are in.
    let _ = fchown(file, Some(metadata.uid()), Some(metadata.gid()))
        .or_else(|_| fchown(file, None, Some(metadata.gid())));
}

/// Raises the soft limit, which is often 1024, to the hard one.
pub(crate) fn allow_many_open_files() {
    let limit = getrlimit(Resource::Nofile);
    let raised = Rlimit {
        current: limit.maximum,
        ..limit
    };
    // If the limit stays and is reached, whatever fails says so.
    let _ = setrlimit(Resource::Nofile, raised);
}

pub(crate) fn in_its_own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// Lets this process outlive its terminal. One that leads a group may not, and stays.
pub(crate) fn leave_terminal() {
    let _ = rustix::process::setsid();
}

/// Becomes `command`, which Linux kills when `parent` ends. Returns only on failure.
///
/// Asking for that between fork and exec would take `unsafe`; a process may ask for itself.
pub(crate) fn exec_tied_to(parent: u32, command: &mut Command) -> io::Error {
    #[cfg(target_os = "linux")]
    if let Err(error) =
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))
    {
        return error.into();
    }
    if parent_id() != parent {
        return io::Error::other("the supervisor has gone");
    }
    command.exec()
}

pub(crate) struct Signals(Vec<Signal>);

impl Signals {
    /// From now on these no longer end the process.
    pub(crate) fn listen(ending: Ending) -> io::Result<Self> {
        let mut kinds = vec![SignalKind::interrupt(), SignalKind::terminate()];
        if let Ending::Any = ending {
            kinds.extend([
                SignalKind::quit(),
                SignalKind::hangup(),
                SignalKind::alarm(),
                SignalKind::user_defined1(),
                SignalKind::user_defined2(),
            ]);
        }
        io::Result::from_iter(kinds.into_iter().map(signal)).map(Self)
    }

    /// Ready once one has come, also if it came before the call.
    pub(crate) async fn next(&mut self) {
        futures_util::future::select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv())))
            .await;
    }
}

pub(crate) fn link(to: &Path, at: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(to, at)
}

/// Kills a child, with the process group that it leads if it leads one.
pub(crate) fn kill_with_its_group(child: &mut Child) {
    // Each fails only where there is nothing to kill.
    let _ = kill_process_group(Pid::from_child(child), rustix::process::Signal::KILL);
    let _ = child.kill();
}

/// A shell that cleans up if this process ends while it is held. It waits for its standard input to
/// close, which the kernel sees to however this process ends.
pub(crate) struct Watchdog(Child);

impl Watchdog {
    pub(crate) fn killing(child: &Child) -> io::Result<Self> {
        Self::start(r#"kill -s KILL -- "-$1" "$1""#, child.id().to_string())
    }

    pub(crate) fn removing(folder: &Path) -> io::Result<Self> {
        Self::start(r#"command -p rm -rf -- "$1""#, folder)
    }

    fn start(cleanup: &str, argument: impl AsRef<OsStr>) -> io::Result<Self> {
        let script = format!("trap '' HUP INT QUIT TERM; read -r _; {cleanup}");
        let shell = Command::new("/bin/sh")
            .args(["-c", &script, "sh"])
            .arg(argument)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn();
        shell.map(Self)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // Both fail only when it has gone already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The signal that has come during [`deferring_signals`], or 0.
static DEFERRED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Ctrl-C or a plain kill ends the process only once `work` has returned, so that it can clean up.
/// It should ask [`is_interrupted`] often. No [`Signals`] work after this.
pub(crate) fn deferring_signals<T>(work: impl FnOnce() -> T) -> T {
    static IS_IDLE: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
        let is_idle = Arc::new(AtomicBool::new(true));
        for signal in [SIGINT, SIGTERM] {
            // If it fails, the signal ends the process at once, and a watchdog cleans up.
            let _ = flag::register_conditional_default(signal, is_idle.clone())
                .and_then(|_| flag::register_usize(signal, DEFERRED.clone(), signal as usize));
        }
        is_idle
    });
    IS_IDLE.store(false, Ordering::SeqCst);
    let outcome = work();
    IS_IDLE.store(true, Ordering::SeqCst);
    if let Ok(signal @ 1..) = DEFERRED.load(Ordering::SeqCst).try_into() {
        // It fails only for a signal that does not exist.
        let _ = emulate_default_handler(signal);
    }
    outcome
}

pub(crate) fn is_interrupted() -> bool {
    DEFERRED.load(Ordering::SeqCst) != 0
}

/// A socket in the file system.
pub(crate) struct LocalListener(tokio::net::UnixListener);

/// The path of a socket may have only about 100 bytes, so a longer one is bound through a short link.
pub(crate) fn listen_in(folder: &Path, name: &str) -> io::Result<LocalListener> {
    if let Ok(listener) = tokio::net::UnixListener::bind(folder.join(name)) {
        return Ok(LocalListener(listener));
    }
    let short = tempfile::tempdir_in("/tmp")?;
    let way = short.path().join("to");
    link(folder, &way)?;
    tokio::net::UnixListener::bind(way.join(name)).map(LocalListener)
}

impl LocalListener {
    pub(crate) async fn accept(&self) -> io::Result<tokio::net::UnixStream> {
        Ok(self.0.accept().await?.0)
    }
}
