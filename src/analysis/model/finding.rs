//! One thing that is wrong, or worth knowing.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    CRD_KIND, Consumer, ConsumerId, GroupKind, Link, Location, Meta, Place, Remedy, RuleId,
    ScalePath, SourceFile, Subject,
};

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
    pub(crate) fn is_reached_by(self, finding: &Finding) -> bool {
        let lowest = match self {
            Self::Error => Severity::Error,
            Self::Warning => Severity::Warning,
            Self::Note => Severity::Note,
            Self::Never => return false,
        };
        (finding.severity >= lowest || finding.is_fatal)
            && !finding.in_baseline
            && finding.ignored_because.is_none()
    }
}

/// How a finding is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Evidence {
    /// From a definition or a manifest.
    #[default]
    Schema,
    Read,
    DryRun,
    Write,
}

/// To whom the fix falls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Party {
    /// Whoever writes the operator and its CRD.
    #[default]
    Author,
    User,
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Author => "the operator's author",
            Self::User => "the user",
        })
    }
}

/// The part of its subject that a finding concerns. A report holds it as text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", from = "String")]
pub(crate) enum About {
    /// A key as it is written.
    Key(String),
    Path(ScalePath),
    /// One of the owners of a PDB's pods.
    Owner {
        kind: GroupKind,
        name: String,
    },
}

impl About {
    pub(crate) fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Key(key) => key.into(),
            Self::Path(scale_path) => scale_path.key().into(),
            Self::Owner { kind, name } => format!("{kind}/{name}").into(),
        }
    }
}

impl From<About> for String {
    fn from(about: About) -> Self {
        about.text().into_owned()
    }
}

