//! Reads the conditions round an autoscaler or a PDB in its template, for the values that meet them.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::relaxed::argument_length;
use super::switches::{REPLICAS, is_of_a_pdb};
use crate::files::operands::has_no_bearing;
use crate::files::template::{consumers_in, kinds_in};

/// Brackets nest no deeper in a condition that someone wrote.
const DEEPEST: usize = 12;

struct Solver<'t> {
    template: &'t str,
    values: &'t Value,
    /// What the template has put into variables.
    variables: HashMap<&'t str, &'t str>,
}

/// The words of a call. Of a pipeline only the start counts, as in `.Values.count | int`.
fn arguments(call: &str) -> Vec<&str> {
    let (mut rest, mut all) = (call.trim(), Vec::new());
    while let Some((word, after)) = rest.split_at_checked(argument_length(rest))
        && !word.is_empty()
    {
        all.push(word);
        rest = after.trim_start();
    }
    match all[..] {
        [only] if only.starts_with('(') && only.ends_with(')') => only
            .get(1..only.len() - 1)
            .map(arguments)
            .unwrap_or_default(),
        _ => all,
    }
}

fn is_truthy(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(is_on) => *is_on,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(entries) => !entries.is_empty(),
    }
}

impl Solver<'_> {
    /// The key that an expression reads, through such calls as `int` and `default`.
    fn key(&self, expression: &str, depth: usize) -> Option<String> {
        let word = match arguments(expression)[..] {
            _ if depth > DEEPEST => return None,
            [word] => word.replace(['(', ')'], ""),
            [
                "int" | "int64" | "float64" | "toString" | "default" | "lower",
                ..,
                last,
            ] => {
                return self.key(last, depth + 1);
            }
            _ => return None,
        };
        if let Some(key) = word.trim_start_matches('$').strip_prefix(".Values.") {
            return key
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "._".contains(c))
                .then(|| key.to_owned());
        }
        let (variable, rest) = word.split_at(word.find('.').unwrap_or(word.len()));
        Some(self.key(self.variables.get(variable)?, depth + 1)? + rest)
    }

    fn value(&self, key: &str) -> &Value {
        let pointer = format!("/{}", key.replace('.', "/"));
        self.values.pointer(&pointer).unwrap_or(&Value::Null)
    }

    /// The `KEY=VALUE` settings that make a condition come out so. `None` if it is not understood.
    fn solve(&self, condition: &str, wanted: bool, depth: usize) -> Option<Vec<String>> {
        let each = |all: &[&str]| {
            Vec::from_iter(
                all.iter()
                    .filter_map(|it| self.solve(it, wanted, depth + 1)),
            )
        };
        match (&arguments(condition)[..], wanted) {
            _ if depth > DEEPEST => None,
            (["not" | "empty", inner], _) => self.solve(inner, !wanted, depth + 1),
            (["and", all @ ..], true) | (["or", all @ ..], false) => Some(each(all).concat()),
            (["or" | "and", any @ ..], _) => each(any).into_iter().min_by_key(Vec::len),
            ([test @ ("eq" | "ne"), one, other], _) => {
                let sides = [(one, other), (other, one)].into_iter();
                let (key, literal) = sides
                    .filter_map(|(key, it)| Some((self.key(key, depth)?, it.trim_matches('"'))))
                    .next()?;
                let now = self.value(&key);
                let is_equal =
                    *now == literal || literal.parse::<Value>().is_ok_and(|it| it == *now);
                match (*test == "eq") == wanted {
                    so if so == is_equal => Some(Vec::new()),
                    true if literal.chars().all(char::is_alphanumeric) => {
                        Some(vec![format!("{key}={literal}")])
                    }
                    // The one kind of workload that has no count.
                    false if literal == "daemonset" => Some(vec![format!("{key}=deployment")]),
                    false if literal == "DaemonSet" => Some(vec![format!("{key}=Deployment")]),
                    _ => Some(vec![format!(
                        "{key}={}",
                        literal.parse::<i64>().ok()?.checked_add(1)?
                    )]),
                }
            }
            ([test @ ("gt" | "ge"), count, least] | [test @ ("lt" | "le"), least, count], true) => {
                let (key, least) = (self.key(count, depth)?, least.parse::<f64>().ok()?);
                let least = least + f64::from(test.ends_with('t'));
                let is_met = self.value(&key).as_f64().is_some_and(|it| it >= least);
                Some(Vec::from_iter(
                    (!is_met).then(|| format!("{key}={}", least.max(REPLICAS.into()))),
                ))
            }
            _ => self.switch(&self.key(condition, depth)?, wanted),
        }
    }

    fn switch(&self, key: &str, wanted: bool) -> Option<Vec<String>> {
        let (now, last) = (self.value(key), key.rsplit('.').next()?);
        let has_more = now.is_object()
            || self.template.contains(&format!("{key}."))
            || now.is_null() && self.template.contains(&format!("with .Values.{key}"));
        let setting = match now {
            _ if is_truthy(now) == wanted => return Some(Vec::new()),
            Value::Bool(_) => format!("{key}={wanted}"),
            _ if !wanted || now.is_array() => return None,
            _ if is_of_a_pdb(last) => {
                let takes_most = self.template.contains("maxUnavailable")
                    || !self.template.contains("minAvailable");
                format!(
                    "{key}.{}=1",
                    if takes_most {
                        "maxUnavailable"
                    } else {
                        "minAvailable"
                    }
                )
            }
            _ if has_more => format!("{key}.enabled=true"),
            _ if matches!(last, "minAvailable" | "maxUnavailable") => format!("{key}=1"),
            _ if last.to_lowercase().contains("replica") => format!("{key}={REPLICAS}"),
            _ if now.is_string() => return None,
            _ => format!("{key}=true"),
        };
        Some(vec![setting])
    }
}

