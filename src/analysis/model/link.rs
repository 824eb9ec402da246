//! The chain from a consumer to its metrics.

use serde::Serialize;

/// The links, in the order in which a consumer depends on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Link {
    Target,
    Version,
    Scale,
    CurrentCount,
    Selector,
    Pods,
    Writes,
    OtherWriters,
    Metrics,
}

impl Link {
    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Target => "target found",
            Self::Version => "version really used",
            Self::Scale => "/scale readable",
            Self::CurrentCount => "current count",
            Self::Selector => "selector",
            Self::Pods => "pods",
            Self::Writes => "writes accepted",
            Self::OtherWriters => "other writers",
            Self::Metrics => "metrics",
        }
    }
}
