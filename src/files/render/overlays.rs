//! `--render`: every deployed kustomization, and what Flux and Argo CD lay over a folder.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::config_maps::ConfigMaps;
use super::failure::{Failure, concerns_scaling};
use super::program::{Blame, Cause};
use super::releases::{Sync, deployments_in};
use super::renderer::PATIENCE;
use super::scratch::Scratch;
use super::wrappers::{WithoutGenerators, wrap};
use super::{Rendered, or_here, source_map};
use crate::analysis::decode::Node;
use crate::analysis::model::{FileText, Purpose, SourceMap};
use crate::files::kustomize::{Kustomizations, Top, is_kustomized};
use crate::files::source::names_by_real_path;
use crate::files::synced::{Folders, resources_in};
use crate::files::{Source, Sources, text};

/// Flux Kustomizations apply each other no more deeply than this.
const DEEPEST: usize = 6;

/// A rendering, or its failure and whether that hides anything.
type Built = Result<Rendered, (Box<Failure>, bool)>;

struct Builder<'s> {
    all: Kustomizations<'s>,
    sources: &'s [Source],
    /// By real path.
    names: HashMap<Cow<'s, Path>, &'s Arc<str>>,
    scratch: &'s Scratch,
}

pub(super) fn render(sources: &mut Sources, scratch: &Scratch) {
    let folders = Folders::new(&sources.found);
    let mut syncs = syncs_in(&sources.found);
    let builder = Builder::new(&sources.found, scratch);
    let synced = |is_plain: bool| {
        let syncs = syncs.iter().filter(move |it| it.is_plain() == is_plain);
        syncs
            .filter_map(|it| folders.find(&it.holder, &it.folder))
            .map(|(real, _)| real)
    };
    let (plain, changed) = (
        HashSet::from_iter(synced(true)),
        HashSet::<_>::from_iter(synced(false).flat_map(|it| resources_in(it, &sources.found))),
    );
    // What is only applied with changes is not deployed as it stands.
    let tops = builder
        .all
        .deployed(&plain)
        .filter(|it| !changed.contains(it.real) || plain.contains(it.real));
    let built = Vec::from_iter(tops)
        .into_par_iter()
        .map(|top| builder.plain(&top))
        .collect();
    add(sources, built);

    // One may patch another, so each is built after those that apply it.
    let mut done = Vec::new();
    for _ in 0..DEEPEST {
        syncs = match done.is_empty() && changed.is_empty() {
            true => return,
            false => syncs_in(&sources.found),
        };
        let mut pending: Vec<(Sync, &Path, &Path)> = Vec::new();
        let of_others = syncs.iter().filter(|it| !it.is_plain());
        let of_others = HashSet::<_>::from_iter(
            of_others.filter_map(|it| folders.find(&it.holder, &it.folder)),
        );
        // A rendering supersedes its loose files, so whoever applies them unchanged needs one too.
        let is_shared = |it: &Sync| {
            let folder = folders.find(&it.holder, &it.folder);
            folder.is_some_and(|folder| of_others.contains(&folder) && !is_kustomized(folder.0))
        };
        for sync in syncs.drain(..).filter(|it| !it.is_plain() || is_shared(it)) {
            let is_new = !done
                .iter()
                .chain(pending.iter().map(|it| &it.0))
                .any(|it| is_like(it, &sync));
            pending.extend(
                folders
                    .find(&sync.holder, &sync.folder)
                    .filter(|_| is_new)
                    .map(|(real, shown)| (sync, real, shown)),
            );
        }
        let is_applied_first = |own: &Sync| {
            let mut others = pending.iter().filter(|(other, ..)| {
                other != own && !Path::new(&*other.holder).starts_with(&own.folder)
            });
            others.any(|(_, _, shown)| Path::new(&*own.holder).starts_with(shown))
        };
        let ready = Vec::from_iter(pending.iter().filter(|(it, ..)| !is_applied_first(it)));
        if ready.is_empty() {
            return;
        }
        let variables = ready
            .iter()
            .flat_map(|(it, ..)| &it.variables)
            .flat_map(|it| &it.from);
        let (found, builder) = (
            ConfigMaps::read(&sources.found, variables),
            Builder::new(&sources.found, scratch),
        );
        let built = ready
            .par_iter()
            .map(|(sync, real, shown)| builder.changed(sync, real, shown, &found));
        let built = built.collect();
        done.extend(ready.into_iter().map(|(it, ..)| it.clone()));
        add(sources, built);
    }
}

