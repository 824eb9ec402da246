//! The informers that the rules need just now, put together into an inventory.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::runtime::Handle;
use tokio::sync::watch;

use super::fights::Fights;
use super::health::{self, Health, Moment};
use super::informer::{Informer, Shared, SyncState};
use super::rights::Reviews;
use crate::analysis::context::Context;
use crate::analysis::crd::Expectations;
use crate::analysis::lookup::definitions;
use crate::analysis::model::{ClusterFacts, Crd, Discovery, Gap, Inventory, Listing};
use crate::cluster::{Connection, Need, Plan, Scope, adopt, crd_resource, left_out};

/// How long an informer is kept after it was last needed. Each new object makes the pods of its
/// namespace matter until it has a status, and they should not be listed anew each time.
const LINGER: Duration = Duration::from_secs(300);

/// A plan is whole after about five rounds. In a cluster that never rests it might never be.
const MOST_ROUNDS: usize = 10;

/// How good each list is, and since when it has not been.
type Added = BTreeMap<Listing, (SyncState, Option<Instant>)>;

/// One list that the rules need.
#[derive(Clone, Debug)]
pub(super) struct Source {
    pub(super) resource: String,
    pub(super) need: Need,
    /// Why it cannot be seen.
    pub(super) gap: Option<Gap>,
}

pub(super) struct View {
    pub(super) inventory: Inventory,
    pub(super) sources: Vec<Source>,
    /// The latest time at which a source went out of sight that has not come back.
    pub(super) lost_at: Option<Instant>,
    /// When the server last showed that it is alive.
    pub(super) answered: Moment,
}

pub(super) struct Gathered {
    /// An error when not even the definitions can be seen.
    pub(super) view: Result<View, String>,
    /// Whether something is missing only because it is on its way.
    pub(super) loading: bool,
}

pub(super) struct Cache {
    shared: Shared,
    scope: Scope,
    health: watch::Receiver<Health>,
    crds: Informer,
    /// Each with the time at which it was last needed.
    informers: HashMap<Listing, (Informer, Instant)>,
    /// The types that are or were defined by a CRD, for as long as discovery has them.
    custom: BTreeSet<String>,
    /// What the last round wanted.
    plan: BTreeMap<Listing, Need>,
    fights: Fights,
    reviews: Reviews,
}

impl Cache {
    /// Call it within the runtime that is to run the informers.
    pub(super) fn start(
        connection: Connection,
        namespace: Option<String>,
        renew: Duration,
    ) -> Self {
        let shared = Shared {
            connection,
            runtime: Handle::current(),
            renew,
            news: Arc::default(),
        };
        let crds = Listing::all(crd_resource());
        Self {
            scope: Scope {
                namespace,
                is_watched: true,
                ..Scope::default()
            },
            health: health::start(&shared),
            crds: Informer::start(&shared, crds, None, None),
            informers: HashMap::new(),
            custom: BTreeSet::new(),
            plan: BTreeMap::new(),
            fights: Fights::default(),
            reviews: Reviews::default(),
            shared,
        }
    }

    /// Whether anything has happened since this was last asked.
    pub(super) fn take_news(&self) -> bool {
        self.shared.news.swap(false, Ordering::SeqCst)
    }

    pub(super) fn gather(&mut self) -> Gathered {
        let mut inventory = Inventory::default();
        let health = self.health.borrow().clone();
        let (reason, loading) = match (health, self.crds.add_to(&mut inventory).0) {
            (Health::Answered(discovery, answered), SyncState::Synced) => {
                let discovery = self.reconciled(&discovery, &inventory);
                return self.complete(inventory, discovery, answered);
            }
            (Health::Failed(reason), _) | (_, SyncState::Lost(Gap { reason, .. })) => {
                (reason, false)
            }
            _ => ("the definitions are still being read".to_owned(), true),
        };
        Gathered {
            view: Err(reason),
            loading,
        }
    }

    /// Discovery is some seconds old, and the CRDs are current.
    fn reconciled(&mut self, discovered: &Discovery, inventory: &Inventory) -> Discovery {
        let unjudged = (inventory.fragments.iter()).filter_map(|fragment| fragment.crd.clone());
        let judged = inventory.crds.iter().map(|crd| crd.meta.name.clone());
        let defined: BTreeSet<String> = judged.chain(unjudged).collect();
        let mut discovery = discovered.clone();
        let mut deleted = BTreeSet::new();
        discovery.resources.retain(|resource| {
            let name = resource.name();
            let stays = defined.contains(&name) || !self.custom.contains(&name);
            deleted.extend((!stays).then_some(name));
            stays
        });
        self.custom = defined.into_iter().chain(deleted).collect();
        adopt(&mut discovery, &inventory.crds);
        discovery
    }

