//! YAML and JSON as Kubernetes reads them, with the position of every node.

mod build;
mod cursor;
mod scalar;
mod thin;
mod zone;

use std::ops::Range;

pub(crate) use build::{Detail, YamlError};
pub(crate) use cursor::{Cursor, SourceText};
pub(crate) use scalar::resolve;
pub(crate) use thin::thin;

use super::Limit;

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

/// A document, and where in the parsed text the positions of its nodes count from.
#[derive(Debug)]
pub(crate) struct Document {
    tree: Tree,
    offset: usize,
    lines_before: usize,
}

/// Parses a stream of YAML documents, or of JSON objects.
pub(crate) fn parse(text: &str, detail: Detail) -> Result<Vec<Document>, YamlError> {
    let whole = |tree| Document {
        tree,
        offset: 0,
        lines_before: 0,
    };
    let error = match build::trees(text, detail) {
        Ok(trees) => return Ok(trees.into_iter().map(whole).collect()),
        Err(error) => error,
    };
    let Some(pieces) = json_stream(text).filter(|_| !error.is_limit()) else {
        return Err(error);
    };
    let (mut documents, mut lines_before, mut nodes) = (Vec::new(), 0, 0);
    for piece in pieces {
        let json = text.get(piece.clone()).unwrap_or_default();
        for tree in build::trees(json, detail).map_err(|error| error.after_lines(lines_before))? {
            nodes += tree.nodes.len();
            documents.push(Document {
                tree,
                offset: piece.start,
                lines_before,
            });
        }
        if nodes > Limit::NODES {
            return Err(YamlError::limit(Limit::Nodes, lines_before + 1));
        }
        lines_before += super::text::count_lines(json.as_bytes());
    }
    Ok(documents)
}

/// The extent of each value, if the text is several JSON values in a row.
fn json_stream(text: &str) -> Option<Vec<Range<usize>>> {
    if !text.trim_start().starts_with('{') {
        return None;
    }
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<serde::de::IgnoredAny>();
    let (mut pieces, mut start) = (Vec::new(), 0);
    while let Some(value) = stream.next() {
        value.ok()?;
        pieces.push(start..stream.byte_offset());
        start = stream.byte_offset();
    }
    (pieces.len() > 1).then_some(pieces)
}

#[cfg(test)]
mod tests;
