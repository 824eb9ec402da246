//! An inventory to a report. One file a rule; nothing here does I/O.

mod uses;

mod definitions;
mod focus;

mod objects;

mod proofs;
pub(crate) mod rows;

mod settings;

use crate::analysis::context::{Context, definitions};
use crate::analysis::model::{Finding, Inventory, Load, Report, RuleId};
pub(crate) use settings::{Ignore, Level, Settings};

/// A rule, with the text that `scalecheck rules` and the manual print.
pub(crate) struct Rule {
    pub(crate) id: RuleId,
    pub(crate) level: &'static str,
    pub(crate) summary: &'static str,
    pub(crate) explanation: &'static str,
    /// Adds its findings to those of the rules before it.
    check: fn(&Context<'_>, &mut Vec<Finding>),
}

/// The rules under their headings, in the order in which they run.
pub(crate) const GROUPS: [(&str, &[Rule]); 4] = [
    ("Definitions", definitions::RULES),
    ("Objects", objects::RULES),
    ("Consumers", uses::RULES),
    ("Proofs", proofs::RULES),
];

pub(crate) fn all() -> impl Iterator<Item = &'static Rule> {
    GROUPS.into_iter().flat_map(|(_, rules)| rules)
}

/// Runs every rule. The report has its natural levels until [`Settings::apply`] is called on it.
pub(crate) fn judge(inventory: &Inventory, settings: &Settings) -> Report {
    let definitions = definitions(inventory);
    Context::new(inventory, &definitions, &settings.expected).report()
}

impl Context<'_> {
    pub(crate) fn report(&self) -> Report {
        let mut report = Report {
            types: rows::rows(self),
            not_checked: self.inventory.not_checked.clone(),
            problems: self.inventory.problems.clone(),
            ..Report::default()
        };
        report.summary.files = self.inventory.files;
        report
            .problems
            .extend(settings::faulty_annotations(self.inventory));
        for rule in all() {
            (rule.check)(self, &mut report.findings);
        }
        focus::narrow(self, &mut report);
        report.settle();
        report.findings.dedup();
        report
    }
}

/// "1 pod", "2 pods".
pub(crate) fn counted(count: impl TryInto<i64>, noun: &str) -> String {
    match count.try_into().unwrap_or(i64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

/// The finding, if every copy of a CRD gives one.
pub(super) fn for_all<T>(
    copies: impl IntoIterator<Item = T>,
    check: impl FnMut(T) -> Option<Finding>,
) -> Option<Finding> {
    let findings: Vec<Finding> = copies.into_iter().map(check).collect::<Option<_>>()?;
    findings.into_iter().min_by_key(|finding| finding.severity)
}

/// What any rule needs loaded.
pub(crate) fn loads() -> impl Iterator<Item = Load> {
    Load::ALL.into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_id_has_exactly_one_rule() {
        let mut ids: Vec<RuleId> = all().map(|rule| rule.id).collect();
        ids.sort();
        assert_eq!(ids, RuleId::ALL);
    }
}
