//! The conda-forge packages that may be downloaded, each pinned by its checksum.

/// conda's name for this platform, where packages are pinned for it.
pub(super) const PLATFORM: Option<&str> = if cfg!(all(target_os = "linux", target_arch = "x86_64"))
{
    Some("linux-64")
} else {
    None
};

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

    /// Its name, and that of the patch release that is pinned.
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
    Etcd,
}

/// One archive of a package.
#[derive(Clone, Debug)]
pub(crate) struct Pin {
    pub(crate) file: String,
    pub(crate) sha256: String,
    /// The programs to take from it. The rest would triple the size of the cache.
    pub(crate) programs: Vec<String>,
}

impl Package {
    fn programs(self) -> &'static [&'static str] {
        match self {
            Self::Servers(_) => &["kube-apiserver", "kube-controller-manager"],
            Self::Kubectl(_) => &["kubectl"],
            Self::Etcd => &["etcd"],
        }
    }

    pub(super) fn pin(self) -> Pin {
        let (file, sha256) = self.linux_64();
        Pin {
            file: file.to_owned(),
            sha256: sha256.to_owned(),
            programs: self
                .programs()
                .iter()
                .map(|&name| name.to_owned())
                .collect(),
        }
    }

    fn linux_64(self) -> (&'static str, &'static str) {
        match self {
            Self::Servers(Release::V1_30) => (
                "kubernetes-server-1.30.3-haa56f51_0.conda",
                "f56586392571c56af013cdf364167ae8dc7d7ab93acc06bab90d5133f62a60f6",
            ),
            Self::Servers(Release::V1_31) => (
                "kubernetes-server-1.31.4-h6d84b8b_0.conda",
                "ff4ff75dcfa1b8642d89129c31eca5b10898364553d1e4a8815766a5e8a636f8",
            ),
            Self::Servers(Release::V1_32) => (
                "kubernetes-server-1.32.3-h6d84b8b_0.conda",
                "2eef4c59ad4505b7b42c3e5aff72bb62fffa1d1c58f8ed8c90a339ff5f58cf6d",
            ),
            Self::Servers(Release::V1_33) => (
                "kubernetes-server-1.33.4-hc050d84_0.conda",
                "a961963d4f91b4763933e3ca79fe67572a9a3a3826b1dfea4e159d0aca2f4cb9",
            ),
            Self::Servers(Release::V1_34) => (
                "kubernetes-server-1.34.3-h6950dcc_0.conda",
                "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
            ),
            Self::Kubectl(Release::V1_30) => (
                "kubernetes-client-1.30.3-haa56f51_0.conda",
                "88b0ac855600f255ae60a4c58a11ceee2258e520e3f9d2a90dead86ffe89f1a5",
            ),
            Self::Kubectl(Release::V1_31) => (
                "kubernetes-client-1.31.4-h6d84b8b_0.conda",
                "88cc0f8eec6115f9139d5d30ebad3f3e1c67480bb327ace3e45e1853258b5a56",
            ),
            Self::Kubectl(Release::V1_32) => (
                "kubernetes-client-1.32.3-h6d84b8b_0.conda",
                "387729132844fb0c71fce73adeb1502a05d52b1ec94299d3794b7d842e96cc0c",
            ),
            Self::Kubectl(Release::V1_33) => (
                "kubernetes-client-1.33.4-hc050d84_0.conda",
                "70e226ee1a834aa3d9d7010cdeebc5f51f52b0c370fb34e62a8ff1c8b4af32a1",
            ),
            Self::Kubectl(Release::V1_34) => (
                "kubernetes-client-1.34.3-h6950dcc_0.conda",
                "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
            ),
            Self::Etcd => (
                "etcd-3.4.16-ha8f183a_0.tar.bz2",
                "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
            ),
        }
    }
}
