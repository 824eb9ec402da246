//! Which findings an earlier report has too.

use std::collections::BTreeMap;

use crate::analysis::model::{Finding, Severity};

/// For each of `findings`, whether `others` has it too, at least as severe. Twins count singly.
pub(super) fn also_in(findings: &[Finding], others: &[Finding]) -> Vec<bool> {
    let mut unclaimed: BTreeMap<_, BTreeMap<Severity, usize>> = BTreeMap::new();
    for other in others {
        *unclaimed
            .entry(other.identity())
            .or_default()
            .entry(other.severity)
            .or_default() += 1;
    }
    let claim = |finding| {
        let finding: &Finding = finding;
        let mut as_severe = unclaimed
            .get_mut(&finding.identity())?
            .range_mut(finding.severity..);
        *as_severe.find(|(_, count)| **count > 0)?.1 -= 1;
        Some(())
    };
    findings
        .iter()
        .map(claim)
        .map(|claimed| claimed.is_some())
        .collect()
}
