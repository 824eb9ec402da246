//! Where the sandbox's programs come from.

use std::path::PathBuf;

use crate::output::terminal;
use crate::sandbox::Binaries;
use crate::sandbox::Release;

#[derive(clap::Args)]
#[command(next_help_heading = "Sandbox")]
pub(crate) struct SandboxFlags {
    /// The Kubernetes release to download and run [default: 1.34]
    #[arg(long, value_name = "VERSION", conflicts_with = "binaries")]
    kubernetes_version: Option<Release>,
    /// Run the etcd, kube-apiserver and kube-controller-manager in this folder, and download
    /// nothing [env: SCALECHECK_BINARIES, KUBEBUILDER_ASSETS]
    #[arg(long, value_name = "DIR")]
    binaries: Option<PathBuf>,
}

impl SandboxFlags {
    pub(crate) fn binaries(&self) -> Binaries {
        Binaries {
            release: self.kubernetes_version,
            folder: self.binaries.clone(),
            on_download: terminal::download,
        }
    }
}
