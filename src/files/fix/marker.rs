//! Carries the fix of a generated CRD over to its marker.

use std::ops::Range;
use std::sync::Arc;

use super::generator::go_selector_line;
use crate::analysis::crd::{MissingField, PathState, ScaleSubresource, exported};
use crate::analysis::model::{FieldPath, Generator, Location, Marker, PerPath, ScalePath};

/// What must change in the source for a version to be generated as it is after a fix.
#[derive(Clone, Debug)]
pub(crate) struct MarkerFix<'m> {
    pub(crate) marker: &'m Marker,
    paths: PerPath<Option<FieldPath>>,
    /// The whole marker, as it should be.
    pub(crate) declaration: String,
    /// The paths whose field the source lacks.
    fields: Vec<(ScalePath, FieldPath)>,
    /// The path that the controller has yet to write its selector to.
    selector: Option<FieldPath>,
    opens_status: bool,
}

/// A thing to do by hand, and where.
pub(crate) type Step = (Arc<Location>, String);

impl<'m> MarkerFix<'m> {
    /// `None` if the source is right as it is. `is_wanted` says of a path that was there all
    /// along whether its missing field is to be added.
    pub(super) fn new(
        marker: &'m Marker,
        old: &ScaleSubresource<'_>,
        new: &ScaleSubresource<'_>,
        is_wanted: impl Fn(ScalePath) -> bool,
    ) -> Option<Self> {
        let is_marked = |scale_path, path: &FieldPath| {
            marker.path(scale_path).is_some_and(|it| it.path == *path)
        };
        let fixed = |scale_path| {
            let path = new.working_path(scale_path)?;
            let is_lacking = marker.lacks(scale_path).is_some() && is_wanted(scale_path);
            (!old.paths[scale_path].works() || !is_marked(scale_path, path) || is_lacking)
                .then_some(path)
        };
        let is_new = |scale_path, path: &FieldPath| {
            let is_declared = new.paths[scale_path] == PathState::Sound;
            let missing = marker.missing_field(path, scale_path);
            old.version.schema.along(path).len() < new.version.schema.along(path).len()
                || is_declared && missing.is_some_and(|it| it.is_certain)
        };
        let fix = Self {
            marker,
            paths: PerPath::from_fn(|scale_path| new.path(scale_path).cloned()),
            declaration: marker.generator.declaration(new),
            fields: ScalePath::ALL
                .into_iter()
                .filter_map(|scale_path| {
                    let path = fixed(scale_path).filter(|path| is_new(scale_path, path))?;
                    Some((scale_path, path.clone()))
                })
                .collect(),
            selector: fixed(ScalePath::Selector)
                .filter(|path| path.is_under("status"))
                .cloned(),
            opens_status: new.version.has_status && !old.version.has_status,
        };
        (fix.changes_paths() || !fix.fields.is_empty() || fix.opens_status).then_some(fix)
    }

    pub(crate) fn changes_paths(&self) -> bool {
        ScalePath::ALL.into_iter().any(|scale_path| {
            self.marker.path(scale_path).map(|it| &it.path) != self.paths[scale_path].as_ref()
        })
    }

    /// The replacements in the text of the marker's file. `None` if that has changed since it was read.
    pub(crate) fn edits(&self, text: &str) -> Option<Vec<(Range<usize>, String)>> {
        let written = ScalePath::ALL
            .into_iter()
            .filter_map(|scale_path| self.marker.argument(scale_path));
        let last = written.max_by_key(|it| it.bytes.end)?.bytes.clone();
        let after = text.get(last.end..)?;
        let quote = ["\\\"", "\"", "`"]
            .into_iter()
            .find(|it| after.starts_with(it))
            .unwrap_or_default();
        let is_json = text
            .get(..last.start)?
            .trim_end_matches(['"', '\\'])
            .trim_end()
            .ends_with(':');
        let edit = |scale_path: ScalePath| {
            let path = self.paths[scale_path].as_ref()?;
            let Some(old) = self.marker.argument(scale_path) else {
                let argument = match self.marker.generator {
                    Generator::ControllerGen => format!(
                        ",{}={quote}{path}{quote}",
                        Generator::ControllerGen.key(scale_path)
                    ),
                    Generator::KubeRs if is_json => {
                        format!(", {quote}{}{quote}:{quote}{path}{quote}", scale_path.key())
                    }
                    Generator::KubeRs => {
                        format!(", {} = \"{path}\"", Generator::KubeRs.key(scale_path))
                    }
                };
                let end = last.end + quote.len();
                return Some(Some((end..end, argument)));
            };
            let is_there = text.get(old.bytes.clone()) == Some(old.path.as_str());
            (old.path != *path).then(|| is_there.then(|| (old.bytes.clone(), path.to_string())))
        };
        ScalePath::ALL.into_iter().filter_map(edit).collect()
    }

