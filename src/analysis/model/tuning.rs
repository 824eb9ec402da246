//! How an autoscaler or a PDB is set, as `diff` compares it. Its JSON form is stored data.

use serde::{Deserialize, Serialize};

/// Amounts are in thousandths.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Tuning {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) minimum: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) maximum: Option<i64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) metrics: Vec<MetricTuning>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) scale_up: Option<Pace>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) scale_down: Option<Pace>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) evictions: Option<Evictions>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct MetricTuning {
    pub(crate) name: String,
    pub(crate) container: Option<String>,
    #[serde(deserialize_with = "super::stored::or_default")]
    pub(crate) unit: MetricUnit,
    /// `None` where the target is not known.
    pub(crate) grows_above_milli: Option<i64>,
    /// The threshold that the shrinking approaches as the count grows.
    pub(crate) shrinks_below_milli: Option<i64>,
    /// What a percentage is a share of.
    pub(crate) request_milli: Option<i64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum MetricUnit {
    Percent,
    /// So much of a resource for each pod.
    Resource,
    PerReplica,
    #[default]
    Total,
}

/// How fast it moves in one direction.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Pace {
    pub(crate) disabled: bool,
    pub(crate) window_seconds: i64,
    /// With none, it has no `behavior`.
    pub(crate) policies: Vec<PaceStep>,
    /// Whether the policy that allows the least counts.
    pub(crate) takes_least: bool,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PaceStep {
    pub(crate) percent: bool,
    pub(crate) value: i64,
    pub(crate) period_seconds: i64,
}

/// What a PDB allows while all its pods are healthy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Evictions {
    /// Each is a count or a percentage, as in its spec.
    pub(crate) min_available: Option<String>,
    pub(crate) max_unavailable: Option<String>,
    /// The fewest pods that its workloads may run, and how many of those may go at once.
    pub(crate) pods: Option<i64>,
    pub(crate) allowed: Option<i64>,
}
