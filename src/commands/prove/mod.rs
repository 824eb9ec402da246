//! Tries what reading a definition can only predict.
//!
//! There are three modes. [`crd`] plays the controller in a sandbox, [`operator`] runs the user's
//! operator there, and [`object`] scales an object on the user's own cluster. All three take their
//! steps through [`runner`].

mod candidate;
mod choice;
mod crd;
mod follow;
mod hpa;
pub(crate) mod object;
pub(crate) mod operator;
mod refusal;
mod runner;
mod sample;
mod target;

use std::time::Duration;

use crate::analysis::decode;
use crate::analysis::model::{Inventory, LiveTest, NotChecked, Problem, Proof, Report};
use crate::analysis::report::{self, Draft, Settings};
use crate::commands::check;
use crate::files::{self, Input, Sources};
use crate::sandbox::Binaries;
use candidate::Candidate;
pub(crate) use choice::Choice;

/// How long an operator is watched.
#[derive(Clone, Copy)]
pub(crate) struct Waits {
    /// How long it may take to follow each change.
    pub(crate) timeout: Duration,
    /// How long a count must then stay as it was written.
    pub(crate) hold: Duration,
}

/// What a run in a sandbox adds to the inventory.
#[derive(Default)]
struct Results {
    proofs: Vec<Proof>,
    tests: Vec<LiveTest>,
    not_checked: Vec<NotChecked>,
    problem: Option<Problem>,
}

/// Tries the input's CRDs in a sandbox, and judges the input with what was observed.
pub(crate) async fn in_a_sandbox(
    mut input: Input,
    choice: &Choice,
    binaries: &Binaries,
    operator: Option<&operator::Options>,
    settings: &Settings,
) -> Report {
    input.paths.extend(choice.files().cloned());
    let sources = Sources::gather(&input);
    let mut inventory = check::load(&sources, &settings.expected);
    let crds = Vec::from_iter(inventory.crds.iter().filter(|crd| crd.means_to_scale()));
    // What cannot be read is in the inventory already. An operator may need any of the objects.
    let (documents, _) = files::whole_documents(&sources, |of| {
        operator.is_some() || decode::is_definition(of) || crds.iter().any(|it| it.kind == of.kind)
    });
    let mut candidates = Vec::from_iter(crds.iter().map(|crd| Candidate::new(crd, &documents)));
    if let Err(error) = choice.apply(&mut candidates, &documents) {
        // What could not be read may be the reason.
        let problem = inventory.problems.first().cloned();
        return Draft::failed(problem.unwrap_or(Problem::new(error))).finish(settings);
    }
    let passed_over = choice.pass_over(&mut candidates);
    let mut results = match operator {
        Some(options) => operator::run(&candidates, &documents, &input, binaries, options).await,
        None => crd::run(&candidates, binaries).await,
    };
    results.proofs.extend(passed_over);
    (inventory.proofs, inventory.live_tests) = (results.proofs, results.tests);
    inventory.problems.extend(unrendered(&inventory));
    inventory.problems.extend(results.problem);
    inventory.not_checked.extend(results.not_checked);
    report::judge(&inventory, &settings.expected).finish(settings)
}

/// A template or a fragment cannot be installed, so it is unproved unless a whole copy was there.
fn unrendered(inventory: &Inventory) -> Vec<Problem> {
    let (proofs, fragments) = (&inventory.proofs, &inventory.fragments);
    if let ([], [], [gap, ..]) = (&proofs[..], &fragments[..], &inventory.not_checked[..]) {
        let message = format!("nothing was proved: {} is {}", gap.what, gap.reason);
        return vec![Problem::new(message)];
    }
    let is_proved = |name: &String| proofs.iter().any(|proof| proof.crd.meta.name == *name);
    let unproved = (fragments.iter()).filter(|it| !it.crd.as_ref().is_some_and(is_proved));
    Vec::from_iter(unproved.map(|fragment| {
        let name = fragment.crd.as_deref().unwrap_or("this CRD");
        let message = format!("cannot prove {name}: it is {}", fragment.reason);
        Problem::at(fragment.at.clone(), message)
    }))
}
