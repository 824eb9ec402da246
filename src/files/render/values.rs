//! The values of a chart: how they are laid over each other, and which must not be repeated, when helm or an operator quotes them.

use std::path::Path;

use serde_json::Value;

use super::{Helm, chart};
use crate::analysis::model::names_a_secret;
use crate::files::{Source, as_json};

/// A value, and whether its key says that it is a secret.
type Leaf = (String, bool);

/// `Null` if it cannot be read.
pub(super) fn parsed(yaml: &str) -> Value {
    as_json(&Source::memory("", yaml.into()))
}

/// A value below these keys.
pub(super) fn under(keys: &[&str], value: Value) -> Value {
    keys.iter()
        .rev()
        .fold(value, |value, key| serde_json::json!({*key: value}))
}

/// Each over the ones before it, as helm does: mappings key by key, and all else whole.
pub(crate) fn merged(layers: impl IntoIterator<Item = Value>) -> Value {
    fn lay(below: &mut Value, above: Value) {
        match (below, above) {
            (Value::Object(below), Value::Object(above)) => {
                for (key, value) in above {
                    lay(below.entry(key).or_insert(Value::Null), value);
                }
            }
            (below, above) => *below = above,
        }
    }
    let mut all = Value::Null;
    layers
        .into_iter()
        .filter(Value::is_object)
        .for_each(|it| lay(&mut all, it));
    all
}

impl Helm {
    /// Every value whose key is called like a secret, and every other that the chart is given, but
    /// for plain words and what the chart's own templates spell out.
    pub(super) fn private_values(&self) -> Vec<String> {
        let text_of = |file: &Path| {
            let file = Source::file(file.to_owned(), false);
            file.to_text().unwrap_or_default()
        };
        let mut leaves = leaves_of(&text_of(&self.chart.join("values.yaml")));
        leaves.retain(|(_, is_secret)| *is_secret);
        let given = self.values.iter().map(|file| text_of(file));
        leaves.extend(
            given
                .chain(self.inline.clone())
                .flat_map(|it| leaves_of(&it)),
        );
        leaves.extend(self.set.iter().flat_map(|it| leaves_of_settings(it)));

        let templates = chart::templates(&self.chart).into_iter();
        let public = templates.map(|it| format!("{}\n{}\n", it.path.display(), it.text));
        let public = String::from_iter(public) + &text_of(&self.chart.join("Chart.yaml"));
        let is_plain =
            |value: &str| value.len() <= 10 && value.bytes().all(|it| it.is_ascii_alphabetic());
        leaves.retain(|(value, is_secret)| {
            (*is_secret || !is_plain(value)) && !public.contains(value.as_str())
        });
        leaves.into_iter().map(|(value, _)| value).collect()
    }
}

fn leaves_of(yaml: &str) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    match parsed(yaml) {
        values @ Value::Object(_) => collect(&values, false, &mut leaves),
        // helm quotes what it cannot parse, such as a password that starts with a star.
        _ => leaves.extend(yaml.lines().map(|line| {
            let (key, value) = line.split_once(": ").unwrap_or(("", line));
            let value = value.trim_matches(|c: char| !c.is_alphanumeric());
            (value.to_owned(), names_a_secret(key))
        })),
    }
    leaves
}

fn collect(values: &Value, is_secret: bool, leaves: &mut Vec<Leaf>) {
    match values {
        Value::String(text) => leaves.push((text.clone(), is_secret)),
        Value::Number(number) if is_secret => leaves.push((number.to_string(), true)),
        Value::Array(items) => items.iter().for_each(|it| collect(it, is_secret, leaves)),
        Value::Object(entries) => {
            for (key, value) in entries {
                // A list of variables has the key beside the value.
                let name = values["name"].as_str().filter(|_| key == "value");
                collect(
                    value,
                    is_secret || names_a_secret(name.unwrap_or(key)),
                    leaves,
                );
            }
        }
        _ => {}
    }
}

/// helm cuts `--set` at each comma, and quotes a piece that has no `=`.
fn leaves_of_settings(settings: &str) -> Vec<Leaf> {
    let pieces = settings
        .split(',')
        .map(|piece| match piece.split_once('=') {
            Some((key, value)) => (value.trim_end_matches('\\').to_owned(), names_a_secret(key)),
            None => (piece.trim_end_matches('\\').to_owned(), true),
        });
    pieces.collect()
}
