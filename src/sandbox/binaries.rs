//! Where the servers and kubectl come from: a folder that the user names, or the cache.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::cache::OnDownload;

use super::pins::{Package, Pin, Release};
use super::{Error, cache, failed_to};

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
    /// envtest's folders have none.
    pub(super) controller_manager: Option<PathBuf>,
}

impl Binaries {
    /// A flag outranks the environment.
    fn folder(&self) -> Result<Option<PathBuf>, Error> {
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

    pub(super) async fn servers(&self) -> Result<Servers, Error> {
        let (etcd, kubernetes) = match self.folder()? {
            Some(folder) => (folder.clone(), folder),
            None => {
                let release = self.release.unwrap_or_default();
                let kubernetes =
                    cache::fetch(Package::Servers(release).pin(), self.on_download).await?;
                (
                    cache::fetch(Package::Etcd.pin(), self.on_download).await?,
                    kubernetes,
                )
            }
        };
        Ok(Servers {
            etcd: program(&etcd, "etcd")?,
            api_server: program(&kubernetes, "kube-apiserver")?,
            controller_manager: program(&kubernetes, "kube-controller-manager").ok(),
        })
    }

    /// Downloads the servers if need be, and says whether a controller manager is among them.
    pub(crate) async fn has_controller_manager(&self) -> Result<bool, Error> {
        Ok(self.servers().await?.controller_manager.is_some())
    }

    /// For a job that needs the controllers. envtest's folder has none, and its variable is often set
    /// for other tests, so that one gives way to a download.
    pub(crate) async fn with_controllers(&self) -> Result<Self, Error> {
        let Some(folder) = self.folder()? else {
            return Ok(self.clone());
        };
        match program(&folder, "kube-controller-manager") {
            Err(_)
                if self.folder.is_none() && from_environment("SCALECHECK_BINARIES").is_none() =>
            {
                Ok(Self {
                    release: Some(Release::default()),
                    ..self.clone()
                })
            }
            found => found.map(|_| self.clone()),
        }
    }

    pub(crate) async fn tool(&self, tool: Tool) -> Result<PathBuf, Error> {
        let release = self.release.unwrap_or_default();
        let (name, package) = match tool {
            Tool::Etcd => ("etcd", Package::Etcd),
            Tool::KubeApiserver => ("kube-apiserver", Package::Servers(release)),
            Tool::KubeControllerManager => ("kube-controller-manager", Package::Servers(release)),
            Tool::Kubectl => ("kubectl", Package::Kubectl(release)),
        };
        self.program_of(package.pin(), name).await
    }

    /// A program of any package, from the user's folder if that has it.
    pub(crate) async fn program_of(&self, pin: Pin, name: &str) -> Result<PathBuf, Error> {
        match self.folder()?.map(|folder| program(&folder, name)) {
            Some(Ok(supplied)) => Ok(supplied),
            _ => program(&cache::fetch(pin, self.on_download).await?, name),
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
