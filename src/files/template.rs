//! Unrendered templates, which are no bad input and cannot be judged.

use std::sync::LazyLock;

use regex::Regex;

use super::Source;
use super::extract::fragment;
use super::sniff::{self, Pattern};
use super::yaml::{self, Detail, YamlError};
use crate::analysis::model::Fragment;

pub(super) const HOW_TO_RENDER: &str = "an unrendered template; render it first, with `scalecheck check --helm CHART` or `helm template CHART | scalecheck check -`";

/// Whether a line starts with a template action, which no manifest can. Such an action may
/// switch whole documents on and off, so nothing in the file can be taken as it stands.
pub(super) fn has_control_lines(text: &[u8]) -> bool {
    static CONTROL: LazyLock<Pattern> = LazyLock::new(|| Pattern::new(r"\n(?:\{\{|\{%|\#@ )"));
    text.starts_with(b"{{")
        || text.starts_with(b"{%")
        || text.starts_with(b"#@ ")
        || CONTROL.is_in(text)
}

/// Whether template actions are why the text does not parse. Descriptions in real CRDs speak
/// of `{{ }}` too, and must not excuse a syntax error elsewhere.
pub(super) fn explains(text: &str, error: &YamlError) -> bool {
    static HELM: LazyLock<Pattern> =
        LazyLock::new(|| Pattern::new(r"\{\{[^}\n]*(?:\.(?:Values|Release|Chart|Files)\b|/\*)"));
    let lines: Vec<&str> = text.lines().take(error.line).map(str::trim).collect();
    let mut last = lines
        .iter()
        .rev()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .take(3);
    !error.is_limit()
        && (last.any(|line| line.contains("{{") || line.contains("{%"))
            || HELM.is_in(text.as_bytes()))
}

/// What can be told of a template that declares scale: its name, and where it does.
pub(super) fn fragments(source: &Source, text: &str, lines_before: usize) -> Vec<Fragment> {
    if !sniff::has_scale_paths(text.as_bytes()) {
        return Vec::new();
    }
    let literal = without_actions(text);
    let placed = source.text(&literal, lines_before);
    match yaml::parse(&literal, Detail::Lean) {
        Ok(documents) => documents
            .iter()
            .filter_map(|document| fragment(document.root(&placed), HOW_TO_RENDER))
            .collect(),
        Err(_) => {
            let line = text
                .lines()
                .position(|line| sniff::has_scale_paths(line.as_bytes()))
                .unwrap_or_default();
            let name = text
                .lines()
                .find_map(|line| line.strip_prefix("  name: "))
                .map(str::trim);
            let crd = name.filter(|name| !name.contains('{')).map(str::to_owned);
            vec![Fragment {
                crd,
                version: None,
                reason: HOW_TO_RENDER.to_owned(),
                at: placed.place(line + 1, 1),
            }]
        }
    }
}

/// Blanks the lines that are only actions, and makes a plain word of the others.
fn without_actions(text: &str) -> String {
    static ACTION: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\{\{.*?\}\}|\{%.*?%\}").ok());
    let Some(action) = ACTION.as_ref() else {
        return text.to_owned();
    };
    let literal = |line| {
        if action.replace_all(line, "").trim().is_empty() {
            "".into()
        } else {
            action.replace_all(line, "$$(...)")
        }
    };
    text.lines().map(literal).collect::<Vec<_>>().join("\n")
}
