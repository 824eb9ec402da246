//! One pass over a cluster.

use std::collections::{BTreeMap, HashSet};

use futures_util::{StreamExt, stream};
use jiff::Timestamp;

use super::connect::CONCURRENT_REQUESTS;
use super::list::Crds;
use super::names::resolve_all;
use super::scanner::{Scan, Scanner};
use super::{ApiError, Connection, NameError, Need, Progress, Scope, adopt, crd_resource, resolve};
use crate::analysis::model::{ClusterFacts, Fragment, Inventory, Problem, Resource};

/// What stops a scan before it has anything to report.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ScanError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Name(#[from] NameError),
}

impl Scan {
    pub(crate) async fn run(
        &self,
        connection: &Connection,
        progress: &dyn Progress,
    ) -> Result<Inventory, ScanError> {
        Ok(self.run_named(connection, progress).await?.0)
    }

    /// For a scan of one named object. It also gives the type that its name was taken for.
    pub(crate) async fn run_on_one(
        &self,
        connection: &Connection,
        progress: &dyn Progress,
    ) -> Result<(Inventory, Resource), ScanError> {
        let (inventory, scope) = self.run_named(connection, progress).await?;
        let (resource, _) = scope.named.into_iter().next().ok_or(NameError::Missing)?;
        Ok((inventory, resource))
    }

    async fn run_named(
        &self,
        connection: &Connection,
        progress: &dyn Progress,
    ) -> Result<(Inventory, Scope), ScanError> {
        progress.status("reading definitions");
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
                for_consumers: self.for_consumers,
            },
            inventory: Inventory::default(),
            facts: ClusterFacts {
                discovery,
                ..ClusterFacts::default()
            },
            seen: HashSet::new(),
        };
        adopt(
            &mut scanner.facts.discovery,
            crds.as_ref().map_or(&[], |crds| &crds.judged),
        );
        scanner.resolve_targets()?;
        match crds {
            Ok(crds) => scanner.take(crds),
            Err(error) => scanner.fetch_crds_by_name(&error).await,
        }
        scanner.list_until_complete().await;
        scanner.confirm_what_is_missing().await;
        scanner.read_scales().await;
        if self.probe {
            scanner.probe().await;
            scanner.review_access().await;
        }
        let cluster = Some(ClusterFacts {
            time: Some(Timestamp::now()),
            ..scanner.facts
        });
        Ok((
            Inventory {
                cluster,
                ..scanner.inventory
            },
            scanner.scope,
        ))
    }
}

impl Scanner<'_> {
    /// A name that several custom types share means them all, since leaving one out would pass
    /// it unseen. A name that means nothing does not stop the others.
    fn resolve_targets(&mut self) -> Result<(), NameError> {
        let mut failures = Vec::new();
        for target in &self.scan.targets {
            let found = match target.name {
                Some(_) => {
                    resolve(self.discovery(), &target.type_name, self.progress).map(|one| vec![one])
                }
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
                Err(error) => {
                    let first = self.scan.targets.first().filter(|first| {
                        first.name.is_none()
                            && target.name.is_none()
                            && !self.scope.named.is_empty()
                    });
                    failures.push(match first {
                        Some(first) => error.or_object_of(&first.type_name),
                        None => error,
                    });
                }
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

    fn take(&mut self, crds: Crds) {
        self.inventory.crds.extend(crds.judged);
        for fragment in crds.unjudged {
            let mut types = self
                .discovery()
                .resources
                .iter()
                .filter(|it| Some(it.name()) == fragment.crd);
            if let Some(resource) = types.find(|it| it.has_scale && self.scope.takes(&it.kind)) {
                let problem = Problem::new(format!(
                    "cannot judge {}: {}",
                    resource.name(),
                    fragment.reason
                ));
                self.inventory.problems.push(problem);
            }
            self.inventory.fragments.push(fragment);
        }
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
            self.take(crds);
        }
        self.note(
            "CRDs that do not scale",
            &gap,
            if matters && !self.scan.for_consumers {
                Need::Essential
            } else {
                Need::Extra
            },
        );
    }
}
