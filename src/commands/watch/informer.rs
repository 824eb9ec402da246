//! One list, kept in step with the API server.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::sleep;

use crate::analysis::decode::{Node, WantedFields};
use crate::analysis::model::{
    CRD_GROUP, CRD_KIND, Crd, Fragment, Gap, Inventory, Item, Listing, Load,
};
use crate::cluster::{ApiError, Change, Connection, Listed};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// A right stays missing until someone grants it, and each refusal fills the audit log.
const LONGEST_PAUSE_WHEN_DENIED: Duration = Duration::from_secs(30);
/// A type answers 404 for a moment around the creation and the deletion of its CRD.
const COMING_OR_GOING: Duration = Duration::from_secs(10);

/// The server ends a watch early when a CRD changes or it shuts down, but not time after time.
const MOST_HOLLOW: u32 = 3;
const AT_ONCE: Duration = Duration::from_millis(900);

/// How often an HPA reads its metrics.
const POLL: Duration = Duration::from_secs(15);

/// What every task that follows the cluster needs.
#[derive(Clone)]
pub(super) struct Shared {
    pub(super) connection: Connection,
    pub(super) runtime: Handle,
    pub(super) renew: Duration,
    /// Set when there is something new to judge.
    pub(super) news: Arc<AtomicBool>,
}

