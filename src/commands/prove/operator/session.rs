//! One sandbox with the operator in it, from the first CRD to the last step.

use std::time::Instant;

use futures_util::future::join_all;
use tokio::sync::RwLock;

use super::install::{Installed, Types};
use super::launch::{Launch, comes_to_listen};
use super::object::Created;
use super::plan::{Plan, Subject};
use super::trial::{Outcome, Scene, Trial};
use super::webhooks::Webhooks;
use super::{Error, Options, Seen};
use crate::analysis::model::{NotChecked, ProofOutcome, Refusal, Step, Steps};
use crate::output::terminal;
use crate::sandbox::{
    Binaries, CONTROLLERS, Kubelet, Log, Metrics, NewPods, Operator, Requests, Sandbox,
    WebhookServer,
};

/// Puts into `seen` all that it got to, however it ends.
pub(super) async fn run(
    plan: &Plan<'_>,
    binaries: &Binaries,
    options: &Options,
    log: &Log,
    seen: &mut Seen,
) -> Result<(), Error> {
    terminal::say("starting a control plane");
    let started = Instant::now();
    let mut sandbox =
        Sandbox::start(&binaries.with_controllers().await?, &std::env::temp_dir()).await?;
    let connection = &sandbox.connection().clone();
    let mut webhooks = Webhooks::new(
        plan,
        WebhookServer::prepare(&sandbox, options.webhook_port)?,
    );
    let definitions = Vec::from_iter(plan.definitions.iter().map(|it| webhooks.definition(it)));
    let types = &Types::install(connection, &definitions).await?;
    let subjects = accepted(plan, types, seen);
    if subjects.is_empty() {
        return Ok(());
    }
    let (metrics, kubelet) =
        tokio::try_join!(Metrics::start(connection), Kubelet::start(connection))?;
    sandbox.start_controllers(&CONTROLLERS).await?;
    let mut installed = Installed::default();
    installed.built_in(types, plan).await?;
    installed.webhooks(types, plan, &mut webhooks).await?;
    if webhooks.count > 0 && webhooks.server.is_listening().await {
        return Err(Error::PortInUse(options.webhook_port));
    }

    let operator = Operator::new(&options.command, plan.variables(), &sandbox, log)?;
    let exit = operator.exit();
    let resources = subjects
        .iter()
        .filter_map(|it| types.discovery.preferred(&it.candidate.crd.kind));
    let launch = Launch {
        operator,
        requests: Requests::open(&sandbox)?,
        log,
        types: resources.collect(),
        patience: options.start_timeout,
    };
    let scene = &Scene {
        types,
        metrics: &metrics,
        log,
        options,
        has_several_subjects: subjects.len() > 1,
    };
    let mut session = Session {
        plan,
        scene,
        kubelet,
        launch,
        webhooks,
        installed,
        trials: Vec::new(),
        unproved: Vec::new(),
    };
    let ended = tokio::select! {
        biased;
        status = exit => Err(Error::Exited(status)),
        ended = sandbox.keep_checking() => ended.map_err(Error::from),
        ended = session.run(&subjects, started) => ended,
    };
    session.hand_over(seen);
    ended
}

/// The subjects whose CRD the API server has taken.
fn accepted<'p>(plan: &'p Plan<'p>, types: &Types<'_>, seen: &mut Seen) -> Vec<&'p Subject<'p>> {
    let (mut refused, mut subjects) = (types.refused.clone(), Vec::new());
    for subject in &plan.subjects {
        match refused.remove(&subject.candidate.crd.meta.name) {
            Some(refusal) => seen
                .proofs
                .push(subject.proof(ProofOutcome::Refused(refusal))),
            None => subjects.push(subject),
        }
    }
    seen.not_checked
        .extend(refused.into_iter().map(|(crd, Refusal(reason))| {
            NotChecked::new(
                crd,
                format!("it was left out, since the API server refuses it: {reason}"),
            )
        }));
    subjects
}

struct Session<'a> {
    plan: &'a Plan<'a>,
    scene: &'a Scene<'a>,
    kubelet: Kubelet,
    launch: Launch<'a>,
    webhooks: Webhooks<'a>,
    installed: Installed,
    trials: Vec<Trial<'a>>,
    unproved: Vec<(&'a Subject<'a>, Refusal)>,
}

