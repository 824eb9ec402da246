//! Works out which patches each file meets on each of its ways to a cluster.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::is_kustomized;
use super::patches::Patches;
use super::tree::{Kustomizations, Top};
use crate::analysis::model::{Application, Layer, Route, Routes};
use crate::files::Source;
use crate::files::source::names_by_real_path;
use crate::files::synced::{Folders, resources_in};

pub(crate) fn routes(
    sources: &[Source],
    all: &Kustomizations<'_>,
    patches: &Patches,
    applications: &[Arc<Application>],
) -> Routes {
    let mut finder = Finder {
        names: names_by_real_path(sources),
        patches,
        layers: HashMap::new(),
        start: 0,
        routes: Routes::new(),
    };
    finder.add_deployed(sources, all, applications);
    // What nothing in the input deploys is taken as the kustomizations around it would build it.
    let deployed = std::mem::take(&mut finder.routes);
    let above = Kustomizations::read(&patches.above);
    for folder in all.unlisted().filter(|it| !all.can_be_top(it)) {
        finder.add(all, &[all.top("".into(), folder)], &[], &[]);
    }
    for folder in above.unlisted() {
        finder.add(&above, &[above.top("".into(), folder)], &[], &[]);
    }
    finder.routes.extend(deployed);
    finder.routes
}

struct Finder<'f> {
    /// By real path.
    names: HashMap<Cow<'f, Path>, &'f Arc<str>>,
    patches: &'f Patches,
    /// By the real folder of a kustomization.
    layers: HashMap<PathBuf, Option<Arc<Layer>>>,
    start: usize,
    routes: Routes,
}

/// The real folders that a path with a generator's variables may stand for.
struct Pattern<'p> {
    above: &'p Path,
    end: PathBuf,
}

impl<'p> Pattern<'p> {
    fn new(path: &str, find: impl Fn(&Path) -> Option<&'p Path>) -> Option<Self> {
        let is_fixed = |step: &&str| !step.contains(['{', '}']);
        let above = PathBuf::from_iter(path.split('/').take_while(is_fixed));
        let end = Vec::from_iter(path.rsplit('/').take_while(is_fixed));
        Some(Self {
            above: find(&above)?,
            end: end.into_iter().rev().collect(),
        })
    }

    fn fits(&self, folder: &Path) -> bool {
        folder.starts_with(self.above) && folder.ends_with(&self.end)
    }
}

impl Finder<'_> {
    /// As `--render` does: what is only applied with changes is not deployed as it stands.
    fn add_deployed(
        &mut self,
        sources: &[Source],
        all: &Kustomizations<'_>,
        applications: &[Arc<Application>],
    ) {
        let folders = Folders::new(sources);
        let (plain, changing): (Vec<_>, Vec<_>) = synced(applications, all, &folders)
            .into_iter()
            .partition(|(application, _)| !application.makes_changes());
        let plain = HashSet::<_>::from_iter(plain.into_iter().map(|(_, folder)| folder));
        let mut changed = HashSet::new();
        for (application, folder) in changing {
            let resources = resources_in(folder, sources);
            let (below, files): (Vec<_>, Vec<_>) = resources.iter().partition(|it| it.is_dir());
            let tops = Vec::from_iter(below.iter().map(|it| all.top("".into(), it)));
            let components = application.components.iter();
            let components = components.filter_map(|it| folder.join(it).canonicalize().ok());
            let components = Vec::from_iter(components);
            let mut outer = self.layers_of(all, &all.with_components(&components));
            outer.extend(Layer::new(&application.patches, "", ""));
            if plain.contains(folder) && !is_kustomized(folder) {
                self.add(all, &tops, &files, &[]);
            }
            let added = components.iter().map(|it| all.top("".into(), it));
            self.add(
                all,
                &Vec::from_iter(tops.into_iter().chain(added)),
                &files,
                &outer,
            );
            changed.extend(resources);
        }
        for top in all.deployed(&plain) {
            if !changed.contains(top.real) || plain.contains(top.real) {
                self.add(all, &[top], &[], &[]);
            }
        }
    }

    /// One deployment: what the tops build and the files, with the `outer` layers over them.
    fn add(
        &mut self,
        all: &Kustomizations<'_>,
        tops: &[Top<'_>],
        files: &[&PathBuf],
        outer: &[Arc<Layer>],
    ) {
        self.start += 1;
        for (files, folders) in tops.iter().flat_map(|it| &it.lists) {
            let mut layers = self.layers_of(all, folders);
            layers.extend_from_slice(outer);
            self.add_files(files.iter(), layers.into());
        }
        self.add_files(files.iter().copied(), outer.into());
    }

    fn add_files<'p>(
        &mut self,
        files: impl Iterator<Item = &'p PathBuf>,
        layers: Arc<[Arc<Layer>]>,
    ) {
        for name in files.filter_map(|it| self.names.get(it.as_path())) {
            let (start, layers) = (self.start, layers.clone());
            let own = self.routes.entry(Arc::clone(name)).or_default();
            own.push(Route { start, layers });
        }
    }

    /// Of kustomizations that are listed from the top down.
    fn layers_of(&mut self, all: &Kustomizations<'_>, folders: &[&Path]) -> Vec<Arc<Layer>> {
        let layers = folders.iter().rev().filter_map(|&folder| {
            let layer = self.layers.entry(folder.to_owned()).or_insert_with(|| {
                let (prefix, suffix) = all.affixes(folder);
                Layer::new(self.patches.of(folder), prefix, suffix)
            });
            layer.clone()
        });
        layers.collect()
    }
}

/// Each application with each real folder of the input that it applies.
fn synced<'s>(
    applications: &'s [Arc<Application>],
    all: &'s Kustomizations<'_>,
    folders: &'s Folders,
) -> Vec<(&'s Application, &'s Path)> {
    let tops = Vec::from_iter(all.unlisted().filter(|it| all.can_be_top(it)));
    // A pattern may fit far more than it stands for, so it counts only where it brings patches.
    let changing = applications.iter().filter(|it| it.makes_changes());
    let changed = HashSet::<_>::from_iter(changing.flat_map(|it| &it.folders));
    let mut synced = Vec::new();
    for application in applications {
        let holder = application.meta.origin.file_name().unwrap_or_default();
        let find = |path: &Path| Some(folders.find(holder, path)?.0);
        for written in &application.folders {
            let path = written.trim_start_matches("./").trim_matches('/');
            if !path.contains('{') {
                synced.extend(find(Path::new(path)).map(|it| (&**application, it)));
            } else if changed.contains(written)
                && let Some(pattern) = Pattern::new(path, find)
            {
                let fitting = tops.iter().copied().filter(|it| pattern.fits(it));
                synced.extend(fitting.map(|it| (&**application, it)));
            }
        }
    }
    synced
}
