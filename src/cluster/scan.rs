//! One pass over a cluster.

use std::collections::{BTreeMap, HashSet};

use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;

use super::connect::CONCURRENT_REQUESTS;
use super::{
    ApiError, Connection, NameError, Need, Scope, Target, adopt, crd_resource, resolve, resolve_all,
};
use crate::analysis::model::{
    ClusterFacts, Discovery, Fragment, Gap, Inventory, NotChecked, ObjectKey, Problem, Resource,
    Selector,
};

/// What to look at, and how closely.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scan {
    pub(crate) targets: Vec<Target>,
    pub(crate) all_namespaces: bool,
    pub(crate) selector: Option<Selector>,
    pub(crate) read_all: bool,
    pub(crate) probe: bool,
    /// Whether it is for `why`.
    pub(crate) explains: bool,
}

/// What stops a scan before it has anything to report.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ScanError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Name(#[from] NameError),
}

/// A scan under way.
pub(super) struct Scanner<'a> {
    pub(super) connection: &'a Connection,
    pub(super) scan: &'a Scan,
    pub(super) progress: &'a ProgressBar,
    pub(super) scope: Scope,
    pub(super) inventory: Inventory,
    pub(super) facts: ClusterFacts,
    pub(super) seen: HashSet<(ObjectKey, String)>,
}

impl Scan {
    pub(crate) async fn run(
        &self,
        connection: &Connection,
        progress: &ProgressBar,
    ) -> Result<Inventory, ScanError> {
        progress.set_message("reading definitions");
        let (discovery, crds) = tokio::try_join!(connection.discovery(), async {
            Ok(connection.crds(None).await)
        })?;
        let mut scanner = Scanner {
            connection,
            scan: self,
            progress,
            scope: Scope {
                namespace: (!self.all_namespaces).then(|| connection.namespace.clone()),
                named: Vec::new(),
                explains: self.explains,
            },
            inventory: Inventory::default(),
            facts: ClusterFacts {
                discovery,
                context: Some(connection.context.clone()),
                ..ClusterFacts::default()
            },
            seen: HashSet::new(),
        };
        adopt(
            &mut scanner.facts.discovery,
            crds.as_deref().unwrap_or_default(),
        );
        scanner.resolve_targets()?;
        match crds {
            Ok(crds) => scanner.inventory.crds = crds,
            Err(error) => scanner.fetch_crds_by_name(&error).await,
        }
        scanner.list_until_complete().await;
        scanner.confirm_what_is_missing().await;
        scanner.read_scales().await;
        if self.probe {
            scanner.probe().await;
        }
        if self.probe || self.explains {
            scanner.review_access().await;
        }
        Ok(Inventory {
            cluster: Some(scanner.facts),
            ..scanner.inventory
        })
    }
}

impl Scanner<'_> {
    pub(super) fn discovery(&self) -> &Discovery {
        &self.facts.discovery
    }

    pub(super) fn note(&mut self, what: impl std::fmt::Display, gap: &Gap, need: Need) {
        match need {
            Need::Essential => self.inventory.problems.push(Problem::new(&gap.reason)),
            Need::Extra => self
                .inventory
                .not_checked
                .push(NotChecked::new(what, &gap.reason)),
        }
    }

    /// A name that several custom types share means them all, since leaving one out would pass
    /// it unseen. A name that means nothing does not stop the others.
    fn resolve_targets(&mut self) -> Result<(), NameError> {
        let mut failures = Vec::new();
        for target in &self.scan.targets {
            let found = match target.name {
                Some(_) => resolve(self.discovery(), &target.type_name).map(|one| vec![one]),
                None => resolve_all(self.discovery(), &target.type_name),
            };
            match found {
                Ok(found) => {
                    let built_in = found.first().is_some_and(|first| first.kind.is_built_in());
                    let meant = found
                        .into_iter()
                        .take(if built_in { 1 } else { usize::MAX });
                    let named: Vec<_> = meant
                        .map(|resource| (resource.clone(), target.name.clone()))
                        .collect();
                    self.scope.named.extend(named);
                }
                Err(error) => failures.push(error),
            }
        }
        if self.scope.named.is_empty() && !failures.is_empty() {
            return Err(failures.swap_remove(0));
        }
        self.inventory
            .problems
            .extend(failures.into_iter().map(Problem::new));
        self.facts.focus = self.scope.focus(self.scan.selector.is_some());
        Ok(())
    }

    /// An account that may not list CRDs may still get those that it needs.
    async fn fetch_crds_by_name(&mut self, error: &ApiError) {
        let mut wanted: BTreeMap<String, Vec<Resource>> = BTreeMap::new();
        for resource in self
            .discovery()
            .resources
            .iter()
            .filter(|resource| resource.has_scale && !resource.kind.is_built_in())
        {
            wanted
                .entry(resource.name())
                .or_default()
                .push(resource.clone());
        }
        let gap = error.gap("list", &crd_resource().name(), None);
        let (connection, denied) = (self.connection, gap.denied);
        let fetch = |(name, versions): (String, _)| async move {
            let crds = if denied {
                connection.crds(Some(name.clone())).await.ok()
            } else {
                None
            };
            (name, versions, crds)
        };
        let fetched: Vec<_> = stream::iter(wanted)
            .map(fetch)
            .buffered(CONCURRENT_REQUESTS)
            .collect()
            .await;
        let mut matters = self.scope.named.is_empty() && fetched.is_empty();
        for (name, versions, crds) in fetched {
            let Some(crds) = crds else {
                matters |= self.scope.names_consumers()
                    || versions
                        .iter()
                        .any(|resource| self.scope.takes(&resource.kind));
                self.inventory
                    .fragments
                    .extend(versions.into_iter().map(|resource| Fragment {
                        crd: Some(name.clone()),
                        version: Some(resource.version),
                        reason: gap.reason.clone(),
                        at: None,
                    }));
                continue;
            };
            self.inventory.crds.extend(crds);
        }
        self.note(
            "CRDs that do not scale",
            &gap,
            if matters {
                Need::Essential
            } else {
                Need::Extra
            },
        );
    }
}
