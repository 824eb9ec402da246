//! A chart on disk, made ready for `helm template` without the network.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use ignore::WalkBuilder;
use regex::Regex;
use serde_json::Value;
use tempfile::TempDir;

use crate::analysis::decode::Node;
use crate::files::Source;
use crate::files::as_json;
use crate::os::{self, Watchdog};

/// Charts that depend on each other more deeply than this form a ring.
const DEEPEST: usize = 6;

pub(super) fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let walk = WalkBuilder::new(folder)
        .standard_filters(false)
        .follow_links(true)
        .filter_entry(|it| it.file_name() != ".git")
        .sort_by_file_name(Ord::cmp)
        .build();
    walk.flatten()
        .map(ignore::DirEntry::into_path)
        .filter(|it| it.is_file())
}

/// A template of a chart or of a subchart within it.
pub(super) struct Template {
    pub(super) path: PathBuf,
    pub(super) text: String,
}

pub(super) fn is_template(within_chart: &Path) -> bool {
    within_chart.iter().any(|step| step == "templates")
}

pub(super) fn templates(chart: &Path) -> Vec<Template> {
    let files = ["templates", "charts"]
        .into_iter()
        .flat_map(|name| files_in(&chart.join(name)).collect::<Vec<_>>());
    let templates = files.filter(|it| it.strip_prefix(chart).is_ok_and(is_template));
    templates
        .filter_map(|path| {
            Some(Template {
                text: Source::file(path.clone(), false).to_text().ok()?,
                path,
            })
        })
        .collect()
}

/// The API versions of the autoscalers, and those that the templates ask `.Capabilities` for. A built-in
/// alpha or beta is left out, as a chart would fall back on what no cluster serves any more.
pub(super) fn api_versions(templates: &[Template]) -> Vec<String> {
    const USUAL: [&str; 6] = [
        "autoscaling/v2/HorizontalPodAutoscaler",
        "policy/v1/PodDisruptionBudget",
        "keda.sh/v1alpha1",
        "keda.sh/v1alpha1/ScaledObject",
        "autoscaling.k8s.io/v1",
        "autoscaling.k8s.io/v1/VerticalPodAutoscaler",
    ];
    static ASKED: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"APIVersions\.Has +"([a-zA-Z0-9./-]+)""#).ok());
    let asked = ASKED.iter().flat_map(|asked| {
        templates
            .iter()
            .flat_map(|it| asked.captures_iter(&it.text))
    });
    let is_served = |version: &&str| {
        let group = version.split('/').next().unwrap_or_default();
        group.contains('.') && !group.ends_with(".k8s.io")
            || !version.contains("alpha") && !version.contains("beta")
    };
    let asked = asked
        .filter_map(|found| Some(found.get(1)?.as_str()))
        .filter(is_served);
    BTreeSet::from_iter(asked.chain(USUAL))
        .into_iter()
        .map(str::to_owned)
        .collect()
}

/// A YAML file that holds one document. `Null` if it cannot be read, which helm will report.
pub(super) fn read_yaml(path: &Path) -> Value {
    as_json(&Source::file(path.to_owned(), false))
}

/// A temporary folder for the copies of charts, which hold their values. Only the user can enter
/// it, and it goes however the run ends. It is made when it is first needed.
#[derive(Default)]
pub(super) struct Scratch(Option<(TempDir, Watchdog)>);

impl Scratch {
    fn new_folder(&mut self) -> io::Result<PathBuf> {
        let (root, _) = match &mut self.0 {
            Some(made) => made,
            none => {
                let mut builder = tempfile::Builder::new();
                os::private_temporary_folder(&mut builder);
                let root = builder.prefix("scalecheck-").tempdir()?;
                let watchdog = Watchdog::removing(root.path())?;
                none.insert((root, watchdog))
            }
        };
        Ok(tempfile::tempdir_in(root)?.keep())
    }
}

/// What helm is given for a chart. It refuses one whose dependencies are not in `charts/`, so a
/// copy gets those that are in the repository, and does without the others.
#[derive(Default)]
pub(super) struct Staged {
    copy: Option<PathBuf>,
    /// Where each dependency stands in the copy, and its own folder.
    pub(super) linked: Vec<(PathBuf, PathBuf)>,
    pub(super) left_out: Vec<String>,
}

impl Staged {
    pub(super) fn new(chart: &Path, scratch: &mut Scratch) -> io::Result<Self> {
        let mut staged = Self::default();
        let head = read_yaml(&chart.join("Chart.yaml"));
        if head
            .items_at(&["dependencies"])
            .iter()
            .any(|it| !is_present(chart, it))
        {
            let copy = scratch.new_folder()?;
            staged.copy(chart, &copy, Path::new(""))?;
            staged.copy = Some(copy);
        }
        Ok(staged)
    }

    pub(super) fn path(&self) -> Option<&Path> {
        self.copy.as_deref()
    }

    fn copy(&mut self, chart: &Path, root: &Path, within: &Path) -> io::Result<()> {
        let to = root.join(within);
        for file in files_in(chart) {
            let copy = to.join(file.strip_prefix(chart).map_err(io::Error::other)?);
            fs::create_dir_all(copy.parent().unwrap_or(&to))?;
            fs::write(copy, fs::read(&file)?)?;
        }
        let (mut head, mut kept) = (read_yaml(&chart.join("Chart.yaml")), Vec::new());
        for dependency in head.items_at(&["dependencies"]) {
            let name = dependency.string_at(&["name"]);
            let local = dependency
                .text_at(&["repository"])
                .and_then(|it| it.strip_prefix("file://"));
            let is_a_name = matches!(
                Vec::from_iter(Path::new(&name).components())[..],
                [Component::Normal(_)]
            );
            let local = local
                .map(|path| tidied(&chart.join(path)))
                .filter(|it| it.join("Chart.yaml").is_file());
            match local.filter(|_| is_a_name && within.iter().count() < 2 * DEEPEST) {
                _ if is_present(chart, dependency) => {}
                Some(folder) => {
                    let below = within.join("charts").join(&name);
                    let alias = dependency
                        .text_at(&["alias"])
                        .map(|alias| within.join("charts").join(alias));
                    self.linked.extend(
                        alias
                            .into_iter()
                            .chain([below.clone()])
                            .map(|it| (it, folder.clone())),
                    );
                    self.copy(&folder, root, &below)?;
                }
                None => {
                    self.left_out.push(name);
                    continue;
                }
            }
            kept.push(dependency.clone());
        }
        if let Some(dependencies) = head.get_mut("dependencies") {
            *dependencies = kept.into();
            fs::write(to.join("Chart.yaml"), head.to_string())?;
        }
        Ok(())
    }
}

fn is_present(chart: &Path, dependency: &Value) -> bool {
    let name = dependency.string_at(&["name"]);
    let mut entries = fs::read_dir(chart.join("charts"))
        .into_iter()
        .flatten()
        .flatten();
    entries.any(|entry| {
        let file = entry.file_name().to_string_lossy().into_owned();
        let version = file
            .strip_prefix(&name)
            .and_then(|rest| rest.strip_prefix('-')?.strip_suffix(".tgz"));
        version.is_some_and(|it| {
            it.trim_start_matches('v')
                .starts_with(|c: char| c.is_ascii_digit())
        }) || read_yaml(&entry.path().join("Chart.yaml"))["name"] == name
    })
}

/// Without its `.` steps, and those that `..` takes back.
pub(super) fn tidied(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for step in path.components() {
        match step {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() => _ = tidy.pop(),
            step => tidy.push(step),
        }
    }
    tidy
}
