//! What the user asks of the rules: the consumers to serve, levels and ignores.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::analysis::crd::Expectations;
use crate::analysis::model::{ReportedFinding, RuleId, Severity};
use crate::analysis::rules::{self, UnknownRule};

#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) expected: Expectations,
    pub(crate) levels: BTreeMap<KnownRule, Level>,
    pub(crate) ignores: Vec<Ignore>,
    /// Findings that do not fail the run.
    pub(crate) baseline: Vec<ReportedFinding>,
    /// Whether it is a problem that something was not judged, or nothing was.
    pub(crate) strict: bool,
}

/// The id of a rule that exists.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct KnownRule(RuleId);

impl TryFrom<String> for KnownRule {
    type Error = UnknownRule;

    fn try_from(id: String) -> Result<Self, UnknownRule> {
        rules::find(&id).map(|rule| Self(RuleId::new(rule.id)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Level {
    Error,
    Warning,
    Note,
    Off,
}

/// Sets aside the findings of one rule that match every field that is given.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ignore {
    rule: KnownRule,
    #[serde(deserialize_with = "reason")]
    reason: String,
    crd: Option<String>,
    version: Option<String>,
    kind: Option<String>,
    namespace: Option<String>,
    name: Option<String>,
}

fn reason<'de, D: serde::Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let reason = String::deserialize(from)?;
    if reason.trim().is_empty() {
        Err(serde::de::Error::custom("an ignore needs a reason"))
    } else {
        Ok(reason)
    }
}

impl Ignore {
    fn covers(&self, finding: &ReportedFinding) -> bool {
        let fits = |wanted: &Option<String>, actual: Option<&String>| {
            wanted.is_none() || wanted.as_ref() == actual
        };
        self.rule.0 == finding.rule
            && fits(&self.crd, finding.crd.as_ref())
            && fits(&self.version, finding.version.as_ref())
            && fits(&self.kind, Some(&finding.subject.kind))
            && fits(&self.namespace, finding.subject.namespace.as_ref())
            && fits(&self.name, Some(&finding.subject.name))
    }
}

impl Settings {
    /// Weighs a finding by whom it breaks, then sets the levels and ignores that were asked for.
    pub(super) fn weigh(&self, finding: &mut ReportedFinding) {
        if finding.ignored_because.is_some() {
            return;
        }
        let served = self.expected.consumers_of(finding.crd.as_deref());
        let names_consumers = !finding.breaks.is_empty() || !finding.risks.is_empty();
        if served
            .iter()
            .any(|consumer| finding.breaks.contains(&consumer.id))
        {
            finding.severity = Severity::Error;
        } else if !served.is_empty()
            && names_consumers
            && !served.iter().any(|consumer| finding.touches(consumer))
        {
            (finding.severity, finding.is_fatal) = (Severity::Note, false);
        }
        let level = self.levels.get(&KnownRule(finding.rule.clone()));
        finding.is_fatal &= level.is_none();
        match level {
            Some(Level::Error) => finding.severity = Severity::Error,
            Some(Level::Warning) => finding.severity = Severity::Warning,
            Some(Level::Note) => finding.severity = Severity::Note,
            Some(Level::Off) => finding.ignored_because = Some("the rule is off".to_owned()),
            None => {}
        }
        if let Some(ignore) = self.ignores.iter().find(|ignore| ignore.covers(finding)) {
            finding.ignored_because = Some(ignore.reason.clone());
        }
    }
}
