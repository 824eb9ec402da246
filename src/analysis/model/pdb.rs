//! A PodDisruptionBudget.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::{
    Condition, Consumer, Edit, Located, Meta, ObjectKey, Place, Pod, Remedy, Selector, counted,
};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pdb {
    pub(crate) meta: Meta,
    pub(crate) consumer: &'static Consumer,
    /// `None` selects no pod.
    pub(crate) selector: Option<Selector>,
    pub(crate) selector_at: Place,
    /// `None` if it has neither field.
    pub(crate) allowance: Option<Located<Allowance>>,
    pub(crate) always_evicts_unhealthy: bool,
    pub(crate) conditions: Vec<Condition>,
    /// What the disruption controller has worked out from the present spec.
    pub(crate) reported: Option<Budget>,
    /// The pods whose eviction was granted, and whose deletion the controller has yet to see.
    pub(crate) disrupted: Vec<String>,
    /// The field manager of its spec, if that is named like an operator.
    pub(crate) managed_by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Allowance {
    MinAvailable(Share),
    MaxUnavailable(Share),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Share {
    Count(i64),
    Percent(i64),
    /// A placeholder, or something else that is neither.
    Unknown,
}

/// A PDB's arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Budget {
    pub(crate) expected: i64,
    pub(crate) healthy: i64,
    pub(crate) needed: i64,
    pub(crate) allowed: i64,
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            expected,
            healthy,
            needed,
            allowed,
        } = self;
        write!(
            f,
            "expected {expected}, healthy {healthy}, needed {needed}, allowed {allowed}"
        )
    }
}

impl Share {
    /// As in a spec.
    pub(crate) fn written(self) -> Option<String> {
        match self {
            Self::Count(count) => Some(count.to_string()),
            Self::Percent(percent) => Some(format!("{percent}%")),
            Self::Unknown => None,
        }
    }

    /// A percentage is rounded up, in either field.
    pub(crate) fn of(self, expected: i64) -> Option<i64> {
        match self {
            Self::Count(count) => Some(count),
            Self::Percent(percent) => Some(percent.checked_mul(expected)?.checked_add(99)? / 100),
            Self::Unknown => None,
        }
    }
}

impl Allowance {
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::MinAvailable(_) => "minAvailable",
            Self::MaxUnavailable(_) => "maxUnavailable",
        }
    }

    fn share(self) -> Share {
        let (Self::MinAvailable(share) | Self::MaxUnavailable(share)) = self;
        share
    }

    /// Whether it allows no eviction, however many pods there are.
    pub(crate) fn is_nothing(self) -> bool {
        matches!(
            self,
            Self::MaxUnavailable(Share::Count(0) | Share::Percent(0))
                | Self::MinAvailable(Share::Percent(100..))
        )
    }

    /// "minAvailable is 50% of 3 pods, rounded up to 2".
    pub(crate) fn applied_to(self, expected: i64) -> String {
        let plain = format!("{self} of {}", counted(expected, "pod"));
        match (self.share(), self.share().of(expected)) {
            (Share::Percent(percent), Some(count))
                if percent.saturating_mul(expected) % 100 != 0 =>
            {
                format!("{plain}, rounded up to {count}")
            }
            _ => plain,
        }
    }
}

impl fmt::Display for Allowance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let share = self.share().written();
        let share = share
            .as_deref()
            .unwrap_or("neither a count nor a percentage");
        write!(f, "{} is {share}", self.key())
    }
}

impl Pdb {
    pub(crate) const NO_LIMIT: &str =
        "it has neither minAvailable nor maxUnavailable, so it expects no pod";

    /// The form, in words, if it needs the owners' desired counts. An integer `minAvailable` does not.
    pub(crate) fn needs_scale(&self) -> Option<&'static str> {
        match self.allowance.as_ref()?.value {
            Allowance::MaxUnavailable(_) => Some("maxUnavailable"),
            Allowance::MinAvailable(Share::Percent(_)) => Some("a percentage in minAvailable"),
            Allowance::MinAvailable(_) => None,
        }
    }

    /// The operator that wrote it, if one did. What it says is then that operator's decision.
    pub(crate) fn operator(&self) -> Option<String> {
        match (&self.managed_by, &self.meta.owner) {
            (_, Some(owner)) => Some(format!("the operator of {owner}")),
            (Some(manager), None) => Some(format!("the operator {manager}")),
            (None, None) => None,
        }
    }

    /// Gives it this allowance, and takes out the other, as the API server refuses both. `None`
    /// where an operator wrote it.
    pub(crate) fn allowing(&self, allowance: Allowance) -> Option<Remedy> {
        let Share::Count(count) = allowance.share() else {
            return None;
        };
        let old = self.allowance.as_ref().map(|it| it.value.key());
        let old = old.filter(|key| *key != allowance.key());
        let removal = old.map(|key| Edit::at(&["spec", key], serde_json::Value::Null));
        let edits = removal
            .into_iter()
            .chain([Edit::at(&["spec", allowance.key()], count)]);
        self.meta.edit(edits).filter(|_| self.operator().is_none())
    }

    /// The words that go with advice to set this key, as the API server refuses both.
    pub(crate) fn in_place_of(&self, key: &str) -> String {
        let old = self.allowance.as_ref().map(|it| it.value.key());
        let old = old.filter(|it| *it != key);
        old.map(|it| format!(" in place of {it}"))
            .unwrap_or_default()
    }

    /// An integer `minAvailable` that lets one of so many pods go, if that is not the only one.
    pub(crate) fn sparing_one_of(&self, pods: i64) -> Option<Remedy> {
        self.allowing(Allowance::MinAvailable(Share::Count(pods - 1)))
            .filter(|_| pods > 1)
    }

    pub(crate) fn allowance_at(&self) -> Place {
        self.allowance.as_ref()?.at.clone()
    }

    pub(crate) fn selects(&self, pod: &Pod) -> bool {
        pod.meta.namespace == self.meta.namespace
            && self
                .selector
                .as_ref()
                .is_some_and(|it| it.matches(&pod.labels))
    }

    /// What the disruption controller makes of these numbers of pods.
    pub(crate) fn budget(&self, expected: i64, healthy: i64) -> Option<Budget> {
        let (expected, needed) = match self.allowance.as_ref().map(|it| it.value) {
            Some(Allowance::MinAvailable(least)) => (expected, least.of(expected)?),
            Some(Allowance::MaxUnavailable(most)) => {
                (expected, (expected - most.of(expected)?).max(0))
            }
            None => (0, 0),
        };
        let allowed = if expected > 0 {
            (healthy - needed).max(0)
        } else {
            0
        };
        Some(Budget {
            expected,
            healthy,
            needed,
            allowed,
        })
    }

    /// The owners whose desired count it needs, once for each of their pods.
    pub(crate) fn owners_among<'a>(
        &'a self,
        pods: &'a [Arc<Pod>],
    ) -> impl Iterator<Item = ObjectKey> + 'a {
        let pods = pods
            .iter()
            .filter(|pod| self.needs_scale().is_some() && self.selects(pod));
        pods.filter_map(|pod| Some(pod.meta.owner.as_ref()?.seen_from(&pod.meta)))
    }
}
