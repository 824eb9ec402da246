//! A sandbox's private temporary folder.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Error, failed_to};
use crate::os;

const PREFIX: &str = "scalecheck-sandbox-";
/// Locked for as long as the folder's supervisor lives.
const LOCK: &str = "supervisor.lock";

/// Removed when dropped.
pub(super) struct Folder {
    folder: TempDir,
    _lock: File,
}

impl Folder {
    pub(super) fn create(parent: &Path) -> Result<Self, Error> {
        sweep(parent);
        let create = || {
            let mut builder = tempfile::Builder::new();
            os::private_temporary_folder(&mut builder);
            let folder = builder.prefix(PREFIX).tempdir_in(parent)?;
            // The lock takes its name only once held, or a sweep could come in between.
            let unnamed = folder.path().join("new.lock");
            let lock = File::create(&unnamed)?;
            lock.lock()?;
            fs::rename(unnamed, folder.path().join(LOCK))?;
            Ok(Self {
                folder,
                _lock: lock,
            })
        };
        create().map_err(failed_to(format!("make a folder in {}", parent.display())))
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf, Error> {
        let path = self.path().join(name);
        os::with_mode(&mut File::options(), 0o600)
            .write(true)
            .create(true)
            .truncate(true)
            .open(&path)
            .and_then(|mut file| file.write_all(content.as_ref()))
            .map_err(failed_to(format!("write {}", path.display())))?;
        Ok(path)
    }
}

/// Removes this user's folders whose supervisor was killed together with its parent.
pub(crate) fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_abandoned = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && (entry.metadata()).is_ok_and(|found| found.is_dir() && os::is_this_users(&found))
            && File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok());
        if is_abandoned {
            // What cannot be removed does not stand in the new sandbox's way.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
