//! Finds the manifests in a folder.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::kustomize;
use crate::analysis::model::Problem;

/// Patterns in the syntax of `.gitignore`, each list with the folder that it is written for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Excludes(Vec<(Option<PathBuf>, Gitignore)>);

#[derive(Debug, thiserror::Error)]
#[error("cannot exclude by this pattern: {0}")]
pub(crate) struct PatternError(#[from] ignore::Error);

impl Excludes {
    /// With no `base`, the patterns are held against the path as given and against its part
    /// below the folder that is walked.
    pub(crate) fn add(
        &mut self,
        base: Option<&Path>,
        patterns: &[String],
    ) -> Result<(), PatternError> {
        if patterns.is_empty() {
            return Ok(());
        }
        let mut builder = GitignoreBuilder::new("");
        for pattern in patterns {
            builder.add_line(None, pattern.strip_prefix("./").unwrap_or(pattern))?;
        }
        self.0.push((
            base.and_then(|base| base.canonicalize().ok()),
            builder.build()?,
        ));
        Ok(())
    }

    fn covers(&self, path: &Path, root: &Path, is_dir: bool) -> bool {
        self.0.iter().any(|(base, patterns)| {
            let matches = |path: &Path| {
                let mut steps = path.ancestors().filter(|step| step.file_name().is_some());
                steps.any(|step| patterns.matched(step, is_dir || step != path).is_ignore())
            };
            match base {
                Some(base) => path
                    .canonicalize()
                    .is_ok_and(|real| real.strip_prefix(base).is_ok_and(matches)),
                None => {
                    let inside = path.is_relative() && !path.starts_with("..");
                    inside && matches(path.strip_prefix(".").unwrap_or(path))
                        || path.strip_prefix(root).is_ok_and(matches)
                }
            }
        })
    }

    pub(super) fn covers_file(&self, path: &Path) -> bool {
        self.covers(path, path.parent().unwrap_or(path), false)
    }
}

fn is_manifest(path: &Path) -> bool {
    let known = |extension: &std::ffi::OsStr| {
        ["yaml", "yml", "json"]
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    };
    path.extension().is_some_and(known) || kustomize::is_kustomization(path)
}

/// A loop or a link to nothing hides no manifest.
fn is_harmless(error: &ignore::Error) -> bool {
    match error {
        ignore::Error::Loop { .. } => true,
        ignore::Error::WithPath { err, .. } | ignore::Error::WithDepth { err, .. }
            if is_harmless(err) =>
        {
            true
        }
        ignore::Error::WithPath { path, .. } => path.is_symlink() && !path.exists(),
        other => other
            .io_error()
            .is_some_and(|error| error.kind() == ErrorKind::NotFound),
    }
}

pub(super) struct Found {
    pub(super) files: Vec<PathBuf>,
    pub(super) problems: Vec<Problem>,
    pub(super) followed_a_link: bool,
}

/// The manifests below `root`.
pub(super) fn folder(root: &Path, excludes: &Excludes) -> Found {
    let (excludes, top) = (excludes.clone(), root.to_owned());
    let walk = WalkBuilder::new(root)
        .hidden(false)
        .git_global(false)
        .require_git(false)
        .follow_links(true)
        .filter_entry(move |entry| {
            let is_dir = entry.file_type().is_some_and(|kind| kind.is_dir());
            entry.file_name() != ".git"
                && (is_dir || is_manifest(entry.path()))
                && !excludes.covers(entry.path(), &top, is_dir)
        })
        .build();
    let (mut files, mut links, mut problems) = (Vec::new(), Vec::new(), Vec::new());
    for entry in walk {
        match entry {
            Ok(entry) => {
                if entry.path_is_symlink() {
                    links.push(entry.path().to_owned());
                }
                if entry.file_type().is_some_and(|kind| kind.is_file()) {
                    files.push(entry.into_path());
                }
            }
            Err(error) if is_harmless(&error) => {}
            Err(error) => problems.push(Problem::new(error)),
        }
    }
    // Of several ways to one file, the first is kept: let it be the one without a link.
    files.sort_by_cached_key(|file| {
        (
            links.iter().any(|link| file.starts_with(link)),
            file.clone(),
        )
    });
    Found {
        files,
        problems,
        followed_a_link: !links.is_empty(),
    }
}

/// The files that `kubectl -f` reads for a path: no ignore files apply, and subfolders count
/// only when `recursive`. What cannot be opened is returned, to be reported when it is read.
pub(crate) fn files_as_kubectl_finds(path: &Path, recursive: bool) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.to_owned()];
    }
    let walk = WalkBuilder::new(path)
        .standard_filters(false)
        .max_depth((!recursive).then_some(1))
        .sort_by_file_name(Ord::cmp)
        .build();
    walk.flatten()
        .map(ignore::DirEntry::into_path)
        .filter(|file| is_manifest(file) && !file.is_dir())
        .collect()
}
