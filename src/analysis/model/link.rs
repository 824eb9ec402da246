//! The chain from a consumer to its metrics, and on to the pods that it asks for.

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
    Controller,
    Count,
    Operator,
    Arrival,
    Headroom,
    /// Only under `--load`.
    Load,
    Budget,
    Applied,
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
            Self::Controller => "its controller",
            Self::Count => "count asked for",
            Self::Operator => "operator follows",
            Self::Arrival => "pods arrive",
            Self::Headroom => "headroom",
            Self::Load => "under load",
            Self::Budget => "evictions",
            Self::Applied => "requests applied",
        }
    }
}
