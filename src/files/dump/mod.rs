//! Reads a dump of any size: each file once, a part at a time, keeping only what is decoded.
//!
//! Two things depend on text that may come later. The items of a `PodList` get their kind from the
//! list, and a CRD says which fields of its objects count. Such parts wait in a spool.

mod file;
mod members;
mod spool;
mod stream;

use std::io;
use std::path::PathBuf;

use rayon::prelude::*;

use super::document::{Document, ReadState, Reading};
use super::wants::Wants;
use super::yaml::Offset;
use super::{Limit, Sources, extract, kustomize, sniff, template, text};
use crate::analysis::model::{FileCounts, Inventory, Item, Problem, SharedParts};
use file::DumpFile;
use spool::Spool;
use stream::{ListType, STEPS, Stream, StreamError};

/// How many bytes are read at once. A document up to this size is parsed whole.
const WINDOW: usize = 8 << 20;
/// The memory of the entry of a part that waits in a spool, with its list's room to grow.
const WAITING: usize = 2 * size_of::<(Label, usize)>();
/// The memory of the row and the finding that `why` may make of an autoscaler or a PDB.
const ANSWER: usize = 2048;

#[derive(Debug, thiserror::Error)]
enum DumpError {
    #[error("{}", Limit::Dump)]
    TooLarge,
    #[error(
        "cannot keep a part of the dump in {}, to read it again: {}; set TMPDIR to a folder with room",
        std::env::temp_dir().display(),
        .0
    )]
    Spool(#[from] io::Error),
}

/// Every object in these files and folders, taken to be of one cluster.
pub(crate) fn load_dump(paths: &[PathBuf]) -> Inventory {
    load(&Sources::of_dump(paths), WINDOW).unwrap_or_else(|error| Inventory {
        problems: vec![Problem::new(error)],
        ..Inventory::default()
    })
}

fn load(sources: &Sources, window: usize) -> Result<Inventory, DumpError> {
    let mut inventory = Inventory {
        problems: sources.problems.clone(),
        ..Inventory::default()
    };
    let (manifests, _) = kustomize::set_patches_aside(&sources.found, &mut inventory);
    let mut reader = Reader {
        files: manifests.into_iter().map(DumpFile::new).collect(),
        window,
        wants: Wants::all_but_custom_objects(),
        knows_list_types: false,
        batch: Vec::new(),
        batch_bytes: 0,
        without_kind: Spool::default(),
        with_custom_objects: Spool::default(),
        shared: SharedParts::default(),
        kept: 0,
    };
    reader.read_all()?;
    let files = reader.files;
    drop(reader.shared);
    let checked = files.iter().filter(|file| file.state == ReadState::Parsed);
    let checked = checked.count();
    inventory.files = Some(FileCounts {
        checked,
        skipped: sources.found.len() - checked,
        ..FileCounts::default()
    });
    extract::add_all(files.into_iter().map(DumpFile::into_found), &mut inventory);
    inventory.drop_copies();
    Ok(inventory)
}

/// All that is known of a part but its text.
struct Label {
    /// The index of its file.
    file: usize,
    offset: Offset,
    list: Option<ListType>,
    is_template: bool,
}

struct Reader<'s> {
    files: Vec<DumpFile<'s>>,
    window: usize,
    wants: Wants,
    /// Whether every list has been read to its end.
    knows_list_types: bool,
    /// Parts are parsed in parallel once there are enough, even if they are of many small files.
    batch: Vec<(Label, String)>,
    batch_bytes: usize,
    without_kind: Spool<Label>,
    with_custom_objects: Spool<Label>,
    shared: SharedParts,
    /// The footprint of all that has been found.
    kept: usize,
}

