//! How serious a finding is, and which findings fail a run.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::ReportedFinding;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    #[default]
    Note,
    Warning,
    Error,
}

impl Severity {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// The lowest severity that fails a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Threshold {
    #[default]
    Error,
    Warning,
    Note,
    Never,
}

impl Threshold {
    pub(crate) fn is_reached_by(self, finding: &ReportedFinding) -> bool {
        let lowest = match self {
            Self::Error => Severity::Error,
            Self::Warning => Severity::Warning,
            Self::Note => Severity::Note,
            Self::Never => return false,
        };
        (finding.severity >= lowest || finding.is_fatal)
            && !finding.in_baseline
            && !finding.guessed
            && finding.ignored_because.is_none()
    }
}
