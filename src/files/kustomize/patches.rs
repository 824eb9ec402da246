//! Tells kustomize patches from objects, by the kustomizations that name them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{NAMES, is_kustomization};
use crate::analysis::decode::{Node, count_patch, patch_target};
use crate::analysis::model::{Fragment, Inventory, Patched, Place, Purpose};
use crate::files::extract::fragment;
use crate::files::whole::with_documents;
use crate::files::yaml::Cursor;
use crate::files::{Source, remote};

const HOW_TO_RENDER: &str =
    "a kustomize patch; check the result with `scalecheck check --render` or `-k DIR`";

/// What a kustomization says that a patch applies to.
#[derive(Clone, Default)]
struct Target {
    kind: Option<String>,
    name: Option<String>,
}

/// Records the patches among `sources`, and returns the sources that are neither patches nor
/// kustomizations.
pub(crate) fn set_patches_aside<'s>(
    sources: &'s [Source],
    inventory: &mut Inventory,
) -> Vec<&'s Source> {
    let (kustomizations, mut rest): (Vec<_>, Vec<_>) = sources
        .iter()
        .partition(|source| source.path().is_some_and(is_kustomization));
    let mut patches = BTreeMap::new();
    for source in &kustomizations {
        with_documents(source, |root, _| {
            read_kustomization(source, root, &mut patches, inventory)
        });
    }
    for path in kustomizations_above(&rest, &kustomizations) {
        let source = Source::file(path, false);
        with_documents(&source, |root, _| {
            read_kustomization(&source, root, &mut patches, &mut Inventory::default())
        });
    }
    let names: BTreeSet<_> = patches.keys().filter_map(|path| path.file_name()).collect();
    rest.retain(|source| {
        let path = source
            .path()
            .filter(|path| path.file_name().is_some_and(|name| names.contains(name)));
        let Some(target) = path.and_then(|path| patches.get(&path.canonicalize().ok()?)) else {
            return true;
        };
        // One that does not parse stays, to be reported like any other file.
        !with_documents(source, |root, text| {
            record(root, text, target, &None, source.purpose(), inventory)
        })
    });
    // The same goes for a kustomization that the user named.
    rest.extend(
        kustomizations
            .into_iter()
            .filter(|source| source.named && !with_documents(source, |_, _| {})),
    );
    rest
}

/// The kustomizations in and just above the sources' folders that are not sources themselves,
/// as when a commit hook names single files.
fn kustomizations_above(sources: &[&Source], known: &[&Source]) -> Vec<PathBuf> {
    let folders_of = |source: &&'_ Source| -> Vec<PathBuf> {
        let above = source
            .path()
            .into_iter()
            .flat_map(|path| path.ancestors().skip(1).take(3));
        above.map(Path::to_owned).collect()
    };

    let named = sources.iter().filter(|source| source.named);
    let first_found = sources.iter().find(|source| !source.named);
    let folders: BTreeSet<PathBuf> = named.chain(first_found).flat_map(folders_of).collect();
    let known: BTreeSet<_> = known.iter().filter_map(|source| source.path()).collect();
    let candidates = folders
        .iter()
        .flat_map(|folder| NAMES.map(|name| folder.join(name)));
    candidates
        .filter(|path| path.is_file() && !known.contains(path.as_path()))
        .collect()
}

fn read_kustomization(
    source: &Source,
    root: Cursor<'_>,
    patches: &mut BTreeMap<PathBuf, Target>,
    inventory: &mut Inventory,
) {
    let folder = source
        .path()
        .and_then(Path::parent)
        .unwrap_or(Path::new(""));
    for entry in ["patches", "patchesStrategicMerge", "patchesJson6902"]
        .iter()
        .flat_map(|key| root.items_at(&[key]))
    {
        let (kind, name) = patch_target(entry);
        let target = Target { kind, name };
        let file = entry
            .text_at(&["path"])
            .or(entry.text())
            .and_then(|file| folder.join(file).canonicalize().ok());
        if let Some(file) = file {
            patches.insert(file, target);
        } else if let Some(inline) = entry.text_at(&["patch"]).or(entry.text()) {
            let inline = Source::memory(&source.name, inline.into());
            with_documents(&inline, |patch, text| {
                record(
                    patch,
                    text,
                    &target,
                    &entry.place(),
                    source.purpose(),
                    inventory,
                )
            });
        }
    }
    let counts = root.items_at(&["replicas"]).into_iter();
    inventory.patched.extend(counts.map(count_patch));
    if source.purpose().has_own_consumers() {
        inventory.add_unseen(remote::of_kustomization(root, source));
    }
}

fn record(
    patch: Cursor<'_>,
    text: &str,
    target: &Target,
    inline_at: &Place,
    purpose: Purpose,
    inventory: &mut Inventory,
) {
    let own = |keys| patch.text_at(keys).map(str::to_owned);
    let (kind, name) = match target.kind {
        Some(_) => (target.kind.clone(), target.name.clone()),
        None => (
            own(&["kind"]),
            target.name.clone().or_else(|| own(&["metadata", "name"])),
        ),
    };
    if purpose == Purpose::TestData {
        return;
    }
    if let Some(found) = fragment(patch, HOW_TO_RENDER).filter(|_| purpose.has_own_consumers()) {
        inventory.fragments.push(Fragment {
            crd: name.clone(),
            at: inline_at.clone().or(found.at.clone()),
            ..found
        });
    }
    if purpose.has_own_consumers() {
        let file = inline_at
            .as_ref()
            .map(|at| &*at.file)
            .or(patch.origin().file_name());
        inventory.add_unseen(remote::of_release(patch, file.unwrap_or_default()));
    }
    inventory.patched.push(Patched {
        deletes: patch.text_at(&["$patch"]) == Some("delete"),
        kind,
        name,
        text: text.to_owned(),
    });
}
