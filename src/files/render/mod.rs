//! Charts and kustomizations, rendered by the user's own programs.

mod chart;
mod failure;
mod found;
mod program;
mod releases;
mod schema;
mod source_map;
mod switches;
mod values;
mod variants;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::analysis::model::{Secrets, SourceMap};
use crate::os::with_slashes;
use program::{Cause, Job, Program};

pub(crate) use found::Renderers;
pub(super) use found::all_found;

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

/// What helm must be told about a chart, whatever its values are.
struct Needs {
    api_versions: Vec<String>,
    /// Validating its values would reach the network.
    skips_schema: bool,
}

impl Helm {
    fn flags(&self, needs: &Needs) -> Vec<OsString> {
        let Release { name, namespace } = &self.release;
        let texts = [
            ("--set", &*self.set),
            ("--api-versions", &needs.api_versions),
            ("--name-template", name.as_slice()),
            ("--namespace", namespace.as_slice()),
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
        Ok(match self {
            Self::Helm(helm) => {
                let needs = Needs {
                    api_versions: chart::api_versions(&chart::templates(input)),
                    skips_schema: schema::may_reach_out(input),
                };
                let output = helm.run(input, &needs, None).map_err(failed)?;
                Rendered {
                    map: source_map::of_chart(name(input, ""), input, &[], &output),
                    output,
                    namespace: helm.release.namespace.clone(),
                }
            }
            Self::Kustomize(_) => Rendered {
                output: kustomize(input, &[], None).map_err(failed)?,
                map: source_map::of_kustomization(input, Vec::new()),
                namespace: None,
            },
        })
    }
}
