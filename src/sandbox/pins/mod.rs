//! The archives that may be downloaded, each pinned by its checksum.

mod conda_forge;
mod upstream;

use ring::digest::{Algorithm, SHA256, SHA512, SHA512_OUTPUT_LEN};

use super::platform::Platform;

/// A Kubernetes release with pinned packages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Release {
    V1_30,
    V1_31,
    V1_32,
    V1_33,
    #[default]
    V1_34,
}

impl Release {
    pub(crate) const ALL: [Self; 5] = [
        Self::V1_30,
        Self::V1_31,
        Self::V1_32,
        Self::V1_33,
        Self::V1_34,
    ];

    /// Its name, and that of the patch release that is pinned for Linux on x86-64.
    pub(crate) fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::V1_30 => ("1.30", "1.30.3"),
            Self::V1_31 => ("1.31", "1.31.4"),
            Self::V1_32 => ("1.32", "1.32.3"),
            Self::V1_33 => ("1.33", "1.33.4"),
            Self::V1_34 => ("1.34", "1.34.3"),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Package {
    Servers(Release),
    Kubectl(Release),
    Etcd(Release),
}

#[derive(Clone, Debug)]
pub(super) enum Source {
    CondaForge,
    /// Of a gzipped tar.
    Url(String),
}

/// One archive.
#[derive(Clone, Debug)]
pub(crate) struct Pin {
    /// Its name, which holds its version.
    pub(super) file: String,
    pub(super) source: Source,
    /// SHA-256 or SHA-512, as its makers publish it.
    pub(super) checksum: String,
    /// The programs to take from it. The rest would triple the size of the cache.
    pub(super) programs: Vec<String>,
}

impl Pin {
    fn new(file: &str, source: Source, checksum: &str, programs: &[&str]) -> Self {
        Self {
            file: file.to_owned(),
            source,
            checksum: checksum.to_owned(),
            programs: programs.iter().map(|&name| name.to_owned()).collect(),
        }
    }

    /// `archive` is the file name of a conda-forge package, or the URL of a gzipped tar.
    pub(crate) fn of(program: &str, archive: &str, checksum: &str) -> Self {
        match archive.rsplit_once('/') {
            Some((_, file)) => {
                Self::new(file, Source::Url(archive.to_owned()), checksum, &[program])
            }
            None => Self::new(archive, Source::CondaForge, checksum, &[program]),
        }
    }

    pub(super) fn algorithm(&self) -> &'static Algorithm {
        match self.checksum.len() == 2 * SHA512_OUTPUT_LEN {
            true => &SHA512,
            false => &SHA256,
        }
    }

    /// Its folder in the cache.
    pub(super) fn name(&self) -> &str {
        let endings = [".conda", ".tar.bz2", ".tar.gz"];
        (endings.iter().find_map(|it| self.file.strip_suffix(it))).unwrap_or(&self.file)
    }
}

impl Package {
    pub(super) fn pin(self, platform: Platform) -> Option<Pin> {
        match self {
            _ if platform == Platform::LinuxAmd64 => Some(conda_forge::pin(self)),
            Self::Etcd(release) => upstream::envtest(release, platform),
            Self::Servers(release) | Self::Kubectl(release) => {
                upstream::server(release, platform).or_else(|| upstream::envtest(release, platform))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn every_platform_has_an_api_server_etcd_and_kubectl_of_every_release() {
        use Platform::*;
        let mut archives = HashMap::new();
        for platform in [LinuxAmd64, LinuxArm64, MacAmd64, MacArm64] {
            for release in Release::ALL {
                for (package, program) in [
                    (Package::Servers(release), "kube-apiserver"),
                    (Package::Etcd(release), "etcd"),
                    (Package::Kubectl(release), "kubectl"),
                ] {
                    let pin = package.pin(platform).unwrap();
                    assert!(pin.programs.contains(&program.to_owned()), "{pin:?}");
                    assert!(program == "etcd" || pin.file.contains(release.names().0));
                    assert_eq!(pin.checksum.len(), 2 * pin.algorithm().output_len());
                    let first = archives.entry(pin.checksum).or_insert(pin.file.clone());
                    assert_eq!(*first, pin.file, "two archives share a checksum");
                }
            }
        }
    }

    #[test]
    fn linux_has_the_controller_manager_of_the_default_release() {
        for platform in [Platform::LinuxAmd64, Platform::LinuxArm64] {
            let pin = Package::Servers(Release::default()).pin(platform).unwrap();
            assert!(pin.programs.contains(&"kube-controller-manager".to_owned()));
        }
    }
}
