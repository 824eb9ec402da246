//! The operator in its sandbox, from its start to the last step.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::sync::RwLock;

use super::certificate::OwnCertificate;
use super::install::Installed;
use super::launch::{Launch, comes_to_listen};
use super::plan::{Plan, Subject};
use super::test_object::TestObject;
use super::trial::Trial;
use super::types::Types;
use super::webhooks::Webhooks;
use super::{Error, diagnosis};
use crate::analysis::model::{Denied, ProofOutcome, Refusal, Step};
use crate::commands::prove::runner::{Runner, StepResult};
use crate::commands::prove::{Results, Waits};
use crate::output::terminal;
use crate::sandbox::{
    Calls, Kubelet, Log, Mark, Metrics, NewPods, Progress, Request, RequestMark, Requests,
};

/// For how long one process of the operator is watched, so that a timer of up to 15 s fires.
pub(super) const SHORTEST_LIFE: Duration = Duration::from_secs(16);

/// What all trials share.
pub(super) struct Scene<'a> {
    pub(super) plan: &'a Plan<'a>,
    pub(super) types: &'a Types<'a>,
    pub(super) installed: &'a Installed<'a>,
    pub(super) metrics: &'a Metrics,
    pub(super) log: &'a Log,
    pub(super) requests: RefCell<Requests>,
    /// Where both stood when the operator first started.
    pub(super) log_start: Mark,
    pub(super) requests_start: RequestMark,
    pub(super) calls: Calls,
    pub(super) certificate: Option<OwnCertificate<'a>>,
    pub(super) lacks_its_webhooks: Cell<bool>,
    pub(super) waits: Waits,
    pub(super) has_several_subjects: bool,
}

impl Scene<'_> {
    /// When the operator last wrote a certificate of its own.
    pub(super) fn certificate_written_at(&self) -> Option<Instant> {
        self.certificate.as_ref()?.written_at.get()
    }

    pub(super) fn end_of_requests(&self) -> Result<RequestMark, Error> {
        Ok(self.requests.borrow_mut().catch_up()?)
    }

    /// Each with how often it was made in all.
    pub(super) fn requests_since(&self, mark: RequestMark) -> Result<Vec<(Request, usize)>, Error> {
        Ok(self.requests.borrow_mut().since(mark)?)
    }

    pub(super) fn forbidden_since(
        &self,
        mark: RequestMark,
    ) -> Result<Vec<(Request, usize)>, Error> {
        let mut requests = self.requests_since(mark)?;
        requests.retain(|(it, _)| it.progress == Progress::Forbidden);
        Ok(requests)
    }

    pub(super) fn denied(&self, forbidden: &[(Request, usize)]) -> Vec<Denied> {
        let account = self.plan.account.iter();
        (account.flat_map(|it| it.denied(forbidden.iter().map(|(request, _)| request)))).collect()
    }
}

pub(super) struct Session<'a> {
    scene: &'a Scene<'a>,
    launch: Launch<'a>,
    kubelet: Kubelet,
    webhooks: Webhooks<'a>,
    trials: Vec<Trial<'a>>,
    is_complete: bool,
}

impl<'a> Session<'a> {
    pub(super) fn new(
        scene: &'a Scene<'a>,
        launch: Launch<'a>,
        kubelet: Kubelet,
        webhooks: Webhooks<'a>,
    ) -> Self {
        Self {
            scene,
            launch,
            kubelet,
            webhooks,
            trials: Vec::new(),
            is_complete: false,
        }
    }

    pub(super) async fn run(
        &mut self,
        subjects: &[&'a Subject<'a>],
        to_install: Duration,
        results: &mut Results,
    ) -> Result<(), Error> {
        let runner = self.start(subjects, to_install).await?;
        self.create(subjects, &runner, results).await?;
        self.take_steps().await?;
        self.is_complete = true;
        Ok(())
    }

    pub(super) fn conclude(self, results: &mut Results) -> Result<(), Error> {
        results.not_checked.extend(self.webhooks.left_out);
        results
            .not_checked
            .extend(self.scene.installed.refused.take());
        // Each forbidden call is reported once: for the object that it held up, or else the first.
        let mut forbidden = self.scene.forbidden_since(self.scene.requests_start)?;
        forbidden.retain(|(request, _)| !self.trials.iter().any(|it| it.was_held_up_by(request)));
        for trial in self.trials {
            let others = self.scene.denied(&std::mem::take(&mut forbidden));
            trial.conclude(self.is_complete, others, results);
        }
        Ok(())
    }

