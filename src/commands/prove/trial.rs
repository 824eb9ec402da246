//! The trial of one served version: on a true copy, and on a relaxed one if need be.

use std::time::Duration;

use serde_json::json;

use super::autoscale::Attempt;
use super::candidate::Candidate;
use super::round_trip::{self, ONE_COUNT, Paths, RoundTrip};
use super::test_crd::{Constraints, TestCrd, has_webhook, stored_as};
use super::test_object::{Opinion, TestObject};
use crate::analysis::model::{
    Failure, Fault, HpaOutcome, LiveTest, Meta, Observed, PathOutcome, Proof, ProofOutcome,
    Refusal, ScalePath, Step, Steps, Version,
};
use crate::cluster::Connection;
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

pub(super) struct Trial {
    pub(super) steps: Steps,
    pub(super) seen: RoundTrip,
    /// The refusal of every count, where only the relaxed copy could be scaled.
    pub(super) counts_refused: Option<Refusal>,
    pub(super) hpa: HpaOutcome,
    /// What went wrong with the object, whatever its paths do.
    pub(super) failures: Vec<(Meta, Step, Failure)>,
    /// `None` where a scale path keeps any object from being created.
    test_object: Option<TestObject>,
}

pub(super) struct Subject<'a> {
    pub(super) candidate: &'a Candidate<'a>,
    pub(super) version: &'a Version,
    /// Different for each subject of a run.
    pub(super) id: usize,
}

