//! What Flux and Argo CD deploy from a repository: its charts with their values, and its folders.

use std::path::{Path, PathBuf};

use super::Release;
use super::chart::tidied;
use crate::analysis::decode::{
    Node, TypeMeta, application_sources, application_spec, is_placeholder,
};
use crate::analysis::model::Load;
use crate::files::whole::with_objects;
use crate::files::yaml::Cursor;
use crate::files::{Source, sniff};

/// One HelmRelease, or one source of an Application.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Install {
    /// "HelmRelease/web"
    pub(super) by: String,
    /// Like `value_files`, from the root of the repository.
    chart: PathBuf,
    value_files: Vec<PathBuf>,
    pub(super) skips_missing_files: bool,
    /// As YAML.
    pub(super) values: Option<String>,
    pub(super) set: Vec<String>,
    pub(super) release: Release,
}

impl Install {
    /// Its value files, if it installs the chart in this real folder.
    pub(super) fn value_files_for(&self, chart: &Path) -> Option<Vec<PathBuf>> {
        let root = chart.ancestors().nth(self.chart.iter().count())?;
        let is_meant = match self.chart.as_os_str().is_empty() {
            true => crate::files::gitignore::is_repository(chart),
            false => chart.ends_with(&self.chart),
        };
        is_meant.then(|| {
            self.value_files
                .iter()
                .map(|file| root.join(file))
                .collect()
        })
    }
}

pub(super) fn may_install(text: &str) -> bool {
    ["argoproj.io/", "helm.toolkit.fluxcd.io/"]
        .iter()
        .any(|group| sniff::contains(text.as_bytes(), group))
}

/// The folders that Argo CD or Flux applies as they are, from the root of their repository.
pub(super) fn synced_folders(source: &Source) -> Vec<PathBuf> {
    const FLUX: &str = "kustomize.toolkit.fluxcd.io";
    let mut folders = Vec::new();
    let may_matter = |text: &str| may_install(text) || text.contains(FLUX);
    with_objects(source, may_matter, |node, TypeMeta { kind, .. }| {
        let specs = match application_spec(node) {
            _ if kind.is(FLUX, "Kustomization") => Vec::from_iter(node.get("spec")),
            Some(spec) if kind.group == "argoproj.io" => application_sources(spec).collect(),
            _ => Vec::new(),
        };
        let changes = ["patches", "components", "kustomize"];
        let plain = specs
            .into_iter()
            .filter(|spec| changes.iter().all(|key| spec.get(key).is_none()));
        folders.extend(plain.filter_map(|spec| Some(from_root(&given(spec, &["path"])?))));
    });
    folders.retain(|it| !it.as_os_str().is_empty());
    folders
}

pub(super) fn installs_in(source: &Source) -> Vec<Install> {
    let mut installs = Vec::new();
    with_objects(
        source,
        may_install,
        |node, TypeMeta { kind, .. }| match Load::of(&kind) {
            Some(Load::Applications) if kind.kind == "HelmRelease" => {
                installs.extend(of_flux(node))
            }
            Some(Load::Applications) => installs.extend(of_argo(node)),
            _ => {}
        },
    );
    installs.retain(|it| {
        !it.value_files
            .iter()
            .chain([&it.chart])
            .any(|path| is_placeholder(&path.to_string_lossy()))
    });
    installs
}

/// A text that no generator has yet to fill in.
fn given(node: Cursor<'_>, keys: &[&str]) -> Option<String> {
    node.text_at(keys)
        .filter(|it| !it.is_empty() && !is_placeholder(it))
        .map(str::to_owned)
}

fn from_root(path: &str) -> PathBuf {
    tidied(Path::new(path.trim_start_matches('/')))
}

fn of_flux(node: Cursor<'_>) -> Option<Install> {
    let (spec, name) = (node.get("spec")?, given(node, &["metadata", "name"])?);
    let chart = spec
        .at(&["chart", "spec"])
        .filter(|it| it.text_at(&["sourceRef", "kind"]) != Some("HelmRepository"))?;
    let target = given(spec, &["targetNamespace"]);
    let default_name = target
        .as_ref()
        .map_or(name.clone(), |namespace| format!("{namespace}-{name}"));
    Some(Install {
        by: format!("HelmRelease/{name}"),
        chart: from_root(chart.text_at(&["chart"])?),
        value_files: chart
            .strings_at(&["valuesFiles"])
            .iter()
            .map(|it| from_root(it))
            .collect(),
        skips_missing_files: chart.is_true("ignoreMissingValuesFiles"),
        values: spec.get("values").map(|it| it.to_json().to_string()),
        set: Vec::new(),
        release: Release {
            name: given(spec, &["releaseName"]).or(Some(default_name)),
            namespace: target.or(given(node, &["metadata", "namespace"])),
        },
    })
}

fn of_argo(node: Cursor<'_>) -> Vec<Install> {
    let Some(spec) = application_spec(node) else {
        return Vec::new();
    };
    let head = node.at(&["spec", "template"]).unwrap_or(node);
    let install = |source: Cursor<'_>| {
        let chart = from_root(source.text_at(&["path"])?);
        let files = source
            .strings_at(&["helm", "valueFiles"])
            .into_iter()
            .map(|file| {
                // `$values/` names another source, which is commonly the same repository.
                match file
                    .split_once('/')
                    .filter(|(start, _)| start.is_empty() || start.starts_with('$'))
                {
                    Some((_, path)) => from_root(path),
                    None => tidied(&chart.join(file)),
                }
            });
        let parameters = source.items_at(&["helm", "parameters"]).into_iter();
        let parameters = parameters.filter_map(|it| {
            Some(format!(
                "{}={}",
                given(it, &["name"])?,
                given(it, &["value"])?.replace(',', "\\,")
            ))
        });
        let object = source
            .at(&["helm", "valuesObject"])
            .map(|it| it.to_json().to_string());
        Some(Install {
            by: format!(
                "{}/{}",
                node.string_at(&["kind"]),
                node.string_at(&["metadata", "name"])
            ),
            value_files: files.collect(),
            skips_missing_files: source
                .get("helm")
                .is_some_and(|it| it.is_true("ignoreMissingValueFiles")),
            values: object.or(source.text_at(&["helm", "values"]).map(str::to_owned)),
            set: parameters.collect(),
            release: Release {
                name: given(source, &["helm", "releaseName"])
                    .or(given(head, &["metadata", "name"])),
                namespace: given(spec, &["destination", "namespace"]),
            },
            chart,
        })
    };
    application_sources(spec).filter_map(install).collect()
}
