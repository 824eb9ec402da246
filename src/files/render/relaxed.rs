//! A copy of a chart that renders although values are missing. Templates with no bearing on
//! scaling are emptied, `required` and `fail` let everything pass, and what helm still trips over
//! is filled in or left out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::chart::{self, Template};
use super::failure::concerns_scaling;
use super::scratch::Scratch;
use super::staging::copy_chart;
use crate::analysis::model::values_read;
use crate::files::operands::has_no_bearing;
use crate::files::template::kinds_in;

/// What stands for a value that is not known. The rules take it for a placeholder.
pub(super) const UNKNOWN: &str = "$(unknown)";

/// helm forgets a template with no text, and others may include it for a checksum.
const EMPTY: &str = "#\n";

/// What earlier failures of a chart have taught.
#[derive(Clone, Default)]
pub(super) struct Lessons {
    /// They go below all values but the chart's own.
    values: Value,
    /// The templates that are left out, within the chart, each with what helm said of it.
    pub(super) emptied: BTreeMap<PathBuf, String>,
}

pub(super) struct Relaxed {
    pub(super) folder: PathBuf,
    pub(super) values_file: PathBuf,
    pub(super) lessons: Lessons,
    templates: Vec<Template>,
    defaults: Value,
}

/// The length of the first argument: a string, a word, or anything in brackets.
pub(super) fn argument_length(text: &str) -> usize {
    let (mut depth, mut quote, mut is_escaped) = (0_usize, None, false);
    for (at, c) in text.char_indices() {
        match (quote, c) {
            (Some(_), _) if is_escaped => is_escaped = false,
            (Some('"'), '\\') => is_escaped = true,
            (Some(open), _) => quote = Some(open).filter(|it| *it != c),
            (None, '"' | '`') => quote = Some(c),
            (None, '(') => depth += 1,
            (None, ')') if depth > 0 => depth -= 1,
            (None, ')' | ' ' | '\n' | '|' | '}') if depth == 0 => return at,
            _ => {}
        }
    }
    text.len()
}

/// A template of an autoscaler or a PDB keeps its `fail`, which guards against values that do not
/// go together.
fn lenient(text: &str) -> String {
    static CALL: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"((?:\{\{-?|[(|]|:?=)\s*)(required|fail)(\s+|\}|-)").ok());
    let Some(call) = CALL.as_ref() else {
        return text.to_owned();
    };
    let (mut out, mut done, keeps_fail) = (String::new(), 0, concerns_scaling(text));
    for found in call.captures_iter(text) {
        let Some(word) = found.get(2).filter(|it| it.start() >= done) else {
            continue;
        };
        let (before, after) = (
            text.get(..word.start()).unwrap_or_default(),
            text.get(word.end()..).unwrap_or_default(),
        );
        let is_in_an_action = before.rfind("{{") > before.rfind("}}");
        if !is_in_an_action || word.as_str() == "fail" && keeps_fail {
            continue;
        }
        out += before.get(done..).unwrap_or_default();
        done = word.end();
        if word.as_str() == "fail" {
            out += "trunc 0";
        } else {
            out += &format!("default {UNKNOWN:?}");
            done += after.len() - after.trim_start().len() + argument_length(after.trim_start());
        }
    }
    out + text.get(done..).unwrap_or_default()
}

impl Template {
    /// Other templates may use what it defines.
    fn may_be_emptied(&self) -> bool {
        !self.is_a_helper() && !self.text.contains("define \"")
    }

    fn has_no_bearing(&self) -> bool {
        let mut kinds = kinds_in(&self.text).peekable();
        self.path.ends_with("NOTES.txt") || kinds.peek().is_some() && kinds.all(has_no_bearing)
    }
}

impl Relaxed {
    pub(super) fn new(chart: &Path, lessons: Lessons, scratch: &Scratch) -> io::Result<Self> {
        let root = scratch.new_folder()?;
        let folder = root.join("chart");
        copy_chart(chart, &folder)?;
        for schema in chart::files_in(&folder).filter(|it| it.ends_with("values.schema.json")) {
            fs::remove_file(schema)?;
        }
        let templates = chart::templates(&folder);
        for template in &templates {
            let is_left_out = lessons
                .emptied
                .keys()
                .any(|it| folder.join(it) == template.path);
            match template.may_be_emptied() && (is_left_out || template.has_no_bearing()) {
                true => fs::write(&template.path, EMPTY)?,
                false => fs::write(&template.path, lenient(&template.text))?,
            }
        }
        let relaxed = Self {
            defaults: chart::read_yaml(&folder.join("values.yaml")),
            values_file: root.join("values.json"),
            folder,
            lessons,
            templates,
        };
        relaxed.write_values()?;
        Ok(relaxed)
    }

