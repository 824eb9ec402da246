//! The formula of `scalingModifiers`, which KEDA's webhook compiles against the names of the triggers.

use std::sync::LazyLock;

use regex::Regex;

use super::validation::is_on_a_resource;
use crate::analysis::decode::{Node, is_placeholder};
use crate::analysis::model::{Defect, closest, listed};
use crate::analysis::validation::{Entry, Judge};

pub(super) const MODIFIERS: [&str; 2] = ["advanced", "scalingModifiers"];

#[rustfmt::skip]
const KEYWORDS: [&str; 15] = [
    "and", "contains", "else", "endsWith", "false", "if", "in", "let", "matches", "nil", "not",
    "or", "startsWith", "true", "$env",
];

/// The variables that a formula reads: no function, member, string, or name that it gives itself.
fn variables(formula: &str) -> Vec<&str> {
    static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let skipped = r#""[^"]*"|'[^']*'|`[^`]*`|//.*|[.#0-9]\w*"#;
        Regex::new(&format!(r"{skipped}|(let\s+)?([A-Za-z_$]\w*)(\s*\()?")).ok()
    });
    let (mut read, mut own) = (Vec::new(), Vec::from(KEYWORDS));
    for token in TOKEN.iter().flat_map(|it| it.captures_iter(formula)) {
        match (token.get(1), token.get(2), token.get(3)) {
            (Some(_), Some(name), _) => own.push(name.as_str()),
            (None, Some(name), None) => read.push(name.as_str()),
            _ => {}
        }
    }
    read.retain(|name| !own.contains(name));
    read
}

pub(super) fn check<'a, N: Node<'a>>(spec: &Entry<'a, N>) -> Option<Defect> {
    let modifiers = spec.field_at(&MODIFIERS);
    let modifiers = modifiers.filter(|it| it.entries().iter().any(|(_, it)| it.text() > Some("")));
    let Some(modifiers) = modifiers else {
        let behavior = spec.field_at(&["fallback", "behavior"])?;
        return (behavior.text() == Some("scalingModifiers")).then(|| {
            let message = "its fallback is left to a formula, and it has none".to_owned();
            behavior
                .refused(
                    message,
                    Judge::KedaWebhook,
                    "requires scalingModifiers.formula",
                )
                .help("set advanced.scalingModifiers.formula, or use another behavior")
        });
    };
    let given = |key| modifiers.field(key).filter(|it| it.text() != Some(""));
    let Some(formula) = given("formula") else {
        return Some(modifiers.lacks("formula", Judge::KedaWebhook, "Formula is mandatory"));
    };
    let Some(target) = given("target") else {
        let words = "formula is given but target is empty";
        return Some(modifiers.lacks("target", Judge::KedaWebhook, words));
    };
    if target
        .literal()
        .is_some_and(|it| !it.parse().is_ok_and(|number: f64| number > 0.0))
    {
        let message = format!("the target of its formula is {}", target.shown());
        let defect = target.refused(message, Judge::KedaWebhook, "error validating target");
        return Some(defect.help("write a number above 0, in quotes"));
    }
    unknown_trigger(spec, &formula)
}

fn unknown_trigger<'a, N: Node<'a>>(spec: &Entry<'a, N>, formula: &Entry<'a, N>) -> Option<Defect> {
    let triggers = spec.members_at(&["triggers"]);
    let named = |of_resources: bool| {
        let triggers = triggers
            .iter()
            .filter(move |it| is_on_a_resource(it) == of_resources);
        triggers.filter_map(|it| it.text_at(&["name"]))
    };
    let text = formula.text().filter(|it| !is_placeholder(it))?;
    if triggers.is_empty() || named(false).any(is_placeholder) {
        return None;
    }
    let mut read = variables(text).into_iter();
    let unknown = read.find(|name| !named(false).any(|it| it == *name))?;
    let dashed = named(false).find(|it| it.contains('-') && text.contains(it));
    let help = match (dashed, closest(unknown, named(false))) {
        _ if named(true).any(|it| it == unknown) => {
            "a trigger on CPU or memory cannot be part of a formula, so leave it out".to_owned()
        }
        (Some(name), _) => {
            format!("a formula reads the - of {name} as a minus, so use _ in that name")
        }
        (_, Some(name)) => format!("did you mean {name}?"),
        _ => match listed(named(false)) {
            names if names.is_empty() => format!("give a trigger name: {unknown}"),
            names => format!("give a trigger name: {unknown}; there is only {names}"),
        },
    };
    let message = format!("its formula names {unknown}, which is none of its triggers");
    let words = format!("unknown name {unknown}");
    Some(
        formula
            .refused(message, Judge::KedaWebhook, &words)
            .help(help),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_trigger_must_give_is_a_variable() {
        let formula =
            r#"let x = max(a, 1e3); count([b, c_2], {# > x}) > 1 and d != nil ? $env["e-f"] : 0.5"#;
        assert_eq!(variables(formula), ["a", "b", "c_2", "d"]);
    }
}
