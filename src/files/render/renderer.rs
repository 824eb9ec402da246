//! Renders a chart that was found with one set of values, past what stands in the way.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;
use std::{fs, io};

use serde_json::{Map, Value};

use super::chart::{self, Template};
use super::failure::Failure;
use super::program::{Blame, Cause};
use super::relaxed::{Lessons, Relaxed};
use super::releases::may_deploy;
use super::scratch::Scratch;
use super::staging::{LocalCharts, Staged};
use super::{Helm, Needs, Release, Rendered, constraint, schema, source_map, wrappers};
use crate::analysis::model::{FileText, KubeVersion, Location, SourceMap, listed};
use crate::os::with_slashes;

pub(super) const PATIENCE: Duration = Duration::from_secs(30);
/// No more obstacles than this are taken out of the way of one rendering.
const MOST_OBSTACLES: usize = 8;

pub(super) struct ChartRenderer<'s> {
    /// As it is shown.
    pub(super) folder: PathBuf,
    pub(super) real: PathBuf,
    pub(super) release: Release,
    staged: Staged,
    pub(super) templates: Vec<Template>,
    /// Those of the dependencies that are taken from the repository.
    linked: Vec<Template>,
    /// Its own and its libraries', where they make whole objects.
    helpers: Vec<FileText>,
    pub(super) defaults: Value,
    needs: Needs,
    /// Set if its own values do not render, with why.
    relaxed: OnceLock<(Lessons, String)>,
    scratch: &'s Scratch,
}

/// One set of values.
pub(super) struct Variant {
    /// What reports call it. Empty for the chart's own values.
    pub(super) label: String,
    pub(super) helm: Helm,
    pub(super) values_from: ValuesFrom,
    pub(super) post_renderers: Vec<Map<String, Value>>,
}

pub(super) enum ValuesFrom {
    /// Its `values.yaml`, or another file of its own.
    Chart,
    /// A HelmRelease, an Application or a helmfile.
    Install {
        at: Location,
        templated: Vec<PathBuf>,
        is_guessed: bool,
    },
    /// A guess at what turns an autoscaler or a PDB on.
    Switch,
}

impl<'s> ChartRenderer<'s> {
    /// `None` for a library, which renders nothing by itself.
    pub(super) fn open(
        folder: &Path,
        real: &Path,
        asked: &Release,
        local: &LocalCharts,
        scratch: &'s Scratch,
    ) -> io::Result<Option<Self>> {
        let head = chart::read_yaml(&real.join("Chart.yaml"));
        if head["type"] == "library" {
            return Ok(None);
        }
        let staged = Staged::new(folder, local, scratch)?;
        let linked = BTreeSet::from_iter(staged.linked.iter().map(|(_, folder)| folder));
        let linked = Vec::from_iter(linked.into_iter().flat_map(|it| chart::templates(it)));
        let templates = chart::templates(folder);
        // Most charts are installed under their own name. helm takes 53 characters, in lower case.
        let own_name = head["name"].as_str().map(|name| {
            name.to_lowercase()
                .replace('_', "-")
                .chars()
                .take(53)
                .collect()
        });
        let allowed =
            || constraint::kube_version_within(head["kubeVersion"].as_str().unwrap_or_default());
        Ok(Some(Self {
            folder: folder.to_owned(),
            real: real.to_owned(),
            release: Release {
                name: asked.name.clone().or(own_name),
                namespace: asked.namespace.clone(),
                kube_version: Some(asked.kube_version.unwrap_or_else(allowed)),
            },
            needs: Needs::of(
                templates.iter().chain(&linked),
                schema::may_reach_out(staged.path().unwrap_or(real)),
            ),
            helpers: chart::helpers(templates.iter().chain(&linked)),
            defaults: chart::read_yaml(&real.join("values.yaml")),
            relaxed: OnceLock::new(),
            staged,
            templates,
            linked,
            scratch,
        }))
    }

    /// Whether its templates may make anything that values could change the verdict of.
    pub(super) fn matters(&self) -> bool {
        let mut texts = self
            .templates
            .iter()
            .map(|it| &*it.text)
            .chain(self.helpers.iter().map(|it| &*it.text));
        self.templates.iter().any(Template::concerns_scaling)
            || texts.any(|it| super::failure::concerns_scaling(it) || may_deploy(it))
    }

