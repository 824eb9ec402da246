//! YAML and JSON as Kubernetes reads them, with the position of every node.

mod build;
mod cursor;
mod error;
mod events;
mod json;
mod offset;
mod scalar;
mod thin;
mod zone;

use std::ops::Range;

pub(crate) use cursor::{Cursor, SourceText};
pub(crate) use error::YamlError;
pub(crate) use offset::{Gap, Offset, Position};
pub(crate) use scalar::resolve;
pub(crate) use thin::thin;
pub(crate) use zone::Detail;

/// One document, flat. An alias is a second reference to a node, so nothing is ever expanded.
#[derive(Debug, Default)]
pub(crate) struct Tree {
    nodes: Vec<Stored>,
    /// The members of lists, and the keys and values of mappings in turn.
    children: Vec<u32>,
    strings: String,
    root: u32,
}

#[derive(Clone, Debug)]
struct Stored {
    kind: Kind,
    /// Into `strings` for a scalar, into `children` for a collection.
    content: Range<u32>,
    /// In the text that was parsed.
    bytes: Range<u32>,
    line: u32,
    column: u32,
    /// Whether an alias refers to it.
    shared: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    /// A scalar whose type follows from its spelling.
    Plain,
    Quoted,
    List,
    Map,
    FlowMap,
}

fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl Tree {
    fn node(&self, index: u32) -> Option<&Stored> {
        self.nodes.get(index as usize)
    }

    fn text(&self, index: u32) -> &str {
        let scalar = self
            .node(index)
            .filter(|node| matches!(node.kind, Kind::Plain | Kind::Quoted));
        scalar
            .and_then(|node| self.strings.get(widen(&node.content)))
            .unwrap_or_default()
    }

    /// The children of a node, if it is of one of these kinds.
    fn children(&self, index: u32, kinds: &[Kind]) -> Option<&[u32]> {
        let node = self.node(index).filter(|node| kinds.contains(&node.kind))?;
        self.children.get(widen(&node.content))
    }
}

const MAPS: &[Kind] = &[Kind::Map, Kind::FlowMap];

#[derive(Debug)]
pub(crate) struct Document {
    tree: Tree,
}

/// Where a node stands in the text. Lines and columns count from 1, and are those of its start.
#[derive(Clone, Copy, Debug)]
struct Extent {
    start: usize,
    end: usize,
    line: usize,
    column: usize,
}

/// Parses a stream of YAML documents, or of JSON objects.
pub(crate) fn parse(text: &str, detail: Detail) -> Result<Vec<Document>, YamlError> {
    json::documents(text, detail).unwrap_or_else(|| events::documents(text, detail))
}

#[cfg(test)]
mod tests;
