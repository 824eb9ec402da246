//! Scales a real object, watches its operator, and puts the count back.

use std::time::Duration;

use super::error::Error;
use crate::analysis::decode::Node;
use crate::analysis::model::{Step, StepOutcome, count_or_unset};
use crate::analysis::workload::following::Observation;
use crate::cluster::ApiError;
use crate::commands::prove::follow::{Follower, Readiness};
use crate::commands::prove::runner::{Runner, StepResult};
use crate::commands::prove::target::Target;
use crate::os::Signals;
use crate::output::{kubectl, terminal};

/// For how long a restore ignores signals. A closed terminal sends two, and a person may too.
const SIGNALS_IGNORED_FOR: Duration = Duration::from_secs(10);
/// A busy operator changes the object between a read and a write.
const MOST_CONFLICTS: usize = 20;

pub(super) struct Run<'a> {
    pub(super) runner: Runner,
    pub(super) follower: Follower<'a>,
    pub(super) signals: Signals,
    pub(super) hold: Duration,
    pub(super) original: i64,
    /// The counts of ours that the object may hold: two, while the fate of a write is unknown.
    pub(super) ours: Vec<i64>,
    /// The count at which the object rests, unless the last change was not followed to its end.
    pub(super) resting: Option<i64>,
}

impl Run<'_> {
    /// `first` is the object before any write.
    pub(super) async fn scale(&mut self, first: &Observation, to_zero: bool) -> Result<(), Error> {
        // One that is still on its way up is judged once it has arrived.
        let has_arrived = first.current.unwrap_or(0) == self.original;
        let failures = has_arrived.then(|| self.follower.check.failures(self.original, first));
        let settled = self.follower.conclude(first, failures.unwrap_or_default());
        if settled.outcome == StepOutcome::Failed {
            self.runner.record(Step::Settle, settled);
        }
        let raised = self.original + 1;
        self.change(Step::ScaleUp, self.original, raised).await?;
        if to_zero && self.resting.is_some() {
            self.change(Step::ScaleToZero, raised, 0).await?;
        }
        Ok(())
    }

    async fn change(&mut self, step: Step, from: i64, to: i64) -> Result<(), Error> {
        let target = &self.follower.target;
        terminal::say(format_args!("scaling {target} from {from} to {to}"));
        self.resting = None;
        // No signal cuts a write short, so that what was written is known.
        if let Err(error) = write(target, &[from], to).await {
            if error.leaves_a_write_in_doubt() {
                self.ours.push(to);
            }
            let detail = format!("PATCH /scale to {to}: {error}");
            self.runner.record(step, StepResult::failed(detail));
            return Err(error);
        }
        self.ours = vec![to];
        let detail = format!("PATCH /scale from {from} to {to}: 200 OK");
        self.runner.record(step, StepResult::passed(detail));

        self.follow(step, from, to).await?;
        if (self.runner.failures.iter()).any(|(_, failure)| failure.is_of_following()) {
            return Ok(());
        }
        let held = watch(step, &mut self.signals, self.follower.hold(to, self.hold));
        if self.runner.take(Step::Hold, held).await? == StepOutcome::Passed {
            self.resting = Some(to);
        }
        Ok(())
    }

    /// Waits for the object to follow the write of `step`.
    async fn follow(&mut self, step: Step, from: i64, to: i64) -> Result<(), Error> {
        let followed = watch(step, &mut self.signals, async {
            match to > from {
                true => Ok(self
                    .follower
                    .follow_up(to, Readiness::Natural, async {})
                    .await?
                    .0),
                false => self.follower.follow(to, Duration::ZERO).await,
            }
        });
        self.runner.take(Step::Follow, followed).await.map(drop)
    }

    /// Puts the first count back, but never over someone else's. If all went well until then, it
    /// also waits for the object to follow.
    pub(super) async fn restore(&mut self) -> Result<(), Error> {
        let original = self.original;
        let restored = match self.write_original().await {
            Ok(restored) => restored,
            Err(reason) => {
                let command = restore_command(&self.follower.target, original);
                let detail = format!("{reason}. To restore it: {command}");
                self.runner
                    .record(Step::Restore, StepResult::failed(detail));
                return Err(Error::NotRestored { reason, command });
            }
        };
        match (self.runner.record(Step::Restore, restored), self.resting) {
            (StepOutcome::Passed, Some(from)) if from != original => {
                let step = match (from, original) {
                    (0, _) => Step::ScaleFromZero,
                    (_, 0) => Step::ScaleToZero,
                    _ => Step::ScaleDown,
                };
                self.follow(step, from, original).await
            }
            _ => Ok(()),
        }
    }

    /// The error says why the count is not the first one.
    async fn write_original(&mut self) -> Result<StepResult, String> {
        let (original, target) = (self.original, &self.follower.target);
        if self.ours.is_empty() {
            return Ok(StepResult::not_run("nothing was written"));
        }
        terminal::say(format_args!("restoring {target} to {original}"));
        let insisted = async {
            tokio::time::sleep(SIGNALS_IGNORED_FOR).await;
            self.signals.next().await
        };
        let written = tokio::select! {
            written = write(target, &self.ours, original) => written,
            () = insisted => Err(Error::Interrupted),
        };
        match written {
            Ok(()) => Ok(StepResult::passed(format!(
                "PATCH /scale back to {original}: 200 OK"
            ))),
            Err(Error::Overtaken(found)) if found == Some(original) => Ok(StepResult::not_run(
                format!("the count is {original} already"),
            )),
            Err(Error::Overtaken(found)) => {
                let found = count_or_unset(found);
                Err(format!(
                    "the count is {found}, which scalecheck did not write"
                ))
            }
            Err(error) => Err(error.to_string()),
        }
    }
}

/// Awaits what comes of the write of `step`, unless a signal comes first.
async fn watch(
    step: Step,
    signals: &mut Signals,
    work: impl Future<Output = Result<StepResult, ApiError>>,
) -> Result<StepResult, Error> {
    tokio::select! {
        result = work => Ok(result?.caused_by(step)),
        () = signals.next() => Err(Error::Interrupted),
    }
}

/// Writes `count` through `/scale`, if and while the count is one of `expected`.
async fn write(target: &Target<'_>, expected: &[i64], count: i64) -> Result<(), Error> {
    let mut conflicts = 0;
    loop {
        let object = target.read().await?;
        let desired = target.observe(&object).desired;
        if !desired.is_some_and(|desired| expected.contains(&desired)) {
            return Err(Error::Overtaken(desired));
        }
        let version = object.string_at(&["metadata", "resourceVersion"]);
        match target.scale_client().write_at(&version, count).await {
            Err(error) if error.code() == Some(409) && conflicts < MOST_CONFLICTS => conflicts += 1,
            written => return Ok(written.map(drop)?),
        }
    }
}

fn restore_command(target: &Target<'_>, count: i64) -> String {
    let (resource, key) = (&target.resource, &target.key);
    let (plural, version) = (&resource.plural, &resource.version);
    let object = format!("{plural}.{version}.{}/{}", key.kind.group, key.name);
    let replicas = format!("--replicas={count}");
    let namespace = key.namespace.as_ref().map(|it| format!("--namespace={it}"));
    let mut words = vec!["scale", &object, &replicas];
    words.extend(namespace.as_deref());
    kubectl::command(&target.connection.route, &words, &[])
}
