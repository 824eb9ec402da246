//! Wakes a loop when something has changed, so that it need not poll.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::Connection;
use crate::analysis::model::Listing;

const WATCH_SECONDS: u64 = 300;
const RETRY_AFTER: Duration = Duration::from_millis(500);
/// Changes come in bursts, and one look after a burst sees them all.
const BURST: Duration = Duration::from_millis(30);

/// It watches until dropped.
pub(crate) struct Changes {
    changed: Arc<Notify>,
    _watches: JoinSet<()>,
}

impl Changes {
    pub(crate) fn of(connection: &Connection, listings: impl IntoIterator<Item = Listing>) -> Self {
        Self::among(connection, listings, |_| true)
    }

    /// Those of the objects that `matters` picks.
    pub(crate) fn among(
        connection: &Connection,
        listings: impl IntoIterator<Item = Listing>,
        matters: impl Fn(&Value) -> bool + Clone + Send + 'static,
    ) -> Self {
        let changed = Arc::new(Notify::new());
        let watches = listings
            .into_iter()
            .map(|it| watch(connection.clone(), it, matters.clone(), changed.clone()));
        Self {
            _watches: watches.collect(),
            changed,
        }
    }

    /// Returns once something has changed since the last call, or after `patience`.
    pub(crate) async fn next(&self, patience: Duration) {
        if (tokio::time::timeout(patience, self.changed.notified()).await).is_ok() {
            tokio::time::sleep(BURST).await;
        }
    }
}

/// While no watch stands, anything may have changed. So a watch that keeps failing is polling.
async fn watch(
    connection: Connection,
    listing: Listing,
    matters: impl Fn(&Value) -> bool,
    changed: Arc<Notify>,
) {
    loop {
        let opened = connection.watch(&listing, "", WATCH_SECONDS).await;
        changed.notify_one();
        if let Ok(mut events) = opened {
            while let Ok(Some((_, object))) = events.next().await {
                if matters(&object) {
                    changed.notify_one();
                }
            }
        }
        tokio::time::sleep(RETRY_AFTER).await;
    }
}
