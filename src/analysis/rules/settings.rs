//! What the user asks of the rules: the consumers to serve, levels and ignores.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::analysis::context::Expectations;
use crate::analysis::model::{Finding, Inventory, Problem, Report, RuleId, Severity};

#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) expected: Expectations,
    pub(crate) levels: BTreeMap<RuleId, Level>,
    pub(crate) ignores: Vec<Ignore>,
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
    rule: RuleId,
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
    fn covers(&self, finding: &Finding) -> bool {
        let fits = |wanted: &Option<String>, actual: Option<&String>| {
            wanted.is_none() || wanted.as_ref() == actual
        };
        self.rule == finding.rule
            && fits(&self.crd, finding.crd.as_ref())
            && fits(&self.version, finding.version.as_ref())
            && fits(&self.kind, Some(&finding.subject.kind))
            && fits(&self.namespace, finding.subject.namespace.as_ref())
            && fits(&self.name, Some(&finding.subject.name))
    }
}

impl Settings {
    /// Weighs each finding by whom it breaks, then sets the levels and ignores that were asked for.
    pub(crate) fn apply(&self, report: &mut Report) {
        for finding in &mut report.findings {
            let served = self.expected.consumers_of(finding.crd.as_deref());
            if served
                .iter()
                .any(|consumer| finding.breaks.contains(&consumer.id))
            {
                finding.severity = Severity::Error;
            } else if !served.is_empty() && !served.iter().any(|consumer| finding.touches(consumer))
            {
                finding.severity = Severity::Note;
            }
            match self.levels.get(&finding.rule) {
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
        report.settle();
    }
}

/// Annotations that ask to ignore a rule that does not exist, or give no reason.
pub(super) fn faulty_annotations(inventory: &Inventory) -> Vec<Problem> {
    let metas = inventory.crds.iter().map(|crd| &crd.meta);
    let metas = metas
        .chain(inventory.objects.iter().map(|object| &object.meta))
        .chain(
            inventory
                .autoscalers
                .iter()
                .map(|autoscaler| &autoscaler.meta),
        )
        .chain(inventory.pdbs.iter().map(|pdb| &pdb.meta))
        .chain(
            inventory
                .roles
                .iter()
                .chain(&inventory.admission_rules)
                .map(|rules| &rules.meta),
        );
    let ignores = metas.flat_map(|meta| {
        meta.ignores
            .iter()
            .map(move |annotation| (meta, annotation))
    });
    let faults = ignores.filter_map(|(meta, annotation)| {
        let fault = match annotation.rule.parse::<RuleId>() {
            Err(unknown) => unknown.to_string(),
            Ok(rule) if annotation.reason.is_empty() => {
                format!("its value must be the reason for ignoring {rule}")
            }
            Ok(_) => return None,
        };
        Some(Problem::at(
            annotation.at.clone(),
            format!("an ignore annotation on {}: {fault}", meta.subject()),
        ))
    });
    faults.collect()
}
