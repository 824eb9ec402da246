//! The ignore files that hold in a folder. As in git, none above a repository's root does.

use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// Within one folder, a later one overrules an earlier.
const FILES: [&str; 3] = [".git/info/exclude", ".gitignore", ".ignore"];

/// Those of one folder, before those of the folders above it.
#[derive(Clone, Default)]
pub(super) struct IgnoreFiles(Option<Arc<(Gitignore, Self)>>);

impl IgnoreFiles {
    /// Whether a folder with an entry of this name has ignore files of its own.
    pub(super) fn come_with(name: &std::ffi::OsStr) -> bool {
        FILES.iter().any(|file| Path::new(file).starts_with(name))
    }

    /// Those for a folder that a walk starts from, or none if they ignore that folder itself.
    pub(super) fn down_to(folder: &Path) -> Self {
        let mut way: Vec<&Path> = folder.ancestors().collect();
        let root = way.iter().position(|step| is_repository(step));
        way.truncate(root.unwrap_or(0) + 1);
        let enter =
            |above: Self, step| (!above.ignore(step, true)).then(|| above.and_those_of(step));
        let files = way.into_iter().rev().try_fold(Self::default(), enter);
        files.unwrap_or_default()
    }

    pub(super) fn and_those_of(self, folder: &Path) -> Self {
        let mut builder = GitignoreBuilder::new(folder);
        for file in FILES {
            // git too passes over a file that is not there, and over a line that is no pattern.
            builder.add(folder.join(file));
        }
        let own = builder.build().unwrap_or_else(|_| Gitignore::empty());
        let above = if is_repository(folder) {
            Self::default()
        } else {
            self
        };
        Self(Some(Arc::new((own, above))))
    }

    pub(super) fn ignore(&self, path: &Path, is_dir: bool) -> bool {
        std::iter::successors(self.0.as_deref(), |(_, above)| above.0.as_deref())
            .map(|(patterns, _)| patterns.matched(path, is_dir))
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }
}

pub(crate) fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists()
}
