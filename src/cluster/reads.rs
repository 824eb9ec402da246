//! Real reads of `/scale`. Every object is judged from its list; these confirm the judgement.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::{StreamExt, stream};

use super::connect::CONCURRENT_REQUESTS;
use super::scanner::Scanner;
use super::{Need, ScaleClient};
use crate::analysis::model::{GroupKind, Object, ObjectKey, Resource, ScaleRead};

/// How many objects of each version are read beside those that an autoscaler targets.
const SAMPLE: usize = 5;

/// How many of those that an autoscaler targets are read, so that requests do not grow with them.
const AUTOSCALED_SAMPLE: usize = 50;

impl Scanner<'_> {
    /// The autoscalers' targets that the scan is about.
    pub(super) fn autoscaled(&self) -> HashSet<ObjectKey> {
        let targets = self
            .inventory
            .autoscalers
            .iter()
            .map(|autoscaler| (autoscaler.meta.key(), autoscaler.target_key()));
        targets
            .filter(|(own, target)| self.facts.in_focus(own) || self.facts.in_focus(target))
            .map(|(_, target)| target)
            .collect()
    }

    /// The objects to read, and with `--probe` to write to, each with its type.
    pub(super) fn chosen(&self) -> Vec<(Resource, Arc<Object>)> {
        let scalable = self
            .facts
            .discovery
            .resources
            .iter()
            .filter(|resource| resource.has_scale);
        let resources: HashMap<(&GroupKind, &str), &Resource> = scalable
            .map(|resource| ((&resource.kind, &*resource.version), resource))
            .collect();
        let used = self.autoscaled();
        let defined: HashSet<&GroupKind> =
            self.inventory.crds.iter().map(|crd| &crd.kind).collect();
        let mut sampled: HashMap<(&Resource, bool), usize> = HashMap::new();
        let chosen = self.inventory.objects.iter().filter_map(|object| {
            let resource = *resources.get(&(&object.meta.kind, &*object.version))?;
            let key = object.meta.key();
            let wanted = if resource.kind.is_built_in() {
                // Their /scale is beyond doubt; only admission needs a look.
                self.scan.probe
                    && (used.contains(&key) || self.inventory.asked.as_ref() == Some(&key))
            } else {
                let is_used = used.contains(&key);
                let limit = match is_used {
                    _ if self.scan.read_all => usize::MAX,
                    // With no CRD, nothing else says what their /scale holds.
                    true if self.scan.probe || !defined.contains(&resource.kind) => usize::MAX,
                    true => AUTOSCALED_SAMPLE,
                    false => SAMPLE,
                };
                (is_used || self.facts.in_focus(&key)) && {
                    let taken = sampled.entry((resource, is_used)).or_default();
                    *taken += 1;
                    *taken <= limit
                }
            };
            wanted.then(|| (resource.clone(), object.clone()))
        });
        chosen.collect()
    }

    pub(super) async fn read_scales(&mut self) {
        let (connection, chosen) = (self.connection, self.chosen());
        let total = chosen.len();
        let read = |(resource, object): (Resource, Arc<Object>)| async move {
            let key = object.meta.key();
            (
                ScaleClient::new(connection, &resource, &key)
                    .observe()
                    .await,
                (key, resource.version),
            )
        };
        let mut answers = stream::iter(chosen).map(read).buffered(CONCURRENT_REQUESTS);
        let (mut gone, mut troubled) = (HashSet::new(), HashSet::new());
        while let Some((read, key)) = answers.next().await {
            self.progress.status(&format!(
                "read /scale of {} of {total} objects",
                self.facts.reads.len()
            ));
            if let Some(ScaleRead::NotChecked(gap)) = &read
                && troubled.insert(key.0.kind.clone())
            {
                self.note("/scale", gap, Need::Essential);
            }
            match read {
                Some(read) => drop(self.facts.reads.insert(key, read)),
                None => drop(gone.insert(key.0)),
            }
        }
        for object in self
            .inventory
            .objects
            .iter_mut()
            .filter(|object| !gone.is_empty() && gone.contains(&object.meta.key()))
        {
            Arc::make_mut(object).meta.deleting = true;
        }
    }
}
