//! The part of `fix` that concerns the operator's source.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use super::Error;
use crate::analysis::crd::MissingField;
use crate::analysis::model::{Location, Problem, ScalePath};
use crate::files::Source;
use crate::files::fix::{FileError, FixedText, MarkerFix, Original, replaced, with_fields};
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

    /// Whether [`Self::make`] says all that is to be done about the path at this place.
    pub(super) fn covers(&self, at: &Location) -> bool {
        self.in_full.values().any(|fix| fix.covers(at))
    }

    /// The fields to add, each once: several types may share a struct.
    fn additions(&self) -> Vec<MissingField<'m>> {
        let mut all = Vec::new();
        for missing in self.made.values().flat_map(MarkerFix::additions) {
            if !all.iter().any(|other| is_same(other, &missing)) {
                all.push(missing);
            }
        }
        all
    }

    /// Edits the markers in `code`, and with `allow_unsafe` its structs. Says what is left to the
    /// author, and returns how many edits it made.
    pub(super) fn make(
        &self,
        code: &[Source],
        allow_unsafe: bool,
        write_within: Option<&HashSet<PathBuf>>,
    ) -> (usize, Vec<Problem>) {
        let (mut edited, mut added, mut problems) = (BTreeSet::new(), Vec::new(), Vec::new());
        let additions = if allow_unsafe {
            self.additions()
        } else {
            Vec::new()
        };
        for source in code {
            let own = self
                .made
                .range((&*source.name, 0)..=(&*source.name, usize::MAX));
            let (keys, fixes): (Vec<_>, Vec<_>) = own
                .filter(|(_, fix)| fix.changes_paths())
                .map(|(key, fix)| (*key, fix))
                .unzip();
            let fields = Vec::from_iter(
                additions
                    .iter()
                    .filter(|it| it.parent.end.file == source.name),
            );
            if fixes.is_empty() && fields.is_empty() {
                continue;
            }
            match edit(source, &fixes, &fields, write_within) {
                Ok(diff) => {
                    problems.extend(terminal::print_patch(&diff).err().map(Problem::new));
                    edited.extend(keys);
                    added.extend(fields);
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
            let steps = fix.steps(|missing| added.iter().any(|other| is_same(other, missing)));
            steps.iter().for_each(|(at, step)| say(at, step));
        }
        if !allow_unsafe
            && self
                .in_full
                .values()
                .flat_map(MarkerFix::additions)
                .next()
                .is_some()
        {
            terminal::say("with --unsafe, fix adds the Go field itself");
        }
        for how in BTreeSet::from_iter(self.in_full.values().map(|it| &it.marker.regenerate)) {
            terminal::say(format_args!("then {how}"));
        }
        (edited.len() + added.len(), problems)
    }
}

fn is_same(one: &MissingField<'_>, other: &MissingField<'_>) -> bool {
    one.parent.end == other.parent.end && one.field.name == other.field.name
}

/// Returns the diff.
fn edit(
    source: &Source,
    fixes: &[&MarkerFix<'_>],
    fields: &[&MissingField<'_>],
    write_within: Option<&HashSet<PathBuf>>,
) -> Result<String, Error> {
    let original = Original::decode(source.read(&mut Vec::new()).map_err(Error::Unreadable)?)?;
    let mut by_struct = BTreeMap::new();
    for MissingField { parent, field, .. } in fields {
        let (_, own) = by_struct
            .entry(parent.end_offset)
            .or_insert((parent, Vec::new()));
        own.push(field);
    }
    let of_structs = by_struct
        .values()
        .map(|(parent, fields)| Some(vec![with_fields(&original.text, parent, fields)?]));
    let of_markers = fixes.iter().map(|fix| fix.edits(&original.text));
    let edits: Option<Vec<_>> = of_markers.chain(of_structs).collect();
    let text = replaced(&original.text, edits.ok_or(FileError::Changed)?.concat());
    if let Some(given) = write_within {
        super::write(source, &original, &text, given)?;
    }
    Ok(output::fix::diff(&source.name, &original, &text))
}
