//! Dry-run writes through `/scale`. Nothing is ever stored.

use std::collections::{BTreeSet, HashMap};

use futures_util::{StreamExt, stream};

use super::connect::CONCURRENT_REQUESTS;
use super::scanner::Scanner;
use super::{Connection, ScaleClient};
use crate::analysis::crd::Definition;
use crate::analysis::model::{
    Attempt, Bounds, NotChecked, ObjectKey, Probe, Resource, ScaleRead, WriteOutcome,
};

/// The counts to try on one object.
struct Trial {
    resource: Resource,
    object: ObjectKey,
    neighbours: Vec<i64>,
    lower: Vec<i64>,
    bounds: BTreeSet<i64>,
}

impl Connection {
    async fn try_counts(&self, trial: &Trial) -> Probe {
        let attempt = async |count| Attempt {
            count,
            outcome: ScaleClient::new(self, &trial.resource, &trial.object)
                .probe(count)
                .await,
        };
        let until_one_passes = async |counts: &[i64]| {
            let mut attempts = Vec::new();
            for &count in counts {
                attempts.push(attempt(count).await);
                if !matches!(
                    attempts.last(),
                    Some(Attempt {
                        outcome: WriteOutcome::Refused(_),
                        ..
                    })
                ) {
                    break;
                }
            }
            attempts
        };
        let mut probe = Probe {
            neighbours: until_one_passes(&trial.neighbours).await,
            ..Probe::default()
        };
        // A rule on the step, such as one for odd counts, refuses the first neighbour on either side.
        if probe
            .neighbours
            .first()
            .is_some_and(|first| first.outcome == WriteOutcome::Kept)
        {
            probe.lower = until_one_passes(&trial.lower).await;
        }
        for &count in &trial.bounds {
            if probe.not_checked().is_none() {
                probe.bounds.push(attempt(count).await);
            }
        }
        probe
    }
}

impl Scanner<'_> {
    fn trials(&self) -> Vec<Trial> {
        let definitions: HashMap<_, _> = self
            .inventory
            .crds
            .iter()
            .map(|crd| (&crd.kind, Definition::new(crd, &[])))
            .collect();
        let mut limits: HashMap<ObjectKey, Vec<i64>> = HashMap::new();
        for autoscaler in &self.inventory.autoscalers {
            let ends = autoscaler
                .lowest()
                .into_iter()
                .chain(&autoscaler.maximum)
                .map(|end| end.value);
            limits
                .entry(autoscaler.target_key())
                .or_default()
                .extend(ends);
        }
        let unbounded = Bounds::default();
        let trials = self
            .chosen()
            .into_iter()
            .filter(|(_, object)| !object.meta.deleting)
            .filter_map(|(resource, object)| {
                let subresource = definitions
                    .get(&resource.kind)
                    .and_then(|definition| definition.version(&resource.version));
                // An aggregated server is not bound to honour a dry run.
                if subresource.is_none() && !resource.kind.is_built_in() {
                    return None;
                }
                let schema = subresource
                    .and_then(|subresource| subresource.bounds())
                    .unwrap_or(&unbounded);
                let object = object.meta.key();
                let current = match self
                    .facts
                    .reads
                    .get(&(object.clone(), resource.version.clone()))?
                {
                    ScaleRead::Answered(scale) => scale.desired,
                    ScaleRead::Failed(_) => 0,
                    ScaleRead::NotChecked(_) => return None,
                };
                let ends = limits.get(&object).into_iter().flatten().copied();
                let bounds = ends
                    .filter(|&end| end != current && schema.allows(end))
                    .collect();
                let is_asked = self.inventory.asked.as_ref() == Some(&object);
                let lower = [1, 2].map(|step| current.saturating_sub(step)).into_iter();
                Some(Trial {
                    neighbours: schema.neighbours_of(current),
                    lower: lower
                        .filter(|&count| is_asked && count > 0 && schema.allows(count))
                        .collect(),
                    bounds,
                    resource,
                    object,
                })
            });
        trials.collect()
    }

    pub(super) async fn probe(&mut self) {
        let (connection, trials) = (self.connection, self.trials());
        let total = trials.len();
        let mut answers = stream::iter(trials)
            .map(async |trial| (connection.try_counts(&trial).await, trial))
            .buffered(CONCURRENT_REQUESTS);
        while let Some((probe, trial)) = answers.next().await {
            self.progress.status(&format!(
                "tried dry runs on {} of {total} objects",
                self.facts.probes.len()
            ));
            if let Some(reason) = probe.not_checked() {
                self.inventory.not_checked.push(NotChecked::new(
                    format!("dry-run writes to {}", trial.resource.name()),
                    reason,
                ));
            }
            self.facts
                .probes
                .insert((trial.object, trial.resource.version), probe);
        }
    }
}