impl<'a> Session<'a> {
    async fn run(&mut self, subjects: &[&'a Subject<'a>], started: Instant) -> Result<(), Error> {
        let (plan, scene) = (self.plan, self.scene);
        let to_install = started.elapsed();
        terminal::say(format_args!(
            "starting the operator; its log is {}",
            scene.log.path().display()
        ));
        let started = Instant::now();
        self.launch.start().await?;
        if self.webhooks.count > 0 && !comes_to_listen(&self.webhooks.server).await {
            self.webhooks.remove(scene.types.connection).await?;
        }
        let to_start = started.elapsed();
        self.installed.custom(scene.types, plan).await?;

        let mut steps = Steps::default();
        steps.passed(
            Step::Install,
            self.installed
                .in_words(plan, scene.types, self.webhooks.count),
        );
        steps.took(to_install);
        steps.passed(Step::Start, "the operator connected to the sandbox");
        steps.took(to_start);
        let started = Instant::now();
        let created = subjects
            .iter()
            .map(|it| Created::new(it, scene.types, plan.namespace()));
        for (subject, created) in subjects.iter().zip(join_all(created).await) {
            match created? {
                Ok(object) => {
                    let mut steps = steps.clone();
                    steps.passed(Step::Create, &object.origin);
                    steps.took(started.elapsed());
                    self.trials.push(Trial::new(scene, subject, object, steps));
                }
                Err(refusal) => self.unproved.push((subject, refusal)),
            }
        }
        self.take_steps().await
    }

    /// All objects take each step together, since they share the kubelet and the operator.
    async fn take_steps(&mut self) -> Result<(), Error> {
        self.each(Step::Settle, Trial::settle).await;
        join_all(self.trials.iter_mut().map(Trial::make_room)).await;
        self.scale_up().await;
        self.restart().await?;
        self.each(Step::ScaleDown, Trial::down).await;
        self.each(Step::Autoscale, Trial::autoscale).await;
        self.each(Step::ScaleToZero, Trial::idle).await;
        self.each(Step::ScaleFromZero, Trial::wake).await;
        // Last: an operator that is made for one object may wreck the first for the second.
        self.each(Step::Twin, Trial::twin).await;
        Ok(())
    }

    /// Says which step comes next, and whether any object takes it.
    fn announce(&self, step: Step) -> bool {
        let is_taken = self.trials.iter().any(|trial| trial.stopped.is_none());
        if is_taken {
            terminal::say(format_args!("step: {}", step.id()));
        }
        is_taken
    }

    async fn each(
        &mut self,
        step: Step,
        work: impl AsyncFn(&mut Trial<'a>) -> Result<Outcome, Error>,
    ) {
        self.announce(step);
        let started = Instant::now();
        join_all(
            self.trials
                .iter_mut()
                .map(|trial| trial.take(step, started, &work)),
        )
        .await;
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
            trial.take(Step::ScaleUp, started, async |trial| {
                trial.up(release).await
            })
        });
        join_all(trials).await;
        kubelet.make(NewPods::Ready);
    }

    async fn restart(&mut self) -> Result<(), Error> {
        let started = Instant::now();
        if self.announce(Step::Restart) {
            self.launch.restart(self.scene.types.connection).await?;
            if self.webhooks.count > 0 {
                comes_to_listen(&self.webhooks.server).await;
            }
        }
        let trials = self.trials.iter_mut();
        join_all(trials.map(|trial| trial.take(Step::Restart, started, Trial::outlast_restart)))
            .await;
        Ok(())
    }

    fn hand_over(self, seen: &mut Seen) {
        seen.not_checked.extend(
            self.webhooks
                .left_out
                .into_iter()
                .chain(self.installed.refused),
        );
        for (subject, Refusal(reason)) in self.unproved {
            seen.proofs
                .push(subject.proof(ProofOutcome::Unproved(reason)));
        }
        let is_idle = |trial: &Trial<'_>| matches!(trial.error, Some(Error::Idle(_)));
        let are_all_idle = self.trials.iter().all(is_idle);
        for mut trial in self.trials {
            if let Some(step) = trial.taking {
                trial
                    .test
                    .steps
                    .not_shown(step, "the run broke off during this step");
            }
            let outcome = match &trial.error {
                // The input may hold the types of other operators too.
                Some(Error::Idle(_)) if !are_all_idle => ProofOutcome::Operated,
                Some(error) => ProofOutcome::Unproved(error.to_string()),
                None if trial.taking.is_some()
                    || trial.test.steps.outcome_of(Step::Twin).is_none() =>
                {
                    ProofOutcome::BrokenOff
                }
                None => ProofOutcome::Operated,
            };
            seen.needs_the_log |= matches!(outcome, ProofOutcome::Unproved(_));
            seen.proofs.push(trial.subject.proof(outcome));
            seen.not_checked.extend(trial.not_checked);
            seen.tests.push(trial.test);
        }
    }
}
