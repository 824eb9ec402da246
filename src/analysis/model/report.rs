//! The report that `check`, `scan` and `prove` share. Its JSON form is stored data.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Finding, PerRole, Place, ProofStep, ScalePath, Support, Verdict};

pub(crate) const SCHEMA_VERSION: u64 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Report {
    pub(crate) schema_version: u64,
    pub(crate) types: Vec<TypeRow>,
    pub(crate) findings: Vec<Finding>,
    /// The findings that a configuration or an annotation set aside.
    #[serde(default)]
    pub(crate) ignored: Vec<Finding>,
    #[serde(default)]
    pub(crate) not_checked: Vec<NotChecked>,
    #[serde(default)]
    pub(crate) problems: Vec<Problem>,
    #[serde(default)]
    pub(crate) summary: Summary,
}

/// One served version of one CRD.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TypeRow {
    pub(crate) crd: String,
    pub(crate) version: String,
    pub(crate) verdict: Verdict,
    pub(crate) location: Place,
    #[serde(default)]
    pub(crate) consumers: Support,
    #[serde(default)]
    pub(crate) paths: PerRole<Option<ScalePath>>,
    /// Whether scale clients use this version.
    #[serde(default)]
    pub(crate) preferred: bool,
    /// Why the verdict is `unknown`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) objects: Option<ObjectCounts>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) context: Option<String>,
    /// What `prove` did, and what the server answered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) steps: Vec<ProofStep>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ObjectCounts {
    /// Judged from the list.
    pub(crate) listed: usize,
    /// Whose `/scale` was really read.
    pub(crate) read: usize,
    /// Written to in a dry run.
    pub(crate) probed: usize,
}

impl TypeRow {
    /// Takes back what the definition promised, when it could not be confirmed. What the
    /// definition shows to be broken stays so.
    pub(crate) fn unconfirm(&mut self, reason: &str) {
        if matches!(self.verdict, Verdict::Ok | Verdict::Nosel) {
            self.verdict = Verdict::Unknown;
        }
        self.consumers.unconfirm();
        self.reason = Some(reason.to_owned());
    }
}

/// Something that was left out without making the job fail.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct NotChecked {
    pub(crate) what: String,
    pub(crate) reason: String,
}

impl NotChecked {
    pub(crate) fn new(what: impl fmt::Display, reason: impl fmt::Display) -> Self {
        Self {
            what: what.to_string(),
            reason: reason.to_string(),
        }
    }
}

/// A part of the job that could not be done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Problem {
    pub(crate) message: String,
    pub(crate) location: Place,
}

impl Problem {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self {
            message: message.to_string(),
            location: None,
        }
    }

    pub(crate) fn at(location: Place, message: impl fmt::Display) -> Self {
        Self {
            message: message.to_string(),
            location,
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            Some(location) => write!(f, "{location}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Summary {
    pub(crate) ok: usize,
    pub(crate) nosel: usize,
    pub(crate) broken: usize,
    pub(crate) noscale: usize,
    pub(crate) unknown: usize,
    pub(crate) errors: usize,
    pub(crate) warnings: usize,
    pub(crate) notes: usize,
    pub(crate) ignored: usize,
    /// Findings that the baseline has too; they are also counted by severity.
    pub(crate) in_baseline: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) files: Option<FileCounts>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileCounts {
    pub(crate) checked: usize,
    /// Templates, and files that cannot concern scaling.
    pub(crate) skipped: usize,
}

impl Report {
    pub(crate) fn count(&self, verdict: Verdict) -> usize {
        self.types
            .iter()
            .filter(|row| row.verdict == verdict)
            .count()
    }
}
