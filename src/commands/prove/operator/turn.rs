//! One sandbox: sets it up for some subjects, and runs the operator in it.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::time::{Duration, Instant};

use futures_util::future::OptionFuture;

use super::certificate::OwnCertificate;
use super::diagnosis::Diagnosis;
use super::install::{Installed, left_out};
use super::launch::Launch;
use super::plan::{Plan, Subject};
use super::session::{Scene, Session};
use super::types::Types;
use super::webhooks::Webhooks;
use super::{Command, Error, Options};
use crate::analysis::model::{Denied, ProofOutcome, Refusal, listed};
use crate::commands::prove::Results;
use crate::output::terminal;
use crate::sandbox::{
    Binaries, CONTROLLERS, Calls, InAPod, Invocation, Kubelet, Log, Metrics, Operator, Requests,
    Sandbox,
};

const LONGEST_SETUP: Duration = Duration::from_secs(30 * 60);
/// What the operator's Deployment would tell it through the downward API.
const OWN_NAMESPACE: [&str; 5] = [
    "POD_NAMESPACE",
    "OPERATOR_NAMESPACE",
    "SYSTEM_NAMESPACE",
    "MY_POD_NAMESPACE",
    "NAMESPACE",
];

pub(super) struct Turn<'a> {
    pub(super) plan: &'a Plan<'a>,
    pub(super) subjects: &'a [&'a Subject<'a>],
    pub(super) options: &'a Options,
    pub(super) log: &'a Log,
    pub(super) is_in_a_pod: bool,
}

pub(super) struct BrokenOff {
    pub(super) error: Error,
    /// What its roles had forbidden the operator until then.
    pub(super) denied: Vec<Denied>,
    /// A likely cause of which its log says nothing. It may have been stopped early for that.
    pub(super) seen: Option<Diagnosis>,
}

impl<E: Into<Error>> From<E> for BrokenOff {
    fn from(error: E) -> Self {
        Self {
            error: error.into(),
            denied: Vec::new(),
            seen: None,
        }
    }
}

impl<'a> Turn<'a> {
    /// Puts into `results` all that it got to, however it ends.
    pub(super) async fn take(
        &self,
        binaries: &Binaries,
        results: &mut Results,
    ) -> Result<(), BrokenOff> {
        let (plan, options, log) = (self.plan, self.options, self.log);
        let kinds = listed(self.subjects.iter().map(|it| &it.candidate.crd.kind.kind));
        terminal::say(format_args!("starting a control plane for {kinds}"));
        let started = Instant::now();
        let binaries = binaries.with_controllers().await?;
        let (parent, port) = (std::env::temp_dir(), Some(options.webhook_port));
        let mut sandbox = Sandbox::start_with_webhooks(&binaries, &parent, port).await?;
        let connection = &sandbox.connection().clone();
        let mut webhooks = Webhooks::new(plan, &sandbox, options.webhook_port)?;
        let definitions = Vec::from_iter(plan.definitions.iter().map(|it| webhooks.definition(it)));
        let mut types = Types::install(connection, &definitions).await?;
        let subjects = self.accepted(&types, results);
        if subjects.is_empty() {
            return Ok(());
        }
        let (metrics, kubelet) =
            tokio::try_join!(Metrics::start(connection), Kubelet::start(connection))?;
        sandbox.start_controllers(&CONTROLLERS).await?;

        let installed = Installed::new(plan, self.own_namespace());
        installed.namespaces(&types).await?;
        webhooks.lead_services_to_loopback(connection).await?;
        installed.built_in(&types, &subjects).await?;
        let variables = self.variables();
        let as_admin = Invocation {
            line: &options.command.line,
            folder: &options.command.folder,
            variables: &variables,
            token: None,
            in_a_pod: None,
        };
        if let Some(Command { line, folder }) = &options.setup {
            set_up(
                Invocation {
                    line,
                    folder,
                    ..as_admin
                },
                &sandbox,
                log,
            )
            .await?;
            types.discovery = connection.discovery().await?;
        }
        installed.before_the_start(&types, &subjects).await?;
        installed.webhooks(&types, &mut webhooks).await?;
        if webhooks.count > 0 && webhooks.server.is_listening().await {
            return Err(Error::PortInUse(options.webhook_port).into());
        }

        let token = match &plan.account {
            Some(account) => Some(account.token(connection).await?),
            None => None,
        };
        let invocation = Invocation {
            token: token.as_deref(),
            in_a_pod: self.is_in_a_pod.then(|| InAPod {
                namespace: self.own_namespace(),
                certificate_at: self.mount_point(),
            }),
            ..as_admin
        };
        let certificate = match &plan.certificate {
            Some(volume) => Some(OwnCertificate::expect(volume, &sandbox).await?),
            None => None,
        };
        let operator = Operator::new(invocation, &sandbox, log)?;
        let exit = operator.exit();
        let mut requests = Requests::open(&sandbox)?;
        let scene = &Scene {
            plan,
            types: &types,
            installed: &installed,
            metrics: &metrics,
            log,
            log_start: log.end(),
            requests_start: requests.catch_up()?,
            requests: RefCell::new(requests),
            calls: Calls::default(),
            certificate,
            lacks_its_webhooks: Cell::new(false),
            waits: options.waits,
            has_several_subjects: subjects.len() > 1,
        };
        let (patience, may_be_mounted) = (options.start_timeout, self.may_be_mounted().await);
        let launch = Launch::new(scene, operator, &subjects, patience, may_be_mounted);
        let mounting = OptionFuture::from(scene.certificate.as_ref().map(|it| it.keep_mounting()));
        let mut session = Session::new(scene, launch, kubelet, webhooks);
        let ended = tokio::select! {
            biased;
            status = exit => Err(Error::Exited(status)),
            ended = sandbox.keep_checking() => ended.map_err(Error::from),
            Some(ended) = mounting => ended,
            ended = session.run(&subjects, started.elapsed(), results) => ended,
        };
        session.conclude(results)?;
        let denied = scene.denied(&scene.forbidden_since(scene.requests_start)?);
        let is_mounted = self.is_in_a_pod && self.mount_point().is_some();
        let unmounted = (plan.certificate.as_ref())
            .filter(|_| !is_mounted && scene.certificate_written_at().is_some());
        ended.map_err(|error| BrokenOff {
            seen: unmounted
                .filter(|_| matches!(error, Error::NeverAsked { .. }))
                .map(|it| it.diagnosis()),
            error,
            denied,
        })
    }

