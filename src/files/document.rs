//! Reads one document, in no more detail than the rules need of it.

use super::extract::{self, Found};
use super::wants::Wants;
use super::yaml::{self, Detail, Offset, YamlError};
use super::{Source, template};
use crate::analysis::crd::PathState;
use crate::analysis::decode::{Node, Shape, TypeMeta};
use crate::analysis::model::{Item, Problem, ScalePath};

pub(super) const WHAT_A_DUMP_IS: &str =
    "A dump is what `kubectl get` prints with -o yaml or -o json";

#[derive(Clone, Copy)]
pub(super) struct Document<'a> {
    pub(super) source: &'a Source,
    pub(super) text: &'a str,
    pub(super) offset: Offset,
    /// The type of its list, if it is an item that is read alone.
    pub(super) in_list: Option<&'a TypeMeta>,
}

/// The result of reading one document.
#[derive(Default)]
pub(super) struct Reading {
    pub(super) found: Found,
    pub(super) state: ReadState,
    /// Whether a later round could find more in it.
    pub(super) more: bool,
    /// Whether it is a mapping that names no type.
    pub(super) has_no_kind: bool,
}

/// How far reading got. The state of a file is the greatest of those of its documents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ReadState {
    #[default]
    Unread,
    /// It parses, and holds nothing of Kubernetes.
    NoObject,
    Malformed,
    Template,
    Parsed,
}

impl Document<'_> {
    pub(super) fn read(self, wants: &Wants) -> Reading {
        let mut detail = Detail::SHALLOW;
        let reading = loop {
            let reading = self.parsed(wants, detail);
            let items = reading.iter().flat_map(|reading| &reading.found.items);
            match (
                detail,
                items.filter_map(|item| depth_needed(item, detail)).max(),
            ) {
                (Detail::ToDepth(_), Some(ALL)) => detail = Detail::Lean,
                (Detail::ToDepth(kept), Some(needed)) if needed > kept => {
                    detail = Detail::ToDepth(needed)
                }
                _ => break reading,
            }
        };
        reading.unwrap_or_else(|error| {
            if template::explains(self.text, &error) {
                return self.as_template();
            }
            let placed = self.source.text_at(self.text, self.offset);
            let mut found = Found::default();
            let errors = match error.is_limit() {
                true => &mut found.problems,
                false => &mut found.malformed,
            };
            let problem = match self.prose_up_to(error.line) {
                Some(line) => Problem::at(
                    placed.place(line, 1),
                    format!("this line is neither YAML nor JSON. {WHAT_A_DUMP_IS}, with no text around it"),
                ),
                None => Problem::at(placed.place(error.line, error.column), error),
            };
            errors.push(problem);
            Reading {
                found,
                state: ReadState::Malformed,
                ..Reading::default()
            }
        })
    }

    /// In a dump, the first line that was pasted along with it: a greeting, a prompt or a fence.
    /// The parser would report a later line.
    fn prose_up_to(self, last: usize) -> Option<usize> {
        let is_prose = |line: &str| {
            let key = line.split_once(':').map(|(key, _)| key);
            !line.is_empty()
                && !line.starts_with([' ', '\t', '#', '-', '{', '}', '[', ']'])
                && key.is_none_or(|key| key.contains(' '))
        };
        let line = self.text.lines().take(last).position(is_prose);
        line.filter(|_| self.source.is_dump())
            .map(|index| index + 1)
    }

    pub(super) fn as_template(self) -> Reading {
        Reading {
            found: template::unjudged(self.source, self.text, self.offset),
            state: ReadState::Template,
            ..Reading::default()
        }
    }

    fn parsed(self, wants: &Wants, detail: Detail) -> Result<Reading, YamlError> {
        let thinned = yaml::thin(self.text, detail);
        let placed = self.source.text_at(&thinned, self.offset);
        let (mut reading, mut has_objects) = (Reading::default(), false);
        for document in yaml::parse(&thinned, detail)? {
            let root = document.root(&placed);
            let objects = extract::objects_of_item(root, self.in_list);
            reading.more |= extract::extract(objects, wants, &mut reading.found);
            reading.has_no_kind |= root.shape() == Shape::Map && TypeMeta::of(root).is_none();
            has_objects |= extract::has_objects(root);
        }
        has_objects |= !reading.found.fragments.is_empty() || !reading.found.items.is_empty();
        reading.state = if has_objects {
            ReadState::Parsed
        } else {
            ReadState::NoObject
        };
        Ok(reading)
    }
}

const ALL: u8 = u8::MAX;

/// How deep the rules look into a CRD that was read in this detail: along each path, and everywhere
/// for the field that a faulty path may have meant.
fn depth_needed(item: &Item, detail: Detail) -> Option<u8> {
    let (Item::Crd(crd), Detail::ToDepth(kept)) = (item, detail) else {
        return None;
    };
    let paths = crd
        .versions
        .iter()
        .flat_map(|version| ScalePath::ALL.map(|scale_path| (version, scale_path)));
    let depths = paths.filter_map(|(version, scale_path)| {
        let path = &version.path(scale_path)?.value;
        Some(match u8::try_from(path.segments().len()).unwrap_or(ALL) {
            length if length > kept && !path.is_under("status") => length,
            _ if PathState::of(crd, version, scale_path) == PathState::Sound => kept,
            _ => ALL,
        })
    });
    depths.max()
}
