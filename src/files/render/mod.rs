//! Charts and kustomizations, rendered by the user's own programs.

mod chart;
mod found;
mod program;
mod releases;
mod source_map;
mod switches;
mod variants;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::analysis::model::SourceMap;
use crate::os::with_slashes;
use program::{Cause, Program};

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
    pub(crate) set: Vec<String>,
    pub(crate) release: Release,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Release {
    pub(crate) name: Option<String>,
    pub(crate) namespace: Option<String>,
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
            Cause::Failed { program, complaint } => {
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

impl Helm {
    fn flags(&self, api_versions: &[String]) -> Vec<OsString> {
        let Release { name, namespace } = &self.release;
        let texts = [
            ("--set", &*self.set),
            ("--api-versions", api_versions),
            ("--name-template", name.as_slice()),
            ("--namespace", namespace.as_slice()),
        ];
        let texts = texts.into_iter().flat_map(|(flag, values)| {
            values
                .iter()
                .map(move |value| format!("{flag}={value}").into())
        });
        let files = self
            .values
            .iter()
            .flat_map(|file| ["--values".into(), file.into()]);
        ["--include-crds".into(), "--skip-tests".into()]
            .into_iter()
            .chain(files)
            .chain(texts)
            .collect()
    }
}

impl Rendering {
    pub(super) fn input(&self) -> &Path {
        match self {
            Self::Helm(Helm { chart: input, .. }) | Self::Kustomize(input) => input,
        }
    }

    /// What the user names may fetch what it needs, and take its time.
    pub(super) fn run(&self) -> Result<Rendered, RenderError> {
        let input = self.input();
        let failed = |cause| RenderError {
            input: input.to_owned(),
            cause,
        };
        Ok(match self {
            Self::Helm(helm) => {
                let flags = helm.flags(&chart::api_versions(&chart::templates(input)));
                let output = Program::Helm.run(&flags, input, None).map_err(failed)?;
                Rendered {
                    map: source_map::of_chart(name(input, ""), input, &[], &output),
                    output,
                    namespace: helm.release.namespace.clone(),
                }
            }
            Self::Kustomize(_) => Rendered {
                output: Program::Kustomize.run(&[], input, None).map_err(failed)?,
                map: source_map::of_kustomization(input, Vec::new()),
                namespace: None,
            },
        })
    }
}
