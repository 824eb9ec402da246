//! One sandbox with the operator in it, from the first CRD to the last step.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::sync::RwLock;

use super::install::{Installed, Types, left_out};
use super::launch::{Launch, comes_to_listen};
use super::plan::{Plan, Subject};
use super::test_object::TestObject;
use super::trial::Trial;
use super::webhooks::Webhooks;
use super::{Error, Options};
use crate::analysis::model::{ProofOutcome, Refusal, Step};
use crate::commands::prove::runner::{Runner, StepResult};
use crate::commands::prove::{Results, Waits};
use crate::output::terminal;
use crate::sandbox::{
    Binaries, CONTROLLERS, Kubelet, Log, Metrics, NewPods, Operator, Requests, Sandbox,
    WebhookServer,
};

/// What all trials share.
pub(super) struct Scene<'a> {
    pub(super) types: &'a Types<'a>,
    pub(super) metrics: &'a Metrics,
    pub(super) log: &'a Log,
    pub(super) waits: Waits,
    pub(super) has_several_subjects: bool,
}

/// Puts into `results` all that it got to, however it ends.
pub(super) async fn run(
    plan: &Plan<'_>,
    binaries: &Binaries,
    options: &Options,
    log: &Log,
    results: &mut Results,
) -> Result<(), Error> {
    terminal::say("starting a control plane");
    let started = Instant::now();
    let binaries = binaries.with_controllers().await?;
    let mut sandbox = Sandbox::start(&binaries, &std::env::temp_dir()).await?;
    let connection = &sandbox.connection().clone();
    let server = WebhookServer::prepare(&sandbox, options.webhook_port)?;
    let mut webhooks = Webhooks::new(plan, server);
    let definitions = Vec::from_iter(plan.definitions.iter().map(|it| webhooks.definition(it)));
    let types = &Types::install(connection, &definitions).await?;
    let subjects = accepted(plan, types, results);
    if subjects.is_empty() {
        return Ok(());
    }
    let (metrics, kubelet) =
        tokio::try_join!(Metrics::start(connection), Kubelet::start(connection))?;
    sandbox.start_controllers(&CONTROLLERS).await?;
    let mut installed = Installed::new(plan, types);
    installed.built_in().await?;
    installed.webhooks(&mut webhooks).await?;
    if webhooks.count > 0 && webhooks.server.is_listening().await {
        return Err(Error::PortInUse(options.webhook_port));
    }

    let operator = Operator::new(&options.command, plan.variables(), &sandbox, log)?;
    let exit = operator.exit();
    let kinds = subjects.iter().map(|subject| &subject.candidate.crd.kind);
    let mut session = Session {
        scene: &Scene {
            types,
            metrics: &metrics,
            log,
            waits: options.waits,
            has_several_subjects: subjects.len() > 1,
        },
        launch: Launch {
            operator,
            requests: Requests::open(&sandbox)?,
            log,
            types: Vec::from_iter(kinds.filter_map(|kind| types.discovery.preferred(kind))),
            patience: options.start_timeout,
        },
        kubelet,
        webhooks,
        installed,
        trials: Vec::new(),
    };
    let steps = async {
        let runner = session.start(started.elapsed()).await?;
        session
            .create(&subjects, plan.namespace(), &runner, results)
            .await?;
        session.take_steps().await
    };
    let ended = tokio::select! {
        biased;
        status = exit => Err(Error::Exited(status)),
        ended = sandbox.keep_checking() => ended.map_err(Error::from),
        ended = steps => ended,
    };
    results.not_checked.extend(session.webhooks.left_out);
    results.not_checked.extend(session.installed.refused);
    let are_all_idle = session.trials.iter().all(Trial::is_idle);
    for trial in session.trials {
        trial.conclude(are_all_idle, results);
    }
    ended
}

