//! The report that `check`, `scan` and `prove` share. Its JSON form is stored data.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{
    Finding, PerRole, Place, ScalePath, Severity, Support, Verdict, reading_order, version_priority,
};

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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ProofStep {
    /// A stable id, such as `write-scale`.
    pub(crate) step: String,
    pub(crate) outcome: StepOutcome,
    /// What was done and what the server answered.
    pub(crate) detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum StepOutcome {
    Passed,
    Failed,
    NotRun,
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

impl Default for Report {
    fn default() -> Self {
        Self {
            schema_version: SCHEMA_VERSION,
            types: Vec::new(),
            findings: Vec::new(),
            ignored: Vec::new(),
            not_checked: Vec::new(),
            problems: Vec::new(),
            summary: Summary::default(),
        }
    }
}

impl Report {
    pub(crate) fn count(&self, verdict: Verdict) -> usize {
        self.types
            .iter()
            .filter(|row| row.verdict == verdict)
            .count()
    }

    /// Puts everything in its stable order and counts it. Call it after every change.
    pub(crate) fn settle(&mut self) {
        fn row_order(row: &TypeRow) -> impl Ord + '_ {
            let file = row.location.as_ref().map(|at| &at.file);
            (
                &row.context,
                file,
                &row.crd,
                version_priority(&row.version),
                reading_order(&row.location),
            )
        }
        fn finding_order(finding: &Finding) -> impl Ord + '_ {
            let worst_first = std::cmp::Reverse(finding.severity);
            (
                &finding.context,
                worst_first,
                reading_order(&finding.location),
                finding.identity(),
                &finding.message,
            )
        }
        self.ignored.extend(
            self.findings
                .extract_if(.., |finding| finding.ignored_because.is_some()),
        );
        self.types.sort_by(|a, b| row_order(a).cmp(&row_order(b)));
        for findings in [&mut self.findings, &mut self.ignored] {
            findings.sort_by(|a, b| finding_order(a).cmp(&finding_order(b)));
        }
        self.not_checked.sort();
        self.not_checked.dedup();
        self.problems.sort_by(|a, b| {
            (reading_order(&a.location), &a.message).cmp(&(reading_order(&b.location), &b.message))
        });
        self.problems.dedup();
        let at = |severity| {
            self.findings
                .iter()
                .filter(|finding| finding.severity == severity)
                .count()
        };
        self.summary = Summary {
            ok: self.count(Verdict::Ok),
            nosel: self.count(Verdict::Nosel),
            broken: self.count(Verdict::Broken),
            noscale: self.count(Verdict::Noscale),
            unknown: self.count(Verdict::Unknown),
            errors: at(Severity::Error),
            warnings: at(Severity::Warning),
            notes: at(Severity::Note),
            ignored: self.ignored.len(),
            in_baseline: self
                .findings
                .iter()
                .filter(|finding| finding.in_baseline)
                .count(),
            files: self.summary.files,
        };
    }

    /// Adds the report of one cluster of a fleet.
    pub(crate) fn absorb(&mut self, other: Self, context: &str) {
        let named = || Some(context.to_owned());
        let in_context = |finding| Finding {
            context: named(),
            ..finding
        };
        self.types
            .extend(other.types.into_iter().map(|row| TypeRow {
                context: named(),
                ..row
            }));
        self.findings
            .extend(other.findings.into_iter().map(in_context));
        self.ignored
            .extend(other.ignored.into_iter().map(in_context));
        let gaps = other.not_checked.into_iter();
        self.not_checked.extend(
            gaps.map(|gap| {
                NotChecked::new(format!("{} in context {context}", gap.what), gap.reason)
            }),
        );
        let problems = other.problems.iter();
        self.problems
            .extend(problems.map(|problem| Problem::new(format!("context {context}: {problem}"))));
    }
}
