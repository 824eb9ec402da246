//! Scales a real object, watches its operator, and puts the count back.

use std::time::Duration;

use super::error::Error;
use crate::analysis::model::{Failure, Resource, Step, Steps, count_or_unset};
use crate::analysis::workload::following::Sight;
use crate::commands::follow::{Followed, Follower, Written, in_words};
use crate::os::Signals;
use crate::output::{kubectl, terminal};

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

pub(super) struct Run<'a> {
    follower: Follower<'a>,
    plan: Plan,
    signals: Signals,
    original: i64,
    /// The counts of ours that the object may hold: two, while the outcome of a write is unknown.
    ours: Vec<i64>,
    /// The count at which the object is at rest, unless the last change was not followed to its end.
    resting: Option<i64>,
    pub(super) steps: Steps,
    pub(super) failures: Vec<(Step, Failure)>,
}

impl<'a> Run<'a> {
    pub(super) fn new(follower: Follower<'a>, plan: Plan, signals: Signals, original: i64) -> Self {
        Self {
            follower,
            plan,
            signals,
            original,
            ours: Vec::new(),
            resting: None,
            steps: Steps::default(),
            failures: Vec::new(),
        }
    }

    pub(super) fn has_seen_pods(&self) -> bool {
        self.follower.judge.has_pods()
    }

    /// `first` is the object before any write.
    pub(super) async fn run(&mut self, first: &Sight) -> Result<(), Error> {
        // One that is still on its way up is judged once it has arrived.
        if first.current.unwrap_or(0) == self.original {
            let lapses = self.follower.judge.lapses(self.original, first);
            self.record(Step::Settle, Step::Settle, lapses);
        }
        self.follower.judge.rests_at(first);

        let raised = self.original + 1;
        self.change(Step::ScaleUp, self.original, raised).await?;
        if self.plan.to_zero && self.resting.is_some() {
            self.change(Step::ScaleToZero, raised, 0).await?;
        }
        Ok(())
    }

    async fn change(&mut self, step: Step, from: i64, to: i64) -> Result<(), Error> {
        let target = &self.follower.target;
        terminal::say(format_args!("scaling {target} from {from} to {to}"));
        self.resting = None;
        // No signal cuts a write short, so that what was written is known.
        let failure = match target.scale(&[from], to).await.map_err(Error::from) {
            Ok(Written::Done) => {
                self.ours = vec![to];
                None
            }
            Ok(Written::Overtaken(_)) => Some(Error::Overtaken),
            Err(error) => {
                self.ours
                    .extend(error.leaves_a_write_in_doubt().then_some(to));
                Some(error)
            }
        };
        if let Some(error) = failure {
            self.steps
                .failed(step, format!("PATCH /scale to {to}: {error}"));
            return Err(error);
        }
        self.steps
            .passed(step, format!("PATCH /scale from {from} to {to}: 200 OK"));
        if !self.follow(step, from, to).await? {
            return Ok(());
        }

        let reverted = tokio::select! {
            reverted = self.follower.hold(to, self.plan.hold) => reverted?,
            () = self.signals.next() => return Err(Error::Interrupted),
        };
        if !self.record(Step::Hold, step, Vec::from_iter(reverted)) {
            let seconds = self.plan.hold.as_secs_f64();
            self.steps.passed(
                Step::Hold,
                format!("the count stayed {to} for {seconds} s more"),
            );
            self.resting = Some(to);
        }
        Ok(())
    }

    /// Whether the object has followed the write of `step`.
    async fn follow(&mut self, step: Step, from: i64, to: i64) -> Result<bool, Error> {
        let (follower, patience) = (&mut self.follower, self.plan.timeout);
        let following = async {
            if to > from {
                follower.follow_up(to, patience, async {}).await
            } else {
                follower.follow(to, patience, Duration::ZERO).await
            }
        };
        let Followed { sight, lapses, .. } = tokio::select! {
            followed = following => followed?,
            () = self.signals.next() => return Err(Error::Interrupted),
        };
        let has_followed = !lapses.iter().any(Failure::is_of_following);
        if !self.record(Step::Follow, step, lapses) {
            self.steps
                .passed(Step::Follow, self.follower.judge.describe(&sight));
        }
        if has_followed {
            self.follower.judge.rests_at(&sight);
        }
        Ok(has_followed)
    }

    /// Fails `step` if there are lapses, and says whether there are. They come of `change`.
    fn record(&mut self, step: Step, change: Step, lapses: Vec<Failure>) -> bool {
        if lapses.is_empty() {
            return false;
        }
        self.steps.failed(step, in_words(&lapses));
        for failure in lapses {
            self.follower.judge.has_reported(&failure);
            self.failures.push((change, failure));
        }
        true
    }

    /// Puts the first count back, but never over someone else's.
    pub(super) async fn restore(&mut self) -> Result<(), Error> {
        let (original, target) = (self.original, &self.follower.target);
        if self.ours.is_empty() {
            self.steps.not_run(Step::Restore, "nothing was written");
            return Ok(());
        }
        terminal::say(format_args!("restoring {target} to {original}"));
        let insisted = async {
            tokio::time::sleep(DEAF_WHILE_RESTORING).await;
            self.signals.next().await
        };
        let written = tokio::select! {
            written = target.scale(&self.ours, original) => written.map_err(Error::from),
            () = insisted => Err(Error::Interrupted),
        };
        let reason = match written {
            Ok(Written::Done) => {
                self.steps.passed(
                    Step::Restore,
                    format!("PATCH /scale back to {original}: 200 OK"),
                );
                self.resting = self.resting.filter(|&count| count != original);
                return Ok(());
            }
            Ok(Written::Overtaken(Some(found))) if found == original => {
                self.steps
                    .not_run(Step::Restore, format!("the count is {original} already"));
                self.resting = None;
                return Ok(());
            }
            Ok(Written::Overtaken(found)) => format!(
                "the count is {}, which scalecheck did not write",
                count_or_unset(found)
            ),
            Err(error) => error.to_string(),
        };
        let command = self.restore_command();
        self.steps
            .failed(Step::Restore, format!("{reason}. To restore it: {command}"));
        Err(Error::NotRestored { reason, command })
    }

    /// Follows the restore, if all went well until then.
    pub(super) async fn follow_back(&mut self) -> Result<(), Error> {
        let (from, step) = match (self.resting, self.original) {
            (None, _) => return Ok(()),
            (Some(0), _) => (0, Step::ScaleFromZero),
            (Some(from), 0) => (from, Step::ScaleToZero),
            (Some(from), _) => (from, Step::ScaleDown),
        };
        self.follow(step, from, self.original).await.map(drop)
    }

    pub(super) fn restore_command(&self) -> String {
        let target = &self.follower.target;
        let Resource {
            plural,
            version,
            kind,
            ..
        } = target.resource;
        let object = format!("{plural}.{version}.{}/{}", kind.group, target.key.name);
        let replicas = format!("--replicas={}", self.original);
        let namespace = target
            .key
            .namespace
            .as_ref()
            .map(|name| format!("--namespace={name}"));
        let words = ["scale", &object, &replicas]
            .into_iter()
            .chain(namespace.as_deref());
        kubectl::command(&target.connection.route, &Vec::from_iter(words), &[])
    }
}
