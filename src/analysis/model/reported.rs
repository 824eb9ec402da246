//! A finding in a report. Its JSON form is stored data, so fields are only ever added to it.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    About, ChartValue, Consumer, ConsumerId, Evidence, Finding, Party, Place, Remedy, RuleId,
    ScalePath, Severity, Subject, Undoer,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct ReportedFinding {
    pub(crate) rule: RuleId,
    #[serde(deserialize_with = "super::stored::or_default")]
    pub(crate) severity: Severity,
    pub(crate) message: String,
    pub(crate) effect: String,
    pub(crate) help: String,
    pub(crate) subject: Subject,
    pub(crate) location: Place,
    /// The marker, template or overlay behind that place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) source: Place,
    /// The key of the chart's values that feeds that template's line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) value: Option<Box<ChartValue>>,
    /// Whether it rests on guessed values, so that it does not fail the run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) guessed: bool,
    /// The place of the finding that is shown for it, if it is a copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) copy_of: Place,
    /// The files of its copies.
    #[serde(skip)]
    pub(crate) copies: Box<[Arc<str>]>,
    /// The CRD whose scaling it concerns.
    pub(crate) crd: Option<String>,
    pub(crate) version: Option<String>,
    /// What tells it from other findings of the same rule on the same subject.
    pub(crate) about: Option<About>,
    #[serde(deserialize_with = "super::stored::or_default")]
    pub(crate) evidence: Evidence,
    #[serde(rename = "mendBy", deserialize_with = "super::stored::or_default")]
    pub(crate) fix_by: Party,
    /// The consumers that it certainly breaks or degrades.
    pub(crate) breaks: Vec<ConsumerId>,
    /// The consumers that it may break.
    pub(crate) risks: Vec<ConsumerId>,
    /// Its fix as a command, where it is from a cluster. scalecheck never runs it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) command: Option<String>,
    /// A command that changes nothing, and shows what its help points at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) look_with: Option<String>,
    /// A sentence on who would undo its fix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) undone_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) context: Option<String>,
    /// The reason that was given for ignoring it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ignored_because: Option<String>,
    /// Whether the baseline has it too, so that it does not fail the run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) in_baseline: bool,
    /// What it has in common with the findings of its rule that differ from it only in names.
    #[serde(skip)]
    pub(crate) pattern: Option<Cow<'static, str>>,
    /// A few words to print under the marked source.
    #[serde(skip)]
    pub(crate) label: Cow<'static, str>,
    #[serde(skip)]
    pub(crate) remedy: Option<Box<Remedy>>,
    /// Whether a consumer in a cluster or a dump fails by it. Then it fails the run at any level.
    #[serde(skip)]
    pub(crate) is_fatal: bool,
}

impl From<Finding> for ReportedFinding {
    fn from(finding: Finding) -> Self {
        let id = |consumer: &Consumer| consumer.id.clone();
        let (severity, breaks, risks) = (
            finding.severity(),
            finding.broken().iter().copied().map(id).collect(),
            finding.at_risk().map(id).collect(),
        );
        let Finding {
            part, span, help, ..
        } = finding;
        let (command, remedy) = match help.remedy.map(|remedy| *remedy) {
            Some(Remedy::Command(command)) => (Some(command), None),
            other => (None, other.map(Box::new)),
        };
        Self {
            rule: finding.rule,
            severity,
            message: finding.message.into(),
            effect: finding.harm.effect,
            help: help.text,
            subject: finding.subject,
            location: span.at,
            source: span.edited_at,
            value: span.value,
            guessed: span.is_guessed,
            crd: part.crd,
            version: part.version,
            about: part.about,
            pattern: part.pattern,
            evidence: finding.evidence,
            fix_by: help.by,
            breaks,
            risks,
            command,
            ignored_because: finding.ignored_because.map(String::from),
            label: span.label,
            remedy,
            is_fatal: finding.harm.is_fatal,
            ..Self::default()
        }
    }
}

impl ReportedFinding {
    /// Gives its remedy the form of a command, unless an operator would undo that at once.
    pub(crate) fn add_command(&mut self, command: impl Fn(&Remedy) -> Option<String>) {
        let Some(remedy) = self.remedy.as_deref() else {
            return;
        };
        let undoer = remedy.undoer();
        self.undone_by = undoer.map(|(it, object)| it.words(&object.subject().short()));
        match undoer {
            Some((Undoer::Owner(_), _)) => {}
            _ if remedy.is_a_look() => self.look_with = command(remedy),
            _ => self.command = command(remedy),
        }
    }

    pub(crate) fn is_of_a_crd(&self) -> bool {
        self.subject.is_crd(self.crd.as_deref())
    }

    /// Its level for a service that blocks a merge on errors.
    pub(crate) fn annotation_level(&self) -> Severity {
        match self.guessed {
            true => self.severity.min(Severity::Warning),
            false => self.severity,
        }
    }

    /// Where it is edited.
    pub(crate) fn shown_at(&self) -> &Place {
        if self.source.is_some() {
            &self.source
        } else {
            &self.location
        }
    }

    pub(crate) fn is_about(&self, scale_path: ScalePath) -> bool {
        self.about == Some(About::Path(scale_path))
    }

    /// Whether it breaks the consumer, or may.
    pub(crate) fn touches(&self, consumer: &Consumer) -> bool {
        self.breaks.contains(&consumer.id) || self.risks.contains(&consumer.id)
    }

    /// What stays the same when lines move and files are renamed.
    pub(crate) fn identity(&self) -> impl Ord + '_ {
        self.identity_in(self.subject.namespace.as_deref())
    }

    /// The same, as if its subject were in this namespace.
    pub(crate) fn identity_in<'s>(&'s self, namespace: Option<&'s str>) -> impl Ord + 's {
        (
            &self.rule,
            (&self.subject.kind, &self.subject.name, namespace),
            &self.crd,
            &self.version,
            self.about.as_ref().map(About::text),
            &self.context,
        )
    }
}