    fn write_values(&self) -> io::Result<()> {
        fs::write(&self.values_file, self.lessons.values.to_string())
    }

    /// Takes away the obstacle that helm complains of. False if it finds none.
    pub(super) fn learn_from(&mut self, complaint: &str) -> io::Result<bool> {
        static PLACE: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new(r"[\w.-]+/((?:charts/[\w.-]+/)*templates/[\w./-]+)(?::(\d+))?").ok()
        });
        let places = PLACE.iter().flat_map(|it| it.captures_iter(complaint));
        let place = |found: Captures<'_>| {
            let line = found
                .get(2)
                .and_then(|it| it.as_str().parse::<usize>().ok());
            (PathBuf::from(&found[1]), line)
        };
        let places = Vec::from_iter(places.map(place));
        let before = self.lessons.values.clone();
        if let Some((within, line)) = places.iter().rev().find(|(_, line)| line.is_some()) {
            self.fill_in(within, line.unwrap_or(1), complaint.contains("nil pointer"));
        }
        if self.lessons.values != before {
            return self.write_values().map(|()| true);
        }
        let Some((within, _)) = places.first() else {
            return Ok(false);
        };
        let path = self.folder.join(within);
        let is_new = self
            .templates
            .iter()
            .any(|it| it.path == path && it.may_be_emptied())
            && !self.lessons.emptied.contains_key(within);
        if is_new {
            self.lessons
                .emptied
                .insert(within.clone(), complaint.to_owned());
            fs::write(path, EMPTY)?;
        }
        Ok(is_new)
    }

    /// Gives the keys on one line a value, or with `needs_parents` only the mappings above them.
    fn fill_in(&mut self, within: &Path, line: usize, needs_parents: bool) {
        let template = self
            .templates
            .iter()
            .find(|it| it.path == self.folder.join(within));
        let text = template.and_then(|it| it.text.lines().nth(line.saturating_sub(1)));
        let on_line = Vec::from_iter(values_read(text.unwrap_or_default()));
        // The values of a subchart stand under its name, and its defaults are not known here.
        let is_in_a_subchart = within.starts_with("charts");
        let is_akin = |key: &&str| {
            on_line
                .iter()
                .any(|it| it.split('.').next() == key.split('.').next())
        };
        let keys = match needs_parents {
            true => Vec::from_iter(
                self.templates
                    .iter()
                    .flat_map(|it| values_read(&it.text))
                    .filter(is_akin),
            ),
            false => on_line.clone(),
        };
        for key in keys
            .into_iter()
            .filter(|it| !is_in_a_subchart || it.starts_with("global."))
        {
            let mut steps = Vec::from_iter(key.split('.'));
            steps.truncate(steps.len() - usize::from(needs_parents));
            let pointer = format!("/{}", steps.join("/"));
            let is_unset = |values: &Value| {
                values
                    .pointer(&pointer)
                    .is_none_or(|it| it.is_null() || *it == "")
            };
            let is_below_a_scalar = (1..steps.len()).any(|depth| {
                let above = self
                    .defaults
                    .pointer(&format!("/{}", steps[..depth].join("/")));
                above.is_some_and(|it| !it.is_object() && !it.is_null())
            });
            if is_unset(&self.defaults) && is_unset(&self.lessons.values) && !is_below_a_scalar {
                let value = if needs_parents {
                    json!({})
                } else {
                    json!(UNKNOWN)
                };
                let values = std::mem::take(&mut self.lessons.values);
                self.lessons.values = super::merged([values, super::values::under(&steps, value)]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn required_and_fail_let_everything_pass_and_plain_text_stays() {
        let text = r#"a: {{ required "set (a)" .Values.a }}
b: {{ .Values.b | required (printf "%s )" .x) | quote }}
{{- fail "no" }}{{ printf "x" | fail -}}
# (required by law)"#;
        let expected = r#"a: {{ default "$(unknown)" .Values.a }}
b: {{ .Values.b | default "$(unknown)" | quote }}
{{- trunc 0 "no" }}{{ printf "x" | trunc 0 -}}
# (required by law)"#;
        assert_eq!(lenient(text), expected);
    }
}
