//! Scales a real object, watches its operator, and puts the count back.

use std::time::Duration;

use super::error::Error;
use super::target::{State, Target, Written};
use crate::analysis::model::{Failure, Step, Steps, count_or_unset, counted};
use crate::cluster::wait::{self, Look};
use crate::output::terminal;
use crate::sandbox::Signals;

/// Signals come in pairs: a closed terminal sends two, and so does an impatient hand.
const DEAF_WHILE_RESTORING: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub(crate) struct Plan {
    pub(crate) to_zero: bool,
    /// How long the operator may take to follow each change.
    pub(crate) timeout: Duration,
    /// How long a count must then stay as it was written.
    pub(crate) hold: Duration,
}

/// Why a live test ends early.
pub(super) enum Stop {
    NotFollowing(Failure),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(super) struct Run<'a> {
    target: &'a Target<'a>,
    plan: Plan,
    signals: Signals,
    original: i64,
    /// The pods that the selector matched at the start. `None` where replicas are not pods.
    first_pods: Option<usize>,
    /// The counts of ours that the object may hold: two, while the outcome of a write is unknown.
    ours: Vec<i64>,
    pub(super) steps: Steps,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        target: &'a Target<'a>,
        plan: Plan,
        signals: Signals,
        original: i64,
        first_pods: Option<usize>,
    ) -> Self {
        Self {
            target,
            plan,
            signals,
            original,
            first_pods,
            ours: Vec::new(),
            steps: Steps::default(),
        }
    }

    pub(super) async fn run(&mut self) -> Result<(), Stop> {
        let raised = self.original + 1;
        self.change(Step::ScaleUp, self.original, raised).await?;
        if self.plan.to_zero {
            self.change(Step::ScaleToZero, raised, 0).await?;
        }
        Ok(())
    }

    async fn change(&mut self, step: Step, from: i64, to: i64) -> Result<(), Stop> {
        terminal::say(format_args!("scaling {} from {from} to {to}", self.target));
        // No signal cuts a write short, so that what was written is known.
        let written = self.target.scale(&[from], to).await;
        if written
            .as_ref()
            .is_ok_and(|written| *written == Written::Done)
        {
            self.ours = vec![to];
        } else if written.as_ref().is_err_and(Error::leaves_a_write_in_doubt) {
            self.ours.push(to);
        }
        let failure = match written {
            Ok(Written::Done) => None,
            Ok(Written::Overtaken(_)) => Some(Error::Overtaken),
            Err(error) => Some(error),
        };
        if let Some(error) = failure {
            self.steps
                .failed(step, format!("PATCH /scale to {to}: {error}"));
            return Err(error.into());
        }
        self.steps
            .passed(step, format!("PATCH /scale from {from} to {to}: 200 OK"));

        let watcher = Watcher {
            target: self.target,
            plan: self.plan,
            wrote: to,
            first_pods: self.first_pods,
        };
        tokio::select! {
            outcome = watcher.watch(&mut self.steps) => outcome,
            () = self.signals.next() => Err(Error::Interrupted.into()),
        }
    }

    /// Puts the first count back, but never over someone else's.
    pub(super) async fn restore(&mut self) -> Result<(), Error> {
        let original = self.original;
        if self.ours.is_empty() {
            self.steps.not_run(Step::Restore, "nothing was written");
            return Ok(());
        }
        terminal::say(format_args!("restoring {} to {original}", self.target));
        let insisted = async {
            tokio::time::sleep(DEAF_WHILE_RESTORING).await;
            self.signals.next().await
        };
        let written = tokio::select! {
            written = self.target.scale(&self.ours, original) => written,
            () = insisted => Err(Error::Interrupted),
        };
        let reason = match written {
            Ok(Written::Done) => {
                self.steps.passed(
                    Step::Restore,
                    format!("PATCH /scale back to {original}: 200 OK"),
                );
                return Ok(());
            }
            Ok(Written::Overtaken(Some(found))) if found == original => {
                self.steps
                    .not_run(Step::Restore, format!("the count is {original} already"));
                return Ok(());
            }
            Ok(Written::Overtaken(found)) => format!(
                "the count is {}, which scalecheck did not write",
                count_or_unset(found)
            ),
            Err(error) => error.to_string(),
        };
        let command = self.target.scale_command(original);
        self.steps
            .failed(Step::Restore, format!("{reason}. To restore it: {command}"));
        Err(Error::NotRestored { reason, command })
    }
}

/// Watches what follows one write.
struct Watcher<'a> {
    target: &'a Target<'a>,
    plan: Plan,
    wrote: i64,
    first_pods: Option<usize>,
}

impl Watcher<'_> {
    async fn watch(&self, steps: &mut Steps) -> Result<(), Stop> {
        let followed = self.follow().await;
        let followed = record(steps, Step::Follow, followed)?;
        steps.passed(Step::Follow, followed);
        record(steps, Step::Hold, self.hold().await)?;
        let (wrote, seconds) = (self.wrote, self.plan.hold.as_secs_f64());
        steps.passed(
            Step::Hold,
            format!("the count stayed {wrote} for {seconds} s more"),
        );
        Ok(())
    }

    async fn follow(&self) -> Result<String, Stop> {
        match wait::until(self.plan.timeout, async || self.has_followed().await).await? {
            Look::Met(seen) => Ok(seen),
            Look::NotYet(failure) => Err(Stop::NotFollowing(failure)),
        }
    }

    async fn has_followed(&self) -> Result<Look<String, Failure>, Stop> {
        let (
            wrote,
            State {
                current, selector, ..
            },
        ) = (self.wrote, self.unchanged().await?);
        if current != wrote {
            return Ok(Look::NotYet(Failure::CountBehind { wrote, current }));
        }
        let Some(before) = self.first_pods else {
            return Ok(Look::Met(format!(
                "the current count is {wrote}; pods were not checked"
            )));
        };
        let pods = self.target.pods(&selector).await?.unwrap_or(0);
        // A replica may be several pods, so any more than before will do.
        Ok(if wrote == 0 && pods == 0 || wrote > 0 && pods > before {
            let pods = counted(pods, "pod");
            Look::Met(format!(
                "the current count is {wrote}, and the selector matches {pods}"
            ))
        } else {
            Look::NotYet(Failure::PodsBehind { wrote, pods })
        })
    }

    async fn hold(&self) -> Result<(), Stop> {
        let look = async || self.unchanged().await.map(Look::<(), _>::NotYet);
        wait::until(self.plan.hold, look).await.map(drop)
    }

    async fn unchanged(&self) -> Result<State, Stop> {
        let look = self.target.look().await?;
        if look.desired == Some(self.wrote) {
            return Ok(look);
        }
        Err(Stop::NotFollowing(Failure::Reverted {
            wrote: self.wrote,
            found: look.desired,
            writers: look.writers,
        }))
    }
}

fn record<T>(steps: &mut Steps, step: Step, outcome: Result<T, Stop>) -> Result<T, Stop> {
    if let Err(Stop::NotFollowing(failure)) = &outcome {
        steps.failed(step, failure.to_string());
    }
    outcome
}
