//! Reads sources in rounds, in parallel, parsing only what may matter.

use std::ops::Range;

use rayon::prelude::*;
use serde_json::Value;

use super::sniff::{self, Head};
use super::wants::{Had, Wants};
use super::yaml::{self, Detail};
use super::{Source, Sources, extract, kustomize, template, text};
use crate::analysis::decode::{Node, TypeMeta};
use crate::analysis::model::{FileCounts, Inventory, NotChecked, Place, Problem};

#[derive(Debug)]
pub(crate) struct Loaded {
    pub(crate) inventory: Inventory,
    pub(crate) files: FileCounts,
}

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
pub(crate) fn load(sources: &Sources, named: &[String]) -> Loaded {
    load_with(sources, named, false)
}

/// With `thorough`, every document is parsed, whole, in every round: the yardstick for the shortcuts.
pub(super) fn load_with(sources: &Sources, named: &[String], thorough: bool) -> Loaded {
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
    while let Some(mut wants) = round {
        wants.thorough = thorough;
        let found: Vec<Box<Inventory>> = files
            .par_iter_mut()
            .filter(|file| {
                wants.first
                    || wants.thorough
                    || file
                        .deferred
                        .iter()
                        .any(|document| wants.may_want(&document.head))
            })
            .map_init(Vec::new, |buffer, file| file.read(&wants, buffer))
            .flatten_iter()
            .collect();
        found.into_iter().for_each(|found| inventory.append(*found));
        inventory.respell_targets();
        round = Wants::next(&inventory, named, &mut had);
    }
    let checked = files.iter().filter(|file| file.parsed).count();
    Loaded {
        inventory,
        files: FileCounts {
            checked,
            skipped: sources.found.len() - checked,
        },
    }
}

impl Progress<'_> {
    fn read(&mut self, wants: &Wants, buffer: &mut Vec<u8>) -> Option<Box<Inventory>> {
        let failed = |problem| {
            Some(Box::new(Inventory {
                problems: vec![problem],
                ..Inventory::default()
            }))
        };
        let bytes = match self.source.read(buffer) {
            Ok(bytes) => text::without_bom(bytes),
            Err(problem) => return failed(problem),
        };
        let is_wanted = |document: &Deferred| {
            let text = bytes.get(document.bytes.clone()).unwrap_or_default();
            wants.may_be_in(&document.head, text)
                || wants.first && self.source.named
                || wants.thorough
        };
        let candidates: Box<dyn Iterator<Item = Deferred>> = if wants.first {
            let pieces = text::documents(&bytes)
                .filter_map(|range| Some((bytes.get(range.clone())?, range)));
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
        (!wanted.is_empty()).then(|| Box::new(self.parse(&bytes, wanted, wants)))
    }

    fn parse(&mut self, bytes: &[u8], documents: Vec<Deferred>, wants: &Wants) -> Inventory {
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
            let text = text::decode(bytes.get(document.bytes.clone()).unwrap_or_default());
            let reading = read_document(source, &text, lines_before, is_template, wants);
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
    let thinned = if wants.thorough {
        text.into()
    } else {
        yaml::thin(text)
    };
    let origin = source.origin(&thinned, lines_before);
    match (!is_template).then(|| yaml::parse(&thinned, Detail::Lean)) {
        Some(Ok(documents)) => {
            reading.parsed = true;
            for document in &documents {
                reading.more |= extract::extract(document.root(&origin), wants, &mut reading.found);
            }
        }
        Some(Err(error)) if !template::explains(text, &error) => {
            reading
                .found
                .problems
                .push(Problem::at(origin.place(error.line, error.column), error));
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

/// An object with nothing left out, for sending to an API server.
#[derive(Clone, Debug)]
pub(crate) struct WholeDocument {
    pub(crate) of: TypeMeta,
    pub(crate) json: Value,
    /// The place of its name, as in the `Meta` that is decoded from it.
    pub(crate) at: Place,
}

/// The objects whose type `keep` accepts, and what could not be read.
pub(crate) fn whole_documents(
    sources: &Sources,
    keep: impl Fn(&TypeMeta) -> bool + Sync,
) -> (Vec<WholeDocument>, Vec<Problem>) {
    let read = |source: &Source| {
        let mut buffer = Vec::new();
        let bytes = match source.read(&mut buffer) {
            Ok(bytes) => text::without_bom(bytes),
            Err(problem) => return vec![Err(problem)],
        };
        let (mut found, mut lines_before) = (Vec::new(), 0);
        for piece in text::documents(&bytes).filter_map(|range| bytes.get(range)) {
            let text = text::decode(piece);
            let origin = source.origin(&text, lines_before);
            lines_before += text::count_lines(piece);
            match yaml::parse(&text, Detail::Whole) {
                Err(error) => found.push(Err(Problem::at(
                    origin.place(error.line, error.column),
                    error,
                ))),
                Ok(documents) => {
                    let objects = documents
                        .iter()
                        .flat_map(|document| extract::objects_in(document.root(&origin)));
                    found.extend(objects.filter_map(|(node, of)| {
                        let of = of.filter(&keep)?;
                        Some(Ok(WholeDocument {
                            of,
                            json: node.to_json(),
                            at: node.at(&["metadata", "name"])?.place(),
                        }))
                    }));
                }
            }
        }
        found
    };
    let manifests = kustomize::set_patches_aside(&sources.found, &mut Inventory::default());
    let (mut documents, mut problems) = (Vec::new(), sources.problems.clone());
    for outcome in manifests
        .into_par_iter()
        .flat_map_iter(read)
        .collect::<Vec<_>>()
    {
        match outcome {
            Ok(document) => documents.push(document),
            Err(problem) => problems.push(problem),
        }
    }
    (documents, problems)
}
