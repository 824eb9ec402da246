//! The feeds that the rules need just now, put together into an inventory.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::watch;

use super::feed::{Feed, Sight, Wiring};
use super::pulse::{self, Moment, Pulse};
use crate::analysis::model::{Catalog, ClusterFacts, Crd, Gap, Inventory, Listing};
use crate::cluster::{Connection, Need, Scope, adopt, crd_resource, listings};

/// How long a feed is kept after it was last needed. Each new object makes the pods of its
/// namespace matter until it has a status, and they should not be listed anew each time.
const LINGER: Duration = Duration::from_secs(300);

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

pub(super) struct Mirror {
    wiring: Wiring,
    scope: Scope,
    pulse: watch::Receiver<Pulse>,
    crds: Feed,
    /// Each with the time at which it was last needed.
    feeds: HashMap<Listing, (Feed, Instant)>,
    /// The types that are or were defined by a CRD, for as long as discovery has them.
    custom: BTreeSet<String>,
}

impl Mirror {
    /// Call it within the runtime that is to run the feeds.
    pub(super) fn start(
        connection: Connection,
        namespace: Option<String>,
        renew: Duration,
    ) -> Self {
        let wiring = Wiring {
            connection,
            runtime: Handle::current(),
            renew,
            news: Arc::default(),
        };
        let crds = Listing {
            resource: crd_resource(),
            namespace: None,
            name: None,
        };
        Self {
            scope: Scope {
                namespace,
                ..Scope::default()
            },
            pulse: pulse::start(&wiring),
            crds: Feed::start(&wiring, crds, None, None),
            feeds: HashMap::new(),
            custom: BTreeSet::new(),
            wiring,
        }
    }

    /// Whether anything has happened since this was last asked.
    pub(super) fn take_news(&self) -> bool {
        self.wiring.news.swap(false, Ordering::SeqCst)
    }

    pub(super) fn gather(&mut self) -> Gathered {
        let mut inventory = Inventory::default();
        let pulse = self.pulse.borrow().clone();
        let (reason, loading) = match (pulse, self.crds.pour_into(&mut inventory).0) {
            (Pulse::Answered(catalog, answered), Sight::Live) => {
                let catalog = self.reconciled(&catalog, &inventory);
                return self.complete(inventory, catalog, answered);
            }
            (Pulse::Failed(reason), _) | (_, Sight::Lost(Gap { reason, .. })) => (reason, false),
            _ => ("the definitions are still being read".to_owned(), true),
        };
        Gathered {
            view: Err(reason),
            loading,
        }
    }

    /// Discovery is some seconds old, and the CRDs are current.
    fn reconciled(&mut self, discovered: &Catalog, inventory: &Inventory) -> Catalog {
        let unjudged = (inventory.fragments.iter()).filter_map(|fragment| fragment.crd.clone());
        let judged = inventory.crds.iter().map(|crd| crd.meta.name.clone());
        let defined: BTreeSet<String> = judged.chain(unjudged).collect();
        let mut catalog = discovered.clone();
        let mut deleted = BTreeSet::new();
        catalog.resources.retain(|resource| {
            let name = resource.name();
            let stays = defined.contains(&name) || !self.custom.contains(&name);
            deleted.extend((!stays).then_some(name));
            stays
        });
        self.custom = defined.into_iter().chain(deleted).collect();
        adopt(&mut catalog, &inventory.crds);
        catalog
    }

    /// Follows the plan, which grows with what each feed brings, as it does in a scan.
    fn complete(
        &mut self,
        mut inventory: Inventory,
        catalog: Catalog,
        answered: Moment,
    ) -> Gathered {
        let crds: HashMap<String, Arc<Crd>> = (inventory.crds.iter())
            .map(|crd| (crd.meta.name.clone(), crd.clone()))
            .collect();
        let mut poured = BTreeMap::new();
        let plan = loop {
            inventory.respell_targets();
            let plan = listings(&inventory, &catalog, &self.scope);
            let before = poured.len();
            for listing in plan.keys() {
                if !poured.contains_key(listing) {
                    let feed = self.feed(listing, crds.get(&listing.resource.name()));
                    poured.insert(listing.clone(), feed.pour_into(&mut inventory));
                }
            }
            if poured.len() == before {
                break plan;
            }
        };
        self.feeds.retain(|listing, (_, needed)| {
            poured.contains_key(listing)
                || needed.elapsed() < LINGER && catalog.resources.contains(&listing.resource)
        });

        let loading = poured.values().any(|(sight, _)| *sight == Sight::Loading);
        let lost_at = poured.values().filter_map(|(_, lost_at)| *lost_at).max();
        let mut sources = vec![Source {
            resource: crd_resource().name(),
            need: Need::Essential,
            gap: None,
        }];
        let mut coverage = Vec::new();
        for (listing, (sight, _)) in poured {
            let resource = listing.resource.name();
            let gap = gap(sight, &resource);
            sources.push(Source {
                resource,
                need: plan.get(&listing).copied().unwrap_or(Need::Extra),
                gap: gap.clone(),
            });
            coverage.push((listing, gap.map_or(Ok(()), Err)));
        }
        inventory.cluster = Some(ClusterFacts {
            catalog,
            coverage,
            ..ClusterFacts::default()
        });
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
    fn feed(&mut self, listing: &Listing, crd: Option<&Arc<Crd>>) -> &Feed {
        let start =
            |old: Option<&Feed>| Feed::start(&self.wiring, listing.clone(), crd.cloned(), old);
        let entry = self.feeds.entry(listing.clone());
        let (feed, needed) = entry.or_insert_with(|| (start(None), Instant::now()));
        let is_current = match (&feed.crd, crd) {
            (Some(old), Some(new)) => Arc::ptr_eq(old, new) || old == new,
            (old, new) => old.is_none() && new.is_none(),
        };
        if is_current {
            feed.crd = crd.cloned();
        } else {
            *feed = start(Some(feed));
        }
        *needed = Instant::now();
        feed
    }
}

fn gap(sight: Sight, resource: &str) -> Option<Gap> {
    match sight {
        Sight::Live => None,
        Sight::Lost(gap) => Some(gap),
        Sight::Loading => Some(Gap {
            reason: format!("{resource} are still being listed"),
            denied: false,
        }),
    }
}
