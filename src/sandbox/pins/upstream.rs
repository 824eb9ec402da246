//! The Kubernetes project's own builds, for the other platforms.

use super::{Pin, Platform, Release, Source};

/// SHA-512 sums, from `envtest-releases.yaml` in kubernetes-sigs/controller-tools.
struct Envtest {
    version: &'static str,
    linux_arm64: &'static str,
    mac_amd64: &'static str,
    mac_arm64: &'static str,
}

/// The archive that `setup-envtest` takes. It has no controller manager.
pub(super) fn envtest(release: Release, platform: Platform) -> Option<Pin> {
    let sums = envtest_sums(release);
    let sha512 = match platform {
        Platform::LinuxAmd64 => return None,
        Platform::LinuxArm64 => sums.linux_arm64,
        Platform::MacAmd64 => sums.mac_amd64,
        Platform::MacArm64 => sums.mac_arm64,
    };
    let tag = format!("envtest-v{}", sums.version);
    let file = format!("{tag}-{}.tar.gz", platform.go_name());
    let url = format!(
        "https://github.com/kubernetes-sigs/controller-tools/releases/download/{tag}/{file}"
    );
    Some(Pin::new(
        &file,
        Source::Url(url),
        sha512,
        &["etcd", "kube-apiserver", "kubectl"],
    ))
}

/// The release's server archive, with the SHA-512 sum from its changelog. There is none for macOS.
pub(super) fn server(release: Release, platform: Platform) -> Option<Pin> {
    let (version, sha512) = match (platform, release) {
        (Platform::LinuxArm64, Release::V1_30) => (
            "1.30.0",
            "ddf0c4a47f1cd1ad44e9773b2cf8255c6fb11ef84fa42e73dd9479b9a8b8c94a8dd5ba6581ee3aa152354d9a2fe1ad219ba5289c64aa6b9ddd7ddbca000525d4",
        ),
        (Platform::LinuxArm64, Release::V1_32) => (
            "1.32.5",
            "4b9ee5704be840b05b0ec6914e5312d42a8213cf805c90d7ed687785fd1267bce09178490696919a568b0e50c3bdd1eb5dce3eb364c566332fa14c4f4c356f03",
        ),
        (Platform::LinuxArm64, Release::V1_34) => (
            "1.34.3",
            "788e89509219b22e08ec436bc4ba39ccf47237b78253bdb26b1d2287c22d2edabacb8f2102d657fd259e3c7d2d2b671ba33ca60383beabd480873bcc30773d7b",
        ),
        _ => return None,
    };
    let platform = platform.go_name();
    let url = format!("https://dl.k8s.io/v{version}/kubernetes-server-{platform}.tar.gz");
    Some(Pin::new(
        &format!("kubernetes-server-v{version}-{platform}.tar.gz"),
        Source::Url(url),
        sha512,
        &[
            "kube-apiserver",
            "kube-controller-manager",
            "kube-scheduler",
            "kubectl",
        ],
    ))
}

fn envtest_sums(release: Release) -> Envtest {
    match release {
        Release::V1_30 => Envtest {
            version: "1.30.3",
            linux_arm64: "b25c45d4737922e12343344b2824d2681c0066f92242d59bb9ca2f3d15253f1b0eaa88f565d98fc6fcb0df24e679169ed0ecdc47782a4e2587dde76b19abbb0d",
            mac_amd64: "5635beb6e08a228318a43d9df27ba92879c8ce553a396e18330632b85b4724b3f2c49cb41c550c1629906f583bb3326f977c74145726b8727c846d14363d3373",
            mac_arm64: "878eed3016fbc505cab310b49be2badb2db88eaaa02fa21c448c0ff596d5cfd28f94db29432050eb27f1a7afea71157edcb4fe6148f28e63bf4668ab7d5d8b5b",
        },
        Release::V1_31 => Envtest {
            version: "1.31.0",
            linux_arm64: "72f5c8fd615c9db62eeb66e30edfda0f3879bffa3577c5776ec83363c018d7f51c174ac5ea807414072a21f8151a7bdf9826f414543f690686550e49db202ca0",
            mac_amd64: "d681838609a1b0856e731888e0db0a1191003e1021801b5969b7d7084130076b30b2d99e53e460f1c5202b3308354a2118bd4a330d06d97797ef009dd56e256e",
            mac_arm64: "e42c27e1ee90d13d56189e665d4c79b7a34f637581fc7e20b028a3c16b22b85060760eb91ca79901bc1c22dcd0d66ef41a0f760c2f1ae65265f0576e4109d87d",
        },
        Release::V1_32 => Envtest {
            version: "1.32.0",
            linux_arm64: "ce6e44c5a3e99b595138cde396c1b179095db477be8ccd9f05cbd135bc15c391000d6e146907922872f0199b9c13a7e8ab6b5402f8cae3522514f0ef65914000",
            mac_amd64: "a7824ff8ae9c5062bcbde243a7a3a1c76e02de0c92e2b332daf1954405aeded856023f277d74197862d0d5909e9e1dca451b5f2e84796e451ad6011ec98f8433",
            mac_arm64: "728c66ef9c2503dd1eda1a398f57a04829ab7033e1007b5e23d6cc865e8ac5a753e4986847c8f5b76b3497ae4e3e468120e25ec5dfe3a3b1901d3ff20b97a7f9",
        },
        Release::V1_33 => Envtest {
            version: "1.33.0",
            linux_arm64: "366ba32b2154c16e0ce952ed69731feefed187c88030f76a14bda5921a498d0aa25528629fc41c225cf78c91fd4a424a472e38efec91e8fcbd254fac0e150a54",
            mac_amd64: "71a387a4cac32b17e22046df594090b6503fc074be8caae78bc80ef83949e292a1290eefe725acd41ce4bec730f7442006f2a9eb19d8e2d4d9df2feb67da04ba",
            mac_arm64: "623dc02432905e58738c5611b8b0808437762755003dbaee266ded27dfe9a37d5a75ed6578ac4fbb261c7cd19c0199a7428de77b40b2f881912a4468c4d98d61",
        },
        Release::V1_34 => Envtest {
            version: "1.34.1",
            linux_arm64: "bf13d2456183e66d084e28e1c9eed6a408fb77a06d8d1fd0461a7d9bc0c90b63d29ea67870b28f80d1f992acb026007d6f43987753c859c81d6a78bc1ca2c903",
            mac_amd64: "d9e0464dc1708c36ab41147b5e364c8b8e201eafc14c299dcbe58ebeaa82c651b8e834647167a951ded8c6d08c616aadbae1673a54743f9c8fa15a278c78c0c0",
            mac_arm64: "43d7c10b74100d20044df7c73be03e26f8243a9cb7c1d3035e581ee7bb0c7ffcaf759b9e182186b5bb2f47d1608835414ca443181a02d9ecb6c9cf04b43e3809",
        },
    }
}
