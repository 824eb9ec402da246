//! The report that `check`, `scan` and `prove` share. Its JSON form is stored data.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{
    ConsumerRow, Crowding, FieldPath, PerPath, Place, ProofStep, ReportedFinding, Support, Verdict,
    masked,
};

pub(crate) const SCHEMA_VERSION: u64 = 1;

/// The reason under which test data is set aside.
pub(crate) const TEST_DATA: &str = "test data";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Report {
    pub(crate) schema_version: u64,
    pub(crate) types: Vec<TypeRow>,
    /// Worst first.
    pub(crate) consumers: Vec<ConsumerRow>,
    /// Where they cannot all grow at once.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) together: Vec<Crowding>,
    pub(crate) findings: Vec<ReportedFinding>,
    /// The findings that a configuration or an annotation set aside.
    pub(crate) ignored: Vec<ReportedFinding>,
    pub(crate) not_checked: Vec<NotChecked>,
    pub(crate) problems: Vec<Problem>,
    /// What the user should hear of, although it changes no result.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) notices: Vec<Problem>,
    pub(crate) summary: Summary,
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
    pub(crate) paths: PerPath<Option<FieldPath>>,
    /// Whether scale clients use this version.
    pub(crate) preferred: bool,
    /// The one count that its schema allows, so that it scales only for PDBs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) only_count: Option<i64>,
    /// The place of the row that is shown for it, if it is a copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) copy_of: Place,
    /// Why it is set aside.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ignored_because: Option<String>,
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
    /// Whether not even a strict run fails for it, as for test data.
    #[serde(skip)]
    pub(crate) is_optional: bool,
    /// What its reason comes to, where others have that in other words.
    #[serde(skip)]
    pub(crate) cause: Option<&'static str>,
}

impl NotChecked {
    pub(crate) fn new(what: impl fmt::Display, reason: impl fmt::Display) -> Self {
        Self {
            what: what.to_string(),
            reason: masked(&reason.to_string()).into_owned(),
            is_optional: false,
            cause: None,
        }
    }

    pub(crate) fn due_to(self, cause: &'static str) -> Self {
        let cause = Some(cause);
        Self { cause, ..self }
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
        Self::at(None, message)
    }

    pub(crate) fn at(location: Place, message: impl fmt::Display) -> Self {
        Self {
            message: masked(&message.to_string()).into_owned(),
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
    /// Those that were read, and whose target or pods are not in the input.
    pub(crate) unjudged_consumers: usize,
    pub(crate) errors: usize,
    pub(crate) warnings: usize,
    pub(crate) notes: usize,
    pub(crate) ignored: usize,
    /// Findings that the baseline has too; they are also counted by severity.
    pub(crate) in_baseline: usize,
    /// Findings that are copies of others; they too are counted by severity.
    pub(crate) copies: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) files: Option<FileCounts>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct FileCounts {
    pub(crate) checked: usize,
    /// Those in which no object was judged.
    pub(crate) skipped: usize,
    /// Those that concern scaling, and are set aside.
    pub(crate) test_data: usize,
    /// What stands in templates that were not rendered, and in charts that are elsewhere.
    pub(crate) unrendered: Unrendered,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Unrendered {
    pub(crate) autoscalers: usize,
    pub(crate) pdbs: usize,
    /// Whether `--render` was given.
    #[serde(skip)]
    pub(crate) was_tried: bool,
    /// How many of them are in the input's own charts.
    #[serde(skip)]
    pub(crate) in_charts: usize,
}

impl Unrendered {
    pub(crate) fn total(self) -> usize {
        self.autoscalers + self.pdbs
    }
}

impl std::ops::AddAssign for Unrendered {
    fn add_assign(&mut self, other: Self) {
        self.autoscalers += other.autoscalers;
        self.pdbs += other.pdbs;
        self.in_charts += other.in_charts;
    }
}

impl Report {
    pub(crate) fn has_judged_anything(&self) -> bool {
        self.summary.consumers > 0
            || self
                .judged_rows()
                .any(|row| row.verdict != Verdict::Unknown)
    }

    /// The rows that are neither copies nor set aside.
    pub(crate) fn shown_rows(&self) -> impl Iterator<Item = &TypeRow> + Clone {
        self.judged_rows().filter(|row| row.copy_of.is_none())
    }

    /// What was not checked and why: rows first, then everything else.
    pub(crate) fn gaps(&self) -> impl Iterator<Item = (String, &str)> {
        let rows = self.shown_rows().filter_map(|row| {
            let place = row
                .location
                .as_ref()
                .map(|at| format!(" ({}:{})", at.file, at.line))
                .unwrap_or_default();
            Some((
                format!("{} {}", row.crd, row.version).trim_end().to_owned() + &place,
                row.reason.as_deref()?,
            ))
        });
        rows.chain(
            self.not_checked
                .iter()
                .map(|gap| (gap.what.clone(), gap.reason.as_str())),
        )
    }

    pub(crate) fn judged_rows(&self) -> impl Iterator<Item = &TypeRow> + Clone {
        self.types
            .iter()
            .filter(|row| row.ignored_because.is_none())
    }

    pub(crate) fn count(&self, verdict: Verdict) -> usize {
        self.shown_rows()
            .filter(|row| row.verdict == verdict)
            .count()
    }
}
