//! What Flux, Argo CD and helmfile deploy from a repository: its charts with their values, and its
//! folders with what is changed in them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::overrides::OverrideBuilder;
use serde_json::{Map, Value};

use super::Release;
use super::chart::{files_in, tidied};
use super::config_maps::{ConfigMaps, ValuesFrom};
use super::{argo, flux};
use crate::analysis::decode::{Node, is_placeholder};
use crate::analysis::model::Location;
use crate::files::Source;
use crate::files::whole::with_objects;

/// One HelmRelease, one source of an Application, or one release of a helmfile.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Install {
    /// "HelmRelease/web"
    pub(super) by: String,
    pub(super) at: Location,
    /// Like `value_files`, from the root of the repository, or absolute.
    pub(super) chart: PathBuf,
    /// Argo CD takes a pattern too.
    pub(super) value_files: Vec<PathBuf>,
    pub(super) skips_missing_files: bool,
    /// The files of a helmfile that have gone into `values`.
    pub(super) templated_files: Vec<PathBuf>,
    pub(super) values_from: Vec<ValuesFrom>,
    /// As YAML.
    pub(super) values: Option<String>,
    pub(super) set: Vec<String>,
    /// The fields of a kustomization for each, in turn.
    pub(super) post_renderers: Vec<Map<String, Value>>,
    pub(super) release: Release,
    /// Whether some of its values could not be had.
    pub(super) is_guessed: bool,
}

/// A folder that a Flux Kustomization or an Application applies.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Sync {
    /// "Kustomization/web"
    pub(super) by: String,
    /// The name of its file or rendering.
    pub(super) holder: Arc<str>,
    /// From the root of the repository.
    pub(super) folder: PathBuf,
    /// The fields of a kustomization that it lays over the folder.
    pub(super) changes: Map<String, Value>,
    /// `None` if it fills in none.
    pub(super) variables: Option<Variables>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Variables {
    pub(super) from: Vec<ValuesFrom>,
    pub(super) given: BTreeMap<String, String>,
}

impl Sync {
    pub(super) fn is_plain(&self) -> bool {
        self.changes.is_empty() && self.variables.is_none()
    }
}

impl Install {
    /// Its value files, if it installs the chart in this real folder.
    pub(super) fn value_files_for(&self, chart: &Path) -> Option<Vec<PathBuf>> {
        let (is_meant, root) = match &self.chart {
            own if own.is_absolute() => (own == chart, chart),
            own if own.as_os_str().is_empty() => (crate::files::is_repository(chart), chart),
            own => (
                chart.ends_with(own),
                chart.ancestors().nth(own.iter().count())?,
            ),
        };
        is_meant.then(|| {
            self.value_files
                .iter()
                .flat_map(|it| matching(&root.join(it)))
                .collect()
        })
    }

    /// Whether both give one rendering.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let unnamed = |it: &Self| Self {
            by: String::new(),
            at: Location::default(),
            ..it.clone()
        };
        self.release == other.release && unnamed(self) == unnamed(other)
    }

    /// Puts what its `valuesFrom` name below its own values.
    pub(super) fn resolve(&mut self, found: &ConfigMaps) {
        let mut layers = Vec::new();
        for from in std::mem::take(&mut self.values_from) {
            let values = found.values(&from, &self.at.file);
            self.is_guessed |= values.is_none();
            layers.extend(values);
        }
        if !layers.is_empty() {
            layers.extend(self.values.take().map(|it| super::values::parsed(&it)));
            self.values = Some(super::merged(layers).to_string());
        }
    }
}

/// The files that a pattern takes, in the order of their names. A plain path stands for itself.
fn matching(pattern: &Path) -> Vec<PathBuf> {
    let is_plain = |it: &&Path| !it.to_string_lossy().contains(['*', '?', '[']);
    let Some(start) = pattern
        .ancestors()
        .find(is_plain)
        .filter(|it| *it != pattern)
    else {
        return vec![pattern.to_owned()];
    };
    let rest = crate::os::with_slashes(pattern.strip_prefix(start).unwrap_or(pattern));
    let glob = OverrideBuilder::new(start)
        .add(&format!("/{rest}"))
        .and_then(|it| it.build());
    let is_taken = |file: &PathBuf| {
        glob.as_ref()
            .is_ok_and(|it| it.matched(file, false).is_whitelist())
    };
    files_in(start).filter(is_taken).collect()
}

pub(super) fn may_deploy(text: &str) -> bool {
    ["argoproj.io/", "toolkit.fluxcd.io/"]
        .iter()
        .any(|group| text.contains(group))
}

#[derive(Default)]
pub(super) struct Deployments {
    pub(super) installs: Vec<Install>,
    pub(super) syncs: Vec<Sync>,
}

pub(super) fn deployments_in(source: &Source) -> Deployments {
    let mut found = Deployments::default();
    with_objects(source, may_deploy, |node, of| {
        let at = node.at(&["metadata", "name"]).and_then(Node::place);
        let at = at.map_or_else(
            || Location::start_of(source.name.clone()),
            |it| (*it).clone(),
        );
        match (&*of.kind.group, &*of.kind.kind) {
            ("helm.toolkit.fluxcd.io", "HelmRelease") => {
                found.installs.extend(flux::install(&node.to_json(), at))
            }
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => {
                found.syncs.extend(flux::sync(&node.to_json(), at))
            }
            ("argoproj.io", "Application" | "ApplicationSet") => {
                argo::add(&node.to_json(), &at, &mut found)
            }
            _ => {}
        }
    });
    let is_known = |path: &PathBuf| !is_placeholder(&path.to_string_lossy());
    found
        .installs
        .retain(|it| it.value_files.iter().chain([&it.chart]).all(is_known));
    // The root of another repository would be taken for that of this one.
    found
        .syncs
        .retain(|it| is_known(&it.folder) && !it.folder.as_os_str().is_empty());
    found
}

/// A text that no generator has yet to fill in.
pub(super) fn given(node: &Value, keys: &[&str]) -> Option<String> {
    node.text_at(keys)
        .filter(|it| !it.is_empty() && !is_placeholder(it))
        .map(str::to_owned)
}

pub(super) fn from_root(path: &str) -> PathBuf {
    tidied(Path::new(path.trim_start_matches('/')))
}

/// Those of these fields that `holder` has.
pub(super) fn picked(holder: &Value, keys: &[&str]) -> Map<String, Value> {
    let fields = keys
        .iter()
        .filter_map(|key| Some(((*key).to_owned(), holder.at(&[key])?.clone())));
    fields
        .filter(|(_, it)| it.as_array().is_none_or(|it| !it.is_empty()))
        .collect()
}
