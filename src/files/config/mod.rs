//! `.scalecheck.toml`. It is stored data: keys are only ever added.

mod prove;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::{Deserialize, Deserializer, de};

use crate::analysis::consumers;
use crate::analysis::crd::Expectations;
use crate::analysis::model::{Consumer, KubeVersion, Threshold, closest};
use crate::analysis::report::{Ignore, KnownRule, Level, Settings};
use crate::files::text;
use crate::os;
pub(crate) use prove::{Prove, Setting, parse_duration};

pub(crate) const FILE_NAME: &str = ".scalecheck.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Config {
    pub(crate) exclude: Vec<String>,
    crds: Vec<PathBuf>,
    pub(crate) fail_on: Option<Threshold>,
    pub(crate) strict: bool,
    pub(crate) kube_version: Option<KubeVersion>,
    #[serde(rename = "for")]
    for_all: Vec<KnownConsumer>,
    consumers: BTreeMap<String, Vec<KnownConsumer>>,
    rules: BTreeMap<KnownRule, Level>,
    ignore: Vec<Ignore>,
    prove: Option<Prove>,
    /// Whether another user may have put it where the search found it.
    #[serde(skip)]
    is_a_strangers: bool,
    /// The folder that `exclude` and `crds` are written for.
    #[serde(skip)]
    pub(crate) folder: PathBuf,
}

#[derive(Debug)]
struct KnownConsumer(&'static Consumer);

impl<'de> Deserialize<'de> for KnownConsumer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        static IDS: LazyLock<Vec<&str>> =
            LazyLock::new(|| consumers::all().map(|it| it.id.as_str()).collect());
        let id = String::deserialize(deserializer)?;
        let found = consumers::all().find(|consumer| consumer.id.as_str() == id);
        found
            .map(Self)
            .ok_or_else(|| de::Error::unknown_variant(&id, &IDS))
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ConfigError {
    #[error("{}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("{}:{line}: {message}", path.display())]
    Invalid {
        path: PathBuf,
        line: usize,
        message: String,
    },
    #[error(
        "{} belongs to another user and lies above the working folder, so its commands are not run. If you trust it, name it with --config",
        .0.display()
    )]
    Strangers(PathBuf),
}

impl Config {
    /// The nearest file in or above `start`, else in or above the working folder. A search stops
    /// at the root of a repository.
    pub(crate) fn find(start: Option<&Path>) -> Result<Self, ConfigError> {
        let starts = start
            .into_iter()
            .chain([Path::new(".")])
            .filter_map(|start| start.canonicalize().ok());
        for start in starts {
            for folder in start.ancestors() {
                if folder.join(FILE_NAME).is_file() {
                    let path = folder.join(FILE_NAME);
                    let is_own = path.metadata().is_ok_and(|it| os::is_this_users(&it));
                    return Ok(Self {
                        is_a_strangers: !is_own && folder != start,
                        ..Self::read(&path)?
                    });
                }
                if super::gitignore::is_repository(folder) {
                    break;
                }
            }
        }
        Ok(Self::default())
    }

    pub(crate) fn read(path: &Path) -> Result<Self, ConfigError> {
        let bytes = std::fs::read(path).map_err(|source| ConfigError::Unreadable {
            path: path.to_owned(),
            source,
        })?;

        let content = text::decode(&bytes);
        let config: Self = toml::from_str(&content).map_err(|error: toml::de::Error| {
            let before = content
                .get(..error.span().map_or(0, |span| span.start))
                .unwrap_or_default();
            ConfigError::Invalid {
                path: path.to_owned(),
                line: text::count_lines(before.as_bytes()) + 1,
                message: with_suggestion(error.message()),
            }
        })?;
        let folder = path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        Ok(Self {
            folder: folder.to_owned(),
            ..config
        })
    }

    /// The table holds commands, and a folder such as `/tmp` is anyone's to write to.
    pub(crate) fn prove(&self) -> Result<Option<Prove>, ConfigError> {
        match &self.prove {
            Some(_) if self.is_a_strangers => {
                Err(ConfigError::Strangers(self.folder.join(FILE_NAME)))
            }
            table => Ok(table.as_ref().map(|it| it.seen_from_here(&self.folder))),
        }
    }

    pub(crate) fn crds(&self) -> impl Iterator<Item = PathBuf> {
        self.crds.iter().map(|path| self.folder.join(path))
    }

    /// `consumers`, from the command line, take the place of `for`.
    pub(crate) fn settings(&self, consumers: &[&'static Consumer]) -> Settings {
        let known = |named: &[KnownConsumer]| named.iter().map(|known| known.0).collect();
        let by_crd = self
            .consumers
            .iter()
            .map(|(crd, named)| (crd.clone(), known(named)));
        let expected = Expectations {
            consumers: if consumers.is_empty() {
                known(&self.for_all)
            } else {
                consumers.to_vec()
            },
            consumers_by_crd: by_crd.collect(),
            kube_version: self.kube_version,
            ..Expectations::default()
        };
        Settings {
            expected,
            levels: self.rules.clone(),
            ignores: self.ignore.clone(),
            ..Settings::default()
        }
    }
}

/// serde quotes an unknown key or value, and then the known ones, in backticks.
fn with_suggestion(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let near = quoted
        .next()
        .filter(|_| message.starts_with("unknown "))
        .and_then(|written| closest(written, quoted));
    match near {
        Some(near) => format!("{message}; did you mean `{near}`?"),
        None => message.to_owned(),
    }
}
