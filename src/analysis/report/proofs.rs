//! What `prove` saw, in the row of its version.

use super::draft::Draft;
use crate::analysis::consumers;
use crate::analysis::context::{Context, Proved};
use crate::analysis::model::{
    Capability, Fault, HpaOutcome, NotChecked, Problem, ProofOutcome, Refusal, Role,
    ScaleSubresource, Service, Step, Steps, TypeRow, Verdict,
};

pub(super) fn record(
    cx: &Context<'_>,
    subresource: &ScaleSubresource<'_>,
    row: &mut TypeRow,
    draft: &mut Draft,
) {
    let mut live_tests = cx.inventory.live_tests.iter();
    if let Some(test) = live_tests.find(|test| test.crd == row.crd && test.version == row.version) {
        row.steps.clone_from(&test.steps.0);
    }
    match cx.proof_of(subresource) {
        None => {}
        // Nothing was proved, so no prediction may stand as a success.
        Some(ProofOutcome::NoSandbox) => row.unconfirm("the sandbox did not run"),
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
}

fn unproved(row: &TypeRow, reason: &str) -> Problem {
    let message = format!("cannot prove {} {}: {reason}", row.crd, row.version);
    Problem::at(row.location.clone(), message)
}

fn tried(proved: Proved<'_>, row: &mut TypeRow, draft: &mut Draft) {
    let (mut steps, mut support) = (proved.observed.steps.clone(), proved.support());
    for path in Role::ALL
        .into_iter()
        .filter_map(|role| proved.hidden_fault(role))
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
        HpaOutcome::NotRun(reason) => draft
            .not_checked
            .push(NotChecked::new("a real HPA", reason)),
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
