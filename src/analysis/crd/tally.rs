//! How many objects of each version a cluster showed.

use std::collections::HashMap;

use crate::analysis::lookup::Lookup;
use crate::analysis::model::{ClusterFacts, GroupKind, Object, ObjectCounts, ScaleRead};

/// What a cluster showed of one version.
#[derive(Default)]
pub(crate) struct Tally<'a> {
    pub(crate) counts: ObjectCounts,
    pub(crate) gap: Option<&'a str>,
}

pub(crate) fn tally<'a>(
    cx: &Lookup<'a>,
    cluster: &'a ClusterFacts,
) -> HashMap<(&'a GroupKind, &'a str), Tally<'a>> {
    let mut tallies: HashMap<_, Tally<'_>> = HashMap::new();
    for (listing, outcome) in &cluster.coverage {
        let tally = tallies
            .entry((&listing.resource.kind, listing.resource.version.as_str()))
            .or_default();
        // Gets by name come after the list that they make up for.
        tally.gap = outcome
            .as_ref()
            .err()
            .map(|gap| gap.reason.as_str())
            .or(tally.gap.filter(|_| listing.name.is_none()));
    }
    let was_read = |object: &Object| {
        cluster
            .reads
            .contains_key(&(object.meta.key(), object.version.clone()))
    };
    for object in cx.inventory.objects.iter().filter(|object| {
        cluster.focus.is_none() || cluster.in_focus(&object.meta.key()) || was_read(object)
    }) {
        tallies
            .entry((&object.meta.kind, &object.version))
            .or_default()
            .counts
            .listed += 1;
    }
    for ((object, version), read) in &cluster.reads {
        let tally = tallies.entry((&object.kind, version)).or_default();
        match read {
            // The smallest, so that the report does not depend on the order of a hash map.
            ScaleRead::NotChecked(gap) => {
                tally.gap = Some(
                    tally
                        .gap
                        .map_or(&*gap.reason, |other| other.min(&gap.reason)),
                )
            }
            _ => tally.counts.read += 1,
        }
    }
    for ((object, version), _) in cluster
        .probes
        .iter()
        .filter(|(_, probe)| probe.not_checked().is_none())
    {
        tallies
            .entry((&object.kind, version))
            .or_default()
            .counts
            .probed += 1;
    }
    tallies
}