/// The subjects whose CRD the API server has taken.
fn accepted<'p>(
    plan: &'p Plan<'p>,
    types: &Types<'_>,
    results: &mut Results,
) -> Vec<&'p Subject<'p>> {
    let (mut refused, mut subjects) = (types.refused.clone(), Vec::new());
    for subject in &plan.subjects {
        match (refused.remove(&subject.candidate.crd.meta.name)).map(ProofOutcome::Refused) {
            Some(outcome) => results.proofs.push(subject.proof(outcome)),
            None => subjects.push(subject),
        }
    }
    for (crd, Refusal(reason)) in refused {
        results.not_checked.push(left_out(crd, reason));
    }
    subjects
}

struct Session<'a> {
    scene: &'a Scene<'a>,
    launch: Launch<'a>,
    kubelet: Kubelet,
    webhooks: Webhooks<'a>,
    installed: Installed<'a>,
    trials: Vec<Trial<'a>>,
}

impl<'a> Session<'a> {
    /// Starts the operator, and gives the steps with which every trial begins.
    async fn start(&mut self, to_install: Duration) -> Result<Runner, Error> {
        let log = self.scene.log.path().display();
        terminal::say(format_args!("starting the operator; its log is {log}"));
        let started = Instant::now();
        self.launch.start().await?;
        if self.webhooks.count > 0 && !comes_to_listen(&self.webhooks.server).await {
            self.webhooks.remove(self.scene.types.connection).await?;
        }
        let start =
            StepResult::passed("the operator connected to the sandbox").took(started.elapsed());
        self.installed.custom().await?;
        let install = StepResult::passed(self.installed.in_words(self.webhooks.count));
        let mut runner = Runner::default();
        runner.record(Step::Install, install.took(to_install));
        runner.record(Step::Start, start);
        Ok(runner)
    }

    /// Begins a trial for each subject of which the API server takes an object.
    async fn create(
        &mut self,
        subjects: &[&'a Subject<'a>],
        namespace: &str,
        steps_so_far: &Runner,
        results: &mut Results,
    ) -> Result<(), Error> {
        let started = Instant::now();
        let objects = (subjects.iter()).map(|it| TestObject::create(self.scene, it, namespace));
        for (subject, object) in subjects.iter().zip(join_all(objects).await) {
            match object?.map_err(|Refusal(reason)| ProofOutcome::Unproved(reason)) {
                Ok(object) => {
                    let (mut runner, created) =
                        (steps_so_far.clone(), StepResult::passed(object.origin()));
                    runner.record(Step::Create, created.took(started.elapsed()));
                    self.trials.push(Trial {
                        runner,
                        object,
                        error: None,
                    });
                }
                Err(unproved) => results.proofs.push(subject.proof(unproved)),
            }
        }
        Ok(())
    }

    /// All objects take each step together, since they share the kubelet and the operator.
    async fn take_steps(&mut self) -> Result<(), Error> {
        self.each(Step::Settle, TestObject::settle).await;
        join_all(self.trials.iter_mut().map(Trial::make_room)).await;
        self.scale_up().await;
        self.restart().await?;
        self.each(Step::ScaleDown, TestObject::down).await;
        self.each(Step::Autoscale, TestObject::autoscale).await;
        self.each(Step::ScaleToZero, TestObject::idle).await;
        self.each(Step::ScaleFromZero, TestObject::wake).await;
        // Last: an operator that is made for one object may wreck the first for the second.
        self.each(Step::Twin, TestObject::twin).await;
        Ok(())
    }

    /// Says which step comes next, and whether any object takes it.
    fn announce(&self, step: Step) -> bool {
        let is_taken = self.trials.iter().any(|it| it.runner.stopped.is_none());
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

    async fn restart(&mut self) -> Result<(), Error> {
        let (step, started) = (Step::Restart, Instant::now());
        if self.announce(step) {
            self.launch.restart(self.scene.types.connection).await?;
            if self.webhooks.count > 0 {
                comes_to_listen(&self.webhooks.server).await;
            }
        }
        let trials = self.trials.iter_mut();
        join_all(trials.map(|trial| trial.take(step, started, TestObject::outlast_restart))).await;
        Ok(())
    }
}
