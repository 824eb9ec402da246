//! Windows. A new file takes its rights from its folder, and no sandbox runs here.

use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::path::Path;
use std::process::{Child, Command};

use tokio::signal::windows::{self, CtrlBreak, CtrlC, CtrlClose};

use super::Ending;

pub(crate) fn with_mode(options: &mut OpenOptions, _mode: u32) -> &mut OpenOptions {
    options
}

pub(crate) fn private_folder(builder: &mut DirBuilder) -> &mut DirBuilder {
    builder
}

pub(crate) fn private_temporary_folder(_: &mut tempfile::Builder) {}

pub(crate) fn is_executable(metadata: &Metadata) -> bool {
    metadata.is_file()
}

pub(crate) fn is_this_users(_: &Metadata) -> bool {
    false
}

/// Stable Rust cannot count them here.
pub(crate) fn has_hard_links(_: &Metadata) -> bool {
    false
}

pub(crate) fn keep_owner(_: &File, _: &Metadata) {}

/// There is no limit to raise.
pub(crate) fn allow_many_open_files() {}

pub(crate) fn in_its_own_group(command: &mut Command) -> &mut Command {
    command
}

pub(crate) fn leave_terminal() {}

pub(crate) fn exec_tied_to(_parent: u32, _: &mut Command) -> io::Error {
    io::ErrorKind::Unsupported.into()
}

pub(crate) struct Signals(CtrlC, CtrlBreak, CtrlClose);

impl Signals {
    /// From now on Ctrl-C and Ctrl-Break no longer end the process. A closed console ends it a
    /// few seconds later.
    pub(crate) fn listen(_: Ending) -> io::Result<Self> {
        Ok(Self(
            windows::ctrl_c()?,
            windows::ctrl_break()?,
            windows::ctrl_close()?,
        ))
    }

    /// Ready once one has come, also if it came before the call.
    pub(crate) async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
            _ = self.2.recv() => {}
        }
    }
}

pub(crate) fn link(_to: &Path, _at: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn kill_with_its_group(child: &mut Child) {
    // It fails only where there is nothing to kill.
    let _ = child.kill();
}

/// It does nothing here: Ctrl-C ends every process of a console, and the temporary folder is private.
pub(crate) struct Watchdog;

impl Watchdog {
    pub(crate) fn killing(_: &Child) -> io::Result<Self> {
        Ok(Self)
    }

    pub(crate) fn removing(_: &Path) -> io::Result<Self> {
        Ok(Self)
    }
}

pub(crate) fn deferring_signals<T>(work: impl FnOnce() -> T) -> T {
    work()
}

pub(crate) fn is_interrupted() -> bool {
    false
}

pub(crate) enum LocalListener {}

pub(crate) fn listen_in(_: &Path, _: &str) -> io::Result<LocalListener> {
    Err(io::ErrorKind::Unsupported.into())
}

impl LocalListener {
    pub(crate) async fn accept(&self) -> io::Result<tokio::net::TcpStream> {
        match *self {}
    }
}
