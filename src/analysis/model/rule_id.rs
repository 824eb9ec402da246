//! The ids of the rules. They are part of the interface, and never change.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::closest;

macro_rules! rule_ids {
    ($($variant:ident = $id:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(into = "&str", try_from = "String")]
        pub(crate) enum RuleId {
            $($variant,)*
        }

        impl RuleId {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant,)*];

            pub(crate) fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $id,)*
                }
            }
        }
    };
}

rule_ids! {
    PathInvalid = "path-invalid",
    PathNotDotted = "path-not-dotted",
    PathPruned = "path-pruned",
    PathPrunedInStorage = "path-pruned-in-storage",
    PathWrongType = "path-wrong-type",
    PathNearMiss = "path-near-miss",
    PathUndeclared = "path-undeclared",
    ScaleKeyUnknown = "scale-key-unknown",
    SelectorPathMissing = "selector-path-missing",
    StatusSubresourceMissing = "status-subresource-missing",
    ReplicasOptional = "replicas-optional",
    VersionsDisagree = "versions-disagree",
    CrdRefused = "crd-refused",
    ObjectsMissing = "objects-missing",
    ReplicasUnset = "replicas-unset",
    ScaleUnreadable = "scale-unreadable",
    StatusUnwritten = "status-unwritten",
    SelectorEmpty = "selector-empty",
    SelectorInvalid = "selector-invalid",
    SelectorMatchesNothing = "selector-matches-nothing",
    SelectorCountMismatch = "selector-count-mismatch",
    WriteDropped = "write-dropped",
    WriteRefused = "write-refused",
    TargetMissing = "target-missing",
    TargetUnchecked = "target-unchecked",
    TargetNotScalable = "target-not-scalable",
    TargetNeedsSelector = "target-needs-selector",
    TargetClusterScoped = "target-cluster-scoped",
    TargetIsOwned = "target-is-owned",
    TargetAtZero = "target-at-zero",
    AutoscalersOverlap = "autoscalers-overlap",
    BoundsConflict = "bounds-conflict",
    ReplicasContested = "replicas-contested",
    KedaReadsOtherField = "keda-reads-other-field",
    PdbOwnerNotScalable = "pdb-owner-not-scalable",
    RbacScaleMissing = "rbac-scale-missing",
    AdmissionBypassed = "admission-bypassed",
    MetricsUnavailable = "metrics-unavailable",
    ProveDisagrees = "prove-disagrees",
    OperatorNotFollowing = "operator-not-following",
}

#[derive(Debug, thiserror::Error)]
#[error("there is no rule {written:?}; {}", hint(written))]
pub(crate) struct UnknownRule {
    written: String,
}

fn hint(written: &str) -> String {
    match closest(written, RuleId::ALL.iter().map(|rule| rule.as_str())) {
        Some(rule) => format!("did you mean {rule}?"),
        None => "`scalecheck rules` lists them".to_owned(),
    }
}

impl FromStr for RuleId {
    type Err = UnknownRule;

    fn from_str(id: &str) -> Result<Self, UnknownRule> {
        let found = Self::ALL.iter().find(|rule| rule.as_str() == id);
        found.copied().ok_or_else(|| UnknownRule {
            written: id.to_owned(),
        })
    }
}

impl TryFrom<String> for RuleId {
    type Error = UnknownRule;

    fn try_from(id: String) -> Result<Self, UnknownRule> {
        id.parse()
    }
}

impl From<RuleId> for &str {
    fn from(rule: RuleId) -> Self {
        rule.as_str()
    }
}

impl fmt::Display for RuleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
