//! A sandbox's private temporary folder.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Error, failed_to};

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
            let folder = tempfile::Builder::new()
                .prefix(PREFIX)
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in(parent)?;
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
        fs::write(&path, content)
            .and_then(|()| fs::set_permissions(&path, Permissions::from_mode(0o600)))
            .map_err(failed_to(format!("write {}", path.display())))?;
        Ok(path)
    }
}

/// Removes this user's folders whose supervisor was killed together with its parent.
pub(crate) fn sweep(parent: &Path) {
    let user = rustix::process::geteuid().as_raw();
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_abandoned = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && (entry.metadata()).is_ok_and(|found| found.is_dir() && found.uid() == user)
            && File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok());
        if is_abandoned {
            // What cannot be removed does not stand in the new sandbox's way.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
