//! Which findings an earlier report has too.

use std::collections::BTreeMap;

use crate::analysis::model::Finding;

/// For each of `findings`, whether `others` has it too, at least as severe. Twins count singly.
pub(super) fn also_in(findings: &[Finding], others: &[Finding]) -> Vec<bool> {
    let mut unclaimed: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for other in others {
        unclaimed
            .entry(other.identity())
            .or_default()
            .push(other.severity);
    }
    let claim = |finding| {
        let finding: &Finding = finding;
        let severities = unclaimed.get_mut(&finding.identity())?;
        let (index, _) = severities
            .iter()
            .enumerate()
            .filter(|(_, severity)| **severity >= finding.severity)
            .min_by_key(|(_, severity)| **severity)?;
        Some(severities.swap_remove(index))
    };
    findings
        .iter()
        .map(claim)
        .map(|claimed| claimed.is_some())
        .collect()
}