impl Shared {
    pub(super) fn announce(&self) {
        self.news.store(true, Ordering::SeqCst);
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum SyncState {
    /// Nothing has failed, and the list is not here yet.
    Loading,
    /// Listed, and watched without a break since.
    Synced,
    Lost(Gap),
}

#[derive(PartialEq)]
enum Entry {
    Item(Item),
    /// A CRD that cannot be decoded, and so gets the verdict `unknown`.
    Unjudged(Box<Fragment>),
}

/// By `NAMESPACE/NAME`, the order in which a scan lists them.
type Entries = BTreeMap<Box<str>, Entry>;

struct State {
    sync: SyncState,
    /// Since when it has not been live.
    lost_at: Option<Instant>,
    /// Empty unless it is live, so that nothing old can be judged.
    entries: Entries,
}

/// Its task ends when it is dropped.
pub(super) struct Informer {
    /// The definition under which its objects are read.
    pub(super) crd: Option<Arc<Crd>>,
    state: watch::Receiver<State>,
    task: AbortHandle,
}

impl Informer {
    /// `replaces` is the informer of the same list under an earlier definition.
    pub(super) fn start(
        shared: &Shared,
        listing: Listing,
        crd: Option<Arc<Crd>>,
        replaces: Option<&Self>,
    ) -> Self {
        let lost_at = replaces.and_then(|old| old.state.borrow().lost_at);
        let (sender, state) = watch::channel(State {
            sync: SyncState::Loading,
            lost_at: lost_at.or(Some(Instant::now())),
            entries: Entries::new(),
        });
        let reflector = Reflector {
            shared: shared.clone(),

            fields: WantedFields::of(crd.as_slice()),
            listing,
            state: sender,
            schema_may_trail: replaces.is_some(),
            pause: FIRST_PAUSE,
            troubled_since: None,
            is_in_doubt: false,
        };
        let task = shared.runtime.spawn(reflector.run()).abort_handle();
        Self { crd, state, task }
    }

    /// Adds what it holds, and tells how good that is and since when it has not been.
    pub(super) fn add_to(&self, inventory: &mut Inventory) -> (SyncState, Option<Instant>) {
        let state = self.state.borrow();
        let mut items = Vec::new();
        for entry in state.entries.values() {
            match entry {
                Entry::Item(item) => items.push(item.clone()),
                Entry::Unjudged(fragment) => inventory.fragments.push((**fragment).clone()),
            }
        }
        inventory.extend(items);
        (state.sync.clone(), state.lost_at)
    }
}

impl Drop for Informer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

struct Reflector {
    shared: Shared,
    listing: Listing,

    fields: WantedFields,
    state: watch::Sender<State>,
    /// Just after a CRD changes, the server may still list under the old schema. It cuts the
    /// watch short when it takes up the new one.
    schema_may_trail: bool,
    pause: Duration,
    troubled_since: Option<Instant>,
    /// Whether the last watch went silent, or ended at once with nothing in it.
    is_in_doubt: bool,
}

impl Reflector {
    async fn run(mut self) {
        loop {
            let can_be_watched =
                Load::of(&self.listing.resource.kind).is_none_or(Load::can_be_watched);
            let ended = if can_be_watched {
                self.follow().await
            } else {
                self.poll().await
            };
            let (sync, longest) = match ended {
                Ok(()) => (SyncState::Loading, LONGEST_PAUSE),
                Err((verb, error)) => self.explain(verb, &error),
            };
            self.show(sync, Entries::new());
            self.pause = self.pause.min(longest);
            sleep(jittered(self.pause)).await;
            self.pause *= 2;
        }
    }

    fn explain(&mut self, verb: &str, error: &ApiError) -> (SyncState, Duration) {
        let since = self.troubled_since.get_or_insert_with(Instant::now);
        let is_routine = matches!(error.code(), Some(404 | 410));
        if is_routine && since.elapsed() < COMING_OR_GOING {
            return (SyncState::Loading, Duration::from_secs(1));
        }
        let Listing {
            resource,
            namespace,
            ..
        } = &self.listing;
        let gap = error.gap(verb, &resource.name(), namespace.as_deref());
        let longest = if gap.denied {
            LONGEST_PAUSE_WHEN_DENIED
        } else {
            LONGEST_PAUSE
        };
        (SyncState::Lost(gap), longest)
    }

    async fn list(&self) -> Result<Listed<(Box<str>, Entry)>, (&'static str, ApiError)> {
        let decode = |object: &Value| Some((key(object), self.decode(object)?));
        let listed = self
            .shared
            .connection
            .list(&self.listing, &[], decode)
            .await;
        listed.map_err(|error| ("list", error))
    }

    /// Lists over and over, until that fails.
    async fn poll(&mut self) -> Result<(), (&'static str, ApiError)> {
        loop {
            let listed = self.list().await?;
            self.show(SyncState::Synced, listed.items.into_iter().collect());
            self.pause = POLL;
            sleep(POLL).await;
        }
    }

    /// Lists, then watches until only a new list can help. An error comes with the verb that failed.
    async fn follow(&mut self) -> Result<(), (&'static str, ApiError)> {
        let connection = self.shared.connection.clone();
        let listed = self.list().await?;
        let (mut unshown, mut version) = (Some(listed.items), listed.resource_version);
        let mut hollow = 0;
        loop {
            // A watch that hangs looks like a quiet one until it should end. After one that did, a short
            // one has to end in time before the list is vouched for again.
            let is_a_trial = self.is_in_doubt;
            let seconds = if is_a_trial {
                1
            } else {
                jittered(self.shared.renew).as_secs().max(1)
            };
            let began = Instant::now();
            let events = connection.watch(&self.listing, &version, seconds).await;
            let mut events = events.map_err(|error| ("watch", error))?;
            if let Some(items) = unshown.take_if(|_| !is_a_trial) {
                self.show(SyncState::Synced, items.into_iter().collect());
            }
            let mut is_empty = true;
            while let Some((change, object)) = events
                .next()
                .await
                .inspect_err(|error| self.is_in_doubt = error.code().is_none())
                .map_err(|error| ("watch", error))?
            {
                is_empty = false;
                if !is_a_trial {
                    self.apply(change, &object, &mut version);
                }
            }
            let lasted = began.elapsed();
            if !is_a_trial
                && std::mem::take(&mut self.schema_may_trail)
                && lasted.as_secs() < seconds
            {
                return Ok(());
            }
            hollow = if is_empty && lasted < AT_ONCE {
                hollow + 1
            } else {
                0
            };
            self.is_in_doubt = hollow >= MOST_HOLLOW || is_a_trial && hollow > 0;
            if self.is_in_doubt {
                return Err((
                    "watch",
                    ApiError::Garbled("each watch ends at once, with nothing in it".to_owned()),
                ));
            }
            (self.pause, self.troubled_since) = (FIRST_PAUSE, None);
            // A proxy that ends each watch at once must not be asked in a tight loop.
            sleep(Duration::from_secs(1).saturating_sub(lasted)).await;
        }
    }

    fn decode(&self, object: &Value) -> Option<Entry> {
        let (connection, resource) = (&self.shared.connection, &self.listing.resource);
        if !resource.kind.is(CRD_GROUP, CRD_KIND) {
            return connection
                .decode(object, resource, &self.fields)
                .map(Entry::Item);
        }
        Some(match connection.decode_crd(object) {
            Ok(crd) => Entry::Item(Item::Crd(crd)),
            Err(fragment) => Entry::Unjudged(fragment.into()),
        })
    }

    fn apply(&self, change: Change, object: &Value, version: &mut String) {
        match change {
            Change::Added | Change::Modified => self.put(key(object), self.decode(object)),
            Change::Deleted => self.put(key(object), None),
            Change::Bookmark | Change::Error => {}
        }
        if let Some(reached) = object.text_at(&["metadata", "resourceVersion"]) {
            reached.clone_into(version);
        }
    }

    fn put(&self, key: Box<str>, entry: Option<Entry>) {
        // Most writes touch nothing that a rule reads.
        let changed = self.state.send_if_modified(|state| match entry {
            Some(entry) if state.entries.get(&key) == Some(&entry) => false,
            Some(entry) => {
                state.entries.insert(key, entry);
                true
            }
            None => state.entries.remove(&key).is_some(),
        });
        if changed {
            self.shared.announce();
        }
    }

    fn show(&self, sync: SyncState, entries: Entries) {
        let changed = self.state.send_if_modified(|state| {
            let lost_at = state.lost_at.unwrap_or_else(Instant::now);
            state.lost_at = (sync != SyncState::Synced).then_some(lost_at);
            state.entries = entries;
            std::mem::replace(&mut state.sync, sync) != state.sync
        });
        if changed {
            self.shared.announce();
        }
    }
}

fn key(object: &Value) -> Box<str> {
    let part = |key| object.text_at(&["metadata", key]).unwrap_or_default();
    format!("{}/{}", part("namespace"), part("name")).into()
}

/// From half of `longest` to all of it, so that hundreds of informers do not ask at once.
fn jittered(longest: Duration) -> Duration {
    let share = f64::from(getrandom::u32().unwrap_or_default()) / f64::from(u32::MAX);
    longest.mul_f64(0.5 + share / 2.0)
}