    /// Whether it is of no subchart.
    pub(super) fn is_own(&self, template: &Template) -> bool {
        template.path.starts_with(self.folder.join("templates"))
    }

    pub(super) fn failure(&self, variant: &Variant, cause: Cause) -> Failure {
        let what = match &*variant.label {
            "" => self.folder.display().to_string(),
            label => format!("{} with {label}", self.folder.display()),
        };
        let mut failure = Failure::new(what, cause);
        failure.is_installed = matches!(variant.values_from, ValuesFrom::Install { .. });
        failure.is_guessed = self.is_guessed(variant);
        if !self.staged.left_out.is_empty() && failure.cause.blame() == Blame::Elsewhere {
            failure.without(&listed(&self.staged.left_out));
        }
        failure
    }

    fn is_guessed(&self, variant: &Variant) -> bool {
        self.staged.is_guessed
            || self.release.kube_version < Some(KubeVersion::OLDEST) && self.is_version_picked()
            || matches!(
                variant.values_from,
                ValuesFrom::Switch
                    | ValuesFrom::Install {
                        is_guessed: true,
                        ..
                    }
            )
    }

    fn is_version_picked(&self) -> bool {
        chart::read_yaml(&self.real.join("Chart.yaml"))["kubeVersion"].is_string()
    }

    /// Whether a failure keeps something that concerns scaling from being judged. Where other
    /// values work, only an install does, or a fault in a template that none of those turn on.
    pub(super) fn hides_scaling(&self, failure: &Failure, rendered: &[Rendered]) -> bool {
        if rendered.is_empty() || failure.is_installed {
            return self.still_off(&[]).next().is_some();
        }
        let Cause::Failed { complaint, .. } = &failure.cause else {
            return false;
        };
        // helm names the template at fault.
        self.still_off(rendered).any(|template| {
            let within = template.path.strip_prefix(&self.folder);
            within.is_ok_and(|it| complaint.contains(&with_slashes(it)))
        })
    }

    fn lacks_a_subchart(&self) -> bool {
        self.values_left_out()
            .any(|(_, values)| values["enabled"] != false)
    }

    /// The dependencies that it was rendered without, each with the values that it gives them.
    pub(super) fn values_left_out(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.staged
            .left_out
            .iter()
            .map(|key| (&**key, &self.defaults[key]))
    }

    /// The output, and the templates that were left out if it took a relaxed copy.
    fn output(
        &self,
        variant: &Variant,
        tries_all: bool,
    ) -> Result<(Vec<u8>, Option<Lessons>), Cause> {
        let chart = self.staged.path().unwrap_or(&self.real);
        // A switch cannot give what the chart's own values lack.
        let known = self
            .relaxed
            .get()
            .filter(|_| matches!(variant.values_from, ValuesFrom::Switch));
        let first = match known {
            Some((_, complaint)) => Cause::of_helm(complaint.clone()),
            None => match variant.helm.run(chart, &self.needs, Some(PATIENCE)) {
                Ok(output) => return Ok((output, None)),
                Err(cause) => cause,
            },
        };
        let lacks_a_part = self.staged.is_guessed || !self.staged.left_out.is_empty();
        let Cause::Failed {
            complaint, blame, ..
        } = &first
        else {
            return Err(first);
        };
        let may_help = *blame == Blame::Elsewhere || *blame == Blame::Input && lacks_a_part;
        if !may_help || !self.matters() || !tries_all && known.is_none() {
            return Err(first);
        }
        let lessons = known.map(|(it, _)| it.clone()).unwrap_or_default();
        let mut relaxed = Relaxed::new(chart, lessons, self.scratch)?;
        let mut helm = variant.helm.clone();
        helm.values.insert(0, relaxed.values_file.clone());
        let mut output = None;
        for _ in 0..=MOST_OBSTACLES {
            match helm.run(&relaxed.folder, &self.needs, Some(PATIENCE)) {
                Ok(printed) => output = Some(printed),
                Err(Cause::Failed { complaint, .. }) if relaxed.learn_from(&complaint)? => continue,
                Err(_) => {}
            }
            break;
        }
        fs::remove_dir_all(&relaxed.folder)?;
        if variant.label.is_empty() {
            self.relaxed
                .get_or_init(|| (relaxed.lessons.clone(), complaint.clone()));
        }
        output.map(|it| (it, Some(relaxed.lessons))).ok_or(first)
    }

