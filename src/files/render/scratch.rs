//! A temporary folder for the copies of charts and kustomizations.

use std::io;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use tempfile::TempDir;

use crate::os::{self, Watchdog};

/// The copies hold values, so only the user can enter it, and it goes however the run ends. It is
/// made when it is first needed.
#[derive(Default)]
pub(super) struct Scratch(Mutex<Option<(TempDir, Watchdog)>>);

impl Scratch {
    /// With no link on the way to it.
    pub(super) fn new_folder(&self) -> io::Result<PathBuf> {
        let mut made = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (root, _) = match &mut *made {
            Some(made) => made,
            none => {
                let mut builder = tempfile::Builder::new();
                os::private_temporary_folder(&mut builder);
                let root = builder.prefix("scalecheck-").tempdir()?;
                let watchdog = Watchdog::removing(root.path())?;
                none.insert((root, watchdog))
            }
        };
        tempfile::tempdir_in(root)?.keep().canonicalize()
    }
}
