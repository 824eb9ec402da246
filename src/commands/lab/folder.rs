//! The folder by which `lab` commands find the lab that `lab up` left.
//!
//! | File | Holds |
//! |---|---|
//! | `lab.json` | the [`Record`]; locked for as long as the lab's process lives |
//! | `kubeconfig` | the administrator's credentials |
//! | `scalecheck-sandbox-*` | the servers' files |

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Error;
use crate::os;
use crate::sandbox::{self, failed_to};

pub(super) const FORMAT_VERSION: u32 = 1;

/// How to reach the lab's process.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Record {
    pub(super) format_version: u32,
    pub(super) port: u16,
    pub(super) token: String,
}

pub(super) enum State {
    Absent,
    /// Its process was killed, or the machine was restarted.
    Dead,
    Up(Record),
}

#[derive(Clone)]
pub(crate) struct Folder(PathBuf);

impl Folder {
    pub(crate) fn new(named: Option<PathBuf>) -> Result<Self, Error> {
        let state = || dirs::state_dir().or_else(dirs::data_dir);
        let path = named.or_else(|| Some(state()?.join("scalecheck/lab")));
        let path = path.and_then(|path| std::path::absolute(path).ok());
        path.map(Self).ok_or(Error::NoFolder)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn kubeconfig(&self) -> PathBuf {
        self.0.join("kubeconfig")
    }

    fn record(&self) -> PathBuf {
        self.0.join("lab.json")
    }

    pub(super) fn state(&self) -> Result<State, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct AnyVersion {
            format_version: u32,
        }

        let file = self.record();
        let failed = || failed_to(format!("read {}", file.display()));
        let open = match File::open(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(State::Absent),
            other => other.map_err(failed())?,
        };
        let text = io::read_to_string(&open).map_err(failed())?;
        let unreadable = |cause| Error::Record {
            file: file.clone(),
            cause,
        };
        let any: AnyVersion = serde_json::from_str(&text).map_err(unreadable)?;
        if any.format_version != FORMAT_VERSION {
            let found = any.format_version;
            return Err(Error::Format { file, found });
        }
        let record = serde_json::from_str(&text).map_err(unreadable)?;
        match open.try_lock_shared() {
            Ok(()) => Ok(State::Dead),
            Err(TryLockError::WouldBlock) => Ok(State::Up(record)),
            Err(TryLockError::Error(error)) => Err(failed()(error).into()),
        }
    }

    /// Makes the folder this process's lab, until the claim is dropped.
    pub(super) fn claim(&self, record: &Record) -> Result<Claim, Error> {
        let failed = || failed_to(format!("write in {}", self.0.display()));
        let created = os::private_folder(&mut DirBuilder::new())
            .recursive(true)
            .create(&self.0);
        created.map_err(failed())?;
        if self.record().exists() {
            return Err(Error::Taken(self.0.clone()));
        }
        // A kubeconfig of the user's own might lie here.
        if fs::read_dir(&self.0).map_err(failed())?.next().is_some() {
            return Err(Error::NotALab(self.0.clone()));
        }
        let write = || {
            // The record takes its name only once it is whole and locked.
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            serde_json::to_writer(&mut file, record)?;
            file.as_file().lock()?;
            Ok(file.persist_noclobber(self.record())?)
        };
        Ok(Claim {
            _lock: write().map_err(failed())?,
            folder: self.clone(),
        })
    }

    /// Removes what a lab puts here, and then the folder unless the user has added to it.
    pub(super) fn clear(&self) -> Result<(), Error> {
        sandbox::sweep(&self.0);
        for file in [self.kubeconfig(), self.record()] {
            match fs::remove_file(&file) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                other => other.map_err(failed_to(format!("remove {}", file.display())))?,
            }
        }
        let _ = fs::remove_dir(&self.0);
        Ok(())
    }
}

pub(super) struct Claim {
    folder: Folder,
    _lock: File,
}

impl Claim {
    /// Puts the sandbox's kubeconfig at a path that is the same for every lab in this folder.
    pub(super) fn publish(&self, kubeconfig: &Path) -> Result<(), Error> {
        let to = self.folder.kubeconfig();
        let copy = || {
            let mut options = File::options();
            let mut file = os::with_mode(&mut options, 0o600)
                .write(true)
                .create_new(true)
                .open(&to)?;
            file.write_all(&fs::read(kubeconfig)?)
        };
        Ok(copy().map_err(failed_to(format!("write {}", to.display())))?)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // `lab down` tries again, and can report a failure.
        let _ = self.folder.clear();
    }
}
