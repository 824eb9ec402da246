//! Wakes a loop when something has changed, so that it need neither poll nor list.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;

use super::watch::Change;
use super::{ApiError, Connection};
use crate::analysis::decode::Node;
use crate::analysis::model::Listing;

const WATCH_SECONDS: u64 = 300;
const RETRY_AFTER: Duration = Duration::from_millis(500);
/// Changes come in bursts, and one look after a burst sees them all.
const BURST: Duration = Duration::from_millis(30);

/// By their namespaces and names.
type Objects = BTreeMap<[String; 2], Arc<Value>>;

/// It watches until dropped.
pub(crate) struct Changes {
    changed: Arc<Notify>,
    /// Each is `None` until it has been listed.
    latest: HashMap<Listing, watch::Receiver<Option<Objects>>>,
    _watches: JoinSet<()>,
}

impl Changes {
    pub(crate) fn of(connection: &Connection, listings: impl IntoIterator<Item = Listing>) -> Self {
        Self::among(connection, listings, |_| true)
    }

    /// Those of the objects that `matters` picks, or picked before.
    pub(crate) fn among(
        connection: &Connection,
        listings: impl IntoIterator<Item = Listing>,
        matters: impl Fn(&Value) -> bool + Clone + Send + Sync + 'static,
    ) -> Self {
        let changed = Arc::new(Notify::new());
        let (mut latest, mut watches) = (HashMap::new(), JoinSet::new());
        for listing in listings {
            let (objects, receiver) = watch::channel(None);
            latest.insert(listing.clone(), receiver);
            let mirror = Mirror {
                connection: connection.clone(),
                matters: matters.clone(),
                changed: changed.clone(),
                listing,
                objects,
            };
            watches.spawn(mirror.keep_up());
        }
        Self {
            changed,
            latest,
            _watches: watches,
        }
    }

    /// Returns once something has changed since the last call, or after `patience`.
    pub(crate) async fn next(&self, patience: Duration) {
        if (tokio::time::timeout(patience, self.changed.notified()).await).is_ok() {
            tokio::time::sleep(BURST).await;
        }
    }

    /// The objects of one of its listings that matter. They may lag behind the server's.
    pub(crate) fn latest(&self, listing: &Listing) -> Vec<Arc<Value>> {
        let objects = self.latest.get(listing);
        objects.map_or(Vec::new(), |it| copies(&it.borrow()))
    }

    pub(crate) fn has_listed_all(&self) -> bool {
        self.latest.values().all(|it| it.borrow().is_some())
    }

    /// Returns once those objects show a write of the caller's, or after `patience`.
    pub(crate) async fn catch_up(
        &self,
        listing: &Listing,
        patience: Duration,
        shows_it: impl Fn(Vec<Arc<Value>>) -> bool,
    ) {
        if let Some(mut objects) = self.latest.get(listing).cloned() {
            let _ =
                tokio::time::timeout(patience, objects.wait_for(|it| shows_it(copies(it)))).await;
        }
    }
}

fn copies(objects: &Option<Objects>) -> Vec<Arc<Value>> {
    objects.iter().flat_map(Objects::values).cloned().collect()
}

struct Mirror<F> {
    connection: Connection,
    listing: Listing,
    matters: F,
    objects: watch::Sender<Option<Objects>>,
    changed: Arc<Notify>,
}

fn key(object: &Value) -> [String; 2] {
    ["namespace", "name"].map(|it| object.string_at(&["metadata", it]))
}

impl<F: Fn(&Value) -> bool> Mirror<F> {
    /// While no watch stands, anything may have changed. So a watch that keeps failing is polling.
    async fn keep_up(self) {
        loop {
            if self.follow().await.is_err() {
                self.changed.notify_one();
            }
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }

    /// For as long as one watch lasts.
    async fn follow(&self) -> Result<(), ApiError> {
        let (connection, listing) = (&self.connection, &self.listing);
        let keep = |it: &Value| (self.matters)(it).then(|| (key(it), Arc::new(it.clone())));
        let listed = connection.list(listing, &[], keep).await?;
        self.objects
            .send_replace(Some(Objects::from_iter(listed.items)));
        self.changed.notify_one();
        let version = &listed.resource_version;
        let mut events = connection.watch(listing, version, WATCH_SECONDS).await?;
        while let Some((change, object)) = events.next().await? {
            let is_news = self.objects.send_if_modified(|all| match change {
                Change::Added | Change::Modified if (self.matters)(&object) => {
                    all.get_or_insert_default()
                        .insert(key(&object), Arc::new(object));
                    true
                }
                _ => all.get_or_insert_default().remove(&key(&object)).is_some(),
            });
            if is_news {
                self.changed.notify_one();
            }
        }
        Ok(())
    }
}
