//! The trial of one object: what the result of a step means for the later ones, and for the report.

use std::time::Instant;

use super::diagnosis::Diagnosis;
use super::test_object::TestObject;
use super::{Error, Unshown};
use crate::analysis::model::{
    Denied, Failure, NotChecked, ProofOutcome, Step, StepOutcome, Verdict,
};
use crate::commands::prove::Results;
use crate::commands::prove::runner::{Runner, StepResult};
use crate::sandbox::Request;

/// A cache that cannot be filled keeps trying. A look at what there is, at the start, does not.
const TRIES_OF_A_CACHE: usize = 3;

pub(super) struct Trial<'a> {
    runner: Runner,
    pub(super) object: TestObject<'a>,
    /// What made a step break off.
    error: Option<Error>,
    /// The requests that were forbidden while a step stalled, and that concern the object.
    held_up_by: Vec<(Request, usize)>,
}

impl<'a> Trial<'a> {
    pub(super) fn new(runner: Runner, object: TestObject<'a>) -> Self {
        Self {
            runner,
            object,
            error: None,
            held_up_by: Vec::new(),
        }
    }

    pub(super) fn goes_on(&self) -> bool {
        self.runner.stopped.is_none()
    }

    /// Takes a step that began at `started`. An error ends this trial, and no other.
    pub(super) async fn take(
        &mut self,
        step: Step,
        started: Instant,
        work: impl AsyncFnOnce(&mut TestObject<'a>) -> Result<StepResult, Error>,
    ) {
        if let Some(reason) = self.runner.stopped {
            self.runner.record(step, StepResult::not_run(reason));
            return;
        }
        self.runner.unfinished = Some(step);
        let ended = work(&mut self.object).await;
        let mut result = self.weigh(ended).unwrap_or_else(|error| {
            let result = StepResult::not_shown(error.to_string());
            self.error = Some(error);
            result.stopping("an earlier step could not be shown")
        });
        if result.outcome == StepOutcome::Failed || self.error.is_some() {
            result.errors = self.object.errors().await;
        } else if result.outcome == StepOutcome::NotShown {
            let what = format!("the step {} of {}", step.id(), self.object.follower.target);
            let reason = format!("it could not be shown: {}", result.detail);
            self.object.not_checked.push(NotChecked::new(what, reason));
        }
        self.runner.record(step, result.took(started.elapsed()));
        let is_fatal = |(step, it): &(Step, Failure)| it.is_of_following() && !step.is_about_zero();
        if self.runner.failures.iter().any(is_fatal) {
            self.runner.stopped = Some("the operator did not follow an earlier step");
        }
        if self.goes_on()
            && let Err(error) = self.object.begin_a_step().await
        {
            (self.error, self.runner.stopped) = (Some(error), Some("an earlier step broke off"));
        }
    }

    /// Holds the result of a step against what else was seen meanwhile.
    fn weigh(&mut self, ended: Result<StepResult, Error>) -> Result<StepResult, Error> {
        let has_stalled = match &ended {
            Ok(result) => result.failures.iter().any(Failure::may_be_slowness),
            Err(error) => matches!(error, Error::Unshown(_)),
        };
        if has_stalled {
            let mut forbidden = self
                .object
                .scene
                .forbidden_since(self.object.began.requests)?;
            forbidden.retain(|(request, times)| self.may_hold_it_up(request, *times));
            // Its Deployment may tell it its namespace in a way that the command lacks.
            let is_everywhere = |(it, _): &(Request, usize)| {
                self.is_on_its_type(it) && it.object.namespace.is_none()
            };
            let own = self.object.scene.plan.confined_to(self.object.subject);
            if let (true, Some(namespace)) = (forbidden.iter().any(is_everywhere), own.first()) {
                return Err(Unshown::WatchesEverywhere((*namespace).to_owned()).into());
            }
            if !forbidden.is_empty() {
                self.held_up_by = forbidden;
                return Ok(self.blamed_on_its_roles(ended));
            }
        }
        let mut result = ended?;
        let earlier = self.runner.failures.iter().map(|(_, failure)| failure);
        if !earlier.chain(&result.failures).any(Failure::is_a_reset)
            && let Some(reset) = self.object.resets.as_mut().and_then(|it| it.next())
        {
            // What else went wrong follows from it.
            result.failures.clear();
            result = result.unless([reset]).caused_by(Step::Hold);
        }
        let reset = result.failures.iter().find(|it| it.is_a_reset());
        match reset.zip(self.object.owner_of_its_count()) {
            Some((reset, owner)) => Err(Error::Unshown(Unshown::SetByOwner {
                reverted: reset.to_string(),
                owner,
            })),
            None => Ok(result),
        }
    }

    fn is_on_its_type(&self, request: &Request) -> bool {
        let resource = &self.object.follower.target.resource;
        (&request.object.api_group, &request.object.resource)
            == (&resource.kind.group, &resource.plural)
    }

    fn may_hold_it_up(&self, request: &Request, times: usize) -> bool {
        let own = &self.object.follower.target.key.namespace;
        match &request.object.namespace {
            _ if request.object.resource == "events" || request.object.resource.is_empty() => false,
            _ if self.is_on_its_type(request) => true,
            Some(namespace) if own.as_ref().is_none_or(|own| own == namespace) => true,
            _ => times >= TRIES_OF_A_CACHE,
        }
    }

    /// The step `rights` has the findings. A stall stays one of its own, unless a call on the
    /// object's own type was forbidden.
    fn blamed_on_its_roles(&self, ended: Result<StepResult, Error>) -> StepResult {
        let mut result = ended.unwrap_or_else(|stall| StepResult::failed(stall.to_string()));
        if self
            .held_up_by
            .iter()
            .any(|(it, _)| self.is_on_its_type(it))
        {
            result.failures.retain(|it| !it.may_be_slowness());
        }
        result.detail += "; meanwhile its roles forbade it a call, as the step rights says";
        result.stopping("the operator lacks a right")
    }

    pub(super) fn was_held_up_by(&self, request: &Request) -> bool {
        self.held_up_by.iter().any(|(it, _)| {
            let [own, theirs] = [&it.object, &request.object];
            (&own.api_group, &own.resource, &own.subresource)
                == (&theirs.api_group, &theirs.resource, &theirs.subresource)
        })
    }

    /// An object that starts at its highest count is scaled down first.
    pub(super) async fn make_room(&mut self) {
        if self.goes_on() && self.object.choose_range().await {
            (self.take(Step::ScaleDown, Instant::now(), TestObject::down)).await;
        }
    }

    /// `others` were forbidden too, and held up no step.
    fn record_rights(&mut self, others: Vec<Denied>) {
        let scene = self.object.scene;
        let Some(account) = &scene.plan.account else {
            let reason = "it ran as an administrator, so its own roles were not tried";
            self.runner
                .record(Step::Rights, StepResult::not_run(reason));
            return;
        };
        let fatal = scene
            .denied(&self.held_up_by)
            .into_iter()
            .map(|it| (it, true));
        let all = fatal.chain(others.into_iter().map(|it| (it, false)));
        let failures = all.map(|(denied, is_fatal)| Failure::Forbidden {
            denied: Box::new(denied),
            is_fatal,
        });
        let passed = format!(
            "the roles of {} allowed all that the steps needed",
            account.name
        );
        self.runner
            .record(Step::Rights, StepResult::passed(passed).unless(failures));
    }

    pub(super) fn conclude(
        mut self,
        is_complete: bool,
        denied: Vec<Denied>,
        results: &mut Results,
    ) {
        if let Some(step) = self.runner.unfinished {
            let result = StepResult::not_shown("the run broke off during this step");
            self.runner.record(step, result);
        }
        self.record_rights(denied);
        if is_complete && !self.has_an_answer() {
            self.error.get_or_insert(Unshown::OneCount.into());
        }
        let outcome = match &self.error {
            Some(error) => ProofOutcome::Unproved(self.with_advice(error)),
            None if is_complete => ProofOutcome::Operated,
            None => ProofOutcome::BrokenOff,
        };
        let (subject, mut failures) = (self.object.subject, self.runner.failures);
        // The twin has shown why they stay.
        if (failures.iter()).any(|(_, it)| matches!(it, Failure::FewerThanTwin { .. })) {
            failures.retain(|(_, it)| !matches!(it, Failure::PodsLeftAtZero { .. }));
        }
        let mut test = subject
            .candidate
            .live_test(subject.version, self.object.source.document());
        (test.steps, test.failures) = (self.runner.steps, failures);
        test.timeout = self.object.follower.timeout;
        test.has_no_pods = self.object.settled.member_kind.is_some();
        results.tests.push(test);
        results.proofs.push(subject.proof(outcome));
        results.not_checked.extend(self.object.not_checked);
    }

    /// Whether it was seen at another count, or failed in a way that settles its verdict.
    fn has_an_answer(&self) -> bool {
        let Runner {
            steps, failures, ..
        } = &self.runner;
        let moves = [Step::ScaleUp, Step::ScaleDown, Step::ScaleToZero];
        moves
            .iter()
            .any(|&step| steps.outcome_of(step) == Some(StepOutcome::Passed))
            || failures.iter().any(|(step, failure)| {
                failure.verdict(*step) == Verdict::Broken
                    || moves.contains(step) && !matches!(failure, Failure::Refused { .. })
            })
    }

    fn with_advice(&self, error: &Error) -> String {
        let Error::Unshown(unshown) = error else {
            return error.to_string();
        };
        let (scene, source) = (self.object.scene, &self.object.source);
        let has_no_pods = matches!(unshown, Unshown::Idle(_) | Unshown::TooFewPods { .. });
        let advice = match Diagnosis::of(&scene.log.since(scene.log_start)) {
            Some(diagnosis) if has_no_pods => diagnosis.to_string(),
            _ if has_no_pods && scene.lacks_its_webhooks.get() => {
                "Nothing served its webhooks. If another program does, start both in the command: 'A & B'".to_owned()
            }
            _ if has_no_pods && source.document().is_none() => {
                "The object was made from the schema, so put a sample in the input; or choose the other types with --type".to_owned()
            }
            _ => unshown.next_thing_to_try().to_owned(),
        };
        format!("{unshown}. {advice}")
    }
}
