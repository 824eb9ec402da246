//! The verdict table.

use std::collections::HashMap;

use super::Context;
use crate::analysis::consumers;
use crate::analysis::model::{
    ClusterFacts, Definition, GroupKind, Object, ObjectCounts, PerRole, Place, ScaleRead,
    ScaleSubresource, Service, TypeRow, Verdict,
};

pub(super) fn rows(cx: &Context<'_>) -> Vec<TypeRow> {
    let tallies = cx.cluster().map(|cluster| tally(cx, cluster));
    let mut rows = Vec::new();
    for definition in cx.definitions {
        let shown = cx.expected.shown.contains(&definition.crd.meta.name)
            || definition
                .served()
                .any(|subresource| subresource.version.means_to_scale() || subresource.refused);
        let needed = |subresource: &ScaleSubresource<'_>| {
            subresource.is_preferred() && is_needed(cx, definition)
        };
        for subresource in definition
            .served()
            .filter(|subresource| shown || needed(subresource))
        {
            let mut row = row_of(subresource);
            if let Some(tallies) = tallies.as_ref().filter(|_| subresource.scales()) {
                confirm(
                    &mut row,
                    tallies.get(&(&subresource.crd.kind, subresource.version.name.as_str())),
                );
            }
            rows.push(row);
        }
    }
    for fragment in &cx.inventory.fragments {
        let file = fragment.at.as_ref().map(|at| &*at.file);
        let crd = fragment.crd.as_deref().or(file).unwrap_or_default();
        rows.push(unknown_row(
            crd,
            fragment.version.as_deref().unwrap_or_default(),
            fragment.at.clone(),
            &fragment.reason,
        ));
    }
    rows
}

fn is_needed(cx: &Context<'_>, definition: &Definition<'_>) -> bool {
    let targets = cx
        .targets
        .iter()
        .map(|target| &target.type_info)
        .chain(cx.pod_owners.iter().map(|pod_owner| &pod_owner.type_info));
    let mut copies = targets.flat_map(|target| target.copies());
    let named = cx
        .cluster()
        .and_then(|cluster| cluster.focus.as_ref()?.kinds.as_ref());
    named.is_some_and(|kinds| kinds.contains(&definition.crd.kind))
        || cx.expected.is_named(&definition.crd.meta.name)
        || copies.any(|copy| std::ptr::eq(*copy, definition))
}

/// What a cluster showed of one version.
#[derive(Default)]
pub(super) struct Tally<'a> {
    pub(super) counts: ObjectCounts,
    pub(super) gap: Option<&'a str>,
}

pub(super) fn tally<'a>(
    cx: &Context<'a>,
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

fn confirm(row: &mut TypeRow, tally: Option<&Tally<'_>>) {
    row.objects = Some(tally.map(|tally| tally.counts).unwrap_or_default());
    match tally.map(|tally| tally.gap) {
        Some(Some(gap)) => row.unconfirm(gap),
        None if row.verdict != Verdict::Broken => row.unconfirm("its objects were not read"),
        _ => {}
    }
}

pub(crate) fn row_of(subresource: &ScaleSubresource<'_>) -> TypeRow {
    let version = subresource.version;
    let scale_at = version.scale.as_ref().and_then(|scale| scale.at.clone());
    TypeRow {
        verdict: subresource.verdict(),
        consumers: consumers::support_despite(&subresource.faults()),
        paths: PerRole::from_fn(|role| subresource.path(role).cloned()),
        preferred: subresource.is_preferred(),
        reason: None,
        ..unknown_row(
            &subresource.crd.meta.name,
            &version.name,
            scale_at.or(version.at.clone()),
            "",
        )
    }
}

pub(crate) fn unknown_row(crd: &str, version: &str, location: Place, reason: &str) -> TypeRow {
    TypeRow {
        crd: crd.to_owned(),
        version: version.to_owned(),
        verdict: Verdict::Unknown,
        location,
        consumers: consumers::all()
            .map(|consumer| (consumer.id.clone(), Service::Unknown))
            .collect(),
        paths: PerRole::default(),
        preferred: false,
        reason: Some(reason.to_owned()),
        objects: None,
        context: None,
        steps: Vec::new(),
    }
}