    /// Why the operator may do better as if in a pod, if that can be had.
    pub(super) async fn reason_for_a_pod(&self, cause: &Diagnosis) -> Option<&'static str> {
        match cause {
            Diagnosis::LeaderElection if !self.is_in_a_pod && InAPod::is_possible().await => {
                Some("elects a leader")
            }
            Diagnosis::Certificate | Diagnosis::OwnCertificate { .. }
                if self.may_be_mounted().await =>
            {
                Some("looks for its certificate where its Deployment mounts it")
            }
            _ => None,
        }
    }

    fn mount_point(&self) -> Option<&'a Path> {
        self.plan.certificate.as_ref()?.mount_point()
    }

    async fn may_be_mounted(&self) -> bool {
        !self.is_in_a_pod && self.mount_point().is_some() && InAPod::is_possible().await
    }

    /// The subjects whose CRD the API server has taken.
    fn accepted(&self, types: &Types<'_>, results: &mut Results) -> Vec<&'a Subject<'a>> {
        let mut subjects = Vec::new();
        for &subject in self.subjects {
            match types.refused.get(&subject.candidate.crd.meta.name).cloned() {
                Some(refusal) => results
                    .proofs
                    .push(subject.proof(ProofOutcome::Refused(refusal))),
                None => subjects.push(subject),
            }
        }
        for (crd, Refusal(reason)) in &types.refused {
            if !self
                .plan
                .subjects
                .iter()
                .any(|it| it.candidate.crd.meta.name == *crd)
            {
                results.not_checked.push(left_out(crd.clone(), reason));
            }
        }
        subjects
    }

    fn own_namespace(&self) -> &'a str {
        let first = self.subjects.first().map(|subject| subject.namespace);
        self.plan.own_namespace().or(first).unwrap_or("default")
    }

    /// The user's come last, and so have the last word.
    fn variables(&self) -> Vec<(&'a str, &'a str)> {
        let watched = match self.subjects {
            [only] => only.namespace,
            _ => "",
        };
        let own = OWN_NAMESPACE.map(|name| (name, self.own_namespace()));
        let given = self.options.variables.iter();
        (own.into_iter())
            .chain([("WATCH_NAMESPACE", watched), ("POD_NAME", "operator")])
            .chain(given.map(|(name, value)| (name.as_str(), value.as_str())))
            .collect()
    }
}

async fn set_up(invocation: Invocation<'_>, sandbox: &Sandbox, log: &Log) -> Result<(), Error> {
    terminal::say(format_args!(
        "setting up; the log is {}",
        log.path().display()
    ));
    let mut command = Operator::new(invocation, sandbox, log)?;
    command.start()?;
    match tokio::time::timeout(LONGEST_SETUP, command.exit()).await {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Error::SetupFailed(status)),
        Err(_) => Err(Error::SetupHangs(LONGEST_SETUP.as_secs() / 60)),
    }
}