    /// The inventory of one plan, with how each of its lists fares.
    fn fill(&mut self, mut inventory: Inventory, discovery: &Discovery) -> (Inventory, Added) {
        let crds = HashMap::<String, Arc<Crd>>::from_iter(
            inventory
                .crds
                .iter()
                .map(|crd| (crd.meta.name.clone(), crd.clone())),
        );
        let mut listings = Vec::from_iter(self.plan.keys().cloned());
        listings.retain(|listing| discovery.resources.contains(&listing.resource));
        let added = Added::from_iter(listings.into_iter().map(|listing| {
            let state = self
                .informer(&listing, crds.get(&listing.resource.name()))
                .add_to(&mut inventory);
            (listing, state)
        }));
        let coverage = added.iter().map(|(listing, (sync, _))| {
            (
                listing.clone(),
                gap(sync, &listing.resource.name()).map_or(Ok(()), Err),
            )
        });
        inventory.cluster = Some(ClusterFacts {
            time: Some(Timestamp::now()),
            discovery: discovery.clone(),
            coverage: coverage.collect(),
            ..ClusterFacts::default()
        });
        (inventory, added)
    }

    /// Follows the plan, which changes with what each informer brings, as it does in a scan.
    fn complete(
        &mut self,
        definitions_only: Inventory,
        discovery: Discovery,
        answered: Moment,
    ) -> Gathered {
        let mut rounds = 0;
        let (mut inventory, added) = loop {
            let (inventory, added) = self.fill(definitions_only.clone(), &discovery);
            let (definitions, expected) = (definitions(&inventory), Expectations::default());
            let cx = Context::new(&inventory, &definitions, &expected);
            self.fights.look_at(&cx, Timestamp::now());
            let plan = Plan::new(&cx, &self.scope).listings;
            rounds += 1;
            let is_settled = plan.keys().eq(added.keys()) || rounds == MOST_ROUNDS;
            self.plan = plan;
            if is_settled {
                drop(cx);
                break (inventory, added);
            }
        };
        self.informers.retain(|listing, (_, needed)| {
            added.contains_key(listing)
                || needed.elapsed() < LINGER && discovery.resources.contains(&listing.resource)
        });

        let loading = added.values().any(|(sync, _)| *sync == SyncState::Loading);
        let lost_at = added.values().filter_map(|(_, lost_at)| *lost_at).max();
        let mut sources = vec![Source {
            resource: crd_resource().name(),
            need: Need::Essential,
            gap: None,
        }];
        let unlisted = left_out(&discovery, &self.scope).into_iter();
        sources.extend(unlisted.map(|(resource, gap, need)| Source {
            resource,
            need,
            gap: Some(gap),
        }));
        sources.extend(added.iter().map(|(listing, (sync, _))| Source {
            gap: gap(sync, &listing.resource.name()),
            resource: listing.resource.name(),
            need: self.plan.get(listing).copied().unwrap_or(Need::Extra),
        }));
        let mut facts = inventory.cluster.take().unwrap_or_default();
        facts.rivals = self.fights.going_on(Timestamp::now());
        self.reviews.add_to(&self.shared, &inventory, &mut facts);
        inventory.cluster = Some(facts);
        let view = View {
            inventory,
            sources,
            lost_at,
            answered,
        };
        Gathered {
            view: Ok(view),
            loading,
        }
    }

    /// A changed CRD means a new list: it decides which fields are kept, and the server prunes and
    /// defaults stored objects by it without an event.
    fn informer(&mut self, listing: &Listing, crd: Option<&Arc<Crd>>) -> &Informer {
        let start = |old: Option<&Informer>| {
            Informer::start(&self.shared, listing.clone(), crd.cloned(), old)
        };
        let entry = self.informers.entry(listing.clone());
        let (informer, needed) = entry.or_insert_with(|| (start(None), Instant::now()));
        let is_current = match (&informer.crd, crd) {
            (Some(old), Some(new)) => Arc::ptr_eq(old, new) || old == new,
            (old, new) => old.is_none() && new.is_none(),
        };
        if is_current {
            informer.crd = crd.cloned();
        } else {
            *informer = start(Some(informer));
        }
        *needed = Instant::now();
        informer
    }
}

fn gap(sync: &SyncState, resource: &str) -> Option<Gap> {
    match sync {
        SyncState::Synced => None,
        SyncState::Lost(gap) => Some(gap.clone()),
        SyncState::Loading => Some(Gap {
            reason: format!("{resource} are still being listed"),
            denied: false,
        }),
    }
}
