//! Renders a chart that was found, with each set of values that it is likely to get.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use rayon::prelude::*;

use super::chart::{self, Scratch, Staged, Template};
use super::failure::{Failure, concerns_scaling};
use super::program::{Blame, Cause};
use super::releases::{Install, may_install};
use super::{Helm, Needs, Release, Rendered, schema, source_map, switches};
use crate::analysis::model::{SourceMap, listed};
use crate::os::with_slashes;

pub(super) const PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Chart {
    /// As it is shown.
    pub(super) folder: PathBuf,
    pub(super) real: PathBuf,
    release: Release,
    staged: Staged,
    templates: Vec<Template>,
    needs: Needs,
}

/// One set of values.
pub(super) struct Variant {
    /// What reports call it. Empty for the chart's own values.
    label: String,
    helm: Helm,
    values_from: ValuesFrom,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ValuesFrom {
    /// Its `values.yaml`, or another file of its own.
    Chart,
    /// A HelmRelease or an Application.
    Install,
    /// A guess at what turns an autoscaler or a PDB on.
    Switch,
}

/// The renderings of one chart that worked, and those that failed.
#[derive(Default)]
pub(super) struct Renderings {
    pub(super) rendered: Vec<Rendered>,
    pub(super) failures: Vec<Failure>,
}

impl Renderings {
    pub(super) fn append(&mut self, other: Self) {
        self.rendered.extend(other.rendered);
        self.failures.extend(other.failures);
    }
}

impl Chart {
    /// `None` for a library, which renders nothing by itself.
    pub(super) fn open(
        folder: &Path,
        real: &Path,
        asked: &Release,
        scratch: &mut Scratch,
    ) -> io::Result<Option<Self>> {
        let head = chart::read_yaml(&real.join("Chart.yaml"));
        if head["type"] == "library" {
            return Ok(None);
        }
        let staged = Staged::new(folder, scratch)?;
        let linked = staged
            .linked
            .iter()
            .flat_map(|(_, folder)| chart::templates(folder));
        let (templates, linked) = (chart::templates(folder), Vec::from_iter(linked));
        // Most charts are installed under their own name. helm takes 53 characters, in lower case.
        let own_name = head["name"].as_str().map(|name| {
            name.to_lowercase()
                .replace('_', "-")
                .chars()
                .take(53)
                .collect()
        });
        Ok(Some(Self {
            folder: folder.to_owned(),
            real: real.to_owned(),
            release: Release {
                name: asked.name.clone().or(own_name),
                namespace: asked.namespace.clone().or(Some("default".to_owned())),
            },
            needs: Needs {
                api_versions: [
                    chart::api_versions(&templates),
                    chart::api_versions(&linked),
                ]
                .concat(),
                skips_schema: schema::may_reach_out(staged.path().unwrap_or(real)),
            },
            staged,
            templates,
        }))
    }

    fn variant(&self, label: String, values: Vec<PathBuf>, set: Vec<String>) -> Variant {
        let helm = Helm {
            chart: self.folder.clone(),
            values,
            inline: None,
            set,
            release: self.release.clone(),
        };
        Variant {
            label,
            helm,
            values_from: ValuesFrom::Chart,
        }
    }

    pub(super) fn as_installed(&self, install: &Install) -> Option<Variant> {
        let mut values = install.value_files_for(&self.real)?;
        values.retain(|file| !install.skips_missing_files || file.exists());
        let mut variant = self.variant(
            format!("the values of {}", install.by),
            values,
            install.set.clone(),
        );
        let (given, release) = (install.release.clone(), &mut variant.helm.release);
        release.name = given.name.or(release.name.take());
        release.namespace = given.namespace.or(release.namespace.take());
        variant.helm.inline.clone_from(&install.values);
        Some(Variant {
            values_from: ValuesFrom::Install,
            ..variant
        })
    }

