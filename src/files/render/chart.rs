//! A chart on disk, and its templates.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use ignore::WalkBuilder;
use regex::Regex;
use serde_json::Value;

use super::failure::concerns_scaling;
use super::{Needs, source_map, switches};
use crate::analysis::model::{ApiKind, FileText, Unrendered};
use crate::files::template::{consumers_in, kinds_in};
use crate::files::{Source, as_json};

pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries = Vec::from_iter(entries.map(|it| it.path()));
    entries.sort();
    entries
}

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

impl Template {
    pub(super) fn is_a_helper(&self) -> bool {
        let name = self.path.file_name();
        name.is_some_and(|it| it.to_string_lossy().starts_with('_'))
    }

    /// One that leaves all to a library is told by its name.
    pub(super) fn consumers(&self) -> Unrendered {
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        match kinds_in(&self.text).next() {
            None if self.text.contains("include") => switches::named_by(&stem),
            _ => consumers_in(&self.text),
        }
    }

    pub(super) fn concerns_scaling(&self) -> bool {
        !self.is_a_helper() && (concerns_scaling(&self.text) || self.consumers().total() > 0)
    }

    pub(super) fn makes_a_workload(&self) -> bool {
        let mut kinds = kinds_in(&self.text).filter_map(ApiKind::built_in);
        !self.is_a_helper() && kinds.any(|it| it.makes_pods && it.group != "batch")
    }

    /// The words of its path that name a part of the chart: `worker` of `worker-deployment.yaml`.
    pub(super) fn part_names(&self) -> Vec<String> {
        const USUAL: [&str; 7] = [
            "daemonset",
            "deploy",
            "deployment",
            "sts",
            "statefulset",
            "yaml",
            "yml",
        ];
        let path = self.path.to_string_lossy().to_lowercase();
        let within = path.rsplit("templates").next().unwrap_or_default();
        let words = within.split(|c: char| !c.is_alphanumeric());
        words
            .filter(|it| it.len() > 2 && !USUAL.contains(it))
            .map(str::to_owned)
            .collect()
    }
}

/// The helpers that make a whole workload, autoscaler or PDB.
pub(super) fn helpers<'t>(templates: impl Iterator<Item = &'t Template>) -> Vec<FileText> {
    let is_whole = |it: &&Template| {
        let mut kinds = kinds_in(&it.text).filter_map(ApiKind::built_in);
        it.is_a_helper() && (consumers_in(&it.text).total() > 0 || kinds.any(|it| it.makes_pods))
    };
    let helpers = templates.filter(is_whole).map(|it| FileText {
        name: source_map::shown(&it.path),
        text: it.text.as_str().into(),
    });
    helpers.collect()
}

/// Whether it is a library, whatever it calls itself.
pub(super) fn has_only_helpers(chart: &Path) -> bool {
    read_yaml(&chart.join("Chart.yaml"))["type"] == "library"
        || templates(chart).iter().all(Template::is_a_helper)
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

impl Needs {
    /// helm is given the API versions of the autoscalers, and those that the templates ask
    /// `.Capabilities` for. A built-in alpha or beta is left out, as no cluster serves it any more.
    pub(super) fn of<'t>(
        templates: impl Iterator<Item = &'t Template>,
        skips_schema: bool,
    ) -> Self {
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
        let asked =
            templates.flat_map(|it| ASKED.iter().flat_map(|asked| asked.captures_iter(&it.text)));
        let asked = asked.filter_map(|found| Some(found.get(1)?.as_str()));
        let is_served = |version: &&str| {
            let group = version.split('/').next().unwrap_or_default();
            group.contains('.') && !group.ends_with(".k8s.io")
                || !version.contains("alpha") && !version.contains("beta")
        };
        let (served, gone): (BTreeSet<_>, _) = asked.chain(USUAL).partition(is_served);
        Self {
            api_versions: served.into_iter().map(str::to_owned).collect(),
            probed: gone.into_iter().map(str::to_owned).collect(),
            skips_schema,
        }
    }
}

/// A YAML file that holds one document. `Null` if it cannot be read, which helm will report.
pub(super) fn read_yaml(path: &Path) -> Value {
    as_json(&Source::file(path.to_owned(), false))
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
