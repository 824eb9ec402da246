//! The rules, as a list and as the manual.

use std::collections::BTreeMap;

use serde_json::json;

use super::{Style, layout, markdown};
use crate::analysis::rules::{self, Rule};

pub(crate) fn as_json<'r>(asked: impl Iterator<Item = &'r Rule>) -> String {
    let described = asked.map(|rule| {
        let example = &rule.example;
        json!({
            "id": rule.id,
            "level": rule.levels(),
            "summary": rule.summary,
            "explanation": rule.explanation,
            "example": {"arguments": example.command, "faulty": example.faulty(), "fixed": example.fixed(), "finds": example.finds, "effect": example.effect, "files": BTreeMap::from_iter(example.files())},
        })
    });
    super::json(&Vec::from_iter(described))
}

pub(crate) fn list(style: Style) -> String {
    let lines = rules::all().map(|rule| {
        let levels = ["note", "warning", "error"]
            .into_iter()
            .filter(|level| rule.levels().contains(level));
        vec![
            rule.id.to_owned(),
            Vec::from_iter(levels).join("/"),
            rule.summary.to_owned(),
        ]
    });
    let heading = ["RULE", "LEVEL", "FINDS"].map(str::to_owned).to_vec();
    layout::columns(
        &Vec::from_iter(std::iter::once(heading).chain(lines)),
        style,
    )
}

/// The lines around the fault of a rule's example, from faulty to fixed.
fn example(rule: &Rule) -> String {
    let (faulty, fixed) = (rule.example.faulty(), rule.example.fixed());
    let diff = similar::TextDiff::from_lines(&faulty, &fixed)
        .unified_diff()
        .context_radius(2)
        .to_string();
    diff.split_inclusive('\n')
        .filter(|line| !line.starts_with("@@"))
        .collect()
}

/// "scalecheck scan --probe": the command that raises it, without the names of its example.
fn raised_by(rule: &Rule) -> String {
    let mut words = rule.example.command.split(' ');
    let command = words
        .next()
        .into_iter()
        .chain(words.find(|word| word.starts_with("--")));
    format!("scalecheck {}", Vec::from_iter(command).join(" "))
}

pub(crate) fn as_text(rule: &Rule, style: Style) -> String {
    let Rule {
        id,
        summary,
        explanation,
        ..
    } = rule;
    let prose = format!(
        "{id}: {summary}\nLevel: {}\n\n{explanation}\n\nA fault that `{}` finds (-), and its fix (+):",
        rule.levels(),
        raised_by(rule)
    );
    let lines = prose.lines().flat_map(|line| layout::lines(line, 0, style));
    let happens = format!(
        "With the fault it says: {}\nWhat happens: {}",
        rule.example.finds, rule.example.effect
    );
    let happens = happens
        .lines()
        .flat_map(|line| layout::lines(line, 0, style));
    format!(
        "{}\n\n{}\n{}\n",
        Vec::from_iter(lines).join("\n"),
        example(rule),
        Vec::from_iter(happens).join("\n")
    )
}

pub(crate) fn as_markdown(rule: &Rule) -> String {
    let explanation = rule.explanation.replace("<unknown>", "`<unknown>`");
    format!(
        "### {}\n\n{}. Level: {}.\n\n{explanation}\n\n```diff\n{}```\n\n- **`{}` finds:** {}\n- **What happens:** {}\n",
        rule.id,
        rule.summary,
        rule.levels(),
        example(rule),
        raised_by(rule),
        markdown::escaped(rule.example.finds),
        markdown::escaped(rule.example.effect)
    )
}

/// The page `docs/rules.md`.
pub(crate) fn manual() -> String {
    let groups = rules::SECTIONS.iter().map(|(title, rules)| {
        format!(
            "\n## {title}\n\n{}",
            Vec::from_iter(rules.iter().map(as_markdown)).join("\n")
        )
    });
    format!(
        "# Rules\n\n\
         An error is certain: the definition contradicts itself, or something in the input depends on what fails. \
         A warning is a fault that nothing depends on yet, or a likely one. A note informs. \
         [`--for` and the configuration](configuration.md) change these levels.\n\n\
         Each example shows a fault (`-`) and its fix (`+`), and then what the fault leads to. \
         [Concepts](concepts.md) defines the terms. `scalecheck rules ID -o json` has the whole documents, \
         and `scalecheck rules -o markdown` prints this page.\n{}",
        String::from_iter(groups)
    )
}
