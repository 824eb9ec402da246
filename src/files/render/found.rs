//! `--render`: every chart among the sources, after the kustomizations that may change their values.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::config_maps::ConfigMaps;
use super::failure::HELM_FAILED;
use super::program::Blame;
use super::releases::{Install, deployments_in};
use super::renderer::ChartRenderer;
use super::scratch::Scratch;
use super::staging::{LocalCharts, unfetched};
use super::variants::Renderings;
use super::{Release, chart, helmfile, or_here, overlays};
use crate::analysis::decode::Node;
use crate::analysis::model::{NotChecked, Problem};
use crate::files::kustomize::Kustomizations;
use crate::files::{Source, Sources, remote};

/// The programs that `--render` would run.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Renderers {
    pub(crate) helm: bool,
    pub(crate) kustomize: bool,
    /// The charts whose dependencies have to be fetched first.
    pub(crate) to_fetch: Vec<PathBuf>,
}

impl Renderers {
    pub(crate) fn needed_for(sources: &Sources) -> Self {
        let charts = chart_folders(&sources.found);
        let is_remote = |it: &serde_json::Value| {
            it.text_at(&["repository"])
                .is_some_and(|it| !it.starts_with("file://"))
        };
        let to_fetch = charts
            .iter()
            .filter(|(_, real)| unfetched(real).iter().any(is_remote));
        Self {
            helm: !charts.is_empty(),
            kustomize: Kustomizations::read(&sources.found).tops().next().is_some(),
            to_fetch: to_fetch.map(|(_, real)| real.clone()).collect(),
        }
    }
}

/// Adds the renderings, and takes out what they stand for.
pub(crate) fn all_found(sources: &mut Sources, release: &Release) {
    let scratch = Scratch::default();
    sources.unrendered.was_tried = true;
    // Overlays patch HelmReleases, so they come first.
    overlays::render(sources, &scratch);
    charts(sources, release, &scratch);
}

/// The folder of each chart that is no subchart, as it is shown and as it is.
fn chart_folders(sources: &[Source]) -> Vec<(PathBuf, PathBuf)> {
    let heads = sources.iter().filter(|it| {
        it.purpose().has_own_consumers() && Path::new(&*it.name).ends_with("Chart.yaml")
    });
    let folders = heads.filter_map(|it| {
        Some((
            or_here(Path::new(&*it.name).parent()?).to_owned(),
            it.real_path()?.parent()?.to_owned(),
        ))
    });
    let folders = Vec::from_iter(folders);
    let homes = HashSet::<_>::from_iter(folders.iter().map(|(_, real)| real.join("charts")));
    Vec::from_iter(
        folders
            .into_iter()
            .filter(|(_, real)| real.parent().is_none_or(|above| !homes.contains(above))),
    )
}

fn open_all<'s>(
    sources: &mut Sources,
    release: &Release,
    scratch: &'s Scratch,
) -> Vec<ChartRenderer<'s>> {
    let folders = chart_folders(&sources.found);
    let local = LocalCharts::new(folders.iter().map(|(shown, _)| &**shown));
    let opened = folders.par_iter().map(|(folder, real)| {
        ChartRenderer::open(folder, real, release, &local, scratch).map_err(|error| {
            let folder = folder.display();
            Problem::new(format!(
                "cannot copy {folder} to the temporary folder, to render it: {error}"
            ))
        })
    });
    let opened = opened.collect::<Vec<_>>().into_iter();
    let opened =
        opened.filter_map(|it| it.map_err(|problem| sources.problems.push(problem)).ok()?);
    opened.collect()
}

