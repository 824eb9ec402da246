//! What differs between Unix and Windows.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;

/// Which of the signals that end a process to listen for.
#[derive(Clone, Copy)]
pub(crate) enum Ending {
    /// Ctrl-C, and a plain kill.
    Polite,
    /// Also a closed terminal, and every other that can be caught.
    Any,
}

/// A path as reports name it. Rules, git and code scanning all take `/` between its parts.
pub(crate) fn with_slashes(path: &std::path::Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}
