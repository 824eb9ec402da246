//! `prove --operator`: runs the user's operator against a sandbox, and scales its objects.

mod account;
mod certificate;
mod complaints;
mod creation;
mod diagnosis;
mod disrupting;
mod error;
mod install;
mod launch;
mod needs;
mod obstacle;
mod plan;
mod scaling;
mod secrets;
mod selecting;
mod session;
mod settling;
mod test_object;
mod trial;
mod turn;
mod types;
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
use diagnosis::Diagnosis;
use error::{Error, Unshown};
pub(crate) use needs::refers_to;
use plan::Plan;
use turn::Turn;
pub(crate) use webhooks::target_port;

const LINES_SHOWN: usize = 20;
const LINES_QUOTED: usize = 3;

/// controller-runtime's default.
pub(crate) const WEBHOOK_PORT: u16 = 9443;

pub(crate) struct Command {
    /// For the shell.
    pub(crate) line: String,
    pub(crate) folder: PathBuf,
}

pub(crate) struct Options {
    pub(crate) command: Command,
    /// It runs in each sandbox before the operator does.
    pub(crate) setup: Option<Command>,
    pub(crate) variables: Vec<(String, String)>,
    /// Even if the input has its own roles.
    pub(crate) as_admin: bool,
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
    let plan = Plan::new(candidates, documents, options.as_admin);
    let mut results = Results::default();
    results.proofs.clone_from(&plan.passed_over);
    if plan.subjects.is_empty() {
        // What is wrong with each such type is said in its row.
        let is_said =
            |it: &Proof| matches!(it.outcome, ProofOutcome::Broken | ProofOutcome::Unproved(_));
        match results.proofs.iter().any(is_said) {
            true => {
                let reason = "it was not started, since no type can be run until its CRD is fixed";
                results.not_checked = vec![NotChecked::new("the operator", reason)];
            }
            false => {
                let reason = "the operator was not started: the input has no CRD whose /scale takes more than one count";
                results.problem = Some(Problem::new(reason));
            }
        }
        return results;
    }
    let mut secrets = secrets::of(input, documents);
    secrets.extend(secrets::among(&options.variables));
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

/// Takes each turn, until the operator fails to start. One that ends later may last for the next.
async fn operate(
    plan: &Plan<'_>,
    binaries: &Binaries,
    options: &Options,
    secrets: Secrets,
    results: &mut Results,
) -> Result<(), Problem> {
    let values = options.variables.iter().map(|(_, value)| value);
    let mut lines = (options.setup.iter().chain([&options.command]))
        .map(|it| &it.line)
        .chain(values);
    if let Some(path) = lines.find_map(|line| own_kubeconfig_in(line)) {
        return Err(Problem::new(Error::OwnKubeconfig(path)));
    }
    let log = Log::create(options.log.as_deref(), secrets).map_err(Problem::new)?;
    let (mut is_in_a_pod, mut problem) = (false, None);
    for subjects in plan.turns() {
        let turn = |is_in_a_pod| Turn {
            plan,
            subjects: &subjects,
            options,
            log: &log,
            is_in_a_pod,
        };
        let (mut start, before) = (log.end(), results.tests.len());
        let mut ended = turn(is_in_a_pod).take(binaries, results).await;
        if let Err(broken_off) = &ended
            && results.tests.len() == before
            && let Some(cause) =
                (broken_off.seen.clone()).or_else(|| Diagnosis::of(&log.since(start)))
            && let Some(reason) = turn(is_in_a_pod).reason_for_a_pod(&cause).await
        {
            terminal::say(format_args!(
                "the operator {reason}, so it is started again as if in a pod"
            ));
            (is_in_a_pod, start) = (true, log.end());
            ended = turn(is_in_a_pod).take(binaries, results).await;
        }
        if let Err(broken_off) = ended {
            let has_started = results.tests.len() > before;
            let is_about_these = matches!(broken_off.error, Error::NeverAsked { .. });
            problem.get_or_insert(explain(&broken_off, &log, start));
            if !has_started && !is_about_these {
                break;
            }
        }
    }
    secrets::mask(results, log.secrets());
    problem.map_or(Ok(()), Err)
}

/// Shows the end of the operator's log, where that may say why a turn broke off.
fn explain(broken_off: &turn::BrokenOff, log: &Log, start: Mark) -> Problem {
    let (error, lines) = (&broken_off.error, log.since(start));
    if !error.is_the_operators() {
        return Problem::new(error);
    }
    let mut sentences = vec![error.to_string()];
    let last = |count: usize| lines.iter().skip(lines.len().saturating_sub(count));
    if !lines.is_empty() {
        terminal::say(format_args!("the end of {}:", log.path().display()));
        for line in last(LINES_SHOWN) {
            terminal::say(format_args!("  | {}", Log::excerpt(line)));
        }
        // A report is also read where standard error is not. The end of a stack says little.
        let panic = complaints::in_log(&lines).pop().filter(|it| it.is_panic);
        let mut end = Vec::from_iter(last(LINES_QUOTED).map(|line| complaints::gist(line)));
        end.dedup_by_key(|line| complaints::key(line));
        let end = panic.map_or(end.join(" | "), |it| it.gist);
        sentences.push(format!("Its log ends: {}", Log::excerpt(&end)));
    }
    if !broken_off.denied.is_empty() {
        let denied = Vec::from_iter(broken_off.denied.iter().map(ToString::to_string));
        let denied = denied.join("; ");
        sentences.push(format!(
            "By its own roles, {denied}. Grant that, or run it with --as-admin"
        ));
    }
    let cause = Diagnosis::of(&lines).or_else(|| broken_off.seen.clone());
    sentences.extend(cause.map(|it| it.to_string()));
    Problem::new(sentences.join(". "))
}
