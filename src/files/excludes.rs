//! What `--exclude` and the configuration leave out.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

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

    /// `path` is as it is shown, and starts with `root`. `real` has no link in it.
    pub(super) fn covers(&self, path: &Path, real: &Path, root: &Path, is_dir: bool) -> bool {
        self.0.iter().any(|(base, patterns)| {
            let matches = |path: &Path| {
                let mut steps = path.ancestors().filter(|step| step.file_name().is_some());
                steps.any(|step| patterns.matched(step, is_dir || step != path).is_ignore())
            };
            match base {
                Some(base) => real.strip_prefix(base).is_ok_and(matches),
                None => {
                    let inside = path.is_relative() && !path.starts_with("..");
                    inside && matches(path.strip_prefix(".").unwrap_or(path))
                        || path.strip_prefix(root).is_ok_and(matches)
                }
            }
        })
    }

    pub(super) fn covers_file(&self, path: &Path) -> bool {
        let real = path.canonicalize().unwrap_or_default();
        self.covers(path, &real, path.parent().unwrap_or(path), false)
    }
}
