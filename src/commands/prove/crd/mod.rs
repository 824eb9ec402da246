//! `prove PATH...`: plays the controller on a copy of each version, and attaches a real HPA.

mod autoscale;
mod round_trip;
pub(super) mod test_crd;
mod test_object;
mod trial;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use serde_json::Value;

use super::Results;
use super::candidate::Candidate;
use super::refusal::or_refused;
use crate::analysis::model::{Problem, ProofOutcome};
use crate::cluster::Connection;
use crate::output::terminal;
use crate::sandbox::{self, Binaries, CRDS, Metrics, Needed, Sandbox};
use trial::{Subject, Trial};

/// Most of a trial is waiting: the API server holds each create for 2 s on a new CRD.
const TRIALS_AT_ONCE: usize = 24;

/// Tries every served version that scales.
pub(super) async fn run(candidates: &[Candidate<'_>], binaries: &Binaries) -> Results {
    let (mut results, mut subjects) = (Results::default(), Vec::new());
    for candidate in candidates {
        for version in candidate.crd.served().filter(|it| it.scale.is_some()) {
            let id = subjects.len() + 1;
            let subject = Subject {
                candidate,
                version,
                id,
            };
            match candidate.why_not_installable() {
                Some(reason) => subject.conclude(Err(unproved(reason)), &mut results),
                None => subjects.push(subject),
            }
        }
    }
    if !subjects.is_empty()
        && let Err(error) = try_all(&subjects, binaries, &mut results).await
    {
        for subject in &subjects {
            subject.conclude(Err(ProofOutcome::NoSandbox), &mut results);
        }
        results.problem = Some(Problem::new(error));
    }
    results
}

fn unproved(reason: impl ToString) -> ProofOutcome {
    ProofOutcome::Unproved(reason.to_string())
}

/// On an error it has added nothing to `results`.
async fn try_all(
    subjects: &[Subject<'_>],
    binaries: &Binaries,
    results: &mut Results,
) -> Result<(), sandbox::Error> {
    let has_hpa = binaries.has_controller_manager().await?;
    terminal::say("starting a control plane");
    let mut sandbox = Sandbox::start(binaries, &std::env::temp_dir()).await?;
    let connection = &sandbox.connection().clone();
    let metrics = Metrics::start(connection).await?;

    let about: Value = (connection.get("/version").await).needed_to("tell its version")?;
    let release = about["gitVersion"].as_str().unwrap_or("of unknown version");
    terminal::say(format!("writing through /scale on Kubernetes {release}"));
    let of_one_crd = subjects.chunk_by(|a, b| std::ptr::eq(a.candidate, b.candidate));
    let trials = stream::iter(of_one_crd).map(|versions| try_paths(connection, versions));
    let mut trials = trials.buffered(TRIALS_AT_ONCE).concat().await;

    if has_hpa {
        terminal::say("attaching HPAs");
        // Only now: a running HPA controller takes 30 s to learn of a new CRD.
        (sandbox.start_controllers(&["horizontalpodautoscaling"])).await?;
    }
    let metrics = has_hpa.then_some(&metrics);
    let hpas = stream::iter(trials.iter_mut().flatten());
    tokio::select! {
        () = hpas.for_each_concurrent(TRIALS_AT_ONCE, |trial| trial.try_hpa(metrics)) => {}
        ended = sandbox.keep_checking() => ended?,
    }
    for (subject, trial) in subjects.iter().zip(trials) {
        subject.conclude(trial, results);
    }
    Ok(())
}

/// `versions` are those of one CRD. The server first judges it whole and under its own name, in a
/// dry run. An error says why a version could not be tried.
async fn try_paths<'a>(
    connection: &'a Connection,
    versions: &'a [Subject<'a>],
) -> Vec<Result<Trial<'a>, ProofOutcome>> {
    let Some(first) = versions.first() else {
        return Vec::new();
    };
    let whole = test_crd::self_contained(first.candidate.document);
    let answer = (connection.create(&format!("{CRDS}?dryRun=All"), &whole)).await;
    let accepted = &or_refused(answer, "judge the CRD");
    let trials = versions.iter().map(|subject| async move {
        match accepted {
            Ok(Ok(_)) => subject.try_paths(connection).await.map_err(unproved),
            Ok(Err(refusal)) => Err(ProofOutcome::Refused(refusal.clone())),
            Err(error) => Err(unproved(error)),
        }
    });
    join_all(trials).await
}
