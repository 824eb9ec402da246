//! Reads sources in rounds, in parallel, parsing only what may matter.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::document::{Document, Outcome, Reading, WHAT_A_DUMP_IS, as_not_checked};
use super::extract::Found;
use super::sniff::{self, Contents};
use super::wants::{Had, Wants};
use super::{Limit, Source, Sources, kustomize, markers, template, test_data, text};
use crate::analysis::decode::well_known_crd;
use crate::analysis::model::{
    Crd, FileCounts, GroupKind, Inventory, Item, Problem, Purpose, WellKnown,
};

/// Larger files are read one at a time, so that no two are in memory together.
const LARGE: usize = 16 << 20;
/// The memory that a document takes while it waits for a later round.
const DEFERRED: usize = 128;

/// One source, between rounds. Its text is not kept: it is read again if it is wanted.
struct Progress<'s> {
    source: &'s Source,
    size: usize,
    /// The documents that a later round may want.
    deferred: Vec<Deferred>,
    outcome: Outcome,
    /// Whether nothing in it can be taken as it stands. Not known until a document is wanted.
    is_template: Option<bool>,
    /// Whether it may have a CRD, an autoscaler or a PDB.
    concerns_scaling: bool,
    /// Whether it may have a CRD.
    may_define: bool,
}

struct Deferred {
    bytes: Range<usize>,
    contents: Contents,
    is_unread: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// Cuts each file into documents, and reads those that may declare scale or use it.
    First,
    /// Reads what earlier rounds have referred to.
    Later,
    /// Parses the rest of each file that matters, so that a file is held to the same standard
    /// whether it was named or found.
    Rest,
}

struct Round<'a> {
    wants: &'a Wants,
    stage: Stage,
    /// The footprint of all that the rounds have found.
    kept: &'a AtomicUsize,
}

/// Fills an inventory. The CRDs in `named` are loaded even if nothing refers to them.
pub(crate) fn load(sources: &Sources, named: &[String]) -> Inventory {
    let (mut had, mut is_first) = (Had::default(), true);
    let mut inventory = in_rounds(sources, |inventory| {
        if std::mem::take(&mut is_first) {
            inventory.markers = markers::find(sources, &inventory.crds);
            add_well_known(inventory);
        }
        Wants::next(inventory, named, &mut had)
    });
    let defined = defined_kinds(&inventory);
    inventory.crds.retain(|crd| {
        crd.meta.origin.purpose() != Purpose::WellKnown || !defined.contains(&crd.kind)
    });
    if !inventory.autoscalers.is_empty() {
        inventory.builds = kustomize::Kustomizations::read(&sources.found).builds(&sources.found);
    }
    inventory
}

fn defined_kinds(inventory: &Inventory) -> HashSet<GroupKind> {
    let counts = |crd: &&Arc<Crd>| {
        !matches!(
            crd.meta.origin.purpose(),
            Purpose::WellKnown | Purpose::TestData
        )
    };
    inventory
        .crds
        .iter()
        .filter(counts)
        .map(|crd| crd.kind.clone())
        .collect()
}

/// Stands in for the CRDs that manifests of autoscalers need, until the input turns out to have them.
fn add_well_known(inventory: &mut Inventory) {
    let manifests = inventory
        .autoscalers
        .iter()
        .filter(|it| !it.meta.origin.is_stored());
    let targeted = BTreeSet::from_iter(manifests.map(|it| &it.target.kind));
    let defined = defined_kinds(inventory);
    let known = targeted
        .into_iter()
        .filter(|kind| !defined.contains(kind))
        .filter_map(WellKnown::of);
    let crds = Vec::from_iter(known.filter_map(well_known_crd));
    inventory.extend(crds.into_iter().map(|crd| Item::Crd(crd.into())));
}

/// Every object in these files and folders, taken to be of one cluster.
pub(crate) fn load_dump(paths: &[PathBuf]) -> Inventory {
    let mut is_done = false;
    let rest = |inventory: &mut Inventory| {
        (!std::mem::replace(&mut is_done, true)).then(|| Wants::everything(inventory))
    };
    let mut inventory = in_rounds(&Sources::of_dump(paths), rest);
    inventory.drop_copies();
    inventory
}

