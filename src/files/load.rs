//! Reads sources in rounds, in parallel, parsing only what may matter.

use std::ops::Range;

use rayon::prelude::*;

use super::sniff::{self, Head};
use super::wants::{Had, Wants};
use super::yaml::{self, Detail};
use super::{Source, Sources, extract, kustomize, template, text};
use crate::analysis::model::{FileCounts, Inventory, NotChecked, Problem};

/// One source, between rounds. Its text is not kept: it is read again if it is wanted.
struct Progress<'s> {
    source: &'s Source,
    size: usize,
    /// The documents that a later round may want.
    deferred: Vec<Deferred>,
    parsed: bool,
}

struct Deferred {
    bytes: Range<usize>,
    head: Head,
}

/// What came of one document.
#[derive(Default)]
struct Reading {
    found: Inventory,
    parsed: bool,
    more: bool,
}

/// Fills an inventory. The CRDs in `named` are loaded even if nothing refers to them.
pub(crate) fn load(sources: &Sources, named: &[String]) -> Inventory {
    let mut inventory = Inventory {
        problems: sources.problems.clone(),
        ..Inventory::default()
    };
    let manifests = kustomize::set_patches_aside(&sources.found, &mut inventory);
    let start = |source| Progress {
        source,
        size: 0,
        deferred: Vec::new(),
        parsed: false,
    };
    let mut files: Vec<Progress<'_>> = manifests.into_iter().map(start).collect();
    let (mut round, mut had) = (Some(Wants::first()), Had::default());
    while let Some(wants) = round {
        let found: Vec<Box<Inventory>> = files
            .par_iter_mut()
            .filter(|file| {
                wants.first
                    || file
                        .deferred
                        .iter()
                        .any(|document| wants.may_want(&document.head))
            })
            .map_init(Vec::new, |buffer, file| file.read(&wants, buffer))
            .flatten_iter()
            .collect();
        found.into_iter().for_each(|found| inventory.append(*found));
        round = Wants::next(&inventory, named, &mut had);
    }
    let checked = files.iter().filter(|file| file.parsed).count();
    inventory.files = Some(FileCounts {
        checked,
        skipped: sources.found.len() - checked,
    });
    inventory
}

impl Progress<'_> {
    fn read(&mut self, wants: &Wants, buffer: &mut Vec<u8>) -> Option<Box<Inventory>> {
        let failed = |problem| {
            Some(Box::new(Inventory {
                problems: vec![problem],
                ..Inventory::default()
            }))
        };
        let whole = match self.source.read(buffer) {
            Ok(bytes) => text::decode(bytes),
            Err(problem) => return failed(problem),
        };
        let bytes = whole.as_bytes();
        let is_wanted = |document: &Deferred| {
            let text = bytes.get(document.bytes.clone()).unwrap_or_default();
            wants.may_be_in(&document.head, text) || wants.first && self.source.named
        };
        let candidates: Box<dyn Iterator<Item = Deferred>> = if wants.first {
            let pieces =
                text::documents(bytes).filter_map(|range| Some((bytes.get(range.clone())?, range)));
            let pieces = pieces.filter(|(text, _)| !text::is_blank(text));
            Box::new(pieces.map(|(text, range)| Deferred {
                bytes: range,
                head: sniff::head(text),
            }))
        } else if bytes.len() == self.size {
            Box::new(std::mem::take(&mut self.deferred).into_iter())
        } else {
            self.deferred.clear();
            return failed(Problem::new(format!(
                "{}: changed while it was being read",
                self.source.name
            )));
        };
        self.size = bytes.len();
        let mut wanted = Vec::new();
        for document in candidates {
            if wanted.len() + self.deferred.len() >= super::Limit::DOCUMENTS {
                self.deferred.clear();
                return failed(Problem::new(format!(
                    "{}: {}",
                    self.source.name,
                    super::Limit::Documents
                )));
            }
            if is_wanted(&document) {
                wanted.push(document);
            } else if bytes
                .get(document.bytes.clone())
                .is_some_and(|text| sniff::contains(text, "kind"))
            {
                self.deferred.push(document);
            }
        }
        (!wanted.is_empty()).then(|| Box::new(self.parse(&whole, wanted, wants)))
    }

    fn parse(&mut self, whole: &str, documents: Vec<Deferred>, wants: &Wants) -> Inventory {
        let bytes = whole.as_bytes();
        let is_template = template::has_control_lines(bytes);
        let (mut position, mut lines) = (0, 0);
        let numbered = documents.into_iter().map(|document| {
            lines += text::count_lines(
                bytes
                    .get(position..document.bytes.start)
                    .unwrap_or_default(),
            );
            position = document.bytes.start;
            (document, lines)
        });
        let numbered: Vec<_> = numbered.collect();
        let source = self.source;
        let read = |(document, lines_before): (Deferred, usize)| {
            let text = whole.get(document.bytes.clone()).unwrap_or_default();
            let reading = read_document(source, text, lines_before, is_template, wants);
            (
                reading.found,
                reading.parsed,
                Vec::from_iter(reading.more.then_some(document)),
            )
        };
        let (found, parsed, again) = numbered.into_par_iter().map(read).reduce(
            Default::default,
            |mut all, (found, parsed, again)| {
                all.0.append(found);
                all.1 |= parsed;
                all.2.extend(again);
                all
            },
        );
        self.parsed |= parsed;
        self.deferred.extend(again);
        self.deferred.sort_by_key(|document| document.bytes.start);
        found
    }
}

fn read_document(
    source: &Source,
    text: &str,
    lines_before: usize,
    is_template: bool,
    wants: &Wants,
) -> Reading {
    let mut reading = Reading::default();
    let thinned = yaml::thin(text);
    let placed = source.text(&thinned, lines_before);
    match (!is_template).then(|| yaml::parse(&thinned, Detail::Lean)) {
        Some(Ok(documents)) => {
            reading.parsed = true;
            for document in &documents {
                reading.more |= extract::extract(document.root(&placed), wants, &mut reading.found);
            }
        }
        Some(Err(error)) if !template::explains(text, &error) => {
            reading
                .found
                .problems
                .push(Problem::at(placed.place(error.line, error.column), error));
        }
        _ => {
            reading.found.fragments = template::fragments(source, text, lines_before);
            if reading.found.fragments.is_empty() {
                reading
                    .found
                    .not_checked
                    .push(NotChecked::new(&source.name, template::HOW_TO_RENDER));
            }
        }
    }
    reading
}
