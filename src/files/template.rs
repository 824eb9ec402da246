//! Unrendered templates, which are no bad input and cannot be judged.

use std::sync::LazyLock;

use memchr::memmem;
use regex::{Captures, Regex};

use super::extract::{Found, fragment};
use super::yaml::{self, Detail, Offset, YamlError};
use super::{Source, sniff, text};
use crate::analysis::consumers;
use crate::analysis::model::{Fragment, NotChecked, Unrendered};

/// Those of Go templates and of Jinja.
const OPENINGS: [&str; 3] = ["{{", "{%", "{#"];
const HOW_TO_RENDER: &str =
    "an unrendered template; render it first, with `--render` or `scalecheck check --helm CHART`";

/// Whether an action stands at the start of a line, where it keeps the document from parsing. Such
/// an action may switch whole documents on and off, so nothing in its file can be taken as it stands.
pub(super) fn may_switch(text: &str) -> bool {
    let later_lines = memmem::find_iter(text.as_bytes(), b"\n{").map(|newline| newline + 1);
    let mut lines = std::iter::once(0)
        .chain(later_lines)
        .filter_map(|at| text.get(at..));
    lines.any(|line| OPENINGS.iter().any(|opening| line.starts_with(opening)))
        && yaml::parse(text, Detail::SHALLOW).is_err_and(|error| explains(text, &error))
}

/// Whether template actions are why the text does not parse: without them, the parser gets past
/// that error. Descriptions in real CRDs speak of `{{ }}` too, and excuse nothing.
pub(super) fn explains(text: &str, error: &YamlError) -> bool {
    !error.is_limit()
        && OPENINGS.iter().any(|opening| text.contains(opening))
        && yaml::parse(&without_actions(text), Detail::SHALLOW)
            .err()
            .is_none_or(|other| other.is_past(error))
}

/// A template that declares scale gets an `unknown` row. Any other is listed as not checked.
pub(super) fn unjudged(source: &Source, text: &str, offset: Offset) -> Found {
    if !source.purpose().has_own_consumers() {
        return Found::default();
    }
    let fragments = fragments(source, text, offset);
    // The failure of a chart is reported once, and not for each of its templates.
    let gap = (fragments.is_empty() && !source.is_of_failed_chart)
        .then(|| NotChecked::new(&source.name, HOW_TO_RENDER));
    Found {
        fragments,
        not_checked: Vec::from_iter(gap),
        // --render knows only charts.
        unrendered: if source.name.contains("templates/") {
            consumers_in(text)
        } else {
            Unrendered::default()
        },
        ..Found::default()
    }
}

/// The autoscalers and PDBs that a template may make.
pub(super) fn consumers_in(text: &str) -> Unrendered {
    let mut counts = Unrendered::default();
    let kinds = text.lines().filter_map(|line| line.strip_prefix("kind:"));
    for kind in kinds.map(|kind| kind.trim().trim_matches(['"', '\''])) {
        match consumers::kinds().find(|known| known.kind == kind) {
            Some(known) if Some(known) == crate::analysis::pdb::CONSUMER.kind => counts.pdbs += 1,
            Some(_) => counts.autoscalers += 1,
            None => {}
        }
    }
    counts
}

/// What can be told of a template that declares scale: its name, and where it does.
fn fragments(source: &Source, text: &str, offset: Offset) -> Vec<Fragment> {
    if !sniff::has_scale_paths(text.as_bytes()) {
        return Vec::new();
    }
    let literal = without_actions(text);
    let placed = source.text_at(&literal, offset);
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
                is_source: false,
            }]
        }
    }
}

/// Blanks the lines that are only actions, and makes a plain word of the others. Only an action
/// that starts its line or trims the space before it is taken to run over several.
fn without_actions(text: &str) -> String {
    const HOLE: &str = "\0";
    static ACTION: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let long =
            r"\{\{-? */\*.*?\*/ *-?\}\}|\{\{-.*?\}\}|^ *\{\{.*?\}\}|^ *\{%.*?%\}|^ *\{#.*?#\}";
        Regex::new(&format!(r"(?ms:{long})|\{{\{{.*?\}}\}}|\{{%.*?%\}}")).ok()
    });
    let Some(action) = ACTION.as_ref() else {
        return text.to_owned();
    };
    let holed = action.replace_all(text, |found: &Captures<'_>| {
        let found = &found[0];
        let indentation = found.len() - found.trim_start().len();
        " ".repeat(indentation) + HOLE + &"\n".repeat(text::count_lines(found.as_bytes()))
    });
    let literal = |line: &str| {
        let is_all_holes = line.replace(HOLE, "").trim().is_empty();
        if is_all_holes {
            String::new()
        } else {
            line.replace(HOLE, "$(...)")
        }
    };
    holed.lines().map(|line| literal(line) + "\n").collect()
}