    /// Whether it says all that is to be done about the path at this place in the marker.
    pub(crate) fn covers(&self, at: &Location) -> bool {
        ScalePath::ALL.into_iter().any(|scale_path| {
            let gets_field = self.fields.iter().any(|(own, _)| *own == scale_path);
            self.marker.path(scale_path).is_some_and(|marked| {
                *marked.at == *at
                    && (gets_field || Some(&marked.path) != self.paths[scale_path].as_ref())
            })
        })
    }

    /// The fields that an edit can add to the Go structs.
    pub(crate) fn additions(&self) -> impl Iterator<Item = MissingField<'m>> {
        let marker = self.marker;
        let missing = self
            .fields
            .iter()
            .filter_map(move |(scale_path, path)| marker.missing_field(path, *scale_path));
        missing.filter(move |it| it.is_plain() && marker.is_given)
    }

    fn field_step(
        &self,
        scale_path: ScalePath,
        path: &FieldPath,
        is_added: impl Fn(&MissingField<'_>) -> bool,
    ) -> Step {
        let marker = self.marker;
        let Some(missing) = marker.missing_field(path, scale_path) else {
            let field = marker.generator.field(path, scale_path);
            return (marker.at.clone(), format!("declare {path} with: {field}"));
        };
        let (parent, field) = (missing.parent, &missing.field);
        let words = match is_added(&missing) {
            true if field.is_pointer() => {
                format!("{} gets {field}; generate its DeepCopy again", parent.name)
            }
            true => format!("{} gets {field}", parent.name),
            false => missing.to_string(),
        };
        (parent.end.clone(), words)
    }

    /// With the names that the fields have in the source, where those are known.
    fn selector_line(&self, path: &FieldPath) -> String {
        let marker = self.marker;
        if marker.generator != Generator::ControllerGen {
            return marker.generator.selector_line(path);
        }
        let name = |(index, key)| {
            let so_far = path.through(index);
            let existing = marker.field_at(&so_far).map(|field| field.name.clone());
            let new = marker.missing_field(&so_far, ScalePath::Selector);
            existing
                .or(new.map(|it| it.field.name))
                .unwrap_or_else(|| exported(key))
        };
        go_selector_line(path.segments().into_iter().enumerate().map(name))
    }

    /// What becomes of the new fields, and what only the author can do: add the rest, and fill them.
    pub(crate) fn steps(&self, is_added: impl Fn(&MissingField<'_>) -> bool) -> Vec<Step> {
        let (marker, generator) = (self.marker, self.marker.generator);
        let fields = self
            .fields
            .iter()
            .filter(|(_, path)| marker.field_at(path).is_none())
            .map(|(scale_path, path)| self.field_step(*scale_path, path, &is_added));
        let selector = self.selector.iter().filter(|path| {
            self.fields.iter().any(|(_, new)| new == *path)
                || marker.path(ScalePath::Selector).is_none()
        });
        let selector = selector.map(|path| {
            format!(
                "have the controller fill the selector: {}",
                self.selector_line(path)
            )
        });
        let status = self.opens_status.then(|| {
            format!(
                "for the status subresource, add: {}",
                generator.status_line()
            )
        });
        fields
            .chain(selector.chain(status).map(|step| (marker.at.clone(), step)))
            .collect()
    }
}

/// The text with these replacements, none of which overlaps another.
pub(crate) fn replaced(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(bytes, _)| bytes.start);
    let (mut made, mut done) = (String::new(), 0);
    for (bytes, new) in edits {
        made.extend([text.get(done..bytes.start).unwrap_or_default(), &new]);
        done = bytes.end;
    }
    made + text.get(done..).unwrap_or_default()
}
