//! Releases of Kubernetes, for files that meet no cluster.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

/// A minor release: 34 is 1.34.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct KubeVersion(pub(crate) u16);

#[derive(Debug, thiserror::Error)]
pub(crate) enum NoKubeVersion {
    #[error("{0:?} is no release of Kubernetes; write one such as \"1.34\"")]
    Malformed(String),
    #[error("what Kubernetes {0} refuses is not known; name {first} or later", first = KubeVersion::FIRST_KNOWN)]
    TooOld(KubeVersion),
}

impl KubeVersion {
    /// The first that serves both autoscaling/v2 and policy/v1.
    const FIRST_KNOWN: Self = Self(23);
    pub(crate) const OLDEST: Self = Self(30);
    /// The one that the sandbox runs, and that charts are rendered for.
    pub(crate) const USUAL: Self = Self(34);
    pub(crate) const NEWEST: Self = Self(37);
}

impl FromStr for KubeVersion {
    type Err = NoKubeVersion;

    /// It takes what `kubectl version` prints, such as `v1.33.4-eks-e386d34`.
    fn from_str(text: &str) -> Result<Self, NoKubeVersion> {
        let minor = text.trim_start_matches('v').strip_prefix("1.");
        let minor = minor.and_then(|rest| rest.split(['.', '+', '-']).next()?.parse().ok());
        match minor.map(Self) {
            None => Err(NoKubeVersion::Malformed(text.to_owned())),
            Some(old) if old < Self::FIRST_KNOWN => Err(NoKubeVersion::TooOld(old)),
            Some(version) => Ok(version),
        }
    }
}

impl TryFrom<String> for KubeVersion {
    type Error = NoKubeVersion;

    fn try_from(text: String) -> Result<Self, NoKubeVersion> {
        text.parse()
    }
}

impl fmt::Display for KubeVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

/// The releases in which something is so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Releases {
    All,
    From(KubeVersion),
    Before(KubeVersion),
}

impl Releases {
    pub(crate) fn have(self, version: KubeVersion) -> bool {
        match self {
            Self::All => true,
            Self::From(first) => version >= first,
            Self::Before(end) => version < end,
        }
    }

    pub(crate) fn are_all_supported(self) -> bool {
        self.have(KubeVersion::OLDEST) && self.have(KubeVersion::NEWEST)
    }

    /// Whether they have the one that is named, or else any supported one.
    pub(crate) fn concern(self, named: Option<KubeVersion>) -> bool {
        match named {
            Some(version) => self.have(version),
            None => self.have(KubeVersion::OLDEST) || self.have(KubeVersion::NEWEST),
        }
    }
}
