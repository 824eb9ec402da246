//! Which kustomization takes in which, and what the top ones make of each file.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::{NAMES, file_in, is_kustomization};
use crate::analysis::decode::{Node, TypeMeta};
use crate::analysis::model::{Build, Builds, Purpose, is_environment};
use crate::files::Source;
use crate::files::source::names_by_real_path;
use crate::files::whole::with_documents;
use crate::files::yaml::Cursor;
use crate::os::with_slashes;

/// Kustomizations can form a ring, or list each other many times over. No top goes back to those
/// that it has been to more often than this.
const MOST_REVISITS: usize = 2000;
/// The patches of no more kustomizations than this are looked at for one file.
const LONGEST_CHAIN: usize = 48;
/// No more of a file's builds than this are compared.
const MOST_BUILDS: usize = 16;

#[derive(Default)]
struct Kustomization {
    /// Whether `kustomize build` can start from it: it is no Component, nor Flux's kind of that name.
    can_be_top: bool,
    /// All of these are real paths.
    files: Vec<PathBuf>,
    folders: Vec<PathBuf>,
    /// Those of the folders that change what stands beside them.
    components: Vec<PathBuf>,
    patches: Vec<PathBuf>,
    /// The first thing that it would fetch.
    remote: Option<String>,
    namespace: Option<Arc<str>>,
    prefix: String,
    suffix: String,
    is_extended: bool,
    /// The keys of the labels that it adds.
    labels: Vec<String>,
    has_generators: bool,
    has_charts: bool,
    /// Whether it does more than list what it takes in.
    makes_changes: bool,
}

impl Kustomization {
    fn read(source: &Source, folder: &Path) -> Self {
        let mut read = Self {
            can_be_top: true,
            ..Self::default()
        };
        with_documents(source, |root| {
            let is_of_flux =
                TypeMeta::of(root).is_some_and(|it| it.kind.group.ends_with("fluxcd.io"));
            read.can_be_top = !is_of_flux && root.text_at(&["kind"]) != Some("Component");
            read.is_extended = [
                "configurations",
                "crds",
                "replacements",
                "transformers",
                "vars",
            ]
            .iter()
            .any(|key| root.get(key).is_some());
            let lists = ["apiVersion", "kind", "metadata", "resources", "bases"];
            read.makes_changes = root.entries().iter().any(|(key, _)| !lists.contains(key));
            read.namespace = root.text_at(&["namespace"]).map(Arc::from);
            (read.prefix, read.suffix) = (
                root.string_at(&["namePrefix"]),
                root.string_at(&["nameSuffix"]),
            );
            for entry in ["resources", "bases", "components"]
                .iter()
                .flat_map(|key| root.strings_at(&[key]))
            {
                match folder.join(&entry).canonicalize() {
                    Ok(path) if path.is_dir() => read.folders.push(path),
                    Ok(path) => read.files.push(path),
                    Err(_) if is_remote(&entry) => read.remote = read.remote.take().or(Some(entry)),
                    Err(_) => {}
                }
            }
            let components = root.strings_at(&["components"]).into_iter();
            read.components = components
                .filter_map(|it| folder.join(it).canonicalize().ok())
                .collect();
            let pairs = root
                .items_at(&["labels"])
                .into_iter()
                .flat_map(|it| it.entries_at(&["pairs"]));
            read.labels = pairs
                .chain(root.entries_at(&["commonLabels"]))
                .map(|(key, _)| key.to_owned())
                .collect();
            read.has_generators = ["generators", "secretGenerator", "configMapGenerator"]
                .iter()
                .any(|key| root.get(key).is_some());
            let charts = root.items_at(&["helmCharts"]);
            read.has_charts = !charts.is_empty();
            let mut absent = charts
                .into_iter()
                .filter(|it| !has_chart(root, *it, folder));
            read.remote = read
                .remote
                .take()
                .or_else(|| absent.find_map(|it| it.text_at(&["repo"]).map(str::to_owned)));
            // An older form of `helmCharts`, which may fetch too.
            read.remote = read.remote.take().or(root
                .get("helmChartInflationGenerator")
                .map(|_| "a chart".to_owned()));
            read.remote = read.remote.take().or_else(|| other_remote(root));
            let patches = ["patches", "patchesStrategicMerge", "patchesJson6902"]
                .iter()
                .flat_map(|key| root.items_at(&[key]));
            for path in patches.filter_map(|entry| entry.text_at(&["path"]).or(entry.text())) {
                match folder.join(path).canonicalize() {
                    Ok(path) => read.patches.push(path),
                    Err(_) if is_remote(path) && !path.contains('\n') => {
                        read.remote = Some(path.to_owned())
                    }
                    Err(_) => {}
                }
            }
        });
        read
    }
}

