//! Reads discovery over and over. It cannot be watched, and its answers show that the server is
//! alive: a watch on a server that hangs looks just like one on a quiet cluster.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::informer::Shared;
use crate::analysis::model::Discovery;

const INTERVAL: Duration = Duration::from_secs(10);
const INTERVAL_AFTER_FAILURE: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(15);

/// A moment by both clocks: one to measure from, one to show.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moment {
    pub(super) instant: Instant,
    pub(super) time: Timestamp,
}

#[derive(Clone, Debug)]
pub(super) enum Health {
    Awaited,
    Answered(Arc<Discovery>, Moment),
    Failed(String),
}

pub(super) fn start(shared: &Shared) -> watch::Receiver<Health> {
    let (sender, receiver) = watch::channel(Health::Awaited);
    shared.runtime.spawn(run(shared.clone(), sender));
    receiver
}

async fn run(shared: Shared, sender: watch::Sender<Health>) {
    // A first list of everything can keep the other requests waiting for minutes.
    let connection = shared.connection.apart();
    let mut known = Arc::new(Discovery::default());
    while !sender.is_closed() {
        let answer = timeout(PATIENCE, connection.discovery()).await;
        let answer = answer.unwrap_or_else(|_| Err(connection.silent_for(PATIENCE)));
        let (health, pause) = match answer {
            Ok(discovery) => {
                known = Arc::new(steadied(discovery, &known));
                let now = Moment {
                    instant: Instant::now(),
                    time: Timestamp::now(),
                };
                (Health::Answered(known.clone(), now), INTERVAL)
            }
            Err(error) => (Health::Failed(error.to_string()), INTERVAL_AFTER_FAILURE),
        };
        sender.send_replace(health);
        shared.announce();
        sleep(pause).await;
    }
}

fn steadied(mut discovery: Discovery, before: &Discovery) -> Discovery {
    // A type that is known from its CRD alone has no such names yet, and must stay the same type.
    for resource in &mut discovery.resources {
        resource.singular.clear();
        resource.short_names.clear();
    }
    // A server that has just started may leave out groups. Without its HPAs all would look well.
    let left_out: Vec<_> = (before.resources.iter())
        .filter(|known| known.kind.is_built_in() && discovery.preferred(&known.kind).is_none())
        .cloned()
        .collect();
    discovery.resources.extend(left_out);
    discovery
}
