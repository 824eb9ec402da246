//! Takes back what a folder's name has set aside as test data, where the repository shows that it
//! is in use.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::kustomize::Kustomizations;
use super::{Source, layout};
use crate::analysis::model::{Crd, Inventory, Marker, Origin, Purpose};

/// What a deployed kustomization takes in is deployed.
pub(super) fn take_back_resources(sources: &mut [Source]) {
    let is_aside = |it: &Source| it.purpose() == Purpose::TestData;
    if !sources.iter().any(is_aside) {
        return;
    }
    let used =
        HashSet::<PathBuf>::from_iter(Kustomizations::read(sources).resources().map(PathBuf::from));
    for source in sources.iter_mut().filter(|it| is_aside(it)) {
        if source.real_path().is_some_and(|path| used.contains(&*path)) {
            source.set_purpose(Purpose::Deployed);
        }
    }
}

fn file_of(crd: &Crd) -> &str {
    crd.meta.origin.file_name().unwrap_or_default()
}

/// The numbers in a path, by which releases are put in order.
fn release_of(crd: &Crd) -> Vec<u64> {
    let steps = file_of(crd).split('/').filter(|it| layout::has_version(it));
    let numbers = steps.flat_map(|it| it.split(|c: char| !c.is_ascii_digit()));
    numbers.filter_map(|it| it.parse().ok()).collect()
}

/// An operator's CRD that stands nowhere else is judged: one that its source generates, or, where
/// the repository deploys no CRD at all, one in its documentation or its latest release. Returns
/// their files.
pub(super) fn take_back_only_crds(
    inventory: &mut Inventory,
    deploys_a_crd: bool,
) -> HashSet<Arc<str>> {
    let scaling = inventory
        .crds
        .iter()
        .enumerate()
        .filter(|(_, crd)| crd.means_to_scale());
    let (aside, others): (Vec<_>, Vec<_>) =
        scaling.partition(|(_, crd)| crd.meta.origin.is_test_data());
    let others = others
        .iter()
        .filter(|(_, crd)| crd.meta.origin.purpose().is_judged());
    let elsewhere = HashSet::<_>::from_iter(others.map(|(_, crd)| &crd.kind));
    let is_published = |crd: &Crd| layout::is_published(file_of(crd));
    let published = aside.iter().filter(|(_, crd)| is_published(crd));
    let latest = published
        .map(|(_, crd)| release_of(crd))
        .max()
        .unwrap_or_default();
    let is_own = |crd: &Crd| {
        let is_generated = crd.versions.iter().any(|version| {
            Marker::behind(&inventory.markers, crd, version)
                .is_some_and(|it| it.difference(version).is_none())
        });
        let release = release_of(crd);
        is_generated
            || !deploys_a_crd && is_published(crd) && (release.is_empty() || release == latest)
    };
    let mut candidates = Vec::from_iter(
        aside
            .iter()
            .filter(|(_, crd)| !elsewhere.contains(&crd.kind) && is_own(crd)),
    );
    candidates.sort_by_cached_key(|(_, crd)| (is_published(crd), release_of(crd)));
    // Of each kind the last, which is the likeliest to be what users install.
    let chosen = HashMap::<_, _>::from_iter(
        candidates
            .iter()
            .map(|(index, crd)| (crd.kind.clone(), *index)),
    );

    let mut files = HashSet::new();
    for index in chosen.into_values() {
        if let Some(crd) = inventory.crds.get_mut(index)
            && let Origin::File(file) = &mut Arc::make_mut(crd).meta.origin
        {
            Arc::make_mut(file).purpose = Purpose::Deployed;
            files.insert(file.name.clone());
        }
    }
    files
}
