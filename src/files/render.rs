//! Charts and kustomizations, rendered by the user's own programs.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use super::{Limit, kustomize, text};
use crate::analysis::model::SourceMap;

#[derive(Clone, Debug)]
pub(crate) enum Rendering {
    Helm {
        chart: PathBuf,
        values: Vec<PathBuf>,
        set: Vec<String>,
    },
    Kustomize(PathBuf),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum RenderError {
    #[error("cannot render {}: {programs} is not on PATH", input.display())]
    NotInstalled {
        input: PathBuf,
        programs: &'static str,
    },
    #[error("cannot run {program}: {source}")]
    Spawn {
        program: &'static str,
        source: io::Error,
    },
    #[error("{program} could not render {}: {complaint}", input.display())]
    Failed {
        program: &'static str,
        input: PathBuf,
        complaint: String,
    },
    #[error("the rendering of {} is {}", .0.display(), Limit::Bytes)]
    TooLarge(PathBuf),
}

impl Rendering {
    fn input(&self) -> &Path {
        match self {
            Self::Helm { chart: input, .. } | Self::Kustomize(input) => input,
        }
    }

    /// What stands for the file name in reports; lines count within the program's output.
    pub(super) fn name(&self) -> String {
        format!("{} (rendered)", self.input().display())
    }

    pub(crate) fn run(&self) -> Result<Vec<u8>, RenderError> {
        let (candidates, programs): (&[_], _) = match self {
            Self::Helm { .. } => (&[("helm", "template")], "helm"),
            Self::Kustomize(_) => (
                &[("kustomize", "build"), ("kubectl", "kustomize")],
                "kustomize or kubectl",
            ),
        };
        let input = self.input().to_owned();
        for &(program, verb) in candidates {
            let mut command = Command::new(program);
            let output = match command
                .arg(verb)
                .args(self.flags())
                .arg("--")
                .arg(&input)
                .stdin(Stdio::null())
                .output()
            {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                output => output.map_err(|source| RenderError::Spawn { program, source })?,
            };
            if !output.status.success() {
                let said = String::from_utf8_lossy(&output.stderr);
                let complaint = said.split_whitespace().collect::<Vec<_>>().join(" ");
                return Err(RenderError::Failed {
                    program,
                    input,
                    complaint,
                });
            }
            return if output.stdout.len() > Limit::BYTES {
                Err(RenderError::TooLarge(input))
            } else {
                Ok(output.stdout)
            };
        }
        Err(RenderError::NotInstalled { input, programs })
    }

    fn flags(&self) -> Vec<OsString> {
        let Self::Helm { values, set, .. } = self else {
            return Vec::new();
        };
        let values = values
            .iter()
            .flat_map(|file| ["--values".into(), file.into()]);
        let set = set.iter().flat_map(|pair| ["--set".into(), pair.into()]);
        std::iter::once("--include-crds".into())
            .chain(values)
            .chain(set)
            .collect()
    }
}

impl Rendering {
    /// The files that its output was made from. helm names a template before what it makes of it.
    pub(super) fn source_map(&self, output: &[u8]) -> SourceMap {
        let folder = self.input();
        let existing = |path: PathBuf| {
            let shown = path.strip_prefix(".").unwrap_or(&path);
            path.is_file()
                .then(|| Arc::<str>::from(shown.to_string_lossy()))
        };
        let heads = match self {
            Self::Helm { .. } => &["Chart.yaml"][..],
            Self::Kustomize(_) => &kustomize::NAMES,
        };
        let whole = heads.iter().find_map(|name| existing(folder.join(name)));
        let whole = whole.or_else(|| existing(folder.to_owned()));
        let whole = whole.unwrap_or_else(|| folder.to_string_lossy().into());
        let text = text::decode(output);
        let templates = text.lines().zip(1..).filter_map(|(line, number)| {
            // The path starts with the chart's name, which need not be that of its folder.
            let (_, template) = line.strip_prefix("# Source: ")?.split_once('/')?;
            Some((
                number,
                existing(folder.join(template)).unwrap_or(whole.clone()),
            ))
        });
        SourceMap {
            rendering: self.name().into(),
            files: std::iter::once((0, whole.clone()))
                .chain(templates)
                .collect(),
        }
    }
}