/// The settings under which the first autoscaler or PDB of a template, or else its workload, is rendered, as far as they can be told.
pub(super) fn turning_on(template: &str, values: &Value) -> Vec<String> {
    static ACTION: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?s)\{\{-?\s*(.*?)\s*-?\}\}").ok());
    let lines = template.split_inclusive('\n');
    let has_consumers = consumers_in(template).total() > 0;
    let is_the_object = |line: &str| match has_consumers {
        true => consumers_in(line).total() > 0,
        false => kinds_in(line).any(|kind| !has_no_bearing(kind)),
    };
    let length = lines
        .take_while(|it| !is_the_object(it))
        .map(str::len)
        .sum();
    let mut solver = Solver {
        template,
        values,
        variables: HashMap::new(),
    };
    // For each open block, its conditions with what they must come to.
    let mut open: Vec<Vec<(&str, bool)>> = Vec::new();
    let actions = ACTION
        .iter()
        .flat_map(|it| it.captures_iter(template.get(..length).unwrap_or_default()));
    for action in actions.filter_map(|it| Some(it.get(1)?.as_str())) {
        match action
            .split_once(char::is_whitespace)
            .unwrap_or((action, ""))
        {
            ("if" | "with", condition) => open.push(vec![(condition, true)]),
            ("range" | "define" | "block", _) => open.push(Vec::new()),
            ("end", _) => _ = open.pop(),
            ("else", rest) => {
                if let Some(block) = open.last_mut() {
                    block.iter_mut().for_each(|(_, wanted)| *wanted = false);
                    block.extend(rest.strip_prefix("if ").map(|it| (it, true)));
                }
            }
            (variable, rest) => solver
                .variables
                .extend(rest.strip_prefix(":=").map(|it| (variable, it))),
        }
    }
    let solved = open
        .iter()
        .flatten()
        .filter_map(|(condition, wanted)| solver.solve(condition, *wanted, 0));
    solved.flatten().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_form_of_condition_gives_the_values_that_meet_it() {
        let values =
            json!({"count": 1, "mode": "single", "off": true, "on": true, "web": {"pdb": {}}});
        for (head, expected) in [
            ("{{- if gt (int .Values.count) 1 }}", vec!["count=3"]),
            ("{{- if lt 3 ( .Values.count | int ) -}}", vec!["count=4"]),
            (
                r#"{{ if and .Values.on (eq .Values.mode "ha") (not .Values.off) }}"#,
                vec!["mode=ha", "off=false"],
            ),
            ("{{ if or .Values.absent .Values.on }}", vec![]),
            (
                "{{ if .Values.off }}{{ else if (.Values.ha).enabled }}",
                vec!["off=false", "ha.enabled=true"],
            ),
            (
                "{{ $web := .Values.web }}{{ if .Values.a }}{{ end }}{{ with $web.pdb }}",
                vec!["web.pdb.maxUnavailable=1"],
            ),
            (r#"{{ if include "wanted" . }}"#, vec![]),
        ] {
            let template = format!("{head}\nkind: PodDisruptionBudget\n{{{{ if .Values.later }}}}");
            assert_eq!(turning_on(&template, &values), expected, "{head}");
        }
    }
}
