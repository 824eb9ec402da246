//! Reads discovery over and over. It cannot be watched, and its answers show that the server is
//! alive: a watch on a server that hangs looks just like one on a quiet cluster.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::feed::Wiring;
use crate::analysis::model::Catalog;
use crate::cluster::ApiError;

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
pub(super) enum Pulse {
    Awaited,
    Answered(Arc<Catalog>, Moment),
    Failed(String),
}

pub(super) fn start(wiring: &Wiring) -> watch::Receiver<Pulse> {
    let (sender, receiver) = watch::channel(Pulse::Awaited);
    wiring.runtime.spawn(run(wiring.clone(), sender));
    receiver
}

async fn run(wiring: Wiring, sender: watch::Sender<Pulse>) {
    let mut known = Arc::new(Catalog::default());
    while !sender.is_closed() {
        let answer = timeout(PATIENCE, wiring.connection.catalog()).await;
        let answer = answer.unwrap_or_else(|_| {
            Err(ApiError::Timeout {
                server: wiring.connection.server.clone(),
                waited: PATIENCE,
            })
        });
        let (pulse, pause) = match answer {
            Ok(catalog) => {
                known = Arc::new(steadied(catalog, &known));
                let now = Moment {
                    instant: Instant::now(),
                    time: Timestamp::now(),
                };
                (Pulse::Answered(known.clone(), now), INTERVAL)
            }
            Err(error) => (Pulse::Failed(error.to_string()), INTERVAL_AFTER_FAILURE),
        };
        sender.send_replace(pulse);
        wiring.announce();
        sleep(pause).await;
    }
}

fn steadied(mut catalog: Catalog, before: &Catalog) -> Catalog {
    // A type that is known from its CRD alone has no such names yet, and must stay the same type.
    for resource in &mut catalog.resources {
        resource.singular.clear();
        resource.short_names.clear();
    }
    // A server that has just started may leave out groups. Without its HPAs all would look well.
    let left_out: Vec<_> = (before.resources.iter())
        .filter(|known| known.kind.is_built_in() && catalog.preferred(&known.kind).is_none())
        .cloned()
        .collect();
    catalog.resources.extend(left_out);
    catalog
}
