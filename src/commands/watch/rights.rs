//! Keeps the API server's word on the rights of KEDA and the VPA, as `why` would get it.

use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::informer::Shared;
use crate::analysis::model::{ClusterFacts, Inventory};
use crate::cluster::{Review, Rights};

/// Rights cannot be watched, and each review goes into the audit log.
const INTERVAL: Duration = Duration::from_secs(600);
/// Autoscalers are created in batches, and one review covers a batch.
const SHORTEST_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Reviews {
    asked: Option<(Rights, Instant)>,
    latest: watch::Sender<Review>,
}

impl Reviews {
    /// Adds the latest review, and starts the next if it is due.
    pub(super) fn add_to(
        &mut self,
        shared: &Shared,
        inventory: &Inventory,
        facts: &mut ClusterFacts,
    ) {
        let Some(rights) = Rights::needed(inventory, facts).of_add_ons() else {
            return;
        };
        let is_due = |(asked, at): &(Rights, Instant)| {
            at.elapsed()
                >= if *asked == rights {
                    INTERVAL
                } else {
                    SHORTEST_INTERVAL
                }
        };
        if self.asked.as_ref().is_none_or(is_due) {
            self.asked = Some((rights.clone(), Instant::now()));
            let (own, discovery, latest) =
                (shared.clone(), facts.discovery.clone(), self.latest.clone());
            shared.runtime.spawn(async move {
                latest.send_replace(rights.review(&own.connection, &discovery).await);
                own.announce();
            });
        }
        self.latest.borrow().clone().add_to(facts);
    }
}
