//! The job, for each CI system.

use std::path::Path;

use serde_json::Value;

use super::survey::{Language, Survey};

const INSTALL: &str = r#"cargo install --locked --git "${SCALECHECK_REPOSITORY:?set it to the git URL of scalecheck}" --bin scalecheck scalecheck"#;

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

    pub(super) fn left_to_do(self) -> &'static [&'static str] {
        const VARIABLE: &str = "Set the CI variable SCALECHECK_REPOSITORY to the git URL that you installed scalecheck from.";
        match self {
            Self::GitHub => &[VARIABLE],
            Self::GitLab => &[
                "Add `include: [.gitlab/scalecheck.yml]` to .gitlab-ci.yml.",
                VARIABLE,
            ],
        }
    }

    pub(super) fn job(self, survey: &Survey) -> String {
        let language = survey.operator.as_ref().map(|it| it.language);
        // Compiling is not the operator's time to start in.
        let build = (language == Some(Language::Rust)).then(|| "cargo build".to_owned());
        let mut commands = survey.commands();
        match self {
            Self::GitHub => {
                if let Some(check) = commands.first_mut() {
                    *check += " -o github";
                }
                let go = "      - uses: actions/setup-go@v5\n        with:\n          go-version-file: go.mod\n";
                let go = if language == Some(Language::Go) {
                    go
                } else {
                    ""
                };
                let steps = String::from_iter(
                    build
                        .iter()
                        .chain(&commands)
                        .map(|it| format!("      - run: {}\n", scalar(it).replace("${{", "$ {{"))),
                );
                let version = env!("CARGO_PKG_VERSION");
                format!(
                    "\
name: scalecheck
on: [push, pull_request]
permissions:
  contents: read
jobs:
  scalecheck:
    runs-on: ubuntu-latest # it has Rust, helm and kustomize
    steps:
      - uses: actions/checkout@v4
{go}      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/bin/scalecheck
            ~/.cache/scalecheck
          key: scalecheck-{version}
      - name: Install scalecheck
        env:
          SCALECHECK_REPOSITORY: ${{{{ vars.SCALECHECK_REPOSITORY }}}}
        run: command -v scalecheck || {INSTALL}
{steps}"
                )
            }
            Self::GitLab => {
                let tools = [
                    (language == Some(Language::Go), "go"),
                    (survey.renderers.helm, "helm"),
                    (survey.renderers.kustomize, "kustomize"),
                ];
                let tools = String::from_iter(
                    tools
                        .iter()
                        .filter(|(is_needed, _)| *is_needed)
                        .map(|(_, name)| format!(" {name}")),
                );
                let script = [format!("apk add build-base git{tools}"), INSTALL.to_owned()]
                    .into_iter()
                    .chain(build)
                    .chain(commands);
                let script = String::from_iter(script.map(|it| format!("    - {}\n", scalar(&it))));
                format!("scalecheck:\n  image: rust:alpine\n  script:\n{script}")
            }
        }
    }
}
