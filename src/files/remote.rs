//! Releases of charts that are elsewhere. What their values turn on cannot be judged, and is counted.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use super::render::turned_on;
use super::sniff::Contents;
use super::yaml::Cursor;
use super::{Source, as_json};
use crate::analysis::decode::{Node, application_sources, application_spec, is_placeholder};
use crate::analysis::model::{NotChecked, Unrendered, counted, listed};

/// What a release turns on, with the entry that lists it as not checked.
pub(super) type Unseen = (Unrendered, NotChecked);

/// Whether a document is worth parsing for such a release.
pub(super) fn may_be_in(contents: &Contents, text: &[u8]) -> bool {
    static SWITCH: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?i-u)autoscal|hpa|pdb|disruptionbudget|keda|vpa|valueFiles").ok()
    });
    let is_a_release =
        |kind: &str| matches!(kind, "HelmRelease" | "Application" | "ApplicationSet");
    contents.kinds.may_have(is_a_release) && SWITCH.as_ref().is_some_and(|it| it.is_match(text))
}

/// `what` is the release, with its file.
pub(super) fn unseen(what: String, values: &Value) -> Option<Unseen> {
    let on = turned_on(values);
    let counts = [(on.autoscalers, "autoscaler"), (on.pdbs, "PDB")].into_iter();
    let counts = listed(
        counts
            .filter(|(count, _)| *count > 0)
            .map(|(count, noun)| counted(count, noun)),
    );
    let reason = format!("its values turn on {counts} in a chart that is elsewhere");
    let gap = NotChecked::new(what, reason)
        .due_to("their values turn on autoscalers or PDBs in charts that are elsewhere");
    (on.total() > 0).then_some((on, gap))
}

/// The file that `path` names from the root of a repository that has `file`.
fn beside(file: &str, path: &str) -> Option<PathBuf> {
    let mut roots = Path::new(file).ancestors().skip(1);
    roots.find_map(|root| Some(root.join(path.trim_start_matches('/'))).filter(|it| it.is_file()))
}

/// A HelmRelease, a patch of one, or an Application, in the file of this name.
pub(super) fn of_release(node: Cursor<'_>, file: &str) -> Vec<Unseen> {
    let (kind, name) = (
        node.string_at(&["kind"]),
        node.string_at(&["metadata", "name"]),
    );
    let is_here = |chart: &str| {
        is_placeholder(chart) || beside(file, &format!("{chart}/Chart.yaml")).is_some()
    };
    let all = match (&*kind, application_spec(node)) {
        ("HelmRelease", Some(spec)) => {
            let chart = spec.at(&["chart", "spec"]);
            let chart =
                chart.filter(|it| it.text_at(&["sourceRef", "kind"]) != Some("HelmRepository"));
            let is_local = chart
                .and_then(|it| it.text_at(&["chart"]))
                .is_some_and(is_here);
            Vec::from_iter(spec.get("values").filter(|_| !is_local).map(Node::to_json))
        }
        ("Application" | "ApplicationSet", Some(spec)) => {
            let sources =
                application_sources(spec).filter(|it| !it.text_at(&["path"]).is_some_and(is_here));
            sources
                .filter_map(|it| it.get("helm"))
                .map(|it| values_of_argo(it, file))
                .collect()
        }
        _ => Vec::new(),
    };
    let what = format!("{kind}/{name} in {file}");
    all.iter()
        .filter_map(|values| unseen(what.clone(), values))
        .collect()
}

fn values_of_argo(helm: Cursor<'_>, file: &str) -> Value {
    let files = helm.strings_at(&["valueFiles"]).into_iter();
    let files = files.filter_map(|it| beside(file, it.strip_prefix('$')?.split_once('/')?.1));
    let files = files.map(|path| Source::file(path, false));
    let text = helm
        .text_at(&["values"])
        .map(|it| Source::memory("", it.into()));
    let layers = files.chain(text).map(|it| as_json(&it));
    super::render::merged(layers.chain(helm.get("valuesObject").map(Node::to_json)))
}

/// The `helmCharts` of a kustomization that name a repository.
pub(super) fn of_kustomization(root: Cursor<'_>, source: &Source) -> Vec<Unseen> {
    let folder = source
        .path()
        .and_then(Path::parent)
        .unwrap_or(Path::new(""));
    let charts = root.items_at(&["helmCharts"]).into_iter();
    let remote = charts
        .filter(|it| !super::kustomize::has_chart(root, *it, folder))
        .filter_map(|chart| {
            let files = chart
                .text_at(&["valuesFile"])
                .map(str::to_owned)
                .into_iter();
            let files = files.chain(chart.strings_at(&["additionalValuesFiles"]));
            let layers = files.map(|it| as_json(&Source::file(folder.join(it), false)));
            let values =
                super::render::merged(layers.chain(chart.get("valuesInline").map(Node::to_json)));
            unseen(
                format!(
                    "the chart {} in {}",
                    chart.string_at(&["name"]),
                    source.name
                ),
                &values,
            )
        });
    remote.collect()
}
