//! From the nodes of a text to a tree, within limits, with merge keys applied.

use std::collections::HashMap;

use super::error::Cause;
use super::{Detail, Document, Extent};

use super::zone::Zone;
use super::{Kind, MAPS, Stored, Tree, scalar};
use crate::files::Limit;

/// A finished node, with the size and depth that it would have with its aliases expanded.
#[derive(Clone, Copy)]
struct Built {
    index: u32,
    size: usize,
    depth: usize,
}

struct Frame {
    kind: Kind,
    zone: Zone,
    anchor: usize,
    extent: Extent,
    /// Where its children start in `Builder::pending`.
    first: usize,
    /// Whether the next node is a key.
    wants_key: bool,
    /// The zone of the value that belongs to the last key.
    next: Zone,
    merges: bool,
    size: usize,
    depth: usize,
}

#[derive(Default)]
pub(super) struct Builder {
    pub(super) documents: Vec<Document>,
    tree: Tree,
    frames: Vec<Frame>,
    pending: Vec<u32>,
    anchors: HashMap<usize, Built>,
    detail: Detail,
    /// Nodes kept, and nodes that aliases stand for, over all documents of the text.
    kept: usize,
    aliased: usize,
}

/// Texts are far below 4 GiB, by the limit on their size.
fn narrow(number: usize) -> u32 {
    u32::try_from(number).unwrap_or(u32::MAX)
}

impl Builder {
    pub(super) fn new(detail: Detail) -> Self {
        Self {
            detail,
            ..Self::default()
        }
    }

    /// Makes room for a document of so many bytes, if it is small. A dump has very many of those,
    /// and their trees would else spend a third of the time on growing.
    pub(super) fn expect(&mut self, bytes: usize) {
        let bytes = bytes.min(8 << 10);
        self.tree.nodes.reserve(bytes / 8);
        self.tree.children.reserve(bytes / 8);
        self.tree.strings.reserve(bytes);
        self.frames.reserve(16);
        self.pending.reserve(64);
    }

    pub(super) fn end_document(&mut self) {
        self.anchors.clear();
        self.documents.push(Document {
            tree: std::mem::take(&mut self.tree),
        });
    }

    /// Whether the node that starts now, with no anchor, is kept.
    pub(super) fn keeps_next(&self) -> bool {
        self.zone(0) != Zone::Unread
    }

    fn is_key(&self) -> bool {
        self.frames.last().is_some_and(|frame| frame.wants_key)
    }

    /// The zone of the node that starts now. An anchored node is kept wherever it stands.
    fn zone(&self, anchor: usize) -> Zone {
        match self.frames.last().map(|frame| {
            if frame.wants_key {
                frame.zone
            } else {
                frame.next
            }
        }) {
            Some(zone) if anchor != 0 => zone.anchored(),
            zone => zone.unwrap_or(Zone::Outside),
        }
    }

    pub(super) fn scalar(
        &mut self,
        text: &str,
        kind: Kind,
        anchor: usize,
        extent: Extent,
    ) -> Result<(), Cause> {
        if self.zone(anchor) == Zone::Unread {
            return self.attach(None);
        }
        let is_key = self.is_key();
        let respelt = (is_key && kind == Kind::Plain)
            .then(|| scalar::respelt_key(text))
            .flatten();
        let start = narrow(self.tree.strings.len());
        self.tree
            .strings
            .push_str(respelt.as_deref().unwrap_or(text));
        let content = start..narrow(self.tree.strings.len());
        let index = self.store(kind, content, extent)?;
        self.finish(
            Built {
                index,
                size: 1,
                depth: 0,
            },
            anchor,
        )
    }

    pub(super) fn open(&mut self, kind: Kind, anchor: usize, extent: Extent) -> Result<(), Cause> {
        if self.is_key() {
            return Err(Cause::ComplexKey);
        }
        if self.frames.len() >= Limit::DEPTH {
            return Err(Cause::Limit(Limit::Depth));
        }
        let zone = self.zone(anchor);
        let (first, wants_key) = (self.pending.len(), kind != Kind::List);
        self.frames.push(Frame {
            kind,
            zone,
            anchor,
            extent,
            first,
            wants_key,
            next: zone,
            merges: false,
            size: 1,
            depth: 1,
        });
        Ok(())
    }

