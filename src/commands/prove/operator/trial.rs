//! The trial of one object: how a step is taken, judged and recorded.

use std::time::{Duration, Instant};

use super::install::Types;
use super::object::Created;
use super::plan::Subject;
use super::{Error, Options, obstacle};
use crate::analysis::model::{Failure, LiveTest, NotChecked, Step, Steps, WriteOutcome};
use crate::analysis::workload::following::Sight;
use crate::commands::follow::{Followed, Follower, Pace, in_words};
use crate::sandbox::{Log, Mark, Metrics};

/// What all trials share.
pub(super) struct Scene<'a> {
    pub(super) types: &'a Types<'a>,
    pub(super) metrics: &'a Metrics,
    pub(super) log: &'a Log,
    pub(super) options: &'a Options,
    pub(super) has_several_subjects: bool,
}

pub(super) enum Outcome {
    Passed(String),
    Failed(Vec<Failure>),
    NotShown(String),
    NotRun(String),
}

pub(super) struct Trial<'a> {
    pub(super) scene: &'a Scene<'a>,
    pub(super) subject: &'a Subject<'a>,
    pub(super) object: Created<'a>,
    pub(super) follower: Follower<'a>,
    /// The desired count now, and the two between which it is scaled.
    pub(super) count: i64,
    pub(super) low: i64,
    pub(super) high: i64,
    /// As it was when it had settled.
    pub(super) first: Sight,
    pub(super) test: LiveTest,
    pub(super) not_checked: Vec<NotChecked>,
    /// Why no further step is taken.
    pub(super) stopped: Option<&'static str>,
    pub(super) error: Option<Error>,
    pub(super) taking: Option<Step>,
    /// Where the log stood when the present step began.
    mark: Mark,
}

impl<'a> Trial<'a> {
    /// `steps` are those taken so far.
    pub(super) fn new(
        scene: &'a Scene<'a>,
        subject: &'a Subject<'a>,
        mut object: Created<'a>,
        steps: Steps,
    ) -> Self {
        Self {
            scene,
            subject,
            follower: Follower::new(object.target.clone(), &scene.types.discovery, Pace::Watch),
            count: 0,
            low: 0,
            high: 0,
            first: Sight::default(),
            test: LiveTest {
                object: object.meta.clone(),
                crd: subject.candidate.crd.meta.name.clone(),
                crd_at: subject.candidate.crd.meta.at.clone(),
                version: subject.version.to_owned(),
                steps,
                failures: Vec::new(),
                timeout: scene.options.timeout,
                restore: None,
            },
            not_checked: std::mem::take(&mut object.refused),
            object,
            stopped: None,
            error: None,
            taking: None,
            mark: Mark::default(),
        }
    }

    /// Takes a step that began at `started`, unless an earlier one has stopped the trial.
    pub(super) async fn take(
        &mut self,
        step: Step,
        started: Instant,
        work: impl AsyncFnOnce(&mut Self) -> Result<Outcome, Error>,
    ) {
        if let Some(reason) = self.stopped {
            return self.test.steps.not_run(step, reason);
        }
        self.taking = Some(step);
        let outcome = work(self).await;
        self.taking = None;
        self.mark = self.scene.log.end();
        match outcome {
            Ok(Outcome::Passed(seen)) => self.test.steps.passed(step, seen),
            Ok(Outcome::Failed(lapses)) => self.fail(step, lapses),
            Ok(Outcome::NotShown(reason)) => {
                let what = format!("the step {} of {}", step.id(), self.follower.target);
                // The first says why, and the later ones follow from it. The row speaks for a basic one.
                if !self.test.steps.any_not_shown() && !Step::BASIC.contains(&step) {
                    self.not_checked.push(NotChecked::new(
                        what,
                        format!("it could not be shown: {reason}"),
                    ));
                }
                self.test.steps.not_shown(step, reason);
            }
            Ok(Outcome::NotRun(reason)) => return self.test.steps.not_run(step, reason),
            Err(error) => {
                self.test.steps.not_shown(step, error.to_string());
                (self.stopped, self.error) = (Some("an earlier step broke off"), Some(error));
            }
        }
        self.test.steps.took(started.elapsed());
    }

    fn fail(&mut self, step: Step, lapses: Vec<Failure>) {
        self.test.steps.failed(step, in_words(&lapses));
        for failure in lapses {
            if failure.is_of_following() && !step.is_about_zero() {
                self.stopped = Some("the operator did not follow an earlier step");
            }
            self.follower.judge.has_reported(&failure);
            self.test.failures.push((step, failure));
        }
    }

    /// Judges what came of what was `asked`.
    pub(super) async fn conclude(
        &mut self,
        asked: &str,
        followed: Followed,
    ) -> Result<Outcome, Error> {
        let Followed { sight, lapses, .. } = followed;
        // An operator that writes the count has got far enough to write the selector too.
        let stall = lapses
            .iter()
            .find(|it| it.is_an_absence() && !it.voids_the_selector());
        if let Some(stall) = stall
            && let Some(words) = self.obstacle().await?
        {
            self.stopped = Some("an earlier step could not be shown");
            return Ok(Outcome::NotShown(format!(
                "{stall}. The operator may wait for something that does not run in a sandbox: {words}"
            )));
        }
        if !lapses.iter().any(Failure::is_of_following) {
            self.follower.judge.rests_at(&sight);
        }
        let judge = &self.follower.judge;
        Ok(if !lapses.is_empty() {
            Outcome::Failed(lapses)
        } else if judge.has_pods() {
            Outcome::Passed(format!("{asked}: {}", judge.describe(&sight)))
        } else {
            Outcome::NotShown(format!(
                "{asked}: the current count says so, and no pods bear it out; its replicas may not be pods"
            ))
        })
    }

    pub(super) async fn obstacle(&self) -> Result<Option<String>, Error> {
        let (target, mut lines) = (&self.follower.target, self.scene.log.since(self.mark));
        lines.retain(|line| !self.scene.has_several_subjects || line.contains(&target.key.name));
        Ok(obstacle::find(target, &lines, self.scene.log.secrets()).await?)
    }

    /// The first of `counts` that the schema allows and the server takes in a dry run. The error
    /// is the first refusal, if any count was left to try.
    pub(super) async fn first_accepted(
        &self,
        counts: impl IntoIterator<Item = i64>,
    ) -> Result<i64, Option<Failure>> {
        let mut refused = None;
        for to in counts
            .into_iter()
            .filter(|&count| self.subject.bounds.allows(count))
        {
            match self.follower.target.scale_client().probe(to).await {
                WriteOutcome::Refused(reason) => refused.get_or_insert(Failure::Refused {
                    from: self.count,
                    to,
                    reason,
                }),
                _ => return Ok(to),
            };
        }
        Err(refused)
    }

    /// Writes through `/scale`, and says what was asked.
    pub(super) async fn write(&mut self, count: i64) -> Result<String, Error> {
        self.follower.target.scale_client().write(count).await?;
        let from = std::mem::replace(&mut self.count, count);
        Ok(format!("from {from} to {count}"))
    }

    /// Waits for the object to follow its count, and with `holds` sees that the count then stays.
    pub(super) async fn follow(&mut self, holds: bool) -> Result<Followed, Error> {
        let Options { timeout, hold, .. } = *self.scene.options;
        let hold = if holds { hold } else { Duration::ZERO };
        Ok(self.follower.follow(self.count, timeout, hold).await?)
    }
}
