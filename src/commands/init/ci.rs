//! The job, for each CI system.

use std::path::Path;

use serde_json::Value;

use super::survey::{Language, Operator, Survey};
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

#[derive(Clone, Copy)]
pub(super) enum Ci {
    GitHub,
    GitLab,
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

impl Ci {
    pub(super) fn of(root: &Path) -> Self {
        match root.join(".gitlab-ci.yml").exists() && !root.join(".github/workflows").exists() {
            true => Self::GitLab,
            false => Self::GitHub,
        }
    }

    pub(super) fn file(self) -> &'static str {
        match self {
            Self::GitHub => ".github/workflows/scalecheck.yml",
            Self::GitLab => ".gitlab/scalecheck.yml",
        }
    }

    pub(super) fn left_to_do(self, install: Install) -> impl Iterator<Item = &'static str> {
        let include = matches!(self, Self::GitLab)
            .then_some("Add `include: [.gitlab/scalecheck.yml]` to .gitlab-ci.yml.");
        let variable = matches!(install, Install::FromSource).then_some(
            "Set the CI variable SCALECHECK_REPOSITORY to the git URL that you installed scalecheck from.",
        );
        include.into_iter().chain(variable)
    }

    pub(super) fn job(self, survey: &Survey, install: Install) -> String {
        match self {
            Self::GitHub => github(survey, install),
            Self::GitLab => gitlab(survey, install),
        }
    }
}

fn github(survey: &Survey, install: Install) -> String {
    let language = survey.operator.as_ref().map(|it| it.language);
    let commands = std::iter::once(survey.check() + " -o github")
        .chain(survey.operator.iter().flat_map(Operator::commands));
    let go = match language {
        Some(Language::Go) => {
            "      - uses: actions/setup-go@v6\n        with:\n          go-version-file: go.mod\n"
        }
        _ => "",
    };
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
name: scalecheck
on: [push, pull_request]
permissions:
  contents: read
jobs:
  scalecheck:
    runs-on: ubuntu-latest # it has helm and kustomize
    steps:
      - uses: actions/checkout@v6
{go}{install}{servers}{steps}"
    )
}

fn gitlab(survey: &Survey, install: Install) -> String {
    let job = |name: &str, image: &str, setup: Option<String>, commands: Vec<String>| {
        let script = setup.into_iter().chain([install.command()]).chain(commands);
        let script = String::from_iter(script.map(|it| format!("    - {}\n", scalar(&it))));
        format!("{name}:\n  image: {image}\n  script:\n{script}")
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
    let check = job("scalecheck", image, Some(setup), vec![survey.check()]);

    // The servers of the sandbox need glibc, which Alpine lacks.
    let prove = survey.operator.as_ref().map(|operator| {
        let (image, setup) = match (operator.language, install) {
            (Language::Rust, _) => ("rust", None),
            (Language::Go, Install::FromRelease(_)) => ("golang", None),
            (Language::Go, Install::FromSource) => (
                "rust",
                Some("apt-get update && apt-get install -y golang-go".to_owned()),
            ),
        };
        job("scalecheck-prove", image, setup, operator.commands())
    });
    check + &prove.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_released_binary_installs_its_own_release_and_needs_no_rust() {
        let root = tempfile::tempdir().unwrap();
        let install = Install::FromRelease("https://example.com/releases/download/v1.2.3");
        for ci in [Ci::GitHub, Ci::GitLab] {
            let job = ci.job(&Survey::of(root.path()), install);
            serde_saphyr::from_str::<Value>(&job).unwrap();
            assert!(job.contains("https://example.com/releases/download/v1.2.3/install.sh |"));
            assert!(!job.contains("cargo") && !job.contains("rust"), "{job}");
            assert!(ci.left_to_do(install).all(|it| !it.contains("variable")));
        }
    }
}
