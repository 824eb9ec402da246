//! Kustomizations: the patches that they name, the trees that they form, and which file meets which patch.

mod patches;
mod routes;
mod tree;

use std::path::{Path, PathBuf};

pub(super) use patches::set_patches_aside;
pub(super) use routes::routes;
pub(super) use tree::{Kustomizations, Top, has_chart};

pub(super) const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub(super) fn is_kustomization(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| NAMES.iter().any(|known| name == *known))
}

/// The kustomization that a folder has.
pub(super) fn file_in(folder: &Path) -> Option<PathBuf> {
    NAMES
        .iter()
        .map(|name| folder.join(name))
        .find(|it| it.is_file())
}

pub(super) fn is_kustomized(folder: &Path) -> bool {
    file_in(folder).is_some()
}
