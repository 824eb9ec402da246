//! The part of `fix` that concerns the operator's source.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use super::Error;
use crate::analysis::model::{Location, Problem, ScalePath};
use crate::files::Source;
use crate::files::fix::{FileError, FixedText, MarkerFix, Original, replaced};
use crate::output::{self, terminal};

/// By the file and line of the marker. Of several copies of a CRD, the first decides.
type ByMarker<'m> = BTreeMap<(&'m str, usize), MarkerFix<'m>>;

#[derive(Default)]
pub(super) struct Fixes<'m> {
    made: ByMarker<'m>,
    in_full: ByMarker<'m>,
}

fn say(at: &Location, words: &str) {
    terminal::say(format_args!("{}:{}: {words}", at.file, at.line));
}

impl<'m> Fixes<'m> {
    pub(super) fn add(&mut self, fixed: &FixedText<'m>) {
        for (all, fixes) in [
            (&mut self.made, &fixed.of_markers),
            (&mut self.in_full, &fixed.of_markers_in_full),
        ] {
            for fix in fixes {
                let at = &fix.marker.at;
                all.entry((&at.file, at.line))
                    .or_insert_with(|| fix.clone());
            }
        }
    }

    /// Whether the marker at this place gets new paths.
    pub(super) fn rewrites(&self, at: &Location) -> bool {
        let mut markers = self
            .made
            .values()
            .filter(|it| it.changes_paths())
            .map(|it| it.marker);
        markers.any(|marker| {
            let paths = ScalePath::ALL
                .into_iter()
                .filter_map(|scale_path| marker.path(scale_path));
            paths
                .map(|it| &it.at)
                .chain([&marker.at])
                .any(|it| **it == *at)
        })
    }

    /// Edits the markers in `code`, and says what is left to the author. Returns how many it edited.
    pub(super) fn make(
        &self,
        code: &[Source],
        write_within: Option<&HashSet<PathBuf>>,
    ) -> (usize, Vec<Problem>) {
        let (mut edited, mut problems) = (BTreeSet::new(), Vec::new());
        for source in code {
            let own = self
                .made
                .range((&*source.name, 0)..=(&*source.name, usize::MAX));
            let (keys, fixes): (Vec<_>, Vec<_>) = own
                .filter(|(_, fix)| fix.changes_paths())
                .map(|(key, fix)| (*key, fix))
                .unzip();
            if fixes.is_empty() {
                continue;
            }
            match edit(source, &fixes, write_within) {
                Ok(diff) => {
                    problems.extend(terminal::print_patch(&diff).err().map(Problem::new));
                    edited.extend(keys);
                }
                Err(error) => problems.push(Problem::new(format!(
                    "{} is left untouched: {error}",
                    source.name
                ))),
            }
        }
        for (key, fix) in &self.in_full {
            let is_done = edited.contains(key)
                && self
                    .made
                    .get(key)
                    .is_some_and(|it| it.declaration == fix.declaration);
            match is_done {
                true => say(
                    &fix.marker.at,
                    &format!("the marker becomes: {}", fix.declaration),
                ),
                false if fix.changes_paths() => say(
                    &fix.marker.at,
                    &format!("write the marker as: {}", fix.declaration),
                ),
                false => {}
            }
            fix.steps().iter().for_each(|(at, step)| say(at, step));
        }
        for how in BTreeSet::from_iter(self.in_full.values().map(|it| &it.marker.regenerate)) {
            terminal::say(format_args!("then {how}"));
        }
        (edited.len(), problems)
    }
}

/// Returns the diff.
fn edit(
    source: &Source,
    fixes: &[&MarkerFix<'_>],
    write_within: Option<&HashSet<PathBuf>>,
) -> Result<String, Error> {
    let original = Original::decode(source.read(&mut Vec::new()).map_err(Error::Unreadable)?)?;
    let edits: Option<Vec<_>> = fixes.iter().map(|fix| fix.edits(&original.text)).collect();
    let text = replaced(&original.text, edits.ok_or(FileError::Changed)?.concat());
    if let Some(given) = write_within {
        super::write(source, &original, &text, given)?;
    }
    Ok(output::fix::diff(&source.name, &original, &text))
}