impl Subject<'_> {
    pub(super) fn proof(&self, outcome: ProofOutcome) -> Proof {
        Proof {
            crd: self.candidate.crd.clone(),
            version: self.version.name.clone(),
            outcome,
        }
    }

    pub(super) fn live_tests(&self, trial: &Trial) -> Vec<LiveTest> {
        Vec::from_iter(
            trial
                .failures
                .iter()
                .map(|(object, step, failure)| LiveTest {
                    object: object.clone(),
                    crd: self.candidate.crd.meta.name.clone(),
                    crd_at: self.candidate.crd.meta.at.clone(),
                    version: self.version.name.clone(),
                    steps: Steps::default(),
                    failures: vec![(*step, failure.clone())],
                    timeout: Duration::ZERO,
                    restore: None,
                }),
        )
    }

    pub(super) fn observed(&self, trial: Trial) -> Observed {
        Observed {
            steps: trial.steps,
            paths: trial.seen.outcomes,
            counts_refused: trial.counts_refused,
            hpa: trial.hpa,
            stored_as: stored_as(self.candidate.document, &self.version.name).map(str::to_owned),
        }
    }

    pub(super) async fn try_paths(&self, connection: &Connection) -> Result<Trial, Error> {
        let path = |scale_path| self.version.path(scale_path).map(|path| &path.value);
        let paths = Paths {
            spec: path(ScalePath::Spec).ok_or(Error::NoPaths)?,
            status: path(ScalePath::Status).ok_or(Error::NoPaths)?,
            selector: path(ScalePath::Selector).filter(|path| !path.as_str().is_empty()),
        };
        let namespace = json!({"metadata": {"name": self.namespace()}});
        (connection.create("/api/v1/namespaces", &namespace).await)
            .needed_to("create a namespace")?;

        let (strict, Refusal(obstacle)) = match self.on_copy(connection, &paths, None).await? {
            Ok(trial) => match trial.obstacle().cloned() {
                Some(refusal) => (Some(trial), refusal),
                None => return Ok(trial),
            },
            Err(refusal) => (None, refusal),
        };
        // The refusal may be of the value that was made up, and not of the path.
        match (
            strict,
            self.on_copy(connection, &paths, Some(&obstacle)).await?,
        ) {
            (Some(strict), Ok(relaxed))
                if strict.faults() == relaxed.faults() && strict.seen.range.is_ok() =>
            {
                Ok(strict)
            }
            (strict, Ok(mut relaxed)) => {
                if let Some(strict) = strict.as_ref().filter(|it| !it.failures.is_empty()) {
                    relaxed.failures.clone_from(&strict.failures);
                    for (_, step, failure) in strict
                        .failures
                        .iter()
                        .filter(|(_, step, _)| *step != Step::ReadScale)
                    {
                        relaxed.steps.overrule(*step, failure.to_string());
                    }
                }
                if let (Some(PathOutcome::Refused(refusal)), PathOutcome::CameBack) = (
                    strict.map(|strict| strict.seen.outcomes.spec),
                    &relaxed.seen.outcomes.spec,
                ) {
                    relaxed.counts_refused = Some(refusal).filter(|refusal| refusal.0 != ONE_COUNT);
                }
                Ok(relaxed)
            }
            (_, Err(Refusal(reason))) => Err(Error::NoObject(reason)),
        }
    }

    fn namespace(&self) -> String {
        format!("proof-{}", self.id)
    }

    /// On the relaxed copy, if there is a reason for it. The inner error is the refusal of
    /// every object.
    async fn on_copy(
        &self,
        connection: &Connection,
        paths: &Paths<'_>,
        reason_to_relax: Option<&str>,
    ) -> Result<Opinion<Trial>, Error> {
        let (document, version) = (self.candidate.document, &self.version.name);
        let constraints = reason_to_relax.map_or(Constraints::Kept, |_| Constraints::Relaxed);
        let copy = TestCrd::new(document, version, self.id, constraints);
        sandbox::install_crd(connection, "a copy of the version", &copy.definition).await?;
        let mut steps = Steps::default();
        let webhook = if has_webhook(document) {
            ", without its conversion webhook"
        } else {
            ""
        };
        steps.passed(
            Step::Install,
            format!("the API server accepts the CRD{webhook}"),
        );
        if let Some(reason) = reason_to_relax {
            steps.passed(
                Step::Relax,
                format!("the rest ran on a copy without value constraints. With them: {reason}"),
            );
        }

        let mut test_object = TestObject::new(connection, copy, &self.namespace());
        let samples = self.candidate.samples_of(version);
        match test_object.create(&samples, paths.spec).await? {
            Ok(created) => steps.passed(Step::Create, created),
            Err(refusals) => {
                // A default of the wrong type at a scale path spoils even the barest object.
                let by_a_path = refusals
                    .last()
                    .filter(|Refusal(reason)| paths.are_named_in(reason));
                if let (Constraints::Relaxed, Some(refusal)) = (constraints, by_a_path) {
                    steps.failed(Step::Create, &refusal.0);
                    return Ok(Ok(Trial::new(steps, RoundTrip::impossible(refusal), None)));
                }
                let reason = refusals.first().map_or("", |Refusal(reason)| reason);
                return Ok(Err(Refusal(format!("creating an object: {reason}"))));
            }
        }
        let mut seen = round_trip::run(&test_object, paths, &mut steps).await?;
        let sample = test_object
            .sample
            .and_then(|index| samples.get(index).copied());
        let failures = Vec::from_iter(seen.failures.drain(..).map(|(step, failure)| {
            // A rule that refuses a count is the CRD's, whichever object showed it.
            (
                self.candidate
                    .meta_of(sample.filter(|_| step == Step::ReadScale)),
                step,
                failure,
            )
        }));
        Ok(Ok(Trial {
            failures,
            ..Trial::new(steps, seen, Some(test_object))
        }))
    }

    pub(super) async fn try_hpa(
        &self,
        trial: &mut Trial,
        connection: &Connection,
        metrics: &Metrics,
    ) {
        let (Some(test_object), &Ok(range)) = (&trial.test_object, &trial.seen.range) else {
            return trial.skip_hpa("there is no object with room to scale");
        };
        let outcomes = &trial.seen.outcomes;
        let comes_through = [&outcomes.spec, &outcomes.selector]
            .iter()
            .all(|outcome| matches!(outcome, PathOutcome::CameBack));
        let selector = self.version.path(ScalePath::Selector);
        let is_in_status = selector.is_some_and(|path| path.value.is_under("status"));
        if comes_through && is_in_status && matches!(outcomes.status, PathOutcome::Refused(_)) {
            // The trial wrote the selector by itself, which no controller does.
            return trial.skip_hpa("a controller's write of status is refused, selector and all");
        }
        let failure_is_explained = !comes_through || !self.candidate.crd.namespaced;
        let attempt = Attempt {
            connection,
            metrics,
            test_object,
            range,
            failure_is_explained,
        };
        let hpa = attempt.run(&mut trial.steps).await;
        trial.hpa = hpa.unwrap_or_else(|error| HpaOutcome::Undecided(error.to_string()));
    }
}

impl Trial {
    fn new(steps: Steps, seen: RoundTrip, test_object: Option<TestObject>) -> Self {
        let hpa = HpaOutcome::Undecided("no HPA was attached".to_owned());
        Self {
            steps,
            seen,
            counts_refused: None,
            hpa,
            failures: Vec::new(),
            test_object,
        }
    }

    pub(super) fn skip_hpa(&mut self, reason: &'static str) {
        self.steps.not_run(Step::AttachHpa, reason);
        self.steps.not_run(Step::RaiseLoad, "no HPA is attached");
        self.hpa = HpaOutcome::NotRun(reason);
    }

    fn faults(&self) -> [Option<Fault>; 3] {
        ScalePath::ALL.map(|scale_path| self.seen.outcomes[scale_path].fault(scale_path))
    }

    /// The first refusal that value constraints may be to blame for.
    fn obstacle(&self) -> Option<&Refusal> {
        let refused = ScalePath::ALL.into_iter().find_map(|scale_path| {
            match &self.seen.outcomes[scale_path] {
                PathOutcome::Refused(refusal) => Some(refusal),
                _ => None,
            }
        });
        refused.or(self.seen.range.as_ref().err())
    }
}