/// `later` says what each round after the first is to read.
fn in_rounds(
    sources: &Sources,
    mut later: impl FnMut(&mut Inventory) -> Option<Wants>,
) -> Inventory {
    let mut inventory = Inventory {
        problems: sources.problems.clone(),
        renderings: sources.renderings.clone(),
        files: Some(FileCounts {
            unrendered: sources.unrendered,
            ..FileCounts::default()
        }),
        ..Inventory::default()
    };
    let manifests = kustomize::set_patches_aside(&sources.found, &mut inventory);
    let mut files: Vec<Progress<'_>> = manifests.into_iter().map(Progress::new).collect();
    let kept = &AtomicUsize::new(0);
    let mut next = Some((Wants::first(), Stage::First));
    while let Some((wants, stage)) = next {
        let round = Round {
            wants: &wants,
            stage,
            kept,
        };
        round.run(&mut files, &mut inventory);
        if round.is_past_the_limit() {
            return Inventory {
                problems: vec![Problem::new(Limit::Kept)],
                ..Inventory::default()
            };
        }
        next = match later(&mut inventory) {
            Some(wants) => Some((wants, Stage::Later)),
            None => (stage != Stage::Rest).then(|| (Wants::first(), Stage::Rest)),
        };
    }
    let empty = files
        .iter()
        .filter(|file| file.source.named && file.outcome <= Outcome::NoObject);
    inventory
        .problems
        .extend(empty.map(|file| no_object_in(file.source)));
    inventory
        .not_checked
        .retain(|gap| !sources.of_failed_charts.contains(&gap.what));
    inventory
        .not_checked
        .extend(sources.not_checked.iter().cloned());
    let is_aside = |file: &Progress<'_>| file.source.purpose() == Purpose::TestData;
    let deploys_a_crd = files.iter().any(|file| file.may_define && !is_aside(file));
    let taken_back = test_data::take_back_only_crds(&mut inventory, deploys_a_crd);
    let read = files.iter().filter(|file| file.outcome > Outcome::NoObject);
    let (test_data, mut checked): (Vec<_>, Vec<_>) =
        read.partition(|file| is_aside(file) && !taken_back.contains(&file.source.name));
    checked.retain(|file| file.outcome == Outcome::Parsed);
    if let Some(counts) = &mut inventory.files {
        (counts.checked, counts.test_data) = (checked.len(), test_data.len());
        counts.skipped = sources.found.len() - checked.len() - test_data.len();
    }
    inventory
}

fn no_object_in(source: &Source) -> Problem {
    let whole = source.to_text().unwrap_or_default();
    let line = whole
        .lines()
        .position(|line| !text::is_blank(line.as_bytes()));
    match line.filter(|_| source.is_dump()) {
        Some(line) => Problem::at(
            source.text(&whole, 0).place(line + 1, 1),
            format!(
                "this is no Kubernetes object: it has no apiVersion and kind. {WHAT_A_DUMP_IS}"
            ),
        ),
        None => Problem::new(format!(
            "{} holds no Kubernetes object; is it a manifest, and did its download succeed?",
            source.name
        )),
    }
}

impl Round<'_> {
    fn run(&self, files: &mut [Progress<'_>], inventory: &mut Inventory) {
        let is_wanted = |file: &&mut Progress<'_>| {
            self.stage == Stage::First
                || file
                    .deferred
                    .iter()
                    .any(|document| self.may_want(file, document))
        };
        let small: Vec<_> = files
            .par_iter_mut()
            .filter(is_wanted)
            .map_init(Vec::new, |buffer, file| {
                (file.read(self, LARGE, buffer), file)
            })
            .collect();
        let found = small.into_iter().flat_map(|(found, file)| {
            found
                .or_else(|| file.read(self, usize::MAX, &mut Vec::new()))
                .unwrap_or_default()
        });
        let mut items = Vec::new();
        for found in found {
            items.push(found.items);
            inventory.fragments.extend(found.fragments);
            inventory.not_checked.extend(found.not_checked);
            inventory.problems.extend(found.problems);
            if let Some(counts) = &mut inventory.files {
                counts.unrendered += found.unrendered;
            }
        }
        inventory.extend(items.into_iter().flatten());
    }

    fn may_want(&self, file: &Progress<'_>, document: &Deferred) -> bool {
        if self.stage == Stage::Rest {
            document.is_unread && (file.source.named || file.outcome > Outcome::NoObject)
        } else {
            self.wants.may_want(&document.contents)
        }
    }

    fn is_past_the_limit(&self) -> bool {
        self.kept.load(Ordering::Relaxed) > Limit::KEPT
    }

    fn read(&self, document: Document<'_>, is_template: bool) -> Reading {
        if self.is_past_the_limit() {
            return Reading::default();
        }
        let reading = if is_template {
            document.as_template()
        } else {
            document.read(self.wants)
        };
        let footprint = reading.found.items.iter().map(Item::footprint).sum();
        self.kept.fetch_add(footprint, Ordering::Relaxed);
        reading
    }
}

impl<'s> Progress<'s> {
    fn new(source: &'s Source) -> Self {
        Self {
            source,
            size: 0,
            deferred: Vec::new(),
            outcome: Outcome::Unread,
            is_template: None,
            concerns_scaling: false,
            may_define: false,
        }
    }

    fn problem(&self, cause: impl std::fmt::Display) -> Problem {
        Problem::new(format!("{}: {cause}", self.source.name))
    }

