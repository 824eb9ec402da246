//! One thing that is wrong, or worth knowing, as a rule builds it. A report holds it as a
//! [`ReportedFinding`](super::ReportedFinding).

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    CRD_KIND, ChartValue, Consumer, GroupKind, Link, Location, Message, Meta, Place, Remedy,
    RuleId, ScalePath, Severity, SourceFile, Subject, sentence,
};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Finding {
    pub(crate) rule: RuleId,
    /// What it would be if it were certain. See [`Self::severity`].
    pub(crate) level: Severity,
    pub(crate) confidence: Confidence,
    pub(crate) evidence: Evidence,
    pub(crate) subject: Subject,
    pub(crate) part: Part,
    pub(crate) span: Span,
    pub(crate) message: Message,
    pub(crate) harm: Harm,
    pub(crate) help: Help,
    /// The reason in an annotation that sets it aside.
    pub(crate) ignored_because: Option<Box<str>>,
}

/// Whether something that the input does not show may put it right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Confidence {
    /// As for objects that may never meet in one cluster. It is a note, and changes no state.
    Possible,
    /// A warning at most, whatever `--for` says.
    Likely,
    Certain,
}

/// What tells a finding from others of the same rule on the same subject.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Part {
    /// The CRD whose scaling it concerns.
    pub(crate) crd: Option<String>,
    pub(crate) version: Option<String>,
    pub(crate) about: Option<About>,
    /// What it has in common with the findings of its rule that differ from it only in names.
    pub(crate) pattern: Option<Cow<'static, str>>,
}

/// Where it stands in the input.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Span {
    /// The file of its subject, which tells that from its variants in other folders.
    pub(crate) file: Option<Arc<SourceFile>>,
    pub(crate) at: Place,
    /// The marker, template or overlay behind that place.
    pub(crate) edited_at: Place,
    /// The key of the chart's values that feeds that template's line.
    pub(crate) value: Option<Box<ChartValue>>,
    /// Whether it is in a rendering with values or files that nobody is known to deploy.
    pub(crate) is_guessed: bool,
    /// A few words to print under the marked source.
    pub(crate) label: Cow<'static, str>,
}

/// What follows from it, and for whom.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Harm {
    pub(crate) effect: String,
    /// The consumers that it breaks or degrades, if it is certain.
    breaks: Vec<&'static Consumer>,
    risks: Vec<&'static Consumer>,
    /// Where it stands in the chain, if it is part of one.
    pub(crate) link: Option<Link>,
    impact: Option<Impact>,
    /// A second autoscaler that it affects.
    pub(crate) also: Option<Box<Subject>>,
    /// Whether a consumer in a cluster or a dump fails by it. Its chain tells, and no rule.
    pub(crate) is_fatal: bool,
}

/// What a finding does to the consumers that it touches, whatever its level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Impact {
    Limits,
    Fails,
}

/// What to do about it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Help {
    pub(crate) text: String,
    pub(crate) by: Party,
    pub(crate) remedy: Option<Box<Remedy>>,
}

impl Help {
    pub(crate) fn new(text: impl Into<String>, remedy: Option<Remedy>) -> Self {
        Self {
            text: text.into(),
            by: Party::User,
            remedy: remedy.map(Box::new),
        }
    }

    /// The same remedy in other words.
    pub(crate) fn reworded(self, reword: impl FnOnce(String) -> String) -> Self {
        Self {
            text: reword(self.text),
            ..self
        }
    }
}