    /// With its own values, with its files of other values, and with each switch on.
    pub(super) fn render_as_shipped(&self) -> Renderings {
        let mut flags = switches::Flags::new();
        switches::add_flags(
            &chart::read_yaml(&self.real.join("values.yaml")),
            &[],
            &mut flags,
        );
        for subchart in entries(&self.real.join("charts")) {
            let name = chart::read_yaml(&subchart.join("Chart.yaml"))["name"]
                .as_str()
                .map(str::to_owned);
            switches::add_flags(
                &chart::read_yaml(&subchart.join("values.yaml")),
                name.as_slice(),
                &mut flags,
            );
        }
        switches::add_unset(&self.templates, &mut flags);
        let switched = switches::settings(&flags).into_iter().map(|attempts| {
            Vec::from_iter(attempts.into_iter().map(|set| Variant {
                values_from: ValuesFrom::Switch,
                ..self.variant(set.join(","), Vec::new(), set)
            }))
        });
        let switched = Vec::from_iter(switched);
        let values_matter = !switched.is_empty()
            || self
                .templates
                .iter()
                .any(|it| concerns_scaling(&it.text) || may_install(&it.text));
        let of_files = self.value_files().filter(|_| values_matter).map(|file| {
            let label = file
                .strip_prefix(&self.folder)
                .unwrap_or(&file)
                .display()
                .to_string();
            vec![self.variant(label, vec![file], Vec::new())]
        });
        let mut renderings = self.render(vec![vec![self.variant(
            String::new(),
            Vec::new(),
            Vec::new(),
        )]]);
        let mut others = self.render(switched.into_iter().chain(of_files).collect());
        // A failure that its own values have too is reported once.
        others.failures.retain(|it| {
            renderings
                .failures
                .iter()
                .all(|own| !own.cause.is_same(&it.cause))
        });
        renderings.append(others);
        renderings
    }

    /// `ci/*-values.yaml`, and such as `values-prod.yaml`.
    fn value_files(&self) -> impl Iterator<Item = PathBuf> {
        let files = entries(&self.folder.join("ci"))
            .into_iter()
            .chain(entries(&self.folder));
        files.filter(|file| {
            let is_yaml = file
                .extension()
                .is_some_and(|it| it == "yaml" || it == "yml");
            let stem = file.file_stem().unwrap_or_default().to_string_lossy();
            is_yaml && stem.contains("values") && *file != self.folder.join("values.yaml")
        })
    }

    /// Of each list, the first variant that renders counts.
    pub(super) fn render(&self, lists: Vec<Vec<Variant>>) -> Renderings {
        let first_that_renders = |variants: Vec<Variant>| {
            let mut renderings = Renderings::default();
            for variant in variants {
                match self.run(&variant) {
                    Ok(rendered) => {
                        return Renderings {
                            rendered: vec![rendered],
                            failures: Vec::new(),
                        };
                    }
                    Err(cause) => renderings.failures = vec![self.failure(&variant, cause)],
                }
            }
            renderings
        };
        let mut renderings = Renderings::default();
        for one in lists
            .into_par_iter()
            .map(first_that_renders)
            .collect::<Vec<_>>()
        {
            renderings.append(one);
        }
        renderings
    }

    fn failure(&self, variant: &Variant, cause: Cause) -> Failure {
        let what = match &*variant.label {
            "" => self.folder.display().to_string(),
            label => format!("{} with {label}", self.folder.display()),
        };
        let reason = match (cause.blame(), self.lacking()) {
            (Blame::Elsewhere, Some(lacking)) => format!("{lacking}; without that, {cause}"),
            _ => cause.to_string(),
        };
        Failure {
            what,
            reason,
            cause,
            is_installed: variant.values_from == ValuesFrom::Install,
        }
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

    /// The dependencies that it was rendered without, in words.
    pub(super) fn lacking(&self) -> Option<String> {
        let names = listed(&self.staged.left_out);
        (!names.is_empty()).then(|| {
            format!(
                "it depends on {names}, which `helm dependency build` would fetch from the network"
            )
        })
    }

    fn run(&self, variant: &Variant) -> Result<Rendered, Cause> {
        let chart = self.staged.path().unwrap_or(&self.real);
        let output = variant.helm.run(chart, &self.needs, Some(PATIENCE))?;
        let name = super::name(&self.folder, &variant.label);
        Ok(Rendered {
            map: SourceMap {
                is_switched_on: variant.values_from == ValuesFrom::Switch,
                ..source_map::of_chart(name, &self.folder, &self.staged.linked, &output)
            },
            output,
            namespace: variant.helm.release.namespace.clone(),
        })
    }

    /// The templates that concern scaling, and of which none of these renderings has anything.
    pub(super) fn still_off<'c>(
        &'c self,
        rendered: &[Rendered],
    ) -> impl Iterator<Item = &'c Template> + use<'c> {
        let sections = rendered
            .iter()
            .flat_map(|it| &it.map.sections)
            .filter(|it| !it.kind.is_empty());
        let used = HashSet::<_>::from_iter(
            sections.filter_map(|it| Some(chart::tidied(Path::new(&*it.template.as_ref()?.0)))),
        );
        let is_a_helper = |it: &Template| {
            it.path
                .file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with('_'))
        };
        self.templates.iter().filter(move |it| {
            !is_a_helper(it)
                && concerns_scaling(&it.text)
                && !used.contains(&chart::tidied(&it.path))
        })
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries = Vec::from_iter(
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.path()),
    );
    entries.sort();
    entries
}
