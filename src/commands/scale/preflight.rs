//! What can be known of a type before anything is written to it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use report::Settings;

use super::request::{Chosen, DryRun, Request, ScaleError};
use crate::analysis::crd::PathState;
use crate::analysis::decode::WantedFields;
use crate::analysis::lookup::definitions;
use crate::analysis::model::{
    Autoscaler, Bound, Bounds, Crd, Discovery, Extent, FieldPath, Inventory, Item, Listing,
    Resource, ScalePath, Severity, WriteOutcome,
};
use crate::analysis::{consumers, context, report};
use crate::cluster::Connection;
use crate::output::terminal;

/// Where a type keeps its counts, as far as that could be read.
#[derive(Clone, Debug, Default)]
pub(super) struct Known {
    pub(super) spec: Option<FieldPath>,
    pub(super) status: Option<FieldPath>,
    /// Why the current count never moves, if it does not.
    pub(super) dead_status: Option<String>,
}

/// A type in one version, and the namespace whose objects bore witness.
type Place = (Resource, Option<String>);

pub(super) struct Preflight<'a> {
    connection: &'a Connection,
    discovery: &'a Discovery,
    /// `Err` holds what is wrong with the spec path.
    types: HashMap<Place, Result<Known, String>>,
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
    ) -> Result<Known, ScaleError> {
        let resource = &chosen.resource;
        if resource.kind.is_scalable_workload() {
            return Ok(Known {
                spec: Some(ScalePath::Spec.usual_path()),
                status: Some(ScalePath::Status.usual_path()),
                dead_status: None,
            });
        }
        if !resource.has_scale {
            return Err(ScaleError::NoSubresource(
                resource.name(),
                resource.version.clone(),
            ));
        }
        let place = (resource.clone(), chosen.key.namespace.clone());
        let known = match self.types.get(&place) {
            Some(known) => known.clone(),
            None => self.judge_type(chosen).await,
        };
        self.types.insert(place, known.clone());
        let known = known.map_err(ScaleError::BrokenPath)?;
        if known.spec.is_none() && request.dry_run != DryRun::Client {
            self.try_blind(chosen, request.replicas).await?;
        }
        Ok(known)
    }

    async fn judge_type(&mut self, chosen: &Chosen) -> Result<Known, String> {
        let resource = &chosen.resource;
        let crd = match self
            .connection
            .crds(Some(resource.name()), false)
            .await
            .map(|mut found| found.judged.pop())
        {
            Ok(Some(crd)) => crd,
            // An aggregated API has no CRD, and no paths to get wrong.
            Ok(None) => return Ok(Known::default()),
            Err(error) => {
                let gap = error.gap("get", "customresourcedefinitions", None).reason;
                self.warn_once(format!(
                    "could not verify which field of {} takes the count ({gap}); a dry run shows \
                     only whether it is kept",
                    resource.name()
                ));
                return Ok(Known::default());
            }
        };
        let mut inventory = Inventory::from_iter(self.witnesses(chosen, &crd).await);
        self.crds.push(crd.clone());
        inventory.extend([Item::Crd(crd)]);
        let (definitions, settings) = (definitions(&inventory), Settings::default());
        let Some(subresource) = definitions
            .first()
            .and_then(|definition| definition.version(&resource.version))
        else {
            return Ok(Known::default());
        };
        let cx = context::Context::new(&inventory, &definitions, &settings.expected);
        // An ignore annotation sets a finding aside. It does not make a write reach its field.
        let draft = report::judge_in(&cx);
        let findings = draft.findings();
        let fault = |scale_path: ScalePath| {
            let mut found = findings.iter().filter(|finding| {
                finding.severity > Severity::Note
                    && finding.version.as_ref() == Some(&resource.version)
            });
            found.find(|finding| finding.is_about(scale_path))
        };
        let cause = |scale_path| {
            fault(scale_path).map(|finding| {
                format!(
                    "in {}, {}; {} [{}]",
                    resource.name(),
                    finding.message,
                    finding.help,
                    finding.rule
                )
            })
        };
        if let Some(cause) = cause(ScalePath::Spec) {
            return Err(cause);
        }
        // A type may well be meant for scaling by hand only.
        let selector =
            cause(ScalePath::Selector).filter(|_| subresource.path(ScalePath::Selector).is_some());
        cause(ScalePath::Status)
            .into_iter()
            .chain(selector)
            .for_each(|warning| self.warn_once(warning));
        Ok(Known {
            spec: subresource.path(ScalePath::Spec).cloned(),
            status: subresource.path(ScalePath::Status).cloned(),
            dead_status: fault(ScalePath::Status).map(|finding| finding.message.clone()),
        })
    }

    /// Where the schema is silent, only objects can show a misspelt path.
    async fn witnesses(&self, chosen: &Chosen, crd: &Arc<Crd>) -> Vec<Item> {
        if crd
            .versions
            .iter()
            .all(|version| PathState::of(crd, version, ScalePath::Spec) != PathState::Undeclared)
        {
            return Vec::new();
        }
        let fields = WantedFields::of(std::slice::from_ref(crd));
        let listing = Listing {
            resource: chosen.resource.clone(),
            namespace: chosen.key.namespace.clone(),
            name: None,
            filter: None,
        };
        let listed = self.connection.items(&listing, &[], &fields).await;
        listed.unwrap_or_else(|_| {
            Vec::from_iter(
                self.connection
                    .decode(&chosen.object, &chosen.resource, &fields),
            )
        })
    }

    /// With no CRD to read, a dry run shows a write that would be dropped. It needs a count
    /// above zero, since a dropped write reads back as 0.
    async fn try_blind(&mut self, chosen: &Chosen, replicas: i64) -> Result<(), ScaleError> {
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
            .map(Vec::as_slice)
            .unwrap_or_default();
        let own = all.iter().filter(|autoscaler| {
            autoscaler.target_key() == chosen.key
                && autoscaler
                    .pause()
                    .is_none_or(|pause| pause.extent != Extent::Whole)
                && !all.iter().any(|other| other.works_through(autoscaler))
        });
        for autoscaler in own {
            let (name, end) = (&autoscaler.meta, |end: Option<&Bound>| {
                end.map(|end| end.value)
            });
            let (low, high) = (
                end(autoscaler.lowest()).unwrap_or(0),
                end(autoscaler.maximum.as_ref()).unwrap_or(i64::MAX),
            );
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
        let fields = WantedFields::of(&[]);

        let discovery = self.discovery;
        for gap in consumers::horizontal_kinds().filter_map(|kind| discovery.gap(&kind)) {
            self.warn_once(format!(
                "could not check whether an autoscaler will undo this ({})",
                gap.reason
            ));
        }
        for resource in consumers::horizontal_kinds().filter_map(|kind| discovery.preferred(&kind))
        {
            let listing = Listing {
                resource: resource.clone(),
                namespace: Some(namespace.to_owned()),
                name: None,
                filter: None,
            };
            match self.connection.items(&listing, &[], &fields).await {
                Ok(items) => inventory.extend(items),
                Err(error) => {
                    let gap = error.gap("list", &resource.name(), Some(namespace)).reason;
                    self.warn_once(format!(
                        "could not check whether an autoscaler will undo this ({gap})"
                    ));
                }
            }
        }

        inventory.autoscalers
    }
}
