//! Starts the operator, and waits until it has come up.

use std::time::{Duration, Instant};

use super::Error;
use crate::analysis::decode::Node;
use crate::analysis::model::{GroupKind, Listing, Resource, listed};
use crate::cluster::wait::{self, Look};
use crate::cluster::{self, Connection};
use crate::output::terminal;
use crate::sandbox::{Log, Mark, Operator, Requests, WebhookServer};

/// However busy it is.
const LONGEST_START: Duration = Duration::from_secs(30 * 60);
const PROGRESS_EVERY: Duration = Duration::from_secs(10);
/// From its first request for the type.
const TIME_TO_LISTEN: Duration = Duration::from_secs(15);

pub(super) struct Launch<'a> {
    pub(super) operator: Operator,
    pub(super) requests: Requests,
    pub(super) log: &'a Log,
    /// It has come up once it asks for one of these.
    pub(super) types: Vec<&'a Resource>,
    /// For how long it may be idle before that. Time spent compiling does not count.
    pub(super) patience: Duration,
}

impl Launch<'_> {
    pub(super) async fn start(&mut self) -> Result<(), Error> {
        self.requests.forget()?;
        let mark = self.log.end();
        self.operator.start()?;
        let started = Instant::now();
        let (mut idle, mut said, mut last) = (Duration::ZERO, started, (started, Duration::ZERO));
        let look = async || {
            self.requests.catch_up()?;
            let (passed, cpu) = (last.0.elapsed(), self.operator.survey());
            if self.types.iter().any(|it| self.requests.concern(it)) {
                return Ok::<_, Error>(Look::Met(true));
            }

            let is_busy = cpu.saturating_sub(last.1) > passed / 5;
            idle += if is_busy { Duration::ZERO } else { passed };
            last = (Instant::now(), cpu);
            if said.elapsed() >= PROGRESS_EVERY {
                said = Instant::now();
                progress(self.log, mark, started.elapsed(), is_busy);
            }
            Ok(match idle >= self.patience {
                true => Look::Met(false),
                false => Look::NotYet(()),
            })
        };
        if let Look::Met(true) = wait::until(LONGEST_START.max(self.patience), look).await? {
            return Ok(());
        }
        let seconds = started.elapsed().as_secs();
        Err(match self.requests.is_empty() {
            true => Error::NeverConnected(seconds),
            false => Error::NeverAsked {
                types: listed(self.types.iter().map(|it| it.name())),
                seconds,
            },
        })
    }

    pub(super) async fn restart(&mut self, connection: &Connection) -> Result<(), Error> {
        self.operator.stop().await;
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
        self.start().await
    }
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
