//! The releases of a helmfile, in each of its environments.
//!
//! helmfile itself is not run: even `helmfile build` runs the file's hooks, which may write to a
//! cluster, and fetches its secrets. Its Go templates are filled in by helm, which has the same engine.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;
use serde_json::{Value, json};

use super::chart::tidied;
use super::relaxed::UNKNOWN;
use super::releases::{Install, given};
use super::renderer::PATIENCE;
use super::scratch::Scratch;
use super::values::parsed;
use super::{Helm, Needs, Release, merged};
use crate::analysis::decode::Node;
use crate::analysis::model::Location;
use crate::files::remote::{self, Unseen};
use crate::files::template::without_actions;
use crate::files::{Source, text};

pub(super) fn is_helmfile(name: &str) -> bool {
    let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
    let stem = file.trim_end_matches(".gotmpl");
    matches!(stem, "helmfile.yaml" | "helmfile.yml") || folder.ends_with("helmfile.d")
}

#[derive(Default)]
pub(super) struct Releases {
    pub(super) installs: Vec<Install>,
    /// Those of charts that are elsewhere.
    pub(super) unseen: Vec<Unseen>,
}

/// One environment of one helmfile.
struct State<'s> {
    source: &'s Source,
    folder: PathBuf,
    environment: String,
    values: Value,
    scratch: &'s Scratch,
}

/// A file's documents as one, and whether anything in it had to be guessed.
struct Filled {
    content: Value,
    is_guessed: bool,
}

fn read(path: &Path) -> Option<String> {
    Source::file(path.to_owned(), false).to_text().ok()
}

fn as_one(text: &str) -> Value {
    let documents = text::documents(text.as_bytes()).filter_map(|range| text.get(range));
    merged(documents.map(parsed))
}

pub(super) fn releases_of(source: &Source, scratch: &Scratch) -> Releases {
    let folder = source
        .real_path()
        .and_then(|it| Some(it.parent()?.to_owned()));
    let Some((whole, folder)) = source.to_text().ok().zip(folder) else {
        return Releases::default();
    };
    // Environments are defined before any template may use them.
    let head = as_one(&without_actions(&whole));
    let bases = (&head)
        .strings_at(&["bases"])
        .into_iter()
        .filter_map(|it| read(&folder.join(it)));
    let head = merged(
        bases
            .map(|it| as_one(&without_actions(&it)))
            .chain([head.clone()]),
    );
    let mut environments = Vec::from_iter(
        (&head)
            .entries_at(&["environments"])
            .into_iter()
            .map(|(name, _)| name),
    );
    environments.extend(environments.is_empty().then_some("default"));
    let of_each = environments.into_par_iter().map(|environment| {
        let mut state = State {
            source,
            folder: folder.clone(),
            environment: environment.to_owned(),
            values: json!({}),
            scratch,
        };
        let own = (&head).items_at(&["environments", environment, "values"]);
        let given = state.layers(
            &[(&head).items_at(&["values"]), own].concat(),
            &Value::Null,
            true,
        );
        state.values = merged([json!({}), given.content]);
        let mut releases = state.releases(&whole);
        releases
            .installs
            .iter_mut()
            .for_each(|it| it.is_guessed |= given.is_guessed);
        releases
    });
    let mut all = Releases::default();
    for releases in of_each.collect::<Vec<_>>() {
        all.installs.extend(releases.installs);
        let is_new = |it: &Unseen| all.unseen.iter().all(|known| known.1.what != it.1.what);
        let new = Vec::from_iter(releases.unseen.into_iter().filter(is_new));
        all.unseen.extend(new);
    }
    all
}

