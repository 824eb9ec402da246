//! Unrendered templates, which are no bad input and cannot be judged.

use std::path::Path;
use std::sync::LazyLock;

use memchr::memmem;
use regex::{Captures, Regex};

use super::extract::{Found, fragment};
use super::yaml::{self, Detail, Offset, YamlError};
use super::{Source, sniff, text};
use crate::analysis::model::{ApiKind, CRD_KIND, Fragment, NotChecked, Unrendered};
use crate::analysis::validation;

/// Those of Go templates and of Jinja.
const OPENINGS: [&str; 3] = ["{{", "{%", "{#"];
const HOW_TO_RENDER: &str =
    "an unrendered template; render it first, with `--render` or `scalecheck check --helm CHART`";
const HOW_TO_FILL_IN: &str =
    "a template of no chart; fill it in, and pipe the result to `scalecheck check -f -`";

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

/// A template that declares scale gets an `unknown` row. Any other is listed as not checked, if
/// it was named or may make a CRD, an autoscaler or a PDB.
pub(super) fn unjudged(source: &Source, text: &str, offset: Offset) -> Found {
    if !source.purpose().has_own_consumers() {
        return Found::default();
    }
    let fragments = fragments(source, text, offset);
    let is_in_a_chart = source.path().is_some_and(|path| {
        let mut folders = path.ancestors().filter(|it| it.ends_with("templates"));
        folders.any(|it| it.with_file_name("Chart.yaml").is_file())
    });
    let mut unrendered = consumers_in(text);
    unrendered.in_charts = if is_in_a_chart { unrendered.total() } else { 0 };
    let hides = unrendered.total() > 0 || source.named || kinds_in(text).any(|it| it == CRD_KIND);
    // The failure of a chart is reported once, and not for each of its templates.
    let gap = (hides && fragments.is_empty() && !source.is_of_failed_chart).then(|| {
        let how = if is_in_a_chart {
            HOW_TO_RENDER
        } else {
            HOW_TO_FILL_IN
        };
        NotChecked::new(&source.name, how)
    });
    Found {
        fragments,
        not_checked: Vec::from_iter(gap),
        unrendered,
        ..Found::default()
    }
}

/// Whether the name has an ending that people give to manifests which a script fills in.
pub(super) fn has_template_ending(path: &Path) -> bool {
    #[rustfmt::skip]
    const ENDINGS: [&str; 13] = [
        "dist", "ejs", "envsubst", "erb", "gotmpl", "in", "j2", "jinja", "jinja2", "template",
        "tftpl", "tmpl", "tpl",
    ];
    path.extension()
        .is_some_and(|own| ENDINGS.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

/// The same for a file with such an ending. A helper of a chart makes nothing by itself.
pub(super) fn of_other_ending(source: &Source) -> Found {
    let is_a_helper = source
        .name
        .rsplit('/')
        .next()
        .is_some_and(|it| it.starts_with('_'));
    let text = source
        .to_text()
        .ok()
        .filter(|it| !is_a_helper && consumers_in(it).total() > 0);
    text.map(|it| unjudged(source, &it, Offset::after_lines(0)))
        .unwrap_or_default()
}

/// What follows `kind:` at the start of a line.
pub(super) fn kinds_in(text: &str) -> impl Iterator<Item = &str> {
    let kinds = text.lines().filter_map(|line| line.strip_prefix("kind:"));
    kinds.map(|kind| kind.trim().trim_matches(['"', '\'']))
}

/// The autoscalers and PDBs that a template may make.
pub(super) fn consumers_in(text: &str) -> Unrendered {
    let mut counts = Unrendered::default();
    for kind in kinds_in(text).filter(|it| validation::takes_kind(it)) {
        match kind == ApiKind::PDB.kind {
            true => counts.pdbs += 1,
            false => counts.autoscalers += 1,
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
pub(super) fn without_actions(text: &str) -> String {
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
