//! The platforms that programs are pinned for.

use std::env::consts::{ARCH, OS};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Platform {
    LinuxAmd64,
    LinuxArm64,
    MacAmd64,
    MacArm64,
}

impl Platform {
    pub(super) fn this() -> Option<Self> {
        match (OS, ARCH) {
            ("linux", "x86_64") => Some(Self::LinuxAmd64),
            ("linux", "aarch64") => Some(Self::LinuxArm64),
            ("macos", "x86_64") => Some(Self::MacAmd64),
            ("macos", "aarch64") => Some(Self::MacArm64),
            _ => None,
        }
    }

    /// It also names the platform's folder in the cache.
    pub(super) fn conda_name(self) -> &'static str {
        match self {
            Self::LinuxAmd64 => "linux-64",
            Self::LinuxArm64 => "linux-aarch64",
            Self::MacAmd64 => "osx-64",
            Self::MacArm64 => "osx-arm64",
        }
    }

    pub(super) fn go_name(self) -> &'static str {
        match self {
            Self::LinuxAmd64 => "linux-amd64",
            Self::LinuxArm64 => "linux-arm64",
            Self::MacAmd64 => "darwin-amd64",
            Self::MacArm64 => "darwin-arm64",
        }
    }
}
