//! Which findings an earlier report has too.

use std::collections::BTreeMap;

use crate::analysis::model::{ReportedFinding, Severity, reading_order};

/// For each of `findings`, whether `others` has it too, at least as severe. Twins count singly.
pub(super) fn also_in(findings: &[ReportedFinding], others: &[ReportedFinding]) -> Vec<bool> {
    let mut unclaimed: BTreeMap<_, BTreeMap<Severity, usize>> = BTreeMap::new();
    for other in others {
        *unclaimed
            .entry(other.identity_in(other.subject.namespace.as_deref()))
            .or_default()
            .entry(other.severity)
            .or_default() += 1;
    }
    let mut claim = |finding, namespace| {
        let finding: &ReportedFinding = finding;
        let mut as_severe = unclaimed
            .get_mut(&finding.identity_in(namespace))?
            .range_mut(finding.severity..);
        *as_severe.find(|(_, count)| **count > 0)?.1 -= 1;
        Some(())
    };
    let claimed = findings
        .iter()
        .map(|it| claim(it, it.subject.namespace.as_deref()));
    let mut known = Vec::from_iter(claimed.map(|it| it.is_some()));
    // What names no namespace gets one in a rendering, as soon as its release is known to have one.
    for (finding, known) in findings.iter().zip(&mut known) {
        *known = *known || finding.source.is_some() && claim(finding, None).is_some();
    }
    fold(findings, others, &mut known);
    known
}

/// A finding and its copies are known or new together. They are known if all are, or if the one
/// that is shown was in the same file before: one more copy of an old fault is no news.
fn fold(findings: &[ReportedFinding], others: &[ReportedFinding], known: &mut [bool]) {
    let is_folded = |it: &ReportedFinding| it.copy_of.is_some() || !it.copies.is_empty();
    if others.is_empty() || !findings.iter().any(is_folded) {
        return;
    }
    let file = |it: &ReportedFinding| it.location.as_ref().map(|at| at.file.clone());
    let before = BTreeMap::from_iter(
        others
            .iter()
            .rev()
            .map(|it| ((it.identity(), file(it)), it.severity)),
    );
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (finding, known) in findings.iter().zip(known).filter(|(it, _)| is_folded(it)) {
        let shown = reading_order(&finding.copy_of).or(reading_order(&finding.location));
        groups
            .entry((shown, &finding.rule, &finding.version))
            .or_default()
            .push((finding, known));
    }
    for group in groups.into_values() {
        let is_known = group.iter().all(|(_, known)| **known)
            || group.iter().any(|&(it, _)| {
                it.copy_of.is_none() && before.get(&(it.identity(), file(it))) >= Some(&it.severity)
            });
        group.into_iter().for_each(|(_, known)| *known = is_known);
    }
}

pub(super) fn mark_known(findings: &mut [ReportedFinding], baseline: &[ReportedFinding]) {
    let known = also_in(findings, baseline);
    for (finding, known) in findings.iter_mut().zip(known) {
        finding.in_baseline = known;
    }
}
