//! Kustomizations: the patches that they name, the trees that they form, and which file meets which patch.

mod patches;
mod routes;
mod tree;

use std::path::Path;

pub(super) use patches::set_patches_aside;
pub(super) use routes::routes;
pub(super) use tree::{Kustomizations, Top, has_chart};

pub(super) const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub(super) fn is_kustomization(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| NAMES.iter().any(|known| name == *known))
}

pub(super) fn is_kustomized(folder: &Path) -> bool {
    NAMES.iter().any(|name| folder.join(name).is_file())
}