fn charts(sources: &mut Sources, release: &Release, scratch: &Scratch) {
    let charts = open_all(sources, release, scratch);
    let numbers = HashMap::<_, _>::from_iter(charts.iter().map(|it| &*it.real).zip(0..));
    let chart_of_template = |source: &Source| {
        let real = source.real_path()?;
        let (folder, number) = real
            .ancestors()
            .find_map(|folder| Some((folder, *numbers.get(folder)?)))?;
        chart::is_template(real.strip_prefix(folder).ok()?).then_some(number)
    };
    let mut installs = of_helmfiles(sources, scratch);
    let manifests = sources.found.par_iter().filter(|it| {
        !charts.is_empty() && it.purpose().has_own_consumers() && chart_of_template(it).is_none()
    });
    installs.par_extend(manifests.flat_map_iter(|it| deployments_in(it).installs));
    let found = ConfigMaps::read(
        &sources.found,
        installs.iter().flat_map(|it| &it.values_from),
    );
    installs.iter_mut().for_each(|it| it.resolve(&found));
    let mut of_charts: Vec<Renderings> = charts
        .par_iter()
        .map(|chart| render(chart, &installs))
        .collect();

    // A chart may be an app of apps.
    let outputs = of_charts.iter().flat_map(|it| &it.rendered);
    let mut installs = Vec::from_iter(outputs.flat_map(|it| {
        let mut installs =
            deployments_in(&Source::memory(&it.map.rendering, it.output.clone())).installs;
        installs
            .iter_mut()
            .for_each(|install| install.is_guessed |= it.map.is_guessed);
        installs
    }));
    installs.iter_mut().for_each(|it| it.resolve(&found));
    let more: Vec<_> = charts
        .par_iter()
        .map(|chart| chart.render_as_installed(&installs))
        .collect();
    of_charts
        .iter_mut()
        .zip(more)
        .for_each(|(renderings, more)| renderings.append(more));

    let has_failed = Vec::from_iter(of_charts.iter().map(|it| it.rendered.is_empty()));
    for files in [&mut sources.found, &mut sources.templates] {
        files.retain_mut(|source| {
            let has_failed =
                chart_of_template(source).and_then(|number: usize| has_failed.get(number));
            source.is_of_failed_chart = has_failed == Some(&true);
            has_failed != Some(&false)
        });
    }
    for (chart, renderings) in charts.iter().zip(of_charts) {
        record(sources, chart, renderings);
    }
}

fn of_helmfiles(sources: &mut Sources, scratch: &Scratch) -> Vec<Install> {
    let files = sources.found.iter().chain(&sources.templates);
    let files =
        files.filter(|it| it.purpose().has_own_consumers() && helmfile::is_helmfile(&it.name));
    let mut installs = Vec::new();
    for releases in Vec::from_iter(files.map(|it| helmfile::releases_of(it, scratch))) {
        installs.extend(releases.installs);
        releases
            .unseen
            .into_iter()
            .for_each(|it| sources.add_unseen(it));
    }
    installs
}

/// The values that a chart is installed with count. Its own are tried for what those leave off.
fn render(chart: &ChartRenderer<'_>, installs: &[Install]) -> Renderings {
    let mut renderings = chart.render_as_installed(installs);
    if renderings.rendered.is_empty() {
        renderings.append(chart.render_as_shipped());
    } else if chart.still_off(&renderings.rendered).next().is_some() {
        let off = BTreeSet::from_iter(chart.still_off(&renderings.rendered).map(|it| &it.path));
        let mut shipped = chart.render_as_shipped();
        // Its own values need not be enough for it.
        shipped
            .failures
            .retain(|it| it.cause.blame() != Blame::Elsewhere);
        shipped.rendered.retain(|it| {
            let also_off = chart.still_off(std::slice::from_ref(it));
            also_off.filter(|it| off.contains(&it.path)).count() < off.len()
        });
        shipped
            .rendered
            .iter_mut()
            .for_each(|it| it.map.is_guessed = true);
        renderings.append(shipped);
    }
    renderings.append(chart.render_what_is_off(&renderings.rendered));
    renderings.append(chart.render_other_kind(&renderings.rendered));
    renderings
}

fn record(sources: &mut Sources, chart: &ChartRenderer<'_>, renderings: Renderings) {
    let Renderings { rendered, failures } = renderings;
    let why_off = match failures.is_empty()
        && !rendered
            .iter()
            .any(|it| it.map.is_guessed && !it.map.is_switched_on)
    {
        true => "no values that were tried turn it on; give some with --helm CHART --values FILE",
        false => "it is in no rendering that worked",
    };
    for failure in failures {
        let hides = chart.hides_scaling(&failure, &rendered);
        failure.record(sources, hides);
    }
    for (name, values) in chart.values_left_out() {
        let what = format!("the dependency {name} of {}", chart.folder.display());
        remote::unseen(what, values)
            .into_iter()
            .for_each(|it| sources.add_unseen(it));
    }
    if rendered.is_empty() {
        return;
    }
    for off in chart.still_off(&rendered) {
        let (shown, within) = (
            chart::tidied(&off.path),
            off.path.strip_prefix(&chart.folder),
        );
        let complaint = rendered
            .iter()
            .find_map(|it| it.emptied.get(*within.as_ref().ok()?));
        let gap = match complaint {
            Some(it) => {
                NotChecked::new(shown.display(), format!("helm failed: {it}")).due_to(HELM_FAILED)
            }
            None => NotChecked::new(shown.display(), why_off),
        };
        sources.add_unseen((off.consumers(), gap));
    }
    let mut outputs = HashSet::new();
    let is_new = Vec::from_iter(
        rendered
            .iter()
            .map(|it| outputs.insert((&it.output, &it.namespace, it.map.is_guessed))),
    );
    for (one, _) in rendered
        .into_iter()
        .zip(is_new)
        .filter(|(_, is_new)| *is_new)
    {
        sources.add_rendered(one, false);
    }
}
