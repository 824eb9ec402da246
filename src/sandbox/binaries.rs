//! Where the servers and kubectl come from: a folder that the user names, or the cache.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::cache::{FetchError, OnDownload};
use super::pins::{Package, Pin, Release};
use super::platform::Platform;
use super::{Error, cache, failed_to};

pub(super) const CONTROLLER_MANAGER: &str = "kube-controller-manager";
pub(super) const SCHEDULER: &str = "kube-scheduler";

#[derive(Clone, Debug)]
pub(crate) struct Binaries {
    /// The release to download, whatever the environment says.
    pub(crate) release: Option<Release>,
    /// A folder that holds them already.
    pub(crate) folder: Option<PathBuf>,
    pub(crate) on_download: OnDownload,
}

/// A program that can be asked for by name.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Tool {
    Etcd,
    KubeApiserver,
    KubeControllerManager,
    Kubectl,
}

#[derive(Clone)]
pub(super) struct Servers {
    pub(super) etcd: PathBuf,
    pub(super) api_server: PathBuf,
    /// envtest's folders have neither of these.
    pub(super) controller_manager: Option<PathBuf>,
    pub(super) scheduler: Option<PathBuf>,
    /// Those of a user's folder may be of any release, with other feature gates.
    pub(super) are_pinned: bool,
}

impl Binaries {
    /// A flag outranks the environment.
    fn folder(&self) -> Result<Option<PathBuf>, Error> {
        if cfg!(windows) {
            return Err(Error::Windows);
        }
        if self.release.is_some() {
            return Ok(None);
        }
        let named = from_environment("SCALECHECK_BINARIES")
            .or_else(|| from_environment("KUBEBUILDER_ASSETS"));
        (self.folder.clone())
            .or(named.map(PathBuf::from))
            .map(|folder| std::path::absolute(folder).map_err(failed_to("find the binaries")))
            .transpose()
    }

    async fn fetch(&self, package: Package) -> Result<PathBuf, FetchError> {
        cache::fetch(pin(package)?, self.on_download).await
    }

    pub(super) async fn servers(&self) -> Result<Servers, Error> {
        let folder = self.folder()?;
        let are_pinned = folder.is_none();
        let (etcd, kubernetes) = match folder {
            Some(folder) => (folder.clone(), folder),
            None => {
                let release = self.release.unwrap_or_default();
                let kubernetes = self.fetch(Package::Servers(release)).await?;
                (self.fetch(Package::Etcd(release)).await?, kubernetes)
            }
        };
        Ok(Servers {
            etcd: program(&etcd, "etcd")?,
            api_server: program(&kubernetes, "kube-apiserver")?,
            controller_manager: program(&kubernetes, CONTROLLER_MANAGER).ok(),
            scheduler: program(&kubernetes, SCHEDULER).ok(),
            are_pinned,
        })
    }

    /// Downloads the servers if need be, and says whether a controller manager is among them.
    pub(crate) async fn has_controller_manager(&self) -> Result<bool, Error> {
        Ok(self.servers().await?.controller_manager.is_some())
    }

    /// For a job that needs the controllers. envtest's folder has none, and its variable is often set
    /// for other tests, so that one gives way to a download.
    pub(crate) async fn with_controllers(&self) -> Result<Self, Error> {
        let is_asked_for =
            self.folder.is_some() || from_environment("SCALECHECK_BINARIES").is_some();
        let release = match self.folder()?.map(|it| program(&it, CONTROLLER_MANAGER)) {
            Some(Ok(_)) => return Ok(self.clone()),
            Some(Err(error)) if is_asked_for => return Err(error),
            Some(Err(_)) | None => self.release.unwrap_or_default(),
        };
        let programs = pin(Package::Servers(release))?.programs;
        if !programs.iter().any(|name| name == CONTROLLER_MANAGER) {
            let (release, _) = release.names();
            return Err(Error::NoControllerManager { release });
        }
        Ok(Self {
            release: Some(release),
            ..self.clone()
        })
    }

    pub(crate) async fn tool(&self, tool: Tool) -> Result<PathBuf, Error> {
        let release = self.release.unwrap_or_default();
        let (name, package) = match tool {
            Tool::Etcd => ("etcd", Package::Etcd(release)),
            Tool::KubeApiserver => ("kube-apiserver", Package::Servers(release)),
            Tool::KubeControllerManager => (CONTROLLER_MANAGER, Package::Servers(release)),
            Tool::Kubectl => ("kubectl", Package::Kubectl(release)),
        };
        match self.supplied(name)? {
            Some(supplied) => Ok(supplied),
            None => program(&self.fetch(package).await?, name),
        }
    }

    fn supplied(&self, name: &str) -> Result<Option<PathBuf>, Error> {
        Ok(self.folder()?.and_then(|it| program(&it, name).ok()))
    }

    /// A program of any package, from the user's folder if that has it.
    pub(crate) async fn program_of(&self, pin: Pin, name: &str) -> Result<PathBuf, Error> {
        match self.supplied(name)? {
            Some(supplied) => Ok(supplied),
            None => program(&cache::fetch(pin, self.on_download).await?, name),
        }
    }

    /// The flags that make another process of this program choose the same binaries.
    pub(crate) fn flags(&self) -> Vec<OsString> {
        match (self.release, &self.folder) {
            (Some(release), _) => vec!["--kubernetes-version".into(), release.names().0.into()],
            (None, Some(folder)) => vec!["--binaries".into(), folder.into()],
            (None, None) => Vec::new(),
        }
    }
}

fn pin(package: Package) -> Result<Pin, FetchError> {
    Platform::this()
        .and_then(|platform| package.pin(platform))
        .ok_or(FetchError::Platform)
}

fn from_environment(variable: &str) -> Option<OsString> {
    env::var_os(variable).filter(|value| !value.is_empty())
}

fn program(folder: &Path, name: &str) -> Result<PathBuf, Error> {
    let path = folder.join(name);
    if path.is_file() {
        return Ok(path);
    }
    Err(Error::NotInFolder {
        folder: folder.to_owned(),
        name: name.to_owned(),
    })
}
