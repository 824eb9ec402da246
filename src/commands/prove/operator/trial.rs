//! The trial of one object: what the result of a step means for the later ones, and for the report.

use std::time::Instant;

use super::Error;
use super::test_object::TestObject;
use crate::analysis::model::{Failure, NotChecked, ProofOutcome, Step, StepOutcome};
use crate::commands::prove::Results;
use crate::commands::prove::runner::{Runner, StepResult};

pub(super) struct Trial<'a> {
    pub(super) runner: Runner,
    pub(super) object: TestObject<'a>,
    /// What made a step break off.
    pub(super) error: Option<Error>,
}

impl<'a> Trial<'a> {
    /// Takes a step that began at `started`. An error ends this trial, and no other.
    pub(super) async fn take(
        &mut self,
        step: Step,
        started: Instant,
        work: impl AsyncFnOnce(&mut TestObject<'a>) -> Result<StepResult, Error>,
    ) {
        let (runner, object) = (&mut self.runner, &mut self.object);
        let timed = async { work(object).await.map(|it| it.took(started.elapsed())) };
        match runner.take(step, timed).await {
            // The row itself speaks for a basic step.
            Ok(StepOutcome::NotShown) if !Step::BASIC.contains(&step) => self.list_as_not_checked(),
            Ok(_) => {}
            Err(error) => {
                let result = StepResult::not_shown(error.to_string()).took(started.elapsed());
                runner.record(step, result.stopping("an earlier step broke off"));
                self.error = Some(error);
            }
        }
        self.object.mark = self.object.scene.log.end();
        let is_fatal = |(step, it): &(Step, Failure)| it.is_of_following() && !step.is_about_zero();
        if self.runner.failures.iter().any(is_fatal) {
            self.runner.stopped = Some("the operator did not follow an earlier step");
        }
    }

    /// An object that starts at its highest count is scaled down first.
    pub(super) async fn make_room(&mut self) {
        if self.runner.stopped.is_none() && self.object.choose_range().await {
            (self.take(Step::ScaleDown, Instant::now(), TestObject::down)).await;
        }
    }

    /// Only for the first step that could not be shown: the later ones follow from it.
    fn list_as_not_checked(&mut self) {
        let steps = self.runner.steps.0.iter();
        if let [only] = Vec::from_iter(steps.filter(|it| it.outcome == StepOutcome::NotShown))[..] {
            let what = format!("the step {} of {}", only.step, self.object.follower.target);
            let reason = format!("it could not be shown: {}", only.detail);
            self.object.not_checked.push(NotChecked::new(what, reason));
        }
    }

    pub(super) fn is_idle(&self) -> bool {
        matches!(self.error, Some(Error::Idle(_)))
    }

    pub(super) fn conclude(mut self, are_all_idle: bool, results: &mut Results) {
        let outcome = match &self.error {
            // The input may hold the types of other operators too.
            Some(Error::Idle(_)) if !are_all_idle => ProofOutcome::Operated,
            Some(error) => ProofOutcome::Unproved(error.to_string()),
            None if self.runner.steps.outcome_of(Step::Twin).is_none() => ProofOutcome::BrokenOff,
            None => ProofOutcome::Operated,
        };
        if let Some(step) = self.runner.unfinished {
            let result = StepResult::not_shown("the run broke off during this step");
            self.runner.record(step, result);
        }
        let (subject, sample) = (self.object.subject, self.object.sample);
        let mut test = subject.candidate.live_test(subject.version, sample);
        (test.steps, test.failures) = (self.runner.steps, self.runner.failures);
        test.timeout = self.object.follower.timeout;
        results.tests.push(test);
        results.needs_the_log |= matches!(outcome, ProofOutcome::Unproved(_));
        results.proofs.push(subject.proof(outcome));
        results.not_checked.extend(self.object.not_checked);
    }
}