    pub(super) fn close(&mut self, end: usize) -> Result<(), Cause> {
        let Some(frame) = self.frames.pop() else {
            return Ok(());
        };
        if frame.zone == Zone::Unread {
            return self.attach(None);
        }
        let start = narrow(self.tree.children.len());
        if frame.merges {
            let own = self.pending.split_off(frame.first);
            let merged = self.merged(&own).ok_or(Cause::Merge)?;
            self.tree.children.extend(merged);
        } else {
            self.tree.children.extend(self.pending.drain(frame.first..));
        }
        let index = self.store(
            frame.kind,
            start..narrow(self.tree.children.len()),
            Extent {
                end,
                ..frame.extent
            },
        )?;
        self.finish(
            Built {
                index,
                size: frame.size,
                depth: frame.depth,
            },
            frame.anchor,
        )
    }

    /// Entries apply in order and the last wins, so a later `<<` overrides an explicit key.
    /// In a list of merges the first wins.
    fn merged(&self, own: &[u32]) -> Option<Vec<u32>> {
        let mut entries = Vec::new();
        for &[key, value] in own.as_chunks().0 {
            if !self.is_merge_key(key) {
                entries.extend([key, value]);
                continue;
            }
            let alone = [value];
            for &source in self
                .tree
                .children(value, &[Kind::List])
                .unwrap_or(&alone)
                .iter()
                .rev()
            {
                entries.extend(self.tree.children(source, MAPS)?);
            }
        }
        Some(entries)
    }

    fn is_merge_key(&self, key: u32) -> bool {
        self.tree.text(key) == "<<"
            && self
                .tree
                .node(key)
                .is_some_and(|node| node.kind == Kind::Plain)
    }

    pub(super) fn alias(&mut self, anchor: usize) -> Result<(), Cause> {
        let built = *self.anchors.get(&anchor).ok_or(Cause::Cycle)?;
        self.aliased = self.aliased.saturating_add(built.size);
        if self.aliased > Limit::ALIASED {
            return Err(Cause::Limit(Limit::Aliases));
        }
        if self.frames.len() + built.depth > Limit::DEPTH {
            return Err(Cause::Limit(Limit::Depth));
        }
        if self.is_key() && built.depth > 0 {
            return Err(Cause::ComplexKey);
        }
        if let Some(node) = self.tree.nodes.get_mut(built.index as usize) {
            node.shared = true;
            // A long scalar costs memory each time that it is read out.
            self.aliased += node.bytes.len() / 64;
        }
        self.attach(Some(built))
    }

    fn store(
        &mut self,
        kind: Kind,
        content: std::ops::Range<u32>,
        extent: Extent,
    ) -> Result<u32, Cause> {
        self.kept += 1;
        if self.kept > Limit::NODES || self.tree.children.len() > 2 * Limit::NODES {
            return Err(Cause::Limit(Limit::Nodes));
        }

        self.tree.nodes.push(Stored {
            kind,
            content,
            bytes: narrow(extent.start)..narrow(extent.end),
            line: narrow(extent.line),
            column: narrow(extent.column),
            shared: false,
        });
        Ok(narrow(self.tree.nodes.len() - 1))
    }

    fn finish(&mut self, built: Built, anchor: usize) -> Result<(), Cause> {
        if anchor != 0 {
            self.anchors.insert(anchor, built);
        }
        self.attach(Some(built))
    }

    /// Gives a node to its parent. `None` stands for one that is not kept.
    fn attach(&mut self, built: Option<Built>) -> Result<(), Cause> {
        let merges = self.is_key() && built.is_some_and(|key| self.is_merge_key(key.index));
        let Some(parent) = self.frames.last_mut() else {
            self.tree.root = built.map_or(0, |built| built.index);
            return Ok(());
        };
        let was_key = parent.wants_key;
        parent.wants_key = parent.kind != Kind::List && !was_key;
        if parent.zone == Zone::Unread {
            return Ok(());
        }
        let Some(built) = built else {
            // The value is not kept, so neither is its key.
            self.pending.pop();
            return Ok(());
        };
        if was_key {
            parent.merges |= merges;
            if !merges {
                parent.next = parent
                    .zone
                    .under(self.tree.text(built.index).as_bytes(), self.detail);
            } else {
                parent.next = parent.zone;
            }
        }
        parent.size = parent.size.saturating_add(built.size);
        parent.depth = parent.depth.max(built.depth + 1);
        self.pending.push(built.index);
        Ok(())
    }
}
