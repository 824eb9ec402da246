//! helm refuses a chart whose dependencies are not in `charts/`. A copy gets those that are in the
//! repository, and does without the others.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use serde_json::Value;

use super::chart::{self, entries, files_in, read_yaml, tidied};
use super::constraint;
use super::scratch::Scratch;
use crate::analysis::decode::Node;

/// Charts that depend on each other more deeply than this form a ring.
const DEEPEST: usize = 6;

/// The charts of the repository by their names, each with its version and its folder.
pub(super) struct LocalCharts(HashMap<String, Vec<(String, PathBuf)>>);

impl LocalCharts {
    pub(super) fn new<'p>(folders: impl Iterator<Item = &'p Path>) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for folder in folders {
            let head = read_yaml(&folder.join("Chart.yaml"));
            let (name, version) = (
                (&head).string_at(&["name"]),
                (&head).string_at(&["version"]),
            );
            by_name
                .entry(name)
                .or_default()
                .push((version, folder.to_owned()));
        }
        Self(by_name)
    }

    /// The folder that stands in for a dependency of `chart`, and whether its version fits. No
    /// chart renders without the helpers that it includes, so another version of those is better than none.
    fn standing_for(&self, dependency: &Value, chart: &Path) -> Option<(PathBuf, bool)> {
        let repository = dependency.text_at(&["repository"]);
        if let Some(path) = repository.and_then(|it| it.strip_prefix("file://")) {
            let folder = tidied(&chart.join(path));
            return folder
                .join("Chart.yaml")
                .is_file()
                .then_some((folder, true));
        }
        let range = dependency.string_at(&["version"]);
        let name = dependency.text_at(&["name"])?;
        let namesakes = self.0.get(name)?.iter();
        let mut others = namesakes.filter(|(_, folder)| folder != chart);
        let fitting = others
            .clone()
            .find(|(version, _)| constraint::allows(&range, version));
        let is_included = || {
            chart::templates(chart)
                .iter()
                .any(|it| it.text.contains(&format!("include \"{name}.")))
        };
        let library =
            || others.find(|(_, folder)| chart::has_only_helpers(folder) || is_included());
        Some((fitting.or_else(library)?.1.clone(), fitting.is_some()))
    }
}

/// The file that lists a chart's dependencies, with its content.
pub(super) fn requirements(chart: &Path) -> (&'static str, Value) {
    let old = chart.join("requirements.yaml").is_file();
    let name = if old {
        "requirements.yaml"
    } else {
        "Chart.yaml"
    };
    (name, read_yaml(&chart.join(name)))
}

/// The dependencies of a chart that are not in its `charts/`.
pub(super) fn unfetched(chart: &Path) -> Vec<Value> {
    let (_, list) = requirements(chart);
    let all = (&list).items_at(&["dependencies"]).into_iter();
    all.filter(|it| subchart(chart, &it.string_at(&["name"])).is_none())
        .cloned()
        .collect()
}

/// The folder or the archive in `charts/` that holds the chart of this name.
pub(super) fn subchart(chart: &Path, name: &str) -> Option<PathBuf> {
    entries(&chart.join("charts")).into_iter().find(|entry| {
        let file = entry.file_name().unwrap_or_default().to_string_lossy();
        let version = file
            .strip_prefix(name)
            .and_then(|rest| rest.strip_prefix('-')?.strip_suffix(".tgz"));
        version.is_some_and(|it| {
            it.trim_start_matches('v')
                .starts_with(|c: char| c.is_ascii_digit())
        }) || read_yaml(&entry.join("Chart.yaml"))["name"] == name
    })
}

/// What helm is given for a chart.
#[derive(Default)]
pub(super) struct Staged {
    copy: Option<PathBuf>,
    /// Where each dependency stands in the copy, and its own folder.
    pub(super) linked: Vec<(PathBuf, PathBuf)>,
    /// By the keys of their values.
    pub(super) left_out: Vec<String>,
    /// Whether a dependency is there in a version that was not asked for.
    pub(super) is_guessed: bool,
}

impl Staged {
    pub(super) fn new(chart: &Path, local: &LocalCharts, scratch: &Scratch) -> io::Result<Self> {
        let mut staged = Self::default();
        if !unfetched(chart).is_empty() {
            let copy = scratch.new_folder()?;
            staged.copy(chart, local, &copy, Path::new(""))?;
            staged.copy = Some(copy);
        }
        Ok(staged)
    }

    pub(super) fn path(&self) -> Option<&Path> {
        self.copy.as_deref()
    }

    fn copy(
        &mut self,
        chart: &Path,
        local: &LocalCharts,
        root: &Path,
        within: &Path,
    ) -> io::Result<()> {
        let to = root.join(within);
        copy_chart(chart, &to)?;
        let (file, mut list) = requirements(chart);
        let mut kept = Vec::new();
        for dependency in (&list).items_at(&["dependencies"]) {
            let name = dependency.string_at(&["name"]);
            let key = dependency.text_at(&["alias"]).unwrap_or(&name);
            let steps = Vec::from_iter(Path::new(&name).components());
            let may_link =
                matches!(steps[..], [Component::Normal(_)]) && within.iter().count() < 2 * DEEPEST;
            match local.standing_for(dependency, chart).filter(|_| may_link) {
                _ if subchart(chart, &name).is_some() => {}
                Some((folder, fits)) => {
                    let below = within.join("charts").join(&name);
                    self.is_guessed |= !fits;
                    self.linked
                        .push((within.join("charts").join(key), folder.clone()));
                    self.copy(&folder, local, root, &below)?;
                }
                None => {
                    self.left_out.push(key.to_owned());
                    continue;
                }
            }
            kept.push(dependency.clone());
        }
        if let Some(dependencies) = list.get_mut("dependencies") {
            *dependencies = kept.into();
            fs::write(to.join(file), list.to_string())?;
        }
        Ok(())
    }
}

/// Without its documentation, which is most of many a chart.
pub(super) fn copy_chart(chart: &Path, to: &Path) -> io::Result<()> {
    let is_needed = |file: &PathBuf| {
        file.parent() != Some(chart) || file.extension().is_none_or(|it| it != "md")
    };
    for file in files_in(chart).filter(is_needed) {
        let copy = to.join(file.strip_prefix(chart).map_err(io::Error::other)?);
        fs::create_dir_all(copy.parent().unwrap_or(to))?;
        fs::write(copy, fs::read(&file)?)?;
    }
    Ok(())
}
