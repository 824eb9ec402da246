//! Turns what was observed into verdicts and findings, and holds it against what `check` said.

use super::steps::{Step, Steps};
use super::test_object::Refusal;
use super::trial::{Hpa, Subject, Trial};
use super::{Outcome, test_crd};
use crate::analysis::consumers;
use crate::analysis::model::{
    Capability, Definition, Evidence, Fault, Finding, Inventory, NotChecked, Party, PathState,
    Problem, Report, Role, RuleId, ScaleSubresource, Service, Severity, Support, TypeRow, Verdict,
};
use crate::analysis::rules::rows::row_of;
use crate::sandbox;

/// With no sandbox nothing is proved, so no prediction may stand as a success.
pub(super) fn abandon(report: &mut Report, error: &sandbox::Error) {
    let predicted = |row: &&mut TypeRow| row.reason.is_none() && row.verdict != Verdict::Noscale;
    for row in report.types.iter_mut().filter(predicted) {
        row.unconfirm("the sandbox did not run");
    }
    report.problems.push(Problem::new(error));
}

pub(super) fn amend(
    report: &mut Report,
    inventory: &Inventory,
    subject: &Subject<'_>,
    outcome: Outcome,
) {
    let crd = subject.candidate.crd;
    let objects = inventory.objects.iter().map(AsRef::as_ref);
    let objects: Vec<_> = objects
        .filter(|object| object.meta.kind == crd.kind)
        .collect();
    let definition = Definition::new(crd, &objects);
    let Some(subresource) = definition.version(&subject.version.name) else {
        return;
    };
    let key = row_of(subresource);
    let is_its_row = |row: &TypeRow| {
        (&row.crd, &row.version, &row.location) == (&key.crd, &key.version, &key.location)
    };
    let mut row = match report.types.iter().position(is_its_row) {
        Some(index) => report.types.swap_remove(index),
        None => key,
    };
    match outcome {
        Outcome::Refused(refusal) => refused(report, &mut row, subresource, &refusal),
        Outcome::Unproved(reason) => {
            row.unconfirm(&reason);
            report.problems.push(unproved(&row, &reason));
        }
        Outcome::Tried(trial) => {
            let stored_as = test_crd::stored_as(subject.candidate.document, &subject.version.name);
            tried(report, &mut row, subresource, *trial, stored_as);
        }
    }
    report.types.push(row);
}

fn unproved(row: &TypeRow, reason: &str) -> Problem {
    let message = format!("cannot prove {} {}: {reason}", row.crd, row.version);
    Problem::at(row.location.clone(), message)
}

fn finding(
    subresource: &ScaleSubresource<'_>,
    rule: RuleId,
    severity: Severity,
    message: String,
) -> Finding {
    let meta = &subresource.crd.meta;
    let finding = Finding::new(rule, severity, meta, message).of_crd(&meta.name);
    finding.known_by(Evidence::Write).fix_by(Party::Author)
}

fn refused(
    report: &mut Report,
    row: &mut TypeRow,
    subresource: &ScaleSubresource<'_>,
    refusal: &Refusal,
) {
    let Refusal(reason) = refusal;
    let mut steps = Steps::default();
    steps.failed(Step::Install, reason);
    row.steps = steps.0;
    row.verdict = Verdict::Broken;
    row.consumers = consumers::support_despite(&[Fault::Unreachable]);

    let message = format!("the API server refuses the CRD: {reason}");
    let finding = finding(subresource, RuleId::CrdRefused, Severity::Error, message)
        .known_by(Evidence::DryRun)
        .effect("it cannot be installed, so nothing can scale it")
        .help("fix what the server names")
        .breaks(consumers::all());
    // One finding speaks for all of the CRD's versions.
    if !report.findings.contains(&finding) {
        report.findings.push(finding);
    }
}

fn tried(
    report: &mut Report,
    row: &mut TypeRow,
    subresource: &ScaleSubresource<'_>,
    mut trial: Trial,
    stored_as: Option<&str>,
) {
    let mut faults: Vec<Fault> = (!subresource.crd.namespaced)
        .then_some(Fault::ClusterScoped)
        .into_iter()
        .collect();
    for role in Role::ALL {
        let (predicted, observed) = (
            &subresource.paths[role],
            trial.seen.outcomes[role].fault(role),
        );
        let is_hidden = matches!(
            predicted,
            PathState::NearMiss { .. } | PathState::NotDotted { .. }
        );
        match (observed, subresource.path(role)) {
            (None, Some(path)) if is_hidden => {
                faults.extend(predicted.fault(role));
                let detail = format!(
                    "{path} comes back only because unknown fields are kept; it is not the field that was meant"
                );
                trial.steps.failed(Step::Compare, detail);
            }
            _ => faults.extend(observed),
        }
    }
    let (verdict, mut support) = (
        Verdict::despite(&faults),
        consumers::support_despite(&faults),
    );

    let of_row = |finding: Finding| finding.at(&row.location).of_version(&row.version);
    match &trial.hpa {
        Hpa::Works => {}
        Hpa::Stuck => support.limit(consumers::horizontal(), Service::No),
        Hpa::NotRun(_) if consumers::horizontal().all(|it| support.of(it) == Service::No) => {}
        Hpa::NotRun(reason) => report
            .not_checked
            .push(NotChecked::new("a real HPA", reason)),
        Hpa::Undecided(reason) => report.problems.push(unproved(row, reason)),
    }
    if (verdict, &support) != (row.verdict, &row.consumers) {
        let message = format!(
            "check says {}, and the control plane shows {}",
            describe(row.verdict, &row.consumers),
            describe(verdict, &support)
        );
        let worse = consumers::all().filter(|&it| support.of(it) > row.consumers.of(it));
        let help = match stored_as {
            Some(storage) => format!(
                "it is stored as {storage} with no conversion webhook, so that version's schema prunes too; if a patch adds a webhook, prove the rendering"
            ),
            None => "its steps show what the server answered".to_owned(),
        };
        let disagreement = finding(
            subresource,
            RuleId::ProveDisagrees,
            Severity::Error,
            message,
        )
        .effect("the row shows what was observed; do not rely on check for this version")
        .help(help)
        .breaks(worse);
        report.findings.push(of_row(disagreement));
    }
    if let Some(Refusal(reason)) = &trial.counts_refused {
        let message = format!("the CRD's own rules refused every count that was tried: {reason}");
        let refusal = finding(
            subresource,
            RuleId::WriteRefused,
            Severity::Warning,
            message,
        )
        .effect("kubectl scale fails on such an object, and an HPA gets FailedUpdateScale")
        .help("if only some objects may scale, put a sample of one in the input")
        .risks(consumers::needing(Capability::Write));
        report.findings.push(of_row(refusal));
    }
    // What only the relaxed copy could do, or nothing showed, gets no "yes".
    if trial.counts_refused.is_some() {
        support.limit(consumers::needing(Capability::Write), Service::Unknown);
    }
    if trial.counts_refused.is_some() || matches!(trial.hpa, Hpa::Undecided(_)) {
        support.limit(consumers::horizontal(), Service::Unknown);
    }
    (row.verdict, row.consumers, row.steps) = (verdict, support, trial.steps.0);
}

fn describe(verdict: Verdict, support: &Support) -> String {
    let columns = consumers::all().filter_map(|consumer| {
        Some(format!(
            "{} {}",
            consumer.column?,
            support.of(consumer).as_str()
        ))
    });
    format!("{verdict} ({})", Vec::from_iter(columns).join(", "))
}
