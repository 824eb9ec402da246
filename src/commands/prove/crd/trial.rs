//! The trial of one served version: on a true copy, and on a relaxed one if need be.

use serde_json::json;

use super::autoscale::HpaTrial;
use super::round_trip::{self, RoundTrip};
use super::test_crd::{Constraints, TestCrd, has_webhook, stored_as};
use super::test_object::TestObject;
use crate::analysis::model::{
    Fault, HpaOutcome, LiveTest, Observed, PathOutcome, PerPath, ProofOutcome, Refusal, ScalePath,
    Step, Version,
};
use crate::cluster::Connection;
use crate::commands::prove::Results;
use crate::commands::prove::candidate::Candidate;
use crate::commands::prove::refusal::OrRefused;
use crate::commands::prove::runner::{Runner, StepResult};
use crate::sandbox::{self, Metrics, Needed};

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error(transparent)]
    Sandbox(#[from] sandbox::Error),
    #[error("the API server took the CRD, and found no scale paths in this version")]
    NoPaths,
    #[error("the API server takes no object of it, even without value constraints: {0}")]
    NoObject(String),
}

pub(super) struct Subject<'a> {
    pub(super) candidate: &'a Candidate<'a>,
    pub(super) version: &'a Version,
    /// Different for each subject of a run.
    pub(super) id: usize,
}

pub(super) struct Trial<'a> {
    runner: Runner,
    object: TestObject<'a>,
    round_trip: RoundTrip,
    hpa: HpaOutcome,
    /// What went wrong with the object, whatever its paths do.
    tests: Vec<LiveTest>,
    /// The refusal of every count, where only the relaxed copy could be scaled.
    counts_refused: Option<Refusal>,
}

impl<'a> Subject<'a> {
    pub(super) fn conclude(&self, trial: Result<Trial<'_>, ProofOutcome>, results: &mut Results) {
        let (candidate, version) = (self.candidate, &self.version.name);
        let tried = trial.map(|trial| {
            results.tests.extend(trial.tests);
            ProofOutcome::Tried(Box::new(Observed {
                steps: trial.runner.steps,
                paths: trial.round_trip.paths,
                counts_refused: trial.counts_refused,
                hpa: trial.hpa,
                stored_as: stored_as(candidate.document, version).map(str::to_owned),
            }))
        });
        let (Ok(outcome) | Err(outcome)) = tried;
        results.proofs.push(candidate.proof(version, outcome));
    }

