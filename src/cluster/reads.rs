//! Real reads of `/scale`. Every object is judged from its list; these confirm the judgement.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::{StreamExt, stream};

use super::connect::CONCURRENT_REQUESTS;
use super::scanner::Scanner;
use super::{Connection, Need, Plan, Progress, Purpose, ScaleClient};
use crate::analysis::model::{
    ClusterFacts, GroupKind, Inventory, Object, ObjectKey, Resource, ScaleRead,
};

/// How many objects of each version are read beside those that an autoscaler targets.
const SAMPLE: usize = 5;

/// How many of those that an autoscaler targets are read, so that requests do not grow with them.
const AUTOSCALED_SAMPLE: usize = 50;

impl Scanner<'_> {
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
        let used = autoscaled(&self.inventory, &self.facts);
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

    pub(super) fn unasked_scales(&self, plan: &Plan) -> Vec<(Resource, ObjectKey)> {
        let mut wanted = match self.scope.purpose {
            Purpose::Answer => Vec::from_iter(plan.scales.iter().filter_map(|key| {
                Some((self.discovery().preferred(&key.kind)?.clone(), key.clone()))
            })),
            _ => Vec::from_iter(
                self.chosen()
                    .into_iter()
                    .map(|(resource, object)| (resource, object.meta.key())),
            ),
        };
        wanted.retain(|(resource, key)| {
            !self
                .asked_scales
                .contains(&(key.clone(), resource.version.clone()))
        });
        wanted
    }

    /// True if some read may show what no object does, so that more may be wanted now.
    pub(super) fn take_scales(&mut self, reads: Vec<Reply>) -> bool {
        let (mut gone, mut troubled) = (HashSet::new(), HashSet::new());
        let is_for_one = self.scope.purpose == Purpose::Answer;
        let defined =
            HashSet::<GroupKind>::from_iter(self.inventory.crds.iter().map(|crd| crd.kind.clone()));
        let is_news = is_for_one
            || reads
                .iter()
                .any(|(resource, ..)| !defined.contains(&resource.kind));
        for (resource, key, read) in reads {
            if let Some(ScaleRead::NotChecked(gap)) = &read
                && troubled.insert(key.kind.clone())
            {
                let need = if is_for_one {
                    Need::Extra
                } else {
                    Need::Essential
                };
                self.note(format!("{}/scale", resource.name()), gap, need);
            }
            self.asked_scales
                .insert((key.clone(), resource.version.clone()));
            match read {
                Some(read) => drop(self.facts.reads.insert((key, resource.version), read)),
                None if !is_for_one => drop(gone.insert(key)),
                None => {}
            }
        }
        let objects = self.inventory.objects.iter_mut();
        for object in objects.filter(|object| !gone.is_empty() && gone.contains(&object.meta.key()))
        {
            Arc::make_mut(object).meta.deleting = true;
        }
        is_news
    }
}

/// The read is `None` if there is no such object.
type Reply = (Resource, ObjectKey, Option<ScaleRead>);

pub(super) async fn read_each(
    connection: &Connection,
    objects: Vec<(Resource, ObjectKey)>,
    progress: &dyn Progress,
) -> Vec<Reply> {
    let total = objects.len();
    let read = |(done, (resource, key)): (usize, (Resource, ObjectKey))| async move {
        progress.status(&format!("read /scale of {done} of {total} objects"));
        let read = ScaleClient::new(connection, &resource, &key)
            .observe()
            .await;
        (resource, key, read)
    };
    stream::iter(objects)
        .enumerate()
        .map(read)
        .buffered(CONCURRENT_REQUESTS)
        .collect()
        .await
}

/// The targets of the autoscalers that are asked about, by their own name, their HPA's or their target's.
pub(super) fn autoscaled(inventory: &Inventory, facts: &ClusterFacts) -> HashSet<ObjectKey> {
    let targets = inventory
        .autoscalers
        .iter()
        .map(|autoscaler| (autoscaler.meta.key(), autoscaler.target_key()));
    targets
        .filter(|(own, target)| facts.in_focus(own) || facts.in_focus(target))
        .map(|(_, target)| target)
        .collect()
}
