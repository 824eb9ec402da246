//! The table `[prove]`: all that `scalecheck prove` needs to run an operator.

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::SignedDuration;
use serde::{Deserialize, Deserializer, de};

use crate::files::ToRender;

/// Each key stands for the flag of its name.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Prove {
    #[serde(deserialize_with = "command")]
    pub(crate) operator: Option<String>,
    #[serde(deserialize_with = "command")]
    pub(crate) setup: Option<String>,
    pub(crate) env: BTreeMap<String, Setting>,
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) kustomize: Vec<PathBuf>,
    pub(crate) helm: Vec<PathBuf>,
    pub(crate) values: Vec<PathBuf>,
    pub(crate) set: Vec<String>,
    #[serde(rename = "type")]
    pub(crate) types: Vec<String>,
    #[serde(rename = "sample")]
    pub(crate) samples: Vec<PathBuf>,
    pub(crate) as_admin: bool,
    pub(crate) webhook_port: Option<NonZeroU16>,
    #[serde(deserialize_with = "duration")]
    pub(crate) timeout: Option<Duration>,
    #[serde(deserialize_with = "duration")]
    pub(crate) hold: Option<Duration>,
    #[serde(deserialize_with = "duration")]
    pub(crate) start_timeout: Option<Duration>,
}

/// The value of a variable, which people write without quotes where TOML lets them.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Setting(pub(crate) String);

impl<'de> Deserialize<'de> for Setting {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(from)? {
            toml::Value::String(text) => Ok(Self(text)),
            toml::Value::Integer(number) => Ok(Self(number.to_string())),
            toml::Value::Boolean(switch) => Ok(Self(switch.to_string())),
            _ => Err(de::Error::custom("write the value of a variable in quotes")),
        }
    }
}

fn command<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    match String::deserialize(from)? {
        line if line.trim().is_empty() => Err(de::Error::custom("the command is empty")),
        line => Ok(Some(line)),
    }
}

fn duration<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    let Setting(text) = Setting::deserialize(from)?;
    parse_duration(&text).map(Some).map_err(de::Error::custom)
}

/// A bare number is of seconds.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, String> {
    let parsed = text.parse().map(Duration::from_secs).ok();
    let parsed = parsed.or_else(|| text.parse::<SignedDuration>().ok()?.try_into().ok());
    parsed.ok_or_else(|| "write a duration such as 500ms, 10s or 1m30s".to_owned())
}

impl Prove {
    /// With the paths that are written for `folder` as they are from the working folder.
    pub(super) fn seen_from_here(&self, folder: &Path) -> Self {
        let here = Path::new(".").canonicalize().unwrap_or_default();
        let folder = folder.strip_prefix(&here).unwrap_or(folder);
        let within = |paths: &[PathBuf]| Vec::from_iter(paths.iter().map(|it| folder.join(it)));
        // A sample may be the name of an object.
        let sample = |it: &PathBuf| {
            Some(folder.join(it))
                .filter(|it| it.is_file())
                .unwrap_or(it.clone())
        };
        let has_input =
            !(self.paths.is_empty() && self.kustomize.is_empty() && self.helm.is_empty());
        Self {
            paths: match has_input {
                true => within(&self.paths),
                false => vec![Path::new(".").join(folder)],
            },
            kustomize: within(&self.kustomize),
            helm: within(&self.helm),
            values: within(&self.values),
            samples: self.samples.iter().map(sample).collect(),
            ..self.clone()
        }
    }

    pub(crate) fn to_render(&self) -> ToRender<'_> {
        ToRender {
            charts: &self.helm,
            values: &self.values,
            set: &self.set,
            kustomizations: &self.kustomize,
        }
    }
}
