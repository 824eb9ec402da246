//! Asks a real API server and a real HPA what reading a definition can only predict.

mod autoscale;
mod candidate;
pub(crate) mod operator;
mod round_trip;
mod sample;
mod test_crd;
mod test_object;
mod trial;

use std::collections::HashSet;

use futures_util::{StreamExt, stream};
use serde_json::Value;

use crate::analysis::decode;
use crate::analysis::model::{Inventory, LiveTest, Problem, Proof, ProofOutcome, Refusal, Report};
use crate::analysis::report::{self, Settings};
use crate::cluster::Connection;
use crate::commands::check;
use crate::files::{self, Input, Sources};
use crate::output::terminal;
use crate::sandbox::{self, Binaries, CRDS, Metrics, Needed, Sandbox};
use candidate::Candidate;
use test_object::{Opinion, opinion};
use trial::{Subject, Trial};

/// Most of a trial is waiting: the API server holds each create for 2 s on a new CRD.
const TRIALS_AT_ONCE: usize = 24;

/// What came of one served version, while its test object is still in use.
enum Outcome {
    /// The API server refuses the whole CRD.
    Refused(Refusal),
    /// With the reason.
    Unproved(String),
    Tried(Box<Trial>),
}

/// Tries every served version that scales, and judges the input with what was observed.
pub(crate) async fn run(input: &Input, binaries: &Binaries, settings: &Settings) -> Report {
    let sources = Sources::gather(input);
    let mut inventory = check::load(&sources, &settings.expected);
    let mut tests = Vec::new();
    let (proofs, failure) = observe(&inventory, &sources, binaries, &mut tests).await;
    inventory.problems.extend(unrendered(&inventory, &proofs));
    (inventory.proofs, inventory.live_tests) = (proofs, tests);
    inventory.problems.extend(failure.map(Problem::new));
    report::judge(&inventory, &settings.expected).finish(settings)
}

/// A template or a fragment cannot be installed, so it is unproved unless a whole copy was there.
fn unrendered(inventory: &Inventory, proofs: &[Proof]) -> Vec<Problem> {
    let proved: HashSet<&String> = proofs.iter().map(|proof| &proof.crd.meta.name).collect();
    let fragments = inventory
        .fragments
        .iter()
        .filter(|it| it.crd.as_ref().is_none_or(|crd| !proved.contains(crd)));
    let fragments = fragments.map(|it| {
        Problem::at(
            it.at.clone(),
            format!(
                "cannot prove {}: it is {}",
                it.crd.as_deref().unwrap_or("this CRD"),
                it.reason
            ),
        )
    });
    let others = inventory
        .not_checked
        .iter()
        .filter(|_| proofs.is_empty() && inventory.fragments.is_empty());
    let others = others.take(1).map(|gap| {
        Problem::new(format!(
            "nothing was proved: {} is {}",
            gap.what, gap.reason
        ))
    });
    fragments.chain(others).collect()
}

async fn observe(
    inventory: &Inventory,
    sources: &Sources,
    binaries: &Binaries,
    tests: &mut Vec<LiveTest>,
) -> (Vec<Proof>, Option<sandbox::Error>) {
    let crds: Vec<_> = inventory
        .crds
        .iter()
        .filter(|crd| crd.means_to_scale())
        .collect();
    // What cannot be read is in the inventory already.
    let (documents, _) = files::whole_documents(sources, |of| {
        decode::is_definition(of) || crds.iter().any(|crd| crd.kind == of.kind)
    });
    let candidates: Vec<_> = crds
        .iter()
        .map(|crd| Candidate::new(crd, &documents))
        .collect();
    let versions = candidates.iter().flat_map(|candidate| {
        let versions = candidate
            .crd
            .served()
            .filter(|version| version.scale.is_some());
        versions.map(move |version| (candidate, version))
    });
    let (mut subjects, mut proofs) = (Vec::new(), Vec::new());
    for ((candidate, version), id) in versions.zip(1..) {
        let subject = Subject {
            candidate,
            version,
            id,
        };
        match candidate.why_not_installable() {
            Some(reason) => proofs.push(subject.proof(ProofOutcome::Unproved(reason.to_owned()))),
            None => subjects.push(subject),
        }
    }
    if subjects.is_empty() {
        return (proofs, None);
    }
    match in_a_sandbox(&subjects, binaries).await {
        Ok(outcomes) => {
            proofs.extend(subjects.iter().zip(outcomes).map(|(subject, outcome)| {
                subject.proof(match outcome {
                    Outcome::Refused(refusal) => ProofOutcome::Refused(refusal),
                    Outcome::Unproved(reason) => ProofOutcome::Unproved(reason),
                    Outcome::Tried(trial) => {
                        tests.extend(subject.live_tests(&trial));
                        ProofOutcome::Tried(subject.observed(*trial).into())
                    }
                })
            }));
            (proofs, None)
        }
        Err(error) => {
            proofs.extend(
                subjects
                    .iter()
                    .map(|subject| subject.proof(ProofOutcome::NoSandbox)),
            );
            (proofs, Some(error))
        }
    }
}