/// Whether both give one rendering. Variables may be found beside the holder.
fn is_like(one: &Sync, other: &Sync) -> bool {
    let takes_from_beside = one.variables.as_ref().is_some_and(|it| !it.from.is_empty());
    (&one.folder, &one.changes, &one.variables) == (&other.folder, &other.changes, &other.variables)
        && (!takes_from_beside || one.holder == other.holder)
}

fn syncs_in(sources: &[Source]) -> Vec<Sync> {
    let manifests = sources
        .par_iter()
        .filter(|it| it.purpose().has_own_consumers());
    manifests
        .flat_map_iter(|it| deployments_in(it).syncs)
        .collect()
}

/// Adds the renderings, which then have the last word on what they took in.
fn add(sources: &mut Sources, built: Vec<Built>) {
    let inputs = built
        .iter()
        .flatten()
        .flat_map(|it| it.map.inputs.iter().cloned());
    let inputs = HashSet::<_>::from_iter(inputs);
    let found = sources.found.iter_mut();
    for source in found.filter(|it| it.purpose().has_own_consumers() && inputs.contains(&it.name)) {
        source.set_purpose(Purpose::Superseded);
    }
    for build in built {
        match build {
            Ok(rendered) => sources.add_rendered(rendered, false),
            Err((failure, hides)) => failure.record(sources, hides),
        }
    }
}

/// Keeps the texts that a finding may be traced to. They are read only if it has a consumer.
fn add_files(
    map: &mut SourceMap,
    resources: impl Iterator<Item = FileText>,
    patches: impl Iterator<Item = FileText>,
) {
    if map.has_consumers() {
        let kinds = map
            .sections
            .iter()
            .filter(|it| it.name.is_some())
            .map(|it| &it.kind);
        let kinds = HashSet::<_>::from_iter(kinds);
        map.bases = resources
            .filter(|it| kinds.iter().any(|kind| it.text.contains(*kind)))
            .collect();
        map.patches = patches.collect();
    }
}

/// The same for a kustomization that the user names.
pub(super) fn add_files_of(folder: &Path, map: &mut SourceMap) {
    let head = [Source::file(PathBuf::from(&*map.head), true)];
    let (all, here) = (
        Kustomizations::read(&head),
        Path::new(".").canonicalize().unwrap_or_default(),
    );
    let read = |file: &Path| source_map::file_text(file.strip_prefix(&here).unwrap_or(file));
    if let Ok(real) = folder.canonicalize() {
        let top = all.top("".into(), &real);
        let resources = top.resources.iter().filter_map(|(file, _)| read(file));
        add_files(map, resources, top.others.iter().filter_map(|it| read(it)));
    }
}

impl<'s> Builder<'s> {
    fn new(sources: &'s [Source], scratch: &'s Scratch) -> Self {
        Self {
            all: Kustomizations::read(sources),
            sources,
            names: names_by_real_path(sources),
            scratch,
        }
    }

