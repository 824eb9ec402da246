//! Charts and kustomizations, rendered by the user's own programs.

mod argo;
mod chart;
mod conditions;
mod config_maps;
mod constraint;
mod failure;
mod flux;
mod found;
mod helmfile;
mod overlays;
mod program;
mod relaxed;
mod releases;
mod renderer;
mod schema;
mod scratch;
mod source_map;
mod staging;
mod switches;
mod values;
mod variants;
mod wrappers;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::analysis::model::{KubeVersion, Secrets, SourceMap};
use crate::os::with_slashes;
use program::{Cause, Job, Program};

pub(crate) use found::Renderers;
pub(super) use found::all_found;
pub(super) use switches::turned_on;
pub(super) use values::merged;

/// Flux builds so, and it only lets more kustomizations through.
const UNRESTRICTED: &str = "--load-restrictor=LoadRestrictionsNone";

#[derive(Clone, Debug)]
pub(crate) enum Rendering {
    Helm(Helm),
    Kustomize(PathBuf),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Helm {
    pub(crate) chart: PathBuf,
    pub(crate) values: Vec<PathBuf>,
    /// YAML that comes after the value files.
    pub(crate) inline: Option<String>,
    pub(crate) set: Vec<String>,
    pub(crate) release: Release,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Release {
    pub(crate) name: Option<String>,
    pub(crate) namespace: Option<String>,
    pub(crate) kube_version: Option<KubeVersion>,
}

/// What the user has named. Every chart gets the same values.
pub(crate) struct ToRender<'a> {
    pub(crate) charts: &'a [PathBuf],
    pub(crate) values: &'a [PathBuf],
    pub(crate) set: &'a [String],
    pub(crate) kustomizations: &'a [PathBuf],
}

impl ToRender<'_> {
    pub(crate) fn as_release(&self, release: &Release) -> Vec<Rendering> {
        let charts = self.charts.iter().map(|chart| {
            Rendering::Helm(Helm {
                chart: chart.clone(),
                values: self.values.to_vec(),
                inline: None,
                set: self.set.to_vec(),
                release: release.clone(),
            })
        });
        let kustomizations = self.kustomizations.iter().cloned();
        charts
            .chain(kustomizations.map(Rendering::Kustomize))
            .collect()
    }
}

pub(super) struct Rendered {
    pub(super) map: SourceMap,
    pub(super) output: Vec<u8>,
    /// Where its objects go that name none.
    pub(super) namespace: Option<String>,
    /// The `KEY=VALUE` settings that it was made with.
    set: Vec<String>,
    /// The templates that it does without, within the chart, each with what helm said of it.
    emptied: BTreeMap<PathBuf, String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) struct RenderError {
    input: PathBuf,
    #[source]
    cause: Cause,
}

impl std::fmt::Display for RenderError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let input = self.input.display();
        match &self.cause {
            Cause::Failed {
                program, complaint, ..
            } => {
                write!(f, "{program} could not render {input}: {complaint}")
            }
            cause => write!(f, "cannot render {input}: {cause}"),
        }
    }
}

/// What stands for the file name in reports; lines count within the program's output.
fn name(input: &Path, values: &str) -> String {
    match values {
        "" => format!("{} (rendered)", with_slashes(input)),
        values => format!("{} (rendered with {values})", with_slashes(input)),
    }
}

/// The folder that a rendering of this name was made from. A file stands for itself.
fn file_behind(name: &str) -> &str {
    name.split(" (rendered").next().unwrap_or(name)
}

/// An empty path is the working folder.
fn or_here(folder: &Path) -> &Path {
    match folder.as_os_str().is_empty() {
        true => Path::new("."),
        false => folder,
    }
}

/// What helm must be told about a chart, whatever its values are.
#[derive(Default)]
struct Needs {
    api_versions: Vec<String>,
    /// Those that its templates ask for, and that only helm itself takes for served.
    probed: Vec<String>,
    /// Validating its values would reach the network.
    skips_schema: bool,
}

