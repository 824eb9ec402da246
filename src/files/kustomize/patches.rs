//! Tells kustomize patches from objects, by the kustomizations that name them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::{NAMES, is_kustomization};
use crate::analysis::decode::{self, Node, count_patches, keys_in, patch_target};
use crate::analysis::model::{Fragment, Inventory, Patch, PatchTarget, Place, Purpose};
use crate::files::extract::fragment;
use crate::files::whole::with_documents;
use crate::files::{Source, remote};

const HOW_TO_RENDER: &str =
    "a kustomize patch; check the result with `scalecheck check --render` or `-k DIR`";

/// What a kustomization says that a patch applies to.
struct Target {
    /// The kustomization's real folder.
    by: PathBuf,
    given: Option<PatchTarget>,
}

/// The files that are named as patches, by real path. Several kustomizations may name one.
type Named = BTreeMap<PathBuf, Vec<Target>>;

#[derive(Default)]
pub(crate) struct Patches {
    /// By the real folder of their kustomization.
    by_folder: HashMap<PathBuf, Vec<Patch>>,
    /// The kustomizations around the sources, if any of them patches.
    pub(super) above: Vec<Source>,
}

impl Patches {
    pub(crate) fn is_empty(&self) -> bool {
        self.by_folder.is_empty()
    }

    pub(super) fn of(&self, folder: &Path) -> &[Patch] {
        self.by_folder
            .get(folder)
            .map(Vec::as_slice)
            .unwrap_or_default()
    }

    fn add(&mut self, folder: &Path, patch: Patch) {
        self.by_folder
            .entry(folder.to_owned())
            .or_default()
            .push(patch);
    }
}

/// Returns the sources that are neither patches nor kustomizations, and the patches.
pub(crate) fn set_patches_aside<'s>(
    sources: &'s [Source],
    inventory: &mut Inventory,
) -> (Vec<&'s Source>, Patches) {
    let (kustomizations, mut rest): (Vec<_>, Vec<_>) = sources
        .iter()
        .partition(|source| source.path().is_some_and(is_kustomization));
    let (mut named, mut patches) = (Named::new(), Patches::default());
    for source in &kustomizations {
        read_kustomization(source, &mut named, &mut patches, inventory);
    }
    // What is not in the input is read for its patches alone.
    let unlisted = &mut Inventory::default();
    let above = kustomizations_above(&rest, &kustomizations).into_iter();
    let above =
        Vec::from_iter(above.filter_map(|it| Some(Source::file(it.canonicalize().ok()?, false))));
    for source in &above {
        read_kustomization(source, &mut named, &mut patches, unlisted);
    }
    let names: BTreeSet<_> = named.keys().filter_map(|path| path.file_name()).collect();
    let mut read = BTreeSet::new();
    rest.retain(|source| {
        let path = source
            .path()
            .filter(|path| path.file_name().is_some_and(|name| names.contains(name)));
        let Some((path, targets)) =
            path.and_then(|path| named.get_key_value(&path.canonicalize().ok()?))
        else {
            return true;
        };
        read.insert(path);
        // One that does not parse stays, to be reported like any other file.
        !record(
            source,
            targets,
            &None,
            source.purpose(),
            &mut patches,
            inventory,
        )
    });
    for (path, targets) in named
        .iter()
        .filter(|(it, _)| !read.contains(it) && it.is_file())
    {
        let source = Source::file(path.clone(), false);
        record(
            &source,
            targets,
            &None,
            source.purpose(),
            &mut patches,
            unlisted,
        );
    }
    // The same goes for a kustomization that the user named.
    rest.extend(
        kustomizations
            .into_iter()
            .filter(|source| source.named && !with_documents(source, |_| {})),
    );
    let mut folders = above.iter().filter_map(|it| it.path()?.parent());
    if folders.any(|it| !patches.of(it).is_empty()) {
        patches.above = above;
    }
    (rest, patches)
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
    named: &mut Named,
    patches: &mut Patches,
    inventory: &mut Inventory,
) {
    let real = source.real_path();
    let Some(folder) = real.as_deref().and_then(Path::parent) else {
        return;
    };
    let purpose = source.purpose();
    with_documents(source, |root| {
        for entry in ["patches", "patchesStrategicMerge", "patchesJson6902"]
            .iter()
            .flat_map(|key| root.items_at(&[key]))
        {
            let target = Target {
                by: folder.to_owned(),
                given: patch_target(entry),
            };
            let file = entry
                .text_at(&["path"])
                .or(entry.text())
                .and_then(|file| folder.join(file).canonicalize().ok());
            if let Some(file) = file {
                named.entry(file).or_default().push(target);
            } else if let Some(inline) = entry.text_at(&["patch"]).or(entry.text()) {
                let inline = Source::memory(&source.name, inline.into());
                record(
                    &inline,
                    &[target],
                    &entry.place(),
                    purpose,
                    patches,
                    inventory,
                );
            }
        }
        for count in count_patches(root) {
            patches.add(folder, count);
        }
        if purpose.has_own_consumers() {
            inventory.add_unseen(remote::of_kustomization(root, source));
        }
    });
}

/// Whether the source could be read.
fn record(
    source: &Source,
    targets: &[Target],
    inline_at: &Place,
    purpose: Purpose,
    patches: &mut Patches,
    inventory: &mut Inventory,
) -> bool {
    with_documents(source, |patch| {
        let (keys, mut crd) = (keys_in(patch), None);
        for target in targets {
            let read = decode::patch(patch, &keys, target.given.as_ref());
            crd = read.target.name.one().map(str::to_owned);
            patches.add(&target.by, read);
        }
        if !purpose.has_own_consumers() {
            return;
        }
        if let Some(found) = fragment(patch, HOW_TO_RENDER) {
            inventory.fragments.push(Fragment {
                crd,
                at: inline_at.clone().or(found.at.clone()),
                ..found
            });
        }
        let file = inline_at
            .as_ref()
            .map(|at| &*at.file)
            .or(patch.origin().file_name());
        inventory.add_unseen(remote::of_release(patch, file.unwrap_or_default()));
    })
}
