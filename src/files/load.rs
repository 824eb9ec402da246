//! Reads sources in rounds, in parallel, parsing only what may matter.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::document::{Document, ReadState, Reading};
use super::extract::{self, Found};
use super::sniff::{self, Contents, Names};
use super::text::ReadError;
use super::wants::{Had, Wants};
use super::yaml::Offset;
use super::{
    Limit, Source, Sources, feature_gates, kustomize, markers, operands, remote, template,
    test_data, text,
};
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
    state: ReadState,
    /// Whether a template action may switch its documents on and off. Not known until a document is wanted.
    is_template: Option<bool>,
    /// Whether it may have a CRD, an autoscaler or a PDB.
    concerns_scaling: bool,
    /// Whether it may have a CRD.
    may_define: bool,
    /// Whether it may have an object of which an operator makes a workload.
    has_operands: bool,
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

/// Why a whole file cannot be read.
#[derive(Debug, thiserror::Error)]
enum FileError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Limit(#[from] Limit),
    #[error("changed while it was being read")]
    Changed,
}

/// Fills an inventory. The CRDs in `named` are loaded even if nothing refers to them.
pub(crate) fn load(sources: &Sources, named: &[String]) -> Inventory {
    let mut inventory = Inventory {
        problems: sources.problems.clone(),
        renderings: sources.renderings.clone(),
        files: Some(FileCounts {
            unrendered: sources.unrendered,
            ..FileCounts::default()
        }),
        ..Inventory::default()
    };
    let (manifests, patches) = kustomize::set_patches_aside(&sources.found, &mut inventory);
    let mut files: Vec<Progress<'_>> = manifests.into_iter().map(Progress::new).collect();
    if let Err(limit) = read_in_rounds(sources, named, &mut files, &mut inventory) {
        return Inventory {
            problems: vec![Problem::new(limit)],
            ..Inventory::default()
        };
    }
    let empty = files
        .iter()
        .filter(|file| file.source.named && file.state <= ReadState::NoObject);
    let problems = empty.map(|file| file.source.no_object_problem());
    inventory.problems.extend(problems);
    inventory
        .not_checked
        .extend(sources.not_checked.iter().cloned());
    let templates = sources.templates.par_iter().map(template::of_other_ending);
    extract::add_all(templates.collect::<Vec<_>>().into_iter(), &mut inventory);
    feature_gates::allow_for(sources, &mut inventory);
    let with_operands = files.iter().filter(|it| it.has_operands);
    inventory.units_with_operands = with_operands
        .filter_map(|it| Some(it.source.unit()?.into()))
        .collect();
    inventory.has_packages = sources.found.iter().any(|it| {
        let name = Path::new(&*it.name);
        name.ends_with("Chart.yaml") || kustomize::is_kustomization(name)
    });
    count_files(&files, sources.found.len(), &mut inventory);
    let defined = defined_kinds(&inventory);
    inventory.crds.retain(|crd| {
        crd.meta.origin.purpose() != Purpose::WellKnown || !defined.contains(&crd.kind)
    });
    let kustomizations = LazyCell::new(|| kustomize::Kustomizations::read(&sources.found));
    if !inventory.autoscalers.is_empty() || !inventory.pdbs.is_empty() {
        inventory.builds = kustomizations.builds(&sources.found);
    }
    let applications = &inventory.applications;
    if !patches.is_empty() || applications.iter().any(|it| it.makes_changes()) {
        inventory.routes =
            kustomize::routes(&sources.found, &kustomizations, &patches, applications);
    }
    inventory
}

