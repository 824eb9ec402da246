//! What can be known of a type before anything is written to it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::request::{Chosen, DryRun, Request, ScaleError};
use crate::analysis::crd::PathState;
use crate::analysis::decode::WantedFields;
use crate::analysis::lookup::definitions;
use crate::analysis::model::{
    Autoscaler, Bounds, Crd, Discovery, Extent, FieldPath, Gap, Inventory, Item, Listing, Resource,
    ScalePath, Severity, WriteOutcome,
};
use crate::analysis::report::Settings;
use crate::analysis::{consumers, context, report};
use crate::cluster::Connection;
use crate::output::terminal;

/// Where a type keeps its counts, as far as that could be read.
#[derive(Clone, Debug, Default)]
pub(super) struct CountPaths {
    pub(super) spec: Option<FieldPath>,
    pub(super) status: Option<FieldPath>,
    /// Why the current count never moves, if it does not.
    pub(super) status_fault: Option<String>,
}

/// A type in one version, and the namespace whose objects were read for it.
type Place = (Resource, Option<String>);

pub(super) struct Preflight<'a> {
    connection: &'a Connection,
    discovery: &'a Discovery,
    /// `Err` holds what is wrong with the spec path.
    types: HashMap<Place, Result<CountPaths, String>>,
    autoscalers: HashMap<String, Vec<Arc<Autoscaler>>>,
    crds: Vec<Arc<Crd>>,
    said: BTreeSet<String>,
}

impl<'a> Preflight<'a> {
    pub(super) fn new(connection: &'a Connection, discovery: &'a Discovery) -> Self {
        Self {
            connection,
            discovery,
            types: HashMap::new(),
            autoscalers: HashMap::new(),
            crds: Vec::new(),
            said: BTreeSet::new(),
        }
    }

    fn warn_once(&mut self, warning: String) {
        if self.said.insert(warning.clone()) {
            terminal::warn(warning);
        }
    }

    pub(super) async fn check(
        &mut self,
        chosen: &Chosen,
        request: &Request,
    ) -> Result<CountPaths, ScaleError> {
        let resource = &chosen.resource;
        if resource.kind.is_scalable_workload() {
            return Ok(CountPaths {
                spec: Some(ScalePath::Spec.usual_path()),
                status: Some(ScalePath::Status.usual_path()),
                status_fault: None,
            });
        }
        if !resource.has_scale {
            let version = resource.version.clone();
            return Err(ScaleError::NoSubresource(resource.name(), version));
        }
        let place = (resource.clone(), chosen.key.namespace.clone());
        let paths = match self.types.get(&place) {
            Some(paths) => paths.clone(),
            None => self.judge_type(chosen).await,
        };
        self.types.insert(place, paths.clone());
        let paths = paths.map_err(ScaleError::BrokenPath)?;
        if paths.spec.is_none() && request.dry_run != DryRun::Client {
            self.probe(chosen, request.replicas).await?;
        }
        Ok(paths)
    }

    async fn judge_type(&mut self, chosen: &Chosen) -> Result<CountPaths, String> {
        let resource = &chosen.resource;
        let (name, version) = (resource.name(), &resource.version);
        let found = self.connection.crds(Some(name.clone()), false).await;
        let crd = match found.map(|mut found| found.judged.pop()) {
            Ok(Some(crd)) => crd,
            // An aggregated API has no CRD, and no paths to get wrong.
            Ok(None) => return Ok(CountPaths::default()),
            Err(error) => {
                let gap = error.gap("get", "customresourcedefinitions", None).reason;
                self.warn_once(format!(
                    "could not verify which field of {name} takes the count ({gap}); a dry run \
                     shows only whether it is kept"
                ));
                return Ok(CountPaths::default());
            }
        };
        let mut inventory = Inventory::from_iter(self.objects_of_type(chosen, &crd).await);
        self.crds.push(crd.clone());
        inventory.extend([Item::Crd(crd)]);
        let (definitions, settings) = (definitions(&inventory), Settings::default());
        let Some(subresource) = definitions.first().and_then(|it| it.version(version)) else {
            return Ok(CountPaths::default());
        };
        let cx = context::Context::new(&inventory, &definitions, &settings.expected);
        // An ignore annotation sets a finding aside. It does not make a write reach its field.
        let draft = report::judge_in(&cx);
        let findings = draft.findings();
        let fault = |scale_path: ScalePath| {
            let serious = findings.iter().filter(|it| it.severity > Severity::Note);
            let mut own = serious.filter(|finding| finding.version.as_ref() == Some(version));
            own.find(|finding| finding.is_about(scale_path))
        };
        let cause = |scale_path| {
            let finding = fault(scale_path)?;
            let (message, help, rule) = (&finding.message, &finding.help, &finding.rule);
            Some(format!("in {name}, {message}; {help} [{rule}]"))
        };
        if let Some(cause) = cause(ScalePath::Spec) {
            return Err(cause);
        }
        // A type may well be meant for scaling by hand only.
        let selector =
            cause(ScalePath::Selector).filter(|_| subresource.path(ScalePath::Selector).is_some());
        for warning in cause(ScalePath::Status).into_iter().chain(selector) {
            self.warn_once(warning);
        }
        Ok(CountPaths {
            spec: subresource.path(ScalePath::Spec).cloned(),
            status: subresource.path(ScalePath::Status).cloned(),
            status_fault: fault(ScalePath::Status).map(|finding| finding.message.clone()),
        })
    }