impl Helm {
    fn flags(&self, needs: &Needs) -> Vec<OsString> {
        let Release {
            name,
            namespace,
            kube_version,
        } = &self.release;
        let kube_version = kube_version.map(|it| format!("{it}.0"));
        let texts = [
            ("--set", &*self.set),
            ("--api-versions", &needs.api_versions),
            ("--name-template", name.as_slice()),
            ("--namespace", namespace.as_slice()),
            ("--kube-version", kube_version.as_slice()),
        ];
        let texts = texts.into_iter().flat_map(|(flag, values)| {
            values
                .iter()
                .map(move |value| format!("{flag}={value}").into())
        });
        let files = self.values.iter().map(OsString::from);
        let files = files.chain(self.inline.as_ref().map(|_| "-".into()));
        ["--include-crds", "--skip-tests"]
            .into_iter()
            .chain(needs.skips_schema.then_some("--skip-schema-validation"))
            .map(OsString::from)
            .chain(files.flat_map(|file| ["--values".into(), file]))
            .chain(texts)
            .collect()
    }

    /// `folder` is the chart, or a copy of it.
    fn run(
        &self,
        folder: &Path,
        needs: &Needs,
        patience: Option<Duration>,
    ) -> Result<Vec<u8>, Cause> {
        Program::Helm.run(&Job {
            flags: &self.flags(needs),
            input: folder,
            stdin: self.inline.as_deref().unwrap_or_default(),
            patience,
            secrets: &|| Secrets::from_iter(self.private_values()),
        })
    }
}

fn kustomize(
    folder: &Path,
    flags: &[OsString],
    patience: Option<Duration>,
) -> Result<Vec<u8>, Cause> {
    Program::Kustomize.run(&Job {
        flags,
        input: folder,
        stdin: "",
        patience,
        secrets: &Secrets::default,
    })
}

impl Rendering {
    pub(super) fn input(&self) -> &Path {
        match self {
            Self::Helm(Helm { chart: input, .. }) | Self::Kustomize(input) => input,
        }
    }

    /// The values that it is given, and that no report may repeat.
    pub(crate) fn private_values(&self) -> Vec<String> {
        match self {
            Self::Helm(helm) => helm.private_values(),
            Self::Kustomize(_) => Vec::new(),
        }
    }

    /// What the user names may fetch its bases or the chart itself, and take its time.
    pub(super) fn run(&self) -> Result<Rendered, RenderError> {
        let input = self.input();
        let failed = |cause| RenderError {
            input: input.to_owned(),
            cause,
        };
        let (map, output, namespace) = match self {
            Self::Helm(helm) => {
                let (templates, mut helm) = (chart::templates(input), helm.clone());
                let needs = Needs::of(templates.iter(), schema::may_reach_out(input));
                let range = chart::read_yaml(&input.join("Chart.yaml"))["kubeVersion"].take();
                let allowed = constraint::kube_version_within(range.as_str().unwrap_or_default());
                helm.release.kube_version.get_or_insert(allowed);
                let output = helm.run(input, &needs, None).map_err(failed)?;
                let mut map = SourceMap {
                    bases: chart::helpers(templates.iter()),
                    probed: needs.probed,
                    ..source_map::of_chart(name(input, ""), input, &[], &output)
                };
                map.values = source_map::values_behind(&map, &helm, None);
                (map, output, helm.release.namespace)
            }
            Self::Kustomize(_) => {
                let output = kustomize(input, &[], None).map_err(failed)?;
                let mut map = source_map::of_kustomization(name(input, ""), input, &output);
                overlays::add_files_of(input, &mut map);
                (map, output, None)
            }
        };
        Ok(Rendered {
            namespace: namespace.or_else(|| source_map::only_namespace(&map)),
            set: Vec::new(),
            emptied: BTreeMap::new(),
            map,
            output,
        })
    }
}