impl<T: Into<String>> From<T> for Help {
    fn from(text: T) -> Self {
        Self::new(text, None)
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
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

impl Confidence {
    pub(crate) fn certain_if(is_certain: bool) -> Self {
        if is_certain {
            Self::Certain
        } else {
            Self::Possible
        }
    }
}

impl Finding {
    pub(crate) fn new(
        rule: RuleId,
        level: Severity,
        subject: &Meta,
        message: impl Into<Message>,
    ) -> Self {
        let mut annotations = subject.ignores.iter();
        let annotation = annotations.find(|it| it.rule == rule.as_str() && !it.reason.is_empty());
        Self {
            rule,
            level,
            confidence: Confidence::Certain,
            evidence: if subject.origin.is_live() {
                Evidence::Read
            } else {
                Evidence::Schema
            },
            subject: subject.subject(),
            part: Part::default(),
            span: Span {
                file: subject.origin.file().cloned(),
                at: subject.at.clone(),
                edited_at: None,
                value: None,
                is_guessed: false,
                label: "".into(),
            },
            message: message.into(),
            harm: Harm::default(),
            help: Help::from(""),
            ignored_because: annotation.map(|it| it.reason.as_str().into()),
        }
    }

    /// Points at a place within the subject, where there is one.
    pub(crate) fn at(mut self, place: &Place) -> Self {
        if place.is_some() && self.span.file.is_some() {
            self.span.at.clone_from(place);
        }
        self
    }

    pub(crate) fn edited_at(mut self, at: &Arc<Location>) -> Self {
        self.span.edited_at = Some(at.clone());
        self
    }

    pub(crate) fn label(mut self, label: impl Into<Cow<'static, str>>) -> Self {
        self.span.label = label.into();
        self
    }

    pub(crate) fn level(mut self, level: Severity) -> Self {
        self.level = level;
        self
    }

    /// It can only be lowered.
    pub(crate) fn confidence(mut self, confidence: Confidence) -> Self {
        self.confidence = confidence.min(self.confidence);
        self
    }

    pub(crate) fn known_by(mut self, evidence: Evidence) -> Self {
        self.evidence = evidence;
        self
    }

    pub(crate) fn of_crd(mut self, crd: &str) -> Self {
        self.part.crd = Some(crd.to_owned());
        self
    }

    pub(crate) fn of_version(mut self, version: &str) -> Self {
        self.part.version = Some(version.to_owned());
        self
    }

    pub(crate) fn about(mut self, about: About) -> Self {
        self.part.about = Some(about);
        self
    }

    pub(crate) fn pattern(mut self, pattern: impl Into<Cow<'static, str>>) -> Self {
        self.part.pattern = Some(pattern.into());
        self
    }

    pub(crate) fn effect(mut self, effect: impl Into<String>) -> Self {
        self.harm.effect = effect.into();
        self
    }

    pub(crate) fn link(mut self, link: impl Into<Option<Link>>) -> Self {
        self.harm.link = link.into();
        self
    }

    /// With none, an error that breaks a consumer makes it fail.
    pub(crate) fn impact(mut self, impact: impl Into<Option<Impact>>) -> Self {
        self.harm.impact = impact.into();
        self
    }

    pub(crate) fn breaks(mut self, consumers: impl IntoIterator<Item = &'static Consumer>) -> Self {
        self.harm.breaks = consumers.into_iter().collect();
        self
    }

    pub(crate) fn risks(mut self, consumers: impl IntoIterator<Item = &'static Consumer>) -> Self {
        self.harm.risks = consumers.into_iter().collect();
        self
    }

    /// Words alone leave a remedy as it is.
    pub(crate) fn help(mut self, help: impl Into<Help>) -> Self {
        let Help { text, remedy, .. } = help.into();
        self.help.text = text;
        self.help.remedy = remedy.or(self.help.remedy);
        self
    }

    pub(crate) fn fix_by(mut self, party: Party) -> Self {
        self.help.by = party;
        self
    }

    pub(crate) fn remedy(mut self, remedy: impl Into<Option<Remedy>>) -> Self {
        self.help.remedy = remedy.into().map(Box::new);
        self
    }

    /// For a rule whose failures are warnings, and whose limits are only notes.
    pub(crate) fn graded(self, impact: Impact) -> Self {
        self.impact(impact).level(match impact {
            Impact::Fails => Severity::Warning,
            Impact::Limits => Severity::Note,
        })
    }

    /// Its level, as far as its confidence allows.
    pub(crate) fn severity(&self) -> Severity {
        self.level.min(match self.confidence {
            Confidence::Possible => Severity::Note,
            Confidence::Likely => Severity::Warning,
            Confidence::Certain => Severity::Error,
        })
    }

    /// What it does to the state of those that it touches.
    pub(crate) fn impact_on_state(&self) -> Option<Impact> {
        let is_fatal = self.severity() == Severity::Error && !self.broken().is_empty();
        match self.confidence {
            Confidence::Possible => None,
            _ => self.harm.impact.or(is_fatal.then_some(Impact::Fails)),
        }
    }

    /// The consumers that it certainly breaks or degrades.
    pub(crate) fn broken(&self) -> &[&'static Consumer] {
        match self.confidence {
            Confidence::Certain => &self.harm.breaks,
            _ => &[],
        }
    }

    /// The consumers that it may break.
    pub(crate) fn at_risk(&self) -> impl Iterator<Item = &'static Consumer> {
        let doubtful = self.harm.breaks.iter().skip(self.broken().len());
        self.harm.risks.iter().chain(doubtful).copied()
    }

    /// Whether it breaks the consumer, or may.
    pub(crate) fn touches(&self, consumer: &Consumer) -> bool {
        self.harm.breaks.contains(&consumer) || self.harm.risks.contains(&consumer)
    }

    /// Its message and its effect, as sentences.
    pub(crate) fn told(&self) -> String {
        format!(
            "{} {}",
            sentence(&self.message.to_string()),
            sentence(&self.harm.effect)
        )
    }

    /// The same, to follow the start of a sentence.
    pub(crate) fn told_on(&self) -> String {
        format!("{}. {}", self.message, sentence(&self.harm.effect))
    }

    pub(crate) fn is_of_a_crd(&self) -> bool {
        self.subject.is_crd(self.part.crd.as_deref())
    }
}

impl Subject {
    /// Whether it is a CRD, or the composite definition that is called `crd`.
    pub(super) fn is_crd(&self, crd: Option<&str>) -> bool {
        self.kind == CRD_KIND || crd == Some(&self.name)
    }
}
