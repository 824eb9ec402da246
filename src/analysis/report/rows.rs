//! The verdict table.

use std::collections::HashSet;

use super::draft::Draft;
use super::proofs;
use crate::analysis::autoscaler::TargetType;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::crd::{CopiesKey, Definition, ScaleSubresource, Tally, tally};
use crate::analysis::model::{
    GroupKind, Meta, PerPath, Place, Service, TEST_DATA, TypeRow, Verdict,
};

/// Adds the rows, and what a proof of one left undone.
pub(super) fn add(cx: &Context<'_>, draft: &mut Draft) {
    let tallies = cx.cluster().map(|cluster| tally(cx, cluster));

    let in_use = copies_in_use(cx);
    for definition in cx
        .definitions
        .iter()
        .filter(|it| it.crd.meta.origin.purpose().is_judged())
    {
        let name = &definition.crd.meta.name;
        let shown = cx.expected.shown.contains(name)
            || cx.expected.earlier.contains_key(name)
            || definition
                .served()
                .any(|subresource| subresource.version.means_to_scale() || subresource.refused);
        let needed = |subresource: &ScaleSubresource<'_>| {
            subresource.is_preferred() && is_needed(cx, definition, &in_use)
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
            proofs::record(cx, subresource, &mut row, draft);
            draft.types.push(row);
        }
    }
    for fragment in &cx.inventory.fragments {
        let file = fragment.at.as_ref().map(|at| &*at.file);
        let crd = fragment.crd.as_deref().or(file).unwrap_or_default();
        draft.types.push(unknown_row(
            crd,
            fragment.version.as_deref().unwrap_or_default(),
            fragment.at.clone(),
            &fragment.reason,
        ));
    }
}

/// The copies of CRDs that some consumer is held against.
fn copies_in_use<'a>(cx: &Context<'a>) -> HashSet<CopiesKey<'a>> {
    let targets = cx
        .targets
        .iter()
        .map(|target| (&target.autoscaler.target.kind, &target.autoscaler.meta));
    let owners = cx
        .pod_owners
        .by_type()
        .filter_map(|mut owners| owners.next());
    let uses = targets.chain(owners.map(|owner| (&owner.reference.kind, &owner.pdb.meta)));
    let is_judged = |&(kind, user): &(&GroupKind, &Meta)| {
        matches!(TargetType::of(cx, kind, user), TargetType::Custom(_))
    };
    uses.filter(is_judged)
        .filter_map(|(kind, user)| cx.copies_key(kind, user))
        .collect()
}

fn is_needed(
    cx: &Context<'_>,
    definition: &Definition<'_>,
    in_use: &HashSet<CopiesKey<'_>>,
) -> bool {
    let files = [None, definition.crd.meta.origin.file_name()];
    let named = cx
        .cluster()
        .and_then(|cluster| cluster.focus.as_ref()?.kinds.as_ref());
    named.is_some_and(|kinds| kinds.contains(&definition.crd.kind))
        || cx.expected.is_named(&definition.crd.meta.name)
        || files
            .into_iter()
            .any(|file| in_use.contains(&(&definition.crd.kind, file)))
}

fn confirm(row: &mut TypeRow, tally: Option<&Tally<'_>>) {
    row.objects = Some(tally.map(|tally| tally.counts).unwrap_or_default());
    match tally.map(|tally| tally.gap) {
        Some(Some(gap)) => row.unconfirm(gap),
        None if row.verdict != Verdict::Broken => row.unconfirm("its objects were not read"),
        _ => {}
    }
}

fn row_of(subresource: &ScaleSubresource<'_>) -> TypeRow {
    let version = subresource.version;
    let scale_at = version.scale.as_ref().and_then(|scale| scale.at.clone());
    TypeRow {
        verdict: subresource.verdict(),
        consumers: consumers::support_despite(&subresource.faults()),
        paths: PerPath::from_fn(|scale_path| subresource.path(scale_path).cloned()),
        preferred: subresource.is_preferred(),
        only_count: subresource.only_count(),
        ignored_because: subresource
            .crd
            .meta
            .origin
            .is_test_data()
            .then(|| TEST_DATA.to_owned()),
        reason: None,
        ..unknown_row(
            &subresource.crd.meta.name,
            &version.name,
            subresource
                .crd
                .meta
                .origin
                .file()
                .and(scale_at.or(version.at.clone())),
            "",
        )
    }
}

fn unknown_row(crd: &str, version: &str, location: Place, reason: &str) -> TypeRow {
    TypeRow {
        crd: crd.to_owned(),
        version: version.to_owned(),
        verdict: Verdict::Unknown,
        location,
        consumers: consumers::all()
            .map(|consumer| (consumer.id.clone(), Service::Unknown))
            .collect(),
        reason: Some(reason.to_owned()),
        ..TypeRow::default()
    }
}
