//! A node of a parsed document that knows its place in the file.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use super::{Document, Kind, MAPS, Offset, Position, Stored, scalar, widen};
use crate::analysis::decode::{Node, Shape};
use crate::analysis::model::{Excerpt, Location, Origin, Place, SourceFile};

/// The text that was parsed, and where it stands.
#[derive(Clone, Debug)]
pub(crate) struct SourceText<'a> {
    pub(crate) origin: Origin,
    pub(crate) text: &'a str,
    pub(crate) offset: Offset,
}

impl<'a> SourceText<'a> {
    /// A text whose places are not reported.
    pub(crate) fn unnamed(text: &'a str) -> Self {
        Self {
            origin: Origin::File(SourceFile::alone("")),
            text,
            offset: Offset::after_lines(0),
        }
    }

    /// A place with no excerpt. `line` counts within the text.
    pub(crate) fn place(&self, line: usize, column: usize) -> Place {
        Some(Arc::new(self.location(line, column)))
    }

    fn location(&self, line: usize, column: usize) -> Location {
        let Position { line, column } = self.offset.in_file(Position { line, column });
        Location {
            file: self
                .origin
                .file()
                .map(|file| file.name.clone())
                .unwrap_or_default(),
            line,
            column,
            excerpt: None,
        }
    }

    /// The line around `bytes`, or a window of it where JSON stands all on one line.
    fn excerpt(&self, bytes: Range<usize>) -> Option<Excerpt> {
        const REACH: usize = 120;
        // `why` shows none, and a dump has several for each of its many objects.
        if self.origin.file().is_some_and(|file| file.is_dump) {
            return None;
        }
        let window_start = self
            .text
            .ceil_char_boundary(bytes.start.saturating_sub(REACH));
        let before = self
            .text
            .get(window_start..bytes.start)?
            .rsplit(['\n', '\r'])
            .next()?;
        let window_end = self.text.floor_char_boundary(bytes.start + REACH);
        let after = self
            .text
            .get(bytes.start..window_end)?
            .split(['\n', '\r'])
            .next()?;
        let marked = before.len()..before.len() + bytes.len().min(after.len());
        Some(Excerpt {
            text: [before, after].concat().into(),
            marked,
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor<'a> {
    document: &'a Document,
    placed: &'a SourceText<'a>,
    index: u32,
    key: Option<u32>,
}

impl Document {
    pub(crate) fn root<'a>(&'a self, placed: &'a SourceText<'a>) -> Cursor<'a> {
        Cursor {
            document: self,
            placed,
            index: self.tree.root,
            key: None,
        }
    }
}

impl<'a> Cursor<'a> {
    pub(crate) fn origin(self) -> &'a Origin {
        &self.placed.origin
    }

    fn stored(self) -> Option<&'a Stored> {
        self.document.tree.node(self.index)
    }

    fn pairs(self) -> &'a [[u32; 2]] {
        self.document
            .tree
            .children(self.index, MAPS)
            .unwrap_or_default()
            .as_chunks()
            .0
    }

    /// The key that it stands under.
    pub(crate) fn key(self) -> Option<Self> {
        Some(Self {
            index: self.key?,
            key: None,
            ..self
        })
    }

    /// Its extent in the text that was parsed. A block collection runs up to whatever follows.
    pub(crate) fn bytes(self) -> Range<usize> {
        self.stored()
            .map(|node| widen(&node.bytes))
            .unwrap_or_default()
    }

    pub(crate) fn is_flow_map(self) -> bool {
        self.stored().is_some_and(|node| node.kind == Kind::FlowMap)
    }

    /// Whether an alias refers to it or to a node that holds it, so that an edit would show twice.
    pub(crate) fn is_within_shared(self) -> bool {
        let Some(own) = self.stored() else {
            return false;
        };
        let holds =
            |node: &Stored| node.bytes.start <= own.bytes.start && own.bytes.end <= node.bytes.end;
        self.document
            .tree
            .nodes
            .iter()
            .any(|node| node.shared && holds(node))
    }
}

impl<'a> Node<'a> for Cursor<'a> {
    fn shape(self) -> Shape<'a> {
        match self.stored().map(|node| node.kind) {
            None => Shape::Null,
            Some(Kind::Plain) => scalar::resolve(self.document.tree.text(self.index)),
            Some(Kind::Quoted) => Shape::Text(self.document.tree.text(self.index)),
            Some(Kind::List) => Shape::List,
            Some(Kind::Map | Kind::FlowMap) => Shape::Map,
        }
    }

    // Of duplicate keys the last wins.
    fn entry(self, wanted: &str) -> Option<Self> {
        let &[key, index] = self
            .pairs()
            .iter()
            .rev()
            .find(|[key, _]| self.document.tree.text(*key) == wanted)?;
        Some(Self {
            index,
            key: Some(key),
            ..self
        })
    }

    fn entries(self) -> Vec<(&'a str, Self)> {
        let entry = |&[key, index]: &[u32; 2]| {
            (
                self.document.tree.text(key),
                Self {
                    index,
                    key: Some(key),
                    ..self
                },
            )
        };
        let mut entries: Vec<_> = self.pairs().iter().map(entry).collect();
        // Generated files have their keys in order, and so none twice.
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            let mut seen = HashSet::new();
            entries.reverse();
            entries.retain(|(key, _)| seen.insert(*key));
            entries.reverse();
        }
        entries
    }

    fn len(self) -> usize {
        self.pairs().len()
    }

    fn items(self) -> Vec<Self> {
        let members = self
            .document
            .tree
            .children(self.index, &[Kind::List])
            .unwrap_or_default();
        members
            .iter()
            .map(|&index| Self {
                index,
                key: None,
                ..self
            })
            .collect()
    }

    fn place(self) -> Place {
        let node = self.stored()?;
        let location = self
            .placed
            .location(node.line as usize, node.column as usize);
        Some(Arc::new(Location {
            excerpt: self.placed.excerpt(self.bytes()),
            ..location
        }))
    }

    fn spelling(self) -> Option<&'a str> {
        let is_a_scalar = matches!(self.stored()?.kind, Kind::Plain | Kind::Quoted);
        is_a_scalar.then(|| self.document.tree.text(self.index))
    }

    fn key_place(self) -> Place {
        self.key().unwrap_or(self).place()
    }
}