/// One outcome for each subject.
async fn in_a_sandbox(
    subjects: &[Subject<'_>],
    binaries: &Binaries,
) -> Result<Vec<Outcome>, sandbox::Error> {
    let has_hpa = binaries.has_controller_manager().await?;
    terminal::say("starting a control plane");
    let mut sandbox = Sandbox::start(binaries, &std::env::temp_dir()).await?;
    let connection = &sandbox.connection().clone();
    let metrics = &Metrics::start(connection).await?;

    let version: Value = connection
        .get("/version")
        .await
        .needed_to("tell its version")?;
    let version = version["gitVersion"]
        .as_str()
        .unwrap_or("of unknown version");
    terminal::say(format_args!(
        "writing through /scale on Kubernetes {version}"
    ));
    let of_one_crd = subjects.chunk_by(|a, b| std::ptr::eq(a.candidate, b.candidate));
    let outcomes = stream::iter(of_one_crd).map(|versions| try_paths(connection, versions));
    let mut outcomes = outcomes.buffered(TRIALS_AT_ONCE).concat().await;

    if has_hpa {
        terminal::say("attaching HPAs");
        // Only now: a running HPA controller takes 30 s to learn of a new CRD.
        sandbox
            .start_controllers(&["horizontalpodautoscaling"])
            .await?;
    }
    let hpas = stream::iter(subjects.iter().zip(&mut outcomes));
    let hpas = hpas.for_each_concurrent(TRIALS_AT_ONCE, |(subject, outcome)| async move {
        match outcome {
            Outcome::Tried(trial) if has_hpa => subject.try_hpa(trial, connection, metrics).await,
            Outcome::Tried(trial) => trial.skip_hpa("the binaries have no kube-controller-manager"),
            _ => {}
        }
    });
    tokio::select! {
        () = hpas => {}
        ended = sandbox.keep_checking() => ended?,
    }
    Ok(outcomes)
}

/// `versions` are those of one CRD.
async fn try_paths(connection: &Connection, versions: &[Subject<'_>]) -> Vec<Outcome> {
    let accepted = match versions.first() {
        Some(subject) => would_accept(connection, subject.candidate.document).await,
        None => return Vec::new(),
    };
    let accepted = &accepted;
    let outcomes = versions.iter().map(|subject| async move {
        match accepted {
            Ok(Ok(_)) => match subject.try_paths(connection).await {
                Ok(trial) => Outcome::Tried(Box::new(trial)),
                Err(error) => Outcome::Unproved(error.to_string()),
            },
            Ok(Err(refusal)) => Outcome::Refused(refusal.clone()),
            Err(error) => Outcome::Unproved(error.to_string()),
        }
    });
    futures_util::future::join_all(outcomes).await
}

/// The server judges the CRD whole and under its own name, in a dry run.
async fn would_accept(
    connection: &Connection,
    document: &Value,
) -> Result<Opinion<Value>, sandbox::Error> {
    let answer = connection
        .create(
            &format!("{CRDS}?dryRun=All"),
            &test_crd::self_contained(document),
        )
        .await;
    opinion(answer, "judge the CRD")
}