    /// Starts the operator, and gives the steps with which every trial begins.
    async fn start(
        &mut self,
        subjects: &[&'a Subject<'a>],
        to_install: Duration,
    ) -> Result<Runner, Error> {
        let Scene {
            plan,
            types,
            installed,
            log,
            ..
        } = self.scene;
        let log = log.path().display();
        terminal::say(format_args!("starting the operator; its log is {log}"));
        let started = Instant::now();
        self.launch.start().await?;
        if self.webhooks.count > 0 && !comes_to_listen(&self.webhooks.server).await {
            let logged = diagnosis::webhook_port(&self.scene.log.since(self.scene.log_start));
            self.webhooks.remove(types.connection, logged).await?;
            self.scene.lacks_its_webhooks.set(true);
        }
        self.launch.listen_for_calls();
        let start = StepResult::passed(match &plan.account {
            Some(it) => format!(
                "the operator connected as the account {}/{}",
                it.namespace, it.name
            ),
            None => "the operator connected as an administrator".to_owned(),
        });
        let start = start.took(started.elapsed());
        installed.after_the_start(types, subjects).await?;
        let install = StepResult::passed(installed.in_words(types, self.webhooks.count));
        let mut runner = Runner::default();
        runner.record(Step::Install, install.took(to_install));
        runner.record(Step::Start, start);
        Ok(runner)
    }

    /// Begins a trial for each subject of which an object can be had.
    async fn create(
        &mut self,
        subjects: &[&'a Subject<'a>],
        steps_so_far: &Runner,
        results: &mut Results,
    ) -> Result<(), Error> {
        let started = Instant::now();
        let objects = (subjects.iter()).map(|it| TestObject::create(self.scene, it));
        for (subject, object) in subjects.iter().zip(join_all(objects).await) {
            match object?.map_err(|Refusal(reason)| ProofOutcome::Unproved(reason)) {
                Ok(object) => {
                    let (mut runner, created) =
                        (steps_so_far.clone(), StepResult::passed(object.origin()));
                    runner.record(Step::Create, created.took(started.elapsed()));
                    self.trials.push(Trial::new(runner, object));
                }
                Err(unproved) => results.proofs.push(subject.proof(unproved)),
            }
        }
        Ok(())
    }

    /// All objects take each step together, since they share the kubelet and the operator. The
    /// restarts come early, so that one process then lives long enough for its timers to fire.
    async fn take_steps(&mut self) -> Result<(), Error> {
        self.each(Step::Settle, TestObject::settle).await;
        join_all(self.trials.iter_mut().map(Trial::make_room)).await;
        self.scale_up().await;
        self.each(Step::ScaleDown, TestObject::down).await;
        self.restart(Step::Restart, async |_| {}, TestObject::outlast_restart)
            .await?;
        let step = Step::ScaleWhileDown;
        self.restart(step, TestObject::write_while_down, TestObject::catch_up)
            .await?;
        self.each(Step::Evict, TestObject::evict).await;
        self.each(Step::Autoscale, TestObject::autoscale).await;
        self.each(Step::ScaleToZero, TestObject::idle).await;
        self.each(Step::ScaleFromZero, TestObject::wake).await;
        let left = SHORTEST_LIFE.saturating_sub(self.launch.uptime());
        self.each(Step::Hold, async |it| it.hold(left).await).await;
        // Last: an operator that is made for one object may wreck the first for the second.
        self.each(Step::Twin, TestObject::twin).await;
        Ok(())
    }

    /// Says which step comes next, and whether any object takes it.
    fn announce(&self, step: Step) -> bool {
        let is_taken = self.trials.iter().any(Trial::goes_on);
        if is_taken {
            terminal::say(format_args!("step: {}", step.id()));
        }
        is_taken
    }

    async fn each(
        &mut self,
        step: Step,
        work: impl AsyncFn(&mut TestObject<'a>) -> Result<StepResult, Error>,
    ) {
        self.announce(step);
        let (started, trials) = (Instant::now(), self.trials.iter_mut());
        join_all(trials.map(|trial| trial.take(step, started, &work))).await;
    }

    async fn scale_up(&mut self) {
        self.announce(Step::ScaleUp);
        let (started, kubelet, holders) = (Instant::now(), &self.kubelet, &RwLock::new(()));
        kubelet.make(NewPods::HeldUnready);
        // Each trial holds a share of the lock until it has seen its unready pods, or has ended.
        let shares = join_all(self.trials.iter().map(|_| holders.read())).await;
        let trials = self.trials.iter_mut().zip(shares).map(|(trial, share)| {
            let release = async move {
                drop(share);
                drop(holders.write().await);
                kubelet.make(NewPods::Ready);
            };
            trial.take(Step::ScaleUp, started, async |it| it.up(release).await)
        });
        join_all(trials).await;
        kubelet.make(NewPods::Ready);
    }

    /// Kills the operator, does `meanwhile`, starts it again, and does `then`.
    async fn restart(
        &mut self,
        step: Step,
        meanwhile: impl AsyncFn(&mut TestObject<'a>),
        then: impl AsyncFn(&mut TestObject<'a>) -> Result<StepResult, Error>,
    ) -> Result<(), Error> {
        let started = Instant::now();
        if self.announce(step) {
            self.launch.stop().await?;
            let going_on = self.trials.iter_mut().filter(|it| it.goes_on());
            join_all(going_on.map(|trial| meanwhile(&mut trial.object))).await;
            self.launch.start().await?;
            if self.webhooks.count > 0 {
                comes_to_listen(&self.webhooks.server).await;
            }
            self.launch.listen_for_calls();
        }
        let trials = self.trials.iter_mut();
        join_all(trials.map(|trial| trial.take(step, started, &then))).await;
        Ok(())
    }
}
