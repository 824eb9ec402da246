//! `scalecheck rules`

use serde_json::json;

use super::{Exit, Outcome};
use crate::analysis::model::RuleId;
use crate::analysis::rules::{self, Rule};
use crate::output::terminal;
use crate::output::{self, Style, text};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The rule to explain
    id: Option<RuleId>,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: super::Listing,
}

pub(super) fn run(args: Args) -> Outcome {
    let is_asked = |rule: &&Rule| args.id.is_none_or(|id| id == rule.id);
    let asked = rules::all().filter(is_asked);
    terminal::print(match (args.output, args.id) {
        (super::Listing::Json, _) => {
            let described = asked.map(|rule| json!({"id": rule.id, "level": rule.level, "summary": rule.summary, "explanation": rule.explanation}));
            output::json(&Vec::from_iter(described))
        }
        (super::Listing::Markdown, None) => manual(),
        (super::Listing::Markdown, Some(_)) => asked.map(entry).collect(),
        (super::Listing::Text, Some(_)) => asked
            .map(|rule| {
                format!(
                    "{}: {}\nLevel: {}\n\n{}\n",
                    rule.id, rule.summary, rule.level, rule.explanation
                )
            })
            .collect(),
        (super::Listing::Text, None) => {
            let level = |rule: &Rule| {
                ["note", "warning", "error"]
                    .into_iter()
                    .filter(|level| rule.level.contains(level))
                    .collect::<Vec<_>>()
                    .join("/")
            };
            let lines =
                asked.map(|rule| vec![rule.id.to_string(), level(rule), rule.summary.to_owned()]);
            let heading = ["RULE", "LEVEL", "FINDS"].map(str::to_owned).to_vec();
            text::columns(
                &Vec::from_iter(std::iter::once(heading).chain(lines)),
                Style::default(),
            )
        }
    })?;
    Ok(Exit::Clean)
}

fn entry(rule: &Rule) -> String {
    format!(
        "### {}\n\n{}. Level: {}.\n\n{}\n",
        rule.id,
        rule.summary,
        rule.level,
        rule.explanation.replace("<unknown>", "`<unknown>`")
    )
}

/// The page `docs/rules.md`.
fn manual() -> String {
    let groups = rules::GROUPS.iter().map(|(title, rules)| {
        format!(
            "\n## {title}\n\n{}",
            Vec::from_iter(rules.iter().map(entry)).join("\n")
        )
    });
    format!(
        "# Rules\n\n\
         An error is certain: the definition contradicts itself, or something in the input depends on what fails. \
         A warning is a fault that nothing depends on yet, or a likely one. A note informs. \
         [`--for` and the configuration](configuration.md) change these levels.\n\n\
         `scalecheck rules -o markdown` prints this page.\n{}",
        String::from_iter(groups)
    )
}
