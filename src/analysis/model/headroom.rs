//! How far a count can go, and what comes of more load. The JSON forms are stored data.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Subject;

/// The count that an autoscaler or a scalable object can reach.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Headroom {
    pub(crate) least: i64,
    /// `None` where nothing that is known sets an end.
    pub(crate) most: Option<i64>,
    /// That of its autoscaler.
    pub(crate) maximum: Option<i64>,
    /// What stops it at the most, in words.
    pub(crate) limit: Option<String>,
    #[serde(deserialize_with = "super::stored::or_default")]
    pub(crate) limited_by: Option<LimitKind>,
    /// Why the least is lower.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) doubts: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum LimitKind {
    Maximum,
    Schema,
    /// It is paused, or its `behavior` lets it take no step up.
    Disabled,
    /// No metric can pass its threshold.
    Threshold,
    LimitRange,
    Quota,
    Volume,
    Nodes,
}

impl fmt::Display for Headroom {
    /// "4 of 10", or "2 to 4 of 10".
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.most {
            Some(most) if most == self.least => write!(f, "{most}")?,
            Some(most) => write!(f, "{} to {most}", self.least)?,
            None => write!(f, "{} or more", self.least)?,
        }
        self.maximum.iter().try_for_each(|it| write!(f, " of {it}"))
    }
}

/// A multiple of the present load.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LoadFactor(f64);

#[derive(Debug, thiserror::Error)]
#[error("write a multiple of the present load, from 0.001x to 1000000x, such as 3x or 1.5x")]
pub(crate) struct NoLoadFactor;

impl LoadFactor {
    pub(crate) const PRESENT: Self = Self(1.0);

    pub(crate) fn of(self, load: f64) -> f64 {
        self.0 * load
    }
}

impl FromStr for LoadFactor {
    type Err = NoLoadFactor;

    fn from_str(text: &str) -> Result<Self, NoLoadFactor> {
        let number = text.strip_suffix(['x', 'X', '×']).unwrap_or(text);
        let factor = number.parse().ok().filter(|it| (1e-3..=1e6).contains(it));
        factor.map(Self).ok_or(NoLoadFactor)
    }
}

impl fmt::Display for LoadFactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x", self.0)
    }
}

/// What an autoscaler makes of another load.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Forecast {
    pub(crate) factor: LoadFactor,
    /// The count that the metrics call for.
    pub(crate) needs: i64,
    /// Whether the pods are throttled now, so that it may need more.
    pub(crate) at_least: bool,
    /// The count at which it comes to rest, at best.
    pub(crate) reaches: i64,
    /// Until its last step. `None` if that is more than a day.
    pub(crate) seconds: Option<i64>,
    /// What stops it short of its need.
    pub(crate) ceiling: Option<String>,
    pub(crate) assumes: Vec<String>,
}

/// Autoscalers that each have room alone, and not all at once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Crowding {
    pub(crate) consumers: Vec<Subject>,
    #[serde(deserialize_with = "super::stored::or_default")]
    pub(crate) limited_by: Option<LimitKind>,
    pub(crate) message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) context: Option<String>,
}
