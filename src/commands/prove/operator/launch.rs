//! Starts the operator, and waits until it has come up.

use std::time::{Duration, Instant};

use super::Error;
use super::plan::Subject;
use super::session::Scene;
use crate::analysis::decode::Node;
use crate::analysis::model::{GroupKind, Listing, Resource, listed};
use crate::cluster;
use crate::cluster::wait::{self, Look};
use crate::output::terminal;
use crate::sandbox::{Listening, Log, Mark, Operator, Progress, Request, WebhookServer};

/// However busy it is.
const LONGEST_START: Duration = Duration::from_secs(30 * 60);
const PROGRESS_EVERY: Duration = Duration::from_secs(10);
/// From its first request for the type.
const TIME_TO_LISTEN: Duration = Duration::from_secs(15);
/// From when it has written a certificate of its own.
const TIME_TO_FIND_ITS_CERTIFICATE: Duration = Duration::from_secs(10);

pub(super) struct Launch<'a> {
    scene: &'a Scene<'a>,
    operator: Operator,
    /// It has come up once it asks for one of these.
    types: Vec<&'a Resource>,
    /// For how long it may be idle before that. Time spent compiling does not count.
    patience: Duration,
    /// Whether another start would have its certificate where its pod has it.
    may_be_mounted: bool,
    came_up: Instant,
    listening: Option<Listening>,
}

impl<'a> Launch<'a> {
    pub(super) fn new(
        scene: &'a Scene<'a>,
        operator: Operator,
        subjects: &[&Subject<'_>],
        patience: Duration,
        may_be_mounted: bool,
    ) -> Self {
        // It may start on a type only once it has made an object of it from a parent.
        let kinds = subjects.iter().flat_map(|subject| {
            let parents = subject.parents.iter().map(|parent| &parent.of.kind);
            std::iter::once(&subject.candidate.crd.kind).chain(parents)
        });
        Self {
            scene,
            operator,
            types: Vec::from_iter(kinds.filter_map(|kind| scene.types.discovery.preferred(kind))),
            patience,
            may_be_mounted,
            came_up: Instant::now(),
            listening: None,
        }
    }

    pub(super) async fn start(&mut self) -> Result<(), Error> {
        let scene = self.scene;
        let (mark, first_request) = (scene.log.end(), scene.end_of_requests()?);
        self.operator.start()?;
        let started = Instant::now();
        let (mut idle, mut said, mut last) = (Duration::ZERO, started, (started, Duration::ZERO));
        let look = async || {
            let requests = scene.requests_since(first_request)?;
            let (passed, cpu) = (last.0.elapsed(), self.operator.survey());
            if requests
                .iter()
                .any(|(request, _)| is_for_one_of(request, &self.types))
            {
                return Ok::<_, Error>(Look::Met(true));
            }

            let is_busy = cpu.saturating_sub(last.1) > passed / 5;
            idle += if is_busy { Duration::ZERO } else { passed };
            last = (Instant::now(), cpu);
            if said.elapsed() >= PROGRESS_EVERY {
                said = Instant::now();
                progress(scene.log, mark, started.elapsed(), is_busy);
            }
            let awaits_the_mount = (scene.certificate_written_at())
                .is_some_and(|at| at.elapsed() >= TIME_TO_FIND_ITS_CERTIFICATE);
            let is_in_vain = self.may_be_mounted && awaits_the_mount && !is_busy;
            Ok(match is_in_vain || idle >= self.patience {
                true => Look::Met(false),
                false => Look::NotYet(()),
            })
        };
        if let Look::Met(true) = wait::until(LONGEST_START.max(self.patience), look).await? {
            (self.came_up, self.may_be_mounted) = (Instant::now(), false);
            return Ok(());
        }
        let seconds = started.elapsed().as_secs();
        Err(match scene.requests_since(first_request)?.is_empty() {
            true => Error::NeverConnected(seconds),
            false => Error::NeverAsked {
                types: listed(self.types.iter().map(|it| it.name())),
                seconds,
            },
        })
    }

    pub(super) fn uptime(&self) -> Duration {
        self.came_up.elapsed()
    }

    /// For once it has bound its own ports.
    pub(super) fn listen_for_calls(&mut self) {
        self.listening = Some(self.scene.calls.listen(self.scene.types.connection));
    }

    pub(super) async fn stop(&mut self) -> Result<(), Error> {
        self.listening = None;
        self.operator.stop().await;
        let connection = self.scene.types.connection;
        // The new process would wait for the old one's leadership to run out.
        let kind = GroupKind::new("coordination.k8s.io", "Lease");
        let leases = Listing::all(Resource::namespaced(kind, "v1", "leases"));
        let query = [("labelSelector", "!apiserver.kubernetes.io/identity")];
        let held = connection.list(&leases, &query, |lease| {
            let [namespace, name] =
                ["namespace", "name"].map(|it| lease.text_at(&["metadata", it]));
            Some(cluster::path(&leases.resource, namespace, name))
        });
        for lease in held.await?.items {
            connection.delete(&lease).await?;
        }
        Ok(())
    }
}

/// The end of a request may be that of a watch of the process before.
fn is_for_one_of(request: &Request, types: &[&Resource]) -> bool {
    let asked = (&request.object.api_group, &request.object.resource);
    request.progress == Progress::Received
        && types.iter().any(|it| (&it.kind.group, &it.plural) == asked)
}

pub(super) async fn comes_to_listen(server: &WebhookServer) -> bool {
    let look = async || match server.is_listening().await {
        true => Ok::<_, Error>(Look::Met(())),
        false => Ok(Look::NotYet(())),
    };
    matches!(wait::until(TIME_TO_LISTEN, look).await, Ok(Look::Met(())))
}

fn progress(log: &Log, mark: Mark, waited: Duration, is_busy: bool) {
    let state = match is_busy {
        true => "it is busy, and may be compiling",
        false => "it is idle",
    };
    let seconds = waited.as_secs();
    let mut said = format!("waiting for the operator, {seconds} s so far; {state}");
    if let Some(line) = log.since(mark).last() {
        said += &format!(": {}", Log::excerpt(line));
    }
    terminal::say(said);
}