    fn plain(&self, top: &Top<'_>) -> Built {
        let shown = or_here(Path::new(&*top.folder));
        let start = |copies: Option<&mut WithoutGenerators<'_>>| match copies {
            Some(copies) => copies.of(top.real),
            None => Ok(shown.to_owned()),
        };
        self.build(shown, "", std::slice::from_ref(top), &[], start, |output| {
            output
        })
    }

    fn changed(&self, sync: &Sync, real: &Path, shown: &Path, found: &ConfigMaps) -> Built {
        let changes = serde_json::Value::Object(sync.changes.clone());
        let components = (&changes).strings_at(&["components"]).into_iter();
        let components =
            Vec::from_iter(components.filter_map(|it| real.join(it).canonicalize().ok()));
        let resources = resources_in(real, self.sources);
        let (folders, files): (Vec<_>, Vec<_>) = resources
            .iter()
            .chain(&components)
            .cloned()
            .partition(|it| it.is_dir());
        let tops = Vec::from_iter(folders.iter().map(|it| self.all.top("".into(), it)));
        let start = |mut copies: Option<&mut WithoutGenerators<'_>>| {
            let mut each = |paths: &[PathBuf]| {
                let paths = paths.iter().map(|it| {
                    copies
                        .as_mut()
                        .map_or(Ok(it.clone()), |copies| copies.of(it))
                });
                paths.collect::<Result<Vec<_>, _>>()
            };
            wrap(
                &each(&resources)?,
                &each(&components)?,
                sync.changes.clone(),
                self.scratch,
            )
        };
        let substituted = |output: Vec<u8>| match &sync.variables {
            Some(variables) => variables
                .substituted(&text::decode(&output), found, &sync.holder)
                .into_bytes(),
            None => output,
        };
        let label = format!("{} of {}", sync.by, super::file_behind(&sync.holder));
        let mut rendered = self.build(shown, &label, &tops, &files, start, substituted)?;
        let holder = source_map::file_text(Path::new(&*sync.holder))
            .filter(|_| rendered.map.has_consumers());
        rendered.map.patches.splice(..0, holder);
        Ok(rendered)
    }

    /// `start` gives the folder to build, from the real kustomizations or from their copies.
    fn build(
        &self,
        shown: &Path,
        label: &str,
        tops: &[Top<'_>],
        files: &[PathBuf],
        start: impl Fn(Option<&mut WithoutGenerators<'_>>) -> std::io::Result<PathBuf>,
        finish: impl Fn(Vec<u8>) -> Vec<u8>,
    ) -> Built {
        let mut flags = vec![OsString::from(super::UNRESTRICTED)];
        flags.extend(
            tops.iter()
                .any(|it| it.has_charts)
                .then(|| "--enable-helm".into()),
        );
        let run = |folder: PathBuf| super::kustomize(&folder, &flags, Some(PATIENCE));
        let mut copies = WithoutGenerators::new(self.scratch);
        let output = match tops.iter().find_map(|it| it.remote) {
            Some(remote) => Err(Cause::Remote(remote.to_owned())),
            None => start(None)
                .map_err(Cause::from)
                .and_then(run)
                .or_else(|cause| {
                    let may_help = cause.blame() == Blame::Elsewhere
                        && tops.iter().any(|it| it.has_generators);
                    let copy = may_help.then(|| start(Some(&mut copies))).transpose()?;
                    let again = copy.filter(|_| copies.has_dropped_any).map(run);
                    again.and_then(Result::ok).ok_or(cause)
                }),
        };
        let resources = tops
            .iter()
            .flat_map(|it| &it.resources)
            .map(|(file, _)| *file);
        let resources = resources.chain(files.iter().map(PathBuf::as_path));
        let others = tops.iter().flat_map(|it| &it.others).map(PathBuf::as_path);
        let read = |file: &Path| {
            let read = source_map::file_text(file)?;
            let name = self.names.get(file).map_or(read.name, |it| Arc::clone(it));
            Some(FileText { name, ..read })
        };
        let output = output.map(finish).map_err(|cause| {
            let mut texts = resources.clone().chain(others.clone()).filter_map(read);
            let hides = texts.any(|it| concerns_scaling(&it.text));
            (Failure::new(shown.display(), cause).into(), hides)
        })?;
        let mut map = source_map::of_kustomization(super::name(shown, label), shown, &output);
        let inputs = resources
            .clone()
            .chain(others.clone())
            .filter_map(|it| self.names.get(it));
        map.inputs = inputs.map(|it| Arc::clone(it)).collect();
        map.inputs.sort();
        map.is_partial = copies.may_lack_workloads;
        add_files(
            &mut map,
            resources.filter_map(read),
            others.filter_map(read),
        );
        Ok(Rendered {
            namespace: source_map::only_namespace(&map),
            set: Vec::new(),
            emptied: BTreeMap::new(),
            map,
            output,
        })
    }
}
