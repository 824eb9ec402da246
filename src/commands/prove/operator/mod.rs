//! `prove --operator`: runs the user's operator against a sandbox, and scales its objects.

mod error;
mod install;
mod launch;
mod obstacle;
mod plan;
mod scaling;
mod secrets;
mod selecting;
mod session;
mod test_object;
mod trial;
mod webhooks;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::candidate::Candidate;
use super::{Results, Waits};
use crate::analysis::model::{NotChecked, Problem, Proof, ProofOutcome, Secrets};
use crate::files::{Input, WholeDocument};
use crate::output::terminal;
use crate::sandbox::{Binaries, Log, Mark, own_kubeconfig_in};
use error::Error;
use plan::Plan;

const LINES_SHOWN: usize = 20;
const LINES_QUOTED: usize = 3;

pub(crate) struct Options {
    /// A line for the shell.
    pub(crate) command: String,
    pub(crate) waits: Waits,
    pub(crate) start_timeout: Duration,
    pub(crate) webhook_port: u16,
    pub(crate) log: Option<PathBuf>,
}

pub(super) async fn run(
    candidates: &[Candidate<'_>],
    documents: &[WholeDocument],
    input: &Input,
    binaries: &Binaries,
    options: &Options,
) -> Results {
    let (plan, mut results) = (Plan::new(candidates, documents), Results::default());
    results.proofs.clone_from(&plan.passed_over);
    if plan.subjects.is_empty() {
        let reason = "the operator was not started: the input has no CRD whose /scale works";
        results.not_checked = vec![NotChecked::new("the operator", reason)];
        results.problem = candidates.is_empty().then(|| Problem::new(reason));
        return results;
    }
    let secrets = secrets::of(input, documents);
    let ended = operate(&plan, binaries, options, secrets, &mut results).await;
    results.problem = ended.err();
    for subject in &plan.subjects {
        let is_its = |it: &Proof| {
            Arc::ptr_eq(&it.crd, subject.candidate.crd) && it.version == subject.version
        };
        if !results.proofs.iter().any(is_its) {
            results.proofs.push(subject.proof(ProofOutcome::BrokenOff));
        }
    }
    results
}

/// Runs the session, and shows the end of the operator's log where that may explain a failure.
async fn operate(
    plan: &Plan<'_>,
    binaries: &Binaries,
    options: &Options,
    secrets: Secrets,
    results: &mut Results,
) -> Result<(), Problem> {
    if let Some(path) = own_kubeconfig_in(&options.command) {
        return Err(Problem::new(Error::OwnKubeconfig(path)));
    }
    let log = Log::create(options.log.as_deref(), secrets).map_err(Problem::new)?;
    let ended = session::run(plan, binaries, options, &log, results).await;
    secrets::mask(results, log.secrets());
    let lines = log.since(Mark::default());
    if lines.is_empty()
        || !(results.needs_the_log || ended.as_ref().is_err_and(Error::is_the_operators))
    {
        return ended.map_err(Problem::new);
    }
    let last = |count: usize| lines.iter().skip(lines.len().saturating_sub(count));
    terminal::say(format_args!("the end of {}:", log.path().display()));
    for line in last(LINES_SHOWN) {
        terminal::say(format_args!("  | {}", Log::excerpt(line)));
    }
    // A report is also read where standard error is not.
    let end = Vec::from_iter(last(LINES_QUOTED).map(|line| line.trim())).join(" | ");
    ended.map_err(|error| Problem::new(format!("{error}. Its log ends: {}", Log::excerpt(&end))))
}