impl State<'_> {
    fn releases(&self, whole: &str) -> Releases {
        let (file, mut found) = (self.filled(whole, &Value::Null), Releases::default());
        for written in (&file.content).items_at(&["releases"]) {
            let inherited = written.items_at(&["inherit"]).into_iter();
            let inherited = inherited
                .filter_map(|it| (&file.content).at(&["templates", it.text_at(&["template"])?]));
            let release = &merged(inherited.chain([written]).cloned());
            let condition = release
                .text_at(&["condition"])
                .and_then(|it| (&self.values).at(&Vec::from_iter(it.split('.'))));
            let is_off = release["installed"] == false || condition.is_some_and(|it| *it == false);
            let Some(name) = given(release, &["name"]).filter(|_| !is_off) else {
                continue;
            };
            let chart = self
                .folder
                .join(self.expanded(&release.string_at(&["chart"]), release));
            match chart
                .canonicalize()
                .ok()
                .filter(|it| it.join("Chart.yaml").is_file())
            {
                Some(chart) => {
                    let mut install = self.install(release, name, chart, whole);
                    install.is_guessed |= file.is_guessed;
                    found.installs.push(install);
                }
                None => {
                    let values = self.layers(&release.items_at(&["values"]), release, false);
                    let what = format!("the release {name} in {}", self.source.name);
                    found.unseen.extend(remote::unseen(what, &values.content));
                }
            }
        }
        found
    }

    fn install(&self, release: &Value, name: String, chart: PathBuf, whole: &str) -> Install {
        let layers = release.items_at(&["values"]);
        let files = layers
            .iter()
            .map_while(|it| Some(self.path(it.text()?, release)));
        let files =
            Vec::from_iter(files.take_while(|it| it.extension().is_none_or(|it| it != "gotmpl")));
        let rest = self.layers(layers.get(files.len()..).unwrap_or_default(), release, true);
        let set = release.items_at(&["set"]).into_iter().filter_map(|it| {
            let value = it.at(&["value"])?;
            let value = value
                .text()
                .map_or_else(|| value.to_string(), |it| it.replace(',', "\\,"));
            Some(format!("{}={value}", given(it, &["name"])?))
        });
        let line = whole
            .lines()
            .position(|it| it.trim_end().ends_with(&format!("name: {name}")));
        let by = match &*self.environment {
            "default" => format!("the release {name}"),
            environment => format!("the release {name} in {environment}"),
        };
        let is_patched = ["strategicMergePatches", "jsonPatches", "transformers"]
            .iter()
            .any(|it| release.at(&[it]).is_some());
        Install {
            by,
            at: Location {
                line: line.unwrap_or_default() + 1,
                ..Location::start_of(self.source.name.clone())
            },
            chart,
            templated_files: layers
                .iter()
                .skip(files.len())
                .filter_map(|it| Some(self.path(it.text()?, release)))
                .collect(),
            value_files: files,
            skips_missing_files: release
                .text_at(&["missingFileHandler"])
                .is_some_and(|it| it != "Error"),
            values: Some(rest.content)
                .filter(Value::is_object)
                .map(|it| it.to_string()),
            set: set.collect(),
            release: Release {
                name: Some(name),
                namespace: given(release, &["namespace"]),
                kube_version: None,
            },
            is_guessed: rest.is_guessed || is_patched,
            ..Install::default()
        }
    }

    /// The templates of releases have these in their paths, to be filled in for each.
    fn expanded(&self, text: &str, release: &Value) -> String {
        let known = [
            (".Environment.Name", self.environment.clone()),
            (".Release.Name", release.string_at(&["name"])),
            (".Release.Namespace", release.string_at(&["namespace"])),
        ];
        known.iter().fold(text.to_owned(), |text, (key, value)| {
            text.replace(&format!("{{{{ {key} }}}}"), value)
                .replace(&format!("{{{{{key}}}}}"), value)
        })
    }

    fn path(&self, written: &str, release: &Value) -> PathBuf {
        tidied(&self.folder.join(self.expanded(written, release)))
    }

    /// A list of files and of values that are written in place, as one.
    fn layers(&self, layers: &[&Value], release: &Value, runs_helm: bool) -> Filled {
        let mut is_guessed = false;
        let each = layers.iter().map(|layer| {
            let Some(path) = layer.text().map(|it| self.path(it, release)) else {
                return (*layer).clone();
            };
            let is_a_template = path.extension().is_some_and(|it| it == "gotmpl");
            let filled = match read(&path) {
                Some(text) if is_a_template && runs_helm => self.filled(&text, release),
                Some(text) if is_a_template => Filled {
                    content: as_one(&without_actions(&text)),
                    is_guessed: true,
                },
                text => Filled {
                    is_guessed: text.is_none(),
                    content: as_one(&text.unwrap_or_default()),
                },
            };
            is_guessed |= filled.is_guessed;
            filled.content
        });
        let content = merged(Vec::from_iter(each));
        Filled {
            content,
            is_guessed,
        }
    }

    /// What it would take from the environment, a program or a vault is unknown.
    fn filled(&self, template: &str, release: &Value) -> Filled {
        static OUTSIDE: LazyLock<Option<Regex>> = LazyLock::new(|| {
            let call = r#"(requiredEnv|fetchSecretValue|readFile|env) +"[^"]*"|exec +"[^"]*" +\(list[^)]*\)"#;
            Regex::new(&format!(r"(?-u:\b)(?:{call})")).ok()
        });
        let Some(outside) = OUTSIDE.as_ref().filter(|_| template.contains("{{")) else {
            return Filled {
                content: as_one(template),
                is_guessed: false,
            };
        };
        let closed =
            outside.replace_all(template, |call: &regex::Captures<'_>| match call.get(1) {
                Some(name) if name.as_str() == "env" => "\"\"".to_owned(),
                _ => format!("{UNKNOWN:?}"),
            });
        let context = json!({
            "Environment": {"Name": self.environment, "Values": self.values},
            "Release": {"Name": release["name"], "Namespace": release["namespace"], "Labels": release["labels"]},
            "Values": self.values,
            "StateValues": self.values,
        });
        let text = self.by_helm(&closed, context);
        Filled {
            is_guessed: text.is_none() || closed != template,
            content: as_one(
                &text.unwrap_or_else(|| without_actions(&self.expanded(template, release))),
            ),
        }
    }

    fn by_helm(&self, template: &str, context: Value) -> Option<String> {
        const FILLER: &str = "kind: Text\ntext: {{ tpl .Values.text (set .Values.context \"Template\" .Template) | toJson }}\n";
        let chart = self.scratch.new_folder().ok()?;
        fs::create_dir(chart.join("templates")).ok()?;
        fs::write(
            chart.join("Chart.yaml"),
            "{apiVersion: v2, name: text, version: 1.0.0}",
        )
        .ok()?;
        fs::write(chart.join("templates/text.yaml"), FILLER).ok()?;
        let helm = Helm {
            inline: Some(json!({"text": template, "context": context}).to_string()),
            ..Helm::default()
        };
        let output = helm.run(&chart, &Needs::default(), Some(PATIENCE)).ok()?;
        Some(parsed(&text::decode(&output))["text"].as_str()?.to_owned())
    }
}