/// Whether an entry of `helmCharts` is where kustomize looks before it fetches one.
pub(crate) fn has_chart(root: Cursor<'_>, chart: Cursor<'_>, folder: &Path) -> bool {
    let home = folder.join(
        root.text_at(&["helmGlobals", "chartHome"])
            .unwrap_or("charts"),
    );
    let name = chart.string_at(&["name"]);
    let home = match chart.text_at(&["repo"]).and(chart.text_at(&["version"])) {
        Some(version) => home.join(format!("{name}-{version}")),
        None => home,
    };
    home.join(name).is_dir()
}

/// A URL in one of the other fields that kustomize loads files from.
fn other_remote(root: Cursor<'_>) -> Option<String> {
    let entries = |keys: &[&str]| Vec::from_iter(keys.iter().flat_map(|key| root.items_at(&[key])));
    let plugins = entries(&["transformers", "generators", "validators"]);
    let generated = entries(&["configMapGenerator", "secretGenerator"]).into_iter();
    let generated = generated.flat_map(|it| {
        let lists = [it.items_at(&["files"]), it.items_at(&["envs"])].concat();
        lists.into_iter().chain(it.get("env"))
    });
    let files = entries(&["crds", "configurations", "replacements"]).into_iter();
    let files = files.chain(root.get("openapi")).chain(generated);
    let mut files = files.filter_map(|it| it.text_at(&["path"]).or(it.text()));
    // A plugin may also be written in place, or be a base.
    let mut plugins = plugins.into_iter().filter_map(Node::text);
    let remote = files.find(|it| it.contains("://"));
    let remote = remote.or_else(|| plugins.find(|it| !it.contains('\n') && is_remote(it)));
    remote.map(str::to_owned)
}

/// A URL, or what git would take for one.
fn is_remote(entry: &str) -> bool {
    let host = entry.split_once('/').map_or("", |(host, _)| host);
    entry.contains("://") || entry.starts_with("git@") || host.trim_matches('.').contains('.')
}

pub(crate) struct Kustomizations<'s> {
    /// By real folder, with those outside the input that it refers to.
    all: HashMap<PathBuf, Kustomization>,
    found: Vec<(&'s Source, PathBuf)>,
}

/// A kustomization that a build starts from.
pub(crate) struct Top<'k> {
    /// As it is shown.
    pub(crate) folder: Arc<str>,
    pub(crate) real: &'k Path,
    pub(crate) resources: Vec<(&'k Path, Build)>,
    /// The files that each of its kustomizations lists, with the folders of all that change them, from the top down.
    pub(super) lists: Vec<(&'k [PathBuf], Vec<&'k Path>)>,
    /// Its patches and kustomizations.
    pub(crate) others: Vec<PathBuf>,
    pub(crate) remote: Option<&'k str>,
    pub(crate) has_generators: bool,
    /// Whether it has `helmCharts`.
    pub(crate) has_charts: bool,
}