    pub(super) async fn try_paths(&self, connection: &'a Connection) -> Result<Trial<'a>, Error> {
        let namespace = json!({"metadata": {"name": self.namespace()}});
        (connection.create("/api/v1/namespaces", &namespace).await)
            .needed_to("create a namespace")?;
        let (strict, obstacle) = match self.on_copy(connection, None).await? {
            Ok(trial) => match trial.round_trip.obstacle().cloned() {
                Some(refusal) => (Some(trial), refusal),
                None => return Ok(trial),
            },
            Err(refusal) => (None, refusal),
        };
        // The refusal may be of the value that was made up, and not of the path.
        let relaxed = self.on_copy(connection, Some(obstacle)).await?;
        let relaxed = relaxed.map_err(|Refusal(reason)| Error::NoObject(reason))?;
        Ok(match strict {
            Some(strict)
                if strict.faults() == relaxed.faults() && strict.round_trip.range.is_ok() =>
            {
                strict
            }
            Some(strict) => relaxed.with_failures_of(strict),
            None => relaxed,
        })
    }

    fn namespace(&self) -> String {
        format!("proof-{}", self.id)
    }

    /// On the relaxed copy, if there is a reason for it. The refusal is that of every object.
    async fn on_copy(
        &self,
        connection: &'a Connection,
        reason_to_relax: Option<Refusal>,
    ) -> Result<OrRefused<Trial<'a>>, Error> {
        let (candidate, version) = (self.candidate, &self.version.name);
        let mut paths = PerPath::from_fn(|it| Some(self.version.path(it)?.value.clone()));
        paths.selector.take_if(|path| path.as_str().is_empty());
        let (Some(spec), Some(status)) = (&paths.spec, &paths.status) else {
            return Err(Error::NoPaths);
        };
        let constraints = match reason_to_relax {
            Some(_) => Constraints::Relaxed,
            None => Constraints::Kept,
        };
        let copy = TestCrd::new(candidate.document, version, self.id, constraints);
        sandbox::install_crd(connection, "a copy of the version", &copy.definition).await?;
        let mut runner = Runner::default();
        let mut installed = StepResult::passed("the API server accepts the CRD");
        if has_webhook(candidate.document) {
            installed.detail += ", without its conversion webhook";
        }
        runner.record(Step::Install, installed);
        if let Some(Refusal(reason)) = reason_to_relax {
            let detail =
                format!("the rest ran on a copy without value constraints. With them: {reason}");
            runner.record(Step::Relax, StepResult::passed(detail));
        }

        let mut object = TestObject::new(connection, copy, self.namespace(), paths.clone());
        let samples = candidate
            .samples
            .iter()
            .filter(|it| it.of.version == *version);
        let round_trip = match object.create(samples.copied(), spec).await? {
            Ok(created) => {
                runner.record(Step::Create, StepResult::passed(created));
                round_trip::run(&object, spec, status, &mut runner).await?
            }
            Err(refusals) => {
                // A default of the wrong type at a scale path spoils even the barest object.
                let names_a_path = |Refusal(reason): &&Refusal| {
                    let mut all = [spec, status].into_iter().chain(&paths.selector);
                    constraints == Constraints::Relaxed
                        && all.any(|it| reason.contains(it.as_str()))
                };
                let Some(refusal) = refusals.last().filter(names_a_path) else {
                    let reason = refusals.first().map_or("", |Refusal(reason)| reason);
                    return Ok(Err(Refusal(format!("creating an object: {reason}"))));
                };
                runner.record(Step::Create, StepResult::failed(&refusal.0));
                RoundTrip::impossible(refusal)
            }
        };
        let tests = runner.failures.iter().map(|(step, failure)| {
            // A rule that refuses a count is the CRD's, whichever object showed it.
            let sample = if *step == Step::ReadScale {
                object.sample
            } else {
                None
            };
            let mut test = candidate.live_test(version, sample);
            test.failures.push((*step, failure.clone()));
            test
        });
        Ok(Ok(Trial {
            tests: tests.collect(),
            runner,
            object,
            round_trip,
            hpa: HpaOutcome::Undecided("no HPA was attached".to_owned()),
            counts_refused: None,
        }))
    }
}

impl Trial<'_> {
    fn faults(&self) -> [Option<Fault>; 3] {
        ScalePath::ALL.map(|scale_path| self.round_trip.paths[scale_path].fault(scale_path))
    }

    /// For the trial of a relaxed copy: what the CRD's own rules refused still counts against it.
    fn with_failures_of(mut self, strict: Self) -> Self {
        if !strict.tests.is_empty() {
            self.tests = strict.tests;
        }
        for (step, failure) in strict.runner.failures {
            if step != Step::ReadScale {
                self.runner.overrule(step, failure.to_string());
            }
        }
        if matches!(self.round_trip.paths.spec, PathOutcome::CameBack) {
            self.counts_refused = strict.round_trip.counts_refused;
        }
        self
    }

    /// `metrics` is `None` where no HPA controller runs.
    pub(super) async fn try_hpa(&mut self, metrics: Option<&Metrics>) {
        let RoundTrip { paths, range, .. } = &self.round_trip;
        let (object, runner) = (&self.object, &mut self.runner);
        let comes_through = matches!(
            (&paths.spec, &paths.selector),
            (PathOutcome::CameBack, PathOutcome::CameBack)
        );
        // The round trip wrote the selector by itself, which no controller does.
        let is_selector_refused = comes_through
            && object.target.has_selector_in_status()
            && matches!(paths.status, PathOutcome::Refused(_));
        let reason = match (metrics, range) {
            (None, _) => "the binaries have no kube-controller-manager",
            (_, Err(_)) => "there is no object with room to scale",
            _ if is_selector_refused => {
                "a controller's write of status is refused, selector and all"
            }
            (Some(metrics), &Ok(range)) => {
                let is_failure_explained = !comes_through || !object.target.resource.namespaced;
                let hpa = HpaTrial {
                    metrics,
                    object,
                    range,
                    is_failure_explained,
                };
                let outcome = hpa.run(runner).await;
                self.hpa = outcome.unwrap_or_else(|error| HpaOutcome::Undecided(error.to_string()));
                return;
            }
        };
        runner.record(Step::AttachHpa, StepResult::not_run(reason));
        runner.record(Step::RaiseLoad, StepResult::not_run("no HPA is attached"));
        self.hpa = HpaOutcome::NotRun(reason);
    }
}