impl From<String> for About {
    fn from(text: String) -> Self {
        if let Some(scale_path) = ScalePath::ALL
            .into_iter()
            .find(|scale_path| scale_path.key() == text)
        {
            return Self::Path(scale_path);
        }
        let Some((kind, name)) = text.split_once('/') else {
            return Self::Key(text);
        };
        let (kind, group) = kind.split_once('.').unwrap_or((kind, ""));
        Self::Owner {
            kind: GroupKind::new(group, kind),
            name: name.to_owned(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Finding {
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) context: Option<String>,
    /// The reason that was given for ignoring it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ignored_because: Option<String>,
    /// Whether the baseline has it too, so that it does not fail the run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) in_baseline: bool,
    /// A few words to print under the marked source.
    #[serde(skip)]
    pub(crate) label: String,
    /// Where it stands in the chain, if it is part of one.
    #[serde(skip)]
    pub(crate) link: Option<Link>,
    #[serde(skip)]
    pub(crate) remedy: Option<Box<Remedy>>,
    /// An error that breaks a consumer makes it fail, unless this says otherwise.
    #[serde(skip)]
    pub(crate) impact: Option<Impact>,
    /// Whether a consumer in a cluster or a dump fails by it. Then it fails the run at any level.
    #[serde(skip)]
    pub(crate) is_fatal: bool,
    /// A second autoscaler that it bears on.
    #[serde(skip)]
    pub(crate) also: Option<Box<Subject>>,
    /// The file of its subject, which tells that from its variants in other folders.
    #[serde(skip)]
    pub(crate) file: Option<Arc<SourceFile>>,
}

/// What a finding does to the consumers that it touches, whatever its level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Impact {
    Limits,
    Fails,
}

impl Finding {
    pub(crate) fn new(
        rule: RuleId,
        severity: Severity,
        subject: &Meta,
        message: impl Into<String>,
    ) -> Self {
        let annotation = subject
            .ignores
            .iter()
            .find(|annotation| annotation.rule == rule.as_str() && !annotation.reason.is_empty());
        Self {
            rule,
            severity,
            message: message.into(),
            effect: String::new(),
            help: String::new(),
            subject: subject.subject(),
            location: subject.at.clone(),
            source: None,
            copy_of: None,
            copies: Box::default(),
            crd: None,
            version: None,
            about: None,
            evidence: if subject.origin.is_live() {
                Evidence::Read
            } else {
                Evidence::Schema
            },
            fix_by: Party::User,
            breaks: Vec::new(),
            risks: Vec::new(),
            command: None,
            context: None,
            ignored_because: annotation.map(|annotation| annotation.reason.clone()),
            in_baseline: false,
            label: String::new(),
            link: None,
            remedy: None,
            impact: None,
            is_fatal: false,
            also: None,
            file: subject.origin.file().cloned(),
        }
    }

    /// Points at a place within the subject, where there is one.
    pub(crate) fn at(mut self, place: &Place) -> Self {
        if place.is_some() {
            self.location.clone_from(place);
        }
        self
    }

    pub(crate) fn edited_at(self, at: &Arc<Location>) -> Self {
        Self {
            source: Some(at.clone()),
            ..self
        }
    }

    pub(crate) fn label(self, label: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            ..self
        }
    }

    pub(crate) fn level(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub(crate) fn link(self, link: impl Into<Option<Link>>) -> Self {
        Self {
            link: link.into(),
            ..self
        }
    }

    pub(crate) fn remedy(self, remedy: Remedy) -> Self {
        Self {
            remedy: Some(Box::new(remedy)),
            ..self
        }
    }

    pub(crate) fn impact(self, impact: Impact) -> Self {
        Self {
            impact: Some(impact),
            ..self
        }
    }

    /// For a rule whose failures are warnings, and whose limits are only notes.
    pub(crate) fn graded(self, impact: Impact) -> Self {
        self.impact(impact).level(match impact {
            Impact::Fails => Severity::Warning,
            Impact::Limits => Severity::Note,
        })
    }

    pub(crate) fn effect(self, effect: impl Into<String>) -> Self {
        Self {
            effect: effect.into(),
            ..self
        }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: help.into(),
            ..self
        }
    }

    pub(crate) fn about(self, about: About) -> Self {
        Self {
            about: Some(about),
            ..self
        }
    }

    pub(crate) fn of_crd(self, crd: &str) -> Self {
        Self {
            crd: Some(crd.to_owned()),
            ..self
        }
    }

    pub(crate) fn of_version(self, version: &str) -> Self {
        Self {
            version: Some(version.to_owned()),
            ..self
        }
    }

    pub(crate) fn known_by(self, evidence: Evidence) -> Self {
        Self { evidence, ..self }
    }

    pub(crate) fn fix_by(self, fix_by: Party) -> Self {
        Self { fix_by, ..self }
    }

    pub(crate) fn breaks(self, consumers: impl IntoIterator<Item = &'static Consumer>) -> Self {
        Self {
            breaks: ids(consumers),
            ..self
        }
    }

    pub(crate) fn risks(self, consumers: impl IntoIterator<Item = &'static Consumer>) -> Self {
        Self {
            risks: ids(consumers),
            ..self
        }
    }

    pub(crate) fn is_of_a_crd(&self) -> bool {
        self.subject.kind == CRD_KIND || self.crd.as_ref() == Some(&self.subject.name)
    }

    /// Where it is edited.
    pub(crate) fn shown_at(&self) -> &Place {
        if self.source.is_some() {
            &self.source
        } else {
            &self.location
        }
    }

    /// Makes it a warning at most, whatever `--for` says: something that the input does not show
    /// may put it right.
    pub(crate) fn uncertain(mut self) -> Self {
        self.severity = self.severity.min(Severity::Warning);
        self.risks.append(&mut self.breaks);
        self
    }

    pub(crate) fn is_about(&self, scale_path: ScalePath) -> bool {
        self.about == Some(About::Path(scale_path))
    }

    /// Whether it breaks the consumer, or may.
    pub(crate) fn touches(&self, consumer: &Consumer) -> bool {
        self.breaks.contains(&consumer.id) || self.risks.contains(&consumer.id)
    }

    /// Makes it a note unless `certain`, as for objects that may never meet in one cluster.
    pub(crate) fn only_if(mut self, certain: bool) -> Self {
        if !certain {
            (self.severity, self.impact) = (Severity::Note, None);
            self.risks.append(&mut self.breaks);
        }
        self
    }

    /// What stays the same when lines move and files are renamed.
    pub(crate) fn identity(&self) -> impl Ord + '_ {
        (
            &self.rule,
            &self.subject,
            &self.crd,
            &self.version,
            self.about.as_ref().map(About::text),
            &self.context,
        )
    }
}

fn ids(consumers: impl IntoIterator<Item = &'static Consumer>) -> Vec<ConsumerId> {
    consumers
        .into_iter()
        .map(|consumer| consumer.id.clone())
        .collect()
}