    pub(super) fn run(&self, variant: &Variant, tries_all: bool) -> Result<Rendered, Cause> {
        let (mut output, lessons) = self.output(variant, tries_all)?;
        let label = match (&*variant.label, &lessons) {
            ("", Some(_)) => "guesses for its required values",
            (label, _) => label,
        };
        let mut map = SourceMap {
            is_guessed: lessons.is_some() || self.is_guessed(variant),
            probed: self.needs.probed.clone(),
            takes_resources: self
                .templates
                .iter()
                .chain(&self.linked)
                .any(|it| it.text.contains(".resources")),
            bases: self.helpers.clone(),
            is_switched_on: matches!(variant.values_from, ValuesFrom::Switch),
            is_of_ci: variant
                .helm
                .values
                .iter()
                .any(|it| it.starts_with(self.folder.join("ci"))),
            is_partial: self.lacks_a_subchart()
                || lessons.as_ref().is_some_and(|it| !it.emptied.is_empty()),
            ..source_map::of_chart(
                super::name(&self.folder, label),
                &self.folder,
                &self.staged.linked,
                &output,
            )
        };
        for fields in &variant.post_renderers {
            let file = self.scratch.new_folder()?.join("rendered.yaml");
            fs::write(&file, &output)?;
            let folder = wrappers::wrap(&[file], &[], fields.clone(), self.scratch)?;
            output = super::kustomize(&folder, &[super::UNRESTRICTED.into()], Some(PATIENCE))?;
            map.renumber(&output);
        }
        let used = used_templates([&map]);
        let workloads = self
            .templates
            .iter()
            .chain(&self.linked)
            .filter(|it| it.makes_a_workload());
        let (on, off): (Vec<_>, Vec<_>) =
            workloads.partition(|it| used.contains(&chart::tidied(&it.path)));
        let is_own = |it: &&Template| self.is_own(it);
        // Such a chart waits for a value without which it runs nothing.
        map.is_partial |= off.iter().any(is_own) && !on.iter().any(is_own);
        let names = |all: Vec<&Template>| {
            BTreeSet::from_iter(all.into_iter().flat_map(|it| it.part_names()))
        };
        map.parts_off = (&names(off) - &names(on)).into_iter().collect();
        if map.has_consumers() {
            let install = match &variant.values_from {
                ValuesFrom::Install { at, templated, .. } => Some((at, &**templated)),
                _ => None,
            };
            map.values = source_map::values_behind(&map, &variant.helm, install);
        }
        let namespace = variant.helm.release.namespace.clone();
        Ok(Rendered {
            namespace: namespace
                .or_else(|| source_map::only_namespace(&map))
                .or(Some("default".to_owned())),
            set: variant.helm.set.clone(),
            emptied: lessons.map(|it| it.emptied).unwrap_or_default(),
            map,
            output,
        })
    }

    /// The templates that concern scaling, and of which none of these renderings has anything.
    pub(super) fn still_off<'c>(
        &'c self,
        rendered: &[Rendered],
    ) -> impl Iterator<Item = &'c Template> + use<'c> {
        let used = used_templates(rendered.iter().map(|it| &it.map));
        let templates = self.templates.iter();
        templates
            .filter(move |it| it.concerns_scaling() && !used.contains(&chart::tidied(&it.path)))
    }
}

pub(super) fn used_templates<'m>(
    maps: impl IntoIterator<Item = &'m SourceMap>,
) -> HashSet<PathBuf> {
    let sections = maps.into_iter().flat_map(|it| &it.sections);
    sections
        .filter_map(|it| Some(chart::tidied(Path::new(&*it.template.as_ref()?.name))))
        .collect()
}
