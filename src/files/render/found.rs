//! `--render`: every chart and deployed kustomization among the sources.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::chart::Scratch;
use super::failure::{Failure, concerns_scaling};
use super::program::{Blame, Cause};
use super::releases::{Install, installs_in, synced_folders};
use super::variants::{Chart, PATIENCE, Renderings};
use super::{Release, Rendered, chart, source_map};
use crate::analysis::model::{NotChecked, Problem, Purpose};
use crate::files::kustomize::{Kustomizations, Top};
use crate::files::{Source, Sources, template};

/// The programs that `--render` would run.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Renderers {
    pub(crate) helm: bool,
    pub(crate) kustomize: bool,
}

impl Renderers {
    pub(crate) fn needed_for(sources: &Sources) -> Self {
        Self {
            helm: !chart_folders(&sources.found).is_empty(),
            kustomize: Kustomizations::read(&sources.found).tops().next().is_some(),
        }
    }
}

/// Adds the renderings, and takes out what they stand for.
pub(crate) fn all_found(sources: &mut Sources, release: &Release) {
    sources.unrendered.was_tried = true;
    // Overlays patch HelmReleases, so they come first.
    kustomizations(sources);
    charts(sources, release);
}

/// An empty path is the working folder.
fn or_here(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() {
        Path::new(".")
    } else {
        folder
    }
}

fn kustomizations(sources: &mut Sources) {
    let all = Kustomizations::read(&sources.found);
    let names = HashMap::<_, _>::from_iter(
        sources
            .found
            .iter()
            .filter_map(|it| Some((it.real_path()?, &it.name))),
    );
    let build = |top: Top<'_>| {
        let folder = or_here(Path::new(&*top.folder));
        // Flux builds so, and it only lets more kustomizations through.
        let flags = ["--load-restrictor=LoadRestrictionsNone".into()];
        let output = match top.remote {
            Some(remote) => Err(Cause::Remote(remote.to_owned())),
            None => super::kustomize(folder, &flags, Some(PATIENCE)),
        };
        let files = top.resources.iter().map(|(file, _)| *file);
        let files = files.chain(top.others.iter().map(PathBuf::as_path));
        let output = output.map_err(|cause| {
            let hides = files.clone().any(|file| {
                let text = Source::file(file.to_owned(), false).to_text();
                text.is_ok_and(|text| concerns_scaling(&text))
            });
            (Failure::new(folder.display(), cause), hides)
        })?;
        let inputs = files.filter_map(|file| names.get(file).map(|name| Arc::clone(name)));
        Ok(Rendered {
            map: source_map::of_kustomization(folder, inputs.collect()),
            output,
            namespace: None,
        })
    };
    let manifests = sources.found.par_iter();
    let manifests = manifests.filter(|it| !all.is_empty() && it.purpose().has_own_consumers());
    let synced: Vec<PathBuf> = manifests.flat_map_iter(synced_folders).collect();
    let built: Vec<Result<_, _>> = Vec::from_iter(all.deployed(&synced))
        .into_par_iter()
        .map(build)
        .collect();
    let inputs = HashSet::<_>::from_iter(
        built
            .iter()
            .flatten()
            .flat_map(|it| it.map.inputs.iter().cloned()),
    );
    for source in sources
        .found
        .iter_mut()
        .filter(|it| it.purpose().has_own_consumers() && inputs.contains(&it.name))
    {
        source.set_purpose(Purpose::Superseded);
    }
    for build in built {
        match build {
            Ok(rendered) => sources.add_rendered(rendered, false),
            Err((failure, hides)) => failure.record(sources, hides),
        }
    }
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

