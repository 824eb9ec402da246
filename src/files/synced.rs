//! Finds the folders that Flux and Argo CD apply, and what they take from them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::Source;
use super::kustomize::is_kustomized;
use crate::analysis::model::Purpose;

/// The folders that have manifests in or below them, and no chart: the real path of each by how it is shown.
pub(super) struct Folders(HashMap<PathBuf, PathBuf>);

impl Folders {
    pub(super) fn new(sources: &[Source]) -> Self {
        let mut folders = HashMap::new();
        let is_in_use = |it: Purpose| it.has_own_consumers() || it == Purpose::Superseded;
        for source in sources.iter().filter(|it| is_in_use(it.purpose())) {
            let Some(real) = source.real_path() else {
                continue;
            };
            for (shown, real) in Path::new(&*source.name)
                .ancestors()
                .zip(real.ancestors())
                .skip(1)
            {
                if folders.insert(shown.to_owned(), real.to_owned()).is_some() {
                    break;
                }
            }
        }
        Self(folders)
    }

    /// The real path of a folder that the file `holder` names from the root of the repository, and
    /// how it is shown. That root is somewhere above the file.
    pub(super) fn find(&self, holder: &str, folder: &Path) -> Option<(&Path, &Path)> {
        let above = Path::new(holder)
            .ancestors()
            .skip(1)
            .filter_map(|it| self.0.get_key_value(it));
        let (shown, real) = above
            .clone()
            .find_map(|(root, _)| self.0.get_key_value(&root.join(folder)))
            .or_else(|| {
                // The working folder may be below the root.
                let (_, here) = above.last()?;
                let real = here
                    .ancestors()
                    .map(|root| root.join(folder))
                    .find(|it| it.starts_with(here) && it.is_dir())?;
                self.0.iter().find(|(_, it)| **it == real)
            })?;
        (!real.join("Chart.yaml").is_file()).then_some((real, shown))
    }
}

/// For a folder with no kustomization, Flux makes one of all that is in and below it.
pub(super) fn resources_in(folder: &Path, sources: &[Source]) -> Vec<PathBuf> {
    if is_kustomized(folder) {
        return vec![folder.to_owned()];
    }
    let files = sources.iter().filter_map(Source::real_path);
    let files =
        files.filter(|it| it.starts_with(folder) && it.extension().is_none_or(|it| it != "json"));
    let mut all = Vec::from_iter(files.map(|file| {
        let within = file.ancestors().skip(1).take_while(|it| *it != folder);
        within
            .filter(|it| is_kustomized(it))
            .last()
            .unwrap_or(&file)
            .to_owned()
    }));
    all.sort();
    all.dedup();
    all
}
