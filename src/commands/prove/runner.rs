//! Takes the steps of a proof, times them, and records what came of each.

use std::time::Duration;

use crate::analysis::model::{Failure, ProofStep, Step, StepOutcome, Steps};

/// What came of one step.
#[derive(Default)]
pub(super) struct StepResult {
    pub(super) outcome: StepOutcome,
    /// What was done and what was seen.
    pub(super) detail: String,
    /// What the rules turn into findings.
    pub(super) failures: Vec<Failure>,
    /// The earlier step whose write brought those failures about.
    cause: Option<Step>,
    /// Why no later step is taken.
    stop: Option<&'static str>,
    seconds: Option<f64>,
    /// What the operator complained of meanwhile.
    pub(super) errors: Vec<String>,
}

impl StepResult {
    fn new(outcome: StepOutcome, detail: impl Into<String>) -> Self {
        Self {
            outcome,
            detail: detail.into(),
            ..Self::default()
        }
    }

    pub(super) fn passed(detail: impl Into<String>) -> Self {
        Self::new(StepOutcome::Passed, detail)
    }

    pub(super) fn failed(detail: impl Into<String>) -> Self {
        Self::new(StepOutcome::Failed, detail)
    }

    pub(super) fn not_shown(reason: impl Into<String>) -> Self {
        Self::new(StepOutcome::NotShown, reason)
    }

    pub(super) fn not_run(reason: impl Into<String>) -> Self {
        Self::new(StepOutcome::NotRun, reason)
    }

    pub(super) fn passed_if(has_held: bool, detail: impl Into<String>) -> Self {
        match has_held {
            true => Self::passed(detail),
            false => Self::failed(detail),
        }
    }

    /// Fails the step in the words of `failures`, if there are any.
    pub(super) fn unless(mut self, failures: impl IntoIterator<Item = Failure>) -> Self {
        self.failures.splice(..0, failures);
        if !self.failures.is_empty() {
            self.outcome = StepOutcome::Failed;
            self.detail = Vec::from_iter(self.failures.iter().map(Failure::to_string)).join("; ");
        }
        self
    }

    /// Adds to the detail of a step that has passed.
    pub(super) fn noting(mut self, note: Option<String>) -> Self {
        if let (StepOutcome::Passed, Some(note)) = (self.outcome, note) {
            self.detail += &format!("; {note}");
        }
        self
    }

    pub(super) fn caused_by(mut self, step: Step) -> Self {
        self.cause = Some(step);
        self
    }

    pub(super) fn stopping(mut self, reason: &'static str) -> Self {
        self.stop = Some(reason);
        self
    }

    /// To a tenth of a second. A step that did not run has no time.
    pub(super) fn took(mut self, time: Duration) -> Self {
        let seconds = (time.as_secs_f64() * 10.0).round() / 10.0;
        self.seconds = (self.outcome != StepOutcome::NotRun).then_some(seconds);
        self
    }
}

impl From<Failure> for StepResult {
    fn from(failure: Failure) -> Self {
        Self::default().unless([failure])
    }
}

/// The steps of one object.
#[derive(Clone, Default)]
pub(super) struct Runner {
    pub(super) steps: Steps,
    pub(super) failures: Vec<(Step, Failure)>,
    /// Why no further step is taken.
    pub(super) stopped: Option<&'static str>,
    /// A step that has begun and not ended: it is under way, met an error, or was cancelled.
    pub(super) unfinished: Option<Step>,
}

impl Runner {
    /// Awaits `work` and records its result, unless an earlier step has stopped the run.
    pub(super) async fn take<E>(
        &mut self,
        step: Step,
        work: impl Future<Output = Result<StepResult, E>>,
    ) -> Result<StepOutcome, E> {
        if let Some(reason) = self.stopped {
            return Ok(self.record(step, StepResult::not_run(reason)));
        }
        self.unfinished = Some(step);
        Ok(self.record(step, work.await?))
    }

    /// For a step whose result is at hand.
    pub(super) fn record(&mut self, step: Step, result: StepResult) -> StepOutcome {
        self.steps.0.push(ProofStep {
            step: step.id().to_owned(),
            outcome: result.outcome,
            detail: result.detail,
            seconds: result.seconds,
            errors: result.errors,
        });
        let cause = result.cause.unwrap_or(step);
        (self.failures).extend(result.failures.into_iter().map(|failure| (cause, failure)));
        (self.stopped, self.unfinished) = (self.stopped.or(result.stop), None);
        result.outcome
    }

    /// Fails a step that may have been recorded already.
    pub(super) fn overrule(&mut self, step: Step, detail: String) {
        match self.steps.0.iter_mut().find(|it| it.step == step.id()) {
            Some(taken) => (taken.outcome, taken.detail) = (StepOutcome::Failed, detail),
            None => self.steps.failed(step, detail),
        }
    }
}