fn charts(sources: &mut Sources, release: &Release) {
    let (mut charts, mut scratch) = (Vec::new(), Scratch::default());
    for (folder, real) in chart_folders(&sources.found) {
        match Chart::open(&folder, &real, release, &mut scratch) {
            Ok(chart) => charts.extend(chart),
            Err(error) => sources.problems.push(Problem::new(format!(
                "cannot copy {} to the temporary folder, to render it: {error}",
                folder.display()
            ))),
        }
    }
    if charts.is_empty() {
        return;
    }
    let numbers = HashMap::<_, _>::from_iter(charts.iter().map(|it| &*it.real).zip(0..));
    let chart_of_template = |source: &Source| {
        let real = source.real_path()?;
        let (folder, number) = real
            .ancestors()
            .find_map(|folder| Some((folder, *numbers.get(folder)?)))?;
        chart::is_template(real.strip_prefix(folder).ok()?).then_some(number)
    };
    let manifests = sources
        .found
        .par_iter()
        .filter(|it| it.purpose().has_own_consumers() && chart_of_template(it).is_none());
    let installs: Vec<Install> = manifests.flat_map_iter(installs_in).collect();
    let mut of_charts: Vec<Renderings> = charts
        .par_iter()
        .map(|chart| render(chart, &installs))
        .collect();

    // A chart may be an app of apps.
    let outputs = of_charts.iter().flat_map(|it| &it.rendered);
    let installs =
        Vec::from_iter(outputs.flat_map(|it| installs_in(&Source::memory("", it.output.clone()))));
    let more: Vec<_> = charts
        .par_iter()
        .map(|chart| as_installed(chart, &installs))
        .collect();
    of_charts
        .iter_mut()
        .zip(more)
        .for_each(|(renderings, more)| renderings.append(more));

    let has_failed = Vec::from_iter(of_charts.iter().map(|it| it.rendered.is_empty()));
    sources.found.retain_mut(|source| {
        match chart_of_template(source).and_then(|number: usize| has_failed.get(number)) {
            None => true,
            Some(false) => false,
            Some(true) => {
                source.is_of_failed_chart = true;
                true
            }
        }
    });
    for (chart, renderings) in charts.iter().zip(of_charts) {
        record(sources, chart, renderings);
    }
}

fn as_installed(chart: &Chart, installs: &[Install]) -> Renderings {
    let mut seen = HashSet::new();
    let distinct = installs
        .iter()
        .filter(|it| it.value_files_for(&chart.real).is_some() && seen.insert(*it));
    chart.render(
        distinct
            .filter_map(|it| Some(vec![chart.as_installed(it)?]))
            .collect(),
    )
}

/// The values that a chart is installed with count. Its own are tried for what those leave off.
fn render(chart: &Chart, installs: &[Install]) -> Renderings {
    let mut renderings = as_installed(chart, installs);
    if renderings.rendered.is_empty() {
        renderings.append(chart.render_as_shipped());
    } else if chart.still_off(&renderings.rendered).next().is_some() {
        let off = chart.still_off(&renderings.rendered).count();
        let Renderings {
            rendered: mut shipped,
            mut failures,
        } = chart.render_as_shipped();
        // Its own values need not be enough for it.
        failures.retain(|it| it.cause.blame() != Blame::Elsewhere);
        renderings.failures.extend(failures);
        shipped.retain(|it| {
            let also_off = HashSet::<_>::from_iter(
                chart.still_off(std::slice::from_ref(it)).map(|it| &it.path),
            );
            chart
                .still_off(&renderings.rendered)
                .filter(|it| also_off.contains(&it.path))
                .count()
                < off
        });
        renderings.rendered.extend(shipped);
    }
    renderings
}

fn record(
    sources: &mut Sources,
    chart: &Chart,
    Renderings {
        mut rendered,
        failures,
    }: Renderings,
) {
    let why_off = match failures.is_empty() {
        true => "no values that were tried turn it on; give some with --helm CHART --values FILE",
        false => "it is in no rendering that worked",
    };
    for failure in failures {
        let hides = chart.hides_scaling(&failure, &rendered);
        failure.record(sources, hides);
    }
    if rendered.is_empty() {
        return;
    }
    let lacking = chart
        .lacking()
        .map(|reason| NotChecked::new(format!("a part of {}", chart.folder.display()), reason));
    sources.not_checked.extend(lacking);
    for off in chart.still_off(&rendered) {
        sources.unrendered += template::consumers_in(&off.text);
        sources
            .not_checked
            .push(NotChecked::new(chart::tidied(&off.path).display(), why_off));
    }
    let mut outputs = HashSet::new();
    let is_new = Vec::from_iter(
        rendered
            .iter()
            .map(|it| outputs.insert((&it.output, &it.namespace))),
    );
    let mut names: HashMap<_, usize> = HashMap::new();
    for (mut one, _) in rendered.drain(..).zip(is_new).filter(|(_, is_new)| *is_new) {
        // Each environment may have a release of one name, and each rendering is a cluster of its own.
        let number = names
            .entry(one.map.rendering.clone())
            .and_modify(|it| *it += 1)
            .or_insert(1);
        if *number > 1 {
            one.map.rendering = format!("{} #{number}", one.map.rendering).into();
        }
        sources.add_rendered(one, false);
    }
}
