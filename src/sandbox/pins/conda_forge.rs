//! conda-forge's builds for Linux on x86-64.

use super::{Package, Pin, Release, Source};

pub(super) fn pin(package: Package) -> Pin {
    let programs: &[&str] = match package {
        Package::Servers(_) => &[
            "kube-apiserver",
            "kube-controller-manager",
            "kube-scheduler",
        ],
        Package::Kubectl(_) => &["kubectl"],
        Package::Etcd(_) => &["etcd"],
    };
    let (file, sha256) = archive(package);
    Pin::new(file, Source::CondaForge, sha256, programs)
}

fn archive(package: Package) -> (&'static str, &'static str) {
    match package {
        Package::Servers(Release::V1_30) => (
            "kubernetes-server-1.30.3-haa56f51_0.conda",
            "f56586392571c56af013cdf364167ae8dc7d7ab93acc06bab90d5133f62a60f6",
        ),
        Package::Servers(Release::V1_31) => (
            "kubernetes-server-1.31.4-h6d84b8b_0.conda",
            "ff4ff75dcfa1b8642d89129c31eca5b10898364553d1e4a8815766a5e8a636f8",
        ),
        Package::Servers(Release::V1_32) => (
            "kubernetes-server-1.32.3-h6d84b8b_0.conda",
            "2eef4c59ad4505b7b42c3e5aff72bb62fffa1d1c58f8ed8c90a339ff5f58cf6d",
        ),
        Package::Servers(Release::V1_33) => (
            "kubernetes-server-1.33.4-hc050d84_0.conda",
            "a961963d4f91b4763933e3ca79fe67572a9a3a3826b1dfea4e159d0aca2f4cb9",
        ),
        Package::Servers(Release::V1_34) => (
            "kubernetes-server-1.34.3-h6950dcc_0.conda",
            "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
        ),
        Package::Kubectl(Release::V1_30) => (
            "kubernetes-client-1.30.3-haa56f51_0.conda",
            "88b0ac855600f255ae60a4c58a11ceee2258e520e3f9d2a90dead86ffe89f1a5",
        ),
        Package::Kubectl(Release::V1_31) => (
            "kubernetes-client-1.31.4-h6d84b8b_0.conda",
            "88cc0f8eec6115f9139d5d30ebad3f3e1c67480bb327ace3e45e1853258b5a56",
        ),
        Package::Kubectl(Release::V1_32) => (
            "kubernetes-client-1.32.3-h6d84b8b_0.conda",
            "387729132844fb0c71fce73adeb1502a05d52b1ec94299d3794b7d842e96cc0c",
        ),
        Package::Kubectl(Release::V1_33) => (
            "kubernetes-client-1.33.4-hc050d84_0.conda",
            "70e226ee1a834aa3d9d7010cdeebc5f51f52b0c370fb34e62a8ff1c8b4af32a1",
        ),
        Package::Kubectl(Release::V1_34) => (
            "kubernetes-client-1.34.3-h6950dcc_0.conda",
            "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
        ),
        Package::Etcd(_) => (
            "etcd-3.4.16-ha8f183a_0.tar.bz2",
            "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
        ),
    }
}
