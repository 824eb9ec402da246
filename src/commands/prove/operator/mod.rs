//! `prove --operator`: runs the user's operator against a sandbox, and scales its objects.

mod error;
mod install;
mod launch;
mod object;
mod obstacle;
mod plan;
mod scaling;
mod secrets;
mod selecting;
mod session;
mod trial;
mod webhooks;

use std::path::PathBuf;
use std::time::Duration;

use super::candidate::Candidate;
use super::unrendered;
use crate::analysis::model::{LiveTest, NotChecked, Problem, Proof, ProofOutcome, Report, Secrets};
use crate::analysis::report::{self, Settings};
use crate::commands::check;
use crate::files::{self, Input, Sources};
use crate::output::terminal;
use crate::sandbox::{Binaries, Log, Mark, own_kubeconfig_in};
use error::Error;
use plan::Plan;

const LINES_SHOWN: usize = 20;

pub(crate) struct Options {
    /// A line for the shell.
    pub(crate) command: String,
    /// How long the operator may take to follow each change.
    pub(crate) timeout: Duration,
    /// How long a count must then stay as it was written.
    pub(crate) hold: Duration,
    pub(crate) start_timeout: Duration,
    pub(crate) webhook_port: u16,
    pub(crate) log: Option<PathBuf>,
}

/// What a run adds to the inventory.
#[derive(Default)]
struct Seen {
    proofs: Vec<Proof>,
    tests: Vec<LiveTest>,
    not_checked: Vec<NotChecked>,
    needs_the_log: bool,
}

pub(crate) async fn run(
    input: &Input,
    binaries: &Binaries,
    options: &Options,
    settings: &Settings,
) -> Report {
    let sources = Sources::gather(input);
    let mut inventory = check::load(&sources, &settings.expected);
    // What cannot be read is in the inventory already.
    let (documents, _) = files::whole_documents(&sources, |_| true);
    let scaling = inventory.crds.iter().filter(|crd| crd.means_to_scale());
    let candidates = Vec::from_iter(scaling.map(|crd| Candidate::new(crd, &documents)));
    let plan = Plan::new(&candidates, &documents);

    let mut seen = Seen {
        proofs: plan.passed_over.clone(),
        ..Seen::default()
    };
    let problem = match plan.subjects.is_empty() {
        false => {
            let secrets = secrets::of(input, &documents);
            operate(&plan, binaries, options, secrets, &mut seen).await
        }
        true => {
            let reason = "the operator was not started: the input has no CRD whose /scale works";
            seen.not_checked
                .push(NotChecked::new("the operator", reason));
            candidates.is_empty().then(|| Problem::new(reason))
        }
    };
    for subject in &plan.subjects {
        let is_its = |it: &Proof| {
            std::sync::Arc::ptr_eq(&it.crd, subject.candidate.crd) && it.version == subject.version
        };
        if !seen.proofs.iter().any(is_its) {
            seen.proofs.push(subject.proof(ProofOutcome::BrokenOff));
        }
    }
    let problems = unrendered(&inventory, &seen.proofs)
        .into_iter()
        .chain(problem);
    inventory.problems.extend(problems);
    inventory.not_checked.extend(seen.not_checked);
    (inventory.proofs, inventory.live_tests) = (seen.proofs, seen.tests);
    report::judge(&inventory, &settings.expected).finish(settings)
}

async fn operate(
    plan: &Plan<'_>,
    binaries: &Binaries,
    options: &Options,
    secrets: Secrets,
    seen: &mut Seen,
) -> Option<Problem> {
    if let Some(path) = own_kubeconfig_in(&options.command) {
        return Some(Problem::new(Error::OwnKubeconfig(path)));
    }
    let log = match Log::create(options.log.as_deref(), secrets) {
        Ok(log) => log,
        Err(error) => return Some(Problem::new(error)),
    };
    let error = session::run(plan, binaries, options, &log, seen)
        .await
        .err();
    secrets::mask(seen, log.secrets());
    let mut lines = log.since(Mark::default());
    if lines.is_empty()
        || !(seen.needs_the_log || error.as_ref().is_some_and(Error::is_the_operators))
    {
        return error.map(Problem::new);
    }
    terminal::say(format_args!("the end of {}:", log.path().display()));
    for line in lines.iter().skip(lines.len().saturating_sub(LINES_SHOWN)) {
        terminal::say(format_args!("  | {}", Log::excerpt(line)));
    }
    // A report is also read where standard error is not.
    let last = lines.split_off(lines.len().saturating_sub(3));
    let last = Vec::from_iter(last.iter().map(|line| line.trim())).join(" | ");
    error.map(|error| Problem::new(format!("{error}. Its log ends: {}", Log::excerpt(&last))))
}