    /// `None` if it has more than `most` bytes.
    fn read(&mut self, round: &Round<'_>, most: usize, buffer: &mut Vec<u8>) -> Option<Vec<Found>> {
        if round.is_past_the_limit() {
            return Some(Vec::new());
        }
        let bytes = self.source.read_up_to(most, buffer).transpose()?;
        let mut all = bytes
            .and_then(|bytes| self.take(round, &text::decode(bytes)))
            .unwrap_or_else(|problem| {
                (self.deferred, self.outcome) = (Vec::new(), Outcome::Malformed);
                vec![Found {
                    problems: vec![problem],
                    ..Found::default()
                }]
            });
        let source = self.source;
        for found in &mut all {
            if !matches!(
                source.purpose(),
                Purpose::Deployed | Purpose::Sample | Purpose::Superseded
            ) {
                found.fragments.clear();
            }
            // Test data is often malformed on purpose, and a rendering may be one that nobody installs.
            if source.purpose() == Purpose::TestData || source.is_rendering() && !source.named {
                found.not_checked.extend(
                    found
                        .problems
                        .drain(..)
                        .map(|it| as_not_checked(source, it)),
                );
            }
        }
        Some(all)
    }

    fn take(&mut self, round: &Round<'_>, whole: &str) -> Result<Vec<Found>, Problem> {
        let bytes = whole.as_bytes();
        if round.stage == Stage::First {
            self.size = bytes.len();
            let deferred = match self.source.is_dump() {
                true => documents(bytes, text::saved_documents(bytes)),
                false => documents(bytes, text::documents(bytes)),
            };
            self.deferred = deferred.map_err(|limit| self.problem(limit))?;
            self.may_define = self.deferred.iter().any(|it| it.contents.defines.is_some());
            round
                .kept
                .fetch_add(self.deferred.len() * DEFERRED, Ordering::Relaxed);
        } else if bytes.len() != self.size {
            return Err(self.problem("changed while it was being read"));
        }
        let (mut position, mut lines) = (0, 0);
        let mut wanted = Vec::new();
        for (index, document) in self.deferred.iter().enumerate() {
            let text = whole.get(document.bytes.clone()).unwrap_or_default();
            let is_wanted = if round.stage == Stage::Rest {
                document.is_unread
            } else {
                round.wants.may_be_in(&document.contents, text.as_bytes())
            };
            if round.stage == Stage::First {
                self.concerns_scaling |= is_wanted || document.contents.defines.is_some();
            }
            if is_wanted {
                lines += text::count_lines(
                    bytes
                        .get(position..document.bytes.start)
                        .unwrap_or_default(),
                );
                position = document.bytes.start;
                wanted.push((
                    index,
                    Document {
                        source: self.source,
                        text,
                        lines_before: lines,
                        is_bystander: round.stage != Stage::First
                            && !self.concerns_scaling
                            && !self.source.named,
                    },
                ));
            }
        }
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let is_template = *self
            .is_template
            .get_or_insert_with(|| template::switches_documents(whole));
        let fold = |(mut found, outcome, mut done): (Found, Outcome, Vec<_>), (index, document)| {
            let reading = round.read(document, is_template);
            found.append(reading.found);
            done.push((index, reading.more));
            (found, outcome.max(reading.outcome), done)
        };
        let parts: Vec<_> = wanted
            .into_par_iter()
            .fold(Default::default, fold)
            .collect();
        let (mut all, mut stays) = (Vec::new(), vec![true; self.deferred.len()]);
        let has_been_judged = self.outcome > Outcome::NoObject;
        for (mut found, outcome, done) in parts {
            // A template that no round wanted does not concern scaling.
            if round.stage == Stage::Rest && has_been_judged {
                found.not_checked.clear();
            }
            self.outcome = self.outcome.max(outcome);
            all.push(found);
            for (index, more) in done {
                if let Some((document, stays)) =
                    self.deferred.get_mut(index).zip(stays.get_mut(index))
                {
                    (document.is_unread, *stays) = (false, more);
                }
            }
        }
        let mut stays = stays.into_iter();
        self.deferred.retain(|_| stays.next().unwrap_or(true));
        self.deferred.shrink_to_fit();
        Ok(all)
    }
}

fn documents(
    bytes: &[u8],
    ranges: impl Iterator<Item = Range<usize>>,
) -> Result<Vec<Deferred>, Limit> {
    let pieces = ranges.filter_map(|range| Some((bytes.get(range.clone())?, range)));
    let pieces = pieces.filter(|(text, _)| !text::is_blank(text));
    let documents: Vec<Deferred> = pieces
        .map(|(text, range)| Deferred {
            bytes: range,
            contents: sniff::contents(text),
            is_unread: true,
        })
        .take(Limit::DOCUMENTS + 1)
        .collect();
    if documents.len() > Limit::DOCUMENTS {
        Err(Limit::Documents)
    } else {
        Ok(documents)
    }
}