impl<'s> Kustomizations<'s> {
    pub(crate) fn read(sources: &'s [Source]) -> Self {
        let is_in_use =
            |it: &&Source| it.purpose().is_judged() && it.purpose() != Purpose::TestData;
        let found = sources
            .iter()
            .filter(|it| is_kustomization(Path::new(&*it.name)))
            .filter(is_in_use);
        let found =
            Vec::from_iter(found.filter_map(|it| Some((it, it.real_path()?.parent()?.to_owned()))));
        let read = |(source, folder): &(&Source, PathBuf)| {
            (folder.clone(), Kustomization::read(source, folder))
        };
        let mut all: HashMap<_, _> = found.par_iter().map(read).collect();
        let mut pending = Vec::from_iter(all.values().flat_map(|it| it.folders.clone()));
        while let Some(folder) = pending.pop() {
            if !all.contains_key(&folder)
                && let Some(file) = file_in(&folder)
            {
                let outside = Kustomization::read(&Source::file(file, false), &folder);
                pending.extend(outside.folders.iter().cloned());
                all.insert(folder, outside);
            }
        }
        Self { all, found }
    }

    /// Those that no other takes in.
    pub(crate) fn tops(&self) -> impl Iterator<Item = Top<'_>> {
        let listed = self.listed();
        self.starting_at(move |folder, _| !listed.contains(folder))
    }

    /// The tops, and those that are deployed although another builds on them: an environment, an
    /// overlay, or one of the real `synced` folders. One that a top only lists is in that top's build.
    pub(crate) fn deployed<'k>(
        &'k self,
        synced: &'k HashSet<&Path>,
    ) -> impl Iterator<Item = Top<'k>> {
        const SHARED: [&str; 7] = [
            "base", "bases", "common", "shared", "core", "template", "all",
        ];
        let listed = self.listed();
        let below_a_top = self.all.iter();
        let below_a_top = below_a_top.filter(|(folder, it)| {
            !listed.contains(&***folder) && it.can_be_top && !it.makes_changes
        });
        let unchanged = HashSet::<_>::from_iter(
            below_a_top
                .flat_map(|(_, it)| &it.folders)
                .map(PathBuf::as_path),
        );
        self.starting_at(move |folder, own| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            let is_shared = name
                .split(['-', '_', '.'])
                .any(|word| SHARED.contains(&word));
            let is_an_overlay = own.makes_changes && !own.folders.is_empty();
            let is_deployed =
                synced.contains(folder) || !is_shared && (is_environment(&name) || is_an_overlay);
            !listed.contains(folder) || is_deployed && !unchanged.contains(folder)
        })
    }

    /// The real folders of those that no other takes in, components too.
    pub(super) fn unlisted(&self) -> impl Iterator<Item = &Path> {
        let listed = self.listed();
        let folders = self.found.iter().map(|(_, folder)| folder.as_path());
        folders.filter(move |it| !listed.contains(it))
    }

    pub(super) fn can_be_top(&self, folder: &Path) -> bool {
        self.all.get(folder).is_some_and(|it| it.can_be_top)
    }

    /// The folders that another takes in.
    fn listed(&self) -> HashSet<&Path> {
        let all = self.all.iter();
        let listed = all.flat_map(|(own, it)| it.folders.iter().filter(move |it| *it != own));
        listed.map(PathBuf::as_path).collect()
    }

    fn starting_at(
        &self,
        is_a_start: impl Fn(&Path, &Kustomization) -> bool,
    ) -> impl Iterator<Item = Top<'_>> {
        let starts = self.found.iter().filter(move |(_, folder)| {
            let own = self.all.get(folder);
            own.is_some_and(|it| it.can_be_top && is_a_start(folder, it))
        });
        starts.map(|(source, folder)| {
            let shown = Path::new(&*source.name).parent().unwrap_or(Path::new(""));
            self.top(with_slashes(shown).into(), folder)
        })
    }

    /// The manifests that any of them takes in.
    pub(crate) fn resources(&self) -> impl Iterator<Item = &Path> {
        self.all
            .values()
            .flat_map(|it| &it.files)
            .map(PathBuf::as_path)
    }

    pub(crate) fn top<'k>(&'k self, shown: Arc<str>, folder: &'k Path) -> Top<'k> {
        let start = Build {
            top: shown.clone(),
            namespace: None,
            prefix: "".into(),
            suffix: "".into(),
            is_extended: false,
            labels: Arc::default(),
        };
        let mut top = Top {
            folder: shown,
            resources: Vec::new(),
            lists: Vec::new(),
            others: Vec::new(),
            remote: None,
            real: folder,
            has_generators: false,
            has_charts: false,
        };
        let mut pending = vec![(folder, start, Vec::new())];
        let mut is_extended = false;
        let (mut visited, mut revisits) = (HashSet::new(), 0..MOST_REVISITS);
        while let Some((folder, above, mut chain)) = pending.pop() {
            let here = self.all.get(folder);
            let Some(here) = here.filter(|_| visited.insert(folder) || revisits.next().is_some())
            else {
                continue;
            };
            let build = Build {
                namespace: above.namespace.or(here.namespace.clone()),
                prefix: [&above.prefix, &*here.prefix].concat().into(),
                suffix: [&*here.suffix, &above.suffix].concat().into(),
                top: above.top,
                is_extended: false,
                labels: match here.labels.is_empty() {
                    true => above.labels,
                    false => [&above.labels, &*here.labels].concat().into(),
                },
            };
            top.resources
                .extend(here.files.iter().map(|file| (&**file, build.clone())));
            self.descend(folder, &mut chain);
            top.others.extend(
                here.patches
                    .iter()
                    .cloned()
                    .chain(NAMES.map(|name| folder.join(name))),
            );
            is_extended |= here.is_extended;
            top.has_generators |= here.has_generators;
            top.has_charts |= here.has_charts;
            top.remote = top.remote.or(here.remote.as_deref());
            pending.extend(
                here.folders
                    .iter()
                    .map(|below| (&**below, build.clone(), chain.clone())),
            );
            top.lists.push((&here.files, chain));
        }
        top.resources
            .iter_mut()
            .for_each(|(_, build)| build.is_extended = is_extended);
        top
    }

    /// Adds a kustomization and its components to a chain, each once.
    fn descend<'k>(&'k self, folder: &'k Path, chain: &mut Vec<&'k Path>) {
        let mut pending = vec![folder];
        while let Some(folder) = pending.pop().filter(|_| chain.len() < LONGEST_CHAIN) {
            if let Some(here) = self.all.get(folder).filter(|_| !chain.contains(&folder)) {
                chain.push(folder);
                pending.extend(here.components.iter().map(PathBuf::as_path));
            }
        }
    }

    pub(super) fn with_components<'k>(&'k self, folders: &'k [PathBuf]) -> Vec<&'k Path> {
        let mut chain = Vec::new();
        for folder in folders.iter().rev() {
            self.descend(folder, &mut chain);
        }
        chain
    }

    /// Its `namePrefix` and `nameSuffix`.
    pub(super) fn affixes(&self, folder: &Path) -> (&str, &str) {
        let own = self.all.get(folder);
        own.map_or(("", ""), |it| (&it.prefix, &it.suffix))
    }

    pub(crate) fn builds(&self, sources: &[Source]) -> Builds {
        let mut builds = Builds::new();
        if self.found.is_empty() {
            return builds;
        }
        let names = names_by_real_path(sources);
        for (file, build) in self.tops().flat_map(|top| top.resources) {
            let own = names
                .get(file)
                .map(|name| builds.entry(Arc::clone(name)).or_default());
            if let Some(own) = own.filter(|own| own.len() < MOST_BUILDS) {
                own.push(build);
            }
        }
        builds
    }
}