    /// Where the schema is silent, only objects can show a misspelt path.
    async fn objects_of_type(&self, chosen: &Chosen, crd: &Arc<Crd>) -> Vec<Item> {
        let is_undeclared = |it| PathState::of(crd, it, ScalePath::Spec) == PathState::Undeclared;
        if !crd.versions.iter().any(is_undeclared) {
            return Vec::new();
        }
        let (connection, resource) = (self.connection, &chosen.resource);
        let fields = WantedFields::of(std::slice::from_ref(crd));
        let listing = Listing::within(resource.clone(), chosen.key.namespace.as_deref());
        match connection.items(&listing, &[], &fields).await {
            Ok(items) => items,
            Err(_) => Vec::from_iter(connection.decode(&chosen.object, resource, &fields)),
        }
    }

    /// With no CRD to read, a dry run shows a write that would be dropped. It needs a count
    /// above zero, since a dropped write reads back as 0.
    async fn probe(&mut self, chosen: &Chosen, replicas: i64) -> Result<(), ScaleError> {
        let counts = if replicas > 0 {
            vec![replicas]
        } else {
            Bounds::default().neighbours_of(0)
        };
        for count in counts {
            match chosen.scale_client(self.connection).probe(count).await {
                WriteOutcome::Dropped(0) => {
                    let cause = format!(
                        "a dry run to {count} was accepted and dropped, so specReplicasPath of {} \
                         reaches no field",
                        chosen.resource.name()
                    );
                    return Err(ScaleError::BrokenPath(cause));
                }
                WriteOutcome::Kept | WriteOutcome::Dropped(_) => return Ok(()),
                WriteOutcome::Refused(_) | WriteOutcome::NotChecked(_) => {}
            }
        }
        if replicas == 0 {
            self.warn_once(format!(
                "{chosen}: could not verify that a count of 0 is kept, as no dry run above 0 went \
                 through"
            ));
        }
        Ok(())
    }

    pub(super) async fn warn_of_autoscalers(&mut self, chosen: &Chosen, replicas: i64) {
        let Some(namespace) = &chosen.key.namespace else {
            return;
        };
        if !self.autoscalers.contains_key(namespace) {
            let found = self.list_autoscalers(namespace).await;
            self.autoscalers.insert(namespace.clone(), found);
        }
        let all = self
            .autoscalers
            .get(namespace)
            .map_or(&[][..], Vec::as_slice);
        let own = all.iter().filter(|autoscaler| {
            autoscaler.target_key() == chosen.key
                && (autoscaler.pause()).is_none_or(|pause| pause.extent != Extent::Whole)
                && !all.iter().any(|other| other.works_through(autoscaler))
        });
        for autoscaler in own {
            let name = &autoscaler.meta;
            let low = autoscaler.lowest().map_or(0, |bound| bound.value);
            let high = autoscaler.maximum.as_ref().map_or(i64::MAX, |it| it.value);
            terminal::warn(if replicas == 0 && low > 0 && autoscaler.idles_at_zero() {
                format!("{name} stays idle while {chosen} is at 0")
            } else if (low..=high).contains(&replicas) {
                format!(
                    "the autoscaler {name} drives {chosen}, and will undo this change when its \
                     metrics call for another count"
                )
            } else {
                format!(
                    "the autoscaler {name} keeps {chosen} between {low} and {high}, and will undo \
                     this change"
                )
            });
        }
    }

    async fn list_autoscalers(&mut self, namespace: &str) -> Vec<Arc<Autoscaler>> {
        let mut inventory: Inventory = self.crds.iter().cloned().map(Item::Crd).collect();
        let (discovery, fields) = (self.discovery, WantedFields::of(&[]));
        let kinds = consumers::horizontal_kinds;
        let mut gaps = Vec::from_iter(kinds().filter_map(|kind| discovery.gap(&kind)));
        for resource in kinds().filter_map(|kind| discovery.preferred(&kind)) {
            let listing = Listing::within(resource.clone(), Some(namespace));
            match self.connection.items(&listing, &[], &fields).await {
                Ok(items) => inventory.extend(items),
                Err(error) => gaps.push(error.gap("list", &resource.name(), Some(namespace))),
            }
        }
        for Gap { reason, .. } in gaps {
            self.warn_once(format!(
                "could not check whether an autoscaler will undo this ({reason})"
            ));
        }
        inventory.autoscalers
    }
}
