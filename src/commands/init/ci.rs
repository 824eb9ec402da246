//! The job, for each CI system.

use std::path::Path;

use serde_json::Value;

use super::operator::{Language, Operator};
use super::survey::Survey;
use crate::files::{Source, as_json};
use crate::output::terminal::shell_word;

/// How the job gets scalecheck: the way that this binary came.
#[derive(Clone, Copy)]
pub(super) enum Install {
    /// Where the files of the release are.
    FromRelease(&'static str),
    FromSource,
}

impl Install {
    pub(super) const OF_THIS_BUILD: Self = match option_env!("SCALECHECK_RELEASE_URL") {
        Some(url) => Self::FromRelease(url),
        None => Self::FromSource,
    };

    fn command(self) -> String {
        match self {
            Self::FromRelease(url) => format!(
                "curl -fsSL {} | SCALECHECK_INSTALL_DIR=/usr/local/bin sh",
                shell_word(&format!("{url}/install.sh"))
            ),
            Self::FromSource => r#"cargo install --locked --git "${SCALECHECK_REPOSITORY:?set it to the git URL of scalecheck}" --bin scalecheck scalecheck"#.to_owned(),
        }
    }
}

pub(super) enum Ci {
    GitHub,
    /// With the stage for its jobs, where that is not the default.
    GitLab(Option<String>),
}

/// As a YAML scalar, quoted only where it must be.
fn scalar(command: &str) -> String {
    let is_plain =
        !command.contains(": ") && !command.contains(" #") && !command.contains(char::is_control);
    if is_plain {
        command.to_owned()
    } else {
        Value::from(command).to_string()
    }
}

/// A job with no stage goes into `test`, and GitLab refuses a pipeline that lacks the stage of a job.
fn stage(pipeline: &Value) -> Option<String> {
    let stages = &pipeline["stages"];
    match Vec::from_iter(
        stages
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str),
    )
    .as_slice()
    {
        listed if listed.contains(&"test") => None,
        [first, ..] => Some((*first).to_owned()),
        [] if pipeline.is_object() && stages.is_null() && pipeline["include"].is_null() => None,
        // Another file may list the stages. This one is in every pipeline.
        [] => Some(".pre".to_owned()),
    }
}

impl Ci {
    pub(super) fn of(root: &Path) -> Self {
        let pipeline = root.join(".gitlab-ci.yml");
        match pipeline.exists() && !root.join(".github/workflows").exists() {
            true => Self::GitLab(stage(&as_json(&Source::file(pipeline, true)))),
            false => Self::GitHub,
        }
    }

    /// From the root of the repository.
    pub(super) fn file(&self, survey: &Survey) -> String {
        let folder = match self {
            Self::GitHub => ".github/workflows",
            Self::GitLab(_) => ".gitlab",
        };
        format!("{folder}/{}.yml", name(survey))
    }

    pub(super) fn left_to_do(
        &self,
        survey: &Survey,
        install: Install,
    ) -> impl Iterator<Item = String> {
        let include = matches!(self, Self::GitLab(_)).then(|| {
            format!(
                "Add `{}` to the list under `include:` in .gitlab-ci.yml.",
                self.file(survey)
            )
        });
        let variable = matches!(install, Install::FromSource).then(|| {
            "Set the CI variable SCALECHECK_REPOSITORY to the git URL that you installed scalecheck from.".to_owned()
        });
        include.into_iter().chain(variable)
    }

    pub(super) fn job(&self, survey: &Survey, install: Install) -> String {
        match self {
            Self::GitHub => github(survey, install),
            Self::GitLab(stage) => gitlab(survey, install, stage.as_deref()),
        }
    }
}

/// Each folder of a repository gets a job of its own.
fn name(survey: &Survey) -> String {
    let words = survey
        .below
        .split(|c: char| !c.is_alphanumeric())
        .filter(|it| !it.is_empty());
    Vec::from_iter(std::iter::once("scalecheck").chain(words)).join("-")
}

