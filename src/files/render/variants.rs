//! The sets of values that a chart is likely to get, each of which is rendered.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::chart::{self, entries};
use super::failure::Failure;
use super::releases::Install;
use super::renderer::{ChartRenderer, ValuesFrom, Variant, used_templates};
use super::{Helm, Rendered, conditions, switches};
use crate::os::with_slashes;

/// The renderings of one chart that worked, and those that failed.
#[derive(Default)]
pub(super) struct Renderings {
    pub(super) rendered: Vec<Rendered>,
    pub(super) failures: Vec<Failure>,
}

impl Renderings {
    /// A failure that it has already is reported once.
    pub(super) fn append(&mut self, other: Self) {
        self.rendered.extend(other.rendered);
        for failure in other.failures {
            let is_known = |it: &Failure| {
                it.cause.is_same(&failure.cause) && it.is_installed >= failure.is_installed
            };
            if !self.failures.iter().any(is_known) {
                self.failures.push(failure);
            }
        }
    }
}

impl ChartRenderer<'_> {
    fn variant(&self, label: String, values: Vec<PathBuf>) -> Variant {
        Variant {
            label,
            helm: Helm {
                chart: self.folder.clone(),
                values,
                release: self.release.clone(),
                ..Helm::default()
            },
            values_from: ValuesFrom::Chart,
            post_renderers: Vec::new(),
        }
    }

    fn switched(&self, set: Vec<String>) -> Variant {
        let label = match set.len() {
            ..=3 => set.join(","),
            count => format!("{} and {} more", set[..2].join(","), count - 2),
        };
        let mut variant = self.variant(label, Vec::new());
        (variant.helm.set, variant.values_from) = (set, ValuesFrom::Switch);
        variant
    }

    /// How a file of values is shown: from where the chart is.
    fn shown(&self, file: &Path) -> PathBuf {
        let mut pairs = self.real.ancestors().zip(
            chart::tidied(&self.folder)
                .ancestors()
                .map(Path::to_owned)
                .collect::<Vec<_>>(),
        );
        let shown = pairs.find_map(|(real, shown)| Some(shown.join(file.strip_prefix(real).ok()?)));
        shown
            .filter(|it| it.exists())
            .unwrap_or_else(|| file.to_owned())
    }

    fn as_installed(&self, install: &Install) -> Option<Variant> {
        let mut values = install.value_files_for(&self.real)?;
        values.retain(|file| !install.skips_missing_files || file.exists());
        let values = Vec::from_iter(values.iter().map(|it| self.shown(it)));
        // The last file of values is that of the environment.
        let label = match install
            .templated_files
            .last()
            .map(|it| self.shown(it))
            .as_ref()
            .or(values.last())
        {
            Some(file) => format!("{} for {}", with_slashes(file), install.by),
            None => format!(
                "the values of {} in {}",
                install.by,
                super::file_behind(&install.at.file)
            ),
        };
        let mut variant = self.variant(label, values);
        let (given, release) = (install.release.clone(), &mut variant.helm.release);
        release.name = given.name.or(release.name.take());
        release.namespace = given.namespace.or(release.namespace.take());
        variant.helm.inline.clone_from(&install.values);
        variant.helm.set.clone_from(&install.set);
        Some(Variant {
            values_from: ValuesFrom::Install {
                at: install.at.clone(),
                templated: install
                    .templated_files
                    .iter()
                    .map(|it| self.shown(it))
                    .collect(),
                is_guessed: install.is_guessed,
            },
            post_renderers: install.post_renderers.clone(),
            ..variant
        })
    }

    pub(super) fn render_as_installed(&self, installs: &[Install]) -> Renderings {
        let mut distinct: Vec<&Install> = Vec::new();
        for install in installs
            .iter()
            .filter(|it| it.value_files_for(&self.real).is_some())
        {
            if !distinct.iter().any(|it| it.is_like(install)) {
                distinct.push(install);
            }
        }
        self.render(
            distinct
                .into_iter()
                .filter_map(|it| Some(vec![self.as_installed(it)?]))
                .collect(),
        )
    }

    fn flags(&self) -> switches::Flags {
        let mut flags = switches::Flags::new();
        switches::add_flags(&self.defaults, &[], &mut flags);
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
        flags
    }

    /// With its own values, with its files of other values, and with each switch on.
    pub(super) fn render_as_shipped(&self) -> Renderings {
        let mut renderings = self.render(vec![vec![self.variant(String::new(), Vec::new())]]);
        let is_packed = |it: &PathBuf| it.extension().is_some_and(|it| it == "tgz");
        if !self.matters() && !entries(&self.real.join("charts")).iter().any(is_packed) {
            return renderings;
        }
        let switched = switches::settings(&self.flags()).into_iter();
        let switched =
            switched.map(|attempts| attempts.into_iter().map(|set| self.switched(set)).collect());
        let of_files = self.value_files().map(|file| {
            let label = file
                .strip_prefix(&self.folder)
                .unwrap_or(&file)
                .display()
                .to_string();
            vec![self.variant(label, vec![file])]
        });
        renderings.append(self.render(of_files.chain(switched).collect()));
        renderings
    }

    /// With the values that the conditions of each template ask for, where the usual switches left it off.
    pub(super) fn render_what_is_off(&self, rendered: &[Rendered]) -> Renderings {
        let own = self.still_off(rendered).filter(|it| self.is_own(it));
        let flags = std::cell::LazyCell::new(|| self.flags());
        let sets = own.filter(|_| !rendered.is_empty()).filter_map(|template| {
            let set = conditions::turning_on(&template.text, &self.defaults);
            (!set.is_empty())
                .then(|| switches::completed(set, &flags, template.consumers().pdbs > 0))
        });
        let sets = BTreeSet::from_iter(sets).into_iter();
        self.render(sets.map(|set| vec![self.switched(set)]).collect())
    }

    /// Many charts make their one workload as a Deployment or as a StatefulSet. This renders the kind
    /// that is off, with each set of switches that has given an autoscaler.
    pub(super) fn render_other_kind(&self, rendered: &[Rendered]) -> Renderings {
        let used = used_templates(rendered.iter().map(|it| &it.map));
        let workloads = self
            .templates
            .iter()
            .filter(|it| it.makes_a_workload() && self.is_own(it));
        let (on, off): (Vec<_>, Vec<_>) =
            workloads.partition(|it| used.contains(&chart::tidied(&it.path)));
        let mut others = off.into_iter().filter(|other| {
            !other.text.contains("DaemonSet")
                && on.iter().any(|it| it.part_names() == other.part_names())
        });
        let other = others
            .next()
            .map(|it| conditions::turning_on(&it.text, &self.defaults));
        let Some(other) = other.filter(|it| !it.is_empty()) else {
            return Renderings::default();
        };
        let with_autoscalers = rendered
            .iter()
            .filter(|it| it.map.is_switched_on && it.map.has_autoscalers());
        let sets = BTreeSet::from_iter(
            with_autoscalers.map(|it| [other.clone(), it.set.clone()].concat()),
        );
        let renderings = self.render(
            sets.into_iter()
                .map(|set| vec![self.switched(set)])
                .collect(),
        );
        // They hide nothing that the first kind has not shown.
        Renderings {
            failures: Vec::new(),
            ..renderings
        }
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

    /// Of each list, the first variant that renders counts. Only the last is rendered at all costs.
    fn render(&self, lists: Vec<Vec<Variant>>) -> Renderings {
        let first_that_renders = |variants: Vec<Variant>| {
            let mut renderings = Renderings::default();
            for (index, variant) in variants.iter().enumerate() {
                match self.run(variant, index + 1 == variants.len()) {
                    Ok(rendered) => {
                        return Renderings {
                            rendered: vec![rendered],
                            failures: Vec::new(),
                        };
                    }
                    Err(cause) => renderings.failures = vec![self.failure(variant, cause)],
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
}
