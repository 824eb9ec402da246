//! What `prove` saw, in the row of its version.

use super::draft::Draft;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::crd::{Proved, ScaleSubresource};
use crate::analysis::model::{
    Capability, Evidence, Fault, HpaOutcome, LiveTest, NotChecked, Problem, ProofOutcome,
    ProofStep, Refusal, ReportedFinding, ScalePath, Service, Severity, Step, StepOutcome, Steps,
    TypeRow, Verdict,
};

pub(super) fn record(
    cx: &Context<'_>,
    subresource: &ScaleSubresource<'_>,
    row: &mut TypeRow,
    draft: &mut Draft,
) {
    let (crd, outcome) = (&subresource.crd.meta, cx.proof_of(subresource));
    let is_its = |test: &&LiveTest| {
        test.crd == crd.name && test.crd_at == crd.at && test.version == subresource.version.name
    };

    match outcome {
        None | Some(ProofOutcome::Operated) => {}
        Some(ProofOutcome::Skipped(reason)) => {
            if row.verdict != Verdict::Broken {
                row.unconfirm(reason);
            }
            return;
        }
        Some(ProofOutcome::Broken) => {
            let reason = "its CRD is broken, so the operator was not run on it. `scalecheck check` says what to fix";
            draft
                .unless_at_fault
                .push((row.crd.clone(), unproved(row, reason)));
        }
        // Nothing was proved, so no prediction may stand as a success.
        Some(ProofOutcome::NoSandbox) => row.unconfirm("the sandbox did not run"),
        Some(ProofOutcome::BrokenOff) => row.unconfirm("the run broke off"),
        Some(ProofOutcome::Unproved(reason)) => {
            row.unconfirm(reason);
            draft.problems.push(unproved(row, reason));
        }
        Some(ProofOutcome::Refused(Refusal(reason))) => {
            let mut steps = Steps::default();
            steps.failed(Step::Install, reason);
            (row.verdict, row.steps) = (Verdict::Broken, steps.0);
            row.consumers = consumers::support_despite(&[Fault::Unreachable]);
        }
        Some(ProofOutcome::Tried(observed)) => tried(
            Proved {
                subresource,
                observed,
            },
            row,
            draft,
        ),
    }
    for test in cx.inventory.live_tests.iter().filter(is_its) {
        row.steps.extend_from_slice(&test.steps.0);
        let is_operated = matches!(outcome, Some(ProofOutcome::Operated));
        let autoscale = test.steps.find(Step::Autoscale);
        let unshown = autoscale.filter(|it| is_operated && it.outcome != StepOutcome::Passed);
        if unshown.is_some() {
            row.consumers
                .limit(consumers::through_an_hpa(), Service::Unknown);
        }
        if test.has_no_pods {
            row.consumers
                .limit(consumers::needing(Capability::Selector), Service::Unknown);
        }
        lower_for_failures(test, &draft.findings, row);
        draft
            .problems
            .extend(unshown.and_then(|step| unserved(cx, step, row)));
    }
}

/// A run that demands an HPA does not pass unless one was seen to work.
fn unserved(cx: &Context<'_>, autoscale: &ProofStep, row: &TypeRow) -> Option<Problem> {
    let mut demanded = cx.expected.consumers_of(Some(&row.crd)).iter();
    let consumer = demanded.find(|it| row.consumers.of(it) == Service::Unknown)?;
    let reason = format!(
        "it must serve {consumer}, and no HPA was tried: {}. Give it a sample that an HPA can \
         scale, or take {} out of --for and the configuration",
        autoscale.detail,
        consumer.id.as_str()
    );
    (autoscale.outcome != StepOutcome::Failed).then(|| unproved(row, &reason))
}

fn lower_for_failures(test: &LiveTest, findings: &[ReportedFinding], row: &mut TypeRow) {
    let verdicts = test
        .failures
        .iter()
        .map(|(step, failure)| failure.verdict(*step));
    row.verdict = verdicts.fold(row.verdict, Ord::max);

    let subject = test.object.subject();
    let seen = findings.iter().filter(|it| {
        it.evidence == Evidence::Write
            && it.subject == subject
            && it.crd.as_ref() == Some(&test.crd)
            && it.version.as_ref() == Some(&test.version)
    });
    // It still scales between the counts above zero.
    let is_only_zero = |it: &ReportedFinding| {
        it.breaks
            .iter()
            .eq(consumers::needing(Capability::Zero).map(|it| &it.id))
    };
    // An object with no count says nothing of its type.
    for finding in seen.filter(|it| it.rule.as_str() != "replicas-unset") {
        let is_fatal = finding.severity == Severity::Error && !is_only_zero(finding);
        let broken = consumers::all().filter(|it| finding.breaks.contains(&it.id));
        row.consumers.limit(
            broken,
            if is_fatal {
                Service::No
            } else {
                Service::Degraded
            },
        );
    }
}

fn unproved(row: &TypeRow, reason: &str) -> Problem {
    let message = format!("cannot prove {} {}: {reason}", row.crd, row.version);
    Problem::at(row.location.clone(), message)
}

fn tried(proved: Proved<'_>, row: &mut TypeRow, draft: &mut Draft) {
    let (mut steps, mut support) = (proved.observed.steps.clone(), proved.support());
    for path in ScalePath::ALL
        .into_iter()
        .filter_map(|scale_path| proved.hidden_fault(scale_path))
    {
        steps.failed(
            Step::Compare,
            format!("{path} comes back only because unknown fields are kept; it is not the field that was meant"),
        );
    }
    // What nothing showed, or only the relaxed copy could do, gets no "yes".
    match &proved.observed.hpa {
        HpaOutcome::Works | HpaOutcome::Stuck => {}
        HpaOutcome::NotRun(_)
            if consumers::through_an_hpa().all(|it| support.of(it) == Service::No) => {}
        HpaOutcome::NotRun(reason) => {
            draft
                .not_checked
                .push(NotChecked::new("a real HPA", reason));
            support.limit(consumers::through_an_hpa(), Service::Unknown);
        }
        HpaOutcome::Undecided(reason) => {
            draft.problems.push(unproved(row, reason));
            support.limit(consumers::through_an_hpa(), Service::Unknown);
        }
    }
    if proved.observed.counts_refused.is_some() {
        support.limit(consumers::needing(Capability::Write), Service::Unknown);
    }
    (row.verdict, row.consumers, row.steps) = (proved.verdict(), support, steps.0);
}