fn github(survey: &Survey, install: Install) -> String {
    let language = survey.operator.as_ref().map(|it| it.program.language);
    let commands = survey
        .fetch()
        .into_iter()
        .chain([survey.check() + " -o github"])
        .chain(survey.prove());
    let toolchain = match language {
        Some(Language::Go) => format!(
            "      - uses: actions/setup-go@v6\n        with:\n          go-version-file: {}\n",
            match survey.below.as_str() {
                "" => "go.mod".to_owned(),
                below => Value::from(format!("{below}/go.mod"))
                    .to_string()
                    .replace("${{", "$ {{"),
            }
        ),
        Some(Language::Python) => {
            "      - uses: actions/setup-python@v6\n        with: {python-version: '3.x'}\n"
                .to_owned()
        }
        Some(Language::Rust) | None => String::new(),
    };
    let name = name(survey);
    let version = env!("CARGO_PKG_VERSION");
    let command = install.command();
    let install = match install {
        Install::FromRelease(_) => format!(
            "      - name: Install scalecheck
        shell: bash
        run: {}
",
            scalar(&command)
        ),
        Install::FromSource => format!(
            "      - id: built
        uses: actions/cache/restore@v5
        with: {{path: ~/.cargo/bin/scalecheck, key: scalecheck-{version}}}
      - name: Install scalecheck
        if: steps.built.outputs.cache-hit != 'true'
        env:
          SCALECHECK_REPOSITORY: ${{{{ vars.SCALECHECK_REPOSITORY }}}}
        run: {command}
      - if: steps.built.outputs.cache-hit != 'true'
        uses: actions/cache/save@v5
        with: {{path: ~/.cargo/bin/scalecheck, key: scalecheck-{version}}}
"
        ),
    };
    let servers = match language {
        Some(_) => format!(
            "      - uses: actions/cache@v5
        with: {{path: ~/.cache/scalecheck, key: scalecheck-servers-{version}}}
"
        ),
        None => String::new(),
    };
    let steps = commands.map(|it| format!("      - run: {}\n", scalar(&it).replace("${{", "$ {{")));
    let steps = String::from_iter(steps);
    format!(
        "\
name: {name}
on: [push, pull_request]
permissions:
  contents: read
jobs:
  scalecheck:
    runs-on: ubuntu-latest # it has helm and kustomize
    steps:
      - uses: actions/checkout@v6
{toolchain}{install}{servers}{steps}"
    )
}

fn gitlab(survey: &Survey, install: Install, stage: Option<&str>) -> String {
    let is_plain = |name: &str| {
        name.chars()
            .all(|c| c.is_ascii_alphabetic() || ".-_".contains(c))
    };
    let stage = stage.map_or(String::new(), |name| match is_plain(name) {
        true => format!("  stage: {name}\n"),
        false => format!("  stage: {}\n", Value::from(name)),
    });
    let job = |name: &str, image: &str, setup: Option<String>, commands: Vec<String>| {
        let script = setup.into_iter().chain([install.command()]).chain(commands);
        let script = String::from_iter(script.map(|it| format!("    - {}\n", scalar(&it))));
        format!("{name}:\n{stage}  image: {image}\n  script:\n{script}")
    };

    let (image, to_install) = match install {
        Install::FromRelease(_) => ("alpine", "curl"),
        Install::FromSource => ("rust:alpine", "build-base git"),
    };
    let helm = if survey.renderers.helm { " helm" } else { "" };
    let kustomize = if survey.renderers.kustomize {
        " kustomize"
    } else {
        ""
    };
    let setup = format!("apk add {to_install}{helm}{kustomize}");
    let check = job(
        &name(survey),
        image,
        Some(setup),
        [survey.fetch(), vec![survey.check()]].concat(),
    );

    // The servers of the sandbox need glibc, which Alpine lacks.
    let prove = survey.operator.as_ref().map(|operator| {
        let (image, setup) = to_prove_in(operator, install);
        job(&(name(survey) + "-prove"), image, setup, survey.prove())
    });
    check + &prove.unwrap_or_default()
}

/// A Debian image, and the command that adds what it lacks.
fn to_prove_in(operator: &Operator, install: Install) -> (&'static str, Option<String>) {
    let (language, inputs) = (operator.program.language, &operator.inputs);
    let image = match (language, install) {
        (Language::Go, Install::FromRelease(_)) => "golang",
        (Language::Python, Install::FromRelease(_)) => "python",
        _ => "rust",
    };
    let renderers = [
        (&inputs.kustomize, "sigs.k8s.io/kustomize/kustomize/v5"),
        (&inputs.helm, "helm.sh/helm/v3/cmd/helm"),
    ];
    let renderers = renderers.into_iter().filter(|(used, _)| !used.is_empty());
    let renderers = Vec::from_iter(
        renderers.map(|(_, it)| format!("GOBIN=/usr/local/bin go install {it}@latest")),
    );
    let lacks_go = image != "golang" && (language == Language::Go || !renderers.is_empty());
    let lacks_python = image != "python" && language == Language::Python;
    let packages = [
        lacks_go.then_some("golang-go"),
        lacks_python.then_some("python3-venv"),
    ];
    let packages = Vec::from_iter(packages.into_iter().flatten()).join(" ");
    let apt =
        (!packages.is_empty()).then(|| format!("apt-get update && apt-get install -y {packages}"));
    let python = lacks_python.then(|| "python3 -m venv /venv && . /venv/bin/activate".to_owned());
    let commands = Vec::from_iter(apt.into_iter().chain(python).chain(renderers));
    (image, (!commands.is_empty()).then(|| commands.join(" && ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_released_binary_installs_its_own_release_and_needs_no_rust() {
        let root = tempfile::tempdir().unwrap();
        let install = Install::FromRelease("https://example.com/releases/download/v1.2.3");
        let survey = Survey::of(root.path(), String::new());
        for ci in [Ci::GitHub, Ci::GitLab(None)] {
            let job = ci.job(&survey, install);
            serde_saphyr::from_str::<Value>(&job).unwrap();
            assert!(job.contains("https://example.com/releases/download/v1.2.3/install.sh |"));
            assert!(!job.contains("cargo") && !job.contains("rust"), "{job}");
            assert!(
                ci.left_to_do(&survey, install)
                    .all(|it| !it.contains("variable"))
            );
        }
    }
}