fn read_in_rounds(
    sources: &Sources,
    named: &[String],
    files: &mut [Progress<'_>],
    inventory: &mut Inventory,
) -> Result<(), Limit> {
    let (kept, mut had) = (&AtomicUsize::new(0), Had::default());
    let mut run = |wants: &Wants, stage, inventory: &mut Inventory| {
        Round { wants, stage, kept }.run(files, inventory)
    };
    run(&Wants::first(), Stage::First, inventory)?;
    inventory.markers = markers::find(sources, &inventory.crds);
    add_well_known(inventory);
    let mut has_read_the_rest = false;
    loop {
        match Wants::next(inventory, named, &mut had) {
            Some(wants) => {
                run(&wants, Stage::Later, inventory)?;
                has_read_the_rest = false;
            }
            None if has_read_the_rest => return Ok(()),
            None => {
                run(&Wants::first(), Stage::Rest, inventory)?;
                has_read_the_rest = true;
            }
        }
    }
}

/// Settles which files are test data, and counts those, the checked and the skipped.
fn count_files(files: &[Progress<'_>], total: usize, inventory: &mut Inventory) {
    let is_aside = |file: &Progress<'_>| file.source.purpose() == Purpose::TestData;
    let deploys_a_crd = files.iter().any(|file| file.may_define && !is_aside(file));
    let taken_back = test_data::take_back_only_crds(inventory, deploys_a_crd);
    let read = files.iter().filter(|file| file.state > ReadState::NoObject);
    let (test_data, mut checked): (Vec<_>, Vec<_>) =
        read.partition(|file| is_aside(file) && !taken_back.contains(&file.source.name));
    checked.retain(|file| file.state == ReadState::Parsed);
    if let Some(counts) = &mut inventory.files {
        (counts.checked, counts.test_data) = (checked.len(), test_data.len());
        counts.skipped = total - checked.len() - test_data.len();
    }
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

impl Round<'_> {
    fn run(&self, files: &mut [Progress<'_>], inventory: &mut Inventory) -> Result<(), Limit> {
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
        extract::add_all(found, inventory);
        match self.is_past_the_limit() {
            true => Err(Limit::Kept),
            false => Ok(()),
        }
    }

    fn may_want(&self, file: &Progress<'_>, document: &Deferred) -> bool {
        if self.stage == Stage::Rest {
            document.is_unread && (file.source.named || file.state > ReadState::NoObject)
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
        let footprint = reading.found.footprint();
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
            state: ReadState::Unread,
            is_template: None,
            concerns_scaling: false,
            may_define: false,
            has_operands: false,
        }
    }

    /// `None` if it has more than `most` bytes.
    fn read(&mut self, round: &Round<'_>, most: usize, buffer: &mut Vec<u8>) -> Option<Vec<Found>> {
        if round.is_past_the_limit() {
            return Some(Vec::new());
        }
        let bytes = self.source.read_up_to(most, buffer).transpose()?;
        let source = self.source;
        // Test data is often malformed on purpose, and a rendering may be one that nobody installs.
        let may_be_faulty =
            source.purpose() == Purpose::TestData || source.is_rendering() && !source.named;
        let mut all = bytes
            .map_err(FileError::from)
            .and_then(|bytes| self.take(round, &text::decode(bytes)))
            .unwrap_or_else(|error| {
                (self.deferred, self.state) = (Vec::new(), ReadState::Malformed);
                let mut found = Found::default();
                found.problems.push(match may_be_faulty {
                    true => Problem::new(error),
                    false => source.problem(error),
                });
                vec![found]
            });
        for found in &mut all {
            if !matches!(
                source.purpose(),
                Purpose::Deployed | Purpose::Sample | Purpose::Superseded
            ) {
                found.fragments.clear();
            }
            if may_be_faulty {
                let problems = found.problems.drain(..);
                found
                    .not_checked
                    .extend(problems.map(|it| source.not_checked(it)));
            }
        }
        Some(all)
    }

    fn take(&mut self, round: &Round<'_>, whole: &str) -> Result<Vec<Found>, FileError> {
        let bytes = whole.as_bytes();
        if round.stage == Stage::First {
            self.size = bytes.len();
            self.deferred = documents(bytes)?;
            self.may_define = self.deferred.iter().any(|it| it.contents.defines.is_some());
            self.has_operands = self.deferred.iter().any(|it| {
                matches!(&it.contents.kinds, Names::Among(kinds) if kinds.iter().any(|it| operands::may_make_workloads(it)))
            });
            round
                .kept
                .fetch_add(self.deferred.len() * DEFERRED, Ordering::Relaxed);
        } else if bytes.len() != self.size {
            return Err(FileError::Changed);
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
            if is_wanted
                || round.stage == Stage::First
                    && remote::may_be_in(&document.contents, text.as_bytes())
            {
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
                        offset: Offset::after_lines(lines),
                        in_list: None,
                    },
                ));
            }
        }
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let is_template = *self.is_template.get_or_insert_with(|| {
            text::documents(bytes).any(|range| whole.get(range).is_some_and(template::may_switch))
        });
        let fold = |(mut found, state, mut done): (Found, ReadState, Vec<_>), (index, document)| {
            let reading = round.read(document, is_template);
            found.append(reading.found);
            done.push((index, reading.more));
            (found, state.max(reading.state), done)
        };
        let parts: Vec<_> = wanted
            .into_par_iter()
            .fold(Default::default, fold)
            .collect();
        let (mut all, mut stays) = (Vec::new(), vec![true; self.deferred.len()]);
        let has_been_judged = self.state > ReadState::NoObject;
        for (mut found, state, done) in parts {
            found.report_malformed(self.source, self.concerns_scaling || self.source.named);
            // What no round wanted has no CRD or consumer, so it is not worth listing.
            if round.stage == Stage::Rest && has_been_judged {
                found.not_checked.clear();
            }
            self.state = self.state.max(state);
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

fn documents(bytes: &[u8]) -> Result<Vec<Deferred>, Limit> {
    let pieces =
        text::documents(bytes).filter_map(|range| Some((bytes.get(range.clone())?, range)));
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