impl Reader<'_> {
    fn read_all(&mut self) -> Result<(), DumpError> {
        for index in 0..self.files.len() {
            if let Err(error) = self.read_file(index)? {
                self.files[index].fail(error);
            }
        }
        self.read_batch()?;

        self.knows_list_types = true;
        let waiting = std::mem::take(&mut self.without_kind);
        self.read_again(waiting)?;

        let items = self.files.iter().flat_map(|file| &file.found.items);
        let crds = items.filter(|item| matches!(item, Item::Crd(_)));
        self.wants = Wants::custom_objects(&crds.cloned().collect());
        let waiting = std::mem::take(&mut self.with_custom_objects);
        self.read_again(waiting)
    }

    /// The inner error ends this file, and the outer one the whole dump.
    fn read_file(&mut self, index: usize) -> Result<Result<(), StreamError>, DumpError> {
        let mut stream = match self.files[index].source.open() {
            Ok(content) => Stream::new(content, self.window),
            Err(error) => return Ok(Err(error.into())),
        };
        let (of_scaling, mut is_template) = (Wants::first(), false);
        loop {
            // The next parts are cut while the last are parsed.
            let mut parsed = Ok(());
            let next = match self.batch_bytes < self.window / (2 * STEPS) {
                true => stream.next_parts(),
                false => rayon::in_place_scope(|scope| {
                    scope.spawn(|_| parsed = self.read_batch());
                    stream.next_parts()
                }),
            };
            parsed?;
            let parts = match next {
                Ok(Some(parts)) => parts,
                ended => return Ok(ended.map(drop)),
            };
            is_template = is_template || parts.iter().any(|it| template::may_switch(&it.text));
            for part in parts {
                let (file, bytes) = (&mut self.files[index], part.text.as_bytes());
                file.first_line.get_or_insert_with(|| {
                    let lines = part.text.lines();
                    let blank = lines.take_while(|line| text::is_blank(line.as_bytes()));
                    part.offset.start.line + blank.count()
                });
                file.matters = file.matters
                    || part.list.is_some()
                    || of_scaling.concerns(&sniff::contents(bytes), bytes);
                let label = Label {
                    file: index,
                    offset: part.offset,
                    list: part.list,
                    is_template,
                };
                self.add(label, part.text);
            }
        }
    }

    fn read_again(&mut self, spool: Spool<Label>) -> Result<(), DumpError> {
        for entry in spool.read_back()? {
            let (label, text) = entry?;
            self.add(label, text);
            if self.batch_bytes >= self.window {
                self.read_batch()?;
            }
        }
        self.read_batch()
    }

    fn add(&mut self, label: Label, text: String) {
        self.batch_bytes += text.len() + size_of::<(Label, String, Reading)>();
        self.batch.push((label, text));
    }

    fn read_batch(&mut self) -> Result<(), DumpError> {
        let batch = std::mem::take(&mut self.batch);
        self.batch_bytes = 0;
        let read = |(label, text): &(Label, String)| self.read_part(label, text);
        let readings: Vec<Option<Reading>> = batch.par_iter().map(read).collect();
        for ((label, text), reading) in batch.into_iter().zip(readings) {
            let Some(mut reading) = reading else {
                self.kept += WAITING;
                self.without_kind.push(label, &text)?;
                continue;
            };
            self.kept += reading.found.footprint();
            for item in &mut reading.found.items {
                self.kept -= self.shared.share(item);
                if matches!(item, Item::Autoscaler(_) | Item::Pdb(_)) {
                    self.kept += ANSWER;
                }
            }
            let file = &mut self.files[label.file];
            file.state = file.state.max(reading.state);
            file.found.append(reading.found);
            if reading.more && self.wants.first {
                self.kept += WAITING;
                self.with_custom_objects.push(label, &text)?;
            }
        }
        match self.kept > Limit::DUMP {
            true => Err(DumpError::TooLarge),
            false => Ok(()),
        }
    }

    /// `None` for an item that needs the type of its list, while that is not known.
    fn read_part(&self, label: &Label, text: &str) -> Option<Reading> {
        let list_type = label.list.as_ref().map(|list| list.get());
        let document = Document {
            source: self.files[label.file].source,
            text,
            offset: label.offset,
            in_list: list_type.flatten(),
        };
        let reading = match label.is_template {
            true => document.as_template(),
            false => document.read(&self.wants),
        };
        let waits = reading.has_no_kind && list_type == Some(None) && !self.knows_list_types;
        (!waits).then_some(reading)
    }
}

#[cfg(test)]
mod tests;
