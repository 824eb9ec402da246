//! The report that `check`, `scan` and `prove` share. Its JSON form is stored data.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    ConsumerRow, Finding, Location, PerRole, Place, ProofStep, ScalePath, SourceMap, Support,
    Verdict,
};

pub(crate) const SCHEMA_VERSION: u64 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Report {
    pub(crate) schema_version: u64,
    pub(crate) types: Vec<TypeRow>,
    /// Worst first.
    pub(crate) consumers: Vec<ConsumerRow>,
    pub(crate) findings: Vec<Finding>,
    /// The findings that a configuration or an annotation set aside.
    pub(crate) ignored: Vec<Finding>,
    pub(crate) not_checked: Vec<NotChecked>,
    pub(crate) problems: Vec<Problem>,
    /// What the user should hear of, although it changes no result.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) notices: Vec<Problem>,
    pub(crate) summary: Summary,
    #[serde(skip)]
    pub(crate) renderings: Vec<SourceMap>,
}

/// One served version of one CRD.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct TypeRow {
    pub(crate) crd: String,
    pub(crate) version: String,
    #[serde(deserialize_with = "super::stored::or_default")]
    pub(crate) verdict: Verdict,
    pub(crate) location: Place,
    pub(crate) consumers: Support,
    pub(crate) paths: PerRole<Option<ScalePath>>,
    /// Whether scale clients use this version.
    pub(crate) preferred: bool,
    /// Why the verdict is `unknown`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) objects: Option<ObjectCounts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) context: Option<String>,
    /// What `prove` did, and what the server answered.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) steps: Vec<ProofStep>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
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
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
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
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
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
    /// The autoscalers and PDBs that were judged.
    pub(crate) consumers: usize,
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
#[serde(default)]
pub(crate) struct FileCounts {
    pub(crate) checked: usize,
    /// Templates, and files that cannot concern scaling.
    pub(crate) skipped: usize,
}

impl Report {
    pub(crate) fn has_judged_anything(&self) -> bool {
        self.summary.consumers > 0 || self.types.iter().any(|row| row.verdict != Verdict::Unknown)
    }

    /// The file on disk behind a place in a rendering.
    pub(crate) fn file_behind(&self, at: &Location) -> Option<&Arc<str>> {
        self.renderings.iter().find_map(|map| map.file_behind(at))
    }

    pub(crate) fn count(&self, verdict: Verdict) -> usize {
        self.types
            .iter()
            .filter(|row| row.verdict == verdict)
            .count()
    }
}
